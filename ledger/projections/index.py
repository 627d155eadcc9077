"""The row projection: each version's place in time, found by key, by id, or by what it came from."""

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import astuple

from ledger.errors import Refused
from ledger.projections.long_histories import LongHistories
from ledger.projections.spellings import Typed, meaning_of, typed_texts
from ledger.projections.versions import Version, in_order, version_of
from ledger.records import (
    END_OF_TIME,
    Event,
    Identity,
    Record,
    Shape,
    canonical_json,
    decode_events,
    shape_of,
    shape_tag,
)
from ledger.store import EventStore, json_list
from ledger.tables import may_be_odd

TABLES = {
    "versions": "(position INTEGER PRIMARY KEY, fact INTEGER, withdraws INTEGER, revises INTEGER, source INTEGER, "
    "snapshot INTEGER, available INTEGER, issued INTEGER, earliest INTEGER, gates TEXT)",
    "facts": "(key TEXT, position INTEGER, PRIMARY KEY (key, position)) WITHOUT ROWID",
    # Only ids that callers brought. One that the ledger assigns spells its own position.
    "ids": "(id TEXT PRIMARY KEY, position INTEGER) WITHOUT ROWID",
    "dependencies": "(target INTEGER, position INTEGER, PRIMARY KEY (target, position)) WITHOUT ROWID",
    "marks": "(type TEXT, mark TEXT, position INTEGER, PRIMARY KEY (type, mark, position)) WITHOUT ROWID",
    "voids": "(position INTEGER PRIMARY KEY, voided_by INTEGER)",
    # Each combination of names that the keys of a type have, such as the fields of `case`.
    "shapes": "(type TEXT, shape TEXT, position INTEGER, PRIMARY KEY (type, shape)) WITHOUT ROWID",
    # Each text in a key that is not the plainest of its spellings, such as 2026/02/14. Most ledgers have none.
    "spellings": "(plain TEXT, field TEXT, task TEXT, text TEXT, position INTEGER, "
    "PRIMARY KEY (plain, field, task, text)) WITHOUT ROWID",
}
INDEXES = {
    "versions_by_source": "ON versions (source) WHERE source",
    "versions_by_snapshot": "ON versions (snapshot) WHERE snapshot",
}

VERSION_COLUMNS = (
    "position, fact, withdraws, revises, source, snapshot, available, issued, earliest, gates, coalesce(voided_by, 0)"
)
WITH_VERSIONS = "CROSS JOIN versions USING (position) LEFT JOIN voids USING (position)"

_VOID_WITH_DEPENDANTS = """
INSERT OR IGNORE INTO voids
WITH RECURSIVE voided(position) AS (
    SELECT ?1 UNION SELECT dependencies.position FROM dependencies JOIN voided ON target = voided.position
) SELECT position, ?2 FROM voided
"""
_WITH_DEPENDANTS = """
WITH RECURSIVE reached(position) AS (
    SELECT value FROM json_each(?1) UNION SELECT dependencies.position FROM dependencies JOIN reached
    ON target = reached.position WHERE dependencies.position <= ?2
) SELECT position FROM reached
"""
_SHAPES = "SELECT shape, earliest FROM shapes JOIN versions USING (position) WHERE type = ? AND position <= ?"
# The soonest of one page of keys, and where the next page starts.
_PAGE_OF_KEYS = "SELECT key, position FROM facts WHERE (key, position) > (?1, ?2) AND key < ?3 ORDER BY key, position"
_SOONEST = f"""
SELECT min(earliest) FROM ({_PAGE_OF_KEYS} LIMIT ?4) CROSS JOIN versions USING (position) WHERE position <= ?5
"""
_MOST_KEYS = 100_000


EventAndVersion = tuple[Event[Any], Version]


