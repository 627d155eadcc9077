"""Which of a clone's files to read at which commit, and a scratch tree that holds them as they then were."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from msgspec import Struct

from ledger.errors import Refused
from ledger.exchange.commits import File, Line
from ledger.exchange.git import Blobs
from ledger.exchange.hidden import is_hidden
from ledger.exchange.job import ImportJob
from ledger.exchange.replay_memory import Memory, place_of, short
from ledger.records import Source
from ledger.tables import read_bytes

# An earlier file is looked at if it ends like this, or like a file of results that is there now.
_ENDINGS = (".json", ".jsonl", ".ndjson", ".eval", ".csv", ".tsv", ".parquet", ".arrow", ".xlsx", ".xls", ".ods")


class Step(Struct):
    """Files that changed together, of which those in `due` are yet to be read. With no `commit`, they are on disk."""

    commit: str | None
    time: int | None
    files: dict[str, File | None]
    due: set[str]


def stamp(file: File | None) -> str:
    return short(file.blob or file.digest or "") if file else ""


class Steps:
    """The history of the files in `scope`, which has paths from the clone's top. `on_disk` are those there now."""

    def __init__(
        self, line: Line, scope: Collection[str], on_disk: Collection[str], blobs: Blobs, endings: Collection[str]
    ) -> None:
        self._line, self._scope, self._endings = line, set(scope), {*_ENDINGS, *endings}
        changes = line.changes(*scope)
        kept = {commit: {path: files[path] for path in filter(self.covers, files)} for commit, files in changes.items()}
        self._changes = {commit.id: kept[commit.id] for commit in line.commits if kept.get(commit.id)}
        head = {path: blob for files in self._changes.values() for path, blob in files.items()}
        edited = line.edited(*scope)
        self.tracked = head.keys()
        self.now: dict[str, File | None] = dict.fromkeys(head)
        for path in {*head, *filter(self.covers, on_disk)}:
            on_path = partial(read_bytes, line.folder / path)
            if (line.folder / path).is_file():
                self.now[path] = File(on_path, None if path in edited else head.get(path))
            elif (blob := head.get(path)) and path not in edited:  # A sparse checkout leaves it out.
                self.now[path] = File(partial(blobs.read, blob), blob)
        # What is checked out is read from disk, where Git LFS has put it in its pointer's place.
        self._checked_out = {file.blob: file for file in self.now.values() if file}
        self._blobs = blobs

    def _blob(self, blob: str) -> File:
        return self._checked_out.get(blob) or File(partial(self._blobs.read, blob), blob)

    def covers(self, path: str) -> bool:
        place = PurePosixPath(path)
        if path in self._scope or place.suffix.lower() not in self._endings:
            return path in self._scope
        top = next((folder for folder in place.parents if str(folder) in self._scope), None)
        if top is None or is_hidden(place.name, is_folder=False):
            return False
        return not any(is_hidden(folder, is_folder=True) for folder in place.parent.relative_to(top).parts)

    @cached_property
    def versions(self) -> dict[str, list[str]]:
        """The commits that changed each file, oldest first."""
        found = defaultdict(list)
        for commit, files in self._changes.items():
            for path in files:
                found[path].append(commit)
        return dict(found)

    def plan(self, job: ImportJob, memory: Memory, *, only_last: bool) -> Iterator[Step]:
        """Each commit, and then the files on disk. Ask for a step only once `memory` has the one before."""
        order = {short(commit.id): at for at, commit in enumerate(self._line.commits)}
        strayed = {path for path, (seen, _) in memory.files.items() if seen and seen not in order and self.covers(path)}
        last = short(next(reversed(self._changes), ""))
        if strayed and last in memory.commits and memory.place != place_of(self._line):
            job.note(f"{self._line.folder.name}: this clone is older than one that was imported, so nothing changes")
            return
        due: dict[str, set[str]] = defaultdict(set)
        is_held = self._held_without_history(job, memory)
        for path, commits in self.versions.items():
            # The dates of a rewritten history would change what was known, so what it changes counts from now.
            if only_last or (path in strayed and not self._line.is_shallow):
                continue
            seen = order.get(memory.files.get(path, ("", ""))[0], -1)
            unseen = [commit for commit in commits if order[short(commit)] > seen]
            for commit in unseen if path in memory.files else self._not_outdated(job, path, unseen, is_held):
                due[commit].add(path)
        times = self._line.arrivals(self._changes, self._changes, job.book.now())
        for commit, blobs in self._changes.items():
            files = {path: self._blob(blob) if blob else None for path, blob in blobs.items()}
            yield Step(commit, times[commit], files, due[commit])
        now = dict.fromkeys(filter(self.covers, memory.files)) | self.now
        changed = {path for path, file in now.items() if stamp(file) != memory.files.get(path, ("", ""))[1]}
        yield Step(None, None, now, changed | strayed)

    def _held_without_history(self, job: ImportJob, memory: Memory) -> Callable[[str], bool]:
        """Whether a blob came into the ledger in some other way."""
        held = {source.digest for source in job.book.view().state(Source)} if job.book.exists else set()
        read = {files[path] for files in self._changes.values() for path in files if path in memory.files}
        return lambda blob: bool(held) and blob not in read and (self._blob(blob).digest or "") in held

    def _not_outdated(self, job: ImportJob, path: str, commits: list[str], is_held: Callable[[str], bool]) -> list[str]:
        """Versions from before one that was imported without its history would only be reruns of that."""
        blobs = [self._changes[commit][path] for commit in commits]
        known = [at for at, blob in enumerate(blobs) if blob and len(blobs) > 1 and is_held(blob)]
        kept = [commit for at, commit in enumerate(commits) if at in known or at > max(known, default=-1)]
        if len(kept) < len(commits):
            job.finding("Earlier versions were not read", path, "a later one was imported without its history")
        return kept


class Tree:
    """A scratch copy of a clone. A folder is written only when it is about to be read."""

    def __init__(self, scratch: Path, clone: Path) -> None:
        # Readers take names from the folders above a file.
        self.top = scratch / clone.relative_to(clone.anchor)
        self.files: dict[str, File | None] = {}
        self.unreadable: dict[str, str] = {}
        self._unwritten: dict[PurePosixPath, set[str]] = defaultdict(set)

    def update(self, files: Mapping[str, File | None]) -> None:
        for path, file in files.items():
            if file is not self.files.get(path):
                self.files[path] = file
                self._unwritten[PurePosixPath(path).parent].add(path)

    def write(self, beside: str | None = None) -> None:
        """The files in the same folder as this one, or else all."""
        for folder in [PurePosixPath(beside).parent] if beside else list(self._unwritten):
            for path in self._unwritten.pop(folder, ()):
                self._write(path)

    def _write(self, path: str) -> None:
        target, file = self.top / path, self.files[path]
        self.unreadable.pop(path, None)
        with suppress(OSError):
            target.unlink()
        if file and ".." not in PurePosixPath(path).parts:
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(file.read())
            except (Refused, OSError) as error:
                self.unreadable[path] = str(error)

    def name(self, path: Path) -> str:
        return path.relative_to(self.top).as_posix()
