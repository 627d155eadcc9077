"""What a log says was run and was asked. Whatever only decides how fast or how safely it ran is left out."""

import re
from typing import Any

from ledger.kit import Fields

from ..result_options import SHOT_NAMES
from ..result_runs import Part, id_text
from ..run_arguments import is_access, may_change_scores

# Inspect's name for each setting that has a name of its own here.
_GENERATION = {
    **{name: name for name in ("temperature", "top_p", "top_k", "max_tokens", "seed")},
    **{name: name for name in ("frequency_penalty", "presence_penalty", "reasoning_effort", "reasoning_tokens")},
    **{name: name for name in ("effort", "verbosity", "reasoning_mode")},
    "stop_seqs": "stop",
}
_MODEL_ARGUMENTS = {
    **{name: name for name in ("dtype", "tokenizer", "chat_template", "do_sample", "revision")},
    "model_path": "weights",
    "torch_dtype": "dtype",
    "tokenizer_path": "tokenizer",
    "quantization": "quantisation",
    "max_model_len": "max_length",
}
_LIMITS = ("message_limit", "token_limit", "turn_limit", "time_limit", "working_limit", "cost_limit")
_UNSCORED_GENERATION = {
    *("max_retries", "max_transient_retries", "timeout", "attempt_timeout", "stream_idle_timeout"),
    *("max_connections", "adaptive_connections", "cache", "cache_prompt", "batch", "extra_headers"),
    *("logprobs", "top_logprobs", "prompt_logprobs", "reasoning_summary"),
}
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]+@")
# The solvers whose template words the question.
_PROMPTS = ("prompt_template", "user_message", "multiple_choice")


def cell_of(log: Part) -> Fields:
    """The fields that all the results of a log share, but for their `task_settings`."""
    spec = log["eval"]
    limit, population = _config(log, "eval").get("limit"), (spec.get("dataset") or {}).get("samples")
    is_first_few = isinstance(limit, int | float) and not (population and limit >= population)
    model_settings = _model_settings(log)
    version = (spec.get("packages") or {}).get("inspect_ai")
    return {
        "model": spec["model"],
        "revision": model_settings.pop("revision", None),
        "task": spec["task"],
        "shots": _arguments(spec)[0],
        "limit": limit if is_first_few and not _config(log, "eval").get("sample_id") else None,
        "kind": "synthetic" if spec["model"].startswith("mockllm/") else "measurement",
        "run": _run_name(spec),
        "log_id": spec.get("task_id") or None,
        "n_population": population,
        "model_settings": model_settings,
        "harness": f"inspect {version}" if version else "inspect",
    }


def _run_name(spec: Part) -> str | None:
    """The tasks and models of one invocation share `run_id`. A retry has a new one, and rejoins it by its `task_id`."""
    shared = spec.get("eval_set_id") or spec.get("run_id") or spec.get("task_id")
    return shared and f"inspect-{shared}-{spec['model']}"


def task_settings(log: Part) -> Fields:
    spec = log["eval"]
    templates = (step["template"] for step in _steps(log) if step["solver"] in _PROMPTS)
    return {
        "task_version": spec.get("task_version", 0),
        "data": (spec.get("dataset") or {}).get("name"),
        "rows": (spec.get("dataset") or {}).get("samples"),
        "subset": _subset(_config(log, "eval")),
        "prompt": list(filter(None, templates)),
        "arguments": _arguments(spec)[1],
    }


def scorer_settings(log: Part, score: Part, metric_arguments: Part) -> Fields:
    """A grader is part of the scorer, also where it is named by its role."""
    scorer, arguments = score.get("scorer") or score["name"], _cleaned(score.get("params") or {})
    role = arguments.get("model_role", "grader" if scorer.startswith("model_graded") else None)
    grader = None if "model" in arguments else _roles(log["eval"]).get(str(role))
    more = _cleaned({"grader": grader, "metric": metric_arguments})
    return {"scorer": scorer, "scorer_arguments": [arguments, more] if more else arguments}


