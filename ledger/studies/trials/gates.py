"""Graduation thresholds, kill conditions and checks of the other terms: each passed, failed or undetermined."""

import math
import statistics
from collections.abc import Iterator
from functools import partial

from msgspec import structs

from ledger.studies.gates import (
    Decision,
    Gate,
    GateKind,
    Judged,
    Verdict,
    is_exploratory,
    outside_time_gates,
    reviewed_gate,
)
from ledger.studies.plans.review_questions import kill_aspect
from ledger.studies.plans.terms import Check
from ledger.studies.reviewers import Reviews, review_words
from ledger.studies.trials.checks import CHECKS
from ledger.studies.trials.figures import SchemeFigures
from ledger.studies.trials.measures import COLLAPSES, Tally, eligible_rewrites, false_positives, originals_lost, tally
from ledger.studies.trials.outcomes import Trials

_SEPARATE = "generation and evaluation corpora are separate"
# A kill condition that measures the same thing stands for the term.
_AS_KILL_RULE = {"originals": "original-lost", "failures": "unavailable-labelled-clear"}


def gates_of(trials: Trials) -> list[Gate]:
    design = trials.design
    gates = [_graduation(trials, name, threshold) for name, threshold in design.protocol.thresholds.items()]
    gates += [_kill(trials, number, rule) for number, rule in enumerate(design.protocol.kill_conditions, 1)]
    if trials.started and design.matrix.negatives:
        gates += [boundary_check(trials, scheme) for scheme in design.matrix.schemes]
    for name, check in design.terms.items():
        if _AS_KILL_RULE.get(check) not in design.kill_rules.values():
            gates.append(_term(trials, name, check))
    gates += _entry_requirements(trials)
    if gap := trials.evidence.runs_left_out():
        gates.append(Gate("check", "every run is on record", "failed", gap))
    return gates + outside_time_gates(trials.evidence.outside_time)


def decision_of(gates: list[Gate]) -> Decision:
    """Every gate must have passed. Otherwise, leaving a thing unchecked would be a way round it."""
    failed = {gate.kind for gate in gates if gate.status == "failed"}
    if "kill" in failed or "graduation" in failed:
        return "killed" if "kill" in failed else "not-graduated"
    if is_exploratory(gates):
        return "exploratory"
    all_passed = all(gate.status == "passed" for gate in gates)
    has_threshold = any(gate.kind == "graduation" for gate in gates)
    return "graduated" if has_threshold and all_passed else "undetermined"


def _measured(kind: GateKind, rule: str, counts: Tally, threshold: float, at_least: bool, trials: Trials) -> Gate:
    status = counts.against(threshold, at_least=at_least, whole=not trials.missing)
    known, unit = counts.yes + counts.no, "" if counts.is_count else "%"
    words = f"{counts.yes:,} of {known:,}" if known else "nothing to measure"
    words += f" ({counts.value:.4g}%)" if known and unit else ""
    words += f", against at {'least' if at_least else 'most'} {threshold:g}{unit}"
    if counts.unknown:
        words += f"; {counts.unknown:,} more unavailable or missing"
    elif status == "undetermined" and trials.missing:
        words += "; the run is not complete"
    lower = upper = None
    if known and unit:
        lower, upper = (round(100 * (end or 0), 7) for end in counts.share(trials.design.plan.bootstrap)[1:])
    return Gate(kind, rule, status, words, counts.value, threshold, counts.yes, known, counts.unknown, lower, upper)


def _graduation(trials: Trials, name: str, threshold: float) -> Gate:
    measure = trials.design.graduation[name]
    if measure == "review":
        return _reviewed(trials, "graduation", name, name)
    if not trials.started or measure is None:
        return Gate("graduation", name, "undetermined", "no results", threshold=threshold)
    counts = tally(trials, measure)
    is_fraction = not counts.is_count and "percent" not in name.lower() and threshold <= 1
    bound = round(100 * threshold, 9) if is_fraction else threshold
    gate = _measured("graduation", name, counts, bound, name.startswith("min"), trials)
    if measure == "invariant-preservation":
        empty = sum(trials.to_preserve(each) == [] for each in eligible_rewrites(trials))
        words = f"; {empty:,} had nothing to preserve" if empty else ""
        return structs.replace(gate, explanation=gate.explanation + words)
    return gate


