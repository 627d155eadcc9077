"""The dict that `simple_evaluate()` returns, as the file that holds the same."""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass

from . import is_results


def as_file(log: object) -> tuple[str, bytes] | None:
    if not (isinstance(log, Mapping) and is_results(set(log))):
        return None
    return "results.json", json.dumps(_plain(log)).encode()


def _plain(value: object) -> object:
    """The harness leaves numpy's numbers, tuples, sets and functions in it, as keys too."""
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "tolist") and not isinstance(value, type):
        return _plain(value.tolist())
    # Its configurations are dataclasses that derive from an empty dict.
    if is_dataclass(value) and not isinstance(value, type):
        return _plain(vars(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, set | frozenset):
        return sorted((_plain(part) for part in value), key=str)
    return str(value)
