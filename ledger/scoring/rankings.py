"""Models in order of their scores on one task and output type, and who passed whom between two views."""

from collections.abc import Sequence
from itertools import combinations, groupby
from typing import Any, NamedTuple

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ledger.asof import Conditions
from ledger.core import Answer, View, flat_row
from ledger.errors import BadUsage
from ledger.options import comma_list
from ledger.projections import Row
from ledger.records import DAY, SECOND
from ledger.scoring.calibration import Calibration, calibration
from ledger.scoring.classification import LabelScore
from ledger.scoring.metrics import QUANTILES, SAMPLES
from ledger.scoring.options import ScoreOptions, ScoringOptions
from ledger.scoring.pairs import GROUNDS
from ledger.scoring.score import Score, score, scores_of
from ledger.scoring.scored import Scored, scored
from ledger.scoring.truth import both_series

_NO_SKILL = {"relative_skill": None, "relative_wis": None}
_PERIODS = (*(SECOND * n for n in (1, 60, 600, 3600, 21_600)), *(DAY * n for n in (1, 7, 14, 28, 56, 91, 182, 364)))
# Each time scores every prediction again, so a large scope gets fewer.
_FEWEST_TIMES, _MOST_TIMES, _PREDICTIONS_TO_SCORE = 6, 32, 1_000_000


class RankingScope(Struct, frozen=True):
    """What to rank. `where` includes the task and the output type."""

    task: str
    output_type: str
    where: Conditions
    baseline: str | None
    outcome_provider: str | None
    # Any further options of `score`.
    options: dict[str, Any] = {}

    @property
    def keywords(self) -> dict[str, Any]:
        """What `score` takes to rank it."""
        return self.options | {
            "where": self.where,
            "baseline": self.baseline,
            "outcome_provider": self.outcome_provider,
        }


class Place(NamedTuple):
    """One model's place, with its row of `score`. Equal scores share a rank, and a model with no score has none.

    Places are ranked within their `group`, such as a scenario.
    """

    name: str
    rank: int | None
    value: float | None
    row: Row
    group: str = ""

    def name_without(self, field: str) -> str:
        """Its name, which it has too in the rankings for other values of a field that they are grouped by."""
        others = ", ".join(part for part in self.group.split(", ") if part != f"{field} {self.row[field]}")
        return _name(self.row, others, with_levels=not self.rank)

    def entry_in(self, found: Scored) -> int:
        """Its number among the entries that it was ranked from."""
        named = (entry.pop("group") | entry for entry in found.described(Score.__struct_fields__))
        return next(at for at, names in enumerate(named) if names.items() <= self.row.items())


class Ranking(NamedTuple):
    """The places by `metric`, such as `wis` or `relative_wis`. It is None until some model has a score."""

    metric: str | None
    places: Sequence[Place]
    answer: Answer[Score | LabelScore]

    @property
    def ranked(self) -> dict[str, Place]:
        """The places that have a rank, by name."""
        return {place.name: place for place in self.places if place.rank}

    @property
    def is_relative(self) -> bool:
        """Whether the places are by relative skill, and not by the mean score."""
        return (self.metric or "").startswith("relative_")

    def without_unit(self, scope: RankingScope) -> list[str]:
        """A note, if there are ranks from before the baseline had a score."""
        if not scope.baseline or not self.ranked or any(place.value is not None for place in self.ranked.values()):
            return []
        return [
            f"{scope.baseline} had no score at the start, so the relative skill that ranked them then has no figure"
        ]


def rankable_tasks(view: View) -> list[tuple[str, str]]:
    """Each task and output type that has predictions. Those whose task has outcomes come first, then the largest."""
    made = view.timeline("prediction").arrivals(["task", "output_type"]).group_by("task", "output_type").len()
    reported = both_series(view, ["task"])["task"].unique()
    order = made.sort(~pl.col("task").is_in(reported.implode()), -pl.col("len").cast(pl.Int64), "task", "output_type")
    return list(order.select("task", "output_type").iter_rows())


def entrants(view: View, task: str, type: str, field: str) -> list[str]:
    """The values of a field among a task's records, such as the models of its predictions."""
    return view.timeline(type).arrivals(["task", field]).filter(task=task)[field].unique().sort().to_list()


def ranking(view: View, scope: RankingScope) -> Ranking:
    """`score`, in its own order, with ranks."""
    return _ranked(score(view, **scope.keywords))


def _ranked(answer: Answer[Any]) -> Ranking:
    scores = [item for item in answer if isinstance(item, Score)]
    if len(scores) < len(answer) or not scores:
        return Ranking(None, [_place(item, None, None) for item in answer], answer)
    metric = next((item.metric for item in scores if item.metric), None)
    if any(item.rank for item in scores):
        return Ranking(f"relative_{metric}", [_place(item, item.rank, item.relative_skill) for item in scores], answer)
    # The levels that most models give come first. Forecasts with other levels have no place among them.
    levels = {_group(item.group): item.levels for item in reversed(scores)}
    places: list[Place] = []
    for group, items in groupby(scores, lambda item: _group(item.group)):
        ranks: dict[float, int] = {}
        for at, item in enumerate(items, 1):
            value = getattr(item, metric) if metric and item.metric == metric else None
            rank = None if value is None or item.levels != levels[group] else ranks.setdefault(value, at)
            places.append(_place(item, rank, value))
    return Ranking(metric, places, answer)


