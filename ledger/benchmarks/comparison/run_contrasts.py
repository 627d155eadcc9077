"""The contrasts of two runs. Every result of the reference has one, with numbers or with the reason for none."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from ledger.benchmarks.cells import Cell, grouped
from ledger.benchmarks.comparison.contrasts import Pair, contrasts_of, not_comparable, unpaired_contrast, with_settings
from ledger.benchmarks.comparison.run_pairs import PairedRuns
from ledger.benchmarks.corpora.contamination import Scans
from ledger.benchmarks.findings import NORMAL_95, Finding, unpaired_p, unpaired_spread
from ledger.benchmarks.records import Contrast, Subset
from ledger.benchmarks.result import Result


class RunContrast(NamedTuple):
    """`cell` is None where the run has nothing for `ref`. `lack` says why there is no test, if there is none."""

    contrast: Contrast
    cell: Cell | None
    ref: Cell
    lack: Finding | None = None


def run_contrasts(paired: PairedRuns, scans: Scans, subset: Subset) -> list[RunContrast]:
    found = paired_contrasts(paired.matchups.pairs, scans)
    for pair, settings in paired.matchups.unlike:
        found.append(RunContrast(not_comparable(pair, settings), *pair[:2], "not comparable"))
    by_task = grouped(paired.cells, lambda cell: cell.result.task)
    found += [_unanswered(ref, by_task.get(ref.result.task, []), subset) for ref in paired.missing]
    return sorted(found, key=lambda one: (one.contrast.task, one.contrast.metric, one.contrast.filter or ""))


def paired_contrasts(pairs: list[Pair], scans: Scans | None) -> list[RunContrast]:
    found = zip(contrasts_of(pairs, scans, far_tail=True), pairs, strict=True)
    return [_completed(with_settings(contrast, pair), *pair[:2]) for contrast, pair in found]


def _completed(contrast: Contrast, cell: Cell, ref: Cell) -> RunContrast:
    """Two results that have no items to pair can still have standard errors."""
    ours, theirs = cell.result, ref.result
    if contrast.delta is not None:
        return RunContrast(contrast, cell, ref)
    if ours.value is None or theirs.value is None:
        return _without_value(contrast, cell, ref)
    if contrast.subset != "full":
        return RunContrast(contrast, cell, ref, "not tested")
    if not (cell.unusable or ref.unusable):
        return RunContrast(contrast, cell, ref, "not comparable")
    unlike = [name for name in ("unit", "limit") if getattr(ours, name) != getattr(theirs, name)]
    unlike += ["direction"] * ({ours.higher_is_better, theirs.higher_is_better} == {True, False})
    if unlike:
        return RunContrast(not_comparable((cell, ref, contrast.subset), unlike), cell, ref, "not comparable")
    numbers = _from_errors(ours, theirs, ours.value - theirs.value)
    contrast = with_settings(replace(contrast, **numbers), (cell, ref, contrast.subset))
    return RunContrast(contrast, cell, ref, "not tested" if contrast.p_raw is None else None)


def _from_errors(ours: Result, theirs: Result, delta: float) -> dict[str, Any]:
    if "disagree" in (ours.samples, theirs.samples):
        return {"delta": delta, "flags": "its items disagree with its value"}
    spread, p = unpaired_spread(ours, theirs), unpaired_p(ours, theirs)
    if spread is None or p is None:
        return {"delta": delta, "flags": "no items to pair and no standard error"}
    interval = {"lower": delta - NORMAL_95 * spread, "upper": delta + NORMAL_95 * spread}
    return interval | {"delta": delta, "p_raw": p, "flags": "from_stderr"}


def _unanswered(ref: Cell, on_task: list[Cell], subset: Subset) -> RunContrast:
    """A task that failed as a whole has no metrics to be paired by."""
    failed = next((cell for cell in on_task if cell.result.state != "ok"), None)
    contrast = unpaired_contrast((ref, ref, subset), "the run has no such result")
    if failed or ref.result.state != "ok":
        return _without_value(contrast, failed, ref)
    return RunContrast(contrast, None, ref, "missing")


def _without_value(contrast: Contrast, cell: Cell | None, ref: Cell) -> RunContrast:
    side, result = ("run", cell.result) if cell and cell.result.state != "ok" else ("reference", ref.result)
    why = f"in the {side} it is {result.state}" + (f": {result.cause}" if result.cause else "")
    return RunContrast(replace(contrast, flags=why), cell, ref, "failed" if result.state == "failed" else "missing")
