"""Reading a protocol, plan or manifest, from JSON or YAML."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from ledger.errors import Refused, located
from ledger.records import fields_of
from ledger.tables import MAX_DEPTH, parse_json, read_text

if TYPE_CHECKING:
    from yaml import Node

T = TypeVar("T")
Document = Mapping[str, Any] | str | os.PathLike[str]
_NOT_TEXT = re.compile(r"true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,2})?")


def document_of(given: Document) -> dict[str, Any]:
    """A JSON object, given as itself or as the path of its file."""
    if isinstance(given, Mapping):
        return fields_of(given)
    with located(str(given)):
        path = Path(given)
        text, suffix = read_text(path), path.suffix.lower()
        is_yaml = suffix in (".yaml", ".yml") or not (suffix == ".json" or text.lstrip().startswith("{"))
        document = _parse_yaml(text) if is_yaml else parse_json(text)
        if not isinstance(document, dict):
            raise Refused("it must hold one JSON object, or one YAML mapping")
    return document


def converted(document: object, shape: type[T]) -> T:
    """A JSON document as a struct, or a refusal that starts with the path to what is wrong."""
    try:
        return msgspec.convert(document, shape)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at ")
        raise Refused(f"{path.strip('`$.')}: {cause}" if path else cause) from None


def whole_numbers(document: object) -> object:
    """JSON has one kind of number, so a count may be written 30.0. Lists hold levels, whose spelling names them."""
    if isinstance(document, dict):
        return {name: whole_numbers(value) for name, value in document.items()}
    return int(document) if isinstance(document, float) and document.is_integer() and abs(document) < 1e15 else document


def _parse_yaml(text: str) -> object:
    """Only what JSON would take for a number, true, false or null is one, so a task called `no` keeps its name."""
    import yaml

    try:
        node = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Refused(f"this is not YAML: {' '.join(str(error).split())}") from None
    return node and _value(node, set(), 0)


def _value(node: "Node", seen: set[int], depth: int) -> object:
    line = f"line {node.start_mark.line + 1}"
    if isinstance(node.value, str):
        if getattr(node, "style", None):
            return node.value
        number = re.sub(r"^(-?)\.(?=\d+$)", r"\g<1>0.", node.value or "null")
        return parse_json(number) if _NOT_TEXT.fullmatch(number) else node.value
    if id(node) in seen or depth > MAX_DEPTH:
        raise Refused(f"{line}: this is used again through an anchor, or is nested too deeply. Write it out")
    seen.add(id(node))
    if not node.tag.endswith("map") and not any(isinstance(each, tuple) for each in node.value):
        return [_value(each, seen, depth + 1) for each in node.value]
    found: dict[str, object] = {}
    for key, value in node.value:
        if not isinstance(key.value, str) or key.value in found:
            raise Refused(f"line {key.start_mark.line + 1}: this key is given twice, or is not text")
        found[key.value] = _value(value, seen, depth + 1)
    return found
