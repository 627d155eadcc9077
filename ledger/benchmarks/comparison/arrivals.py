"""Every result that ever arrived, under every name that it ever had. Whoever saw one cannot unsee it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeVar

from ledger.benchmarks.models import under_alias
from ledger.benchmarks.records import Alias, Repeat
from ledger.benchmarks.result import Result
from ledger.benchmarks.settings import has_parts
from ledger.benchmarks.variants import DEFAULT, Variant, settings_typed
from ledger.core import View
from ledger.projections import Version
from ledger.records import END_OF_TIME, Event, Record, clocks, record_time

R = TypeVar("R", bound=Record)


def ever_arrived(view: View, type: type[R], **key: Collection[str | None]) -> list[tuple[Event[R], Version]]:
    """Every version that had arrived by the view's moment, void or not, of the facts whose key has these values."""
    horizon = view.horizon
    held = horizon.received(version for history in view.state(type, key).histories for version in history)
    versions = sorted((one for one in held if horizon.admission(one) <= horizon.as_of), key=lambda one: one.position)
    found = zip(view.events([one.position for one in versions], type), versions, strict=True)
    return [pair for pair in found if all(getattr(pair[0].record, field) in key[field] for field in key)]


def own_time(record: Result | Repeat) -> int:
    """The earliest time that a result gives for itself, or the end of time if it gives none."""
    stated = (record.started_at, getattr(record, "logged_at", None), record.available_at, record.issued_at)
    return min(map(record_time, filter(None, stated)), default=END_OF_TIME)


def is_dated_before(moment: int, recorded_at: str) -> bool:
    """Whether a result's own time is before an event. Logs are often dated to the second, so that is the grain."""
    return moment // clocks.SECOND < record_time(recorded_at) // clocks.SECOND


def is_called(name: str, one: Variant) -> bool:
    """Whether a name or label selects a variant, by itself, so that no later result changes the answer."""
    typed = settings_typed(name, one.model, one.revision)
    if typed is None:
        return False
    return not typed or has_parts(one.variant, typed) or (typed == DEFAULT and one.variant is None)


class Names:
    """The names that some aliases give. The old name of a model still selects it, so an alias leads both ways."""

    def __init__(self, aliases: Iterable[Alias]) -> None:
        self._aliases: dict[str, list[Alias]] = defaultdict(list)
        for alias in aliases:
            self._aliases[alias.model].append(alias)
            self._aliases[alias.name].append(alias)
        self._found: dict[Variant, set[Variant]] = {}

    def selects(self, name: str, one: Variant) -> bool:
        """Whether a name or label selects any of a variant's names."""
        return any(is_called(name, each) for each in self.of(one))

    def of(self, one: Variant) -> set[Variant]:
        """All of a variant's names."""
        if one not in self._found:
            reached: set[Variant] = set()
            waiting = {one}
            while waiting:
                reached |= waiting
                waiting = {other for each in waiting for other in self._next_to(each)} - reached
            self._found[one] = reached
        return self._found[one]

    def _next_to(self, one: Variant) -> Iterable[Variant]:
        for alias in self._aliases.get(one.model, ()):
            if Variant.of(alias).covers(one):
                yield under_alias(alias, one)
            former = one._replace(model=alias.model)
            if Variant.of(alias).covers(former) and under_alias(alias, former) == one:
                yield former
