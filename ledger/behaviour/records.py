"""What models were fed, the conditions that they ran in, and the snapshots that delivered all of it."""

from typing import Any, Literal

from ledger.errors import Refused
from ledger.records import (
    Count,
    Digest,
    Fields,
    Labels,
    Name,
    Number,
    Prediction,
    Record,
    Window,
    check_period,
    check_times,
    record_time,
)

Role = Literal["collection", "development", "reserved_evaluation", "example"]
Profile = Literal["complete", "predictions-only", "outcomes-only", "performance-history", "partial"]
HANDOFF_TYPES = ("source", "model", "task", "input", "transform", "context", "prediction", "outcome", "window")
PERMISSION, ELIGIBILITY = "permission", "eligibility:"


class _Reading(Record, kw_only=True, frozen=True):
    """A value as its source gave it. Zero is a value; a missing one is null, with a state that says why."""

    value: Number | None = None
    label: Name | None = None
    members: dict[Name, Number | None] | None = None
    state: Literal["present", "missing", "rejected", "not_applicable"] = "present"
    unit: str | None = None
    quality_flags: tuple[Name, ...] = ()

    @classmethod
    def complete(cls, fields: Fields) -> None:
        if fields.get("value", 0) is None and fields.get("label") is None and not fields.get("members"):
            fields.setdefault("state", "missing")

    @classmethod
    def revise(cls, old: Fields, changes: Fields) -> Fields:
        if changes.get("state") in ("missing", "not_applicable"):
            return old | dict.fromkeys(("value", "label", "members")) | changes
        if changes.keys() & {"value", "label", "members"}:
            old = {name: value for name, value in old.items() if name != "state"}
        return old | changes

    def check(self) -> None:
        reported = self.value is not None or self.label is not None or bool(self.members)
        if self.state == "present" and not reported:
            raise Refused('value: give a value, a label or members, or else "state": "missing"')
        # A rejected reading keeps its native value.
        if reported and self.state not in ("present", "rejected"):
            raise Refused(f"state: what is {self.state} cannot have a value, a label or members")


class Input(_Reading, tag="input", kw_only=True, frozen=True):
    """One native observation from one feed, before any conversion or fusion. `support` is its place or subject."""

    key_fields = ("variable", "support", "feed", "observed_at")

    variable: Name
    support: Labels = {}  # noqa: RUF012 - msgspec copies empty defaults
    feed: Name | None = None
    observed_at: str
    published_at: str | None = None
    received_at: str | None = None

    def check(self) -> None:
        super().check()
        check_times(self, "observed_at")
        check_period(self, "published_at", "received_at")

    def not_before(self) -> str:
        return self.observed_at


class Context(_Reading, tag="context", kw_only=True, frozen=True):
    """An operating condition over a period, such as an outage, a workload or a feed's latency."""

    key_fields = ("condition", "model", "task", "dims", "start", "end")

    condition: Name
    model: Name | None = None
    task: Name | None = None
    dims: Labels = {}  # noqa: RUF012 - msgspec copies empty defaults
    start: str
    end: str
    membership_hash: Digest | None = None

    def check(self) -> None:
        super().check()
        check_period(self)

    def not_before(self) -> str:
        return self.end


class Transform(Record, tag="transform", kw_only=True, frozen=True):
    """One version of a processing step. What it was fitted on or applied to is what it `depends_on`."""

    key_fields = ("name", "version")

    name: Name
    version: Name | None = None
    kind: Literal["conversion", "fusion", "clipping", "rejection", "imputation", "normalizer"]
    formula: str | None = None
    conditions: dict[Name, Any] | None = None
    parameters: dict[Name, Any] | None = None
    weights: dict[Name, Number] | None = None
    dependency_groups: tuple[Name, ...] = ()
    affected: dict[Name, Count] | None = None
    start: str | None = None
    end: str | None = None
    # The fitting cutoff: nothing that became available later went into the fit.
    cutoff_at: str | None = None
    fitted_models: tuple[Name, ...] = ()
    held_out_models: tuple[Name, ...] = ()
    membership_hash: Digest | None = None

    def check(self) -> None:
        check_period(self)
        check_times(self, "cutoff_at")
        if self.kind != "normalizer":
            return
        if self.cutoff_at is None:
            raise Refused("cutoff_at: a normalizer needs its fitting cutoff")
        if not (self.depends_on or self.membership_hash or self.fitted_models):
            raise Refused("depends_on: a normalizer needs its fitting membership, or `membership_hash` in its place")

    def not_before(self) -> str | None:
        return max(filter(None, (self.end, self.cutoff_at)), key=record_time, default=None)


class Submission(Record, tag="submission", kw_only=True, frozen=True):
    """A structurally valid handoff snapshot that the ledger took in. Permission and eligibility are reviews of it."""

    key_fields = ("snapshot_id",)
    detail_fields = ("manifest_sha256", "manifest", "repeats")
    derived_fields = ("structure", "permission", "eligible_for", "rejected_for", "reviewers")
    derived_by = "ledger.behaviour.approvals:statuses"

    snapshot_id: Name
    role: Role
    profile: Profile
    training_eligible: bool
    eligibility_status: Literal["requires_consumer_review"]
    manifest_sha256: Digest
    manifest: dict[str, Any]
    # The first and last position of each run of its records that the ledger already held.
    repeats: tuple[tuple[Count, Count], ...] = ()

    def check(self) -> None:
        if self.training_eligible:
            raise Refused(
                "training_eligible: every submission starts false, and only its consumer's review can approve"
            )

    def check_replaces(self, old: Record) -> None:
        if old.content() != self.content():
            raise Refused("a submission never changes. `ledger review` sets its permission and its eligibility")

    def check_review(self, aspect: str | None, *, has_artifact: bool) -> None:
        names_experiment = aspect is not None and aspect.startswith(ELIGIBILITY) and aspect != ELIGIBILITY
        if aspect != PERMISSION and not names_experiment:
            raise Refused(f"a submission's review needs --aspect {PERMISSION} or --aspect {ELIGIBILITY}EXPERIMENT")


# The types that can give a `membership_hash` in the place of what they depend on.
WithMembers = Prediction | Window | Context | Transform
RECORD_TYPES: tuple[type[Record], ...] = (Input, Context, Transform, Submission)
