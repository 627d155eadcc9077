"""One spelling for each name and label in new keys, so that a key meets itself however it arrives.

Stored keys never change. A new record takes the spelling that the ledger holds, or else the plain one.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import Any

from msgspec.structs import replace

from ledger.asof import Conditions, held_values
from ledger.errors import Refused
from ledger.options import spelled
from ledger.projections import Index, IndexBatch, Layout, Typed, any_may_be_odd, label_column, meaning_of, typed_texts
from ledger.records import END_OF_TIME, Record, key_of
from ledger.store import json_list
from ledger.tables import ISO_DAY, label_readings, plain_label, plain_text

_HELD = """
SELECT plain, field, task, text, voided_by FROM key_spellings LEFT JOIN voids USING (position)
WHERE plain IN (SELECT value FROM json_each(?)) ORDER BY position
"""
_AS_TEXT = ContextVar("dates_as_text", default=False)


@contextmanager
def dates_as_text(chosen: bool) -> Iterator[None]:
    """Inside the block, if `chosen`, a date that is new to the ledger is stored as it was typed."""
    token = _AS_TEXT.set(chosen)
    try:
        yield
    finally:
        _AS_TEXT.reset(token)


class Spellings:
    """The spellings of one transaction."""

    def __init__(self, index: Index, batch: IndexBatch) -> None:
        self._index, self._batch = index, batch
        self._values: dict[tuple[str, str | None, int], set[str]] = {}

    def respelled(
        self, records: Sequence[Record], keys: Sequence[str], place: Callable[[int], str]
    ) -> dict[int, Record]:
        """By index, the records that must be spelled otherwise. One whose key is already stored never is."""
        holds_odd = self.holds_odd()
        if not holds_odd and not any_may_be_odd(keys):
            return {}
        # A series finds its own name, with `name`.
        own = {at: record for at, record in enumerate(records) if record.type != "snapshot"}
        changes = self._changes(dict.fromkeys(chain.from_iterable(map(typed_texts, own.values()))))
        if not changes:
            return {}
        self._batch.load(keys if holds_odd else ())
        found = {}
        for at, record in own.items():
            if holds_odd and self._batch.history(keys[at]):
                continue
            try:
                if (new := _with_texts(record, changes)) is not record:
                    found[at] = new
            except Refused as error:
                raise error.at(place(at)) from None
        return found

    def holds_odd(self) -> bool:
        """Whether any stored key has a text that is not in its plainest spelling."""
        return bool(self._index.database.query("SELECT 1 FROM key_spellings LIMIT 1"))

    def all(self, records: Sequence[Record], place: Callable[[int], str]) -> list[Record]:
        """Each record as it would be stored."""
        found = self.respelled(records, list(map(key_of, records)), place)
        return [found.get(at, record) for at, record in enumerate(records)]

    def name(self, field: str, text: str) -> str:
        """A name as the ledger spells it, which is as typed if it holds that."""
        typed = (field, text, None)
        odd = self._odd([meaning_of(typed)]).get(meaning_of(typed), [])
        return text if text in odd else self._chosen(typed, meaning_of(typed)[0], odd) or text

    def _odd(self, meanings: Collection[tuple[str, str, str]]) -> dict[tuple[str, ...], list[str]]:
        found: dict[tuple[str, ...], list[str]] = {}
        plains = json_list(plain for plain, _, _ in meanings)
        for plain, field, task, text, is_void in self._index.database.query(_HELD, (plains,)):
            # The row names only the first version with this spelling.
            if not is_void or text in self._held(field, task or None):
                found.setdefault((plain, field, task), []).append(text)
        return found

    def _changes(self, texts: Collection[Typed]) -> dict[Typed, str | None]:
        meanings = {typed: meaning_of(typed) for typed in texts}
        odd = self._odd(meanings.values())
        chosen: dict[tuple[str, ...], str | None] = {}
        # Where a batch has the plainest spelling too, that one decides.
        for typed, meaning in sorted(meanings.items(), key=lambda pair: pair[0][1] != pair[1][0]):
            if meaning not in chosen:
                chosen[meaning] = self._chosen(typed, meaning[0], odd.get(meaning, []))
        return {typed: chosen[meaning] for typed, meaning in meanings.items() if chosen[meaning] != typed[1]}

    def _chosen(self, typed: Typed, plainest: str, odd: list[str]) -> str | None:
        """None for a date that reads two ways."""
        field, text, task = typed
        plain = plainest if task is None else plain_label(text)
        if text in odd and text == plain:
            return text
        if odd or (_AS_TEXT.get() and plain_text(text) != plainest):
            if plainest in self._held(field, task):
                return plainest
            return text if text in odd else odd[0] if odd else plain_text(text)
        if plain != plainest:
            # Eight digits may be an id, and midnight one hour of many. They are a day only among days.
            return plainest if any(re.fullmatch(ISO_DAY, held) for held in self._held(field, task, 1)) else plain
        is_ambiguous = task is not None and not _AS_TEXT.get() and len(label_readings(plain)) > 1
        return None if is_ambiguous and plain not in self._held(field, task) else plain

    def _held(self, field: str, task: str | None, most: int = -1) -> set[str]:
        """The values that a name has in any key, or a label in the keys of its task."""
        if (field, task, most) not in self._values:
            found = self._values[field, task, most] = set()
            conditions: Conditions = {"task": [task, self.name("task", task)]} if task else {}
            for (type_name,) in self._index.database.query("SELECT DISTINCT type FROM shapes"):
                layout = Layout.of(self._index, type_name, END_OF_TIME)
                cls = layout.record_class
                columns = {field} if task is None else {label_column(cls, part, field) for part in cls.key_fields}
                if not task or "task" in cls.key_fields:
                    found.update(held_values(self._index, layout, columns, conditions, most))
        return self._values[field, task, most]


def _with_texts(record: Record, changes: dict[Typed, str | None]) -> Record:
    fields: dict[str, Any] = {}
    task = getattr(record, "task", None) or ""
    for field in record.key_fields:
        value = getattr(record, field)
        if type(value) is dict:
            for name, text in value.items():
                if (new := changes.get((name, text, task), text)) is None:
                    raise Refused(
                        f"{field}: {name}: {text!r} could have its day or its month first. Write "
                        f"{' or '.join(label_readings(plain_label(text)))}, or for a table say {spelled('dates')} text"
                    )
                if new is not text:
                    fields[field] = fields.get(field, value) | {name: new}
        elif (field, value, None) in changes:
            fields[field] = changes[field, value, None]
    return replace(record, **fields) if fields else record


def as_spelled_in(old: Record, new: Record) -> Record:
    """`new` with the key of `old`, if they differ only in spelling."""
    if sorted(map(meaning_of, typed_texts(old))) != sorted(map(meaning_of, typed_texts(new))):
        return new
    held = {meaning_of(typed): typed[1] for typed in typed_texts(old)}
    return _with_texts(new, {typed: held[meaning_of(typed)] for typed in typed_texts(new)})
