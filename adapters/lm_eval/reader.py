"""From a results file and its samples to reports."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ledger import Refused
from ledger.kit import Compressed, Fields, ImportJob, Items, Reported, agrees, clocks, listing, located, read_bytes

from ..large_json import log_object
from ..result_options import RunOptions, json_keys, opening
from ..result_runs import Part, expecting, finite, import_run, number, own_clock, shaped
from . import is_samples
from .config_values import named_digest
from .files import Log, results_file, sample_files, sample_rows
from .framing import framing
from .groups import Groups
from .model import misnames, model_fields, sampling
from .prompted import by_prompt, fullest_copy
from .rows import Row, Texts, kept_rows
from .samples import readings, rows_by_filter
from .task import aggregation_of, generation_of, scoring_settings, shots_of, task_settings

_NOT_METRICS = ("alias", "name", "sample_len", "sample_count", "samples")
# `--predict_only` scores nothing, and writes 999 under this name.
_BYPASS = "bypass"
_KNOWN_AGGREGATIONS = ("mean", "perplexity", "weighted_perplexity", "bits_per_byte", "f1", "matthews_corrcoef")


def read(job: ImportJob, path: Path, options: RunOptions) -> None:
    are_samples = '"doc_id"' in opening(path) and is_samples(json_keys(path))
    results = results_file(job, path) if are_samples else fullest_copy(path)
    if results.resolve() not in job.claimed:
        _read_run(job, results, options)
    if are_samples and path.resolve() not in job.claimed:
        raise Refused(f"these samples are of no task in {results.name}, or it has several sample files for the task")


def _read_run(job: ImportJob, path: Path, options: RunOptions) -> None:
    job.claimed.add(path.resolve())
    notes: dict[str, list[str]] = defaultdict(list)
    with expecting("lm-eval"):
        files, reports, shots = _parsed(job, path, options, notes)
    if reports:
        import_run(job, "lm-eval", files, reports, options)
    for note, names in notes.items():
        job.note(f"{path.name}: {note}: {listing(names, 5, '; ')}")
    _check_name(job, path, shots)


def _parsed(
    job: ImportJob, path: Path, options: RunOptions, notes: dict[str, list[str]]
) -> tuple[dict[Path, Compressed], list[Reported], set[object]]:
    """The run's files, its reports unless it is a copy of another, and the shots that it states."""
    content = read_bytes(path)
    logs = [shaped(log, Log) for log in by_prompt(log_object(content))]
    paths = sample_files(job, path, logs[0]["results"]) if len(logs) == 1 else {}
    job.claimed.update(found.resolve() for found in paths.values())
    files = {path: Compressed.of(content)} | {found: Compressed.of(read_bytes(found)) for found in paths.values()}

    def rows_of(log: Part, task: str) -> Iterable[Part] | None:
        if not (own := paths.get(task)):
            inline: Iterable[Part] | None = (log.get("samples") or {}).get(task)
            return inline
        return sample_rows(files[own], lambda cut: notes["Left out a last line"].append(f"{own.name}: {cut}"))

    reports = []
    for log in () if job.add_copy(files) else logs:
        shared = model_fields(log | framing(log), options.model_name) | _clock(job, log, files[path].digest)
        run = _Run(log, shared | {"harness": f"lm-eval {log.get('lm_eval_version') or ''}".strip()}, notes)
        for task in log["results"]:
            with located(paths[task].name if task in paths else task):
                run.add(task, rows_of(log, task))
        wrong_names = misnames(log)
        reports += [replace(report, misnames=wrong_names) for report in run.reports()]
    return files, reports, {shots_of(log, task) for log in logs for task in log["results"]} - {None}


def _check_name(job: ImportJob, path: Path, stated: set[object]) -> None:
    named = re.search(r"(?<![a-z\d.])(\d+)[-_]?shot", path.name)
    if named and stated and int(named[1]) not in stated:
        detail = f"its name says {named[1]} shots, and its content {listing(sorted(map(str, stated)))}"
        job.finding("Read as its content says, and not as its name does", str(path), detail)


def _clock(job: ImportJob, log: Part, digest: str) -> Fields:
    """`date` is from before the run ended. With the run's whole length added, it is a bound that follows by a rule."""
    started, length = number(log.get("date")), number(log.get("total_evaluation_time_seconds"))
    start = clocks.shortest(int(started) * clocks.SECOND) if started else None
    run = {"run": f"lm-eval-{start or digest[:12]}", "started_at": start}
    return run | own_clock(job, started + length if started and length else None, "derived_rule")


