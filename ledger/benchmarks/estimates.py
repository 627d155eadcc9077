"""Values, intervals and paired tests, from items."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from hashlib import sha256

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ledger.benchmarks.batches import Sides, each_once
from ledger.benchmarks.items import FROM_LABELS, Blend, Items, Label
from ledger.benchmarks.result import Method, Reference, Result
from ledger.stats import (
    METRICS,
    REPLICATES,
    Counts,
    Floats,
    Interval,
    label_counts,
    paired_p_values,
    percentile_interval,
    resampled_sums,
    unit_sums,
)
from ledger.store import digest_of


class Estimate(Struct, frozen=True):
    """`units` is how many items or clusters were resampled."""

    value: float
    lower: float | None
    upper: float | None
    method: Method | None
    units: int
    p: float | None = None


class _Statistic:
    """The value of some items, or its difference from that of the same items in `minus`, as a function of sums."""

    def __init__(self, items: Items, minus: Items | None = None) -> None:
        if minus and items.aggregation == "mean":
            items, minus = replace(items, scores=np.subtract(items.scores or [], minus.scores or [])), None
        self.items, self.is_difference = items, minus is not None
        sides = [items, minus] if minus else [items]
        self.columns = np.hstack([_columns(side, sides) for side in sides])
        self.subtask: Counts | None
        names, self.subtask = np.unique(items.subtasks, return_inverse=True) if items.subtasks else ([""], None)
        self.sizes = np.array([len(items)]) if self.subtask is None else np.bincount(self.subtask)
        self.shares = np.array([items.shares[name] for name in names]) if items.shares else self.sizes

    @cached_property
    def totals(self) -> Floats:
        parts = [self.columns] if self.subtask is None else unit_sums(self.columns, None, self.subtask)
        return np.array([np.sort(part, axis=0).sum(axis=0) for part in parts])

    @property
    def terms(self) -> "list[tuple[float, _Statistic]]":
        return [(1, self)]

    @cached_property
    def value(self) -> float:
        return float(self.of(self.totals[None])[0])

    def of(self, sums: Floats) -> Floats:
        """From sums of shape (replicates, subtasks × columns), in any layout that flattens to that."""
        sums = sums.reshape(len(sums), len(self.sizes), -1)
        if not self.is_difference:
            return self._side(sums)
        first, second = np.split(sums, 2, axis=-1)
        return self._side(first) - self._side(second)

    def _side(self, sums: Floats) -> Floats:
        values = sums[..., 0] / self.sizes if sums.shape[-1] == 1 else METRICS[self.items.aggregation](sums)
        if len(self.sizes) == 1:
            return values[:, 0]
        # A replicate of clusters that span subtasks can miss a subtask.
        shares = np.where(np.isnan(values) & np.isfinite(sums).all(axis=-1), 0, self.shares)
        return np.asarray(np.where(shares > 0, values * shares, 0).sum(axis=-1) / shares.sum(axis=-1))

    def _side_by_side(self, columns: Floats) -> Floats:
        """Each subtask in columns of its own."""
        if self.subtask is None:
            return columns
        spread = np.zeros((len(columns), len(self.sizes), columns.shape[1]))
        spread[np.arange(len(columns)), self.subtask] = columns
        return spread.reshape(len(columns), -1)

    def units(self) -> list[Floats]:
        clusters, subtasks = self.items.clusters, self.items.subtasks
        if clusters and subtasks and len(set(zip(clusters, subtasks, strict=True))) > len(set(clusters)):
            return unit_sums(self._side_by_side(self.columns), clusters)
        return unit_sums(self.columns, clusters, self.subtask)

    def swaps(self) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The differences that a permutation gives a sign to, and the statistic of their sums."""
        if not self.is_difference:
            weight = 1 if self.subtask is None else (self.shares / self.sizes)[self.subtask, None]
            return unit_sums(self.columns[:, :1] * weight, self.items.clusters)[0], lambda sums: sums[:, 0]
        middle = np.add(*np.split(self.totals, 2, axis=-1)) / 2

        def statistic(sums: Floats) -> Floats:
            half = sums.reshape(len(sums), *middle.shape) / 2
            return self._side(middle + half) - self._side(middle - half)

        differences = self._side_by_side(np.subtract(*np.split(self.columns, 2, axis=-1)))
        return unit_sums(differences, self.items.clusters)[0], statistic


