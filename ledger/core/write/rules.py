"""What may be appended: ids, clocks, links, repeats, and the order of a fact's versions."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import chain
from typing import Any

from msgspec.structs import replace

from ledger.core.write import conflicts
from ledger.core.write.entries import Entry
from ledger.errors import Conflict, Refused
from ledger.projections import Index, IndexBatch, Version, in_order
from ledger.records import (
    CLOCK_FIELDS,
    SKEW_ALLOWANCE,
    Contender,
    Event,
    Outcome,
    Prediction,
    Record,
    Task,
    bounds,
    describe_key,
    key_of,
    record_time,
    timestamp,
)
from ledger.store import ArtifactStore

_MEMBERS_OF_A_TASK = (Outcome, Prediction)


class WriteRules:
    def __init__(self, index: Index, batch: IndexBatch, recorded: int) -> None:
        self._index, self._batch, self._recorded = index, batch, recorded
        self._artifacts = ArtifactStore(index.database)
        self._ledger_name = str(index.database.path)

    def check(self, entry: Entry, artifacts: tuple[str, ...]) -> None:
        """Everything that does not depend on where the version falls among its fact's others."""
        record = entry.record
        if record.id is not None:
            self._check_id(entry, record.id)
        for claim in (record.available_at, record.issued_at):
            if claim and bounds(claim)[0] > self._recorded + SKEW_ALLOWANCE:
                field = "available_at" if claim == record.available_at else "issued_at"
                now = timestamp(self._recorded)
                raise Refused(f"{field}: {claim} is in the future. This ledger's clock says {now}")
        if entry.revises or entry.replaces or record.depends_on:
            self._check_links(entry)
        if isinstance(record, _MEMBERS_OF_A_TASK) and (record.label is not None or "unit" in record.case):
            self._check_against_task(record, entry)
        for digest in artifacts:
            if digest not in self._artifacts:
                raise Refused(f"this ledger holds no artifact {digest}")

    def _check_id(self, entry: Entry, brought: str) -> None:
        if holder := self._batch.find(brought):
            if holder.voided_by:
                raise Conflict(f"the id {brought} belongs to a void version, and ids are never used again")
            last = _last_live(self._batch.history(entry.key))
            latest = self._batch.event(last.position) if last else None
            raise conflicts.same_id(self._ledger_name, self._batch.event(holder.position), latest, entry.record)
        if self._index.assigned_position(brought):
            raise Refused(f"id: only the ledger itself assigns ids such as {brought}")

    def _check_links(self, entry: Entry) -> None:
        revises = (entry.revises,) if entry.revises else ()
        for field, ids in (("revises", revises), ("replaces", entry.replaces), ("depends_on", entry.record.depends_on)):
            for version_id in ids:
                version = self._batch.find(version_id)
                if version is None:
                    raise Refused(f"{field}: no version has the id {version_id!r}")
                if version.voided_by:
                    raise Conflict(f"{field}: {version_id} was voided by event {version.voided_by}")
                if field == "revises" and version.withdraws and entry.operation == "retract":
                    raise Conflict(f"{version_id} is itself a retraction, so the fact is already withdrawn")

    def _check_against_task(self, record: Outcome | Prediction, entry: Entry) -> None:
        task = _last_live(self._batch.history(key_of(Task(task=record.task, provider=record.provider))))
        if task and not task.withdraws and entry.operation != "retract":
            self._batch.event(task.position).record.check_member(record)

    def check_order(self, entry: Entry, version: Version, history: list[Version]) -> None:
        """A revision names the version directly before it, and only an earliest vintage names none."""
        claims_clock = bool(entry.record.available_at or entry.record.issued_at)
        before = _last_live(history, bisect_right(history, version.order, key=in_order) if claims_clock else None)
        if before is None or before.position == version.revises:
            return
        rival = self._batch.event(before.position)
        if entry.revises:
            raise conflicts.stale(entry.revises, rival)
        if entry.operation == "supersede":
            raise Conflict(f"{describe_key(entry.record)} is already recorded as {rival.id}: supersede that too")
        raise conflicts.same_key(self._ledger_name, rival, entry.record)

    def repeated(self, entry: Entry, history: list[Version]) -> Event[Any] | None:
        """The event that already says exactly this."""
        named = self._batch.require(entry.revises) if entry.revises else None
        # A revision sorts after the version that it names, which keeps long chains cheap.
        for version in history[bisect_right(history, named.order, key=in_order) if named else 0 :]:
            if version.revises == (named.position if named else 0) and not version.voided_by:
                stored = self._batch.event(version.position)
                same_links = (stored.operation, stored.replaces) == (entry.operation, entry.replaces)
                if same_links and stored.code == entry.code and _same_record(stored.record, entry.record):
                    return stored
        return None

    def same_vintage(self, entry: Entry, draft: Version, history: list[Version]) -> Event[Any] | None:
        """The event that has these clocks already. One vintage cannot say two things."""
        start = bisect_left(history, (draft.issued, draft.available), key=in_order)
        # The first, since a manual edit with the same clocks comes after what the source said.
        rival = _last_live(history[start : bisect_right(history, draft.order, key=in_order)][::-1])
        if rival is None:
            return None
        stored = self._batch.event(rival.position)
        if rival.withdraws or stored.record.content() != entry.record.content():
            raise conflicts.same_key(self._ledger_name, stored, entry.record)
        conflicts.check_same_basis(stored, entry.record.basis, entry.record.origin)
        return stored


