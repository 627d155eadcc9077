from typing import Literal

from msgspec import Struct

from ledger.records.base import Count, Digest, Name, Record


class ReviewSignature(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A key's signature of a review, with what it covers beside the review's own fields."""

    key: Name
    ledger: Name
    # The ledger's last event when it was signed, so that an old review cannot be given again as a later one.
    position: Count
    head: Digest
    # The digest of the version that was reviewed.
    content: Digest
    # Of a study, a digest of each run's results, which a reader can work out again without the ledger.
    results: tuple[Digest, ...] = ()
    value: str = ""


class Review(Record, tag="review", kw_only=True, frozen=True):
    """A person's judgement of one version. `aspect` says which question it settles, where there are several."""

    key_fields = ("subject", "aspect")
    detail_fields = ("signature",)

    subject: Name
    aspect: Name | None = None
    decision: Literal["accepted", "rejected"]
    reviewer: Name
    note: str | None = None
    artifact: Digest | None = None
    signature: ReviewSignature | None = None

    def judged_by(self) -> str:
        return self.reviewer

    def artifacts(self) -> tuple[str, ...]:
        return (self.artifact,) if self.artifact else ()
