"""Making a review, signed or not. It is signed where the key is, also when the ledger is a server's."""

import os
from collections.abc import Iterable
from pkgutil import resolve_name

from ledger.core import Appended, Ledger, View, record_reviews
from ledger.errors import BadUsage, Refused
from ledger.integrity.keys import private_key
from ledger.integrity.review_signatures import signed, signing_key
from ledger.integrity.signed_note import PrivateKey
from ledger.kinds import REVIEWED_RESULTS
from ledger.options import Distant
from ledger.records import Review, fields_of
from ledger.store import digest_of


def review(
    book: Ledger,
    ids: str | Iterable[str],
    *,
    accept: bool,
    actor: str | None = None,
    key: str | os.PathLike[str] | None = None,
    artifact: bytes | None = None,
    aspect: str | None = None,
    note: str | None = None,
    dry_run: bool = False,
) -> list[Appended]:
    """Accept or reject versions. A later review of the same one revises the earlier, and both stay in its lineage.

    `key` is the file of the reviewer's private key, which signs each review. `actor` is the reviewer's name: by
    default the key's, or for a server the token's.
    """
    signer = None if key is None else private_key(key)
    reviewer = actor or (book.actor if isinstance(book, Distant) else signer and signer.public.name)
    if not reviewer:
        raise BadUsage("a review needs the reviewer's name as `actor`, or their `key`")
    reviews = [
        Review(
            subject=subject,
            aspect=aspect,
            decision="accepted" if accept else "rejected",
            reviewer=reviewer,
            note=note,
            artifact=None if artifact is None else digest_of(artifact),
            depends_on=(subject,),
        )
        for subject in ([ids] if isinstance(ids, str) else dict.fromkeys(ids))
    ]
    if signer:
        view = book.view()
        reviews = [_signed_once(view, each, signer) for each in reviews]
    return record_reviews(book, list(map(fields_of, reviews)), artifact, dry_run=dry_run)


def _signed_once(view: View, new: Review, key: PrivateKey) -> Review:
    """A review that nothing has followed keeps its signature, so that giving it again appends nothing."""
    subject = view.find(new.subject)[0].record
    digests = REVIEWED_RESULTS.get(subject.type)
    results = resolve_name(digests)(view, new.subject) if digests else ()
    for held in view.state(Review, subject=new.subject):
        if held.signature and view.find(str(held.id))[0].recorded_at == view.recorded_at:
            # Ed25519 gives the same signature for the same words.
            again = signed(new, subject, key, view.known(held.signature.position).receipt, results)
            if again.signature == held.signature:
                return again
    return signed(new, subject, key, view.receipt, results)


def check_version(view: View, id: str) -> None:
    """The write rule. One that was signed elsewhere is let in, as when events are imported, and reads say so."""
    held: Review = view.find(id)[0].record
    if held.signature and signing_key(held, held.signature) is None:
        raise Refused(
            "signature: this is not what the key signed. A signed review cannot be altered: "
            "its reviewer changes it by giving another, with `ledger review --key`"
        )
