"""What to say of a filter that matches nothing."""

from collections.abc import Callable, Collection, Iterator
from difflib import SequenceMatcher
from functools import partial
from heapq import nsmallest

from ledger.asof.comparisons import moment_in, number_in, text_of
from ledger.asof.where import Conditions, clauses_of, matches

_MOST_NAMED = 3


def nearest_notes(conditions: Conditions, values_of: Callable[[str], Collection[object]]) -> Iterator[str]:
    """A note for each field of which no value meets its condition."""
    for field, wanted in conditions.items():
        values = values_of(field)
        held = sorted({text_of(value) for value in values} - {""})
        if not held or any(matches({field: value}, {field: wanted}) for value in values):
            continue
        aims = wanted if isinstance(wanted, list) else [text for part in wanted.parts for text in part.texts]
        nearest = nsmallest(_MOST_NAMED, held, partial(_least_distance, aims))
        asked = " and ".join(clauses_of({field: wanted})) if aims else f"both of the conditions on {field}"
        yield f"Nothing matches {asked}. The nearest values: {', '.join(map(repr, nearest))}"


def _on_a_line(text: str) -> float | None:
    number = number_in(text)
    return moment_in(text) if number is None else number


def _least_distance(aims: list[str], text: str) -> tuple[float, ...]:
    return min((_distance(aim, text) for aim in aims), default=())


def _distance(aim: str, text: str) -> tuple[float, ...]:
    """Numbers and times are near by their difference, and the rest by their letters."""
    here, there = _on_a_line(aim), _on_a_line(text)
    if here is not None and there is not None:
        return 0, abs(here - there)
    ours, theirs = aim.replace("*", "").casefold(), text.casefold()
    return 1, ours != theirs, ours not in theirs, -SequenceMatcher(None, ours, theirs).ratio()
