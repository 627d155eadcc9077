"""Every failure that a user can cause, each with its exit status."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

# A server turns this off for a token that was made without --artifacts.
may_see_artifacts = ContextVar("may_see_artifacts", default=True)
# A server turns this off for an upload, so that a path in a file that it was sent opens nothing of its own.
may_follow_paths = ContextVar("may_follow_paths", default=True)


class LedgerError(Exception):
    """A failure whose message is complete without a traceback."""

    exit_status = 4

    def at(self, place: str) -> Self:
        """The same error, with the place where it happened, if there is one, in front."""
        return type(self)(f"{place}: {self}") if place else self


class CheckFailed(LedgerError):
    """A check found tampering, leakage or a difference."""

    exit_status = 1


class BadUsage(LedgerError):
    """The request itself makes no sense."""

    exit_status = 2


class Refused(LedgerError):
    """The input is invalid, and none of it was stored."""

    exit_status = 3


class Conflict(Refused):
    """The input is valid, but contradicts what the ledger holds."""


class Unavailable(LedgerError):
    """A file is missing, unreadable, locked or of a newer format."""

    exit_status = 4


def as_unavailable(error: OSError) -> Unavailable:
    return Unavailable(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))


def needs_the_file(what: str) -> BadUsage:
    """For what cannot be asked of a server."""
    return BadUsage(
        f"{what} needs the ledger's file, and not a URL. "
        "Run it where the file is, or on a copy from `ledger mirror URL copy.db`"
    )


@contextmanager
def located(place: str) -> Iterator[None]:
    """Name `place` in any refusal raised inside the block."""
    try:
        yield
    except Refused as error:
        raise error.at(place) from None


@contextmanager
def unicode_only() -> Iterator[None]:
    """JSON and file names can hold half of a surrogate pair, which no encoding can store."""
    try:
        yield
    except UnicodeEncodeError as error:
        raise Refused(
            f"{error.object[max(error.start - 30, 0) : error.end + 30]!r} is not valid Unicode text"
        ) from None


def listing(items: Sequence[object], most: int = 10, separator: str = ", ") -> str:
    """Items for a message, cut short when there are many."""
    shown = separator.join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown}{separator}and {len(items) - most:,} more"


def from_artifact(text: object) -> str:
    """Part of an artifact for a message, such as an item's choices, unless whoever asked may not read artifacts."""
    return str(text) if may_see_artifacts.get() else "(shown only to a token made with --artifacts)"


def counted(count: int, noun: str) -> str:
    """A number with its noun, such as `1 file` or `2 files`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def suggestion(given: str, known: Sequence[str]) -> str:
    """The known name that `given` was probably meant to be, or else all of them."""
    from difflib import get_close_matches

    close = get_close_matches(given, known, 1, 0.7)
    return f"Did you mean {close[0]!r}?" if close else f"There are: {listing(known, 40) or 'none'}"
