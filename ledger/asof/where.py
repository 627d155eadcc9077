"""`where`: which values each column may have."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any

from msgspec.structs import astuple

from ledger.asof.comparisons import OPERATORS, ORDERS, Comparison, Comparisons, is_among, may_group_thousands, text_of
from ledger.errors import BadUsage, suggestion
from ledger.options import Options, about, spelled
from ledger.tables import bare_day, plain_label, plain_text

# A key is a field, perhaps followed by an operator: `{"location": ["01", "06"], "horizon>=": 2}`.
Where = Mapping[str, Any]
Wanted = list[str] | Comparisons
Conditions = dict[str, Wanted]
# An export's `where`, which its receipt keeps as JSON.
StoredWhere = dict[str, list[str] | str | int | float | Comparisons]

_CLAUSE = re.compile(rf"\s*(?P<field>.*?)\s*(?P<operator>{'|'.join(OPERATORS)})(?P<text>.*)", re.DOTALL)
_MISTYPED = ("<>", "~=", ">>", "<<")
_UNESCAPED_COMMA = re.compile(r"(?<!\\),")


class WhereOptions(Options, frozen=True, kw_only=True):
    """The base of the options of a read whose rows can be chosen."""

    where: Annotated[
        Where | None,
        about(
            "Keep only the rows with these values in these fields. "
            "In the place of =, write !=, >=, <=, >, <, or ~ for a pattern with *.",
            "FIELD=VALUE[,VALUE…]",
            kind="where",
        ),
    ] = None


def parse_where(clauses: Iterable[str]) -> Conditions:
    """Clauses such as `horizon=0,1` or `horizon>=2`. Two clauses on one field must both hold."""
    return _combined(map(_parsed, clauses))


def _parsed(clause: str) -> tuple[str, Wanted]:
    match = _CLAUSE.fullmatch(clause)
    if not match or not match["field"] or match["operator"] + match["text"][:1] in _MISTYPED:
        forms = "FIELD=VALUE, or FIELD=VALUE,VALUE for several. The other operators are !=, >=, <=, >, < and ~"
        raise BadUsage(f"{spelled('where')} {clause!r}: write {forms}")
    field, operator, text = match.groups()
    parts = [] if operator in ORDERS else [part.replace("\\,", ",") for part in _UNESCAPED_COMMA.split(text)]
    # The whole text counts too, so a value with a comma in it needs no escape.
    return field, _wanted(operator, [text, *parts])


def conditions_of(where: Where | None) -> Conditions:
    """Python's form: one value or a list for each column, as the text typed and as a new key would spell it."""
    return _combined(_given(key, wanted) for key, wanted in (where or {}).items())


def _given(key: str, wanted: object) -> tuple[str, Wanted]:
    if isinstance(wanted, Comparisons):
        return key, wanted
    match = _CLAUSE.fullmatch(key) if key.rstrip().endswith(OPERATORS) else None
    field, operator = (match["field"], match["operator"]) if match else (key, "=")
    values = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    return field, _wanted(operator, list(map(text_of, values)))


def _wanted(operator: str, texts: list[str]) -> Wanted:
    if operator in ORDERS:
        return Comparisons((Comparison(operator, tuple(plain_label(text).strip() for text in texts)),))
    spellings = list(dict.fromkeys((*texts, *(each for text in texts for each in _plain_spellings(text)))))
    return spellings if operator == "=" else Comparisons((Comparison(operator, tuple(spellings)),))


def _plain_spellings(text: str) -> tuple[str, ...]:
    return plain_text(text), plain_label(text), bare_day(plain_label(text))


def _combined(clauses: Iterable[tuple[str, Wanted]]) -> Conditions:
    conditions: Conditions = {}
    for field, wanted in clauses:
        conditions[field] = _both(conditions[field], wanted) if field in conditions else wanted
    return conditions


def _both(first: Wanted, second: Wanted) -> Wanted:
    if isinstance(first, list):
        return [text for text in first if text in second]
    return _both(second, first) if isinstance(second, list) else Comparisons(first.parts + second.parts)


def listed(conditions: Conditions) -> dict[str, list[str]]:
    """Those of the conditions that list their values, which an index can seek."""
    return {field: wanted for field, wanted in conditions.items() if isinstance(wanted, list)}


def matches(row: Mapping[str, Any], conditions: Conditions) -> bool:
    """Whether a flat row meets every condition. An absent value equals the empty text."""
    for field, wanted in conditions.items():
        if not (is_among(row.get(field), wanted) if isinstance(wanted, list) else row.get(field) in wanted):
            return False
    return True


def check_fields(fields: Iterable[str], known: Sequence[str], what: str) -> None:
    """Refuse a condition on a field that is not among the columns."""
    for field in fields:
        if field not in known:
            raise BadUsage(f"{what} has no field {field!r}. {suggestion(field, known)}")


def clauses_of(where: Where | None) -> list[str]:
    """Conditions as the text that `parse_where` reads, for a URL."""
    return [clause for field, wanted in conditions_of(where).items() for clause in _clauses(field, wanted)]


def _clauses(field: str, wanted: Wanted) -> Iterator[str]:
    if wanted == []:
        # No one clause says "none of them", but two that contradict each other do.
        yield from (f"{field}=", f"{field}!=")
        return
    for operator, texts in [("=", wanted)] if isinstance(wanted, list) else map(astuple, wanted.parts):
        values = ",".join(escaped := [text.replace(",", "\\,") for text in _fewest(texts)])
        yield field + operator + (", ".join(escaped) if may_group_thousands(values) else values)


def _fewest(texts: Sequence[str]) -> list[str]:
    """Without the spellings that parsing adds again."""
    added = {other for text in texts for other in _plain_spellings(text) if other != text}
    return [text for text in texts if text not in added]
