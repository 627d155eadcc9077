"""The explorer's pages as one self-contained HTML file, or its charts as a folder of SVG files."""

from typing import Annotated

from msgspec import Meta

from ledger.kit import Adapter, RankingOptions, StoredWhere, lazy


class ChartOptions(RankingOptions, frozen=True, kw_only=True):
    later_outcomes: Annotated[bool, Meta(description="Also draw outcomes that came after --as-of.")] = False
    where: StoredWhere | None = None
    ref: Annotated[str | None, Meta(description="Contrast every model's benchmark results with this one's.")] = None
    suite: Annotated[str | None, Meta(description="Show this suite's aggregate in place of the tasks.")] = None


class ReportOptions(ChartOptions, frozen=True, kw_only=True):
    title: Annotated[str, Meta(description="The report's heading.")] = "Evidence report"
    run: Annotated[str | None, Meta(description="The run to set against another. By default the latest.")] = None
    ref_run: Annotated[str | None, Meta(description="The run to set it against. By default the previous one.")] = None
    margin: Annotated[float | None, Meta(description="The gate fails only for a fall of clearly more than this.")] = (
        None
    )
    items: Annotated[
        bool, Meta(description="Also hold items' prompts and answers. With --ref or --ref-run, those that changed.")
    ] = False


ADAPTER = Adapter(
    summary="A report in one file, with the explorer's charts and its receipt.",
    write=lazy(__name__, ".writer:write_report"),
    figures=lazy(__name__, ".writer:figures"),
    export_options=ReportOptions,
)
SVG = Adapter(
    summary="The report's charts, as a folder of SVG files.",
    write=lazy(__name__, ".writer:write_charts"),
    figures=lazy(__name__, ".writer:figures"),
    export_options=ChartOptions,
)
