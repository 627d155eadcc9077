"""One result's items as a person reads them: a score on the metric's own scale, and each label by its text."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property

import msgspec
from msgspec import Struct

from ledger.benchmarks.amendments.edits import Draft
from ledger.benchmarks.cells import Cell
from ledger.benchmarks.identities import Identity, identities
from ledger.benchmarks.items import Items, Label, text_key
from ledger.benchmarks.listing.item_texts import ERASED, Texts
from ledger.benchmarks.listing.transcripts import ItemKey, Transcript
from ledger.benchmarks.run_index import Run
from ledger.store import Gone

_NO_TEXT = Transcript()
_LARGEST_EXPONENT = 700


class Said(Struct, frozen=True):
    """One item in words. `answers` has one for each epoch, and `answer` sums them up."""

    prompt: str | None = None
    question: str | None = None
    choices: list[str] | None = None
    gold: str | None = None
    answer: str | None = None
    completion: str | None = None
    answers: Sequence[str | None] = ()


_ERASED = Said(ERASED, ERASED, None, ERASED, ERASED, ERASED)


class Sheet:
    """A cell's items by key. `run` is the run that it was chosen for, if any."""

    def __init__(self, cell: Cell, run: Run | None, texts: Texts) -> None:
        self.cell, self.result, self.items = cell, cell.result, cell.items
        self.keys = self.items.keys()
        self.rows = {key: row for row, key in enumerate(self.keys)}
        self.scores = dict(zip(self.keys, _scores(self.items), strict=True))
        self._run, self._texts = run, texts

    @cached_property
    def identities(self) -> list[Identity]:
        return identities(self.cell.view, self.cell.stored, self.items)

    def name(self, key: ItemKey) -> str:
        """The data set's own id."""
        return self.items.names[self.rows[key]] if self.items.names and key in self.rows else key[1]

    @cached_property
    def _draft(self) -> Draft:
        return Draft(self.cell.view, self.cell.stored)

    @cached_property
    def amended(self) -> dict[ItemKey, tuple[str, Label]]:
        """The code of each item's last amendment, and its new label if it has one."""
        found: dict[ItemKey, tuple[str, Label]] = {}
        with suppress(Gone):
            for step in self._draft.trail.steps:
                for edit in step.edits:
                    found[edit.key] = step.patch.code, edit.gold or found.get(edit.key, ("", None))[1]
        return found

    @cached_property
    def unscored(self) -> set[ItemKey]:
        """The items that were asked and got no score, where their text shows which they are."""
        stored = self.cell.stored
        if not (stored.n_unscored and stored.texts) or self.items.subtasks:
            return set()
        with suppress(Gone):
            scored = set(map(text_key, self._draft.unpatched().items.keys()))
            asked = msgspec.json.decode(self.cell.view.artifact(stored.texts), type=dict[str, msgspec.Raw])
            return {("", id) for id in asked if id not in scored}
        return set()

    @property
    def asked(self) -> list[ItemKey]:
        """The scored and the unscored, in the order in which items are stored."""
        return sorted((*self.keys, *self.unscored), key=lambda key: (key[0], len(key[1]), key[1]))

    def left_unscored(self, key: ItemKey) -> bool:
        """Whether an item that another run scored is one of those that this run did not."""
        if not self.result.n_unscored or key in self.rows or key in self.amended:
            return False
        return not self.unscored or key in self.unscored

    def said(self, keys: Collection[ItemKey]) -> dict[ItemKey, Said]:
        found = self._texts.of(self.cell, self._run, keys)
        if found is None:
            return dict.fromkeys(keys, _ERASED)
        return {key: self._said(key, found.get(key, _NO_TEXT)) for key in keys}

    def _said(self, key: ItemKey, text: Transcript) -> Said:
        row, items, choices = self.rows.get(key), self.items, text.choices
        gold, answers = text.gold, [attempt.answer for attempt in text.attempts]
        labels: Sequence[Label] = answers
        if row is not None:
            # These are what the score came from, as the metric chose them and as amended.
            gold = (items.gold and items.gold[row]) or gold
            labels = [items.predicted[row]] if items.predicted and items.predicted[row] is not None else answers
            if not choices and not text.attempts and self.cell.stored.contents:
                choices = _choices_of(self.identities[row])
        if key in self.amended:
            gold = self.amended[key][1] or gold
        answers = [_in_words(label, choices) for label in labels]
        completions = [attempt.completion for attempt in text.attempts]
        if not any(answers):
            answers = [completion and completion.strip() for completion in completions]
        listed = list(dict.fromkeys(choices.values())) or None
        gold = _in_words(gold, choices)
        return Said(text.prompt, text.question, listed, gold, _summed(answers), _numbered(completions), answers)


def _scores(items: Items) -> Sequence[float]:
    """A perplexity's items are log-likelihoods, which run the other way. F1 and MCC have only right and wrong."""
    if items.scores is None:
        return [float(gold == guess) for gold, guess in zip(items.gold or (), items.predicted or (), strict=True)]
    weights = items.weights or [1] * len(items)
    shares = [score / weight if weight else 0 for score, weight in zip(items.scores, weights, strict=True)]
    if items.aggregation == "perplexity":
        return [math.exp(-share) if -share < _LARGEST_EXPONENT else math.inf for share in shares]
    if items.aggregation == "bits_per_byte":
        return [-share / math.log(2) for share in shares]
    return shares if items.aggregation == "ratio" else items.scores


def _choices_of(item: Identity) -> dict[str, str]:
    """By their labels, spelled as the gold label is."""
    return {label: text for text in item.content.choices if (label := item.label_of(text))}


def _in_words(label: Label, choices: dict[str, str]) -> str | None:
    if not label:
        return None
    if isinstance(label, list):
        return " | ".join(choices.get(part, part) for part in label)
    if label in choices:
        return choices[label]
    # Several choices can be right at once.
    parts = [part.strip() for part in label.split(",")] if choices else []
    return _in_words(parts, choices) if parts and all(part in choices for part in parts) else label


def _summed(answers: Sequence[str | None]) -> str | None:
    if len(answers) < 2:
        return answers[0] if answers else None
    counts = Counter(answers).most_common()
    if len(counts) == 1:
        return answers[0]
    return " | ".join(f"{answer or '(none)'} ({count} of {len(answers)})" for answer, count in counts)


def _numbered(completions: Sequence[str | None]) -> str | None:
    if len(set(completions)) < 2:
        return completions[0] if completions else None
    return "\n".join(f"[{epoch}] {text or ''}" for epoch, text in enumerate(completions, 1))
