"""Items that a run should have scored and did not: what its value, and a contrast with it, could have been."""

from typing import NamedTuple

from msgspec.structs import replace

from ledger.benchmarks.items import Items
from ledger.benchmarks.known_metrics import is_known_share
from ledger.benchmarks.result import Result


def with_unscored(result: Result, items: Items) -> Result:
    """The result, counting the planned items that are not among its scored ones, and with their scores' bounds."""
    count = (result.n_selected or 0) - len(items)
    if count <= 0:
        return replace(result, bounds=None)
    return replace(result, n_unscored=count, bounds=None if items.shares else score_bounds(result, items))


def score_bounds(result: Result, items: Items) -> tuple[float, float] | None:
    """The least and the most that one item could score, where the value is their mean and that is known."""
    scores, top = items.scores or [], 100 if result.unit == "percent" else 1
    is_share = is_known_share(result.metric, result.filter) or set(scores) <= {0, top}
    lowest, highest = bounds = result.bounds or (0, top)
    is_bounded = (result.bounds or is_share) and all(lowest <= score <= highest for score in scores)
    return bounds if is_bounded and items.aggregation == "mean" else None


def possible_values(result: Result) -> tuple[float, float] | tuple[None, None]:
    """The value if every unscored item had got the least score, and if each had got the most."""
    if not (result.n_unscored and result.bounds and result.n_scored) or result.value is None:
        return None, None
    total, planned = result.value * result.n_scored, result.n_scored + result.n_unscored
    lowest, highest = ((total + score * result.n_unscored) / planned for score in result.bounds)
    return lowest, highest


class Side(NamedTuple):
    """One result of a contrast, with those of its items that paired, and those that the other result lacks."""

    result: Result
    paired: Items
    alone: Items


class _Difference(NamedTuple):
    score: float
    cluster: str | None
    subtask: str | None


def possible_differences(ours: Side, theirs: Side) -> list[Items]:
    """Item by item, ours minus theirs at its least and at its most. Nothing where scores have no known bounds."""
    lacking = [side.result for side in (ours, theirs) if side.result.n_unscored]
    if not all(result.bounds for result in lacking):
        return []
    least, most = _at_worst(ours, theirs), _at_worst(theirs, ours)
    return [_as_items(least, 1, ours.paired), _as_items(most, -1, ours.paired)]


def _at_worst(first: Side, second: Side) -> list[_Difference]:
    """First minus second, where the first failed all that it left unscored, and the second excelled at its own.

    Which items those are is not stored, so they are taken to be the ones that harm the first most.
    """
    floor, ceiling = (first.result.bounds or (0, 0))[0], (second.result.bounds or (0, 0))[1]
    ours, theirs = first.result.n_unscored or 0, second.result.n_unscored or 0
    both = zip(_rows(first.paired), _rows(second.paired), strict=True)
    paired = [_Difference(a.score - b.score, a.cluster or b.cluster, a.subtask) for a, b in both]
    failed = _least([row._replace(score=floor - row.score) for row in _rows(second.alone)], ours)
    excelled = _least([row._replace(score=row.score - ceiling) for row in _rows(first.alone)], theirs)
    by_neither = min(ours - len(failed), theirs - len(excelled))
    return [*paired, *failed, *excelled, *[_Difference(floor - ceiling, None, paired[0].subtask)] * by_neither]


def _rows(items: Items) -> list[_Difference]:
    none = [None] * len(items)
    return list(map(_Difference, items.scores or (), items.clusters or none, items.subtasks or none))


def _least(rows: list[_Difference], count: int) -> list[_Difference]:
    return sorted(rows, key=lambda row: row.score)[:count]


def _as_items(rows: list[_Difference], sign: int, like: Items) -> Items:
    ids = list(map(str, range(len(rows))))
    clusters = [row.cluster or f"item {id}" for id, row in zip(ids, rows, strict=True)]
    return Items(
        ids,
        [sign * row.score for row in rows],
        clusters=clusters if like.clusters else None,
        subtasks=[row.subtask or "" for row in rows] if like.subtasks else None,
    )
