"""Tables that fit a width. What is too long goes on in the next line, and is never cut."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from ledger.tables.write import Rows, _width, is_numeric, printable, readable

_GAP, _NARROW, _NARROWEST = "  ", 12, 4
# An interval stays whole. A name breaks after one of its separators.
_PIECE = re.compile(r"~?\[[^\]]{1,24}\][*†?]? ?|[^ /+@,_-]*[ /+@,_-]|.+")


def natural_width(name: str, rows: Rows) -> int:
    """How wide a column is if nothing in it is folded."""
    return max(_width(printable(name)), max((_width(readable(row[name])) for row in rows), default=0))


def fitted_lines(columns: Sequence[str], rows: Rows, width: int) -> Iterator[str]:
    """Aligned columns under their headings. If they are too wide, the headings are folded first, and then the cells."""
    headings, cells = list(map(printable, columns)), [[readable(row[name]) for name in columns] for row in rows]
    lengths = [sorted(map(_width, column)) for column in zip([""] * len(columns), *cells, strict=True)]
    widths = [max(own[-1], _width(heading)) for own, heading in zip(lengths, headings, strict=True)]
    for least in (_NARROW, _NARROWEST):
        _narrow(widths, lengths, least, width - len(_GAP) * (len(columns) - 1))
    numeric = [is_numeric(name, rows) for name in columns]
    for row in (headings, ["─" * each for each in widths], *cells):
        for parts in zip_longest(*map(_folded, row, widths), fillvalue=""):
            yield _GAP.join(map(_padded, parts, widths, numeric)).rstrip()


def _narrow(widths: list[int], lengths: list[list[int]], least: int, room: int) -> None:
    """Until they fit, take from the column where that adds the fewest lines. `lengths` are its cells', in order."""

    def cost(at: int) -> tuple[float, int]:
        folded = len(lengths[at]) - bisect_left(lengths[at], widths[at])
        return folded / widths[at] ** 3, -widths[at]

    while sum(widths) > room and (spare := [at for at, width in enumerate(widths) if width > least]):
        widths[min(spare, key=cost)] -= 1


def _padded(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_the_right else text + padding


@lru_cache(4096)
def _folded(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    lines = [""]
    for piece in _PIECE.findall(text):
        for part in [piece] if _width(piece.rstrip()) <= width else piece:
            if _width((lines[-1] + part).rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return [line.rstrip() for line in lines]


def folded_text(text: str, width: int) -> list[str]:
    """Any text as printable lines of at most this width."""
    return list(_folded(printable(text), width))
