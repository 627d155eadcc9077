"""The conditions of `where` that list no values: an order, an exception or a pattern."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from msgspec import Struct

from ledger.errors import BadUsage, Refused
from ledger.options import spelled
from ledger.records import clocks
from ledger.tables import plain_label

ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
# Longest first, as a regular expression needs them.
OPERATORS = ("!=", "!~", *ORDERS, "~", "=")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_GROUPED = r"[+-]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?"
_GROUPED_LIST = re.compile(rf"(?=.*\d,\d){_GROUPED}(, +{_GROUPED})*")


def text_of(value: object) -> str:
    """A value as it is typed in a condition. An absent one is the empty text."""
    if value is None:
        return ""
    if isinstance(value, date):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


def number_in(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def may_group_thousands(text: str) -> bool:
    """Whether its commas could be those of a number, as in 1,247."""
    return "," in text and _GROUPED_LIST.fullmatch(text) is not None


def numbers_among(texts: Sequence[str]) -> list[float]:
    """For a field that holds numbers, which tables print with commas. So there a comma can be meant in two ways."""
    for text in filter(may_group_thousands, texts):
        whole, several = re.sub(r",(?=\d)", "", text), re.sub(", *", ", ", text)
        raise BadUsage(f"{spelled('where')}: {text} can be read in two ways. Write either '{whole}' or '{several}'")
    return [number for number in map(number_in, texts) if number is not None]


def is_among(value: object, texts: list[str] | tuple[str, ...]) -> bool:
    """Numbers compare as numbers, and the rest as text, so that the code 06 is not 6."""
    if type(value) in (int, float):
        return value in numbers_among(texts)
    return (value if type(value) is str else text_of(value)) in texts


class Comparison(Struct, frozen=True):
    """An operator other than `=`, with what follows it. An order has one text, and the others may have several."""

    operator: str
    texts: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.operator not in ORDERS:
            return
        place = f"{spelled('where')} {self.operator}{self.texts[0] if self.texts else ''}"
        if len(self.texts) != 1 or not self.texts[0] or "," in self.texts[0]:
            raise BadUsage(f"{place}: {self.operator} takes one value, and a number has no commas")
        try:
            if clocks.is_time(self.texts[0]):
                clocks.bounds(self.texts[0])
        except Refused as error:
            raise BadUsage(f"{place}: {error}") from None

    def holds(self, value: object) -> bool:
        text = plain_label(text_of(value))
        if self.operator == "!=":
            return not is_among(value, self.texts) and text not in self.texts
        if self.operator in ORDERS:
            return bool(text) and self._is_in_order(value, text)
        patterns = (".*".join(map(re.escape, pattern.split("*"))) for pattern in self.texts)
        return any(re.fullmatch(pattern, text, re.DOTALL) for pattern in patterns) == (self.operator == "~")

    def _is_in_order(self, value: object, text: str) -> bool:
        """The bound says what is compared: numbers, times or text. A value of another sort is in no order with it."""
        compare, bound = ORDERS[self.operator], self.texts[0]
        if (limit := number_in(bound)) is not None:
            number = value if type(value) is float else number_in(text)
            return number is not None and compare(number, limit)
        if type(value) in (int, float):
            raise BadUsage(f"{spelled('where')} {self.operator}{bound}: the field holds numbers, and this is none")
        if not clocks.is_time(bound):
            return compare(text, bound)
        # A date is its whole day, so `>=` starts with it and `<=` ends with it.
        start, end, _ = clocks.bounds(bound)
        moment = moment_in(text)
        return moment is not None and compare(moment, start if self.operator in (">=", "<") else end)


def moment_in(text: str) -> int | None:
    """A label's time. One with no zone is read in UTC."""
    if not clocks.is_time(text):
        return None
    try:
        return clocks.query_time(clocks.written(text, "UTC"))
    except Refused:
        return None


class Comparisons(Struct, frozen=True):
    """All that one field must meet. Like a list of values, it answers `in`."""

    parts: tuple[Comparison, ...]

    def __contains__(self, value: object) -> bool:
        return all(part.holds(value) for part in self.parts)
