"""The rules that a hub had set for its targets by one version of tasks.json. No later version has a say in them."""

from collections.abc import Sequence

from msgspec.structs import replace

from ledger import BadUsage, Task
from ledger.kit import written

from .cases import ROUND_FIELD, Cases, is_scenario
from .config import Round, Tasks, targets_in


class Declarations:
    def __init__(self, cases: Cases, zone: str) -> None:
        self._cases, self._zone = cases, zone if _is_zone(zone) else None
        self._by_version: list[dict[str, Task]] = []

    def at(self, version: int) -> list[Task]:
        """The targets of one of `cases.versions` and of those before it: one that is dropped keeps its forecasts."""
        for tasks in self._cases.versions[len(self._by_version) : version + 1]:
            before = self._by_version[-1] if self._by_version else {}
            self._by_version.append(before | self._declared_by(tasks, before))
        return list(self._by_version[version].values()) if version >= 0 else []

    def _declared_by(self, tasks: Tasks, before: dict[str, Task]) -> dict[str, Task]:
        declared = {}
        for name, target in targets_in(tasks.rounds).items():
            rounds = [round_ for round_ in tasks.rounds if name in round_.targets]
            earlier = before.get(name) or Task(task=name)
            # A round that is no longer listed keeps its forecasts too.
            fields = (*(round_.variable or ROUND_FIELD for round_ in rounds), *earlier.round_fields)
            deadlines = (earlier.deadlines or {}) | self._deadlines(rounds)
            declared[name] = replace(
                self._cases.declaration(name),
                # Only a round that no task id names has the ROUND_FIELD, but it may have the others too.
                round_fields=tuple(sorted(dict.fromkeys(fields), key=lambda field: field != ROUND_FIELD)),
                deadlines=dict(sorted(deadlines.items())) or None,
                zone=self._zone,
                scenario_fields=tuple(dict.fromkeys((*filter(is_scenario, target.values), *earlier.scenario_fields))),
                quantile_levels=tuple(target.required_levels),
                categories=tuple(target.ordinal_categories) or earlier.categories,
            )
        return declared

    def _deadlines(self, rounds: Sequence[Round]) -> dict[str, str]:
        due = {name: round_.deadline(name, {}, self._zone or "UTC") for round_ in rounds for name in round_.ids}
        return {name: deadline for name, deadline in due.items() if deadline}


def _is_zone(name: str) -> bool:
    try:
        written("2000-01-01T12:00", name)
    except BadUsage:
        return False
    return True
