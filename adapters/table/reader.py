"""From a table's rows to records."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from ledger import Conflict, Refused, View
from ledger.kit import (
    Claim,
    Fields,
    ImportJob,
    Series,
    Table,
    plain_text,
    progress,
    read_bytes,
    read_table,
    table_of,
    twin_notes,
)

from .. import long_form
from ..long_form import ID, ROW, TYPE, VALUE, digest_of_rows, parsed
from . import Options, dated_files, field_checks
from .columns import AVAILABLE, ISSUED, MODEL, TASK, Note, long_frame, refuse_empty, vintage_order
from .fields import KeyFields, check, names, possible_columns
from .known_task import KnownTask, respelled
from .totals import without_totals

_ORDER = "\0order"
_LAST_SERIES: WeakKeyDictionary[ImportJob, dict[str, Series]] = WeakKeyDictionary()


def read(job: ImportJob, given: Path | tuple[str, Any], options: Options) -> None:
    """Import a file, or a dataframe under a name."""
    if isinstance(given, Path):
        path, name, content = given, dated_files.source_name(given, options), read_bytes(given)
        table = read_table(content, possible_columns(options), options)
    else:
        path, name, content, table = Path("/", given[0]), given[0], None, table_of(given[1], options)
    fields, advice = KeyFields.of(options, table), dated_files.clock_advice(path)
    check(options, table, fields, advice)
    if not len(table):
        raise Refused("the table has a header and no rows")
    notes: list[str] = []
    frame = long_frame(table, path, options, fields, notes.append)
    frame = without_totals(job.book, frame, fields, notes.append)
    refuse_empty(frame, options, fields)
    frame = frame.sort(vintage_order(frame), maintain_order=True)
    if options.type == "outcome":
        optional = {TASK: options.task_column, AVAILABLE: options.available_at, ISSUED: options.issued_at}
        frame = long_form.without_repeats(frame, [*names(fields.case), *(key for key in optional if optional[key])])
    with job.unit():
        frame = _fitted(job.book.view(), table, frame, options, fields, notes.append)
        source = job.source(name, content or table.as_csv(), "table", provider=options.provider)
        try:
            if options.snapshot:
                _add_snapshots(job, frame, options, fields, source)
            else:
                _append(job, _records(frame, options, fields), source)
        except Conflict as error:
            raise Conflict(f"{error}\n{advice}") if advice and not options.available_at else error from None
    _report(job, table, frame, options, notes)


def _fitted(
    view: View, table: Table, frame: pl.DataFrame, options: Options, fields: KeyFields, note: Note
) -> pl.DataFrame:
    """The rows with their dates spelled as their task's are, once their fields are known to be the task's."""
    parts = []
    for (name,), rows in frame.with_row_index(_ORDER).partition_by(TASK, as_dict=True).items():
        task = KnownTask(view, name)
        if options.type == "outcome":
            field_checks.check_outcomes(task, table, rows, fields)
        else:
            field_checks.check_predictions(task, table, rows, fields, note)
        for field in names(fields.all) if options.dates != "text" else ():
            rows = respelled(rows, field, task, note)
        for field in names(fields.all):
            _note_twins(rows[field], task, note)
        if options.type == "prediction":
            for twins in twin_notes(
                "model", map(plain_text, {*rows[MODEL].unique(), *task.predictions["model"].unique()})
            ):
                note(twins)
        parts.append(rows)
    for twins in twin_notes("task", frame[TASK].unique()):
        note(twins)
    return pl.concat(parts).sort(_ORDER).drop(_ORDER)


def _note_twins(cells: pl.Series, task: KnownTask, note: Note) -> None:
    distinct = cells.unique()
    if words := distinct.filter(distinct.str.contains(r"\p{L}{2}|\.$|^\p{L}")).to_list():
        for twins in twin_notes(cells.name, map(plain_text, (*words, *task.values(cells.name)))):
            note(twins)


def _append(job: ImportJob, records: Iterator[Fields], source: str) -> None:
    rows: list[int] = []

    def sourced() -> Iterator[Fields]:
        for fields in records:
            rows.append(fields["row"])
            yield fields | {"source": source}

    job.count(job.book.append(sourced(), vintages=True, place=lambda index: f"row {rows[index]}"))


def _records(frame: pl.DataFrame, options: Options, key: KeyFields) -> Iterator[Fields]:
    case, dims = names(key.case), names(key.dims)
    keys = [TASK, MODEL, AVAILABLE, ISSUED, *dict.fromkeys((*case, *dims))]
    if options.type == "prediction":
        rows = long_form.predictions(frame, keys)
    else:
        field = "label" if options.label else "value"
        rows = (
            (row[2:], {"type": "outcome", "value": None, field: long_form.plain(row[0]), "row": row[1]})
            for row in frame.select(VALUE, ROW, *keys).iter_rows()
        )
    shared = {"provider": options.provider, "basis": options.basis, "origin": options.origin}
    with progress("Reading rows") as advance:
        for (task, model, available_at, issued_at, *values), fields in rows:
            labels = dict(zip(keys[4:], values, strict=True))
            fields.update(shared, task=task, available_at=available_at, issued_at=issued_at)
            fields["case"] = {name: labels[name] for name in case}
            if model:
                fields.update(model=model, dims={name: labels[name] for name in dims if labels[name] is not None})
            yield fields
            advance(1)


def _add_snapshots(job: ImportJob, frame: pl.DataFrame, options: Options, key: KeyFields, source: str) -> None:
    """Each task, and for predictions each model, is a series of its own."""
    content = [*names(key.all), TYPE, ID, VALUE]
    for (task,), rows in frame.partition_by(TASK, as_dict=True).items():
        vintages = rows.partition_by(AVAILABLE, ISSUED, as_dict=True)
        for model in rows[MODEL].unique(maintain_order=True):
            name = "/".join(filter(None, (f"{options.type}s", task, model, options.series)))
            series = _series(job, name, options.provider)
            for (available_at, issued_at), vintage in vintages.items():
                own = vintage.filter(pl.col(MODEL).eq_missing(model))
                claim = Claim(available_at, options.basis, options.origin, issued_at)
                cells = partial(parsed, _records(own, options, key))
                digest = digest_of_rows(own.select(content))
                if dated_files.clock_words(options):
                    _refuse_second_file(job, series, claim, digest, source)
                job.count(series.add(cells, digest, claim, source=source))


def _series(job: ImportJob, name: str, provider: str | None) -> Series:
    """The next file mostly goes on with the same series, which remembers what it has read. Only one is kept."""
    if name not in _LAST_SERIES.get(job, ()):
        _LAST_SERIES[job] = {name: Series(job.book, name, provider)}
    return _LAST_SERIES[job][name]


def _refuse_second_file(job: ImportJob, series: Series, claim: Claim, digest: str, source: str) -> None:
    """Two files of one date are parts of a vintage, or rivals. Taken as whole, each would withdraw the other."""
    vintage = claim.issued_at or claim.available_at
    held = last.snapshot if (last := series.last(vintage)) else None
    if held and held.source and held.available_at == claim.available_at and held.digest != digest:
        theirs, ours = (job.book.view().find(id)[0].record.name for id in (held.source, source))
        if theirs != ours:
            raise Refused(
                f"{theirs} is already the whole snapshot of {vintage}. "
                "If each is a part, import each part's files with a --series of their own"
            )


def _report(job: ImportJob, table: Table, frame: pl.DataFrame, options: Options, notes: list[str]) -> None:
    for note in notes:
        job.note(note)
    if job.dry_run:
        width = max(map(len, table.columns))
        lines = (f"  {column:{width}}  {table.readings.get(column, 'not used')}" for column in table.columns)
        job.note("\n".join((f"Read {len(table):,} rows:", *lines)))
    are_points = options.type == "prediction" and not options.label and not options.output_type
    if are_points and frame[VALUE].is_between(0, 1).all():
        job.note("Every value is from 0 to 1. If they are probabilities, import them with --output-type probability")
