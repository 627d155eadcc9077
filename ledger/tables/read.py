"""The one table reader: CSV, TSV, Excel, Parquet, Arrow, JSON Lines or a dataframe, told apart by content."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from ledger.errors import Refused, located, suggestion
from ledger.tables.dates import iso_spellings
from ledger.tables.expansion import reading_columnar
from ledger.tables.frames import frame_of
from ledger.tables.grid import ROW, plain_name, read_delimited, read_workbook
from ledger.tables.json_reader import json_rows
from ledger.tables.numbers import not_numbers, parse_numbers, without_missing, without_words
from ledger.tables.options import MISSING_WORDS, TableOptions
from ledger.tables.spelling import plain_text
from ledger.tables.text import decode
from ledger.tables.write import spreadsheet_text

_PLAIN_DATE_OR_NO_DATE = re.compile(r"\d{4}-\d\d-\d\d|\D*|-?\d+(\.\d+)?")


class Table:
    """Columns by name, each read as text, numbers or times. `readings` says how each was read."""

    def __init__(self, frame: pl.DataFrame, options: TableOptions | None = None, delimiter: str | None = None) -> None:
        self._frame = frame if ROW in frame.columns else frame.with_row_index(ROW, 1)
        self._options = options or TableOptions()
        # A caller that passes none has no options for a message to suggest.
        self._advise = options is not None
        self._delimiter = delimiter
        self.columns = [name for name in self._frame.columns if name != ROW]
        self.readings: dict[str, str] = {}
        self._by_plain_name: dict[str, list[str]] = {}
        for name in self.columns:
            self._by_plain_name.setdefault(plain_name(name), []).append(name)

    def __len__(self) -> int:
        return self._frame.height

    @property
    def rows(self) -> pl.Series:
        """Each row's number in its file."""
        return self._frame[ROW].cast(pl.Int64).alias("row")

    def as_csv(self) -> bytes:
        """The columns that have been read, to stand for a table that came from no file."""
        return pl.DataFrame([_as_text(self._frame[name]) for name in self.readings]).write_csv().encode()

    def find(self, name: str) -> str | None:
        """The column that `name` means, whatever its case and spacing."""
        alike = self._by_plain_name.get(plain_name(name), [])
        if name in alike:
            return name
        if len(alike) > 1:
            raise Refused(f"{name!r} could be any of the columns {alike}")
        return alike[0] if alike else None

    def _column(self, name: str) -> pl.Series:
        if (column := self.find(name)) is None:
            raise Refused(f"there is no column {name!r}. {suggestion(name, self.columns)}")
        return self._frame[column]

    def with_constants(self, constants: Mapping[str, str | None]) -> "Table":
        """This table with further columns, such as those that a partition's path holds."""
        added = (pl.lit(text, pl.String).alias(name) for name, text in constants.items() if not self.find(name))
        return Table(self._frame.with_columns(added), self._options, self._delimiter)

    def of_headers(self, name: str, headers: Sequence[str]) -> "Table":
        """Some of a wide table's headers as a table of one column, to be read as any other column is."""
        header_row = pl.lit(max(self.rows[0] - 1, 1)).alias(ROW)
        return Table(pl.DataFrame({name: headers}).with_columns(header_row), self._options)

    def numbers(self, name: str, only: pl.Series | None = None) -> pl.Series:
        """Floats, and null for missing. With `only`, the other rows are null, whatever they hold."""
        cells = without_words(self._column(name), self._options.missing_words)
        if only is not None and not only.all():
            cells = pl.select(pl.when(only).then(cells)).to_series()
        with located(f"column {cells.name!r}"):
            decimal, semicolons = self._options.decimal, self._delimiter == ";"
            numbers = parse_numbers(cells, self.rows, decimal, expect_comma=semicolons, advise=self._advise)
        self.readings[cells.name] = f"numbers, {numbers.null_count():,} missing"
        return numbers.alias(name)

    def not_numbers(self, name: str) -> pl.Series:
        """True for each cell that is neither a finite number, in any style, nor a word for a missing one."""
        return not_numbers(without_words(self._column(name), self._options.missing_words)).alias(name)

    def blanks(self, name: str) -> pl.Series:
        """True for each cell that is empty, NA or the like. A word of `--missing` is not blank."""
        return without_missing(self._column(name).cast(pl.String)).is_null().alias(name)

    def text(
        self, name: str, *, missing: Sequence[str] = (), dates: bool = True, respell: Callable[[str], str] | None = None
    ) -> pl.Series:
        """Text, in which "01" stays "01". A column of dates is spelled in ISO 8601, unless `dates` is false.

        `respell` may give each distinct text another spelling.
        """
        cells = self._column(name)
        with located(f"column {cells.name!r}"):
            text = _as_text(cells)
            # A column has few distinct values, so they are judged once each, and most columns need no change.
            distinct = text.unique().to_list()
            present = [value for value in distinct if value is not None and value not in missing]
            iso = self._respelled_dates(text, present) if dates else {}
        spelled = ((value, iso.get(value) or self._as_meant(value)) for value in present)
        changes: dict[str, str | None] = {
            value: new for value, meant in spelled if (new := respell(meant) if respell else meant) != value
        }
        changes |= {value: None for value in missing if value in distinct}
        example = next((f", with dates such as {old} as {new}" for old, new in iso.items()), "")
        self.readings[cells.name] = f"text{example}"
        return (text.replace(changes) if changes else text).alias(name)

    def names(self, name: str, *, dates: bool = False) -> pl.Series:
        """`text` for a key. Cells that differ only in the kind of space, or in spaces at their ends, become one."""
        cells = self.text(name, dates=dates)
        distinct = cells.unique().drop_nulls()
        # A lone odd spelling stays, since the ledger may hold it so.
        odd = {text: plain_text(text) for text in distinct.filter(distinct.str.contains(r"^ | $|[^\S ]")).to_list()}
        counts = Counter(odd.get(text, text) for text in distinct.to_list()) if odd else Counter()
        twins = {text: plain for text, plain in odd.items() if counts[plain] > 1}
        return cells.replace(twins) if twins else cells

    def _as_meant(self, text: str) -> str:
        """One spelling for accents, which macOS saves apart, and no apostrophe that only guards against a formula."""
        guarded = self._delimiter and text.startswith("'") and spreadsheet_text(text[1:]) == text
        return unicodedata.normalize("NFC", text[1:] if guarded else text)

    def labels(
        self, name: str, *, keep: Collection[str] = (), dates: bool = True, respell: Callable[[str], str] | None = None
    ) -> pl.Series:
        """`text` with null for NA and its like. Those in `keep` are known to be real values, and stay."""
        missing = [word for word in MISSING_WORDS if word not in keep]
        return self.text(name, missing=missing, dates=dates, respell=respell)

    def label_values(self, name: str) -> pl.Series:
        """`labels` that are a table's values, and so are null for the words of `--missing` too."""
        return without_words(self.labels(name), self._options.missing_words)

    def _respelled_dates(self, text: pl.Series, distinct: list[str]) -> dict[str, str]:
        if all(map(_PLAIN_DATE_OR_NO_DATE.fullmatch, distinct)):
            return {}
        first = text.is_first_distinct() & text.is_in(pl.Series(distinct).implode()).fill_null(False)
        return iso_spellings(dict(zip(text.filter(first), self.rows.filter(first), strict=True)), self._options.dates)


