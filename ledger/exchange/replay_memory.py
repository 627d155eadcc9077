"""What one import of a repository's results leaves for the next."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from ledger.exchange.commits import Line
from ledger.exchange.git import upstream_names
from ledger.exchange.job import ImportJob
from ledger.exchange.records import Bookmark
from ledger.records import canonical_json
from ledger.store import digest_of

_BOOKMARK = "results in git"
# The options that say nothing of which results a file gives.
_INCIDENTAL = ("supersede", "reason", "available_at", "basis", "origin", "zone", "no_history", "encoding")


def short(id: str) -> str:
    """Enough of a digest or of git's name for something."""
    return id[:16]


class Given(Struct, array_like=True):
    """What a run's files gave when they were last read. `dated` is the latest time that they claimed."""

    files: list[str]
    signature: str
    dated: int
    # The positions of its records, as ranges, since most were appended together.
    spans: list[tuple[int, int]]

    @property
    def positions(self) -> Iterator[int]:
        return (position for span in self.spans for position in range(*span))


def spans_of(positions: Iterable[int]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for position in sorted(set(positions)):
        start = spans.pop()[0] if spans and spans[-1][1] == position else position
        spans.append((start, position + 1))
    return spans


class Memory(Struct):
    """Paths start at the clone's top, so imports of its root, a folder and a file all share one memory."""

    options: str
    # What the repository is known by: its first commits and its upstreams.
    names: list[str] = []
    # A digest of where the clone lay, and the commits that were read.
    place: str = ""
    commits: list[str] = []
    # For each file, the last commit that changed it and the content that was last seen. Either can be empty.
    files: dict[str, tuple[str, str]] = {}
    runs: dict[str, Given] = {}


def recalled(job: ImportJob, line: Line, options: Mapping[str, Any]) -> tuple[str, Memory]:
    """A bookmark's name and its content, for this repository as it is read with these options."""
    decisive = {name: str(value) for name, value in options.items() if value and name not in _INCIDENTAL}
    read_with = short(digest_of(canonical_json(decisive)))
    names = [short(line.commits[0].id), *upstream_names(line.folder)]
    ancestors = set(map(short, line.ancestors))
    for bookmark in job.book.view().state(Bookmark) if job.book.exists else ():
        if bookmark.name.startswith(_BOOKMARK) and bookmark.data["options"] == read_with:
            memory = msgspec.convert(bookmark.data, Memory)
            if memory.place == place_of(line) or set(names) & set(memory.names) or ancestors & set(memory.commits):
                return bookmark.name, memory
    return f"{_BOOKMARK} {names[0]} {read_with}", Memory(read_with, names)


def place_of(line: Line) -> str:
    return short(digest_of(bytes(line.folder)))


def remember(job: ImportJob, name: str, memory: Memory) -> None:
    job.set_bookmark(name, job.book.provider, msgspec.json.decode(msgspec.json.encode(memory)))
