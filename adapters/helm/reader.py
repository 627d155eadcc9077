"""From a run's statistics to reports."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ledger import Refused
from ledger.kit import Fields, ImportJob, ItemText, Reported, decode, digest_of, located, parse_json, read_bytes

from ..result_items import Scored, attach_items, item_text
from ..result_options import RunOptions
from ..result_runs import Part, expecting, import_run, number
from . import INSTANCES, PER_INSTANCE, PREDICTIONS, RUNS, SPEC, STATES, STATS, run_files
from .spec import run_fields

_BOOKKEEPING = re.compile(
    r"num_(references|train_trials|(train_)?instances|\w+_tokens|bytes|requests)|finish_reason_\w+|training_\w+_cost"
    r"|batch_size|prompt_truncated|max_prob|inference_\w*runtime|estimated_num_tokens_cost|max_num_completions"
)
# Outside language modelling these describe the model's own output, and not the data.
_OF_LIKELIHOOD = ("logprob", "logprob_per_byte", "perplexity", "bits_per_byte")
_UNREAD = (INSTANCES, PREDICTIONS, STATES, "scenario.json", "display_requests.json")


class Context(NamedTuple):
    """Which instances a statistic is of."""

    split: str | None
    sub_split: str | None
    perturbation: str | None

    @classmethod
    def of(cls, name: Part) -> "Context":
        return cls(name.get("split"), name.get("sub_split"), _perturbation(name.get("perturbation")))


def _perturbation(described: Part | None) -> str | None:
    """Such as `typos:prob=0.05:worst`."""
    if not described:
        return None
    own = {name: value for name, value in described.items() if name not in ("robustness", "fairness")}
    name, computed_on = own.pop("name"), own.pop("computed_on", "perturbed")
    details = [f"{key}={value}" for key, value in sorted(own.items()) if value is not None]
    return ":".join([name, *details, *([] if computed_on == "perturbed" else [computed_on])])


def read(job: ImportJob, path: Path, options: RunOptions) -> None:
    (_read_suite if path.name == RUNS else _read_run)(job, path, options)


def _read_run(job: ImportJob, path: Path, options: RunOptions) -> None:
    paths = run_files(path)
    job.claimed.update(each.resolve() for each in (*paths, *map(path.with_name, _UNREAD)))
    if absent := [name for name in (SPEC, STATS) if path.with_name(name) not in paths]:
        raise Refused(f"a HELM run needs its {absent[0]} in the same folder")
    files = {each: read_bytes(each) for each in paths}
    parts: dict[str, Any] = {}
    for each, content in files.items():
        with located(each.name):
            parts[each.name] = parse_json(decode(content), non_finite=True)
    with expecting("HELM"):
        reports = list(_reports(parts[SPEC], parts[STATS], options, _scored(parts)))
    if not reports:
        raise Refused("the run holds no result, as after a dry run")
    import_run(job, "helm", files, reports, options)


def _read_suite(job: ImportJob, path: Path, options: RunOptions) -> None:
    """The summary of a suite repeats each run's statistics. A run's own folder has more, and may be newer."""
    content = read_bytes(path)
    reports: list[Reported] = []
    with expecting("HELM"):
        for run in parse_json(decode(content), non_finite=True):
            if (path.parent / Path(run["run_path"]).name / STATS).resolve() not in job.claimed:
                reports += _reports(run["run_spec"], run["stats"], options, {})
    if reports:
        import_run(job, "helm", {path: content}, reports, options)


def _reports(
    spec: Part, stats: list[Part], options: RunOptions, scored: dict[Context, list[Scored]]
) -> Iterator[Reported]:
    # The same in the run's folder and in its suite's summary.
    figures = sorted(json.dumps([stat["name"], _mean(stat)], sort_keys=True) for stat in stats)
    digest = digest_of(json.dumps([spec["name"], figures]).encode())
    shared: Fields = run_fields(spec, options.model_name) | {"run": f"helm-{digest[:12]}"}
    adapter = spec["adapter_spec"]
    perturbations = (spec.get("data_augmenter_spec") or {}).get("perturbation_specs")
    # A statistic's own `count` and `stddev` are over training trials, and say nothing of the instances.
    counts = {Context.of(stat["name"]): _mean(stat) for stat in stats if stat["name"]["name"] == "num_instances"}
    total = sum(count or 0 for context, count in counts.items() if not context.perturbation)
    limit = adapter.get("max_eval_instances")
    shared["limit"] = None if limit and 0 < total < limit else limit
    for stat in stats:
        metric, context = stat["name"]["name"], Context.of(stat["name"])
        is_aside = metric in _OF_LIKELIHOOD and adapter.get("method") != "language_modeling"
        # The worst case over perturbations is written even where there were none.
        if is_aside or _BOOKKEEPING.fullmatch(metric) or (context.perturbation and not perturbations):
            continue
        settings = shared["task_settings"] | {"split": context.split, "subset": context.sub_split}
        settings["perturbations"] = perturbations if context.perturbation else None
        own: Fields = {"metric": metric, "filter": context.perturbation, "value": _mean(stat)}
        own |= {"task_settings": settings, "n_selected": counts.get(context), "n_scored": counts.get(context)}
        if own["value"] is None:
            own |= {"state": "skipped", "cause": "HELM computed it on no instance", "n_scored": None}
        report = Reported(shared | own)
        attach_items(report, scored.get(context, ()))
        yield report


def _mean(stat: Part) -> float | None:
    return number(stat.get("mean")) if stat.get("count") else None


def _scored(parts: dict[str, Any]) -> dict[Context, list[Scored]]:
    states = parts.get(STATES, {}).get("request_states", ())
    instances = parts.get(INSTANCES) or [state["instance"] for state in states]
    texts = {(each.get("id"), _perturbation(each.get("perturbation"))): _text(each) for each in instances}
    answers, found = _answers(parts), defaultdict(list)
    for entry in parts.get(PER_INSTANCE, ()):
        by_context: dict[Context, Part] = defaultdict(dict)
        for stat in entry["stats"]:
            by_context[Context.of(stat["name"])][stat["name"]["name"]] = _mean(stat)
        for context, scores in by_context.items():
            key = entry["instance_id"], context.perturbation
            found[context].append(Scored(key[0], scores, texts.get(key), answers.get(key, ())))
    return found


def _answers(parts: dict[str, Any]) -> dict[tuple[str, str | None], list[str]]:
    """What the model wrote for each instance, or the choice that this stands for, where it gave one answer."""
    adapter = parts[SPEC]["adapter_spec"]
    is_joint = "multiple_choice_joint" in adapter.get("method", "")
    if not is_joint and ("generation" not in adapter.get("method", "") or adapter.get("num_outputs", 1) > 1):
        return {}
    answers = {}
    for shown in parts.get(PREDICTIONS, ()):
        key = shown["instance_id"], _perturbation(shown.get("perturbation"))
        answers[key] = [shown.get("mapped_output") or shown.get("predicted_text") or ""]
    for state in parts.get(STATES, {}).get("request_states", ()):
        key = state["instance"].get("id"), _perturbation(state["instance"].get("perturbation"))
        for completion in ((state.get("result") or {}).get("completions") or ())[:1]:
            text = completion["text"].strip()
            answers[key] = [(state.get("output_mapping") or {}).get(text, text)]
    return answers


def _text(instance: Part) -> ItemText:
    references = [(_words(each["output"]), each.get("tags") or ()) for each in instance.get("references") or ()]
    right = [text for text, tags in references if "correct" in tags]
    return item_text(_words(instance["input"]), [text for text, _ in references], right)


def _words(part: Part | str) -> str:
    """The first versions wrote bare text."""
    return part if isinstance(part, str) else part.get("text") or ""
