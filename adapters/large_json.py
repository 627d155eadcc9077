"""Large JSON logs, whose samples are parsed one at a time. Parsed all at once they take four times the file's size."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ledger.kit import decode, located, parse_json

from .result_runs import Part, json_object

# A shorter list is parsed with the rest of its file.
LONG_BYTES = 2**16
# Only the careful reader takes NaN and other encodings, or can say what is wrong.
_UNUSUAL = (ValueError, RecursionError)


class _WithSamples(Struct):
    samples: Raw


class Rows(Sequence[Any]):
    """A JSON list that parses, and checks, each row as it is asked for. It keeps the whole file's bytes alive."""

    def __init__(self, listed: bytes | Raw, place: str) -> None:
        self._rows, self._place = msgspec.json.decode(listed, type=list[Raw]), place

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, at: Any) -> Any:
        with located(f"{self._place}[{at}]"):
            return parse_json(decode(bytes(self._rows[at])), non_finite=True)


def json_list(content: bytes) -> Sequence[Any]:
    with suppress(*_UNUSUAL):
        return Rows(content, "")
    rows: list[Any] = parse_json(decode(content), non_finite=True)
    return rows


def log_object(content: bytes) -> Part:
    """A log, with `Rows` for its long `samples`. Those are one list, or a list for each task."""
    try:
        samples, long = _long_lists(content)
        rows = {task: Rows(listed, f"samples.{task}" if task else "samples") for task, listed in long.items()}
    except _UNUSUAL:
        return json_object(content)
    # The rest is read as ever, with each long list left empty.
    pieces, end, start = [], 0, content.find(samples)
    for listed in long.values():
        start = content.index(listed, max(start, end))
        pieces.append(content[end:start])
        end = start + len(listed)
    log = json_object(b"[]".join([*pieces, content[end:]]))
    return log | {"samples": rows[None] if None in rows else log["samples"] | rows} if rows else log


def _long_lists(content: bytes) -> tuple[Raw, dict[str | None, Raw]]:
    """The samples, and the long lists that they are. There are none unless they are most of the file."""
    samples = msgspec.json.decode(content, type=_WithSamples).samples if len(content) > LONG_BYTES else Raw()
    # That also makes sure that no other part of the file has the same bytes.
    if len(samples) <= len(content) // 2:
        return Raw(), {}
    if memoryview(samples)[0] == ord("["):
        return samples, {None: samples}
    by_task = msgspec.json.decode(samples, type=dict[str, Raw])
    return samples, {task: listed for task, listed in by_task.items() if len(listed) > LONG_BYTES}
