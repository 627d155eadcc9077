"""`Ledger`: the writes, and `view()` for everything else."""

import getpass
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self, overload

from msgspec.structs import replace

from ledger.bulk import batched, collector_paused
from ledger.core.file import LedgerFile
from ledger.core.ledger_clock import time_to_set
from ledger.core.view import View
from ledger.core.write.drafts import Chunk, landed
from ledger.core.write.entries import Request, request_of
from ledger.core.write.voids import void_version
from ledger.core.write.writer import Appended, Writer
from ledger.errors import Refused, located, unicode_only
from ledger.kinds import WRITE_RULES
from ledger.progress import progress
from ledger.records import (
    ClockSetting,
    Fields,
    Record,
    RecordLike,
    Time,
    clocks,
    fields_of,
    key_of,
    own_fields,
    parse_record,
)
from ledger.store import DEFAULT_TIMEOUT, Compressed

# So few that a batch stays in the processor's cache, which saves a tenth of the time.
RECORDS_AT_ONCE = 2_000
Place = Callable[[int], str]
Revision = Literal["correct", "amend", "supersede"]


def _numbered(index: int) -> str:
    return f"record {index + 1}"


def _default_actor() -> str:
    try:
        return os.environ.get("LEDGER_ACTOR") or getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return "unknown"