class Index:
    """Reads the projection."""

    def __init__(self, events: EventStore, identity: Identity) -> None:
        self.events = events
        self.database = events.database
        self.identity = identity
        self.id_prefix = f"{identity.id[:8]}-"
        self.long_histories = LongHistories()
        # For a type's shape up to a position: the soonest `earliest` seen, and whether all were seen.
        self._soonest: dict[tuple[str, str, int, bytes | None], tuple[int, bool]] = {}

    def shapes(self, type_name: str, position: int, as_of: int) -> tuple[str, ...]:
        """The shapes of a type's keys, of those versions up to a position that claim to be available by a time."""
        firsts = self.database.query(f"{_SHAPES} ORDER BY shape", (type_name, position))
        return tuple(
            shape for shape, first in firsts if first <= as_of or self._has_any(type_name, shape, position, as_of)
        )

    def _has_any(self, type_name: str, shape: str, position: int, as_of: int) -> bool:
        name = type_name, shape, position, self.events.hash_at(position)
        soonest, is_whole = self._soonest.get(name, (END_OF_TIME, False))
        prefix = canonical_json([type_name, shape_tag(msgspec.json.decode(shape, type=Shape))]).decode()[:-1] + ","
        start, size = (prefix, 0), 100
        while soonest > as_of and not is_whole:
            page = (*start, prefix + "\x7f")
            found = self.database.query(_SOONEST, (*page, size, position))[0][0]
            soonest = soonest if found is None else min(soonest, found)
            last = self.database.query(f"{_PAGE_OF_KEYS} LIMIT 1 OFFSET ?4", (*page, size - 1))
            start, size, is_whole = last[0] if last else start, min(size * 10, _MOST_KEYS), not last
        if len(self._soonest) > 1_000:
            self._soonest = {}
        self._soonest[name] = soonest, is_whole
        return soonest <= as_of

    def assigned_position(self, version_id: str) -> int | None:
        number = version_id.removeprefix(self.id_prefix)
        spelled = number != version_id and number.isascii() and number.isdigit() and number[0] != "0"
        return int(number) if spelled and len(number) < 19 else None

    def versions(self, condition: str, parameters: Sequence[Any] = ()) -> list[Version]:
        sql = f"SELECT {VERSION_COLUMNS} FROM versions LEFT JOIN voids USING (position) WHERE {condition}"
        return [Version(*row) for row in self.database.query(f"{sql} ORDER BY position", parameters)]

    def at(self, positions: Iterable[int]) -> list[Version]:
        return self.versions("position IN (SELECT value FROM json_each(?))", (json_list(positions),))

    def by_ids(self, ids: Iterable[str]) -> dict[str, Version]:
        assigned, brought = {}, []
        for version_id in ids:
            if position := self.assigned_position(version_id):
                assigned[position] = version_id
            else:
                brought.append(version_id)
        found = {}
        if brought:
            sql = f"SELECT ids.id, {VERSION_COLUMNS} FROM json_each(?) CROSS JOIN ids ON ids.id = value {WITH_VERSIONS}"
            found = {row[0]: Version(*row[1:]) for row in self.database.query(sql, (json_list(brought),))}
        if assigned:
            # A version whose caller brought an id does not answer to the one that it would have been assigned.
            for event, version in self.with_events(self.at(assigned)):
                if event.id == assigned[version.position]:
                    found[event.id] = version
        return found

    def histories(self, keys: Iterable[str]) -> dict[str, list[Version]]:
        """Every version of each of these facts, void ones too, in order."""
        sql = f"SELECT facts.key, {VERSION_COLUMNS} FROM json_each(?) CROSS JOIN facts ON facts.key = value"
        return by_key(self.database.query(f"{sql} {WITH_VERSIONS}", (json_list(keys),)))

    def marked(self, type_name: str, marks: Iterable[str]) -> list[Version]:
        found = "SELECT position FROM marks WHERE type = ? AND mark IN (SELECT value FROM json_each(?))"
        return self.versions(f"position IN ({found})", (type_name, json_list(marks)))

    def dependants(self, position: int) -> list[Version]:
        return self.versions("position IN (SELECT position FROM dependencies WHERE target = ?)", (position,))

    def all_dependants(self, positions: Iterable[int], until: int) -> set[int]:
        return {position for (position,) in self.database.query(_WITH_DEPENDANTS, (json_list(positions), until))}

    def dependencies(self, positions: Iterable[int]) -> list[tuple[int, int, int]]:
        sql = (
            "SELECT dependencies.position, target, earliest FROM dependencies "
            "JOIN versions ON versions.position = target "
            "WHERE +dependencies.position IN (SELECT value FROM json_each(?))"
        )
        return self.database.query(sql, (json_list(positions),))

    def read_from(self, source: int) -> list[Version]:
        """A snapshot's cells have its source, so they are found through it, and need no index of their own."""
        direct = "SELECT position FROM versions WHERE source AND source = ?1"
        cells = f"SELECT position FROM versions WHERE snapshot AND snapshot IN ({direct}) AND NOT source"
        return self.versions(f"position IN ({direct} UNION ALL {cells})", (source,))

    def cells_of(self, snapshot: int) -> list[Version]:
        return self.versions("snapshot AND snapshot = ?", (snapshot,))

    def read(self, positions: Sequence[int], type_name: str | None = None) -> list[Event[Any]]:
        return decode_events(self.events.bodies(positions), type_name)

    def with_events(self, versions: Sequence[Version], type_name: str | None = None) -> Iterator[EventAndVersion]:
        return zip(self.read([version.position for version in versions], type_name), versions, strict=True)


