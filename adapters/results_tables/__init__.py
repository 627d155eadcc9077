"""The leaderboard as a table: models against tasks for a paper or a page, and a row for each cell for analysis."""

from typing import Annotated

from msgspec import Meta

from ledger.kit import Adapter, NoOptions, lazy

from ..result_options import ExportOptions


class TableOptions(ExportOptions, kw_only=True, frozen=True):
    suite: Annotated[str | None, Meta(description="This suite's aggregate, in place of the tasks.")] = None


def _adapter(name: str, figures: str, summary: str) -> Adapter[NoOptions, TableOptions]:
    return Adapter(
        summary=summary,
        write=lazy(__name__, f".writer:{name}"),
        figures=lazy(__name__, f".writer:{figures}"),
        export_options=TableOptions,
    )


MARKDOWN = _adapter("markdown", "grid_figures", "Benchmark results as a Markdown table, models against tasks.")
LATEX = _adapter("latex", "grid_figures", "Benchmark results as a LaTeX table, models against tasks.")
CSV = _adapter("csv", "cell_figures", "Benchmark results as CSV, a row for each cell.")
PARQUET = _adapter("parquet", "cell_figures", "Benchmark results as Parquet, a row for each cell.")
