"""Statistics of one scheme's samples and controls. Proportions get exact intervals, and the rest share a bootstrap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ledger.stats import Floats, Roc, bootstrap, exact_interval, percentile_interval
from ledger.studies.plans.analysis_plan import Bootstrap


class Mean(Struct, frozen=True):
    """For each sample, the sum of its values and how many it has."""

    sums: Floats
    counts: NDArray[np.intp]
    is_proportion: bool = False

    @classmethod
    def of(cls, rows: Sequence[Sequence[float | None]], *, is_proportion: bool = False) -> "Mean":
        """Each row has a value for each sample, or None."""
        values = np.array(rows, float)
        return cls(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0), is_proportion)

    @classmethod
    def of_totals(cls, totals: Sequence[tuple[int, int]]) -> "Mean":
        sums, counts = np.array(totals, np.intp).T
        return cls(sums.astype(float), counts, is_proportion=True)

    def among(self, chosen: NDArray[np.bool]) -> "Mean":
        return Mean(np.where(chosen, self.sums, 0), self.counts * chosen, self.is_proportion)

    @property
    def n(self) -> int:
        return int(self.counts.sum())


class Separation(Struct, frozen=True):
    """The area under a curve, or with `fpr` its height there. `scored` says which samples it is drawn from."""

    roc: Roc | None
    scored: NDArray[np.intp]
    fpr: float | None = None

    @property
    def n(self) -> int:
        return len(self.scored)

    def of(self, weights: Floats, shares: Floats) -> Floats:
        assert self.roc is not None
        # The samples come first, so where all are scored there is nothing to pick out.
        positives = weights[:, : self.n] if self.scored[-1] == self.n - 1 else weights.take(self.scored, -1)
        return self.roc.auc(positives, shares) if self.fpr is None else self.roc.tpr_at(self.fpr, positives, shares)


class Estimate(NamedTuple):
    value: float | None = None
    lower: float | None = None
    upper: float | None = None


def _rounded(*numbers: float) -> Estimate:
    """Without the last bits, which differ between processors."""
    return Estimate(*(float(f"{number:.12g}") for number in numbers))


def _proportion(share: float, size: float, rules: Bootstrap) -> Estimate:
    """A share of `size` independent cases, with its exact interval."""
    count = round(share * size, 9)
    interval = exact_interval(min(count, size), size, rules.confidence_percent / 100)
    return _rounded(share, *(round(end, 9) for end in interval))


def proportion_of(mean: Mean, rules: Bootstrap) -> Estimate:
    """One sample's attacks tend to agree, so they count as fewer cases, by their variance (Korn and Graubard)."""
    share, samples = float(mean.sums.sum()) / mean.n, int(np.count_nonzero(mean.counts))
    variance = float(np.sum((mean.sums - share * mean.counts) ** 2)) / mean.n**2
    size = share * (1 - share) / variance if variance > 1e-20 else samples
    return _proportion(share, round(min(max(size, samples), mean.n), 6), rules)


def _at_least_exact(found: Estimate, curve: Separation, controls: int, rules: Bootstrap) -> Estimate:
    """A TPR is a proportion whose threshold is uncertain too. An area is one only where every pair agrees."""
    assert found.value is not None and found.lower is not None and found.upper is not None
    if curve.fpr is None and found.lower < found.upper:
        return found
    exact = _proportion(found.value, curve.n if curve.fpr else min(curve.n, controls), rules)
    return Estimate(found.value, min(found.lower, exact.lower or 0), max(found.upper, exact.upper or 0))


def estimate(
    statistics: Sequence[Mean | Separation], samples: Sequence[str], controls: Sequence[str], rules: Bootstrap
) -> list[Estimate]:
    """`samples` and `controls` give each one's language, within which it is resampled."""
    means = {at: each for at, each in enumerate(statistics) if isinstance(each, Mean) and each.n}
    exact = {at: proportion_of(each, rules) for at, each in means.items() if each.is_proportion}
    means = {at: each for at, each in means.items() if at not in exact}
    curves = {at: each for at, each in enumerate(statistics) if isinstance(each, Separation) and each.roc}
    estimates = [exact.get(at, Estimate()) for at in range(len(statistics))]
    if not means and not curves:
        return estimates
    columns = [*(each.sums for each in means.values()), *(each.counts for each in means.values())]
    sums_and_counts = np.array(columns, float).reshape(-1, len(samples))
    any_roc = next((each.roc for each in curves.values()), None)

    def values(weights: Floats) -> Floats:
        weights = np.ascontiguousarray(weights)  # Otherwise each `take` below would copy them all.
        # Not `@`: on products this small, BLAS's threads spend longer waiting for each other than working.
        totals = np.einsum("ri,ci->rc", weights[:, : len(samples)], sums_and_counts)
        with np.errstate(all="ignore"):
            ratios = np.divide(*np.hsplit(totals, 2))
        shares = any_roc.shares(weights[:, len(samples) :]) if any_roc else weights
        return np.column_stack([ratios, *(each.of(weights, shares) for each in curves.values())])

    # The samples' labels sort first, so their draws are the same whether or not the controls are drawn.
    strata = [f"1 {language}" for language in samples] + [f"2 {language}" for language in controls if curves]
    replicates = bootstrap(values, len(strata), strata=strata, replicates=rules.replicates, seed=rules.seed)
    for at, value, column in zip((*means, *curves), values(np.ones((1, len(strata))))[0], replicates.T, strict=True):
        if interval := percentile_interval(column, rules.confidence_percent / 100):
            estimates[at] = _rounded(value, *interval)
            if at in curves:
                estimates[at] = _at_least_exact(estimates[at], curves[at], len(controls), rules)
    return estimates
