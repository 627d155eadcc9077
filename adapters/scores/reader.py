"""From the rows of a table to a result each."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ledger import Refused
from ledger.kit import (
    CELL_FIELDS,
    MODEL_SETTINGS,
    TASK_SETTINGS,
    CheckedRun,
    Fields,
    ImportJob,
    Reported,
    canonical_json,
    digest_of,
    first_column,
    listing,
    located,
    read_bytes,
    read_table,
    safe_settings,
    settings_text,
    twin_notes,
)

from ..result_runs import import_run
from ..result_tables import TableRunOptions, column_name
from . import NEEDED, NEEDED_NAMES
from .columns import Columns

_DASHES = ("-", "--", "–", "—")
_REMEDIES = {"model": " or --model-name", "task": " or --task"}
_ROW_NUMBERS = ("", "id", "index", "row", "unnamed:_0", "#")


def read(job: ImportJob, path: Path, options: TableRunOptions) -> None:
    content = read_bytes(path)
    reading = replace(options.reading, missing=[*options.reading.missing_words, *_DASHES])
    table = read_table(content, NEEDED_NAMES, reading)
    named = {"model": options.model, "metric": options.metric}
    chosen = {name: column for name, given in named.items() if given and (column := table.find(given))}
    if "metric" in chosen and not first_column(table, NEEDED["value"]):
        chosen["value"] = chosen.pop("metric")
    columns = Columns(table, reading, chosen)
    constants = {name: given for name, given in named.items() if name not in chosen} | {"task": options.task}
    constants["model"] = options.model_name or constants.get("model")
    shared: Fields = {name: given for name, given in constants.items() if given}
    if missing := [name for name in NEEDED if name not in {"metric", *columns.fields, *shared}]:
        wanted = ", ".join(f"`{name}`{_REMEDIES.get(name, '')}" for name in missing)
        raise Refused(f"a table of results needs a column {wanted}. The columns are {listing(table.columns, 40)}")
    if not len(table):
        raise Refused("the table has a header and no rows")
    defaults: Fields = {"run": f"table-{digest_of(content)[:12]}"}
    defaults |= {} if "metric" in columns.fields else {"metric": "score"}
    defaults |= {"higher_is_better": False} if options.lower_is_better else {}
    results = []
    for at, row in enumerate(table.rows):
        with located(f"row {row}"):
            results.append(_result(defaults | _row(columns, at) | shared))
    used = _keep_apart(results, columns.unknown)
    _name_repeats(results, table.rows.to_list())
    import_run(job, "scores", {path: content}, [Reported(fields) for fields in results], options)
    notes = twin_notes("metric", {fields["metric"] for fields in results})
    if used:
        notes.append(f"these columns tell rows apart, so they are part of the setup: {listing(used)}")
    if unused := [column for column in columns.unknown if column not in used]:
        notes.append(f"these columns were not read: {listing(unused)}")
    for note in notes:
        job.note(f"{path.name}: {note}")


def _row(columns: Columns, at: int) -> Fields:
    fields = {name: cells[at] for name, cells in columns.fields.items() if cells[at] is not None}
    settings = {name: cells[at] for name, cells in columns.settings.items()}
    for field, label, known in ("model_settings", "variant", MODEL_SETTINGS), ("task_settings", "setup", TASK_SETTINGS):
        if given := safe_settings(settings, known):
            fields |= {field: given, label: _joined(fields.get(label), settings_text(given))}
    return fields


def _result(fields: Fields) -> Fields:
    if empty := [name for name in ("model", "task", "metric") if not fields.get(name)]:
        raise Refused(f"the column `{empty[0]}` is empty")
    if fields.get("stderr", 0) < 0:
        raise Refused("a standard error cannot be negative")
    if "value" not in fields and fields.get("state", "ok") == "ok":
        fields |= {"state": "not_run", "cause": "the table gives no value", "stderr": None}
    # Checked here, where the row is known.
    CheckedRun([Reported(fields)])
    return fields


def _joined(*parts: str | None) -> str | None:
    return "+".join(filter(None, parts)) or None


def _identity(fields: Fields) -> bytes:
    return canonical_json([fields.get(name) for name in (*CELL_FIELDS, "step", "run")])


def _keep_apart(results: list[Fields], unknown: dict[str, list[str | None]]) -> list[str]:
    """Add to each task's setups the fewest unknown columns that tell its rows apart, and give those columns."""
    by_task = defaultdict(list)
    for at, fields in enumerate(results):
        by_task[fields["task"]].append(at)
    candidates = {name: cells for name, cells in unknown.items() if column_name(name) not in _ROW_NUMBERS}
    used: list[str] = []
    for rows in by_task.values():
        own = {name: [cells[at] for at in rows] for name, cells in candidates.items()}
        needed = _separating([_identity(results[at]) for at in rows], own)
        for at in rows:
            parts = (f"{name}={cell}" for name in needed if (cell := unknown[name][at]))
            results[at]["setup"] = _joined(results[at].get("setup"), *parts)
        used += needed
    return list(dict.fromkeys(used))


def _separating(identities: list[bytes], columns: dict[str, list[str | None]]) -> list[str]:
    def distinct(names: Sequence[str]) -> int:
        return len(set(zip(identities, *(columns[name] for name in names), strict=True)))

    needed = sorted(columns)
    most = distinct(needed)
    # A column with many values, such as a running time, is the least likely to be a condition, so it goes first.
    for name in sorted(columns, key=lambda name: -len(set(columns[name]))):
        if distinct(others := [other for other in needed if other != name]) == most:
            needed = others
    return needed


def _name_repeats(results: list[Fields], rows: list[int]) -> None:
    """Rows that nothing tells apart are runs of their own, so that a later one is kept as a rerun of the first."""
    seen = set()
    for fields, row in zip(results, rows, strict=True):
        if (identity := _identity(fields)) in seen:
            fields["run"] += f"-row{row}"
        seen.add(identity)
