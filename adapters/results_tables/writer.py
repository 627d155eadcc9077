from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ledger import Answer, Refused, View
from ledger.kit import Grid, Rows, Standing, keyed, latex_table, leaderboard, markdown_table, write_csv

from ..result_options import ExportOptions

_CELL = ("model", "revision", "variant", "task", "metric", "filter", "shots", "limit", "setup", "protocol")


def _standings(view: View, options: ExportOptions) -> Answer[Standing]:
    standings = leaderboard(view, protocol=options.protocol, where=options.where)
    if not standings:
        cause = "this view has no benchmark results. For other records, use `ledger state -o`."
        raise Refused(" ".join([cause, *standings.notes]))
    return standings


def _markup(table: Callable[[Sequence[str], Rows], str]) -> Callable[[View, Path, ExportOptions], Sequence[str]]:
    def write(view: View, out: Path, options: ExportOptions) -> Sequence[str]:
        standings = _standings(view, options)
        out.write_bytes(table(*Grid(standings).table()).encode())
        return standings.notes

    return write


markdown, latex = _markup(markdown_table), _markup(latex_table)


def csv(view: View, out: Path, options: ExportOptions) -> Sequence[str]:
    standings = _standings(view, options)
    with out.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, *standings.table())
    return standings.notes


def parquet(view: View, out: Path, options: ExportOptions) -> Sequence[str]:
    from ledger.kit import write_parquet

    standings = _standings(view, options)
    write_parquet(standings.to_polars(), out)
    return standings.notes


def grid_figures(view: View, files: Mapping[str, Path], options: ExportOptions) -> dict[str, object]:
    return dict(keyed(Grid(_standings(view, options)).table()[1], ("task", "metric", "setup")))


def cell_figures(view: View, files: Mapping[str, Path], options: ExportOptions) -> dict[str, object]:
    return dict(keyed(_standings(view, options).rows(), _CELL))
