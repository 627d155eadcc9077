"""The runs of a view: which results each one gave, when it was, and which of them a typed name selects.

A run is made of logs. A log keeps one identity through retries, edits and renamings, and belongs to one run.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ledger.benchmarks.models import Models
from ledger.benchmarks.records import Document, Repeat
from ledger.benchmarks.result import Result
from ledger.benchmarks.variants import Variant
from ledger.bulk import collector_paused
from ledger.core import View
from ledger.errors import Refused, listing, suggestion
from ledger.projections import Version
from ledger.records import Event, clocks, record_time

LATEST, PREVIOUS = "latest", "previous"
Claimant = Result | Repeat | Document


def log_of(record: Claimant) -> str | None:
    """What a log is known by, whatever its run is called."""
    return record.run if isinstance(record, Document) else record.log_id or record.log_run or record.run


class _Claim(NamedTuple):
    """A record's word that a log belongs to a run."""

    record: Claimant
    version: Version

    @property
    def started(self) -> int | None:
        moment = getattr(self.record, "started_at", None)
        return record_time(moment) if moment else None


class _Log:
    """One model's last result in each cell of one log."""

    def __init__(self, id: str) -> None:
        self.id = id
        self.claims: list[_Claim] = []
        self.last: dict[object, Event[Result]] = {}

    @cached_property
    def given_names(self) -> list[str]:
        """Those that people gave it, in order. A correction repeats the name that its result had, and gives none."""
        claims = sorted(self.claims, key=lambda claim: claim.version.position)
        return list(dict.fromkeys(str(claim.record.run) for claim in claims if getattr(claim.record, "log_run", None)))

    @property
    def own_name(self) -> str:
        """That of the first attempt."""
        first = min(self.claims, key=lambda claim: (claim.started is None, claim.started or 0, claim.version.position))
        return str(first.record.run)

    @cached_property
    def time(self) -> int:
        starts = [start for claim in self.claims if (start := claim.started) is not None]
        return min(starts or [claim.version.available for claim in self.claims])

    def take(self, event: Event[Result]) -> None:
        """An earlier attempt that is imported later does not have the last word."""
        held = self.last.get(event.record.cell)
        if held is None or event.revises == held.id or _logged(event.record) >= _logged(held.record):
            self.last[event.record.cell] = event

    def follow(self, event: Event[Result], cell: object) -> None:
        """Apply a revision of one of its results. What another log says of its own run changes nothing here."""
        result = event.record
        if cell not in self.last or self.last[cell].id != event.revises or event.operation == "supersede":
            return
        if result.source and log_of(result) != self.id:
            return
        if event.operation != "retract":
            self.last[cell] = event
        elif not result.depends_on:
            del self.last[cell]


def _logged(result: Result) -> int:
    return record_time(result.logged_at) if result.logged_at else 0


class Run:
    """One run. `events` are its own last results, whether or not they hold their cells, and `time` is its start."""

    def __init__(self, name: str, logs: list[_Log], models: Models) -> None:
        logs = sorted(logs, key=lambda log: log.time)
        self.name, self.time, self._logs, self._models = name, logs[0].time, logs, models
        self.events = list({cell: event for log in logs for cell, event in log.last.items()}.values())
        self._claims = [claim for log in logs for claim in log.claims]
        self.former_names = {log.id for log in logs} | {str(claim.record.run) for claim in self._claims}

    def part_named(self, name: str) -> "Run":
        """What a former name stands for: where a person has joined runs, only the logs that had that name."""
        logs = [log for log in self._logs if any(name in (claim.record.run, log.id) for claim in log.claims)]
        is_part = len(logs) < len(self._logs) and any(log.given_names for log in logs)
        return Run(name, logs, self._models) if is_part else self

    @property
    def time_text(self) -> str:
        """Its start, to the second."""
        return clocks.shortest(self.time - self.time % clocks.SECOND)

    @cached_property
    def order(self) -> tuple[int, int, int]:
        """Starts are often dated to the second. Within one, the run that ended first comes first."""
        logged = (_logged(claim.record) for claim in self._claims if isinstance(claim.record, Result))
        return self.time, max(logged, default=self.time), min(claim.version.position for claim in self._claims)

    @property
    def harnesses(self) -> list[str]:
        """The tools that ran it."""
        return sorted({name for claim in self._claims if (name := getattr(claim.record, "harness", None))})

    @cached_property
    def results(self) -> list[Result]:
        """Its results under the view's names."""
        return [self._models.renamed(event.record) for event in self.events]

    def has_model(self, names: Iterable[str]) -> bool:
        """Whether any of these names or labels selects a model of this run."""
        variants = {Variant.of(event.record) for event in self.events}
        return any(self._models.is_named(name, variant) for name in names for variant in variants)


def series_of(result: Result) -> object:
    """What is run again each night, at any revision."""
    return result.model, result.variant, result.task, result.kind