def check_token_may_write(event: Event[Any]) -> None:
    """Whoever can write to the file can claim any name. A token's holder has only the one that it stands for."""
    record: Record = event.record
    if record.owner_only:
        raise Refused(f"type: a token cannot write a {record.type} record. Only the owner of the ledger's file can")
    # A retraction repeats the name of what it withdraws, and says nothing in that name.
    if event.operation != "retract" and (name := record.judged_by()) not in (None, event.actor):
        raise Refused(
            f"this {record.type} holds a judgement by {name!r}, and the token of {event.actor} can record only its "
            "own. Use that person's token, or write it to the ledger's file"
        )


def _last_live(history: list[Version], end: int | None = None) -> Version | None:
    for index in reversed(range(len(history) if end is None else end)):
        if not history[index].voided_by:
            return history[index]
    return None


def _same_record(stored: Record, given: Record) -> bool:
    """Where a record was read from is no part of it: the same line in another file is a repeat."""
    return stored == replace(given, id=given.id or stored.id, source=stored.source, row=stored.row)


def load_rivals(records: Iterable[Record | None], keys: Iterable[str], batch: IndexBatch) -> None:
    """Fetch in bulk what `contend` will ask about these records."""
    pairs = zip(records, keys, strict=True)
    held = [(key, key_of(one.set_aside())) for one, key in pairs if isinstance(one, Contender) and batch.history(key)]
    batch.load(wanted := list(chain.from_iterable(held)))
    batch.load_events(version.position for key in wanted for version in batch.history(key))


def contend(entry: Entry, history: list[Version], batch: IndexBatch) -> Event[Any] | Entry | None:
    """For a `Contender` with no link: the event that it repeats, or the entry to admit instead. Otherwise None."""
    record = entry.record
    if entry.operation != "record" or not isinstance(record, Contender):
        return None
    live = [version for version in history if not version.voided_by]
    stored = [batch.event(version.position) for version in live]
    # A rerun that is given again stays one, even if the holder has gone since.
    aside = record.set_aside()
    beside = [batch.event(version.position) for version in batch.history(key_of(aside)) if not version.voided_by]
    for event in (*stored[::-1], *beside):
        if event.operation != "retract" and record.id in (None, event.id) and record.repeats(event.record):
            return event
    if aside is not record and batch.history(key_of(aside)) and (not live or live[-1].withdraws):
        return Entry(aside, key_of(aside), reason=entry.reason)
    if not live:
        return None
    reason = "it follows a retraction" if live[-1].withdraws else record.displaces(stored[-1].record)
    if reason is None:
        return None if aside is record else Entry(aside, key_of(aside), reason=entry.reason)
    if record.available_at and record_time(record.available_at) <= max(live[-1].available, live[-1].issued):
        # On that clock it would hide the version before it from every decision time, and so rewrite the past.
        record = replace(record, **dict.fromkeys(CLOCK_FIELDS))
    return Entry(record, entry.key, "supersede", stored[-1].id, (), entry.reason or reason)
