"""How often outcomes fell where each model's forecasts said that they would."""

from collections.abc import Iterator

from ledger.core import View
from ledger.pages.model import Cell, Choice, Panel, Table
from ledger.pages.rankings import scope_of
from ledger.pages.widgets import cell, remembered, text
from ledger.scoring import calibration_by_entrant

_tables = remembered(64)(calibration_by_entrant)
_MOST_COLUMNS = 11
_USUAL_LEVELS = (0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975)
_ABOUT = {
    "quantile": "The share of outcomes at or below each quantile. In a calibrated forecast it is near the heading.",
    "pit": "The share of outcomes that fell in each tenth of the samples. In a calibrated forecast it is near 10%.",
}


def calibrations(view: View, choice: Choice) -> Iterator[Panel]:
    scope = scope_of(view, choice)
    if not scope or not (found := _tables(view, scope)):
        return
    levels = sorted({level for by_level in found.values() for level in by_level})
    if len(levels) > _MOST_COLUMNS:
        levels = [level for level in levels if level in _USUAL_LEVELS] or levels
    rows = []
    for name, by_level in found.items():
        shares = [f"{by_level[level].observed:.1%}" if level in by_level else text(None) for level in levels]
        scored = max(row.n for row in by_level.values())
        rows.append([Cell(text(name)), *(Cell(share, numeric=True) for share in shares), cell(scored)])
    kind = next(row.kind for by_level in found.values() for row in by_level.values())
    headings = [f"{'To ' if kind == 'pit' else ''}{100 * level:g}%" for level in levels]
    yield Panel(title="Calibration", about=_ABOUT[kind], table=Table(["Model", *headings, "Scored"], rows))
