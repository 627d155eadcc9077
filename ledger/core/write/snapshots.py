"""Sources that publish whole snapshots, stored as the cells that changed.

A view of the cells equals a view of the whole snapshots, in whatever order they arrive, for two reasons:
a cell is skipped only if the snapshot before agrees and is admitted no later under any trust,
and the later snapshots are checked again whenever one is added or voided before them.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import asdict, replace

from ledger.asof import Conditions, find_histories
from ledger.bulk import collector_paused
from ledger.core.write.conflicts import check_same_basis
from ledger.core.write.entries import Entry, Links, request_of
from ledger.core.write.manual_edits import restatement, standing_edit
from ledger.core.write.revivals import MISREAD, is_struck_out, with_revival
from ledger.core.write.statements import AFTER_ALL, BEFORE_ALL, Cells, Moment, Statements
from ledger.core.write.writer import Appended, Outdated, StillVoid, Writer
from ledger.errors import Refused
from ledger.projections import Index, Layout, Version, in_order
from ledger.records import (
    DAY,
    END_OF_TIME,
    Basis,
    Event,
    Operation,
    Origin,
    Record,
    Snapshot,
    describe_key,
    key_of,
    record_time,
)

_FEW_EVENTS = 20


class Writable(Protocol):
    def transaction(self) -> AbstractContextManager[Writer]: ...


class Claim(Struct, frozen=True):
    """A snapshot's clocks. With no `available_at`, it is available from when it is recorded."""

    available_at: str | None = None
    basis: Basis | None = None
    origin: Origin | None = None
    issued_at: str | None = None


class Held(NamedTuple):
    """A snapshot that the ledger holds."""

    event: Event[Snapshot]
    version: Version

    @property
    def snapshot(self) -> Snapshot:
        return self.event.record

    @property
    def claim(self) -> Claim:
        """The clocks that would put another snapshot at the same moment."""
        held = self.snapshot
        if held.available_at is None:
            return Claim(self.event.recorded_at, "observed", held.origin or "live_capture", held.issued_at)
        return Claim(held.available_at, held.basis, held.origin, held.issued_at)

    @property
    def moment(self) -> Moment:
        return self.version.order[:2]

    def is_given_again(self, digest: str, claim: Claim, label: str | None) -> bool:
        """Whether a snapshot is this one, and not a later vintage with the same content or a clock put right."""
        held = self.snapshot
        if label and label == held.label:
            return True
        if digest != held.digest:
            return False
        if claim.issued_at and record_time(claim.issued_at) == self.version.issued:
            return True
        if claim.available_at is None:
            return not (claim.issued_at and held.issued_at)
        available = record_time(claim.available_at)
        if label and held.basis != claim.basis:  # A commit now dates what was read without it.
            return available <= record_time(self.event.recorded_at)
        if held.available_at is None:
            return bool(held.issued_at) and available == self.version.issued
        is_same_clock = (available, claim.basis, claim.origin) == (self.version.available, held.basis, held.origin)
        return is_same_clock and bool(label or not claim.issued_at)


