"""Extending the row projection, for new events and replayed ones alike."""

from bisect import insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from ledger.errors import Refused
from ledger.projections import long_histories, names
from ledger.projections.index import EventAndVersion, Index
from ledger.projections.spellings import Typed, any_may_be_odd, meaning_of, typed_texts
from ledger.projections.versions import Version, in_order, version_of
from ledger.records import Event, Record, canonical_json, key_of, record_time, shape_of
from ledger.store import Database

Rows = dict[str, Sequence[tuple[Any, ...]]]
_stored_fields = attrgetter(*Version.__struct_fields__[:-1])

_VOID_WITH_DEPENDANTS = """
INSERT OR IGNORE INTO voids
WITH RECURSIVE voided(position) AS (
    SELECT ?1 UNION SELECT dependencies.position FROM dependencies JOIN voided ON target = voided.position
    WHERE dependencies.position < ?2
) SELECT position, ?2 FROM voided
"""


class Additions(NamedTuple):
    """What some events add: each one's key and position, and their rows in the tables that hold no codes."""

    keys: Sequence[str]
    positions: list[int]
    rows: Rows


class IndexBatch:
    """It answers for what it has not yet stored."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._forget()

    def _forget(self) -> None:
        self._histories: dict[str, list[Version]] = {}
        self._by_id: dict[str, Version | None] = {}
        self._events: dict[int, Event[Any]] = {}
        self._coded: dict[str, str] = {}
        self._added: list[tuple[Event[Any], str, Version]] = []

    def load(self, keys: Iterable[str] = (), ids: Iterable[str] = ()) -> None:
        """Fetch in bulk what would otherwise be fetched one by one."""
        # Not by a difference of sets, which would take as long as the batch is large.
        if new_keys := [key for key in dict.fromkeys(keys) if key not in self._histories]:
            coded = names.coded(self._index.database, new_keys)
            found = long_histories.histories_by_code(self._index, [key for key in coded if names.UNKNOWN not in key])
            self._coded.update(zip(new_keys, coded, strict=True))
            self._histories |= {key: found.get(code) or [] for key, code in zip(new_keys, coded, strict=True)}
        if new_ids := {id for id in ids if id not in self._by_id}:
            self._by_id.update(dict.fromkeys(new_ids) | self._index.by_ids(new_ids))

    def load_events(self, positions: Iterable[int]) -> None:
        wanted = sorted({position for position in positions if position not in self._events})
        self._events.update(zip(wanted, self._index.read(wanted), strict=True))

    def history(self, key: str) -> list[Version]:
        try:
            return self._histories[key]
        except KeyError:
            self.load(keys=[key])
            return self._histories[key]

    def loaded_keys(self) -> list[str]:
        return list(self._histories)

    def lacks(self, keys: Sequence[str], ids: Sequence[str]) -> bool:
        """Whether no version has any of these keys or ids."""
        self.load(keys, ids)
        return not any(map(self._histories.__getitem__, keys)) and not any(map(self.find, ids))

    def keys_with_voids(self) -> set[str]:
        """Those of the loaded facts that have a void version."""
        return {key for key, history in self._histories.items() for version in history if version.voided_by}

    def find(self, version_id: str) -> Version | None:
        if version_id not in self._by_id:
            self.load(ids=[version_id])
        return self._by_id[version_id]

    def require(self, version_id: str) -> Version:
        if version := self._by_id.get(version_id) or self.find(version_id):
            return version
        raise Refused(f"no version has the id {version_id!r}")

    def event(self, position: int) -> Event[Any]:
        if position not in self._events:
            self.load_events([position])
        return self._events[position]

    def draft(self, event: Event[Any], key: str, recorded: int) -> Version:
        """Where `event` would stand if it were added."""
        record, history = event.record, self.history(key)
        fact = history[0].fact if history else event.position
        if event.revises or event.replaces or record.depends_on:
            revised = self.require(event.revises) if event.revises else None
            replaced = [self.require(other) for other in event.replaces]
            dependencies = [self.require(other) for other in record.depends_on]
            version = version_of(event, recorded, fact, revised, replaced, dependencies)
        else:
            version = version_of(event, recorded, fact)
        snapshot = self.require(event.snapshot) if event.snapshot else None
        if snapshot:
            version.snapshot = snapshot.position
        if record.source and (source := self.find(record.source)):
            version.source = 0 if snapshot and snapshot.source == source.position else source.position
        return version

    def add(self, event: Event[Any], key: str, version: Version) -> None:
        if history := self._histories[key]:
            insort(history, version, key=in_order)
        else:
            history.append(version)
        self._by_id[event.record.id] = version
        self._events[event.position] = event
        self._added.append((event, key, version))

    def replay(self, events: Sequence[Event[Any]], on_void: Callable[[Event[Any]], None]) -> None:
        """Add stored events."""
        keys = [key_of(event.record) if event.record else "" for event in events]
        self.load(filter(None, keys), _linked_ids(events))
        for event, key in zip(events, keys, strict=True):
            if event.record and event.record.id is None:
                raise Refused(f"event {event.position} holds a record with no id")
            if event.record:
                self.add(event, key, self.draft(event, key, record_time(event.recorded_at)))
            elif event.operation == "void":
                on_void(event)

    def void(self, event: Event[Any]) -> None:
        target = self.require(event.revises or "")
        self.store()
        void(self._index.database, target.position, event.position)

    def store(self, additions: Additions | None = None) -> None:
        """Write the batch, or what another made of some loaded keys, and forget it: other writers may come next."""
        database, additions = self._index.database, additions or self.additions()
        if names.UNKNOWN in "".join(map(self._coded.__getitem__, additions.keys)):
            insert(database, {"key_values": names.first_uses(additions.keys, additions.positions)})
            self._coded.update(zip(additions.keys, names.coded(database, additions.keys), strict=True))
        insert(database, additions.rows | {"facts": self.facts(additions)})
        self._forget()

    def facts(self, additions: Additions) -> list[tuple[str, int]]:
        coded = map(self._coded.__getitem__, additions.keys)
        return sorted(zip(coded, additions.positions, strict=True), key=itemgetter(0))

    def added(self) -> list[EventAndVersion]:
        return [(event, version) for event, _, version in self._added]

    def additions(self) -> Additions:
        if not self._added:
            return Additions((), [], {})
        events, keys, versions = zip(*self._added, strict=True)
        positions, prefix = list(map(attrgetter("position"), events)), self._index.id_prefix
        placed = list(zip(map(attrgetter("record"), events), positions, strict=True))
        rows: Rows = {
            "versions": list(map(_stored_fields, versions)),
            "ids": sorted([(record.id, at) for record, at in placed if record.id != f"{prefix}{at}"]),
            "record_marks": [(record.type, mark, at) for record, at in placed for mark in record.marks()],
            "dependencies": [
                (self.require(other).position, at) for record, at in placed for other in record.depends_on
            ],
            "shapes": list(_shapes(keys, placed)),
            "key_spellings": _odd_spellings(placed) if any_may_be_odd(keys) else [],
        }
        return Additions(keys, positions, rows)


def _shapes(keys: Iterable[str], placed: Iterable[tuple[Record, int]]) -> Iterator[tuple[str, str, int]]:
    """At least the first of each shape. A key starts with its type and the tag of its shape."""
    recent: tuple[str, ...] = ()
    for key, (record, position) in zip(keys, placed, strict=True):
        if not key.startswith(recent):
            recent = (key[: key.index("\n", key.index("\n") + 1)], *recent[:30])
            yield record.type, canonical_json(shape_of(record)).decode(), position


def _odd_spellings(placed: Iterable[tuple[Record, int]]) -> list[tuple[Any, ...]]:
    first: dict[Typed, int] = {}
    for record, position in placed:
        for typed in typed_texts(record):
            first.setdefault(typed, position)
    meanings = ((meaning_of(typed), typed[1], position) for typed, position in first.items())
    return [(*meaning, text, position) for meaning, text, position in meanings if meaning[0] != text]


def insert(database: Database, rows: Rows) -> None:
    """Where a table has a row's key already, the earlier row stays."""
    for table, of_table in rows.items():
        if of_table:
            database.insert(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(of_table[0]))})", of_table)


def void(database: Database, target: int, position: int) -> None:
    database.query(_VOID_WITH_DEPENDANTS, (target, position))


def _linked_ids(events: Sequence[Event[Any]]) -> set[str]:
    """The ids that `IndexBatch.draft` will look up."""
    records = [event.record for event in events if event.record]
    links = {*map(attrgetter("revises"), events), *map(attrgetter("snapshot"), events)}
    links.update(map(attrgetter("source"), records), *filter(None, map(attrgetter("replaces"), events)))
    return set(filter(None, links.union(*filter(None, map(attrgetter("depends_on"), records)))))
