"""One model-output file, as predictions."""

from collections.abc import Iterator, Sequence

import polars as pl
from msgspec.structs import replace

from ledger import Prediction, Refused
from ledger.kit import Fields, Table, TableOptions, read_table

from .. import long_form
from ..long_form import ID, ROW, TYPE, VALUE, number_in
from .cases import TASK, Cases
from .layout import Submission

OUTPUT_COLUMNS = ("output_type", "output_type_id", "value")


def read_forecasts(content: bytes, cases: Cases, options: TableOptions) -> pl.DataFrame:
    """The file's rows: their task ids under today's names, TYPE, ID, VALUE and ROW."""
    table = read_table(content, (*cases.values, *cases.renames.columns, *OUTPUT_COLUMNS), options)
    task_ids = cases.task_ids_of(table, cases.task_id_columns(table))
    frame = pl.DataFrame([*task_ids, *output_columns(table, cases), table.rows.alias(ROW)])
    naming_the_model = [table.find(name) for name in ("model_id", "team_abbr", "model_abbr")]
    if unknown := [column for column in table.columns if column not in (*table.readings, *naming_the_model)]:
        raise Refused(f"the column {unknown[0]!r} is not one of this hub's task ids: {', '.join(cases.values)}")
    return _in_threshold_order(frame, cases)


def _in_threshold_order(frame: pl.DataFrame, cases: Cases) -> pl.DataFrame:
    """Thresholds that are not numbers take their order from tasks.json, and not from the file."""
    listed = dict.fromkeys(name for target in cases.targets.values() for name in target.ids.get("cdf", ()))
    if all(number_in(name) is not None for name in listed):
        return frame
    rank = pl.col(ID).replace_strict(list(listed), range(len(listed)), default=None, return_dtype=pl.Int64)
    return frame.sort(pl.when(pl.col(TYPE) == "cdf").then(rank), maintain_order=True)


def output_columns(table: Table, cases: Cases) -> list[pl.Series]:
    """The first schemas had other names, and scenario hubs name a sample by two columns of their own."""
    prefix = "" if table.find("type_id") and not table.find("output_type") else "output_"
    ids = table.labels(f"{prefix}type_id", keep=cases.categories, dates=False, respell=cases.listed_id)
    if runs := [table.labels(name) for name in ("run_grouping", "stochastic_run") if table.find(name)]:
        ids = ids.fill_null(
            pl.select(pl.concat_str(runs, separator="-", ignore_nulls=True).replace("", None)).to_series()
        )
    types = table.text(f"{prefix}type", dates=False, respell=lambda name: "pmf" if name == "categorical" else name)
    return [types.alias(TYPE), ids.alias(ID), table.numbers("value").alias(VALUE)]


def prediction_fields(placed: pl.DataFrame, model: str, provider: str, cases: Cases) -> Iterator[Fields]:
    names = [name for name in placed.columns if name not in (TASK, TYPE, ID, VALUE, ROW)]
    for key, fields in long_form.predictions(placed, [TASK, *names]):
        fields["case"], fields["dims"] = _case_and_dims(key[0], names, key[1:], cases)
        fields["provider"], fields["model"], fields["task"] = provider, model, key[0]
        yield fields


def _case_and_dims(
    task: str, names: Sequence[str], values: Sequence[str | None], cases: Cases
) -> tuple[Fields, Fields]:
    dims = {name: value for name, value in zip(names, values, strict=True) if value is not None}
    return {name: dims.pop(name) for name in cases.fields(task, tuple(dims))}, dims


def under_todays_names(held: Sequence[Prediction], submission: Submission, at: int, cases: Cases) -> list[Prediction]:
    """Predictions that an earlier import read from one file, with the keys that reading it now would give them."""
    rows = [cases.renames.labels(record.case | record.dims) | {TYPE: record.output_type} for record in held]
    frame = pl.DataFrame(rows, dict.fromkeys((name for row in rows for name in row), pl.String)).with_row_index(ROW, 1)
    placed, _ = cases.placed(frame, submission.round_id, at, is_held=True)
    names = [name for name in placed.columns if name not in (TASK, TYPE, ROW)]
    renamed = []
    for record, (task, *values) in zip(held, placed.select(TASK, *names).iter_rows(), strict=True):
        case, dims = _case_and_dims(task, names, values, cases)
        renamed.append(replace(record, model=submission.model, task=task, case=case, dims=dims))
    return renamed
