"""Files of results that were overwritten or deleted together, as by one commit.

A cell that they change is revised, and a result that no file gives any more is retracted. These events have a `code`
of their own, by which they are told from what a person decided.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from operator import attrgetter

from msgspec.structs import asdict, replace

from ledger.benchmarks.amendments.fixes import apply_fixes
from ledger.benchmarks.cells import grouped
from ledger.benchmarks.result import Result
from ledger.core import Appended, Ledger
from ledger.records import CLOCK_FIELDS, Event, Fields, fields_of, key_of, record_time

OVERWRITTEN, REMOVED = "overwritten", "removed"
_REASONS = {OVERWRITTEN: "its file was changed", REMOVED: "no file gives it any more"}
_Fact = list[Event[Result]]
_weights = attrgetter("model", "revision")
_LEADING_FIELDS = ("model", "task", "metric", "filter", "revision")


def _said(fact: _Fact) -> Event[Result] | None:
    """What files last said of a fact, under any edits by hand. None if that was withdrawn, and not by hand."""
    for event in reversed(fact):
        if event.operation == "retract" and (event.code or event.record.source or event.record.depends_on):
            return None
        if event.record.source and event.operation != "amend":
            return event
    return None


def _says(fact: _Fact, result: Result) -> bool:
    said = _said(fact)
    return said is not None and result.repeats(said.record)


def _last_said(fact: _Fact, fingerprint: str) -> bool:
    said = _said(fact)
    return said is not None and said.record.fingerprint() == fingerprint


def _is_removed(fact: _Fact) -> bool:
    return bool(fact) and fact[-1].code == REMOVED


def _stands(fact: _Fact) -> bool:
    return bool(fact) and fact[-1].operation != "retract"


class Overwrite:
    """One such change, inside a transaction. `clock` says when it was made, and is empty for now.

    `before` has the positions of the results that the files gave, and `arriving` is all that they give now.
    `is_given` says whether some file that is not, or no longer, part of the change gives the version at a position.
    """

    def __init__(
        self,
        book: Ledger,
        before: Iterable[int],
        arriving: Iterable[Result],
        is_given: Callable[[int], bool],
        clock: Fields,
    ) -> None:
        self._book, self._is_given = book, is_given
        self._clock = dict.fromkeys(CLOCK_FIELDS) | clock
        view = book.view()
        # The change that brings a ledger's first results, which is often a whole archive, can overwrite none.
        self._is_first = "result" not in view.types()
        events = view.events(sorted(set(before)))
        self._others = [event for event in events if not isinstance(event.record, Result)]
        olds = {event.record.fingerprint(): event.record for event in events if isinstance(event.record, Result)}
        self._unchanged = olds.keys() & map(Result.fingerprint, arriving) if olds else set()
        self._gone: dict[str, Result] = {mark: old for mark, old in olds.items() if mark not in self._unchanged}
        self._cells = {old.cell for old in self._gone.values()}

    def revise(self, results: Sequence[Result], source: str) -> list[Appended]:
        """Place those of one file's results that the usual rules would take for reruns, or for repeats of the past."""
        if self._is_first:
            return []
        view, appended = self._book.view(), []
        provider = view.provider
        results = [replace(result, source=source, provider=result.provider or provider) for result in results]
        if not (holders := view.histories(results)):
            return []
        contested = [one for one in results if holders.get(key_of(one)) and one.fingerprint() not in self._unchanged]
        reruns = view.histories(map(Result.set_aside, contested))
        for result in contested:
            was_revised = len(holders[key_of(result)]) > 1 or len(reruns.get(key_of(result.set_aside()), ())) > 1
            if was_revised or result.cell in self._cells:
                appended += self._place(result)
        return self._with_fixes(appended)

    def _place(self, result: Result) -> list[Appended]:
        holder, beside = self._fact(result), self._fact(result.set_aside())
        if not holder or _says(holder, result):
            return []
        if _is_removed(holder) or self._is_gone(holder):
            return self._take_cell(result, holder)
        was_held = any(result.repeats(event.record) for event in holder)
        is_back = _is_removed(beside) or (was_held and any(event.code == OVERWRITTEN for event in holder))
        return self._put(result.set_aside(), beside) if is_back and not _says(beside, result) else []

    def withdraw(self) -> list[Appended]:
        """Once the files' results are in, retract what is no longer given. A cell goes to another file's result."""
        appended = []
        for marks in grouped(self._gone, lambda mark: _weights(self._gone[mark])).values():
            places = zip(marks, self._places([self._gone[mark] for mark in marks]), strict=True)
            lost = [(mark, *both) for mark, both in places if not self._is_still_given(mark, both)]
            appended += self._remove([beside for mark, _, beside in lost if _last_said(beside, mark)])
            appended += self._vacate([held for mark, held, _ in lost if _stands(held) and _last_said(held, mark)])
        others = self._facts([event.record for event in self._others if not self._is_given(event.position)])
        return self._with_fixes(appended) + self._remove(others)

    def restore(self, ids: Iterable[str]) -> list[Appended]:
        """Bring back those of a file's other records, such as contrasts, that went when it did."""
        facts = [self._fact(self._book.view().find(id)[0].record) for id in ids]
        links = self._clock | {"code": OVERWRITTEN, "reason": _REASONS[OVERWRITTEN]}
        return self._book.append([links | {"revises": fact[-1].id} for fact in facts if _is_removed(fact)])

    def _vacate(self, holders: list[_Fact]) -> list[Appended]:
        """They are all of one model and revision."""
        if not holders:
            return []
        held = [holder[-1].record for holder in holders]
        where = {name: {getattr(one, name) for one in held} for name in _LEADING_FIELDS}
        waiting = [result for result in self._book.view().state(Result, where) if result.rerun]
        reruns = grouped(self._facts(waiting), lambda fact: fact[-1].record.cell)
        appended, emptied = [], []
        for holder in holders:
            events = (event for fact in (*reruns.get(holder[-1].record.cell, ()), holder) for event in reversed(fact))
            if heir := next((event for event in events if self._is_given(event.position)), None):
                appended += self._take_cell(replace(heir.record, id=None, rerun=None, **self._clock), holder)
            else:
                emptied.append(holder)
        return appended + self._remove(emptied)

    def _take_cell(self, result: Result, holder: _Fact) -> list[Appended]:
        beside = self._fact(result.set_aside())
        return self._put(result, holder) + self._remove([beside] if _says(beside, result) else [])

    def _fact(self, result: Result) -> _Fact:
        return self._facts([result])[0]

    def _facts(self, results: Sequence[Result]) -> list[_Fact]:
        view = self._book.view()
        histories = view.histories(results)
        owns = (histories.get(key_of(result), ()) for result in results) if histories else [()] * len(results)
        live = [[version.position for version in own if not version.voided_by] for own in owns]
        events = iter(view.events(chain.from_iterable(live)))
        return [list(islice(events, len(own))) for own in live]

    def _places(self, results: Sequence[Result]) -> list[tuple[_Fact, _Fact]]:
        """Each one's cell, and its place beside that. A result can have been in both."""
        holders = self._facts([replace(result, rerun=None) for result in results])
        return list(zip(holders, self._facts([result.set_aside() for result in results]), strict=True))

    def _is_gone(self, fact: _Fact) -> bool:
        said = _said(fact)
        if said is None or (mark := said.record.fingerprint()) not in self._gone:
            return False
        return not self._is_still_given(mark, *self._places([said.record]))

    def _is_still_given(self, mark: str, places: Iterable[_Fact]) -> bool:
        events = chain.from_iterable(places)
        return any(self._is_given(event.position) and event.record.fingerprint() == mark for event in events)

    def _put(self, result: Result, fact: _Fact) -> list[Appended]:
        if not fact:
            return [self._book.append(result)]
        last, version = self._book.view().find(fact[-1].id)
        if result.available_at and record_time(result.available_at) <= version.available:
            result = replace(result, **self._clock)
        appended = []
        if result.is_placeholder and not last.record.is_placeholder:
            # A placeholder can only follow a result that was withdrawn.
            appended = self._remove([fact])
        operation = "correct" if _stands(fact) and not appended else "supersede"
        links = {"operation": operation, "code": OVERWRITTEN, "reason": _REASONS[OVERWRITTEN]}
        links["revises"] = appended[0].id if appended else last.id
        # Every field is named, so that none is inherited.
        return [*appended, self._book.append(fields_of(asdict(result)) | {"type": "result"} | links)]

    def _remove(self, facts: Sequence[_Fact]) -> list[Appended]:
        links = self._clock | {"operation": "retract", "code": REMOVED, "reason": _REASONS[REMOVED]}
        lines = [links | {"revises": fact[-1].id} for fact in facts if _stands(fact)]
        return self._book.append(lines, anew=True) if lines else []

    def _with_fixes(self, appended: list[Appended]) -> list[Appended]:
        return appended + apply_fixes(self._book, appended)[0] if appended else []
