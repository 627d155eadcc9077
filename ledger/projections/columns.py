"""A version as a flat row. The fields of `case`, `dims` and other labels in a key become columns of their own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from ledger.projections.index import Index
from ledger.projections.versions import Version
from ledger.records import END_OF_TIME, Event, Record, Shape, own_fields, per_class, record_class, record_time, shortest

T = TypeVar("T")
Row = dict[str, Any]
PROVENANCE = (
    *("provider", "available_at", "issued_at", "basis", "origin", "access"),
    *("operation", "revises", "reason", "actor", "recorded_at", "position", "source", "row", "depends_on"),
)


@cache
def label_column(cls: type[Record], field: str, name: str) -> str:
    """A label's column is its own name, unless that is taken: `id` in a case becomes `case.id`."""
    taken = name in ("id", "type", "status", "change", *own_fields(cls), *PROVENANCE)
    # Dataframes reserve `_` for their own columns, and read `^…$` and `*` as patterns.
    return f"{field}.{name}" if taken or name.startswith(("_", "^", "*", f"{field}.")) else name


def key_row(record: Record) -> Row:
    """A record's key as flat columns."""
    row: Row = {}
    cls = type(record)
    for field in cls.key_fields:
        value = getattr(record, field)
        if type(value) is dict:
            for name, text in value.items():
                row[label_column(cls, field, name)] = text
        else:
            row[field] = value
    return row


@per_class
def content_fields(cls: type[Record]) -> tuple[str, ...]:
    return own_fields(cls)[len(cls.key_fields) :]


def version_row(event: Event[Any], version: Version) -> Row:
    record = event.record
    names, content = _row_names(type(record))
    row = key_row(record)
    row.update(zip(names, (*content(record), *provenance(event, version)), strict=False))
    return row


@per_class
def _row_names(cls: type[Record]) -> tuple[tuple[str, ...], Callable[[Record], tuple[Any, ...]]]:
    # `id` twice, so that the getter gives a tuple even for a type with no other field.
    fields = ("id", "id", *content_fields(cls))
    return (*fields, *PROVENANCE), attrgetter(*fields)


def provenance(event: Event[Any], version: Version) -> tuple[Any, ...]:
    """The values of the PROVENANCE columns."""
    record = event.record
    available_at = record.available_at or event.recorded_at
    if version.revises or event.replaces:
        available_at = _clock(available_at, version.available)
    same_clocks = record.issued_at is None and version.issued == version.available
    return (
        record.provider,
        available_at,
        available_at if same_clocks else _clock(record.issued_at or available_at, version.issued),
        record.basis or "observed",
        record.origin or (None if record.available_at else "live_capture"),
        record.access,
        event.operation,
        event.revises,
        event.reason,
        event.actor,
        event.recorded_at,
        event.position,
        record.source,
        record.row,
        record.depends_on or None,
    )


def _clock(written: str, effective: int) -> str:
    """The time as written, unless the rules for revisions made it count as another."""
    return written if record_time(written) == effective else shortest(effective)


class Layout:
    """The columns that a record type has in one view."""

    def __init__(self, type_name: str, shapes: Iterable[Shape]) -> None:
        self.type = type_name
        self.record_class = record_class(type_name)
        self.shapes = list(shapes)
        by_field = zip(*(self.parts(shape)[:-1] for shape in self.shapes), strict=True)
        columns = (column for parts in by_field for column in sorted(set().union(*parts)))
        self.key_columns: list[str] = list(dict.fromkeys(columns))
        self.columns = ["id", *self.key_columns, *content_fields(self.record_class), *PROVENANCE]

    @classmethod
    def of(cls, index: Index, type_name: str, position: int, as_of: int = END_OF_TIME) -> "Layout":
        return _layout(type_name, index.shapes(type_name, position, as_of))

    def on_key(self, conditions: Mapping[str, T]) -> dict[str, T]:
        """Those of the conditions that are about a fact's key, and so about all of its versions."""
        return {name: wanted for name, wanted in conditions.items() if name in self.key_columns or name == "provider"}

    def parts(self, shape: Shape) -> list[Sequence[str]]:
        """The columns of each part of a key with this shape."""
        fields = (*self.record_class.key_fields, "provider")
        return [
            [field] if names is None else [label_column(self.record_class, field, name) for name in names]
            for field, names in zip(fields, shape, strict=True)
        ]


@cache
def _layout(type_name: str, shapes: tuple[str, ...]) -> Layout:
    return Layout(type_name, (msgspec.json.decode(shape) for shape in shapes))
