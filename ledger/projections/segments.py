"""The columnar projection: runs of events as Parquet, one segment for each type, kept inside the ledger's file.

Events never change, so neither does a segment. The newest events, too few for one, are converted when asked for.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple, TypeVar

import polars as pl

from ledger.errors import Unavailable
from ledger.progress import progress
from ledger.projections import catch_up
from ledger.projections.index import Index
from ledger.projections.segment_frames import USUALLY_AVAILABLE, Undecoded
from ledger.store import Head
from ledger.workers import in_parallel

MOST_EVENTS = 30_000
T = TypeVar("T")


class Part:
    """One type's versions in one run of events, whose positions are in `span`.

    A column is decoded when it is asked for, and kept from the second time: one large query would fill the memory.
    """

    def __init__(self, content: bytes | pl.DataFrame, span: range = range(0)) -> None:
        self.span = span
        self._parquet = content if isinstance(content, bytes) else b""
        frame = content if isinstance(content, pl.DataFrame) else None
        self.names = set(pl.read_parquet_schema(self._parquet) if frame is None else frame.columns)
        self._kept = {} if frame is None else frame.to_dict()
        self._asked: set[str] = set()

    def _stored_as(self, name: str) -> str:
        return "_available" if name in USUALLY_AVAILABLE and name not in self.names else name

    def _needed(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(map(self._stored_as, names)) if name in self.names] or ["_fact"]

    @staticmethod
    def read(parts: Sequence["Part"], schema: dict[str, Any]) -> list[pl.DataFrame]:
        """These columns of each part, decoded on all cores."""
        kept = {part: part._kept.copy() for part in parts}
        wanted = {part: [name for name in part._needed(schema) if name not in kept[part]] for part in parts}
        queries = {part: pl.scan_parquet(part._parquet).select(new) for part, new in wanted.items() if new}
        for part, frame in zip(queries, pl.collect_all(queries.values()) if queries else (), strict=True):
            kept[part] |= frame.to_dict()
            part._kept |= {name: kept[part][name] for name in part._asked.intersection(wanted[part])}
            part._asked.update(wanted[part])
        return [part._completed(kept[part], schema) for part in parts]

    def _completed(self, decoded: dict[str, pl.Series], schema: dict[str, Any]) -> pl.DataFrame:
        height = len(decoded[self._needed(schema)[0]])
        columns = [
            decoded[stored].alias(name)
            if (stored := self._stored_as(name)) in self.names
            else pl.Series(name, dtype=dtype).extend_constant(None, height)
            for name, dtype in schema.items()
        ]
        return pl.DataFrame(columns)


class _Run(NamedTuple):
    """Events that have no segment yet, by type."""

    first: int
    end: Head
    parts: dict[str, Part]


class Segments:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._database = index.database
        self._stored: dict[tuple[str, int, int], Part] = {}
        self._tail: list[_Run] = []
        # What `timeline` has worked out from the parts.
        self.derived: dict[Any, Any] = {}

    def copy(self) -> "Segments":
        """One that starts as warm, and shares only the tail, which is checked by its hashes whenever it is used."""
        other = Segments(self.index)
        other._stored, other._tail, other.derived = self._stored.copy(), self._tail, self.derived.copy()
        return other

    def parts(self, type_name: str, position: int) -> list[Part]:
        """The parts that hold a type's versions up to `position`, and perhaps beyond."""
        if not self._database.in_transaction:
            self.seal(position)
        with self._database.atomic(lock=False):
            sealed = catch_up.position_of(self.index.events, catch_up.COLUMNS) or 0
            sql = "SELECT type, first, last FROM segments WHERE type = ? AND first <= ? AND last <= ? ORDER BY first"
            names = self._database.query(sql, (type_name, position, sealed))
            for name in names:
                if name not in self._stored:
                    sql = "SELECT data FROM segments WHERE type = ? AND first = ?"
                    self._stored[name] = self._opened(self._database.query(sql, name[:2])[0][0], *name[1:])
                    self._database.query("PRAGMA shrink_memory")  # SQLite's cache would hold it a second time.
        tail = self._unsealed(sealed, position) if position > sealed else []
        return [self._stored[name] for name in names] + [parts[type_name] for parts in tail if type_name in parts]

    def _opened(self, parquet: bytes, first: int, last: int) -> Part:
        try:
            return Part(parquet, range(first, last + 1))
        except pl.exceptions.PolarsError:
            raise Unavailable(f"{self._database.path}: a projection is damaged. `ledger rebuild` restores it") from None

    def _unsealed(self, after: int, until: int) -> list[dict[str, Part]]:
        """Runs that were converted before serve again, longer ones too, so that each event is converted few times."""
        hash_at, runs = self.index.events.hash_at, self._tail.copy()
        if runs and runs[0].first != after + 1:
            runs = []
        while runs and runs[-1].end.hash != hash_at(runs[-1].end.position):
            runs.pop()
        if not runs or runs[-1].end.position < until:
            if runs and runs[-1].end.position - runs[-1].first < catch_up.FEWEST_IN_SEGMENT:
                runs.pop()  # Many small parts would slow every query.
            for first, last, frames in self._runs(runs[-1].end.position if runs else after, until, Undecoded.frames):
                parts = {name: Part(frame, range(first, last + 1)) for name, frame in frames.items()}
                runs.append(_Run(first, Head(last, hash_at(last) or b""), parts))
            self._tail[:] = runs
        return [run.parts for run in runs]

    def _runs(self, after: int, until: int, convert: Callable[[Undecoded], T]) -> Iterator[tuple[int, int, T]]:
        spans = [(start + 1, min(start + MOST_EVENTS, until)) for start in range(after, until, MOST_EVENTS)]
        runs = (Undecoded.read(self.index, *span) for span in spans)
        results = in_parallel(convert, runs, ahead=1)
        with closing(results), progress("Building columns", until - after) as advance:
            for (first, last), converted in zip(spans, results, strict=True):
                yield first, last, converted
                advance(last - first + 1)

    def seal(self, until: int) -> None:
        """Store segments for the events that have none. They only save time, so a busy file is left for later."""
        sealed = catch_up.unsealed(self.index.events, until)
        if sealed is None:
            return
        with suppress(Unavailable):
            for first, last, by_type in self._runs(sealed, until, Undecoded.parquet):
                rows = [(name, first, last, parquet) for name, parquet in by_type.items()]
                with catch_up.extending(self.index.events, catch_up.COLUMNS, first - 1, last):
                    self._database.query("DELETE FROM segments WHERE first >= ?", (first,))
                    self._database.insert("INSERT INTO segments VALUES (?, ?, ?, ?)", rows)
