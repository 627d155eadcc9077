"""The regression gate: which of two runs' contrasts stop it, and why. What cannot be tested is never a pass."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ledger.benchmarks.cells import Cell
from ledger.benchmarks.comparison.run_contrasts import RunContrast
from ledger.benchmarks.findings import ALPHA, fewest_to_show, normal_p, spread_of
from ledger.benchmarks.items import Blend, Items, Term
from ledger.benchmarks.pairing import matching_rows
from ledger.benchmarks.records import Contrast
from ledger.benchmarks.result import Result
from ledger.benchmarks.unscored import score_bounds
from ledger.errors import counted


class Change(NamedTuple):
    """A difference, with its standard error and its p-value against no difference."""

    delta: float
    spread: float
    p: float

    def p_beyond(self, margin: float) -> float:
        """Against a true difference of at most `margin`. With few items the exact test is the stricter of the two."""
        if abs(self.delta) <= margin:
            return 1.0
        return max(self.p, normal_p(abs(self.delta) - margin, self.spread)) if margin else self.p


def falls(changes: Sequence[Change | None], directions: Sequence[bool | None], margin: float) -> list[bool]:
    """Which are worse by more than the margin, after Holm's adjustment over those that have a test."""
    from ledger.stats import holm

    p_values = [change.p_beyond(margin) if change else 1.0 for change in changes]
    size = sum(change is not None for change in changes)
    tested = [at for at, change in enumerate(changes) if change]
    adjusted = dict(zip(tested, holm([p_values[at] for at in tested], size), strict=True))
    return [
        change is not None and adjusted[at] <= ALPHA and higher_is_better == (change.delta < 0)
        for at, (change, higher_is_better) in enumerate(zip(changes, directions, strict=True))
    ]


def gate_causes(rows: Sequence[RunContrast], margin: float) -> list[str | None]:
    """For each contrast, why it stops the gate, or None if it does not."""
    directions = [row.contrast.higher_is_better for row in rows]
    seen = list(map(_change, rows))
    gaps = [_gap(row) for row in rows]
    filled = iter(changes_of([(gap.filled, None) for gap in gaps if gap and gap.filled]))
    at_worst = [next(filled) if gap and gap.filled else change for gap, change in zip(gaps, seen, strict=True)]
    outcomes = zip(rows, gaps, falls(seen, directions, margin), falls(at_worst, directions, margin), strict=True)
    family_size = sum(change is not None for change in seen)
    return [_cause(*outcome, margin, family_size) for outcome in outcomes]


class _Gap(NamedTuple):
    """How many of the reference's items the run has no score for, and the difference with the worst on those."""

    size: int
    filled: Blend | None


def _cause(
    row: RunContrast, gap: _Gap | None, fell: bool, may_have_fallen: bool, margin: float, family_size: int
) -> str | None:
    contrast = row.contrast
    if fell:
        return f"worse by more than {margin:g}" if margin else "worse"
    if gap and (may_have_fallen or not gap.filled):
        return f"no score for {counted(gap.size, 'item')} of the reference, which could hide a fall"
    # A figure that has not moved is no worse, whichever way is better, unless its own items contradict it.
    if contrast.delta == 0 and row.cell and row.cell.result.samples != "disagree":
        return None
    if row.lack:
        return row.lack
    if contrast.higher_is_better is None:
        return "direction unknown"
    return "fell, on too few items to test" if _fell_unseen(contrast, margin, family_size) else None


def _fell_unseen(contrast: Contrast, margin: float, family_size: int) -> bool:
    """Whether a task so small that no fall could survive Holm has fallen as clearly as one test can show."""
    if not contrast.n or contrast.n >= fewest_to_show(family_size) or contrast.delta is None:
        return False
    fall = -contrast.delta if contrast.higher_is_better else contrast.delta
    if_all_fell = 2 / 2**contrast.n
    return fall > margin and (contrast.p_raw or 0) <= max(ALPHA, if_all_fell)


def _change(row: RunContrast) -> Change | None:
    contrast = row.contrast
    if contrast.delta is None or contrast.p_raw is None:
        return None
    return Change(contrast.delta, spread_of(contrast.lower, contrast.upper) or 0, contrast.p_raw)


def _gap(row: RunContrast) -> _Gap | None:
    """Whether the items erred, were cut off by a limit or have changed, the run has not shown that it answers them."""
    if row.cell is None or row.contrast.delta is None:
        return None
    if row.contrast.n is None:
        return _gap_in_counts(row.cell.result, row.ref.result)
    if row.contrast.n == sum(len(ref.items) for ref, _ in row.ref.terms):
        return None
    size, terms = 0, []
    for (cell, weight), (ref, _) in zip(row.cell.terms, row.ref.terms, strict=True):
        rows, ref_rows, _ = matching_rows(cell, ref)
        theirs = ref.items
        size += len(theirs) - len(ref_rows)
        if len(theirs) == len(ref_rows):
            terms.append(Term(weight, cell.items.take(rows), theirs.take(ref_rows)))
        elif (worst := _worst_score(cell, ref, row.contrast.higher_is_better)) is not None:
            scores = cell.items.scores or []
            own = {ref_row: scores[at] for at, ref_row in zip(rows, ref_rows, strict=True)}
            terms.append(
                Term(weight, replace(theirs, scores=[own.get(at, worst) for at in range(len(theirs))]), theirs)
            )
    return _Gap(size, Blend(terms) if len(terms) == len(row.ref.terms) else None) if size else None


def _gap_in_counts(ours: Result, theirs: Result) -> _Gap | None:
    """With no items, nothing says how the run would have done on those that it lacks."""
    size = (theirs.n_scored or 0) - ours.n_scored if ours.n_scored else 0
    return _Gap(size, None) if size > 0 else None


def _worst_score(cell: Cell, ref: Cell, higher_is_better: bool | None) -> float | None:
    ours, theirs = (score_bounds(side.result, side.items) for side in (cell, ref))
    if ours is None or theirs is None or higher_is_better is None:
        return None
    return min(*ours, *theirs) if higher_is_better else max(*ours, *theirs)


def changes_of(pairs: Sequence[tuple[Items | Blend, Items | None]]) -> list[Change]:
    from ledger.benchmarks.estimates import estimate_differences

    found = estimate_differences(pairs, far_tail=True)
    return [Change(one.value, spread_of(one.lower, one.upper) or 0, 1.0 if one.p is None else one.p) for one in found]
