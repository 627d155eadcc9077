"""The record that keeps what an outside party said of a checkpoint."""

from typing import Literal

from ledger.errors import Refused, located
from ledger.records import Count, Digest, Name, Record

Kind = Literal["timestamp", "cosignature"]


class Attestation(Record, tag="attestation", kw_only=True, frozen=True):
    """A checkpoint of the first `size` events, with an outside party's word on it among its signature lines.

    Anyone who can write can record one. It counts only once a reader checks it against a certificate or a key.
    """

    key_fields = ("size", "digest")
    detail_fields = ("checkpoint",)

    size: Count
    # Of `checkpoint`, so that no answer ever takes the place of another.
    digest: Digest
    kind: Kind
    # The address that was asked, without its password or query.
    party: Name
    checkpoint: Name

    def check(self) -> None:
        from ledger.integrity.proof_text import Checkpoint

        if self.available_at or self.issued_at:
            raise Refused("an attestation counts from when the ledger records it, and takes no other time")
        with located("checkpoint"):
            if (size := Checkpoint.parse(self.checkpoint).size) != self.size:
                raise Refused(f"it has {size} events, and `size` says {self.size}")


RECORD_TYPES = (Attestation,)
