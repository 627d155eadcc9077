"""The leaderboard at a moment, and rank over time."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ledger.core import View
from ledger.pages import breakdowns, fans
from ledger.pages.calibration import calibrations
from ledger.pages.charts.over_time import rank_chart
from ledger.pages.model import Badge, Cell, Choice, Page, Panel, Table
from ledger.pages.rankings import (
    METRIC_NAMES,
    board,
    earlier_board,
    interval_of,
    scope_controls,
    scope_link,
    scope_of,
    scopes,
)
from ledger.pages.triangle import triangles
from ledger.pages.widgets import applies, cell, column, milliseconds, nothing_yet, table_of, text, to_records, when
from ledger.records import shortest
from ledger.scoring import HIGHER_IS_BETTER, UNSCORED, Place, Ranking, RankingScope, coverage_columns, ranking_times

_MOST_LINES, _COLUMNS_IN_HALF = 8, 5
_FRACTIONS = ("correct_over_all_eligible", "coverage_fraction", "accuracy_among_answered")
_BESIDE = ("coverage_95", "coverage_50", "rmse", "log_score")


def leaderboard(view: View, choice: Choice) -> Iterator[Panel]:
    scope = scope_of(view, choice)
    found = board(view, scope) if scope else None
    if not scope or not found or not found.places:
        command = None if "prediction" in view.types() else "ledger import DB hub"
        notes = found.answer.notes if found else view.timeline("prediction").notes()
        empty = nothing_yet(view, "prediction", "predictions")
        yield Panel(title="Leaderboard", empty=empty, command=command, notes=notes)
        return
    about = "No prediction has met its outcome yet."
    if found.metric:
        better = "higher" if found.metric.removeprefix("relative_") in HIGHER_IS_BETTER else "lower"
        about = f"By {METRIC_NAMES[found.metric]}: {better} is better."
        if (
            not found.metric.startswith("relative_")
            and len({place.row["n"] for place in found.places if place.rank}) > 1
        ):
            about += " Models were scored on different cases: a baseline allows for that."
        if any(place.row.get("rank_lower") for place in found.places):
            about += " Ranges are 95% intervals."
    if "n" in found.places[0].row:
        table = _ranking(found, scope)
    else:
        about, (columns, rows) = "With abstentions kept apart from wrong answers.", found.answer.table()
        counts = (name for name in columns if name not in ("task", "disclaimer") and any(row[name] for row in rows))
        shown = dict.fromkeys(["model", "unit", *(name for name in _FRACTIONS if name in columns), *counts])
        table = table_of(rows, shown, lambda row: to_records("prediction", scope.where | {"model": row["model"]}))
    is_narrow = bool(found.metric) and len(table.columns) <= _COLUMNS_IN_HALF
    yield Panel(title="Leaderboard", about=about, table=table, half=is_narrow).showing(found.answer)


def _ranking(found: Ranking, scope: RankingScope) -> Table:
    places, metric = found.places, found.metric
    usual = [name for name in (places[0].row["metric"], *_BESIDE) if name != metric and _is_given(name, places)][:1]
    asked = [name for name in coverage_columns(scope.options.get("coverage", ())) if _is_given(name, places)]
    beside = list(dict.fromkeys((*usual, *asked)))
    largest = max((each.value for each in places if each.value and math.isfinite(each.value)), default=1)
    others = [(_shares if "coverage" in name else column)([each.row[name] for each in places]) for name in beside]
    rows, values = [], column([each.value for each in places])
    for (name, rank, value, row, _), shown, *more in zip(places, values, *others, strict=True):
        records = to_records("prediction", scope.where | {"model": [row["model"]]})
        share = min(max((value or 0) / largest, 0), 1)
        left_out = ", ".join(f"{row[why]:,} {why.replace('_', ' ')}" for why in UNSCORED if row[why])
        score = Cell(
            shown,
            records,
            interval_of(row, "relative_skill"),
            numeric=True,
            span=None if value is None else (0, share, share),
        )
        model = Cell(text(name), records, left_out or None, [Badge("leader", "good")] * (rank == 1))
        figures = [score] * bool(metric) + [Cell(each, numeric=True) for each in more]
        rows.append([replace(cell(rank), detail=interval_of(row, "rank")), model, *figures, cell(row["n"])])
    columns = ["#", "Model", *(_heading(name) for name in (metric, *beside) if name), "Scored"]
    return Table(columns, rows, named_by=[1])


def _is_given(name: str | None, places: Sequence[Place]) -> bool:
    return any(place.row.get(name or "") is not None for place in places)


def _heading(name: str) -> str:
    return METRIC_NAMES.get(name) or f"{name.removeprefix('coverage_')}% coverage"


def _shares(values: Sequence[float | None]) -> list[str]:
    return [text(value) if value is None else f"{value:.0%}" for value in values]


def ranks(view: View, choice: Choice) -> Iterator[Panel]:
    scope = scope_of(view, choice)
    now = board(view, scope) if scope else None
    if not scope or not now or not now.metric:
        return
    *earlier, last = ranking_times(view, scope)
    boards = {time: earlier_board(view.at(shortest(time)), scope, now.is_relative) for time in earlier} | {last: now}
    # Ranks in different groups, such as scenarios, cannot share a chart.
    group = next((place.group for place in now.ranked.values()), "")
    ranked = [name for name, place in now.ranked.items() if place.group == group]
    chosen = replace(choice, task=scope.task, output_type=scope.output_type)
    rows = [
        {
            "time": milliseconds(time),
            "moment": when(time),
            "model": text(place.name),
            "rank": place.rank,
            "tip": f"{text(place.name)}\n#{place.rank} at {when(time)}\n{METRIC_NAMES[now.metric]} {text(place.value)}",
            "link": to_records("prediction", scope.where | {"model": [place.row["model"]]}, as_of=shortest(time)),
        }
        for time, then in boards.items()
        for place in then.places
        if place.rank and place.name in ranked[:_MOST_LINES]
    ]
    leaders = [
        [
            Cell(when(time), scope_link("forecasts", chosen, as_of=shortest(time))),
            cell(_leaders(then, group)),
        ]
        for time, then in boards.items()
        if then.metric
    ]
    yield Panel(
        title="Rank over time",
        about="The leaderboard as it could be known at each point"
        + (f", in {text(group)}" if group else "")
        + (f", for the {_MOST_LINES} that lead now." if len(ranked) > _MOST_LINES else "."),
        chart=rank_chart(rows),
        table=Table(["As of (UTC)", "Ranks"], leaders),
        half=True,
    )


def _leaders(found: Ranking, group: str) -> str:
    places = [place for place in found.ranked.values() if place.group == group]
    return ", ".join(f"{place.rank}. {place.name}" for place in places[:_MOST_LINES])


def _subjects(view: View, choice: Choice) -> dict[str, Choice]:
    if not applies(view, choice, "prediction"):
        return {}
    met = set(view.timeline("prediction").arrivals(["task", "output_type"], choice.conditions).unique().iter_rows())
    return {
        f"{task} ({output_type})": replace(choice, task=task, output_type=output_type)
        for task, output_type in scopes(view)
        if (task, output_type) in met
    }


PAGE = Page(
    title="Forecasts",
    parts={
        "leaderboard": leaderboard,
        "ranks": ranks,
        **breakdowns.PARTS,
        "fan": fans.fan_and_revisions,
        "triangle": triangles,
        "calibration": calibrations,
    },
    slow={"ranks": "half", **dict.fromkeys((*breakdowns.PARTS, "fan", "triangle", "calibration"), "whole")},
    controls=scope_controls,
    subjects=_subjects,
    filters=True,
)
