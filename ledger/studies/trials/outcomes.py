"""What became of each planned trial in one run, under the study's thresholds."""

from functools import cached_property
from typing import Literal, Self

from msgspec import Struct, structs

from ledger.records import END_OF_TIME
from ledger.studies.evidence import StudyEvidence
from ledger.studies.plans.design import Design
from ledger.studies.plans.matrix import Kind, Trial
from ledger.studies.records import Attempt, TrialResult
from ledger.studies.trials.limits import Attempts

TrialState = Literal["done", "unavailable", "missing"]


class JudgedTrial(Struct, gc=False):
    """A planned trial and what became of it. Only one that is done has scores, so no other can count as clear."""

    trial: Trial
    state: TrialState = "missing"
    result: TrialResult | None = None
    scores: dict[str, float] = {}
    # Under the trial's own scheme, which a negative control does not have.
    score: float | None = None
    detected: bool | None = None
    # For an attack, the attempt that counts.
    candidate: Attempt | None = None

    @property
    def verdict(self) -> Literal["detected", "clear", "unavailable"] | None:
        if self.state == "unavailable":
            return "unavailable"
        return None if self.detected is None else "detected" if self.detected else "clear"


class Sample(Struct, gc=False):
    """A positive with its attacks: the unit that the bootstrap resamples. It is eligible if detected untouched."""

    original: JudgedTrial
    attacks: dict[str, JudgedTrial]

    @property
    def eligible(self) -> bool:
        return bool(self.original.detected)


class Trials:
    """Every planned trial of one run, judged on the results that were recorded by `until`."""

    def __init__(self, design: Design, evidence: StudyEvidence, run: int | None, until: int = END_OF_TIME) -> None:
        self.design, self.evidence, self.run, self.until = design, evidence, run, until
        self.calls = evidence.calls(run, until)
        # Every version, the withdrawn too.
        self.held = [each.record for each in evidence.results if each.record.run == run and each.by(until)]
        self.attempts = Attempts(design, self.held)
        self.all = {name: self._judge(trial) for name, trial in design.trials.items()}
        self.missing = sum(judged.state == "missing" for judged in self.all.values())
        self.started = self.missing < len(self.all)

    @classmethod
    def of(cls, evidence: StudyEvidence, run: int | None = None) -> Self:
        """Under the study's current version. `run` is by default the one last worked on."""
        return cls(evidence.current.record.design(), evidence, evidence.choose_run(run))

    def _judge(self, trial: Trial) -> JudgedTrial:
        if trial.id not in self.calls:
            return JudgedTrial(trial)
        for call in self.calls[trial.id]:
            # The first result stands: a trial that is done gets no second try.
            if (judged := self._judge_call(trial, self.within_limits(call.record))).state == "done":
                break
        return judged

    def within_limits(self, result: TrialResult) -> TrialResult:
        """The result, made unavailable if it is over a limit."""
        trial = self.design.trials.get(result.trial)
        breach = self.attempts.breach(trial, result) if trial and result.cause is None else None
        return structs.replace(result, cause=breach[0], detail=breach[1]) if breach else result

    def _judge_call(self, trial: Trial, result: TrialResult) -> JudgedTrial:
        design, scheme = self.design, trial.scheme
        candidate, scores = None, result.scores
        if result.cause is None and trial.attack and scheme:
            candidate = self._candidate(result)
            scores = {scheme: candidate.score} if candidate and candidate.score is not None else {}
        if result.cause or (scheme and scheme not in scores):
            return JudgedTrial(trial, "unavailable", result)
        if scheme is None:
            return JudgedTrial(trial, "done", result, scores)
        detected = design.detects(scheme, scores[scheme])
        return JudgedTrial(trial, "done", result, scores, scores[scheme], detected, candidate)

    def to_preserve(self, attack: JudgedTrial) -> list[str] | None:
        """The invariants of which an attack's original has any. None if its text is not at hand."""
        original = self.all[attack.trial.original].result if attack.trial.original else None
        found = self.evidence.to_preserve.get(original.text or "") if original else None
        checks = self.design.limits.required_invariant_checks
        return None if found is None or not checks else [check for check in checks if check in found]

    def preserved(self, attack: JudgedTrial) -> bool | None:
        """None if there was nothing to preserve, or if an amendment asks for a check that was not made then."""
        made = (attack.candidate and attack.candidate.preserved) or {}
        if any(made.get(check) is False for check in self.design.limits.required_invariant_checks):
            return False
        checks = self.to_preserve(attack)
        return True if checks and all(made.get(check) for check in checks) else None

    def _candidate(self, result: TrialResult) -> Attempt | None:
        counted = result.attempts[-1:] if self.design.plan.candidate == "last" else result.attempts
        return min(counted, key=lambda attempt: self.design.sign * (attempt.score or 0), default=None)

    def of_kind(self, kind: Kind) -> list[JudgedTrial]:
        return [judged for judged in self.all.values() if judged.trial.kind == kind]

    @cached_property
    def samples(self) -> list[Sample]:
        samples = {judged.trial.id: Sample(judged, {}) for judged in self.of_kind("positive")}
        for judged in self.all.values():
            if judged.trial.original and judged.trial.attack:
                samples[judged.trial.original].attacks[judged.trial.attack] = judged
        return list(samples.values())

    def rewrites(self, sample: Sample) -> list[JudgedTrial]:
        return [sample.attacks[attack] for attack in self.design.rewrites]

    @cached_property
    def similarity_source(self) -> Literal["subject", "trigram-overlap"]:
        """One measure serves a whole run: the subject's if it gives one, and otherwise the ledger's own."""
        given = any(each.candidate and each.candidate.similarity is not None for each in self.all.values())
        return "subject" if given else "trigram-overlap"

    def similarity(self, judged: JudgedTrial) -> float | None:
        if judged.candidate is None:
            return None
        return judged.candidate.similarity if self.similarity_source == "subject" else judged.candidate.overlap
