"""JSON that means one thing: no key twice, and no number that JSON does not have."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ledger.errors import Refused
from ledger.tables.text import decode

MAX_DEPTH = 100
_MAX_DIGITS = 4_000
_OPENING_BYTES = 2**16

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'{}[]"'))
_TOO_DEEP = f"the JSON is nested too deeply: the limit is {MAX_DEPTH} levels"


def parse_json(text: str, *, non_finite: bool = False) -> Any:
    """One JSON value. With `non_finite`, a bare NaN or Infinity, as Python's tools write them, becomes a float."""
    try:
        value = _decode(text)
        encoded = _encode(value)
        # A repeated key is dropped with its colon. An escaped colon could hide that.
        if "\\u003" not in text and text.count(":") == encoded.count(b":"):
            if len(encoded) > 2 * MAX_DEPTH:
                refuse_deep(encoded)
            return value
    except (ValueError, RecursionError):
        pass
    refuse_deep(text.encode(errors="replace"))
    return _parse_carefully(text, non_finite)


def refuse_deep(encoded: bytes, limit: int = MAX_DEPTH) -> None:
    """What is nested deeply enough can be parsed here and yet overflow the stack where it is next read."""
    if encoded.count(b"[") + encoded.count(b"{") <= limit:
        return
    unescaped = encoded.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_AS_BRACKETS, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    # Each pass takes away the innermost level. Brackets that never close are left over at the end.
    for _ in range(limit):
        if b"[]" not in brackets:
            break
        brackets = brackets.replace(b"[]", b"")
    if b"[]" in brackets or b"[" * (limit + 1) in brackets:
        raise Refused(_TOO_DEEP)


class _Fault:
    """Stands where a value was refused, so that its path can be found once the whole text is parsed."""

    def __init__(self, cause: str, faults: list["_Fault"]) -> None:
        self.cause = cause
        faults.append(self)


def _parse_carefully(text: str, non_finite: bool) -> Any:
    """The standard library is slower, but can say what is wrong and where."""
    faults: list[_Fault] = []

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            found[key] = _Fault("this key appears twice in one object", faults) if key in found else value
        return found

    def constant(name: str) -> Any:
        cause = f"{name} is not a finite number, and not JSON. Write null if the value is missing"
        return float(name) if non_finite else _Fault(cause, faults)

    def real(digits: str) -> Any:
        number = float(digits)
        return number if math.isfinite(number) else _Fault(f"{digits[:30]} is too large to be a finite number", faults)

    def whole(digits: str) -> Any:
        return int(digits) if len(digits) <= _MAX_DIGITS else _Fault("this number has too many digits", faults)

    try:
        value = json.loads(text, object_pairs_hook=members, parse_constant=constant, parse_float=real, parse_int=whole)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise Refused(f"this is not JSON: {error.msg.removesuffix(' at')} at {line}column {error.colno}") from None
    except RecursionError:
        raise Refused(_TOO_DEEP) from None
    if faults:
        path, fault = next(_faults_in(value, ""))
        raise Refused(f"{path.removeprefix('.')[:200]}: {fault.cause}" if path else fault.cause)
    if re.search(r"\\u[dD][89a-fA-F]", text) and not non_finite:
        try:
            _encode(value)
        except UnicodeEncodeError as error:
            cause = "is not valid Unicode text: it holds half of a surrogate pair"
            raise Refused(f"{error.object[:60]!r} {cause}") from None
    return value


def _faults_in(value: Any, path: str) -> Iterator[tuple[str, _Fault]]:
    if isinstance(value, _Fault):
        yield path, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _faults_in(item, f"{path}.{name}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults_in(item, f"{path}[{index}]")


def json_lines(lines: Iterable[str], *, non_finite: bool = False, first: int = 1) -> Iterator[tuple[int, Any]]:
    """Each line's number and value. Blank lines are passed over."""
    for number, line in enumerate(lines, first):
        if line and not line.isspace():
            try:
                yield number, parse_json(line.lstrip("\ufeff"), non_finite=non_finite)
            except Refused as error:
                raise error.at(f"line {number}") from None


def json_rows(data: bytes, encoding: str | None = None) -> list[tuple[int, dict[str, Any]]] | None:
    """The numbered objects of a JSON array or of JSON Lines. None for a file that starts as neither."""
    opening = re.match(r"\s*(\[\s*)?\{", decode(data[:_OPENING_BYTES], encoding, errors="replace"))
    if opening is None:
        return None
    text = decode(data, encoding)
    rows = list(
        enumerate(parse_json(text, non_finite=True), 1) if opening[1] else json_lines(text.split("\n"), non_finite=True)
    )
    for number, row in rows:
        if not isinstance(row, dict):
            raise Refused(f"row {number} is not a JSON object")
    return rows
