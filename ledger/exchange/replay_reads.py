"""What the files of a repository give: at one commit, and as far as the ledger has followed them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ledger.benchmarks import Result
from ledger.exchange.replay_memory import Given, short
from ledger.exchange.runs import ReadRun
from ledger.records import canonical_json, record_time
from ledger.store import Compressed, digest_of

# The names and digests of a run's files, without their folders.
Content = tuple[tuple[str, str], ...]


class Read(Struct):
    """What a run's files give now. There is no `run` if the ledger holds all that they say."""

    given: Given
    run: ReadRun | None


class KnownRuns:
    """The `runs` of a memory, by path. They are indexed so that a commit costs no more for all those before it."""

    def __init__(self, runs: dict[str, Given]) -> None:
        self.runs = runs
        self.by_content: dict[Content, Given] = {}
        self._by_signature: dict[str, set[str]] = defaultdict(set)
        self._by_file: dict[str, set[str]] = defaultdict(set)
        for path, given in list(runs.items()):
            self.put(path, given)

    def put(self, path: str, given: Given) -> None:
        if path in self.runs:
            self.remove(path)
        self.runs[path] = given
        self._by_signature[given.signature].add(path)
        for file in given.files:
            self._by_file[file].add(path)

    def remove(self, path: str) -> None:
        given = self.runs.pop(path)
        self._by_signature[given.signature].discard(path)
        for file in given.files:
            self._by_file[file].discard(path)

    def saying(self, signature: str) -> Given | None:
        return next((self.runs[path] for path in self._by_signature.get(signature, ())), None)

    def with_files(self, files: Iterable[str]) -> set[str]:
        return {path for file in files for path in self._by_file.get(file, ())}


class CommitReads:
    """Collects the `reads` of one commit, by path. `name` gives a file's path from the clone's top."""

    def __init__(self, known: KnownRuns, name: Callable[[Path], str]) -> None:
        self._known, self._name = known, name
        self.reads: dict[str, Read] = {}
        self._by_content: dict[Content, Read] = {}

    def add(self, run: ReadRun) -> None:
        given = Given([], _signature(run), max(map(own_time, run.checked.results), default=0), [])
        content = _content(run.files)
        self._known.by_content[content] = given
        self._by_content[content] = self._add(run.files, given, run)

    def add_copy(self, files: Mapping[Path, Compressed]) -> bool:
        content = _content(files)
        if read := self._by_content.get(content):
            self._add(files, read.given, read.run)
        elif (given := self._known.by_content.get(content)) and self._known.saying(given.signature):
            self._add(files, given, None)
        else:
            return False
        return True

    def _add(self, files: Iterable[Path], given: Given, run: ReadRun | None) -> Read:
        names, same = list(map(self._name, files)), self._known.saying(given.signature)
        read = Read(replace(given, files=names, spans=same.spans if same else []), None if same else run)
        self.reads[names[0]] = read
        return read


def _content(files: Mapping[Path, Compressed]) -> Content:
    return tuple((path.name, content.digest) for path, content in files.items())


def _signature(run: ReadRun) -> str:
    """Equal for two readings that say the same, as of a file that was moved."""
    said = [(result.fingerprint(), result.run) for result in run.checked.results]
    return short(run.files[run.path].digest if run.then else digest_of(canonical_json(said)))


def own_time(result: Result) -> int:
    return record_time(result.available_at) if result.available_at else 0
