"""The settings that change a score: what was run makes a model's variant, and what was asked a task's setup.

Events are never erased, so only the names listed here are stored, and only short plain values as they are.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import lru_cache

from blake3 import blake3
from msgspec import Struct

from ledger.errors import Refused, suggestion
from ledger.records import Labels, canonical_json


class Setting(Struct, frozen=True):
    """How one setting is stored and compared."""

    # The values, as stored text, that mean the same as leaving it out.
    defaults: tuple[str, ...] = ()
    # It can hold anything, a secret too, so it is stored as a digest however short it is.
    free_text: bool = False
    # Every run has one, so where it is absent it was not recorded. Any other setting was then at its default.
    always: bool = False


MODEL_SETTINGS = {
    "weights": Setting(),
    "quantisation": Setting(),
    "dtype": Setting(("auto",)),
    "adapter": Setting(),
    "delta": Setting(),
    "checkpoint": Setting(),
    "tokenizer": Setting(),
    "max_length": Setting(),
    "add_bos_token": Setting(),
    "model_arguments": Setting(free_text=True),
    "thinking": Setting(),
    "multiturn": Setting(),
    "chat_template": Setting(free_text=True),
    "system_prompt": Setting(free_text=True),
    "do_sample": Setting(),
    "temperature": Setting(),
    "top_p": Setting(("1",)),
    "top_k": Setting(),
    "min_p": Setting(("0",)),
    "num_beams": Setting(("1",)),
    "max_tokens": Setting(),
    "frequency_penalty": Setting(("0",)),
    "presence_penalty": Setting(("0",)),
    "repetition_penalty": Setting(("1",)),
    "stop": Setting(free_text=True),
    "sampling": Setting(free_text=True),
    "reasoning_effort": Setting(),
    "reasoning_tokens": Setting(),
    "solver": Setting(),
    "solver_arguments": Setting(free_text=True),
    "epochs": Setting(("1",)),
    "seed": Setting(),
    "effort": Setting(),
    "verbosity": Setting(),
    "reasoning_mode": Setting(),
    "message_limit": Setting(),
    "token_limit": Setting(),
    "turn_limit": Setting(),
    "time_limit": Setting(),
    "working_limit": Setting(),
    "cost_limit": Setting(),
    "roles": Setting(free_text=True),
    "oversight": Setting(free_text=True),
    "deployment": Setting(),
    "experiment": Setting(),
}
TASK_SETTINGS = {
    "task_version": Setting(always=True),
    "prompt": Setting(free_text=True, always=True),
    "template": Setting(free_text=True, always=True),
    "data": Setting(always=True),
    "data_revision": Setting(),
    "rows": Setting(always=True),
    "split": Setting(always=True),
    "subset": Setting(),
    "items": Setting(),
    "subtasks": Setting(free_text=True),
    "preprocessing": Setting(free_text=True),
    # A run that overrides these two does not record what the task itself asked for.
    "answer_tokens": Setting(always=True),
    "answer_end": Setting(free_text=True, always=True),
    "fewshot": Setting(free_text=True),
    "generation": Setting(free_text=True),
    "scorer": Setting(always=True),
    "scorer_arguments": Setting(free_text=True),
    "arguments": Setting(free_text=True),
    "suite": Setting(always=True),
    "questions": Setting(free_text=True, always=True),
    "perturbations": Setting(free_text=True),
}

# No `+`, `=`, comma or space, which part labels and lists, and no `@` or `?`, which mark a URL's credentials.
_PLAIN = re.compile(r"[\w./:-]{1,48}")
_DIGESTED = re.compile(r"([\w.-]{1,48})?#[0-9a-f]{8}")
_PATH = re.compile(r"[\w./\\ =,+~-]*[/\\]([\w.-]{1,48})/?")


def safe_settings(raw: Mapping[str, object], known: Mapping[str, Setting]) -> Labels:
    """The settings among `raw` that `known` lists, as text that is safe to store. `known` is one of the two lists.

    None, False, empty values and defaults are left out. Long or free text becomes a digest such as `#1a2b3c4d`.
    """
    if not raw:
        return {}
    given = {name: raw[name] for name in known if name in raw and _is_set(raw[name])}
    texts = {name: _text(value, known[name]) for name, value in given.items()}
    return {name: text for name, text in texts.items() if text not in known[name].defaults}


def stored_settings(field: str, given: Mapping[str, object]) -> tuple[Labels, str | None]:
    """What a result's `model_settings` or `task_settings` are stored as, and their `settings_text`."""
    # 1, 1.0 and True are one key of a cache, so only text goes through it.
    is_text = set(map(type, given.values())) <= {str}
    settings, text = (_stored_text if is_text else _stored)(field, tuple(given.items()))
    return settings.copy(), text


