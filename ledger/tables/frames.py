"""From rows of Python values to a dataframe, and from that to a file."""

import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ledger.tables.write import cell_text, in_batches


def frame_of(columns: Sequence[str], rows: Sequence[dict[str, Any]]) -> pl.DataFrame:
    """A column that is neither all numbers nor all booleans is text, with nested values as JSON."""
    return pl.DataFrame([_series(name, [row[name] for row in rows]) for name in columns])


def frame_of_stream(columns: Sequence[str], rows: Callable[[], Iterable[dict[str, Any]]]) -> pl.DataFrame:
    """What `frame_of` gives, from a few rows at a time. If they disagree on a column's kind, it reads them again."""
    frames = [frame_of(columns, batch) for batch in in_batches(rows())]
    kinds = {}
    for name in columns:
        dtypes = {frame[name].dtype for frame in frames if frame[name].count()} or {pl.String()}
        if len(dtypes) > 1 and not all(dtype.is_numeric() for dtype in dtypes):
            return frame_of(columns, list(rows()))
        kinds[name] = dtypes.pop() if len(dtypes) == 1 else pl.Float64()
    return pl.concat([pl.DataFrame(schema=kinds), *(frame.cast(pl.Schema(kinds)) for frame in frames)])


def write_parquet(frame: pl.DataFrame, path: Path, metadata: dict[str, str] | None = None) -> None:
    """Write Parquet. A full disk raises `OSError`, where polars' own writer would call the file malformed."""
    frame.write_parquet(buffer := io.BytesIO(), metadata=metadata)
    path.write_bytes(buffer.getbuffer())


def _series(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    for allowed, dtype in (({bool}, pl.Boolean), ({int}, pl.Int64), ({int, float}, pl.Float64)):
        if kinds and kinds <= allowed:
            return pl.Series(name, values, dtype)
    return pl.Series(name, [None if value is None else cell_text(value) for value in values], pl.String)
