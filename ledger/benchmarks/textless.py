"""A result's artifacts with digests for their words. They pair and test alike, and give away no item."""

import re
from collections.abc import Callable, Iterable

import msgspec
from msgspec.structs import replace

from ledger.benchmarks.items import FROM_LABELS, Content, Items, Label, content_hash
from ledger.benchmarks.result import Result
from ledger.records import canonical_json

# A place among the choices, or a class such as the 1 of a binary F1.
_PLACE = re.compile(r"[A-Z]|[0-9]{0,2}")


def text_removers(results: Iterable[Result]) -> dict[str, Callable[[bytes], bytes]]:
    """For the digest of each artifact that a contrast needs, the function that takes the text out of it."""
    removers: dict[str, Callable[[bytes], bytes]] = {}
    for result in results:
        if result.items:
            removers[result.items] = _items
        if result.contents:
            removers[result.contents] = _contents
    return removers


def _items(stored: bytes) -> bytes:
    items = Items.decode(stored)
    predicted = items.predicted if items.aggregation in FROM_LABELS else None
    return replace(items, gold=_labels(items.gold), predicted=_labels(predicted)).encode()


def _contents(stored: bytes) -> bytes:
    contents = msgspec.json.decode(stored, type=dict[str, Content])
    return canonical_json({key: replace(one, choices=tuple(map(_word, one.choices))) for key, one in contents.items()})


def _labels(labels: list[Label] | None) -> list[Label] | None:
    return labels and [list(map(_word, one)) if isinstance(one, list) else one and _word(one) for one in labels]


def _word(text: str) -> str:
    return text if _PLACE.fullmatch(text) else content_hash(text)[:16]
