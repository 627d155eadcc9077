"""From an aggregate file and its instances to reports."""

import hashlib
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec import Struct

from ledger import Refused
from ledger.kit import (
    MODEL_SETTINGS,
    Fields,
    ImportJob,
    Items,
    ItemText,
    Reported,
    Result,
    agrees,
    content_hash,
    decode,
    is_metric,
    json_lines,
    located,
    parse_json,
    read_bytes,
    safe_settings,
    strings_in,
)

from ..result_options import SHOT_NAMES, RunOptions
from ..result_runs import Part, expecting, finite, id_text, import_run, json_object, number, own_clock, shaped
from . import OWN_FIELDS, OWN_JSON, own_details

Object = dict[str, Any] | None
_SAMPLING = ("temperature", "top_p", "top_k", "max_tokens")


# These name the parts that are read, so that one of the wrong form is refused with its JSON path.
class Uncertainty(Struct):
    standard_error: Object = None
    confidence_interval: Object = None


class Details(Struct):
    uncertainty: Uncertainty | None = None
    confidence_interval: Object = None
    details: Object = None
    additional_details: Object = None


class Entry(Struct):
    evaluation_name: str
    score_details: Details
    metric_config: Object = None


class Aggregate(Struct):
    model_info: dict[str, Any]
    evaluation_results: list[Entry]
    source_metadata: Object = None
    eval_library: Object = None
    detailed_evaluation_results: Object = None


class Instance(Struct):
    sample_id: str | float
    evaluation: dict[str, Any]
    input: Object = None


def read(job: ImportJob, path: Path, options: RunOptions) -> None:
    files = {path: read_bytes(path)}
    log = shaped(json_object(files[path]), Aggregate)
    with expecting("Every Eval Ever"):
        # The evaluation's own time is when it began. The result existed when it was retrieved.
        retrieved = log.get("retrieved_timestamp")
        shared = own_clock(job, number(retrieved) or retrieved, "source_supported")
        shared |= {"model": log["model_info"].get("id") or log["model_info"]["name"], "run": log.get("evaluation_id")}
        shared["harness"], entries = _harness(log), log["evaluation_results"]
        reports = [
            Reported(shared | settings | _named(log, entry) | _figures(entry) | _restored(entry))
            for entry, settings in zip(entries, _settings(entries), strict=True)
        ]
        _tell_apart(reports, entries)
        if detail := log.get("detailed_evaluation_results"):
            instances = _instance_file(path, detail)
            if instances is None:
                job.note(f"{path.name}: its instances, {detail.get('file_path')}, are not here or fail their checksum")
            else:
                job.claimed.add(instances.resolve())
                files[instances] = read_bytes(instances)
                with located(instances.name):
                    rows = [row for _, row in json_lines(decode(files[instances]).split("\n"), non_finite=True)]
                    shaped(rows, list[Instance])
                whole = len(rows) == detail["total_rows"] if "total_rows" in detail else bool(detail.get("checksum"))
                for report, entry in zip(reports, entries, strict=True):
                    _attach(report, *_own_rows(entry, entries, rows), whole)
    if not reports:
        raise Refused("the file holds no result")
    import_run(job, "every-eval-ever", files, reports, options)


def _named(log: Part, entry: Part) -> Fields:
    """`evaluation_name` can be a benchmark, a benchmark and its metric, or only a scorer."""
    name, config, source = entry["evaluation_name"], entry.get("metric_config") or {}, entry.get("source_data")
    task, _, suffix = name.rpartition(" - ") if " - " in name else (name, "", "")
    dataset = source.get("dataset_name") if isinstance(source, dict) else None
    description = config.get("evaluation_description") or ""
    described = re.fullmatch(r"(\S+)( on .*)?", description)
    given = config.get("metric_name")
    metric = (given != name and given) or suffix or config.get("metric_kind") or (described and described[1].lower())
    tool = str((log.get("source_metadata") or {}).get("source_name"))
    # The project's converters put a scorer or a filter into the description.
    if scored := re.fullmatch(r"(\S+) from scorer (.+)", description):
        return {"task": name, "metric": scored[1].removeprefix("inspect_ai/"), "filter": scored[2]}
    if scored := re.fullmatch(r"(\S+) on (.+) for scorer (.+)", name):
        return {"task": scored[2], "metric": scored[1].removeprefix("inspect_ai/"), "filter": scored[3]}
    if tool == "lm-evaluation-harness" and (filtered := re.fullmatch(r"(\S+)(?: \(filter: (.+)\))?", description)):
        return {"task": name.removesuffix(f"/{filtered[2]}"), "metric": filtered[1], "filter": filtered[2] or "none"}
    if "inspect" in tool and dataset and not suffix and dataset not in name:
        return {"task": dataset, "metric": metric or "score", "filter": name}
    return {"task": task, "metric": metric or "score"}


