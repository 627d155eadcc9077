"""The row projection: each version's place in time, found by key, by id, or by what it came from."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any

import msgspec

from ledger.projections import names
from ledger.projections.versions import Version, in_order
from ledger.records import END_OF_TIME, Event, Identity, Shape, canonical_json, decode_events, shape_tag
from ledger.store import EventStore, json_list

TABLES = {
    "versions": "(position INTEGER PRIMARY KEY, fact INTEGER, withdraws INTEGER, revises INTEGER, source INTEGER, "
    "snapshot INTEGER, available INTEGER, issued INTEGER, earliest INTEGER, gates TEXT)",
    "key_values": names.TABLE,
    # Each key as `names` codes it.
    "facts": "(key TEXT, position INTEGER, PRIMARY KEY (key, position)) WITHOUT ROWID",
    # Only ids that callers brought. One that the ledger assigns spells its own position.
    "ids": "(id TEXT PRIMARY KEY, position INTEGER) WITHOUT ROWID",
    "dependencies": "(target INTEGER, position INTEGER, PRIMARY KEY (target, position)) WITHOUT ROWID",
    "record_marks": "(type TEXT, mark TEXT, position INTEGER, PRIMARY KEY (type, mark, position)) WITHOUT ROWID",
    "voids": "(position INTEGER PRIMARY KEY, voided_by INTEGER)",
    # Each combination of names that the keys of a type have, such as the fields of `case`.
    "shapes": "(type TEXT, shape TEXT, position INTEGER, PRIMARY KEY (type, shape)) WITHOUT ROWID",
    # Each text in a key that is not the plainest of its spellings, such as 2026/02/14. Most ledgers have none.
    "key_spellings": "(plain TEXT, field TEXT, task TEXT, text TEXT, position INTEGER, "
    "PRIMARY KEY (plain, field, task, text)) WITHOUT ROWID",
}
INDEXES = {
    "versions_by_source": "ON versions (source) WHERE source",
    "versions_by_snapshot": "ON versions (snapshot) WHERE snapshot",
    # A fact's first version is at the position that stands for the fact, so it needs no entry.
    "versions_by_fact": "ON versions (fact, issued, available) WHERE fact != position",
}

VERSION_COLUMNS = (
    "position, fact, withdraws, revises, source, snapshot, available, issued, earliest, gates, coalesce(voided_by, 0)"
)
WITH_VERSIONS = "CROSS JOIN versions USING (position) LEFT JOIN voids USING (position)"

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
        prefix = self.prefix(type_name, shape_tag(msgspec.json.decode(shape, type=Shape)))
        start, size = (prefix, 0), 100
        while soonest > as_of and not is_whole:
            page = (*start, prefix + names.AFTER)
            found = self.database.query(_SOONEST, (*page, size, position))[0][0]
            soonest = soonest if found is None else min(soonest, found)
            last = self.database.query(f"{_PAGE_OF_KEYS} LIMIT 1 OFFSET ?4", (*page, size - 1))
            start, size, is_whole = last[0] if last else start, min(size * 10, _MOST_KEYS), not last
        if len(self._soonest) > 1_000:
            self._soonest = {}
        self._soonest[name] = soonest, is_whole
        return soonest <= as_of

    def prefix(self, *values: str) -> str:
        """How the stored keys start whose first values are these: their type, and then the tag of their shape."""
        return names.coded(self.database, ["".join(f"{canonical_json(value).decode()}\n" for value in values)])[0]

    def assigned_position(self, version_id: str) -> int | None:
        number = version_id.removeprefix(self.id_prefix)
        spelled = number != version_id and number.isascii() and number.isdigit() and number[0] != "0"
        return int(number) if spelled and len(number) < 19 else None

    def versions(self, condition: str, parameters: Sequence[Any] = ()) -> list[Version]:
        return list(starmap(Version, self.version_rows(condition, parameters)))

    def version_rows(self, condition: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
        sql = f"SELECT {VERSION_COLUMNS} FROM versions LEFT JOIN voids USING (position) WHERE {condition}"
        return self.database.query(f"{sql} ORDER BY position", parameters)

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
        keys = list(keys)
        coded = names.coded(self.database, keys)
        found = self.histories_by_code(set(coded))
        return {key: found[code] for key, code in zip(keys, coded, strict=True) if code in found}

    def histories_by_code(self, coded: Iterable[str]) -> dict[str, list[Version]]:
        sql = f"SELECT facts.key, {VERSION_COLUMNS} FROM json_each(?) CROSS JOIN facts ON facts.key = value"
        return by_key(self.database.query(f"{sql} {WITH_VERSIONS}", (json_list(sorted(coded)),)))

    def marked(self, type_name: str, marks: Iterable[str]) -> list[Version]:
        found = "SELECT position FROM record_marks WHERE type = ? AND mark IN (SELECT value FROM json_each(?))"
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
