"""What a report says of an evaluation's runs: all of them, so that none can be left out unnoticed."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ledger.benchmarks import Variant, asked_text, grouped, metric_label
from ledger.errors import listing
from ledger.studies.arrivals import full_label
from ledger.studies.evaluations.judge import Evaluation
from ledger.studies.evaluations.runs import Entry


class RunRow(Struct, frozen=True):
    """One run's result for a planned model and task, as it arrived. `why` says why it does not count."""

    model: str
    task: str
    metric: str | None
    run: str | None
    value: float | None
    counts: bool
    why: str | None
    setup: str | None
    received_at: str
    id: str


def run_rows(evaluation: Evaluation) -> list[RunRow]:
    passed_over = {entry: why for slot in evaluation.slots for entry, why in slot.passed_over.items()}
    counted, rows = set(evaluation.counted), []
    in_play = counted | passed_over.keys()
    # A run's other metrics and subtasks are not runs of their own.
    shown = {(*_run(entry), task) for entry in in_play for task in (entry.result.task, *entry.result.subtasks)}
    for entry in evaluation.relevant:
        prior = entry.why_prior(evaluation.since)
        if entry not in in_play and (*_run(entry), entry.result.task) in shown:
            continue
        why = None if entry in counted else passed_over.get(entry, "the plan has no such metric or subtask")
        remarks = [prior, why, entry.withdrawn and f"since {entry.withdrawn}"]
        rows.append(row := _row(entry, entry in counted and not prior, "; ".join(filter(None, remarks)) or None))
        for repeat in entry.repeats:
            same = f"it has the same figures as {entry.first.id}"
            rows.append(
                replace(
                    row, run=repeat.record.run, counts=False, why=same, received_at=repeat.recorded_at, id=repeat.id
                )
            )
    return rows


def _run(entry: Entry) -> tuple[object, ...]:
    return Variant.of(entry.result), entry.result.run, entry.first.recorded_at


def _row(entry: Entry, counts: bool, why: str | None) -> RunRow:
    result = entry.result
    named = full_label(Variant.of(result)), result.task, metric_label(result.metric, result.filter) or None
    arrival = entry.first.recorded_at, entry.event.id
    return RunRow(*named, result.run, result.value, counts, why, asked_text(result.shots, result.setup), *arrival)


def cautions(evaluation: Evaluation) -> Iterator[str]:
    """What must be said wherever the verdict is."""
    arrivals = evaluation.arrivals
    if evaluation.prior:
        yield "Results existed before this plan, so it is exploratory and can confirm nothing."
    kinds = {entry.result.kind for entry in evaluation.relevant}
    if kinds == {"synthetic"} and not evaluation.plan.synthetic:
        yield (
            "The results are synthetic, as a mock model's are, and this plan counts only measurements. For a trial, "
            "add `synthetic: true` to the plan, register it in a new ledger, and then run the models again."
        )
    elif any(entry.first.position > evaluation.since.position for entry in evaluation.prior):
        yield "A log that is older than the plan cannot confirm it: register first, in a new ledger, and then run."
    rows = run_rows(evaluation)
    if others := sum(not row.counts for row in rows):
        yield f"Results of the planned models and tasks that do not count: {others:,} of {len(rows):,}. See the runs."
    for model, slots in grouped(evaluation.slots, lambda slot: slot.model).items():
        if len(forms := {full_label(Variant.of(slot.counted.result)) for slot in slots if slot.counted}) > 1:
            yield f"Several revisions or variants count for {model}: {listing(sorted(forms), 5)}."
    if arrivals.other_models:
        yield f"Other models have results on these tasks: {listing(arrivals.other_models, 5)}."
    if plans := [f"{one.study} ({one.state})" for one in arrivals.other_plans]:
        yield f"Other plans share a model and task with this one, and are not adjusted with it: {listing(plans, 20)}."
