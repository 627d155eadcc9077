"""Turning entries into events. One mechanism admits every operation, for every record type."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, force_setattr, replace

from ledger.core.write.entries import Entry, Request, entry_of, retraction_of
from ledger.core.write.manual_edits import restatement, standing_edit
from ledger.core.write.revivals import is_struck_out, struck_out, with_heirs, with_revival
from ledger.core.write.rules import WriteRules, check_token_may_write, contend, load_rivals
from ledger.core.write.spellings import Spellings
from ledger.errors import Refused
from ledger.projections import Index, IndexBatch, Version, predecessor
from ledger.records import Event, Operation, encode_event, holds_any_json, key_of, refuse_non_finite, timestamp
from ledger.tables import MAX_DEPTH, may_be_odd, refuse_deep

MAX_EVENT_BYTES = 64 * 1024 * 1024


class Appended(Struct, frozen=True, gc=False):
    """What appending one record did. For a repeat it is what the first append did, and `new` is false."""

    id: str
    position: int
    operation: Operation
    type: str
    new: bool = True

    @classmethod
    def repeat(cls, event: Event[Any]) -> "Appended":
        """What appending gives when this event already holds the record."""
        return cls(event.record.id, event.position, event.operation, event.record.type, new=False)


class SetAside(Appended, frozen=True, gc=False):
    """An `Appended` for a record that is kept beside the one that holds its key, as a rerun is."""


class StillVoid(Appended, frozen=True, gc=False):
    """An `Appended` for a record that stays out, because it repeats this version, which a person voided."""


class Outdated(Appended, frozen=True, gc=False):
    """An `Appended` for a snapshot that repeats this one, which others have followed."""


class Writer:
    """The events of one open transaction. `revive` is the reason for which it brings back what was voided."""

    def __init__(self, index: Index, actor: str, recorded: int, *, by_token: bool, revive: str | None) -> None:
        self.index = index
        self.revive = revive
        self.batch = IndexBatch(index)
        self.spellings = Spellings(index, self.batch)
        self.recorded = recorded
        self.recorded_at = timestamp(recorded)
        self.actor, self.by_token = actor, by_token
        self._rules = WriteRules(index, self.batch, recorded)
        # Those of the events that are not yet with the store.
        self.bodies: list[bytes] = []
        self._stored = 0

    @property
    def next_position(self) -> int:
        # Asked afresh for each batch, because other calls in the same transaction append between them.
        if not self.bodies:
            self._stored = self.index.events.head().position
        return self._stored + len(self.bodies) + 1

    def append(
        self, requests: Sequence[Request], place: Callable[[int], str], *, vintages: bool, anew: bool = False
    ) -> list[Appended]:
        batch = self.batch
        named = [link for request in requests if (link := request.links.revises)]
        batch.load(ids=chain(named, *filter(None, map(_ids_in, requests))))
        revised = [version.position for link in named if (version := batch.find(link))]
        batch.load_events(revised)
        for request in requests:
            if request.record and request.record.provider is None:
                force_setattr(request.record, "provider", self.index.identity.provider)  # Parsing made this copy.
        keys = [key_of(request.record) if request.record else "" for request in requests]
        self._respell(requests, keys, place)
        batch.load(keys=(*keys, *(key_of(batch.event(position).record) for position in revised)))
        load_rivals((request.record for request in requests), keys, batch)
        if vintages:  # A new vintage will most likely name its fact's last version.
            batch.load_events(history[-1].position for key in keys if (history := batch.history(key)))
        results: list[Appended] = []
        with_voids = set() if anew else batch.keys_with_voids()
        admit = self._place_vintage if vintages else self._admit
        try:
            for request, key in zip(requests, keys, strict=True):
                entry = entry_of(request, key, batch)
                if self.revive:
                    entry = with_heirs(entry, batch)
                results.append((entry.key in with_voids and self._kept_out(entry)) or admit(entry))
        except Refused as error:
            raise error.at(place(len(results))) from None
        self.flush()
        return results

    def _respell(self, requests: Sequence[Request], keys: list[str], place: Callable[[int], str]) -> None:
        # A supersession with a plain key is how a fact leaves an odd spelling, so it is taken at its word.
        whole = [
            at for at, each in enumerate(requests) if each.record and (not each.links.replaces or may_be_odd(keys[at]))
        ]
        records = [record for at in whole if (record := requests[at].record)]
        found = self.spellings.respelled(records, [keys[at] for at in whole], lambda at: place(whole[at]))
        for at, record in found.items():
            requests[whole[at]].record, keys[whole[at]] = record, key_of(record)

    def _kept_out(self, entry: Entry) -> Appended | None:
        """What becomes of an entry that a person once voided, unless it is to be revived."""
        version = struck_out(entry, self.batch)
        if version is None or (version.voided_by and self.revive):
            return None
        return (StillVoid if version.voided_by else Appended).repeat(self.batch.event(version.position))

    def _admit(self, entry: Entry) -> Appended:
        history = self.batch.history(entry.key)
        if history:
            settled = self._rules.repeated(entry, history) or contend(entry, history, self.batch)
            if isinstance(settled, Event):
                return Appended.repeat(settled)
            if settled and settled.key != entry.key and (kept_out := self._kept_out(settled)):
                return kept_out
            if settled:
                result = self._admit(settled)
                return result if settled.key == entry.key else SetAside(*astuple(result))
        event, version = self._draft(entry)
        if history:
            self._rules.check_order(entry, version, history)
        result = self._add(event, entry.key, version)
        for replaced in entry.replaces:
            self._admit(retraction_of(replaced, entry, result.id, self.batch))
        return result

    def _place_vintage(self, entry: Entry) -> Appended:
        """Admit a record with a claimed clock wherever that puts it among its fact's versions."""
        history = self.batch.history(entry.key)
        if not history or entry.operation != "record" or entry.record.available_at is None:
            return self._admit(entry)
        stored = self._rules.same_vintage(entry, self._draft(entry)[1], history)
        if stored:
            return Appended.repeat(stored)
        edit = standing_edit(self.batch, entry.key)
        result = self.place(entry)
        if edit and (restated := restatement(self.batch, entry.key, *edit)):
            self.place(restated)
        return result

    def place(self, entry: Entry) -> Appended:
        """Add a source's own vintage, linked to the version before it. Its clocks stay exactly as claimed."""
        event, version = self._draft(entry)
        history = self.batch.history(entry.key)
        if history and (earlier := predecessor(history, version)):
            event.revises, version.revises = self.batch.event(earlier.position).id, earlier.position
            if event.operation == "record":
                event.operation, event.reason = "correct", event.reason or "a later vintage"
        if event.operation == "record":
            event.reason = None
        return self._add(event, entry.key, version)

    def _draft(self, entry: Entry) -> tuple[Event[Any], Version]:
        record, position = entry.record, self.next_position
        artifacts = record.artifacts()
        self._rules.check(entry, artifacts)
        if record.id is None:
            record = replace(record, id=f"{self.index.id_prefix}{position}")
        event = Event(
            position,
            self.recorded_at,
            entry.operation,
            self.actor,
            record,
            entry.reason,
            entry.code,
            entry.revises,
            entry.replaces,
            entry.snapshot,
            artifacts,
        )
        return event, self.batch.draft(event, entry.key, self.recorded)

    def _add(self, event: Event[Any], key: str, version: Version) -> Appended:
        if self.revive and any(is_struck_out(other, self.batch) for other in self.batch.history(key)):
            event.reason = with_revival(event.reason, self.revive)
        self._stage(event)
        self.batch.add(event, key, version)
        return Appended(event.record.id, event.position, event.operation, event.record.type)

    def _stage(self, event: Event[Any]) -> None:
        if self.by_token and event.record:
            check_token_may_write(event)
        body = encode_event(event)
        if event.record and holds_any_json(type(event.record)):
            refuse_deep(body, MAX_DEPTH + 1)
        # msgspec writes NaN and infinity as null.
        if b"null" in body and event.record:
            refuse_non_finite(event.record)
        if len(body) > MAX_EVENT_BYTES:
            raise Refused(f"the record takes {len(body):,} bytes, and the limit is {MAX_EVENT_BYTES:,}")
        self.bodies.append(body)

    def void(self, version_ids: Sequence[str], reason: str, code: str | None = None) -> list[Appended]:
        if not reason.strip():
            raise Refused("reason: say why it should never have been admitted")
        results = []
        for version_id in version_ids:
            version = self.batch.require(version_id)
            type_name = self.batch.event(version.position).record.type
            position, is_new = version.voided_by or self.next_position, not version.voided_by
            results.append(Appended(version_id, position, "void", type_name, is_new))
            if is_new:
                event = Event(position, self.recorded_at, "void", self.actor, None, reason, code, revises=version_id)
                self._stage(event)
                self._extend()
                self.batch.void(event)
        return results

    def flush(self) -> None:
        """Hand what has been admitted to the store, where the rest of the transaction can read it."""
        self._extend()
        self.batch.store()

    def _extend(self) -> None:
        self.index.events.extend(self.bodies)
        self.bodies = []


def _ids_in(request: Request) -> tuple[str, ...]:
    record = request.record
    if record is None:
        brought = request.fields.get("id")
        return (brought,) if isinstance(brought, str) else ()
    return (record.id, *record.depends_on) if record.id else record.depends_on
