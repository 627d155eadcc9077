"""What every read gives back: typed rows, the receipt that reproduces them, and notes on what was left out."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import msgspec
from msgspec import Struct

from ledger.asof import Where, check_fields, conditions_of, matches
from ledger.projections import Row

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


class Receipt(Struct, frozen=True):
    """Enough to ask again and get the same bytes, whatever is appended later."""

    ledger: str
    position: int
    head: str
    as_of: str | None
    known_at: str | int | None
    trust: tuple[str, ...]

    @property
    def meaning(self) -> str:
        """Which question the answer is to. That something was published does not show that this ledger had it."""
        by_then = f"by event {self.position}" + (f" ({self.known_at})" if isinstance(self.known_at, str) else "")
        if self.as_of is None and self.known_at is None:
            meaning = "everything that this ledger had received"
        elif self.as_of is None:
            meaning = f"only what this ledger had received {by_then}"
        elif self.known_at is None:
            meaning = f"what could be known at {self.as_of}, whenever this ledger received it"
        else:
            meaning = f"what this ledger had received {by_then}, of what could be known at {self.as_of}"
        return f"development analysis, trusting {','.join(self.trust)}: {meaning}" if self.trust else meaning

    def __str__(self) -> str:
        return f"ledger {self.ledger}, position {self.position}, head {self.head}: {self.meaning}"


class Answer(Sequence[T], Generic[T]):
    """A sequence of structs or dicts. In a flat row, a struct's `group` and `coverages` are spread into columns.

    `columns` fixes which columns the flat rows have, and in which order.
    """

    def __init__(
        self, items: Sequence[T], receipt: Receipt, notes: Sequence[str] = (), columns: Sequence[str] | None = None
    ) -> None:
        self._items, self.receipt, self._notes, self._columns = items, receipt, notes, columns

    @property
    def items(self) -> Sequence[T]:
        """The rows, as the read's own structs or dicts."""
        return self._items

    @property
    def notes(self) -> Sequence[str]:
        """What a reader must know about this answer, such as what was left out."""
        return self._notes

    def note_if_empty(self, notes: Callable[[], Iterable[str]]) -> None:
        """Add these notes if there are no rows."""
        if not len(self):
            self._notes = list(dict.fromkeys((*self._notes, *notes())))

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        return self.items[index]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[T]:
        return iter(self.items)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} rows at position {self.receipt.position}>"

    def _repr_html_(self) -> str:
        """What a notebook shows: the first rows, the notes and the receipt."""
        from ledger.core.notebook import html_table

        return html_table(*self.table(), [*self.notes, f"Receipt: {self.receipt}"])

    def column_names(self) -> list[str]:
        """The columns of `table`. Where they are fixed, no row is made."""
        return list(self._columns or self.table()[0])

    def table(self) -> tuple[list[str], list[Row]]:
        """The columns, and flat rows that each have all of them."""
        return aligned([flat_row(item) for item in self.items], self._columns)

    def stream(self) -> tuple[list[str], Iterator[Row]]:
        """`table`, with the rows one by one. A long answer makes each only when it is asked for."""
        columns, rows = self.table()
        return columns, iter(rows)

    def rows(self) -> list[Row]:
        """The rows as flat dicts, as the command prints them."""
        return self.table()[1]

    def to_polars(self) -> "pl.DataFrame":
        """The rows as a polars dataframe."""
        from ledger.tables import frame_of

        return frame_of(*self.table())

    def to_pandas(self) -> Any:
        """Needs pandas and pyarrow, which are not installed with this package."""
        return self.to_polars().to_pandas()


def flat_row(item: Any) -> Row:
    if isinstance(item, dict):
        return item
    row: Row = {}
    for name, value in msgspec.structs.asdict(item).items():
        if name in ("group", "coverages"):
            row |= value
        else:
            row[name] = value
    return row


def selected(items: Iterable[T], where: Where | None, columns: Sequence[str], what: str = "this answer") -> list[T]:
    """The items whose flat rows meet the conditions, which may name only these columns."""
    conditions = conditions_of(where)
    check_fields(conditions, columns, what)
    return [item for item in items if not conditions or matches(flat_row(item), conditions)]


def aligned(rows: list[Row], columns: Sequence[str] | None) -> tuple[list[str], list[Row]]:
    names = list(dict.fromkeys(name for row in rows for name in row) if columns is None else columns)
    blank = dict.fromkeys(names)
    merged = (blank | row for row in rows)
    return names, [row if len(row) == len(names) else {name: row[name] for name in names} for row in merged]


class Streamed(Answer[T]):
    _if_empty: Callable[[], Iterable[str]] | None = None

    def note_if_empty(self, notes: Callable[[], Iterable[str]]) -> None:
        # Nothing is read until it is asked for.
        self._if_empty = self._if_empty or notes

    @property
    def notes(self) -> Sequence[str]:
        return list(self._if_empty()) if self._if_empty and next(self.stream()[1], None) is None else []

    @abstractmethod
    def stream(self) -> tuple[list[str], Iterator[Row]]:
        """`table`, with each row read only when it is asked for."""

    def table(self) -> tuple[list[str], list[Row]]:
        columns, rows = self.stream()
        return columns, list(rows)

    def to_polars(self) -> "pl.DataFrame":
        from ledger.tables import frame_of_stream

        return frame_of_stream(self.stream()[0], lambda: self.stream()[1])


class Stale(Struct, frozen=True):
    """A figure of a recorded result that later events changed. None is one that was absent, or cannot be computed.

    `positions` are the events responsible. `ledger stale` adds their ids and reasons.
    """

    kind: str
    id: str
    name: str
    figure: str
    before: Any
    after: Any
    positions: tuple[int, ...]
    events: tuple[str, ...] = ()
    reason: str | None = None
