"""Records on their way from a worker process."""

from itertools import groupby
from typing import Any

import msgspec

from ledger.records.base import Record

Run = tuple[type[Record], bytes]


class Packed(list[Record]):
    """A list of checked records that passes between processes several times faster than a plain one."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Not JSON, which would turn a NaN into null before the writer could refuse it.
        return _unpacked, ([(cls, msgspec.msgpack.encode(list(run))) for cls, run in groupby(self, type)],)


def _unpacked(runs: list[Run]) -> list[Record]:
    records: list[Record] = []
    for cls, packed in runs:
        records += msgspec.msgpack.decode(packed, type=list[cls])  # type: ignore[valid-type]
    return records
