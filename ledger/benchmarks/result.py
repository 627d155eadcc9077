"""A result: one run's value for one cell.

The fact whose `rerun` is None says which run holds the cell, and its versions are the cell's history.
"""

import re
from functools import lru_cache
from operator import attrgetter
from typing import Annotated, Any, Literal, Self

from blake3 import blake3
from msgspec import Meta, Struct
from msgspec.structs import fields as struct_fields, replace

from ledger.benchmarks.known_metrics import known_direction
from ledger.benchmarks.protocols import DEFAULT_PROTOCOL, protocol_named
from ledger.benchmarks.settings import names_setup, stored_settings
from ledger.errors import Refused, located
from ledger.records import (
    Contender,
    Count,
    Digest,
    Fields,
    Labels,
    Name,
    Number,
    Record,
    canonical_json,
    own_fields,
    record_time,
)
from ledger.tables import plain_text

Placeholder = Literal[
    "not_run", "unsupported", "blocked_access", "blocked_runtime", "blocked_security", "blocked_judge"
]
State = Literal["ok", "failed", "skipped", Placeholder]
Kind = Literal["measurement", "synthetic"]
Method = Literal["paired_bootstrap", "paired_cluster_bootstrap"]
Share = Annotated[float, Meta(ge=0, le=1)]

CELL_FIELDS = (
    *("model", "task", "metric", "filter", "revision", "variant"),
    *("shots", "limit", "setup", "protocol", "kind"),
)

_SHORTEST_COMMIT = 7
RENAMER = "ledger.benchmarks.models:renamer"
_STEP = re.compile(r"(?:^|[-_/+])(?:(?:global_?)?step|checkpoint|ckpt|iter(?:ation)?)[-_]?(\d{1,15})(?:$|[-_/+])")
_SETTINGS = (("model_settings", "variant"), ("task_settings", "setup"))
_FROM_VALUE = ("lower", "upper", "method", "stderr")


class Reference(Struct, frozen=True, forbid_unknown_fields=True):
    """What guessing scores, in the result's unit, and how much the model favours one answer."""

    chance_value: float | None
    majority_value: float | None
    majority_prediction_share: Share | None
    constant_prediction: bool | None


class Patch(Struct, frozen=True, forbid_unknown_fields=True):
    code: Name
    artifact: Digest
    sha256: Digest
    # Given where the patch is for every model on this task, and not for one cell.
    task: Name | None = None


def patched_on(task: str) -> str:
    """The mark of a task's results that have a patch for every model."""
    return f"patched on {task}"


def group_of(task: str) -> str:
    """The mark of the results that have a task among their subtasks."""
    return f"group of {task}"


def complete_cell(fields: Fields) -> None:
    """Split a metric such as `acc,none` from its filter, spell out the protocol, and mark a synthetic origin."""
    metric = fields.get("metric")
    if isinstance(metric, str) and "," in metric and fields.get("filter") is None and re.fullmatch("[^,]+,.+", metric):
        fields["metric"], _, fields["filter"] = metric.partition(",")
    if "protocol" in fields:
        fields["protocol"] = protocol_named(fields["protocol"])
    if fields.get("origin") == "synthetic":
        fields["kind"] = "synthetic"


@lru_cache(maxsize=1024)
def step_of(revision: str | None) -> int | None:
    """The training step that a revision names, as `step1000` and `checkpoint-1000` do."""
    found = _STEP.search(revision or "")
    return int(found[1]) if found else None


def without_step(name: str) -> str:
    """A name such as `run/checkpoint-1000`, without the part that names a step."""
    return _STEP.sub("/", name).strip("/")


def _complete_step(fields: Fields) -> None:
    """Two steps are two sets of weights, so the revision, which is in the key, always says the step."""
    revision, step = fields.get("revision"), fields.get("step")
    if not isinstance(revision, str | None):
        return
    named = step_of(revision)
    if step is None:
        fields["step"] = named
    elif named is None and revision != str(step):
        fields["revision"] = f"{revision}+step{step}" if revision else f"step{step}"
    elif named not in (None, step):
        raise Refused(f"step: it is {step}, but the revision {revision} names step {named}")


