"""Asking witnesses to cosign a checkpoint (c2sp.org/tlog-witness)."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from ledger.core import Ledger
from ledger.errors import BadUsage, CheckFailed, LedgerError, Refused, Unavailable
from ledger.integrity import attestations
from ledger.integrity.cosignatures import Quorum, is_cosignature
from ledger.integrity.outside import Reply, post, public_address
from ledger.integrity.proof_text import Checkpoint, ConsistencyProof
from ledger.integrity.signed_note import Note, Signature
from ledger.integrity.tree import Tree
from ledger.tables import printable

_CALL = "/add-checkpoint"
# One to learn the witness's size, one with the proof from there, and two in case another process moved it meanwhile.
_MOST_REQUESTS = 4


def addresses(book: Ledger, given: str | Iterable[str] | None) -> list[str]:
    """Each once. Call it before anything is signed, so that a bad request changes nothing."""
    urls = list(dict.fromkeys([given] if isinstance(given, str) else given or ()))
    for url in urls:
        public_address(url)
    if urls and book._file.database.in_transaction:
        raise BadUsage("only committed events can be witnessed: do this after the transaction has ended")
    if urls and book.exists and not book._file.database.writable:
        raise Unavailable(f"{book.path} is read-only, so it could not keep a cosignature")
    return urls


def cosigned(book: Ledger, signed: Checkpoint, urls: Sequence[str], trusted: Quorum) -> Checkpoint:
    """The checkpoint with every witness's lines. One that fails stops no other, and what those give is kept."""
    lines: list[Signature] = []
    errors: list[LedgerError] = []
    for url in urls:
        try:
            lines += _cosigned_by(book, signed, url, trusted).note.signatures
        except (CheckFailed, Unavailable) as error:
            errors.append(error)
    if not errors:
        return signed.with_lines(lines)
    others = len(urls) - len(errors)
    outcome = f"The ledger keeps what {others} of {len(urls)} gave" if others else "No cosignature was kept"
    kind = CheckFailed if any(isinstance(error, CheckFailed) for error in errors) else Unavailable
    raise kind("\n".join([*map(str, errors), f"No checkpoint was written. {outcome}."]))


def _cosigned_by(book: Ledger, signed: Checkpoint, url: str, trusted: Quorum) -> Checkpoint:
    """The checkpoint with one witness's lines, which the ledger now keeps. If any keys are trusted, only theirs."""
    try:
        lines = _lines_of(_submitted(book, signed, url))
        if trusted:
            lines = _vouched_for(signed, lines, trusted)
    except _Declined as declined:
        raise declined.kind(f"the witness {public_address(url)} {declined}") from None
    attestations.keep(book, attested := signed.with_lines(lines), "cosignature", url)
    return attested


class _Declined(Exception):
    """What a witness did in place of cosigning. It is a failed check only where the witness saw another history."""

    def __init__(self, what: str, kind: type[LedgerError] = Unavailable) -> None:
        super().__init__(what)
        self.kind = kind


def _submitted(book: Ledger, signed: Checkpoint, url: str) -> bytes:
    """The witness's answer, once it has been sent a proof from the size that it last saw."""
    parts = urlsplit(url)
    address = parts._replace(path=parts.path.rstrip("/").removesuffix(_CALL) + _CALL).geturl()
    old_size = 0
    for _ in range(_MOST_REQUESTS):
        path = Tree.projected(book._file, signed.size).consistency_path(old_size) if old_size else []
        request = str(ConsistencyProof(old_size, path, signed))
        reply = post(address, request.encode(), "text/plain; charset=utf-8", seconds=book.timeout)
        if reply.status == 200:
            return reply.body
        if reply.status != 409:
            raise _refusal(reply, signed)
        # Earlier versions of the protocol answer 409, with or without the size, to another root at the same size.
        if old_size == signed.size and reply.body.strip() in (b"", b"%d" % old_size):
            raise _forked(reply)
        if not re.fullmatch(rb"(0|[1-9][0-9]{0,17})\n?", reply.body):
            raise _Declined(f"answered wrongly: HTTP 409 without the size that it last saw{_quoted(reply)}")
        if (seen := int(reply.body)) > signed.size:
            raise _Declined(
                f"has seen {seen} events of this ledger, and this checkpoint has {signed.size}: "
                "its tail was cut, or this is an old copy",
                CheckFailed,
            )
        old_size = seen
    raise _Declined(f"answered wrongly: it asked for a proof from another size {_MOST_REQUESTS} times")


def _refusal(reply: Reply, signed: Checkpoint) -> _Declined:
    if reply.status == 422:
        return _forked(reply)
    why = {
        403: f"does not trust this key. Give its operator the key's .pub file, for the origin {signed.origin}",
        404: f"does not know this log, or is at another address. Give its operator the origin {signed.origin} "
        "and the key's .pub file",
    }
    return _Declined(f"refused (HTTP {reply.status}{_quoted(reply)}): it {why.get(reply.status, 'did not cosign')}")


def _forked(reply: Reply) -> _Declined:
    return _Declined(
        f"refused (HTTP {reply.status}{_quoted(reply)}): this ledger does not extend what it cosigned before. "
        "Events were rewritten, or an old copy was restored and written to",
        CheckFailed,
    )


def _quoted(reply: Reply) -> str:
    words = printable(" ".join(reply.body[:200].decode(errors="replace").split()))
    return f', "{words}"' if words else ""


def _lines_of(answer: bytes) -> Sequence[Signature]:
    try:
        note = Note.parse(f"answer\n\n{answer.decode()}")
    except (UnicodeDecodeError, Refused):
        note = Note("")
    # A witness may also sign in ways that are not specified for it, which no reader here could check.
    lines = [line for line in note.signatures if is_cosignature(line)]
    if not lines or note.text != "answer\n":
        raise _Declined("answered wrongly: its answer holds no cosignature")
    return lines


def _vouched_for(signed: Checkpoint, lines: Sequence[Signature], trusted: Quorum) -> Sequence[Signature]:
    known = {(key.name, key.id) for key in trusted.keys}
    try:
        cosigners = trusted.cosigners(signed.with_lines(lines))
    except CheckFailed as error:
        raise _Declined(f"answered wrongly: {error}") from None
    if not cosigners:
        raise _Declined(f"answered as {printable(lines[0].name)}, with none of the keys given as --witness-key")
    return [line for line in lines if (line.name, line.key_id) in known]