_Likeness = Callable[[Result], object]
# How an earlier run can resemble a later one, closest first.
_LIKENESSES: tuple[_Likeness, ...] = (
    series_of,
    lambda result: (result.model, result.task, result.kind),
    lambda result: (result.task, result.kind),
    lambda result: None,
)


class Runs:
    """Every run that a view admits, oldest first."""

    @collector_paused()
    def __init__(self, view: View, models: Models) -> None:
        self._named = {name: Run(name, logs, models) for name, logs in _by_name(_logs(view, models)).items()}
        self.all = sorted((run for run in self._named.values() if run.events), key=lambda run: run.order)
        self._models = models

    def find(self, name: str, of_models: Sequence[str] = (), before: Run | None = None) -> Run:
        """The run with this name, former name or unique prefix.

        `latest` is the newest run of `of_models`, or of any. `previous` is the one that precedes `before`, or `latest`.
        """
        if name in self._named:
            return self._named[name]
        if name not in (LATEST, PREVIOUS):
            return self._by_part(name)
        among = [run for run in self.all if not of_models or run.has_model(of_models)]
        if not among:
            whose = f" of {listing(of_models)}" if of_models else ""
            raise Refused(" ".join([f"this view has no run{whose}.", *self._models.results().notes]))
        return among[-1] if name == LATEST else _previous(before or among[-1], among)

    def _by_part(self, name: str) -> Run:
        found = [run.part_named(name) for run in self.all if name in run.former_names]
        found = found or [run for run in self.all if name and run.name.startswith(name)]
        if len(found) > 1:
            raise Refused(f"{name!r} could mean several runs: name one of {listing([run.name for run in found])}")
        if not found:
            raise Refused(f"this view has no run {name!r}. {suggestion(name, sorted(self._named))}")
        return found[0]


def last_before(run: Run, among: list[Run], likeness: _Likeness) -> Run | None:
    """The last earlier run that has a result like one of this run's."""
    ours = set(map(likeness, run.results))
    earlier = (other for other in reversed(among) if other.order < run.order)
    return next((other for other in earlier if not ours.isdisjoint(map(likeness, other.results))), None)


def _previous(run: Run, among: list[Run]) -> Run:
    for likeness in _LIKENESSES:
        if found := last_before(run, among, likeness):
            return found
    raise Refused(f"no run comes before {run.name}, so there is no previous one. `ledger runs DB` lists them")


def _by_name(logs: list[_Log]) -> dict[str, list[_Log]]:
    """A name that is given to just the logs of a named run renames it. No other name takes a log out of such a run.

    A folder can hold earlier jobs' logs beside today's, and those must neither join today's run nor leave their own.
    """
    given, by_name = defaultdict(list), defaultdict(list)
    for log in logs:
        for name in log.given_names:
            given[name].append(log)
    for log in logs:
        names = [name for name in log.given_names if given[name] == given[log.given_names[0]]]
        by_name[names[-1] if names else log.own_name].append(log)
    return by_name


def _logs(view: View, models: Models) -> list[_Log]:
    """Replay the results in their order of arrival, giving each to the logs that claim it."""
    repeats, listed = defaultdict(list), defaultdict(list)
    for event, version in view.state(Repeat).found:
        for id in event.record.depends_on:
            repeats[id].append(_Claim(event.record, version))
    documents = {event.record.run: _Claim(event.record, version) for event, version in view.state(Document).found}
    for claim in documents.values():
        for fingerprint in getattr(claim.record, "results", ()):
            listed[fingerprint].append(claim)
    logs: dict[tuple[str, str], _Log] = {(run, ""): _Log(run) for run in documents}
    for run, claim in documents.items():
        logs[run, ""].claims.append(claim)
    holders: dict[str | None, list[tuple[_Log, object]]] = defaultdict(list)
    for event, version in _history(view, models):
        result = event.record
        for log, cell in holders.get(event.revises, ()):
            log.follow(event, cell)
            # A log that did not follow this revision follows none of its revisions either.
            if log.last.get(cell) is event:
                holders[event.id].append((log, cell))
        if event.operation == "retract":
            continue
        claims = [*repeats.get(event.id, ()), *(listed.get(result.fingerprint(), ()) if listed else ())]
        # A document lists its own results.
        if result.run and not (result.run in documents and listed):
            claims.append(_Claim(result, version))
        for claim in claims:
            key = str(log_of(claim.record)), "" if isinstance(claim.record, Document) else result.model
            log = logs.get(key) or logs.setdefault(key, _Log(key[0]))
            log.claims.append(claim)
            log.take(event)
            holders[event.id].append((log, result.cell))
    return list(logs.values())


def _history(view: View, models: Models) -> list[tuple[Event[Result], Version]]:
    state = models.results()
    admitted = (version for history in state.histories for version in history if view.horizon.admits(version))
    versions = sorted(admitted, key=lambda version: version.position)
    # The current ones are read anyway.
    events = {event.position: event for event, _ in state.found}
    earlier = view.events([version.position for version in versions if version.position not in events], Result)
    events |= {event.position: event for event in earlier}
    return [(events[version.position], version) for version in versions]
