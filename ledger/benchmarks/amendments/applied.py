"""The patches that a task's results show. Those of release 0.1.0 have no `fix`, and are known only in this way."""

from collections import defaultdict
from functools import cached_property

import msgspec

from ledger.benchmarks.amendments.edits import Draft
from ledger.benchmarks.amendments.patches import Change, Target
from ledger.benchmarks.amendments.targets import targets_of
from ledger.benchmarks.records import Fix
from ledger.benchmarks.result import Patch, Result, patched_on
from ledger.core import View
from ledger.errors import LedgerError


class AppliedPatch:
    """A task's patch, with the results that have it."""

    def __init__(self, view: View, patch: Patch, holders: list[Result], *, is_fix: bool) -> None:
        self._view, self.patch, self._holders, self._is_fix = view, patch, holders, is_fix
        self.digests = {holder.items_sha256 for holder in holders}

    def is_lacking_in(self, result: Result) -> bool:
        """Whether the result lacks it, and no fix says whether it should."""
        has_it = any(held.artifact == self.patch.artifact for held in result.patches)
        return not (self._is_fix or has_it or result.value is None)

    @cached_property
    def targets(self) -> list[Target] | None:
        """The items that it meant in those results, or None if that cannot be told."""
        drafts = [Draft(self._view, holder).unpatched() for holder in self._holders]
        try:
            changes = msgspec.json.decode(self._view.artifact(self.patch.artifact), type=list[Change])
            meant = (change for change in changes if any(draft.is_meant_by(change) for draft in drafts))
            each = (targets_of([change], change.subtask or self.patch.task or "", drafts) for change in meant)
            return [target for targets in each for target in targets]
        except LedgerError:
            return None


def applied_patches(view: View, tasks: set[str]) -> dict[tuple[str, str], list[AppliedPatch]]:
    """The patches of these tasks, by task and kind of result."""
    patched = view.events((one.position for one in view.marked(Result, map(patched_on, tasks))), Result)
    histories = sorted(view.histories(event.record for event in patched).values(), key=lambda each: each[0].fact)
    later = [version.position for history in histories for version in history[1:] if view.horizon.admits(version)]
    holders: dict[tuple[str, str, Patch], list[Result]] = defaultdict(list)
    for result in (event.record for event in view.events(later, "result")):
        for patch in (patch for patch in result.patches if patch.task):
            holders[result.task, result.kind, patch].append(result)
    fixes = _every_fix(view) if holders else []
    applied = defaultdict(list)
    for (task, kind, patch), results in holders.items():
        # A group's patch is split by subtask, so it is known by its code.
        is_fix = any(fix.patch == patch or (fix.group, fix.fix) == (patch.task, patch.code) for fix in fixes)
        applied[task, kind].append(AppliedPatch(view, patch, results, is_fix=is_fix))
    return applied


def _every_fix(view: View) -> list[Fix]:
    """The withdrawn ones too."""
    versions = (version for history in view.state(Fix).histories for version in history)
    return [event.record for event in view.events((one.position for one in versions if view.horizon.admits(one)), Fix)]
