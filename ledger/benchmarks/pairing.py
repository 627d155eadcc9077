"""Which items of two results are the same item."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from ledger.benchmarks.cells import Cell
from ledger.benchmarks.identities import Identity, identities

Key = Callable[[Identity], Hashable]


def matching_rows(cell: Cell, ref: Cell) -> tuple[Sequence[int], Sequence[int], int]:
    """The rows on each side of the items that pair, and how many others are on both sides but have changed."""
    ours, theirs = cell.items, ref.items
    if (ours.hashes or cell.stored.contents == ref.stored.contents) and cell.rows_digest == ref.rows_digest:
        return range(len(ours)), range(len(ours)), 0
    left, right = (dict(enumerate(identities(side.view, side.stored, side.items))) for side in (cell, ref))
    pairs = []
    for key in (_mark(0), _mark(1), _mark(2)):
        pairs += _take(left, right, key, Identity.agrees_with)
    # A row number says nothing where both data sets have ids of their own.
    ids: list[Key] = [_own_id] if ours.names and theirs.names else [_own_id, _row_id]
    for key in ids:
        pairs += _take(left, right, key, _cannot_differ)
    changed = sum(len(_take(left, right, key, lambda *_: True)) for key in (_mark(2), *ids))
    pairs.sort()
    return [row for row, _ in pairs], [other for _, other in pairs], changed


def _mark(rank: int) -> Key:
    return lambda item: item.marks()[rank]


def _own_id(item: Identity) -> Hashable:
    return item.subtask, item.name


def _row_id(item: Identity) -> Hashable:
    return item.subtask, item.id


def _cannot_differ(one: Identity, other: Identity) -> bool:
    """An id is enough only where there is no content to compare."""
    comparable = (one.hash and other.hash) or (one.content.question and other.content.question)
    return not comparable and one.agrees_with(other)


def _take(
    left: dict[int, Identity], right: dict[int, Identity], key: Key, fit: Callable[[Identity, Identity], bool]
) -> list[tuple[int, int]]:
    """Remove the rows that share a key and fit, and give them in pairs. Copies of one item pair in their order."""
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for row, item in right.items():
        if mark := key(item):
            waiting[mark].append(row)
    pairs = []
    for row, item in list(left.items()) if waiting else ():
        others = waiting.get(key(item))
        if others and fit(item, right[others[0]]):
            pairs.append((row, others.popleft()))
            del left[row], right[pairs[-1][1]]
    return pairs
