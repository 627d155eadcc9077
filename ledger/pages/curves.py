"""Training curves, arranged for drawing: a plot for each task, metric and setup, with a line for each model."""

import re
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from ledger.benchmarks import CurvePoint, grouped, metric_label, setup_label, short_number
from ledger.core import Answer
from ledger.errors import Refused
from ledger.pages.charts.curves import chart_sheet, curve_chart, titled
from ledger.pages.charts.style import PALETTE, Spec, svg_of
from ledger.pages.widgets import to_lineage
from ledger.tables import folded_text, printable

_SIZE = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?)([mb])(?![a-z])", re.IGNORECASE)
_SETUP = ("shots", "limit", "setup_label", "protocol")
_plot_of = attrgetter("task", "metric", "filter", "setup", *_SETUP, "kind", "unit", "provider")
_ACROSS, _WIDE_RANGE, _REMARK_WIDTH = 3, 100, 170
KEY = (
    "Bands are 95% intervals, and a break in a line is a missing checkpoint. "
    "A diamond is the best checkpoint, and a ring one that cannot be told from it."
)
_CROWDED = "With so many models, only some metrics and setups are drawn. --task, --metric and --model choose others"


class Plot(NamedTuple):
    """The curves of one task, metric and setup, by their labels, small models first."""

    task: str
    detail: str
    curves: dict[str, list[CurvePoint]]

    @property
    def values(self) -> list[float]:
        """Every value and every end of an interval."""
        ends = ((point.lower, point.value, point.upper) for points in self.curves.values() for point in points)
        return [end for three in ends for end in three if end is not None]

    @property
    def is_logarithmic(self) -> bool:
        """As for perplexity, whose first values would flatten all the others."""
        values = self.values
        return bool(values) and min(values) >= 1 and max(values) > _WIDE_RANGE * min(values)


def plots_of(points: Sequence[CurvePoint]) -> list[Plot]:
    """The points of `curve`, plot by plot."""
    varying = [part for part in (*_SETUP, "provider") if len({getattr(point, part) for point in points}) > 1]
    plots = []
    for own in grouped(points, _plot_of).values():
        first, curves = own[0], grouped(own, lambda point: point.label)
        direction = {True: None, False: "lower wins", None: "direction unknown"}[first.higher_is_better]
        setup = setup_label({part: getattr(first, part) for part in varying})
        said = (metric_label(first.metric, first.filter), setup, direction, "synthetic" * (first.kind == "synthetic"))
        in_order = {label: curves[label] for label in sorted(curves, key=_by_size)}
        plots.append(Plot(first.task, " · ".join(filter(None, said)), in_order))
    return plots


def _by_size(label: str) -> tuple[str, float, str]:
    """Names that differ only in a size, such as 70m and 1.4b, are one family."""
    if not (found := _SIZE.search(label)):
        return label, 0, label
    size = float(found[1]) * (1000 if found[2] in "bB" else 1)
    return _SIZE.sub("#", label.partition("+")[0]), size, label


def curves_svg(points: Answer[CurvePoint]) -> tuple[str, list[str]]:
    """One picture of these points, and a note if it leaves some out. No chart has more lines than there are colours."""
    plots = [plot for plot in plots_of(points) if plot.values]
    if not plots:
        raise Refused("there is no curve to draw: no result here has a step and a value")
    groups, notes = model_groups(plots), []
    rows = []
    for models in groups:
        own = [plot for plot in plots if not plot.curves.keys().isdisjoint(models)]
        if len(groups) > 1 and len(own) > _ACROSS:
            own = _widest(own, models)
            notes = [_CROWDED]
        charts = [titled(plot_chart(plot, models, in_sheet=True), plot.task, plot.detail) for plot in own]
        rows += [charts[at : at + _ACROSS] for at in range(0, len(charts), _ACROSS)]
    remarks = [line for said in (KEY, *notes, *points.notes) for line in folded_text(said, _REMARK_WIDTH)]
    return svg_of(chart_sheet(rows, "Training curves", remarks)), notes


def model_groups(plots: Sequence[Plot]) -> list[list[str]]:
    """The models that share a chart. Families stay together where they fit, and a large one stands alone."""
    labels, most = sorted({label for plot in plots for label in plot.curves}, key=_by_size), len(PALETTE)
    if len(labels) <= most:
        return [labels]
    families = sorted(grouped(labels, lambda label: _by_size(label)[0]).values(), key=len, reverse=True)
    groups: list[list[str]] = []
    for part in (family[at : at + most] for family in families for at in range(0, len(family), most)):
        if groups and len(groups[-1]) + len(part) <= most and len(part) < most // 2:
            groups[-1] += part
        else:
            groups.append(part)
    return groups


def _widest(plots: list[Plot], models: list[str]) -> list[Plot]:
    """Those that show most of these models, and each task once before any comes again."""
    seen: Counter[str] = Counter()
    ranked = []
    for plot in sorted(plots, key=lambda plot: -len(plot.curves.keys() & models)):
        ranked.append((seen[plot.task], plot))
        seen[plot.task] += 1
    chosen = [plot for _, plot in sorted(ranked, key=lambda pair: pair[0])]
    # Every model is drawn, even if that takes another row.
    kept = chosen[:_ACROSS]
    for plot in chosen[_ACROSS:]:
        if any(model in plot.curves and all(model not in other.curves for other in kept) for model in models):
            kept.append(plot)
    return kept


def plot_chart(plot: Plot, models: list[str], *, in_sheet: bool = False) -> Spec:
    shown = plot._replace(curves={model: plot.curves[model] for model in models if model in plot.curves})
    rows = [
        {name: getattr(point, name) for name in ("step", "value", "lower", "upper", "against_best")}
        | {"model": printable(model), "tip": point.value is not None and f"{point.step}: {short_number(point.value)}"}
        | ({} if in_sheet else {"link": to_lineage(point.id)})
        for model, points in shown.curves.items()
        for point in points
    ]
    return curve_chart(rows, list(map(printable, models)), log=shown.is_logarithmic, in_sheet=in_sheet)
