"""A task's fixes stand: they reach later runs that hold the same faulty item, until they are retracted."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from ledger.benchmarks.amendments.applied import applied_patches
from ledger.benchmarks.amendments.edits import Draft, append_drafts
from ledger.benchmarks.amendments.patches import Target
from ledger.benchmarks.records import Fix
from ledger.benchmarks.result import Patch, Result, group_of
from ledger.core import Appended, Ledger, State, View
from ledger.errors import LedgerError, listing, located
from ledger.projections import Version
from ledger.records import CLOCK_FIELDS, Event, timestamp


class HeldFix(Struct, frozen=True):
    """A fix that a view admits. `targets` is None once they are erased."""

    event: Event[Fix]
    version: Version
    targets: list[Target] | None

    @property
    def patch(self) -> Patch:
        return self.event.record.patch

    def targets_for(self, result: Result) -> list[Target]:
        fix = self.event.record
        return [target for target in self.targets or () if target.reaches(result, fix.group or fix.task)]


class Fixes:
    """The fixes of the tasks of some results, oldest first."""

    def __init__(self, view: View, results: Iterable[Result]) -> None:
        self._by_task: dict[str, list[HeldFix]] = defaultdict(list)
        leaves = {leaf for result in results for leaf in result.leaves}
        for event, version in view.state(Fix, task=leaves).found if leaves else ():
            targets = None
            with suppress(LedgerError):
                targets = msgspec.json.decode(view.artifact(event.record.targets), type=list[Target])
            self._by_task[event.record.task].append(HeldFix(event, version, targets))

    def __bool__(self) -> bool:
        return bool(self._by_task)

    def of(self, result: Result) -> list[HeldFix]:
        fixes = (fix for leaf in result.leaves for fix in self._by_task.get(leaf, ()))
        return sorted(fixes, key=lambda fix: fix.version.position)

    def named(self, patch: Patch) -> HeldFix | None:
        return next((fix for fix in self._by_task.get(patch.task or "", ()) if fix.patch == patch), None)

    def apply_to(self, draft: Draft) -> list[HeldFix]:
        """Give the draft each fix that it can take. It is flagged for the others wherever it is shown."""
        applied = []
        for fix in self.of(draft.result) if can_be_patched(draft.result) else ():
            had = len(draft.patches)
            with suppress(LedgerError):
                draft.apply(fix.patch, fix.targets_for(draft.result), fix.event.id)
            if len(draft.patches) > had:
                applied.append(fix)
        return applied

    def missed_by(self, view: View, result: Result) -> list[Patch]:
        draft = Draft(view, result)
        lacking = (fix for fix in self.of(result) if result.value is not None and not draft.has(fix.patch))
        return [fix.patch for fix in lacking if not fix.targets or _needs(draft, fix.targets_for(result))]


def on_tasks_or_groups(view: View, tasks: Collection[str]) -> State[Result]:
    """The results on these tasks, and on each task that has ever had one of them as a subtask."""
    groups = view.events((version.position for version in view.marked(Result, map(group_of, tasks))), Result)
    return view.state(Result, task={*tasks, *(event.record.task for event in groups)})


def can_be_patched(result: Result) -> bool:
    return result.samples == "complete"


def _needs(draft: Draft, targets: Sequence[Target]) -> bool:
    if not can_be_patched(draft.result):
        return any(draft.is_meant_by(target.change) for target in targets)
    try:
        return bool(draft.reached(targets))
    except LedgerError:
        # With an artifact erased, nothing shows that the patch does not apply.
        return True


def apply_fixes(book: Ledger, appended: Sequence[Appended]) -> tuple[list[Appended], list[str]]:
    """Amend the results that were just appended by their tasks' fixes, and give notes."""
    view = book.view()
    if "fix" not in view.types():
        return [], []
    new = [one.position for one in appended if one.new and one.type == "result" and one.operation != "retract"]
    arrived = [event.record for event in view.events(new, "result")]
    fixes = Fixes(view, arrived)
    if not fixes:
        return [], []
    current = (view.horizon.current(history) for history in view.histories(arrived).values())
    versions = [version for version in current if version and not version.withdraws]
    results = [event.record for event in view.events([version.position for version in versions], "result")]
    amended = _amend(book, fixes, zip(results, versions, strict=True))
    view = book.view()
    events = view.events([one.position for one in amended], "result")
    latest = {result.id: result for result in results} | {event.revises: event.record for event in events}
    notes = unamended_notes(list(zip(latest.values(), missed_fixes(view, list(latest.values())), strict=True)))
    if events:
        labels = [f"{event.record.label} ({event.code})" for event in events]
        notes.insert(0, f"Amended by a fix that stands for its task: {listing(labels, 5, '; ')}")
    return amended, notes


