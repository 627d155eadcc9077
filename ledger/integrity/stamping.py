"""Having a ledger timestamped, whether it is a file or a server's. Only the caller contacts the authority."""

from ledger.core import Ledger
from ledger.integrity import attestations, checkpoints, timestamps
from ledger.integrity.proof_text import Checkpoint
from ledger.integrity.timestamps import Authority, Timestamp
from ledger.options import anywhere


@anywhere
def checkpoint_text(book: Ledger) -> str:
    """An unsigned checkpoint of the log as it stands, without its last attestations."""
    return str(checkpoints.verified_checkpoint(book._file, None, attestations.last_of_substance(book.view())))


def stamp_ledger(book: Ledger, authority: Authority) -> Timestamp:
    """Get a token for every event so far, and keep it in the ledger."""
    attested = attestations.stamp(book, Checkpoint.parse(checkpoint_text(book)), authority)
    return timestamps.timestamps_of([attested], authority.trusted)[0]
