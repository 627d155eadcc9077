"""What the adapters for benchmark results share before any file is read: their options, and a look at a file."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from ledger.kit import Basis, Origin, StoredWhere

# What tools call the number of examples in a prompt.
SHOT_NAMES = ("shots", "num_fewshot", "fewshot", "few_shot", "n_shots", "n_shot")
_OPENING_BYTES = 2**19


class SupersedeOptions(Struct, kw_only=True, frozen=True):
    supersede: Annotated[bool, Meta(description="A rerun takes the place of the result that holds its cell.")] = False
    reason: Annotated[str | None, Meta(description="Why it supersedes.")] = None
    available_at: Annotated[str | None, Meta(description="When the results could first be known.")] = None
    basis: Annotated[Basis | None, Meta(description="What --available-at rests on.")] = None
    origin: Annotated[Origin | None, Meta(description="How the rows reached you.")] = None
    zone: str | None = None
    no_history: Annotated[bool, Meta(description="Read files in a git repository only as they stand.")] = False


class RunOptions(SupersedeOptions, kw_only=True, frozen=True):
    synthetic: Annotated[bool, Meta(description="The results are made up, and never join measurements.")] = False
    protocol: Annotated[str | None, Meta(description="The protocol that the run followed.")] = None
    run: Annotated[str | None, Meta(description="A name for the run.")] = None
    model_name: Annotated[str | None, Meta(description="The model of every row, instead.")] = None
    revision: Annotated[str | None, Meta(description="The model's revision, where the file lacks it.")] = None


class ExportOptions(Struct, kw_only=True, frozen=True):
    protocol: Annotated[str | None, Meta(description="The protocol to report under.")] = None
    run: Annotated[str | None, Meta(description="One run's results, instead of those that hold the cells.")] = None
    where: StoredWhere | None = None


def opening(path: Path) -> str:
    """The start of a file as text, or nothing if it cannot be read."""
    try:
        with path.open("rb") as file:
            # Asking for more than there is would first set aside room for it all.
            start = file.read(min(path.stat().st_size or _OPENING_BYTES, _OPENING_BYTES))
    except OSError:
        return ""
    return start.decode(json.detect_encoding(start), "ignore")


def json_keys(path: Path) -> set[str]:
    """The keys near the start of a JSON file, at any depth. A file that is cut short still shows its format."""
    return set(_keys_in(opening(path) if path.is_file() else ""))


@lru_cache(maxsize=2)  # Every format asks about the same file in turn.
def _keys_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r'"([\w-]+)"\s*:', text) if re.match(r"\s*(\[\s*)?\{", text) else ())
