"""The logs of one run: a retry takes the place of its failed attempt, and an edit or a rescoring corrects the run.

A harness says which logs are of one run with `log_id`, and orders them with `logged_at`. So the same log has the last
word in whatever order they are imported.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import asdict, replace

from ledger.benchmarks.cells import grouped
from ledger.benchmarks.result import Result
from ledger.core import Appended, Ledger, View
from ledger.projections import Version
from ledger.records import CLOCK_FIELDS, Event, Fields, fields_of, record_time

_RETRIED = "a later attempt of the same run"
_EDITED = "the run's log was edited or scored again"
_place = attrgetter("model", "revision", "task", "protocol", "kind")


class _Edition(NamedTuple):
    """A stored version of a result."""

    event: Event[Result]
    version: Version

    @property
    def result(self) -> Result:
        return self.event.record

    @property
    def rank(self) -> tuple[int, bool]:
        return _rank(self.result, self.version.available)


def _rank(result: Result, otherwise: int = 0) -> tuple[int, bool]:
    """Logs are often dated to the second, and within one a success follows a failure."""
    return record_time(result.logged_at) if result.logged_at else otherwise, result.state == "ok"


def _run(result: Result) -> tuple[object, ...]:
    return result.log_id or result.run, *_place(result)


class Editions:
    """What the ledger holds of the runs that some arriving results belong to. They are all the results of one log."""

    def __init__(self, book: Ledger, arrived: Sequence[Result]) -> None:
        self._book = book
        self._logs = grouped((result for result in arrived if result.log_id), _run)
        self._facts = self._read(book.view())

    def _read(self, view: View) -> dict[tuple[object, ...], list[list[_Edition]]]:
        """By run, the history of each fact in which that run has the last word."""
        if not self._logs:
            return {}
        firsts = [log[0] for log in self._logs.values()]
        marked = view.marked(Result, {mark for one in firsts for mark in (str(one.log_id), one.model_on_task)})
        found = view.histories(event.record for event in view.events((one.position for one in marked), Result))
        live = ([version for version in history if not version.voided_by] for history in found.values())
        histories = sorted(filter(None, live), key=lambda history: history[0].fact)
        lasts = view.events([history[-1].position for history in histories], Result)
        facts: dict[tuple[object, ...], list[list[_Edition]]] = {}
        for history, last in zip(histories, lasts, strict=True):
            if _run(last.record) in self._logs:
                events = view.events([version.position for version in history], Result)
                facts.setdefault(_run(last.record), []).append(list(map(_Edition, events, history)))
        return facts

    def place(self, result: Result) -> Appended | None:
        """Put a result among the others that its run gave for its cell. None if the usual rules are to place it."""
        fact = self._facts and self._fact_of(result)
        if not fact:
            return None
        own = [one for one in fact if _run(one.result) == _run(result) and not one.version.withdraws]
        if not own:
            return None
        if same := _repeated(result, own, fact[-1]):
            return Appended.repeat(same.event)
        if _rank(result) < own[-1].rank:
            return self._place_earlier(result, own, fact)
        if result.displaces(own[-1].result) or (result.state != "ok" and own[-1].result.state == "ok"):
            return None
        return self._book.append(_revision(result, fact[-1], own[-1]))

    def _fact_of(self, result: Result) -> list[_Edition] | None:
        """The cell's holder or a rerun, whichever the run is. One that stands comes before one that was withdrawn."""
        cell = self._cell(result)
        facts = [fact for fact in self._facts.get(_run(result), ()) if result.log_id and fact[-1].result.cell == cell]
        facts = [fact for fact in facts if not (fact[-1].version.withdraws and fact[-1].result.rerun)]
        return min(facts, key=lambda fact: (fact[-1].version.withdraws, bool(fact[-1].result.rerun)), default=None)

    def _place_earlier(self, result: Result, own: list[_Edition], fact: list[_Edition]) -> Appended:
        """It fills in the time before the later logs. Where its clock leaves no such time, only its file is kept."""
        later = [one for one in own if one.rank > _rank(result)]
        is_shared = any(_run(one.result) != _run(result) for one in fact)
        taken = {one.version.issued for one in fact}
        moment = record_time(result.available_at) if result.available_at else None
        if is_shared or moment is None or moment in taken or moment > later[0].version.issued:
            return Appended.repeat(later[0].event)
        line = fields_of(replace(result, rerun=later[0].result.rerun)) | {"reason": _EDITED}
        return self._book.append([line], vintages=True)[0]

    def retract_outdated(self, appended: Sequence[Appended]) -> list[Appended]:
        """Withdraw what a later log of the run no longer has, such as a failure or a replaced scorer."""
        if not self._facts:
            return []
        given, is_new = {one.id for one in appended}, any(one.new for one in appended)
        lines = []
        for run, facts in self._read(self._book.view()).items():
            log, before = self._logs[run], self._facts.get(run, [])
            cells, newest = set(map(self._cell, log)), max(map(_rank, log))
            stood = {fact[-1].version.fact for fact in before if not fact[-1].version.withdraws}
            held = [one for fact in before for one in fact if one.result.log_id == log[0].log_id]
            for last, retraction in map(_ending, facts):
                if retraction and not is_new:
                    continue
                if not retraction and last.version.fact not in stood:
                    # The log that has just arrived can itself be the earlier one.
                    later = [one.result for one in held if one.rank > newest and not one.version.withdraws]
                elif last.event.id not in given and (last.result.cell not in cells or last.result.state != "ok"):
                    later = [one for one in log if _rank(one) > last.rank and _comes_before(one, retraction)]
                else:
                    continue
                # A failure never takes the place of a value.
                if later := [one for one in later if one.state == "ok" or last.result.state != "ok"]:
                    lines.append(_retraction(last, min(later, key=_rank)))
        return self._book.append(lines)

    def _cell(self, result: Result) -> tuple[object, ...]:
        return replace(result, provider=result.provider or self._book.provider).cell


