"""From a results file and its details to reports."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from ledger import Refused
from ledger.kit import Fields, ImportJob, Items, Reported, agrees, clocks, digest_of, located, read_bytes

from ..result_items import Scored, attach_items
from ..result_options import RunOptions
from ..result_runs import Part, expecting, finite, import_run, json_object, number, own_clock, shaped
from .details import STAMP, details_by_task, details_files, scored_items
from .settings import model_fields, task_settings

_KEY = re.compile(r"(?:(?P<suite>[^|]+)\|)??(?P<task>[^|]+)(?:\|(?P<shots>\d+)(?:\|\d)?)?")
_AVERAGE = ":_average"


class Log(Struct):
    results: dict[str, dict[str, Any]]
    config_general: dict[str, Any] | None = None
    config_tasks: dict[str, dict[str, Any] | str] | None = None
    versions: dict[str, Any] | None = None


def read(job: ImportJob, path: Path, options: RunOptions) -> None:
    files = {path: read_bytes(path)}
    log = shaped(json_object(files[path]), Log)
    job.claimed.update(found.resolve() for found in details_files(path))
    by_key: dict[str, list[Reported]] = {}
    with expecting("lighteval"):
        general = log.get("config_general") or log["config"]
        shared = model_fields(general, options.model_name) | _clock(job, path, options)
        shared["run"] = f"lighteval-{digest_of(files[path])[:12]}"
        details = details_by_task(path, log["results"])
        # `all` is a mean over whichever tasks were run together, and no task.
        for key in (key for key in log["results"] if key != "all"):
            scored: list[Scored] = []
            if found := details.get(key):
                files[found] = read_bytes(found)
                with located(found.name):
                    scored = scored_items(files[found], general.get("num_fewshot_seeds") or 1)
            by_key[key] = list(_reports(log, general, key, shared, scored))
        for key in (key for key in by_key if _AVERAGE in key):
            members = _members(key, by_key)
            for report in by_key[key]:
                _fill_average(report, [each for each in members if each.fields["metric"] == report.fields["metric"]])
    if not (reports := [report for each in by_key.values() for report in each]):
        raise Refused("the file holds no result")
    import_run(job, "lighteval", files, reports, options)


def _clock(job: ImportJob, path: Path, options: RunOptions) -> Fields:
    """The name has the local time of saving. Without a zone, take the last one on earth that reaches that time."""
    if not (stamp := STAMP.search(path.name)):
        return {}
    moment = "{}T{}:{}:{}".format(*stamp.groups())
    if options.zone:
        return own_clock(job, clocks.written(moment, options.zone), "source_supported")
    return own_clock(job, f"{moment}-12:00", "derived_rule")


def _reports(log: Part, general: Part, key: str, shared: Fields, scored: list[Scored]) -> Iterator[Reported]:
    if not (parts := _KEY.fullmatch(key)):
        raise Refused(f"{key!r} does not name a task as lighteval does, such as gsm8k|5")
    configs, versions = log.get("config_tasks") or {}, log.get("versions") or {}
    described = configs.get(key) or configs.get(key.rpartition("|")[0])
    # The first versions wrote only a word on where the task came from.
    config = described if isinstance(described, dict) else {}
    fields = shared | {"task": parts["task"], "shots": parts["shots"] and int(parts["shots"])}
    fields |= _counts(general, config)
    settings = task_settings(general, config) | {"suite": parts["suite"]}
    settings["task_version"] = config.get("version", versions.get(key))
    # A prompt can be edited under the same name. The digest of a part of the questions would also differ by the limit.
    hashes = ((log.get("summary_tasks") or {}).get(key) or {}).get("hashes") or {}
    settings["questions"] = None if fields["limit"] else hashes.get("hash_examples")
    entry = log["results"][key]
    for metric, given in entry.items():
        if metric.endswith("_stderr"):
            continue
        declared = _declared(config, metric)
        own: Fields = {"metric": metric, "value": number(given), "stderr": finite(entry.get(f"{metric}_stderr"))}
        if isinstance(direction := declared.get("higher_is_better"), bool):
            own["higher_is_better"] = direction
        if own["value"] is None:
            own |= {"state": "failed", "cause": "lighteval reported no number"}
        # Later versions write the scorer with its arguments, and earlier ones only the name of a method.
        scorer = re.sub(" at 0x[0-9a-f]+", "", str(declared.get("sample_level_fn")))
        own["task_settings"] = settings | {"scorer_arguments": scorer if "(" in scorer else None}
        report = Reported(fields | own)
        attach_items(report, scored, is_mean=declared.get("corpus_level_fn") == "mean")
        yield report


def _counts(general: Part, config: Part) -> Fields:
    n, population = (number(config.get(f"{name}_num_docs")) or -1 for name in ("effective", "original"))
    if min(n, population) < 0:
        return {"limit": number(general.get("max_samples")) or None}
    return {"limit": n if n < population else None, "n_population": population, "n_selected": n, "n_scored": n}


def _declared(config: Part, metric: str) -> Part:
    """What the task says of a metric. Those that are computed together share an entry, with a part for each."""
    for entry in config.get("metrics") or config.get("metric") or ():
        names = entry.get("metric_name") if isinstance(entry, dict) else None
        if metric in (names if isinstance(names, list) else [names]):
            return {name: part.get(metric) if isinstance(part, dict) else part for name, part in entry.items()}
    return {}


def _members(average: str, by_key: dict[str, list[Reported]]) -> list[Reported]:
    """`mmlu:_average|5` is of every `mmlu:…|5`."""
    member = re.compile("(:.*)?".join(map(re.escape, average.split(_AVERAGE))))
    return [report for key in by_key if key != average and member.fullmatch(key) for report in by_key[key]]


def _fill_average(report: Reported, members: list[Reported]) -> None:
    """A task's average weights its subtasks equally. Its `stderr` is a mean of theirs, and so is not its own."""
    fields = report.fields
    fields["stderr"] = None
    if not members:
        return
    members.sort(key=lambda member: member.fields["task"])
    names = [member.fields["task"] for member in members]
    for name in members[0].fields["task_settings"]:
        values = [member.fields["task_settings"][name] for member in members]
        fields["task_settings"][name] = values[0] if values.count(values[0]) == len(values) else values
    fields["task_settings"]["subset"] = names
    fields["limit"] = max(member.fields["limit"] or 0 for member in members) or None
    fields["higher_is_better"] = members[0].fields.get("higher_is_better")
    parts = {name: each.items for name, each in zip(names, members, strict=True) if each.items and each.complete}
    if len(parts) == len(members) and fields["value"] is not None:
        means = [sum(items.scores or ()) / len(items) for items in parts.values()]
        if agrees(fields["value"], sum(means) / len(means)):
            report.items = Items.joined(parts, dict.fromkeys(names, 1 / len(names)))
