"""The web application, and the server that runs it."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.errors import BadUsage, LedgerError, Unavailable
from ledger.integrity import keys, verify
from ledger.options import interface
from ledger.store import DEFAULT_TIMEOUT
from ledger.web.access import Access
from ledger.web.api import Api
from ledger.web.explorer import Explorer, error_page
from ledger.web.open_ledgers import Books
from ledger.web.wire import INTERFACE, JSON, NO_SUCH_ADDRESS, NotFound, WrongMethod, failure_of

_HEADERS = {
    # Only our own scripts run, whatever finds its way into a page.
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}
_SECONDS_TO_FINISH = 10


def _failed(request: Request, error: Exception) -> Response:
    headers: dict[str, str] = {}
    if isinstance(error, HTTPException):
        headers |= error.headers or {}
        if error.status_code == 405:
            error = WrongMethod(f"this address takes {headers.get('Allow', 'GET')}")
        else:
            error = NotFound(NO_SUCH_ADDRESS)
    failure, status = failure_of(error if isinstance(error, LedgerError) else Unavailable(str(error)))
    is_api = request.scope["path"].startswith("/api/")
    if status == 401:
        headers["www-authenticate"] = "Bearer" if is_api else 'Basic realm="ledger: the password is your token"'
    if is_api:
        return Response(msgspec.json.encode(failure), status, headers, JSON)
    return Response(error_page(failure.message), status, headers, "text/html")


class _Guard:
    """Every request passes here first, whatever its address."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        respond = self._app
        if scope["type"] == "http":
            request = Request(scope)
            interface.set("command-line" if request.headers.get(INTERFACE) == "command-line" else "http")
            try:
                self._access.check_headers(request)
                self._access.check_reader(request)
            except (LedgerError, OSError) as error:
                respond = _failed(request, error)
        await respond(scope, receive, send_with_headers)


def create_app(
    path: Path,
    access: Access | None = None,
    *,
    key: Path | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    warm_up: bool = False,
) -> Starlette:
    """The explorer and the API for the ledger at `path`. With a private `key`, checkpoints and proofs are signed."""
    access, books = access or Access(), Books(path, timeout)
    explorer = Explorer(books, access)
    with books.another() as book:
        # A server that takes writes may start empty, since the first append creates the ledger.
        if book.exists or not access.tokens:
            try:
                book.seal()
                if warm_up:
                    explorer.warm_up()
            except Unavailable:
                # A damaged ledger is served, so that the Overview can say where. A file that is no ledger is not.
                if not book.exists or verify(book).ok:
                    raise
    if key:
        with keys.signer(key, timeout):
            pass

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        books.close()

    return Starlette(
        routes=[*Api(books, access, key).routes(), *explorer.routes()],
        middleware=[Middleware(_Guard, access)],
        exception_handlers=dict.fromkeys((LedgerError, HTTPException, OSError, ClientDisconnect), _failed),
        lifespan=lifespan,
    )


def serve(
    app: Starlette, host: str, port: int, started: Callable[[str], None], certificate: Path | None = None
) -> None:
    """Serve until interrupted. `started` gets the URL once connections are taken. Port 0 is any free one."""
    config = uvicorn.Config(
        app,
        ws="none",
        log_level="warning",
        proxy_headers=False,
        ssl_certfile=certificate,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    try:
        config.load()
    except OSError as error:
        raise BadUsage(f"{certificate}: it must hold a certificate and its private key, in PEM ({error})") from None
    with listen(host, port) as listener:
        name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        started(f"{'https' if certificate else 'http'}://{name}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}, port {port}: {error.strerror}. Try another --port") from None
    # Connections inherit this. Without it, each small answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
