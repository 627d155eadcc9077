"""The client's requests: where they go, and how they are sent again."""

import re
import ssl
import time
from collections.abc import Callable
from typing import IO, Any

import httpx
import msgspec

from ledger.errors import BadUsage, Unavailable
from ledger.options import interface
from ledger.progress import progress
from ledger.store import after_fork
from ledger.web.wire import API, ERRORS, INTERFACE, Failure

# The lock is held, or a proxy cannot reach the server.
_TRY_AGAIN = (502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
# An import may run for long before it answers.
_SECONDS_FOR_AN_ANSWER = 3600


class Connection:
    """Requests go straight to the server, through no proxy and no redirect, so the token reaches nobody else.

    Every one is safe to repeat, so they are tried again until the timeout.
    """

    def __init__(self, url: str, token: str | None, timeout: float, on_retry: Callable[[str], None] | None) -> None:
        self.url, self._api, self._timeout, self._on_retry = url, _api_of(url), timeout, on_retry
        if token and not (token.isascii() and token.isprintable()):
            raise BadUsage("the token has characters that `ledger token` never writes")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._limits = httpx.Timeout(_SECONDS_FOR_AN_ANSWER, connect=max(timeout, 1)).as_dict()
        # The machine's own certificates, which take long to load and which plain HTTP never uses.
        is_secure = self._api.scheme == "https"
        self._trusted = ssl.create_default_context() if is_secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._connect()
        after_fork(self._connect)

    def _connect(self) -> None:
        """A forked child needs sockets of its own, or it could read its parent's answers."""
        # A bare transport has no proxies, redirects or cookies, and can be used again after it is closed.
        self._http = httpx.HTTPTransport(verify=self._trusted)

    def close(self) -> None:
        self._http.close()

    def send(self, path: str, query: dict[str, Any], body: IO[bytes] | None = None, media_type: str = "") -> bytes:
        given = {name: value for name, value in query.items() if value is not None}
        address = httpx.URL(f"{self._api}{path}?{httpx.QueryParams(given)}")
        give_up, pause = None, _FIRST_PAUSE
        while True:
            try:
                status, content = self._exchange(address, body, media_type)
                if status == 200:
                    return content
                error = self._error(status, content)
                if status not in _TRY_AGAIN:
                    raise error
            except httpx.RequestError as failure:
                cause = _first_cause(failure)
                if isinstance(cause, ssl.SSLCertVerificationError):
                    problem = f"{self.url}: {cause.verify_message}. SSL_CERT_FILE names whom to trust"
                    raise Unavailable(problem) from None
                error = Unavailable(f"{self.url}: no answer ({getattr(cause, 'strerror', None) or failure})")
            if give_up is None:
                give_up = time.monotonic() + self._timeout
                if self._on_retry and self._timeout:
                    self._on_retry(f"{error}. Trying again for {self._timeout:g} s.")
            if time.monotonic() >= give_up:
                raise Unavailable(f"{error}. It is safe to send the same again")
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _exchange(self, address: httpx.URL, body: IO[bytes] | None, media_type: str) -> tuple[int, bytes]:
        method, headers = "GET", self._headers | {INTERFACE: interface.get()}
        if body:
            method, headers = "POST", headers | {"Content-Type": media_type, "Content-Length": str(body.seek(0, 2))}
            body.seek(0)
        request = httpx.Request(method, address, headers=headers, content=body, extensions={"timeout": self._limits})
        with progress("Waiting for the server"):
            response = self._http.handle_request(request)
            return response.status_code, response.read()

    def _error(self, status: int, content: bytes) -> Exception:
        try:
            failure = msgspec.json.decode(content, type=Failure)
            kind = ERRORS[failure.error][0]
        except (msgspec.DecodeError, KeyError):
            return Unavailable(f"{self.url}: the answer, with status {status}, is not from a ledger's server")
        return kind(failure.message)


def _api_of(url: str) -> httpx.URL:
    try:
        parts = httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        parts = httpx.URL()
    if parts.userinfo:
        raise BadUsage("put the token in LEDGER_TOKEN, and not in the URL, where others can see it")
    has_place = re.fullmatch(r"[\w.-]+|.*:.*", parts.host) and (parts.port is None or 0 < parts.port < 2**16)
    if parts.scheme not in ("http", "https") or not has_place:
        raise BadUsage(f"{url} is not a server's URL, such as http://127.0.0.1:8642")
    return parts.copy_with(path=parts.path.rstrip("/").removesuffix(API) + API, query=None, fragment=None)


def _first_cause(error: BaseException) -> BaseException:
    """The socket's own error, which httpx wraps twice."""
    while not isinstance(error, OSError) and (cause := error.__cause__ or error.__context__):
        error = cause
    return error
