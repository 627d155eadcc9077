"""Comparing two runs: a finding for every result of the reference, and on request the gate's outcome."""

from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from ledger.benchmarks.cells import grouped
from ledger.benchmarks.comparison.gate import gate_causes
from ledger.benchmarks.comparison.paired_tests import PairedTest, paired_tests
from ledger.benchmarks.comparison.run_contrasts import RunContrast, run_contrasts
from ledger.benchmarks.comparison.run_pairs import PairedRuns
from ledger.benchmarks.comparison.verdicts import Judge, Judgement
from ledger.benchmarks.directions import unknown_direction_notes
from ledger.benchmarks.findings import finding_of, p_at_both_ends
from ledger.benchmarks.records import Contrast, Subset
from ledger.core import Answer
from ledger.errors import Refused, counted, listing
from ledger.stats import holm

_question = attrgetter("results", "subset", "protocol", "suite")


def compare_runs(judge: Judge, paired: PairedRuns, subset: Subset, margin: float | None) -> Answer[PairedTest]:
    """With a `margin`, which can be 0, the gate is applied."""
    found = run_contrasts(paired, judge.scans, subset)
    if not found and margin is not None:
        refs = listing([ref.name for _, ref in paired.runs], 5)
        raise Refused(f"the gate has nothing to test: no result of the run {refs} is selected")
    recorded = {_question(one): one for one in judge.recorded if not one.claims}
    reviewed = [recorded.get(_question(one)) for one, *_ in found]
    contrasts = [replace(one.contrast, id=held and held.id) for one, held in zip(found, reviewed, strict=True)]
    rows = paired_tests(judge, contrasts, _judgements(judge, found, reviewed), paired.cells + paired.ref_cells)
    rows = [_of_runs(row, one, paired) for row, one in zip(rows, found, strict=True)]
    notes = [*paired.notes, *_remarks(paired, rows)]
    if margin is not None:
        causes = gate_causes(found, margin)
        rows = [
            replace(row, gate="failed" if any(causes) else "passed", gate_cause=cause)
            for row, cause in zip(rows, causes, strict=True)
        ]
        notes.append(_outcome(rows, margin))
    return Answer(rows, judge.view.receipt, notes, PairedTest.__struct_fields__)


def _judgements(judge: Judge, found: list[RunContrast], recorded: list[Contrast | None]) -> list[Judgement]:
    """What others have recorded must not move a nightly job, so it gives only a row's verdict and review."""
    tests = [one.contrast for one in found if not one.lack]
    raw = iter(holm([test.p_raw or 0 for test in tests], len(tests)))
    at_both_ends = iter(holm(list(map(p_at_both_ends, tests)), len(tests)))
    reviews = iter(judge.judge([held for held in recorded if held]))
    judgements = []
    for (contrast, _, _, lack), held in zip(found, recorded, strict=True):
        finding = lack or finding_of(contrast.delta, next(at_both_ends), contrast.higher_is_better)
        own = Judgement(None if lack else next(raw), len(tests), "withheld", "pending", stale=False, finding=finding)
        its = next(reviews) if held else own
        judgements.append(replace(own, verdict=its.verdict, review=its.review, reviewer=its.reviewer))
    return judgements


def _of_runs(row: PairedTest, found: RunContrast, paired: PairedRuns) -> PairedTest:
    value = found.cell.result.value if found.cell else None
    ref = found.ref.result.run
    run = found.cell.result.run if found.cell else next(run.name for run, other in paired.runs if other.name == ref)
    return replace(row, run=run, run_ref=ref, value=value)


def _remarks(paired: PairedRuns, rows: Sequence[PairedTest]) -> list[str]:
    notes = unknown_direction_notes([cell.result for cell in paired.cells])
    if new := sorted({cell.result.task for cell in paired.cells} - {cell.result.task for cell in paired.ref_cells}):
        notes.append(f"Not in the reference, and so not compared: {listing(new, 5)}")
    if settings := sorted({name for _, names in paired.matchups.unlike for name in names}):
        notes.append(f"To pair the results whose settings differ, add --across {','.join(settings)}")
    if blind := sorted({row.task for row in rows if row.n and row.detectable is None}):
        notes.append(f"Too few items for any change to show: {listing(blind, 5)}")
    return notes


def _outcome(rows: Sequence[PairedTest], margin: float) -> str:
    stopping = grouped((row for row in rows if row.gate_cause), lambda row: row.gate_cause)
    models, tasks = len({row.model for row in rows}), counted(len({row.task for row in rows}), "task")
    if not stopping:
        beyond = f" by more than {margin:g}" if margin else ""
        return f"The gate passed: of {tasks}{f' and {models} models' * (models > 1)}, none is clearly worse{beyond}"
    causes = []
    for cause, own in stopping.items():
        places = {f"{row.model} on {row.task}" if models > 1 else row.task for row in own}
        causes.append(f"{listing(sorted(places), 5)} ({cause})")
    return f"The gate failed: {'; '.join(causes)}"
