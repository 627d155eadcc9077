from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

from ledger import Answer, Refused, View
from ledger.kit import (
    Grid,
    Rows,
    Standing,
    keyed,
    latex_table,
    latex_text,
    leaderboard,
    markdown_table,
    markdown_text,
    sheets_of,
    write_csv,
)

from . import TableOptions

# In characters. Markdown folds its cells, and a page of LaTeX does not.
_MARKDOWN_WIDTH, _LATEX_WIDTH = 320, 110
_CELL = ("model", "revision", "variant", "task", "metric", "filter", "shots", "limit", "setup", "protocol")
# `stale` asks for the figures of what it has just written, through the same view.
_LAST: WeakKeyDictionary[View, tuple[TableOptions, Answer[Standing]]] = WeakKeyDictionary()


def _standings(view: View, options: TableOptions) -> Answer[Standing]:
    standings = leaderboard(view, protocol=options.protocol, where=options.where, run=options.run, suite=options.suite)
    if not standings:
        cause = "this view has no benchmark results. For other records, use `ledger state -o`."
        raise Refused(" ".join([cause, *standings.notes]))
    _LAST[view] = options, standings
    return standings


def _as_written(view: View, options: TableOptions) -> Answer[Standing]:
    chosen, standings = _LAST.pop(view, (None, None))
    return standings if standings and chosen == options else _standings(view, options)


def markdown(view: View, out: Path, options: TableOptions) -> Sequence[str]:
    standings = _standings(view, options)
    blocks = _blocks(standings, _MARKDOWN_WIDTH, markdown_table, markdown_text)
    out.write_bytes("\n".join(blocks).encode())
    return standings.notes


def latex(view: View, out: Path, options: TableOptions) -> Sequence[str]:
    standings = _standings(view, options)
    blocks = _blocks(standings, _LATEX_WIDTH, latex_table, lambda text: rf"{{\footnotesize {latex_text(text)}\par}}")
    out.write_bytes("\\par\\smallskip\\noindent\n".join(blocks).encode())
    return standings.notes


def _blocks(
    standings: Sequence[Standing], width: int, table: Callable[[Sequence[str], Rows], str], text: Callable[[str], str]
) -> Iterator[str]:
    """Each table under its title, and then what the marks mean."""
    sheets, legend = sheets_of(standings, width)
    for sheet in sheets:
        if sheet.title:
            yield text(sheet.title) + "\n"
        yield table(sheet.columns, sheet.rows)
    if legend:
        yield text(legend) + "\n"


def csv(view: View, out: Path, options: TableOptions) -> Sequence[str]:
    standings = _standings(view, options)
    with out.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, *standings.table())
    return standings.notes


def parquet(view: View, out: Path, options: TableOptions) -> Sequence[str]:
    from ledger.kit import write_parquet

    standings = _standings(view, options)
    write_parquet(standings.to_polars(), out)
    return standings.notes


def grid_figures(view: View, files: Mapping[str, Path], options: TableOptions) -> dict[str, object]:
    return dict(keyed(Grid(_as_written(view, options)).table(marked=True)[1], ("task", "metric", "setup")))


def cell_figures(view: View, files: Mapping[str, Path], options: TableOptions) -> dict[str, object]:
    return dict(keyed(_as_written(view, options).rows(), _CELL))
