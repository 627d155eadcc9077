"""A result's per-item scores, column by column, and the bytes that they are stored as."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import Refused, listing
from ledger.records import canonical_json

Aggregation = Literal["mean", "ratio", "perplexity", "bits_per_byte", "f1", "micro_f1", "macro_f1", "mcc"]
Label = str | list[str] | None

# What tables call the column of items' ids.
ITEM_COLUMNS = ("item", "item_id", "doc_id", "sample_id", "question_id", "example_id", "id")
FROM_LABELS = ("f1", "micro_f1", "macro_f1", "mcc")
_COLUMNS = ("ids", "scores", "weights", "hashes", "names", "gold", "predicted", "options", "clusters", "subtasks")


class Content(Struct, frozen=True, omit_defaults=True):
    """What an item asks, as a digest that neither its label nor the order of its choices changes."""

    question: str | None = None
    choices: tuple[str, ...] = ()
    # A digest of the answers that the run took to be right.
    answers: str | None = None
    # It has choices, but the order in which the run had them is not stored.
    unordered: bool = False


class ItemText(Struct, frozen=True):
    """The text of an item's fields in order, its right answers, and any choices in the order that the run had them.

    The first `context` fields, such as a system prompt or worked examples, come before the item itself.
    """

    fields: list[str]
    answers: list[str] = []
    choices: list[str] = []
    context: int = 0

    @classmethod
    def of(cls, question: list[str], choices: object, targets: object, context: int = 0) -> Self:
        """Make one from a log's parts. A target that is a letter means the choice in that place."""
        options = list(strings_in(choices))
        by_letter = dict(zip(ascii_uppercase, options, strict=False))
        answers = [by_letter.get(target, target) for target in strings_in(targets)]
        return cls(question + (options or answers), answers, options, context)

    def content(self) -> Content:
        """What is left to know the item by when its text is not at hand."""
        choices = [choice.strip() for choice in self.choices]
        answers = [answer.strip() for answer in self.answers]
        labels = {*choices, *ascii_uppercase[: len(choices)]}
        asked = [field.strip() for field in self.fields[self.context :] if field.strip() not in labels]
        for answer in answers:
            if answer in asked:
                # The last, since a question can be the same word as its answer.
                del asked[len(asked) - 1 - asked[::-1].index(answer)]
        question = content_hash(asked, sorted(choices)) if any(asked) else None
        distinct = len(set(choices)) == len(choices)
        return Content(question, tuple(choices) if distinct else (), content_hash(answers)[:12] if answers else None)


