"""Writing a hub as it stood in a view."""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from ledger import BadUsage, Refused, View
from ledger.kit import Conditions, both_series, counted, listing, progress, spreadsheet_text, suggestion

from . import ExportOptions
from .cases import ROUND_FIELD, Cases
from .config import ADMIN, CONFIG_FORMAT, TARGET_DATA, TARGET_DATES, TASKS, Tasks, parse_config, parse_tasks
from .descriptions import model_yaml
from .implied_config import implied_config
from .layout import ORACLE, TIME_SERIES
from .long_rows import forecast_rows, label_names, labelled
from .recorder import renames_kept
from .renames import Renames
from .target_export import datasets_of, truth_of

# The hubverse has no word for some output types. An interval is a pair of quantiles, and a point is written as a mean.
_AS_HUB_TYPE = {"point": "mean", "probability": "mean", "interval": "quantile"}
_NOT_UNIT = ("observation", "oracle_value", "output_type", "output_type_id")
_HUB_TYPES = ("mean", "median", "quantile", "cdf", "pmf", "sample")


def write(view: View, out: Path, options: ExportOptions) -> list[str]:
    provider, files = _configuration(view, options.provider)
    where: Conditions = {"provider": [provider]} if provider else {}
    fields = ["model", "output_type", "state", "value", "_case", "_dims", "_ids", "_values"]
    predictions = labelled(view.timeline("prediction"), fields, where)
    notes = [*view.timeline("prediction").notes(where), *view.timeline("outcome").notes()]

    if renamed := sorted(set(predictions["_output_type"]) & _AS_HUB_TYPE.keys()):
        notes.append(
            "Written under the hubverse's output types: "
            + ", ".join(f"{name} as {_AS_HUB_TYPE[name]}" for name in renamed)
        )
    predictions = predictions.with_columns(pl.col("_output_type").replace(_AS_HUB_TYPE))
    writable = predictions.filter(pl.col("_state") == "ok", pl.col("_output_type").is_in(_HUB_TYPES))
    if left_out := predictions.height - writable.height:
        notes.append(f"Left out {counted(left_out, 'prediction')} that no hub can hold, such as abstentions")
    if others := [name for name in _forecasters(view) if provider and name != provider]:
        notes.append(f"Left out the predictions of other providers: {listing(others)}")
    series, oracle = (truth_of(view, type, provider, options.outcome_provider, notes) for type in ("outcome", "oracle"))
    if TASKS in files:
        # Another provider's outcomes belong here only if they are of this hub's targets.
        tasks = {*predictions["_task"], *(task.task for task in view.declarations("task", provider=provider))}
        ours = pl.col("_task").is_in(sorted(tasks)) | (pl.col("_provider") == provider)
        series, oracle = series.filter(ours), oracle.filter(ours)
    else:
        writable, series, oracle = (frame.with_columns(target="_task") for frame in (writable, series, oracle))
        files = implied_config(writable, view)
        notes.append("No hub's configuration is in the ledger, so hub-config/ describes the records as they are")

    config, renames = parse_tasks(files[TASKS], provider or ""), renames_kept(view, provider)
    cases = Cases([renames.tasks(config)], renames, None)
    datasets = datasets_of(view, series, oracle, writable, cases, provider, options.outcome_provider)
    _write_forecasts(out / "model-output", _as_named_in(config, writable, renames), config)
    units = _write_target_data(
        out / "target-data", {name: _as_named_in(config, rows, renames) for name, rows in datasets.items()}
    )
    _write_configuration(out, files, units)
    (out / "model-metadata").mkdir()
    # A model that the view does not admit is described only if it has forecasts there.
    admitted = {model.model for model in view.state("model", where)} | set(writable["_model"])
    for model in view.declarations("model", **where):
        if model.model in admitted:
            (out / "model-metadata" / f"{_file_name(model.model)}.yml").write_text(model_yaml(model), "utf-8")
    return notes


def _forecasters(view: View) -> list[str]:
    return view.timeline("prediction").current(["provider"])["provider"].unique().sort().to_list()


def _as_named_in(config: Tasks, rows: pl.DataFrame, renames: Renames) -> pl.DataFrame:
    """Records have today's names, and a hub as it stood had those of its own tasks.json."""
    for name, values in config.values.items():
        if (today := renames.column(name)) in rows.columns and (today == name or today not in config.values):
            former = {renames.value(today, text): text for text in values if renames.value(today, text) != text}
            rows = rows.with_columns(pl.col(today).replace(former)) if former else rows
            rows = rows.rename({today: name})
    return rows


