"""What was run: the model's name, its revision, and the settings that make a variant of it."""

import re

from ledger import Refused
from ledger.kit import MODEL_SETTINGS, Fields, safe_settings

from ..result_runs import Part
from ..run_arguments import is_access, may_change_scores
from .config_values import arguments, picked, typed, without_credentials

# In the order in which the harness itself looks for a name, and then those that it overlooks.
_HARNESS_NAMES = ("peft", "delta", "pretrained", "model", "path", "engine")
_NAMES = (*_HARNESS_NAMES, "model_id", "deployment_id")
# These run whatever they are pointed at, so none of them names a model.
_BACKENDS = re.compile(
    r"(hf|vllm|sglang|local|openai|azure|anthropic|litellm|onnxruntime)(-(auto|causal|seq2seq|multimodal|vlm|generate"
    r"|openai|chat|completions|experimental|genai))*|huggingface|gguf|ggml|neox|megatron_lm|nemo_lm|textsynth|HFLM|VLLM"
)
# Each setting, with the names that the backends have for it.
_ALIASES = {
    "adapter": ("lora_local_path",),
    "tokenizer": ("tokenizer", "tokenizer_path", "tokenizer_model"),
    "max_length": ("max_length", "max_model_len", "context_length", "seq_length"),
    "dtype": ("dtype", "torch_dtype", "precision"),
    "max_tokens": ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens", "max_tokens_to_sample"),
    "stop": ("until", "stop"),
}
_QUANTISATION = (
    *("quantization", "load_in_4bit", "load_in_8bit", "autogptq", "gptqmodel", "quantized", "quantization_config"),
    *("bnb_4bit_quant_type", "bnb_4bit_compute_dtype", "bnb_4bit_use_double_quant"),
)
# These are off unless they are given. Of any other argument, False may be a choice.
_SWITCHES = ("truncation", "truncate")
SAMPLING = ("do_sample", "temperature", "top_p", "top_k", "min_p")
_DECODING = ("num_beams", "frequency_penalty", "presence_penalty", "repetition_penalty", "reasoning_effort")
_RARER_DECODING = (
    *("n", "best_of", "typical_p", "length_penalty", "no_repeat_ngram_size", "min_tokens", "min_new_tokens"),
    *("logit_bias", "skip_special_tokens", "thinking", "thinking_budget", "reasoning", "verbosity", "response_format"),
    *("chat_template_kwargs", "extra_body"),
)
TOKEN_LIMITS = _ALIASES["max_tokens"]
# Whatever of these a task's `generation_kwargs` holds may have come from the run, so they are never the task's.
HOW_TO_GENERATE = (*SAMPLING, *_DECODING, *_RARER_DECODING, "seed")
# The arguments that are read by name. The others together are the setting `model_arguments`.
_READ = {
    *(*_NAMES, *_QUANTISATION, *HOW_TO_GENERATE, *(name for names in _ALIASES.values() for name in names)),
    *("revision", "iteration", "ckpt_step", "load", "subfolder", "gguf_file", "add_bos_token"),
    *("chat_template_args", "enable_thinking"),
}
_DTYPES = {"fp16": "float16", "half": "float16", "bf16": "bfloat16", "fp32": "float32", "float": "float32"}


def model_fields(log: Part, chosen_name: str | None) -> Fields:
    config = log.get("config") or {}
    given = arguments(config.get("model_args"))
    name = _name(log, given) or chosen_name
    if not name:
        trained = ", ".join(given.get("config_files") or ())
        only = f", only a training configuration ({trained}), which several runs can share" if trained else ""
        raise Refused(f"the file names neither a model nor a checkpoint{only}: give --model-name")
    # A branch names a checkpoint, and the commit pins it.
    parts = [given.get("revision"), config.get("model_revision"), config.get("model_sha")]
    if (step := given.get("iteration", given.get("ckpt_step"))) is not None:
        parts.append(f"step{step}")
    revision = "+".join(dict.fromkeys(str(part) for part in parts if part and part != "main"))
    settings = _weights(config, given) | _conversation(log, given) | _decoding(config, given)
    fields = {"model": without_credentials(name), "revision": revision or None}
    kind = {"kind": "synthetic"} if config.get("model") in ("dummy", "DummyLM") else {}
    return fields | kind | {"model_settings": safe_settings(settings, MODEL_SETTINGS)}


def _name(log: Part, given: Part) -> str | None:
    backend = (log.get("config") or {}).get("model")
    by_argument = next((given[name] for name in _NAMES if given.get(name) and isinstance(given[name], str)), None)
    stated = log.get("model_name")
    # Where it finds no name, the harness draws one from the seeded generator, so every such model gets the same.
    is_drawn = not by_argument and "model_name_sanitized" in log and re.fullmatch("[a-z0-9]{8}", stated or "")
    if stated and not is_drawn:
        return str(stated)
    if by_argument:
        return str(by_argument)
    if given.get("load"):
        return _checkpoint_name(given)
    return backend if isinstance(backend, str) and not _BACKENDS.fullmatch(backend) else None


