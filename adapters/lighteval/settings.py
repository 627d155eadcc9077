"""What a lighteval run says of its model and its tasks, under the ledger's names."""

from ledger import Refused
from ledger.kit import Fields

from ..result_runs import Part

_AS_NAMED = ("top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty", "repetition_penalty")
_OTHER_SAMPLING = ("length_penalty", "min_new_tokens", "early_stopping", "truncate_prompt", "response_format")
_NO_REVISION = (None, "", "main", "None", "?")


def model_fields(general: Part, model_name: str | None) -> Fields:
    config = general.get("model_config") or {}
    if not (model := general.get("model_name") or config.get("model_name") or model_name):
        raise Refused("the file does not name its model: give --model-name")
    parts = (config.get("revision"), general.get("model_sha"))
    revision = "+".join(dict.fromkeys(str(part) for part in parts if part not in _NO_REVISION))
    sha = general.get("lighteval_sha")
    return {
        "model": model,
        "revision": revision or None,
        "model_settings": _model_settings(general, config),
        "harness": "lighteval" if sha in _NO_REVISION else f"lighteval {str(sha)[:8]}",
        "kind": "synthetic" if model == "dummy" else "measurement",
    }


def _model_settings(general: Part, config: Part) -> Part:
    sampling = config.get("generation_parameters") or general.get("generation_parameters") or {}
    dtype = str(config.get("dtype") or general.get("model_dtype")).removeprefix("torch.")
    override = config.get("override_chat_template")
    lengths = map(config.get, ("max_length", "max_model_length", "context_length"))
    return {name: sampling.get(name) for name in _AS_NAMED} | {
        "dtype": None if dtype in ("None", "4bit", "8bit") else dtype,
        "quantisation": config.get("quantization") or (dtype if dtype in ("4bit", "8bit") else None),
        "weights": config.get("subfolder") or config.get("base_model"),
        "tokenizer": config.get("tokenizer"),
        "max_length": next(filter(None, lengths), None),
        "chat_template": "off" if override is False else override or config.get("use_chat_template"),
        "system_prompt": config.get("system_prompt"),
        # Zero is the default, which some versions write and others leave out.
        "temperature": sampling.get("temperature") or None,
        "max_tokens": sampling.get("max_new_tokens") or config.get("generation_size"),
        "stop": sampling.get("stop_tokens"),
        "reasoning_effort": sampling.get("reasoning_effort"),
        "sampling": {name: sampling[name] for name in _OTHER_SAMPLING if sampling.get(name)},
    }


def task_settings(general: Part, config: Part) -> Part:
    fewshot = _given(config, "few_shots_split", "few_shots_select")
    if (general.get("num_fewshot_seeds") or 1) > 1:
        fewshot["seeds"] = general["num_fewshot_seeds"]
    return {
        "prompt": config.get("prompt_function"),
        "data": config.get("hf_repo"),
        "data_revision": config.get("hf_revision"),
        "subset": None if config.get("hf_subset") == "default" else config.get("hf_subset"),
        "split": config.get("evaluation_splits"),
        "fewshot": fewshot,
        "generation": _given(config, "generation_size", "stop_sequence", "generation_grammar", "num_samples"),
        "arguments": _given(config, "hf_filter", "hf_data_files", "must_remove_duplicate_docs"),
    }


def _given(config: Part, *names: str) -> Part:
    return {name: config[name] for name in names if config.get(name)}
