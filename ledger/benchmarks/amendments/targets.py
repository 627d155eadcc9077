"""Which item each row of a new patch means, and whose answer each of its scores is for."""

from collections.abc import Sequence

from ledger.benchmarks.amendments.edits import Draft
from ledger.benchmarks.amendments.patches import Change, Target
from ledger.benchmarks.identities import Identity
from ledger.benchmarks.result import Patch
from ledger.errors import Refused, listing


def targets_of(changes: Sequence[Change], subtask: str, drafts: Sequence[Draft]) -> list[Target]:
    """The items that the rows name in these results."""
    targets: list[Target] = []
    unknown = set()
    for change in changes:
        rows = ((draft, draft.index.named(subtask, str(change.item))) for draft in drafts if draft.is_meant_by(change))
        found = [(draft, row) for draft, row in rows if row is not None]
        _check_one_item(change, [(draft, draft.index.items[row]) for draft, row in found])
        if not found:
            unknown.add(str(change.item))
        each = (
            Target(change, draft.index.items[row], None if change.score is None else draft.answer(row))
            for draft, row in found
        )
        # A label can be a list, which no set can hold.
        targets += {repr(target): target for target in each}.values()
    if unknown:
        raise Refused(f"the patch names items that no result here has: {listing(sorted(unknown))}")
    return targets


def _check_one_item(change: Change, found: Sequence[tuple[Draft, Identity]]) -> None:
    kinds: list[list[tuple[Draft, Identity]]] = []
    for draft, item in found:
        kind = next((kind for kind in kinds if any(_may_be_one(item, other) for _, other in kind)), None)
        if kind is None:
            kinds.append([(draft, item)])
        elif item.digest or item.name != item.id:
            kind[:] = [(draft, item), *(pair for pair in kind if pair[1].digest or pair[1].name != pair[1].id)]
    if len(kinds) < 2:
        return
    own_ids = [kind[0][1].name for kind in kinds]
    choices = []
    for kind, own_id in zip(kinds, own_ids, strict=True):
        draft, item = kind[0]
        is_clear = own_ids.count(own_id) == 1 and not own_id.isdigit()
        models = listing(sorted({draft.result.model for draft, _ in kind}), 3)
        choices.append(f"{own_id if is_clear else item.digest or own_id} ({draft.quoted(item)}in {models})")
    raise Refused(
        f"item {change.item} is a different item in different runs. "
        f"Name the one that you mean in its place: {listing(choices, 9, '; ')}"
    )


def _may_be_one(one: Identity, other: Identity) -> bool:
    if one.digest and other.digest:
        return one.shares_a_mark(other)
    return one.name == other.name or one.name == one.id or other.name == other.id


def give_scores(targets: Sequence[Target], patch: Patch, drafts: Sequence[Draft]) -> None:
    """Hand each score to the runs that gave the answer that it judges."""
    for change in dict.fromkeys(target.change for target in targets if target.change.score is not None):
        own = [target for target in targets if target.change == change]
        found = [(draft, row, _whose(change, draft, row)) for draft in drafts for row, _ in draft.reached(own)]
        answers = {whose for draft, _, whose in found if draft.has(patch)} or {whose for _, _, whose in found}
        if len(answers) > 1:
            runs = sorted({_run_label(draft) for draft, _, _ in found})
            raise Refused(
                f"item {change.item}: a score is for one answer, and these runs may each have given their own: "
                f"{listing(runs, 9, '; ')}. Say which in a `model` or `run` column, or amend one result by its id"
            )
        for draft, row, whose in found:
            if whose in answers and draft.given.setdefault(draft.key(row), change.score or 0.0) != change.score:
                raise Refused(f"item {change.item}: the patch changes one item twice")


def _whose(change: Change, draft: Draft, row: int) -> object:
    """What tells the answers apart. With none stored, a score that names no model is for all, as in full marks."""
    if draft.answer(row) is not None:
        return str(draft.answer(row))
    result = draft.result
    return change.model and (result.model, result.revision, result.variant, result.run or result.rerun)


def _run_label(draft: Draft) -> str:
    result = draft.result
    return f"{result.model}, run {result.run or result.rerun}" if result.run or result.rerun else result.model
