"""Proofs from the Merkle tree, and checking them with no ledger."""

import os
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from ledger.core import Ledger, LedgerFile, View
from ledger.errors import BadUsage, CheckFailed, Refused, located
from ledger.integrity import attestations, checkpoints
from ledger.integrity.checkpoints import LONGEST_PROOF, CheckpointLike, Checkpoints, load_checkpoint, load_checkpoints
from ledger.integrity.cosignatures import Cosigned, Quorum, is_cosignature, witnessed_notes
from ledger.integrity.keys import Keys, public_keys
from ledger.integrity.proof_text import Checkpoint, ConsistencyProof, InclusionProof, is_proof, parse_proof
from ledger.integrity.timestamps import Certificates, Timestamp, timestamps_of, trusted_certificates
from ledger.integrity.tree import Tree
from ledger.records import is_time
from ledger.tables import decode, parse_json, read_text

Proof = InclusionProof | ConsistencyProof
PathLike = str | os.PathLike[str]


class Checked(Struct, frozen=True):
    """What was found to hold. `level` says what vouches for its checkpoint, and `limit` what that leaves open."""

    kind: Literal["inclusion", "consistency", "checkpoint", "export"]
    level: Literal["proof", "checkpoint", "signed_checkpoint", "witnessed_checkpoint"]
    origin: str
    size: int
    limit: str
    old_size: int | None = None
    position: int | None = None
    event: dict[str, Any] | None = None
    timestamp: Timestamp | None = None
    notes: list[str] = []
    witnesses: list[Cosigned] = []


def prove(
    book: Ledger, id: str | int, *, checkpoint: CheckpointLike | None = None, key: PathLike | None = None
) -> InclusionProof:
    """Prove that an event is in the log. Name it by a version's id, a publication's name or its position.

    The proof ends in the `checkpoint` given, or else in the first that was timestamped or witnessed since the event,
    or else in a new one. `key` signs either of the last two.
    """
    position = _position_of(book.view(), id)
    return _inclusion(book._file, position, *_target(book, checkpoint, key, position))


def _inclusion(file: LedgerFile, position: int, tree: Tree, target: Checkpoint) -> InclusionProof:
    events = file.events
    if position > tree.size:
        raise Refused(f"event {position} came after the checkpoint, which has {tree.size} events")
    previous, body = events.hash_at(position - 1) or b"", events.bodies([position])[0]
    proof = InclusionProof(position, previous, body, tree.inclusion_path(position - 1), target)
    try:
        proof.check()
    except CheckFailed:
        cause = f"event {position} or the tree was changed"
        raise CheckFailed(f"{cause}, so there is no proof. Run `ledger verify`") from None
    return proof


def attested_proofs(view: View, position: int, since: int) -> list[InclusionProof]:
    """Proofs of an event that end in the first checkpoint on which each outside party spoke from event `since` on.

    A witness's last one counts too, since that rules out the most forks.
    """
    file = view._file
    later = [each for each in attestations.kept(view) if since <= each.size <= view.horizon.position]
    proofs: dict[str, InclusionProof] = {}
    for targets, only_witnesses in ((later, False), (later[::-1], True)):
        parties = set[tuple[str, bytes]]()
        for target in targets:
            lines = (line for line in target.note.signatures if is_cosignature(line) or not only_witnesses)
            if speakers := {(line.name, line.key_id) for line in lines} - parties:
                tree = Tree(file.events, target.size) if view.is_replayed else Tree.projected(file, target.size)
                if checkpoints.extends(file, tree, target):
                    proofs[target.note.text] = _inclusion(file, position, tree, target)
                    parties |= speakers
    return sorted(proofs.values(), key=lambda proof: proof.checkpoint.size)


def prove_consistency(
    book: Ledger, old: CheckpointLike, *, checkpoint: CheckpointLike | None = None, key: PathLike | None = None
) -> ConsistencyProof:
    """Prove that the `checkpoint` given, or else a new one, only adds to an `old` one."""
    held = load_checkpoint(old)
    tree, target = _target(book, checkpoint, key, max(held.size, attestations.last_of_substance(book.view())))
    if checkpoint is not None and held.size > tree.size:
        raise BadUsage(f"the checkpoint to start from has {held.size} events, more than the other's {tree.size}")
    checkpoints.require_extension(book._file, tree, held)
    proof = ConsistencyProof(held.size, tree.consistency_path(held.size), target)
    proof.check(held)
    return proof


def _position_of(view: View, name: str | int) -> int:
    if isinstance(name, str):
        if version := view._file.index.by_ids([name]).get(name):
            return version.position
        if "publication" in view.types() and (published := view.state("publication", name=name).found):
            return published[-1][0].position
        if not (name.isascii() and name.isdigit() and len(name) < 19):
            raise Refused(
                f"{name!r} is not a version's id, a publication's name or a position. `ledger log` lists them"
            )
    if not 1 <= int(name) <= view.horizon.position:
        raise Refused(f"there is no position {name}. This ledger ends at {view.horizon.position}")
    return int(name)


