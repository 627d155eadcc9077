"""`score` and `confusion`: mean scores by model, with a count of every prediction that is not in them."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import polars as pl
from msgspec import Struct

from ledger.asof import conditions_of
from ledger.core import Answer, View
from ledger.errors import BadUsage, counted, listing
from ledger.options import about, takes
from ledger.records import Task
from ledger.scoring.classification import Confusion, LabelScore, Responses, label_tasks
from ledger.scoring.disclaimers import disclaimer_notes
from ledger.scoring.metrics import METRICS
from ledger.scoring.pairs import NOT_SCORED, STATUS
from ledger.scoring.scored import (
    ENTRY,
    HIGHER_IS_BETTER,
    SHOWN,
    GroupOptions,
    Scored,
    ScoringOptions,
    check_baseline,
    scored,
)
from ledger.scoring.timeliness import UNVERIFIED
from ledger.scoring.truth import BY_ORACLE, IN_OTHER, Truth
from ledger.stats import Floats, relative_skill
from ledger.tables import twin_notes

# Models are ranked by the first of these that they have.
RANKED_BY = ("relative_wis", "wis", "crps", "rps", "brier", "mae", "accuracy")
UNSCORED = (*NOT_SCORED, "unverified", "pending_in_other")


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
    # For a hub's task: the series that graded it, and how many of the `pending` the other series has a value for.
    truth: Truth | None = None
    pending_in_other: int = 0


class ScoreOptions(ScoringOptions, frozen=True, kw_only=True):
    baseline: Annotated[str | None, about("Add `relative_wis`, scaled so that this model has 1.", "MODEL")] = None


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
    """The best score in each group comes first."""
    baseline = options.baseline
    found = scored(view, options, compared=baseline is not None)
    scope, fields, notes = found.scope, found.fields, found.notes
    if baseline is not None and baseline not in found.entries["model"]:
        check_baseline(view, baseline)
        notes.append(f"The baseline, {baseline}, has no prediction among these, so there is no relative skill")
    table = _means(found, baseline).filter(found.entries[SHOWN])
    of_hubs = [task.task for task in view.declarations(Task) if task.case_fields]
    has_series = pl.col("task").is_in(of_hubs) | (options.truth is not None)
    truth = pl.when(pl.col("truth") > 0).then(pl.lit("oracle")).when(has_series).then(pl.lit("time-series"))
    table = table.with_columns(truth=truth)
    notes += _truth_notes(table) if options.truth or "oracle" in view.types() else ()
    ranking = pl.coalesce(-pl.col(name) if name in HIGHER_IS_BETTER else name for name in RANKED_BY)
    names = {name: f"by.{name}" if name in Score.__struct_fields__ else name for name in fields}
    table = table.sort(*map(_by, scope), ranking, "model", nulls_last=True, maintain_order=True)
    rows = [Score(group={names[name]: row.pop(f"_by_{name}") for name in fields}, **row) for row in table.to_dicts()]
    return Answer(rows, view.receipt, notes, ["model", *names.values(), *Score.__struct_fields__[2:]])


def _by(name: str) -> str:
    """A user's field is kept apart from a score of the same name."""
    return name if name in ("model", "task", "output_type") else f"_by_{name}"


def _means(found: Scored, baseline: str | None) -> pl.DataFrame:
    keys, groups, scored = [*found.scope, *found.entrant], found.entries, found.frame
    group, counts = scored[ENTRY].to_numpy(), scored[STATUS] == "scored"

    def total(values: pl.Series) -> Floats:
        # In row order, unlike a parallel group-by, so that the same receipt gives the same last digit.
        numbers = values.cast(pl.Float64).to_numpy()
        present = np.where(np.isnan(numbers), 0, numbers) if values.has_nulls() else numbers
        return np.bincount(group, present, groups.height).astype(np.float64)

    marks = {name: scored[STATUS] == name for name in NOT_SCORED}
    marks["unverified"], marks["truth"] = counts & scored[UNVERIFIED], scored[BY_ORACLE]
    marks["pending_in_other"] = marks["pending"] & scored[IN_OTHER]
    n = total(counts)
    columns = {"n": n} | {name: total(marked) if marked.any() else 0 * n for name, marked in marks.items()}
    means = {}
    for name in METRICS:
        values = scored[f"_{name}"]
        means[name] = np.full(groups.height, np.nan)
        if values.count():
            have_it = n if values.count() == n.sum() else total(values.is_not_null())
            np.divide(total(values), n, out=means[name], where=(have_it == n) & (n > 0))
    means["mae"], means["rmse"] = means.pop("absolute_error"), np.sqrt(means.pop("squared_error"))
    means["relative_wis"] = _relative_wis(found, baseline)
    return groups.select(pl.col(name).alias(_by(name)) for name in keys).with_columns(
        *(pl.Series(name, values).cast(pl.Int64) for name, values in columns.items()),
        *(pl.Series(name, values, nan_to_null=True) for name, values in means.items()),
    )


def _relative_wis(found: Scored, baseline: str | None) -> Floats:
    relative = np.full(found.entries.height, np.nan)
    is_baseline = (found.entries["model"] == baseline).to_numpy() if baseline else None
    for contest in found.contests() if is_baseline is not None else ():
        if contest.metric == "wis" and (at := np.flatnonzero(is_baseline[contest.entries])).size == 1:
            relative[contest.entries] = relative_skill(contest.scores, int(at[0]))
    return relative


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
