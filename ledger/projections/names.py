"""Keys as the index stores them: each value in a key is a code of two characters, and its text is stored once.

A hub's million keys are made of a few hundred values. Codes go in order of first use, so a replay repeats them.
"""

from collections.abc import Iterable, Sequence
from functools import cache

from ledger.records import values_in
from ledger.store import Database, json_list

TABLE = "(number INTEGER PRIMARY KEY, text TEXT UNIQUE, position INTEGER)"
WIDTH = 2
# Sorts after every code.
AFTER = "\uffff"
# Stands for a value that no stored key has.
UNKNOWN = "!!"

# The first few thousand are ASCII, and there is room for billions below the surrogates.
_FIRST, _INNER, _MIDDLE = ord("0"), 64, 50_000
_CODE = (
    f"char({_FIRST} + number / {_INNER} % {_MIDDLE}, "
    f"{_FIRST} + number / {_INNER * _MIDDLE} * {_INNER} + number % {_INNER})"
)
_CODES = f"SELECT text, {_CODE} FROM json_each(?) CROSS JOIN key_values ON text = value"


def _number_of(code: str) -> int:
    outer, inner = divmod(ord(code[1]) - _FIRST, _INNER)
    return (outer * _MIDDLE + ord(code[0]) - _FIRST) * _INNER + inner


def codes_of(database: Database, texts: Iterable[str]) -> dict[str, str]:
    """The code of each of these JSON values that has one."""
    return dict(database.query(_CODES, (json_list(texts),)))


def texts_of(database: Database, codes: Iterable[str]) -> dict[str, str]:
    by_number = {_number_of(code): code for code in codes}
    sql = "SELECT number, text FROM key_values WHERE number IN (SELECT value FROM json_each(?))"
    return {by_number[number]: text for number, text in database.query(sql, (json_list(by_number),))}


def coded(database: Database, keys: Sequence[str]) -> list[str]:
    """The keys as they are stored, with UNKNOWN for a new value. All are converted together, for speed."""
    if not keys:
        return []
    values = values_in(keys)
    codes = dict.fromkeys(values.distinct, UNKNOWN) | codes_of(database, values.distinct) | {"": "\n"}
    return "".join(map(codes.__getitem__, values.all)).split("\n")[:-1]


@cache
def coding_sql(count: int) -> str:
    """An expression for a stored key, whose values are so many parameters."""
    return " || ".join([f"(SELECT {_CODE} FROM key_values WHERE text = ?)"] * count)


def first_uses(keys: Sequence[str], positions: Sequence[int]) -> list[tuple[None, str, int]]:
    """A row for each value in these keys. The table keeps the first that it is given for a text, and numbers it."""
    texts, distinct = values_in(keys)
    rows, at, keys_passed = [], 0, 0
    for text in distinct:
        before, at = at, texts.index(text, at)
        keys_passed += texts[before:at].count("")
        rows.append((None, text, positions[keys_passed]))
    return rows