def _figures(entry: Part) -> Fields:
    config, details, source = entry.get("metric_config") or {}, entry["score_details"], entry.get("source_data")
    uncertainty, value = details.get("uncertainty") or {}, number(details.get("score"))
    source = source if isinstance(source, dict) else {}
    population, ids = source.get("samples_number"), source.get("sample_ids")
    fields = {
        "value": value,
        "higher_is_better": None if config.get("lower_is_better") is None else not config["lower_is_better"],
        "unit": "percent" if config.get("metric_unit") == "percent" or config.get("max_score") == 100 else "score",
        "stderr": finite((uncertainty.get("standard_error") or {}).get("value")),
        "shots": _shots(entry.get("generation_config") or {}),
        "n_population": population,
        "n_selected": len(ids) if ids else None,
        "n_scored": len(ids) if ids else uncertainty.get("num_samples") or None,
        "limit": len(ids) if ids and population and len(ids) < population else None,
    }
    if value is None or (config.get("has_unknown_level") and value == -1):
        return fields | {"value": None, "state": "failed", "cause": "the source gives no score"}
    interval = uncertainty.get("confidence_interval") or details.get("confidence_interval") or {}
    ends = {end: interval.get(end) for end in ("lower", "upper")}
    return fields | ends if interval.get("confidence_level") == 0.95 else fields


def _shots(generation: Part) -> float | None:
    """The format has no field for them, so they are among the free details."""
    details = generation.get("additional_details")
    given = generation | (details if isinstance(details, dict) else {})
    return next((found for name in SHOT_NAMES if (found := finite(given.get(name))) is not None), None)


def _restored(entry: Part) -> Fields:
    details = own_details(entry["score_details"])
    if "task" not in details:
        return {}
    fields: Fields = {name: details.get(name) for name in OWN_FIELDS}
    fields |= {name: int(details[name]) for name in ("shots", "limit") if fields[name]}
    return fields | {name: parse_json(details[name]) for name in OWN_JSON if name in details}


def _settings(entries: list[Part]) -> list[Fields]:
    """Sampling that all of a file's results share is how the model was run, and the rest is what each task asked."""
    given = [(entry.get("generation_config") or {}).get("generation_args") or {} for entry in entries]
    sampling = [safe_settings({name: each.get(name) for name in _SAMPLING}, MODEL_SETTINGS) for each in given]
    shared = dict(set.intersection(*(set(each.items()) for each in sampling))) if sampling else {}
    own = ({name: text for name, text in each.items() if name not in shared} for each in sampling)
    return [{"model_settings": shared or None, "task_settings": {"generation": each} if each else None} for each in own]


def _harness(log: Part) -> str | None:
    library = log.get("eval_library") or {}
    parts = (library.get("name"), library.get("version"))
    return " ".join(str(part) for part in parts if part and part != "unknown") or None


def _tell_apart(reports: list[Reported], entries: list[Part]) -> None:
    """Results that share their names within one file are cells of their own, and not reruns."""
    cells = [tuple(map(report.fields.get, OWN_FIELDS)) for report in reports]
    counts, seen = Counter(cells), Counter[object]()
    for report, entry, cell in zip(reports, entries, cells, strict=True):
        seen[cell] += 1
        if counts[cell] > 1:
            report.fields["setup"] = entry.get("evaluation_result_id") or f"entry {seen[cell]}"


