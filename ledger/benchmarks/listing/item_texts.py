"""Finding the text of a result's items: in the files of its own run, or else in what was stored beside its scores."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property

import msgspec

from ledger.benchmarks.cells import Cell
from ledger.benchmarks.items import Content, ItemText, text_key
from ledger.benchmarks.listing.transcripts import ItemKey, KeptFiles, ReadTranscripts, Shelf, Transcript
from ledger.benchmarks.records import Repeat
from ledger.benchmarks.result import Result
from ledger.benchmarks.run_index import Run
from ledger.core import View
from ledger.errors import LedgerError, listing
from ledger.records import Event
from ledger.store import Gone

ERASED = "[erased]"
# Gives the reader of a format, if it has one.
Readers = Callable[[str], ReadTranscripts | None]


class Texts:
    """The transcripts of one view. `notes` says which could not be given."""

    def __init__(self, view: View, readers: Readers) -> None:
        self._view, self._readers, self._shelf = view, readers, Shelf(view)
        self._lacking: dict[str, list[str]] = defaultdict(list)

    @property
    def notes(self) -> list[str]:
        return [f"{cause}: {listing(list(dict.fromkeys(names)), 5, '; ')}" for cause, names in self._lacking.items()]

    def of(self, cell: Cell, run: Run | None, keys: Collection[ItemKey]) -> Mapping[ItemKey, Transcript] | None:
        """None if any copy of the text was erased: whoever erased one does not want it shown from another."""
        if not keys:
            return {}
        try:
            for digest in filter(None, (cell.stored.texts, cell.stored.contents)):
                self._view.artifact(digest)
            found = self._from_files(cell, run, keys)
        except Gone:
            self._lacking["The text is erased, and only the scores are left"].append(cell.result.label)
            return None
        if len(found) < len(keys):
            found = self._as_scanned(cell.stored, keys) | found
        return found

    def _from_files(self, cell: Cell, run: Run | None, keys: Collection[ItemKey]) -> dict[ItemKey, Transcript]:
        arrival = self._arrival(cell, run)
        if arrival is None:
            return {}
        source = self._view.find(arrival.record.source or "")[0]
        read = self._readers(source.record.format or "")
        if not source.record.artifact:
            return {}
        files = KeptFiles(self._shelf, source, arrival)
        if read is None:
            # Nothing is taken from it, but if it was erased then so is the text that came from it.
            files.parsed(files.source, len)
            return {}
        try:
            return dict(read(files, cell.stored, keys))
        except Gone:
            raise
        except (LedgerError, LookupError, TypeError, AttributeError, ValueError) as error:
            # These parts of a log were not checked at its import, and one odd file should not hide every score.
            self._lacking["Could not read the answers"].append(f"{source.record.name} ({error})")
            return {}

    def _as_scanned(self, result: Result, keys: Collection[ItemKey]) -> dict[ItemKey, Transcript]:
        if not result.texts:
            return {}
        texts = msgspec.json.decode(self._view.artifact(result.texts), type=dict[str, ItemText])
        contents = result.contents and msgspec.json.decode(
            self._view.artifact(result.contents), type=dict[str, Content]
        )
        choices = {name: content.choices for name, content in (contents or {}).items()}
        names = {key: name for key in keys if (name := text_key(key)) in texts}
        return {key: _transcript(texts[name], choices.get(name, ())) for key, name in names.items()}

    def _arrival(self, cell: Cell, run: Run | None) -> Event[Result] | Event[Repeat] | None:
        """The event that names the run's own file. A run that repeated another's scores may have used other words."""
        versions = list(self._versions(cell.event))
        own: list[Event[Result] | Event[Repeat]] = [one for one in versions if one.operation != "amend"]
        if run:
            own += [repeat for version in versions for repeat in self._repeats.get(version.id, ())]
            own = [event for event in own if event.record.run in run.former_names]
        return max((event for event in own if event.record.source), key=lambda event: event.position, default=None)

    def _versions(self, event: Event[Result]) -> Iterator[Event[Result]]:
        """This version and the earlier ones with the same answers. A person's revision names no file."""
        yield event
        result = event.record
        for id in dict.fromkeys(filter(None, (event.revises, *event.replaces))):
            earlier = self._view.find(id)[0]
            held = earlier.record
            if (held.run, held.base_items or held.items) == (result.run, result.base_items or result.items):
                yield from self._versions(earlier)

    @cached_property
    def _repeats(self) -> dict[str, list[Event[Repeat]]]:
        found = defaultdict(list)
        for event, _ in self._view.state(Repeat).found:
            for id in event.record.depends_on:
                found[id].append(event)
        return found


def _transcript(text: ItemText, choices: Collection[str]) -> Transcript:
    asked = (field for field in text.fields if field not in (*text.answers, *choices))
    prompt = "\n".join(asked) or "\n".join(text.fields[:1])
    return Transcript(prompt, prompt, " | ".join(text.answers) or None)
