"""Small things that every page needs: links, cells, times, and a memory for slow answers."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from threading import Condition
from typing import Any, TypeVar, cast
from urllib.parse import urlencode

from cachetools import LRUCache, cached

from ledger.asof import Where, clauses_of
from ledger.core import View
from ledger.pages.model import Badge, Cell, Choice, Control, Table, Tone, flag_badges
from ledger.projections import Row
from ledger.records import DAY, SECOND, record_time, shortest
from ledger.tables import printable, readable

F = TypeVar("F", bound=Callable[..., Any])
MOST_OPTIONS = 500
_LONGEST_TEXT = 300

_TONES: dict[Tone, str] = {
    "good": "current accepted passed graduated confirmed complete clean better active added",
    "warn": "pending undetermined in-progress partially_scanned withheld changed correct amend supersede stale revised "
    "exploratory",
    "bad": "rejected failed killed not-graduated not-confirmed flagged worse withdrawn retract void",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}


def remembered(most: int) -> Callable[[F], F]:
    """Keep the results of a function of a view. The hash of the view's last event stands for all of its events."""

    def key(view: View, *others: object) -> object:
        return view.hash_at(view.horizon.position), view.horizon, view.is_replayed, repr(others)

    return cast(Callable[[F], F], cached(LRUCache(most), key, condition=Condition()))


def link(page: str, **parameters: object) -> str:
    """To a page of the explorer, which adds the reader's view."""
    return f"{page}?{urlencode({name: value for name, value in parameters.items() if value is not None}, doseq=True)}"


def to_records(type: str, where: Where | None = None, as_of: str | None = None) -> str:
    return link("records", type=type, where=clauses_of(where), as_of=as_of)


def to_lineage(id: str | None) -> str | None:
    return None if id is None else link("lineage", id=id)


def text(value: object) -> str:
    """Any value for people, on one line. Nothing is a dash, and never zero."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) or (isinstance(value, float) and 1000 <= abs(value) < 1e15):
        return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1e5 else f"{value:,.6g}"
    shown = f"{value:.4g}" if isinstance(value, float) else readable(value)
    return shown if len(shown) <= _LONGEST_TEXT else shown[: _LONGEST_TEXT - 1] + "…"


def exact(value: object) -> str:
    """A record's own value, which is not rounded."""
    return f"{value:,}".removesuffix(".0") if isinstance(value, float) else text(value)


def cell(value: object, link: str | None = None, detail: str | None = None) -> Cell:
    return Cell(text(value), link, detail, numeric=type(value) in (int, float))


def column(values: Sequence[float | None]) -> list[str]:
    """Figures to compare, each with the decimals that give the smallest four digits."""
    sizes = [abs(value) for value in values if value and math.isfinite(value)]
    decimals = max(3 - math.floor(math.log10(min(sizes, default=1))), 1)
    return [text(value) if value is None or decimals > 8 else f"{value:,.{decimals}f}" for value in values]


def badge(word: str) -> Badge:
    return Badge(word.replace("_", " "), _TONE_OF.get(word, "plain"))


def badged(*words: str | None, detail: str | None = None) -> Cell:
    return Cell(detail=detail, badges=[badge(word) for word in words if word])


def table_of(rows: Sequence[Row], columns: Iterable[str], link_of: Callable[[Row], str | None]) -> Table:
    """Those of the columns that have any value. The first leads to the row's records."""
    shown = [name for name in columns if any(row.get(name) not in (None, (), [], {}) for row in rows)]

    def cell_of(row: Row, name: str) -> Cell:
        if name == "flags":
            return Cell(badges=flag_badges(row.get(name)))
        return cell(row.get(name), link_of(row) if name == shown[0] else None)

    cells = [[cell_of(row, name) for name in shown] for row in rows]
    return Table([printable(name) for name in shown], cells)


def when(time: int | str) -> str:
    """To the second, in UTC. It rounds up, so that a view at the printed time has what happened then."""
    moment = record_time(time) if isinstance(time, str) else time
    is_a_days_end = (moment + 1) % DAY == 0
    written = shortest(moment if is_a_days_end else moment + -moment % SECOND)
    return written[:19].replace("T", " ").removesuffix(":00")


def latest_known(view: View) -> str:
    """The label of `view.at(None)`, which is not now if the view has only the earlier events."""
    return "As known now" if view.receipt.known_at is None else f"As known by event {view.receipt.position:,}"


def milliseconds(time: int) -> int:
    return time // 1000


def picked(name: str, label: str, wanted: str | None, values: Collection[str] | Mapping[str, str]) -> Control:
    """A control that stands at what the reader wanted if the view has it, and else at the first value."""
    value = wanted if wanted in values else next(iter(values), None)
    listed = dict.fromkeys([*list(values)[:MOST_OPTIONS], *([] if value is None else [value])])
    return Control(name, label, value, {key: values[key] if isinstance(values, Mapping) else key for key in listed})


def on_offer(
    subjects: Callable[[View], list[tuple[str, str]]], view: View, task: str | None, kind: str | None
) -> list[tuple[str, str]]:
    """The pairs of a task and a kind that could be known in the view, and any later one that the reader has picked.

    They keep the whole ledger's order, so that the default does not flip back and forth as the slider moves.
    """
    known = set(subjects(view))
    is_too_early = all(name != task for name, _ in known)
    return [
        pair
        for pair in subjects(view.at(None))
        if pair in known or (pair[0] == task and (is_too_early or pair[1] == kind))
    ]


def applies(view: View, choice: Choice, type: str) -> bool:
    """Whether a report's conditions can be met by records of this type."""
    return type in view.types() and choice.conditions.keys() <= set(view.layout(type).columns)


def first_of(shown: int, total: int, things: str) -> list[str]:
    return [f"Showing {shown:,} of {total:,} {things}."] if shown < total else []


def nothing_yet(view: View, type: str, things: str) -> str:
    if type not in view.types() and view.receipt.as_of is None:
        return f"This ledger has no {things}" + (" yet." if view.receipt.known_at is None else " by this event.")
    return f"No {things} match at this moment. Try a later one, or fewer filters."
