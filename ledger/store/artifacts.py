"""Source files and bulky payloads: Zstandard frames, addressed by the BLAKE3 digest of their content."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import BinaryIO, NamedTuple

from blake3 import blake3

from ledger.errors import CheckFailed, Refused, Unavailable
from ledger.store.database import Database

# SQLite's own limit on a value is a billion bytes.
MAX_ARTIFACT_BYTES = 900_000_000
_missed: ContextVar[set[str]] = ContextVar("missed")


class Gone(Unavailable):
    """An artifact's bytes are not in the file."""


@contextmanager
def missed_artifacts() -> Iterator[set[str]]:
    """The digests that the block asked for and found gone, even where it then carried on without them."""
    missed: set[str] = set()
    token = _missed.set(missed)
    try:
        yield missed
    finally:
        _missed.reset(token)


def digest_of(content: bytes | bytearray) -> str:
    """The BLAKE3 digest that names an artifact with this content."""
    return blake3(content).hexdigest()


class Compressed(NamedTuple):
    """Content as an artifact keeps it, which is also how a large file waits in memory until it is stored."""

    digest: str
    size: int
    frame: bytes

    @classmethod
    def of(cls, content: "bytes | bytearray | Compressed") -> "Compressed":
        """Compress it, unless it is so already."""
        import zstandard

        if isinstance(content, Compressed):
            return content
        return cls(digest_of(content), len(content), zstandard.compress(content))

    def content(self) -> bytes:
        """Its content, whole."""
        return self.open().read(self.size)

    def open(self) -> BinaryIO:
        """Its content, a little at a time."""
        import zstandard

        return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(self.frame))


class ArtifactStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __contains__(self, digest: str) -> bool:
        """True for an erased artifact too: records may go on naming it."""
        return bool(self._database.query("SELECT 1 FROM artifacts WHERE digest = ?", (digest,)))

    def listing(self) -> dict[str, bool]:
        """Each digest, and whether its bytes are here."""
        rows = self._database.query("SELECT CAST(digest AS BLOB), typeof(data) != 'null' FROM artifacts")
        return {(digest or b"").decode(errors="replace"): bool(present) for digest, present in rows}

    def put(self, content: bytes | Compressed) -> str:
        digest, size = content[:2] if isinstance(content, Compressed) else (digest_of(content), len(content))
        if size > MAX_ARTIFACT_BYTES:
            raise Refused(f"{size:,} bytes is over the limit for one artifact, {MAX_ARTIFACT_BYTES:,}")
        if digest not in self:
            frame = Compressed.of(content).frame
            self._database.query("INSERT INTO artifacts VALUES (?, ?, zeroblob(?))", (digest, size, len(frame)))
            self._database.fill_blob("artifacts", "data", frame)
        return digest

    def erase(self, digest: str) -> None:
        """Keep only the digest, so that the same content is never stored again. Call it inside a transaction."""
        if digest in self:
            self._database.query("UPDATE artifacts SET data = NULL WHERE digest = ?", (digest,))
            self._database.compact_after_commit()
        else:
            self._database.query("INSERT INTO artifacts VALUES (?, 0, NULL)", (digest,))

    def get(self, digest: str) -> bytes:
        """The content, checked against its digest."""
        rows = self._database.query("SELECT size, CAST(data AS BLOB) FROM artifacts WHERE digest = ?", (digest,))
        if not rows or rows[0][1] is None:
            _missed.get(set()).add(digest)
            raise Gone(f"artifact {digest} {'was erased' if rows else 'is not in this ledger'}")
        return unpack(digest, *rows[0])


def unpack(digest: str, size: int, frame: bytes) -> bytes:
    import zstandard

    try:
        plausible = zstandard.frame_content_size(frame) == size and size <= MAX_ARTIFACT_BYTES
        content = zstandard.ZstdDecompressor().decompress(frame, allow_extra_data=False) if plausible else None
    except zstandard.ZstdError:
        content = None
    if content is None or digest_of(content) != digest:
        raise CheckFailed(f"artifact {digest} does not match its digest")
    return content
