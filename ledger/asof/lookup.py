"""Finding facts by all or some of their key's fields, without reading every key of the type.

Keys are sorted JSON text, so the fields that a query fixes spell a prefix to seek to.
A field that it leaves open is stepped over, by seeking to each of its values while those are few.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, groupby, product
from operator import itemgetter
from typing import Any

from ledger.asof.admission import Horizon
from ledger.asof.where import Conditions, listed
from ledger.projections import TYPED_NAMES, VERSION_COLUMNS, WITH_VERSIONS, Index, Layout, Version, by_key
from ledger.records import END_OF_TIME, canonical_json, decode_event, key_from_fields, shape_tag
from ledger.store import BODY_BYTES, json_list
from ledger.tables import may_be_odd, plain_label, plain_text

_MOST_SEEKS = 200
_MOST_PREFIXES = 20_000
_FEW = 5_000
_PAGE = 50_000
# Sorts after whatever can follow a prefix, which always ends in JSON's punctuation.
_AFTER = "\x7f"
_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"|[^,\]]+')
_SELECT = f"SELECT key, {VERSION_COLUMNS} FROM facts {WITH_VERSIONS} WHERE (key, position) > (?, ?) AND key < ?"
_UNDER_MANY = f"""
SELECT key, {VERSION_COLUMNS} FROM (SELECT value AS prefix FROM json_each(?) LIMIT -1) CROSS JOIN facts {WITH_VERSIONS}
WHERE key >= prefix AND key < prefix || ?"""


def find_histories(index: Index, layout: Layout, conditions: Conditions) -> list[list[Version]]:
    """The versions of every fact that may meet the conditions, facts in order of arrival. Some may not meet them."""
    rows: dict[int, Any] = {}
    for needles, ranges in groupby(_ranges(index, layout, conditions), itemgetter(1)):
        prefixes = [prefix for prefix, _ in ranges]
        filters = "".join(f" AND ({' OR '.join(['instr(key, ?)'] * len(group))})" for group in needles)
        rows |= {row[1]: row for row in _rows_under(index, prefixes, filters, list(chain(*needles)))}
    return sorted(by_key(rows.values()).values(), key=lambda history: history[0].fact)


def _rows_under(index: Index, prefixes: list[str], filters: str, texts: list[str]) -> Iterator[Any]:
    """A page at a time, so that no writer is held up. Many narrow prefixes mostly fit one page together."""
    if len(prefixes) > 1:
        together = index.database.query(f"{_UNDER_MANY}{filters} LIMIT {_PAGE}", (json_list(prefixes), _AFTER, *texts))
        if len(together) < _PAGE:
            yield from sorted(together)
            return
    sql = f"{_SELECT}{filters} ORDER BY key, position LIMIT {_PAGE}"
    for prefix in prefixes:
        page = index.database.query(sql, (prefix, 0, prefix + _AFTER, *texts))
        while len(page) == _PAGE:
            yield from page
            page = index.database.query(sql, (*page[-1][:2], prefix + _AFTER, *texts))
        yield from page


def are_few(index: Index, layout: Layout, conditions: Conditions) -> bool:
    """Whether `find_histories` would have few keys to look at."""
    left = _FEW
    for prefix, _ in _ranges(index, layout, conditions):
        sql = "SELECT count(*) FROM (SELECT 1 FROM facts WHERE key >= ? AND key < ? LIMIT ?)"
        left -= index.database.query(sql, (prefix, prefix + _AFTER, left))[0][0]
        if left <= 0:
            return False
    return True


def with_held_spellings(index: Index, conditions: Conditions) -> Conditions:
    """The conditions, which also take the other spellings that stored keys have for their values."""
    if not conditions or not index.database.query("SELECT 1 FROM spellings LIMIT 1"):
        return conditions
    sql = "SELECT DISTINCT text FROM spellings WHERE plain IN (SELECT value FROM json_each(?)) AND field IN (?, ?)"
    found = dict(conditions)
    for column, wanted in listed(conditions).items():
        held = index.database.query(sql, (json_list(wanted), column, column.partition(".")[2]))
        found[column] = list(dict.fromkeys((*wanted, *chain(*held))))
    return found


def held_values(
    index: Index,
    layout: Layout,
    columns: Collection[str],
    conditions: Conditions,
    most: int = -1,
    until: int = END_OF_TIME,
) -> Iterator[str]:
    """What stored keys have in these columns, but for void ones. `most` limits those of each range of keys."""
    for number in range(len(layout.shapes)):
        opening, steps = _template(layout, number)
        names = [column for column, _ in steps]
        paths = [f"$[{at + 2}]" for at, name in enumerate(names) if name in columns]
        wanted = [(f"$[{names.index(name) + 2}]", json_list(texts)) for name, texts in listed(conditions).items()]
        filters = " AND json_extract(key, ?) IN (SELECT value FROM json_each(?))" * len(wanted)
        sql = "SELECT DISTINCT json_extract(key, ?) FROM facts WHERE key >= ? AND key < ? AND position <= ?"
        sql += f" AND position NOT IN (SELECT position FROM voids WHERE voided_by <= ?){filters} LIMIT ?"
        prefixes = {prefix for prefix, _ in _ranges(index, layout, conditions)} if conditions and paths else [opening]
        for path, prefix in product(paths, prefixes):
            if prefix.startswith(opening):
                rows = index.database.query(sql, (path, prefix, prefix + _AFTER, until, until, *chain(*wanted), most))
                yield from (value for (value,) in rows if type(value) is str)


def held_combinations(index: Index, layout: Layout, columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """What stored keys have in these columns together, whether or not any view admits them."""
    for number in range(len(layout.shapes)):
        opening, steps = _template(layout, number)
        names = [column for column, _ in steps]
        values = [f"json_extract(key, '$[{names.index(name) + 2}]')" if name in names else "NULL" for name in columns]
        sql = f"SELECT DISTINCT {', '.join(values)} FROM facts WHERE key >= ? AND key < ?"
        yield from index.database.query(sql, (opening, opening + _AFTER))


def _ranges(index: Index, layout: Layout, conditions: Conditions) -> Iterator[tuple[str, list[list[str]]]]:
    """Prefixes to scan, each with groups of texts of which a key must contain one."""
    fixed = {column: _spellings(wanted) for column, wanted in layout.on_key(listed(conditions)).items()}
    if not fixed:
        yield f"[{_json(layout.type)},", []
        return
    for number in range(len(layout.shapes)):
        opening, steps = _template(layout, number)
        columns = [column for column, _ in steps]
        if any(not texts or (column not in columns and "null" not in texts) for column, texts in fixed.items()):
            continue
        prefixes, remaining = [opening], {column: texts for column, texts in fixed.items() if column in columns}
        for column, closing in steps:
            if not remaining:
                break
            longer = _extended(index, prefixes, remaining.get(column))
            if longer is None:
                break
            prefixes = [prefix + closing for prefix in longer]
            remaining.pop(column, None)
        needles = [texts for texts in remaining.values() if len(texts) <= _MOST_SEEKS]
        yield from ((prefix, needles) for prefix in prefixes)


def _extended(index: Index, prefixes: list[str], texts: list[str] | None) -> list[str] | None:
    """Each prefix followed by each of `texts`, or of the values that follow it. None if that makes too many."""
    if texts is not None:
        few = len(prefixes) == 1 or len(prefixes) * len(texts) <= _MOST_PREFIXES
        return [prefix + text for prefix in prefixes for text in texts] if few else None
    found: list[str] = []
    sql = "SELECT key FROM facts WHERE key > ? AND key < ? ORDER BY key LIMIT 1"
    for prefix in prefixes:
        after = prefix
        while rows := index.database.query(sql, (after, prefix + _AFTER)):
            scalar = _SCALAR.match(rows[0][0], len(prefix))
            if scalar is None or len(found) == _MOST_SEEKS or not scalar[0].startswith(('"', "n")):
                return None  # One number can be the start of another, so numbers cannot be stepped over.
            found.append(prefix + scalar[0])
            after = found[-1] + _AFTER
    return found


@cache
def _template(layout: Layout, shape_number: int) -> tuple[str, list[tuple[str, str]]]:
    """The text before a key's first value, then each value's column and the text that follows it."""
    shape = layout.shapes[shape_number]
    columns = [column for part in layout.parts(shape) for column in part]
    closings = [","] * (len(columns) - 1) + ["]"]
    return f"[{_json(layout.type)},{_json(shape_tag(shape))},", list(zip(columns, closings, strict=True))


def _spellings(wanted: list[str]) -> list[str]:
    """How each wanted text could stand in a key: as a string, and some as an integer or null."""
    integers = [str(int(text)) for text in wanted if re.fullmatch(r"-?\d{1,18}", text)]
    return [*map(_json, wanted), *integers, *(["null"] if "" in wanted else [])]


def _json(text: str) -> str:
    return canonical_json(text).decode()


# Newest first, and no further than the first that can be admitted, so that a long chain of revisions costs little.
_CANDIDATES = f"""
SELECT {VERSION_COLUMNS}, (SELECT {BODY_BYTES} FROM events WHERE events.position = facts.position)
FROM facts {WITH_VERSIONS} WHERE key = ? AND position <= ? AND earliest <= ?
ORDER BY issued DESC, available DESC, position DESC LIMIT ?
"""


def current_record(index: Index, horizon: Horizon, type_name: str, key_fields: Mapping[str, Any]) -> Any:
    """One fact by its whole key, in one statement."""
    key = key_from_fields(type_name, key_fields, index.identity.provider)
    for limit in (1, -1):
        rows = index.database.query(_CANDIDATES, (key, horizon.position, horizon.as_of, limit))
        for *columns, body in rows:
            version = Version(*columns)
            if horizon.admits(version):
                # Inside a transaction, the newest event is not in the table yet.
                event = decode_event(body or index.events.bodies([version.position])[0], type_name)
                return None if version.withdraws else event.record
        if not rows:
            break
    if not rows and may_be_odd(key) and (plain := _plain_key(key_fields)) != key_fields:
        return current_record(index, horizon, type_name, plain)
    return None


def _plain_key(fields: Mapping[str, Any]) -> dict[str, Any]:
    plain = dict(fields)
    for name, value in fields.items():
        if type(value) is dict:
            plain[name] = {label: plain_label(text) if type(text) is str else text for label, text in value.items()}
        elif type(value) is str and name in TYPED_NAMES:
            plain[name] = plain_text(value)
    return plain
