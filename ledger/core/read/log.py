"""The events themselves, in order of arrival."""

import time
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import asdict

from ledger.asof import Where, WhereOptions, check_fields, conditions_of, matches
from ledger.core.answer import Answer, Streamed, flat_row
from ledger.core.view import View
from ledger.options import about, anywhere, takes
from ledger.projections import Row, version_row
from ledger.records import END_OF_TIME, Count, Event, decode_event, decode_events, describe_key

_POLL_SECONDS = 0.2
# Few enough that their objects are still in the processor's cache when they are used.
_REPLAYED_AT_ONCE = 250


class Logged(Struct, frozen=True):
    position: int
    recorded_at: str
    operation: str
    type: str | None
    id: str | None
    fact: str | None
    revises: str | None
    actor: str
    reason: str | None
    code: str | None
    hash: str
    record: Any


COLUMNS = Logged.__struct_fields__


class Log(Streamed[Logged]):
    def __init__(self, view: View, after: int, where: Where | None) -> None:
        super().__init__((), view.receipt)
        self._batches = partial(log_batches, view, after=after, where=where)
        _check_where(view, where)

    @cached_property
    def items(self) -> list[Logged]:
        return list(chain.from_iterable(self._batches()))

    def stream(self) -> tuple[list[str], Iterator[Row]]:
        return list(COLUMNS), map(asdict, chain.from_iterable(self._batches()))


class LogOptions(WhereOptions, frozen=True, kw_only=True):
    after: Annotated[Count, about("Start after the event at this position.", "POSITION")] = 0


@takes(LogOptions)
def log(view: View, options: LogOptions) -> Answer[Logged]:
    """The events after a position. With `as_of`, only the versions that the view admits."""
    return Log(view, options.after, options.where)


def _check_where(view: View, where: Where | None) -> None:
    if where and (types := view.types()):
        columns = dict.fromkeys((*COLUMNS, *(name for type_name in types for name in view.layout(type_name).columns)))
        check_fields(conditions_of(where), list(columns), "the log")


@anywhere
def log_batches(view: View, *, after: int = 0, where: Where | None = None) -> Iterator[list[Logged]]:
    """`log`, a batch at a time. `where` takes an event's columns and those of its record."""
    conditions, horizon = conditions_of(where), view.horizon
    _check_where(view, where)
    for stored in view.stored(after):
        listed = view.versions(range(stored[0][0], stored[-1][0] + 1))
        versions = {version.position: version for version in listed}
        batch = []
        for position, body, event_hash in stored:
            version = versions.get(position)
            if horizon.as_of != END_OF_TIME and not (version and horizon.admits(version)):
                continue
            event = decode_event(body)
            record = event.record
            entry = Logged(
                position=position,
                recorded_at=event.recorded_at,
                operation=event.operation,
                type=record and record.type,
                id=record and record.id,
                fact=record and describe_key(record),
                revises=event.revises,
                actor=event.actor,
                reason=event.reason,
                code=event.code,
                hash=event_hash.hex(),
                record=record or event.ledger,
            )
            columns = version_row(event, version) if conditions and version else {}
            if not conditions or matches(columns | flat_row(entry), conditions):
                batch.append(entry)
        yield batch


def replay(view: View, *, after: int = 0) -> Iterator[Event[Any]]:
    """Every committed event that the view knows, as a typed struct, for building a projection of your own."""
    events, end = view._file.events, view.horizon.position
    for start in range(after, end, _REPLAYED_AT_ONCE):
        yield from decode_events(events.bodies_between(start, min(start + _REPLAYED_AT_ONCE, end)))


def follow(view: View, *, after: int = 0, where: Where | None = None) -> Iterator[list[Logged]]:
    """`log_batches` without end: each whole transaction is seen once, as it lands."""
    while True:
        if view.receipt.position > after:
            yield from log_batches(view, after=after, where=where)
            after = view.receipt.position
        time.sleep(_POLL_SECONDS)
        view = view.latest()
