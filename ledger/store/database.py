"""The connection: how the file is opened, locked and synced, and what its failures mean."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache, partial
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ledger.bulk import batched
from ledger.errors import Unavailable
from ledger.store.forks import after_fork, locked_by_parent, open_transactions, this_thread

if TYPE_CHECKING:
    import sqlite_utils

DEFAULT_TIMEOUT = 30.0
# The first that has `sqlite_schema`.
OLDEST_SQLITE = (3, 33)
_ROWS_AT_ONCE = 100
_CACHE_KIB = 131_072

# WAL needs every process to be on one machine, so this is the rollback journal.
# EXTRA syncs the folder after the journal is deleted, without which a commit can be lost with the power.
# A cache that spilled would lock readers out from then until the commit.
# Secure deletion leaves nothing of an erased artifact, or of a dry run, in the file's free pages.
_SETTINGS = f"""
PRAGMA page_size = 16384;
PRAGMA synchronous = EXTRA;
PRAGMA fullfsync = ON;
PRAGMA cache_spill = OFF;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -{_CACHE_KIB};
"""


class Damaged(Unavailable):
    """SQLite cannot make sense of the file's own structure."""


class NotALedger(Unavailable):
    """The file is something else, or its header is destroyed."""


class Busy(Unavailable):
    """Another process held the lock for longer than the timeout."""


_ERRORS = {sqlite3.SQLITE_CORRUPT: Damaged, sqlite3.SQLITE_NOTADB: NotALedger, sqlite3.SQLITE_BUSY: Busy}


@cache
def _check_sqlite() -> None:
    has = f"this Python has SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise Unavailable(f"{has}, and a ledger needs {'.'.join(map(str, OLDEST_SQLITE))} or later")
    with closing(sqlite3.connect(":memory:")) as probe:
        try:
            probe.execute("SELECT json('1')")
        except sqlite3.OperationalError:
            raise Unavailable(f"{has}, built without the JSON functions that a ledger needs") from None


def _uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so a Windows share's host goes in the path: `file:////host/share/evals.db`."""
    # `resolve` can give the long forms, which start with `\\?\` and must keep their backslashes.
    if path.drive.startswith("\\\\?\\"):
        return f"file:{quote(os.fsencode(path))}"
    return f"file://{'/' * path.drive.endswith(':')}{quote(os.fsencode(path.as_posix()), safe='/:')}"


class _Session(threading.local):
    connection: sqlite3.Connection | None = None
    compacts = False


