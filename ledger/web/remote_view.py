"""The client's half of a call: the view of a server's ledger, and what its reads send and get back."""

import inspect
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial, wraps
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NoReturn

from msgspec import Struct
from msgspec.structs import asdict, replace

from ledger.core import Answer, Receipt, Streamed, View
from ledger.errors import Unavailable, needs_the_file
from ledger.options import Distant
from ledger.projections import Row
from ledger.records import Time
from ledger.web import codec
from ledger.web.connection import Connection
from ledger.web.served import VIEW_METHODS, attribute_of, file_parameters, served_as
from ledger.web.wire import CALL, MESSAGE_PACK, NO_SUCH_ADDRESS, Asked, Moment, NotFound, Outline, Pinned, Upload

if TYPE_CHECKING:
    import polars as pl


def open_view(connection: Connection, as_of: Time | None, known_at: Time | int | None, trust: Iterable[str]) -> View:
    return RemoteView(connection, _exchange(connection, "view", Moment(as_of, known_at, trust)).receipt)


def call(
    connection: Connection,
    receipt: Receipt | None,
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
) -> Any:
    """What `function` gives on the server: for the view with this receipt, or else for the ledger."""
    served = served_as(function)
    if served is None:
        raise needs_the_file(function.__name__)
    if (receipt is None) != (served.needs == "write"):
        raise TypeError(f"{function.__name__}() needs a {'ledger' if receipt else 'view'}")
    bound = inspect.signature(function).bind(None, *arguments, **keywords)
    for name in file_parameters(function) & bound.arguments.keys():
        bound.arguments[name] = _content(bound.arguments[name])
    asked = Asked(asdict(receipt) if receipt else None, list(bound.args[1:]), bound.kwargs, once=os.urandom(16).hex())
    ask = partial(_exchange, connection, served.target)
    result = ask(asked)
    if isinstance(result, Outline):
        return _Fetched(result, lambda part: ask(replace(asked, part=part)))
    return RemoteView(connection, result.receipt) if isinstance(result, Pinned) else result


def _content(table: Any) -> object:
    """A path as its file's bytes, and another library's dataframe as one of polars."""
    if isinstance(table, str | os.PathLike):
        path = Path(table)
        return Upload(str(path), path.read_bytes() if path.exists() else None)
    if hasattr(type(table), "columns"):
        import polars as pl

        return table.collect() if isinstance(table, pl.LazyFrame) else pl.DataFrame(table)
    return table


def _exchange(connection: Connection, name: str, request: Struct) -> Any:
    body = io.BytesIO(codec.encode(request))
    try:
        return codec.decode(connection.send(f"{CALL}/{name}", {}, body, MESSAGE_PACK), _class_named)
    except NotFound as error:
        if str(error) != NO_SUCH_ADDRESS:
            raise
        problem = f"it does not serve {name}"
    except ValueError as error:
        problem = str(error)
    raise Unavailable(
        f"{connection.url} is not a server of this version of ledger ({problem}). "
        "Install the same version on both, or read a copy from `ledger mirror URL copy.db`"
    )


@cache
def _class_named(name: str) -> type:
    """An answer may hold the library's own structs, named tuples and answers, and nothing else."""
    package, _, rest = name.partition(":")[0].partition(".")
    is_a_face = rest.partition(".")[0] in ("cli", "web", "demo", "__main__") and rest != "web.wire"
    try:
        cls = resolve_name(name) if package == "ledger" and not is_a_face else None
    except (ImportError, AttributeError):
        cls = None
    if not (isinstance(cls, type) and issubclass(cls, Struct | Answer | tuple) and codec.name_of(cls) == name):
        raise LookupError(f"it holds a {name}")
    return cls


class _Fetched(Streamed[Any]):
    """An answer that makes its rows only when they are asked for. Each form of them is fetched once."""

    def __init__(self, outline: Outline, fetch: Callable[[str], Any]) -> None:
        super().__init__((), outline.receipt, outline.notes)
        self._frame, self._fetch = outline.frame, cache(fetch)

    @cached_property
    def items(self) -> Sequence[Any]:
        return list(self._fetch("items"))

    @property
    def notes(self) -> Sequence[str]:
        return self._notes

    def __len__(self) -> int:
        return len(self.items if self._frame is None else self._frame)

    def stream(self) -> tuple[list[str], Iterator[Row]]:
        if self._frame is not None:
            return self._frame.columns, self._frame.iter_rows(named=True)
        columns, batches = self._fetch("table")
        rows = (cells for batch in batches for cells in codec.decode(batch, _class_named))
        return list(columns), (dict(zip(columns, cells, strict=True)) for cells in rows)

    def to_polars(self) -> "pl.DataFrame":
        frame: pl.DataFrame = self._fetch("frame") if self._frame is None else self._frame
        return frame


class RemoteView(View, Distant):
    """One fixed moment of a server's ledger. Its receipt goes with every question, so later appends never change it."""

    def __init__(self, connection: Connection, receipt: Receipt) -> None:
        self._connection, self.receipt = connection, receipt

    def call(self, function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        return call(self._connection, self.receipt, function, arguments, keywords)

    def __getattr__(self, name: str) -> NoReturn:
        """Whatever is not served reaches for one of these."""
        if name in ("_file", "horizon"):
            raise needs_the_file("this")
        raise AttributeError(f"a view has no attribute {name!r}")

    @property
    def provider(self) -> str:
        return str(self.call(attribute_of, ["provider"], {}))

    @property
    def recorded_at(self) -> str:
        return str(self.call(attribute_of, ["recorded_at"], {}))

    def artifact(self, digest: str) -> bytes:
        return self._connection.send("/artifact", {"digest": digest})


def _sent(method: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(method)(lambda view, /, *arguments, **keywords: view.call(method, arguments, keywords))


for _name in VIEW_METHODS:
    setattr(RemoteView, _name, _sent(getattr(View, _name)))
