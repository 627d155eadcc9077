"""Testing very many pairs: each distinct one once, in batches that bound the memory and can go to other cores."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ledger.benchmarks.items import Blend, Items
from ledger.progress import progress
from ledger.records import T
from ledger.stats import Floats
from ledger.store import digest_of
from ledger.workers import in_parallel

# Items that are paired row by row. With no second, the scores of the first are already differences.
Sides = tuple[Items | Blend, Items | None]
# Pairs of one size share their draws within a batch, and each holds its 10,000 replicates until the batch is done.
_IN_A_BATCH = 400


def each_once(test: Callable[[Sequence[Sides]], list[T]], pairs: Sequence[Sides]) -> list[T]:
    """`test(pairs)`, for a test whose answer for a pair depends neither on the others nor on the order of its items."""
    if not pairs:
        return []
    means = _Means()
    keys = [means.key_of(*pair) or at for at, pair in enumerate(pairs)]
    distinct = dict(zip(keys, pairs, strict=True))
    order = sorted(distinct, key=lambda key: len(distinct[key][0]))
    batches = (order[start : start + _IN_A_BATCH] for start in range(0, len(order), _IN_A_BATCH))
    answers: list[T] = []
    with progress("Resampling", len(order)) as advance:
        for found in in_parallel(test, ([means.bare(*distinct[key]) for key in batch] for batch in batches)):
            answers += found
            advance(len(found))
    by_key = dict(zip(order, answers, strict=True))
    return [by_key[key] for key in keys]


class _Means:
    """Two plain means differ by the mean of their items' differences, and right-or-wrong items have few such sets."""

    def __init__(self) -> None:
        # By the identity of each list, which its pair keeps alive.
        self._arrays: dict[int, Floats] = {}

    def key_of(self, ours: Items | Blend, theirs: Items | None) -> Hashable:
        """It is the same for pairs whose items differ by the same amounts. None for any but two plain means."""
        differences = self._differences(ours, theirs)
        return None if differences is None else digest_of(np.sort(differences).tobytes())

    def bare(self, ours: Items | Blend, theirs: Items | None) -> Sides:
        """The pair without what its test does not need, which makes it quick to send."""
        differences = self._differences(ours, theirs)
        return (ours, theirs) if differences is None else (Items([""] * len(ours), differences.tolist()), None)

    def _differences(self, ours: Items | Blend, theirs: Items | None) -> Floats | None:
        if isinstance(ours, Blend) or theirs is None or ours.aggregation != "mean" or ours.clusters or ours.subtasks:
            return None
        with np.errstate(all="ignore"):
            return self._scores(ours) - self._scores(theirs)

    def _scores(self, items: Items) -> Floats:
        if id(items.scores) not in self._arrays:
            self._arrays[id(items.scores)] = np.asarray(items.scores, float)
        return self._arrays[id(items.scores)]
