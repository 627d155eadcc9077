"""What a segment holds: a run of events as one frame for each type."""

import io
from collections.abc import Iterable
from itertools import starmap
from typing import Any, NamedTuple

import polars as pl

from ledger.bulk import collector_paused
from ledger.projections.flatten import frame_of_versions
from ledger.projections.index import EventAndVersion, Index
from ledger.projections.versions import Version
from ledger.records import decode_events, record_class

# A segment leaves out those of these columns that equal `_available`.
USUALLY_AVAILABLE = ("_issued", "_earliest")


class Undecoded(NamedTuple):
    """A run's versions as the file has them, which is quick to send to a worker."""

    bodies: list[bytes]
    versions: list[tuple[Any, ...]]

    @classmethod
    def read(cls, index: Index, first: int, last: int) -> "Undecoded":
        versions = index.version_rows("position BETWEEN ? AND ?", (first, last))
        return cls(index.events.bodies([row[0] for row in versions]), versions)

    @collector_paused()
    def frames(self) -> dict[str, pl.DataFrame]:
        return frames_by_type(zip(decode_events(self.bodies), starmap(Version, self.versions), strict=True))

    def parquet(self) -> dict[str, bytes]:
        return {name: _parquet(frame) for name, frame in self.frames().items()}


def frames_by_type(found: Iterable[EventAndVersion]) -> dict[str, pl.DataFrame]:
    by_type: dict[str, list[EventAndVersion]] = {}
    for pair in found:
        by_type.setdefault(pair[0].record.type, []).append(pair)
    return {name: _slim(frame_of_versions(record_class(name), pairs)) for name, pairs in by_type.items()}


def _slim(frame: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that `Part` can supply: decoding them would take much of a cold query's time."""
    return frame.select(
        column.name
        for column in frame
        if column.count() and not (column.name in USUALLY_AVAILABLE and column.equals(frame["_available"]))
    )


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="zstd", statistics=False)
    return buffer.getvalue()
