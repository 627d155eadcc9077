"""The rows that `compare` gives."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from ledger.benchmarks.cells import Cell
from ledger.benchmarks.comparison.verdicts import Judge, Judgement, Verdict
from ledger.benchmarks.findings import Finding, detectable, grain_of
from ledger.benchmarks.records import Contrast, Subset
from ledger.benchmarks.result import Result
from ledger.benchmarks.setups import asked_text, setup_labels, setup_place


class PairedTest(Struct, frozen=True):
    """One contrast: the model minus the reference. `id` is that of the recorded one that says the same, if any.

    Two results that are not comparable have a row too, with no numbers. Its `flags` name the settings that differ.
    `finding` needs no review, and `detectable` is about the smallest `delta` that these items could have shown.
    `gate` is the outcome of the whole gate, on every row, and `gate_cause` says why this row stops it.
    """

    id: str | None
    model: str
    model_ref: str
    task: str
    metric: str
    filter: str | None
    delta: float | None
    lower: float | None
    upper: float | None
    n: int | None
    p_raw: float | None
    p_holm: float | None
    family_size: int
    verdict: Verdict
    flags: str | None
    subset: Subset
    family: str | None
    review: str
    revision: str | None
    revision_ref: str | None
    shots: int | None
    limit: int | None
    setup: str | None
    protocol: str | None
    kind: str
    method: str | None
    higher_is_better: bool | None
    position: int | None
    label: str
    label_ref: str
    variant: str | None
    variant_ref: str | None
    setup_label: str | None
    setup_ref: str | None
    delta_low: float | None
    delta_high: float | None
    p_worst: float | None
    finding: Finding
    detectable: float | None
    value: float | None
    value_ref: float | None
    run: str | None
    run_ref: str | None
    gate: Literal["passed", "failed"] | None
    gate_cause: str | None
    reviewer: str | None


def paired_tests(
    judge: Judge, contrasts: Sequence[Contrast], judgements: Sequence[Judgement], cells: Sequence[Cell]
) -> list[PairedTest]:
    """A row for each contrast. `cells` are those that they came from."""
    grain = cache(grain_of)
    positions = judge.view.versions_by_id(contrast.id for contrast in contrasts if contrast.id)
    labels = judge.models.labels(side for contrast in contrasts for side in contrast.sides)
    by_id = {cell.event.id: cell for cell in cells}
    setups = setup_labels(cell.result for cell in cells)
    rows = []
    for contrast, judgement in zip(contrasts, judgements, strict=True):
        fields = asdict(contrast) | asdict(judgement) | {"run": None}
        fields["position"] = positions[contrast.id].position if contrast.id else None
        fields["label"], fields["label_ref"] = (labels[side] for side in contrast.sides)
        fields["setup_label"] = setups.get(setup_place(contrast))
        if len(sides := [by_id[id] for id in contrast.depends_on[:2] if id in by_id]) == 2:
            result, ref = (side.result for side in sides)
            fields |= {"value": result.value, "value_ref": ref.value, "run": result.run, "run_ref": ref.run}
            fields["setup_label"] = _setups_text([result, ref], setups)
            grains = [grain(side) for side in sides if contrast.n]
            fields["detectable"] = detectable(contrast, grains, judgement.family_size)
        rows.append(PairedTest(*map(fields.get, PairedTest.__struct_fields__)))  # type: ignore[arg-type]
    return rows


def _setups_text(sides: list[Result], setups: dict[tuple[object, ...], str | None]) -> str | None:
    """The setup that two results share, or else each of theirs."""
    labels = [setups.get(setup_place(side)) for side in sides]
    if sides[0].shots == sides[1].shots:
        return labels[0] if labels[0] == labels[1] else " vs ".join(asked_text(None, label) for label in labels)
    return " vs ".join(asked_text(side.shots, label) for side, label in zip(sides, labels, strict=True))
