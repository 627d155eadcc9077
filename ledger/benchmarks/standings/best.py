"""The best of several results, and those that cannot be told from it. Curves, leaderboards and tables share this."""

import math
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from ledger.benchmarks.cells import Cell
from ledger.benchmarks.comparison.contrasts import COMPARABLE, leads_over
from ledger.benchmarks.directions import agreed
from ledger.benchmarks.findings import ALPHA, NORMAL_95, unpaired_p
from ledger.benchmarks.known_metrics import is_known_share
from ledger.benchmarks.result import Result
from ledger.stats import holm

AgainstBest = Literal["best", "tied", "behind", "untested"]
# Results are ranked against each other only where they agree in these.
CONTEST = (*COMPARABLE, "limit", "provider", "unit")
contest_of = attrgetter(*CONTEST)


class Place(NamedTuple):
    """A result's place among its rivals. `p_best` is the adjusted p-value of its difference from the best."""

    rank: int | None = None
    against_best: AgainstBest | None = None
    p_best: float | None = None
    tested_by: Literal["items", "stderr"] | None = None


def places(contests: Iterable[Sequence[Cell]]) -> dict[Cell, Place]:
    """A place for each cell that can be ranked in its contest. Equal values share a rank.

    Only the contrasts with the best are computed. But any pair could have been among them, since the best is picked
    after the fact, so Holm's family is all pairs.
    """
    ranked = [order for cells in contests if (order := _in_order(cells))]
    pairs = [(best, other) for best, *others in ranked for other in others if best.has_items and other.has_items]
    paired = dict(zip((other for _, other in pairs), leads_over(pairs), strict=True))
    found: dict[Cell, Place] = {}
    for order in ranked:
        found |= _places_in(order, paired)
    return found


def _in_order(cells: Sequence[Cell]) -> list[Cell]:
    """Best first, and of equals the one with most to test by. With no direction, nothing is ranked."""
    valued = [cell for cell in cells if cell.result.value is not None]
    is_higher_better = agreed(cell.result.higher_is_better for cell in valued)
    if is_higher_better is None:
        return []
    sign = -1 if is_higher_better else 1

    def order(cell: Cell) -> tuple[float, bool, bool, int, str]:
        one = cell.result
        return sign * (one.value or 0), one.samples != "complete", one.stderr is None, one.step or 0, one.model

    return sorted(valued, key=order)


def _places_in(order: list[Cell], paired: dict[Cell, float | None]) -> dict[Cell, Place]:
    best, *others = order
    if not others:
        return {best: Place(1)}
    raw = {one: paired[one] if one in paired else unpaired_p(best.result, one.result) for one in others}
    tested = {cell: p for cell, p in raw.items() if p is not None}
    adjusted = dict(zip(tested, holm(list(tested.values()), math.comb(len(order), 2)), strict=True))
    found = {}
    ranks: dict[float | None, int] = {}
    for at, cell in enumerate(order, 1):
        rank, p = ranks.setdefault(cell.result.value, at), adjusted.get(cell)
        if rank == 1:
            found[cell] = Place(rank, "best")
        elif p is None:
            found[cell] = Place(rank, "untested")
        else:
            found[cell] = Place(rank, "behind" if p <= ALPHA else "tied", p, "items" if cell in paired else "stderr")
    return found


def interval_from_stderr(result: Result) -> tuple[float, float] | None:
    """The normal interval, for a value that has no other and that its items do not contradict."""
    value, stderr = result.value, result.stderr
    if value is None or stderr is None or stderr < 0 or result.lower is not None or result.samples == "disagree":
        return None
    lower, upper = value - NORMAL_95 * stderr, value + NORMAL_95 * stderr
    if not is_known_share(result.metric, result.filter) or not 0 <= value <= 100:
        return lower, upper
    return max(lower, 0), min(upper, 100 if result.unit == "percent" or value > 1 else 1)
