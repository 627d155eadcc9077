"""The API's routes: from a request to an endpoint's function, and from its result to a response."""

import io
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import IO, Any

import anyio
import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ledger.errors import BadUsage, listing, may_see_artifacts
from ledger.web import calls, copies, reads, writes
from ledger.web.access import MEGABYTE, Access
from ledger.web.endpoint import Call, Endpoint, Query, gathered
from ledger.web.open_ledgers import Books
from ledger.web.openapi import document
from ledger.web.wire import API, JSON, Feed

ENDPOINTS = (*writes.ENDPOINTS, *reads.ENDPOINTS, *copies.ENDPOINTS)
_POLL_SECONDS = 0.1


class Api:
    def __init__(self, books: Books, access: Access, key: Path | None) -> None:
        self._books, self._access, self._key = books, access, key
        # Writers queue here, and not in the threads that reads need.
        self._write_turn = anyio.CapacityLimiter(1)

    def routes(self) -> list[Route]:
        # The calls are between `Remote` and a server of its own version, so the OpenAPI document leaves them out.
        endpoints = (*ENDPOINTS, *calls.endpoints())
        return [
            Route(f"{API}/openapi.json", self._describe),
            *(Route(API + each.path, partial(self._respond, each), methods=[each.method]) for each in endpoints),
        ]

    def _describe(self, _: Request) -> Response:
        return _response(document(ENDPOINTS, reading_needs_token=self._access.is_shared), JSON)

    async def _respond(self, endpoint: Endpoint, request: Request) -> Response:
        writer = self._access.writer(request) if endpoint.takes and not endpoint.only_reads else None
        actor = writer.name if writer else None
        may_see_artifacts.set(endpoint.private or bool(writer and writer.artifacts))
        if endpoint.private:
            self._access.check_artifact_reader(request)
        query = Query(endpoint.options, endpoint.resolve(gathered(request.query_params.multi_items())))
        if not endpoint.takes:
            return await self._read(endpoint, query)
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type not in endpoint.takes:
            raise BadUsage(f"set the header Content-Type to {listing(list(endpoint.takes), separator=' or ')}")
        is_small = int(request.headers.get("content-length", MEGABYTE)) < MEGABYTE
        with io.BytesIO() if is_small else tempfile.TemporaryFile() as body:
            await self._access.receive(request, body)
            run = partial(self._run, endpoint, actor, query, body, media_type)
            turn = None if actor is None else self._write_turn
            return _response(await anyio.to_thread.run_sync(run, limiter=turn), endpoint.media_type)

    async def _read(self, endpoint: Endpoint, query: Query) -> Response:
        until = time.monotonic() + (query[copies.FeedOptions].wait if endpoint.gives is Feed else 0)
        while True:
            result = await run_in_threadpool(self._run, endpoint, None, query, io.BytesIO(), "")
            if not isinstance(result, Feed) or result.events or time.monotonic() >= until:
                return _response(result, endpoint.media_type)
            await anyio.sleep(_POLL_SECONDS)

    def _run(self, endpoint: Endpoint, actor: str | None, query: Query, body: IO[bytes], media: str) -> Any:
        books = self._books
        with books.reading() if actor is None else books.writing(actor, create=endpoint.creates) as book:
            return endpoint.run(Call(book, query, body, media, self._access.most_bytes, self._key))


def _response(result: Any, media_type: str) -> Response:
    return Response(result if isinstance(result, str | bytes) else msgspec.json.encode(result), media_type=media_type)
