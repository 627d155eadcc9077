"""Cells as people save them, in delimited text or a spreadsheet: finding the header, and the rows under it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from functools import lru_cache
from itertools import islice

import polars as pl

from ledger.errors import Refused, suggestion
from ledger.options import spelled
from ledger.tables.expansion import check_zip
from ledger.tables.spelling import plain_text

ROW = "\0row"
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30
_LONGEST_CELL = 2**30


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column's name without what people vary: its case, and spaces or hyphens for underscores."""
    return re.sub(r"[\s_-]+", "_", plain_text(name).strip(" \ufeff").casefold())


def _find_header(rows: Sequence[Sequence[str]], expected: set[str]) -> tuple[tuple[int, int], int]:
    """The first row with most of the expected names, or failing that the first of the widest. And its rank."""
    names = [len(expected & set(map(plain_name, cells))) for cells in rows]
    widths = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    ranks = list(zip(names, widths, strict=True)) or [(0, 0)]
    most_names = max(ranks)[0]
    best = next(rank for rank in ranks if rank[0] == most_names) if most_names else max(ranks)
    return best, ranks.index(best)


def read_delimited(text: str, expected: set[str]) -> tuple[pl.DataFrame, str]:
    """The rows as text, and the delimiter."""
    csv.field_size_limit(_LONGEST_CELL)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    lines = [line.replace("\r", "") for line in text[: 2**20].split("\n", _MOST_TITLE_ROWS)[:_MOST_TITLE_ROWS]]
    candidates = []
    for delimiter in _DELIMITERS:
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in lines]
        candidates.append((*_find_header(rows, expected), delimiter))
    _, skipped, delimiter = max(candidates, key=lambda candidate: candidate[0])
    body = text.split("\n", skipped)[-1]
    quick = _read_regular(body, delimiter)
    if quick is None:
        return _from_rows(_read_irregular(body, delimiter, skipped), skipped, ragged=False), delimiter
    return _named(quick, skipped), delimiter


def _read_regular(body: str, delimiter: str) -> pl.DataFrame | None:
    """The quick way, which cannot tell a short row from an empty last cell, nor say where a fault is."""
    if '"' in body and f'{delimiter} "' in body:
        return None
    try:
        frame = pl.read_csv(body.encode(), has_header=False, separator=delimiter, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    if not frame[:, -1].has_nulls():
        return frame
    return frame if '"' not in body and body.count(delimiter) == frame.height * (frame.width - 1) else None


def _read_irregular(body: str, delimiter: str, skipped: int) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(body, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        yield from reader
    except csv.Error as error:
        raise Refused(f"line {reader.line_num + skipped}: {error}. A quote is unclosed or out of place") from None


def _from_rows(rows: Iterator[list[str]], skipped: int, *, ragged: bool) -> pl.DataFrame:
    header = next(rows, [])
    width = max((at + 1 for at, name in enumerate(header) if name.strip()), default=0)
    if not width:
        raise Refused("the file is empty")
    kept = [header[:width]]
    for number, cells in enumerate(rows, skipped + 2):
        filled = any(cell.strip() for cell in cells)
        if not ragged and filled and (len(cells) < width or any(cell.strip() for cell in cells[len(header) :])):
            hint = "The file may be cut short, or end in a note" if len(cells) < width else "A cell may need quotes"
            raise Refused(f"row {number} has {len(cells)} cells, and the header has {width}. {hint}")
        kept.append(cells[:width] if filled else [""] * width)
    return _named(pl.DataFrame(kept, dict.fromkeys(map(str, range(width)), pl.String), orient="row"), skipped)


def _named(cells: pl.DataFrame, skipped: int) -> pl.DataFrame:
    """Take the first row as the names, and number the others as a spreadsheet would."""
    names = [(name or "").strip(" \t\xa0\ufeff\r") for name in cells.row(0)]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise Refused(f"row {skipped + 1}: the header has two columns named {name!r}")
    # A list, since polars takes a long generator for rows.
    frame = pl.DataFrame([column.alias(name) for name, column in zip(names, cells.slice(1), strict=True) if name])
    if frame.width == 0:
        raise Refused("the file is empty")
    trimmed = frame.lazy().select(pl.all().str.strip_chars()).select(pl.when(pl.all() != "").then(pl.all()))
    return trimmed.with_row_index(ROW, skipped + 2).filter(pl.any_horizontal(pl.exclude(ROW).is_not_null())).collect()


def read_workbook(data: bytes, expected: set[str], sheet: str | None) -> pl.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    if data.startswith(b"PK"):
        check_zip(data)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet and sheet not in book.sheet_names:
            raise Refused(f"there is no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        sheets = {}
        for name in [sheet] if sheet else book.sheet_names:
            values = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            sheets[name] = [list(map(_cell_text, cells)) for cells in values]
    except CalamineError as error:
        raise Refused(f"this is not a readable spreadsheet: {error}") from None
    headers = {name: _find_header(rows[:_MOST_TITLE_ROWS], expected) for name, rows in sheets.items()}
    most_names = max((rank[0] for rank, _ in headers.values()), default=0)
    fitting = [name for name, (rank, _) in headers.items() if rank[0] == most_names and rank[1]]
    if not fitting:
        raise Refused("the file is empty")
    if len(fitting) > 1:
        raise Refused(f"choose a sheet with {spelled('sheet')}: {', '.join(fitting)}")
    skipped = headers[fitting[0]][1]
    return _from_rows(islice(sheets[fitting[0]], skipped, None), skipped, ragged=True)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else repr(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.isoformat() if isinstance(value, date | time) else str(value)
