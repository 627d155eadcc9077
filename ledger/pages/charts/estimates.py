"""Charts of estimates and counts."""

from ledger.pages.charts.style import (
    BLUE,
    DOT,
    GREY,
    IN_STEPS,
    INK,
    ORANGE,
    RED,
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
)

_REVIEWS = {
    "accepted": (BLUE, "circle"),
    "pending": (ORANGE, "diamond"),
    "rejected": (RED, "cross"),
    "stale": (GREY, "triangle-down"),
    "not recorded": (GREY, "square"),
}


def forest_chart(rows: Rows) -> Spec:
    """Rows have a `label`, `delta`, `lower`, `upper` and `review`. Each label stands above its interval."""
    used = {name: looks for name, looks in _REVIEWS.items() if any(row["review"] == name for row in rows)}
    colour, shape = (keyed("review", {name: looks[side] for name, looks in used.items()}) for side in (0, 1))
    rows = [{**row, "line": str(at)} for at, row in enumerate(rows)]
    y = names("line", (row["line"] for row in rows)) | {"axis": None}

    def x(field: str) -> Spec:
        return number(field, "Model minus reference, with its 95% interval", scale={"zero": True, "padding": 16})

    label = {"type": "text", "align": "left", "x": 0, "dy": -11, "limit": {"expr": "width"}}
    interval = {"type": "rule", "strokeWidth": 2.5, "yOffset": 8}
    return chart(
        "Contrasts, with their intervals and review status",
        48 * len(rows) + 8,
        layer(rows, {"type": "rule", "color": INK, "opacity": 0.08, "yOffset": 8}, y=y),
        layer([{"zero": 0}], {"type": "rule", "color": INK, "opacity": 0.35, "strokeDash": [4, 3]}, x=x("zero")),
        layer(rows, label, y=y, text={"field": "label"}),
        layer(rows, interval, x=x("lower"), x2={"field": "upper"}, y=y, color=colour),
        targets(rows, DOT | {"size": 120, "yOffset": 8}, x=x("delta"), y=y, color=colour, shape=shape),
    )


def roc_chart(rows: Rows) -> Spec:
    """Rows have `curve`, `fpr` and `tpr`, each curve's in order."""
    rows = [{**row, "step": at} for at, row in enumerate(rows)]
    curves, unit = [row["curve"] for row in rows], {"domain": [0, 1]}
    place = {
        "x": number("fpr", "False-positive rate", scale=unit),
        "y": number("tpr", "True-positive rate", scale=unit),
    }
    legend = {"symbolType": "stroke", "symbolSize": 500, "symbolStrokeWidth": 2}
    lines = {"color": keyed("curve", colours(curves), legend=legend), "strokeDash": keyed("curve", dashes(curves))}
    diagonal = [{"fpr": 0, "tpr": 0}, {"fpr": 1, "tpr": 1}]
    return chart(
        "ROC curves",
        280,
        layer(diagonal, {"type": "line", "color": INK, "opacity": 0.2, "strokeWidth": 1}, **place),
        targets(rows, {"type": "line", "strokeWidth": 2}, order=IN_STEPS, **lines, **place),
    )


def progress_chart(rows: Rows) -> Spec:
    """Rows have `group`, `state` and `trials`, in the order to stack them."""
    rows = [{**row, "step": at} for at, row in enumerate(rows)]
    y = names("group", (row["group"] for row in rows), labelLimit=150)
    colour = keyed("state", {"done": BLUE, "unavailable": ORANGE, "missing": GREY})
    x = number("trials", "Trials", zero=True)
    bars = targets(rows, {"type": "bar", "height": 16}, x=x, y=y, color=colour, order=IN_STEPS)
    return chart("Trials by what became of them", 30 * len(y["scale"]["domain"]), bars)
