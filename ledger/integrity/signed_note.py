"""Signed notes with Ed25519 keys (c2sp.org/signed-note). Keys are written as Go's `sumdb/note` writes them. No I/O."""

import os
import re
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import Self

from msgspec import Struct

from ledger.errors import CheckFailed, Refused

_ED25519 = b"\1"
PRIVATE = "PRIVATE+KEY+"
_NAME = r"[^\s+\x00-\x1f]+"
_KEY = re.compile(rf"({_NAME})\+([0-9a-f]{{8}})\+(\S{{44,}})")
_SIGNATURE = re.compile(rf"— ({_NAME}) (\S{{8,}})")


def to_base64(data: bytes) -> str:
    return b64encode(data).decode()


def from_base64(text: str, what: str, size: int | None = None) -> bytes:
    """Only the one canonical spelling, so that no changed character goes unnoticed."""
    try:
        data = b64decode(text, validate=True)
    except ValueError:
        data = None
    if data is None or to_base64(data) != text or size not in (None, len(data)):
        raise Refused(f"{what} is not {f'{size} bytes of ' if size else ''}base64")
    return data


def key_id(name: str, material: bytes) -> bytes:
    """`material` is the byte that names the algorithm, and then the public key."""
    return sha256(name.encode() + b"\n" + material).digest()[:4]


def key_parts(text: str) -> tuple[str, str, bytes]:
    """The name, the id in hex and the material of a key of any algorithm. No message quotes the text."""
    if not (match := _KEY.fullmatch(text)):
        raise Refused("this is not a key: `ledger keygen` writes NAME+ID+BASE64")
    return match[1], match[2], from_base64(match[3], "the key")


class Signature(Struct, frozen=True):
    name: str
    key_id: bytes
    value: bytes

    def __str__(self) -> str:
        return f"— {self.name} {to_base64(self.key_id + self.value)}"


class Note(Struct, frozen=True):
    """Text that ends in a newline, and any signatures of it."""

    text: str
    signatures: tuple[Signature, ...] = ()

    def __str__(self) -> str:
        return self.text + "".join(f"{line}\n" for line in ("", *self.signatures)) if self.signatures else self.text

    def signatures_of(self, name: str, key_id: bytes) -> list[Signature]:
        return [signature for signature in self.signatures if (signature.name, signature.key_id) == (name, key_id)]

    @classmethod
    def parse(cls, written: str) -> Self:
        if re.search(r"[\x00-\x09\x0b-\x1f]", written):
            raise Refused("a note holds no control characters")
        text, blank, lines = written.rstrip("\n").rpartition("\n\n")
        if not blank:
            return cls(lines + "\n")
        signatures = []
        for number, line in enumerate(lines.split("\n"), 1):
            if not (match := _SIGNATURE.fullmatch(line)):
                raise Refused(f"signature {number} is not a line of the form `— NAME BASE64`")
            signed = from_base64(match[2], f"signature {number}")
            signatures.append(Signature(match[1], signed[:4], signed[4:]))
        return cls(text + "\n", tuple(signatures))


class PublicKey(Struct, frozen=True):
    name: str
    point: bytes

    @property
    def id(self) -> bytes:
        return key_id(self.name, _ED25519 + self.point)

    @property
    def label(self) -> str:
        """What tells it from other keys in a message."""
        return f"{self.name}+{self.id.hex()}"

    def __str__(self) -> str:
        return f"{self.label}+{to_base64(_ED25519 + self.point)}"

    def signed(self, text: str, signature: bytes) -> bool:
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        try:
            Ed25519PublicKey.from_public_bytes(self.point).verify(signature, text.encode())
        except InvalidSignature:
            return False
        return True

    def check(self, note: Note) -> None:
        """Raise unless this key signed the note. Other keys' signatures, such as witnesses', are ignored."""
        if not (own := note.signatures_of(self.name, self.id)):
            raise CheckFailed(f"the checkpoint is not signed by the key {self.label}")
        if not all(self.signed(note.text, signature.value) for signature in own):
            raise CheckFailed(f"the signature of {self.name} is wrong: the checkpoint was changed")


class PrivateKey:
    def __init__(self, name: str, seed: bytes | None = None) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        if not re.fullmatch(_NAME, name) or not name.isprintable():
            raise Refused(f"name: {name!r} must be printable, with no space or plus, such as example.org/evals")
        self._key = Ed25519PrivateKey.from_private_bytes(seed or os.urandom(32))
        self.public = PublicKey(name, self._key.public_key().public_bytes_raw())

    def secret_text(self) -> str:
        seed = to_base64(_ED25519 + self._key.private_bytes_raw())
        return f"{PRIVATE}{self.public.name}+{self.public.id.hex()}+{seed}"

    def sign(self, text: str) -> Note:
        return Note(text, (Signature(self.public.name, self.public.id, self._key.sign(text.encode())),))


def parse_key(text: str) -> PublicKey | PrivateKey:
    """No message quotes the text, which may be secret."""
    text = text.strip()
    name, stated_id, material = key_parts(text.removeprefix(PRIVATE))
    if material[:1] == _ED25519 and len(material) == 33:
        key = PrivateKey(name, material[1:]) if text.startswith(PRIVATE) else PublicKey(name, material[1:])
        if (key.public if isinstance(key, PrivateKey) else key).id.hex() == stated_id:
            return key
    raise Refused("the key does not match its id: it was changed, or is not an Ed25519 key")


def parse_public_key(text: str) -> PublicKey:
    """For text that will be published, where a private key must not be taken for its public half."""
    if not isinstance(key := parse_key(text), PublicKey):
        raise Refused("this is a private key, which must stay secret. Give the line in its .pub file")
    return key
