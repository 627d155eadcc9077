"""`score` and `confusion`: mean scores by model, with a count of every prediction that is not in them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from ledger.asof import conditions_of
from ledger.core import Answer, View
from ledger.errors import BadUsage, counted, listing
from ledger.options import Names, spelled, takes
from ledger.scoring.classification import Confusion, LabelScore, Responses, label_tasks
from ledger.scoring.disclaimers import disclaimer_notes
from ledger.scoring.metrics import METRICS, ON_A_SCALE, SET_APART, USUAL_COVERAGE
from ledger.scoring.options import GroupOptions, ScoreOptions, Truth
from ledger.scoring.pairs import IS_LATE, NOT_SCORED, STATUS
from ledger.scoring.rounds import with_unknown_deadlines
from ledger.scoring.scored import ENTRY, HIGHER_IS_BETTER, METRIC, PRIMARY, SCOPE, SHOWN, Scored, scored
from ledger.scoring.standings import Rank, ranks_of, scored_by_round
from ledger.scoring.timeliness import UNVERIFIED
from ledger.scoring.truth import BY_ORACLE, IN_OTHER
from ledger.stats import Floats
from ledger.tables import twin_notes

UNSCORED = (*NOT_SCORED, *SET_APART, "late", "unverified", "pending_in_other")
_INTERVALS = {
    **dict.fromkeys(("relative_skill_lower", "relative_skill_upper"), pl.Float64),
    **dict.fromkeys(("rank_lower", "rank_upper", "rounds"), pl.Int64),
}


class Score(Struct, frozen=True, kw_only=True):
    """One model's mean scores over `n` predictions. A mean is None unless all `n` have that score."""

    model: str
    group: dict[str, Any]
    task: str
    output_type: str
    n: int
    wis: float | None
    overprediction: float | None
    underprediction: float | None
    dispersion: float | None
    ae_median: float | None
    coverage_50: float | None
    coverage_95: float | None
    relative_wis: float | None = None
    mae: float | None
    rmse: float | None
    brier: float | None
    log_score: float | None
    crps: float | None
    rps: float | None
    accuracy: float | None
    # Predictions that are not among the `n`.
    pending: int
    outcome_missing: int
    outcome_withdrawn: int
    abstained: int
    failed: int
    hindsight: int
    unscorable: int
    # Those among the `n` whose clock is too weak to show that they came before the outcome.
    unverified: int
    # Those that came after their deadline and before their cutoff: among the `n`, unless `eligible` is "deadline".
    # None where the deadlines are unknown.
    late: int | None = 0
    # For a hub's task: the series that graded it, and how many of the `pending` the other series has a value for.
    truth: Truth | None = None
    pending_in_other: int = 0
    # Not among the `n` either: they lack a required quantile level, or have no place on the scale of `transform`.
    missing_levels: int = 0
    untransformable: int = 0
    mse: float | None = None
    bias: float | None = None
    # Further coverage that was asked for, such as `coverage_80`. Each is a column of a flat row.
    coverages: dict[str, float | None] = {}
    # The name of the primary score, and with a baseline the skill by that score and its rank.
    metric: str | None = None
    relative_skill: float | None = None
    rank: int | None = None
    transform: str | None = None
    # The quantile levels, where a task has several sets of them. Rows with different sets are not comparable.
    levels: str | None = None
    # With `intervals`: 95% intervals, and the number of rounds that they rest on.
    relative_skill_lower: float | None = None
    relative_skill_upper: float | None = None
    rank_lower: int | None = None
    rank_upper: int | None = None
    rounds: int | None = None


@takes(ScoreOptions)
def score(view: View, options: ScoreOptions) -> Answer[Score | LabelScore]:
    """Score the view's predictions against outcomes, by model.

    Tasks and output types are never pooled. A task that declares its labels gives a `LabelScore` for each unit.
    """
    means = _mean_scores(view, options)
    notes = [*means.notes, *disclaimer_notes(view, (row.task for row in means))]
    notes += twin_notes("model", (row.model for row in means)) + twin_notes("task", (row.task for row in means))
    tasks = label_tasks(view)
    others = [row for row in means if row.task not in tasks or row.output_type != "label"]
    if len(others) == len(means):
        return Answer(others, view.receipt, notes, means.table()[0])
    responses = Responses(view, options, conditions_of(options.where), options.by)
    return Answer([*others, *responses.scores()], view.receipt, list(dict.fromkeys((*notes, *responses.notes))))


@takes(GroupOptions)
def confusion(view: View, options: GroupOptions) -> Answer[Confusion]:
    """The confusion table of each task that declares its labels, a row for each cell, graded as `score` grades."""
    if not label_tasks(view):
        raise BadUsage("a confusion table needs a task record that declares its `labels`")
    return Responses(view, options, conditions_of(options.where), options.by).confusion()


def _mean_scores(view: View, options: ScoreOptions) -> Answer[Score]:
    baseline, coverage = options.baseline, USUAL_COVERAGE | coverage_columns(options.coverage)
    if options.intervals:
        return scores_of(view, options, scored_by_round(view, options, baseline, coverage))
    found = scored(view, options, compared=baseline is not None, baseline=baseline, coverage=coverage)
    return scores_of(view, options, found)


