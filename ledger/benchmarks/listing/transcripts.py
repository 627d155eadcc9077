"""What a model was asked and what it said. It is read from the files that an import kept, and stored nowhere else."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from ledger.benchmarks.cells import grouped
from ledger.benchmarks.records import Repeat
from ledger.benchmarks.result import Result
from ledger.core import View
from ledger.records import Event, Source

Parsed = TypeVar("Parsed")
# An item's subtask, which is "" where there are none, and its id.
ItemKey = tuple[str, str]


class Attempt(Struct, frozen=True):
    """What the model wrote in one epoch, and the answer that the scorer took from it."""

    completion: str | None = None
    answer: str | None = None


class Transcript(Struct, frozen=True):
    """One item as its log has it. `choices` gives the text for each label that `gold` or an answer can be.

    `question` is the end of the prompt, after any instructions and worked examples.
    """

    prompt: str | None = None
    question: str | None = None
    gold: str | list[str] | None = None
    choices: dict[str, str] = {}
    attempts: list[Attempt] = []


class Shelf:
    """The files of one view, each parsed once however many results came from it."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._parsed: dict[object, object] = {}

    @cached_property
    def sources(self) -> list[Event[Source]]:
        # A result can be dated before its import, and its files cannot.
        return [event for event, _ in self.view.at(None).state(Source).found]

    @cached_property
    def by_transaction(self) -> dict[str, list[Event[Source]]]:
        """The sources under their `recorded_at`."""
        return grouped(self.sources, lambda source: source.recorded_at)

    def parsed(self, source: Source, parse: Callable[[bytes], Parsed]) -> Parsed:
        key = source.artifact, parse
        if key not in self._parsed:
            self._parsed[key] = parse(self.view.artifact(source.artifact or ""))
        return self._parsed[key]  # type: ignore[return-value]


class KeptFiles:
    """The files that one result was imported from. `source` is the one that it names, and `arrival` its event."""

    def __init__(self, shelf: Shelf, source: Event[Source], arrival: Event[Result] | Event[Repeat]) -> None:
        self._shelf, self._source, self._arrival = shelf, source, arrival
        self.source = source.record

    def beside(self, fits: Callable[[str], bool]) -> Source | None:
        """The file that came with it and whose name fits. Where that could be another run's, there is none."""
        together = (self._shelf.by_transaction.get(one.recorded_at, []) for one in (self._arrival, self._source))
        for sources in (*together, self._shelf.sources):
            earlier = (one for one in sources if one.position < self._arrival.position)
            others = (one for one in earlier if one.record.format == self.source.format and one.id != self._source.id)
            if found := [one.record for one in others if fits(one.record.name)]:
                return found[0] if len({one.digest for one in found}) == 1 else None
        return None

    def read(self, source: Source) -> bytes:
        """A file's bytes."""
        return self._shelf.view.artifact(source.artifact or "")

    def parsed(self, source: Source, parse: Callable[[bytes], Parsed]) -> Parsed:
        """`parse` of a file's bytes, for a file that many results share."""
        return self._shelf.parsed(source, parse)


ReadTranscripts = Callable[[KeptFiles, Result, Collection[ItemKey]], Mapping[ItemKey, Transcript]]
