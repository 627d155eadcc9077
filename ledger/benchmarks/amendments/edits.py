"""A result while it is being amended: what each patch changes in its items, and the version that comes of it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from ledger.benchmarks.amendments.matchers import Rescorer
from ledger.benchmarks.amendments.patches import Change, RunItems, Target
from ledger.benchmarks.identities import Identity, identities
from ledger.benchmarks.items import FROM_LABELS, Items, ItemText, Label, text_key
from ledger.benchmarks.models import Models
from ledger.benchmarks.result import Patch, Result
from ledger.core import Appended, Ledger, View
from ledger.errors import LedgerError, Refused, from_artifact, located
from ledger.records import UNINHERITED_FIELDS, canonical_json

Key = tuple[str, str]


class NoScore(Refused):
    """A patch scores an item, and gives no score for this run's answer."""


class Edit(Struct, frozen=True, omit_defaults=True):
    """What a patch did to the item with this subtask and id."""

    key: Key
    score: float | None = None
    gold: Label = None
    drop: bool = False


class Step(Struct, frozen=True, omit_defaults=True):
    """`fix` is the id of the task's fix that it applies."""

    patch: Patch
    edits: list[Edit]
    fix: str | None = None


class Trail(Struct, frozen=True):
    """A result's `edits`: the digest of some earlier items, and the steps from those to its own."""

    start: str
    steps: list[Step]


class Draft:
    """A result, and the patches that it is getting or losing. `given` has the scores that a person gave it."""

    def __init__(self, view: View, result: Result) -> None:
        self.view, self.result = view, result
        self.patches = list(result.patches)
        self.given: dict[Key, float] = {}
        self._scored: set[Key] = set()

    @cached_property
    def items(self) -> Items:
        return self._load(self.result.items)

    @cached_property
    def index(self) -> RunItems:
        return RunItems(identities(self.view, self.result, self.items))

    @cached_property
    def trail(self) -> Trail:
        return self._stored_trail

    @cached_property
    def _stored_trail(self) -> Trail:
        if self.result.edits is None:
            return Trail(self.result.items or "", [])
        return msgspec.json.decode(self.view.artifact(self.result.edits), type=Trail)

    @cached_property
    def _rescorer(self) -> Rescorer:
        own = self._load(self.result.base_items or self.result.items)
        return Rescorer(own, 100.0 if self.result.unit == "percent" else 1.0)

    def _load(self, digest: str | None) -> Items:
        return Items.decode(self.view.artifact(digest or ""))

    @property
    def is_changed(self) -> bool:
        return tuple(self.patches) != self.result.patches

    @cached_property
    def _models(self) -> Models:
        return Models(self.view)

    def is_meant_by(self, change: Change) -> bool:
        return change.is_for(self.result, self._models)

    def has(self, patch: Patch) -> bool:
        return any(_is_same(held, patch) for held in self.patches)

    def answer(self, row: int) -> Label:
        return self.items.predicted[row] if self.items.predicted else None

    def key(self, row: int) -> Key:
        return self.items.subtasks[row] if self.items.subtasks else "", self.items.ids[row]

    def unpatched(self) -> "Draft":
        """The same result with the items that its run gave."""
        return Draft(self.view, replace(self.result, items=self.result.base_items or self.result.items))

    def quoted(self, item: Identity) -> str:
        """The start of an item's text and a comma, for a message, if the ledger has it."""
        with suppress(LedgerError, KeyError):
            texts = msgspec.json.decode(self.view.artifact(self.result.texts or ""), type=dict[str, ItemText])
            text = texts.get(item.id) or texts[text_key((item.subtask, item.id))]
            return f"{' '.join(text.fields)[:60]!r}, "
        return ""

    def reached(self, targets: Sequence[Target]) -> list[tuple[int, Target]]:
        """The rows that a patch is about."""
        meant = [target for target in targets if self.is_meant_by(target.change)]
        # Where some run showed what the item is, this one is judged by the like of its own evidence.
        has_content = bool(self.items.hashes or self.result.contents) if meant else False
        alike = [target for target in meant if bool(target.item.digest) == has_content]
        known = {target.change for target in alike}
        meant = alike + [target for target in meant if target.change not in known]
        found = self.index.holding(meant) if meant else []
        return [(row, target) for row, target in found if self._is_about(row, target)]

    def _is_about(self, row: int, target: Target) -> bool:
        if target.change.relabels:
            return not target.is_met_by(self.index.items[row])
        # One model's score says nothing about another answer, even that model's.
        if target.change.score is None or target.change.model is None or target.answer is None:
            return True
        return self.answer(row) in (None, target.answer)

    def apply(self, patch: Patch, targets: Sequence[Target], fix: str | None = None) -> None:
        """Take a patch whole if it reaches any item, or refuse it."""
        edits = {} if self.has(patch) else self.edits_for(targets)
        if not edits:
            return
        # A score that was given for a new gold label goes when that label goes.
        own = [edit for key, edit in edits.items() if edit.score is None or edit.gold or key not in self._scored]
        self._take(Step(patch, own, fix))
        self._scored |= edits.keys() & self.given.keys()

    def edits_for(self, targets: Sequence[Target]) -> dict[Key, Edit]:
        """What a patch would change, which is refused if it cannot be done."""
        edits: dict[Key, Edit] = {}
        for row, target in self.reached(targets):
            with located(f"item {target.change.item}"):
                edit = self._edit(row, target)
                if edits.setdefault(edit.key, edit) != edit:
                    raise Refused("the patch changes one item twice")
        return edits

    def _edit(self, row: int, target: Target) -> Edit:
        key, item, from_labels = self.key(row), self.index.items[row], self.items.aggregation in FROM_LABELS
        if bool(item.digest) != bool(target.item.digest) and item.name.isdigit():
            raise Refused("only a row number says that this run holds the same item")
        if target.change.drop:
            return Edit(key, drop=True)
        score = self.given.get(key)
        if from_labels and not target.change.relabels:
            raise Refused("this metric comes from labels, so patch `gold` and not `score`")
        if not target.change.relabels:
            if score is None:
                raise NoScore("the patch has no score for this run")
            return Edit(key, score)
        gold = self._gold(target, item)
        if score is None and not from_labels:
            try:
                score = self._rescorer.score(self.answer(row), gold)
            except Refused as error:
                advice = "so give its `score` beside the `gold`, with the `model` and `metric` that it is for"
                raise Refused(f"{error}, {advice}") from None
        return Edit(key, score, gold)

    def _gold(self, target: Target, item: Identity) -> Label:
        gold, others = target.gold_in(item), self.items.gold or ()
        if self.items.options and not item.content.choices and others:
            places = all(str(label).isdigit() for label in others)
            letters = all(len(str(label)) == 1 and str(label).isupper() for label in others)
            if places != str(gold).isdigit() or (letters and not str(gold).isupper()):
                raise Refused(f"name the right choice as the others are named, such as {from_artifact(item.gold)}")
        return gold

    def _take(self, step: Step) -> None:
        items = _edited(self.items, step.edits)
        self.trail = replace(self.trail, steps=[*self.trail.steps, step])
        self.patches.append(step.patch)
        self.items = items
        self.__dict__.pop("index", None)

    def undo(self, patch: Patch) -> None:
        """Make the items again, by every other step."""
        start, steps = self.trail.start, self.trail.steps
        before = self.patches[: len(self.patches) - len(steps)]
        if any(_is_same(held, patch) for held in before):
            if len(before) > 1:
                raise Refused("an earlier release mixed this patch with others. Void that amendment instead")
            start, before = self.result.base_items or "", []
        self.items, self.trail, self.patches = self._load(start), Trail(start, []), before
        for step in steps:
            if not _is_same(step.patch, patch):
                self._take(step)

    def fields(self, book: Ledger, rescored: Result) -> dict[str, Any]:
        """The new version, whose artifacts this stores."""
        old, amended = self.result, bool(self.patches)
        book.put_artifact(self.items.encode())
        earlier = {step.fix for step in self._stored_trail.steps}
        fixes = [step.fix for step in self.trail.steps if step.fix]
        new = replace(
            rescored,
            patches=tuple(self.patches),
            base_items=old.base_items or old.items if amended else None,
            base_sha256=old.base_sha256 or old.items_sha256 if amended else None,
            edits=book.put_artifact(canonical_json(self.trail)) if amended else None,
            depends_on=(*(id for id in old.depends_on if id not in earlier), *fixes),
        )
        # Every field is named, so that one which went back to its default is not inherited.
        fields = {name: value for name, value in asdict(new).items() if name not in UNINHERITED_FIELDS}
        return fields | {"operation": "amend", "revises": old.id}


