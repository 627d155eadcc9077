"""The server's half of `Remote`: it calls a served function with what was sent, and sends back what that gives."""

import inspect
import os
import tempfile
from collections.abc import Callable, MutableMapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from ledger.asof import Comparison, Comparisons
from ledger.bulk import batched
from ledger.core import Answer, Ledger, Receipt, SqlAllowance, Streamed, View, sql_allowance
from ledger.errors import BadUsage, Conflict, LedgerError, Unavailable, as_unavailable
from ledger.options import interface, spelled
from ledger.tables import TableOptions
from ledger.web import codec
from ledger.web.endpoint import Call, Endpoint
from ledger.web.served import Served, every_served, file_parameters
from ledger.web.wire import CALL, MESSAGE_PACK, Asked, Moment, Outline, Pinned, Upload

# The only classes that a request can have the server make.
_ARGUMENTS = {codec.name_of(cls): cls for cls in (Asked, Moment, Upload, Comparison, Comparisons, TableOptions)}
_ROWS_AT_ONCE = 2_000
_WRITES_REMEMBERED = 64
_SECONDS_FOR_SQL = 30


def _table(answer: Answer[Any]) -> tuple[list[str], list[bytes]]:
    """Each batch of rows is encoded by itself, so that neither side holds a long answer as objects."""
    columns, rows = answer.stream() if isinstance(answer, Streamed) else answer.table()
    cells = ([row[name] for name in columns] for row in rows)
    return columns, list(map(codec.encode, batched(cells, _ROWS_AT_ONCE)))


_PARTS: dict[str, Callable[[Answer[Any]], object]] = {
    "items": list,
    "table": _table,
    "frame": lambda answer: answer.to_polars(),
}


def _decoded(call: Call, shape: type) -> Any:
    # Errors name options as the caller wrote them, which is never as in a URL.
    if interface.get() == "http":
        interface.set("python")
    try:
        return msgspec.convert(codec.decode(call.body.read(), _ARGUMENTS.__getitem__), shape)
    except (ValueError, msgspec.ValidationError) as error:
        raise BadUsage(f"the body is not a call as `Remote` sends it: {error}") from None


def _open_view(call: Call) -> bytes:
    moment: Moment = _decoded(call, Moment)
    return codec.encode(Pinned(call.book.view(moment.as_of, moment.known_at, moment.trust).receipt))


def _view_of(book: Ledger, asked: Asked) -> View:
    """The view that the caller opened, whatever has been appended since."""
    receipt = msgspec.convert(asked.receipt, Receipt)
    if receipt.position < 0 or (book.view().hash_at(receipt.position) or b"").hex() != receipt.head:
        raise Conflict("this view is of another ledger, or of events that the server's no longer has")
    view = book.view(receipt.as_of, receipt.position, receipt.trust)
    return view.under(replace(view.receipt, known_at=receipt.known_at))


class _Files:
    """The caller's files, each saved under its own name in a folder of its own."""

    def __init__(self, root: Path) -> None:
        self._root, self._as_given = root, dict[str, str]()

    def saved(self, parameter: str, value: object) -> object:
        if isinstance(value, str | bytes):
            raise BadUsage(f"{spelled(parameter)}: send the file's content or its rows. No path is opened here")
        if not isinstance(value, Upload):
            return value
        name = value.path.replace("\\", "/").rpartition("/")[2]
        if name in ("", ".", "..") or "\0" in name:
            raise BadUsage(f"{spelled(parameter)}: {value.path!r} is not a file's name")
        path = self._root / str(len(self._as_given)) / name
        self._as_given[str(path)] = value.path
        path.parent.mkdir()
        # Where the caller has no such file, the function says so in its own words.
        if value.content is not None:
            path.write_bytes(value.content)
        return path

    def as_given(self, message: object) -> str:
        text = str(message)
        for saved, given in self._as_given.items():
            text = text.replace(saved, given)
        return text


def _run(served: Served, written: MutableMapping[tuple[str, str], bytes], call: Call) -> bytes:
    """A write whose answer was lost gets it again. Run twice, it could be refused for what it had itself changed."""
    asked: Asked = _decoded(call, Asked)
    if served.needs != "write" or not asked.once:
        return _called(served, asked, call)
    # Writes take turns, so this needs no lock.
    if (key := (call.book.actor, asked.once)) not in written:
        written[key] = _called(served, asked, call)
    return written[key]


def _called(served: Served, asked: Asked, call: Call) -> bytes:
    function = served.function
    sql_allowance.set(SqlAllowance(_SECONDS_FOR_SQL, call.most_bytes))
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
        files = _Files(Path(os.path.realpath(scratch)))
        try:
            subject = call.book if served.needs == "write" else _view_of(call.book, asked)
            bound = inspect.signature(function).bind(subject, *asked.arguments, **asked.keywords)
            for name in file_parameters(function) & bound.arguments.keys():
                bound.arguments[name] = files.saved(name, bound.arguments[name])
            return codec.encode(_to_send(function(*bound.args, **bound.kwargs), asked.part, files))
        except LedgerError as error:
            error.args = (files.as_given(error),)
            raise
        except OSError as error:
            raise Unavailable(files.as_given(as_unavailable(error))) from None
        except (TypeError, AttributeError, msgspec.ValidationError) as error:
            raise BadUsage(f"{function.__name__} cannot be called with these arguments: {error}") from None


def _to_send(result: Any, part: str | None, files: _Files) -> object:
    if isinstance(result, View):
        return Pinned(result.receipt)
    if not isinstance(result, Answer):
        return result
    if part:
        return _PARTS[part](result)
    notes = list(map(files.as_given, result.notes))
    if type(result).items is Answer.items:
        vars(result)["_notes"] = notes
        return result
    # It makes its rows only when they are asked for, and so does the caller's copy.
    frame = None if isinstance(result, Streamed) else result.to_polars()
    return Outline(result.receipt, notes, frame)


def _endpoint(served: Served) -> Endpoint:
    return Endpoint(
        f"{CALL}/{served.target}",
        served.target,
        MESSAGE_PACK,
        partial(_run, served, LRUCache(_WRITES_REMEMBERED)),
        takes={MESSAGE_PACK: bytes},
        creates=served.creates,
        private=served.needs == "artifacts",
        only_reads=served.needs != "write",
    )


def endpoints() -> list[Endpoint]:
    view = Endpoint(f"{CALL}/view", "view", MESSAGE_PACK, _open_view, takes={MESSAGE_PACK: bytes}, only_reads=True)
    return [view, *map(_endpoint, every_served())]
