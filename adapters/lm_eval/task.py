"""What was asked: the settings that make a setup of a task."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ledger.kit import TASK_SETTINGS, safe_settings, strings_in

from ..result_runs import Part, number
from .config_values import arguments, named_digest, picked, steady, typed, without_credentials
from .model import HOW_TO_GENERATE, TOKEN_LIMITS

Settings = dict[str, str]

# What the harness means by a metric that names no aggregation. For any other it is the mean.
_AGGREGATIONS = {
    **{name: name for name in ("perplexity", "bits_per_byte", "f1", "brier_score", "bleu", "chrf", "chrf++", "ter")},
    "word_perplexity": "weighted_perplexity",
    "byte_perplexity": "weighted_perplexity",
    "mcc": "matthews_corrcoef",
}
_WORDING = ("doc_to_text", "doc_to_choice", "doc_to_target", "gen_prefix", "target_delimiter")
_PROMPT = (*_WORDING, "description", "doc_to_image", "doc_to_audio", "use_prompt")
_FEWSHOT = ("sampler", "split", "samples", "fewshot_indices", "fewshot_delimiter", "process_docs", *_WORDING)
_DEFAULTS = {"description": "", "target_delimiter": " ", "fewshot_delimiter": "\n\n", "sampler": "default"}
_DEFAULT_SEED = 1234
# A path, or a loader of files, in the place of a data set's name.
_LOCAL = re.compile(r"(json|csv|parquet|arrow|text)$|[./~]|[A-Za-z]:\\")
_ONLY_A_SPLIT = re.compile(r"(train|test|dev|val|valid|validation|\*)([.*]|-\d|-\*|$)")
_VERSION = re.compile(r"v\d[\d.]*")
# Arguments that say how data is fetched or where a task came from, and not what it holds.
_INCIDENTAL = re.compile(
    r"(^|_)(token|key|secret|password|auth|credentials?|cache|headers?)($|_)|^(trust_remote_code|num_proc|streaming"
    r"|download_\w+|storage_options|verification_mode|keep_in_memory|version|config_source|pretrained|tokenizer)$"
)


def task_settings(log: Part, task: str, known: dict[str, Settings]) -> Settings:
    """Those that all of a task's metrics share. `known` keeps them for the log's other tasks that say the same."""
    run, config = log.get("config") or {}, (log.get("configs") or {}).get(task) or {}
    # Before 0.4 a task had no configuration, and the run gave its description.
    description = (run.get("description_dict") or {}).get(task) or config.get("description")
    version = (log.get("versions") or {}).get(task)
    rows = ((log.get("n-samples") or {}).get(task) or {}).get("original")
    said = config, description, version, rows, bool(shots_of(log, task))
    if (key := repr(said)) not in known:
        known[key] = _settings(run, *said)
    return known[key]


def _settings(run: Part, config: Part, description: object, version: object, rows: object, has_shots: bool) -> Settings:
    settings = {
        "task_version": None if version in ("N/A", "Yaml") else number(version) or version,
        "prompt": _stated(config | {"description": description}, _PROMPT),
        "fewshot": _fewshot(run, config) if has_shots else None,
    }
    if name := config.get("prompt_name"):
        settings |= {"prompt": named_digest(name, name), "template": config.get("prompt_jinja")}
    return safe_settings(settings | _data(run, config, rows) | _generation(run, config), TASK_SETTINGS)


def shots_of(log: Part, task: str) -> Any:
    run, config = log.get("config") or {}, (log.get("configs") or {}).get(task) or {}
    said = ((log.get("n-shot") or {}).get(task), config.get("num_fewshot"), run.get("num_fewshot"))
    return next((shots for shots in said if shots is not None), None)


def _stated(config: Part, names: Sequence[str]) -> Part:
    """Versions differ in which defaults they write out."""
    return {name: value for name, value in picked(config, names).items() if value != _DEFAULTS.get(name)}


def _fewshot(run: Part, config: Part) -> Part:
    own = config.get("fewshot_config")
    own = steady(own) if isinstance(own, dict) else {}
    inherited = config | {"split": config.get("fewshot_split")}
    # The examples are worded as the question is, unless they say otherwise.
    as_asked = picked(config, (*_WORDING, "process_docs"))
    found = {name: value for name, value in _stated(inherited | own, _FEWSHOT).items() if value != as_asked.get(name)}
    seed = run.get("fewshot_seed", run.get("seed", _DEFAULT_SEED))
    return found if seed == _DEFAULT_SEED or found.get("sampler") == "first_n" else found | {"seed": seed}


def _data(run: Part, config: Part, rows: object) -> Part:
    options = dict(config.get("dataset_kwargs") or {}) | arguments(run.get("task_args"))
    if config.get("custom_dataset"):
        # Only such a task is given the metadata, into which the harness copies the model's arguments.
        of_model = arguments(run.get("model_args"))
        options |= {name: value for name, value in (config.get("metadata") or {}).items() if name not in of_model}
    files = {name: options.pop(name, None) for name in ("data_files", "data_dir")}
    return _source(config.get("dataset_path") or "", steady(files), rows) | {
        "data_revision": options.pop("revision", None),
        "subset": config.get("dataset_name"),
        "split": config.get("test_split") or config.get("validation_split"),
        "preprocessing": picked(config, ("process_docs", "custom_dataset")),
        "arguments": steady({name: value for name, value in options.items() if not _INCIDENTAL.search(name)}),
    }


def _source(path: str, files: Part, rows: object) -> Part:
    """Local data has no name or revision that two people share, so it is known by its files' names and its size."""
    if not _LOCAL.match(path):
        name, files = without_credentials(path), _each(files, without_credentials)
        return {"data": named_digest(name, [name, files]) if files else name}
    name, files = _file_name(path), _each(files, _file_name)
    return {"data": named_digest(next(iter(strings_in(files)), name), [name, files]) if files else name, "rows": rows}