def _ending(fact: list[_Edition]) -> tuple[_Edition, _Edition | None]:
    """A fact's last value, and the retraction that follows it, if any."""
    last = max((at for at, one in enumerate(fact) if not one.version.withdraws), default=0)
    return fact[last], next(iter(fact[last + 1 :]), None)


def _comes_before(result: Result, retraction: _Edition | None) -> bool:
    """A log between two others shows that the first was outdated sooner than the last had shown."""
    if retraction is None:
        return True
    return result.available_at is not None and record_time(result.available_at) < retraction.version.issued


def _repeated(result: Result, own: list[_Edition], last: _Edition) -> _Edition | None:
    """The version that says it already. A later log that says nothing new never undoes what a person did since."""
    by_hand = last.event.revises is not None and last.result.source is None
    from_logs = [one for one in own if one.result.source and one.event.operation != "amend"]
    candidates = [one for one in own if one.rank == _rank(result)] + (from_logs[-1:] if by_hand else [])
    return next((one for one in candidates if result.repeats(one.result)), None)


def _revision(result: Result, last: _Edition, before: _Edition) -> Fields:
    if _rank(result) == before.rank:
        # The log has changed and does not say when.
        result = replace(result, **dict.fromkeys(CLOCK_FIELDS))
    # Every field is named, so that none is inherited.
    fields = fields_of(asdict(replace(result, rerun=last.result.rerun, provider=last.result.provider)))
    operation = "correct" if before.result.state == "ok" else "supersede"
    return fields | {"type": "result", "operation": operation, "revises": last.event.id, "reason": _reason(before)}


def _retraction(outdated: _Edition, successor: Result) -> Fields:
    said = {name: getattr(successor, name) for name in (*CLOCK_FIELDS, "source")}
    return said | {"operation": "retract", "revises": outdated.event.id, "reason": _reason(outdated)}


def _reason(replaced: _Edition) -> str:
    return _EDITED if replaced.result.state == "ok" else _RETRIED
