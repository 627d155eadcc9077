"""Checking a proof, and the files that it is of, with no ledger."""

from pathlib import Path

import msgspec

from ledger.errors import BadUsage, CheckFailed, Unavailable, listing
from ledger.exchange.receipts import differing_files, digests
from ledger.exchange.records import Publication
from ledger.integrity import Certificates, Checked, Checkpoints, Keys, PathLike, Proof, check_proof


def check(
    proof: Proof | PathLike,
    *,
    checkpoint: Checkpoints = None,
    key: Keys = None,
    tsa_cert: Certificates = None,
    export: PathLike | None = None,
) -> Checked:
    """Check a proof with no ledger, or raise `CheckFailed`. `key` is the public key that must have signed it.

    `checkpoint` is one that you already hold: the one that an event's proof must end in, or that a consistency proof
    starts from. With `export`, the proof must be of a publication, and those the files that it published.
    `key` and `checkpoint` may be lists, of which all must hold. A consistency proof can be given both of its ends.
    With `tsa_cert`, the checkpoint must have a timestamp that this certificate verifies.
    """
    checked = check_proof(proof, checkpoint=checkpoint, key=key, tsa_cert=tsa_cert)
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
