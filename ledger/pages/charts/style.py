"""What every chart shares. Ink is `currentColor` and the hues are mid-toned, so one drawing suits light and dark."""

from collections.abc import Iterable, Sequence
from typing import Any

Spec = dict[str, Any]
Rows = Sequence[dict[str, Any]]

INK = "currentColor"
# Okabe and Ito's colours, which stay apart for colour-blind readers. The blue is lightened to show on dark.
BLUE, ORANGE, GREEN, PINK, SKY, RED, OLIVE, GREY = PALETTE = (
    *("#1f7fc4", "#e69f00", "#009e73", "#cc79a7"),
    *("#56b4e9", "#d55e00", "#a89c1e", "#8a919c"),
)
DOT: Spec = {"type": "point", "filled": True, "opacity": 1}
IN_STEPS: Spec = {"field": "step", "type": "quantitative"}
DASHES = ([1, 0], [6, 3], [2, 2], [8, 3, 2, 3])

_LETTER_WIDTH, _SYMBOL_WIDTH = 7, 48

_CONFIG: Spec = {
    # vl-convert brings the first of these, so its layout is the same on every machine.
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "background": None,
    "view": {"stroke": None},
    "axis": {
        **dict.fromkeys(("labelColor", "titleColor", "gridColor", "domainColor", "tickColor"), INK),
        "labelOpacity": 0.72,
        "titleOpacity": 0.72,
        "gridOpacity": 0.09,
        "domainOpacity": 0.3,
        "tickOpacity": 0.3,
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "labelPadding": 5,
        "titlePadding": 9,
    },
    "axisX": {"grid": False, "labelSeparation": 12},
    "axisY": {"domain": False, "ticks": False},
    "legend": {
        "orient": "bottom",
        "title": None,
        "labelColor": INK,
        "labelFontSize": 12,
        "columnPadding": 18,
        "rowPadding": 5,
        "offset": 14,
        "symbolOpacity": 1,
        "layout": {"bottom": {"direction": "vertical"}},
    },
    "text": {"color": INK, "fontSize": 12},
}


def chart(description: str, height: int, *layers: Spec, **more: Any) -> Spec:
    """Whoever draws it gives it a width."""
    filled = [each for each in layers if each["data"]["values"]]
    sizing = {"height": height, "autosize": {"type": "fit-x", "contains": "padding"}, "padding": 6}
    return {"description": description, **sizing, "config": _CONFIG, "layer": filled, **more}


def svg_of(spec: Spec) -> str:
    """SVG, made with no browser or network. Each element has a line, so that two drawings can be compared."""
    import vl_convert

    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).replace("><", ">\n<")


def layer(rows: Rows, mark: Spec, **encoding: Any) -> Spec:
    return {"data": {"values": list(rows)}, "mark": {"aria": False} | mark, "encoding": encoding}


def targets(rows: Rows, mark: Spec, **encoding: Any) -> Spec:
    """A layer whose marks explain themselves, and lead to their records."""
    return layer(rows, {"cursor": "pointer"} | mark, tooltip={"field": "tip"}, **encoding)


def number(field: str, title: str | None = None, *, zero: bool = False, **more: Any) -> Spec:
    axis = {"tickCount": 5, "labelExpr": "format(datum.value, ',.6~g')"}
    return {"field": field, "type": "quantitative", "title": title, "scale": {"zero": zero}, "axis": axis} | more


def time(field: str, title: str | None = None) -> Spec:
    formats = {"year": "%b %Y", "month": "%b %Y", "week": "%b %-d", "date": "%b %-d", "day": "%b %-d"}
    formats |= {"quarter": "%b %Y", "hours": "%H:%M", "minutes": "%H:%M", "seconds": "%H:%M:%S"}
    axis = {"format": formats, "tickCount": 6, "labelOverlap": True}
    return {"field": field, "type": "temporal", "title": title, "scale": {"type": "utc", "padding": 10}, "axis": axis}


def names(field: str, order: Iterable[str], **axis: Any) -> Spec:
    """An axis of names, in the order given."""
    domain = list(dict.fromkeys(order))
    return {"field": field, "type": "nominal", "title": None, "scale": {"domain": domain}, "axis": axis}


def keyed(field: str, looks: dict[str, Any], **more: Any) -> Spec:
    """A colour, shape or dash for each of a field's values. Its legend has the columns that fit its names."""
    encoding: Spec = {
        "field": field,
        "type": "nominal",
        "scale": {"domain": list(looks), "range": list(looks.values())},
    }
    room = _SYMBOL_WIDTH + _LETTER_WIDTH * max(map(len, looks), default=0)
    fitting = {"columns": {"expr": f"max(1, floor(width / {room}))"}, "labelLimit": {"expr": "width"}}
    legend = more.pop("legend", {})
    return encoding | {"legend": None if legend is None else fitting | legend} | more


def colours(values: Iterable[str]) -> dict[str, str]:
    return {value: PALETTE[at % len(PALETTE)] for at, value in enumerate(dict.fromkeys(values))}


def dashes(values: Iterable[str]) -> dict[str, list[int]]:
    return {value: DASHES[at % len(DASHES)] for at, value in enumerate(dict.fromkeys(values))}
