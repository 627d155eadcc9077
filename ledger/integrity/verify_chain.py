"""Checking stored events against the format: positions, hashes, times and transaction marks.

Each event is stored with its hash, so spans of a long chain are checked at once.
"""

import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec
from blake3 import blake3
from msgspec import Struct

from ledger.errors import CheckFailed
from ledger.progress import progress
from ledger.store import Damaged, Database, EventStore, Head, StoredEvent, chain, newer_format, schema
from ledger.workers import in_parallel

ERASURE = "redaction"
SPAN = 20_000
_BATCH = 2_000
_LOWEST = -(2**63)


class BadEvent(CheckFailed):
    def __init__(self, position: int, cause: str) -> None:
        super().__init__(f"position {position}: {cause}")
        self.position = position

    def at(self, place: str) -> Any:
        return CheckFailed(f"{place}: {self}")


class _Envelope(Struct, gc=False):
    position: int
    recorded_at: str
    artifacts: tuple[str, ...] = ()
    ledger: dict[str, Any] | None = None
    last: bool = False


class _Typed(Struct):
    type: str = ""


class _Holder(Struct):
    record: _Typed = msgspec.field(default_factory=_Typed)


class _Creation(Struct):
    ledger: dict[str, Any]


_decode = msgspec.json.Decoder(_Envelope).decode
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def _type_in(body: bytes) -> str:
    return msgspec.json.decode(body, type=_Holder).record.type


class ChainCheck(Struct):
    """Feed it a ledger's events in order. It raises `BadEvent` at the first that is wrong."""

    head: Head = Head(0, chain.START)
    recorded_at: str = ""
    at_boundary: bool = True
    # Each artifact that an event holds, and each that an event erases, with the first position that does.
    artifacts: dict[str, int] = {}
    erased: dict[str, int] = {}

    @classmethod
    def after(cls, event: StoredEvent) -> "ChainCheck":
        """A check of the events that follow one. Another check must vouch for that one."""
        position, body, event_hash = event
        envelope = _decode(body)
        return cls(Head(position, event_hash), envelope.recorded_at, envelope.last)

    def join(self, later: "ChainCheck") -> None:
        """Take in a check that started where this one ends."""
        self.head, self.recorded_at, self.at_boundary = later.head, later.recorded_at, later.at_boundary
        for own, more in ((self.artifacts, later.artifacts), (self.erased, later.erased)):
            own.update({digest: position for digest, position in more.items() if digest not in own})

    def feed(self, events: Iterable[StoredEvent]) -> None:
        # This loop sets the speed of `verify`, so it calls no Python function for an ordinary event.
        (expected, previous), recorded_at, at_boundary = self.head, self.recorded_at, self.at_boundary
        try:
            for position, body, stored_hash in events:
                expected += 1
                if position != expected:
                    raise _out_of_place(position, expected)
                previous = blake3(previous + body).digest()
                if previous != stored_hash:
                    raise BadEvent(position, "the event does not match its hash: its body or its hash was changed")
                if position == 1:
                    _check_format(body)
                event = _decode(body)
                if event.position != position:
                    raise BadEvent(position, f"the body says that it is event {event.position}")
                if event.ledger is not None and position != 1:
                    raise BadEvent(position, "only event 1 creates the ledger")
                if at_boundary:
                    if event.recorded_at <= recorded_at and not (event.last and _type_in(body) == "clock"):
                        raise BadEvent(position, "`recorded_at` must rise from one transaction to the next")
                    recorded_at = event.recorded_at
                elif event.recorded_at != recorded_at:
                    raise BadEvent(position, "`recorded_at` must be the same throughout a transaction")
                at_boundary = event.last
                if event.artifacts:
                    self._note_artifacts(event, body)
        except _UNREADABLE as error:
            raise BadEvent(expected, f"the body is not an event: {error}") from None
        self.head, self.recorded_at, self.at_boundary = Head(expected, previous), recorded_at, at_boundary

    def _note_artifacts(self, event: _Envelope, body: bytes) -> None:
        erases = _type_in(body) == ERASURE
        for digest in event.artifacts:
            self.artifacts.setdefault(digest, event.position)
            if erases:
                self.erased.setdefault(digest, event.position)

    def finish(self) -> Head:
        if self.head.position == 0:
            raise BadEvent(1, "the event is missing: the ledger has no events")
        if not self.at_boundary:
            raise BadEvent(self.head.position + 1, "the event is missing: the log ends inside a transaction")
        return self.head


def _out_of_place(position: int, expected: int) -> BadEvent:
    if position < expected:
        return BadEvent(position, f"the event is out of place: the next one should be {expected}")
    return BadEvent(expected, f"the event is missing: the next one stored is {position}")


def _check_format(first_body: bytes) -> None:
    """Before anything else is asked of event 1, since a newer format may have changed all the rest."""
    version = msgspec.json.decode(first_body, type=_Creation).ledger.get("format")
    if type(version) is not int:
        raise BadEvent(1, "the event does not give the ledger's format")
    if version > schema.FORMAT:
        raise newer_format(version)


def check_chain(database: Database, until: int | None = None) -> ChainCheck:
    """Check every event, or those up to `until`. Raises `BadEvent` at the first that is wrong or unreadable."""
    check = ChainCheck()
    if not EventStore(database).has_columns():
        raise BadEvent(1, "the events table is missing or was changed")
    last = _last_position(database) if until is None else until
    # Another process cannot see an open transaction's events.
    size = SPAN if database.path and not database.in_transaction and last < sys.maxsize else sys.maxsize
    spans = ((after, min(after + size, last)) for after in range(0, max(last, 1), size))
    with progress("Checking the chain", last) as advance:
        for later in in_parallel(partial(_checked_span, database), spans):
            advance(later.head.position - check.head.position)
            check.join(later)
    check.finish()
    return check


def _last_position(database: Database) -> int:
    try:
        return int(database.query("SELECT CAST(coalesce(max(position), 0) AS INTEGER) FROM events")[0][0])
    except Damaged:
        return sys.maxsize  # Reading from the start will come to the damage.


def _checked_span(database: Database, span: tuple[int, int]) -> ChainCheck:
    (after, until), events, size = span, EventStore(database), _BATCH
    check = ChainCheck.after(events.strictly(after, after, 1)[0]) if after else ChainCheck()
    with database.streaming():
        while True:
            done = check.head.position
            try:
                batch = events.strictly(done + 1 if done else _LOWEST, until, size)
            except Damaged:
                if size == 1:
                    cause = "the file is damaged here. `ledger recover` saves what comes before"
                    raise BadEvent(done + 1, cause) from None
                size //= 2
                continue
            check.feed(batch)
            if check.head.position >= until:
                return check
            if not batch:
                for position, _, _ in events.strictly(done + 1, sys.maxsize, 1):
                    raise _out_of_place(position, done + 1)
                raise BadEvent(done + 1, "the event is missing")
