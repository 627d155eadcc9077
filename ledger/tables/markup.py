"""Tables in Markdown and LaTeX. Whatever a user wrote stays text: it is never a link, a tag or a command."""

import re
from collections.abc import Callable, Sequence

from ledger.tables.write import Rows, is_numeric, printable, readable

# An underscore inside a word is not emphasis, and is common in names.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])|^[#+]|^-(?![\d.])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    # After the end of a row, LaTeX would read a bracket or a star as an argument.
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"†": r"\dag{}", "·": r"\textperiodcentered{}"}
)
# pdfLaTeX stops at any character but these, unless a package defines it.
_BEYOND_PDFLATEX = re.compile("[^ -~À-ÏÑ-Ýß-ïñ-ýÿ±–—…]+")


class Bold(str):
    """Text that Markdown and LaTeX set in bold."""


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is."""
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def latex_text(text: str) -> str:
    """XeLaTeX and LuaLaTeX get every character, and pdfLaTeX the numbers of those that it lacks."""

    def for_either(found: re.Match[str]) -> str:
        numbers = " ".join(f"U+{ord(character):04X}" for character in found[0])
        return rf"{{\ifdefined\Umathchar {found[0]}\else({numbers})\fi}}"

    # Two hyphens would become a dash, and a backtick after ! or ? a Spanish mark.
    apart = re.sub("(?<=-)(?=-)|(?<=[!?])(?=`)", "{}", printable(text).translate(_LATEX))
    return _BEYOND_PDFLATEX.sub(for_either, apart)


def markdown_table(columns: Sequence[str], rows: Rows) -> str:
    """A pipe table, with numbers to six digits and to the right, and nothing in a cell that has no value."""
    header, *body = _cells(columns, rows, markdown_text, "**{}**")
    rule = ["---:" if is_numeric(name, rows) else "---" for name in columns]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *body))


def latex_table(columns: Sequence[str], rows: Rows) -> str:
    """A `tabular` that needs no package."""
    escaped = _cells(columns, rows, latex_text, r"\textbf{{{}}}")
    header, *body = (" & ".join(cells) + r" \\" for cells in escaped)
    alignment = "".join("r" if is_numeric(name, rows) else "l" for name in columns)
    lines = (rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}")
    return "\n".join(lines) + "\n"


def _cells(columns: Sequence[str], rows: Rows, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    def marked_up(value: object) -> str:
        return (bold if isinstance(value, Bold) else "{}").format(escape(readable(value)))

    return [list(map(escape, columns)), *([marked_up(row[name]) for name in columns] for row in rows)]