def _each(places: Any, change: Callable[[str], str]) -> Any:
    if isinstance(places, dict):
        return {name: _each(part, change) for name, part in places.items()}
    if isinstance(places, list):
        return _each(places[0], change) if len(places) == 1 else [_each(part, change) for part in places]
    return change(places) if isinstance(places, str) else places


def _file_name(place: str) -> str:
    """Folders say only where a copy lay. The last one stays if it is a version, or the file's name says nothing."""
    if "://" in place:
        return without_credentials(place)
    *folders, name = [part for part in re.split(r"[/\\]", place) if part.strip(".")] or [place]
    is_telling = folders and (_ONLY_A_SPLIT.match(name) or _VERSION.fullmatch(folders[-1]))
    return f"{folders[-1]}/{name}" if is_telling else name


def _generation(run: Part, config: Part) -> Part:
    """The harness writes the run's `gen_kwargs` over the task's own. Those belong to the model's variant."""
    overridden, merged = arguments(run.get("gen_kwargs")), config.get("generation_kwargs") or {}
    own = picked(merged, merged.keys() - overridden.keys())
    limits = [own.pop(name) for name in TOKEN_LIMITS if name in own]
    end = own.pop("until", None)
    rest = {name: part for name, part in own.items() if name not in HOW_TO_GENERATE and not _INCIDENTAL.search(name)}
    if config.get("repeats", 1) != 1:
        rest["repeats"] = config["repeats"]
    return {"answer_tokens": limits, "answer_end": end, "generation": rest}


def generation_of(config: Part) -> Part:
    """How the task's answers were generated, whether the task or the run chose it."""
    return typed(config.get("generation_kwargs") or {})


def _declared(config: Part, metric: str) -> Part:
    return next((each for each in config.get("metric_list") or () if _function(each.get("metric")) == metric), {})


def _function(given: object) -> str:
    """A function of the user's own is logged as its source, or with its address."""
    return re.sub(r"(?s)^\W*(?:def|function) (\w+).*", r"\1", str(given))


def aggregation_of(config: Part, metric: str) -> str:
    return _function(_declared(config, metric).get("aggregation") or _AGGREGATIONS.get(metric, "mean"))


def scoring_settings(config: Part, metric: str, filter: str | None) -> Settings:
    """Those of one metric and filter, so that adding another to the task changes nothing for this one."""
    if not config:
        return {}
    usual = {"metric": metric, "aggregation": _AGGREGATIONS.get(metric, "mean")}
    options = {
        name: value
        for name, value in _declared(config, metric).items()
        if name not in ("higher_is_better", "weight_by_size") and value != usual.get(name)
    }
    pipelines = config.get("filter_list")
    pipelines = pipelines if isinstance(pipelines, list) else []
    steps = next((each.get("filter") for each in pipelines if each.get("name") == filter), None)
    scoring = {
        "metric": options,
        "filter": None if steps == [{"function": "take_first"}] else steps,
        "process_results": config.get("process_results"),
    }
    return safe_settings({"scorer_arguments": steady(scoring)}, TASK_SETTINGS)


def group_settings(own: Settings, members: Mapping[str, Settings]) -> Settings:
    """A group asks what its members ask. A setting in which they differ becomes a digest of them all."""
    settings = {"subtasks": named_digest("", sorted(members))}
    for name in {name for member in members.values() for name in member}:
        values = {task: member.get(name) for task, member in members.items()}
        alike = {*values.values(), *([own[name]] if name in own else [])}
        settings[name] = str(alike.pop()) if len(alike) == 1 else named_digest(own.get(name, ""), values)
    return own | settings
