"""A long append, with its events drafted by worker processes.

A worker runs the usual writer on an empty ledger, and notes each key and id that the rules ask about. If the real
ledger lacks them all too, the writer would do just the same there, so the draft is stored as it is. Any other chunk is
written in the usual way.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple, Protocol

import msgspec

from ledger.bulk import collector_paused
from ledger.core.write.entries import Request
from ledger.core.write.writer import Appended, Writer
from ledger.errors import Refused
from ledger.projections import Additions, Index, Version, any_may_be_odd, catch_up
from ledger.records import Identity
from ledger.store import Database, EventStore
from ledger.workers import in_parallel


class Chunk(Protocol):
    """Some of an append's input, not yet parsed. It must pickle."""

    def __len__(self) -> int:
        """The number of its requests."""

    def requests(self) -> list[Request]: ...

    def place(self, index: int) -> str:
        """The name of one of its requests in a message."""


class _Draft(NamedTuple):
    first: int
    keys_asked: list[str]
    ids_asked: list[str]
    bodies: list[bytes]
    additions: Additions
    packed_results: bytes


def landed(writer: Writer, chunks: Iterable[Chunk]) -> Generator[tuple[Chunk, list[Appended] | None], None, None]:
    """Each chunk, with its results if its draft was stored. The caller writes one that has none, before the next."""
    waiting: deque[Chunk] = deque()

    def tasks() -> Iterator[tuple[Chunk, int]]:
        for chunk in chunks:
            first = writer.next_position + sum(map(len, waiting))
            waiting.append(chunk)
            yield chunk, first

    draft = partial(_drafted, writer.index.identity, writer.actor, writer.recorded, writer.by_token)
    with closing(in_parallel(draft, tasks(), here=lambda _: None)) as drafts:
        for drafted in drafts:
            yield waiting.popleft(), _stored(writer, drafted) if drafted else None


def _stored(writer: Writer, draft: _Draft) -> list[Appended] | None:
    is_same_case = draft.first == writer.next_position and not (writer.revive or writer.spellings.holds_odd())
    if not (is_same_case and writer.batch.lacks(draft.keys_asked, draft.ids_asked)):
        return None
    writer.index.events.extend(draft.bodies)
    writer.batch.store(draft.additions)
    return msgspec.msgpack.decode(draft.packed_results, type=list[Appended])


class _EmptyIndex(Index):
    def __init__(self, identity: Identity) -> None:
        super().__init__(_empty_ledger(), identity)
        self.ids_asked: list[str] = []

    def by_ids(self, ids: Iterable[str]) -> dict[str, Version]:
        self.ids_asked += ids
        return {}


@cache
def _empty_ledger() -> EventStore:
    events = EventStore(Database(None))
    events.create()
    catch_up.reset(events.database)
    return events


class _Drafter(Writer):
    """It stores nothing. What it refuses, the real writer judges."""

    first = 0

    @property
    def next_position(self) -> int:
        return self.first + len(self.bodies)

    def _respell(self, requests: Sequence[Request], keys: list[str], place: Callable[[int], str]) -> None:
        if any_may_be_odd(keys):
            raise Refused("how these keys are spelled depends on what the ledger holds")

    def flush(self) -> None:
        pass


@collector_paused()
def _drafted(identity: Identity, actor: str, recorded: int, by_token: bool, task: tuple[Chunk, int]) -> _Draft | None:
    index = _EmptyIndex(identity)
    writer = _Drafter(index, actor, recorded, by_token=by_token, revive=None)
    chunk, writer.first = task
    results = writer.append(chunk.requests(), chunk.place, vintages=False)
    if set(map(type, results)) != {Appended}:
        return None
    asked, packed = (writer.batch.loaded_keys(), index.ids_asked), msgspec.msgpack.encode(results)
    return _Draft(writer.first, *asked, writer.bodies, writer.batch.additions(), packed)
