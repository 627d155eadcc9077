"""Behaviour windows over time, with late arrivals marked."""

import polars as pl
from msgspec.structs import replace

from ledger.asof import Conditions, clauses_of, matches, meeting, parse_where
from ledger.behaviour import HistoryOptions, Run, Windows, window_arrivals
from ledger.core import View
from ledger.pages.charts.over_time import window_chart
from ledger.pages.model import Choice, Control, Page, Panel, Table
from ledger.pages.rankings import scope_pickers, scopes
from ledger.pages.widgets import (
    applies,
    badged,
    cell,
    first_of,
    milliseconds,
    nothing_yet,
    on_offer,
    picked,
    remembered,
    table_of,
    text,
    to_lineage,
    to_records,
    when,
)
from ledger.records import DAY

_MOST_SERIES, _MOST_WINDOWS, _MOST_ROWS = 8, 120, 200
_PERIODS = {"1d": "Daily, from predictions", "7d": "Weekly, from predictions", "28d": "Four-weekly, from predictions"}
_SUMMARY = ("status", "n_windows", "latest", "mean", "change", "peer_change", "age_days")


@remembered(16)
def _reported_subjects(view: View) -> list[tuple[str, str]]:
    counts = view.timeline("window").arrivals(["task", "metric"]).group_by("task", "metric").len()
    return list(counts.sort("len", "task", "metric", descending=[True, False, False]).drop("len").iter_rows())


def _controls(view: View, choice: Choice) -> list[Control]:
    # A filter on the task or the metric narrows its menu, so that the two never disagree.
    narrowing = {name: wanted for name, wanted in choice.conditions.items() if name in ("task", "metric")}
    offered = on_offer(_reported_subjects, view, choice.task, choice.metric)
    reported = [(task, metric) for task, metric in offered if matches({"task": task, "metric": metric}, narrowing)]
    sources = {"": "As reported"} | (_PERIODS if choice.window or scopes(view) else {})
    window = picked("window", "Windows", choice.window, sources)
    if window.value:
        wanted = choice.conditions.get("task")
        tasks = [task for task, _ in scopes(view) if wanted is not None and task in wanted]
        task_asked = tasks[0] if tasks and choice.task not in tasks else choice.task
        return [window, *scope_pickers(view, replace(choice, task=task_asked))]
    task = picked("task", "Task", choice.task, dict.fromkeys(task for task, _ in reported).keys())
    return [
        window,
        task,
        picked("metric", "Metric", choice.metric, [name for of, name in reported if of == task.value]),
    ]


@remembered(32)
def _panels(view: View, choice: Choice) -> list[Panel]:
    window, *others = _controls(view, choice)
    picks = {control.name: control.value for control in others if control.value}
    where = parse_where([*choice.where, *clauses_of(picks)])
    run = Run(view, HistoryOptions(where=where, window=window.value or None), 0)
    frame = _computed(run.history.windows, where) if window.value else _reported(view, where)
    summary = run.rows(baseline=False)
    notes = run.notes(summary) if summary.height or "window" in view.types() else []
    if not frame.height:
        empty = nothing_yet(view, "prediction" if window.value else "window", "windows")
        can_compute = not window.value and "7d" in (window.options or ())
        links = {"Compute them from predictions": "behaviour?window=7d"} if can_compute else {}
        return [Panel(title="Windows over time", empty=empty, notes=notes, links=links)]
    labels = [name for name in run.history.keys[3:] if summary[name].n_unique() > 1]
    type, rows = "prediction" if window.value else "window", summary.head(_MOST_ROWS).to_dicts()
    columns = ["model", "metric", *labels, *_SUMMARY]
    stood = Panel(
        title="As it stood",
        about="What a decision at this moment could know of each series.",
        table=table_of(rows, columns, lambda row: to_records(type, where | {"model": row["model"]})),
        notes=[*notes, *first_of(len(rows), summary.height, "series")],
    )
    return [_chart(frame, where, ", ".join(picks.values()), bool(window.value)), stood]


def _label(frame: pl.DataFrame, fields: list[str]) -> pl.Expr:
    """The model, and whatever else tells its series apart."""
    telling = (pl.lit(f"{name} ") + pl.col(name) for name in fields if frame[name].n_unique() > 1)
    return pl.concat_str("model", *telling, separator=", ", ignore_nulls=True)


def _reported(view: View, where: Conditions) -> pl.DataFrame:
    frame, fields = window_arrivals(view, where)
    return frame.with_columns(_series=_label(frame, fields)).sort("_series", maintain_order=True)


def _computed(found: Windows, where: Conditions) -> pl.DataFrame:
    frame = found.spans.join(found.series, "_series")
    on_rows = {name: wanted for name, wanted in where.items() if name in ("model", "provider", "metric")}
    frame = frame.filter(True, *meeting(on_rows, frame.schema))
    frame = frame.with_columns(_series=_label(frame, [*found.scope, "provider"]), _arrival=pl.lit("on time"))
    return frame.with_columns(id=None, _arrived=None).sort("_series", "_end")


def _chart(frame: pl.DataFrame, where: Conditions, subject: str, computed: bool) -> Panel:
    names = frame["_series"].unique(maintain_order=True)
    shown = frame.filter(pl.col("_series").is_in(names.head(_MOST_SERIES).implode()))
    drawn = shown.group_by("_series", maintain_order=True).tail(_MOST_WINDOWS)
    rows, table = [], []
    points = drawn.select("_series", "model", "_end", "value", "_arrival", "_arrived", "id")
    for series, model, end, value, arrival, arrived, id in points.iter_rows():
        link = to_lineage(id) or to_records("prediction", {"task": where["task"], "model": model})
        delay = None if arrived is None else f"known {(arrived - end) / DAY:,.1f} days after its end"
        tip = "\n".join(filter(None, (text(series), f"{when(end)}: {text(value)}", delay)))
        day = end - DAY + 1 if (end + 1) % DAY == 0 else end
        point = {"time": milliseconds(day), "series": text(series), "value": value, "arrival": arrival}
        rows.append(point | {"tip": tip, "link": link})
        figure = cell("missing" if value is None else value, link)
        table.append([cell(series), cell(when(end)), figure, badged(arrival, detail=delay)])
    notes = first_of(_MOST_SERIES, len(names), "series: a filter such as model=NAME chooses others")
    about = "Each period's mean score, once none of its outcomes is pending."
    if not computed:
        about = "A window arrived late if a newer one of its series could be known before it."
    return Panel(
        title="Windows over time",
        about=f"{text(subject)}. {about}",
        chart=window_chart(rows),
        table=Table(["Series", "End", "Value", "Arrival"], table, named_by=[0, 1]),
        notes=[*notes, *first_of(drawn.height, shown.height, "windows, the latest")],
    )


def _subjects(view: View, choice: Choice) -> dict[str, Choice]:
    if not applies(view, choice, "window"):
        return {}
    met = view.timeline("window").current(["task", "metric"], choice.conditions).unique().sort("task", "metric")
    return {f"{task} ({metric})": replace(choice, task=task, metric=metric) for task, metric in met.iter_rows()}


PAGE = Page(title="Behaviour", parts={"windows": _panels}, controls=_controls, subjects=_subjects, filters=True)
