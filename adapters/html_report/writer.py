"""Writing the report, or its charts."""

from collections.abc import Mapping
from pathlib import Path

from ledger import View
from ledger.kit import Report

from . import ChartOptions, ReportOptions


def _report(view: View, options: ChartOptions) -> Report:
    chosen = {name: getattr(options, name) for name in options.__struct_fields__ if name != "title"}
    # To a page, `run` is a study's.
    return Report(view, new_run=chosen.pop("run", None), **chosen)


def write_report(view: View, out: Path, options: ReportOptions) -> list[str]:
    report = _report(view, options)
    out.write_text(report.html(options.title), "utf-8", newline="\n")
    return report.notes


def write_charts(view: View, out: Path, options: ChartOptions) -> list[str]:
    report = _report(view, options)
    out.mkdir()
    for name, chart in report.charts().items():
        (out / name).write_text(chart, "utf-8", newline="\n")
    return report.notes


def figures(view: View, files: Mapping[str, Path], options: ChartOptions) -> dict[str, object]:
    return _report(view, options).figures(charts_only=not isinstance(options, ReportOptions))
