"""Decompressing in bounded memory, whatever size a file claims to have."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import zstandard

from ledger.errors import Refused

MAX_EXPANDED_BYTES = 2**31
# Up to this size any ratio is allowed. Real logs and tables shrink 5 to 50 times.
ALWAYS_ALLOWED_BYTES = 2**27
MAX_RATIO = 500

_CHUNK = 2**20
_BYTES_PER_CELL = 8
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstandard.ZstdError)


class Allowance:
    """What one compressed file may expand to, over all of its members."""

    def __init__(self, compressed_bytes: int) -> None:
        self.limit = min(max(ALWAYS_ALLOWED_BYTES, compressed_bytes * MAX_RATIO), MAX_EXPANDED_BYTES)
        self._used = 0

    def expect(self, size: int) -> None:
        """Refuse at once if `size` more bytes, such as the total that an archive declares, would be too many."""
        if self._used + size > self.limit:
            raise Refused(f"it expands to over {self.limit:,} bytes, the limit for a compressed file of its size")

    def read(self, stream: IO[bytes] | io.BufferedIOBase, *, keep: bool = True) -> bytes:
        """All of a decompressing stream. Without `keep`, it is only measured."""
        content = io.BytesIO()
        try:
            while chunk := stream.read(_CHUNK):
                self.expect(len(chunk))
                self._used += len(chunk)
                if keep:
                    content.write(chunk)
        except _DAMAGE as error:
            raise Refused(f"the compressed data is damaged or cut short: {error}") from None
        return content.getvalue()


def check_zip(data: bytes) -> None:
    """Measure an archive before handing it to a library that would expand it without limit."""
    allowance = Allowance(len(data))
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            allowance.expect(sum(member.file_size for member in archive.infolist()))
            for member in archive.infolist():
                with archive.open(member) as stream:
                    allowance.read(stream, keep=False)
    except (*_DAMAGE, RuntimeError, ValueError) as error:
        raise Refused(f"the archive is damaged, cut short or encrypted: {error}") from None


def check_columnar(data: bytes) -> None:
    """Measure a Parquet or Arrow file by the cells that it declares, of which a few bytes can stand for millions."""
    import polars as pl

    table = (pl.scan_parquet if data.startswith(b"PAR1") else pl.scan_ipc)(io.BytesIO(data))
    cells = table.select(pl.len()).collect().item() * len(table.collect_schema())
    Allowance(len(data)).expect(cells * _BYTES_PER_CELL)


@contextmanager
def reading_columnar(data: bytes) -> Iterator[None]:
    """Measure a Parquet or Arrow file, and refuse it as damaged if polars fails on it within the block."""
    import polars as pl

    try:
        check_columnar(data)
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Refused(f"the file is damaged or cut short: {str(error).splitlines()[0]}") from None
