"""A hub's files through time: its commits, then whatever on disk is not committed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec import Struct

from ledger import Ledger, Refused, Unavailable
from ledger.kit import Blobs, File, Line, clone_of, read_bytes, shortest

from .config import ADMIN, LOCATIONS, Admin, parse_config
from .layout import dataset_of

SHALLOW = "-shallow"


class KeptFile(File):
    """One that an earlier import read. The ledger has its bytes unless git did."""

    def __init__(self, book: Ledger, digest: str) -> None:
        def read() -> bytes:
            try:
                return book.view().artifact(digest)
            except Unavailable as error:
                raise Refused(str(error)) from None

        super().__init__(read)
        self.digest = digest


class Revision(Struct, eq=False):
    """Files that changed together. A deleted one has None.

    Only a `commit` with a `time` says when its files arrived. The first commit of a `shallow` clone has files that
    may be much older. A history ends with the files as they are: a clone's `uncommitted` ones, or a whole `folder`.
    """

    kind: Literal["commit", "shallow", "uncommitted", "folder"]
    files: dict[str, File | None]
    commit: str | None = None
    time: str | None = None

    @property
    def label(self) -> str | None:
        return f"{self.commit}{SHALLOW}" if self.kind == "shallow" else self.commit

    def named(self, path: str) -> str:
        return f"{path} at commit {self.commit[:10]}" if self.commit else path


class History(Struct):
    revisions: list[Revision]
    admin: Admin
    # Where the hub has ever kept its forecasts.
    output_folders: list[str]
    # The hub's own commits, oldest first and with their times, and all that HEAD descends from.
    line: dict[str, str | None] = {}
    ancestors: frozenset[str] = frozenset()
    is_shallow: bool = False
    # Those of the line that the branch which it pulls from lacks.
    local: frozenset[str] = frozenset()

    def versions(self, path: str) -> Iterator[tuple[Revision, File]]:
        return ((revision, file) for revision in self.revisions if (file := revision.files.get(path)))


def admin_of(hub: Path) -> Admin:
    try:
        admin = parse_config(read_bytes(hub / ADMIN), Admin) if (hub / ADMIN).is_file() else Admin()
        _output_folder(admin)
    except Refused as error:
        raise error.at(ADMIN) from None
    return admin


def _output_folder(admin: Admin) -> str:
    folder = PurePosixPath(admin.model_output_dir)
    if folder.is_absolute() or ".." in folder.parts:
        raise Refused("model_output_dir leaves the hub's folder")
    return f"{folder}/"


@contextmanager
def history_of(hub: Path, now: int) -> Iterator[History]:
    """Its files can be read inside the block."""
    admin = admin_of(hub)
    outputs = {_output_folder(admin): None}
    fixed = ("hub-config/", "model-metadata/", "target-data/", LOCATIONS)
    inside = (path for folder in (*fixed, *outputs) for path in (hub / folder).rglob("*"))
    paths = sorted(filter(Path.is_file, (hub / LOCATIONS, *inside)))
    on_disk: dict[str, File | None] = {
        path.relative_to(hub).as_posix(): File(partial(read_bytes, path)) for path in paths
    }
    if not clone_of(hub.resolve()):
        yield History([Revision("folder", on_disk)], admin, list(outputs))
        return
    line = Line.of(hub, admin.address)
    changes = line.changes(".")
    with Blobs(hub) as blobs:
        for blob in filter(None, (files.get(ADMIN) for files in changes.values())):
            with suppress(Refused):
                outputs.setdefault(_output_folder(parse_config(blobs.read(blob), Admin)))
        folders = (*fixed, *outputs)
        ours = {
            commit: {path: File(partial(blobs.read, blob), blob) if blob else None for path, blob in kept}
            for commit, files in changes.items()
            if (kept := [item for item in files.items() if item[0].startswith(folders)])
        }
        with_outcomes = {commit for commit, files in ours.items() if any(map(dataset_of, files))}
        arrivals = line.arrivals(with_outcomes, ours, now)
        times = {commit: shortest(time) if time is not None else None for commit, time in arrivals.items()}
        cut = line.commits[0].id if line.is_shallow else None
        revisions = [
            Revision("shallow" if commit == cut else "commit", ours[commit], commit, time)
            for commit, time in times.items()
            if commit in ours
        ]
        tracked = {path: file for revision in revisions for path, file in revision.files.items()}
        dirty = line.edited(*folders) | {path for path in on_disk if not tracked.get(path)}
        uncommitted = Revision("uncommitted", {path: on_disk.get(path) for path in sorted(dirty)})
        if revisions:
            local = frozenset(times.keys() - line.published if line.published else ())
            yield History(
                [*revisions, uncommitted], admin, list(outputs), times, line.ancestors, line.is_shallow, local
            )
        else:  # A hub that lies untracked inside some other repository has no history.
            yield History([Revision("folder", on_disk)], admin, list(outputs))
