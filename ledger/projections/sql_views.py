"""SQL views for people, so that `ledger sql`, sqlite3 and Datasette show more than JSON bodies."""

import re

from ledger.projections.index import TABLES
from ledger.projections.versions import WEAKNESSES
from ledger.records import END_OF_TIME
from ledger.store import BODY_TEXT

_QUOTE = "'"
_SEEKS_ID = re.compile(r"""\bid"?\s*(==?|in\s*\()\s*'""", re.IGNORECASE)
_SEEKS_FACT = re.compile(r"""\bfact"?\s*(==?|in\s*\()\s*\d""", re.IGNORECASE)
# A join of any spelling, a subquery, or an alternative to what is sought.
_COMPOUND = re.compile(
    r"\b(join|or)\b|\bselect\b.*\bselect\b|\bfrom\s+\S+(\s+as)?(\s+\w+)?\s*,", re.IGNORECASE | re.DOTALL
)
# This stops SQLite from merging a view into the query. It then makes the rows once, and can index them for a join.
_APART = " LIMIT -1 OFFSET 0"
# Each id that an event may have. SQLite cannot work a position out of an assigned id, but it spells them all quickly.
_BY_ID = """
    SELECT id AS sought, position AS at FROM ids
    UNION ALL SELECT CAST('{prefix}' || position AS TEXT), position FROM versions
    UNION ALL SELECT CAST(NULL AS TEXT), position FROM events WHERE position NOT IN (SELECT position FROM versions)"""
_BY_FACT = """
    SELECT position AS sought, position AS at FROM versions WHERE +fact = +position
    UNION ALL SELECT fact, position FROM versions WHERE fact != position"""
# Ties of the clocks are asked about apart, since SQLite would not seek among them, and a chain can have many.
_LATER_CLOCKS = "(later.issued, later.available) > (own.issued, own.available)"
_SAME_CLOCKS = "later.issued = own.issued AND later.available = own.available"
_A_REVISION = "later.fact = own.fact AND later.fact != later.position"


def _extract(document: str, *names: str) -> str:
    return ", ".join(f"json_extract({document}, '$.{name}') AS \"{name}\"" for name in names)


def _time(microseconds: str) -> str:
    fraction = f"(({microseconds}) % 1000000 + 1000000) % 1000000"
    seconds = f"(({microseconds}) - {fraction}) / 1000000"
    return f"strftime('%Y-%m-%dT%H:%M:%S', {seconds}, 'unixepoch') || printf('.%06dZ', {fraction})"


def _of_type(type_name: str, *names: str) -> str:
    return (
        f"SELECT id, {_extract('record', *names)}, provider, available_at, issued_at, position "
        f"FROM state WHERE type = '{type_name}'"
    )


def _admission(trust: tuple[str, ...]) -> str:
    gates = [
        f"coalesce(json_extract('{{' || gates || '}}', '$.{weakness}'), earliest)"
        for weakness in WEAKNESSES
        if weakness not in trust
    ]
    return f"max(earliest, {', '.join(gates)})" if gates else "earliest"


def tables(position: int, as_of: int, trust: tuple[str, ...], *, index_in: str) -> dict[str, str]:
    """SELECTs to hide the file's tables with, so that a query meets no event from after a view."""
    seen = f"position <= {position}"
    if as_of != END_OF_TIME:
        own = f"SELECT 1 FROM {index_in}.versions AS v WHERE v.position = t.position"
        seen += f" AND EXISTS ({own} AND {_admission(trust)} <= {as_of})"
    conditions = {"events": seen}
    # The index of a file that cannot be written may be temporary, and then nothing can hide it.
    if index_in == "main":
        conditions |= dict.fromkeys(TABLES, seen) | {"voids": f"voided_by <= {position} AND {seen}"}
    return {name: f"SELECT * FROM main.{name} AS t WHERE {condition}" for name, condition in conditions.items()}


def views(
    position: int = END_OF_TIME,
    as_of: int = END_OF_TIME,
    trust: tuple[str, ...] = (),
    *,
    query: str = "",
    id_prefix: str = "",
) -> dict[str, str]:
    """Each view's SELECT. The file holds those of the latest view, and `ledger sql` hides them with its own.

    The `query` changes only how the rows are reached: a simple one that seeks an id or a fact goes through the index.
    """
    admission = _admission(trust)
    is_simple = query and not _COMPOUND.search(query)
    apart = "" if is_simple else _APART
    record = f"json_extract({BODY_TEXT}, '$.record')"
    id_, events = f"json_extract({BODY_TEXT}, '$.record.id')", "events"
    fact, versions = "fact", "versions"
    if is_simple and _SEEKS_ID.search(query):
        events = f"({_BY_ID.format(prefix=id_prefix.replace(_QUOTE, _QUOTE * 2))}) CROSS JOIN events ON position = at"
        id_, events = "sought", f"{events} AND sought IS {id_}"
    elif is_simple and _SEEKS_FACT.search(query):
        fact, versions = "sought", f"({_BY_FACT}) CROSS JOIN versions ON versions.position = at"

    def admitted(table: str) -> str:
        return f"""{table}.position <= {position} AND {admission} <= {as_of}
            AND NOT EXISTS (SELECT 1 FROM voids WHERE voids.position = {table}.position AND voided_by <= {position})"""

    def none_later(*conditions: str) -> str:
        return f"NOT EXISTS (SELECT 1 FROM versions AS later WHERE {' AND '.join(conditions)} AND {admitted('later')})"

    return {
        "log": f"""
            SELECT position, {_extract(BODY_TEXT, "recorded_at", "operation", "actor", "reason", "code", "revises")},
                {_extract(record, "type")}, {id_} AS id, {record} AS record, lower(hex(hash)) AS hash
            FROM {events} WHERE position <= {position}""",
        "history": f"""
            SELECT id, type, {fact} AS fact, operation, {_extract("record", "provider", "basis", "origin")},
                {_time("available")} AS available_at, {_time("issued")} AS issued_at,
                {_time(admission)} AS admitted_at, recorded_at, actor, reason, log.revises, record, position
            FROM {versions} JOIN log USING (position) WHERE {admitted("versions")}""",
        "state": f"""
            SELECT id, type, history.fact AS fact, provider, available_at, issued_at, recorded_at, record, position
            FROM history JOIN versions AS own USING (position)
            WHERE NOT own.withdraws
                AND {none_later("later.position = own.fact", _LATER_CLOCKS)}
                AND {none_later(_A_REVISION, _SAME_CLOCKS, "later.position > own.position")}
                AND {none_later(_A_REVISION, _LATER_CLOCKS)}
            ORDER BY own.fact{apart}""",
        "outcomes": _of_type("outcome", "task", "case", "value", "label") + apart,
        "predictions": _of_type(
            "prediction", "model", "task", "case", "dims", "output_type", "value", "quantiles", "probabilities"
        )
        + apart,
    }
