"""What a checkpoint, a proof or an export says of its ledger's history, and whether two can both be true."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ledger.backup import EventsFolder
from ledger.errors import BadUsage, CheckFailed, Refused, Unavailable, listing, located
from ledger.exchange.receipts import SUFFIX, differing_files, digests, read_receipt, receipt_path
from ledger.integrity import Checkpoint, InclusionProof, PathLike, Proof, merkle, origin_named, read_statement
from ledger.store import chain

# Both cover events 1 to some position: the Merkle root of that size, and the chain's hash there.
Claim = tuple[Literal["root", "hash"], int]
Statement = Checkpoint | Proof | PathLike


class History:
    """`end` covers every event that the file speaks of. It carries `checkpoints`, in no order."""

    kind: Literal["checkpoint", "export"]
    origin: str
    end: Claim

    def __init__(self, given: Statement, name: str) -> None:
        self.name = name
        self.checkpoints: list[Checkpoint] = []
        self.claims: dict[Claim, bytes] = {}
        # Every event's hash, which only the `events` export gives.
        self.hashes: list[bytes] = []
        self._folder: Path | None = None
        if isinstance(given, Checkpoint | Proof):
            self._take(given)
        elif is_export(path := Path(given)):
            self._take_export(path)
        else:
            self._take(read_statement(path))

    @property
    def size(self) -> int:
        return self.end[1]

    def _take(self, statement: Checkpoint | Proof) -> None:
        checkpoint = statement if isinstance(statement, Checkpoint) else statement.checkpoint
        self.kind, self.origin, self.end = "checkpoint", checkpoint.origin, ("root", checkpoint.size)
        self.checkpoints.append(checkpoint)
        self._claim(self.end, checkpoint.root)
        if isinstance(statement, InclusionProof):
            statement.check()
            position, event_hash = statement.position, chain.link(statement.previous, statement.body)
            root = merkle.root_ending_at(merkle.leaf_hash(event_hash), position - 1, checkpoint.size, statement.path)
            self._claim(("hash", position), event_hash)
            self._claim(("root", position), root)
        elif not isinstance(statement, Checkpoint):
            raise BadUsage(f"{self.name} is a consistency proof: give it alone, with its checkpoints as --from")

    def _claim(self, claim: Claim, value: bytes) -> None:
        if self.claims.setdefault(claim, value) != value:
            raise CheckFailed(f"{self.name} holds two histories of events 1 to {claim[1]}: the history is forked")

    def _take_export(self, path: Path) -> None:
        is_receipt = path.name.endswith(SUFFIX)
        beside = path if is_receipt else receipt_path(path.resolve())
        receipt = read_receipt(beside) if is_receipt or beside.is_file() else None
        out = path.with_name(path.name.removesuffix(SUFFIX)) if is_receipt else path
        self._folder = out if out.is_dir() else None
        if (out / "events.jsonl").is_file() and (receipt is None or receipt.format == "events"):
            self._take_events(out)
        else:
            for file in sorted(out.rglob("*.tlog-proof")) if self._folder else ():
                self._take(read_statement(file))
        if receipt:
            if out.exists() and (faults := differing_files(receipt.files, digests(out, receipt.output))):
                raise CheckFailed(f"{out} is not what its receipt lists: {listing(faults)}")
            self.origin, self.end = origin_named(receipt.ledger), ("hash", receipt.position)
            self._claim(self.end, bytes.fromhex(receipt.head))
        elif not self.claims:
            raise Refused(f"{path}: this export says nothing of its ledger without its receipt, {beside.name}")
        elif not self.hashes:
            self.end = ("root", max(each.size for each in self.checkpoints))
        self.kind = "export"
        if strangers := {each.origin for each in self.checkpoints} - {self.origin}:
            raise CheckFailed(f"{self.name} is of {self.origin}, and holds a checkpoint of {min(strangers)}")

    def _take_events(self, folder: Path) -> None:
        try:
            events = EventsFolder(folder)
        except Refused as error:
            raise CheckFailed(f"{folder}: {error}") from None
        kept: dict[str, Checkpoint] = {}
        for batch in events.scan(0, events.head().position):
            for position, body, event_hash in batch:
                self.hashes.append(event_hash)
                if position == 1:
                    self.origin = origin_named(msgspec.json.decode(body)["ledger"]["id"])
                elif (found := _checkpoint_in(body)) and found.origin == self.origin:
                    kept[found.note.text] = kept.get(found.note.text, found).with_lines(found.note.signatures)
        self.end, self.checkpoints = ("hash", len(self.hashes)), list(kept.values())
        self._claim(self.end, self.hashes[-1])
        for size, root in self._roots({each.size for each in self.checkpoints}).items():
            self._claim(("root", size), root)
        for each in self.checkpoints:
            if self.claims.get(("root", each.size)) != each.root:
                raise CheckFailed(f"{self.name}: events 1 to {each.size} are not those of a checkpoint that it keeps")

    def _roots(self, sizes: set[int]) -> dict[int, bytes]:
        return merkle.roots_at(map(merkle.leaf_hash, self.hashes), sizes) if sizes else {}

    def says(self, claims: set[Claim]) -> dict[Claim, bytes]:
        """Its word on those of the claims that it knows."""
        said = {claim: self.claims[claim] for claim in claims & self.claims.keys()}
        unsaid = [(kind, size) for kind, size in claims - said.keys() if 0 < size <= len(self.hashes)]
        roots = self._roots({size for kind, size in unsaid if kind == "root"})
        return said | {(kind, at): roots[at] if kind == "root" else self.hashes[at - 1] for kind, at in unsaid}

    def adopt(self, checkpoints: list[Checkpoint]) -> None:
        """Take as its own those that it is shown to extend, so that their signatures vouch for it."""
        roots = self.says({("root", each.size) for each in checkpoints})
        self.checkpoints += [each for each in checkpoints if roots.get(("root", each.size)) == each.root]

    @cached_property
    def arrivals(self) -> dict[int, tuple[str, str]]:
        """When and by whom each event that an export lists was recorded, by position."""
        files = sorted(self._folder.glob("*.jsonl")) if self._folder else ()
        return {each.position: (each.recorded_at, each.actor) for file in files for each in _listed_events(file)}

    def agrees_with(self, other: "History") -> bool:
        """Whether one is shown to extend the other. `CheckFailed` if they show a fork."""
        both = f"{self.name} and {other.name}"
        if self.origin != other.origin:
            raise CheckFailed(f"{both} are of different ledgers: {self.origin} and {other.origin}")
        claims = self.claims.keys() | other.claims.keys()
        ours, theirs = self.says(claims), other.says(claims)
        shared = ours.keys() & theirs.keys()
        differing = [claim[1] for claim in shared if ours[claim] != theirs[claim]]
        if not differing and any(at >= min(self.size, other.size) for _, at in shared):
            return True
        pairs = enumerate(zip(self.hashes, other.hashes, strict=False), 1)
        first = next((position for position, (one, another) in pairs if one != another), None)
        if first is None:
            listed = sorted(self.arrivals.keys() & other.arrivals.keys())
            differing += [at for at in listed if self.arrivals[at] != other.arrivals[at]]
        if first or differing:
            where = f"from event {first} on" if first else f"at or before event {min(differing)}"
            raise CheckFailed(f"the history of {self.origin} is forked: {both} differ {where}")
        return False


def require_one_history(histories: list[History]) -> None:
    """Raise for any fork, or else unless one of the longest is shown to extend all the others."""
    undecided = [pair for pair in combinations(histories, 2) if not pair[0].agrees_with(pair[1])]
    size = max(each.size for each in histories)
    if all(any(each in pair for pair in undecided) for each in histories if each.size == size):
        one, other = undecided[0]
        raise Unavailable(
            f"{one.name} and {other.name} end at events {one.size} and {other.size}, and show neither a fork nor that "
            "one extends the other. Ask the owner for a proof from `ledger prove --from`, or for an `events` export"
        )


def is_export(path: Path) -> bool:
    return path.is_dir() or path.name.endswith(SUFFIX) or receipt_path(path).is_file()


def _checkpoint_in(body: bytes) -> Checkpoint | None:
    """That of an attestation."""
    if b'"attestation"' not in body:
        return None
    record = msgspec.json.decode(body).get("record", {})
    with suppress(Refused):
        return Checkpoint.parse(str(record.get("checkpoint"))) if record.get("type") == "attestation" else None
    return None


class _Listed(Struct, gc=False):
    position: int
    recorded_at: str
    actor: str
    record: msgspec.Raw


def _listed_events(file: Path) -> Iterator[_Listed]:
    decode = msgspec.json.Decoder(_Listed).decode
    with located(str(file)), file.open("rb") as lines:
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                yield decode(line)