def scores_of(view: View, options: ScoreOptions, found: Scored, *, relative: bool = False) -> Answer[Score]:
    """The entries that are shown. In each scope the best comes first, and those with no figure last.

    They are ranked by `relative` skill also where the options would not have that.
    """
    notes = list(found.notes)
    table = _means(found).hstack(found.entries.select(ENTRY, SCOPE, SHOWN, "task", "output_type", metric=METRIC))
    table = _in_order(table.hstack(_standings(view, found, options, notes, relative))).filter(SHOWN)
    of_hubs = [task.task for task in found.rules.tasks.values() if task.case_fields]
    has_series = pl.col("task").is_in(of_hubs) | (options.truth is not None)
    scale = found.rules.scale
    table = table.with_columns(
        truth=pl.when(pl.col("truth") > 0).then(pl.lit("oracle")).when(has_series).then(pl.lit("time-series")),
        late=pl.when(~pl.col("task").is_in(with_unknown_deadlines(found.rules.tasks))).then("late"),
        relative_wis=pl.when(pl.col("metric") == "wis").then("relative_skill"),
        transform=pl.when(pl.col("output_type").is_in(ON_A_SCALE)).then(pl.lit(scale and scale.name, pl.String)),
    )
    notes += _truth_notes(table) if options.truth or "oracle" in view.types() else ()
    if lacking := [name for name in coverage_columns(options.coverage) if table["n"].sum() and not table[name].count()]:
        notes.append(
            f"No model gives both ends of the interval in all its forecasts, so there is no {listing(lacking)}"
        )

    further = [name for name in found.rules.coverage if name not in USUAL_COVERAGE]
    own = [column for name in Score.__struct_fields__[2:] for column in (further if name == "coverages" else [name])]
    own = [name for name in own if options.intervals or name not in _INTERVALS]
    taken = [*Score.__struct_fields__, *further]
    described = found.described(taken)
    rows = [
        Score(**described[row.pop(ENTRY)], coverages={name: row.pop(name) for name in further}, **row)
        for row in table.drop(SCOPE, SHOWN, "task", "output_type").to_dicts()
    ]
    return Answer(rows, view.receipt, notes, ["model", *found.group_columns(taken), *own])


def coverage_columns(given: Names) -> dict[str, float]:
    """Each interval by the name of its column. 0.8 and 80% both mean 80."""
    percents = {}
    for text in given:
        try:
            percent = float(text.removesuffix("%"))
        except ValueError:
            percent = 0
        percent = round(100 * percent, 9) if percent < 1 and not text.endswith("%") else percent
        if not 0 < percent <= 100:
            raise BadUsage(f"{spelled('coverage')}: {text!r} is not a percent above 0 and up to 100, such as 80")
        percents[f"coverage_{percent:g}"] = percent
    return percents


def _means(found: Scored) -> pl.DataFrame:
    """A row for each entry, with its counts and its mean scores."""
    frame, entries = found.frame, found.entries.height
    entry, counts = frame[ENTRY].to_numpy(), frame[STATUS] == "scored"

    def total(values: pl.Series) -> Floats:
        # In row order, unlike a parallel group-by, so that the same receipt gives the same last digit.
        return np.bincount(entry, values.cast(pl.Float64).fill_null(0).to_numpy(), entries).astype(np.float64)

    marks = {name: frame[STATUS] == name for name in (*NOT_SCORED, *SET_APART)}
    marks["late"] = frame.select(IS_LATE).to_series()
    marks["unverified"], marks["truth"] = counts & frame[UNVERIFIED], frame[BY_ORACLE]
    marks["pending_in_other"] = marks["pending"] & frame[IN_OTHER]
    n = total(counts)
    columns = {"n": n} | {name: total(marked) if marked.any() else 0 * n for name, marked in marks.items()}
    means = {}
    for name in dict.fromkeys((*METRICS, *found.rules.coverage)):
        values = frame[f"_{name}"]
        means[name] = np.full(entries, np.nan)
        if values.count():
            have_it = n if values.count() == n.sum() else total(values.is_not_null())
            np.divide(total(values), n, out=means[name], where=(have_it == n) & (n > 0))
    means["mae"], means["mse"] = means.pop("absolute_error"), means.pop("squared_error")
    means["rmse"] = np.sqrt(means["mse"])
    return pl.DataFrame(
        [
            *(pl.Series(name, values).cast(pl.Int64) for name, values in columns.items()),
            *(pl.Series(name, values, nan_to_null=True) for name, values in means.items()),
        ]
    )


def _standings(view: View, found: Scored, options: ScoreOptions, notes: list[str], relative: bool) -> pl.DataFrame:
    """Only relative skill gives a rank, since mean scores may rest on different cases."""
    ranks: dict[int, Rank] = {}
    if relative or options.baseline is not None or options.intervals:
        ranks, remarks = ranks_of(view, found, options.baseline, intervals=options.intervals)
        notes += remarks
    ranked = {entry: rank for entry, rank in ranks.items() if rank.relative_skill is not None}
    types = {"relative_skill": pl.Float64, "rank": pl.Int64} | _INTERVALS
    columns = {name: [getattr(ranked.get(entry), name, None) for entry in found.entries[ENTRY]] for name in types}
    return pl.DataFrame(columns, types)


def _in_order(table: pl.DataFrame) -> pl.DataFrame:
    sign = pl.when(pl.col("metric").is_in(HIGHER_IS_BETTER)).then(-1).otherwise(1)
    mean = pl.coalesce(pl.when(pl.col("metric") == name).then(name) for name in PRIMARY)
    return table.sort(SCOPE, "rank", sign * mean, ENTRY, nulls_last=True)


def _truth_notes(scores: pl.DataFrame) -> Iterator[str]:
    names = {"oracle": "oracle output", "time-series": "the time series"}
    for (truth, name), other in zip(names.items(), reversed(names), strict=True):
        rows = scores.filter(truth=truth)
        if rows.height:
            note = f"Graded against {name}: {listing(rows['task'].unique().sort().to_list())}"
            if waiting := int(rows["pending_in_other"].sum()):
                note += f". {names[other].capitalize()} has a value for {counted(waiting, 'pending prediction')}"
                note += f", and --truth {other} grades against it"
            yield note
