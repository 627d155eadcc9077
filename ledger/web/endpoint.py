"""One operation of the API, described once for both the router and the OpenAPI document."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO, Any, Literal, TypeVar

from msgspec import Struct

from ledger.core import Ledger
from ledger.errors import BadUsage, suggestion
from ledger.options import Option, Options, options_of, spelled
from ledger.reads import keywords
from ledger.web.wire import JSON

Declared = TypeVar("Declared", bound=Options)
Given = dict[str, list[str]]


def gathered(pairs: Iterable[tuple[str, str]]) -> Given:
    given: Given = {}
    for name, value in pairs:
        given.setdefault(name, []).append(value)
    return given


@cache
def parameters_of(*declared: type[Options]) -> dict[str, Option]:
    """The options that a URL may give, by their names in it."""
    return {option.public: option for each in declared for option in options_of(each).values() if not option.is_local}


class Query:
    """A URL's parameters, as the structs that declare them: `query[ViewOptions]`. `given` has them as they were sent.

    An unknown parameter is an error: a misspelt `as_of` must not give later knowledge.
    """

    def __init__(self, declared: Sequence[type[Options]], given: Given) -> None:
        parameters, texts = parameters_of(*declared), dict[str, Any]()
        for name, values in given.items():
            if name not in parameters:
                raise BadUsage(f"{name!r} is not a parameter here. {suggestion(name, list(parameters))}")
            option = parameters[name]
            if len(values) > 1 and not option.repeats:
                raise BadUsage(f"{spelled(name)}: give it once")
            texts[option.name] = values if option.repeats else values[0]
        for name, option in parameters.items():
            if option.required and name not in given:
                raise BadUsage(f"{spelled(name)} is needed. {option.description}")
        self.given = given
        self._options: dict[type, Any] = {each: each(**keywords(each, texts)) for each in declared}

    def __getitem__(self, declared: type[Declared]) -> Declared:
        options: Declared = self._options[declared]
        return options


class Call(Struct, frozen=True):
    """What an endpoint's function gets."""

    book: Ledger
    query: Query
    body: IO[bytes]
    media_type: str
    most_bytes: int
    key: Path | None


class Endpoint(Struct, frozen=True):
    path: str
    summary: str
    # The type of the JSON answer, or else its media type.
    gives: Any
    run: Callable[[Call], Any]
    options: tuple[type[Options], ...] = ()
    # The type of its body, by media type.
    takes: Mapping[str, Any] = {}
    creates: bool = False
    # It has a body, and yet writes nothing.
    only_reads: bool = False
    # Its answer has an artifact's content, which only a token with that grant may have.
    private: bool = False
    # Turns the query as sent into the one to parse, as a cursor does.
    resolve: Callable[[Given], Given] = dict

    @property
    def method(self) -> Literal["GET", "POST"]:
        return "POST" if self.takes else "GET"

    @property
    def media_type(self) -> str:
        return self.gives if isinstance(self.gives, str) else JSON


def route(path: str, gives: Any, *options: type[Options], **more: Any) -> Callable[[Callable[[Call], Any]], Endpoint]:
    """Make a function an `Endpoint`. Its docstring is the summary."""
    return lambda run: Endpoint(path, run.__doc__ or "", gives, run, options, **more)
