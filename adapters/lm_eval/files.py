"""A run's files: their forms, and which samples belong to a results file. Only a time in their names ties them."""

import io
import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct, field

from ledger import Refused
from ledger.kit import Compressed, ImportJob, decode, grouped, json_lines, located

from ..large_json import json_list
from ..result_options import json_keys
from ..result_runs import Part, shaped
from . import is_results, recognise

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d[-:_]\d\d[-:_]\d\d(\.\d+)?")
_OPENING_BYTES = 2**12
# A folder's JSON files, by the time in their names.
Listing = dict[str | None, list[str]]
_LISTINGS: WeakKeyDictionary[ImportJob, dict[Path, tuple[int, Listing]]] = WeakKeyDictionary()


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
    return _stamp_in(path.name)


@lru_cache(maxsize=2**16)
def _stamp_in(name: str) -> str | None:
    found = _STAMP.search(name)
    return re.sub("[:_]", "-", found[0]) if found else None


def _listing(folder: Path) -> Listing:
    """Names, and not paths, which take ten times as long to make and to sort."""
    names = (entry.name for entry in os.scandir(folder))
    return grouped(sorted(name for name in names if name.endswith((".json", ".jsonl"))), _stamp_in)


def _by_stamp(job: ImportJob, folder: Path) -> Listing:
    """Listed once for each import, since a folder can hold thousands of runs."""
    listed, changed = _LISTINGS.setdefault(job, {}), folder.stat().st_mtime_ns
    if folder not in listed or listed[folder][0] != changed:
        listed[folder] = changed, _listing(folder)
    return listed[folder][1]


def sample_files(job: ImportJob, results: Path, tasks: Collection[str]) -> dict[str, Path]:
    """By task. A results file with no time in its name takes samples only where it is the one run in its folder."""
    listed, stamp = _by_stamp(job, results.parent), _stamp(results)
    others = []
    for path in map(results.with_name, listed.get(stamp, ()) if stamp else chain(*listed.values())):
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
    stamp, listed = _stamp(path), _listing(path.parent)
    names = [*listed.get(None, ()), *listed.get(stamp, ())] if stamp else chain(*listed.values())
    alike = (path.with_name(name) for name in sorted(names) if name != path.name)
    return [other for other in alike if other.name.startswith("samples_") or recognise(other)]


def results_file(job: ImportJob, samples: Path) -> Path:
    listed = _by_stamp(job, samples.parent)
    alike = (samples.with_name(name) for stamp in {None, _stamp(samples)} for name in listed.get(stamp, ()))
    runs = [path for path in alike if not path.name.startswith("samples_") and is_results(json_keys(path))]
    runs = [path for path in runs if _stamp(path)] or runs
    if len(runs) != 1:
        raise Refused(
            "samples do not name their model. Put the results file with the same time in its name beside them"
        )
    return runs[0]


def sample_rows(file: Compressed, left_out: Callable[[str], None]) -> Iterator[Part]:
    """Each row in turn. A last line that was cut off is `left_out`, which is told what is wrong with it."""
    lines = _Lines(file)
    if lines.are_a_list:
        for at, row in enumerate(json_list(file.content())):
            with located(f"[{at}]"):
                yield shaped(row, Sample)
        return
    try:
        for number, row in json_lines(lines, non_finite=True):
            lines.is_sound = True
            with located(f"line {number}"):
                yield shaped(row, Sample)
    except Refused as error:
        if lines.is_sound:
            raise
        left_out(str(error))


class _Lines:
    """A file's lines. `is_sound` is false while the one that was last given has no end."""

    def __init__(self, file: Compressed) -> None:
        opening = file.open().read(_OPENING_BYTES)
        self._file, self._encoding = file, json.detect_encoding(opening)
        self.are_a_list = opening.decode(self._encoding, "ignore").lstrip().startswith("[")
        self.is_sound = True

    def __iter__(self) -> Iterator[str]:
        try:
            for line in io.TextIOWrapper(self._file.open(), self._encoding):
                self.is_sound = line.endswith("\n")
                yield line.removesuffix("\n")
        except UnicodeDecodeError:
            self.is_sound = True
            decode(self._file.content())  # It refuses the file, and names the line.
            raise
