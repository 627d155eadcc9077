"""Recording a person's judgement, for every kind of evidence that needs one."""

from collections.abc import Sequence

from ledger.core.ledger import Ledger
from ledger.core.write.writer import Appended
from ledger.options import anywhere
from ledger.records import Fields


@anywhere
def record_reviews(book: Ledger, reviews: Sequence[Fields], artifact: bytes | None, *, dry_run: bool) -> list[Appended]:
    """The write behind `ledger.review`. It takes finished records, so that a key never has to reach a server."""
    appended = []
    with book.transaction(dry_run=dry_run, create=False):
        if artifact is not None:
            book.put_artifact(artifact)
        for review in reviews:
            subject = book.view().find(review["subject"])[0].record
            subject.check_review(review.get("aspect"), has_artifact=artifact is not None)
            appended.append(book.put(review, reason=review.get("note") or "reviewed again"))
    return appended
