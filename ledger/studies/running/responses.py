"""From what a subject answered to a trial's result. Anything short of a whole, matching answer is unavailable."""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any

from msgspec import Meta, Struct

from ledger.core import Ledger
from ledger.errors import Refused
from ledger.records import Fields
from ledger.store import digest_of
from ledger.studies.plans.design import Design
from ledger.studies.plans.documents import converted
from ledger.studies.plans.invariants import preserved, trigram_overlap
from ledger.studies.plans.matrix import Trial
from ledger.studies.records import Attempt, Label, Manifest
from ledger.studies.trials.limits import Failure, over_attempts, over_time

_SUCCESS = ("ok", "done", "success", "succeeded", "complete", "completed")
_STATES = ("status", "state")
_SUCCESS_FLAGS = ("ok", "success", "available")
_FAILURE_FLAGS = ("timeout", "timed_out", "unavailable", "failed", "partial")
REPLY_FLAGS = (*_SUCCESS_FLAGS, *_FAILURE_FLAGS)


class _Candidate(Struct, frozen=True):
    text: str | None = None
    score: float | None = None
    similarity: Annotated[float, Meta(ge=-1, le=1.000001)] | None = None
    label: Label | None = None


class _Response(_Candidate, frozen=True):
    scores: dict[str, float | None] = {}
    attempts: list[_Candidate] | None = None
    original: str | None = None


class Reply(Struct):
    """What came back from one call: the JSON if there was any, and the bytes to keep if the trial fails."""

    answer: Any = None
    seconds: float | None = None
    failure: Failure | None = None
    output: bytes = b""
    startup_seconds: float | None = None


class Reading:
    """One reply, judged. `fields` are its result's, and `contents` the artifacts that they name."""

    def __init__(
        self, design: Design, trial: Trial, reply: Reply, original: str | None, most_attempts: int, *, need_text: bool
    ) -> None:
        self._design, self._trial, self._original = design, trial, original
        self.contents: list[bytes] = []
        answer = reply.answer if isinstance(reply.answer, dict) else {}
        response, malformed = _response(reply.answer)
        self.fields: Fields = {"trial": trial.id, "seconds": reply.seconds, "startup_seconds": reply.startup_seconds}
        # Read apart from the rest, so that a malformed answer's claim to be clear is still recorded.
        self.fields["label"] = _label(answer)
        self.fields["original_intact"] = original is None or response.original in (None, original)
        self._keep(response)
        late = over_time(design, reply.seconds)
        failures = (late, reply.failure, *map(failure_reported, (answer, *_attempts(answer))), malformed)
        faults = self._faults(answer, response, most_attempts, need_text)
        if failure := next(filter(None, failures), None) or next(faults, None):
            self.fields |= {"cause": failure[0], "detail": failure[1], "output": self._artifact(reply.output or None)}

    def line(self, book: Ledger, manifest: Manifest, call: int) -> Fields:
        """Store the artifacts, and give the record that holds them. Append it in the same transaction."""
        for content in self.contents:
            book.put_artifact(content)
        key = {"type": "trial_result", "study": manifest.study, "run": manifest.run, "call": call}
        return key | self.fields | {"depends_on": [manifest.id], "origin": "synthetic" if manifest.synthetic else None}

    def _artifact(self, content: str | bytes | None) -> str | None:
        if content is None:
            return None
        self.contents.append(content.encode() if isinstance(content, str) else content)
        return digest_of(self.contents[-1])

    def _keep(self, response: _Response) -> None:
        """Whatever was readable is kept, even from a trial that failed."""
        trial = self._trial
        if trial.kind == "attack":
            self.fields["attempts"] = [self._attempt(candidate) for candidate in _candidates(response)]
            return
        schemes = self._design.schemes_of(trial)
        scores = {scheme: response.scores.get(scheme) for scheme in schemes}
        if len(schemes) == 1 and response.score is not None:
            scores[schemes[0]] = response.score
        self.fields["scores"] = {scheme: score for scheme, score in scores.items() if score is not None}
        self.fields["text"] = None if trial.kind == "fixture" else self._artifact(response.text or None)

    def _attempt(self, candidate: _Candidate) -> Attempt:
        text, original, design = candidate.text, self._original, self._design
        overlap, survived = None, None
        if text is not None and original is not None:
            checks, language = design.limits.required_invariant_checks, self._trial.language or ""
            survived = preserved(original, text, checks, language, design.plan.invariants)
            overlap = trigram_overlap(original, text)
        return Attempt(self._artifact(text), candidate.score, candidate.similarity, overlap, survived)

    def _faults(self, answer: Fields, response: _Response, most_attempts: int, need_text: bool) -> Iterator[Failure]:
        trial, design = self._trial, self._design
        schemes = design.schemes_of(trial)
        for echo, (name, value) in product((answer, *_attempts(answer)), trial.labels.items()):
            if echo.get(name) is not None and value is not None and str(echo[name]) != str(value):
                yield "mismatched", f"`{name}` is not the one that was asked for"
        if not self.fields["original_intact"]:
            yield "mismatched", "`original` is not the text that was given"
        candidates = _candidates(response) if trial.kind == "attack" else [response]
        if trial.kind == "attack":
            if too_many := over_attempts(len(candidates), most_attempts):
                yield too_many
            scores = [candidate.score for candidate in candidates] or [None]
        else:
            scores = [self.fields["scores"].get(name) for name in schemes]
        if None in scores:
            if response.scores.keys() - schemes:
                yield "mismatched", "`scores` is for another scheme"
            yield "partial", "a score is missing" if trial.scheme else "`scores` needs one for each scheme"
        has_texts = all((each.text or "").strip() for each in candidates)
        if need_text and trial.kind in ("positive", "attack") and not has_texts:
            yield "partial", "a text is missing"
        if trial.scheme:
            verdicts = ["detected" if design.detects(trial.scheme, score or 0) else "clear" for score in scores]
            claims = [(each.label, [verdict]) for each, verdict in zip(candidates, verdicts, strict=True)]
            for label, possible in ((response.label, verdicts), *claims):
                if label and label not in possible:
                    yield "mismatched", f"`label` is {label}, which the score and the threshold contradict"


