"""What every record has, and the hooks through which a type states its own rules."""

import builtins
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeVar

from msgspec import Meta, Struct, inspect

Basis = Literal["observed", "source_supported", "derived_rule", "assumed", "unknown"]
Origin = Literal["live_capture", "archived_receipt", "historical_replay", "synthetic"]
Fields = dict[str, Any]
T = TypeVar("T")

Name = Annotated[str, Meta(min_length=1)]
Labels = dict[Name, str]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Digest = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
# Past 2**53 a float no longer holds every integer, so scoring would silently change the value.
Number = Annotated[int, Meta(ge=-(2**53), le=2**53)] | float


class Record(Struct, kw_only=True, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One whole version of a fact. A subclass gives its `tag`, its `key_fields` and its own fields."""

    # With `provider`, these identify the fact. Each holds text, an integer, None, or `Labels`.
    key_fields: ClassVar[tuple[str, ...]] = ()
    # Fields that dataframes get from `vector` instead.
    vector_fields: ClassVar[tuple[str, ...]] = ()
    # Fields that a table for people leaves out.
    detail_fields: ClassVar[tuple[str, ...]] = ()
    # Columns that `state` works out in each view, and the `module:function` of a view that gives them by id.
    derived_fields: ClassVar[tuple[str, ...]] = ()
    derived_by: ClassVar[str] = ""
    # Fields that a view may show under other names, and the `module:function` of a view whose answer, if any, renames.
    renamed_fields: ClassVar[tuple[str, ...]] = ()
    renamed_by: ClassVar[str] = ""
    # It changes how the file itself behaves, so a token cannot write it.
    owner_only: ClassVar[bool] = False

    id: Name | None = None
    provider: Name | None = None
    available_at: str | None = None
    issued_at: str | None = None
    basis: Basis | None = None
    origin: Origin | None = None
    access: Name = "public"
    depends_on: tuple[Name, ...] = ()
    source: Name | None = None
    row: Count | None = None

    if TYPE_CHECKING:

        @property
        def type(self) -> str: ...

    else:
        # The same, with no Python call: bulk writes ask several times for each record.
        type = property(attrgetter("__struct_config__.tag"))

    @classmethod
    def complete(cls, fields: Fields) -> None:
        """Fill in, before validation, the fields that follow from the others."""

    @classmethod
    def revise(cls, old: Fields, changes: Fields) -> Fields:
        """The fields of a revision. A type drops here the old fields that the changes rule out."""
        return old | changes

    def check(self) -> None:
        """Raise `Refused` for what field types cannot express. Runs on writes only, so old records always read."""

    def check_replaces(self, old: "Record") -> None:
        """Raise `Refused` if this may not revise or supersede `old`."""

    def check_review(self, aspect: str | None, *, has_artifact: bool) -> None:
        """Raise `Refused` unless a review of this aspect, with or without a written artifact, can settle something."""

    def judged_by(self) -> str | None:
        """The person whose judgement this records. A token can record only its own holder's."""
        return None

    def marks(self) -> tuple[str, ...]:
        """Texts by which `View.marked` finds this record, for the few that must be found without their key."""
        return ()

    def not_before(self) -> str | None:
        """A time before which this record is never admitted, such as the end of its period."""
        return None

    def artifacts(self) -> tuple[str, ...]:
        """The digests of the artifacts that this record holds."""
        return ()

    def vector(self) -> tuple[list[str], list[Any]] | None:
        """The ids and the numbers of whichever of `vector_fields` is filled."""
        return None

    def content(self) -> object:
        """What the record says, apart from its id, clocks and provenance. Only for comparing."""
        return _content_getter(type(self))(self)


ENVELOPE_FIELDS: tuple[str, ...] = Record.__struct_fields__
CLOCK_FIELDS = ("available_at", "issued_at", "basis", "origin")
# A revision states these anew, and inherits the rest.
UNINHERITED_FIELDS = ("id", *CLOCK_FIELDS, "source", "row")


def per_class(function: Callable[[builtins.type[Record]], T]) -> Callable[[builtins.type[Record]], T]:
    """Work something out once for each record type."""
    return cache(function)


@per_class
def own_fields(record_class: builtins.type[Record]) -> tuple[str, ...]:
    """The fields that a type adds to the envelope, its key first."""
    others = (name for name in record_class.__struct_fields__ if name not in (*ENVELOPE_FIELDS, "type"))
    return tuple(dict.fromkeys((*record_class.key_fields, *others)))


@per_class
def holds_any_json(record_class: builtins.type[Record]) -> bool:
    """Whether a field's type leaves its nesting unlimited."""
    return "AnyType" in repr(inspect.type_info(record_class))


@per_class
def _content_getter(record_class: builtins.type[Record]) -> Callable[[Record], object]:
    return attrgetter("provider", "access", "depends_on", *own_fields(record_class))


class Contender(Record, kw_only=True, frozen=True):
    """A record type for which a second record under one key is no conflict, such as another run of one benchmark.

    It repeats a version of its fact, takes the place of the last one, or is set aside under another key.
    """

    def repeats(self, stored: Self) -> bool:
        raise NotImplementedError

    def displaces(self, holder: Self) -> str | None:
        """Why this takes the place of `holder` unasked, or None if it does not."""
        raise NotImplementedError

    def set_aside(self) -> Self:
        """This record under a key of its own. One that has such a key already gives itself."""
        raise NotImplementedError