def _target(book: Ledger, given: CheckpointLike | None, key: PathLike | None, least: int) -> tuple[Tree, Checkpoint]:
    """Where a proof ends, with what outside parties said of it. Unless given, it has `least` events or more."""
    file, view = book._file, book.view()
    if given is not None and key is not None:
        raise BadUsage("--key signs a new checkpoint, so it does not go with --checkpoint")
    if given is not None:
        target = load_checkpoint(given)
    else:
        whole = Tree.projected(file, file.head().position)
        attested = (each for each in attestations.kept(view) if each.size >= least)
        found = next((each for each in attested if checkpoints.extends(file, whole, each)), None)
        if key is not None:
            target = checkpoints.verified_checkpoint(file, key, found.size if found else None)
        else:
            target = found or Checkpoint.of(checkpoints.origin_of(file), whole.size, whole.root)
    tree = Tree.projected(file, max(1, min(target.size, file.head().position)))
    checkpoints.require_extension(file, tree, target)
    return tree, attestations.with_kept(view, target)


def check_proof(
    proof: Proof, *, checkpoint: Checkpoints, key: Keys, tsa_cert: Certificates, witnesses: Quorum
) -> Checked:
    """`ledger.check` of one proof, apart from exports."""
    held, trusted = load_checkpoints(checkpoint), trusted_certificates(tsa_cert)
    checked = _checked(proof, held, key, witnesses)
    same = (each for _, each in held if each.note.text == proof.checkpoint.note.text)
    cosigners = witnesses.require(proof.checkpoint.with_lines(line for each in same for line in each.note.signatures))
    # The proof has tied each checkpoint that is held to its own, so their tokens count too.
    stamps = timestamps_of([proof.checkpoint, *(each for _, each in held)], trusted)
    notes, claimed = list(map(str, stamps)), str((checked.event or {}).get("recorded_at"))
    if stamps and is_time(claimed) and (gap := stamps[0].against(claimed)):
        notes.append(f"For this event, {gap}.")
    elif not stamps and checked.event:
        notes.append("Its `recorded_at` is the owner's clock.")
    notes += witnessed_notes(cosigners, checked.size, checked.size)
    return structs.replace(checked, timestamp=stamps[-1] if stamps else None, notes=notes, witnesses=cosigners)


def _checked(proof: Proof, held: list[tuple[str, Checkpoint]], key: Keys, witnesses: Quorum) -> Checked:
    signers, target = public_keys(key), proof.checkpoint
    for signer in signers:
        signer.check(target.note)
    end = (target.origin, target.size, target.root)
    others = [(name, each) for name, each in held if (each.origin, each.size, each.root) != end]
    level: Any = checkpoints.level_of(held, signers, witnesses) or "proof"
    if isinstance(proof, ConsistencyProof):
        if not held:
            raise BadUsage(f"this proof starts from a checkpoint of size {proof.old_size}: give yours with --from")
        for name, start in others or held:
            try:
                proof.check(start)
            except CheckFailed as error:
                raise error.at(name) from None
        return Checked("consistency", level, target.origin, target.size, LIMITS[level], old_size=proof.old_size)
    for name, other in others:
        raise CheckFailed(
            f"the proof ends in another checkpoint (size {target.size}) than yours (size {other.size}). "
            "Ask for one made with `ledger prove --checkpoint`"
        ).at(name)
    proof.check()
    try:
        event = msgspec.convert(parse_json(decode(proof.body, "utf-8")), dict[str, Any])
    except (Refused, msgspec.ValidationError):
        raise CheckFailed("the entry is in the log, but is not a ledger's event") from None
    return Checked("inclusion", level, target.origin, target.size, LIMITS[level], None, proof.position, event)


_UNPROVED = "No proof shows that a record is true, that it is still current, or when it was published."
LIMITS = {
    "proof": f"Anyone can make a checkpoint. Give --key or --checkpoint to tie this one to its ledger. {_UNPROVED}",
    "checkpoint": f"It agrees with the checkpoint that you hold. No signature was checked. {_UNPROVED}",
    "signed_checkpoint": f"The key signed the checkpoint. {_UNPROVED}",
    "witnessed_checkpoint": f"Your quorum cosigned the checkpoint, and an honest witness signs no fork. {_UNPROVED}",
}


def read_statement(path: Path) -> Proof | Checkpoint:
    """The proof or the bare checkpoint in a file, not yet checked."""
    with located(str(path)):
        text = read_text(path, LONGEST_PROOF)
    try:
        return parse_proof(text) if is_proof(text) else Checkpoint.parse(text)
    except Refused as error:
        if is_proof(text):
            raise CheckFailed(f"{path}: the proof is damaged: {error}") from None
        raise Refused(f"{path}: this is not a proof, a checkpoint or an export with its receipt: {error}") from None
