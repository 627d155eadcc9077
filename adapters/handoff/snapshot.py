"""A snapshot's parts: a line of JSON for each record, or a row of Parquet with nested fields as JSON text."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import msgspec
from msgspec import Struct

from ledger import Refused
from ledger.kit import WEAKNESSES, Delivery, Fields, Problem, decode, json_lines, located, parse_json, read_bytes

from . import MANIFEST
from .contract import as_written, check_line
from .manifest import Manifest, Part, read_manifest, sha256

_MOST_ROWS = 100_000
_NESTED = "json_columns"


class Snapshot(Struct):
    manifest: Manifest
    manifest_sha256: str
    lines: list[Delivery]
    # By the record's id.
    case_ids: dict[str, str]


def read_snapshot(folder: Path) -> Snapshot | list[Problem]:
    """The snapshot, or every problem with its files and lines."""
    try:
        manifest, digest = read_manifest(folder)
    except Refused as error:
        return [Problem(MANIFEST, str(error))]
    listed = Counter(part.path for part in manifest.parts)
    problems = [Problem(MANIFEST, f"it lists the part {path} twice") for path, times in listed.items() if times > 1]
    lines, case_ids = [], {}
    for part in manifest.parts:
        try:
            content = _content_of(folder, part)
            problems += _difference(part, "byte_count", len(content), part.byte_count)
            problems += _difference(part, "sha256", sha256(content), part.sha256)
            rows = rows_of(content)
        except Refused as error:
            problems.append(Problem(part.path, str(error)))
            continue
        problems += _difference(part, "row_count", len(rows), part.row_count)
        for number, fields in rows:
            place = f"{part.path}: line {number}"
            try:
                lines.append(_line(place, fields, part, manifest))
                case_ids[fields["id"]] = str(fields.get("case_id"))
            except Refused as error:
                problems.append(Problem(place, str(error)))
    return problems or Snapshot(manifest, digest, lines, case_ids)


def _difference(part: Part, name: str, found: object, stated: object) -> list[Problem]:
    return [] if found == stated else [Problem(part.path, f"its {name} is {found}, and the manifest says {stated}")]


def _line(place: str, fields: object, part: Part, manifest: Manifest) -> Delivery:
    if not isinstance(fields, dict):
        raise Refused("a line is one record, as a JSON object")
    if fields.get("type") != part.record_type:
        raise Refused(f"type: this part holds {part.record_type} records, and this is {fields.get('type')!r}")
    if fields.get("available_at") is None and fields.get("basis") in WEAKNESSES:
        # All that is known is that it was there when the snapshot was made. Its weak basis stays.
        fields["available_at"] = manifest.created_at
    for name in ("id", "provider", "basis", "available_at"):
        if fields.get(name) is None:
            raise Refused(f"{name}: every record in a handoff needs one")
    sequence = fields.pop("sequence", None)
    if sequence is not None and type(sequence) is not int:
        raise Refused("sequence: it must be a whole number")
    if not manifest.is_early:
        check_line(fields)
    line = Delivery.parse(place, as_written(fields), sequence)
    if line.record.artifacts():
        raise Refused("artifact: a handoff carries no artifacts. Give the file's `digest` alone")
    return line


class PartWriter:
    """Writes records to one or more parts for each type."""

    def __init__(self, folder: Path, format: str) -> None:
        self._folder, self._format = folder, format
        self._waiting: dict[str, list[Fields]] = {}
        self._parts: list[Part] = []
        (folder / "parts").mkdir(parents=True)

    def add(self, line: Fields) -> None:
        waiting = self._waiting.setdefault(line["type"], [])
        waiting.append(line)
        if len(waiting) == _MOST_ROWS:
            self._write(line["type"])

    def finish(self) -> list[Part]:
        for record_type in list(self._waiting):
            self._write(record_type)
        return sorted(self._parts, key=lambda part: part.path)

    def _write(self, record_type: str) -> None:
        lines = self._waiting.pop(record_type)
        content = _parquet(lines) if self._format == "parquet" else msgspec.json.Encoder().encode_lines(lines)
        number = sum(part.record_type == record_type for part in self._parts) + 1
        path = f"parts/{record_type}-{number:05}.{self._format}"
        (self._folder / path).write_bytes(content)
        self._parts.append(Part(path, record_type, len(lines), len(content), sha256(content)))


def _parquet(lines: Sequence[Fields]) -> bytes:
    from ledger.kit import frame_of

    columns = list(dict.fromkeys(name for line in lines for name in line))
    nested = [name for name in columns if any(isinstance(line.get(name), dict | list | tuple) for line in lines)]
    buffer = io.BytesIO()
    frame = frame_of(columns, [dict.fromkeys(columns) | line for line in lines])
    frame.write_parquet(buffer, metadata={_NESTED: ",".join(nested)})
    return buffer.getvalue()


def _content_of(folder: Path, part: Part) -> bytes:
    """A part's bytes, unless its path leaves the folder on any system, or through a link."""
    spellings = (PurePosixPath(part.path), PureWindowsPath(part.path))
    leaves = "\0" in part.path or any(spelled.anchor or ".." in spelled.parts for spelled in spellings)
    if leaves or not (folder / part.path).resolve().is_relative_to(folder.resolve()):
        raise Refused("this path leaves the snapshot's folder")
    if not (folder / part.path).is_file():
        raise Refused("the manifest lists this part, but there is no such file")
    return read_bytes(folder / part.path)


def rows_of(content: bytes) -> list[tuple[int, Any]]:
    """Each record's line or row number, and its fields."""
    if content.startswith(b"PAR1"):
        return list(enumerate(_parquet_rows(content), 1))
    return list(json_lines(decode(content, "utf-8").split("\n")))


def _parquet_rows(content: bytes) -> Iterator[Fields]:
    import polars as pl

    from ledger.kit import reading_columnar

    from ..long_form import plain

    with reading_columnar(content):
        frame = pl.read_parquet(io.BytesIO(content))
        nested = pl.read_parquet_metadata(io.BytesIO(content)).get(_NESTED, "").split(",")
    for number, row in enumerate(frame.iter_rows(named=True), 1):
        with located(f"row {number}"):
            # A null cell is a field that the record leaves out, except that a null value says it is missing.
            fields = {
                name: parse_json(cell) if name in nested and isinstance(cell, str) else plain(cell)
                for name, cell in row.items()
                if cell is not None or name == "value"
            }
        yield fields
