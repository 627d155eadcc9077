"""Recorded results that later events have changed, for every kind of evidence."""

from collections.abc import Callable, Iterable
from importlib import import_module

from msgspec.structs import replace

from ledger.asof import WhereOptions, check_fields, conditions_of, matches
from ledger.core import Answer, Appended, Ledger, Stale, View, flat_row
from ledger.errors import listing
from ledger.exchange.stale_exports import stale_exports
from ledger.options import anywhere, takes
from ledger.records import Fields

# By record type. They are named and not imported, since each loads its kind's statistics.
_FINDERS = {
    "contrast": ("ledger.benchmarks.comparison.verdicts", "stale_contrasts"),
    "window": ("ledger.behaviour.stale", "stale_windows"),
}
_MOST_EVENTS_NAMED = 100


@takes(WhereOptions)
def stale(view: View, options: WhereOptions) -> Answer[Stale]:
    """A row for each changed figure of each published export, study report, contrast and window."""
    conditions, types, notes = conditions_of(options.where), view.types(), list[str]()
    check_fields(conditions, Stale.__struct_fields__, "stale")
    rows = list(stale_exports(view, notes)) if "publication" in types else []
    for type_name, (module, function) in _FINDERS.items():
        if type_name in types:
            find: Callable[[View], Iterable[Stale]] = getattr(import_module(module), function)
            rows += find(view)
    causes = {positions: _described(view, positions) for positions in {row.positions for row in rows}}
    rows = [replace(row, events=causes[row.positions][0], reason=causes[row.positions][1]) for row in rows]
    return Answer([row for row in rows if matches(flat_row(row), conditions)], view.receipt, notes, _COLUMNS)


_COLUMNS = ("kind", "id", "name", "figure", "before", "after", "events", "positions", "reason")


def _described(view: View, positions: tuple[int, ...]) -> tuple[tuple[str, ...], str | None]:
    """The events' ids, and their reasons. A void has no id of its own."""
    events = view.events(positions[:_MOST_EVENTS_NAMED])
    ids = tuple(event.id if event.record else f"void of {event.revises}" for event in events)
    return ids, listing(list(dict.fromkeys(event.reason for event in events if event.reason)), 3, "; ") or None


def would_make_stale(book: Ledger, write: Callable[[], Appended]) -> tuple[Appended, Answer[Stale]]:
    """Try a write, such as `lambda: book.correct(…)`, and undo it. Gives its result, and what it makes stale."""
    with book.transaction(dry_run=True, create=False):
        now = book.view()
        appended = write()
        after = stale(book.view())
        already = stale(now) if after else ()
        known = {(row.id, row.figure): row.after for row in already}
        rows = [row for row in after if (row.id, row.figure) not in known or known[row.id, row.figure] != row.after]
    return appended, Answer(rows, now.receipt, after.notes, _COLUMNS)


@anywhere
def try_correction(book: Ledger, id: str, reason: str, changes: Fields) -> tuple[Appended, Answer[Stale]]:
    """`would_make_stale` for one correction, which a server can try too."""
    return would_make_stale(book, lambda: book.correct(id, reason=reason, **changes))
