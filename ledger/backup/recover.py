"""Saving the longest valid prefix of a damaged ledger into a new one."""

import mmap
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from ledger.backup.mirror import start_as_private_as
from ledger.backup.redact import redact
from ledger.backup.restore import restore
from ledger.bulk import batched
from ledger.core import Ledger
from ledger.errors import CheckFailed, Refused
from ledger.integrity import BadEvent, ChainCheck
from ledger.progress import progress
from ledger.store import BATCH, Damaged, Head, NotALedger, Pages, StoredEvent


class Recovered(Struct, frozen=True):
    """The new ledger has events 1 to `position`, and then a redaction for each of the `lost_artifacts`.

    `last_seen` is the highest position that the damaged file showed any trace of.
    """

    position: int
    head: str
    last_seen: int
    lost_artifacts: list[str]


class _Prefix:
    """The whole transactions before the first bad event."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self.artifact = pages.artifact
        check = ChainCheck()
        self._head = check.head
        with progress("Finding valid events", pages.last_seen) as advance, suppress(BadEvent):
            for event in pages.events():
                check.feed([event])
                if check.at_boundary:
                    advance(check.head.position - self._head.position)
                    self._head = check.head

    def head(self) -> Head:
        return self._head

    def hash_at(self, position: int) -> bytes | None:
        return next((event[2] for event in self._pages.events() if event[0] == position), None)

    def scan(self, after: int, until: int) -> Iterator[list[StoredEvent]]:
        return batched(islice(self._pages.events(), after, until), BATCH)


def recover(book: Ledger, new: str | os.PathLike[str]) -> Recovered:
    """Copy the events before the first bad one, in whole transactions, to the file `new`. `book` is not changed."""
    new = Path(new)
    if new.exists() and (new.is_dir() or new.stat().st_size):
        raise Refused(f"{new} already exists. Recover into a new file")
    if not book.path.is_file() or not book.path.stat().st_size:
        raise book._file.database.missing()
    # If SQLite can open the file, it first undoes any write that was cut off, and refuses a newer format.
    with suppress(Damaged, NotALedger):
        book._file.events.is_created()
    book.close()
    with book.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        pages = Pages(content)
        source = _Prefix(pages)
        head = source.head()
        if not head.position:
            raise CheckFailed(f"{book.path}: event 1 is damaged, or this is not a ledger, so nothing can be recovered")
        start_as_private_as(book.path, new)
        saved = Ledger(new, actor=book.actor, clock=book._file.clock)
        saved._file.database.spill_if_new()
        with saved, saved.locked():
            lost = restore(saved, source, allow_loss=True).lost
            for digest in lost:
                redact(saved, digest, reason=f"lost in the damaged file {book.path.name}")
    return Recovered(head.position, head.hash.hex(), max(pages.last_seen, head.position), lost)
