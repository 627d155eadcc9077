"""The percentile bootstrap, over items, over whole clusters, and within strata.

`bootstrap` takes any statistic of weighted items. `resampled_sums` is far quicker for a statistic that is a function
of column sums, such as a mean, a ratio or F1.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ledger.stats.draws import REPLICATES, SEED, Whole, chunks, distinct_rows, weighted_sums
from ledger.stats.scores import Floats

Labels = Sequence[Any] | NDArray[Any] | None
Interval = tuple[float, float]
LEVEL = 0.95


def percentile_interval(replicates: Floats, level: float = LEVEL) -> Interval | None:
    """The central interval of the replicates in which the statistic is defined, or None if it never is."""
    defined = np.sort(replicates[np.isfinite(replicates)])
    if not len(defined):
        return None
    return _quantile(defined, (1 - level) / 2), _quantile(defined, (1 + level) / 2)


def _quantile(ordered: Floats, share: float) -> float:
    """What `np.quantile` gives, to the last bit, in a fifth of its time."""
    place, part = divmod((len(ordered) - 1) * share, 1)
    low, high = float(ordered[int(place)]), float(ordered[min(int(place) + 1, len(ordered) - 1)])
    return low + (high - low) * part if part < 0.5 else high - (high - low) * (1 - part)


def bootstrap(
    statistic: Callable[[Floats], Floats],
    n: int,
    *,
    clusters: Labels = None,
    strata: Labels = None,
    replicates: int = REPLICATES,
    seed: int = SEED,
) -> Floats:
    """The statistic in each replicate. Give that, or one column of it, to `percentile_interval`.

    `statistic` takes weights of shape (some replicates, n), how often each item was drawn, and gives a value or a row
    of values for each of those replicates: NaN where it is undefined. `clusters` and `strata` label the items.
    A cluster is drawn whole, and each stratum keeps its number of clusters. Draws follow the sorted labels, so passing
    the items' ids as `clusters` makes the result the same in any item order.
    """
    stratum_of, unit_of = _units_of(n, clusters, strata)
    draws = [(size, np.random.default_rng([seed, at])) for at, size in enumerate(np.bincount(stratum_of))]
    values = []
    for rows in chunks(replicates, n):
        counts = np.hstack([_counts(generator, rows, size) for size, generator in draws], dtype=float)
        values.append(statistic(counts[:, unit_of]))
    return np.concatenate(values)


def _units_of(n: int, clusters: Labels, strata: Labels) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each resampled unit's stratum, and each item's unit. A cluster that spans strata is a unit in each."""
    cluster = np.arange(n) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    stratum = np.zeros(n, np.intp) if strata is None else np.unique(strata, return_inverse=True)[1]
    units, unit_of = np.unique(stratum * n + cluster, return_inverse=True)
    return units // max(n, 1), unit_of


def unit_sums(columns: Floats, clusters: Labels = None, strata: Labels = None) -> list[Floats]:
    """For each stratum in sorted order, a row for each cluster with its items' sums."""
    if clusters is None and strata is None:
        return [columns]
    stratum_of, unit_of = _units_of(len(columns), clusters, strata)
    # Adding in sorted order keeps the last bit independent of the items' order.
    order = np.lexsort((*columns.T, unit_of))
    sums = np.add.reduceat(columns[order], np.flatnonzero(np.diff(unit_of[order], prepend=-1)))
    return np.split(sums, np.flatnonzero(np.diff(stratum_of)) + 1)


def resampled_sums(
    samples: Sequence[Sequence[Floats]], *, replicates: int = REPLICATES, seed: int = SEED
) -> Iterator[Floats]:
    """For each sample, as `unit_sums` gives it, its column sums of shape (replicates, strata, columns).

    Samples of one size share their draws, which makes many of them cheap. A sample's result depends neither on the
    order of its rows nor on the other samples.
    """
    blocks = [(at, *distinct_rows(units)) for strata in samples for at, units in enumerate(strata)]
    sums = weighted_sums(blocks, _counts, _multinomial, replicates, seed)
    for strata in samples:
        yield np.stack([next(sums) for _ in strata], axis=1)


def _counts(generator: "np.random.Generator", rows: int, size: int) -> Whole:
    drawn = generator.integers(size, size=(rows, size))
    drawn += np.arange(rows)[:, None] * size
    return np.bincount(drawn.ravel(), minlength=rows * size).reshape(rows, size)


def _multinomial(generator: "np.random.Generator", rows: int, counts: NDArray[np.intp]) -> Floats:
    return generator.multinomial(counts.sum(), counts / counts.sum(), rows).astype(float)
