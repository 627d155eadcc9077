"""The records behind a figure."""

from collections.abc import Iterator
from functools import partial

from ledger.core import View, state_slice, withdrawn_slice
from ledger.pages.model import Cell, Choice, Control, Page, Panel, Table
from ledger.pages.widgets import exact, first_of, link, nothing_yet, picked, table_of, to_lineage
from ledger.projections import PROVENANCE, content_fields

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
    hidden = {*PROVENANCE, *view.layout(type).record_class.detail_fields} - {"provider", "available_at", "basis"}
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


def _withdrawn(view: View, choice: Choice) -> Iterator[Panel]:
    type = type_control(view, choice).value
    if type is None or type not in view.types():
        return
    found = withdrawn_slice(view, type, choice.conditions, _ROWS)
    if not found.rows:
        return
    hidden = {*PROVENANCE, *content_fields(view.layout(type).record_class)} - {"provider"}
    columns = dict.fromkeys(["id", "status", *(name for name in found.columns if name not in hidden), "reason"])
    yield Panel(
        title="Withdrawn",
        about="Facts that were retracted by this moment, and versions that are void. An id leads to its lineage.",
        table=table_of(found.rows, columns, lambda row: to_lineage(row["id"])),
        notes=first_of(len(found.rows), found.total or 0, "rows: a filter chooses others"),
    ).showing(found)


PAGE = Page(
    title="Records",
    parts={"records": _records, "withdrawn": _withdrawn},
    controls=lambda view, choice: [type_control(view, choice)],
    filters=True,
)
