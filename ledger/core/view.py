"""`View`: one fixed moment of one ledger. Every read is a function of a view."""

import builtins
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from msgspec.structs import replace

from ledger.asof import (
    Horizon,
    Where,
    conditions_of,
    current_record,
    held_combinations,
    held_values,
    nearest_notes,
    parse_trust,
    text_of,
    with_held_spellings,
)
from ledger.core.answer import Answer, Receipt
from ledger.core.file import LedgerFile
from ledger.core.ledger_clock import position_at, position_before_transaction
from ledger.core.state_answer import State
from ledger.errors import BadUsage, Refused
from ledger.options import spelled
from ledger.projections import Layout, Version
from ledger.records import END_OF_TIME, Event, Record, Time, clocks, key_of
from ledger.store import StoredEvent

if TYPE_CHECKING:
    from ledger.asof import Timeline

R = TypeVar("R", bound=Record)
TypeLike = str | type[Record]


class View:
    """One fixed moment of one ledger: a decision time, a position and a trust. Later appends never change it.

    It is the only way to read. None of its methods gives anything that came after its position.
    """

    def __init__(self, file: LedgerFile, horizon: Horizon, receipt: Receipt) -> None:
        self._file = file
        self.horizon = horizon
        self.receipt = receipt

    @classmethod
    def open(
        cls, file: LedgerFile, as_of: Time | None, known_at: Time | int | None, trust: str | Iterable[str]
    ) -> Self:
        """The view of an open file. Use `Ledger.view`."""
        as_of_text, as_of_time = _moment("as_of", as_of)
        position, head_hash = file.head()
        if isinstance(known_at, str) and known_at.isascii() and known_at.isdigit():
            known_at = int(known_at)
        known = known_at if isinstance(known_at, int | None) else clocks.written(known_at)
        if known is not None:
            position = _last_whole_transaction(file, known, position)
            head_hash = file.events.hash_at(position) or b""
        if isinstance(known, str) and _moment("known_at", known)[1] >= file.now():
            # More can still arrive by that time, so only the position names these events.
            known = position
        widened = parse_trust(trust)
        receipt = Receipt(file.index.identity.id, position, head_hash.hex(), as_of_text, known, widened)
        return cls(file, Horizon(position, as_of_time, widened), receipt)

    @property
    def provider(self) -> str:
        """The ledger's own name, which is the provider of records that name none."""
        return self._file.index.identity.provider

    @property
    def path(self) -> Path | None:
        """The ledger's file."""
        return self._file.database.path

    @property
    def is_replayed(self) -> bool:
        """Whether it reads verified events, and no stored projection. A cache must keep such views apart."""
        return self._file.is_replayed

    @property
    def recorded_at(self) -> str:
        """The time at which the ledger took the last event of its receipt."""
        return self._file.index.read([max(self.receipt.position, 1)])[0].recorded_at

    def now(self) -> int:
        """The ledger's clock, in microseconds."""
        return self._file.now()

    def __repr__(self) -> str:
        return f"<View of {self.receipt}>"

    def at(self, as_of: Time | None) -> "View":
        """The same events and trust at another decision time."""
        text, time = _moment("as_of", as_of)
        return View(self._file, replace(self.horizon, as_of=time), replace(self.receipt, as_of=text))

    def known(self, known_at: Time | int) -> "View":
        """The same decision time and trust, with only the events received by then."""
        earlier = View.open(self._file, self.receipt.as_of, known_at, self.receipt.trust)
        return earlier if earlier.horizon.position <= self.horizon.position else self

    def trusting(self, trust: str | Iterable[str]) -> "View":
        """The same moment, with this trust in the place of its own."""
        widened = parse_trust(trust)
        return View(self._file, replace(self.horizon, trust=widened), replace(self.receipt, trust=widened))

    def latest(self) -> "View":
        """A new view of the same decision time and trust, with every event that the ledger has now."""
        return View.open(self._file, self.receipt.as_of, None, self.receipt.trust)

    def under(self, receipt: Receipt, position: int | None = None) -> "View":
        """The view that a receipt of this ledger names. With a `position` it reads to there, under the same receipt."""
        end = receipt.position if position is None else position
        return View(self._file, Horizon(end, _moment("as_of", receipt.as_of)[1], receipt.trust), receipt)

    @overload
    def state(
        self, type: builtins.type[R], where: Where | None = None, /, *, explain: bool = False, **fields: object
    ) -> State[R]: ...
    @overload
    def state(
        self, type: str, where: Where | None = None, /, *, explain: bool = False, **fields: object
    ) -> State[Any]: ...
    def state(
        self, type: TypeLike, where: Where | None = None, /, *, explain: bool = False, **fields: object
    ) -> State[Any]:
        """The current version of each fact of a type: `state(Outcome)` or `state("outcome")`.

        A keyword keeps the rows with that value, or with one of a list.
        """
        layout = (self.at(None) if explain else self).layout(type)
        conditions = conditions_of({**where, **fields} if where else fields)
        if where and (twice := where.keys() & fields.keys()):
            raise BadUsage(f"{min(twice)} is given both in `where` and as a keyword. Give it once")
        module, _, function = layout.record_class.derived_by.partition(":")
        state = State[Any](
            self._file.index,
            layout,
            self.horizon,
            self.receipt,
            with_held_spellings(self._file.index, conditions),
            explain=explain,
            timeline=lambda: self.timeline(type),
            derive=lambda: getattr(import_module(module), function)(self) if function else {},
        )
        if conditions:
            state.note_if_empty(lambda: nearest_notes(conditions, lambda field: self._values(field, [layout.type])))
        return state

    def name_nearest(self, answer: object, where: Where, unfiltered: Callable[[], Answer[Any]]) -> None:
        """Have a read's answer name the nearest values, if its filter leaves no row. Every read does this."""

        def values_of(field: str) -> set[object]:
            in_records = self._values(field, self.types())
            return in_records or {text_of(row.get(field)) for row in unfiltered().rows()}

        if isinstance(answer, Answer):
            answer.note_if_empty(lambda: nearest_notes(conditions_of(where), values_of))

    def unmatched(self, where: Where | None) -> list[str]:
        """Notes that name the nearest values, for each field of a filter that no record meets."""
        return list(nearest_notes(conditions_of(where), lambda field: self._values(field, self.types())))

    def _values(self, field: str, types: Iterable[str]) -> set[object]:
        timelines = (self.timeline(name) for name in types if field in self.layout(name).columns)
        held = (each.arrivals([field])[field] for each in timelines if field in each.columns)
        return {value for column in held if not column.dtype.is_nested() for value in column.unique()}

    @overload
    def get(self, type: builtins.type[R], /, **key: object) -> R | None: ...
    @overload
    def get(self, type: str, /, **key: object) -> Any: ...
    def get(self, type: TypeLike, /, **key: object) -> Any:
        """The current record of the one fact with this key, or None: `get(Outcome, task="flu", case={…})`."""
        return current_record(self._file.index, self.horizon, _name_of(type), key)

    @overload
    def declarations(self, type: builtins.type[R], /, **fields: object) -> list[R]: ...
    @overload
    def declarations(self, type: str, /, **fields: object) -> list[Any]: ...
    def declarations(self, type: TypeLike, /, **fields: object) -> list[Any]:
        """The records that describe others, such as tasks, as they hold at the decision time.

        A first declaration that claims no clock is a definition, and holds throughout: people declare a task after its
        backdated evidence. One with a claimed clock, and any revision, holds from when it is admitted.
        """
        return self.state(type, fields, explain=True).declared()

    def timeline(self, type: TypeLike) -> "Timeline":
        """A type's versions as dataframes, for work on many rows."""
        from ledger.asof import Timeline

        return Timeline(self._file.segments, self.layout(type), self.horizon)

    def layout(self, type: TypeLike) -> Layout:
        """The columns that a type's rows have. What is available only after the decision time adds none."""
        try:
            return Layout.of(self._file.index, _name_of(type), self.horizon.position, self.horizon.as_of)
        except Refused as error:
            raise BadUsage(str(error)) from None

    def spellings(self, type: TypeLike, column: str) -> set[str]:
        """The texts that a column has had in the keys of a type, in any version received and not void."""
        return set(held_values(self._file.index, self.layout(type), [column], {}, until=self.horizon.position))

    def may_vary(self, type: TypeLike, column: str, within: str) -> set[str]:
        """The values of the key's column `within` whose facts may differ in `column`. Only keys are read.

        It is for narrowing a read, and is no answer: it also counts facts that the view does not admit.
        """
        pairs = set(held_combinations(self._file.index, self.layout(type), [within, column]))
        return {value for value, count in Counter(value for value, _ in pairs).items() if count > 1}

    def types(self) -> list[str]:
        """The record types of which the ledger had received something that is available by the decision time."""
        sql = "SELECT DISTINCT type FROM shapes WHERE position <= ? ORDER BY type"
        received = self._file.database.query(sql, (self.horizon.position,))
        return [
            name for (name,) in received if self._file.index.shapes(name, self.horizon.position, self.horizon.as_of)
        ]

    def find(self, id: str) -> tuple[Event[Any], Version]:
        """The event of the version with this id and its place in time, whether or not the view admits it."""
        version = self.versions_by_id([id]).get(id)
        if version is None:
            by_then = "" if self.receipt.known_at is None else f" by position {self.horizon.position}"
            raise Refused(f"no version has the id {id!r}{by_then}. `ledger state` lists ids")
        return self._file.index.read([version.position])[0], version

    def events(self, positions: Iterable[int], type: TypeLike | None = None) -> list[Event[Any]]:
        """The events at these positions. Naming their records' type, where they share one, is quicker."""
        return self._file.index.read(self._bounded(positions), _name_of(type) if type else None)

    def bodies(self, positions: Iterable[int]) -> list[bytes]:
        """The events at these positions, as the bytes that were hashed."""
        return self._file.events.bodies(self._bounded(positions))

    def stored(self, after: int = 0, until: int = END_OF_TIME) -> Iterator[list[StoredEvent]]:
        """The position, bytes and hash of each event in (`after`, `until`], in batches."""
        return self._file.events.scan(after, min(until, self.horizon.position))

    def hash_at(self, position: int) -> bytes | None:
        """The chain's hash at a position, or None beyond the view's."""
        return self._file.events.hash_at(position) if position <= self.horizon.position else None

    def versions(self, positions: Iterable[int]) -> list[Version]:
        """The place in time of the versions at these positions, in order of arrival."""
        index = self._file.index
        if isinstance(positions, range) and positions.step == 1:
            ends = positions.start, positions.stop
            return self.horizon.received(index.versions("position >= ? AND position < ?", ends))
        return self.horizon.received(index.at(positions))

    def versions_by_id(self, ids: Iterable[str]) -> dict[str, Version]:
        """The place in time of each of these ids that the view has received."""
        found = self._file.index.by_ids(ids).items()
        return {id: version for id, held in found for version in self.horizon.received([held])}

    def history(self, record: Record) -> list[Version]:
        """The versions of a record's fact in their order, admitted or not."""
        return self.histories([record]).get(key_of(record), [])

    def histories(self, records: Iterable[Record]) -> dict[str, list[Version]]:
        """The `history` of many records at once, by the text of each one's key."""
        found = self._file.index.histories(set(map(key_of, records))).items()
        return {key: received for key, history in found if (received := self.horizon.received(history))}

    def marked(self, type: TypeLike, marks: Iterable[str]) -> list[Version]:
        """The versions whose records have one of these among their `marks`, admitted or not, in order of arrival."""
        return self.horizon.received(self._file.index.marked(_name_of(type), marks))

    def dependants(self, position: int) -> list[Version]:
        """The versions that depend directly on the one at a position."""
        return self.horizon.received(self._file.index.dependants(position))

    def with_dependants(self, positions: Iterable[int]) -> set[int]:
        """These positions, and those of all that depends on them, directly or not."""
        return self._file.index.all_dependants(positions, self.horizon.position)

    def depended_on(self) -> list[int]:
        """The positions of the versions that some other depends on."""
        sql = "SELECT DISTINCT target FROM dependencies WHERE position <= ?"
        return [target for (target,) in self._file.database.query(sql, (self.horizon.position,))]

    def dependencies(self, positions: Iterable[int]) -> list[tuple[int, int, int]]:
        """The links from these versions: the position of each end, and when the target was available."""
        return self._file.index.dependencies(self._bounded(positions))

    def read_from(self, position: int) -> list[Version]:
        """The versions that were read from the source at a position."""
        return self.horizon.received(self._file.index.read_from(position))

    def cells_of(self, position: int) -> list[Version]:
        """The versions that the snapshot or submission at a position brought."""
        return self.horizon.received(self._file.index.cells_of(position))

    def revisions(self, after: int = 0) -> list[Version]:
        """The versions after a position that revise another, and that no snapshot brought."""
        return self.horizon.received(self._file.index.versions("revises AND NOT snapshot AND position > ?", (after,)))

    def artifact(self, digest: str) -> bytes:
        """The content of an artifact, checked against its digest."""
        return self._file.artifacts.get(digest)

    def _bounded(self, positions: Iterable[int]) -> list[int]:
        listed = list(positions)
        if (last := max(listed, default=0)) > self.horizon.position:
            raise Refused(f"there is no event {last} by position {self.horizon.position}")
        return listed


def _name_of(type: TypeLike) -> str:
    return type if isinstance(type, str) else str(type.__struct_config__.tag)


def _moment(name: str, moment: Time | None) -> tuple[str | None, int]:
    if moment is None:
        return None, END_OF_TIME
    if not isinstance(moment, date) and not (isinstance(moment, str) and clocks.is_time(moment)):
        raise BadUsage(f"{spelled(name)}: {moment!r} is not a time: write 2026-02-18 or 2026-02-18T17:17:00Z")
    try:
        text = clocks.written(moment)
        return text, clocks.query_time(text)
    except Refused as error:
        raise error.at(spelled(name)) from None


def _last_whole_transaction(file: LedgerFile, known_at: str | int, head: int) -> int:
    if isinstance(known_at, str):
        return position_at(file.index, head, _moment("known_at", known_at)[1])
    if not 0 <= known_at <= head:
        raise Refused(f"{spelled('known_at')}: there is no position {known_at}. This ledger ends at {head}")
    is_an_end = known_at in (0, head) or file.index.read([known_at])[0].last
    return known_at if is_an_end else position_before_transaction(file.index, head, known_at)