def _stored(field: str, given: tuple[tuple[str, object], ...]) -> tuple[Labels, str | None]:
    known = MODEL_SETTINGS if field == "model_settings" else TASK_SETTINGS
    # To drop a name would merge runs that differ in it.
    if unknown := [name for name, _ in given if name not in known]:
        raise Refused(f"{field}: {unknown[0]!r} is no known setting. {suggestion(unknown[0], list(known))}")
    settings = safe_settings(dict(given), known)
    return settings, settings_text(settings)


# A run's results mostly share their settings.
_stored_text = lru_cache(maxsize=1024)(_stored)


def _is_set(value: object) -> bool:
    return value is not None and value is not False and value not in ("", [], (), {})


def _text(value: object, setting: Setting) -> str:
    if value is True or value == "true":
        return "true"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    words = value if isinstance(value, list | tuple) else [value]
    plain = ":".join(map(str, words)) if all(isinstance(word, str | int | float) for word in words) else ""
    if _DIGESTED.fullmatch(plain) or (_PLAIN.fullmatch(plain) and "://" not in plain and not setting.free_text):
        return plain
    # A long path is still known by its last part.
    path = None if setting.free_text else _PATH.fullmatch(plain)
    return f"{path[1] if path else ''}#{blake3(canonical_json(value)).hexdigest(4)}"


def settings_text(settings: Mapping[str, str]) -> str | None:
    """Settings as the text of a `variant` or `setup`, such as `dtype=float16+weights=q8.gguf`."""
    return "+".join(f"{name}={value}" for name, value in sorted(settings.items())) or None


def parts_of(text: str | None) -> list[str]:
    """The settings in the text of a `variant` or `setup`. A name that was given is one part."""
    return text.split("+") if text else []


def has_parts(text: str | None, wanted: str) -> bool:
    """Whether a `variant` or `setup` has each of the wanted settings, named with its value or without."""
    own = parts_of(text)
    return set(parts_of(wanted)) <= {*own, *(part.partition("=")[0] for part in own)}


def telling_parts(texts: Collection[str | None]) -> dict[str | None, str | None]:
    """Each text without the settings that all share. A digest is left out where its setting's name is enough."""
    uses = Counter(part for text in texts for part in set(parts_of(text)))
    values = Counter(part.partition("=")[0] for part in uses)

    def short(part: str) -> str:
        name, _, value = part.partition("=")
        return name if values[name] == 1 and (value == "true" or value.startswith("#")) else part

    return {text: "+".join(short(part) for part in parts_of(text) if uses[part] < len(texts)) or None for text in texts}


def is_unrecorded_setup(old: str | None, setup: str | None) -> bool:
    """Whether `old` is how release 0.1.0 marked a task's arguments or fraction, and `setup` has such a setting too."""
    marked = re.fullmatch(r"(args-[0-9a-f]{8})|limit [\d.e-]+", old or "")
    return bool(marked and has_parts(setup, "arguments" if marked[1] else "subset"))


def names_setup(name: str | None, setup: str | None) -> bool:
    """Whether the setup or variant in a placeholder or a suite stands for this one. It may leave parts unsaid."""
    return name is None or has_parts(setup, name) or is_unrecorded_setup(name, setup)
