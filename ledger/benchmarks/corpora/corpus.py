"""A training corpus as a stream of text: plain or JSON Lines, and compressed or not, told by content."""

import bz2
import gzip
import io
import json
import lzma
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import zstandard

from ledger.benchmarks.items import strings_in
from ledger.errors import Refused, Unavailable
from ledger.stats import DOCUMENT_BREAK
from ledger.tables import json_lines

_PIECE = 2**17
_LONGEST_LINE = 2**27
_NOT_TEXT = (b"PAR1", b"PK\x03\x04", b"ARROW1", b"%PDF", b"SQLite format")


def corpus_files(paths: Iterable[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise Unavailable(f"{path}: there is no such file or folder")
        inside = (file for file in path.rglob("*") if not any(p.startswith(".") for p in file.relative_to(path).parts))
        files += sorted(file for file in inside if file.is_file()) if path.is_dir() else [path]
    return list(dict.fromkeys(files))


def pieces_of(path: Path) -> Iterator[str]:
    """A file's text in bounded pieces. Of JSON Lines, that is every string in each line."""
    try:
        with path.open("rb") as raw, io.BufferedReader(_decompressed(raw)) as stream:
            start = stream.peek(512)[:512]
            encoding = json.detect_encoding(start[:4])
            if start.startswith(_NOT_TEXT) or (b"\0" in start and encoding.startswith("utf-8")):
                raise Refused("this is not text or JSON Lines. Convert it, or import another tool's --hits")
            text = io.TextIOWrapper(stream, encoding)
            is_json = _is_json_lines(path, start, encoding)
            yield from _documents(text) if is_json else iter(lambda: text.read(_PIECE), "")
    except UnicodeDecodeError as error:
        raise Refused(f"the text is not {error.encoding}, so hits could be missed. Save it as UTF-8") from None
    except (EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError, OSError) as error:
        raise Refused(f"the file is unreadable, damaged or cut short: {error}") from None


def _is_json_lines(path: Path, start: bytes, encoding: str) -> bool:
    opening = "".join(start.decode(encoding, "ignore").split())
    return opening.startswith(('{"', '[{"')) or bool({".jsonl", ".ndjson", ".json"} & set(path.suffixes))


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise Refused(f"a line has over {_LONGEST_LINE:,} characters. JSON Lines has one document on each line")
        yield line


def _documents(text: io.TextIOWrapper) -> Iterator[str]:
    held: list[str] = []
    size = 0
    for _, document in json_lines(_lines(text), non_finite=True):
        for string in chain(strings_in(document), DOCUMENT_BREAK):
            held.append(string)
            size += len(string) + 1
        if size >= _PIECE:
            whole = " ".join(held)
            yield from (whole[at : at + 2 * _PIECE] for at in range(0, len(whole), 2 * _PIECE))
            held, size = [], 0
    yield " ".join(held)


def _decompressed(raw: io.BufferedReader) -> Any:
    start = raw.peek(6)
    for magic, opener in ((b"\x1f\x8b", gzip.open), (b"BZh", bz2.open), (b"\xfd7zXZ", lzma.open)):
        if start.startswith(magic):
            return opener(raw)
    return _Zstandard(raw) if start.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")) else raw


class _Zstandard(io.RawIOBase):
    """The library's own reader takes a file that is cut short for a whole one, which would leave text unscanned."""

    def __init__(self, raw: io.BufferedReader) -> None:
        self._pieces = self._frames(raw)
        self._ready = memoryview(b"")

    @staticmethod
    def _frames(raw: io.BufferedReader) -> Iterator[bytes]:
        decompressor = zstandard.ZstdDecompressor(max_window_size=2**31)
        frame = None
        data = b""
        while data := data or raw.read(2**11):
            frame = frame or decompressor.decompressobj()
            yield frame.decompress(data)
            data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
        if frame:
            raise EOFError("it ends inside a frame")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or memoryview(next(filter(None, self._pieces), b""))
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size
