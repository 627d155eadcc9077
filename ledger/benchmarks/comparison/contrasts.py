"""Which cells can be contrasted, on which items, and what the contrast is."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from ledger.benchmarks.cells import Cell, interval_flags
from ledger.benchmarks.corpora.contamination import Scans, hit_free_rows
from ledger.benchmarks.directions import agreed
from ledger.benchmarks.items import Blend, Items, Term
from ledger.benchmarks.pairing import matching_rows
from ledger.benchmarks.records import Contrast, Subset
from ledger.benchmarks.result import CELL_FIELDS
from ledger.benchmarks.setups import asked_text, setting_flags
from ledger.benchmarks.unscored import Side, possible_differences

# Cells that agree in these can be contrasted. Their limits may differ, since items pair by identity.
COMPARABLE = ("task", "metric", "filter", "shots", "setup", "protocol", "kind")
_COPIED = (*COMPARABLE, "model", "revision", "limit", "unit")
Pair = tuple[Cell, Cell, Subset]


class _Aligned(NamedTuple):
    """Both sides' items, row for row, with flags for what did not pair. `ends` are the `possible_differences`."""

    ours: Items
    theirs: Items
    flags: list[str]
    ends: list[Items]


class _Blended(NamedTuple):
    """The same for two aggregates. Each term of `ours` holds both sides of a member."""

    ours: Blend
    theirs: None
    flags: list[str]
    ends: list[Blend]


def contrasts_of(pairs: Sequence[Pair], scans: Scans | None, *, far_tail: bool = False) -> list[Contrast]:
    """A contrast for each pair. Where it cannot be computed it has no numbers, and `flags` says why."""
    from ledger.benchmarks.estimates import estimate_differences

    aligned = [_paired(*pair, scans) for pair in pairs]
    sound = [found for found in aligned if not isinstance(found, str)]
    estimates = iter(estimate_differences([(found.ours, found.theirs) for found in sound], far_tail=far_tail))
    ends = iter(estimate_differences([(end, None) for found in sound for end in found.ends], far_tail=far_tail))
    contrasts = []
    for pair, found in zip(pairs, aligned, strict=True):
        numbers: dict[str, Any] = {"flags": found}
        if not isinstance(found, str):
            estimate = next(estimates)
            flags = interval_flags(estimate.lower, estimate.upper, estimate.units) + found.flags
            numbers = {"delta": estimate.value, "lower": estimate.lower, "upper": estimate.upper, "p_raw": estimate.p}
            numbers |= {"method": estimate.method, "n": len(found.ours), "flags": ",".join(flags) or None}
            if found.ends:
                low, high = next(ends), next(ends)
                p_worst = max(low.p or 0, high.p or 0, estimate.p or 0) if low.value * high.value > 0 else 1.0
                numbers |= {"delta_low": low.value, "delta_high": high.value, "p_worst": p_worst}
            if not math.isfinite(estimate.value):
                numbers = {"flags": "the metric is undefined on the items that pair"}
        contrasts.append(_contrast(*pair, scans, numbers))
    return contrasts


def leads_over(pairs: Sequence[tuple[Cell, Cell]]) -> list[float | None]:
    """For a leader and a follower, the p-value that a verdict on their contrast would go by, or None if it has none.

    It is 1 if the lead is gone on the items that pair, or if unscored items could undo it.
    """
    if not pairs:
        return []
    from ledger.benchmarks.estimates import signed_tests

    aligned = [_paired(leader, follower, "full", None) for leader, follower in pairs]
    asked = [
        [] if isinstance(one, str) else [(one.ours, one.theirs), *((end, None) for end in one.ends)] for one in aligned
    ]
    answers = iter(signed_tests([test for tests in asked for test in tests]))
    p_values: list[float | None] = []
    for (leader, follower), tests in zip(pairs, asked, strict=True):
        found, lead = [next(answers) for _ in tests], (leader.result.value or 0) - (follower.result.value or 0)
        if found and all(math.isfinite(delta) for delta, _ in found):
            p_values.append(max(p if delta * lead > 0 else 1.0 for delta, p in found))
        else:
            p_values.append(None)
    return p_values


def with_settings(contrast: Contrast, pair: Pair) -> Contrast:
    """The contrast with both sides' variants and setups, and flags for how those differ."""
    result, ref = pair[0].result, pair[1].result
    asked, ref_asked = (asked_text(side.shots, side.setup) for side in (result, ref))
    if contrast.delta is not None:
        flags = filter(None, (contrast.flags, *setting_flags(result, ref)))
        contrast = replace(contrast, flags=",".join(flags) or None)
    setup_ref = None if asked == ref_asked else ref_asked
    return replace(contrast, variant=result.variant, variant_ref=ref.variant, setup_ref=setup_ref)