def misnames(log: Part) -> tuple[str, ...]:
    """What release 0.1.0 took for the model's name where that is none: a backend, a drawn name, a URL's password."""
    config = log.get("config") or {}
    given = arguments(config.get("model_args"))
    candidates = (log.get("model_name"), *map(given.get, _HARNESS_NAMES), config.get("model"))
    taken = next((name for name in candidates if name and isinstance(name, str)), None)
    return (taken,) if taken and taken != without_credentials(_name(log, given) or "") else ()


def _checkpoint_name(given: Part) -> str:
    """GPT-NeoX and Megatron load a folder. One that training did not save to may stage many models in turn."""
    label = str(given.get("eval_results_prefix") or "").rpartition("/")[2]
    labelled = re.fullmatch(rf"(.+?)([-_]\d+shot)?[-_](global_)?step{given.get('iteration')}_?", label)
    if labelled and not given.get("save"):
        return labelled[1]
    folder = re.sub(r"/(global_step|iter_)\d+$", "", without_credentials(given["load"]).rstrip("/"))
    return folder.rpartition("/")[2]


def _first(given: Part, setting: str) -> object:
    return next((given[name] for name in _ALIASES[setting] if given.get(name) is not None), None)


def _weights(config: Part, given: Part) -> Part:
    texts = {name: without_credentials(value) for name, value in given.items() if isinstance(value, str)}
    given = typed(given | texts)
    settings = {name: _first(given, name) for name in ("adapter", "tokenizer", "max_length")}
    if settings["tokenizer"] == given.get("pretrained"):
        settings["tokenizer"] = None
    asked = _first(given, "dtype")
    dtype = str(config.get("model_dtype") or "" if asked in (None, "auto") else asked).removeprefix("torch.")
    # An adapter gives the model its name, and its base is then what tells two runs apart.
    base = given.get("pretrained") if given.get("peft") or given.get("delta") else None
    quantisation = [_flag(name, value) for name, value in picked(given, _QUANTISATION).items() if value]
    return settings | {
        "checkpoint": str(given.get("load") or base or "").rstrip("/"),
        "weights": [given[name] for name in ("subfolder", "gguf_file") if given.get(name)],
        "quantisation": quantisation,
        "dtype": _DTYPES.get(dtype, dtype),
        "add_bos_token": given.get("add_bos_token"),
        "model_arguments": _other_arguments(given),
    }


def _other_arguments(given: Part) -> Part:
    # GPT-NeoX logs the whole configuration of its job, with ranks, folders and addresses.
    if "iteration" in given:
        return {}
    others = {name: given[name] for name in _unread(given) if given[name] or name not in _SWITCHES}
    return _without_access(others)


def _unread(given: Part) -> list[str]:
    return [name for name in given if name not in _READ and may_change_scores(name)]


def _without_access(part: Part) -> Part:
    kept = {name: value for name, value in part.items() if not is_access(name)}
    return {name: _without_access(value) if isinstance(value, dict) else value for name, value in kept.items()}


def _flag(name: str, value: object) -> object:
    return name.removeprefix("load_in_") if value is True else value


def _conversation(log: Part, given: Part) -> Part:
    backend = str((log.get("config") or {}).get("model"))
    # A server applies its own template, which the harness never sees.
    template = log.get("chat_template_sha") or log.get("chat_template") or "-chat" in backend
    options = typed(arguments(given.get("chat_template_args")))
    thinking = typed(given).get("enable_thinking", options.pop("enable_thinking", None))
    return {
        "chat_template": [template, options] if options else template,
        "system_prompt": log.get("system_instruction_sha") or log.get("system_instruction"),
        "multiturn": bool(template and log.get("fewshot_as_multiturn")),
        "thinking": None if thinking is None else "on" if thinking else "off",
    }


def _decoding(config: Part, given: Part) -> Part:
    asked = typed(arguments(config.get("gen_kwargs")))
    chosen = typed(given) | asked
    return {
        **sampling(chosen),
        **picked(chosen, _DECODING),
        "max_tokens": _first(chosen, "max_tokens"),
        "stop": _first(chosen, "stop"),
        "sampling": _without_access(picked(chosen, (*_RARER_DECODING, *_unread(asked)))),
    }


def sampling(chosen: Part) -> Part:
    """Greedy decoding is the harness's default, however it is spelled."""
    is_greedy = chosen.get("temperature") == 0 or not any(map(chosen.get, SAMPLING))
    return {} if is_greedy else picked(chosen, SAMPLING)
