"""The one way to reach an outside party. It contacts the address that the user named, and follows no redirect."""

from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple
from urllib.parse import urlsplit

from ledger.errors import BadUsage, Unavailable

LONGEST_REPLY = 2**16


class Reply(NamedTuple):
    status: int
    media_type: str
    body: bytes


def public_address(url: str) -> str:
    """The address without a password or a query, which may be secret. `BadUsage` unless it is one of HTTP."""
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        is_address = False
    if not is_address:
        raise BadUsage("give the outside party's whole address, which starts with http:// or https://")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def post(url: str, body: bytes, media_type: str, *, seconds: float, most_bytes: int = LONGEST_REPLY) -> Reply:
    """The reply, of any status but a redirect. `Unavailable` unless all of it comes in time and within the limit."""
    address = public_address(url)
    outcomes: SimpleQueue[Reply | Exception] = SimpleQueue()
    # Imported here, so that loading it takes nothing from the deadline.
    import httpx

    def ask() -> None:
        try:
            headers = {"Content-Type": media_type, "Accept-Encoding": "identity"}
            with client.stream("POST", url, content=body, headers=headers) as response:
                content = b""
                for chunk in response.iter_raw():
                    content += chunk
                    if len(content) > most_bytes:
                        raise Unavailable(f"{address}: its answer is longer than {most_bytes:,} bytes")
                outcomes.put(Reply(response.status_code, response.headers.get("Content-Type", ""), content))
        except Exception as error:
            outcomes.put(error)

    # httpx limits each read and not their sum, so a party that sends a byte at a time could hold us for ever.
    with httpx.Client(timeout=seconds, follow_redirects=False) as client:
        Thread(target=ask, daemon=True).start()
        try:
            outcome = outcomes.get(timeout=seconds)
        except Empty:
            outcome = httpx.TimeoutException("")
    if isinstance(outcome, httpx.TimeoutException):
        raise Unavailable(f"{address}: it did not answer within {seconds:g} s. LEDGER_TIMEOUT sets the wait")
    if isinstance(outcome, httpx.HTTPError | httpx.InvalidURL | UnicodeError):
        raise Unavailable(f"{address}: it gave no answer: {outcome}")
    if isinstance(outcome, Exception):
        raise outcome
    if 300 <= outcome.status < 400:
        raise Unavailable(f"{address}: it redirects (HTTP {outcome.status}), and only the address given is contacted")
    return outcome
