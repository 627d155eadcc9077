"""Which events probably changed an export, judged by what they say. The search for causes looks there first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ledger.core import View
from ledger.exchange.figures import Figure
from ledger.projections import key_row
from ledger.records import Event, Record, own_fields

_WORD = re.compile(r"[\w.-]+")
# To read more would take longer than to search by halving.
_MOST_EVENTS = 50_000
_MOST_BYTES = 2**23


def words_in(files: Iterable[Path]) -> set[str]:
    words, left = set[str](), _MOST_BYTES
    for path in files:
        with path.open("rb") as file:
            content = file.read(left)
        words.update(_WORD.findall(content.decode(errors="replace")))
        left -= len(content)
    return words


def words_of(figures: Iterable[Figure]) -> set[str]:
    return {word for figure in figures for word in _words(figure)}


class Suspects:
    """The events at some positions. A void stands for the record that it takes away."""

    def __init__(self, view: View, positions: Sequence[int]) -> None:
        events = view.events(positions) if 1 < len(positions) <= _MOST_EVENTS else []
        self._events = {event.position: event for event in events}
        self._records = {event.position: _record_of(view, event) for event in events}
        self._words = {at: _words(_values(record)) for at, record in self._records.items()}
        self._uses = Counter(word for words in self._words.values() for word in words)

    def likeliest(self, words: set[str]) -> list[int]:
        """Those that have the most of these words, in order. A word counts for less, the more events have it."""
        scores = {at: sum(1 / self._uses[word] for word in own & words) for at, own in self._words.items()}
        # A revision is the usual cause, and can be one without any of its words being shown.
        scores = {at: score + (self._events[at].operation != "record") / 2 for at, score in scores.items()}
        best = max(scores.values(), default=0)
        return [at for at, score in scores.items() if score > best * 3 / 4]

    def holders(self, figures: Sequence[Figure]) -> set[int]:
        """Those that alone hold the number that a figure gained or lost, under the key that the figure's name has."""
        by_number: dict[tuple[bool, str, str], list[int]] = defaultdict(list)
        keys = self._named_keys(_words(figure.name for figure in figures))
        for at, key in keys.items():
            withdraws, rarest = self._events[at].operation in ("retract", "void"), min(key, key=self._uses.__getitem__)
            for number in _numbers(self._records[at]):
                by_number[withdraws, number, rarest].append(at)
        found = set()
        for name, before, after in figures:
            number, words = _leading_number(before if after is None else after), _words([name])
            holding = (at for word in words for at in by_number.get((after is None, number, word), ()))
            if len(fitting := [at for at in holding if keys[at] <= words]) == 1:
                found.update(fitting)
        return found

    def _named_keys(self, names: set[str]) -> dict[int, set[str]]:
        """The words of each one's key, in those columns by which this export is seen to name its figures."""
        keys = {
            at: {(record.type, column): _words([text]) for column, text in key_row(record).items() if text is not None}
            for at, record in self._records.items()
        }
        named = {column for key in keys.values() for column, words in key.items() if words <= names}
        found = {at: {word for column in named & key.keys() for word in key[column]} for at, key in keys.items()}
        return {at: words for at, words in found.items() if words}


def _record_of(view: View, event: Event[Any]) -> Record:
    record: Record = event.record or view.find(event.revises or "")[0].record
    return record


def _values(record: Record) -> Iterator[object]:
    return _leaves(msgspec.to_builtins([getattr(record, name) for name in own_fields(type(record))]))


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value is not None:
        yield value


def _words(values: Iterable[object]) -> set[str]:
    return set(_WORD.findall(" ".join(map(str, values))))


def _numbers(record: Record) -> set[str]:
    _, listed = record.vector() or (None, [getattr(record, "value", None)])
    return set(map(_leading_number, listed)) - {""}


def _leading_number(value: object) -> str:
    """To the digits that a report shows, where an interval may follow it. Empty if there is none."""
    try:
        return f"{float(str(value).partition(' ')[0]):.4g}"
    except ValueError:
        return ""