def _as_text(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(dtype, pl.Datetime):
        if dtype.time_zone:
            return cells.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
        return cells.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
        raise Refused(f"it holds {dtype} values, not text")
    return cells.cast(pl.String)


def read_table(data: bytes, expected: Iterable[str] = (), options: TableOptions | None = None) -> Table:
    """The table in a file's bytes. The `expected` column names show where the header is, under any title rows."""
    given = options or TableOptions()
    names = {plain_name(name) for name in expected}
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Table(read_workbook(data, names, given.sheet), options)
    if data.startswith((b"PAR1", b"ARROW1")):
        with reading_columnar(data):
            return Table((pl.read_parquet if data.startswith(b"PAR1") else pl.read_ipc)(io.BytesIO(data)), options)
    if rows := json_rows(data, given.encoding):
        return Table(_json_frame(rows), options)
    text = decode(data, given.encoding)
    if not text or text.isspace():
        raise Refused("the file is empty")
    frame, delimiter = read_delimited(text, names)
    return Table(frame, options, delimiter)


def table_of(dataframe: Any, options: TableOptions | None = None) -> Table:
    """A polars or pandas dataframe, or anything else that polars takes for one."""
    try:
        return Table(dataframe.collect() if isinstance(dataframe, pl.LazyFrame) else pl.DataFrame(dataframe), options)
    except (TypeError, ValueError, ImportError, pl.exceptions.PolarsError) as error:
        raise Refused(f"this cannot be read as a dataframe: {str(error).splitlines()[0]}") from None


def _json_frame(rows: list[tuple[int, dict[str, Any]]]) -> pl.DataFrame:
    columns = list(dict.fromkeys(name for _, row in rows for name in row))
    # As text, every column goes through the same checks as a CSV file's.
    cells = [{name: _json_cell(row.get(name)) for name in columns} for _, row in rows]
    return frame_of(columns, cells).with_columns(pl.Series(ROW, [number for number, _ in rows]))


def _json_cell(value: object) -> object:
    return repr(value).removesuffix(".0") if type(value) in (int, float) else value
