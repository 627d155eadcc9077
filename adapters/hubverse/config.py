"""A hub's configuration files, of any schema version, in one shape."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from ledger import BadUsage, Refused
from ledger.kit import converted, decode, is_time, parse_json, written

from ..long_form import number_in

TASKS, ADMIN, TARGET_DATA = "hub-config/tasks.json", "hub-config/admin.json", "hub-config/target-data.json"
CONFIG_FILES = (ADMIN, TASKS, TARGET_DATA, "hub-config/model-metadata-schema.json")
CONFIG_FORMAT = "hubverse-config"
# No part of the standard, but where hubs name their locations.
LOCATIONS, LOCATIONS_FORMAT = "auxiliary-data/locations.csv", "hubverse-locations"
ORIGIN_DATES = ("origin_date", "reference_date", "forecast_date")
TARGET_DATES = ("target_end_date", "target_date", "date")
S = TypeVar("S")
Scalar = str | int | float | bool | None

_HORIZON = re.compile(r"horizon|ahead|(^|_)(lead|step|lag)s?($|_)")
_FORMER_KEYS = {"type_id": "output_type_id", "output_types": "output_type", "categorical": "pmf"}


def _texts(given: list[Scalar] | Scalar) -> list[str]:
    values = given if isinstance(given, list) else [given]
    return [
        str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        for value in values
        if value is not None
    ]


class Allowed(Struct, dict=True):
    required: list[Scalar] | Scalar = None
    optional: list[Scalar] | Scalar = None

    @cached_property
    def values(self) -> list[str]:
        """Early schemas wrote what does not apply as ["NA"]."""
        texts = list(dict.fromkeys((*_texts(self.required), *_texts(self.optional))))
        return [] if texts == ["NA"] else texts

    @property
    def required_values(self) -> list[str]:
        return _texts(self.required) if self.values else []

    @property
    def may_be_empty(self) -> bool:
        lists = (values for values in (self.required, self.optional) if isinstance(values, list))
        return not self.values or any(None in values for values in lists)


class SampleRules(Struct):
    min_samples_per_task: int | None = None
    max_samples_per_task: int | None = None
    is_required: bool = False
    compound_taskid_set: list[str] | str | None = None


class Bounds(Struct):
    type: str | None = None
    minimum: float | None = None
    maximum: float | None = None


class OutputType(Struct):
    output_type_id: Allowed = field(default_factory=Allowed)
    output_type_id_params: SampleRules | None = None
    is_required: bool | None = None
    value: Bounds = field(default_factory=Bounds)


class TargetMetadata(Struct, dict=True):
    target_id: str
    target_name: str | None = None
    description: str | None = None
    target_units: str | None = None
    target_keys: dict[str, list[Scalar] | Scalar] | None = None
    target_type: str | None = None
    time_unit: str | None = None

    @cached_property
    def keys(self) -> dict[str, list[str]]:
        """The values of the task ids that name it."""
        return {name: _texts(values) for name, values in (self.target_keys or {}).items()}


class ModelTask(Struct):
    task_ids: dict[str, Allowed]
    output_type: dict[str, OutputType] = field(default_factory=dict)
    target_metadata: list[TargetMetadata] = field(default_factory=list)

    @property
    def used(self) -> list[str]:
        return [name for name, allowed in self.task_ids.items() if allowed.values]


class Target:
    """One target, over the model tasks that have it."""

    def __init__(self, metadata: TargetMetadata, model_tasks: list[ModelTask]) -> None:
        self.metadata, self.model_tasks = metadata, model_tasks
        merged = merged_values([task.task_ids for task in model_tasks]) | metadata.keys
        self.values = {name: values for name, values in merged.items() if values}
        self.needed = [
            name
            for name in self.values
            if all(name in task.task_ids and not task.task_ids[name].may_be_empty for task in model_tasks)
        ]
        # Each output type, with its ids where the hub lists them.
        self.ids = merged_values(
            [{name: kind.output_type_id for name, kind in task.output_type.items()} for task in model_tasks]
        )
        self.has_categories = metadata.target_type in ("nominal", "ordinal", "date")
        self.is_categorical = self.has_categories or self.ids.keys() == {"pmf"}

    @property
    def required_levels(self) -> list[float]:
        """The quantile levels that all of its rounds require, among those that require any."""
        kinds = (task.output_type["quantile"] for task in self.model_tasks if "quantile" in task.output_type)
        required = [set(map(number_in, kind.output_type_id.required_values)) for kind in kinds]
        shared = set.intersection(*filter(None, required)) if any(required) else set()
        return sorted(level for level in shared if level is not None and 0 <= level <= 1)

    @property
    def ordinal_categories(self) -> list[str]:
        """From the lowest. A category that only some rounds have goes after the one that it follows there."""
        if self.metadata.target_type not in ("ordinal", "date"):
            return []
        order: list[str] = []
        for kind in (task.output_type["pmf"] for task in self.model_tasks if "pmf" in task.output_type):
            names = kind.output_type_id.values
            place = next((order.index(name) for name in names if name in order), len(order))
            for name in names:
                if name not in order:
                    order.insert(place, name)
                place = order.index(name) + 1
        # Days have an order of their own, however they are listed.
        return sorted(order) if all(map(is_time, order)) else order

    @property
    def constants(self) -> dict[str, str]:
        """The task ids that can have but one value, and so need no column."""
        return {name: self.values[name][0] for name in self.needed if len(self.values[name]) == 1}


def targets_in(rounds: Sequence["Round"]) -> dict[str, Target]:
    found: dict[str, tuple[TargetMetadata, list[ModelTask]]] = {}
    for task in (task for round_ in rounds for task in round_.model_tasks):
        for target in task.target_metadata:
            before, tasks = found.get(target.target_id, (target, []))
            # One id can go by other keys in another round.
            keys = {
                name: list(dict.fromkeys((*before.keys.get(name, ()), *texts))) for name, texts in target.keys.items()
            }
            found[target.target_id] = replace(target, target_keys=keys), [*tasks, task]
    return {name: Target(*parts) for name, parts in found.items()}


class Due(Struct):
    end: int | str
    relative_to: str | None = None


class Round(Struct, dict=True):
    round_id: str
    model_tasks: list[ModelTask]
    round_id_from_variable: bool = False
    submissions_due: Due | None = None
    derived_task_ids: list[str] | str | None = None
    file_format: list[str] | str | None = None

    @cached_property
    def values(self) -> dict[str, list[str]]:
        """Each task id, with the values that any of the round's model tasks allows."""
        return merged_values([task.task_ids for task in self.model_tasks])

    @cached_property
    def targets(self) -> dict[str, Target]:
        return targets_in([self])

    @property
    def variable(self) -> str | None:
        return self.round_id if self.round_id_from_variable else None

    @cached_property
    def ids(self) -> frozenset[str]:
        return frozenset(self.values.get(self.round_id, ()) if self.round_id_from_variable else [self.round_id])

    @property
    def origin(self) -> str | None:
        """The task id that horizons count from."""
        return next((name for name in (*ORIGIN_DATES, self.variable) if self.values.get(name or "")), None)

    @property
    def derived(self) -> list[str]:
        return listed(self.derived_task_ids)

    def last_day(self, round_id: str, first_row: Mapping[str, Any]) -> str | None:
        """The last day for submissions, if that can be told."""
        due = self.submissions_due
        if due is None:
            return None
        try:
            if isinstance(due.end, str):
                return str(date.fromisoformat(due.end))
            listed = self.values.get(due.relative_to or "", [])
            start = first_row.get(due.relative_to or "") or (listed[0] if len(listed) == 1 else round_id)
            return str(date.fromisoformat(start) + timedelta(due.end))
        except (ValueError, OverflowError):
            return None

    def deadline(self, round_id: str, first_row: Mapping[str, Any], zone: str) -> str | None:
        """The end of the last day for submissions, in the hub's time zone."""
        return end_of(self.last_day(round_id, first_row), zone)


