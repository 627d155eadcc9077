"""Checking proofs, checkpoints and exports, alone or against each other, with no ledger."""

from pathlib import Path
from typing import Any

import msgspec

from ledger.errors import BadUsage, CheckFailed, Unavailable, listing
from ledger.exchange.histories import History, Statement, is_export, require_one_history
from ledger.exchange.receipts import differing_files, digests
from ledger.exchange.records import Publication
from ledger.integrity import (
    LIMITS,
    Certificates,
    Checked,
    Checkpoint,
    Checkpoints,
    Keys,
    PathLike,
    Proof,
    PublicKey,
    Quorum,
    WitnessKeys,
    check_proof,
    checkpoint_list,
    level_of,
    public_keys,
    quorum_of,
    read_statement,
    timestamps_of,
    trusted_certificates,
    witnessed_notes,
)


def check(
    proof: Statement,
    *others: Statement,
    checkpoint: Checkpoints = None,
    key: Keys = None,
    tsa_cert: Certificates = None,
    witness_key: WitnessKeys = None,
    quorum: int | None = None,
    export: PathLike | None = None,
) -> Checked:
    """Check a proof, a checkpoint or an export with no ledger, or raise `CheckFailed`. `key` must have signed it.

    `checkpoint` is one that you already hold: the one that an event's proof must end in, or that a consistency proof
    starts from. With `export`, the proof must be of a publication, and those the files that it published.
    `key` and `checkpoint` may be lists, of which all must hold. A consistency proof can be given both of its ends.
    With `tsa_cert`, the checkpoint must have a timestamp that this certificate verifies.
    With `witness_key`, a `quorum` of those witnesses must have cosigned it: by default all.
    `others` are more of the same ledger. It is `CheckFailed` if any two show a fork, and `Unavailable` if they can
    show neither that nor agreement.
    """
    witnesses, first = quorum_of(witness_key, quorum), proof
    if not isinstance(proof, Checkpoint | Proof) and not is_export(Path(proof)):
        first = read_statement(Path(proof))
    if isinstance(first, Proof) and not others:
        checked = check_proof(first, checkpoint=checkpoint, key=key, tsa_cert=tsa_cert, witnesses=witnesses)
    else:
        checked = _check_together([proof, *others, *checkpoint_list(checkpoint)], key, tsa_cert, witnesses)
    if export is not None:
        try:
            publication = msgspec.convert((checked.event or {}).get("record"), Publication)
        except msgspec.ValidationError:
            raise BadUsage("this is not the proof of a publication, so it says nothing of an export") from None
        if not Path(export).exists():
            raise Unavailable(f"{export}: there is no such file or folder")
        if faults := differing_files(publication.files, digests(Path(export), publication.output)):
            raise CheckFailed(f"{export} is not what was published as {publication.name!r}: {listing(faults)}")
    return checked


def _check_together(given: list[Statement], key: Keys, tsa_cert: Certificates, witnesses: Quorum) -> Checked:
    """The answer describes the first. Each must have the signatures that are asked for."""
    names = (f"number {at}" if isinstance(each, Checkpoint | Proof) else str(each) for at, each in enumerate(given, 1))
    histories, signers = list(map(History, given, names)), public_keys(key)
    # What the key did not sign is no evidence of a fork by its owner.
    for history in histories:
        if history.kind == "checkpoint":
            _vouched(history, signers, Quorum(()))
    require_one_history(histories)
    for history in histories:
        if history.kind == "export":
            history.adopt([each for other in histories if other is not history for each in other.checkpoints])
    first, (vouched, *_) = histories[0], [_vouched(history, signers, witnesses) for history in histories]
    cosigners = witnesses.require(vouched) if vouched else []
    stamps = timestamps_of(first.checkpoints, trusted_certificates(tsa_cert))
    notes = [f"It agrees with {other.name}, which ends at event {other.size}." for other in histories[1:]]
    notes += map(str, stamps)
    if vouched:
        notes += witnessed_notes(cosigners, vouched.size, first.size) or [f"Signed: events 1 to {vouched.size}."]
    if first.kind == "export" and not first.hashes:
        notes.append(
            "Only the events that it holds proofs of are tied to a checkpoint. For all its files, "
            "check the proof of its publication with --export. For what they claim, use `ledger validate`."
        )
    level: Any = level_of(histories[1:], signers, witnesses) or "proof"
    stamp = stamps[-1] if stamps else None
    return Checked(
        first.kind, level, first.origin, first.size, LIMITS[level], timestamp=stamp, notes=notes, witnesses=cosigners
    )


def _vouched(history: History, signers: list[PublicKey], witnesses: Quorum) -> Checkpoint | None:
    """Its largest checkpoint that has the signatures, if any are asked for."""
    try:
        return witnesses.latest(history.checkpoints, signers) if signers or witnesses else None
    except CheckFailed as error:
        raise error.at(history.name) from None
