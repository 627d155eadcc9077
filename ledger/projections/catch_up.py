"""Keeping the projections level with the events: creating them, catching up, and starting again."""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.bulk import collector_paused
from ledger.errors import Unavailable
from ledger.progress import progress
from ledger.projections import index, sql_views
from ledger.projections.batch import IndexBatch
from ledger.projections.index import Index
from ledger.records import decode_events
from ledger.store import Database, EventStore, Head

# Raise this when a projection's tables or meaning change. Older ones are then rebuilt on first use.
LAYOUT = 15
ROWS, COLUMNS, TREE = "rows", "columns", "tree"
FEWEST_IN_SEGMENT = 1_000

TABLES = {
    "projections": "(name TEXT PRIMARY KEY, layout INTEGER, position INTEGER, hash BLOB) WITHOUT ROWID",
    **index.TABLES,
    "segments": "(type TEXT, first INTEGER, last INTEGER, data BLOB, PRIMARY KEY (type, first))",
    # The Merkle tree of the event hashes, in tiles: see `tree`.
    "tree": "(tier INTEGER, number INTEGER, hashes BLOB, PRIMARY KEY (tier, number))",
}
OBJECTS = {
    **{name: ("TABLE", definition) for name, definition in TABLES.items()},
    **{name: ("INDEX", definition) for name, definition in index.INDEXES.items()},
    **{name: ("VIEW", f"AS {select}") for name, select in sql_views.views().items()},
}


def reset(database: Database, schema: str = "main") -> None:
    """Empty projections. Those in the `temp` schema hide the file's own, and need no write to it."""
    # A new ledger has nothing to drop, and its first append should not wait for sqlite-utils to load.
    if OBJECTS.keys() & _names_in(database, schema):
        from sqlite_utils.db import Table, View

        with database.utils() as stored:
            # Where a name is in both schemas, it means the temporary one.
            for name in (TABLES.keys() | sql_views.views().keys()) & _names_in(database, schema):
                (Table if name in TABLES else View)(stored, name).drop()
    for name, (kind, definition) in OBJECTS.items():
        database.query(f"CREATE {kind} {schema}.{name} {definition}")


def position_of(events: EventStore, name: str) -> int | None:
    """How far a projection has come. None if it was built from other events, or by other code."""
    rows = events.database.query("SELECT layout, position, hash FROM projections WHERE name = ?", (name,))
    if not rows:
        return 0
    layout, position, head_hash = rows[0]
    return position if layout == LAYOUT and events.hash_at(position) == head_hash else None


def unsealed(events: EventStore, until: int) -> int | None:
    """Where the stored segments end, if enough events follow to be worth storing another."""
    sealed = position_of(events, COLUMNS) or 0
    return sealed if until - sealed >= FEWEST_IN_SEGMENT and events.database.writable else None


def advance(database: Database, name: str, head: Head) -> None:
    database.query("INSERT OR REPLACE INTO projections VALUES (?, ?, ?, ?)", (name, LAYOUT, *head))


@contextmanager
def extending(events: EventStore, name: str, after: int, until: int) -> Iterator[None]:
    """A transaction that stores more of a projection. `Unavailable` if the file is busy, or it is not at `after`."""
    with events.database.without_waiting(), events.database.atomic():
        if (position_of(events, name) or 0) != after:
            raise Unavailable(f"another process extended the {name} projection first")
        yield
        advance(events.database, name, Head(until, events.hash_at(until) or b""))


def are_whole(database: Database) -> bool:
    return OBJECTS.keys() <= _names_in(database, "main") | _names_in(database, "temp")


def are_private(database: Database) -> bool:
    """Whether this connection has temporary projections, which hide the file's own."""
    return "projections" in _names_in(database, "temp")


def _names_in(database: Database, schema: str) -> set[str]:
    return {name for (name,) in database.query(f"SELECT name FROM {schema}.sqlite_schema")}


def level_head(database: Database) -> Head | None:
    """The newest event, if the row projection has reached it. One statement, since every read starts here."""
    rows = database.query(
        "SELECT position, hash FROM projections JOIN events USING (position, hash) "
        "WHERE name = ? AND layout = ? AND position = (SELECT max(position) FROM events)",
        (ROWS, LAYOUT),
    )
    return Head(*rows[0]) if rows else None


def catch_up(row_index: Index, *, afresh: bool = False, schema: str = "main") -> Head:
    """Replay the events that the row projection has not seen. Call it inside a transaction."""
    events = row_index.events
    start = None if afresh or not are_whole(events.database) else position_of(events, ROWS)
    if not start:
        reset(events.database, schema)
    head = events.head()
    replay(row_index, start or 0, head.position)
    advance(events.database, ROWS, head)
    return head


def replay(row_index: Index, after: int, until: int) -> None:
    batch = IndexBatch(row_index)
    with collector_paused(), progress("Replaying events", until - after) as advance_by:
        for stored in row_index.events.scan(after, until):
            batch.replay(decode_events([body for _, body, _ in stored]), batch.void)
            batch.store()
            advance_by(len(stored))