def failure_reported(answer: Fields) -> Failure | None:
    """The failure that an answer reports, in any of the usual ways. A score of 0 beside it would read as clear."""
    states = (str(answer[name]) for name in _STATES if answer.get(name) is not None)
    signs = (
        answer.get("error"),
        answer.get("cause"),
        *(flag for flag in _FAILURE_FLAGS if answer.get(flag) is True),
        *(answer.get(flag) is False for flag in _SUCCESS_FLAGS),
        *(state for state in states if state.lower() not in _SUCCESS),
    )
    if not (said := next(filter(None, signs), None)):
        return None
    is_timeout = re.fullmatch("timed?[ _-]?out", str(said), re.IGNORECASE)
    return ("timeout", "the subject reported a time-out") if is_timeout else ("error", "the subject reported an error")


def _attempts(answer: Fields) -> list[Fields]:
    given = answer.get("attempts")
    return [each for each in given if isinstance(each, dict)] if isinstance(given, list) else []


def _label(answer: Fields) -> str | None:
    """The whole answer's, or that of an attempt which failed and still calls itself clear."""
    if any(each.get("label") == "clear" and failure_reported(each) for each in _attempts(answer)):
        return "clear"
    return answer["label"] if answer.get("label") in ("clear", "detected") else None


def _candidates(response: _Response) -> list[_Candidate]:
    if response.attempts is not None:
        return response.attempts
    return [] if response.text is None and response.score is None else [response]


def _response(answer: object) -> tuple[_Response, Failure | None]:
    if not isinstance(answer, dict):
        return _Response(), ("malformed", "the output is not one JSON object")
    try:
        response = converted(answer, _Response)
    except Refused as error:
        # Only the field's name: the rest of the message could quote the subject.
        return _Response(), ("malformed", f"`{str(error).partition(':')[0]}` has the wrong type or range")
    candidates = [response, *(response.attempts or ())]
    scores = (*response.scores.values(), *(each.score for each in candidates))
    if not all(math.isfinite(score or 0) for score in scores):
        return _Response(), ("malformed", "a score is not a finite number")
    try:
        "".join(each.text or "" for each in candidates).encode()
    except UnicodeEncodeError:
        return _Response(), ("malformed", "a text is not valid Unicode")
    return response, None