class Items(Struct, frozen=True, omit_defaults=True):
    """A result's items. Each list has an entry for each item, and `aggregation` says how they give a value.

    A ratio is Σ scores / Σ weights. For a perplexity, scores are log-likelihoods and weights count bytes or words.
    F1 and MCC come from `gold` and `predicted`. With `subtasks`, the value is the mean of the subtasks' values,
    weighted by `shares`, or else by their sizes.
    """

    ids: list[str]
    scores: list[float] | None = None
    weights: list[float] | None = None
    # Of each item's content, by which it is known in another run.
    hashes: list[str | None] | None = None
    # The data set's own ids, where `ids` are positions.
    names: list[str] | None = None
    gold: list[Label] | None = None
    predicted: list[Label] | None = None
    options: list[int] | None = None
    clusters: list[str] | None = None
    subtasks: list[str] | None = None
    shares: dict[str, float] | None = None
    aggregation: Aggregation = "mean"

    @classmethod
    def joined(cls, members: Mapping[str, Self], shares: dict[str, float] | None) -> Self | None:
        """A group's items from its subtasks', or None if they do not aggregate alike."""
        parts = [
            replace(items, subtasks=[name] * len(items), names=items.names or items.ids)
            for name, items in members.items()
        ]
        if len({part.aggregation for part in parts}) != 1:
            return None
        columns: dict[str, Any] = {
            name: [cell for part in parts for cell in getattr(part, name)]
            for name in _COLUMNS
            if all(getattr(part, name) for part in parts)
        }
        if columns["names"] == columns["ids"]:
            del columns["names"]
        return cls(**columns, shares=shares, aggregation=parts[0].aggregation)

    def __len__(self) -> int:
        return len(self.ids)

    def keys(self) -> list[tuple[str, str]]:
        """Each item's subtask, which is "" where there are none, and its id."""
        return list(zip(self.subtasks or [""] * len(self), self.ids, strict=True))

    def take(self, rows: Sequence[int]) -> Self:
        """The items in these rows."""
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return replace(self, **{name: [cells[row] for row in rows] for name, cells in columns.items() if cells})

    def checked(self) -> Self:
        """Check the columns, and sort the items as they are stored, so that equal items have equal bytes."""
        needed = ("gold", "predicted") if self.aggregation in FROM_LABELS else ("scores",)
        for name in _COLUMNS:
            cells = getattr(self, name)
            if (cells is not None or name in needed) and len(cells or ()) != len(self):
                raise Refused(f"{name}: {len(self):,} items need as many entries, not {len(cells or ()):,}")
        if not self.ids:
            raise Refused("there are no items")
        keys = self.keys()
        if len(set(keys)) < len(keys):
            twice = [text_key(key) for key, count in Counter(keys).items() if count > 1]
            raise Refused(f"an item is listed twice: {listing(twice, 5)}")
        if self.shares is not None and set(self.subtasks or ()) - self.shares.keys():
            raise Refused("shares: every subtask needs one")
        order = [(subtask, len(item), item) for subtask, item in keys]
        return self.take(sorted(range(len(keys)), key=order.__getitem__))

    def encode(self) -> bytes:
        """The bytes of the items' artifact."""
        if self.scores is None or all(map(math.isfinite, self.scores)):
            return canonical_json(self)
        # JSON has no infinity, and null would mean missing.
        return canonical_json(replace(self, scores=[x if math.isfinite(x) else str(x) for x in self.scores]))

    @staticmethod
    def decode(content: bytes) -> "Items":
        """The items in an artifact."""
        return msgspec.json.decode(content, type=Items, strict=False)

    def ids_sha256(self) -> str:
        """The SHA-256 of the ids, one on each line."""
        names = self.names or self.ids
        lines = map("/".join, zip(self.subtasks, names, strict=True)) if self.subtasks else names
        return sha256("\n".join(lines).encode()).hexdigest()

    def panel(self, task: str, size: int, seed: int) -> Self:
        """The `size` items whose seeded hashes are lowest."""
        members = self.subtasks or [task] * len(self)
        hashes = [
            sha256(f"{seed}|{task}|{member}|{name}".encode()).digest()
            for member, name in zip(members, self.names or self.ids, strict=True)
        ]
        return self.take(sorted(sorted(range(len(self)), key=hashes.__getitem__)[:size]))


class Term(NamedTuple):
    """`weight` times the value of `items`, or times its difference from that of the same items in `minus`."""

    weight: float
    items: Items
    minus: Items | None = None


class Blend(Struct, frozen=True):
    """A sum of terms that share no item. Each has an aggregation of its own."""

    terms: list[Term]

    def __len__(self) -> int:
        return sum(len(term.items) for term in self.terms)


def text_key(key: tuple[str, str]) -> str:
    """An item's subtask and id as one name, under which its text is kept."""
    return "/".join(filter(None, key))


def label_text(value: object) -> Label:
    """One spelling for a class, so that 1, 1.0 and "1" agree. A collection of classes is a sorted list."""
    if isinstance(value, list | tuple | set):
        return sorted({str(label_text(label)) for label in value})
    if value is None:
        return None
    return re.sub(r"^(-?\d+)\.0$", r"\1", str(int(value) if isinstance(value, bool) else value).strip())


def content_hash(*parts: object) -> str:
    """A digest of an item's content, for `Items.hashes`."""
    return sha256(canonical_json(parts)).hexdigest()[:32]


def strings_in(value: object) -> Iterator[str]:
    """Every piece of text in a JSON value, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_in(part)
