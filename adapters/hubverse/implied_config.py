"""A hub configuration for records that came from no hub, which passes the hubverse's schemas."""

import json
import re
from typing import Any

import polars as pl

from ledger import Task, View
from ledger.kit import digest_of, timestamp

from .config import ADMIN, ORIGIN_DATES, TASKS
from .long_rows import label_names

_ROUND_COLUMNS = (*ORIGIN_DATES, "round_id", "round")
_ROUND_ID = re.compile(r"\d{4}-\d\d-\d\d|\w+", re.ASCII)
_SCHEMAS = "https://raw.githubusercontent.com/hubverse-org/schemas/main/v6.0.0"
_LONGEST_ID, _LONGEST_NAME = 30, 100
_ADMIN = {
    "schema_version": f"{_SCHEMAS}/admin-schema.json",
    "name": "Exported ledger",
    # The schema demands these three, and a ledger knows none of them.
    "maintainer": "not stated",
    "contact": {},
    "repository": {"host": "github", "owner": "not-stated", "name": "not-stated"},
    # The schema's list lacks UTC, which this zone keeps all year.
    "timezone": "Atlantic/Reykjavik",
}


def implied_config(predictions: pl.DataFrame, view: View) -> dict[str, bytes]:
    """Configuration files that list what the predictions hold."""
    task_ids = list(dict.fromkeys(("target", *label_names(predictions))))
    declared = {task.task: task for task in view.declarations("task")}
    round_column = next(
        (
            name
            for name in (*(field for task in declared.values() for field in task.round_fields), *_ROUND_COLUMNS)
            if name in task_ids and all(_ROUND_ID.fullmatch(text or "") for text in predictions[name].unique())
        ),
        None,
    )
    by_task = predictions.partition_by("_task", as_dict=True)
    made = view.timeline("prediction").arrivals(["_fact", "_available"]).group_by("_fact").min()["_available"]
    days = [timestamp(time)[:10] for time in made.unique()] or ["1970-01-01"]
    round_ = {
        "round_id_from_variable": bool(round_column),
        "round_id": round_column or "all",
        "model_tasks": [
            _model_task(declared.get(task) or Task(task=task), rows, task_ids) for (task,), rows in by_task.items()
        ],
        "submissions_due": {"start": min(days), "end": max(days)},
    }
    documents = {TASKS: {"schema_version": f"{_SCHEMAS}/tasks-schema.json", "rounds": [round_]}, ADMIN: _ADMIN}
    return {name: json.dumps(document, indent=2).encode() for name, document in documents.items()}


def target_id(task: str) -> str:
    return task if len(task) <= _LONGEST_ID else f"{task[: _LONGEST_ID - 7]}-{digest_of(task.encode())[:6]}"


def _model_task(task: Task, rows: pl.DataFrame, task_ids: list[str]) -> dict[str, Any]:
    output_types = {
        name: _output_type(name, alike) for (name,), alike in rows.partition_by("_output_type", as_dict=True).items()
    }
    is_ordinal = bool(task.categories) and "pmf" in output_types
    if is_ordinal:
        ids = output_types["pmf"]["output_type_id"]
        ids["required"] = list(dict.fromkeys((*task.categories, *(ids["required"] or ()))))
    unordered = "nominal" if output_types.keys() == {"pmf"} else "continuous"
    values = {name: rows[name].unique().sort(nulls_last=True).drop_nulls().to_list() for name in task_ids}
    metadata = {
        "target_id": target_id(task.task),
        "target_name": (task.name or task.task)[:_LONGEST_NAME],
        "target_units": (task.unit or "not stated")[:_LONGEST_NAME],
        "target_keys": {"target": task.task},
        "target_type": "ordinal" if is_ordinal else unordered,
        "is_step_ahead": False,
    }
    return {
        "task_ids": {name: {"required": None, "optional": texts or None} for name, texts in values.items()},
        "output_type": output_types,
        "target_metadata": [metadata],
    }


def _output_type(name: str, rows: pl.DataFrame) -> dict[str, Any]:
    lists = [json.loads(text) for text in rows["__ids"].drop_nulls().unique(maintain_order=True)]
    ids = list(dict.fromkeys(id for of_one in lists for id in of_one))
    described: dict[str, Any] = {
        "output_type_id": {"required": sorted(map(float, ids)) if name == "quantile" else ids or None}
    }
    if name == "sample":
        counts = {"min_samples_per_task": min(map(len, lists)), "max_samples_per_task": max(map(len, lists))}
        described = {"output_type_id_params": {"type": "character", "max_length": max(map(len, ids)), **counts}}
    bounds = {"minimum": 0, "maximum": 1} if name in ("pmf", "cdf") else {}
    return described | {"is_required": False, "value": {"type": "double", **bounds}}
