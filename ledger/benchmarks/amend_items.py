"""Amendments: a coded patch of items. The base items stay, and the values come from them plus the patch."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ledger.benchmarks.amendments.edits import Draft, NoScore, append_drafts
from ledger.benchmarks.amendments.fixes import Fixes, HeldFix, can_be_patched, on_tasks_or_groups
from ledger.benchmarks.amendments.patches import Change, Target
from ledger.benchmarks.amendments.targets import give_scores, targets_of
from ledger.benchmarks.cells import grouped, held_cells
from ledger.benchmarks.records import Fix
from ledger.benchmarks.result import Patch, Result, metric_label
from ledger.core import Appended, Ledger, View
from ledger.errors import BadUsage, Refused, listing, located, suggestion
from ledger.options import anywhere
from ledger.records import canonical_json, converted, fields_of
from ledger.store import digest_of

# Results that agree in these are of one run, and may share items.
_run = attrgetter("model", "revision", "variant", "run", "metric", "filter", "protocol", "kind")


@anywhere
def amend_items(
    book: Ledger,
    patch: str | os.PathLike[str] | Iterable[Mapping[str, Any]] = (),
    *,
    id: str | None = None,
    task: str | None = None,
    drop: Iterable[str] = (),
    code: str,
    reason: str,
    dry_run: bool = False,
    list_fixes: bool = False,
    **clock: Any,
) -> list[Appended]:
    """Patch the items of the result `id`, or of every result on `task`, and of the groups that hold those items.

    `patch` is a table's path or its rows, and `drop` names more items to drop. A task's patch is also recorded as a
    `fix`, which reaches later runs until it is retracted. Gives an entry for each result that has the patch,
    after one for each fix if `list_fixes`.
    """
    if (id is None) == (task is None):
        raise BadUsage("name either one result's id, or --task for every model on a task")
    changes = _changes(patch) + [Change(item, drop=True) for item in drop]
    if not changes:
        raise BadUsage("the patch is empty: give --patch FILE or --drop ITEM")
    with book.transaction(dry_run=dry_run, create=False):
        view = book.view()
        named, related = _drafts(view, id, task)
        drafts, fixes = named + related, Fixes(view, (draft.result for draft in named + related))
        parts: list[tuple[Patch, list[Target], Appended | None]] = []
        for leaf, rows in _parts(changes, named):
            content = canonical_json(rows)
            part = Patch(code, book.put_artifact(content), sha256(content).hexdigest(), task and leaf)
            held = fixes.named(part)
            targets = _settled_targets(held) or targets_of(_separate(rows), leaf, _first_given(part, changes, named))
            give_scores(targets, part, drafts)
            # A score beside a gold label is only for the runs that are here.
            if any(row.relabels for row in rows):
                targets = [target for target in targets if target.change.score is None]
            fix = Appended.repeat(held.event) if held else None
            if task and not fix:
                fix = _record_fix(book, part, targets, task, {"reason": reason} | clock)
            parts.append((part, targets, fix))
        done = [draft for draft in drafts if any(draft.has(part) for part, _, _ in parts)]
        for draft in drafts:
            if draft.given:
                fixes.apply_to(draft)
            for part, targets, fix in parts:
                with located(draft.result.label), suppress(NoScore):
                    draft.apply(part, _within(task, draft, targets), fix.id if fix else None)
        links = {"code": code, "reason": reason} | clock
        repeats = [Appended.repeat(view.find(draft.result.id or "")[0]) for draft in done if not draft.is_changed]
        amended = append_drafts(book, {draft: links for draft in drafts if draft.is_changed})
        return [fix for _, _, fix in parts if fix and list_fixes] + amended + repeats


def _settled_targets(fix: HeldFix | None) -> list[Target]:
    """The items that a fix recorded, unless importing their logs again may since have told more of them."""
    targets = fix.targets or [] if fix else []
    return [] if any(target.item.content.unordered for target in targets) else targets


def _first_given(part: Patch, changes: Sequence[Change], named: list[Draft]) -> list[Draft]:
    """A patch that some results have means what it meant there. Release 0.1.0 did not split it in parts."""
    whole = replace(part, artifact=digest_of(canonical_json(changes)), task=None)
    return [draft.unpatched() for draft in named if draft.has(part) or draft.has(whole)] or named


def _within(task: str | None, draft: Draft, targets: list[Target]) -> list[Target]:
    return [target for target in targets if task is None or target.reaches(draft.result, task)]


def _record_fix(book: Ledger, patch: Patch, targets: list[Target], task: str, said: dict[str, Any]) -> Appended:
    fix = Fix(
        task=patch.task or task,
        fix=patch.code,
        artifact=patch.artifact,
        sha256=patch.sha256,
        targets=book.put_artifact(canonical_json(targets)),
        group=None if patch.task == task else task,
    )
    if withdrawal := book.view().state(Fix, task=fix.task, fix=fix.fix, artifact=fix.artifact).last_id():
        said = said | {"operation": "amend", "code": patch.code, "revises": withdrawal}
    return book.append(fields_of(fix) | said, anew=True)


@anywhere
def unamended_notes(view: View, task: str) -> list[str]:
    """What a reader of a task's results is told, such as which of them its fixes could not reach."""
    return held_cells(view, {"task": task})[2]


