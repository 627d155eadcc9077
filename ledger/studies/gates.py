"""What both kinds of study are judged by: gates, and those that a review or a timestamp settles."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from ledger.records import Fields
from ledger.studies.evidence import OutsideTime, StudyEvidence
from ledger.studies.reviewers import Reviews, review_words

Verdict = Literal["passed", "failed", "undetermined"]
GateKind = Literal["graduation", "kill", "hypothesis", "review", "check"]
Decision = Literal["graduated", "not-graduated", "killed", "confirmed", "not-confirmed", "exploratory", "undetermined"]
CAME_FIRST = "the plan came before its results"
_STAMPED_FIRST = "the plan came before its results, by a verified timestamp"


class Gate(Struct, frozen=True):
    """One rule's verdict. A kill condition has `passed` when it is shown not to hold.

    `value` is `count` of `total` known cases. A percentage has its exact interval, from `lower` to `upper`.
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
    lower: float | None = None
    upper: float | None = None


class Judged(NamedTuple):
    """The protocol, plan and results that a gate is about. `last_result` is a position."""

    documents: tuple[Fields, Fields | None]
    last_result: int | None
    is_complete: bool
    results_digest: Callable[[], str]


def outside_time_gates(found: OutsideTime | None) -> list[Gate]:
    return [Gate("check", _STAMPED_FIRST, found.status, found.explanation)] if found else []


def is_exploratory(gates: Sequence[Gate]) -> bool:
    failed = {gate.rule for gate in gates if gate.kind == "check" and gate.status == "failed"}
    return bool(failed & {CAME_FIRST, _STAMPED_FIRST})


def reviewed_gate(evidence: StudyEvidence, kind: GateKind, rule: str, aspect: str, judged: Judged) -> Gate:
    """A rejection always stands. An acceptance vouches only for what the reviewer could have seen."""
    reviews = Reviews(evidence)
    review = reviews.deciding.get((kind, "", rule))
    if review is None:
        command = f"ledger review DB {evidence.current.record.id} --aspect {aspect}"
        signing = ", and the --key of a reviewer whom the plan names" if reviews.keys else ""
        return Gate(kind, rule, "undetermined", f"needs `{command}`, with --accept or --reject{signing}")
    words = review_words(review)
    if review.record.decision == "rejected":
        return Gate(kind, rule, "failed", words)
    if judged.last_result is None or review.position < judged.last_result:
        return Gate(kind, rule, "undetermined", f"{words}, before the last result: review it again, with a new --note")
    if not judged.is_complete:
        return Gate(kind, rule, "undetermined", f"{words}, but the run is not complete")
    if signature := review.record.signature:
        again = f"review {evidence.current.record.id} again"
        if review.study.documents not in (judged.documents, evidence.current.record.documents):
            return Gate(kind, rule, "undetermined", f"{words}, of another version of the plan: {again}")
        if judged.results_digest() not in signature.results:
            return Gate(kind, rule, "undetermined", f"{words}, but of other results than these: {again}")
    return Gate(kind, rule, "passed", words)
