"""From an Inspect log to reports."""

import math
from collections.abc import Iterator
from pathlib import Path

from ledger.kit import Fields, ImportJob, Reported, read_bytes

from ..result_options import RunOptions
from ..result_runs import Part, expecting, finite, import_run, number, shaped
from .edits import clocks_of
from .log import Log, is_index, read_log
from .metrics import Metric
from .samples import Scores, texts_of
from .settings import cell_of, scorer_settings, task_settings


def read(job: ImportJob, path: Path, options: RunOptions) -> None:
    with expecting("Inspect"):
        document, file = read_log(read_bytes(path))
        if is_index(document):
            job.note(f"{path.name} only lists Inspect's logs, so results are read from the logs themselves")
            return
        log = shaped(document, Log)
        reports = list(_reports(job, log)) or [_unscored(job, log)]
    import_run(job, "inspect", {path: file}, reports, options)
    for cause in {report.fields["cause"] for report in reports if report.fields.get("cause")}:
        job.note(f"{path.name}: no value is recorded, because {cause}")


def _failure(log: Part) -> Fields:
    status = log.get("status") or "started"
    return {} if status == "success" else {"state": "failed", "cause": f"the run's status is {status}"}


def _no_value(value: float | None, scores: Scores) -> Fields:
    cause = "no sample was scored" if scores.scored == 0 else "it is no number" if value is None else None
    return {"state": "failed", "cause": cause} if cause else {}


def _reports(job: ImportJob, log: Part) -> Iterator[Reported]:
    results = log.get("results") or {}
    entries = results.get("scores") or []
    if not entries and "scorer" in results:
        # The first version of the format has one scorer.
        entries = [results["scorer"] | {"metrics": results["metrics"]}]
    cell, asked, texts = cell_of(log), task_settings(log), texts_of(log)
    for entry in entries:
        metrics = [Metric(key, metric) for key, metric in entry["metrics"].items()]
        spreads = [metric for metric in metrics if metric.function == "stderr"]
        stderrs = {spread.place: number(spread.value) for spread in reversed(spreads)}
        scores = Scores(log, entry, next(filter(None, (spread.params.get("cluster") for spread in spreads)), None))
        shared = cell | clocks_of(job, log, scores.scorer) | {"filter": scores.filter}
        for metric in (metric for metric in metrics if not metric.is_spread):
            settings = asked | scorer_settings(log, entry, metric.arguments)
            fields = shared | {"metric": metric.name, "task_settings": settings} | metric.counts(scores)
            value = number(metric.value)
            if failure := _failure(log) or _no_value(value, scores):
                said = value if value is None or math.isfinite(value) else str(value)
                yield Reported(fields | failure | {"reported": said})
                continue
            items = metric.items(scores)
            if items or metric.is_mean:
                fields |= {"stderr": finite(stderrs.get(metric.place)), "bounds": metric.bounds(scores, items)}
            yield Reported(fields | {"value": value}, items, scores.are_all_there, texts if items else None)


def _unscored(job: ImportJob, log: Part) -> Reported:
    """A run that succeeded but was never scored is a placeholder, which any scored log of the task takes over."""
    fields = cell_of(log) | clocks_of(job, log)
    if failure := _failure(log):
        return Reported(fields | failure | {"task_settings": task_settings(log)})
    return Reported(fields | {"state": "not_run", "cause": "the run was never scored"})