class Ledger:
    """A ledger file. Appending creates it, if it is missing. Threads and forked processes may share it.

    `actor` is who the events say appended them, and `timeout` is how many seconds to wait for another writer.
    A server sets `by_token`: then the actor can record no one else's review or rating, and no `clock` or `redaction`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        actor: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        clock: Callable[[], int] = clocks.now,
        by_token: bool = False,
    ) -> None:
        self.path = Path(path)
        self.actor = actor or _default_actor()
        self._file = LedgerFile(self.path, timeout, clock, by_token=by_token)

    @classmethod
    def of(cls, view: View, *, actor: str | None = None) -> "Ledger":
        """The open ledger that a view is of, to write to it."""
        book = cls(view.path or "", actor=actor)
        book._file = view._file
        return book

    @property
    def exists(self) -> bool:
        """Whether the file holds a ledger yet."""
        return self._file.exists

    @property
    def provider(self) -> str:
        """The ledger's own name, which is the provider of records that name none."""
        return self._file.index.identity.provider

    @property
    def timeout(self) -> float:
        """The seconds that it waits for another writer."""
        return self._file.database.timeout

    def now(self) -> int:
        """The ledger's clock, in microseconds."""
        return self._file.now()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    def close(self) -> None:
        """Close this thread's connection to the file. Using the ledger again opens it again."""
        self._file.close()

    def view(
        self, as_of: Time | None = None, known_at: Time | int | None = None, trust: str | Iterable[str] = ()
    ) -> View:
        """What could be known at `as_of`, from the events received by `known_at`, a position or a time."""
        return View.open(self._file, as_of, known_at, trust)

    @contextmanager
    def transaction(self, *, dry_run: bool = False, create: bool = True) -> Iterator[Writer]:
        """Make the writes inside the block one transaction. Views opened inside it see them."""
        with unicode_only(), self._file.transaction(self.actor, keep=not dry_run, create=create) as writer:
            yield writer

    @contextmanager
    def locked(self, *, dry_run: bool = False) -> Iterator[None]:
        """Hold the write lock, so that the transactions inside the block become durable together."""
        with self._file.database.for_many_blocks(), self._file.locked(keep=not dry_run, create=True):
            yield

    def reviving(self, reason: str | None) -> AbstractContextManager[None]:
        """Inside the block, a record that repeats a void version is recorded again, for this reason if there is one."""
        if reason is not None and not reason.strip():
            raise Refused("revive: say why what was voided should come back")
        return self._file.reviving(reason)

    @overload
    def append(
        self, records: RecordLike, *, dry_run: bool = False, revive: str | None = None, anew: bool = False
    ) -> Appended: ...

    @overload
    def append(
        self,
        records: Iterable[RecordLike],
        *,
        dry_run: bool = False,
        revive: str | None = None,
        anew: bool = False,
        vintages: bool = False,
        place: Place = _numbered,
    ) -> list[Appended]: ...

    def append(
        self,
        records: RecordLike | Iterable[RecordLike],
        *,
        dry_run: bool = False,
        revive: str | None = None,
        anew: bool = False,
        vintages: bool = False,
        place: Place = _numbered,
    ) -> Appended | list[Appended]:
        """Append a record or many, as structs or as the dicts of `ledger append`. All land, or none.

        One that repeats a void version stays out, unless `revive` gives a reason to bring it back, or `anew` says
        that it was just decided or measured again.
        With `vintages`, records that claim a clock are linked to their fact's other versions by that clock.
        `place` names the record with a given index in error messages.
        """
        if isinstance(records, Record | Mapping):
            return self.append([records], dry_run=dry_run, revive=revive, anew=anew, place=lambda _: "")[0]
        batches = self._requests(iter(records), place)
        results: list[Appended] = []
        with unicode_only(), collector_paused(), self.reviving(revive):
            # Reading the first batch before the lock is taken means that most bad input creates no file.
            first = next(batches, [])
            with self.transaction(dry_run=dry_run) as writer:
                for requests in chain([first], batches):
                    results.extend(self._write(writer, requests, lambda at: place(len(results) + at), vintages, anew))
        return results

    @staticmethod
    def _requests(records: Iterator[RecordLike], place: Place) -> Iterator[list[Request]]:
        done = 0
        for given in batched(records, RECORDS_AT_ONCE):
            requests: list[Request] = []
            try:
                for record in given:
                    requests.append(request_of(record))
            except Refused as error:
                raise error.at(place(done + len(requests))) from None
            done += len(requests)
            yield requests

    def put(
        self,
        record: RecordLike,
        *,
        reason: str,
        operation: Revision = "correct",
        code: str | None = None,
        same_if: Collection[str] | None = None,
    ) -> Appended:
        """Make a record its fact's current version: create the fact, revise it, or append nothing if it says the same.

        `reason`, `operation` and `code` describe the revision, if one is needed. `same_if` names the fields that
        decide whether it says the same. By default that is all but its id, clocks and source.
        """
        return self.put_all([record], reason=reason, operation=operation, code=code, same_if=same_if)[0]

    def put_all(
        self,
        records: Iterable[RecordLike],
        *,
        reason: str,
        operation: Revision = "correct",
        code: str | None = None,
        same_if: Collection[str] | None = None,
    ) -> list[Appended]:
        """`put` many records, each of a different fact. All land, or none."""
        links = {"operation": operation, "reason": reason, "code": code}
        with self.transaction() as writer:
            plan = list(_plan_put(self.view(), writer, records, links, same_if))
            appended = iter(
                self.append([step for step in plan if not isinstance(step, Appended)], anew=True, place=lambda _: "")
            )
            return [step if isinstance(step, Appended) else next(appended) for step in plan]

    def correct(self, id: str, /, *, reason: str, dry_run: bool = False, **changes: Any) -> Appended:
        """Revise a version whose value was wrong. Fields not named stay as they were, except the clocks."""
        return self._revise(changes, dry_run, operation="correct", revises=id, reason=reason)

    def amend(self, id: str, /, *, reason: str, code: str, dry_run: bool = False, **changes: Any) -> Appended:
        """Revise a version that was not wrong, because its plan or method changed."""
        return self._revise(changes, dry_run, operation="amend", revises=id, reason=reason, code=code)

    def supersede(
        self, ids: str | Iterable[str], record: RecordLike, *, reason: str, dry_run: bool = False
    ) -> Appended:
        """Put `record` in the place of others. Each of them that has another key is retracted."""
        replaces = [ids] if isinstance(ids, str) else list(ids)
        return self._revise(fields_of(record), dry_run, operation="supersede", replaces=replaces, reason=reason)

    def retract(self, id: str, /, *, reason: str, void: bool = False, dry_run: bool = False, **clock: Any) -> Appended:
        """Withdraw a fact from now on. With `void`, take one version out of every decision time instead."""
        if not void:
            return self._revise(clock, dry_run, operation="retract", revises=id, reason=reason)
        if clock:
            raise Refused(f"{min(clock)}: a void applies at every decision time, so it takes no clock")
        with self.transaction(dry_run=dry_run, create=False) as writer:
            return void_version(self, writer, *self.view().find(id), reason)

    def _revise(self, fields: dict[str, Any], dry_run: bool, **links: Any) -> Appended:
        request = request_of(fields | links)
        with self.transaction(dry_run=dry_run, create=False) as writer:
            return self._write(writer, [request], lambda _: "", vintages=False, anew=True)[0]

    def _write(
        self, writer: Writer, requests: list[Request], place: Place, vintages: bool, anew: bool
    ) -> list[Appended]:
        return self._checked(writer.append(requests, place, vintages=vintages, anew=anew), place)

    def _checked(self, results: list[Appended], place: Place) -> list[Appended]:
        """Apply the rules that need the rest of the ledger."""
        for at, result in enumerate(results):
            if result.type in WRITE_RULES and result.new:
                with located(place(at)):
                    import_module(WRITE_RULES[result.type]).check_version(self.view(), result.id)
        return results

    def set_clock(
        self, wrong: Literal["ledger", "computer"], *, reason: str, now: Time | None = None, dry_run: bool = False
    ) -> Appended:
        """Record which was `wrong`, when the computer's clock is behind the last event. Later events get the true time.

        That is the computer's, unless its clock is the wrong one. Then `now` gives the true time.
        """
        with self._file.locked(keep=not dry_run):
            view, computer = self.view(), self._file.clock()
            at = time_to_set(wrong, now, computer, clocks.record_time(view.recorded_at))
            setting = ClockSetting(
                after_position=view.horizon.position,
                wrong=wrong,
                last_recorded_at=view.recorded_at,
                computer_time=clocks.timestamp(computer),
            )
            with self._file.transaction(self.actor, keep=True, create=False, at=at):
                return self.append(fields_of(setting) | {"reason": reason}, anew=True)

    def put_artifact(self, content: bytes | Compressed) -> str:
        """Store `content` and give its digest. Do it in the transaction of the record that holds the digest."""
        with self.transaction():
            return self._file.artifacts.put(content)

    def seal(self) -> None:
        """Store the columns of recent events now, so that the next large read need not build them."""
        self._file.seal()

    def rebuild(self) -> int:
        """Drop every projection and replay the events. Gives their number."""
        return self._file.rebuild()


