"""Every registered command, format, read and route, each with its samples made ready to time."""

import re
import shlex
from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import click
from click.testing import CliRunner
from starlette.routing import Mount

from ledger import Answer, Ledger, Remote
from ledger.cli.app import cli
from ledger.exchange.adapter import able_to
from ledger.options import options_of
from ledger.reads import READS
from ledger.web.access import Access
from ledger.web.api import Api
from ledger.web.explorer import Explorer
from ledger.web.open_ledgers import Books
from ledger.web.served import WRITES
from ledger.web.wire import API, CALL
from tests.exchange import test_reimport
from tests.timings.growth import samples
from tests.timings.growth.calls import CALLS
from tests.timings.growth.sizes import POINT, WHOLE
from tests.web.servers import client, serving


class Sample(NamedTuple):
    """`prepared(world)` is a context that gives the work to time. `job` has the growth that each axis allows it."""

    name: str
    job: dict[str, int]
    prepared: Callable


def registered():
    """The samples of each registered thing, by its name. One that has none has an empty list."""
    return dict((*_commands(), *_formats(), *_reads(), *_routes()))


def _samples(name, listed, prepare):
    return name, [Sample(f"{name} {asked or ''}".strip(), job, partial(prepare, asked)) for job, asked in listed]


def _filled(asked, world):
    if isinstance(asked, dict):
        return {name: _filled(value, world) for name, value in asked.items()}
    if isinstance(asked, list):
        return [_filled(value, world) for value in asked]
    return asked.format_map(world) if isinstance(asked, str) else asked


def _commands(group=cli, before=""):
    context = click.Context(group)
    for word in group.list_commands(context):
        command, name = group.get_command(context, word), before + word
        if isinstance(command, click.Group):
            yield from _commands(command, f"{name} ")
        elif name not in ("import", "export", "validate"):
            yield _samples(f"ledger {name}", samples.COMMANDS.get(name, []), partial(_command, name))


@contextmanager
def _command(start, words, world):
    arguments = _filled(shlex.split(f"{start} {words}"), world)

    def work():
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        if result.exit_code not in (0, start in samples.FINDERS):
            raise RuntimeError(result.stderr)

    # `serve` is timed up to the moment at which it would listen.
    with patch("ledger.web.serve"), _same_path(start):
        yield work


def _same_path(command):
    """`rebuild` leaves a small ledger's columns for the first read to build. Here it builds them at both sizes."""
    return patch("ledger.core.file._WORTH_LOADING_POLARS", 0) if command == "rebuild" else nullcontext()


def _formats():
    for format in able_to("read"):
        into = "{copy}" if format in samples.INTO_A_COPY else "{new}"
        listed = [(WHOLE, samples.IMPORTS[format])] if format in samples.IMPORTS else []
        name, found = _samples(f"ledger import {format}", listed, partial(_command, f"import {into} --as {format}"))
        if found and format not in ("events", *samples.INTO_A_COPY):
            found.append(Sample(f"{name}, a few more rows", POINT, partial(_few_rows, format)))
        yield name, found
    for format in able_to("write"):
        prepare = partial(_command, f"export {{unseen}} {format} {{new}}")
        yield _samples(f"ledger export {format}", samples.EXPORTS.get(format, []), prepare)
    for format in able_to("validate"):
        listed = [(WHOLE, samples.VALIDATIONS[format])] if format in samples.VALIDATIONS else []
        yield _samples(f"ledger validate {format}", listed, partial(_command, f"validate --as {format}"))


@contextmanager
def _few_rows(format, world):
    (folder := world.new).mkdir()
    make = next(make for name, make in test_reimport.SAMPLES.items() if name.split()[0] == format)
    first, *_ = make(folder)
    with Ledger(world.copy) as book:
        yield partial(first, book)


def _reads():
    for read in READS:
        yield _samples(f"Python {read.name}", samples.READS.get(read.name, []), partial(_python, read))


@contextmanager
def _python(read, options, world):
    with Ledger(world.db) as book:
        yield partial(_read_whole, read, book, _filled(options, world))


def _read_whole(read, book, options):
    answer = read.function(book.view(), **options)
    return answer.table() if isinstance(answer, Answer) else answer


def _routes():
    books = Books(Path("never-opened.db"))
    reads = {f"/{read.name}": read for read in READS}
    called = {f"{CALL}/{read.target}": read for read in READS}
    for route in Api(books, Access(), None).routes():
        path, name = route.path.removeprefix(API), f"API {route.path.removeprefix(API)}"
        last = re.split(r"/(?:ledger\.(?:web\.)?)?", path)[-1]
        if read := reads.get(path):
            listed = [(job, _query(read, options)) for job, options in samples.READS.get(read.name, [])]
            yield _samples(name, listed[:1], partial(_get, route.path))
        elif read := called.get(path):
            yield _samples(name, samples.READS.get(read.name, [])[:1], partial(_remote_read, read))
        elif path in samples.POSTS:
            yield _samples(name, [(POINT, samples.POSTS[path])], partial(_post, route.path))
        elif last in CALLS:
            job, call = CALLS[last]
            writes = path == "/import" or any(path == f"{CALL}/{each.target}" for each in WRITES)
            yield name, [Sample(name, job, partial(_remote, call, writes))]
        else:
            yield _samples(name, samples.GETS.get(path, []), partial(_get, route.path))
    for route in Explorer(books).routes():
        path = f"{route.path}/explorer.js" if isinstance(route, Mount) else route.path
        yield _samples(f"Page {path}", samples.PAGES.get(path, []), partial(_get, path, db="unseen"))


def _query(read, options):
    declared = options_of(read.options)
    query = {declared[name].public: value for name, value in options.items()}
    return query | {"where": [f"{name}={value}" for name, value in options.get("where", {}).items()]}


@contextmanager
def _client(db, world):
    """A new server each time, so that no sample gains from what another left in memory."""
    with serving(db, tokens=world.tokens) as url, client(url, world.token) as http:
        http.get("/panels.css")
        yield http


def _text(response):
    if response.is_error or "cannot be shown" in response.text:
        raise RuntimeError(response.text)
    return response.text


@contextmanager
def _get(path, query, world, db="db"):
    query = _filled(query, world)

    def work():
        for part in re.findall(r'data-slow="(\w+)"', _text(http.get(path, params=query))):
            _text(http.get(path, params=query | {"part": part}))

    with _client(world[db], world) as http:
        yield work


@contextmanager
def _post(path, body, world):
    body = _filled(body, world)
    with _client(world.copy, world) as http:
        yield lambda: _text(http.post(path, json=body))


@contextmanager
def _remote(call, writes, world):
    with (
        serving(world.copy if writes else world.db, tokens=world.tokens) as url,
        Remote(url, token=world.token) as book,
    ):
        book.view()
        yield partial(call, book, world)


def _remote_read(read, options, world):
    options = _filled(options, world)
    return _remote(lambda book, _: _read_whole(read, book, options), False, world)
