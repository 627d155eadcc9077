"""The API's reads: a route for each registered read, which gives the rows of one snapshot a page at a time."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import partial
from itertools import chain, islice
from threading import Lock
from typing import Annotated, Any

import msgspec
from cachetools import LRUCache
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from ledger.asof import conditions_of
from ledger.core import (
    COLUMNS,
    Answer,
    Ledger,
    LogOptions,
    Slice,
    StateOptions,
    View,
    flat_row,
    log_batches,
    slice_of,
    state_slice,
)
from ledger.errors import BadUsage, Conflict
from ledger.options import Options, about
from ledger.projections import Row
from ledger.reads import READS, Read, ViewOptions
from ledger.records import Count
from ledger.tables import json_row
from ledger.web.endpoint import Call, Endpoint, Given
from ledger.web.wire import MOST_ROWS, Rows, Stamp

_PAGING = ("cursor", "limit")
# Answers whose later pages may be asked for. One that has gone is worked out again from its cursor.
_answers: LRUCache[str, tuple[Answer[Any], tuple[list[str], list[Row]]]] = LRUCache(8)
_answers_lock = Lock()


class Paging(Options, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=MOST_ROWS), about("The most rows in one page.")] = 1000
    cursor: Annotated[str | None, about("The last page's `next_cursor`. It remembers the other parameters.")] = None


class Cursor(Struct, frozen=True, array_like=True):
    """It holds its question and its snapshot, so it outlives the server that made it."""

    read: str
    given: Given
    position: Count
    head: str
    # How many rows were given, or for the log, the last position.
    done: Count

    def __str__(self) -> str:
        return urlsafe_b64encode(msgspec.json.encode(self)).decode().rstrip("=")

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        try:
            return msgspec.json.decode(urlsafe_b64decode(text + "==="), type=cls)
        except (ValueError, msgspec.DecodeError):
            raise BadUsage("cursor: this is not a `next_cursor` that the server gave") from None

    def view(self, book: Ledger, viewing: ViewOptions) -> View:
        """The first page's view, with the same receipt."""
        if (book.view().hash_at(self.position) or b"").hex() != self.head:
            raise Conflict("cursor: it is from another ledger, or from events that this one no longer has")
        pinned = replace(viewing, known_at=str(self.position)).view(book)
        asked = viewing.known_at
        known_at = int(asked) if asked and asked.isascii() and asked.isdigit() else asked
        return pinned.under(replace(pinned.receipt, known_at=known_at))


def _resumed(read: str, given: Given) -> Given:
    """The first page's parameters, if there is a cursor. Any that are sent again must agree with them."""
    if "cursor" not in given:
        return given
    cursor = Cursor.parse(given["cursor"][0])
    differing = [name for name, values in given.items() if name not in _PAGING and cursor.given.get(name) != values]
    if cursor.read != read or differing or not all(cursor.given.values()):
        raise BadUsage(f"cursor: it belongs to another question{''.join(f', with another {n}' for n in differing[:1])}")
    return cursor.given | given


def _slice(read: Read, view: View, options: Options, cursor: Cursor, limit: int) -> Slice:
    """The state and the log can be too long to work out whole."""
    if isinstance(options, StateOptions):
        where = conditions_of(options.where)
        return state_slice(view, options.type, where, cursor.done, limit, explain=options.explain)
    if isinstance(options, LogOptions):
        batches = log_batches(view, after=max(options.after, cursor.done), where=options.where)
        entries = list(islice(chain.from_iterable(batches), limit + 1))
        last = entries[limit - 1].position if len(entries) > limit else None
        notes = [] if entries or cursor.done else list(read.function(view, **asdict(options)).notes)
        return Slice(list(COLUMNS), list(map(flat_row, entries[:limit])), notes, last)
    name = str(replace(cursor, done=0))
    with _answers_lock:
        kept = _answers.pop(name, None)
    if kept is None or not cursor.done:
        answer = read.function(view, **asdict(options))
        kept = Answer((), answer.receipt, answer.notes), answer.table()
    found = slice_of(*kept[1], kept[0].notes, cursor.done, limit)
    if found.next is not None:
        with _answers_lock:
            _answers[name] = kept
    return found._replace(receipt=kept[0].receipt)


def _rows(read: Read, call: Call) -> Rows:
    paging, viewing = call.query[Paging], call.query[ViewOptions]
    if paging.cursor is None:
        view = viewing.view(call.book)
        cursor = Cursor(read.name, call.query.given, view.receipt.position, view.receipt.head, 0)
    else:
        cursor = Cursor.parse(paging.cursor)
        view = cursor.view(call.book, viewing)
    found = _slice(read, view, call.query[read.options], cursor, paging.limit)
    receipt = found.receipt or view.receipt
    stamp = Stamp(**asdict(receipt), meaning=receipt.meaning)
    following = None if found.next is None else str(replace(cursor, done=found.next))
    return Rows(stamp, found.notes, found.columns, list(map(json_row, found.rows)), following)


def _document(read: Read, call: Call) -> object:
    return read.function(call.query[ViewOptions].view(call.book), **asdict(call.query[read.options]))


def _endpoint(read: Read) -> Endpoint:
    private = read.route == "private"
    summary = read.summary + " It needs a token made with --artifacts." * private
    described = partial(Endpoint, path=f"/{read.name}", summary=summary, private=private)
    options = (ViewOptions, read.options)
    if not read.has_rows:
        return described(options=options, gives=dict[str, Any], run=partial(_document, read))
    resolve = partial(_resumed, read.name)
    return described(options=(*options, Paging), gives=Rows, run=partial(_rows, read), resolve=resolve)


ENDPOINTS = tuple(_endpoint(read) for read in READS if read.route)
