"""What tells one item from another, whichever row it is in and however its choices are ordered."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from string import ascii_uppercase

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.benchmarks.items import Content, Items, ItemText, Label, text_key
from ledger.benchmarks.result import Result
from ledger.core import View
from ledger.errors import LedgerError

_SHORT_HASH = 12


class Identity(Struct, frozen=True, omit_defaults=True):
    """One item of one run. `name` is the data set's own id, or else `id`, which may be only a row number."""

    subtask: str
    id: str
    name: str
    hash: str | None = None
    content: Content = Content()
    gold: Label = None
    # Which this is of the run's items with its hash, and how many they are.
    copy: int = 0
    copies: int = 1
    # Other items of the run have the same words, so something else, such as an image, must set them apart.
    vague: bool = False

    @property
    def digest(self) -> str | None:
        """A short name for its content."""
        whole = self.hash or self.content.question
        return whole and whole[:_SHORT_HASH]

    def marks(self) -> tuple[Hashable, ...]:
        """Ways to know it in another run, surest first. None is a way that it lacks."""
        return (
            self.digest and (self.subtask, self.digest, self.name),
            (self.subtask, self.hash) if self.hash and (self.copies == 1 or not self.vague) else None,
            (self.subtask, self.content.question) if self.content.question and not self.vague else None,
        )

    def shares_a_mark(self, other: "Identity") -> bool:
        return any(mine and mine == theirs for mine, theirs in zip(self.marks(), other.marks(), strict=True))

    def may_be_shuffled_in(self, other: "Identity") -> bool:
        """Whether nothing shows that a place among the choices means the same in both runs."""
        return (self.content.unordered or other.content.unordered) and self.hash != other.hash

    def text_of(self, label: Label) -> str | None:
        """The choice that a label such as 1 or B stands for."""
        choices = self.content.choices
        if not isinstance(label, str) or not choices:
            return None
        by_letter = dict(zip(ascii_uppercase, choices, strict=False))
        by_number = {str(place): choice for place, choice in enumerate(choices)}
        return (by_letter | by_number).get(label)

    def label_of(self, text: str) -> str | None:
        """The label of the choice with this text, spelled as the gold label is."""
        choices = self.content.choices
        places = [place for place, choice in enumerate(choices) if choice == text]
        places = places or [place for place, choice in enumerate(choices) if choice.casefold() == text.casefold()]
        if len(places) != 1 or self.text_of(self.gold) is None:
            return None
        return str(places[0]) if str(self.gold).isdigit() else ascii_uppercase[places[0]]

    def agrees_with(self, other: "Identity") -> bool:
        """Whether the two runs take the same answer to be right."""
        mine, theirs = self.text_of(self.gold), other.text_of(other.gold)
        if mine in other.content.choices and theirs in self.content.choices:
            return mine == theirs
        if self.gold is not None and other.gold is not None:
            return self.gold == other.gold
        same_hash = self.hash is not None and self.hash == other.hash
        return same_hash or not (self.digest and other.digest) or self.content.answers == other.content.answers


def identities(view: View, result: Result, items: Items) -> list[Identity]:
    """One for each of these items, which are the result's or some of them."""
    known, unknown = _contents(view, result, items), Content()
    contents = [known.get(text_key(key), unknown) for key in items.keys()]  # noqa: SIM118
    subtasks = items.subtasks or [result.task] * len(items)
    hashes = items.hashes or [None] * len(items)
    gold = items.gold or [None] * len(items)
    words = [(subtasks[row], content.question or hashes[row]) for row, content in enumerate(contents)]
    forms: dict[object, set[object]] = defaultdict(set)
    for row, content in enumerate(contents):
        forms[words[row]].add((hashes[row], str(gold[row]), content.answers))
    places = [(subtasks[row], hashes[row] or contents[row].question or row) for row in range(len(items))]
    copies, seen = Counter(places), Counter[object]()
    found = []
    for row, (id, name) in enumerate(zip(items.ids, items.names or items.ids, strict=True)):
        place, vague = places[row], len(forms[words[row]]) > 1
        found.append(
            Identity(subtasks[row], id, name, hashes[row], contents[row], gold[row], seen[place], copies[place], vague)
        )
        seen[place] += 1
    return found


def _contents(view: View, result: Result, items: Items) -> dict[str, Content]:
    try:
        if result.contents:
            return msgspec.json.decode(view.artifact(result.contents), type=dict[str, Content])
        if not (result.texts and items.options and items.gold):
            return {}
        texts = msgspec.json.decode(view.artifact(result.texts), type=dict[str, ItemText])
    except LedgerError:
        # Once the text is erased, items are still known by their hashes.
        return {}
    rows = zip(map(text_key, items.keys()), items.options, items.gold, strict=True)
    return {key: _from_text(texts[key], count, gold) for key, count, gold in rows if key in texts}


def _from_text(text: ItemText, count: int, gold: Label) -> Content:
    """Release 0.1.0 stored an item's choices only among its fields. They are in order if the label is a letter."""
    fields = [field for field in text.fields if field not in ascii_uppercase[:count] or len(field) != 1]
    content = replace(text, choices=fields[-count:]).content()
    if len(fields) <= count or not set(text.answers) <= set(fields[-count:]):
        return Content()
    return replace(content, choices=(), unordered=True) if str(gold).isdigit() else content
