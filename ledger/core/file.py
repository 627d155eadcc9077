"""An open ledger file: its identity, its transactions, and projections that are level with its events."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.core.ledger_clock import next_recorded_at, true_time
from ledger.core.write.writer import Writer
from ledger.errors import Unavailable
from ledger.projections import Index, catch_up
from ledger.records import Event, Identity, decode_event, encode_event, timestamp
from ledger.store import FORMAT, ArtifactStore, Database, EventStore, Head

if TYPE_CHECKING:
    from ledger.projections import Segments

_WORTH_LOADING_POLARS = 5_000


class _OfThread(threading.local):
    """What one thread has seen of the file, which may include its own uncommitted writes."""

    index: Index | None = None
    has_projections = False
    is_writing = False
    segments: "Segments | None" = None
    # The `recorded_at` of the open transaction.
    recorded: int | None = None
    revive: str | None = None


class LedgerFile:
    def __init__(self, path: Path, timeout: float, clock: Callable[[], int], *, by_token: bool = False) -> None:
        self.database = Database(path, timeout)
        self.events = EventStore(self.database)
        self.artifacts = ArtifactStore(self.database)
        self.clock = clock
        self._by_token = by_token
        # Whether its projections are its own, made from verified events.
        self.is_replayed = False
        self._own = _OfThread()
        # Columns of committed events, which all threads share.
        self._segments: Segments | None = None
        self._needs_private_projections = False

    def close(self) -> None:
        self.database.close()
        self.forget()

    def forget(self) -> None:
        """Drop what is cached about the file, after something may have replaced its contents."""
        self._own.index = self._own.segments = self._segments = None
        self._own.has_projections = False

    @property
    def exists(self) -> bool:
        if self._own.index is not None:
            return True
        return (self.database.on_disk or self.database.in_transaction) and self.events.is_created()

    @property
    def index(self) -> Index:
        if self._own.index is None:
            if not self.exists:
                raise self.database.missing()
            self._own.index = Index(self.events, self._read_identity())
            if self._needs_private_projections:
                self.head()
        return self._own.index

    @property
    def segments(self) -> "Segments":
        from ledger.projections import Segments

        own = self._own
        if own.is_writing:
            own.segments = own.segments or (self._segments.copy() if self._segments else Segments(self.index))
            return own.segments
        self._segments = segments = self._segments or Segments(self.index)
        return segments

    def _read_identity(self) -> Identity:
        identity = decode_event(self.events.bodies([1])[0]).ledger
        if identity is None:
            raise Unavailable(f"{self.database.path}: event 1 does not create a ledger. Run `ledger verify`")
        if identity.format > FORMAT:
            raise self.events.newer(identity.format)
        return identity

    def head(self) -> Head:
        """The newest event, with the row projection brought up to it."""
        index, database = self.index, self.database
        if self._own.recorded is not None:
            return self.events.head()
        self._own.has_projections = self._own.has_projections or catch_up.are_whole(database)
        if self._own.has_projections and (head := catch_up.level_head(database)):
            return head
        if database.writable:
            with database.atomic():
                return catch_up.catch_up(index)
        self._needs_private_projections = True
        with database.atomic(lock=False):
            return catch_up.catch_up(index, afresh=not catch_up.are_private(database), schema="temp")

    @contextmanager
    def locked(self, *, keep: bool = True, create: bool = False) -> Iterator[None]:
        """Hold the write lock. Transactions inside become durable together, or with `keep` false, not at all."""
        existed, landed = self.exists, False
        if not existed and not create:
            raise self.database.missing()
        own = self._own
        was_writing, own.is_writing = own.is_writing, True
        try:
            with self.events.atomic(keep=keep, create=create):
                yield
            landed = keep
        finally:
            own.is_writing = was_writing
            # Columns that were built from events just undone would pass for those of the next ones.
            if landed and not was_writing:
                self._segments = own.segments or self._segments
            if not landed or not was_writing:
                own.segments = None
            if not landed and not existed:
                self.forget()
            self._own.has_projections &= landed

    @contextmanager
    def transaction(self, actor: str, *, keep: bool, create: bool, at: int | None = None) -> Iterator[Writer]:
        """`at` is its `recorded_at`, for the one event that may set the clock back."""
        with self.locked(keep=keep, create=create):
            if self._own.recorded is not None:
                yield self._writer(actor, self._own.recorded)
                return
            # Another process may have created the ledger while this one waited for the lock.
            if not self.exists:
                self._create(actor)
            head = self.head().position
            self._own.recorded = next_recorded_at(self.index, head, self.clock()) if at is None else at
            try:
                yield self._writer(actor, self._own.recorded)
                if end := self.events.end_transaction():
                    catch_up.advance(self.database, catch_up.ROWS, end)
            finally:
                self._own.recorded = None

    def _writer(self, actor: str, recorded: int) -> Writer:
        return Writer(self.index, actor, recorded, by_token=self._by_token, revive=self._own.revive)

    @contextmanager
    def reviving(self, reason: str | None) -> Iterator[None]:
        before = self._own.revive
        self._own.revive = reason or before
        try:
            yield
        finally:
            self._own.revive = before

    def now(self) -> int:
        return true_time(self.index, self.head().position, self.clock()) if self.exists else self.clock()

    def _create(self, actor: str) -> None:
        ledger_id = os.urandom(16).hex()
        identity = Identity(ledger_id, FORMAT, f"local-{ledger_id[:8]}")
        first: Event[Any] = Event(1, timestamp(self.clock() - 1), "create", actor, ledger=identity)
        self.events.create()
        self.events.extend([encode_event(first)])
        self.events.end_transaction()

    def rebuild(self) -> int:
        with self.locked():
            head = catch_up.catch_up(self.index, afresh=True)
        self._segments = None
        self.seal()
        return head.position

    def seal(self) -> None:
        """Bring the columnar projection up to date, if enough events wait for that to be worth loading polars."""
        position = self.head().position
        sealed = None if self.database.in_transaction else catch_up.unsealed(self.events, position)
        if sealed is not None and position - sealed >= _WORTH_LOADING_POLARS:
            self.segments.seal(position)
