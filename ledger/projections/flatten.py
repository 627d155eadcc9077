"""Versions as a dataframe: the columns of their flat rows, and others, starting with `_`, for computing."""

from collections.abc import Sequence
from functools import cache
from itertools import chain, groupby, repeat
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
from msgspec import inspect

from ledger.projections.columns import PROVENANCE, label_column, provenance
from ledger.projections.versions import WEAKNESSES, Version
from ledger.records import Event, Record, own_fields

Schema = dict[str, Any]
GATES = {weakness: f"_gate_{weakness}" for weakness in WEAKNESSES}
_OF_VERSION = ("fact", "withdraws", "snapshot", "available", "issued", "earliest")
CLOCK_COLUMNS = ("position", *(f"_{name}" for name in _OF_VERSION), *GATES.values())

_encoder, _canonical_encoder = msgspec.json.Encoder(), msgspec.json.Encoder(order="deterministic")
_SCALARS = {
    inspect.StrType: pl.String,
    inspect.BoolType: pl.Boolean,
    inspect.IntType: pl.Int64,
    inspect.FloatType: pl.Float64,
}


def _dtype(described: inspect.Type) -> Any:
    """A field's column type, or None if it is held as JSON text."""
    if isinstance(described, inspect.Metadata):
        return _dtype(described.type)
    if isinstance(described, inspect.LiteralType):
        return pl.String if all(isinstance(value, str) for value in described.values) else None
    if isinstance(described, inspect.UnionType):
        dtypes = {_dtype(member) for member in described.types if not isinstance(member, inspect.NoneType)}
        return pl.Float64 if dtypes == {pl.Int64, pl.Float64} else dtypes.pop() if len(dtypes) == 1 else None
    return _SCALARS.get(type(described))


@cache
def _field_dtypes(cls: type[Record]) -> Schema:
    described = inspect.type_info(cls)
    assert isinstance(described, inspect.StructType)
    wanted = {*own_fields(cls), "depends_on"} - set(cls.vector_fields)
    return {field.name: _dtype(field.type) for field in described.fields if field.name in wanted}


@cache
def fixed_schema(cls: type[Record]) -> Schema:
    """Every column but the labels, which are all text. `_case` and the like hold a whole key field as JSON."""
    schema: Schema = dict.fromkeys(("id", *PROVENANCE), pl.String) | {"row": pl.Int64}
    for name, dtype in _field_dtypes(cls).items():
        schema[name] = dtype or pl.String
        if name in cls.key_fields and dtype is None:
            schema[f"_{name}"] = pl.String
    if cls.vector_fields:
        schema |= {"_ids": pl.String, "_values": pl.List(pl.Float64)}
    return schema | dict.fromkeys(CLOCK_COLUMNS, pl.Int64)


def frame_of_versions(cls: type[Record], found: Sequence[tuple[Event[Any], Version]]) -> pl.DataFrame:
    """Built a column at a time, which keeps the work for each version inside `map` and polars."""
    schema = fixed_schema(cls)
    if not found:
        return pl.DataFrame(schema=schema)
    events, versions = zip(*found, strict=True)
    records = list(map(attrgetter("record"), events))
    by_column = zip(*map(provenance, events, versions), strict=True)
    columns: dict[str, Any] = dict(zip(PROVENANCE, by_column, strict=True))
    for name, dtype in {"id": pl.String, **_field_dtypes(cls)}.items():
        values = columns[name] if name in PROVENANCE else list(map(attrgetter(name), records))
        if dtype is None and name in cls.key_fields:
            for column, labels in _label_columns(cls, name, values).items():
                # One task can have in its `case` what another has in `dims`.
                columns[column] = labels.fill_null(columns[column]) if column in columns else labels
        else:
            columns[name] = values if dtype else _as_json(values, _encoder)
    if cls.vector_fields:
        ids, numbers = zip(*(record.vector() or (None, None) for record in records), strict=True)
        columns |= {"_ids": _as_repeated_json(ids), "_values": _lists(numbers)}
    for name in _OF_VERSION:
        columns[f"_{name}"] = list(map(attrgetter(name), versions))
    if any(map(attrgetter("gates"), versions)):
        times = [version.gate_times() for version in versions]
        columns |= {gate: [time.get(weakness) for time in times] for weakness, gate in GATES.items()}
    schema = dict.fromkeys(sorted(columns), pl.String) | schema
    nothing = [None] * len(found)
    return pl.DataFrame([_series(columns.get(name, nothing), dtype).alias(name) for name, dtype in schema.items()])


def _series(values: Any, dtype: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if values[0] is None and values.count(None) == len(values):
        return pl.Series(dtype=dtype).extend_constant(None, len(values))
    return pl.Series(values=values, dtype=dtype)


def _label_columns(cls: type[Record], field: str, values: Sequence[Any]) -> dict[str, pl.Series]:
    """The field as JSON, each label in it, and for a key that may be plain text instead, that text."""
    labelled = [value if type(value) is dict else {} for value in values]
    columns = {
        label_column(cls, field, name): list(map(dict.get, labelled, repeat(name))) for name in set().union(*labelled)
    }
    columns[field] = [value if type(value) is str else None for value in values]
    texts = {name: _series(column, pl.String) for name, column in columns.items()}
    return texts | {f"_{field}": _as_json(values, _canonical_encoder)}


def _as_json(values: Sequence[Any], encoder: msgspec.json.Encoder) -> pl.Series:
    if values[0] is None and values.count(None) == len(values):
        return _series(values, pl.String)
    lines = pl.Series([encoder.encode_lines(values).decode()]).str.split("\n").explode(empty_as_null=False).head(-1)
    return lines.set(lines == "null", None)


def _as_repeated_json(values: Sequence[Any]) -> pl.Series:
    """For values that mostly equal the one before."""
    distinct, lengths = zip(*((value, len(list(run))) for value, run in groupby(values)), strict=True)
    return _as_json(distinct, _encoder).gather(_owners(lengths))


def _lists(values: Sequence[list[Any] | None]) -> pl.Series:
    """Polars converts one long list many times faster than many short ones."""
    items = pl.Series("items", list(chain.from_iterable(filter(None, values))), pl.Float64)
    owners = _owners([len(each or ()) for each in values]).alias("owner").set_sorted()
    lists = pl.DataFrame([owners, items]).group_by("owner", maintain_order=True).agg("items")
    places = pl.Series(dtype=pl.UInt32).extend_constant(None, len(values)).scatter(lists["owner"], range(len(lists)))
    return lists["items"].gather(places)


def _owners(lengths: Sequence[int]) -> pl.Series:
    """Each index, as many times as its length says."""
    return pl.select(pl.int_range(len(lengths)).repeat_by(pl.Series(lengths)).explode(empty_as_null=False)).to_series()
