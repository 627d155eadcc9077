"""What a contrast found, in plain words, and the smallest change that its items could have shown."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from ledger.benchmarks.cells import Cell
from ledger.benchmarks.items import FROM_LABELS, Items
from ledger.benchmarks.records import Contrast
from ledger.benchmarks.result import Result

ALPHA = 0.05
NORMAL_95 = 1.959963984540054
# From here on, Student's t is close enough to the normal to save loading numpy.
_MANY_ITEMS = 100
# `higher` and `lower` are for a metric whose direction is unknown. The last four have no test.
Finding = Literal[
    "better", "worse", "higher", "lower", "no clear difference", "not comparable", "missing", "failed", "not tested"
]


def finding_of(
    delta: float | None, p_holm: float | None, higher_is_better: bool | None, alpha: float = ALPHA
) -> Finding:
    """`p_holm` must hold at both ends of what unscored items allow."""
    if delta is None or p_holm is None:
        return "not tested"
    if p_holm > alpha or delta == 0:
        return "no clear difference"
    if higher_is_better is None:
        return "higher" if delta > 0 else "lower"
    return "better" if (delta > 0) == higher_is_better else "worse"


def p_at_both_ends(contrast: Contrast) -> float:
    """The p-value that a finding goes by. Unscored items with no known bounds could undo any difference."""
    if contrast.p_worst is not None:
        return contrast.p_worst
    is_unbounded = any(flag.startswith("unscored:") for flag in (contrast.flags or "").split(","))
    return 1.0 if is_unbounded or contrast.p_raw is None else contrast.p_raw


def spread_of(lower: float | None, upper: float | None) -> float | None:
    """The standard error that a 95% interval stands for."""
    return None if lower is None or upper is None else (upper - lower) / (2 * NORMAL_95)


def standard_error(result: Result) -> float | None:
    """The one that a result came with, or else the one that its interval stands for."""
    is_given = result.stderr is not None and result.stderr >= 0
    return result.stderr if is_given else spread_of(result.lower, result.upper)


def unpaired_spread(one: Result, other: Result) -> float | None:
    """The standard error of their difference, as if they were independent. On shared items that errs towards a tie.

    None where it would not cover what is unknown: items that went unscored, or that contradict the value.
    """
    if any(side.n_unscored or side.samples == "disagree" for side in (one, other)):
        return None
    ours, theirs = standard_error(one), standard_error(other)
    return None if ours is None or theirs is None else math.hypot(ours, theirs) or None


def unpaired_p(one: Result, other: Result) -> float | None:
    """The p-value of their difference, by `unpaired_spread`."""
    spread, distance = unpaired_spread(one, other), (one.value or 0) - (other.value or 0)
    fewest = min(one.n_scored or _MANY_ITEMS, other.n_scored or _MANY_ITEMS)
    if spread is None or fewest < 2:
        return None
    if fewest >= _MANY_ITEMS:
        return normal_p(distance, spread)
    from ledger.stats import two_sided_p

    return two_sided_p(distance / spread, fewest - 1)


def normal_p(distance: float, spread: float) -> float:
    """The two-sided p-value of an estimate that lies this far from the hypothesis."""
    return math.erfc(abs(distance) / spread / math.sqrt(2)) if spread else float(distance == 0)


class Grain(NamedTuple):
    """How many items or clusters can change by themselves, and the least by which one item's score does."""

    units: int
    step: float


def _grain_of_items(items: Items, unit: str) -> Grain:
    units = len(set(items.clusters)) if items.clusters else len(items)
    top = 100 if unit == "percent" else 1
    if items.aggregation != "mean":
        return Grain(units, top if items.aggregation in FROM_LABELS else 0)
    gaps = (upper - lower for lower, upper in pairwise(sorted(set(items.scores or ()))))
    return Grain(units, min(gaps, default=top))


def grain_of(cell: Cell) -> Grain:
    """That of the weighted sum of means that a cell is."""
    terms = [(_grain_of_items(one.items, one.result.unit), weight) for one, weight in cell.terms]
    units = sum(grain.units for grain, _ in terms)
    return Grain(units, min(weight * grain.step * (units / grain.units) for grain, weight in terms))


def fewest_to_show(family_size: int) -> int:
    """How many items must change, all in one way, to be a finding in a family of this size."""
    return math.ceil(math.log2(2 * max(family_size, 1) / ALPHA))


@lru_cache(maxsize=64)
def _critical_z(family_size: int) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(1 - ALPHA / max(family_size, 1) / 2)


def detectable(contrast: Contrast, grains: list[Grain], family_size: int) -> float | None:
    """About the smallest `delta` that would have been a finding, were it the only one in its family.

    None if there is no test, or if the items are so few that no change could have been. No `grains` means no items.
    """
    spread = spread_of(contrast.lower, contrast.upper)
    if spread is None or contrast.delta is None:
        return None
    z = _critical_z(family_size)
    if not grains:
        return z * spread
    units = min(contrast.n or 0, *(grain.units for grain in grains))
    # Where no item has changed the interval has no width, and yet this many would have to change, all in one way.
    fewest = fewest_to_show(family_size)
    if units < fewest:
        return None
    step = min(grain.step for grain in grains) / units
    # A permutation's spread includes the difference itself, which matters where there are few units.
    noise = z * spread / math.sqrt(max(1 - z**2 / units, 1 / units)) + step
    ends = (end for end in (contrast.delta_low, contrast.delta_high) if end is not None)
    return max(noise, fewest * step) + max((abs(end - contrast.delta) for end in ends), default=0)
