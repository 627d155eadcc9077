"""Whose reviews settle a study's questions: anyone's, or only those signed with the keys that its plan names."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal

from msgspec import Struct

from ledger.errors import Refused, counted, listing
from ledger.integrity import PublicKey, Signatory, parse_public_key, signatory
from ledger.records import Review
from ledger.studies.evidence import Stored, StudyEvidence
from ledger.studies.plans.review_questions import Question
from ledger.studies.records import Study


class Judgement(Struct, frozen=True):
    """A review of one question. `position` is the last event that its reviewer can have seen."""

    record: Review
    study: Study
    question: Question | None
    by: Signatory
    position: int
    # It was voided or retracted.
    withdrawn: bool


class ReviewRow(Struct, frozen=True):
    """One review, as a report lists it. `standing` says whether it decides its question, and if not, why."""

    id: str | None
    aspect: str | None
    decision: str
    reviewer: str
    signature: Literal["signed", "typed", "wrong"]
    key: str | None
    standing: str


def named_keys(study: Study) -> list[PublicKey]:
    """A protocol may list its reviewers in prose, so there only what is a key counts."""
    keys = []
    for document in (study.protocol, study.plan or {}):
        listed = document.get("reviewers")
        for text in listed if isinstance(listed, list | tuple) else ():
            with suppress(Refused):
                keys.append(parse_public_key(str(text)))
    return list(dict.fromkeys(keys))


class Reviews:
    """Every review that a study has had, and which of them decide."""

    def __init__(self, evidence: StudyEvidence) -> None:
        self._evidence = evidence
        self.all = list(self._judgements())

    @cached_property
    def keys(self) -> list[PublicKey]:
        """Those named at the first result, so that none is chosen to suit it. Else the first named since."""
        evidence = self._evidence
        versions = [evidence.frozen(), *(each for each in evidence.versions if each.position >= evidence.first_result)]
        return next(filter(None, (named_keys(each.record) for each in versions)), [])

    @cached_property
    def _last_words(self) -> list[Judgement]:
        """Each key's last review of each question, in the order of signing: an old one can be recorded again."""
        signed = [each for each in self.all if each.by.key]
        signed.sort(key=lambda each: (each.position, each.record.decision == "rejected"))
        last = {(each.question, each.by.key): each for each in signed}
        return sorted(last.values(), key=lambda each: each.position)

    @cached_property
    def deciding(self) -> dict[Question, Judgement]:
        """For each question, the rejection of anyone who was ever a named reviewer, or else the last that counts."""
        if self.keys:
            candidates = [each for each in self._last_words if each.by.key in self.keys]
        else:
            candidates = [each for each in self.all if not each.by.problem]
        counting = [each for each in candidates if not each.withdrawn]
        ever_named = {key for version in self._evidence.versions for key in named_keys(version.record)}
        rejections = [
            each for each in self._last_words if each.by.key in ever_named and each.record.decision == "rejected"
        ]
        return {each.question: each for each in (*counting, *rejections) if each.question}

    def _judgements(self) -> Iterator[Judgement]:
        evidence = self._evidence
        studies = {version.record.id: version.record for version in evidence.versions}
        reviews = [each for each in evidence.reviews if each.record.subject in studies]
        questions = {id: studies[id].rules().questions for id in {each.record.subject for each in reviews}}
        retracted = {_fact(each): each.position for each in reviews if each.operation == "retract" and not each.void}
        for stored in reviews:
            if stored.operation == "retract":
                continue
            review = stored.record
            by = signatory(review, studies[review.subject], evidence.signed_in)
            seen = review.signature.position if review.signature and by.key else stored.position
            withdrawn = stored.void or stored.position < retracted.get(_fact(stored), 0)
            yield Judgement(
                review, studies[review.subject], questions[review.subject].find(review.aspect), by, seen, withdrawn
            )

    def rows(self) -> list[ReviewRow]:
        """All of them, so that none can be put aside unnoticed."""
        rows = []
        for each in self.all:
            review, key = each.record, each.by.key
            kind: Literal["signed", "typed", "wrong"] = "signed" if key else "wrong" if each.by.problem else "typed"
            label = key.label if key else None
            rows.append(
                ReviewRow(review.id, review.aspect, review.decision, review.reviewer, kind, label, self._standing(each))
            )
        return rows

    def _standing(self, review: Judgement) -> str:
        if review.question and self.deciding.get(review.question) is review:
            return "counts, though withdrawn: only its key can lift it" if review.withdrawn else "counts"
        if review.by.problem:
            return f"ignored: {review.by.problem}"
        if self.keys and review.by.key not in self.keys:
            return "ignored: not signed with a key that the plan names"
        return "withdrawn" if review.withdrawn else "another review decides"

    def notes(self) -> list[str]:
        """What must be said wherever the verdict is."""
        notes = []
        if self.keys:
            notes.append(f"Only reviews signed with these keys count: {', '.join(key.label for key in self.keys)}.")
        if set(self.keys) != set(named_keys(self._evidence.current.record)):
            notes.append("The plan's reviewers were changed after the first result, and that change has no effect.")
        if wrong := [str(each.record.id) for each in self.all if each.by.problem]:
            notes.append(f"Ignored, as wrongly signed: {counted(len(wrong), 'review')}, {listing(wrong)}.")
        rejected = {question for question, each in self.deciding.items() if each.record.decision == "rejected"}
        for each in self._last_words:
            if each.record.decision == "rejected" and each.question not in rejected:
                notes.append(f"{each.by} rejected {each.record.aspect} in {each.record.id}, which does not count.")
        return notes


def _fact(stored: Stored[Review]) -> tuple[str | None, ...]:
    return stored.record.provider, stored.record.subject, stored.record.aspect


def review_words(review: Judgement) -> str:
    return f"{review.record.decision} by {review.by} in review {review.record.id}"
