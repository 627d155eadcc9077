"""The record types of benchmark results."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ledger.benchmarks.protocols import DEFAULT_PROTOCOL, protocol_named
from ledger.benchmarks.result import (
    CELL_FIELDS,
    RENAMER,
    Kind,
    Method,
    Patch,
    Result,
    Share,
    check_times,
    complete_cell,
)
from ledger.benchmarks.variants import Variant
from ledger.errors import Refused
from ledger.records import Count, Digest, Fields, Name, Record

Subset = Literal["full", "hit_free", "hit_free_answer_fields"]
TaskId = Annotated[str, Meta(pattern="^T(0[1-9]|[1-4][0-9]|50)$")]
Commit = Annotated[str, Meta(pattern="^[0-9a-f]{40}$")]
Language = Literal["PL", "EN"]
Unit = Literal["percent", "score", "byte_ppl"]


class Contrast(Record, tag="contrast", kw_only=True, frozen=True):
    """A model minus a reference model, on the items that they share. Its verdict is worked out in each view."""

    key_fields = ("model", "model_ref", *CELL_FIELDS[1:], "revision_ref", "variant_ref", "setup_ref", "subset", "run")
    detail_fields = (
        *("revision", "revision_ref", "method", "unit", "higher_is_better", "results", "scans", "claims"),
        *("run", "suite"),
    )
    renamed_fields, renamed_by = ("model", "revision", "model_ref", "revision_ref"), RENAMER
    derived_fields = ("p_holm", "family_size", "verdict", "review", "stale", "finding", "reviewer")
    derived_by = "ledger.benchmarks.comparison.verdicts:derived_columns"

    model: Name
    model_ref: Name
    task: Name
    metric: Name
    filter: Name | None = None
    revision: str | None = None
    revision_ref: str | None = None
    variant: Name | None = None
    variant_ref: Name | None = None
    shots: Count | None = None
    limit: Count | None = None
    setup: Name | None = None
    # The shots and setup of the reference, in words, where they are not those of the model.
    setup_ref: Name | None = None
    protocol: Name | None = None
    kind: Kind = "measurement"
    subset: Subset = "full"
    # The document that an imported contrast came from.
    run: Name | None = None

    delta: float | None = None
    lower: float | None = None
    upper: float | None = None
    n: Count | None = None
    p_raw: Share | None = None
    flags: str | None = None
    family: Name | None = None
    method: Method | None = None
    unit: Name = "score"
    # As it was when recorded. A verdict goes by the direction that holds in its view.
    higher_is_better: bool | None = True
    # With unscored items: the least and the most that `delta` could have been, and the larger p-value of those two.
    delta_low: float | None = None
    delta_high: float | None = None
    p_worst: Share | None = None
    # The fingerprints of the two results, and the ids of the scans that define a hit-free subset.
    results: tuple[str, ...] = ()
    scans: tuple[Name, ...] = ()
    # An imported contrast's own adjustment, verdict and review.
    claims: dict[str, Any] | None = None
    # For two aggregates, the id of the suite's version. `results` then has the model's members and the reference's.
    suite: Name | None = None

    @classmethod
    def complete(cls, fields: Fields) -> None:
        complete_cell(fields)

    def judged_by(self) -> str | None:
        review = (self.claims or {}).get("review")
        if isinstance(review, dict) and (review.get("actor") or review.get("status") != "pending"):
            return str(review.get("actor") or "")
        return None

    @property
    def sides(self) -> tuple[Variant, Variant]:
        """The model and the reference."""
        return Variant.of(self), Variant(self.model_ref, self.revision_ref, self.variant_ref)

    @property
    def reported_protocol(self) -> str:
        """The protocol that it names, or else the default one."""
        return self.protocol or DEFAULT_PROTOCOL

    def check_review(self, aspect: str | None, *, has_artifact: bool) -> None:
        if aspect:
            raise Refused("a contrast is reviewed whole, so it takes no --aspect")
        if not has_artifact:
            raise Refused("a contrast's review needs the written review, as --artifact FILE")


class Member(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One planned contrast. A model can be a label such as `name@revision`, and a metric `metric,filter`."""

    model: Name
    model_ref: Name
    task: Name
    metric: Name
    subset: Subset = "full"


class Family(Record, tag="family", kw_only=True, frozen=True):
    """Contrasts that are adjusted together, declared before they are computed."""

    key_fields = ("family",)

    family: Name
    protocol: Name | None = None
    members: Annotated[tuple[Member, ...], Meta(min_length=1)]
    # Settings of the tasks that may differ between the two sides of a member.
    across: tuple[Name, ...] = ()

    @classmethod
    def complete(cls, fields: Fields) -> None:
        if "protocol" in fields:
            fields["protocol"] = protocol_named(fields["protocol"])

    def check(self) -> None:
        if len(set(self.members)) < len(self.members):
            raise Refused("members: one of them is listed twice")

    def check_replaces(self, old: Record) -> None:
        if isinstance(old, Family) and not set(old.members) <= set(self.members):
            raise Refused("members: a declared family can grow, but dropping a member would evade the adjustment")


class Direction(Record, tag="direction", kw_only=True, frozen=True):
    """Which way is better for a metric, on one task or on all. It overrules what results came with."""

    key_fields = ("metric", "task")

    metric: Name
    task: Name | None = None
    better: Literal["higher", "lower"]


