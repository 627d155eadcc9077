"""The current versions of a type's facts, and on request why the others were left out."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from ledger.asof import Conditions, Horizon, are_few, check_fields, find_histories, matches, weak_clock_note
from ledger.core.answer import Receipt, Streamed, aligned
from ledger.projections import PROVENANCE, Index, Layout, Row, Version, content_fields, key_row, version_row
from ledger.records import Event, record_time

if TYPE_CHECKING:
    import polars as pl

    from ledger.asof import Timeline

R = TypeVar("R")
_FACTS_AT_ONCE = 2_000
Found = list[tuple[Event[Any], Version]]


class State(Streamed[R]):
    """The current records of one type, each a struct. Nothing is read until it is asked for."""

    def __init__(
        self,
        index: Index,
        layout: Layout,
        horizon: Horizon,
        receipt: Receipt,
        conditions: Conditions,
        *,
        explain: bool,
        timeline: Callable[[], "Timeline"],
        derive: Callable[[], dict[str, Row]],
    ) -> None:
        super().__init__((), receipt)
        derived = layout.record_class.derived_fields
        self._names = [*layout.columns[: -len(PROVENANCE)], *derived, *PROVENANCE]
        if layout.shapes:
            check_fields(conditions, self._names, layout.type)
        self._index, self._layout, self._horizon, self._conditions = index, layout, horizon, conditions
        self._key_conditions = layout.on_key(conditions)
        self._explain, self._timeline, self._derive = explain, timeline, derive
        self._sought = conditions
        self._rename: Callable[[R], R] | None = None

    def show_renamed(self, rename: Callable[[R], R], sought: Conditions) -> None:
        """Before it is read, give its records other names. The conditions test those, and only `sought` the keys."""
        self._rename, self._sought = rename, sought

    @cached_property
    def histories(self) -> list[list[Version]]:
        """Every version that the view has received of the facts that may meet the conditions."""
        histories = find_histories(self._index, self._layout, self._sought)
        return [received for history in histories if (received := self._horizon.received(history))]

    @property
    def has_few_facts(self) -> bool:
        """Whether reading them one by one is quicker than loading the type's columns."""
        return are_few(self._index, self._layout, self._conditions)

    @cached_property
    def found(self) -> Found:
        """The current versions, each with its event."""
        return self._current_of(self.histories)

    def _current_of(self, histories: list[list[Version]]) -> Found:
        current = map(self._horizon.current, histories)
        return self._meeting([version for version in current if version and not version.withdraws], self._conditions)

    @cached_property
    def items(self) -> Sequence[R]:
        return [event.record for event, _ in self.found]

    @cached_property
    def notes(self) -> Sequence[str]:
        horizon = self._horizon
        held = [version for history in self.histories for version in history if horizon.trust_needed(version)]
        held = [version for _, version in self._meeting(held, self._key_conditions)]
        needed = {weakness for version in held for weakness in horizon.trust_needed(version)}
        return [weak_clock_note(len(held), needed, horizon.trust)] if held else super().notes

    def declared(self) -> list[R]:
        chosen = (self._horizon.current(history) or self._definition(history) for history in self.histories)
        standing = [version for version in chosen if version and not version.withdraws]
        return [event.record for event, _ in self._meeting(standing, self._conditions)]

    def _definition(self, history: list[Version]) -> Version | None:
        """A fact's first version, if that claims no clock and takes the place of nothing."""
        first = min(filter(self._horizon.knows, history), key=lambda version: version.position, default=None)
        if first is None or first.revises:
            return None
        (event,) = self._index.read([first.position], self._layout.type)
        return first if event.is_definition else None

    def last_id(self) -> str | None:
        """For a query that names one fact: the id that a revision must name, even if that is a retraction."""
        last = [version for history in self.histories if (version := self._horizon.current(history))]
        return next((event.id for event, _ in self._meeting(last, self._key_conditions)), None)

    def _meeting(self, versions: list[Version], conditions: Conditions) -> Found:
        found = self._index.with_events(versions, self._layout.type)
        if self._rename:
            found = ((replace(event, record=self._rename(event.record)), version) for event, version in found)
        return [pair for pair in found if not conditions or matches(self._row(*pair), conditions)]

    @cached_property
    def _derived(self) -> dict[str, Row]:
        return self._derive()

    def _row(self, event: Event[Any], version: Version) -> Row:
        row = version_row(event, version)
        return row | self._derived.get(event.id, {}) if self._derived else row

    def stream(self) -> tuple[list[str], Iterator[Row]]:
        status = {"status": "current"} if self._explain else {}
        columns = [*status, *self._names]

        def rows() -> Iterator[Row]:
            for start in range(0, len(self.histories), _FACTS_AT_ONCE):
                found = self._current_of(self.histories[start : start + _FACTS_AT_ONCE])
                yield from aligned([self._row(*pair) | status for pair in found], columns)[1]
            if self._explain:
                yield from aligned(self._left_out(), columns)[1]

        return columns, rows()

    def _left_out(self) -> list[Row]:
        """Versions that are not admitted, and retractions in force, without the later knowledge in them."""
        horizon = self._horizon
        versions = [
            version
            for history in self.histories
            for current in [horizon.current(history)]
            for version in history
            if not horizon.admits(version) or (version is current and version.withdraws)
        ]
        rows = []
        for event, version in self._meeting(versions, self._key_conditions):
            status = exclusion(horizon, event, version) or "retracted"
            hidden = content_fields(type(event.record)) + (() if status == "retracted" else ("reason",))
            row = version_row(event, version) | dict.fromkeys(hidden) | key_row(event.record)
            rows.append(row | {"status": status})
        return rows

    def to_polars(self) -> "pl.DataFrame":
        """The same rows, in the same order. A prediction's quantiles or samples become two lists."""
        if self._explain or self._rename or self._layout.record_class.derived_by:
            return super().to_polars()
        timeline = self._timeline()
        # A few facts are quicker to convert than a whole type's columns are to load.
        if self._key_conditions and self.has_few_facts:
            return timeline.frame_of(self.found)
        return timeline.public(timeline.current(where=self._conditions))


def exclusion(horizon: Horizon, event: Event[Any], version: Version) -> str | None:
    """Why a view does not admit a version, or None if it does."""
    if horizon.admits(version):
        return None
    if not horizon.knows(version):
        return "void"
    if version.available > horizon.as_of:
        return "not_yet_available"
    if (end := event.record.not_before()) and record_time(end) > horizon.as_of:
        return "period_not_ended"
    own_weakness = {event.record.basis, event.record.origin} & set(horizon.trust_needed(version))
    return "weak_clock" if own_weakness else "constituent_not_admitted"
