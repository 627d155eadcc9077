"""From a task's file to a report for each split, subset and metric."""

import re
from collections.abc import Iterator
from pathlib import Path

from ledger import Refused
from ledger.kit import Fields, ImportJob, Reported, comma_list, digest_of, listing, located, read_bytes

from ..result_runs import Part, expecting, import_run, json_object, number, own_clock
from . import META, Options, model_file

_UNSAID = re.compile(r"|main|external|unknown|none|no_(revision|model_name).*|.*not.(available|applicable)", re.I)
_REVISION_FOLDER = re.compile(r"[0-9a-f]{40}|external|no_revision\w*")
# `_stderr` and `_std` are deviations over repeated experiments, and `nauc` describes abstention on another metric.
_NOT_METRIC = re.compile(r"(?i)nauc_.*|.*_(threshold|stderr|std)|evaluation_time|hf_subset|mteb_version")
# Before 1.11, these held a distance's metrics, where any other object is a subset.
_DISTANCES = {"cos_sim": "cosine"} | {name: name for name in ("euclidean", "manhattan", "dot", "max", "similarity")}
_UNNAMED = f"A model of its own, since neither --model-name, a {META} nor its folders name one"


def read(job: ImportJob, path: Path, options: Options) -> None:
    files = {each: read_bytes(each) for each in (path, *model_file(path))}
    job.claimed.update(path.with_name(name).resolve() for name in (META, "run_settings.jsonl"))
    log = json_object(files[path])
    with located(META):
        meta = json_object(files.get(path.with_name(META), b"{}"))
    with expecting("MTEB"):
        digest = digest_of(files[path])[:12]
        shared = _model(path, meta) | {"run": f"mteb-{digest}"}
        if not (shared["model"] or options.model_name):
            # Two such files need not be of one model.
            shared["model"] = f"unnamed-{digest}"
            job.finding(_UNNAMED, str(path), f"to name it, run `ledger alias DB {shared['model']} NAME --reason TEXT`")
        shared["task"] = log.get("task_name") or log.get("mteb_dataset_name") or path.stem
        shared |= own_clock(job, number(log.get("date")) or log.get("date"), "source_supported")
        reports = [report for split, scores in _subsets(log) for report in _reports(log, split, scores, shared)]
    if not reports:
        raise Refused("the file holds no result")
    wanted = comma_list(options.metrics)
    if chosen := [report for report in reports if not wanted or report.fields["metric"] in wanted]:
        import_run(job, "mteb", files, chosen, options)
    else:
        names = sorted({report.fields["metric"] for report in reports})
        job.finding("Passed over, with none of --metrics", str(path), f"it has {listing(names)}")


def _said(value: object) -> str | None:
    return None if _UNSAID.fullmatch(str(value)) else str(value)


def _model(path: Path, meta: Part) -> Fields:
    """From the model's own file, or else from the folders, which are MODEL/REVISION and then perhaps an experiment."""
    folder, experiment = path.parent.resolve(), None
    if folder.parent.name == "experiments":
        folder, experiment = folder.parent.parent, folder.name
    name, revision = None, None
    if "__" in folder.parent.name or _REVISION_FOLDER.fullmatch(folder.name):
        name, revision = folder.parent.name, folder.name
    elif "__" in folder.name or folder.parent.name == "results":
        name = folder.name
    elif folder.parent.parent.name == "results":
        # Early versions were usually told to write to results/MODEL, and a model's name has a slash.
        name = f"{folder.parent.name}/{folder.name}"
    model = _said(meta.get("name")) or _said(name and name.replace("__", "/", 1))
    settings = {"experiment": experiment or meta.get("experiment_kwargs")}
    return {"model": model, "revision": _said(meta.get("revision")) or _said(revision), "model_settings": settings}


def _subsets(log: Part) -> Iterator[tuple[str, Part]]:
    """Each subset's scores with their split, in the form that MTEB has written since 1.11."""
    if "scores" in log:
        yield from ((split, scores) for split, subsets in log["scores"].items() for scores in subsets)
        return
    for split, scores in log.items():
        if isinstance(scores, dict):
            inner = {name: part for name, part in scores.items() if isinstance(part, dict)}
            subsets = {name: part for name, part in inner.items() if name not in (*_DISTANCES, "v_measures")}
            yield from ((split, part | {"hf_subset": name}) for name, part in subsets.items())
            yield split, {name: part for name, part in scores.items() if name not in subsets}


def _reports(log: Part, split: str, scores: Part, shared: Fields) -> Iterator[Reported]:
    subset, version = scores.get("hf_subset"), _said(scores.get("mteb_version") or log.get("mteb_version"))
    settings = {"split": split, "subset": None if subset == "default" else subset}
    settings["data_revision"] = _said(log.get("dataset_revision"))
    shared = shared | {"task_settings": settings, "harness": f"MTEB {version}" if version else "MTEB"}
    metrics = dict(scores)
    for old, new in _DISTANCES.items():
        if isinstance(scores.get(old), dict):
            metrics |= {f"{new}_{name}": value for name, value in scores[old].items()}
    for metric, value in metrics.items():
        # MTEB ranks every task by its main score, highest first.
        own: Fields = {"metric": metric, "higher_is_better": True if metric == "main_score" else None}
        if type(value) in (int, float) and not _NOT_METRIC.fullmatch(metric):
            yield Reported(shared | own | {"value": float(value)})
        elif metric == "main_score":
            yield Reported(shared | own | {"state": "failed", "cause": "MTEB reported no number"})
