"""A table for long texts: it fits a width, and each cell takes a few lines."""

from collections.abc import Callable, Sequence
from typing import TextIO

from ledger.tables.fit import _GAP, _padded
from ledger.tables.write import Rows, _width, is_numeric, printable, readable

# Below this, a text is easier to read on lines of its own.
_NARROWEST = 11


def write_wrapped(out: TextIO, columns: Sequence[str], rows: Rows, width: int, most_lines: int | None) -> None:
    """Write rows within `width`. A longer cell than `most_lines` loses its middle: both ends of a prompt matter."""
    cells = [[_paragraphs(row[name]) for name in columns] for row in rows]
    longest = [max(_width(line) for row in cells for line in row[at]) for at in range(len(columns))]
    widths = _shared_out([max(pair) for pair in zip(longest, map(len, columns), strict=True)], width)
    if widths is None:
        _write_blocks(out, columns, cells, width, most_lines)
        return
    numeric = [is_numeric(name, rows) for name in columns]
    wrapped = [[_wrapped(cell, room, most_lines) for cell, room in zip(row, widths, strict=True)] for row in cells]
    is_tall = any(len(cell) > 1 for row in wrapped for cell in row)
    header = [[*_wrapped([name], room, 1), "─" * room] for name, room in zip(columns, widths, strict=True)]
    for number, row in enumerate([header, *wrapped]):
        out.write("\n" * (is_tall and number > 1))
        for at in range(max(map(len, row))):
            parts = (cell[at] if at < len(cell) else "" for cell in row)
            out.write(_GAP.join(map(_padded, parts, widths, numeric)).rstrip() + "\n")


def _write_blocks(
    out: TextIO, columns: Sequence[str], cells: list[list[list[str]]], width: int, most_lines: int | None
) -> None:
    margin = max(map(len, columns)) + len(_GAP)
    for row in cells:
        for name, cell in zip(columns, row, strict=True):
            for at, line in enumerate(_wrapped(cell, max(width - margin, 2), most_lines) if any(cell) else ()):
                out.write(f"{'' if at else name:<{margin}}{line}".rstrip() + "\n")
        out.write("\n")


def _paragraphs(value: object) -> list[str]:
    if not isinstance(value, str):
        return [readable(value)]
    lines = (line.strip() for line in value.replace("\t", " ").split("\n"))
    return [line if line.isprintable() else printable(line) for line in lines if line] or [""]


def _shared_out(wanted: list[int], width: int) -> list[int] | None:
    """Narrow columns stay whole, and the others share what is left, the longest taking a double part."""
    room, widths = width - len(_GAP) * (len(wanted) - 1), list(wanted)
    for left, at in zip(range(len(wanted), 0, -1), sorted(range(len(wanted)), key=wanted.__getitem__), strict=True):
        widths[at] = min(wanted[at], max(room // (left + 1), _NARROWEST) if left > 1 else room)
        room -= widths[at]
    last = max(range(len(wanted)), key=lambda at: (wanted[at], at))
    return widths if widths[last] >= min(wanted[last], 2 * _NARROWEST) else None


def _wrapped(paragraphs: list[str], width: int, most_lines: int | None) -> list[str]:
    fitting: Callable[[str, int], int] = _ascii_fit if all(map(str.isascii, paragraphs)) else _fit
    lines = []
    for text in paragraphs:
        while (end := fitting(text, width)) < len(text):
            space = text.rfind(" ", 0, end + 1)
            end = space if space > 0 else end
            lines.append(text[:end].rstrip())
            text = text[end:].lstrip()
        lines.append(text)
    if most_lines is None or len(lines) <= most_lines:
        return lines
    if most_lines < 3:
        return [lines[0][: width - 1] + "…"]
    tail = (most_lines - 1) // 2
    return [*lines[: most_lines - 1 - tail], "…", *lines[-tail:]]


def _ascii_fit(_text: str, width: int) -> int:
    return width


def _fit(text: str, width: int) -> int:
    """How many characters fit, where some take two places."""
    end = width
    while end > 1 and (over := _width(text[:end]) - width) > 0:
        end -= (over + 1) // 2
    return max(end, 1)
