"""What a run's specification says of its model and its task."""

import re

from ledger import Refused
from ledger.kit import Fields

from ..result_runs import Part

# The parts of a run's name that are no part of its task's, beside the fields of its adapter.
_NOT_TASK = ("model", "model_deployment", "data_augmentation", "groups", "stop")
_PROMPT = re.compile("method|instructions|substitutions|multi_label|.*_(prefix|suffix|characters)")
_GENERATION = ("temperature", "max_tokens", "stop_sequences", "num_outputs", "random")
# What later versions write, and earlier ones did without saying.
_DEFAULTS = {"chain_of_thought_suffix": "\n", "num_train_trials": 1, "num_trials": 1, "sample_train": True}


def run_fields(spec: Part, model_name: str | None) -> Fields:
    adapter = spec["adapter_spec"]
    if not (model := adapter.get("model") or adapter.get("model_deployment") or model_name):
        raise Refused("the run does not name its model: give --model-name")
    scenario, _, arguments = spec["name"].partition(":")
    named = {part.partition("=")[0]: part for part in re.split(r",(?=\w+=)", arguments) if part}
    own = [part for name, part in named.items() if name not in (*_NOT_TASK, *adapter)]
    given = {name: value for name, value in adapter.items() if value and value != _DEFAULTS.get(name)}
    # Each scenario sets how to sample. Only what the run's name asks for is a way of running the model.
    asked = {name: adapter.get(name) for name in ("temperature", "max_tokens") if name in named}
    deployment = adapter.get("model_deployment") if "model_deployment" in named else None
    return {
        "model": model,
        "task": f"{scenario}:{','.join(own)}" if own else scenario,
        "shots": adapter.get("max_train_instances"),
        "harness": "HELM",
        "kind": "synthetic" if model.startswith("simple/") else "measurement",
        "model_settings": asked
        | {"deployment": None if deployment == model else deployment, "epochs": adapter.get("num_trials")},
        "task_settings": {
            "data": spec["scenario_spec"]["class_name"].rpartition(".")[2],
            "arguments": spec["scenario_spec"].get("args"),
            "prompt": {name: value for name, value in given.items() if _PROMPT.fullmatch(name)},
            "generation": {name: given[name] for name in _GENERATION if name in given and name not in asked},
            "fewshot": {name: adapter[name] for name in ("num_train_trials", "sample_train") if _is_odd(adapter, name)},
            "scorer_arguments": list(filter(None, (spec.get("annotators"), adapter.get("output_mapping_pattern")))),
        },
    }


def _is_odd(adapter: Part, name: str) -> bool:
    return adapter.get(name) not in (None, _DEFAULTS[name])
