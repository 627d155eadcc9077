"""A run of benchmark results that an adapter has read and checked."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from ledger.records import Fields
from ledger.store import Compressed

if TYPE_CHECKING:
    from ledger.benchmarks import CheckedRun, Result

# It gets the results with their ids and the clock of a file that has none, and gives the ids of what it appended.
Then = Callable[[list["Result"], Fields], list[str]]


class ReadRun(Struct):
    """The results whose source is the first of `files`. `then` appends what else belongs to their transaction."""

    format: str
    files: Mapping[Path, Compressed]
    checked: "CheckedRun"
    then: Then | None = None

    @property
    def path(self) -> Path:
        """Its first file."""
        return next(iter(self.files))


class Collector(Protocol):
    """Takes the runs that adapters read, to record them later."""

    def add(self, run: ReadRun) -> None: ...

    def add_copy(self, files: Mapping[Path, Compressed]) -> bool: ...
