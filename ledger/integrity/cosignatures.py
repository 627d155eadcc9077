"""Witnesses' keys and their cosignatures (c2sp.org/tlog-cosignature), and the quorum that a reader asks for."""

from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct

from ledger.errors import BadUsage, CheckFailed, Refused, Unavailable, counted, listing
from ledger.integrity.proof_text import Checkpoint
from ledger.integrity.signed_note import PRIVATE, PublicKey, Signature, key_id, key_parts, parse_public_key, to_base64
from ledger.records import timestamp

_ED25519, _ML_DSA = b"\4", b"\6"
_KEY_BYTES = {_ED25519: 32, _ML_DSA: 1312}
_TIME_BYTES = 8
_COSIGNATURE_BYTES = (_TIME_BYTES + 64, _TIME_BYTES + 2420)
# The first second of the year 10000, which no date here can show.
_END_OF_DATES = 253_402_300_800


class Cosigned(Struct, frozen=True):
    """That a witness saw a checkpoint as the latest of its log, and when by its own clock."""

    witness: str
    at: str


class WitnessKey(Struct, frozen=True):
    """A witness's public key, which is Ed25519 or ML-DSA-44."""

    name: str
    algorithm: bytes
    material: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        if text.startswith(PRIVATE):
            raise Refused("this is a private key. Give the public key that the witness publishes")
        name, stated_id, material = key_parts(text)
        if material[:1] not in _KEY_BYTES:
            # Many witnesses publish their Ed25519 key in the form that logs use.
            return cls(name, _ED25519, parse_public_key(text).point)
        key = cls(name, material[:1], material[1:])
        if len(key.material) != _KEY_BYTES[key.algorithm] or key.id.hex() != stated_id:
            raise Refused("the key does not match its id: it was changed")
        return key

    @property
    def id(self) -> bytes:
        return key_id(self.name, self.algorithm + self.material)

    @property
    def label(self) -> str:
        return f"{self.name}+{self.id.hex()}"

    def __str__(self) -> str:
        return f"{self.label}+{to_base64(self.algorithm + self.material)}"

    def cosigned(self, checkpoint: Checkpoint) -> Cosigned | None:
        """Its earliest cosignature, or None if it has none. `CheckFailed` if all in its name are wrong."""
        lines = checkpoint.note.signatures_of(self.name, self.id)
        # A ledger keeps every answer, and a wrong one must not undo the right one that a second request got.
        times = [_seconds(line) for line in lines if is_cosignature(line) and self._signed(checkpoint, line)]
        if lines and not times:
            raise CheckFailed(f"the cosignature of {self.label} is wrong: it is not of this checkpoint")
        return Cosigned(self.label, timestamp(min(times) * 10**6).replace(".000000", "")) if times else None

    def _signed(self, checkpoint: Checkpoint, line: Signature) -> bool:
        seconds, signature = _seconds(line), line.value[_TIME_BYTES:]
        if self.algorithm == _ED25519:
            return PublicKey(self.name, self.material).signed(ed25519_message(checkpoint, seconds), signature)
        names = self.name.encode(), checkpoint.origin.encode()
        if max(map(len, names)) > 255:
            return False
        name, origin = (bytes([len(each)]) + each for each in names)
        whole_tree = bytes(8) + checkpoint.size.to_bytes(8) + checkpoint.root
        return _ml_dsa_signed(self, b"subtree/v1\n\0" + name + seconds.to_bytes(8) + origin + whole_tree, signature)


def ed25519_message(checkpoint: Checkpoint, seconds: int) -> str:
    return f"cosignature/v1\ntime {seconds}\n{checkpoint.note.text}"


def _ml_dsa_signed(key: WitnessKey, message: bytes, signature: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

    try:
        from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PublicKey

        MLDSA44PublicKey.from_public_bytes(key.material).verify(signature, message)
    except (ImportError, UnsupportedAlgorithm):
        raise Unavailable(f"{key.label} is an ML-DSA key, which takes a newer `cryptography`: upgrade it") from None
    except InvalidSignature:
        return False
    return True


def is_cosignature(line: Signature) -> bool:
    """Whether it has the length and the time of one. Only a key can tell more."""
    return len(line.value) in _COSIGNATURE_BYTES and 0 < _seconds(line) < _END_OF_DATES


def _seconds(line: Signature) -> int:
    return int.from_bytes(line.value[:_TIME_BYTES])


class Quorum:
    """The witnesses that a reader trusts, and how many must have cosigned: by default all. It is false with none."""

    def __init__(self, keys: Iterable[WitnessKey], needed: int | None = None) -> None:
        self.keys = list(dict.fromkeys(keys))
        # An Ed25519 cosignature does not cover the witness's name, so one key under two names is one witness.
        self._distinct = len({key.material for key in self.keys})
        self.needed = self._distinct if needed is None else needed
        if needed is not None and not self.keys:
            raise BadUsage("a quorum counts witnesses: give their keys with --witness-key")
        if needed is not None and not 1 <= needed <= self._distinct:
            raise BadUsage(f"the quorum must be from 1 to {self._distinct}, the number of different witnesses' keys")

    def __bool__(self) -> bool:
        return bool(self.keys)

    def cosigners(self, checkpoint: Checkpoint) -> list[Cosigned]:
        return list({key.material: found for key in self.keys if (found := key.cosigned(checkpoint))}.values())

    def require(self, checkpoint: Checkpoint) -> list[Cosigned]:
        """The witnesses that cosigned it, or `CheckFailed` if they are too few."""
        found = self.cosigners(checkpoint)
        if len(found) < self.needed:
            absent = [key.label for key in self.keys if not checkpoint.note.signatures_of(key.name, key.id)]
            raise CheckFailed(
                f"the checkpoint of size {checkpoint.size} is cosigned by {len(found)} of your witnesses, and the "
                f"quorum is {self.needed}. There is no cosignature of {listing(absent)}"
            )
        return found

    def latest(self, carried: Iterable[Checkpoint], signers: Sequence[PublicKey]) -> Checkpoint:
        """The largest checkpoint that has the quorum and these signatures, or `CheckFailed` for the largest of all."""
        faults = []
        for checkpoint in sorted(carried, key=lambda each: -each.size):
            try:
                for signer in signers:
                    signer.check(checkpoint.note)
                self.require(checkpoint)
                return checkpoint
            except CheckFailed as error:
                faults.append(error)
        raise faults[0] if faults else CheckFailed("it keeps no checkpoint. `ledger checkpoint --witness URL` adds one")


def witnessed_notes(cosigners: Sequence[Cosigned], size: int, of: int) -> list[str]:
    """What the cosignatures on the first `size` events show of a history that has `of` events."""
    if not cosigners:
        return []
    named = ", ".join(f"{each.witness} at {each.at}" for each in cosigners)
    later = [f"No quorum has seen the {counted(of - size, 'event')} after them."] if of > size else []
    return [f"Witnessed: events 1 to {size}, by {named}.", *later]
