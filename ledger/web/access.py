"""Who may ask what: the Host and Origin headers, tokens, and the size of a request."""

import socket
from base64 import b64decode
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import IO

from msgspec import Struct
from starlette.requests import Request

from ledger.errors import BadUsage
from ledger.web.tokens import Holder, holder_of, holders
from ledger.web.wire import Forbidden, TooLarge, Unauthorised

MEGABYTE = 2**20


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _name_in(authority: str) -> str:
    """`example.org` of `example.org:8000`, and `::1` of `[::1]:8000`."""
    name, colon, port = authority.rpartition(":")
    return (name if colon and port.isdigit() else authority).strip("[]").lower()


class Access(Struct, frozen=True, kw_only=True, dict=True):
    """`host` is the address to listen on, and `names` are others that the server is reached by, as through a proxy."""

    host: str = "127.0.0.1"
    names: tuple[str, ...] = ()
    tokens: Path | None = None
    most_bytes: int = 256 * MEGABYTE

    def __post_init__(self) -> None:
        if self.tokens:
            holders(self.tokens)
        elif self.is_shared:
            raise BadUsage(
                "beyond loopback, reading needs a token too: make one with `ledger token`, and give --tokens"
            )

    @cached_property
    def is_shared(self) -> bool:
        return not all(map(is_loopback, (self.host, *map(_name_in, self.names))))

    @cached_property
    def _known_names(self) -> set[str]:
        own = () if is_loopback(self.host) else (self.host, socket.gethostname())
        return {*map(_name_in, self.names), *(name.lower() for name in own)}

    def check_headers(self, request: Request) -> None:
        """Another site's page can make a browser send requests here, but not with our own Host and Origin."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        name, reached_at = _name_in(host), (request.scope.get("server") or [None])[0]
        if not (is_loopback(name) or name == reached_at or name in self._known_names):
            raise Forbidden(f"this server does not answer to the name {name!r}. Its owner can add it with --allow-host")
        if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
            raise Forbidden("requests from another site's pages are refused")

    def check_reader(self, request: Request) -> None:
        if self.is_shared:
            self._holder(request, ("bearer", "basic"))

    def check_artifact_reader(self, request: Request) -> None:
        """On loopback too, where others on the machine could not read the file itself."""
        needed = (
            "artifacts can hold keys, prompts and raw configurations, so a mirror, or any other read of them, needs "
            "a token that the server's owner made with `ledger token FILE NAME --artifacts`"
        )
        if self.tokens is None:
            raise Forbidden(f"{needed}. This server takes no tokens: its owner starts it with --tokens FILE")
        if "authorization" not in request.headers:
            raise Unauthorised(f"{needed}. Set it as LEDGER_TOKEN, or send `Authorization: Bearer TOKEN`")
        holder = self._holder(request, ("bearer",))
        if not holder.artifacts:
            raise Forbidden(f"{needed}. The token of {holder.name} was made without it")

    def writer(self, request: Request) -> Holder:
        """Its name is the actor. A browser repeats a Basic password unasked, so that never writes."""
        if self.tokens is None:
            raise Forbidden("this server is read-only. To take writes, its owner starts it with --tokens")
        holder = self._holder(request, ("bearer",))
        if not holder.writes:
            raise Forbidden(f"the token of {holder.name} only reads")
        return holder

    def _holder(self, request: Request, schemes: tuple[str, ...]) -> Holder:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() not in schemes:
            raise Unauthorised("this needs a token: set LEDGER_TOKEN, or send `Authorization: Bearer TOKEN`")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                token = b64decode(token).decode().partition(":")[2]
        if holder := self.tokens and holder_of(token.strip(), self.tokens):
            return holder
        raise Unauthorised("the server does not know this token. It may have been revoked")

    async def receive(self, request: Request, into: IO[bytes]) -> None:
        """The request's body, unless it is over the limit. What it says of its length is not relied on."""
        size, declared = 0, int(request.headers.get("content-length", 0))
        async for chunk in request.stream():
            size += len(chunk)
            if max(size, declared) > self.most_bytes:
                raise TooLarge(
                    f"the request is over this server's limit of {self.most_bytes:,} bytes, and nothing was stored. "
                    "Send it in parts, or ask its owner to raise --max-request"
                )
            into.write(chunk)
        into.seek(0)