class Database:
    """A lazily opened connection for each thread, so that SQLite keeps threads apart just as it does processes."""

    def __init__(self, path: Path | None, timeout: float = DEFAULT_TIMEOUT, *, read_only: bool = False) -> None:
        """With no `path`, a scratch database that vanishes on closing."""
        self.path = path
        self.timeout = timeout
        self.read_only = read_only
        self._settings = _SETTINGS
        self._forget_connections()
        after_fork(self._forget_connections)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process gets a reader of the same file."""
        return partial(Database, read_only=True), (self.path and self.path.resolve(), self.timeout)

    def _forget_connections(self) -> None:
        self._own = _Session()

    @property
    def on_disk(self) -> bool:
        return self.path is not None and self.path.exists()

    @property
    def writable(self) -> bool:
        return not self.read_only and self._may_write

    @property
    def _may_write(self) -> bool:
        if self.path is None or not self.on_disk:
            return True
        # Root may write anything, but a file without write bits was meant to be left alone.
        allowed = os.access(self.path, os.W_OK) and os.access(self.path.resolve().parent, os.W_OK)
        return allowed and bool(self.path.stat().st_mode & 0o222)

    @property
    def in_transaction(self) -> bool:
        return self._own.connection is not None and self._own.connection.in_transaction

    @property
    def has_writer(self) -> bool:
        """Whether any connection has begun to write. SQLite keeps its journal beside the file until the commit."""
        return self.path is not None and Path(f"{self.path.resolve()}-journal").exists()

    @property
    def connection(self) -> sqlite3.Connection:
        # Even a reader opens for writing where it may, to roll back what a killed writer left half done.
        return self._own.connection or self._open("rw" if self._may_write else "ro")

    def _open(self, mode: str | None) -> sqlite3.Connection:
        if mode in ("rw", "ro") and self.path and not self.on_disk:
            raise self.missing()
        if locked_by_parent and self.path and self.path.resolve() in locked_by_parent:
            raise Unavailable(f"{self.path}: this process was forked during a transaction. Fork before it or after it")
        _check_sqlite()
        address = f"{_uri(self.path.resolve())}?mode={mode}" if self.path and mode else ""
        try:
            connection = sqlite3.connect(
                address, self.timeout, isolation_level=None, check_same_thread=False, cached_statements=512, uri=True
            )
            connection.executescript(self._settings)
        except sqlite3.Error as error:
            raise self.failure(error) from None
        self._own.connection = connection
        return connection

    def close(self) -> None:
        if self._own.connection is not None:
            self._own.connection.close()
            self._own.connection = None

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """All rows at once, so that no read lock outlives the call."""
        try:
            with this_thread.lock:
                return self.connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self.failure(error) from None

    def insert(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """`sql` ends in one row's VALUES. Many rows to a statement take half the time of one each."""
        start, _, marks = sql.rpartition("VALUES ")
        for batch in batched(rows, _ROWS_AT_ONCE):
            self.query(f"{start}VALUES {', '.join([marks] * len(batch))}", list(chain.from_iterable(batch)))

    def fill_blob(self, table: str, column: str, content: bytes) -> None:
        """Write the `zeroblob` of the row just inserted. As a parameter, a value is copied twice more in memory."""
        (row,) = self.query("SELECT last_insert_rowid()")[0]
        try:
            with this_thread.lock, self.connection.blobopen(table, column, row) as blob:
                blob.write(content)
        except sqlite3.Error as error:
            raise self.failure(error) from None

    @contextmanager
    def utils(self) -> Iterator["sqlite_utils.Database"]:
        """The connection under sqlite-utils, for work on the schema. Importing it is too slow for quick commands."""
        import sqlite_utils

        try:
            yield sqlite_utils.Database(self.connection, execute_plugins=False, recursive_triggers=False)
        except sqlite3.Error as error:
            raise self.failure(error) from None

    @contextmanager
    def atomic(self, *, keep: bool = True, create: bool = False, lock: bool = True) -> Iterator[None]:
        """A block whose writes all land or all vanish. Blocks nest, and the outermost makes them durable."""
        with this_thread.lock:
            yield from self._atomic(keep, create, lock)

    def _atomic(self, keep: bool, create: bool, lock: bool) -> Iterator[None]:
        scratch = self._own.connection is None and create and not keep and not self.on_disk
        if self._own.connection is None and create and not self.on_disk:
            self._open(None if scratch else "rwc")
        outermost = not self.in_transaction
        # A deferred transaction could find the head moved between reading it and writing after it.
        self.query(("BEGIN IMMEDIATE" if lock else "BEGIN") if outermost else "SAVEPOINT block")
        landed, connection = False, self.connection
        open_transactions[connection] = self.path
        try:
            yield
            if keep:
                self.query("COMMIT" if outermost else "RELEASE block")
                landed = True
        finally:
            # After a full disk or an I/O error, SQLite has already rolled back.
            if not landed and self.in_transaction:
                for statement in ("ROLLBACK",) if outermost else ("ROLLBACK TO block", "RELEASE block"):
                    self.query(statement)
            if outermost:
                open_transactions.pop(connection, None)
            if scratch:
                self.close()
            compact = outermost and self._own.compacts
            self._own.compacts &= not outermost
        if compact and landed:
            self.query("VACUUM")

    def compact_after_commit(self) -> None:
        """Rewrite the file once this transaction lands: moving a row can have left a copy in a page's unused space."""
        self._own.compacts = True

    def without_waiting(self) -> AbstractContextManager[None]:
        return self._setting("busy_timeout", 0, int(self.timeout * 1000))

    def streaming(self) -> AbstractContextManager[None]:
        """For pages that are read once, a cache small enough to stay in the processor's own is quicker."""
        return self._setting("cache_size", -_CACHE_KIB if self.in_transaction else -512, -_CACHE_KIB)

    def for_many_blocks(self) -> AbstractContextManager[None]:
        """Around a transaction with many blocks inside: what would undo each stays in memory, and off the disk."""
        is_new = self._own.connection is None and not self.on_disk
        return nullcontext() if is_new or self.in_transaction else self._setting("temp_store", 2, 0)

    @contextmanager
    def _setting(self, pragma: str, during: int, after: int) -> Iterator[None]:
        self.query(f"PRAGMA {pragma} = {during}")
        try:
            yield
        finally:
            self.query(f"PRAGMA {pragma} = {after}")

    def spill_if_new(self) -> None:
        """A new copy has no reader to lock out, and may not fit in memory. Call it before the first use."""
        if self.path and not (self.on_disk and self.path.stat().st_size):
            self._settings += "PRAGMA cache_spill = ON;"

    def missing(self) -> Unavailable:
        return Unavailable(f"{self.path}: there is no ledger here. `ledger append` or `ledger import` creates one")

    def failure(self, error: sqlite3.Error) -> Unavailable:
        causes = {
            sqlite3.SQLITE_BUSY: f"another process has held the lock for over {self.timeout:g} s. Try again",
            sqlite3.SQLITE_READONLY: "the file or its folder is read-only",
            sqlite3.SQLITE_NOTADB: "this is not a ledger, nor any SQLite file. The ledger's path comes first",
            sqlite3.SQLITE_CANTOPEN: "cannot open this as a file. Check that its folder exists and is writable",
            sqlite3.SQLITE_FULL: "the disk is full. The write in progress was undone",
            sqlite3.SQLITE_IOERR: f"the disk could not be read or written ({error}). `ledger log` shows what landed",
            sqlite3.SQLITE_CORRUPT: "the file is damaged. `ledger recover` saves its valid events into a new one",
        }
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_ROLLBACK:
            return Unavailable(f"{self.path}: a write was cut off. Run any command with write access, which undoes it")
        return _ERRORS.get(code, Unavailable)(f"{self.path}: {causes.get(code, error)}")
