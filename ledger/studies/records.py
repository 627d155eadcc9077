"""A study, the manifest of each of its runs, each trial's result, and the blinded ratings."""

from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from ledger.errors import Refused
from ledger.records import Count, Digest, Fields, Labels, Name, Record

if TYPE_CHECKING:
    from ledger.studies.plans.design import Design
    from ledger.studies.plans.evaluation_plan import EvaluationPlan

Cause = Literal["timeout", "crash", "error", "malformed", "partial", "mismatched", "too-many-attempts", "no-original"]
Label = Literal["detected", "clear"]


class _OnLedgerTime(Record, kw_only=True, frozen=True):
    """Preregistration proves an order of events, so no part of a study may claim a clock of its own."""

    def check(self) -> None:
        if self.available_at or self.issued_at:
            claim = "available_at" if self.available_at else "issued_at"
            raise Refused(f"{claim}: a {self.type} counts from when the ledger records it, and takes no other time")


class Study(_OnLedgerTime, tag="study", kw_only=True, frozen=True):
    """A protocol as its file gives it, and the analysis plan that makes its prose exact.

    An evaluation of models has only a plan, and an empty protocol.
    """

    key_fields = ("study",)

    study: Name
    protocol: dict[str, Any]
    plan: dict[str, Any] | None = None

    @classmethod
    def revise(cls, old: Fields, changes: Fields) -> Fields:
        for name in changes:
            if name in old["protocol"] and name not in cls.__struct_fields__:
                raise Refused(f"{name}: this is part of the protocol, so name it protocol.{name}")
            if name in (old.get("plan") or ()) and name not in cls.__struct_fields__:
                raise Refused(f"{name}: this is part of the plan, so name it plan.{name}")
        return old | changes

    def check_review(self, aspect: str | None, *, has_artifact: bool) -> None:
        self.rules().questions.check_aspect(aspect)

    @property
    def is_evaluation(self) -> bool:
        return not self.protocol

    @property
    def documents(self) -> tuple[Fields, Fields | None]:
        return self.protocol, self.plan

    def rules(self) -> "Design | EvaluationPlan":
        """What it is judged by, whichever kind of study it is."""
        from ledger.studies.plans.evaluation_plan import parse_evaluation_plan

        return parse_evaluation_plan(self.plan or {}) if self.is_evaluation else self.design()

    def design(self) -> "Design":
        """The protocol and the plan, parsed. Commands that only list records never load the parser."""
        from ledger.studies.plans.design import Design

        if self.is_evaluation:
            raise Refused(f"{self.study} has no trials: it is judged from the results that `ledger import` takes")
        return Design(self.study, self.protocol, self.plan)


class Manifest(_OnLedgerTime, tag="study_manifest", kw_only=True, frozen=True):
    """What one run was given. Whatever could be secret is an artifact, and only its digest is here."""

    key_fields = ("study", "run")
    detail_fields = ("code_digests", "unpinned", "prompts", "corpora", "configuration", "keys")

    study: Name
    run: Count
    subject: Literal["command", "callable", "imported"]
    # The digest of each file of the subject's code, and what those leave out.
    code_digests: Labels = {}  # noqa: RUF012 - msgspec copies empty defaults
    unpinned: tuple[str, ...] = ()
    schemes: tuple[Name, ...]
    maximum_attempts: Count
    maximum_seconds: float | None = None
    seeds: Any = None
    versions: Labels = {}  # noqa: RUF012
    prompts: Digest | None = None
    corpora: Labels = {}  # noqa: RUF012
    # How many evaluation documents overlap the generation corpus. None if there was nothing to compare.
    corpus_overlaps: Count | None = None
    synthetic: bool = False
    # These two artifacts are salted, so that their digests confirm no guess at a short key.
    configuration: Digest
    keys: Digest | None = None

    def check_replaces(self, old: Record) -> None:
        raise Refused("a manifest never changes. Run the study with another manifest, which starts a new run")

    def artifacts(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.configuration, self.keys, self.prompts)))


class Attempt(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One rewrite. `similarity` is the subject's measure; `overlap` and `preserved` are the ledger's own."""

    text: Digest | None = None
    score: float | None = None
    similarity: float | None = None
    overlap: float | None = None
    preserved: dict[str, bool] | None = None


class TrialResult(_OnLedgerTime, tag="trial_result", kw_only=True, frozen=True):
    """What one call for a trial gave. With a `cause` it is unavailable. A retry is another `call`."""

    key_fields = ("study", "run", "trial", "call")
    detail_fields = ("text", "original_intact", "output", "startup_seconds")

    study: Name
    run: Count
    trial: Name
    call: Count = 1
    cause: Cause | None = None
    # In the ledger's words only: what a subject printed could hold a key, so that goes in `output`.
    detail: str | None = None
    seconds: float | None = None
    text: Digest | None = None
    # By scheme: a negative control meets every scheme's detector.
    scores: dict[Name, float] = {}  # noqa: RUF012
    attempts: tuple[Attempt, ...] = ()
    # What the subject itself called the result. The threshold decides, never this.
    label: Label | None = None
    # False if the subject showed an original other than the one that it was given.
    original_intact: bool = True
    output: Digest | None = None
    # How long a worker took to start, if this was its first call. It is no part of `seconds`.
    startup_seconds: float | None = None

    def check(self) -> None:
        super().check()
        scored = all(attempt.score is not None for attempt in self.attempts) if self.attempts else bool(self.scores)
        if self.cause is None and not scored:
            raise Refused("cause: a result that lacks a score is unavailable, and must say why")

    def artifacts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.text, *(each.text for each in self.attempts), self.output))))


class Rating(_OnLedgerTime, tag="trial_rating", kw_only=True, frozen=True):
    """One rater's blinded judgement of how well a rewrite keeps its original's meaning."""

    key_fields = ("study", "run", "trial", "rater")

    study: Name
    run: Count
    trial: Name
    rater: Name
    rating: float

    def judged_by(self) -> str:
        return self.rater


RECORD_TYPES: tuple[type[Record], ...] = (Study, Manifest, TrialResult, Rating)
