"""The rows of a patch, the items that they mean, and where another run holds those items."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from msgspec import Struct

from ledger.benchmarks.identities import Identity
from ledger.benchmarks.items import ItemText, Label, label_text
from ledger.benchmarks.models import Models
from ledger.benchmarks.result import Result, is_metric
from ledger.benchmarks.variants import Variant, selected
from ledger.errors import Refused, from_artifact, listing


class Change(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One row of a patch: an item with its new `score`, its right `gold` label, or `drop`. The rest narrow it."""

    item: str | int
    score: float | None = None
    gold: str | int | None = None
    drop: bool = False
    subtask: str | None = None
    model: str | None = None
    metric: str | None = None
    run: str | None = None
    # For a choice whose text, such as 2, would be taken for a place among the choices.
    gold_text: str | None = None

    def __post_init__(self) -> None:
        if (self.relabels or self.score is not None) == self.drop or None not in (self.gold, self.gold_text):
            raise ValueError(f"item {self.item} needs exactly one of score, gold and drop, or a gold with its score")

    @property
    def relabels(self) -> bool:
        return self.gold is not None or self.gold_text is not None

    @property
    def label(self) -> str:
        return self.gold_text or str(label_text(self.gold))

    def is_for(self, result: Result, models: Models) -> bool:
        return (
            (self.model is None or _is_named(self.model, Variant.of(result), models))
            and (self.metric is None or is_metric(self.metric, result.metric, result.filter))
            and (self.run is None or self.run in (result.run, result.rerun, result.log_id, result.log_run))
        )


def _is_named(name: str, one: Variant, models: Models) -> bool:
    """Only a variant's label depends on the model's other variants, which are slow to find."""
    return models.is_named(name, one) if "+" in name else bool(selected(name, {one, models.current(one)}))


class Target(Struct, frozen=True, omit_defaults=True):
    """A row of a patch, with the faulty item that it meant. `answer` is the one that its score was given for."""

    change: Change
    item: Identity
    answer: Label = None

    def reaches(self, result: Result, task: str) -> bool:
        """Two tables may each have a subtask of one name, so outside the patch's own `task` only content counts."""
        return bool(self.item.digest) or task == self.item.subtask or result.task in (task, self.item.subtask)

    def is_met_by(self, other: Identity) -> bool:
        """Whether a run has the new label already, as when its data set has been put right."""
        if other.gold is None:
            return other.content.answers == ItemText([], [self.change.label]).content().answers
        try:
            return self.gold_in(other) == other.gold
        except Refused:
            return False

    def gold_in(self, other: Identity) -> Label:
        """The new label, as a run that holds the item spells it."""
        given = self.change.label
        if self.item.may_be_shuffled_in(other):
            raise Refused("release 0.1.0 did not store the order of its choices. Import the earlier logs again")
        if isinstance(other.gold, list):
            return label_text(given.split("|"))
        if other.text_of(other.gold) is None:
            return self._without_choices(given, other)
        # A place is among the choices of the run that the patch was made on, if they are known.
        placed = self.item if self.item.content.choices else other
        is_place = self.change.gold_text is None and (given.isdigit() or given not in self.item.content.choices)
        label = other.label_of((is_place and placed.text_of(given)) or given)
        if label is None:
            choices = from_artifact(listing(other.content.choices, 9, "; "))
            raise Refused(f"{given!r} is none of its choices: {choices}")
        return label

    def _without_choices(self, given: str, other: Identity) -> Label:
        # Where a patch names a choice by its text, the run that it was made on knows the place.
        if self.item.text_of(self.item.gold) and self.item.hash == other.hash and self.item.gold == other.gold:
            return self.gold_in(self.item)
        return given


class RunItems:
    """One result's items, found by content or by name."""

    def __init__(self, items: Sequence[Identity]) -> None:
        self.items = items
        self._marked: dict[Hashable, list[int]] = defaultdict(list)
        self._named: dict[tuple[str, str], int] = {}
        for row, item in enumerate(items):
            self._named[item.subtask, item.name] = row
            for mark in filter(None, item.marks()):
                self._marked[mark].append(row)
        self._own_ids = dict(self._named)
        self._named |= {(item.subtask, item.id): row for row, item in enumerate(items)}

    def named(self, subtask: str, name: str) -> int | None:
        """The row of the item with this id, its own id, or this digest of its content."""
        if (subtask, name) in self._named:
            return self._named[subtask, name]
        return next(
            (row for row, item in enumerate(self.items) if (item.subtask, item.digest) == (subtask, name)), None
        )

    def holding(self, targets: Sequence[Target]) -> list[tuple[int, Target]]:
        """Each row that holds a target's item with the same fault, once for each row of the patch."""
        found: dict[tuple[int, Change], Target] = {}
        # The first to find a row is taken, so those that know the order of their choices go first.
        for target in sorted(targets, key=lambda target: target.item.content.unordered):
            for row in self._rows(target):
                if target.item.agrees_with(self.items[row]) or target.item.may_be_shuffled_in(self.items[row]):
                    found.setdefault((row, target.change), target)
        return [(row, target) for (row, _), target in found.items()]

    def _rows(self, target: Target) -> Iterable[int]:
        wanted = target.item
        own, *by_content = (self._marked.get(mark, []) for mark in wanted.marks())
        alike = [row for rows in by_content for row in rows]
        if not target.change.relabels:
            # A wrong label is wrong in every copy of an item, but to drop one copy is to keep the others.
            place = wanted.copy, wanted.copies
            alike = [row for row in alike if (self.items[row].copy, self.items[row].copies) == place]
            return alike or own or self._by_id(wanted)
        return own + alike or self._by_id(wanted)

    def _by_id(self, wanted: Identity) -> list[int]:
        """An id decides only where one side has no content."""
        row = self._own_ids.get((wanted.subtask, wanted.name))
        # A row number says nothing where both data sets have ids of their own.
        if row is None and not (wanted.name != wanted.id and any(item.name != item.id for item in self.items)):
            row = self._named.get((wanted.subtask, wanted.id))
        return [] if row is None or (wanted.digest and self.items[row].digest) else [row]