def append_drafts(book: Ledger, drafts: Mapping[Draft, Mapping[str, Any]]) -> list[Appended]:
    """Append each draft as an amendment, with its code, reason and clocks."""
    if not drafts:
        return []
    from ledger.benchmarks.estimates import scored

    results = scored([draft.result for draft in drafts], [draft.items for draft in drafts])
    lines = [draft.fields(book, result) | {**drafts[draft]} for draft, result in zip(drafts, results, strict=True)]
    return book.append(lines, anew=True, place=lambda at: results[at].label)


def _is_same(one: Patch, other: Patch) -> bool:
    same_task = None in (one.task, other.task) or one.task == other.task
    return same_task and (one.code, one.artifact) == (other.code, other.artifact)


def _edited(items: Items, edits: Sequence[Edit]) -> Items:
    rows = {key: row for row, key in enumerate(items.keys())}
    scores, gold = list(items.scores or ()), list(items.gold or ())
    for edit in (edit for edit in edits if edit.key in rows):
        if edit.score is not None and scores:
            scores[rows[edit.key]] = edit.score
        if edit.gold is not None and gold:
            gold[rows[edit.key]] = edit.gold
        if edit.drop:
            del rows[edit.key]
    if not rows:
        raise Refused("the patch drops every item. To withdraw the result, retract it")
    return replace(items, scores=scores or None, gold=gold or None).take(list(rows.values()))
