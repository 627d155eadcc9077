"""What the readers of prompts and answers share. They run while someone waits, so they parse only what is asked for."""

from collections.abc import Callable, Iterator, Sequence
from string import ascii_uppercase
from typing import Any

import msgspec

from ledger import Refused
from ledger.kit import decode, parse_json, strings_in

from .result_runs import Part


def quick_json(content: bytes, shape: Any = Any) -> Any:
    """For a file that its import has checked. Only one with NaN or another encoding needs the careful reader.

    With a `TypedDict` for its `shape`, the parts that it does not name are skipped, which is far quicker.
    """
    try:
        return msgspec.json.decode(content, type=shape)
    except ValueError:
        return parse_json(decode(content), non_finite=True)


def json_rows(content: bytes, is_wanted: Callable[[bytes], bool] = bool) -> Iterator[Part]:
    """The rows of JSON Lines whose bytes are wanted."""
    if b"\0" in content[:4]:
        content = decode(content).encode()
    for line in filter(is_wanted, content.split(b"\n" if b"\n" in content else b"\r")):
        try:
            yield quick_json(line)
        except Refused:
            # The import passed over a blank line, and a last one that was cut off.
            continue


def lettered(choices: object) -> dict[str, str]:
    return dict(zip(ascii_uppercase, strings_in(choices), strict=False))


def message_text(content: object) -> str:
    """A chat message's words. A part that is no text, such as an image, is named by its type."""
    parts = content if isinstance(content, list) else [content or ""]
    texts = (part.get("text", f"[{part.get('type')}]") if isinstance(part, dict) else part for part in parts)
    return "\n".join(map(str, texts))


def chat_text(messages: Sequence[tuple[str, str]]) -> str:
    """Messages, each a role and its words, as one text."""
    return "\n\n".join(f"{role}: {text}" for role, text in messages)
