"""Keeping what outside parties said of checkpoints, and finding it again.

Their word is a signature line of the checkpoint's note, so it goes wherever the checkpoint goes: into a checkpoint's
file, and into every proof that ends in it. A reader who does not know a line ignores it (c2sp.org/signed-note).
"""

from contextlib import suppress

from ledger.core import Ledger, View
from ledger.errors import BadUsage, Refused
from ledger.integrity.outside import public_address
from ledger.integrity.proof_text import Checkpoint
from ledger.integrity.records import Attestation, Kind
from ledger.integrity.timestamps import Authority, stamped
from ledger.options import Distant
from ledger.store import digest_of


def keep(book: Ledger, attested: Checkpoint, kind: Kind, url: str) -> None:
    """Record a checkpoint whose note has the lines that the party at `url` gave."""
    text, party = str(attested), public_address(url)
    book.append(
        Attestation(size=attested.size, digest=digest_of(text.encode()), kind=kind, party=party, checkpoint=text)
    )


def stamp(book: Ledger, checkpoint: Checkpoint, authority: Authority) -> Checkpoint:
    """The checkpoint with a new token, which the ledger keeps."""
    if not isinstance(book, Distant) and book._file.database.in_transaction:
        raise BadUsage("only committed events can be timestamped: do this after the transaction has ended")
    attested = stamped(checkpoint, authority, book.timeout)
    keep(book, attested, "timestamp", authority.url)
    return attested


def kept(view: View) -> list[Checkpoint]:
    """The attested checkpoints, smallest first, each with all the lines that were kept of it. None is checked."""
    if "attestation" not in view.types():
        return []
    by_text: dict[str, Checkpoint] = {}
    for record in view.state(Attestation):
        # Only a file that was written by other means can hold one that does not parse.
        with suppress(Refused):
            found = Checkpoint.parse(record.checkpoint)
            by_text[found.note.text] = by_text.get(found.note.text, found).with_lines(found.note.signatures)
    return sorted(by_text.values(), key=lambda each: each.size)


def with_kept(view: View, given: Checkpoint) -> Checkpoint:
    """The same checkpoint, with every line that the ledger keeps of it."""
    same = (each for each in kept(view) if each.note.text == given.note.text)
    return given.with_lines(line for each in same for line in each.note.signatures)


def last_of_substance(view: View) -> int:
    """The position of the last event but attestations, each of which comes after the checkpoint that it keeps."""
    position = view.horizon.position
    if "attestation" in view.types():
        attesting = {event.position for event, _ in view.state(Attestation).found}
        while position in attesting:
            position -= 1
    return position