class Series:
    """One source's snapshots of one set of facts. Keep the object while adding many: it remembers what it has read.

    What a person voided under one of its `former` names stays out under this one.
    """

    def __init__(self, book: Writable, name: str, provider: str | None = None, former: Collection[str] = ()) -> None:
        self._former = former
        self._voided: list[Held] = []
        self._book, self.name, self._provider = book, name, provider
        self._snapshots: list[Held] = []
        self._statements = Statements()
        self._listed_at: _Place | None = None
        self._edits: dict[str, tuple[Version, Record] | None] = {}

    @collector_paused()
    def add(
        self,
        cells: Callable[[], Iterable[Record]],
        digest: str,
        claim: Claim,
        *,
        label: str | None = None,
        source: str | None = None,
        reason: str = "revised by the source",
        is_guess: bool = False,
        is_current: bool = False,
    ) -> list[Appended]:
        """Record a snapshot, unless it is already held. `cells` is called only if it is not.

        `digest` stands for the cells' content. `label` names a snapshot that has its own identity, such as a commit.
        `is_guess` says that the claim would be the same for any content, as a deadline is. `is_current` says that
        the source is known to hold this now, so that going back to earlier content is news even with no clock.
        """
        with self._book.transaction() as writer:
            self._list_snapshots(writer)
            void = self._struck_out(writer, digest, Claim() if is_guess else claim, label)
            if void and not writer.revive:
                return [StillVoid.repeat(void.event)]
            unheld = self._unheld(claim, digest, label)
            if void and claim.available_at is None and unheld:
                unheld, label = void.claim, void.snapshot.label  # It comes back in the place that it had.
            is_undated = unheld and not (void or label or is_current or unheld.available_at)
            if is_undated and (earlier := self._read_before(writer, digest, claim, source)):
                return [Outdated.repeat(earlier.event), *self.revive_cells(digest)]
            if unheld is None:
                return self.revive_cells(digest)
            redated = self._redated(writer)
            content = self._keyed(writer, cells())
            number = None if label else writer.index.events.head().position + 1
            record = Snapshot(
                series=self.name, label=label, number=number, digest=digest, cells=len(content), source=source
            )
            request = request_of(replace(record, provider=self._provider, **asdict(unheld)))
            if void and writer.revive and not label:
                request.links = Links(reason=with_revival(None, writer.revive))
            [result] = writer.append([request], lambda _: "", vintages=False, anew=True)
            held = Held(writer.index.read([result.position])[0], writer.index.at([result.position])[0])
            self._listed_at = None
            with self._keeping_later(writer, [held], content.keys(), reason) as results:
                insort(self._snapshots, held, key=_order_of)
                self._statements.expect(held.version)
                results += self._state(writer, held, content, reason)
            self._listed_at = _Place.at(writer.index, writer.index.events.head().position)
            return [result, *redated, *results]

    def _redated(self, writer: Writer) -> list[Appended]:
        """Record again, as of now, those taken while the ledger's clock was ahead. They would outrank every new one."""
        ahead = {
            held.event.id
            for held in self._snapshots
            if held.version.available > writer.recorded + DAY and held.event.recorded_at > writer.recorded_at
        }
        contents = [pair for pair in self.contents() if pair[0].event.id in ahead] if ahead else []
        results = self.void(ahead, "it was recorded under a wrong clock", MISREAD) if ahead else []
        for held, cells in contents:
            old, again = held.snapshot, [replace(cell, id=None) for cell in cells]
            claim = Claim(issued_at=old.issued_at if held.version.issued <= writer.recorded else None)
            results += self.add(
                partial(list, again), old.digest, claim, label=old.label, source=old.source, is_current=True
            )
        return results

    def revive_cells(self, digest: str | None = None) -> list[Appended]:
        """Inside `Ledger.reviving`, bring back the cells that were voided singly: of one content, or of any."""
        with self._book.transaction() as writer:
            if not writer.revive:
                return []
            self._list_snapshots(writer)
            results = []
            for held in (held for held in self._snapshots if digest in (None, held.snapshot.digest)):
                cells = writer.index.cells_of(held.version.position)
                last = {cell.fact: cell for cell in cells}.values()
                for event in writer.index.read([cell.position for cell in last if is_struck_out(cell, writer.batch)]):
                    operation: Operation = "retract" if event.operation == "retract" else "record"
                    cell = replace(event.record, id=None)
                    edit = standing_edit(writer.batch, key := key_of(cell))
                    results.append(
                        writer.place(Entry(cell, key, operation, reason=event.reason, snapshot=held.event.id))
                    )
                    if edit and (entry := restatement(writer.batch, key, *edit)):
                        results.append(writer.place(entry))
            writer.flush()
            return results

    def last(self, vintage: str | None = None) -> Held | None:
        """The last snapshot, or the last of one vintage."""
        with self._book.transaction() as writer:
            self._list_snapshots(writer)
        return self._last(vintage)

    def snapshots(self) -> list[Held]:
        """Those that it held at the last call that wrote or read it, in order."""
        return list(self._snapshots)

    def contents(self) -> list[tuple[Held, list[Record]]]:
        """Each snapshot in order, with all of its cells."""
        with self._reading():
            return [(held, list(self._statements.content_at(held.moment).values())) for held in self._snapshots]

    def stated(self) -> list[Record]:
        """Every version that it has given a cell."""
        with self._reading():
            return [
                said.record for statements in self._statements.by_key.values() for said in statements if said.record
            ]

    def void(self, snapshot_ids: Collection[str], reason: str, code: str | None = None) -> list[Appended]:
        """Take snapshots and their cells out of every decision time, and restate what later ones had left to them."""
        with self._reading() as writer:
            voided = [held for held in self._snapshots if held.event.id in snapshot_ids]
            with self._keeping_later(writer, voided, (), reason) as restated:
                cells = [cell.position for held in voided for cell in writer.index.cells_of(held.version.position)]
                ids = [event.id for event in (*(held.event for held in voided), *writer.index.read(cells))]
                results = writer.void(ids, reason, code)
                self._list_snapshots(writer)
                self._read_cells(writer)
            return results + restated

    @contextmanager
    def _reading(self) -> Iterator[Writer]:
        with self._book.transaction() as writer:
            self._list_snapshots(writer)
            self._read_cells(writer)
            yield writer

    def _last(self, vintage: str | None) -> Held | None:
        issued = record_time(vintage) if vintage else None
        return next((held for held in reversed(self._snapshots) if issued in (None, held.version.issued)), None)

    def _struck_out(self, writer: Writer, digest: str, claim: Claim, label: str | None) -> Held | None:
        """The snapshot that this repeats, if a person voided it and it has not come back."""
        if label and any(held.snapshot.label == label for held in self._snapshots):
            return None
        alike = [held for held in self._voided if held.is_given_again(digest, claim, label)]
        if not alike:
            return None
        # The last void decides, since what the importer took back after a person's void had been let in again.
        void = max(alike, key=lambda held: held.version.voided_by)
        since = (held for held in self._snapshots if held.version.position > void.version.position)
        is_back = any(held.is_given_again(digest, claim, label) for held in since)
        return void if is_struck_out(void.version, writer.batch) and not is_back else None

    def _read_before(self, writer: Writer, digest: str, claim: Claim, source: str | None) -> Held | None:
        """The earlier snapshot with this content, unless a file that is new since the last one has gone back to it."""
        file = writer.batch.find(source) if source else None
        if file and all(file.fact > held.version.position for held in self._snapshots):
            return None
        issued = record_time(vintage) if (vintage := claim.issued_at or claim.available_at) else None
        alike = (held for held in self._snapshots if held.snapshot.digest == digest)
        return next((held for held in alike if issued in (None, held.version.issued)), None)

    def _unheld(self, claim: Claim, digest: str, label: str | None) -> Claim | None:
        """The clocks to record a snapshot under, or None if it is a repeat."""
        if label:
            return None if any(held.snapshot.label == label for held in self._snapshots) else claim
        vintage = claim.issued_at or claim.available_at
        last = self._last(vintage)
        if last is None:
            return claim
        if claim.available_at is None:
            return None if last.snapshot.digest == digest else claim
        available = record_time(claim.available_at)
        same_clock = [held for held in self._snapshots if held.moment == (last.version.issued, available)]
        for held in same_clock:
            check_same_basis(held.event, claim.basis, claim.origin)
        if any(held.moment == (last.version.issued, available) for held in self._voided):
            # It may have been held from its import, while the void one had this clock.
            rivals = (held.snapshot for held in self._snapshots if held.snapshot.available_at is None)
            if any((rival.issued_at, rival.digest) == (vintage, digest) for rival in rivals):
                return None
        by_then = [held for held in self._snapshots if held.moment[0] == last.moment[0] and held.moment[1] <= available]
        if by_then and (last if same_clock else by_then[-1]).snapshot.digest == digest:
            return None
        # Other content under a clock that is already held was not there at that time, so it is available from now.
        return Claim(issued_at=vintage) if same_clock else claim

    def _keyed(self, writer: Writer, cells: Iterable[Record]) -> Cells:
        own = [cell if cell.provider == self._provider else replace(cell, provider=self._provider) for cell in cells]
        keys = list(map(key_of, own))
        for at, cell in writer.spellings.respelled(own, keys, lambda at: f"row {own[at].row}").items():
            own[at], keys[at] = cell, key_of(cell)
        content: Cells = {}
        for key, cell in zip(keys, own, strict=True):
            first = content.setdefault(key, cell)
            if first is not cell and first.content() != cell.content():
                raise Refused(f"rows {first.row} and {cell.row} give different values for {describe_key(cell)}")
        return content

    def _list_snapshots(self, writer: Writer) -> None:
        head = writer.index.events.head().position
        if self._listed_at and self._listed_at.has_snapshots_of(writer.index, head):
            return
        self._provider = self._provider or writer.index.identity.provider
        self.name = writer.spellings.name("series", self.name)
        ours = _stated(writer.index, self._provider, [self.name, *self._former])
        self._voided = [held for held in ours if held.version.voided_by]
        listed = [held for held in ours if not held.version.voided_by and held.snapshot.series == self.name]
        stamps = {(held.event.position, held.event.recorded_at) for held in listed}
        # One has gone if it was voided or rolled back, and then so has some of what was read.
        if any((held.event.position, held.event.recorded_at) not in stamps for held in self._snapshots):
            self._statements.forget()
        self._snapshots, self._listed_at = listed, _Place.at(writer.index, head)

    def _read_cells(self, writer: Writer, since: Moment = BEFORE_ALL, until: Moment = AFTER_ALL) -> None:
        self._statements.read(writer.index, [held.version for held in self._snapshots], since, until)

    @contextmanager
    def _keeping_later(
        self, writer: Writer, changed: list[Held], keys: Collection[str], reason: str
    ) -> Iterator[list[Appended]]:
        """Around a change to some snapshots, keep the later ones saying what they said, and manual edits on top.

        `keys` are those of the cells that the change may add.
        """
        contents = [(held, self._statements.content_at(held.moment)) for held in self._exposed(writer, changed, keys)]
        self._edits = {}
        results: list[Appended] = []
        yield results
        for held, content in contents:
            results += self._state(writer, held, content, reason)
        for key, edit in self._edits.items():
            if edit and (entry := restatement(writer.batch, key, *edit)):
                results.append(writer.place(entry))
        writer.flush()

    def _exposed(self, writer: Writer, changed: list[Held], keys: Collection[str]) -> list[Held]:
        """The later snapshots that a change may show through. It reads the cells that they rest on, and no others."""
        if not changed:
            return []
        positions, since = {held.version.position for held in changed}, changed[0].moment
        after = (held for held in self._snapshots if held.version.order > changed[0].version.order)
        # Of snapshots with the same clocks only the last can be current.
        later = list({held.moment: held for held in after if held.version.position not in positions}.values())
        if len(changed) > 1 or not later:
            self._read_cells(writer, since)
            return later
        following, *others = later
        self._read_cells(writer, since, following.moment)
        # One that cannot skip has a version of its own for every cell before it, so only a new cell shows through.
        if all(any(said.record for said in self._statements.said(key, following.moment)) for key in keys):
            return [following]
        exposed = [following, *(held for held in others if not self._can_skip(held))]
        self._read_cells(writer, since, exposed[-1].moment)
        return exposed

    def _can_skip(self, held: Held) -> bool:
        """Whether the snapshot before this one is admitted whenever this one is, under every trust."""
        index = bisect_left(self._snapshots, held.version.order, key=_order_of)
        if index == 0:
            return True
        before, version = self._snapshots[index - 1].version, held.version
        gates = version.gate_times()
        return before.earliest <= version.earliest and all(
            time <= max(gates.get(weakness, version.earliest), version.earliest)
            for weakness, time in before.gate_times().items()
        )

    def _state(self, writer: Writer, held: Held, content: Cells, reason: str) -> list[Appended]:
        """Append the versions that make `content` what the series holds at this snapshot."""
        source, moment, statements, batch = held.snapshot.source, held.moment, self._statements, writer.batch
        changes = self._changes(held, content) if statements.by_key else [(*each, False) for each in content.items()]
        batch.load(keys=[key for key, _, _ in changes])
        before = (statements.said(key, moment) for key, _, _ in changes if key in statements.by_key)
        batch.load_events(said[-1].order[2] for said in before if said)
        clocks, snapshot_id, results = asdict(held.claim) | {"id": None, "source": source}, held.event.id, []
        for key, cell, absent in changes:
            if batch.history(key):
                if key not in statements.by_key and not writer.revive and self._was_voided(writer, key, cell, held):
                    continue
                if key not in self._edits:
                    self._edits[key] = standing_edit(batch, key)
            cell = replace(cell if cell.id is None else replace(cell, row=None), **clocks)
            why = f"absent from {self.name}: {reason}" if absent else reason
            result = writer.place(Entry(cell, key, "retract" if absent else "record", reason=why, snapshot=snapshot_id))
            stored = None if absent else batch.event(result.position).record
            statements.remember(key, (*moment, result.position), stored)
            results.append(result)
        return results

    def _changes(self, held: Held, content: Cells) -> list[tuple[str, Record, bool]]:
        """The cells that a snapshot must state, each with whether it is absent."""
        moment, can_skip, changes = held.moment, self._can_skip(held), []
        for key in content | dict.fromkeys(self._statements.by_key):
            said = self._statements.said(key, moment)
            wanted = content.get(key)
            is_own = bool(said) and said[-1].order[:2] == moment and said[-1].order[2] > held.version.position
            if _agree(wanted, said[-1].record if said else None) and (can_skip or is_own):
                continue
            if cell := wanted or next((earlier.record for earlier in reversed(said) if earlier.record), None):
                changes.append((key, cell, wanted is None))
        return changes

    def _was_voided(self, writer: Writer, key: str, cell: Record, held: Held) -> bool:
        """Whether the same file brought this row before, not as a snapshot, and a person voided it for good."""
        history, source = writer.batch.history(key), held.snapshot.source
        voided = (version for version in history if is_struck_out(version, writer.batch))
        rows = (writer.batch.event(version.position).record for version in voided if not version.snapshot)
        if not any(source and row.source == source and _agree(row, cell) for row in rows):
            return False
        return {other.version.position for other in self._snapshots}.isdisjoint(each.snapshot for each in history)


