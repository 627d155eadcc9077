"""The records behind a figure."""

from collections.abc import Iterator
from functools import partial

from ledger.core import View, state_slice
from ledger.pages.model import Cell, Choice, Control, Page, Panel, Table
from ledger.pages.widgets import exact, link, nothing_yet, picked, table_of, to_lineage
from ledger.projections import PROVENANCE

_ROWS = 30


def type_control(view: View, choice: Choice) -> Control:
    """Outcomes first, since they are what gets revised. A type that was asked for stays, even if it is absent."""
    types = sorted(view.types(), key=lambda type: type != "outcome")
    return picked("type", "Type", choice.type, list(dict.fromkeys(filter(None, (*types, choice.type)))))


def _records(view: View, choice: Choice) -> Iterator[Panel]:
    type = type_control(view, choice).value
    if type is None:
        yield Panel(title="Records", empty=nothing_yet(view, "", "records"), command="ledger append DB records.jsonl")
        return
    found = state_slice(view, type, choice.conditions, choice.offset, _ROWS)
    if not found.rows:
        yield Panel(title=type, empty=nothing_yet(view, type, f"{type} records")).showing(found)
        return
    hidden = {*PROVENANCE, *view.layout(type).record_class.detail_fields} - {"available_at", "basis"}
    columns = [name for name in found.columns if name not in hidden]
    table = table_of(found.rows, columns, lambda row: to_lineage(row["id"]))
    if "value" in table.columns:
        at = list(table.columns).index("value")
        rows = [
            [*cells[:at], Cell(exact(row["value"]), numeric=True), *cells[at + 1 :]]
            for cells, row in zip(table.rows, found.rows, strict=True)
        ]
        table = Table(table.columns, rows)
    starts = {"Previous": max(choice.offset - _ROWS, 0) if choice.offset else None, "Next": found.next}
    to_page = partial(link, "records", type=type, where=choice.where)
    links = {name: to_page(offset=start) for name, start in starts.items() if start is not None}
    shown = f"Facts {choice.offset + 1:,} to {choice.offset + len(found.rows):,} of {found.total:,}."
    yield Panel(title=type, about=f"{shown} An id leads to its lineage.", table=table, links=links).showing(found)


PAGE = Page(
    title="Records",
    parts={"records": _records},
    controls=lambda view, choice: [type_control(view, choice)],
    filters=True,
)