def by_key(rows: Iterable[tuple[Any, ...]]) -> dict[str, list[Version]]:
    histories: dict[str, list[Version]] = {}
    for row in rows:
        histories.setdefault(row[0], []).append(Version(*row[1:]))
    for history in histories.values():
        if len(history) > 1:
            history.sort(key=in_order)
    return histories


class IndexBatch:
    """Extends the projection, for a new event and a replayed one alike. It answers for what it has not yet stored."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._histories: dict[str, list[Version]] = {}
        self._by_id: dict[str, Version | None] = {}
        self._events: dict[int, Event[Any]] = {}
        # The type and tag of each shape that has a row, which the table may have already.
        self._shape_prefixes: tuple[str, ...] = ()
        self._rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in TABLES}

    def load(self, keys: Iterable[str] = (), ids: Iterable[str] = ()) -> None:
        """Fetch in bulk what would otherwise be fetched one by one."""
        # Not by a difference of sets, which would take as long as the batch is large.
        if new_keys := sorted({key for key in keys if key not in self._histories}):
            self._histories |= {key: [] for key in new_keys}
            self._histories |= self._index.long_histories.read(self._index, new_keys)
        if new_ids := {id for id in ids if id not in self._by_id}:
            self._by_id.update(dict.fromkeys(new_ids) | self._index.by_ids(new_ids))

    def load_events(self, positions: Iterable[int]) -> None:
        wanted = sorted({position for position in positions if position not in self._events})
        self._events.update(zip(wanted, self._index.read(wanted), strict=True))

    def history(self, key: str) -> list[Version]:
        if key not in self._histories:
            self.load(keys=[key])
        return self._histories[key]

    def keys_with_voids(self) -> set[str]:
        """Those of the loaded facts that have a void version."""
        return {key for key, history in self._histories.items() for version in history if version.voided_by}

    def find(self, version_id: str) -> Version | None:
        if version_id not in self._by_id:
            self.load(ids=[version_id])
        return self._by_id[version_id]

    def require(self, version_id: str) -> Version:
        if version := self.find(version_id):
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
        record, position, rows = event.record, event.position, self._rows
        history = self._histories[key]
        if history:
            insort(history, version, key=in_order)
        else:
            history.append(version)
            if not key.startswith(self._shape_prefixes):
                self._note_shape(record, key, position)
        self._by_id[record.id] = version
        self._events[position] = event
        rows["versions"].append(astuple(version)[:-1])
        rows["facts"].append((key, position))
        if record.id != f"{self._index.id_prefix}{position}":
            rows["ids"].append((record.id, position))
        if mark := record.mark():
            rows["marks"].append((record.type, mark, position))
        for other in record.depends_on:
            rows["dependencies"].append((self.require(other).position, position))

    def _note_shape(self, record: Record, key: str, position: int) -> None:
        self._shape_prefixes = (key[: key.index(",", key.index(",") + 1)], *self._shape_prefixes[:30])
        self._rows["shapes"].append((record.type, canonical_json(shape_of(record)).decode(), position))

    def _note_spellings(self) -> None:
        facts = self._rows["facts"]
        if not may_be_odd("".join([key for key, _ in facts])):
            return
        first: dict[Typed, int] = {}
        for _, position in facts:
            for typed in typed_texts(self._events[position].record):
                first.setdefault(typed, position)
        for typed, position in first.items():
            if (meaning := meaning_of(typed))[0] != typed[1]:
                self._rows["spellings"].append((*meaning, typed[1], position))

    def void(self, event: Event[Any]) -> None:
        target = self.require(event.revises or "")
        self.store()
        self._index.database.query(_VOID_WITH_DEPENDANTS, (target.position, event.position))

    def store(self) -> None:
        """Write the batch, and forget it: other writers may come between batches."""
        self._note_spellings()
        self._rows["facts"].sort()
        self._rows["ids"].sort()
        for table, rows in self._rows.items():
            if rows:
                marks = ", ".join("?" * len(rows[0]))
                self._index.database.insert(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", rows)
                rows.clear()
        self._histories, self._by_id, self._events, self._shape_prefixes = {}, {}, {}, ()


def linked_ids(event: Event[Any]) -> list[str]:
    """The ids that `IndexBatch.draft` will look up."""
    record = event.record
    links = (event.revises, event.snapshot, *event.replaces, *((record.source, *record.depends_on) if record else ()))
    return [link for link in links if link]