def _complete_settings(fields: Fields) -> None:
    for field, derived in _SETTINGS:
        if isinstance(given := fields.get(field), dict):
            fields[field], text = stored_settings(field, given)
            fields[derived] = fields.get(derived) or text


def check_times(**times: str | None) -> None:
    for name, time in times.items():
        if time:
            with located(name):
                record_time(time)


def metric_label(metric: str | None, filter: str | None) -> str:
    """A metric with its filter, as in `acc,none`."""
    return ",".join(part for part in (metric, filter) if part)


def is_model(name: str, model: str, revision: str | None) -> bool:
    """Whether `name` is this model: alone, or with `@` and its revision, a part of that, or the start of a commit."""
    if name == model or not revision or not name.startswith(f"{model}@"):
        return name == model
    wanted = name[len(model) + 1 :]
    parts = (revision, *revision.split("+"))
    is_commit = len(wanted) >= _SHORTEST_COMMIT and any(len(part) == 40 and part.startswith(wanted) for part in parts)
    return is_commit or wanted in parts or wanted == str(step_of(revision))


def is_metric(name: str, metric: str | None, filter: str | None) -> bool:
    """Whether `name` is this metric, with or without its filter."""
    return name in (metric, metric_label(metric, filter), metric_label(metric, filter or "none"))


