"""Who holds a cell that an alias has given to the results of several names."""

from collections import defaultdict

from ledger.benchmarks.models import Models
from ledger.benchmarks.result import Result
from ledger.core import State, View
from ledger.records import Event


def displaced(view: View, models: Models, state: State[Result]) -> set[str]:
    """The ids of the holders that count as reruns, because another name's result holds the same cell."""
    cells = defaultdict(list)
    for event, _ in state.found if models.aliases else ():
        if not event.record.rerun:
            cells[models.renamed(event.record).cell].append(event)
    ranked = (sorted(rivals, key=lambda one: _claim(view, one)) for rivals in cells.values() if len(rivals) > 1)
    return {event.id for rivals in ranked for event in rivals[:-1]}


def _claim(view: View, holder: Event[Result]) -> tuple[bool, int, bool, int]:
    """As under one name, the run that was last chosen with a reason holds the cell, or else the first with a value."""
    admitted = (version.position for version in view.history(holder.record) if view.horizon.admits(version))
    history: list[Event[Result]] = view.events(admitted)
    unfilled = {event.id for event in history if event.record.state != "ok"}
    chosen = [
        event.position
        for event in history
        if event.operation in ("record", "supersede") and event.reason and event.revises not in unfilled
    ]
    first = min((event.position for event in history if not event.record.is_placeholder), default=0)
    return not holder.record.is_placeholder, max(chosen, default=0), holder.record.state == "ok", -first