class _Run:
    def __init__(self, log: Part, shared: Fields, notes: dict[str, list[str]]) -> None:
        self._log, self._shared, self.notes = log, shared, notes
        self._members = log.get("group_subtasks") or {}
        self._by_metric: dict[str, dict[str, Reported]] = {}
        # For each metric, the tasks whose items are complete and give the reported value.
        self._sound: dict[str, set[str]] = {}
        self._unscored: list[Reported] = []
        self._settings: dict[str, dict[str, str]] = {}

    def _of(self, section: str, task: str) -> Any:
        return (self._log.get(section) or {}).get(task)

    def add(self, task: str, samples: Iterable[Part] | None) -> None:
        config = self._of("configs", task) or {}
        named = [key.partition(",")[0] for key in self._log["results"][task]]
        rows = None if samples is None else kept_rows(samples, config, {*named}.difference(_NOT_METRICS))
        reports = dict(self._reported(task, rows))
        if not reports and (_BYPASS in named or config.get("metric_list") == [{"metric": _BYPASS}]):
            cause = "lm-eval only predicted, and scored nothing"
            self._unscored.append(Reported(self._shared | {"task": task, "state": "not_run", "cause": cause}))
        filters = list(dict.fromkeys(report.fields["filter"] for report in reports.values()))
        by_filter = rows_by_filter(rows, filters) if rows and filters else {}
        fullest: list[Row] = max(by_filter.values(), key=len, default=[])
        texts = Texts(fullest) if fullest else None
        for key, report in reports.items():
            self._by_metric.setdefault(key, {})[task] = report
            metric, filter = report.fields["metric"], report.fields["filter"]
            own = [row for row in by_filter.get(filter, ()) if metric in row.scores]
            if own and self._attach(report, own, config):
                self._sound.setdefault(key, set()).add(task)
            elif rows is not None and not own:
                report.fields["samples"] = "incomplete"
                self.notes["Incomplete samples, with no rows at all for"].append(f"{task} {key}")
            report.texts = texts if report.items else None

    def _reported(self, task: str, rows: list[Row] | None) -> Iterator[tuple[str, Reported]]:
        entry, config = self._log["results"][task], self._of("configs", task) or {}
        fields: Fields = self._shared | {"task": task, "shots": shots_of(self._log, task)} | self._counts(task)
        if config:
            fields["model_settings"] = fields["model_settings"] | sampling(generation_of(config))
        settings = task_settings(self._log, task, self._settings) | self._selection(task, fields, rows)
        for key, given in entry.items():
            metric, _, filter = key.partition(",")
            if key in _NOT_METRICS or metric.strip() in ("", _BYPASS) or metric.endswith("_stderr"):
                continue
            value = number(given)
            own: Fields = {"metric": metric, "filter": filter or None, "value": value}
            own["task_settings"] = settings | scoring_settings(config, metric, filter)
            own["higher_is_better"] = (self._of("higher_is_better", task) or {}).get(metric)
            own["stderr"] = finite(entry.get(key.replace(metric, f"{metric}_stderr", 1)))
            if value is None:
                own |= {"state": "failed", "cause": "lm-eval reported no number"}
            if metric == "byte_perplexity":
                own["unit"] = "byte_ppl"
            yield key, Reported(fields | own)

    def _counts(self, task: str) -> Fields:
        counts = self._of("n-samples", task) or {}
        n, population = counts.get("effective", self._log["results"][task].get("sample_len")), counts.get("original")
        fields = {"n_population": population, "n_selected": n, "n_scored": n}
        limit = number(self._of("config", "limit"))
        if n and population:
            fields["limit"] = n if n < population else None
        elif limit and limit >= 1 and not self._members.get(task):
            fields["limit"] = int(limit)
        return fields

    def _selection(self, task: str, fields: Fields, rows: list[Row] | None) -> dict[str, str]:
        """Which items were asked, where `limit` does not say."""
        run = self._log.get("config") or {}
        limit = number(run.get("limit"))
        if limit and limit < 1 and not fields["n_population"] and not self._members.get(task):
            return {"items": f"first:{limit:g}"}
        if fields.get("limit") and "limit" in run and not limit:
            # `--samples` picks items, and only the rows show which. Without them, no other run is known to match.
            ids = sorted({str(row.doc_id) for row in rows or ()})
            return {"items": named_digest("chosen", ids or fields["run"])}
        return {}

    def _attach(self, report: Reported, rows: list[Row], config: Part) -> bool:
        """Give a report its items, and say whether they are complete and give its value."""
        from ledger.kit import value_of

        fields = report.fields
        metric, value = fields["metric"], fields["value"]
        aggregation = aggregation_of(config, metric)
        # A median can equal the mean by chance, and is still not one.
        is_readable = value is not None and aggregation != "median"
        possible = list(readings(rows, metric, aggregation)) if is_readable else []
        report.complete = bool(possible) and len(rows) == (fields["n_scored"] or _count_shown(possible[0], fields))
        for items in possible if report.complete else ():
            recomputed = value_of(items)
            if agrees(value, recomputed):
                report.items = items
                return True
            if aggregation != "mean" and items.aggregation == "mean" and agrees(value, 100 * recomputed):
                report.items, fields["unit"] = replace(items, scores=[100 * x for x in items.scores or ()]), "percent"
                return True
        if possible and (not report.complete or aggregation in _KNOWN_AGGREGATIONS):
            report.items = possible[0]
        else:
            note = "Kept as reported, with no interval, since the ledger cannot recompute this aggregation"
            self.notes[note].append(f"{fields['task']} {metric}")
        return False

    def reports(self) -> list[Reported]:
        for key, reports in self._by_metric.items():
            valued = {task: report for task, report in reports.items() if report.fields["value"] is not None}
            groups = Groups(self._members, valued, self._sound.get(key, set()))
            for task in valued:
                if self._members.get(task) and not groups.fill(task):
                    self.notes["These groups disagree with every mean of their subtasks"].append(f"{task} {key}")
        order = {task: at for at, task in enumerate(self._log["results"])}
        found = [report for reports in self._by_metric.values() for report in reports.values()] + self._unscored
        if not found:
            raise Refused("the file holds no result")
        return sorted(found, key=lambda report: order[report.fields["task"]])


def _count_shown(items: Items, fields: Fields) -> int | None:
    """Where a file states no count, a limit or a standard error can still show that no row is missing."""
    if items.aggregation == "mean" and fields["stderr"] and len(items) > 1 and math.isfinite(sum(items.scores or ())):
        stderr = statistics.stdev(items.scores or ()) / math.sqrt(len(items))
        if agrees(fields["stderr"], stderr):
            return len(items)
    return fields.get("limit")