def _model_settings(log: Part) -> Fields:
    spec, config, steps = log["eval"], _config(log, "eval"), _steps(log)
    generation = _generation(_config(log, "generate"))
    arguments = _model_arguments(spec.get("model_args") or {})
    system = [generation.pop("system_message", None)]
    system += [step["template"] for step in steps if step["solver"] == "system_message"]
    named = {ours: generation.pop(theirs) for theirs, ours in _GENERATION.items() if theirs in generation}
    named |= {ours: arguments.pop(theirs) for theirs, ours in _MODEL_ARGUMENTS.items() if theirs in arguments}
    named |= {name: config.get(name) for name in (*_LIMITS, "epochs")}
    if config.get("token_limit") and config.get("token_limit_type") not in (None, "all"):
        named["token_limit"] = [config["token_limit_type"], config["token_limit"]]
    solvers = [step["solver"] for step in steps]
    return named | {
        "system_prompt": list(filter(None, system)),
        "solver": None if solvers == ["generate"] else solvers,
        "solver_arguments": [step["params"] for step in steps if step["params"]],
        "sampling": generation,
        "model_arguments": arguments,
        "roles": _roles(spec),
        "oversight": _cleaned({name: config.get(name) for name in ("approval", "review", "sentinel")}),
    }


def _config(log: Part, which: str) -> Part:
    """The `eval` or the `generate` configuration, with what was changed while it ran."""
    spec = log["eval"]
    if which == "eval":
        config = {"message_limit": (spec.get("config") or {}).get("max_messages")} | (spec.get("config") or {})
    else:
        parts = (spec.get("model_generate_config"), (log.get("plan") or {}).get("config"))
        config = {name: value for part in parts for name, value in (part or {}).items() if value is not None}
    changes = (change for update in log.get("config_updates") or () for change in update["changes"])
    last = {change["name"]: change for change in changes if change["config"] == which}
    return config | {name: change.get("value") for name, change in last.items() if not change.get("cleared")}


def _steps(log: Part) -> list[Part]:
    plan = log.get("plan") or {}
    steps = []
    for step in filter(None, (*(plan.get("steps") or ()), plan.get("finish"))):
        solver, params = step["solver"].removeprefix("inspect_ai/"), _cleaned(step.get("params") or {})
        if solver == "generate":
            # Older logs leave out this default.
            params = {name: value for name, value in _generation(params).items() if value != "loop"}
        template = params.pop("template", None) if solver in ("system_message", *_PROMPTS) else None
        steps.append({"solver": solver, "template": template, "params": params})
    return steps


def _generation(config: Part) -> Part:
    return {name: value for name, value in _cleaned(config).items() if name not in _UNSCORED_GENERATION}


def _model_arguments(arguments: Part) -> Part:
    return {name: value for name, value in _cleaned(arguments).items() if may_change_scores(name)}


def _roles(spec: Part) -> Part:
    roles: Part = _cleaned(spec.get("model_roles") or {})
    return roles


def _arguments(spec: Part) -> tuple[int | None, Part]:
    """The number of shots, and the task's other arguments. To pass a default is the same as to leave it out."""
    arguments = _cleaned((spec.get("task_args") or {}) | (spec.get("task_args_passed") or {}))
    shots = next((name for name in SHOT_NAMES if type(arguments.get(name)) is int), "")
    return arguments.pop(shots, None), arguments


def _subset(config: Part) -> object:
    limit, chosen = config.get("limit"), config.get("sample_id")
    if chosen is not None:
        return ["ids", *sorted(map(id_text, chosen if isinstance(chosen, list) else [chosen]))]
    rows = ["rows", *map(id_text, limit)] if isinstance(limit, list) else []
    shuffle = config.get("sample_shuffle")
    return rows + (["shuffled", str(shuffle).lower()] if limit and shuffle not in (None, False) else [])


def _cleaned(value: Any) -> Any:
    """Without what is unset, and without credentials, which change while the run stays the same."""
    if isinstance(value, str):
        return _URL_CREDENTIALS.sub("", value)
    if isinstance(value, list):
        return list(map(_cleaned, value))
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("model"), str) and isinstance(value.get("config"), dict):
        # A model, as a role or an argument.
        arguments = _model_arguments(value.get("args") or value.get("model_args") or {})
        value = value | {"config": _generation(value["config"]), "args": arguments, "model_args": None}
    parts = {name: _cleaned(part) for name, part in sorted(value.items()) if not is_access(name)}
    return {name: part for name, part in parts.items() if part not in (None, {})}
