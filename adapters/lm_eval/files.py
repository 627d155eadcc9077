"""A run's files: their forms, and which samples belong to a results file. Only a time in their names ties them."""

import re
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct, field

from ledger import Refused
from ledger.kit import ImportJob, decode, grouped, json_lines, located, parse_json

from ..result_options import json_keys
from ..result_runs import shaped
from . import is_results, recognise

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d[-:_]\d\d[-:_]\d\d(\.\d+)?")
_LISTINGS: WeakKeyDictionary[ImportJob, dict[object, dict[str | None, list[Path]]]] = WeakKeyDictionary()


# These name the parts that are read, so that one of the wrong form is refused with its JSON path.
class TaskConfig(Struct):
    metric_list: list[dict[str, Any]] | None = None


class Counts(Struct):
    original: float | None = None
    effective: float | None = None


class Config(Struct):
    model_args: str | dict[str, Any] | None = None


class Log(Struct):
    results: dict[str, dict[str, Any]]
    config: Config | None = None
    configs: dict[str, TaskConfig] | None = None
    group_subtasks: dict[str, list[str]] | None = None
    higher_is_better: dict[str, dict[str, Any] | None] | None = None
    shots: dict[str, float | None] | None = field(name="n-shot", default=None)
    counts: dict[str, Counts] | None = field(name="n-samples", default=None)


class Sample(Struct):
    doc_id: str | float
    filter: str | None = None
    arguments: list[Any] | dict[str, Any] | None = None
    filtered_resps: list[Any] | None = None


def _stamp(path: Path) -> str | None:
    found = _STAMP.search(path.name)
    return re.sub("[:_]", "-", found[0]) if found else None


def _json_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in (".json", ".jsonl"))


def _by_stamp(job: ImportJob, folder: Path) -> dict[str | None, list[Path]]:
    """Listed once for each import, since a folder can hold thousands of runs."""
    listed, key = _LISTINGS.setdefault(job, {}), (folder, folder.stat().st_mtime_ns)
    if key not in listed:
        listed[key] = grouped(_json_files(folder), _stamp)
    return listed[key]


def sample_files(job: ImportJob, results: Path, tasks: Collection[str]) -> dict[str, Path]:
    """By task. A results file with no time in its name takes samples only where it is the one run in its folder."""
    listed, stamp = _by_stamp(job, results.parent), _stamp(results)
    others = []
    for path in listed.get(stamp, ()) if stamp else chain(*listed.values()):
        if path.name != results.name:
            if not (stamp or path.name.startswith("samples_")) and is_results(json_keys(path)):
                return {}
            others.append(path)
    by_task: dict[str, list[Path]] = {}
    for path in others:
        fitting = [task for task in tasks if is_samples_of(task, results, path)]
        if fitting:
            by_task.setdefault(max(fitting, key=len), []).append(path)
    return {task: paths[0] for task, paths in by_task.items() if len(paths) == 1}


def is_samples_of(task: str, results: Path, path: Path) -> bool:
    """By their names alone."""
    if task not in path.name:
        return False
    name, stamp = _STAMP.sub("", path.stem).rstrip("_"), _stamp(results)
    # Early versions put the model's arguments where later ones write "samples".
    return name == f"samples_{task}" and stamp == _stamp(path) if stamp else name.endswith(f"_{task}")


def same_run(path: Path) -> list[Path]:
    """The results and samples beside a file that decide how it is read."""
    stamp = _stamp(path)
    others = (other for other in _json_files(path.parent) if other != path)
    alike = (other for other in others if not stamp or _stamp(other) in (None, stamp))
    return [other for other in alike if other.name.startswith("samples_") or recognise(other)]


def results_file(job: ImportJob, samples: Path) -> Path:
    listed = _by_stamp(job, samples.parent)
    alike = (path for stamp in {None, _stamp(samples)} for path in listed.get(stamp, ()))
    runs = [path for path in alike if not path.name.startswith("samples_") and is_results(json_keys(path))]
    runs = [path for path in runs if _stamp(path)] or runs
    if len(runs) != 1:
        raise Refused(
            "samples do not name their model. Put the results file with the same time in its name beside them"
        )
    return runs[0]


def sample_rows(content: bytes) -> tuple[list[Any], str | None]:
    """The rows, and what is wrong with the last line if it was cut off. That line is left out."""
    text = decode(content)
    if text.lstrip().startswith("["):
        return shaped(parse_json(text, non_finite=True), list[Sample]), None
    lines = re.split("\r\n?|\n", text) if "\r" in text else text.split("\n")
    numbered, cut = [], None
    try:
        for found in json_lines(lines, non_finite=True):
            numbered.append(found)
    except Refused as error:
        if not str(error).startswith(f"line {len(lines)}:"):
            raise
        cut = str(error)
    for number, row in numbered:
        with located(f"line {number}"):
            shaped(row, Sample)
    return [row for _, row in numbered], cut
