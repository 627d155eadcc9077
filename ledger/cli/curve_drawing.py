"""Training curves in the terminal: each checkpoint with its interval, or where they are many, a line for each curve."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from ledger.benchmarks import CurvePoint, short_number
from ledger.pages import Plot, plots_of
from ledger.projections import Row
from ledger.tables import fitted_lines, folded_text

_MOST_POINTS_LISTED = 400
_BARS, _GAP = "▁▂▃▄▅▆▇█", "·"
_IN_BRIEF = (
    f"A curve has a bar for each checkpoint, evenly spaced, and {_GAP} where one is missing. "
    "Choose fewer with --task, --metric and --model to list each checkpoint with its interval."
)


def drawn_curves(points: Sequence[CurvePoint], width: int) -> Iterator[str]:
    """Lines of at most `width` columns."""
    is_brief = len(points) > _MOST_POINTS_LISTED and points[0].curve != points[-1].curve
    for plot in plots_of(points):
        scale = _Scale(plot)
        if is_brief:
            rows = [_in_brief(label, own, scale) for label, own in plot.curves.items()]
            yield from _block(f"{plot.task} · {plot.detail}{scale}", rows, width)
            continue
        for label, own in plot.curves.items():
            rows = [_checkpoint(point, scale, max(min(width - 62, 50), 10)) for point in own]
            yield from _block(f"{label} on {plot.task} · {plot.detail}{scale}", rows, width, _finding(own))
    if is_brief:
        yield from folded_text(_IN_BRIEF, width)


class _Scale:
    """One scale for all the curves of a plot."""

    def __init__(self, plot: Plot) -> None:
        values, self._is_log = plot.values, plot.is_logarithmic
        self._ends = (min(values), max(values)) if values else None

    def at(self, value: float, size: int) -> int:
        low, high, here = (math.log(each) if self._is_log else each for each in (*(self._ends or (0, 0)), value))
        return min(int((here - low) / (high - low) * size), size - 1) if high > low else size // 2

    def __str__(self) -> str:
        ends = " to ".join(map(short_number, self._ends or ()))
        return f" ({'log ' * self._is_log}scale {ends})" if ends else ""


def _block(title: str, rows: list[Row], width: int, finding: str = "") -> Iterator[str]:
    yield from folded_text(title, width)
    yield from fitted_lines([name for name in rows[0] if any(row[name] not in (None, "") for row in rows)], rows, width)
    yield from folded_text(finding, width) if finding else ()
    yield ""


def _checkpoint(point: CurvePoint, scale: _Scale, size: int) -> Row:
    drawn = [" "] * size
    if point.lower is not None and point.upper is not None:
        for at in range(scale.at(point.lower, size), scale.at(point.upper, size) + 1):
            drawn[at] = "─"
    if point.value is not None:
        drawn[scale.at(point.value, size)] = "◆" if point.against_best == "best" else "●"
    flags = [flag.replace("_", " ") for flag in (point.flags or "").split(",") if flag not in ("", "from_stderr")]
    return {
        "step": point.step,
        "value": point.state if point.value is None else short_number(point.value),
        "95% interval": _interval(point),
        "curve": "".join(drawn) if point.value is not None else None,
        "against best": point.against_best,
        "flags": ", ".join(flags),
    }


def _interval(point: CurvePoint) -> str:
    return "" if point.lower is None else f"[{short_number(point.lower)}, {short_number(point.upper)}]"


def _in_brief(label: str, points: list[CurvePoint], scale: _Scale) -> Row:
    best = next((point for point in points if point.against_best == "best"), None)
    bars = (_GAP if point.value is None else _BARS[scale.at(point.value, len(_BARS))] for point in points)
    return {
        "model": label,
        "curve": "".join(bars),
        "best step": _steps(points, "best"),
        "best value": best and f"{short_number(best.value)} {_interval(best)}".strip(),
        "tied steps": _steps(points, "tied"),
        "untested": _steps(points, "untested"),
    }


def _finding(points: list[CurvePoint]) -> str:
    best, tied, untested = (_steps(points, name) for name in ("best", "tied", "untested"))
    if not best:
        return ""
    said = [f"Best: step {best}.", tied and f"Cannot be told from it: {tied}.", untested and f"Untested: {untested}."]
    return " ".join(filter(None, said)) + " Every other is worse." * (not tied and not untested and _has_behind(points))


def _has_behind(points: list[CurvePoint]) -> bool:
    return any(point.against_best == "behind" for point in points)


def _steps(points: list[CurvePoint], standing: str) -> str:
    """The steps that stand so, with three or more in a row as a range."""
    runs = (
        [str(point.step) for point in run] for key, run in groupby(points, lambda p: p.against_best) if key == standing
    )
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)
