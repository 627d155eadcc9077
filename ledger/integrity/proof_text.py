"""Checkpoints and proofs as text, in the C2SP formats: tlog-checkpoint, tlog-proof, and tlog-witness's request."""

import re
from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct

from ledger.errors import CheckFailed, Refused
from ledger.integrity import merkle
from ledger.integrity.signed_note import Note, Signature, from_base64, to_base64
from ledger.store import chain

INCLUSION_HEADER = "c2sp.org/tlog-proof@v1"


class Checkpoint(Struct, frozen=True):
    """The statement that the first `size` events of the log called `origin` have this Merkle root."""

    origin: str
    size: int
    root: bytes
    note: Note

    def __str__(self) -> str:
        return str(self.note)

    def with_lines(self, signatures: Iterable[Signature]) -> Self:
        """The same checkpoint with more signature lines. One that it has already is not repeated."""
        lines = tuple(dict.fromkeys((*self.note.signatures, *signatures)))
        return type(self)(self.origin, self.size, self.root, Note(self.note.text, lines))

    @classmethod
    def of(cls, origin: str, size: int, root: bytes) -> Self:
        return cls(origin, size, root, Note(f"{origin}\n{size}\n{to_base64(root)}\n"))

    @classmethod
    def parse(cls, text: str) -> Self:
        note = Note.parse(text)
        lines = note.text[:-1].split("\n")
        if len(lines) < 3 or not all(lines):
            raise Refused("a checkpoint starts with three lines: its origin, its size and its root hash")
        size = _number(lines[1], "the checkpoint's size, on its line 2,")
        return cls(lines[0], size, from_base64(lines[2], "the checkpoint's root, on its line 3,", 32), note)


class InclusionProof(Struct, frozen=True):
    """That an event is in a checkpoint. The leaf is the event's hash, and `previous` and `body` are what it hashes."""

    position: int
    previous: bytes
    body: bytes
    path: Sequence[bytes]
    checkpoint: Checkpoint

    def __str__(self) -> str:
        opening = (INCLUSION_HEADER, f"extra {to_base64(self.previous + self.body)}", f"index {self.position - 1}")
        return _written(opening, self.path, self.checkpoint)

    def check(self) -> None:
        leaf, checkpoint = merkle.leaf_hash(chain.link(self.previous, self.body)), self.checkpoint
        if not merkle.proves_inclusion(self.path, leaf, self.position - 1, checkpoint.size, checkpoint.root):
            raise CheckFailed(f"the event and its path do not lead to the checkpoint's root at size {checkpoint.size}")


class ConsistencyProof(Struct, frozen=True):
    """That a checkpoint only adds to the one of `old_size`, which the checker must bring."""

    old_size: int
    path: Sequence[bytes]
    checkpoint: Checkpoint

    def __str__(self) -> str:
        return _written([f"old {self.old_size}"], self.path, self.checkpoint)

    def check(self, old: Checkpoint) -> None:
        new = self.checkpoint
        if old.origin != new.origin:
            raise CheckFailed(f"the checkpoints are of different logs: {old.origin} and {new.origin}")
        if old.size != self.old_size:
            raise CheckFailed(f"the proof starts from size {self.old_size}, but your checkpoint has size {old.size}")
        if not merkle.proves_consistency(self.path, old.size, old.root, new.size, new.root):
            raise CheckFailed(f"the proof does not show that the checkpoint of size {new.size} extends yours")


def is_proof(text: str) -> bool:
    return text.startswith((INCLUSION_HEADER, "old "))


def parse_proof(text: str) -> InclusionProof | ConsistencyProof:
    """A proof of either kind from its text, not yet checked."""
    opening, _, rest = text.partition("\n\n")
    lines, checkpoint = opening.split("\n"), Checkpoint.parse(rest)
    if text.startswith("old "):
        return ConsistencyProof(_number(_field(lines, 1, "old"), "line 1: the size"), _path(lines, 2), checkpoint)
    if lines[0] != INCLUSION_HEADER:
        raise Refused(f"line 1 is not {INCLUSION_HEADER}")
    extra = from_base64(_field(lines, 2, "extra"), "line 2: the event")
    index = _number(_field(lines, 3, "index"), "line 3: the index")
    return InclusionProof(index + 1, extra[:32], extra[32:], _path(lines, 4), checkpoint)


def _written(opening: Iterable[str], path: Iterable[bytes], checkpoint: Checkpoint) -> str:
    return "\n".join((*opening, *map(to_base64, path), "", str(checkpoint)))


def _field(lines: list[str], number: int, name: str) -> str:
    if len(lines) < number or not lines[number - 1].startswith(f"{name} "):
        raise Refused(f"line {number} does not start with `{name}`")
    return lines[number - 1].removeprefix(f"{name} ")


def _path(lines: list[str], first: int) -> list[bytes]:
    return [from_base64(line, f"line {number}", 32) for number, line in enumerate(lines[first - 1 :], first)]


def _number(text: str, what: str) -> int:
    if not re.fullmatch("0|[1-9][0-9]{0,17}", text):
        raise Refused(f"{what} is not a whole number")
    return int(text)
