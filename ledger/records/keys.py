"""A fact's key as text: a line of JSON each for its type, a tag for the names in its key, and then the values alone.

The names would be half of each key, and a ledger has few combinations of them, called shapes.
"""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import msgspec
from blake3 import blake3
from msgspec import NODEFAULT

from ledger.errors import BadUsage
from ledger.records.base import Record, per_class
from ledger.records.registry import record_class

# For each key field and then the provider: the sorted names inside it, or None where it holds one value.
Shape = Sequence[Sequence[str] | None]

canonical_json = msgspec.json.Encoder(order="deterministic").encode
_encode = msgspec.json.Encoder().encode
_encode_lines = msgspec.json.Encoder().encode_lines
_MOST_KEYS_KEPT = 10_000


def key_of(record: Record) -> str:
    """The text that is the same for all versions of a record's fact."""
    return _key(record.type, _key_getter(type(record))(record))


class Values(NamedTuple):
    """The JSON values of some keys: `all` in order, with an empty text after each key, and the `distinct` ones."""

    all: list[str]
    distinct: list[str]


def values_in(keys: Sequence[str]) -> Values:
    return _recent_values(tuple(keys)) if 1 < len(keys) <= _MOST_KEYS_KEPT else _values_in(keys)


def _values_in(keys: Sequence[str]) -> Values:
    # A key ends in a line break, so an empty line parts it from the next.
    texts = "\n".join(keys).split("\n")
    return Values(texts, list(filter(None, dict.fromkeys(texts))))


# The rules of spelling and then the index ask about the same batch.
_recent_values = lru_cache(maxsize=1)(_values_in)


def have_same_key(one: Record, other: Record) -> bool:
    return one.type == other.type and _key_getter(type(one))(one) == _key_getter(type(other))(other)


def shape_of(record: Record) -> Shape:
    return [sorted(part) if type(part) is dict else None for part in _key_getter(type(record))(record)]


def shape_tag(shape: Shape) -> str:
    return b64encode(blake3(_encode(shape)).digest(6)).decode()


def key_from_fields(type_name: str, given: Mapping[str, Any], provider: str) -> str:
    """The key of the fact whose key fields are these. Those left out have their defaults."""
    defaults = _key_defaults(record_class(type_name))
    fields = {**defaults, "provider": provider, **given}
    if len(fields) != len(defaults) + 1 or NODEFAULT in fields.values():
        raise BadUsage(f"the key of the type {type_name} is {', '.join(defaults)} and provider")
    return _key(type_name, tuple(fields.values()))


def describe_key(record: Record) -> str:
    """The key for a message: `outcome task=flu location=01`."""
    words = [record.type]
    for name in record.key_fields:
        value = getattr(record, name)
        pairs = value.items() if isinstance(value, dict) else [(name, value)]
        words += [f"{field}={text}" for field, text in pairs if text is not None]
    return " ".join(words)


def _key(type_name: str, parts: tuple[Any, ...]) -> str:
    names: list[tuple[str, ...] | None] = []
    values = [type_name, ""]
    for part in parts:
        if type(part) is dict:
            names.append(tuple(part))
            values += part.values()
        else:
            names.append(None)
            values.append(part)
    values[1], in_order = _arrangement(tuple(names))
    return _encode_lines(in_order(values)).decode()


@lru_cache(maxsize=1024)
def _arrangement(names: tuple[tuple[str, ...] | None, ...]) -> tuple[str, Callable[[list[Any]], tuple[Any, ...]]]:
    """The tag of a key with these names, and what puts its values in the order of their sorted names."""
    places = [
        (at, name) for at, inside in enumerate((None, None, *names)) for name in ([""] if inside is None else inside)
    ]
    tag = shape_tag([None if inside is None else sorted(inside) for inside in names])
    return tag, itemgetter(*sorted(range(len(places)), key=places.__getitem__))


@per_class
def _key_getter(cls: type[Record]) -> Callable[[Record], tuple[Any, ...]]:
    if not cls.key_fields:
        return lambda record: (record.provider,)
    return attrgetter(*cls.key_fields, "provider")


@per_class
def _key_defaults(cls: type[Record]) -> dict[str, Any]:
    fields = {field.name: field for field in msgspec.structs.fields(cls)}
    in_key = (fields[name] for name in cls.key_fields)
    return {key.name: key.default if key.default_factory is NODEFAULT else key.default_factory() for key in in_key}
