"""The two-sided paired permutation test."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ledger.stats.draws import REPLICATES, SEED, Counts, Whole, distinct_rows, weighted_sums
from ledger.stats.scores import Floats

_MOST_OUTCOMES_ENUMERATED = 2**16
_MOST_EXACT_INTEGERS = 1000
_TIE = 1e-9


def paired_p_values(
    tests: Sequence[tuple[Floats, Callable[[Floats], Floats]]],
    *,
    replicates: int = REPLICATES,
    seed: int = SEED,
    far_tail: bool = False,
) -> list[float]:
    """A p-value for each test, from swapping the two sides of whole units.

    A test is the differences between the sides, a row for each unit, and a function that gives the statistic from
    rows of sums of those differences. The result is exact where all the differences have one size, as for 0/1
    scores, or few units differ. Otherwise it is (1 + replicates as extreme) / (1 + replicates).

    That is too coarse for a family of thousands. With `far_tail`, a statistic beyond every replicate gets Hoeffding's
    bound for a sum of random signs, if that is less.
    """
    blocks = [(0, *_up_to_sign(differences)) for differences, _ in tests]
    sampled = weighted_sums([block for block in blocks if not _is_few(block[2])], _signs, _net_signs, replicates, seed)
    found = []
    for (differences, statistic), (_, rows, counts) in zip(tests, blocks, strict=True):
        observed = abs(statistic(np.sort(differences, axis=0).sum(axis=0)[None])[0])
        sums, chances = _every_outcome(rows, counts) if _is_few(counts) else (next(sampled), None)
        null = np.abs(statistic(sums))
        extreme = ~(null < observed - _TIE * max(observed, np.nanmedian(null)))
        if chances is None:
            bound = 2 * math.exp(-(observed**2) / (2 * np.mean(null**2))) if far_tail and not extreme.any() else 1
            found.append(min((1 + int(extreme.sum())) / (1 + replicates), bound))
        else:
            found.append(1.0 if extreme.all() else min(1.0, math.fsum(chances[extreme].tolist())))
    return found


def _up_to_sign(differences: Floats) -> tuple[Floats, Counts]:
    differing = differences[differences.any(axis=1)]
    leading = differing[np.arange(len(differing)), (differing != 0).argmax(axis=1)]
    return distinct_rows(differing * np.sign(leading)[:, None])


def _is_few(counts: Counts) -> bool:
    return len(counts) <= 1 or np.log2(counts + 1).sum() <= math.log2(_MOST_OUTCOMES_ENUMERATED)


def _every_outcome(rows: Floats, counts: Counts) -> tuple[Floats, Floats]:
    sums, chances = np.zeros((1, rows.shape[1])), np.ones(1)
    for row, count in zip(rows, counts.tolist(), strict=True):
        net = np.arange(-count, count + 1, 2)[:, None] * row
        sums = (sums[:, None] + net).reshape(-1, len(row))
        chances = np.outer(chances, _fair_binomial(count)).ravel()
    return sums, chances


@lru_cache(maxsize=1024)
def _fair_binomial(count: int) -> Floats:
    if count > _MOST_EXACT_INTEGERS:
        steps = np.log(np.arange(count, 0, -1) / np.arange(1, count + 1))
        logs = np.append(0, np.cumsum(steps))
        relative = np.exp(logs - logs.max())
        return np.asarray(relative / relative.sum())
    ways = [1]
    for heads in range(count):
        ways.append(ways[-1] * (count - heads) // (heads + 1))
    return np.asarray(np.ldexp(np.array(ways, float), -count))


def _signs(generator: np.random.Generator, rows: int, size: int) -> Whole:
    bits = np.unpackbits(np.frombuffer(generator.bytes(rows * size // 8 + 1), np.uint8), count=rows * size)
    return (bits.view(np.int8) * 2 - 1).reshape(rows, size)


def _net_signs(generator: np.random.Generator, rows: int, counts: Counts) -> Floats:
    return np.asarray(2.0 * generator.binomial(counts, 0.5, (rows, len(counts))) - counts)
