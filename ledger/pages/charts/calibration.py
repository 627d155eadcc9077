"""The chart of how often outcomes fell where forecasts said that they would."""

from ledger.pages.charts.style import DOT, INK, Rows, Spec, chart, colours, dashes, keyed, layer, number, targets


def calibration_chart(rows: Rows, across: str, up: str) -> Spec:
    """Rows have `model`, `level`, and the shares that were `observed` and `expected`."""
    models, percent = [row["model"] for row in rows], {"format": ".0%", "tickCount": 5}
    x, y = (
        number("level", across, scale={"domain": [0, 1]}, axis=percent),
        number("observed", up, zero=True, axis=percent),
    )
    ideal = [
        {"level": level, "observed": share} for level, share in {row["level"]: row["expected"] for row in rows}.items()
    ]
    legend = {"symbolType": "stroke", "symbolSize": 500, "symbolStrokeWidth": 2.5}
    colour, dash = keyed("model", colours(models), legend=legend), keyed("model", dashes(models))
    return chart(
        "The share of outcomes at each level, against that of a calibrated forecast",
        320,
        layer(ideal, {"type": "line", "color": INK, "opacity": 0.18, "strokeWidth": 5}, x=x, y=y),
        layer(rows, {"type": "line", "strokeWidth": 1.75}, x=x, y=y, color=colour, strokeDash=dash),
        targets(rows, DOT | {"size": 22}, x=x, y=y, color=colour | {"legend": None}),
        resolve={"scale": {"color": "independent", "strokeDash": "independent"}},
    )
