"""Values of lm-eval's configurations, without what differs from one process or machine to the next."""

import json
import re
from collections.abc import Collection
from typing import Any

from ledger.kit import digest_of

from ..result_runs import Part, number

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_WORDS = {"true": True, "false": False, "none": None}


def arguments(given: str | Part | None) -> Part:
    """Arguments given as `a=1,b=2` or as an object, the same either way."""
    if isinstance(given, str):
        pairs = (part.partition("=") for part in given.split(",") if part)
        given = {name.strip(): value.strip() for name, _, value in pairs}
    return dict(given or {})


def steady(value: Any) -> Any:
    """A value as another run would write it too: with no function's address, no empty part, and 1 for 1.0."""
    if isinstance(value, dict):
        parts = {name: steady(part) for name, part in value.items()}
        return {name: part for name, part in parts.items() if part not in (None, {}, [])}
    if isinstance(value, list):
        return [steady(part) for part in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return _ADDRESS.sub("", value) if isinstance(value, str) else value


def picked(part: Part, names: Collection[str]) -> Part:
    given = {name: part[name] for name in names if part.get(name) is not None}
    return steady(given) if given else {}


def typed(given: Part) -> Part:
    """With the numbers and truth values that the command line left as text."""
    found: Part = {}
    for name, value in given.items():
        if isinstance(value, str) and (spelled := number(value)) is not None:
            found[name] = spelled
        else:
            found[name] = _WORDS.get(value.lower(), value) if isinstance(value, str) else value
    return dict(steady(found))


def without_credentials(place: str) -> str:
    """A URL without its user, password and query. Any other text is left as it is."""
    return re.sub(r"://[^/]*@", "://", re.split("[?#]", place)[0]) if "://" in place else place


def named_digest(name: str, value: object) -> str:
    """A setting that people can tell by its name, and that differs whenever `value` does."""
    readable = re.sub(r"[^\w.-]+", "_", name)[:48]
    return f"{readable}#{digest_of(json.dumps(value, sort_keys=True).encode())[:8]}"
