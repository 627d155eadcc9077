"""Options that are declared once, as a struct. Python, the command line, HTTP and the pages all take them from it."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from functools import cache, partial, wraps
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    Protocol,
    TypeVar,
    Union,
    get_args,
    get_origin,
    runtime_checkable,
)

import msgspec
from msgspec import Meta, Struct, structs

from ledger.errors import BadUsage, listing

P = ParamSpec("P")
Subject = TypeVar("Subject")
Result = TypeVar("Result")
Declared = TypeVar("Declared", bound="Options")

# The first five follow from an option's type, and `about` names the others. An `object` has no form as text.
Kind = Literal["text", "flag", "number", "choice", "names", "time", "where", "file", "object"]
# A list, or one text with commas. Inside `Options` it is always a tuple.
Names = Sequence[str]

interface: ContextVar[Literal["python", "command-line", "http"]] = ContextVar("interface", default="python")


def spelled(name: str, public: str | None = None) -> str:
    """An option's name for an error, as the caller writes it. `public` is its name outside Python, if that differs.

    Notes do not use this: exports hold them, and must be the same bytes whoever asks.
    """
    if interface.get() == "command-line":
        return flag(public or name)
    return f"`{public if public and interface.get() == 'http' else name}`"


def flag(name: str) -> str:
    """An option's name on the command line."""
    return f"--{name.replace('_', '-')}"


def comma_list(given: str | Iterable[str] | None) -> list[str]:
    """The distinct names in a text such as `a, b`. A list's items are not split, so they may hold commas."""
    names = given.split(",") if isinstance(given, str) else () if given is None else given
    return list(dict.fromkeys(filter(None, map(str.strip, names))))


def about(
    description: str,
    metavar: str | None = None,
    *,
    example: object = None,
    kind: Kind | None = None,
    argument: bool = False,
    local: bool = False,
) -> Meta:
    """The description of an option, for `Annotated`. `metavar` stands for its value in `--help`.

    An `argument` needs no flag on the command line. A `local` option concerns the caller's files, so HTTP lacks it.
    """
    extra = {"metavar": metavar, "kind": kind, "is_argument": argument, "is_local": local or kind in ("file", "object")}
    return Meta(description=description, examples=None if example is None else [example], extra=extra)


Zone = Annotated[str | None, about("The zone of times that have none, such as US/Eastern.", "ZONE", example="UTC")]


class Option(Struct, frozen=True, kw_only=True):
    """One field of an options struct. `public` is its name outside Python, and `shape` is the type of its text."""

    name: str
    public: str
    kind: Kind
    shape: Any
    default: Any
    required: bool
    description: str
    choices: tuple[str, ...] = ()
    metavar: str | None = None
    is_argument: bool = False
    is_local: bool = False

    @property
    def repeats(self) -> bool:
        return self.kind in ("names", "where")

    def converted(self, value: object) -> Any:
        """A value or its text as the declared type, within its limits."""
        name = spelled(self.name, self.public)
        if self.choices and value not in self.choices:
            raise BadUsage(f"{name}: {value!r} is not one of {listing(self.choices)}")
        # msgspec reads numbers as JSON writes them, which `.5` is not.
        is_short = self.kind == "number" and isinstance(value, str) and value.startswith(".")
        try:
            return msgspec.convert(f"0{value}" if is_short else value, self.shape, strict=False)
        except msgspec.ValidationError as error:
            raise BadUsage(f"{name}: {value!r} does not fit. {error}") from None


@cache
def options_of(declared: type[Struct]) -> dict[str, Option]:
    """The options that a struct declares, by their names in Python."""
    return {field.name: _option(field) for field in structs.fields(declared)}


def _option(field: structs.FieldInfo) -> Option:
    base, marks = field.type, list[Any]()
    while (origin := get_origin(base)) in (Annotated, Union, UnionType):
        base, *more = (member for member in get_args(base) if member is not NoneType)
        marks += more if origin is Annotated else ()
    for mark in marks:
        if isinstance(mark, type) and issubclass(mark, Options):
            return structs.replace(options_of(mark)[field.name], default=field.default, required=field.required)
    metas = [mark for mark in marks if isinstance(mark, Meta)]
    extra = {name: value for meta in metas for name, value in (meta.extra or {}).items() if value}
    extra = {name: value for name, value in extra.items() if name in Option.__struct_fields__}
    kind: Kind = extra.pop("kind", None) or _kind_of(origin or base)
    shape = list[str] if kind in ("names", "where") else base
    return Option(
        name=field.name,
        public=field.encode_name,
        kind=kind,
        shape=Annotated[(shape, *metas)] if metas else shape,
        default=field.default,
        required=field.required,
        description=" ".join(meta.description for meta in metas if meta.description),
        choices=get_args(base) if kind == "choice" else (),
        **extra,
    )


