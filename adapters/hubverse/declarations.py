"""The rules that a hub had set for its targets by one version of tasks.json. No later version has a say in them."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ledger import Task
from ledger.kit import record_time

from .cases import ROUND_FIELD, Cases, is_scenario
from .config import Round, Tasks, end_of, targets_in


class Edition(NamedTuple):
    """When a version of tasks.json came, and the hub's time zone then."""

    time: int
    zone: str | None


class Declarations:
    """`editions` go with `cases.versions`."""

    def __init__(self, cases: Cases, editions: Sequence[Edition]) -> None:
        self._cases, self._editions = cases, editions
        self._by_version: list[dict[str, Task]] = []

    def at(self, version: int) -> list[Task]:
        """The targets of one version and of those before it, since a target that is dropped keeps its forecasts."""
        for at in range(len(self._by_version), version + 1):
            before = self._by_version[-1] if at else {}
            self._by_version.append(before | self._declared_by(self._cases.versions[at], self._editions[at], before))
        return list(self._by_version[version].values()) if version >= 0 else []

    def _declared_by(self, tasks: Tasks, edition: Edition, before: dict[str, Task]) -> dict[str, Task]:
        declared = {}
        for name, target in targets_in(tasks.rounds).items():
            rounds = [round_ for round_ in tasks.rounds if name in round_.targets]
            earlier = before.get(name) or Task(task=name)
            # A round that is no longer listed keeps its forecasts too.
            fields = (*(round_.variable or ROUND_FIELD for round_ in rounds), *earlier.round_fields)
            deadlines = _deadlines(rounds, edition, earlier.deadlines or {})
            declared[name] = replace(
                self._cases.declaration(name),
                # Only a round that no task id names has the ROUND_FIELD, but it may have the others too.
                round_fields=tuple(sorted(dict.fromkeys(fields), key=lambda field: field != ROUND_FIELD)),
                deadlines=dict(sorted(deadlines.items())) or None,
                zone=edition.zone,
                scenario_fields=tuple(dict.fromkeys((*filter(is_scenario, target.values), *earlier.scenario_fields))),
                quantile_levels=tuple(target.required_levels),
                categories=tuple(target.ordinal_categories) or earlier.categories,
            )
        return declared


def _deadlines(rounds: Sequence[Round], edition: Edition, earlier: dict[str, str]) -> dict[str, str]:
    """A round keeps its deadline unless the new one is still to come.

    One rule serves many rounds, so a new season's rule would otherwise change who was on time in the last.
    """
    deadlines = dict(earlier)
    # Of two rounds with one id, a file is read under the first.
    listed = {name: round_.last_day(name, {}) for round_ in reversed(rounds) for name in round_.ids}
    for name, day in listed.items():
        if day and day != earlier.get(name):
            end = end_of(day, edition.zone or "UTC") or day
            if name not in earlier or record_time(end) >= edition.time:
                deadlines[name] = day
    return deadlines