def unpaired_contrast(pair: Pair, why: str) -> Contrast:
    """A row for two results that are not set against each other."""
    cell, ref, subset = pair
    fields = {name: getattr(cell.result, name) for name in CELL_FIELDS}
    fields["metric"] = cell.result.metric or ""
    fields |= {"model_ref": ref.result.model, "revision_ref": ref.result.revision, "subset": subset}
    fields |= {
        "suite": cell.suite,
        "depends_on": (cell.event.id, ref.event.id),
        "higher_is_better": cell.result.higher_is_better,
    }
    return with_settings(Contrast(flags=why, **fields), pair)


def not_comparable(pair: Pair, settings: Sequence[str]) -> Contrast:
    return unpaired_contrast(pair, f"not comparable: {'+'.join(settings)}")


def _contrast(cell: Cell, ref: Cell, subset: Subset, scans: Scans | None, numbers: dict[str, Any]) -> Contrast:
    result = cell.result
    scan_ids = () if subset == "full" or not scans else tuple(sorted(str(scan.id) for scan in scans.of(result)))
    members = [member for side in (cell, ref) for member, _ in side.terms]
    # The first two stand for the sides.
    used = [cell.event.id, ref.event.id]
    if cell.suite:
        used += [*(member.event.id for member in members if member.event.id not in used), cell.suite]
    return Contrast(
        suite=cell.suite,
        model_ref=ref.result.model,
        revision_ref=ref.result.revision,
        subset=subset,
        higher_is_better=agreed([result.higher_is_better, ref.result.higher_is_better]),
        results=tuple(member.fingerprint for member in members),
        scans=scan_ids,
        depends_on=(*used, *scan_ids),
        **{name: getattr(result, name) for name in _COPIED},
        **numbers,
    )


def _paired(cell: Cell, ref: Cell, subset: Subset, scans: Scans | None) -> _Aligned | _Blended | str:
    """Or why they do not pair. Two aggregates pair member by member."""
    for side in (cell, ref):
        if side.unusable:
            return f"{side.result.model}: {side.unusable}"
    if not cell.suite:
        return _aligned(cell, ref, subset, scans)
    terms, ends, counts = [], [], Counter[str]()
    for (member, weight), (other, ref_weight) in zip(cell.terms, ref.terms, strict=True):
        found = _aligned(member, other, subset, scans)
        if isinstance(found, str):
            return f"{member.result.task}: {found}"
        if (weight, cell.result.unit) != (ref_weight, ref.result.unit):
            return f"{member.result.task}: one result is a percentage, and the other a share"
        terms.append(Term(weight, found.ours, found.theirs))
        is_whole = not (member.result.n_unscored or other.result.n_unscored)
        ends.append([terms[-1]] * 2 if is_whole else [Term(weight, end) for end in found.ends])
        for name, _, count in (flag.partition(":") for flag in found.flags):
            counts[name] += int(count or 0)
    flags = [f"{name}:{count}" if count else name for name, count in counts.items()]
    is_bounded = "unscored" in counts and all(ends)
    return _Blended(
        Blend(terms), None, flags, [Blend(list(end)) for end in zip(*ends, strict=True)] if is_bounded else []
    )


def _aligned(cell: Cell, ref: Cell, subset: Subset, scans: Scans | None) -> _Aligned | str:
    """Or why no items pair."""
    ours, theirs = cell.items, ref.items
    are_opposed = {cell.result.higher_is_better, ref.result.higher_is_better} == {True, False}
    if are_opposed or (ours.aggregation, cell.result.unit) != (theirs.aggregation, ref.result.unit):
        return "the two results differ in their aggregation, unit or direction"
    rows, ref_rows, changed = matching_rows(cell, ref)
    if not rows:
        return "no item has the same id and content in both"
    flags = [f"content_differs:{changed}"] * bool(changed) + ["unamended"] * bool(cell.missed or ref.missed)
    if unpaired := len(ours) + len(theirs) - 2 * (len(rows) + changed):
        flags.append(f"unpaired:{unpaired}")
    unscored = (cell.result.n_unscored or 0) + (ref.result.n_unscored or 0)
    flags += [f"unscored:{unscored}"] * bool(unscored)
    alone = [_without(ours, rows), _without(theirs, ref_rows)] if unscored else []
    if subset != "full":
        if not scans or not any(scan.receipt for scan in scans.of(cell.result)):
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
    ours = replace(ours, clusters=ours.clusters or theirs.clusters)
    ends = alone and possible_differences(Side(cell.result, ours, alone[0]), Side(ref.result, theirs, alone[1]))
    return _Aligned(ours, theirs, flags, ends)


def _without(items: Items, rows: Sequence[int]) -> Items:
    return items.take(sorted(set(range(len(items))).difference(rows)))