def instance_files(path: Path) -> list[Path]:
    """The file that `read` would open beside this one. What is wrong with a bad file is for `read` to say."""
    with suppress(Refused), expecting("Every Eval Ever"):
        detail = json_object(read_bytes(path)).get("detailed_evaluation_results")
        if detail and (found := _instance_file(path, detail)):
            return [found]
    return []


def _instance_file(path: Path, detail: Part) -> Path | None:
    """Its path is relative to a repository that may not be here, so its name and checksum find it."""
    stated, checksum = Path(detail.get("file_path") or "."), detail.get("checksum")
    named = [path.parent / stated.name, path.with_name(f"{path.stem}_samples.jsonl")]
    if not stated.is_absolute() and ".." not in stated.parts:
        named += [folder / stated for folder in path.resolve().parents]
    for found in named + (sorted(path.parent.glob("*.jsonl")) if checksum else []):
        if found.is_file() and found.suffix in (".jsonl", ".json") and found.resolve() != path.resolve():
            algorithm = "md5" if detail.get("hash_algorithm") == "md5" else "sha256"
            if not checksum or hashlib.new(algorithm, read_bytes(found)).hexdigest() == checksum:
                return found
    return None


def rows_of_result(log: Part, rows: list[Part], result: Result) -> list[Part]:
    """The instances that gave a result of this file its items."""
    entries = log["evaluation_results"]
    reports = [Reported(_named(log, entry) | _restored(entry)) for entry in entries]
    _tell_apart(reports, entries)
    for report, entry in zip(reports, entries, strict=True):
        fields = report.fields
        is_named = fields["task"] == result.task and is_metric(fields["metric"], result.metric, result.filter)
        if is_named and fields.get("filter") in (None, result.filter) and fields.get("setup") in (None, result.setup):
            return _own_rows(entry, entries, rows)[0]
    return []


def _own_rows(entry: Part, entries: list[Part], rows: list[Part]) -> tuple[list[Part], bool]:
    """A result's instances, and whether they are surely its own and not another metric's."""
    for field in ("evaluation_result_id", "evaluation_name"):
        if entry.get(field) and (own := [row for row in rows if row.get(field) == entry[field]]):
            return own, sum(other.get(field) == entry[field] for other in entries) == 1
    one_evaluation = len({(row.get("evaluation_name"), row.get("evaluation_result_id")) for row in rows}) == 1
    return (rows if one_evaluation else []), len(entries) == 1


def _attach(report: Reported, rows: list[Part], surely_own: bool, whole: bool) -> None:
    value = report.fields["value"]
    epochs: dict[str, list[float]] = {}
    inputs: dict[str, Part] = {}
    for row in rows:
        if (score := number(row["evaluation"].get("score"))) is not None:
            epochs.setdefault(id_text(row["sample_id"]), []).append(score)
            inputs[id_text(row["sample_id"])] = row.get("input") or {}
    if not epochs or value is None:
        return
    scale = 100 if report.fields["unit"] == "percent" and max(map(max, epochs.values())) <= 1 else 1
    scores = [scale * fmean(tries) for tries in epochs.values()]
    decimals = len(repr(value).partition(".")[2])
    report.rounding = 0.5 * 10.0**-decimals if decimals >= 3 else 0
    if not surely_own and not agrees(value, fmean(scores), report.rounding):
        return
    texts = {item: _text(given) for item, given in inputs.items()}
    choices = [len(given.get("choices") or ()) for given in inputs.values()]
    hashes: list[str | None] = [content_hash(text.fields, text.answers) for text in texts.values()]
    report.items = Items(list(epochs), scores, hashes=hashes, options=choices if all(choices) else None)
    # An instance with no score is one that the run left unscored.
    listed = len({id_text(row["sample_id"]) for row in rows})
    report.fields["n_selected"] = report.fields["n_selected"] or (listed if listed > len(epochs) else None)
    report.complete = whole and listed == (report.fields["n_selected"] or listed)
    report.texts = texts


def _text(given: Part) -> ItemText:
    return ItemText.of(list(strings_in(given.get("raw"))), given.get("choices"), given.get("reference"))
