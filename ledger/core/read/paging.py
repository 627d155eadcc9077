"""A few rows of an answer, without the cost of all the others."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.asof import Conditions
from ledger.core.answer import Receipt, aligned
from ledger.core.read.names import renaming_of
from ledger.core.read.state import state as current_state
from ledger.core.view import View
from ledger.errors import listing
from ledger.projections import Row, version_row


class Slice(NamedTuple):
    """`next` is where the following slice starts, or None after the last."""

    columns: list[str]
    rows: list[Row]
    notes: list[str]
    next: int | None
    total: int | None = None
    # Where the answer has another than its view's, as a diff does.
    receipt: Receipt | None = None


def slice_of(columns: list[str], rows: list[Row], notes: Sequence[str], start: int, limit: int) -> Slice:
    end = start + limit
    return Slice(columns, rows[start:end], list(notes), end if end < len(rows) else None, len(rows))


def state_slice(view: View, type: str, where: Conditions, start: int, limit: int, *, explain: bool = False) -> Slice:
    """The same rows as `state`. Of many facts, the columns choose the rows, and only those are read."""
    layout = view.layout(type)
    state = current_state(view, type, where=where, explain=explain)
    if explain or layout.record_class.derived_by or renaming_of(view, type) or state.has_few_facts:
        return slice_of(*state.table(), state.notes, start, limit)
    timeline, end = view.timeline(type), start + limit
    positions = timeline.current(["position"], where)["position"]
    rows = _rows_at(view, positions[start:end].to_list())
    notes = timeline.notes(layout.on_key(where)) if len(positions) else list(state.notes)
    return Slice(*aligned(rows, layout.columns), notes, end if end < len(positions) else None, len(positions))


def withdrawn_slice(view: View, type: str, where: Conditions, limit: int) -> Slice:
    """The first of the rows that `state --explain` marks as retracted or void. They say nothing but their key."""
    layout = view.layout(type)
    on_key = layout.on_key(where)
    notes = []
    if others := [name for name in where if name not in on_key]:
        notes.append(f"What is withdrawn has only a key, so the filter on {listing(others)} does not apply to it")
    state = current_state(view, type, where=on_key, explain=True)
    if state.has_few_facts:
        columns, rows = state.table()
        return slice_of(columns, [row for row in rows if row["status"] in ("retracted", "void")], notes, 0, limit)
    positions = view.timeline(type).withdrawn(["position"], on_key)["position"]
    rows = [row | {"status": "retracted"} for row in _rows_at(view, positions[:limit].to_list())]
    notes.append("Void versions are listed too, once a filter leaves fewer facts")
    return Slice(*aligned(rows, ["status", *layout.columns]), notes, None, len(positions))


def _rows_at(view: View, positions: list[int]) -> list[Row]:
    versions = {version.position: version for version in view.versions(positions)}
    return [version_row(event, versions[event.position]) for event in view.events(positions)]
