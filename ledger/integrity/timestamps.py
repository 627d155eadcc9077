"""Outside time: having a checkpoint timestamped, and saying by when its events existed.

A token is of the checkpoint's text without its signatures. It bounds the events' time from above, and never from below.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.errors import BadUsage, CheckFailed, Unavailable, counted, listing
from ledger.integrity import outside
from ledger.integrity.proof_text import Checkpoint
from ledger.integrity.signed_note import Signature
from ledger.records import DAY, record_time, timestamp

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

# The files of the certificates that a reader trusts. Any one of them is enough.
Certificates = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
Trusted = Sequence["Certificate"]
_LINE_NAME = "rfc3161"


class Timestamp(Struct, frozen=True):
    """An authority's word that the first `size` events existed by a time.

    It is `verified` only if it was checked against a certificate that the reader gave.
    """

    size: int
    existed_by: str
    # The authority's time less its accuracy, as `existed_by` is that time plus it.
    stamped_after: str
    authority: str
    verified: bool

    def __str__(self) -> str:
        claim = f"events 1 to {self.size} existed by {self.existed_by}"
        if self.verified:
            return f"Verified: {claim}, by the timestamp of {self.authority}."
        return f"A timestamp claims that {claim}. It is not checked: that takes --tsa-cert."

    def against(self, recorded_at: str) -> str | None:
        """What follows for the owner's time of one of its events, if the two clocks are more than a day apart.

        It fails no check: an old event that was stamped late looks just like one that was backdated.
        """
        gap = record_time(self.existed_by) - record_time(recorded_at)
        if abs(gap) <= DAY:
            return None
        claim = f"the owner's clock says {recorded_at}, {counted(abs(gap) // DAY, 'day')}"
        if gap < 0:
            return f"{claim} after the timestamp. That clock ran fast, so go by the timestamp"
        return f"{claim} before the timestamp. It was stamped late or backdated, so count it from {self.existed_by}"


def certificate_files(given: Certificates) -> list[Path]:
    """One or several, as a list."""
    return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given or ())]


def trusted_certificates(given: Certificates) -> Trusted:
    """The certificates in these files."""
    if not (paths := certificate_files(given)):
        return ()
    from ledger.integrity.tokens import read_certificates

    return read_certificates(paths)


class Authority(Struct, frozen=True):
    """The address that the user named, and any certificates that its token must pass before it is kept."""

    url: str
    trusted: Trusted


def authority_at(timestamp: str | None, tsa_cert: Certificates) -> Authority | None:
    """Call it before any write, so that a bad address or certificate changes nothing."""
    trusted = trusted_certificates(tsa_cert)
    if timestamp is None:
        if trusted:
            raise BadUsage("here --tsa-cert checks a new token: give --timestamp URL too")
        return None
    outside.public_address(timestamp)
    return Authority(timestamp, trusted)


def stamped(checkpoint: Checkpoint, authority: Authority, seconds: float) -> Checkpoint:
    """The checkpoint with a token from the authority, which learns only a digest."""
    from ledger.integrity.tokens import Token, request_for

    message, address = checkpoint.note.text.encode(), outside.public_address(authority.url)
    request = request_for(message)
    reply = outside.post(authority.url, request.as_bytes(), "application/timestamp-query", seconds=seconds)
    if reply.status != 200:
        raise Unavailable(f"{address}: the authority refused, with HTTP {reply.status}")
    try:
        token = Token(reply.body, message)
        if token.nonce != request.nonce:
            raise CheckFailed("the token has another nonce than the request, so it answers another")
        token.check_signature()
        if authority.trusted:
            token.check(authority.trusted)
    except CheckFailed as error:
        raise Unavailable(f"{address}: {error}") from None
    # Its id tells one authority's lines from another's, as a key's does.
    return checkpoint.with_lines([Signature(_LINE_NAME, token.fingerprint[:4], reply.body)])


def timestamps_of(checkpoints: Iterable[Checkpoint], trusted: Trusted) -> list[Timestamp]:
    """The earliest timestamp of each checkpoint, smallest first, but for those that an earlier time makes needless.

    With certificates, only those that they verify, and `CheckFailed` if there is none.
    """
    found, faults = [], []
    for checkpoint in checkpoints:
        for line in (line for line in checkpoint.note.signatures if line.name == _LINE_NAME):
            try:
                found.append(_read(checkpoint, line, trusted))
            except CheckFailed as error:
                faults.append(f"at size {checkpoint.size}, {error}")
    if trusted and not found:
        why = listing(faults, 3, "; ") or "there is none. `ledger checkpoint --timestamp URL` gets one"
        raise CheckFailed(f"no timestamp is verified: {why}")
    useful: list[Timestamp] = []
    for each in sorted(found, key=lambda each: (each.existed_by, -each.size)):
        if not useful or each.size > useful[-1].size:
            useful.append(each)
    return useful


def _read(checkpoint: Checkpoint, line: Signature, trusted: Trusted) -> Timestamp:
    from ledger.integrity.tokens import Token

    token = Token(line.value, checkpoint.note.text.encode())
    if trusted:
        token.check(trusted)
    latest, earliest = (timestamp(time).replace(".000000", "") for time in (token.latest, token.earliest))
    return Timestamp(checkpoint.size, latest, earliest, token.authority, bool(trusted))


def time_notes(found: Sequence[Timestamp], time_of: Callable[[int], str]) -> Iterator[str]:
    """What the timestamps say of a log, and where the owner's clock is far from them."""
    covered = 0
    for each in found:
        yield str(each)
        for position in (covered + 1, each.size):
            if gap := each.against(time_of(position)):
                yield f"For event {position}, {gap}."
                break
        covered = each.size
