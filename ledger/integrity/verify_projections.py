"""Checking what is not hashed: the file's structure, its schema, and each projection against a replay."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from ledger.core import LedgerFile
from ledger.errors import Refused
from ledger.integrity.merkle import TILE_WIDTH
from ledger.integrity.tree import Tree, whole_tiles
from ledger.integrity.verify_spans import IN_SPANS, Span, replayed
from ledger.progress import progress
from ledger.projections import COLUMNS, ROWS, TREE, batch, catch_up, index
from ledger.store import Database, schema
from ledger.workers import in_parallel

_SPAN = 20_000
_REBUILD = "`ledger rebuild` restores it"
_RECOVER = "`ledger recover` makes a sound copy"
# Read in the same statement as the rows, since other processes may be moving a projection on.
_REACHED = "coalesce((SELECT position FROM main.projections WHERE name = ?), 0)"


def structure_problems(database: Database) -> Iterator[tuple[int, str]]:
    stored = _definitions(database)
    tables = [name for name in stored if name in ("events", "artifacts", *catch_up.TABLES)]
    for statement in schema.TRUTH:
        _, kind, name = statement.split()[:3]
        if stored.pop(name, None) != statement:
            yield 0, f"the {kind.lower()} {name} is missing or was changed. {_RECOVER}"
    # Users may add tables and views of their own, but these two kinds change what a write does.
    added = database.query("SELECT type, name FROM main.sqlite_schema WHERE type = 'trigger'")
    for table in tables:
        added += database.query("SELECT 'index', name FROM pragma_index_list(?, 'main') WHERE \"unique\"", (table,))
    for kind, name in added:
        if name in stored and name not in catch_up.OBJECTS:
            yield 0, f"the {kind} {name} is not the ledger's own"
    # A table at a time, so that no writer waits for the whole file.
    for table in tables:
        verdict = database.query(f"PRAGMA main.integrity_check({table})")[0][0]
        if verdict != "ok":
            yield 0, f"the table {table} is damaged ({verdict.splitlines()[-1]}). {_RECOVER}"


def _definitions(database: Database) -> dict[str, str]:
    return dict(database.query("SELECT name, sql FROM main.sqlite_schema WHERE sql IS NOT NULL"))


class ProjectionCheck:
    """`file` must be a connection of its own: the replay hides its stored projections from then on."""

    def __init__(self, file: LedgerFile, tree: Tree) -> None:
        self._file, self._database, self.tree = file, file.database, tree
        self.notes: list[str] = []

    def problems(self) -> Iterator[tuple[int, str]]:
        file, stored = self._file, _definitions(self._database)
        changed = [
            f"the {kind.lower()} {name} was changed. {_REBUILD}"
            for name, (kind, definition) in catch_up.OBJECTS.items()
            if name in stored and stored[name] != f"CREATE {kind} {name} {definition}"
        ]
        if self._of_other_layout(stored):
            self.notes.append("Another version of ledger made the projections. They are rebuilt before any use.")
            return
        yield from ((0, problem) for problem in changed)
        if dropped := [name for name in catch_up.OBJECTS if name not in stored]:
            self.notes.append(f"The projection `{dropped[0]}` was dropped. All are rebuilt before any use.")
        if changed or dropped:
            return
        # The columns first: they are never ahead of the rows, though other processes may be moving both on.
        reached = {name: catch_up.position_of(file.events, name) for name in (COLUMNS, ROWS, TREE)}
        for name, position in self._database.query("SELECT name, position FROM projections"):
            if reached.get(name) is None:
                yield 0, f"the {name} projection had seen {position} events, which have since been cut or replaced"
        if reached[TREE] is not None:
            yield from self._tree_problems(reached[TREE] or 0)
        if reached[ROWS] is not None:
            until = min(reached[ROWS] or 0, self.tree.size)
            runs, wrong = ([], None) if reached[COLUMNS] is None else self._runs(reached[COLUMNS] or 0, until)
            yield from [(wrong, _differs("segments"))] if wrong else ()
            rest = _spans(runs[-1].last if runs else 0, until, has_segments=False)
            yield from self._replay_problems([*runs, *rest])

    def _replay_problems(self, spans: list[Span]) -> Iterator[tuple[int, str]]:
        """The small tables are replayed into temporary ones, and compared as far as the spans could be trusted."""
        database, until, refusal = self._database, 0, None
        differs: dict[str, int] = {}
        stored = Database(database.path, database.timeout, read_only=True)
        replays = in_parallel(partial(replayed, stored, self._file.index.identity), spans, ahead=1)
        catch_up.reset(database, "temp")
        with closing(stored), closing(replays), progress("Replaying events", spans[-1].last if spans else 0) as advance:
            try:
                for span, found in zip(spans, replays, strict=True):
                    with database.atomic(lock=False):
                        batch.insert(database, found.rows)
                        for target, position in found.voids:
                            batch.void(database, target, position)
                    advance(span.last - until)
                    until, differs = span.last, found.differs | differs
                    if not differs.keys().isdisjoint(IN_SPANS):
                        break
            except Refused as error:
                refusal = error
        # Rows can be counted only while none is known to be missing.
        counted = IN_SPANS if differs.keys().isdisjoint(IN_SPANS) else ()
        firsts = {table: self._first_extra(table, until) for table in counted}
        firsts |= {table: self._first_difference(table, until) for table in index.TABLES if table not in IN_SPANS}
        differs |= {table: position for table, position in firsts.items() if position is not None}
        yield from ((position, _differs(table)) for table, position in differs.items())
        if refusal:
            raise refusal

    def _of_other_layout(self, stored: dict[str, str]) -> bool:
        if stored.get("projections") != f"CREATE TABLE projections {catch_up.TABLES['projections']}":
            return False
        sql = "SELECT 1 FROM projections WHERE name = ? AND layout IS NOT ?"
        return bool(self._database.query(sql, (ROWS, catch_up.LAYOUT)))

    def _first_difference(self, table: str, until: int) -> int | None:
        stored, replayed = _stored_rows(table, until), f"SELECT * FROM temp.{table}"
        return self._first_in(f"{stored} EXCEPT {replayed}", f"{replayed} EXCEPT {stored}")

    def _first_extra(self, table: str, until: int) -> int | None:
        """In a table that is known to have each version's row."""
        stored, known = _stored_rows(table, until), f"FROM main.versions WHERE position BETWEEN 1 AND {until}"
        if self._database.query(f"SELECT (SELECT count(*) FROM ({stored})) = (SELECT count(*) {known})", (ROWS,))[0][0]:
            return None
        is_extra = f"count(*) > 1 OR (position IN (SELECT position {known})) IS NOT TRUE"
        return self._first_in(f"SELECT position FROM ({stored}) GROUP BY position HAVING {is_extra}")

    def _first_in(self, *selects: str) -> int | None:
        sqls = (f"SELECT CAST(min(position) AS INTEGER), count(*) FROM ({select})" for select in selects)
        found = [self._database.query(sql, (ROWS,))[0] for sql in sqls]
        return min((max(position or 0, 0) for position, count in found if count), default=None)

    def _tree_problems(self, reached: int) -> Iterator[tuple[int, str]]:
        problem = f"the projection `tree` differs from the events. {_REBUILD}"
        count, now = self._database.query(f"SELECT count(*), {_REACHED} FROM main.tree", (TREE,))[0]
        if count != sum(1 for _ in whole_tiles(0, now)):
            yield 0, problem
            return
        sql = "SELECT hashes FROM main.tree WHERE tier = ? AND number = ? AND typeof(hashes) = 'blob'"
        with progress("Checking the tree", count) as advance:
            for tier, number in whole_tiles(0, min(reached, self.tree.size)):
                if self._database.query(sql, (tier, number)) != [(self.tree.tile(tier, number),)]:
                    yield number * TILE_WIDTH ** (tier + 1) + 1, problem
                    return
                advance(1)

    def _runs(self, sealed: int, until: int) -> tuple[list[Span], int | None]:
        """The spans that the stored segments claim, up to the first position where the claims cannot be right."""
        added_since = f"first > ? AND last >= first AND last <= {_REACHED}"
        sql = f"SELECT DISTINCT first, last FROM main.segments WHERE ({added_since}) IS NOT TRUE ORDER BY first"
        spans: list[Span] = []
        covered = 0
        for first, last in self._database.query(sql, (sealed, COLUMNS)):
            if not (type(first) is type(last) is int and covered < first <= last <= sealed):
                return spans, covered + 1
            if last > until:
                return spans, None if last > self.tree.size else until + 1
            # A run of events that hold no record has no segment.
            spans += [*_spans(covered, first - 1, has_segments=True), Span(first, last, has_segments=True)]
            covered = last
        return [*spans, *_spans(covered, min(sealed, until), has_segments=True)], None


def _spans(after: int, until: int, *, has_segments: bool) -> Iterator[Span]:
    return (Span(start + 1, min(start + _SPAN, until), has_segments) for start in range(after, until, _SPAN))


def _stored_rows(table: str, until: int) -> str:
    """Rows from `until` to where the projection is now belong to writers that came after the check began."""
    column = "voided_by" if table == "voids" else "position"
    return f"SELECT * FROM main.{table} WHERE ({column} > {until} AND {column} <= {_REACHED}) IS NOT TRUE"


def _differs(table: str) -> str:
    return f"the projection `{table}` differs from a replay of the events. {_REBUILD}"