def append_chunks(book: Ledger, chunks: Iterator[Chunk], *, dry_run: bool) -> list[Appended]:
    """`Ledger.append`, for input that worker processes can parse."""
    write = partial(book._write, vintages=False, anew=False)
    with unicode_only(), collector_paused(), progress("Appending records") as advance:
        first = next(chunks, None)
        requests, place = ([], _numbered) if first is None else (first.requests(), first.place)
        with book.transaction(dry_run=dry_run) as writer, closing(landed(writer, chunks)) as later:
            results = write(writer, requests, place)
            advance(len(results))
            for chunk, drafted in later:
                if drafted:
                    results += book._checked(drafted, chunk.place)
                else:
                    results += write(writer, chunk.requests(), chunk.place)
                advance(len(chunk))
    return results


def _plan_put(
    view: View, writer: Writer, records: Iterable[RecordLike], links: Fields, same_if: Collection[str] | None
) -> Iterator[Appended | Fields]:
    """For each record, the version that already says it, or else the line to append. A revision gets the `links`."""
    lines = [fields_of(record) for record in records]
    parsed = [parse_record(dict(line)) for line in lines]
    parsed = [record if record.provider else replace(record, provider=view.provider) for record in parsed]
    parsed = writer.spellings.all(parsed, lambda _: "")
    histories = view.histories(parsed)
    current = {key: version for key, history in histories.items() if (version := view.horizon.current(history))}
    events = dict(zip(current, view.events(version.position for version in current.values()), strict=True))
    for line, record in zip(lines, parsed, strict=True):
        last = events.get(key_of(record))
        if last is None:
            yield line
            continue
        # A revision inherits what it leaves out, so it states every field that is the record's own.
        stated = [*own_fields(type(record)), *line.keys() & {"access", "depends_on"}]
        same = all(getattr(last.record, name) == getattr(record, name) for name in same_if or stated)
        if same and last.operation != "retract":
            yield Appended.repeat(last)
        else:
            yield line | {name: getattr(record, name) for name in stated} | links | {"revises": last.id}
