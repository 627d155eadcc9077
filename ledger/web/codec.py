"""Python's values as MessagePack, with their types kept, so that a server's answer is the one that the file gives.

It is no pickle: decoding makes only data, of classes that the receiver allows, and never runs what was sent.
"""

import io
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct, structs
from msgspec.msgpack import Ext

from ledger.core import Answer
from ledger.errors import BadUsage
from ledger.records import Record

_PLAIN = frozenset((str, float, bool, bytes, type(None)))
_INTEGERS = range(-(2**63), 2**64)
_COLLECTIONS = (tuple, set, frozenset)
_encode = msgspec.msgpack.Encoder().encode


def name_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def encode(value: object) -> bytes:
    return _encode(_packed(value))


def _tagged(tag: str, content: object) -> Ext:
    return Ext(0, _encode((tag, content)))


def _each(values: Iterable[object]) -> list[object]:
    return [value if type(value) in _PLAIN else _packed(value) for value in values]


def _fields(fields: Mapping[Any, object]) -> dict[object, object]:
    return dict(zip(_each(fields), _each(fields.values()), strict=True))


def _stated(struct: Struct) -> dict[str, object]:
    """Without its defaults. msgspec knows them by identity, so a copy of one would be printed where it is not here."""
    defaults = _defaults(type(struct))
    return {name: value for name, value in structs.asdict(struct).items() if value is not defaults[name]}


@cache
def _defaults(cls: type) -> dict[str, object]:
    return {field.name: field.default for field in structs.fields(cls)}


def _packed(value: Any) -> object:
    cls = type(value)
    if cls in _PLAIN:
        return value
    if cls is list:
        return _each(value)
    if cls is dict:
        return _fields(value)
    if cls is int:
        return value if value in _INTEGERS else _tagged("int", str(value))
    if isinstance(value, Struct):
        return _tagged(name_of(cls), _fields(_stated(value)))
    if isinstance(value, Answer):
        return _tagged(name_of(cls), _fields(vars(value) | {"_items": list(value), "_notes": list(value.notes)}))
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _tagged(name_of(cls), _fields(value._asdict()))
    if cls in _COLLECTIONS:
        return _tagged(cls.__name__, _each(value))
    if isinstance(value, Mapping):
        return _tagged("Counter", _fields(value)) if cls is Counter else _fields(value)
    if isinstance(value, date):
        return _tagged("datetime" if isinstance(value, datetime) else "date", value.isoformat())
    if isinstance(value, type) and issubclass(value, Record):
        return value.__struct_config__.tag
    return _packed_foreign(value)


def _packed_foreign(value: Any) -> object:
    """Dataframes, numpy's values and other iterables. Their libraries are loaded only if the caller did that."""
    if (polars := sys.modules.get("polars")) and isinstance(value, polars.DataFrame):
        value.write_parquet(file := io.BytesIO())
        return _tagged("frame", file.getvalue())
    if hasattr(value, "tolist"):
        return _packed(value.tolist())
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Iterable) and not hasattr(value, "columns"):
        return _each(value)
    raise BadUsage(f"a {type(value).__name__} cannot pass between a server and its client")


def _frame(content: bytes) -> object:
    import polars as pl

    try:
        return pl.read_parquet(io.BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(str(error)) from None


_BUILT_IN: dict[str, Callable[[Any], object]] = {
    **{cls.__name__: cls for cls in (*_COLLECTIONS, int, Counter)},
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "frame": _frame,
}


def decode(content: bytes, class_named: Callable[[str], Any]) -> Any:
    """`class_named` raises `LookupError` for a class that is not allowed. Anything malformed is a `ValueError`."""

    def unpacked(_code: int, data: memoryview) -> object:
        tag, fields = decoder.decode(data)
        if tag in _BUILT_IN:
            return _BUILT_IN[tag](fields)
        cls = class_named(tag)
        if not issubclass(cls, Answer):
            return cls(**fields)
        answer = cls.__new__(cls)
        vars(answer).update(fields)
        return answer

    decoder = msgspec.msgpack.Decoder(ext_hook=unpacked)
    try:
        return decoder.decode(content)
    except (msgspec.DecodeError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None