def _group(fields: Row) -> str:
    return ", ".join(f"{name} {value}" for name, value in fields.items() if name != "provider")


def _place(item: Score | LabelScore, rank: int | None, value: float | None) -> Place:
    row, group = flat_row(item), _group(item.group)
    return Place(_name(row, group, with_levels=not rank), rank, value, row, group)


def _name(row: Row, group: str, *, with_levels: bool) -> str:
    levels = f"levels {row['levels']}" if row.get("levels") and with_levels else None
    apart = ", ".join(filter(None, (row.get("provider"), group, levels)))
    return f"{row['model']} ({apart})" if apart else str(row["model"])


def ranking_by(view: View, scope: RankingScope, field: str, values: Sequence[str] | None = None) -> Ranking:
    """A ranking within each value of a field, or each of these, by relative skill and with intervals."""
    options = scope.options | {"by": [*comma_list(scope.options.get("by")), field], "intervals": True}
    where = scope.where if values is None else scope.where | {field: list(values)}
    return ranking(view, replace(scope, where=where, options=options))


class Calibrations(NamedTuple):
    """The rows of an `answer` of `calibration`, by the entrant's name and the level."""

    of: dict[str, dict[float, Calibration]]
    answer: Answer[Calibration]


def calibration_by_entrant(view: View, scope: RankingScope) -> Calibrations | None:
    """`calibration` of the forecasts that `ranking` scores. None for an output type that has none."""
    if scope.output_type not in (*QUANTILES, *SAMPLES):
        return None
    shared = {name: value for name, value in scope.keywords.items() if name in ScoringOptions.__struct_fields__}
    found = Calibrations({}, calibration(view, **shared))
    for item in found.answer:
        found.of.setdefault(_name(flat_row(item), _group(item.group), with_levels=True), {})[item.level] = item
    return found


def scored_ranking(view: View, scope: RankingScope) -> tuple[Scored, Ranking]:
    """`ranking` with no intervals, and the scores that it rests on."""
    options = ScoreOptions(**scope.keywords)
    relative = options.intervals or scope.baseline is not None
    found = scored(view, options, GROUNDS, compared=relative, baseline=scope.baseline)
    return found, _ranked(scores_of(view, replace(options, intervals=False), found, relative=relative))


def earlier_ranking(view: View, scope: RankingScope, relative: bool) -> Ranking:
    """`ranking` for a scope that was chosen in a later view, and may name what had not yet come.

    It is by `relative` skill if the later ranking is. Until the baseline has a score, that skill has no figure.
    """
    baseline = scope.baseline if relative else None
    try:
        options = replace(ScoreOptions(**scope.keywords), baseline=baseline, intervals=False)
        found = scored(view, options, compared=relative, baseline=baseline)
        if baseline is None or baseline in found.entries["model"]:
            ranked = _ranked(scores_of(view, options, found, relative=relative))
            if ranked.is_relative == relative:
                return ranked
        answer = scores_of(view, replace(options, baseline=None), found, relative=True)
    except BadUsage:
        return Ranking(None, [], Answer([], view.receipt))
    return _ranked(Answer([replace(item, **_NO_SKILL) for item in answer], view.receipt, answer.notes))


def ranking_times(view: View, scope: RankingScope) -> list[int]:
    """When to rank, to show rank over time: calendar times, which stay put as the view moves, then the last change."""
    predictions = view.timeline("prediction").arrivals(["_admitted"], scope.where)["_admitted"]
    outcomes = both_series(view, ["_admitted", "task"]).filter(task=scope.task)["_admitted"]
    start = max(predictions.unique().sort()[0], outcomes.unique().sort()[0])
    changes = pl.concat([predictions, outcomes]).unique().sort()
    changes = changes.filter(changes >= start)
    most = min(max(_PREDICTIONS_TO_SCORE // len(predictions), _FEWEST_TIMES), _MOST_TIMES)
    for period in (1, *_PERIODS):
        ends = ((changes // period + 1) * period - 1).unique().sort()
        if len(ends) <= most:
            break
    return [*(end for end in ends[-most:-1] if end < changes[-1] - period // 2), changes[-1]]


class Pass(NamedTuple):
    """One model is now ahead of another that it trailed or tied with."""

    ahead: Place
    behind: Place


def passes_between(then: Ranking, now: Ranking) -> list[Pass]:
    """From the top of the later ranking down."""
    earlier = {name: place.rank or 0 for name, place in then.ranked.items()}
    return [
        Pass(ahead, behind)
        for ahead, behind in combinations([place for place in now.ranked.values() if place.name in earlier], 2)
        if ahead.group == behind.group and ahead.rank != behind.rank and earlier[ahead.name] >= earlier[behind.name]
    ]
