"""Graduation thresholds, kill conditions and checks on the controls: each passed, failed or undetermined."""

import math
import statistics
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from ledger.errors import counted
from ledger.studies.evidence import StudyEvidence, review_words
from ledger.studies.figures import SchemeFigures
from ledger.studies.measures import COLLAPSES, Tally, Verdict, false_positives, tally
from ledger.studies.review_questions import kill_aspect
from ledger.studies.reviewers import Reviews
from ledger.studies.trials import Trials

GateKind = Literal["graduation", "kill", "hypothesis", "review", "check"]
Decision = Literal["graduated", "not-graduated", "killed", "confirmed", "not-confirmed", "exploratory", "undetermined"]
_SEPARATE = "generation and evaluation corpora are separate"


class Gate(Struct, frozen=True):
    """One rule's verdict. A kill condition has `passed` when it is shown not to hold.

    `value` is `count` of `total` known cases.
    """

    kind: GateKind
    rule: str
    status: Verdict
    explanation: str
    value: float | None = None
    threshold: float | None = None
    count: int | None = None
    total: int | None = None
    unknown: int | None = None


def gates_of(trials: Trials) -> list[Gate]:
    design = trials.design
    gates = [_graduation(trials, name, threshold) for name, threshold in design.protocol.thresholds.items()]
    gates += [_kill(trials, number, rule) for number, rule in enumerate(design.protocol.kill_conditions, 1)]
    if trials.started and design.matrix.negatives:
        gates += [boundary_check(trials, scheme) for scheme in design.matrix.schemes]
    if trials.started and design.protocol.reproducibility.generation_and_evaluation_corpora_separated:
        gates.append(_separation(trials))
    return gates


def decision_of(gates: list[Gate]) -> Decision:
    """An undetermined check on the controls blocks graduation. Otherwise, leaving them unscored would avoid it."""
    failed = {gate.kind for gate in gates if gate.status == "failed"}
    if "kill" in failed or "graduation" in failed:
        return "killed" if "kill" in failed else "not-graduated"
    required = {gate.status for gate in gates if gate.rule != _SEPARATE}
    has_threshold = any(gate.kind == "graduation" for gate in gates)
    return "graduated" if has_threshold and required == {"passed"} and not failed else "undetermined"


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
    return Gate(kind, rule, status, words, counts.value, threshold, counts.yes, known, counts.unknown)


def _graduation(trials: Trials, name: str, threshold: float) -> Gate:
    measure = trials.design.graduation[name]
    if measure == "review":
        return _reviewed(trials, "graduation", name, name)
    if not trials.started or measure is None:
        return Gate("graduation", name, "undetermined", "no results", threshold=threshold)
    counts = tally(trials, measure)
    is_fraction = not counts.is_count and "percent" not in name.lower() and threshold <= 1
    bound = round(100 * threshold, 9) if is_fraction else threshold
    return _measured("graduation", name, counts, bound, name.startswith("min"), trials)


def boundary_check(trials: Trials, scheme: str) -> Gate:
    counts = Tally.of(false_positives(trials, [scheme]))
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
    counts = Tally.of(_originals_lost(trials), is_count=True) if rule == "original-lost" else tally(trials, COLLAPSES)
    return _measured("kill", condition, counts, 0, False, trials)


def _reviewed(trials: Trials, kind: GateKind, rule: str, aspect: str) -> Gate:
    last = max((calls[-1].position for calls in trials.calls.values()), default=None)
    return reviewed_gate(trials.evidence, kind, rule, aspect, last, is_complete=not trials.missing)


def reviewed_gate(
    evidence: StudyEvidence, kind: GateKind, rule: str, aspect: str, last_result: int | None, *, is_complete: bool
) -> Gate:
    """A rejection always stands. An acceptance vouches only for results that the reviewer could have seen."""
    reviews = Reviews(evidence)
    review = reviews.deciding.get((kind, "", rule))
    if review is None:
        command = f"ledger review DB {evidence.current.record.id} --aspect {aspect}"
        signing = ", and the --key of a reviewer whom the plan names" if reviews.keys else ""
        return Gate(kind, rule, "undetermined", f"needs `{command}`, with --accept or --reject{signing}")
    words = review_words(review)
    if review.record.decision == "rejected":
        return Gate(kind, rule, "failed", words)
    if last_result is None or review.position < last_result:
        return Gate(kind, rule, "undetermined", f"{words}, before the last result: review it again, with a new --note")
    if not is_complete:
        return Gate(kind, rule, "undetermined", f"{words}, but the run is not complete")
    return Gate(kind, rule, "passed", words)


def _originals_lost(trials: Trials) -> Iterator[bool | None]:
    """Erased, damaged, withdrawn, replaced by a revision, or shown changed by the subject."""
    held: dict[str, set[tuple[int, str]]] = {}
    results = [each.record for each in trials.evidence.results if each.record.run == trials.run]
    for result in results:
        if result.text:
            held.setdefault(result.trial, set()).add((result.call, result.text))
    changed = {result.trial for result in results if not result.original_intact}
    lost = set(trials.evidence.lost_texts)
    for sample in trials.samples:
        name, state = sample.original.trial.id, sample.original.state
        standing = {(each.record.call, each.record.text) for each in trials.calls.get(name, ())}
        gone = any(text in lost or (call, text) not in standing for call, text in held.get(name, ()))
        if gone or any(attack.trial.id in changed for attack in sample.attacks.values()):
            yield True
        elif name in held or state != "unavailable":
            yield False if name in held else None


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


def _separation(trials: Trials) -> Gate:
    """The manifest's corpora were compared before the run. The texts that came back are compared here."""
    rule, manifest = _SEPARATE, trials.evidence.manifest(trials.run)
    declared = manifest.record.corpus_overlaps if manifest else None
    generated = {each.result.text for each in trials.of_kind("positive") if each.result}
    controls = [each.result.text for each in trials.of_kind("negative") if each.result and each.result.text]
    if overlaps := (declared or 0) + sum(text in generated for text in controls):
        words = f"{counted(overlaps, 'evaluation text')} also used in generation"
        return Gate("check", rule, "failed", words, overlaps, 0)
    if declared is None:
        return Gate("check", rule, "undetermined", "the manifest names no corpora to compare")
    return Gate("check", rule, "undetermined" if trials.missing else "passed", "no overlap found", 0, 0)
