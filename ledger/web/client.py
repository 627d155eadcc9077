"""`Remote`: a ledger behind `ledger serve`, with the verbs of `Ledger`."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, NoReturn, Self, TypeVar, overload

import msgspec
from msgspec.structs import astuple

from ledger.asof import Where, clauses_of
from ledger.core import Answer, Appended, Receipt, SetAside, StillVoid, View
from ledger.errors import CheckFailed, Unavailable, needs_the_file
from ledger.options import Distant
from ledger.projections import Row
from ledger.records import Record, RecordLike, Time, fields_of
from ledger.store import DEFAULT_TIMEOUT, Gone, Head, StoredEvent, chain
from ledger.web import remote_view, served
from ledger.web.connection import Connection
from ledger.web.wire import JSON, JSON_LINES, MOST_ROWS, ZIP, Feed, Imported, Rows, Summary, Written

if TYPE_CHECKING:
    from ledger.exchange import ImportReport, PathLike

T = TypeVar("T")


class Remote(Distant):
    """The token, by default $LEDGER_TOKEN, names the actor. Threads and forked processes may share it.

    A request that gets no answer is sent again for `timeout` seconds, and nothing lands twice.
    It is also a source for `mirror`.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        on_retry: Callable[[str], None] | None = None,
    ) -> None:
        self._connection = Connection(url, (token or os.environ.get("LEDGER_TOKEN", "")).strip(), timeout, on_retry)
        self.timeout = timeout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Remote({self._connection.url!r})"

    def close(self) -> None:
        """Close the connections. Using it again opens new ones."""
        self._connection.close()

    @property
    def actor(self) -> str:
        """The name of the token, if it may write."""
        return str(self.call(served.actor_of, (), {}))

    def view(
        self, as_of: Time | None = None, known_at: Time | int | None = None, trust: str | Iterable[str] = ()
    ) -> View:
        """`Ledger.view`, on the server. Every read takes it, and gives what it would give on the file."""
        return remote_view.open_view(self._connection, as_of, known_at, trust)

    def call(self, function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """Run a write on the server. `ledger.review(remote, …)` and the others do this themselves."""
        return remote_view.call(self._connection, None, function, arguments, keywords)

    def transaction(self, *, dry_run: bool = False, create: bool = True) -> NoReturn:
        """A server makes each call one transaction, and holds none open between calls."""
        raise needs_the_file("this write")

    @property
    def _file(self) -> NoReturn:
        """What `verify`, `checkpoint` and the like reach for."""
        raise needs_the_file("this")

    def _ask(self, gives: type[T], path: str, body: IO[bytes] | None = None, media: str = "", /, **query: Any) -> T:
        try:
            return msgspec.json.decode(self._connection.send(path, query, body, media), type=gives)
        except msgspec.DecodeError:
            raise Unavailable(f"{self._connection.url}: the answer is not from a ledger's server") from None

    def _write(self, path: str, body: object, dry_run: bool, **query: Any) -> list[Appended]:
        return _appended(self._ask(Written, path, io.BytesIO(_encoded(body)), JSON, dry_run=dry_run, **query))

    @overload
    def append(self, records: RecordLike, *, dry_run: bool = False, revive: str | None = None) -> Appended: ...
    @overload
    def append(
        self, records: Iterable[RecordLike], *, dry_run: bool = False, revive: str | None = None
    ) -> list[Appended]: ...
    def append(
        self, records: RecordLike | Iterable[RecordLike], *, dry_run: bool = False, revive: str | None = None
    ) -> Appended | list[Appended]:
        """`Ledger.append`, on the server."""
        if isinstance(records, Record | Mapping):
            return self.append([records], dry_run=dry_run, revive=revive)[0]
        return self._write("/append", list(map(fields_of, records)), dry_run, revive=revive)

    def append_lines(self, stream: IO[bytes], name: str | None = None, **options: Any) -> list[Appended]:
        """Append a stream of JSON Lines, with `ledger append`'s options: zone, dry_run, revive, supersede, reason."""
        return _appended(self._ask(Written, "/append", io.BytesIO(stream.read()), JSON_LINES, name=name, **options))

    def correct(self, id: str, /, *, reason: str, dry_run: bool = False, **changes: Any) -> Appended:
        """`Ledger.correct`, on the server."""
        return self._write("/correct", {"id": id, "reason": reason, "set": changes}, dry_run)[0]

    def amend(self, id: str, /, *, reason: str, code: str, dry_run: bool = False, **changes: Any) -> Appended:
        """`Ledger.amend`, on the server."""
        return self._write("/amend", {"id": id, "reason": reason, "code": code, "set": changes}, dry_run)[0]

    def supersede(
        self, ids: str | Iterable[str], record: RecordLike, *, reason: str, dry_run: bool = False
    ) -> Appended:
        """`Ledger.supersede`, on the server."""
        body = {"ids": [ids] if isinstance(ids, str) else list(ids), "reason": reason, "record": fields_of(record)}
        return self._write("/supersede", body, dry_run)[0]

    def retract(self, id: str, /, *, reason: str, void: bool = False, dry_run: bool = False, **clock: Any) -> Appended:
        """`Ledger.retract`, on the server."""
        return self._write("/retract", {"id": id, "reason": reason, "void": void, "set": clock}, dry_run)[0]

    def import_files(
        self,
        paths: "PathLike | Iterable[PathLike]",
        *,
        format: str | None = None,
        dry_run: bool = False,
        revive: str | None = None,
        **options: Any,
    ) -> "ImportReport":
        """`ledger.import_files` on the server. A hub's git history goes with its files."""
        from ledger.exchange import ImportReport, PartlyRefused
        from ledger.web.uploads import packed

        with packed(paths, format, options) as archive:
            report = ImportReport(
                *astuple(self._ask(Imported, "/import", archive, ZIP, dry_run=dry_run, revive=revive))
            )
        if report.refused:
            raise PartlyRefused(report)
        return report

    def read(self, name: str, /, *, where: Where | None = None, **parameters: Any) -> Answer[Row]:
        """All the pages of a read, from one snapshot: `read("state", type="outcome", as_of="2026-02-20")`."""
        parameters = {"limit": MOST_ROWS, **msgspec.to_builtins(parameters), "where": clauses_of(where)}
        page = first = self._ask(Rows, f"/{name}", **parameters)
        rows = list(first.rows)
        while page.next_cursor:
            page = self._ask(Rows, f"/{name}", cursor=page.next_cursor)
            rows += page.rows
        return Answer(rows, Receipt(*astuple(first.receipt)[:-1]), first.notes, first.columns)

    def head(self) -> Head:
        """The position and hash of the server's last event."""
        summary = self._ask(Summary, "/ledger")
        return Head(summary.position, _hash(summary.head))

    def hash_at(self, position: int) -> bytes | None:
        """The chain's hash at a position, or None beyond the last."""
        if position == 0:
            return chain.START
        return next((event[2] for batch in self.scan(position - 1, position) for event in batch), None)

    def scan(self, after: int, until: int) -> Iterator[list[StoredEvent]]:
        """The position, bytes and hash of each event in (`after`, `until`], in batches."""
        while after < until:
            events = self._ask(Feed, "/events", after=after, limit=min(until - after, MOST_ROWS)).events
            if not events:
                return
            yield [(event.position, event.body.encode(), _hash(event.hash)) for event in events]
            after += len(events)

    def artifact(self, digest: str) -> bytes | None:
        """The content of an artifact, if the token may read it."""
        try:
            return self._connection.send("/artifact", {"digest": digest})
        except (Gone, CheckFailed):
            return None


def _encoded(body: object) -> bytes:
    content = msgspec.json.encode(body)
    if b"null" not in content:
        return content
    # msgspec writes NaN as null, which means missing. This writes it as NaN, which the server refuses.
    import json

    return json.dumps(msgspec.to_builtins(body)).encode()


def _hash(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise CheckFailed(f"the server gave {text[:70]!r} as a hash") from None


def _appended(written: Written) -> list[Appended]:
    kinds = dict.fromkeys(written.set_aside, SetAside) | dict.fromkeys(written.still_void, StillVoid)
    return [kinds[row.id](*astuple(row)) if row.id in kinds else row for row in written.rows]
