"""What the commands that append do with the text that they are given: JSON Lines, and the values of `--set`."""

import io
import json
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import msgspec
from msgspec import Struct

from ledger.bulk import batched
from ledger.core import (
    MAX_EVENT_BYTES,
    RECORDS_AT_ONCE,
    Appended,
    Ledger,
    Request,
    SetAside,
    View,
    append_chunks,
    request_in,
    request_of,
)
from ledger.errors import Refused, located
from ledger.options import anywhere
from ledger.records import written
from ledger.tables import decode, json_lines, parse_json


def append_lines(
    book: Ledger, stream: IO[bytes], name: str | None = None, *, zone: str | None = None, dry_run: bool = False
) -> list[Appended]:
    """Append every line of a stream as one transaction. With a file's `name`, each record remembers its line."""
    texts = batched(_one_object_each(_text_lines(stream)), RECORDS_AT_ONCE)
    chunks = (_Lines(each, number * RECORDS_AT_ONCE + 1, name, zone) for number, each in enumerate(texts))
    with located(name or "standard input"):
        return append_chunks(book, chunks, dry_run=dry_run)


class _Lines(Struct):
    texts: list[str]
    first: int
    name: str | None
    zone: str | None

    def __len__(self) -> int:
        return len(self.texts) - sum(map(str.isspace, self.texts))

    def requests(self) -> list[Request]:
        requests = []
        for number, fields in json_lines(self.texts, first=self.first):
            try:
                requests.append(self._request(number, fields) if type(fields) is dict else request_of(fields))
            except Refused as error:
                raise error.at(f"line {number}") from None
        return requests

    def _request(self, number: int, fields: dict[str, Any]) -> Request:
        fields = with_zone(fields, self.zone) if self.zone else fields
        if self.name and "source" not in fields and "row" not in fields:
            fields["source"], fields["row"] = self.name, number
        return request_in(fields)

    def place(self, index: int) -> str:
        numbers = [number for number, text in enumerate(self.texts, self.first) if not text.isspace()]
        return f"line {numbers[index]}"


def superseding(
    book: Ledger,
    append: Callable[[bool], list[Appended]],
    *,
    supersede: bool,
    reason: str | None,
    dry_run: bool,
    revive: str | None = None,
) -> list[Appended]:
    """`append` takes whether it is a dry run. What the supersessions append follows what it does."""
    if not supersede and reason is None:
        with book.reviving(revive):
            appended = append(dry_run)
        return appended if dry_run else _with_fixes(book, appended)
    from ledger.benchmarks import supersede_reason, take_cells

    why = supersede_reason(supersede, reason) or ""
    with book.reviving(revive), book.transaction(dry_run=dry_run):
        appended = append(False)
        taken = _with_fixes(book, appended + take_cells(book, appended, why))[len(appended) :]
    # None of them is left waiting as a rerun.
    return [
        Appended(*msgspec.structs.astuple(each)) if isinstance(each, SetAside) else each for each in appended
    ] + taken


def _with_fixes(book: Ledger, appended: list[Appended]) -> list[Appended]:
    """These, and then the amendments of any results among them that their tasks' fixes reach."""
    if not any(each.type == "result" and each.operation in ("record", "supersede") for each in appended):
        return appended
    from ledger.benchmarks import apply_fixes

    with book.transaction():
        return appended + apply_fixes(book, appended)[0]


def one_record(data: bytes, zone: str | None = None) -> dict[str, Any]:
    fields = parse_json(decode(data))
    if not isinstance(fields, dict):
        raise Refused("it must hold one record, as a JSON object")
    return with_zone(fields, zone)


def with_zone(fields: dict[str, Any], zone: str | None) -> dict[str, Any]:
    times = (name for name in fields if name.endswith("_at") or name in ("start", "end"))
    return fields | {name: written(fields[name], zone) for name in times if isinstance(fields[name], str)}


def _one_object_each(lines: Iterator[str]) -> Iterator[str]:
    """A JSON array, or an indented object, is the usual mistake, and shows in the first line that is not blank."""
    for number, line in enumerate(lines, 1):
        start = line.lstrip("\ufeff").strip()
        if start.startswith("[") or start == "{":
            found = "starts a JSON array" if start != "{" else "starts an object that goes on over several lines"
            raise Refused(
                f"line {number}: it {found}, and append wants JSON Lines: one object on each line. "
                f"`jq -c '{'.' if start == '{' else '.[]'}' FILE` writes that"
            )
        yield line
        if start:
            break
    yield from lines


def _text_lines(stream: IO[bytes]) -> Iterator[str]:
    buffered = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)  # type: ignore[type-var]
    lines = io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)[:4]))
    done = 0
    try:
        # A line has no more characters than bytes, so a longer one is refused without being read to its end.
        while line := lines.readline(MAX_EVENT_BYTES + 1):
            done += 1
            if len(line) > MAX_EVENT_BYTES:
                raise Refused(f"line {done}: it is longer than the limit for a record, {MAX_EVENT_BYTES:,} bytes")
            yield line
    except UnicodeDecodeError as error:
        line_number = done + error.object.count(b"\n", 0, error.start) + 1
        raise Refused(f"line {line_number}: the text is not {error.encoding}. Save the file as UTF-8") from None


@anywhere
def typed_changes(view: View, version_id: str, texts: Mapping[str, str]) -> dict[str, Any]:
    """Each text as JSON where the field takes that, and otherwise as it stands: `label=01` stays text."""
    record = view.find(version_id)[0].record
    types = {field.name: field.type for field in msgspec.structs.fields(record)}
    changes = {}
    for name, text in texts.items():
        with located(name):
            changes[name] = _typed(text, types.get(name, Any))
    return changes


def _typed(text: str, field_type: Any) -> Any:
    try:
        value = parse_json(text, non_finite=True)
    except Refused:
        if text.startswith(("{", "[")) and not (field_type is not Any and _takes(field_type, text)):
            raise
        return text
    return text if not _takes(field_type, value) and _takes(field_type, text) else value


def _takes(field_type: Any, value: object) -> bool:
    try:
        msgspec.convert(value, field_type)
    except msgspec.ValidationError:
        return False
    return True
