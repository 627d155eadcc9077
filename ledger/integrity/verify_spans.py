"""Replaying one span of events against the stored projections.

A span takes the stored rows of earlier events on trust, so all spans can be checked at once. That is sound, by
induction, up to the first span that differs.
"""

import io
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any, NamedTuple

from ledger.bulk import collector_paused
from ledger.projections import Index, IndexBatch, Rows, Version, names
from ledger.records import Event, Identity, decode_events
from ledger.store import Database, EventStore, json_list

# The tables with a row for each version. They are compared here, and the others once all spans are in.
IN_SPANS = ("versions", "facts")

_IN_SPAN = """
SELECT facts.key, position, (SELECT min(position) FROM facts AS own WHERE own.key = value)
FROM json_each(?) CROSS JOIN facts ON facts.key = value AND position BETWEEN ? AND ?
"""


class Span(NamedTuple):
    first: int
    last: int
    has_segments: bool


class Replayed(NamedTuple):
    """`rows` are for the other tables, `voids` pair a target with its event, and `differs` has first positions."""

    rows: Rows
    voids: list[tuple[int, int]]
    differs: dict[str, int]


class _Earlier(Index):
    """The index as it was before a span, as far as a replay asks. It notes the `facts` stored for the span's keys."""

    def __init__(self, events: EventStore, identity: Identity, span: Span) -> None:
        super().__init__(events, identity)
        self._span = span
        self.facts: set[tuple[str, int]] = set()

    def histories_by_code(self, coded: Iterable[str]) -> dict[str, list[Version]]:
        rows = self.database.query(_IN_SPAN, (json_list(sorted(coded)), self._span.first, self._span.last))
        self.facts.update(row[:2] for row in rows)
        keys = {first: key for key, _, first in rows if first < self._span.first}
        return {keys[version.position]: [version] for version in self.at(keys)}

    def by_ids(self, ids: Iterable[str]) -> dict[str, Version]:
        found = super().by_ids(ids).items()
        return {id: version for id, version in found if version.position < self._span.first}


@collector_paused()
def replayed(database: Database, identity: Identity, span: Span) -> Replayed:
    index = _Earlier(EventStore(database), identity, span)
    batch, voids = IndexBatch(index), []

    def note_void(event: Event[Any]) -> None:
        voids.append((batch.require(event.revises or "").position, event.position))

    with database.streaming():
        events = decode_events(index.events.bodies_between(span.first - 1, span.last))
    batch.replay(events, note_void)
    added = batch.additions()
    rows = added.rows | {"key_values": names.first_uses(added.keys, added.positions)}
    stored = database.query("SELECT * FROM versions WHERE position BETWEEN ? AND ? ORDER BY position", span[:2])
    pairs = zip_longest(stored, rows.pop("versions", ()))
    wrong = {
        "versions": [row[0] for pair in pairs if pair[0] != pair[1] for row in pair if row],
        "facts": [position for _, position in index.facts.symmetric_difference(batch.facts(added))],
        "segments": [span.first] if span.has_segments and not _has_same_segments(database, span, batch) else [],
    }
    return Replayed(rows, voids, {table: min(positions) for table, positions in wrong.items() if positions})


def _has_same_segments(database: Database, span: Span, batch: IndexBatch) -> bool:
    import polars as pl

    from ledger.projections import frames_by_type

    stored = database.query("SELECT type, data FROM segments WHERE first = ? AND last = ?", span[:2])
    expected = frames_by_type(batch.added())
    try:
        found = {name: pl.read_parquet(io.BytesIO(data)) for name, data in stored}
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, TypeError, OSError):
        return False
    return found.keys() == expected.keys() and all(
        found[name].schema == frame.schema and found[name].equals(frame) for name, frame in expected.items()
    )