def _changes(patch: str | os.PathLike[str] | Iterable[Mapping[str, Any]]) -> list[Change]:
    if isinstance(patch, str | os.PathLike):
        from ledger.benchmarks.item_tables import read_rows

        with located(str(patch)):
            return read_rows(Path(patch), Change)
    with located("the patch"):
        return converted([fields_of(row) for row in patch], list[Change])


def _parts(changes: Sequence[Change], named: Sequence[Draft]) -> list[tuple[str, list[Change]]]:
    """The rows for each subtask. Plain scores are a part of their own, since they reach no later run."""
    leaves = {leaf for draft in named for leaf in draft.result.leaves}
    metrics = sorted({metric_label(draft.result.metric, draft.result.filter) for draft in named})
    for change in changes:
        if change.subtask is None and len(leaves) > 1:
            raise Refused(f"item {change.item}: this task has subtasks, so the patch needs a `subtask` column")
        if change.score is not None and change.metric is None and len(metrics) > 1:
            choices = listing(metrics, 9, "; ")
            raise Refused(f"item {change.item}: a `metric` column must say which score this is: {choices}")
    relabelled = {(change.subtask, str(change.item)) for change in changes if change.relabels}

    def part_of(change: Change) -> tuple[str, bool]:
        is_plain_score = change.score is not None and (change.subtask, str(change.item)) not in relabelled
        return change.subtask or min(leaves), is_plain_score

    parts = grouped(changes, part_of)
    # Scores come first, while the items that they name still have their old labels and are not dropped.
    return [(leaf, parts[leaf, scores]) for leaf, scores in sorted(parts, key=lambda part: not part[1])]


def _separate(changes: Sequence[Change]) -> list[Change]:
    """A row with both a label and a score is the item's label for all, and the score of those whom it names."""
    rows = []
    for change in changes:
        if change.relabels and change.score is not None:
            rows.append(replace(change, gold=None, gold_text=None))
            rows.append(replace(change, score=None, model=None, metric=None, run=None))
        else:
            rows.append(change)
    return list(dict.fromkeys(rows))


def _drafts(view: View, id: str | None, task: str | None) -> tuple[list[Draft], list[Draft]]:
    """The results named, and the others that hold the same items: groups and their subtasks."""
    if id is not None:
        asked = view.find(id)[0].record
        results = list(view.state(Result, task=asked.task)) if isinstance(asked, Result) else []
        named = [result for result in results if result.id == id]
        if not named:
            now = [result.id for result in results if result.cell == asked.cell]
            raise Refused(f"{id} is not the current version of a result" + (f": name {now[0]}" if now else ""))
    else:
        results = list(on_tasks_or_groups(view, [task or ""]))
        named = [result for result in results if result.task == task or task in result.subtasks]
        if not named:
            known = sorted({result.task for result in view.state(Result)})
            raise Refused(f"no result is on the task {task!r}. {suggestion(task or '', known)}")
        named = [result for result in named if result.task == task] or named
        # The others are flagged as unamended wherever they are shown.
        named = list(filter(can_be_patched, named)) or named
    if lacking := [f"{result.label} ({result.id})" for result in named if not can_be_patched(result)]:
        names = listing(lacking, 5, "; ")
        raise Refused(f"a patch needs complete items, and these have none: {names}. Import them with their samples")
    leaves, tasks = {leaf for result in named for leaf in result.leaves}, {result.task for result in named}
    related = [
        result
        for result in filter(can_be_patched, on_tasks_or_groups(view, leaves))
        if result.task not in tasks and not leaves.isdisjoint(result.leaves)
        if task or (result.run and _run(result) == _run(named[0]))
    ]
    return [Draft(view, result) for result in named], [Draft(view, result) for result in related]