class _Sum:
    """The statistic of a blend."""

    def __init__(self, blend: Blend) -> None:
        self.terms = [(term.weight, _Statistic(term.items, term.minus)) for term in blend.terms]
        self.value = sum(weight * term.value for weight, term in self.terms)

    def swaps(self) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The terms that are means share the first column. Each of the others has columns of its own."""
        placed, others, width = [], [], 1
        for weight, term in self.terms:
            differences, of_sums = term.swaps()
            if term.is_difference:
                placed.append((width, differences))
                others.append((weight, of_sums, slice(width, width + differences.shape[1])))
                width += differences.shape[1]
            else:
                placed.append((0, differences * weight / term.shares.sum()))

        def statistic(sums: Floats) -> Floats:
            return np.asarray(sums[:, 0] + sum(weight * of_sums(sums[:, own]) for weight, of_sums, own in others))

        rows = [np.pad(block, ((0, 0), (start, width - start - block.shape[1]))) for start, block in placed]
        return np.vstack(rows), statistic


def _statistic(items: Items | Blend, minus: Items | None = None) -> _Statistic | _Sum:
    return _Sum(items) if isinstance(items, Blend) else _Statistic(items, minus)


def _columns(items: Items, sides: Sequence[Items]) -> Floats:
    if items.aggregation in FROM_LABELS:
        given = (label for side in sides for label in (*(side.gold or ()), *(side.predicted or ())))
        labels = ["1"] if items.aggregation == "f1" else sorted({name for label in given for name in _set(label)})
        gold, predicted = ([_set(label) for label in column or ()] for column in (items.gold, items.predicted))
        return label_counts(gold, predicted, labels or [""])
    if items.aggregation == "mean" and not items.clusters:
        return np.asarray(items.scores, float)[:, None]
    weights = items.weights if items.aggregation != "mean" else None
    return np.column_stack([np.asarray(items.scores, float), weights or np.ones(len(items))])


def _set(label: Label) -> list[str]:
    return label if isinstance(label, list) else [label or ""]


@np.errstate(all="ignore")
def value_of(items: Items) -> float:
    """The value that items give, by their aggregation."""
    return _Statistic(items).value


@np.errstate(all="ignore")
def estimate(samples: Sequence[Items | Blend]) -> list[Estimate]:
    """Each one's value and 95% interval. Give many at once: those of one size share their draws."""
    return _estimates([_statistic(items) for items in samples])


def estimate_differences(pairs: Sequence[Sides], *, far_tail: bool = False) -> list[Estimate]:
    """For items that are paired row by row: the first minus the second, its paired interval and its p-value.

    With no second, the scores of the first are already differences. `far_tail` is that of `paired_p_values`.
    """
    return each_once(partial(_differences, far_tail=far_tail), pairs)


@np.errstate(all="ignore")
def _differences(pairs: Sequence[Sides], *, far_tail: bool) -> list[Estimate]:
    statistics = [_statistic(*pair) for pair in pairs]
    p_values = paired_p_values([statistic.swaps() for statistic in statistics], far_tail=far_tail)
    return [replace(found, p=p) for found, p in zip(_estimates(statistics), p_values, strict=True)]


def signed_tests(pairs: Sequence[Sides]) -> list[tuple[float, float]]:
    """The values and p-values of `estimate_differences`, fine enough for large families. Intervals would cost more."""
    return each_once(_signed_tests, pairs)


@np.errstate(all="ignore")
def _signed_tests(pairs: Sequence[Sides]) -> list[tuple[float, float]]:
    statistics = [_statistic(*pair) for pair in pairs]
    values = [statistic.value for statistic in statistics]
    p_values = paired_p_values([statistic.swaps() for statistic in statistics], far_tail=True)
    return list(zip(values, p_values, strict=True))