def boundary_check(trials: Trials, scheme: str) -> Gate:
    counts = Tally.by_sample(false_positives(trials, [scheme]))
    boundary = trials.design.plan.false_positive_boundary_percent or 0
    return _measured("check", f"{scheme}: false positives are within the boundary", counts, boundary, False, trials)


def _kill(trials: Trials, number: int, condition: str) -> Gate:
    rule = trials.design.kill_rules[condition]
    if rule == "review":
        return _reviewed(trials, "kill", condition, kill_aspect(number))
    if not trials.evidence.results or not trials.design.has_plan:
        return Gate("kill", condition, "undetermined", "no results")
    if rule == "slow-without-improvement":
        return _runtime(trials, condition)
    counts = Tally.of(originals_lost(trials), is_count=True) if rule == "original-lost" else tally(trials, COLLAPSES)
    return _measured("kill", condition, counts, 0, False, trials)


def _reviewed(trials: Trials, kind: GateKind, rule: str, aspect: str) -> Gate:
    last = max((calls[-1].position for calls in trials.calls.values()), default=None)
    digest = partial(trials.evidence.results_digest, trials.run)
    return reviewed_gate(
        trials.evidence, kind, rule, aspect, Judged(trials.design.documents, last, not trials.missing, digest)
    )


def _runtime(trials: Trials, condition: str) -> Gate:
    """The rewrites' median, or where none ran, every trial's. A time-out is over any limit."""
    design = trials.design
    limit = design.slow_seconds(condition)
    recorded = ((each.trial.attack, each.result) for each in trials.all.values())
    ran = [(attack, result) for attack, result in recorded if result and result.cause != "no-original"]
    results = [result for attack, result in ran if attack in design.rewrites] or [result for _, result in ran]
    times = [math.inf if result.cause == "timeout" else result.seconds for result in results]
    known = [time for time in times if time is not None]
    fastest, slowest = (
        statistics.median([fill if time is None else time for time in times] or [fill]) for fill in (0, math.inf)
    )
    schemes = design.matrix.schemes if slowest > limit else ()
    improved = any(SchemeFigures(trials, scheme).improves_measurably() for scheme in schemes)
    status: Verdict = "undetermined"
    if not trials.missing:
        status = "passed" if improved or slowest <= limit else "failed" if fastest > limit else status
    median = statistics.median(known) if known else None
    shown = "is not known" if median is None else "is a time-out" if math.isinf(median) else f"is {median:.3g} s"
    over = sum(time > limit or math.isinf(time) for time in known)
    words = f"the median {shown}, with {over:,} of {len(known):,} over the limit"
    if slowest > limit:
        words += "; the improvement is measurable" if improved else "; no improvement is measurable"
    words += "; the run is not complete" if trials.missing else ""
    value = None if median == math.inf else median
    return Gate("kill", condition, status, words, value, limit, over, len(known), len(times) - len(known))


def _term(trials: Trials, name: str, check: Check) -> Gate:
    rule = _SEPARATE if check == "corpora" else name
    if check != "review" and not (trials.started and trials.design.has_plan):
        return Gate("check", rule, "undetermined", "no results")
    if (finding := CHECKS[check](trials)) is None:
        gate = _reviewed(trials, "check", name, name)
        return structs.replace(gate, explanation=f"not checked by the ledger: {gate.explanation}")
    gate = Gate("check", rule, *finding)
    if gate.status == "passed" and trials.missing:
        return Gate("check", rule, "undetermined", "the run is not complete")
    return gate


def _entry_requirements(trials: Trials) -> Iterator[Gate]:
    """An amendment needs these reviews to add a scheme. One may have been withdrawn or reversed since."""
    evidence = trials.evidence
    amended = [version for version in evidence.versions[:-1] if not version.void]
    designs = [*(version.record.design() for version in amended), trials.design]
    for scheme in trials.design.matrix.schemes:
        before = designs[: [scheme in design.matrix.schemes for design in designs].index(True)]
        rules = (rule for design in before for rule in design.protocol.scheme_expansion.entry_requirements)
        for rule in dict.fromkeys(rules):
            review = Reviews(evidence).deciding.get(("entry", scheme, rule))
            if review is None:
                yield Gate("check", f"{scheme}: {rule}", "undetermined", "no review of it stands")
            else:
                status: Verdict = "passed" if review.record.decision == "accepted" else "failed"
                yield Gate("check", f"{scheme}: {rule}", status, review_words(review))
