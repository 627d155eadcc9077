"""Which of the paths given to an import are benchmark results that a git repository tracks."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from ledger.exchange.adapter import adapters
from ledger.exchange.git import clone_of, git

# For each path that was given, the files and folders in it with their formats.
Found = Mapping[Path, Sequence[tuple[Path, str | None]]]


class Tracked(Struct):
    """The paths whose history counts, and the files now in them with their formats. All start at the clone's top."""

    scope: set[str] = set()
    found: dict[str, str | None] = {}


class Beside:
    """The other files that readers would open. Each is given once, since thousands can share a folder."""

    def __init__(self) -> None:
        self._given: set[Path] = set()

    def of(self, path: Path, format: str | None) -> list[Path]:
        """Those not given yet. A file that is itself beside another of its folder has none that the other lacks."""
        adapter = adapters().get(format or "")
        if not (adapter and adapter.beside) or (path in self._given and not adapter.reaches_out):
            return []
        others = [other for other in adapter.beside(path) if other not in self._given]
        self._given.update(others)
        return others


def tracked_results(inside: Found, options: Mapping[str, Any]) -> dict[Path, Tracked]:
    """By the top of each clone. A folder that has only other kinds of evidence is left out."""
    clones: dict[Path, Tracked] = defaultdict(Tracked)
    # Thousands of files can be named one by one, so each folder is looked at once.
    committed, named = cache(_committed), {path.resolve() for path in inside}
    beside = Beside()
    is_whole = cache(lambda folder: named.issuperset(folder.iterdir()))
    for given, found in {} if options.get("no_history") else inside.items():
        names = {name for _, name in found if name}
        runs = {name for name in names if adapters()[name].reads_runs}
        place = given.resolve()
        if not (runs or (place.is_dir() and not names)) or not (clone := _clone_with(place, committed)):
            continue
        files = {place / path.relative_to(given): name for path, name in found if not name or name in runs}
        is_alone = place.is_file() and not is_whole(place.parent)
        others = [
            other.parent.resolve() / other.name
            for path, name in files.items()
            if name and (is_alone or adapters()[name].reaches_out)
            for other in beside.of(path, name)
        ]
        outside = [other for other in others if other.is_relative_to(clone) and not other.is_relative_to(place)]
        tracked = clones[clone]
        tracked.scope |= {path.relative_to(clone).as_posix() for path in (place, *outside)}
        for path, name in (dict.fromkeys(outside) | files).items():
            key = path.relative_to(clone).as_posix()
            tracked.found[key] = name or tracked.found.get(key)
    return dict(clones)


def _clone_with(place: Path, committed: Callable[[Path], tuple[Path | None, set[str]]]) -> Path | None:
    if place.is_dir():
        return clone_of(place)
    clone, names = committed(place.parent)
    return clone if place.name in names else None


def _committed(folder: Path) -> tuple[Path | None, set[str]]:
    """A folder's clone, and the names that it has at the last commit."""
    clone = clone_of(folder)
    listed = git(folder, "ls-tree", "--name-only", "-z", "HEAD") if clone else b""
    return clone, set(listed.decode(errors="replace").split("\0"))
