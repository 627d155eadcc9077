"""Checkpoints: short statements of the whole log, to keep where the ledger's owner cannot change them."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from ledger.core import Ledger, LedgerFile
from ledger.errors import BadUsage, CheckFailed, Conflict, located
from ledger.integrity import attestations, keys, witnesses
from ledger.integrity.proof_text import Checkpoint, is_proof, parse_proof
from ledger.integrity.timestamps import Certificates, authority_at
from ledger.integrity.tree import Tree
from ledger.integrity.verify_chain import check_chain
from ledger.tables import read_text

# A checkpoint, or a file that holds one, alone or at the end of a proof.
CheckpointLike = Checkpoint | str | os.PathLike[str]
Checkpoints = CheckpointLike | Iterable[CheckpointLike] | None
# The largest event, in base64, and room to spare.
LONGEST_PROOF = 2**27


def checkpoint(
    book: Ledger,
    *,
    key: str | os.PathLike[str] | None = None,
    timestamp: str | None = None,
    tsa_cert: Certificates = None,
    witness: str | Iterable[str] | None = None,
    witness_key: keys.WitnessKeys = None,
) -> Checkpoint:
    """The log as it stands, from its verified events. With a private key's file, signed.

    A key signs only what extends the last checkpoint that it signed, so it serves one ledger.
    `timestamp` is the address of an RFC 3161 authority. Its token joins the checkpoint and is kept in the ledger,
    and with `tsa_cert` only if that certificate verifies it.
    `witness` is the address of a C2SP witness, or several. Their cosignatures join it and are kept likewise, and with
    `witness_key` only those that these keys verify.
    """
    authority = authority_at(timestamp, tsa_cert)
    urls, trusted = witnesses.addresses(book, witness), keys.quorum_of(witness_key)
    if urls and key is None:
        raise BadUsage("a witness cosigns only what the log's own key has signed: give --key too")
    if trusted and not urls:
        raise BadUsage("here --witness-key checks a new cosignature: give --witness URL too")
    # Without the last attestations, so that parties who are asked at different times speak of the same checkpoint.
    size = attestations.last_of_substance(book.view()) if urls or authority else None
    made = verified_checkpoint(book._file, key, size)
    stamped = made if authority is None else attestations.stamp(book, made, authority)
    return stamped.with_lines(witnesses.cosigned(book, made, urls, trusted).note.signatures)


def verified_checkpoint(file: LedgerFile, key: str | os.PathLike[str] | None, size: int | None = None) -> Checkpoint:
    """Of the first `size` events, or of all."""
    if not file.exists:
        raise file.database.missing()
    with ExitStack() as held:
        signer = None if key is None else held.enter_context(keys.signer(key, file.database.timeout))
        # A signature cannot be taken back, so this trusts no projection.
        tree = Tree(file.events, check_chain(file.database).head.position)
        size = tree.size if size is None else min(size, tree.size)
        unsigned = Checkpoint.of(origin_of(file), size, tree.root_at(size))
        if signer is None:
            return unsigned
        try:
            if signer.last:
                require_extension(file, tree, signer.last)
        except CheckFailed as error:
            raise Conflict(f"not signed, as it is inconsistent with the last checkpoint of this key: {error}") from None
        return signer.sign(unsigned)


def origin_of(file: LedgerFile) -> str:
    return origin_named(file.index.identity.id)


def origin_named(ledger_id: str) -> str:
    """The first line of that ledger's checkpoints."""
    return f"evidence-ledger/{ledger_id}"


def extends(file: LedgerFile, tree: Tree, held: Checkpoint) -> bool:
    return held.origin == origin_of(file) and held.size <= tree.size and tree.root_at(held.size) == held.root


def require_extension(file: LedgerFile, tree: Tree, held: Checkpoint) -> None:
    """Raise unless `tree` starts with exactly the events of the checkpoint."""
    if held.origin != origin_of(file):
        raise CheckFailed(f"this is another ledger: it is {origin_of(file)}, and the checkpoint is of {held.origin}")
    if held.size > tree.size:
        raise CheckFailed(
            f"the checkpoint has {held.size} events and this ledger {tree.size}: "
            "its tail was cut, or an old copy was restored"
        )
    if tree.root_at(held.size) != held.root:
        raise CheckFailed(
            f"events 1 to {held.size} are not those of the checkpoint: "
            "some were rewritten, or an old copy was restored and written to"
        )


def checkpoint_list(given: Checkpoints) -> list[CheckpointLike]:
    """None, one or several, as a list."""
    return [given] if isinstance(given, str | os.PathLike | Checkpoint) else list(given or ())


def load_checkpoints(given: Checkpoints) -> list[tuple[str, Checkpoint]]:
    """Each with the name that tells it from the others in a message. One that is alone needs none."""
    listed = checkpoint_list(given)
    names = (f"checkpoint {at}" if isinstance(each, Checkpoint) else str(each) for at, each in enumerate(listed, 1))
    return [(name if len(listed) > 1 else "", load_checkpoint(each)) for name, each in zip(names, listed, strict=True)]


def load_checkpoint(given: CheckpointLike) -> Checkpoint:
    if isinstance(given, Checkpoint):
        return given
    with located(os.fspath(given)):
        text = read_text(Path(given), LONGEST_PROOF)
        return parse_proof(text).checkpoint if is_proof(text) else Checkpoint.parse(text)


def level_of(
    held: object, signers: object, witnessed: object
) -> Literal["checkpoint", "signed_checkpoint", "witnessed_checkpoint"] | None:
    """The best of what a reader gave to vouch for a checkpoint: one of their own, its log's keys, or witnesses'."""
    if witnessed:
        return "witnessed_checkpoint"
    return "signed_checkpoint" if signers else "checkpoint" if held else None
