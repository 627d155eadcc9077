"""Importing paths, each through the adapter that recognises it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from ledger.core import Ledger, dates_as_text
from ledger.errors import Refused, Unavailable, listing
from ledger.exchange.adapter import able_to, adapter_named, adapters, options_for
from ledger.exchange.hidden import is_hidden
from ledger.exchange.job import ImportJob, ImportReport
from ledger.exchange.tracked import Found, tracked_results
from ledger.progress import progress
from ledger.tables import by_number, decode, parse_json, read_bytes, twin_notes

PathLike = str | os.PathLike[str]
PLAIN_TABLE = (
    "Benchmark results from any tool can be imported as a plain table with the columns model, task, metric and value, "
    "and perhaps stderr and n"
)


def import_files(
    book: Ledger,
    paths: PathLike | Iterable[PathLike],
    *,
    format: str | None = None,
    dry_run: bool = False,
    revive: str | None = None,
    **options: Any,
) -> ImportReport:
    """Import files and folders, one transaction for each file or commit. A second run adds only what is new.

    What a person voided stays out, unless `revive` gives a reason to bring it back.
    If some files are refused the others still land, and then `PartlyRefused` is raised with the report.
    """
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    for path in given:
        if not path.exists():
            raise Unavailable(f"{path}: there is no such file or folder")
    inside = {path: recognised(path, format, options, book.path) for path in given}
    found = [pair for path in given for pair in inside[path]]
    used = {name for _, name in found if name}
    chosen = {name: _own_options(name, options, used) for name in used}
    with (
        dates_as_text(options.get("dates") == "text"),
        ImportJob(book, dry_run=dry_run, revive=revive) as job,
        progress("Importing", len(found)) as advance,
    ):
        _import_histories(job, inside, format, options)
        for path, name in _arranged(found, chosen):
            if name and path.resolve() not in job.claimed and (read := adapters()[name].read):
                with job.reading(path):
                    read(job, path, chosen[name])
            advance(1)
    unread = [path for path, name in found if not name and path.resolve() not in job.claimed]
    job.report.refused += [f"{path}: {_unrecognised(path)}" for path in unread if path in inside]
    if passed_over := [path for path in unread if path not in inside]:
        job.note(f"Passed over, as in no known format: {listing(passed_over)}. {PLAIN_TABLE}")
    return _finished(job)


def _import_histories(job: ImportJob, inside: Found, format: str | None, options: Mapping[str, Any]) -> None:
    """Read the results that git tracks, and claim their files."""

    def options_of(name: str) -> Any:
        own = adapters()[name].import_options
        wanted = options.keys() & set(own.__struct_fields__) - {"supersede", "reason"}
        return options_for(name, own, {key: options[key] for key in wanted})

    def format_of_earlier(path: Path) -> str | None:
        if not format:
            return format_of(path, fallbacks=False)
        recognise = adapters()[format].recognise
        return format if recognise and recognise(path) else None

    for clone, tracked in tracked_results(inside, options).items():
        from ledger.exchange.replay import Reading, replay

        reading = Reading(options, options_of, format_of_earlier)
        read = replay(job, clone, tracked.scope, tracked.found, reading)
        # To supersede or revive is a decision about the files as they stand, so they are then read once more.
        if not (options.get("supersede") or job.revive):
            job.claimed |= read


def _arranged(found: list[tuple[Path, str | None]], options: Mapping[str, Any]) -> list[tuple[Path, str | None]]:
    """Each format's paths in the order that it asks for, in the places that they had among the others."""
    queues = {
        name: iter(arrange([path for path, other in found if other == name], options[name]))
        for name in options
        if (arrange := adapters()[name].arrange)
    }
    return [(next(queues[name]) if name in queues else path, name) for path, name in found]


def import_frame(
    book: Ledger,
    dataframe: Any,
    *,
    name: str = "dataframe",
    dry_run: bool = False,
    revive: str | None = None,
    **options: Any,
) -> ImportReport:
    """Import a polars or pandas dataframe as the table format would a file called `name`."""
    adapter = adapter_named("table", "read")
    assert adapter.read is not None
    as_text = dates_as_text(options.get("dates") == "text")
    with as_text, ImportJob(book, dry_run=dry_run, revive=revive) as job, job.reading(name):
        # The table format alone also takes a named dataframe in the place of a path.
        adapter.read(job, cast(Path, (name, dataframe)), options_for("table", adapter.import_options, options))
    return _finished(job)


class PartlyRefused(Refused):
    """Some of an import's files were refused. `report` says what became of all of them."""

    def __init__(self, report: ImportReport) -> None:
        super().__init__("\n".join(report.refused))
        self.report = report


def _finished(job: ImportJob) -> ImportReport:
    job.note_findings()
    if not job.dry_run and any(each.type == "result" for each in job.report.appended):
        for field in ("model", "task"):
            for note in twin_notes(field, job.book.view().spellings("result", field)):
                job.note(note)
    if job.report.appended and not job.dry_run:
        # Now, while the user expects to wait, so that the first question asked is quick.
        job.book.seal()
    if job.report.refused:
        raise PartlyRefused(job.report)
    return job.report


def format_of(path: Path, verb: str = "read", *, fallbacks: bool = True) -> str | None:
    for name, adapter in sorted(able_to(verb).items(), key=lambda item: item[1].fallback):
        if (fallbacks or not adapter.fallback) and adapter.recognise and adapter.recognise(path):
            return name
    return None


def _unrecognised(path: Path) -> str:
    if path.is_file() and not path.stat().st_size:
        return "the file is empty"
    if path.is_file() and path.suffix.lower() == ".json":
        try:
            parse_json(decode(read_bytes(path)), non_finite=True)
        except Refused as error:
            return str(error)
    formats = ", ".join(able_to("read"))
    return f"this is in no format that ledger recognises. {PLAIN_TABLE}. To see why, name a format with --as: {formats}"


def recognised(
    path: Path, format: str | None, options: Mapping[str, Any], ledger_path: Path | None = None
) -> list[tuple[Path, str | None]]:
    format = format or ("table" if "type" in options else None)
    recognise = adapter_named(format, "read").recognise if format else None
    if not path.is_dir():
        return [(path, format or format_of(path))]

    ledger_file = ledger_path and ledger_path.resolve()

    def walk(place: Path) -> Iterator[tuple[Path, str | None]]:
        name = (format if recognise and recognise(place) else None) if format else format_of(place, fallbacks=False)
        if name or not place.is_dir():
            yield place, name
        else:
            # Logs that have no clock go by their arrival, so step9 must arrive before step10.
            for inner in sorted(place.iterdir(), key=lambda inner: by_number(inner.name)):
                is_loop = inner.is_symlink() and inner.is_dir()
                if not (is_hidden(inner.name, is_folder=inner.is_dir()) or is_loop or inner.resolve() == ledger_file):
                    yield from walk(inner)

    found = list(walk(path))
    return found if any(name for _, name in found) else [(path, format)]


def _own_options(name: str, options: Mapping[str, Any], used: set[str]) -> Any:
    """With files of several formats, each format takes the options that it has."""
    own = adapters()[name].import_options
    others = {field for other in used for field in adapters()[other].import_options.__struct_fields__}
    given = {key: value for key, value in options.items() if key in own.__struct_fields__ or key not in others}
    return options_for(name, own, given)
