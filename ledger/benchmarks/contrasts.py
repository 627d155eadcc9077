"""Which cells can be contrasted, on which items, and what the contrast is."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ledger.benchmarks.cells import Cell, interval_flags
from ledger.benchmarks.contamination import Scans, hit_free_rows
from ledger.benchmarks.items import Items
from ledger.benchmarks.pairing import matching_rows
from ledger.benchmarks.records import Contrast, Subset

# Cells that agree in these can be contrasted. Their limits may differ, since items pair by identity.
COMPARABLE = ("task", "metric", "filter", "shots", "setup", "protocol", "kind")
_COPIED = (*COMPARABLE, "model", "revision", "limit", "unit", "higher_is_better")
Pair = tuple[Cell, Cell, Subset]


def contrasts_of(pairs: Sequence[Pair], scans: Scans) -> list[Contrast]:
    """A contrast for each pair. Where it cannot be computed it has no numbers, and `flags` says why."""
    from ledger.benchmarks.estimates import estimate_differences

    aligned = [_aligned(*pair, scans) for pair in pairs]
    estimates = iter(estimate_differences([found[:2] for found in aligned if not isinstance(found, str)]))
    contrasts = []
    for pair, found in zip(pairs, aligned, strict=True):
        numbers: dict[str, Any] = {"flags": found}
        if not isinstance(found, str):
            estimate = next(estimates)
            flags = interval_flags(estimate.lower, estimate.upper, estimate.units) + found[2]
            numbers = {"delta": estimate.value, "lower": estimate.lower, "upper": estimate.upper, "p_raw": estimate.p}
            numbers |= {"method": estimate.method, "n": len(found[0]), "flags": ",".join(flags) or None}
            if not math.isfinite(estimate.value):
                numbers = {"flags": "the metric is undefined on the items that pair"}
        contrasts.append(_contrast(*pair, scans, numbers))
    return contrasts


def _contrast(cell: Cell, ref: Cell, subset: Subset, scans: Scans, numbers: dict[str, Any]) -> Contrast:
    result = cell.result
    scan_ids = () if subset == "full" else tuple(sorted(str(scan.id) for scan in scans.of(result)))
    return Contrast(
        model_ref=ref.result.model,
        revision_ref=ref.result.revision,
        subset=subset,
        results=(cell.fingerprint, ref.fingerprint),
        scans=scan_ids,
        depends_on=(cell.event.id, ref.event.id, *scan_ids),
        **{name: getattr(result, name) for name in _COPIED},
        **numbers,
    )


def _aligned(cell: Cell, ref: Cell, subset: Subset, scans: Scans) -> tuple[Items, Items, list[str]] | str:
    """Both sides' items, row for row, with flags for what did not pair. Or why there are none."""
    for side in (cell, ref):
        if side.unusable:
            return f"{side.result.model}: {side.unusable}"
    ours, theirs = cell.items, ref.items
    if len({(side.items.aggregation, side.result.unit, side.result.higher_is_better) for side in (cell, ref)}) > 1:
        return "the two results differ in their aggregation, unit or direction"
    rows, ref_rows, changed = matching_rows(cell, ref)
    if not rows:
        return "no item has the same id and content in both"
    flags = [f"content_differs:{changed}"] * bool(changed) + ["unamended"] * bool(cell.missed or ref.missed)
    if unpaired := len(ours) + len(theirs) - 2 * (len(rows) + changed):
        flags.append(f"unpaired:{unpaired}")
    if subset != "full":
        if not any(scan.receipt for scan in scans.of(cell.result)):
            return f"{cell.result.model}: its corpus is unscanned"
        free = set(hit_free_rows(scans.findings(cell), subset))
        ref_rows = [other for row, other in zip(rows, ref_rows, strict=True) if row in free]
        rows = [row for row in rows if row in free]
        if not rows:
            return "no item is hit-free"
    if not isinstance(rows, range):
        ours, theirs = ours.take(rows), theirs.take(ref_rows)
    if ours.clusters and theirs.clusters and ours.clusters != theirs.clusters:
        return "the two results put their items in different clusters"
    return replace(ours, clusters=ours.clusters or theirs.clusters), theirs, flags
