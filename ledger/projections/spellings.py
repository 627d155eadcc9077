"""Which texts of a key can be typed in several ways, and what all of those have in common."""

from collections.abc import Iterator, Sequence

from ledger.records import Record, values_in
from ledger.tables import bare_day, may_be_odd, plain_label, plain_text

# Key fields that people type. Others, such as a file's name or a version, are exact.
TYPED_NAMES = frozenset(("model", "task", "metric", "variable", "series"))

# A field, its text, and for a label of a case or the like, its task. That is None for a name.
Typed = tuple[str, str, str | None]


def typed_texts(record: Record) -> Iterator[Typed]:
    """The names and labels in a record's key."""
    for field in record.key_fields:
        value = getattr(record, field)
        if type(value) is dict:
            task = getattr(record, "task", None) or ""
            for name, text in value.items():
                yield name, text, task
        elif value and field in TYPED_NAMES:
            yield field, value, None


def meaning_of(typed: Typed) -> tuple[str, str, str]:
    """What every spelling of a text shares: the plainest one, the field, and where it holds."""
    field, text, task = typed
    return (plain_text(text), field, "") if task is None else (bare_day(plain_label(text)), field, plain_text(task))


def any_may_be_odd(keys: Sequence[str]) -> bool:
    """False if every text in these keys is sure to be its own plain spelling."""
    return may_be_odd("".join(values_in(keys).distinct))