def _configuration(view: View, chosen: str | None) -> tuple[str | None, dict[str, bytes]]:
    known = _forecasters(view) or both_series(view, ["provider"])["provider"].unique().sort().to_list()
    # A download's configuration has no clock. As with a task, it holds throughout for the hub's own records.
    present = {*known, *(source.provider for source in view.state("source", version=None, format=CONFIG_FORMAT))}
    declared = view.declarations("source", version=None, format=CONFIG_FORMAT)
    sources = [source for source in declared if source.provider in present]
    hubs = sorted({source.provider for source in sources})
    if chosen and chosen not in (*hubs, *known):
        raise BadUsage(f"no record has the provider {chosen!r}. {suggestion(chosen, known)}")
    if not chosen and len(candidates := hubs or known) > 1:
        raise BadUsage(f"choose whose records to write with --provider: {listing(candidates)}")
    provider = chosen or next(iter(hubs), None)
    return provider, {source.name: view.artifact(source.artifact) for source in sources if source.provider == provider}


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.+-]|^\.", "_", name)


def _write_csv(rows: pl.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run gets its apostrophe, which importing takes off again."""
    columns = []
    for column in rows:
        texts = () if column.name == "value" else column.unique().drop_nulls()
        guarded = {text: safe for text in texts if (safe := spreadsheet_text(text)) != text}
        columns.append((column.replace(guarded) if guarded else column).alias(spreadsheet_text(column.name)))
    pl.DataFrame(columns).write_csv(path, null_value="NA")


def _write_forecasts(folder: Path, predictions: pl.DataFrame, config: Tasks) -> None:
    folder.mkdir(parents=True)
    added = [ROUND_FIELD] if ROUND_FIELD not in config.values else []
    rounds = [name for name in (*added, *config.round_variables) if name in predictions.columns]
    fixed = [pl.lit(round_.round_id) for round_ in config.rounds if not round_.variable]
    files = predictions.with_columns(_round=pl.coalesce(*rounds, *fixed, pl.lit("all"))).partition_by(
        "_model", "_round", as_dict=True
    )
    derived = {ROUND_FIELD, *TARGET_DATES} - config.values.keys()
    with progress("Writing forecasts", len(files)) as advance:
        for (model, round_id), rows in files.items():
            path = folder / _file_name(model) / f"{_file_name(round_id)}-{_file_name(model)}.csv"
            if path.exists():
                raise Refused(f"the model {model!r} would share the file {path.name} with another")
            path.parent.mkdir(exist_ok=True)
            round_ = config.round_of(round_id)
            own = [name for name in label_names(rows) if name not in derived and not (round_ and name in TARGET_DATES)]
            _write_csv(forecast_rows(rows, list(dict.fromkeys((*(round_ or config).values, *own)))), path)
            advance(1)


def _write_target_data(folder: Path, datasets: dict[str, pl.DataFrame]) -> dict[str, list[str]]:
    """Gives each dataset's columns."""
    units = {}
    for name, rows in datasets.items():
        if rows.height:
            folder.mkdir(exist_ok=True)
            _write_csv(rows, folder / f"{name}.csv")
            units[name] = rows.columns
    return units


def _write_configuration(out: Path, files: dict[str, bytes], columns: dict[str, list[str]]) -> None:
    """The hub's own files, changed only to say what is true of this copy: CSV, one vintage, and no contact details."""
    admin: dict[str, Any] = {"contact": {}} | parse_config(files.get(ADMIN, b"{}"), dict) | {"file_format": ["csv"]}
    admin.pop("model_output_dir", None)
    documents: dict[str, Any] = {ADMIN: admin}
    tasks = parse_config(files[TASKS], dict)
    if [round_.pop("file_format") for round_ in tasks["rounds"] if "file_format" in round_]:
        documents[TASKS] = tasks
    if TARGET_DATA in files:
        document = documents[TARGET_DATA] = parse_config(files[TARGET_DATA], dict) | {"versioned": False}
        for name in (TIME_SERIES, ORACLE):
            own = document.get(name) or {}
            document[name] = {
                key: value for key, value in own.items() if key not in ("versioned", "non_task_id_schema")
            }
            if unit := [column for column in columns.get(name, ()) if column not in _NOT_UNIT]:
                document[name]["observable_unit"] = unit
                if document.get("date_col") not in unit:
                    document["date_col"] = next(
                        (date for date in TARGET_DATES if date in unit), document.get("date_col")
                    )
        document[ORACLE]["has_output_type_ids"] = "output_type" in columns.get(ORACLE, ())
    (out / "hub-config").mkdir()
    for name, content in (
        files | {name: json.dumps(document, indent=2).encode() for name, document in documents.items()}
    ).items():
        (out / "hub-config" / Path(name).name).write_bytes(content)
