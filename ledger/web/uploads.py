"""An import that crosses a network: the files go as a zip archive, and the same adapters read them at the far end."""

import os
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import msgspec
from msgspec import Struct

from ledger.core import Ledger
from ledger.errors import LedgerError, Refused, Unavailable, located, may_follow_paths
from ledger.exchange import (
    Beside,
    ImportReport,
    PartlyRefused,
    PathLike,
    adapters,
    clone_of,
    import_files,
    is_hidden,
    recognised,
    tracked_results,
)
from ledger.tables import has_date, parse_json
from ledger.web import git_packs

_REQUEST, _FILES = "import.json", "files"
_MOST_EXPANSION, _MOST_FILES = 20, 200_000


class _Request(Struct, forbid_unknown_fields=True):
    """Paths are relative to the archive's `files/`. The pack of the nth history is its member `n.pack`."""

    paths: list[str]
    format: str | None = None
    options: dict[str, Any] = {}
    histories: list[git_packs.History] = []


@contextmanager
def packed(paths: PathLike | Iterable[PathLike], format: str | None, options: Mapping[str, Any]) -> Iterator[IO[bytes]]:
    """An archive of what the import would read. Of a file in no known format it has only the name."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    named = {name: Path(options[name]) for name in _file_options() if options.get(name)}
    for path in (*given, *named.values()):
        if not path.exists():
            raise Unavailable(f"{path}: there is no such file or folder")
    given, named = list(map(_absolute, given)), {name: _absolute(path) for name, path in named.items()}
    by_path = {path: recognised(path, format, options) for path in given}
    found = [pair for path in given for pair in by_path[path]]
    needed = [*named.values(), *(path for path, name in found if name), *map(_absolute, _beside(found))]
    clones = {path: clone_of(path) for path, name in found if name and adapters()[name].reads_git}
    for top, tracked in tracked_results(by_path, options).items():
        clones |= {top / path: top for path in tracked.scope}
    root = Path(os.path.commonpath([path.parent for path in (*given, *needed, *filter(None, clones.values()))]))
    # A dated folder's name may be the clock of its files.
    root = root.parent if has_date(root.name) else root

    def inside(path: Path) -> str:
        return path.relative_to(root).as_posix()

    request = _Request(list(map(inside, given)), format, {**options, **{name: inside(named[name]) for name in named}})
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            files = dict.fromkeys(inner for path in needed for inner in _with_contents(path))
            for path in files:
                archive.write(path, f"{_FILES}/{inside(path)}")
            for path in dict.fromkeys((*given, *(path for path, _ in found))).keys() - files.keys():
                archive.writestr(f"{_FILES}/{inside(path)}{'/' * path.is_dir()}", b"")
            for clone in dict.fromkeys(filter(None, clones.values())):
                folders = [path.relative_to(clone).as_posix() for path in clones if clones[path] == clone]
                member = zipfile.ZipInfo(f"{len(request.histories)}.pack")
                with archive.open(member, "w", force_zip64=True) as pack:
                    request.histories.append(git_packs.pack(clone, inside(clone), folders, pack))
            archive.writestr(_REQUEST, msgspec.json.encode(request, enc_hook=str))
        yield file


def _file_options() -> set[str]:
    return {name for adapter in adapters().values() for name in adapter.file_options}


def _beside(found: list[tuple[Path, str | None]]) -> list[Path]:
    beside = Beside()
    return [other for path, name in found for other in beside.of(path, name)]


def _absolute(path: Path) -> Path:
    """A link to a file keeps its own name, which its records remember."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _with_contents(path: Path) -> Iterator[Path]:
    if path.exists():
        yield path
    for inner in sorted(path.iterdir()) if path.is_dir() else ():
        is_loop = inner.is_symlink() and path.resolve().is_relative_to(inner.resolve())
        if not (is_hidden(inner.name, is_folder=inner.is_dir()) or _means_something_to_git(inner.name) or is_loop):
            yield from _with_contents(inner)


def _means_something_to_git(name: str) -> bool:
    """With one of these, a folder would be a repository, and its settings can make git run programs."""
    return name.lower().rstrip(". ") in (".git", "git~1", "head")


def import_upload(
    book: Ledger, file: IO[bytes], *, most_bytes: int, dry_run: bool = False, revive: str | None = None
) -> ImportReport:
    """Import an archive that `packed` made. The report lists the files that were refused."""
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
        root = Path(scratch).resolve() / _FILES
        request = _unpack(file, root, most_bytes * _MOST_EXPANSION)

        def as_sent(message: object) -> str:
            return str(message).replace(f"{root}{os.sep}", "")

        restore = may_follow_paths.set(False)
        try:
            report = _import(book, root, request, dry_run, revive)
        except PartlyRefused as error:
            report = error.report
        except LedgerError as error:
            raise type(error)(as_sent(error)) from None
        finally:
            may_follow_paths.reset(restore)
        report.refused, report.notes = list(map(as_sent, report.refused)), list(map(as_sent, report.notes))
        return report


def _import(book: Ledger, root: Path, request: _Request, dry_run: bool, revive: str | None) -> ImportReport:
    if reserved := request.options.keys() & {"book", "paths", "format", "dry_run", "revive"}:
        raise Refused(f"{_REQUEST}: {min(reserved)} is not an option of any format")
    paths = [_within(root, path) for path in request.paths]
    named = {name: _within(root, str(request.options[name])) for name in _file_options() & request.options.keys()}
    found = [pair for path in paths for pair in recognised(path, request.format, request.options)]
    if any(name == "events" for _, name in found):
        raise Refused("an export of events has its own actors and clocks, so it is imported only into a file")
    for path in _beside(found):
        if not path.resolve().is_relative_to(root):
            raise Refused("a file refers to another that was not sent with it")
    return import_files(book, paths, format=request.format, dry_run=dry_run, revive=revive, **request.options | named)


def _within(root: Path, name: str) -> Path:
    parts = PurePosixPath(name).parts
    if "\0" in name or any(map(_means_something_to_git, parts)) or not (root / name).resolve().is_relative_to(root):
        raise Refused(f"{name!r} is not a name that a file in the archive may have")
    if not (root / name).exists():
        raise Refused(f"{name!r} is not in the archive")
    return root / name


def _unpack(file: IO[bytes], root: Path, most_bytes: int) -> _Request:
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len(members) > _MOST_FILES or sum(member.file_size for member in members) > most_bytes:
                raise Refused(f"the archive unpacks to over {most_bytes:,} bytes or {_MOST_FILES:,} files")
            for member in members:
                if any(map(_means_something_to_git, member.filename.replace("\\", "/").split("/"))):
                    raise Refused(f"{member.filename!r} is not a name that a file in the archive may have")
            for name, times in Counter(PurePosixPath(member.filename) for member in members).most_common(1):
                if times > 1:
                    raise Refused(f"{name} is in the archive twice")
            with located(_REQUEST):
                request = msgspec.convert(parse_json(archive.read(_REQUEST).decode()), _Request)
            # This keeps every member inside the folder, and makes no links.
            archive.extractall(root.parent)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, msgspec.DecodeError) as error:
        raise Refused(f"the body is not an archive as `ledger import` sends it: {error}") from None
    for number, history in enumerate(request.histories):
        git_packs.unpack(_within(root, history.clone), history, root.parent / f"{number}.pack")
    return request
