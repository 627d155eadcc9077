"""Writing rows as text. Whatever a user wrote stays text: no terminal obeys it, and no spreadsheet runs it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, TextIO

import msgspec

from ledger.bulk import batched

Rows = Sequence[dict[str, Any]]

_encode = msgspec.json.Encoder().encode
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_MAY_BE_FORMULA = re.compile(r"\0[\s=+\-@]")
_NEEDS_QUOTES = re.compile('["\r\n]')
_ROWS_AT_ONCE = 10_000
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# Control characters, and the marks that reorder text on a screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDEST_NESTED_CELL = 60


def json_text(value: object) -> str:
    """A value as compact JSON."""
    return _encode(value).decode()


def cell_text(value: object) -> str:
    if isinstance(value, str | float):
        return str(value)
    return "" if value is None else json_text(value)


def json_row(row: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity, and null would mean missing, so an infinite score is the text "inf"."""
    if math.inf not in row.values() and -math.inf not in row.values():
        return row
    return {name: str(value) if value in (math.inf, -math.inf) else value for name, value in row.items()}


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would obey written as an escape."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def spreadsheet_text(value: object) -> str:
    """A leading apostrophe is how spreadsheets mark text that would otherwise be a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return cell_text(value)


def in_batches(rows: Iterable[dict[str, Any]]) -> Iterator[Rows]:
    return batched(rows, _ROWS_AT_ONCE)


def write_csv(
    out: TextIO, columns: Sequence[str], rows: Iterable[dict[str, Any]], *, header: bool = True, delimiter: str = ","
) -> None:
    """Write rows as CSV, with text that a spreadsheet will not run."""
    if header:
        out.write(delimiter.join(_csv_cells(columns, delimiter)) + "\n")
    for batch in in_batches(rows):
        cells = [_csv_cells(list(map(itemgetter(name), batch)), delimiter) for name in columns]
        # An empty line would read as no row at all.
        out.writelines((line or '""') + "\n" for line in map(delimiter.join, zip(*cells, strict=True)))


def _csv_cells(values: Sequence[Any], delimiter: str) -> Sequence[str]:
    """One column's cells. Most columns need no quoting and no apostrophe, which one search of them all shows."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float, str}:
        all_text = kinds == {str} and None not in values
        texts = values if all_text else ["" if value is None else str(value) for value in values]
        joined = "\0" + "\0".join(texts) if str in kinds else ""
        if not any(mark in joined for mark in (delimiter, '"', "\r", "\n")) and not _MAY_BE_FORMULA.search(joined):
            return texts
    return [
        '"' + text.replace('"', '""') + '"' if delimiter in text or _NEEDS_QUOTES.search(text) else text
        for text in map(spreadsheet_text, values)
    ]


def write_jsonl(out: TextIO, rows: Iterable[dict[str, Any]]) -> None:
    out.writelines(json_text(json_row(row)) + "\n" for row in rows)


def write_json(out: TextIO, document: object) -> None:
    """Write a document as indented JSON."""
    out.write(_indented(document) + "\n")


def write_json_rows(out: TextIO, beside: dict[str, Any], rows: Iterable[dict[str, Any]]) -> None:
    """Write what `write_json` would for a document whose last field is `rows`, a few rows at a time."""
    opening, closing = _indented(beside | {"rows": []}).rsplit("[]", 1)
    out.write(opening + "[")
    comma = ""
    for batch in in_batches(rows):
        # Two lists deep, the rows have the indent that they need.
        out.write(comma + _indented([list(map(json_row, batch))]).removeprefix("[\n  [").removesuffix("\n  ]\n]"))
        comma = ","
    out.write(("\n  ]" if comma else "]") + closing + "\n")


def _indented(document: object) -> str:
    return msgspec.json.format(_encode(document)).decode()


def readable(value: object) -> str:
    """A cell for people: six significant digits, and long nested values cut short."""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    text = printable(cell_text(value))
    too_wide = not isinstance(value, str) and len(text) > _WIDEST_NESTED_CELL
    return text[: _WIDEST_NESTED_CELL - 1] + "…" if too_wide else text


def is_numeric(name: str, rows: Rows) -> bool:
    return any(type(row[name]) in (int, float) for row in rows)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def write_table(
    out: TextIO,
    columns: Sequence[str],
    rows: Iterable[dict[str, Any]],
    *,
    header: bool = True,
    without_empty: bool = False,
) -> None:
    """Aligned columns that are never wrapped, so that an id can always be copied.

    A long table is written in batches. Where one needs another column or a wider one, the header is written again.
    """
    widths: dict[str, int] = {}
    numeric: set[str] = set()
    batches = in_batches(rows)
    for number, batch in enumerate(chain([next(batches, [])], batches)):
        before, cells = widths.copy(), {}
        for name in columns:
            values = list(map(itemgetter(name), batch))
            kinds = set(map(type, values)) - {type(None)}
            if kinds or name in widths or not without_empty:
                cells[name] = _readable_cells(values, kinds)
                widths[name] = max(widths.get(name, 0), _width(printable(name)), *map(_width, cells[name]))
                numeric |= {name} if kinds & {int, float} else set()
        if header and widths != before:
            out.write("\n" if number else "")
            cells = {name: [printable(name), "─" * widths[name], *texts] for name, texts in cells.items()}
        laid_out = [_aligned(texts, widths[name], name in numeric) for name, texts in cells.items()]
        out.writelines("  ".join(line).rstrip() + "\n" for line in zip(*laid_out, strict=True))


def _readable_cells(values: list[Any], kinds: set[type]) -> list[str]:
    """Most columns are plain text or integers, which one search of them all shows."""
    if kinds <= {str} or kinds == {int}:
        texts = ["" if value is None else str(value) for value in values]
        if not _UNPRINTABLE.search("".join(texts)):
            return texts
    return list(map(readable, values))


def _aligned(texts: list[str], width: int, to_the_right: bool) -> list[str]:
    pad = str.rjust if to_the_right else str.ljust
    return [pad(text, width if text.isascii() else width + len(text) - _width(text)) for text in texts]