def _kind_of(base: object) -> Kind:
    if base in (Sequence, list, tuple, set, frozenset):
        return "names"
    if base in (int, float):
        return "number"
    return "flag" if base is bool else "choice" if base is Literal else "text"


class Options(Struct, frozen=True):
    """The base of an options struct. Making one splits its comma lists, and checks its choices and limits.

    A field whose type is `Annotated[…, OtherOptions]` is the option of the same name that the other struct declares.
    """

    def __post_init__(self) -> None:
        for name, option in options_of(type(self)).items():
            if (value := getattr(self, name)) is option.default:
                continue
            if option.kind == "names":
                structs.force_setattr(self, name, tuple(comma_list(value)))
            elif option.kind in ("choice", "number"):
                # numpy's numbers are not `int` or `float`.
                plain = value.item() if hasattr(value, "item") else value
                structs.force_setattr(self, name, option.converted(plain))


@runtime_checkable
class _Filtered(Protocol):
    """A `View`, which stands on a higher floor."""

    def name_nearest(self, answer: object, where: Any, unfiltered: Callable[[], Any]) -> None: ...


class Distant:
    """A server's ledger or view. A function that `takes` options, or is marked `anywhere`, runs there."""

    def call(self, function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        raise NotImplementedError


def anywhere(function: Callable[P, Result]) -> Callable[P, Result]:
    """Let a function of a ledger or a view take a server's too. `web/served.py` says which grant it needs."""

    @wraps(function)
    def here_or_there(*arguments: P.args, **keywords: P.kwargs) -> Result:
        if arguments and isinstance(subject := arguments[0], Distant):
            result: Result = subject.call(here_or_there, arguments[1:], keywords)
            return result
        return function(*arguments, **keywords)

    return here_or_there


def takes(
    declared: Callable[P, Declared],
) -> Callable[[Callable[[Subject, Declared], Result]], Callable[Concatenate[Subject, P], Result]]:
    """Turn `read(view, options)` into `read(view, by=…, where=…)`, with the struct's signature and descriptions."""

    def decorate(function: Callable[[Subject, Declared], Result]) -> Callable[Concatenate[Subject, P], Result]:
        subject = next(iter(inspect.signature(function).parameters))

        @wraps(function)
        def with_keywords(*arguments: Any, **keywords: Any) -> Result:
            if not arguments and subject not in keywords:
                raise TypeError(f"{function.__name__}() needs a {subject}")
            first, *rest = arguments or (keywords.pop(subject),)
            options = declared(*rest, **keywords)
            if isinstance(first, Distant):
                sent: Result = first.call(with_keywords, (), _given(options))
                return sent
            answer = function(first, options)
            if where := getattr(options, "where", None):
                unfiltered = partial(function, first, structs.replace(options, where=None))
                if isinstance(first, _Filtered):
                    first.name_nearest(answer, where, unfiltered)
            return answer

        assert isinstance(declared, type)
        described = "\n".join(f"- `{name}`: {each.description}" for name, each in options_of(declared).items())
        with_keywords.__doc__ = f"{inspect.getdoc(function)}\n\n{described}"
        vars(with_keywords).update(options=declared, __signature__=_signature(function, declared))
        return with_keywords

    return decorate


def _given(options: Options) -> dict[str, Any]:
    declared = options_of(type(options))
    return {name: value for name, value in structs.asdict(options).items() if value is not declared[name].default}


def _signature(function: Callable[..., object], declared: type) -> inspect.Signature:
    own = inspect.signature(function)
    fields = (
        each.replace(annotation=get_args(hint)[0] if get_origin(hint := each.annotation) is Annotated else hint)
        for each in inspect.signature(declared).parameters.values()
    )
    return own.replace(parameters=[next(iter(own.parameters.values())), *fields])


def declared_by(read: Callable[..., object]) -> type[Options]:
    """The struct that a function `takes`."""
    declared: type[Options] = vars(read)["options"]
    return declared
