"""Integer codes that stand for the values of several columns, so that repeated joins need hash no text."""

from collections.abc import Sequence

import polars as pl

_PREFIX = "_code\0"


def coded(*columns: str) -> str:
    """The name under which a timeline gives one integer for each combination of these columns' values."""
    return _PREFIX + "\0".join(dict.fromkeys(columns))


def columns_coded_by(name: str) -> list[str]:
    return name.removeprefix(_PREFIX).split("\0") if name.startswith(_PREFIX) else []


def codes_of(frame: pl.DataFrame) -> pl.Series:
    """Each row's code is the index of the first row that equals it."""
    # The columns become the digits of one number, since comparing whole rows would copy them all.
    number, limit = pl.zeros(frame.height, pl.Int64, eager=True), 1
    for column in frame:
        is_text = column.dtype == pl.String
        digits = column.cast(pl.Categorical(pl.Categories.random())).to_physical() if is_text else _first_equal(column)
        base = digits.to_frame().select(pl.all().max().fill_null(0)).item() + 2
        if limit * base >= 2**63:
            number, limit = _first_equal(number).cast(pl.Int64), frame.height
        number, limit = number * base + digits.fill_null(base - 1), limit * base
    return _first_equal(number)


def _first_equal(column: pl.Series) -> pl.Series:
    return column.to_frame("value").with_row_index().select(pl.col("index").first().over("value")).to_series()


def distinct(frame: pl.DataFrame, code: str, columns: Sequence[str]) -> pl.DataFrame:
    return frame.select(code, *columns).filter(pl.col(code).is_first_distinct())


def joined(frame: pl.DataFrame, code: str, table: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """A left join to a `table` with one row for each value of `on`, which the column `code` determines."""
    keys = distinct(frame, code, on)
    aligned = keys.join(table, on, "left", nulls_equal=True, maintain_order="left").drop(code, *on)
    # Codes are row numbers, so a list by code finds each one's row with no hashing.
    by_code = pl.zeros(frame.select(pl.col(code).max().fill_null(0)).item() + 1, pl.UInt32, eager=True)
    by_code.scatter(keys[code], pl.int_range(keys.height, dtype=pl.UInt32, eager=True))
    return frame.hstack(aligned[by_code.gather(frame[code])])