def end_of(day: str | None, zone: str) -> str | None:
    try:
        return day and written(f"{day}T23:59:59", zone)
    except (ValueError, BadUsage, Refused):
        return None  # With an unknown time zone there is no deadline to go by.


class Tasks(Struct, dict=True):
    """One version of tasks.json."""

    rounds: list[Round]
    derived_task_ids: list[str] | str | None = None

    @cached_property
    def model_tasks(self) -> list[ModelTask]:
        return [task for round_ in self.rounds for task in round_.model_tasks]

    @cached_property
    def values(self) -> dict[str, list[str]]:
        return merged_values([task.task_ids for task in self.model_tasks])

    @cached_property
    def targets(self) -> dict[str, TargetMetadata]:
        return {target.target_id: target for task in self.model_tasks for target in task.target_metadata}

    @property
    def round_variables(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (round_.variable for round_ in self.rounds))))

    def round_of(self, round_id: str) -> Round | None:
        return next((round_ for round_ in self.rounds if round_id in round_.ids), None)


class Repository(Struct):
    owner: str = ""
    name: str = ""


class Admin(Struct):
    name: str | None = None
    timezone: str = "UTC"
    model_output_dir: str = "model-output"
    file_format: list[str] | str | None = None
    repository: Repository | str | None = None
    repository_url: str | None = None

    @property
    def known_zone(self) -> str | None:
        return self.timezone if self.timezone and end_of("2000-01-01", self.timezone) else None

    @property
    def address(self) -> str | None:
        if isinstance(self.repository, Repository):
            return f"{self.repository.owner}/{self.repository.name}"
        return self.repository or self.repository_url