class _Place(NamedTuple):
    """A place in the log. An event's own hash changes when its transaction ends on it, so this has the one before."""

    event: Event[Any]
    hash_before: bytes | None

    @classmethod
    def at(cls, index: Index, position: int) -> "_Place":
        return cls(replace(index.read([position])[0], last=False), index.events.hash_at(position - 1))

    def has_snapshots_of(self, index: Index, head: int) -> bool:
        """Whether only a few events follow it, such as the next file's source, and none bears on a snapshot."""
        position = self.event.position
        if not 0 <= head - position <= _FEW_EVENTS or self != _Place.at(index, position):
            return False
        since = index.read(range(position + 1, head + 1))
        return all(event.record and not isinstance(event.record, Snapshot) for event in since)


def _order_of(held: Held) -> tuple[int, int, int]:
    return held.version.order


def snapshots_of(book: Writable, provider: str) -> list[Held]:
    """A provider's snapshots in order, void ones too."""
    with book.transaction() as writer:
        return _stated(writer.index, provider, None)


def _stated(index: Index, provider: str, names: list[str] | None) -> list[Held]:
    """Each as it was first stated, since revising or retracting a snapshot's record changes none of its cells."""
    key: Conditions = {"provider": [provider], "series": names} if names else {"provider": [provider]}
    histories = find_histories(index, Layout.of(index, "snapshot", END_OF_TIME), key)
    versions = sorted((version for history in histories for version in history if not version.revises), key=in_order)
    found = starmap(Held, index.with_events(versions, "snapshot"))
    return [
        held for held in found if held.snapshot.provider == provider and (not names or held.snapshot.series in names)
    ]


def _agree(one: Record | None, other: Record | None) -> bool:
    return one is other if one is None or other is None else one.content() == other.content()
