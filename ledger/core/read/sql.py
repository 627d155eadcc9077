"""Read-only SQL over a view."""

import math
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from contextvars import ContextVar
from typing import Annotated, NamedTuple

from msgspec.structs import astuple

from ledger.asof import WhereOptions
from ledger.core.answer import Answer, selected
from ledger.core.view import View
from ledger.errors import Refused
from ledger.options import about, takes
from ledger.projections import Row, catch_up, sql_views
from ledger.store import Database, private_copy

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_SECONDS_TO_HOLD_A_WRITER = 0.3
_STEPS_BETWEEN_CHECKS = 20_000
# It gives out, and in some builds takes, an address in memory.
_UNSAFE_FUNCTION = "fts3_tokenizer"
# About what Python takes to hold a value in a row, beside its text.
_BYTES_IN_A_CELL = 100
_ELSEWHERE = "Ask for less, or run it on the file or on a copy from `ledger mirror`"


class SqlAllowance(NamedTuple):
    """How long a query may run, and how much memory its answer may take."""

    seconds: float = math.inf
    most_bytes: float = math.inf


_UNLIMITED = SqlAllowance()
# A server sets this, since its callers cannot stop their queries with Ctrl-C.
sql_allowance = ContextVar("sql_allowance", default=_UNLIMITED)


class _WriterIsWaiting(Exception):
    pass


class SqlOptions(WhereOptions, frozen=True):
    query: Annotated[str, about("One SELECT statement.", argument=True)]


@takes(SqlOptions)
def sql(view: View, options: SqlOptions) -> Answer[Row]:
    """Run one SELECT. The views `log`, `history`, `state`, `outcomes` and `predictions` follow this view."""
    database, tables = view._file.database, set[str]()
    try:
        columns, rows = _select(database, view, options.query, tables)
    except _WriterIsWaiting:
        with closing(private_copy(database, tables)) as copy:
            columns, rows = _select(copy, view, options.query, tables)
    return Answer(selected(rows, options.where, columns, "the query"), view.receipt, (), columns)


def _select(database: Database, view: View, query: str, tables: set[str]) -> tuple[list[str], list[Row]]:
    """It adds the tables that it reads to `tables`. No commit can land while it runs, so a long one gives way."""
    may_block, patience = not database.in_transaction, time.monotonic() + _SECONDS_TO_HOLD_A_WRITER
    allowance, gave_way = sql_allowance.get(), False
    deadline = time.monotonic() + allowance.seconds

    def only_reads(action: int, table: str | None, name: str | None, *_: str | None) -> int:
        if (action, name) == (sqlite3.SQLITE_FUNCTION, _UNSAFE_FUNCTION):
            return sqlite3.SQLITE_DENY
        tables.add(table or "")
        # The first use of a table function such as json_each asks to update the schema, but never does.
        allowed = action in _READING or (action == sqlite3.SQLITE_UPDATE and table == "sqlite_master")
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    def must_stop() -> bool:
        nonlocal gave_way
        gave_way = may_block and time.monotonic() > patience and database.has_writer
        return gave_way or time.monotonic() > deadline

    database.query("SELECT 1 FROM json_each('[]')")
    index_in = "temp" if catch_up.are_private(database) else "main"
    received = sql_views.tables(*astuple(view.horizon), index_in=index_in)
    views = sql_views.views(*astuple(view.horizon), query=query, id_prefix=view._file.index.id_prefix)
    # The temporary views hide the file's own, and go when the block is rolled back.
    with database.atomic(lock=False, keep=False):
        for name, select in (received | views).items():
            database.query(f"DROP VIEW IF EXISTS temp.{name}")
            database.query(f"CREATE TEMP VIEW {name} AS {select}")
        database.connection.set_authorizer(only_reads)
        database.connection.set_progress_handler(must_stop, _STEPS_BETWEEN_CHECKS)
        try:
            cursor = database.connection.execute(query)
            columns = _distinct([column[0] for column in cursor.description or ()])
            rows = _within(allowance.most_bytes, cursor)
            return columns, [dict(zip(columns, map(_printable, values), strict=True)) for values in rows]
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
                if time.monotonic() > deadline:
                    raise Refused(f"SQL: a server stops a query after {allowance.seconds:g} s. {_ELSEWHERE}") from None
                # sqlite3 swallows whatever else `must_stop` raised, which can only be Ctrl-C.
                raise (_WriterIsWaiting if gave_way else KeyboardInterrupt) from None
            denied = "authoriz" in str(error) or "cannot modify" in str(error)
            raise Refused(f"SQL: {'only reading is allowed here' if denied else error}") from None
        finally:
            database.connection.set_authorizer(None)
            database.connection.set_progress_handler(None, 0)


def _within(most_bytes: float, rows: Iterable[tuple[object, ...]]) -> Iterator[tuple[object, ...]]:
    if most_bytes == math.inf:
        yield from rows
        return
    size = 0
    for values in rows:
        size += sum(_BYTES_IN_A_CELL + (len(value) if isinstance(value, str | bytes) else 0) for value in values)
        if size > most_bytes:
            raise Refused(f"SQL: the answer is more than a server holds for one query. {_ELSEWHERE}")
        yield values


def _distinct(names: list[str]) -> list[str]:
    return [f"{name}_{names[:at].count(name) + 1}" if name in names[:at] else name for at, name in enumerate(names)]


def _printable(value: object) -> object:
    return value.hex() if isinstance(value, bytes) else value
