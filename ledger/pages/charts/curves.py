"""Charts whose horizontal axis is the training step."""

from collections.abc import Sequence

from ledger.pages.charts.style import DOT, INK, Rows, Spec, chart, colours, keyed, layer, number, targets
from ledger.tables import printable

_WIDTH, _HEIGHT, _HEIGHT_ALONE = 300, 190, 280


def curve_chart(rows: Rows, models: Sequence[str], *, log: bool, in_sheet: bool) -> Spec:
    """Rows have `model`, `step`, `value`, `lower`, `upper` and `against_best`. A row with no value breaks the line."""
    x = number("step", "Step", axis={"tickCount": 5, "labelExpr": "format(datum.value, '~s')"})
    scale = {"type": "log", "nice": False} if log else {"zero": False}

    def y(field: str) -> Spec:
        return number(field, "Log scale" if log else None, scale=scale | {"padding": 8})

    legend: Spec = {"symbolType": "stroke", "symbolStrokeWidth": 3}
    legend |= {"orient": "right", "columns": 1, "labelLimit": 420} if in_sheet else {}
    colour = keyed("model", colours(models), legend=legend)
    line, span = {"x": x, "y": y("value"), "color": colour}, {"x": x, "y": y("lower"), "y2": {"field": "upper"}}
    valued = [row for row in rows if row["value"] is not None]
    best, tied = ([row for row in valued if row["against_best"] == name] for name in ("best", "tied"))
    return chart(
        "Each model's score against the training step",
        _HEIGHT if in_sheet else _HEIGHT_ALONE,
        layer(rows, {"type": "area", "opacity": 0.12}, color=colour, **span),
        layer(valued, {"type": "rule", "opacity": 0.3}, color=colour, **span),
        layer(rows, {"type": "line", "strokeWidth": 1.5}, **line),
        targets(valued, DOT | {"size": 10}, **line),
        layer(tied, {"type": "point", "size": 34, "strokeWidth": 1, "opacity": 1}, **line),
        layer(best, DOT | {"shape": "diamond", "size": 120, "stroke": INK, "strokeWidth": 1}, **line),
    )


def titled(drawn: Spec, title: str, subtitle: str) -> Spec:
    """A chart as it stands in a sheet."""
    heading = {
        "text": printable(title),
        "subtitle": [printable(subtitle)],
        "anchor": "start",
        "fontSize": 13,
        "limit": _WIDTH + 40,
    }
    return drawn | {"width": _WIDTH, "title": heading | {"color": INK, "subtitleColor": INK}}


def chart_sheet(rows: Sequence[Sequence[Spec]], title: str, remarks: Sequence[str]) -> Spec:
    """Charts in rows. Those of one row share a legend."""
    whole = ("config", "autosize", "padding")
    lines = [[{name: part for name, part in each.items() if name not in whole} for each in row] for row in rows]
    heading = {"text": title, "subtitle": list(remarks), "anchor": "start", "offset": 18, "subtitleFontSize": 12}
    return {
        "title": heading | {"color": INK, "subtitleColor": INK},
        "config": rows[0][0]["config"],
        "padding": 12,
        "vconcat": [{"hconcat": line} for line in lines],
        "resolve": {"scale": {"color": "independent"}},
    }