def _amend(book: Ledger, fixes: Fixes, results: Iterable[tuple[Result, Version]]) -> list[Appended]:
    drafts, view = {}, book.view()
    for result, version in results:
        draft = Draft(view, result)
        if applied := fixes.apply_to(draft):
            last = applied[-1].event
            links = {"code": last.record.fix, "reason": last.reason or f"the fix {last.id}", "source": result.source}
            drafts[draft] = links | _clock(result, version, applied)
    return append_drafts(book, drafts)


def _clock(result: Result, version: Version, fixes: Sequence[HeldFix]) -> dict[str, Any]:
    """The amended value could be known once both the run and its fixes were."""
    if result.available_at is None:
        return {}
    known = max(version.available, *(fix.version.available for fix in fixes))
    times = {"available_at": timestamp(known), "issued_at": timestamp(version.issued)}
    return times | {"basis": result.basis, "origin": result.origin}


def check_version(view: View, id: str) -> None:
    """The results follow a fix that is retracted, or that a correction brings back."""
    event, _ = view.find(id)
    if event.operation not in ("retract", "correct"):
        return
    fix, book = event.record, Ledger.of(view)
    near = on_tasks_or_groups(view, [fix.task]).found
    found = [(held.record, version) for held, version in near if fix.task in held.record.leaves]
    if event.operation == "correct":
        _amend(book, Fixes(view, (result for result, _ in found)), found)
        return
    drafts = [draft for result, _ in found if (draft := Draft(view, result)).has(fix.patch)]
    for draft in drafts:
        with located(draft.result.label):
            draft.undo(fix.patch)
    links = {"code": fix.fix, "reason": f"the fix was withdrawn: {event.reason}"}
    clock = {name: getattr(fix, name) for name in CLOCK_FIELDS if getattr(fix, name)}
    append_drafts(book, dict.fromkeys(drafts, links | clock))


def missed_fixes(view: View, results: Sequence[Result], *, unrecorded: bool = False) -> list[list[Patch]]:
    """For each result, the patches of its task that it needs and lacks.

    With `unrecorded`, also those from before a fix was a record, which takes a look at each of the tasks' results.
    """
    fixes = Fixes(view, results)
    missed = [fixes.missed_by(view, result) if fixes else [] for result in results]
    if not unrecorded and not any(result.claims for result in results):
        return missed
    applied = applied_patches(view, {result.task for result in results})
    for result, patches in zip(results, missed, strict=True):
        for one in applied.get((result.task, result.kind), ()):
            if result.claims and result.items_sha256 in one.digests:
                # A document's result has no items, but their digest shows that it has the patch.
                patches[:] = [patch for patch in patches if patch != one.patch]
            elif one.is_lacking_in(result) and (one.targets is None or _needs(Draft(view, result), one.targets)):
                patches.append(one.patch)
    return missed


def unamended_notes(missed: Sequence[tuple[Result, Sequence[Patch]]]) -> list[str]:
    labels: dict[tuple[str | None, str], list[str]] = defaultdict(list)
    for result, patches in missed:
        for patch in patches:
            labels[patch.task, patch.code].append(result.label)
    return [
        f"Not like for like: the amendment {code} of {task} is missing from {listing(names, 5, '; ')}. "
        f"Run `ledger amend --task {task}` with the same patch, which applies it or says what it lacks"
        for (task, code), names in labels.items()
    ]
