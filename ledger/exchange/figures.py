"""An export's figures by name, and those that differ between two exports."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import to_builtins

from ledger.projections import content_fields
from ledger.records import Record, describe_key

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d{1,2})?")
# A digest changes along with the figures, and says nothing more.
_DIGEST = re.compile(r"\b[0-9a-f]{64}\b")


class Figure(NamedTuple):
    name: str
    before: object
    after: object


def keyed(document: Any, key: Collection[str]) -> Any:
    """Rows or JSON as figures: each list of rows becomes a mapping, in which a row is named by its `key` fields.

    So `stale` compares a row with its own earlier self, wherever in the list that stood.
    """
    if isinstance(document, dict):
        return {name: keyed(part, key) if isinstance(part, dict | list) else part for name, part in document.items()}
    if not (isinstance(document, list) and all(isinstance(row, dict) for row in document)):
        return document
    rows, seen = {}, Counter[str]()
    for row in document:
        name = " ".join(f"{field}={row[field]}" for field in key if row.get(field) not in (None, "")) or "row"
        seen[name] += 1
        rest = {field: value for field, value in row.items() if field not in key}
        rows[name if seen[name] == 1 else f"{name} ({seen[name]})"] = keyed(rest or row, key)
    return rows


def changed_figures(before: Mapping[str, object], after: Mapping[str, object]) -> list[Figure]:
    """Those that differ, numbers first. Digests are left out."""
    found = [figure for figure in _differences(before, after, ()) if not _only_digests_differ(figure)]
    return sorted(found, key=lambda figure: not _is_number(figure))


def record_figures(old: Record, new: Record | None) -> list[Figure]:
    """What differs between two versions of a fact. None is a fact that was withdrawn."""
    name = describe_key(old)
    figures = changed_figures({name: _content(old)}, {name: new and _content(new)})
    return figures or [Figure(f"{name} / id", old.id, new and new.id)]


def _content(record: Record) -> dict[str, object]:
    return {name: to_builtins(getattr(record, name)) for name in content_fields(type(record))}


def _differences(old: Any, new: Any, place: tuple[str, ...]) -> Iterator[Figure]:
    if old == new:
        return
    if isinstance(old, list | tuple) and isinstance(new, list | tuple) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not all(side is None or isinstance(side, Mapping) for side in (old, new)):
        yield Figure(" / ".join(place), _as_number(old), _as_number(new))
        return
    were, are = old or {}, new or {}
    changed = (name for name in {**were, **are} if were.get(name) != are.get(name))
    inside = (_differences(were.get(name), are.get(name), (*place, str(name))) for name in changed)
    figures = [figure for found in inside for figure in found]
    # Of a row that came or went, the numbers say enough.
    numbers = list(filter(_is_number, figures)) if old is None or new is None else []
    yield from numbers or figures


def _as_number(value: object) -> object:
    """Tables of text write their numbers as text."""
    return json.loads(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else value


def _is_number(figure: Figure) -> bool:
    return bool({type(figure.before), type(figure.after)} & {int, float})


def _only_digests_differ(figure: Figure) -> bool:
    _, old, new = figure
    return isinstance(old, str) and isinstance(new, str) and _DIGEST.sub("", old) == _DIGEST.sub("", new)