class Scan(Record, tag="scan", kw_only=True, frozen=True):
    """That one of a model's training corpora was searched for one task's items. `receipt` says what was found."""

    key_fields = ("model", "revision", "variant", "task", "corpus")
    renamed_fields, renamed_by = ("model", "revision"), RENAMER
    detail_fields = ("corpus", "receipt", "receipt_sha256")

    model: Name
    revision: str | None = None
    variant: Name | None = None
    task: Name
    # The digest of the corpus's text, or of another tool's list of hits.
    corpus: Name
    files: str | None = None
    # How much of the training data this is. With `unavailable`, there was nothing to search.
    coverage: Literal["whole", "partial", "unavailable"] = "whole"
    receipt: Digest | None = None
    receipt_sha256: Digest | None = None

    def check(self) -> None:
        if (self.coverage == "unavailable") != (None in (self.receipt, self.receipt_sha256)):
            raise Refused("receipt: a scan has one unless its corpus is unavailable. Use `ledger contamination`")

    def artifacts(self) -> tuple[str, ...]:
        return (self.receipt,) if self.receipt else ()


class Alias(Record, tag="alias", kw_only=True, frozen=True):
    """That a model's benchmark results go by another name. With a `revision` or `variant`, only those of that one."""

    key_fields = ("model", "revision", "variant")

    model: Name
    revision: Name | None = None
    variant: Name | None = None
    name: Name
    # A revision that the results gain, such as the step of a checkpoint.
    new_revision: Name | None = None


class Repeat(Record, tag="repeat", kw_only=True, frozen=True):
    """That a run gave results, on which this depends, that were held from other runs or under another name."""

    key_fields = ("run", "version")

    run: Name
    version: Name
    # What its own results would have said.
    log_id: Name | None = None
    log_run: Name | None = None
    started_at: str | None = None
    harness: Name | None = None

    def check(self) -> None:
        check_times(started_at=self.started_at)


class Fix(Record, tag="fix", kw_only=True, frozen=True):
    """A patch that stands for every run of a task. `ledger amend --task` records it, and a retraction withdraws it."""

    key_fields = ("task", "fix", "artifact")
    detail_fields = ("artifact", "sha256", "targets")

    task: Name
    # The code of its amendments.
    fix: Name
    # The patch's rows, and the items that they meant.
    artifact: Digest
    sha256: Digest
    targets: Digest
    # The task that was named, where `task` is a subtask of it.
    group: Name | None = None

    def artifacts(self) -> tuple[str, ...]:
        return self.artifact, self.targets

    @property
    def patch(self) -> Patch:
        """What a result that has this fix lists among its patches."""
        return Patch(self.fix, self.artifact, self.sha256, self.task)


class SuiteTask(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a suite says of one task."""

    task: Name
    task_id: TaskId | None = None
    family: Name | None = None
    language: Language | None = None
    split: Name | None = None
    # The headline metric, as `metric` or `metric,filter`, and where a task has several, its setup.
    metric: Name | None = None
    shots: Count | None = None
    setup: Name | None = None
    unit: Unit | None = None
    runner_sha256: Digest | None = None
    # Its part in the aggregate, against the other tasks' weights. By default 1.
    weight: Annotated[float, Meta(gt=0, le=1e100)] | None = None


class SuiteModel(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a suite says of one model."""

    model: Name
    repo: Name | None = None
    weights_sha256: Digest | None = None


class Suite(Record, tag="suite", kw_only=True, frozen=True):
    """The tasks and weights that make one number, and the models and digests that a results document needs."""

    key_fields = ("suite",)

    suite: Name
    kind: Kind = "measurement"
    protocol: Name | None = None
    run_id: Name | None = None
    inventory_commit: Commit | None = None
    runner_sha256: Digest | None = None
    qualification_sha256: Digest | None = None
    tasks: tuple[SuiteTask, ...] = ()
    models: tuple[SuiteModel, ...] = ()

    @classmethod
    def complete(cls, fields: Fields) -> None:
        fields.setdefault("suite", "bench50")
        complete_cell(fields)

    @property
    def is_for_documents(self) -> bool:
        """Whether it says anything that only a results document uses."""
        own = (self.run_id, self.inventory_commit, self.runner_sha256, self.qualification_sha256, self.models)
        of_tasks = (
            task.task_id or task.family or task.language or task.split or task.runner_sha256 for task in self.tasks
        )
        return any(own) or any(of_tasks)

    def check(self) -> None:
        for names in ([task.task for task in self.tasks], [task.task_id for task in self.tasks if task.task_id]):
            if twice := [name for name in names if names.count(name) > 1]:
                raise Refused(f"tasks: {twice[0]} is listed twice")


# Only bench50 uses it. It is here so that a ledger can be read without that adapter.
class Document(Record, tag="document", kw_only=True, frozen=True):
    """What an imported results document says beside its results and contrasts, which it names by fingerprint and id."""

    key_fields = ("protocol", "run", "version")
    detail_fields = ("models", "tasks", "provenance", "results", "contrasts")

    protocol: Name
    run: Name
    version: Name
    kind: Kind = "measurement"
    models: tuple[dict[str, Any], ...] = ()
    tasks: tuple[dict[str, Any], ...] = ()
    provenance: dict[str, Any]
    results: tuple[str, ...] = ()
    contrasts: tuple[Name, ...] = ()


RECORD_TYPES: tuple[type[Record], ...] = (
    Result,
    Contrast,
    Family,
    Scan,
    Suite,
    Document,
    Repeat,
    Fix,
    Alias,
    Direction,
)
