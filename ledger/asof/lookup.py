"""Finding facts by all or some of their key's fields, without reading every key of the type.

Stored keys are sorted, and have a code for each value, so the fields that a query fixes spell a prefix to seek to.
A field that it leaves open is stepped over, by seeking to each of its values while those are few.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, product
from typing import Any, NamedTuple

import msgspec

from ledger.asof.admission import Horizon
from ledger.asof.where import Conditions, listed
from ledger.projections import TYPED_NAMES, VERSION_COLUMNS, WITH_VERSIONS, Index, Layout, Version, by_key, names
from ledger.records import END_OF_TIME, Shape, canonical_json, decode_event, key_from_fields, shape_tag
from ledger.store import BODY_BYTES, json_list
from ledger.tables import may_be_odd, plain_label, plain_text

_MOST_SEEKS = 200
_MOST_PREFIXES = 20_000
_FEW = 5_000
_PAGE = 50_000
_SELECT = f"SELECT key, {VERSION_COLUMNS} FROM facts {WITH_VERSIONS} WHERE (key, position) > (?, ?) AND key < ?"
_UNDER_MANY = f"""
SELECT key, {VERSION_COLUMNS} FROM (SELECT value AS prefix FROM json_each(?) LIMIT -1) CROSS JOIN facts {WITH_VERSIONS}
WHERE key >= prefix AND key < prefix || ?"""


class _Ranges(NamedTuple):
    """Prefixes to scan, and SQL with its parameters for what else their keys must have."""

    prefixes: list[str]
    filters: str = ""
    values: Sequence[str] = ()


def find_histories(index: Index, layout: Layout, conditions: Conditions) -> list[list[Version]]:
    """The versions of every fact that may meet the conditions, facts in order of arrival. Some may not meet them."""
    rows = (row for ranges in _ranges(index, layout, conditions) for row in _rows_under(index, *ranges))
    return sorted(by_key(rows).values(), key=lambda history: history[0].fact)


def _rows_under(index: Index, prefixes: list[str], filters: str, texts: Sequence[str]) -> Iterator[Any]:
    """A page at a time, so that no writer is held up. Many narrow prefixes mostly fit one page together."""
    if len(prefixes) > 1:
        together = index.database.query(
            f"{_UNDER_MANY}{filters} LIMIT {_PAGE}", (json_list(prefixes), names.AFTER, *texts)
        )
        if len(together) < _PAGE:
            yield from together
            return
    sql = f"{_SELECT}{filters} ORDER BY key, position LIMIT {_PAGE}"
    for prefix in prefixes:
        page = index.database.query(sql, (prefix, 0, prefix + names.AFTER, *texts))
        while len(page) == _PAGE:
            yield from page
            page = index.database.query(sql, (*page[-1][:2], prefix + names.AFTER, *texts))
        yield from page


def are_few(index: Index, layout: Layout, conditions: Conditions) -> bool:
    """Whether `find_histories` would have few keys to look at."""
    left = _FEW
    for prefix in chain.from_iterable(ranges.prefixes for ranges in _ranges(index, layout, conditions)):
        sql = "SELECT count(*) FROM (SELECT 1 FROM facts WHERE key >= ? AND key < ? LIMIT ?)"
        left -= index.database.query(sql, (prefix, prefix + names.AFTER, left))[0][0]
        if left <= 0:
            return False
    return True


def with_held_spellings(index: Index, conditions: Conditions) -> Conditions:
    """The conditions, which also take the other spellings that stored keys have for their values."""
    if not conditions or not index.database.query("SELECT 1 FROM key_spellings LIMIT 1"):
        return conditions
    sql = "SELECT DISTINCT text FROM key_spellings WHERE plain IN (SELECT value FROM json_each(?)) AND field IN (?, ?)"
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
    live = "position <= ? AND position NOT IN (SELECT position FROM voids WHERE voided_by <= ?)"
    codes: set[str] = set()
    for shape in layout.shapes:
        wanted = [place for column, place in _places(layout, shape) if column in columns]
        prefixes, filters, values = _ranges_of(index, layout, shape, conditions) if wanted else _Ranges([])
        for place, prefix in product(wanted, prefixes):
            sql = f"SELECT DISTINCT {place} FROM facts WHERE key >= ? AND key < ? AND {live}{filters} LIMIT ?"
            codes.update(*index.database.query(sql, (prefix, prefix + names.AFTER, until, until, *values, most)))
    return (value for value in _values_of(index, codes).values() if type(value) is str)


def held_combinations(index: Index, layout: Layout, columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """What stored keys have in these columns together, whether or not any view admits them."""
    for shape in layout.shapes:
        places, opening = dict(_places(layout, shape)), index.prefix(layout.type, shape_tag(shape))
        selected = ", ".join(places.get(column, "NULL") for column in columns)
        sql = f"SELECT DISTINCT {selected} FROM facts WHERE key >= ? AND key < ?"
        rows = index.database.query(sql, (opening, opening + names.AFTER))
        values = _values_of(index, set(filter(None, chain.from_iterable(rows))))
        yield from (tuple(map(values.get, row)) for row in rows)


def _values_of(index: Index, codes: Iterable[str]) -> dict[str, Any]:
    return {code: msgspec.json.decode(text) for code, text in names.texts_of(index.database, codes).items()}


def _ranges(index: Index, layout: Layout, conditions: Conditions) -> list[_Ranges]:
    if not layout.on_key(listed(conditions)):
        return [_Ranges([index.prefix(layout.type)])]
    return [_ranges_of(index, layout, shape, conditions) for shape in layout.shapes]


def _ranges_of(index: Index, layout: Layout, shape: Shape, conditions: Conditions) -> _Ranges:
    fixed = {column: _spellings(wanted) for column, wanted in layout.on_key(listed(conditions)).items()}
    places, opening = _places(layout, shape), [_json(layout.type), _json(shape_tag(shape))]
    if any("null" not in fixed[column] for column in fixed.keys() - dict(places).keys()):
        return _Ranges([])
    codes = names.codes_of(index.database, chain(opening, *fixed.values()))
    remaining = {
        column: sorted({codes[text] for text in fixed[column] if text in codes})
        for column, _ in places
        if column in fixed
    }
    if not all(remaining.values()):
        return _Ranges([])
    prefixes = ["".join(codes.get(text, names.UNKNOWN) for text in opening)]
    for column, _ in places:
        longer = _extended(index, prefixes, remaining.get(column)) if remaining else None
        if longer is None:
            break
        prefixes = longer
        remaining.pop(column, None)
    filters = (f" AND {dict(places)[column]} IN (SELECT value FROM json_each(?))" for column in remaining)
    return _Ranges(prefixes, "".join(filters), list(map(json_list, remaining.values())))


def _extended(index: Index, prefixes: list[str], codes: list[str] | None) -> list[str] | None:
    """Each prefix followed by each of `codes`, or of those that follow it. None if that makes too many."""
    if codes is not None:
        few = len(prefixes) == 1 or len(prefixes) * len(codes) <= _MOST_PREFIXES
        return [prefix + code for prefix in prefixes for code in codes] if few else None
    found: list[str] = []
    sql = "SELECT key FROM facts WHERE key > ? AND key < ? ORDER BY key LIMIT 1"
    for prefix in prefixes:
        after = prefix
        while rows := index.database.query(sql, (after, prefix + names.AFTER)):
            if len(found) == _MOST_SEEKS:
                return None
            found.append(rows[0][0][: len(prefix) + names.WIDTH])
            after = found[-1] + names.AFTER
    return found


def _places(layout: Layout, shape: Shape) -> list[tuple[str, str]]:
    """The column of each value in a key of this shape, and SQL for its code. They follow the type and the tag."""
    columns = enumerate(chain.from_iterable(layout.parts(shape)), 2)
    return [(column, f"substr(key, {at * names.WIDTH + 1}, {names.WIDTH})") for at, column in columns]


def _spellings(wanted: list[str]) -> list[str]:
    """How each wanted text could stand in a key: as a string, and some as an integer or null."""
    integers = [str(int(text)) for text in wanted if re.fullmatch(r"-?\d{1,18}", text)]
    return [*map(_json, wanted), *integers, *(["null"] if "" in wanted else [])]


def _json(text: str) -> str:
    return canonical_json(text).decode()


# Newest first, and no further than the first that can be admitted, so that a long chain of revisions costs little.
_CANDIDATES = f"""
SELECT {VERSION_COLUMNS}, (SELECT {BODY_BYTES} FROM events WHERE events.position = facts.position)
FROM facts {WITH_VERSIONS} WHERE key = {{key}} AND position <= ? AND earliest <= ?
ORDER BY issued DESC, available DESC, position DESC LIMIT ?
"""


@cache
def _candidates(count: int) -> str:
    return _CANDIDATES.format(key=names.coding_sql(count))


def current_record(index: Index, horizon: Horizon, type_name: str, key_fields: Mapping[str, Any]) -> Any:
    """One fact by its whole key, in one statement."""
    key = key_from_fields(type_name, key_fields, index.identity.provider)
    values = key.split("\n")[:-1]
    for limit in (1, -1):
        rows = index.database.query(_candidates(len(values)), (*values, horizon.position, horizon.as_of, limit))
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
