"""Recording a person's judgement, for every kind of evidence that needs one."""

from collections.abc import Iterable

from ledger.core.ledger import Ledger
from ledger.core.write.writer import Appended
from ledger.options import anywhere
from ledger.records import Review


@anywhere
def review(
    book: Ledger,
    ids: str | Iterable[str],
    *,
    accept: bool,
    actor: str,
    artifact: bytes | None = None,
    aspect: str | None = None,
    note: str | None = None,
    dry_run: bool = False,
) -> list[Appended]:
    """Accept or reject versions. A later review of the same one revises the earlier, and both stay in its lineage."""
    appended = []
    with book.transaction(dry_run=dry_run, create=False):
        digest = None if artifact is None else book.put_artifact(artifact)
        for subject in [ids] if isinstance(ids, str) else ids:
            book.view().find(subject)[0].record.check_review(aspect, has_artifact=digest is not None)
            judgement = Review(
                subject=subject,
                aspect=aspect,
                decision="accepted" if accept else "rejected",
                reviewer=actor,
                note=note,
                artifact=digest,
                depends_on=(subject,),
            )
            appended.append(book.put(judgement, reason=note or "reviewed again"))
    return appended
