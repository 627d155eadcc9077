"""How often outcomes fell where each model's forecasts said that they would."""

from collections.abc import Iterator

from ledger.core import View
from ledger.pages.charts.calibration import calibration_chart
from ledger.pages.model import Cell, Choice, Panel, Table
from ledger.pages.rankings import board, scope_of
from ledger.pages.widgets import cell, first_of, remembered, text, to_records
from ledger.scoring import Calibration, RankingScope, calibration_by_entrant

_tables = remembered(64)(calibration_by_entrant)
_MOST_COLUMNS, _MOST_LINES = 11, 8
_USUAL_LEVELS = (0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975)
_ABOUT = {
    "quantile": "The share of outcomes at or below each quantile. A calibrated forecast follows the diagonal.",
    "pit": "The share of outcomes that fell in each tenth of the samples. In a calibrated forecast it is near 10%.",
}
_AXES = {"quantile": ("Quantile level", "Outcomes at or below it"), "pit": ("Top of the tenth", "Outcomes in it")}


def calibrations(view: View, choice: Choice) -> Iterator[Panel]:
    if (
        not (scope := scope_of(view, choice))
        or not board(view, scope).metric
        or not (found := _tables(view, scope))
        or not found.of
    ):
        return
    # The leaderboard's order, so that its leaders are the ones drawn.
    names = [name for name in dict.fromkeys((*board(view, scope).ranked, *found.of)) if name in found.of]
    levels = sorted({row.level for row in found.answer})
    if len(levels) > _MOST_COLUMNS:
        levels = [level for level in levels if level in _USUAL_LEVELS] or levels
    rows = []
    for name in names:
        by_level = found.of[name]
        shares = [f"{by_level[level].observed:.1%}" if level in by_level else text(None) for level in levels]
        scored = max(row.n for row in by_level.values())
        rows.append([Cell(text(name)), *(Cell(share, numeric=True) for share in shares), cell(scored)])
    drawn = dict.fromkeys([*(name for name in names if name == choice.model), *names])
    # In the order of their names, which gives them their colours in the chart of ranks.
    points = [_point(name, row, scope) for name in sorted(list(drawn)[:_MOST_LINES]) for row in found.of[name].values()]
    kind = found.answer[0].kind
    headings = [f"{'To ' if kind == 'pit' else ''}{100 * level:g}%" for level in levels]
    yield Panel(
        title="Calibration",
        about=_ABOUT[kind],
        chart=calibration_chart(points, *_AXES[kind]),
        table=Table(["Model", *headings, "Scored"], rows),
        notes=first_of(_MOST_LINES, len(names), "models in the chart, and all in the figures"),
    ).showing(found.answer)


def _point(name: str, row: Calibration, scope: RankingScope) -> dict[str, object]:
    tip = f"{text(name)}\n{row.observed:.1%} of {row.n:,}, where {row.expected:.1%} is calibrated"
    link = to_records("prediction", scope.where | {"model": [row.model]})
    figures = {"level": row.level, "observed": row.observed, "expected": row.expected}
    return {"model": text(name), **figures, "tip": tip, "link": link}
