"""What the server and its client agree on."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ledger.core import Appended, Receipt
from ledger.errors import BadUsage, CheckFailed, Conflict, LedgerError, Refused, Unavailable
from ledger.exchange import Finding
from ledger.store import Busy, Gone

API = "/api/v1"
JSON, JSON_LINES = "application/json", "application/x-ndjson"
ZIP, TEXT, BYTES = "application/zip", "text/plain", "application/octet-stream"
# Under this path `Remote` calls the library's own functions, with the values of `codec.py`.
CALL, MESSAGE_PACK = "/call", "application/vnd.msgpack"
NO_SUCH_ADDRESS = f"nothing has this address. {API}/openapi.json lists the API's"
MOST_ROWS = 10_000
# A command sends this header with `command-line`, so that errors name options as its user wrote them.
INTERFACE = "ledger-interface"


class Unauthorised(Unavailable):
    """The request has no token, or one that the server does not know."""


class Forbidden(Unavailable):
    """The request may not do this, whoever sends it again."""


class NotFound(Unavailable):
    """Nothing has this address."""


class WrongMethod(BadUsage):
    """The address takes another method."""


class TooLarge(Refused):
    """The request is over the server's limit."""


# Each error's name and status. A subclass comes before its parent.
ERRORS: dict[str, tuple[type[LedgerError], int]] = {
    "unauthorised": (Unauthorised, 401),
    "forbidden": (Forbidden, 403),
    "not_found": (NotFound, 404),
    "wrong_method": (WrongMethod, 405),
    "gone": (Gone, 410),
    "too_large": (TooLarge, 413),
    "busy": (Busy, 503),
    "bad_usage": (BadUsage, 400),
    "conflict": (Conflict, 409),
    "check_failed": (CheckFailed, 409),
    "refused": (Refused, 422),
    "unavailable": (LedgerError, 500),
}


class Failure(Struct, frozen=True):
    """`message` is what the command line would print."""

    error: Annotated[str, Meta(extra_json_schema={"enum": list(ERRORS)})]
    message: str


def failure_of(error: LedgerError) -> tuple[Failure, int]:
    name, status = next((name, status) for name, (kind, status) in ERRORS.items() if isinstance(error, kind))
    return Failure(name, str(error)), status


class Summary(Struct, frozen=True):
    """The ledger's id, its last event, and the record types that it holds."""

    ledger: str
    position: int
    head: str
    types: list[str]


class Written(Struct, frozen=True):
    """A row for each record given. `set_aside` has the ids of reruns, and `still_void` of what stayed out."""

    rows: list[Appended]
    set_aside: list[str]
    still_void: list[str] = []


class Imported(Struct, frozen=True):
    """`refused` has a message for each file that did not land. The others did."""

    appended: list[Appended]
    repeats: int
    refused: list[str]
    notes: list[str]
    findings: list[Finding]


class FedEvent(Struct, frozen=True, gc=False):
    """`body` is the event's JSON exactly as stored: `hash` is BLAKE3 of the previous hash and of its UTF-8."""

    position: int
    body: str
    hash: str


class Feed(Struct, frozen=True):
    """Ask again with `next_after`. Once that reaches `position`, you hold only whole transactions."""

    events: list[FedEvent]
    next_after: int
    position: int


class Stamp(Struct, frozen=True):
    """The receipt: enough to ask again and get the same rows, whatever is appended later."""

    ledger: str
    position: int
    head: str
    as_of: str | None
    known_at: str | int | None
    trust: tuple[Literal["derived_rule", "assumed", "unknown", "historical_replay"], ...]
    meaning: str


class Rows(Struct, frozen=True):
    """One page of an answer. `next_cursor` is null on the last."""

    receipt: Stamp
    notes: list[str]
    columns: list[str]
    rows: list[dict[str, Any]]
    next_cursor: str | None


class Moment(Struct, frozen=True):
    """The arguments of `Ledger.view`, which checks them."""

    as_of: Any
    known_at: Any
    trust: Any


class Asked(Struct, frozen=True):
    """A call. A read has its view's `receipt`, and may ask for one `part` of an answer that came as an `Outline`."""

    receipt: dict[str, Any] | None
    arguments: list[Any]
    keywords: dict[str, Any]
    part: Literal["items", "table", "frame"] | None = None
    # The same in each sending of one write, and in no other.
    once: str = ""


class Upload(Struct, frozen=True):
    """One of the caller's files, with its path as they wrote it. One that does not exist has no content."""

    path: str
    content: bytes | None


class Pinned(Struct, frozen=True):
    """A view, as it travels."""

    receipt: Receipt


class Outline(Struct, frozen=True):
    """An answer whose rows are made on demand. One that is held as a dataframe comes with that."""

    receipt: Receipt
    notes: list[str]
    frame: Any
