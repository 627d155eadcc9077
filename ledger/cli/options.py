"""The arguments and options that commands share. Each decorator hands its command one ready object."""

from collections.abc import Callable, Container, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, cast

import click
from msgspec import Struct

from ledger.cli.output import FORMATS, Output, say
from ledger.core import Ledger
from ledger.errors import needs_the_file
from ledger.options import Option, comma_list, declared_by, flag, options_of
from ledger.reads import ViewOptions, keywords
from ledger.records import record_types
from ledger.store import DEFAULT_TIMEOUT

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path)
_SECONDS = click.FloatRange(0)
_METAVARS = {"names": "A,B,…", "time": "TIME", "number": "N"}
_TO_A_FILE = "Write to a file, in its extension's format: Parquet too."
# These check or copy the file's own bytes, or are for its owner alone. Every other command takes a URL too.
NEED_THE_FILE = (
    *("export", "reproduce", "verify", "checkpoint", "prove", "serve"),
    *("rebuild", "recover", "redact", "clock", "run"),
)


def stacked(*decorators: Decorator) -> Decorator:
    """Several decorators as one, listed in `--help` in the order given."""

    def decorate(function: Command) -> Command:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def names(_context: click.Context, _parameter: click.Parameter, values: Sequence[str]) -> list[str]:
    """The callback for a repeatable option that also takes `a,b`."""
    return comma_list(",".join(values))


def parameter(option: Option, **settings: Any) -> Decorator:
    """The argument or option for a declared one. Where it is not given its value is empty, and the struct's applies."""
    if option.is_argument:
        complete = _record_types if option.name == "type" else None
        return click.argument(option.name, required=option.required, shell_complete=complete, **settings)
    if option.kind == "flag":
        settings["is_flag"] = True
    elif option.kind == "choice":
        settings["type"] = click.Choice(option.choices)
    elif option.kind == "file":
        settings["type"] = PATH
    elif option.kind == "names":
        settings["callback"] = names
    default = ",".join(option.default) if isinstance(option.default, tuple) else option.default
    has_default = default and isinstance(default, str | int)
    settings = {"required": option.required, "metavar": option.metavar or _METAVARS.get(option.kind)} | settings
    text = option.description + " Repeat it for several fields." * (option.kind == "where")
    text += f"  [default: {default}]" if has_default else ""
    return click.option(flag(option.public), option.name, multiple=option.repeats, help=text, **settings)


def _record_types(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    """What the shell offers for TYPE."""
    return [name for name, _ in record_types() if name.startswith(typed)]


zone_option = parameter(options_of(ViewOptions)["zone"])
force_option = click.option("--force", is_flag=True, help="Replace the output if it exists.")
revive_option = click.option("--revive", metavar="REASON", help="Bring back what was voided, for this reason.")
reason_option = click.option("--reason", required=True, help="Why. It is kept for good.")
writing_options = stacked(
    click.option("--actor", metavar="NAME", help="Who is writing.  [default: $LEDGER_ACTOR, or your login]"),
    click.option("--dry-run", is_flag=True, help="Show what would be appended, and append nothing."),
)


def _path_or_url(context: click.Context, _parameter: click.Parameter, text: str) -> Path | str:
    """`Path` would drop one of a URL's slashes."""
    if not text.lower().startswith(("http://", "https://")):
        return Path(text)
    if context.info_name in NEED_THE_FILE:
        raise needs_the_file(f"`{context.command_path}`")
    return text


def _opened(db: Path | str, actor: str | None, timeout: float) -> Ledger:
    if isinstance(db, Path):
        return Ledger(db, actor=actor, timeout=timeout)
    from ledger.web import Remote

    remote = Remote(db, timeout=timeout, on_retry=say)
    if actor and actor != remote.actor:
        raise click.UsageError(f"--actor {actor}: with a URL the actor is the token's name, {remote.actor}")
    # It has the same verbs, and the library's functions take either.
    return cast(Ledger, remote)


def with_book(function: Command) -> Command:
    """DB, as `book`."""

    @wraps(function)
    def run(db: Path | str, timeout: float, actor: str | None = None, **others: Any) -> Any:
        with _opened(db, actor, timeout) as book:
            return function(book=book, **others)

    wait = click.option("--timeout", type=_SECONDS, default=DEFAULT_TIMEOUT, envvar="LEDGER_TIMEOUT", hidden=True)
    return stacked(click.argument("db", type=click.Path(), callback=_path_or_url), wait)(run)


def with_options(*declared: type[Struct], beside: Container[str] = ()) -> Decorator:
    """The options of these structs, as keywords: only those that were given. The command has those `beside` already."""
    options = {name: option for each in declared for name, option in options_of(each).items()}
    own = {name: option for name, option in options.items() if option.kind != "object" and name not in beside}

    def decorate(function: Command) -> Command:
        @wraps(function)
        def run(**values: Any) -> Any:
            others = {name: value for name, value in values.items() if name not in own}
            for each in declared:
                others |= keywords(each, click.get_current_context().params)
            return function(**others)

        return stacked(*map(parameter, own.values()))(run)

    return decorate


def with_view(function: Command) -> Command:
    """DB, `--as-of`, `--known-at`, `--trust` and `--zone`, as `view`."""

    @wraps(function)
    def run(book: Ledger, **values: Any) -> Any:
        viewing = {name: values.pop(name) for name in ViewOptions.__struct_fields__ if name in values}
        return function(view=ViewOptions(**viewing).view(book), **values)

    return stacked(with_book, with_options(ViewOptions))(run)


def with_output(*more_formats: str) -> Decorator:
    """`--format`, `-o` and `--force`, as `output`."""

    def decorate(function: Command) -> Command:
        @wraps(function)
        def run(format: str | None, out: Path | None, force: bool, **others: Any) -> Any:
            db = click.get_current_context().params.get("db")
            path = db if isinstance(db, Path) else None
            return function(output=Output(format, out, force, path, more_formats), **others)

        formats = click.Choice([*FORMATS, *more_formats])
        return stacked(
            click.option("--format", type=formats, help="How to print it.  [default: table]"),
            click.option("-o", "--output", "out", type=PATH, help=_TO_A_FILE),
            force_option,
        )(run)

    return decorate


def read_command(*functions: Command, formats: Sequence[str] = ()) -> Decorator:
    """A command with all that it needs to call these reads: `view`, their options as keywords, and `output`."""
    declared = with_options(*map(declared_by, functions), beside=ViewOptions.__struct_fields__)
    return stacked(click.command, with_view, declared, with_output(*formats))


def book_for_writing() -> Ledger:
    """The ledger of a read that sometimes writes. What it records rests on all that is known now."""
    given = click.get_current_context().params
    if given["as_of"] or given["known_at"]:
        raise click.UsageError("--as-of and --known-at only read the past, so nothing can be recorded with them")
    return _opened(given["db"], given["actor"], given["timeout"])


def writes(function: Command) -> Command:
    """Everything that a write takes: `book`, `dry_run` and `output`."""

    @wraps(function)
    def run(format: str | None, **others: Any) -> Any:
        return function(output=Output(format), **others)

    return stacked(
        with_book,
        writing_options,
        click.option("--format", type=click.Choice(FORMATS), help="How to print what was appended.  [default: table]"),
    )(run)


write_command = stacked(click.command, writes)
