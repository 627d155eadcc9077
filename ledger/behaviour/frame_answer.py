"""An answer that is too long to make row by row."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

import polars as pl

from ledger.core import Answer, Receipt
from ledger.projections import Row

T = TypeVar("T")


class FrameAnswer(Answer[T]):
    """An answer held as a dataframe. `item` makes an item of each flat row, only if the items are asked for."""

    def __init__(self, frame: pl.DataFrame, receipt: Receipt, notes: Sequence[str], item: Callable[[Row], T]) -> None:
        super().__init__((), receipt, notes)
        self._frame, self._item = frame, item

    @cached_property
    def items(self) -> Sequence[T]:
        return [self._item(row) for row in self._frame.iter_rows(named=True)]

    def __len__(self) -> int:
        return self._frame.height

    def table(self) -> tuple[list[str], list[Row]]:
        return self._frame.columns, self._frame.to_dicts()

    def stream(self) -> tuple[list[str], Iterator[Row]]:
        return self._frame.columns, self._frame.iter_rows(named=True)

    def to_polars(self) -> pl.DataFrame:
        return self._frame
