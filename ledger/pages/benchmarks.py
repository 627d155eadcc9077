"""Benchmark results: the grid of models against tasks, and the forest plot of contrasts."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from ledger.benchmarks import (
    DEFAULT_PROTOCOL,
    PROTOCOLS,
    Grid,
    Models,
    Standing,
    Variant,
    compare,
    contamination,
    grouped,
    leaderboard,
    model_label,
    setup_label,
    telling_parts,
)
from ledger.core import View, state
from ledger.errors import counted
from ledger.options import comma_list
from ledger.pages.charts.estimates import forest_chart
from ledger.pages.model import Badge, Cell, Choice, Control, Page, Panel, Table
from ledger.pages.widgets import (
    applies,
    badge,
    badged,
    cell,
    first_of,
    nothing_yet,
    picked,
    remembered,
    text,
    to_lineage,
    to_records,
)
from ledger.projections import Row

_MOST_CELLS, _MOST_CONTRASTS = 10_000, 100
_AGAINST_BEST = {"best": [Badge("best", "good")], "tied": [Badge("tied with the best")]}
_CONTAMINATION = {
    "flagged": Badge("contaminated", "bad"),
    "partially_scanned": Badge("partly scanned", "warn"),
    "unknown": Badge("scan unknown", "warn"),
    "clean": Badge("clean", "good"),
    "unscanned": Badge("unscanned"),
}


def _controls(view: View, choice: Choice) -> list[Control]:
    if "result" not in view.types():
        return []
    named = view.timeline("result").arrivals(["protocol"])["protocol"].drop_nulls().unique().sort()
    options = {"": "As recorded"} | {name: name for name in (*PROTOCOLS, *named)}
    return [picked("protocol", "Protocol", choice.protocol, options)]


@remembered(16)
def _grid(view: View, choice: Choice) -> list[Panel]:
    standings = leaderboard(view, protocol=choice.protocol, where=choice.conditions)
    if not standings:
        command = None if "result" in view.types() else "ledger import DB results/"
        empty = nothing_yet(view, "result", "benchmark results")
        return [Panel(title="Models against tasks", empty=empty, command=command, notes=standings.notes)]
    scanned = contamination(view, protocol=choice.protocol, where=choice.conditions)
    scans = {each.id: each.contamination for each in scanned}
    # The rows that most models have come first, since a grid from many sources is mostly empty.
    grid = Grid(standings)
    lines = sorted(grid.rows, key=lambda line: -len(line.standings))
    order = {model: at for at, model in enumerate(grid.models)}
    models = list(dict.fromkeys(model for line in lines for model in sorted(line.standings, key=order.__getitem__)))
    rows = []
    for line in lines[: max(_MOST_CELLS // len(models), 1)]:
        detail = text(", ".join(filter(None, (line.metric, line.setup))))
        cells = (_result(line.standings.get(model), line.standings.values(), scans) for model in models)
        rows.append([cell(line.task, to_records("result", {"task": line.task}), detail), *cells])
    about = "Each value with its 95% interval, drawn on one scale along each row. A dash is not reported."
    table = Table(["Task", *map(text, models)], rows, "grid")
    notes = [*standings.notes, *first_of(len(rows), len(lines), "rows")]
    return [Panel(title="Models against tasks", about=about, table=table, notes=notes)]


def _result(result: Standing | None, line: Iterable[Standing], scans: Mapping[str, str]) -> Cell:
    if result is None:
        return Cell(detail="–")
    link = to_lineage(result.id)
    if result.value is None:
        return Cell(result.state.replace("_", " "), link, result.cause and text(result.cause))
    marks = [_CONTAMINATION[scans.get(result.id, "unscanned")], *map(badge, comma_list(result.flags))]
    marks += _AGAINST_BEST.get(result.against_best or "", [])
    marks += [Badge(counted(result.reruns, "rerun"), "warn")] * bool(result.reruns)
    ends = [end for each in line for end in (each.lower, each.value, each.upper) if end is not None]
    low, width = min(ends), max(ends) - min(ends)
    if result.lower is None or result.upper is None:
        return Cell(text(result.value), link, "no interval", marks)
    lower, value, upper = ((end - low) / width if width else 0.5 for end in (result.lower, result.value, result.upper))
    interval = f"{text(result.lower)} to {text(result.upper)}"
    return Cell(text(result.value), link, interval, marks, span=(lower, value, upper))


@remembered(16)
def _contrasts(view: View, choice: Choice) -> list[Panel]:
    models = Models(view)
    stored = view.timeline("result").current(["model", "revision", "variant", "kind"]).unique().rows()
    if not stored and "contrast" not in view.types():
        return []
    held = [(models.current(Variant(*names)), kind) for *names, kind in stored]
    labels = models.labels(one for one, _ in held)
    # A choice keeps its meaning at another moment, when the label may be longer.
    options = {
        model_label(one.model, one.revision) + (f"+{one.variant}" if one.variant else ""): text(labels[one])
        + " (synthetic)" * (kind == "synthetic")
        for one, kind in sorted(held, key=lambda pair: (pair[0].order, pair[1]))
    }
    options = {"": "The recorded ones"} | {key: f"All against {options[key]}" for key in options}
    ref = picked("ref", "Contrasts", choice.ref, options)
    if ref.value:
        computed = compare(view, ref=ref.value, protocol=choice.protocol, where=choice.conditions)
        found, notes = computed.rows(), computed.notes
    else:
        found, notes = _recorded(view, choice, models)
    if not found:
        empty = "No contrast is recorded at this moment. Choose a reference model to work them out, or record some."
        command = "ledger compare DB --ref MODEL --record"
        return [Panel(title="Contrasts", controls=[ref], empty=empty, command=command, notes=notes)]
    # Differences in accuracy and in perplexity cannot share an axis.
    by_metric: dict[str, list[Row]] = {}
    for row in found[:_MOST_CONTRASTS]:
        by_metric.setdefault(row["metric"], []).append(row)
    first, *others = (_forest(metric, rows) for metric, rows in by_metric.items())
    about = "Paired on the same items. A verdict is withheld until its contrast is recorded and accepted."
    notes = [*notes, *first_of(_MOST_CONTRASTS, len(found), "contrasts")]
    return [replace(first, about=about, controls=[ref], notes=notes), *others]


def _recorded(view: View, choice: Choice, models: Models) -> tuple[list[Row], Sequence[str]]:
    recorded = state(view, "contrast", where=choice.conditions if applies(view, choice, "contrast") else None)
    labels = models.labels(side for contrast in recorded for side in contrast.sides)
    derived = grouped((one for one in recorded if "=" in (one.setup or "")), lambda one: one.task)
    setups = {task: telling_parts({one.setup for one in own}) for task, own in derived.items()}
    found = []
    for row, contrast in zip(recorded.rows(), recorded, strict=True):
        if choice.protocol in (None, row["protocol"] or DEFAULT_PROTOCOL):
            label, label_ref = (labels[side] for side in contrast.sides)
            setup = setups.get(contrast.task, {}).get(contrast.setup, contrast.setup)
            found.append(row | {"label": label, "label_ref": label_ref, "setup_label": setup})
    return found, recorded.notes


def _forest(metric: str, contrasts: list[Row]) -> Panel:
    rows = list(map(_contrast, contrasts))
    table = []
    for row, source in zip(rows, contrasts, strict=True):
        figures = cell(row["delta"], None, row["interval"]), cell(source["n"]), cell(source["p_holm"])
        judged = cell(source["finding"]), badged(row["review"]), cell(source["reviewer"]), badged(source["verdict"])
        table.append([cell(row["name"], row["link"]), *figures, *judged])
    columns = ["Contrast", "Difference", "Items", "Holm p", "Finding", "Review", "Reviewer", "Verdict"]
    return Panel(title=f"Contrasts: {text(metric)}", chart=forest_chart(rows), table=Table(columns, table))


def _contrast(row: Row) -> Row:
    setup = setup_label({name: row[name] for name in ("shots", "limit", "setup_label")})
    subset = None if row["subset"] == "full" else row["subset"].replace("_", " ")
    across = [flag.replace(":", " ") for flag in comma_list(row["flags"]) if flag.startswith("across:")]
    where = ", ".join(filter(None, (row["task"], row["filter"] != "none" and row["filter"], setup, subset, *across)))
    name = text(f"{row['label']} − {row['label_ref']} · {where}")
    review = "stale" if row.get("stale") else row["review"] if row["id"] else "not recorded"
    interval = None if row["lower"] is None else f"{text(row['lower'])} to {text(row['upper'])}"
    verdict = row["verdict"] if row["delta"] is not None else text(row["flags"] or "not computed")
    return {name: row[name] for name in ("delta", "lower", "upper")} | {
        "name": name,
        "label": f"{name} · {verdict}",
        "review": review,
        "interval": interval,
        "tip": f"{name}\n{text(row['delta'])} ({interval or 'no interval'})\nHolm p {text(row['p_holm'])}, {review}",
        "link": to_lineage(row["id"])
        or to_records("result", {"task": row["task"], "model": [row["model"], row["model_ref"]]}),
    }


PAGE = Page(
    title="Benchmarks",
    parts={"grid": _grid, "contrasts": _contrasts},
    slow={"contrasts": "whole"},
    controls=_controls,
    subjects=lambda view, choice: (
        {"": choice} if applies(view, choice, "result") and state(view, "result", where=choice.conditions) else {}
    ),
    filters=True,
)
