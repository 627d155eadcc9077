"""From a run's statistics to reports."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ledger import Refused
from ledger.kit import Fields, ImportJob, ItemText, Reported, decode, digest_of, located, parse_json, read_bytes

from ..result_items import Scored, attach_items
from ..result_options import RunOptions
from ..result_runs import Part, expecting, import_run, number
from . import INSTANCES, PER_INSTANCE, SPEC, STATS, run_files
from .spec import run_fields

_BOOKKEEPING = re.compile(
    r"num_(references|train_trials|(train_)?instances|\w+_tokens|bytes|requests)|finish_reason_\w+|training_\w+_cost"
    r"|batch_size|prompt_truncated|max_prob|inference_\w*runtime|estimated_num_tokens_cost|max_num_completions"
)
# Outside language modelling these describe the model's own output, and not the data.
_OF_LIKELIHOOD = ("logprob", "logprob_per_byte", "perplexity", "bits_per_byte")
_UNREAD = (*INSTANCES, "scenario.json", "display_predictions.json", "display_requests.json")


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
        shared = run_fields(parts[SPEC], options.model_name)
        shared["run"] = f"helm-{digest_of(files[path.with_name(SPEC)] + files[path.with_name(STATS)])[:12]}"
        reports = list(_reports(parts[SPEC], parts[STATS], shared, _scored(parts)))
    if not reports:
        raise Refused("the run holds no result, as after a dry run")
    import_run(job, "helm", files, reports, options)


def _reports(spec: Part, stats: list[Part], shared: Fields, scored: dict[Context, list[Scored]]) -> Iterator[Reported]:
    adapter = spec["adapter_spec"]
    perturbations = (spec.get("data_augmenter_spec") or {}).get("perturbation_specs")
    # A statistic's own `count` and `stddev` are over training trials, and say nothing of the instances.
    counts = {Context.of(stat["name"]): _mean(stat) for stat in stats if stat["name"]["name"] == "num_instances"}
    total = sum(count or 0 for context, count in counts.items() if not context.perturbation)
    limit = adapter.get("max_eval_instances")
    shared = shared | {"limit": None if limit and 0 < total < limit else limit}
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
    states = parts.get(INSTANCES[1], {}).get("request_states", ())
    instances = parts.get(INSTANCES[0]) or [state["instance"] for state in states]
    texts = {(each.get("id"), _perturbation(each.get("perturbation"))): _text(each) for each in instances}
    found = defaultdict(list)
    for entry in parts.get(PER_INSTANCE, ()):
        by_context: dict[Context, Part] = defaultdict(dict)
        for stat in entry["stats"]:
            by_context[Context.of(stat["name"])][stat["name"]["name"]] = _mean(stat)
        for context, scores in by_context.items():
            id = entry["instance_id"]
            found[context].append(Scored(id, scores, texts.get((id, context.perturbation))))
    return found


def _text(instance: Part) -> ItemText:
    references = [(_words(each["output"]), each.get("tags") or ()) for each in instance.get("references") or ()]
    right = [text for text, tags in references if "correct" in tags]
    return ItemText([_words(instance["input"]), *(text for text, _ in references)], right)


def _words(part: Part | str) -> str:
    """The first versions wrote bare text."""
    return part if isinstance(part, str) else part.get("text") or ""