class Result(Contender, tag="result", kw_only=True, frozen=True):
    """One run's value for a cell, or the state that says why it has none."""

    key_fields = (*CELL_FIELDS, "rerun")
    renamed_fields, renamed_by = ("model", "revision", "step"), RENAMER
    detail_fields = (
        *("method", "stderr", "higher_is_better", "n_population", "n_selected", "reference", "subtasks", "items"),
        *("texts", "items_sha256", "ids_sha256", "runner_sha256", "base_items", "base_sha256", "patches", "claims"),
        *("contents", "edits", "n_unscored", "bounds", "log_id", "logged_at", "log_run", "started_at"),
        *("unit", "run", "revision", "model_settings", "task_settings", "harness", "step"),
    )

    model: Name
    task: Name
    # Only a result with no value can leave it out, and then stands for the whole task.
    metric: Name | None = None
    filter: Name | None = None
    revision: str | None = None
    # Unless they are given, `variant` follows from `model_settings`, and `setup` from `task_settings`.
    variant: Name | None = None
    shots: Count | None = None
    limit: Count | None = None
    setup: Name | None = None
    protocol: Name | None = None
    kind: Kind = "measurement"
    rerun: Name | None = None

    value: Number | None = None
    lower: float | None = None
    upper: float | None = None
    n_scored: Count | None = None
    state: State = "ok"
    cause: str | None = None
    # How the stored items bear on the value. Only complete ones give intervals and contrasts.
    samples: Literal["complete", "incomplete", "disagree"] | None = None
    # What the source gave where that is no value, as for a cancelled run, and what items that disagree give.
    reported: Number | str | None = None
    recomputed: float | None = None
    run: Name | None = None
    unit: Name = "score"
    # Where it is not given, a known name of a metric decides. Otherwise it is unknown.
    higher_is_better: bool | None = None
    method: Method | None = None
    stderr: float | None = None
    n_population: Count | None = None
    n_selected: Count | None = None
    reference: Reference | None = None
    subtasks: tuple[Name, ...] = ()
    items: Digest | None = None
    texts: Digest | None = None
    items_sha256: str | None = None
    ids_sha256: str | None = None
    runner_sha256: str | None = None
    base_items: Digest | None = None
    base_sha256: Digest | None = None
    patches: tuple[Patch, ...] = ()
    # What a results document says of this cell, and the ledger cannot work out again.
    claims: dict[str, Any] | None = None
    # What was run, and what was asked. Empty means all defaults, and None that they were not recorded.
    model_settings: Labels | None = None
    task_settings: Labels | None = None
    # The tool that ran it and its version, such as `lm-eval 0.4.13`.
    harness: Name | None = None
    step: Count | None = None
    # What each item asks, and its choices, by which it is known in another run.
    contents: Digest | None = None
    # What each patch changed, by which one of them can be undone.
    edits: Digest | None = None
    # How many of the selected items erred or got no score, and the least and the most that one could have got.
    n_unscored: Count | None = None
    bounds: tuple[float, float] | None = None
    # The id that a run keeps through retries and edits, and the time that orders its logs.
    log_id: Name | None = None
    logged_at: str | None = None
    # Where a person named the run, the name that its log gives it. And when the run began, which is no clock.
    log_run: Name | None = None
    started_at: str | None = None

    @classmethod
    def complete(cls, fields: Fields) -> None:
        complete_cell(fields)
        _complete_settings(fields)
        _complete_step(fields)
        if fields.get("higher_is_better") is None:
            fields["higher_is_better"] = known_direction(str(fields.get("metric")), str(fields.get("filter") or ""))

    @classmethod
    def revise(cls, old: Fields, changes: Fields) -> Fields:
        if "revision" in changes:
            old = old | {"step": None}
        if changes.get("state", "ok") != "ok":
            return old | dict.fromkeys(("value", *_FROM_VALUE)) | changes
        if "items" not in changes and changes.get("value", old.get("value")) != old.get("value"):
            # The items no longer give this value, so nothing more is drawn from them.
            agreement: Fields = {}
            if old.get("samples") == "complete":
                agreement = {"samples": "disagree", "recomputed": old.get("value")}
            elif old.get("samples") == "disagree" and changes["value"] == old.get("recomputed"):
                agreement = {"samples": "complete", "recomputed": None}
            return old | dict.fromkeys((*_FROM_VALUE, "cause")) | {"state": "ok"} | agreement | changes
        return old | changes

    def check(self) -> None:
        if self.state == "ok" and (self.value is None or self.metric is None):
            absent = "value" if self.value is None else "metric"
            raise Refused(f"{absent}: a result needs one, or a state that says why not, such as not_run or failed")
        if self.state != "ok" and (self.value, self.lower) != (None, None):
            raise Refused(f"value: a result that is {self.state} has neither a value nor an interval")
        if self.state == "ok" and self.n_scored == 0:
            raise Refused("n_scored: a value cannot come from no items")
        if (self.lower is None) != (self.upper is None) or (self.lower or 0) > (self.upper or 0):
            raise Refused(f"lower: {self.lower} to {self.upper} is not an interval")
        check_times(logged_at=self.logged_at, started_at=self.started_at)
        if self.bounds and self.bounds[0] > self.bounds[1]:
            raise Refused(f"bounds: the least score comes first, but {self.bounds[0]} is above {self.bounds[1]}")
        if (self.samples is None) != (self.items is None) and self.samples != "incomplete":
            raise Refused("samples: it says how the `items` bear on the value, so give both or neither")

    def check_replaces(self, old: Record) -> None:
        if self.is_placeholder and isinstance(old, Result) and not old.is_placeholder:
            raise Refused(f"state: a placeholder never displaces a result. To withdraw {old.id}, retract it")

    def artifacts(self) -> tuple[str, ...]:
        held = (self.items, self.texts, self.base_items, *(patch.artifact for patch in self.patches))
        return tuple(filter(None, (*held, self.contents, self.edits)))

    def marks(self) -> tuple[str, ...]:
        # Release 0.1.0 recorded no harness, and kept a log's id as the name of its run.
        own = self.model_on_task if self.is_placeholder else self.log_id or (None if self.harness else self.run)
        is_patched = any(patch.task for patch in self.patches)
        return tuple(filter(None, {own, patched_on(self.task) if is_patched else None, *map(group_of, self.subtasks)}))

    @property
    def model_on_task(self) -> str:
        """The mark of any placeholder that may stand for it, however the names are typed."""
        return f"{plain_text(self.model)} on {plain_text(self.task)}"

    @property
    def is_placeholder(self) -> bool:
        """Whether it stands in for a run that has not happened."""
        return self.state not in ("ok", "failed", "skipped")

    @property
    def cell(self) -> tuple[object, ...]:
        """The fields that identify its cell, with its provider."""
        return _cell(self)

    @property
    def leaves(self) -> tuple[str, ...]:
        """The tasks that its items belong to: its subtasks, or else its own."""
        return self.subtasks or (self.task,)

    @property
    def label(self) -> str:
        """Its model, task and metric, for messages."""
        step, variant = "" if self.step is None else f"@{self.step}", f"+{self.variant}" if self.variant else ""
        return f"{self.model}{step}{variant} on {self.task} {metric_label(self.metric, self.filter)}".strip()

    def fingerprint(self) -> str:
        """A digest that is equal for two results that say the same, whichever run gave them or holds the cell."""
        interval = None if self.items else (self.lower, self.upper)
        # An integer and its float are one value.
        said = (_first_substance(self), self.value and float(self.value), interval)
        later = {name: value for name, default in _LATER_SUBSTANCE if (value := getattr(self, name)) != default}
        return blake3(canonical_json((*said, later) if later else said)).hexdigest(12)

    def without_finite_value(self, number: float) -> Self:
        """This result as a failure, because its value is NaN or infinite."""
        cause = f"the value is non-finite: {number}"
        return replace(
            self, state="failed", cause=cause, reported=str(number), value=None, **dict.fromkeys(_FROM_VALUE)
        )

    def stands_for(self, other: Self) -> bool:
        """Whether this is a placeholder for the cell of `other`. What it leaves unsaid matches anything."""
        if not self.is_placeholder:
            return False
        if other.protocol is None and other.limit is None:
            other = replace(other, protocol=DEFAULT_PROTOCOL)
        exact = (name for name in CELL_FIELDS if name not in ("variant", "setup"))
        same = all(getattr(self, name) in (None, getattr(other, name)) for name in exact)
        return same and all(self._leaves_room_for(other, settings, key) for settings, key in _SETTINGS)

    def _leaves_room_for(self, other: Self, settings: str, key: str) -> bool:
        """Recorded settings say everything, and a result that has none recorded is not known to differ."""
        ours, theirs = getattr(self, key), getattr(other, key)
        if getattr(self, settings) is None:
            return names_setup(ours, theirs)
        return bool(ours == theirs or (theirs is None and getattr(other, settings) is None))

    def repeats(self, stored: Self) -> bool:
        said = self
        if self.higher_is_better == known_direction(self.metric, self.filter):
            # Only its name gave this one a direction, which is nothing new.
            said = replace(self, higher_is_better=stored.higher_is_better)
        return said.fingerprint() == stored.fingerprint() or stored._adds_items_to(self)

    def displaces(self, holder: Self) -> str | None:
        if holder.is_placeholder:
            return f"{self.state} follows the placeholder {holder.state}"
        return "the same run, now with its items" if self._adds_items_to(holder) else None

    def set_aside(self) -> Self:
        return self if self.rerun else replace(self, rerun=self.fingerprint()[:8])

    def _adds_items_to(self, other: Self) -> bool:
        same_run = self.run is not None and (self.run, self.value, self.state) == (other.run, other.value, other.state)
        return same_run and self.samples == "complete" and other.samples in (None, "incomplete")


_cell = attrgetter(*CELL_FIELDS, "provider")
# Contrasts store fingerprints, so this list never changes. A field added since counts only where it is set.
_FIRST_SUBSTANCE = (
    *("model", "task", "metric", "filter", "revision", "shots", "limit", "setup", "protocol", "kind", "n_scored"),
    *("state", "cause", "samples", "reported", "recomputed", "unit", "higher_is_better", "method", "stderr"),
    *("n_population", "n_selected", "reference", "subtasks", "items", "texts", "items_sha256", "ids_sha256"),
    *("runner_sha256", "base_items", "base_sha256", "patches", "claims"),
)
_NO_SUBSTANCE = (
    *("rerun", "run", "value", "lower", "upper", "model_settings", "task_settings", "harness", "step"),
    *("contents", "edits", "n_unscored", "bounds", "log_id", "logged_at", "log_run", "started_at"),
)
_first_substance = attrgetter(*_FIRST_SUBSTANCE)
_LATER_SUBSTANCE = [
    (field.name, field.default)
    for field in struct_fields(Result)
    if field.name in own_fields(Result) and field.name not in (*_FIRST_SUBSTANCE, *_NO_SUBSTANCE)
]
