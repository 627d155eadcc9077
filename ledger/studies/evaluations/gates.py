"""An evaluation's gates and verdict: its hypotheses, the checks against picking among results, and its reviews."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from ledger.benchmarks import grouped
from ledger.errors import counted, listing
from ledger.studies.evaluations.choice import by_own_time
from ledger.studies.evaluations.judge import Evaluation, Test, outcome_of
from ledger.studies.evidence import StudyEvidence
from ledger.studies.gates import (
    CAME_FIRST,
    Decision,
    Gate,
    Judged,
    Verdict,
    is_exploratory,
    outside_time_gates,
    reviewed_gate,
)
from ledger.studies.plans.review_questions import review_aspect

_STANDS = "the verdict outlasts changes to the results"
_ORDER = "the verdict holds with the runs in their own order"
_NAMES = "no result was picked by renaming it"


def evaluation_gates(evaluation: Evaluation, evidence: StudyEvidence) -> list[Gate]:
    tests = grouped(evaluation.tests, attrgetter("hypothesis"))
    gates = [_hypothesis(evaluation, one.words, tests[at]) for at, one in enumerate(evaluation.plan.hypotheses, 1)]
    gates += [_came_first(evaluation), *outside_time_gates(evaluation.outside_time)]
    gates += () if evaluation.is_exploratory else _checks(evaluation)
    last = max((entry.event.position for entry in evaluation.counted), default=None)
    is_complete = all(slot.counted for slot in evaluation.slots)
    judged = Judged(evaluation.version.record.documents, last, is_complete, evaluation.results_digest)
    for number, statement in enumerate(evaluation.plan.reviews, 1):
        gates.append(reviewed_gate(evidence, "review", statement, review_aspect(number), judged))
    return gates


def evaluation_decision(gates: Sequence[Gate]) -> Decision:
    """A check can keep a claim from being confirmed, but never lifts a failure."""
    if is_exploratory(gates):
        return "exploratory"
    if any(gate.kind == "hypothesis" and gate.status == "undetermined" for gate in gates):
        return "undetermined"
    statuses = {gate.status for gate in gates}
    return "not-confirmed" if "failed" in statuses else "confirmed" if statuses == {"passed"} else "undetermined"


def _hypothesis(evaluation: Evaluation, words: str, tests: list[Test]) -> Gate:
    """It holds only if it does on each of its tasks."""
    outcome, held = outcome_of(tests), [test for test in tests if test.status == "passed"]
    status: Verdict = "passed" if outcome == "confirmed" else "failed" if outcome == "not-confirmed" else "undetermined"
    told = [_in_words(test) for test in [test for test in tests if test not in held] or held]
    explanation = "exploratory: " * evaluation.is_exploratory + listing(told, 3, "; ")
    if any(test.p_holm is not None for test in tests):
        explanation += f"; alpha is {evaluation.plan.alpha:g}"
    return Gate("hypothesis", words, status, explanation, None, evaluation.plan.alpha, len(held), len(tests))


def _in_words(test: Test) -> str:
    if test.cause:
        return f"{test.task}: {test.cause}"
    return f"{test.task} {test.metric}: {test.delta:+.4g}, p = {test.p_holm:.3g} after Holm"


def _came_first(evaluation: Evaluation) -> Gate:
    if prior := [f"{entry.result.label}: {entry.why_prior(evaluation.since)}" for entry in evaluation.prior]:
        return Gate("check", CAME_FIRST, "failed", listing(list(dict.fromkeys(prior)), 3, "; "), count=len(prior))
    return Gate(
        "check", CAME_FIRST, "passed", "by the owner's clock, no planned model and task has an older result", count=0
    )


def _checks(evaluation: Evaluation) -> Iterator[Gate]:
    """Each appears only where there was something to pick from."""
    entries = evaluation.counted
    if withdrawn := [f"{entry.result.label} was {entry.withdrawn}" for entry in entries if entry.withdrawn]:
        words = f"{listing(withdrawn, 3, '; ')}. No later run takes its place, and it can confirm nothing"
        yield Gate("check", _STANDS, "undetermined", words)
    elif revised := [entry for entry in entries if entry.revised is not entry.event]:
        tests = evaluation.tested(evaluation.choices, attrgetter("revised"))
        yield _same_outcome(evaluation, _STANDS, tests, f"with the changes to {counted(len(revised), 'result')}")
    in_order = evaluation.chosen(by_own_time)
    if {slot.counted for choice in in_order for slot in choice.slots} - {None} != set(entries):
        tests = evaluation.tested(in_order, attrgetter("event"))
        yield _same_outcome(evaluation, _ORDER, tests, "with the runs that began first, but were imported later")
    yield from _renaming(evaluation)


def _same_outcome(evaluation: Evaluation, rule: str, tests: list[Test], how: str) -> Gate:
    outcome = outcome_of(tests)
    status: Verdict = "passed" if outcome == outcome_of(evaluation.tests) else "undetermined"
    return Gate("check", rule, status, f"{how}, the hypotheses would be {outcome}")


def _renaming(evaluation: Evaluation) -> Iterator[Gate]:
    """To name a result once it is in is harmless only if no other could have been given that name."""
    naming = evaluation.naming
    late = [slot for slot in evaluation.slots if slot.counted and not naming.on_arrival(slot.model, slot.counted)]
    if not late:
        return
    formers = {slot.counted.former.model for slot in late if slot.counted and slot.counted.former}
    rivals = [name for name in evaluation.arrivals.other_models if name not in formers]
    rivals += [entry.result.label for slot in late for entry in slot.passed_over if entry.result.state == "ok"]
    words = f"{listing(sorted({slot.model for slot in late}), 3)}: a result got this name after it had arrived"
    if rivals:
        yield Gate("check", _NAMES, "undetermined", f"{words}, and so could {counted(len(rivals), 'other')} have")
    else:
        yield Gate("check", _NAMES, "passed", f"{words}, but there was no other to choose")