class TargetData(Struct):
    date_col: str | None = None


def horizon_among(values: Mapping[str, Collection[str]]) -> str:
    """The task id that counts the steps ahead, which few hubs call anything else."""
    counts = (name for name, texts in values.items() if texts and all(text.lstrip("-").isdigit() for text in texts))
    return "horizon" if "horizon" in values else next(filter(_HORIZON.search, counts), "horizon")


def listed(given: list[str] | str | None) -> list[str]:
    return [given] if isinstance(given, str) else given or []


def merged_values(task_ids: list[dict[str, Allowed]]) -> dict[str, list[str]]:
    merged: dict[str, dict[str, None]] = {}
    for ids in task_ids:
        for name, allowed in ids.items():
            merged.setdefault(name, {}).update(dict.fromkeys(allowed.values))
    return {name: list(values) for name, values in merged.items()}


def parse_config(content: bytes, shape: type[S]) -> S:
    return converted(parse_json(decode(content)), shape)


def parse_tasks(content: bytes, hub_name: str) -> Tasks:
    """Its rounds, less a template's placeholders. A model task with no metadata gets the targets that it implies."""
    document = parse_config(content, dict)
    tasks = converted(_in_current_schema(document, document, ()), Tasks)
    for round_ in tasks.rounds:
        round_.model_tasks = [task for task in round_.model_tasks if task.used]
        if round_.derived_task_ids is None:
            round_.derived_task_ids = tasks.derived_task_ids
        for task in round_.model_tasks:
            names = task.task_ids.get("target", Allowed()).values
            implied = [TargetMetadata(name, target_keys={"target": name}) for name in names]
            task.target_metadata = task.target_metadata or implied or [TargetMetadata(hub_name)]
    return Tasks([round_ for round_ in tasks.rounds if round_.model_tasks])


def _in_current_schema(node: Any, document: dict[str, Any], following: tuple[str, ...]) -> Any:
    """The first schemas had other names for some keys, and let one part of the file stand for another by `$ref`."""
    if isinstance(node, list) and node and isinstance(node[0], dict):
        return [_in_current_schema(item, document, following) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(pointer := node.get("$ref"), str):
        found: Any = document
        for key in pointer.split("/")[1:]:
            found = found.get(key) if isinstance(found, dict) else None
        if found is None or pointer in following:
            raise Refused(f"$ref {pointer!r} leads to nothing in this file")
        return _in_current_schema(found, document, (*following, pointer))
    return {
        _FORMER_KEYS.get(key, key): _in_current_schema(value, document, following)
        for key, value in node.items()
        if value is not None
    }
