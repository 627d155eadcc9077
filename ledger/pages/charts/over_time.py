"""Charts whose horizontal axis is time."""

from collections.abc import Sequence
from itertools import pairwise

from ledger.pages.charts.style import (
    BLUE,
    DOT,
    INK,
    ORANGE,
    RED,
    SKY,
    Rows,
    Spec,
    chart,
    colours,
    dashes,
    keyed,
    layer,
    names,
    number,
    targets,
    time,
)

_LONGEST_LABEL = 24
_ARRIVALS = {"on time": "circle", "revised": "diamond", "arrived late": "triangle-up"}


def rank_chart(rows: Rows) -> Spec:
    """Rows have `time`, its name `moment`, `model` and `rank`.

    Each line ends in its model's name, so colour is never the only clue. Names too long for that go in a legend.
    """
    moments = dict(sorted((row["time"], row["moment"]) for row in rows))
    worst, end = max(row["rank"] for row in rows), max(moments)
    ticks = list(range(1, worst + 1, -(-worst // 12)))
    y = number("rank", scale={"domain": [worst + 0.4, 0.6], "nice": False}, axis={"values": ticks, "format": "d"})
    place = {"x": _moments_axis(moments), "y": y}
    last: dict[int, list[str]] = {}
    for row in rows:
        if row["time"] == end:
            last.setdefault(row["rank"], []).append(row["model"])
    labels = [
        {"time": end, "moment": moments[end], "rank": rank, "models": ", ".join(models)}
        for rank, models in last.items()
    ]
    models, looks = sorted(row["model"] for row in rows), {}
    colour = keyed("model", colours(models), legend=None)
    if max(len(label["models"]) for label in labels) > _LONGEST_LABEL:
        legend = {"symbolType": "stroke", "symbolSize": 500, "symbolStrokeWidth": 2.5}
        labels, looks = (
            [],
            {"color": keyed("model", colours(models), legend=legend), "strokeDash": keyed("model", dashes(models))},
        )
    return chart(
        "Each model's rank over time",
        min(max(54 * worst, 150), 440),
        layer(rows, {"type": "line", "strokeWidth": 2.25, "strokeJoin": "round"}, **{"color": colour} | looks, **place),
        targets(rows, DOT | {"size": 42}, color=colour, **place),
        layer(labels, {"type": "text", "align": "left", "dx": 10}, text={"field": "models"}, **place),
        resolve={"scale": {"color": "independent", "strokeDash": "independent"}},
    )


def _moments_axis(moments: dict[int, str]) -> Spec:
    """To scale, unless one gap would take most of it, as a correction long after a season does."""
    gaps = [later - earlier for earlier, later in pairwise(moments)]
    if len(gaps) < 2 or max(gaps) <= 0.6 * sum(gaps):
        return time("time")
    days = {name[:10] for name in moments.values()}
    label = "slice(datum.value, 0, 10)" if len(days) > 1 else "slice(datum.value, 11)"
    axis = names("moment", moments.values(), labelAngle=0, labelOverlap=True, labelSeparation=8, labelExpr=label)
    return axis | {"title": "Evenly spaced, not to scale"}


def fan_chart(forecasts: Rows, outcomes: Rows, vintages: Sequence[str], *, timed: bool) -> Spec:
    """Forecasts have `x`, `middle`, the legend's `vintage`, and `low`, `high`, `inner_low` and `inner_high`.

    Outcomes have `x`, `value` and `vintage`. Unless it is `timed`, `x` is a case's name and nothing joins the cases.
    """
    x = time("x") if timed else names("x", (row["x"] for row in forecasts), labelAngle=-35, labelLimit=140)
    joined = timed and len(forecasts) > 1
    band = {"type": "area"} if joined else {"type": "bar", "width": 14}
    kinds = [row["vintage"] for row in forecasts]
    looks = {kind: BLUE if kind == "Forecast" else SKY for kind in kinds} | dict(
        zip(vintages, (INK, ORANGE), strict=False)
    )
    shapes = {kind: "square" if kind == "Forecast" else "triangle-up" for kind in kinds}
    shapes |= dict(zip(vintages, ("circle", "diamond"), strict=False))
    marked = {"color": keyed("vintage", looks), "shape": keyed("vintage", shapes)}
    layers = [
        layer(forecasts, band | {"color": BLUE, "opacity": opacity}, x=x, y=number(low), y2={"field": high})
        for low, high, opacity in (("low", "high", 0.17), ("inner_low", "inner_high", 0.3))
    ]
    if joined:
        layers.append(layer(forecasts, {"type": "line", "color": BLUE, "strokeWidth": 2}, x=x, y=number("middle")))
    # The earlier vintage lies on top, so the later one shows where it differs.
    for vintage in reversed(vintages if any(row["value"] is not None for row in outcomes) else ()):
        own, is_first = [row for row in outcomes if row["vintage"] == vintage], vintage == vintages[0]
        if timed:
            dash = [1, 0] if is_first else [4, 3]
            line = {"type": "line", "color": looks[vintage], "strokeWidth": 1.5, "strokeDash": dash}
            layers.append(layer(own, line, x=x, y=number("value")))
        layers.append(targets(own, DOT | {"size": 32 if is_first else 85}, x=x, y=number("value"), **marked))
    layers.append(targets(forecasts, DOT | {"size": 34}, x=x, y=number("middle"), **marked))
    return chart("Forecasts with their intervals, against the outcomes", 300, *layers)


def step_chart(rows: Rows, until: int) -> Spec:
    """Rows have `time`, and `value` or else a `gap` that says why there is none. The last holds `until` then."""
    x, y = time("time", "When it could be known (UTC)"), number("value", scale={"zero": False, "padding": 14})
    ends = [*(row["time"] for row in rows[1:]), until]
    held = [{**row, "end": end} for row, end in zip(rows, ends, strict=True) if row["value"] is not None]
    risers = [{**new, "before": old["value"]} for old, new in pairwise(rows) if old["value"] is not None]
    gaps = [row for row in rows if row["value"] is None]
    rule = {"type": "rule", "color": BLUE}
    return chart(
        "A fact's value, as it was known at each moment",
        200,
        layer(held, rule | {"strokeWidth": 2.25}, x=x, x2={"field": "end"}, y=y),
        layer(risers, rule | {"opacity": 0.5}, x=x, y=y, y2={"field": "before"}),
        targets(held, DOT | {"color": BLUE, "size": 65}, x=x, y=y),
        targets(gaps, {"type": "rule", "color": RED, "strokeDash": [3, 3], "strokeWidth": 2}, x=x),
        layer(gaps, {"type": "text", "align": "right", "dx": -5, "y": 8}, x=x, text={"field": "gap"}),
    )


def window_chart(rows: Rows) -> Spec:
    """Rows have `time`, `series`, `value` and `arrival`. A missing value breaks the line, and is marked at the foot."""
    series = sorted(row["series"] for row in rows)
    x, y, colour = time("time", "End of the window"), number("value"), keyed("series", colours(series))
    shape = keyed("arrival", _ARRIVALS, legend={"symbolFillColor": INK, "symbolStrokeWidth": 0})
    if all(row["arrival"] == "on time" for row in rows):
        shape["legend"] = None
    present, missing = ([row for row in rows if (row["value"] is None) == wanted] for wanted in (False, True))
    arrived = {name: [row for row in present if row["arrival"] == name] for name in _ARRIVALS}
    colour["legend"] |= {"symbolType": "stroke", "symbolSize": 500, "symbolStrokeWidth": 2.5}
    dash = keyed("series", dashes(series))
    return chart(
        "Each model's windows over time",
        300,
        layer(rows, {"type": "line", "strokeWidth": 2}, x=x, y=y, color=colour, strokeDash=dash),
        *(
            targets(own, DOT | {"size": size}, x=x, y=y, color=colour | {"legend": None}, shape=shape)
            for own, size in zip(arrived.values(), (36, 120, 190), strict=True)
        ),
        layer(arrived["arrived late"], {"type": "text", "dy": -15, "text": "late", "fontWeight": "bold"}, x=x, y=y),
        targets(missing, {"type": "text", "text": "missing", "y": "height", "dy": -8}, x=x),
        resolve={"scale": {"color": "independent", "strokeDash": "independent"}},
    )
