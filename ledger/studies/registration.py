"""When a plan was registered, and whose word that is: the owner's clock, or a timestamp that the reader verified.

A token bounds the plan's time from above. So the plan is known to precede only what came after the token.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from ledger.errors import CheckFailed, Refused, counted
from ledger.integrity import Certificates, InclusionProof, Timestamp, parse_proof, timestamps_of, trusted_certificates
from ledger.records import END_OF_TIME, SKEW_ALLOWANCE, decode_event, record_time, shortest
from ledger.studies.evaluations.judge import Evaluation
from ledger.studies.evidence import OutsideTime, Stored, StudyEvidence
from ledger.studies.records import Study

Clock = Literal["owner", "verified"]


class _Seen(NamedTuple):
    """A result, with the earliest time that it gives for itself."""

    position: int
    recorded_at: str
    own_time: int = END_OF_TIME


class Registration(Struct, frozen=True):
    """`recorded_at` is the owner's clock. `doubts` are why no timestamp shows that the plan came first."""

    recorded_at: str
    timestamp: Timestamp | None
    doubts: list[str]
    # How many versions came after the one that was timestamped.
    later_versions: int = 0
    # How far the owner's clock is from the timestamp, if by more than a day.
    gap: str | None = None
    # The reader gave a certificate.
    checked: bool = False

    @property
    def clock(self) -> Clock:
        return "verified" if self.timestamp and self.timestamp.verified and not self.doubts else "owner"

    @property
    def time(self) -> str:
        """The time of registration by `clock`."""
        return self.timestamp.existed_by if self.timestamp and self.clock == "verified" else self.recorded_at

    def sentences(self) -> list[str]:
        said, stamp = [f"Registered at {self.recorded_at}, by the owner's clock."], self.timestamp
        if stamp and stamp.verified:
            said.append(f"Verified: the plan existed by {stamp.existed_by}, by the timestamp of {stamp.authority}.")
        elif stamp:
            said.append(
                f"A timestamp claims that the plan existed by {stamp.existed_by}. To check it, give --tsa-cert."
            )
        if stamp and self.later_versions:
            said.append(f"That is the plan before its last {counted(self.later_versions, 'amendment')}.")
        if self.gap:
            said.append(f"For the plan, {self.gap}.")
        lead = "NOT preregistered by outside time" if self.checked else "Only the owner's clock puts the plan first"
        return [*said, *(f"{lead}: {doubt}." for doubt in self.doubts)]


def registration_of(evidence: StudyEvidence, tsa_cert: Certificates = None) -> Registration:
    """Of the plan that is judged, or for a protocol of trials, of the plan as it stood at its first result."""
    trusted = trusted_certificates(tsa_cert)
    unstamped = Registration(evidence.versions[0].recorded_at, None, [], checked=bool(trusted))
    if not trusted and not evidence.proofs:
        return unstamped
    since, results = _plan_and_results(evidence)
    standing = (each for each in reversed(evidence.versions) if each.position <= since and not each.void_at(since))
    version = next(standing, evidence.current)
    checkpoints = (proof.checkpoint for proof in evidence.proofs if proof.position == version.position)
    try:
        stamp = next((each for each in timestamps_of(checkpoints, trusted) if each.size >= since), None)
    except CheckFailed as error:
        return structs.replace(unstamped, doubts=[f"for version {version.record.id}, {error}"])
    if stamp is None:
        was_stamped = trusted or timestamps_of((proof.checkpoint for proof in evidence.proofs), ())
        doubts = [f"the plan was changed at event {since}, after its timestamp"] if was_stamped else []
        return structs.replace(unstamped, doubts=doubts)
    return structs.replace(
        unstamped,
        timestamp=stamp,
        doubts=list(_earlier_results(stamp, results)),
        later_versions=sum(each.position > since for each in evidence.versions),
        gap=stamp.against(version.recorded_at),
    )


def on_outside_time(evidence: StudyEvidence, registration: Registration) -> StudyEvidence:
    """With a certificate, the plan counts from its timestamp. A token that nobody checked moves no verdict."""
    if not registration.checked:
        return evidence
    if not registration.doubts:
        found = OutsideTime("passed", f"it existed by {registration.time}, and no result is older")
    else:
        found = OutsideTime("failed" if registration.timestamp else "undetermined", "; ".join(registration.doubts))
    return structs.replace(evidence, outside_time=found)


def _plan_and_results(evidence: StudyEvidence) -> tuple[int, list[_Seen]]:
    """The position from which the plan has stood, and every result that it must precede, the void ones too."""
    frozen = evidence.frozen()
    voids = (each.voided_by for each in evidence.versions if each.position > frozen.position)
    since = max([frozen.position, *(void for void in voids if void < evidence.first_result)])
    if not evidence.is_evaluation:
        return since, [_Seen(each.position, each.recorded_at) for each in evidence.results]
    evaluation = Evaluation.of(evidence)
    seen = [_Seen(each.first.position, each.first.recorded_at, each.own_time) for each in evaluation.relevant]
    # Its reviewers are those of the frozen version, and its claims those of the current one.
    return max(since, evaluation.since.position), seen


def plan_proof(text: str, versions: Sequence[Stored[Study]]) -> InclusionProof:
    """`Refused` unless it proves one of the versions just as it is given."""
    proof = parse_proof(text)
    if not isinstance(proof, InclusionProof):
        raise Refused("this is not the proof of an event")
    try:
        proof.check()
    except CheckFailed as error:
        raise Refused(str(error)) from None
    event = decode_event(proof.body)
    given = ((version.position, version.recorded_at, version.record) for version in versions)
    if (proof.position, event.recorded_at, event.record) not in given:
        raise Refused(f"event {proof.position}, as it is proved here, is none of the study's versions")
    return proof


def _earlier_results(stamp: Timestamp, results: Sequence[_Seen]) -> Iterator[str]:
    earliest = record_time(stamp.stamped_after)
    if held := [each.position for each in results if each.position <= stamp.size]:
        yield f"the ledger already held a result, event {min(held)}, when the plan was timestamped"
    elif early := [each.recorded_at for each in results if record_time(each.recorded_at) < earliest - SKEW_ALLOWANCE]:
        yield f"a result was recorded at {min(early)}, before the plan's timestamp"
    elif dated := [each.own_time for each in results if each.own_time < earliest]:
        yield f"a result dates itself {shortest(min(dated))}, before the plan's timestamp"