def _estimates(statistics: Sequence[_Statistic | _Sum]) -> list[Estimate]:
    units = [[term.units() for _, term in statistic.terms] for statistic in statistics]
    finite = (own for own, statistic in zip(units, statistics, strict=True) if math.isfinite(statistic.value))
    sums = resampled_sums([parts for own in finite for parts in own])
    found = []
    for statistic, own in zip(statistics, units, strict=True):
        value, terms, interval = statistic.value, statistic.terms, None
        if math.isfinite(value):
            drawn = [weight * term.of(next(sums))[_shuffle(at)] for at, (weight, term) in enumerate(terms)]
            interval = percentile_interval(np.sum(drawn, axis=0))
        has_clusters = any(term.items.clusters for _, term in terms)
        method: Method = "paired_cluster_bootstrap" if has_clusters else "paired_bootstrap"
        count = sum(len(part) for parts in own for part in parts)
        found.append(Estimate(value, *_around(value, interval), method if interval else None, count))
    return found


@cache
def _shuffle(term: int) -> Counts | slice:
    """Terms share their draws, for speed. Each takes the replicates in its own order, which makes them independent."""
    return np.random.default_rng(term).permutation(REPLICATES) if term else slice(None)


def _around(value: float, interval: Interval | None) -> tuple[float | None, float | None]:
    """An end that differs from the value only by rounding is the value."""
    if interval is None:
        return None, None
    lower, upper = (value if math.isclose(end, value, rel_tol=1e-9, abs_tol=1e-13) else end for end in interval)
    return lower, upper


def scored(results: Sequence[Result], samples: Sequence[Items]) -> list[Result]:
    """Each result with the value, interval, count, baselines and digests that its items give."""
    filled = []
    for result, items, found in zip(results, samples, estimate(samples), strict=True):
        result = replace(
            with_items(result, items),
            state="ok",
            cause=None,
            value=found.value,
            lower=found.lower,
            upper=found.upper,
            method=found.method,
            n_scored=len(items),
            samples="complete",
            reported=None,
            recomputed=None,
            stderr=None,
            ids_sha256=items.ids_sha256(),
            reference=_reference(result, items),
        )
        filled.append(result if math.isfinite(found.value) else result.without_finite_value(found.value))
    return filled


def with_items(result: Result, items: Items) -> Result:
    """The result with the digests and subtasks of these items."""
    content = items.encode()
    subtasks = tuple(dict.fromkeys(items.subtasks or ()))
    return replace(result, items=digest_of(content), items_sha256=sha256(content).hexdigest(), subtasks=subtasks)


def _reference(result: Result, items: Items) -> Reference | None:
    """Chance, the majority class's score, the commonest prediction's share, and whether it is the only one."""
    scale = 100 if result.unit == "percent" else 1
    # Guessing has a known score only where items are right or wrong.
    is_share = items.aggregation == "mean" and all(0 <= score <= scale for score in items.scores or ())
    if items.aggregation not in FROM_LABELS and not (is_share and result.higher_is_better is not False):
        return None
    chance = majority = share = None
    if items.options and items.aggregation == "mean":
        chance = scale * value_of(replace(items, scores=[1 / count for count in items.options]))
    gold, predicted = items.gold or [], items.predicted or []
    single = all(isinstance(label, str) for label in gold)
    # Free-text answers are no classes.
    if gold and single and (items.options or items.aggregation in FROM_LABELS or len(set(gold)) ** 2 <= len(gold)):
        commonest = min(Counter(map(str, gold)).items(), key=lambda pair: (-pair[1], pair[0]))[0]
        scores = [scale * (label == commonest) for label in gold]
        majority = value_of(replace(items, scores=scores, predicted=[commonest] * len(items)))
    if predicted and (majority is not None or items.options):
        share = max(Counter(map(str, predicted)).values()) / len(items)
    if chance is None and majority is None and share is None:
        return None
    return Reference(chance, majority, share, None if share is None else share == 1)
