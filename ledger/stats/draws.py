"""Randomly weighted column sums: the work that the bootstrap and the permutation test share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ledger.stats.scores import Floats

Counts = NDArray[np.intp]
Whole = NDArray[np.signedinteger[Any]]
# A random stream's number, distinct rows, and how many units have each.
Block = tuple[int, Floats, Counts]

REPLICATES = 10_000
SEED = 20261028
_CELLS_AT_ONCE = 2**16
_CHUNKS_IN_A_PRODUCT = 128
# For this many columns, a plain loop over weights that are still in cache is quicker than BLAS.
_FEW_COLUMNS = 4
# One draw for a whole set of equal rows costs about as much as this many draws for single units.
_COST_OF_A_GROUPED_DRAW = 12


def chunks(replicates: int, width: int) -> Iterator[int]:
    """Numbers of replicates that add up to `replicates`, each few enough for its weights to stay in cache."""
    step = max(1, _CELLS_AT_ONCE // max(width, 1))
    return (min(step, replicates - start) for start in range(0, replicates, step))


def distinct_rows(units: Floats) -> tuple[Floats, Counts]:
    """The distinct rows in sorted order, which forgets the order of the items, and how often each occurs."""
    ordered = np.sort(units, axis=0) if units.shape[1] == 1 else units[np.lexsort(units.T)]
    starts = np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))[: len(units)])
    return ordered[starts], np.diff(starts, append=len(units))


def weighted_sums(
    blocks: Sequence[Block],
    unit_weights: Callable[["np.random.Generator", int, int], Whole],
    row_weights: Callable[["np.random.Generator", int, Counts], Floats],
    replicates: int,
    seed: int,
) -> Iterator[Floats]:
    """Each block's sums, of shape (replicates, columns).

    A block with few distinct rows, such as 0/1 scores, draws one weight for each of those. The others draw one for
    each unit, and all of one size share those draws in one matrix product.
    """
    by_size: dict[tuple[int, int], list[int]] = {}
    for at, (stream, rows, counts) in enumerate(blocks):
        if _is_by_unit(rows, counts):
            by_size.setdefault((stream, int(counts.sum())), []).append(at)
    ready: dict[int, Floats] = {}
    for at, (stream, rows, counts) in enumerate(blocks):
        size, generator = int(counts.sum()), np.random.default_rng([seed, stream])
        if not _is_by_unit(rows, counts):
            exact = _exactly_summable(rows, size)
            yield np.vstack([row_weights(generator, some, counts) @ exact for some in chunks(replicates, len(rows))])
            continue
        if at not in ready:
            alike = by_size[stream, size]
            parts = [np.repeat(blocks[other][1], blocks[other][2], axis=0) for other in alike]
            exact = _exactly_summable(np.hstack(parts), size)
            weights = (unit_weights(generator, some, size) for some in chunks(replicates, size))
            sums = _products(weights, exact, replicates)
            ready.update(zip(alike, np.hsplit(sums, np.cumsum([part.shape[1] for part in parts])[:-1]), strict=True))
        yield ready.pop(at)


def _is_by_unit(rows: Floats, counts: Counts) -> bool:
    return bool(len(rows) * _COST_OF_A_GROUPED_DRAW > counts.sum())


def _products(weights: Iterator[Whole], columns: Floats, replicates: int) -> Floats:
    """In few large products, since on a busy machine BLAS's threads wait long for each other in every one."""
    if columns.shape[1] <= _FEW_COLUMNS:
        by_column = np.ascontiguousarray(columns.T)
        return np.vstack([np.einsum("ru,cu->rc", chunk.astype(float), by_column) for chunk in weights])
    buffer = np.empty((min(replicates, next(chunks(replicates, len(columns))) * _CHUNKS_IN_A_PRODUCT), len(columns)))
    products, filled = [], 0
    for chunk in weights:
        if filled + len(chunk) > len(buffer):
            products.append(buffer[:filled] @ columns)
            filled = 0
        buffer[filled : filled + len(chunk)] = chunk
        filled += len(chunk)
    return np.vstack([*products, buffer[:filled] @ columns])


def _exactly_summable(rows: Floats, size: int) -> Floats:
    """Rounded by about 1e-12 of each column's range, so that sums are exact and no BLAS can change their last bit."""
    exponent = np.frexp(np.abs(rows).max(axis=0, initial=0))[1] + size.bit_length() - 53
    rounded: Floats = np.ldexp(np.rint(np.ldexp(rows, -exponent)), exponent)
    return rounded
