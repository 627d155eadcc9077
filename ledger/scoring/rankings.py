"""Models in order of their scores on one task and output type, and what changed that order between two views."""

from collections.abc import Sequence
from itertools import combinations, groupby
from typing import Any, NamedTuple

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ledger.asof import Conditions
from ledger.core import Answer, View, flat_row
from ledger.errors import BadUsage
from ledger.projections import Row
from ledger.records import DAY, SECOND
from ledger.scoring.calibration import Calibration, calibration
from ledger.scoring.classification import LabelScore
from ledger.scoring.metrics import QUANTILES, SAMPLES
from ledger.scoring.options import ScoreOptions, ScoringOptions
from ledger.scoring.score import Score, score
from ledger.scoring.scored import ENTRY, HIGHER_IS_BETTER, PRIMARY, scored
from ledger.scoring.truth import both_series

_ENTRANT = ["model", "provider", "group"]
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


class Ranking(NamedTuple):
    """The places by `metric`, such as `wis` or `relative_wis`. It is None until some model has a score."""

    metric: str | None
    places: Sequence[Place]
    answer: Answer[Score | LabelScore]

    @property
    def ranked(self) -> dict[str, Place]:
        """The places that have a rank, by name."""
        return {place.name: place for place in self.places if place.rank}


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
    answer = score(view, **scope.keywords)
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


def calibration_by_entrant(view: View, scope: RankingScope) -> dict[str, dict[float, Calibration]]:
    """`calibration` of the forecasts that `ranking` scores, by the entrant's name and the level."""
    if scope.output_type not in (*QUANTILES, *SAMPLES):
        return {}
    found: dict[str, dict[float, Calibration]] = {}
    shared = {name: value for name, value in scope.keywords.items() if name in ScoringOptions.__struct_fields__}
    for item in calibration(view, **shared):
        found.setdefault(_name(flat_row(item), _group(item.group), with_levels=True), {})[item.level] = item
    return found


def earlier_ranking(view: View, scope: RankingScope) -> Ranking:
    """`ranking` for a scope that was chosen in a later view, and may name what had not yet come."""
    scope = replace(scope, options=scope.options | {"intervals": False})
    if scope.baseline not in entrants(view, scope.task, "prediction", "model"):
        scope = replace(scope, baseline=None)
    try:
        return ranking(view, scope)
    except BadUsage:
        return Ranking(None, [], Answer([], view.receipt))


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


def causes_of(
    before: View, after: View, scope: RankingScope, metric: str, passes: Sequence[Pass], most: int
) -> list[dict[str, float]]:
    """For each pass, the ids of the events that did `most` to turn the gap in mean score, with what each did."""
    models = sorted({place.row["model"] for both in passes for place in both})
    shifts = score_shifts(before, after, metric, scope, models)
    sign, found = -1 if metric in HIGHER_IS_BETTER else 1, []
    for ahead, behind in passes:
        gain = pl.col("shift") * (_is(behind) - _is(ahead)) * sign
        causes = shifts.group_by("cause", maintain_order=True).agg(gain=gain.sum()).filter(pl.col("gain") > 0)
        found.append(dict(causes.sort("gain", "cause", descending=True).head(most).iter_rows()))
    return found


def _is(place: Place) -> pl.Expr:
    entrant = {name: place.row[name] for name in ("model", "provider") if name in place.row} | {"group": place.group}
    return pl.all_horizontal(pl.col(name) == value for name, value in entrant.items()).cast(pl.Int8)


def score_shifts(before: View, after: View, metric: str, scope: RankingScope, models: Sequence[str]) -> pl.DataFrame:
    """A row for each prediction whose score came, went or changed, with its `shift` and the id of its `cause`.

    With m as the earlier mean and n as the later count, the mean moves by the sum of (score - m) / n over the later
    scores, less the same sum over the earlier ones, which is zero. So a model's shifts add up to its whole change.
    """
    options = ScoreOptions(**replace(scope, where=scope.where | {"model": list(models)}).keywords)

    def scores(view: View) -> pl.DataFrame:
        found = scored(view, options, baseline=scope.baseline)
        groups = pl.Series([_group(row["group"]) for row in found.described(Score.__struct_fields__)], dtype=pl.String)
        group = groups.gather(found.frame[ENTRY])
        return found.frame.select("_fact", "model", "provider", "id", "_outcome_id", group=group, score=PRIMARY[metric])

    both = scores(after).join(scores(before), ["_fact", *_ENTRANT], "full", suffix="_before", coalesce=True)
    mean, count = pl.col("score_before").mean().over(_ENTRANT), pl.col("score").count().over(_ENTRANT)
    shift = ((pl.col("score") - mean).fill_null(0) - (pl.col("score_before") - mean).fill_null(0)) / count
    held_before = both_series(before, ["id"])["id"].implode()
    new_outcome = pl.when(~pl.col("_outcome_id").is_in(held_before)).then("_outcome_id")
    new_prediction = pl.when(pl.col("id").ne_missing(pl.col("id_before"))).then(pl.coalesce("id", "id_before"))
    cause = pl.coalesce(new_outcome, new_prediction, "_outcome_id", "_outcome_id_before", "id")
    return both.sort("_fact").select(*_ENTRANT, cause=cause, shift=shift).filter(pl.col("shift") != 0)
