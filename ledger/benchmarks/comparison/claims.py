"""Testing what was claimed of two results beforehand, by the contrasts and the adjustment that two runs get."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import NamedTuple, cast

from msgspec.structs import replace

from ledger.benchmarks.cells import Cell
from ledger.benchmarks.comparison.gate import Change
from ledger.benchmarks.comparison.run_contrasts import RunContrast, paired_contrasts
from ledger.benchmarks.findings import Finding, finding_of, grain_of, normal_p, p_at_both_ends, spread_of
from ledger.benchmarks.records import Contrast
from ledger.benchmarks.result import Result
from ledger.core import View
from ledger.errors import Unavailable
from ledger.records import Event
from ledger.stats import holm


class Claim(NamedTuple):
    """That `cell` is ahead of `ref` by more than `lead`. A negative lead allows it to be behind by less than that."""

    cell: Cell
    ref: Cell
    is_higher: bool
    lead: float


class Tested(NamedTuple):
    """`p_holm` is that of the claim itself, so with no lead it is the contrast's. `lack` says why there is none."""

    contrast: Contrast | None
    p_holm: float | None = None
    holds: bool = False
    finding: Finding = "not tested"
    lack: str | None = None


def loose_cell(event: Event[Result], artifact: Callable[[str], bytes], higher_is_better: bool | None) -> Cell:
    """A cell outside any ledger. All that a contrast asks of a cell's view is its artifacts."""
    view = cast(View, SimpleNamespace(artifact=artifact))
    return Cell(view, event, result=replace(event.record, higher_is_better=higher_is_better))


def tested_claims(claims: Sequence[Claim], family_size: int, alpha: float) -> list[Tested]:
    """Test claims together. Those of the family that are absent, or have no test, count with p = 1."""
    rows = list(map(_contrast, claims))
    lacks = [row if isinstance(row, str) else _lack(row) for row in rows]
    sound = [(claim, row) for claim, row, lack in zip(claims, rows, lacks, strict=True) if not lack]
    tests = [(claim, row.contrast) for claim, row in sound if not isinstance(row, str)]
    of_claims = iter(holm([_p_of_claim(*test) for test in tests], family_size))
    of_findings = iter(holm([p_at_both_ends(contrast) for _, contrast in tests], family_size))
    found = []
    for claim, row, lack in zip(claims, rows, lacks, strict=True):
        if isinstance(row, str):
            found.append(Tested(None, lack=row))
        elif lack:
            found.append(Tested(row.contrast, finding=row.lack or "not comparable", lack=lack))
        else:
            contrast, p_holm = row.contrast, next(of_claims)
            finding = finding_of(contrast.delta, next(of_findings), contrast.higher_is_better, alpha)
            holds = p_holm <= alpha and _least_lead(claim, contrast) > claim.lead
            found.append(Tested(contrast, p_holm, holds, finding))
    return found


def _contrast(claim: Claim) -> RunContrast | str:
    try:
        return paired_contrasts([(claim.cell, claim.ref, "full")], None)[0]
    except Unavailable:
        return "its items were erased"


def _lack(row: RunContrast) -> str | None:
    """Items that are left out or changed on one side could have been picked."""
    contrast = row.contrast
    if row.lack:
        return f"{row.lack}: {contrast.flags}"
    counts = {name: count for name, _, count in (flag.partition(":") for flag in (contrast.flags or "").split(","))}
    if "content_differs" in counts or int(counts.get("unpaired", 0)) > int(counts.get("unscored", 0)):
        return f"the two runs were not asked the same items ({contrast.flags})"
    return None


def _least_lead(claim: Claim, contrast: Contrast) -> float:
    """At the worse end of what unscored items allow."""
    deltas = (one for one in (contrast.delta, contrast.delta_low, contrast.delta_high) if one is not None)
    return min(delta if claim.is_higher else -delta for delta in deltas)


def _p_of_claim(claim: Claim, contrast: Contrast) -> float:
    lead, spread = _least_lead(claim, contrast), spread_of(contrast.lower, contrast.upper) or 0
    if claim.lead == 0:
        return p_at_both_ends(contrast)
    if lead <= claim.lead:
        return 1.0
    if claim.lead > 0:
        return Change(lead, spread, p_at_both_ends(contrast)).p_beyond(claim.lead)
    if contrast.delta_low is None and (claim.cell.result.n_unscored or claim.ref.result.n_unscored):
        return 1.0
    room = lead - claim.lead
    return max(normal_p(room, spread), _least_p(claim.cell, room) if contrast.n else 0)


def _least_p(cell: Cell, distance: float) -> float:
    """That of as few items as could make up this distance, all changed in one way.

    Where no item differs the interval has no width, which shows nothing if the items are few.
    """
    grain = grain_of(cell)
    changed = min(distance / grain.step, 1) * grain.units if grain.step else 0
    return min(1.0, 2 * 0.5**changed)
