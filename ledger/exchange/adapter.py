"""What an adapter is, and how adapters are found."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from ledger.errors import BadUsage, suggestion
from ledger.options import options_of, spelled

GROUP = "ledger.adapters"


class NoOptions(Struct, frozen=True):
    """The options of a format that has none."""


Options = TypeVar("Options", bound=Struct)
if TYPE_CHECKING:
    import typing_extensions

    from ledger.benchmarks import ReadTranscripts
    from ledger.core import View
    from ledger.exchange.job import ImportJob

    # Python 3.11 has no defaults for type variables, and only a type checker needs them.
    Import = typing_extensions.TypeVar("Import", bound=Struct, default=NoOptions)
    Export = typing_extensions.TypeVar("Export", bound=Struct, default=NoOptions)
else:
    Import, Export = TypeVar("Import"), TypeVar("Export")


class Problem(Struct, frozen=True):
    """One fault in a file: where, and what."""

    place: str
    cause: str


class Validated(list[Problem]):
    """The problems that were found, with `notes` on what was shown."""

    def __init__(self, problems: Iterable[Problem] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(problems)
        self.notes = list(notes)


Validate = Callable[[Path], Sequence[Problem]] | Callable[[Path, *tuple[Path, ...]], Sequence[Problem]]


class Adapter(Struct, Generic[Import, Export], frozen=True, kw_only=True):
    """One outside format. Every import loads all adapters, so keep the module that holds this one light: see `lazy`.

    Each field of an options struct becomes a keyword in Python and an option on the command line,
    described by its `Meta(description=…)`.
    """

    summary: str
    # Whether a file or folder is in this format, by its content. It never raises for a file of another format.
    recognise: Callable[[Path], bool] | None = None
    # read(job, path, options) records what the path holds, through `job.unit`.
    read: Callable[["ImportJob", Path, Import], None] | None = None
    # arrange(paths, options) gives one import's paths in the order to read them, where that is not the order found.
    arrange: Callable[[Sequence[Path], Import], Sequence[Path]] | None = None
    # as_file(log) gives a file name and bytes for the object that the tool returns in Python, and None for any other.
    as_file: Callable[[Any], tuple[str, bytes] | None] | None = None
    # transcripts(files, result, keys) gives the prompts and answers of a benchmark result's items, from its kept files.
    transcripts: "ReadTranscripts | None" = None
    # write(view, path, options) makes a file or folder at `path`, and gives notes for the user.
    write: Callable[["View", Path, Export], Sequence[str]] | None = None
    # continues(view, path) says that an existing output is this ledger's own earlier export, to replace unasked.
    continues: Callable[["View", Path], bool] | None = None
    # update(view, previous, path, options) then gives the same bytes as `write`, reusing what has not changed.
    update: Callable[["View", Path, Path, Export], Sequence[str]] | None = None
    # pin(view, options) gives the options with what they read from outside the ledger written out, for the receipt.
    pin: Callable[["View", dict[str, Any]], dict[str, Any]] | None = None
    # figures(view, files, options) gives the export's figures by name, nested to any depth, for `stale` to compare.
    # `files` are those of its files that differ, and figures in the others may be left out. See `keyed`.
    figures: Callable[["View", Mapping[str, Path], Export], Mapping[str, object]] | None = None
    # Any event changes the bytes of such an export, so it goes stale only when a fact that it holds changes.
    holds_every_record: bool = False
    # validate(path) gives every problem. With `validates_files`, validate(path, *files) gives those of some files.
    validate: Validate | None = None
    validates_files: bool = False
    # outside_time(path, certificates) says what a valid export's timestamps show, checked against these files if any.
    outside_time: Callable[[Path, Sequence[Path]], Validated] | None = None
    # For sending an import to a server: beside(path) gives the other files that `read` would open,
    # `file_options` are the options that name a file, and `reads_git` says that it needs the folder's history.
    beside: Callable[[Path], Iterable[Path]] | None = None
    file_options: tuple[str, ...] = ()
    reads_git: bool = False
    # Its `read` ends in `job.add_run`, so a repository's history can be read through it.
    # With `reaches_out`, the files that `beside` gives can lie in other folders.
    reads_runs: bool = False
    reaches_out: bool = False
    import_options: type[Import] = NoOptions  # type: ignore[assignment]
    export_options: type[Export] = NoOptions  # type: ignore[assignment]
    # True for a format that any file might be in: it is tried last, and never picks files out of a folder unasked.
    fallback: bool = False

    def options_to(self, verb: str) -> type[Struct]:
        """The options that it takes to `read`, or to `write`."""
        return self.import_options if verb == "read" else self.export_options


def lazy(package: str | None, target: str) -> Callable[..., Any]:
    """The function that `target` names, such as `.reader:read`, imported when it is first called."""
    module, _, name = target.partition(":")
    return lambda *arguments: getattr(import_module(module, package), name)(*arguments)


@cache
def adapters() -> dict[str, Adapter[Any, Any]]:
    """Every installed format, by name."""
    return {point.name: point.load() for point in sorted(entry_points(group=GROUP), key=lambda point: point.name)}


@cache
def installed_adapter(name: str) -> Adapter[Any, Any] | None:
    """One format, without the time that it takes to load them all."""
    return next((point.load() for point in entry_points(group=GROUP, name=name)), None)


def able_to(verb: str) -> dict[str, Adapter[Any, Any]]:
    """The formats that can `read`, `write` or `validate`."""
    return {name: adapter for name, adapter in adapters().items() if getattr(adapter, verb)}


def adapter_named(name: str, verb: str) -> Adapter[Any, Any]:
    able = able_to(verb)
    if name not in able:
        raise BadUsage(f"{name!r} is not a format that ledger can {verb}. {suggestion(name, list(able))}")
    return able[name]


def options_for(name: str, options_type: type[Options], given: Mapping[str, Any]) -> Options:
    """An adapter's options. One that it does not have is an error, never silently dropped."""
    for option in given:
        if option not in options_type.__struct_fields__:
            raise BadUsage(f"{spelled(option)} does not apply to the {name} format")
    numbers = {field: option for field, option in options_of(options_type).items() if option.kind == "number"}
    given = {
        field: numbers[field].converted(value) if field in numbers and isinstance(value, str) else value
        for field, value in given.items()
    }
    try:
        return msgspec.convert(msgspec.to_builtins(given, enc_hook=str), options_type, strict=False)
    except msgspec.ValidationError as error:
        raise BadUsage(f"{name} options: {error}") from None
