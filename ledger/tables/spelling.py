"""The several ways in which people and programs type one name or one date."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ledger.errors import listing
from ledger.tables.dates import compact_day, iso_readings

_OTHER_SPACES = re.compile("[\xa0\u2000-\u200a\u202f\u205f]")
_DAY_AT_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[T ]00:00(:00(\.0+)?)?", re.ASCII)
# In JSON text: a string that starts with a space, or may be a date in any but its plainest form.
_ODD_START = re.compile(
    r"""
    "(?: [ ]
       | [0-9] (?: [0-9]{3} (?: [/.][0-9]+[-/.] | [0-9]{4}[".,]
                              | -(?![0-9][0-9]-[0-9][0-9](?:"|[T ](?!00:00[:.0]*")[0-9][0-9]))[0-9]+[-/.] )
                 | [0-9]? (?: [-/.][0-9][0-9]?[-/.][0-9]{4} | [- ][A-Za-z]{3} | [,. ][0-9]{3}[,. ][0-9] ) )
       | [JFMASONDjfmasond][a-zA-Z]{2,8}[ ][0-9] )
    """,
    re.VERBOSE,
)
_MAY_BE_A_VERSION = re.compile(r"(?=(.*\.)?\d(\.|$))\d+\.\d+\.\d+", re.ASCII)
_NOT_WORDS = re.compile("[\u200b-\u200d\u2060\ufeff\xad]")


def plain_text(text: str) -> str:
    """Text with its accents composed, ordinary spaces for non-breaking ones, and none at either end."""
    if not text.isascii():
        text = _OTHER_SPACES.sub(" ", unicodedata.normalize("NFC", text))
    return text.strip() or text


def label_readings(text: str) -> list[str]:
    """The days that a label can mean. One such as 2025.1.1 is more often a version."""
    return [] if _MAY_BE_A_VERSION.fullmatch(text) else iso_readings(text)


@lru_cache(maxsize=2**14)
def plain_label(text: str) -> str:
    """`plain_text`, with a date that reads only one way in ISO 8601."""
    text = plain_text(text)
    readings = label_readings(text)
    return readings[0] if len(readings) == 1 else text


def bare_day(label: str) -> str:
    """The day in a label such as 20260214, 2026.2.14 or 2026-02-14T00:00, which may be an id, a version or an hour."""
    if "." in label and _MAY_BE_A_VERSION.fullmatch(label):
        return days[0] if len(days := iso_readings(label)) == 1 else label
    if not label[:2].isdigit() or len(label) < 8:
        return label
    return midnight[1] if (midnight := _DAY_AT_MIDNIGHT.fullmatch(label)) else compact_day(label) or label


def may_be_odd(json_text: str) -> bool:
    """False if every string in some JSON is sure to be its own plain spelling. Quick, for many keys at once."""
    if ' "' in json_text or "\\" in json_text or _ODD_START.search(json_text):
        return True
    if json_text.isascii():
        return False
    return not unicodedata.is_normalized("NFC", json_text) or bool(re.search(r"[^\S \n]", json_text))


def twin_notes(what: str, names: Iterable[str | None]) -> list[str]:
    """A note on the names that differ only in case, spacing or a last full stop, if there are any."""
    alike: dict[str, list[str]] = {}
    for name in sorted(filter(None, set(names))):
        folded = unicodedata.normalize("NFKC", _NOT_WORDS.sub("", name)).casefold()
        alike.setdefault(" ".join(folded.rstrip(". ").split()), []).append(name)
    twins = [" and ".join(map(repr, group)) for group in alike.values() if len(group) > 1]
    return [f"Nearly the same {what}, but kept apart: {listing(twins, 5, '; ')}"] if twins else []


def by_number(name: str) -> tuple[list[str | int], str]:
    """A key that sorts names with their numbers as numbers."""
    parts = re.split(r"(\d+)", name)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name
