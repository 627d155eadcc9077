"""What a reviewer's key signs, and whether a review's signature holds. No I/O."""

from collections.abc import Iterable
from functools import cache
from typing import Self

import msgspec
from msgspec import Struct, structs

from ledger.core import Receipt, View
from ledger.errors import Refused
from ledger.integrity.signed_note import PrivateKey, PublicKey, from_base64, parse_public_key, to_base64
from ledger.records import Record, Review, ReviewSignature
from ledger.store import digest_of

# No checkpoint starts like this, so a signature of one can never pass for the other.
_HEADER = "evidence-ledger signed review v1"
_SAID = ("subject", "aspect", "decision", "reviewer", "note", "artifact")


class SignedIn(Struct, frozen=True):
    """What signatures are checked against: a ledger's id, and its hash at each position where one was made."""

    ledger: str = ""
    heads: dict[str, str] = {}

    @classmethod
    def of(cls, view: View, reviews: Iterable[Review]) -> Self:
        positions = sorted({review.signature.position for review in reviews if review.signature})
        return cls(view.receipt.ledger, {str(at): (view.hash_at(at) or b"").hex() for at in positions})


class Signatory(Struct, frozen=True):
    """Who stands behind a review. With neither a `key` nor a `problem`, its name was only typed."""

    name: str
    key: PublicKey | None = None
    problem: str | None = None

    def __str__(self) -> str:
        if self.problem:
            return f"{self.name} (wrongly signed: {self.problem})"
        return f"{self.name} (signed with {self.key.label})" if self.key else f"{self.name} (typed, not signed)"


def signed(review: Review, subject: Record, key: PrivateKey, seen: Receipt, results: Iterable[str]) -> Review:
    covered = ReviewSignature(
        key=str(key.public),
        ledger=seen.ledger,
        position=seen.position,
        head=seen.head,
        content=content_digest(subject),
        results=tuple(results),
    )
    value = to_base64(key.sign(_statement(review, covered)).signatures[0].value)
    return structs.replace(review, signature=structs.replace(covered, value=value))


def signatory(review: Review, subject: Record, place: SignedIn) -> Signatory:
    """Whose review of `subject` this is, in the ledger that `place` describes."""
    if (signature := review.signature) is None:
        return Signatory(review.reviewer)
    if (key := signing_key(review, signature)) is None:
        problem = "this is not what the key signed"
    elif signature.ledger != place.ledger:
        problem = "it was signed in another ledger"
    elif signature.head != place.heads.get(str(signature.position)):
        problem = "it was signed in another history of this ledger"
    elif signature.content != content_digest(subject):
        problem = f"{review.subject} is not what was reviewed"
    else:
        return Signatory(review.reviewer, key)
    return Signatory(review.reviewer, problem=problem)


def signatory_in(view: View, review: Review) -> Signatory:
    """Whose review this is, for one that the view's ledger holds."""
    if review.signature is None:
        return Signatory(review.reviewer)
    return signatory(review, view.find(review.subject)[0].record, SignedIn.of(view, [review]))


def signing_key(review: Review, signature: ReviewSignature) -> PublicKey | None:
    """The key that the signature names, if it did sign these words."""
    try:
        key, value = parse_public_key(signature.key), from_base64(signature.value, "the signature")
    except Refused:
        return None
    return key if key.signed(_statement(review, signature), value) else None


def content_digest(records: object) -> str:
    """Of a record, or of any lists of them."""
    return digest_of(_canonical(_without_defaults(records)))


def _statement(review: Review, signature: ReviewSignature) -> str:
    covered = {name: value for name, value in structs.asdict(signature).items() if name != "value"}
    said = {name: getattr(review, name) for name in _SAID}
    return f"{_HEADER}\n{_canonical(said | covered).decode()}\n"


def _canonical(value: object) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def _without_defaults(value: object) -> object:
    """So that a digest outlasts a release that adds an optional field, and a copy that spells a default out."""
    if isinstance(value, list | tuple):
        return list(map(_without_defaults, value))
    if isinstance(value, dict):
        return {name: _without_defaults(each) for name, each in value.items()}
    if not isinstance(value, Struct):
        return value
    kept: dict[str, object] = {"type": value.type} if isinstance(value, Record) else {}
    for name, stored_as, default in _defaults(type(value)):
        if (held := getattr(value, name)) != default:
            kept[stored_as] = _without_defaults(held)
    return kept


@cache
def _defaults(kind: type[Struct]) -> list[tuple[str, str, object]]:
    found = []
    for field in structs.fields(kind):
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        found.append((field.name, field.encode_name, default))
    return found
