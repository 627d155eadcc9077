"""Each paired prediction's own scores, by its output type."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ledger.asof import Timeline
from ledger.records import Task, thresholds_in_order
from ledger.scoring.pairs import STATUS
from ledger.scoring.scales import Scale
from ledger.scoring.truth import OBSERVED, OBSERVED_LABEL
from ledger.stats import Floats, Scores, scores as rules

METRICS = (
    *("wis", "overprediction", "underprediction", "dispersion", "ae_median", "coverage_50", "coverage_95"),
    *("absolute_error", "squared_error", "brier", "log_score", "crps", "rps", "accuracy", "bias"),
)
QUANTILES, SAMPLES, POINTS = ("quantile", "interval"), ("sample", "members"), ("point", "mean", "median")
# The types that a transform changes. The others give probabilities, which are the same on any scale.
ON_A_SCALE = (*QUANTILES, *SAMPLES, *POINTS)
USUAL_COVERAGE = {"coverage_50": 50.0, "coverage_95": 95.0}
# Why a prediction that has met its outcome breaks the `Rules`. Each is a STATUS.
SET_APART = ("missing_levels", "untransformable")
# Small enough for the working arrays to stay in the processor's cache.
_ROWS_AT_ONCE = 4_096
_VECTORS_AT_ONCE = 40_960


class Rules(NamedTuple):
    """How to score: by the levels and the order of categories that `tasks` declare, and on which scale."""

    tasks: Mapping[str, Task] = {}
    scale: Scale | None = None
    # The percent of each central interval, by the name of its score.
    coverage: Mapping[str, float] = USUAL_COVERAGE


class Batch(NamedTuple):
    """Predictions whose vectors have the same `ids`, and so form a matrix. Their `rows` have a `_row` number."""

    output_type: str
    ids: list[str]
    task: Task | None
    rows: pl.DataFrame
    # The array that each row's `_start` and `_length` point into.
    numbers: Floats

    def predicted(self) -> Floats:
        if self.output_type in POINTS:
            return self.rows["value"].to_numpy()[:, None]
        matrix: Floats = sliding_window_view(self.numbers, self.rows["_length"][0])[self.rows["_start"].to_numpy()]
        return matrix

    @property
    def levels(self) -> Floats:
        return _levels(self.ids)

    @property
    def required(self) -> NDArray[np.bool_] | None:
        """Which of the `levels` are scored. None if the task requires one that is not there."""
        if not (self.task and self.task.quantile_levels and self.output_type == "quantile"):
            return np.ones(len(self.ids), dtype=bool)
        wanted, levels = set(_levels(self.task.quantile_levels).tolist()), self.levels.tolist()
        return np.array([level in wanted for level in levels]) if wanted.issubset(levels) else None


def _levels(given: Sequence[str | float]) -> Floats:
    return np.array(given, dtype=np.float64).round(9)


def with_metrics(paired: pl.DataFrame, timeline: Timeline | None = None, how: Rules = Rules()) -> pl.DataFrame:  # noqa: B008
    """`paired` with a column `_wis` and so on for each metric. A pair that no metric fits becomes `unscorable`.

    A prediction's vector is its `_values`, or else what the `timeline` has at its position.
    """
    columns: Scores = {}
    fits = np.zeros(paired.height, dtype=bool)
    apart = {reason: np.zeros(paired.height, dtype=bool) for reason in SET_APART}
    for batch in batches(paired, how.tasks, timeline):
        at = batch.rows["_row"].to_numpy()
        if batch.output_type not in ON_A_SCALE:
            scores = _scores_of_chances(batch)
        elif batch.required is None:
            apart["missing_levels"][at] = True
            continue
        else:
            scores, apart["untransformable"][at] = _scores_on_a_scale(batch, how)
        for name, values in scores.items():
            if name not in columns:
                # NaN, made by polars so that it takes the memory that pairing has just freed.
                columns[name] = pl.repeat(None, paired.height, dtype=pl.Float64, eager=True).to_numpy(writable=True)
            columns[name][at] = values
        if scores:
            fits[at] = ~np.isnan(list(scores.values())).all(axis=0)
    for reason, marked in apart.items():
        if marked.any():
            paired = paired.with_columns(
                pl.when(pl.Series(marked)).then(pl.lit(reason)).otherwise(STATUS).alias(STATUS)
            )
    absent = [name for name in dict.fromkeys((*METRICS, *how.coverage)) if name not in columns]
    return unscorable_unless(paired, pl.lit(pl.Series(fits))).with_columns(
        *(pl.Series(f"_{name}", values, nan_to_null=True) for name, values in columns.items()),
        *(pl.lit(None, pl.Float64).alias(f"_{name}") for name in absent),
    )


def unscorable_unless(paired: pl.DataFrame, has_score: pl.Expr) -> pl.DataFrame:
    """`paired`, where those that are `scored` but have no score are `unscorable`."""
    unfit = (pl.col(STATUS) == "scored") & ~has_score
    if not paired.select(unfit.any()).item():
        return paired
    return paired.with_columns(pl.when(unfit).then(pl.lit("unscorable")).otherwise(STATUS).alias(STATUS))


def batches(paired: pl.DataFrame, tasks: Mapping[str, Task], timeline: Timeline | None) -> Iterator[Batch]:
    """The pairs that are `scored`. Their vectors are loaded a few at a time, in the order that they are stored in."""
    rows = (paired[STATUS] == "scored").arg_true()
    if timeline:
        rows = rows.gather(paired["position"].gather(rows).arg_sort())
    payload = ("output_type", "_ids", "value", "label", OBSERVED, OBSERVED_LABEL, *(["task"] if tasks else ()))
    runs = [rows.slice(start, _VECTORS_AT_ONCE) for start in range(0, len(rows), _VECTORS_AT_ONCE)]
    given = (paired["_values"].gather(at) for at in runs)
    loaded = timeline.vectors(paired["position"].gather(rows), _VECTORS_AT_ONCE) if timeline else given
    for at, vectors in zip(runs, loaded, strict=True):
        lengths = vectors.list.len().fill_null(0).cast(pl.Int64)
        numbers = vectors.explode(empty_as_null=False, keep_nulls=False).to_numpy()
        scored = paired.select(payload)[at].with_columns(_row=at, _start=lengths.cum_sum() - lengths, _length=lengths)
        yield from _alike(scored.sort("_row"), tasks, numbers)


def _alike(scored: pl.DataFrame, tasks: Mapping[str, Task], numbers: Floats) -> Iterator[Batch]:
    """Samples need only the same length to share a batch."""
    scored = scored.with_columns(pl.when(~pl.col("output_type").is_in(SAMPLES)).then("_ids"))
    # Neighbours are mostly alike, and comparing them is cheaper than hashing each one's ids.
    runs = scored.with_columns(_run=pl.struct("output_type", "_length", "_ids").rle_id())
    shapes = runs.unique("_run", maintain_order=True).select("output_type", "_length", "_ids")
    kinds: dict[tuple[str, int, str | None], int] = {}
    kind_of_run = pl.Series([kinds.setdefault(shape, len(kinds)) for shape in shapes.iter_rows()], dtype=pl.Int64)
    by_kind = (
        scored.drop("output_type", "_ids").with_columns(_kind=kind_of_run.gather(runs["_run"])).partition_by("_kind")
    )
    for (output_type, _, text), rows in zip(kinds, by_kind, strict=True):
        is_mixed = tasks and (rows["task"] != rows["task"][0]).any()
        for of_task in rows.partition_by("task") if is_mixed else [rows]:
            task = tasks.get(of_task["task"][0]) if tasks else None
            for part in of_task.iter_slices(_ROWS_AT_ONCE):
                yield Batch(output_type, msgspec.json.decode(text) if text else [], task, part, numbers)


def _scores_on_a_scale(batch: Batch, how: Rules) -> tuple[Scores, NDArray[np.bool_]]:
    """The scores, and which predictions have none because the scale has no place for them or for their outcome."""
    given, outcome = batch.predicted(), batch.rows[OBSERVED].to_numpy()
    required = batch.required
    counted = given if required is None or required.all() else given[:, required]
    predicted, observed, outside = counted, outcome, np.zeros(len(outcome), dtype=bool)
    if scale := how.scale:
        predicted, observed = scale.of(counted), scale.of(outcome)
        outside = (scale.lacks(counted).any(axis=1) | scale.lacks(outcome)) & ~np.isnan(outcome)
    if batch.output_type in POINTS:
        return rules.point_scores(predicted[:, 0], observed), outside
    if batch.output_type in QUANTILES:
        scores = rules.quantile_scores(batch.levels[required], predicted, observed)
        quantiles = rules.at_levels(batch.levels, given)
    else:
        below, at_or_below = rules.sample_pit(given, outcome)
        scores = {"crps": rules.sample_crps(predicted, observed), "bias": 1 - below - at_or_below}
        levels = np.array([0.5, *(end for percent in how.coverage.values() for end in rules.interval_ends(percent))])
        quantiles = rules.at_levels(levels, rules.sample_quantiles(given, levels))
        outcome = np.where(np.isnan(below), np.nan, outcome)
    if 0.5 in quantiles:
        scores["ae_median"] = np.abs((scale.of(quantiles[0.5]) if scale else quantiles[0.5]) - observed)
    # An interval holds its outcome on every scale or on none.
    scores |= rules.coverages(quantiles, outcome, how.coverage)
    return _only_where(~np.isnan(outcome) & ~outside, scores), outside


def _scores_of_chances(batch: Batch) -> Scores:
    rows = batch.rows
    match batch.output_type:
        case "probability":
            return rules.binary_scores(rows["value"].to_numpy(), rows[OBSERVED].to_numpy())
        case "label":
            return {"accuracy": (rows["label"] == rows[OBSERVED_LABEL]).cast(pl.Float64).to_numpy()}
        case "cdf":
            return _cdf_scores(batch.ids, batch.predicted(), rows)
    probabilities, category = batch.predicted(), _category(batch.ids, rows)
    known = (category >= 0) | rows[OBSERVED_LABEL].is_not_null().to_numpy()
    scores = _only_where(known, rules.categorical_scores(probabilities, category))
    if batch.task and batch.task.categories:
        scores |= _ordinal_scores(list(batch.task.categories), batch.ids, probabilities, rows)
    return scores


def _ordinal_scores(order: list[str], ids: list[str], probabilities: Floats, rows: pl.DataFrame) -> Scores:
    """A category that a prediction leaves out has no chance. One that is not in the `order` has no place."""
    if not set(ids) <= set(order):
        return {}
    in_order = np.zeros((len(probabilities), len(order)))
    in_order[:, [order.index(name) for name in ids]] = probabilities
    category = _category(order, rows)
    score = rules.ranked_probability_score(in_order.cumsum(axis=1), category[:, None] <= np.arange(len(order)))
    return _only_where(category >= 0, {"rps": score})


def _numbers(ids: list[str]) -> Floats:
    return pl.Series(ids, dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()


def _category(ids: list[str], rows: pl.DataFrame) -> NDArray[np.int64]:
    """The column of the category that happened, by its label or else by its value. -1 if it has none."""
    column = rows[OBSERVED_LABEL].replace_strict(ids, range(len(ids)), default=-1, return_dtype=pl.Int64)
    by_label = column.fill_null(-1).to_numpy()
    equal = rows[OBSERVED].to_numpy()[:, None] == _numbers(ids)
    return np.where((by_label < 0) & equal.any(axis=1), equal.argmax(axis=1), by_label)


def _cdf_scores(ids: list[str], cumulative: Floats, rows: pl.DataFrame) -> Scores:
    """An outcome is placed among the thresholds by its value, or by a label that is one of them."""
    thresholds = _numbers(ids)
    observed = rows[OBSERVED].fill_null(rows[OBSERVED_LABEL].cast(pl.Float64, strict=False)).to_numpy()
    if np.isnan(thresholds).any():
        thresholds = np.array([thresholds_in_order(ids).index(name) for name in ids], dtype=np.float64)
        category = _category(ids, rows)
        observed = np.where(category >= 0, thresholds[category], np.where(np.isposinf(observed), np.inf, np.nan))
    score = rules.ranked_probability_score(cumulative, observed[:, None] <= thresholds)
    return _only_where(~np.isnan(observed), {"rps": score})


def _only_where(applies: NDArray[np.bool_], scores: Scores) -> Scores:
    return scores if applies.all() else {name: np.where(applies, values, np.nan) for name, values in scores.items()}
