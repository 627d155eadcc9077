"""A repository's own line of commits in a clone, when each of them arrived, and what it changed."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

from ledger.errors import Refused
from ledger.exchange.git import current_branch, git, published_commits, repository_name, upstream_names
from ledger.records import DAY, SECOND, SKEW_ALLOWANCE
from ledger.store import digest_of

_PLAINLY_WRONG = 30 * DAY
# What git and GitHub call the merge that brings a repository's own branch into someone's copy of it.
_PULL = re.compile(
    r"Merge (?:branch '(?:(?P<owner>[^:']+):)?(?P<branch>[^']+)'(?: of (?P<url>.+?))?"
    r"|remote-tracking branch '(?:refs/remotes/)?(?:origin|upstream)/(?P<tracked>[^']+)')(?: into (?P<into>.+))?"
)


class Commit(NamedTuple):
    id: str
    time: int
    parents: list[str]
    subject: str


class File:
    """One version of a file. `blob` is git's name for it, if git has it."""

    def __init__(self, read: Callable[[], bytes], blob: str | None = None) -> None:
        self.read, self.blob = read, blob

    @cached_property
    def digest(self) -> str | None:
        """None if it cannot be read."""
        with suppress(Refused):
            return digest_of(self.read())
        return None

    def is_same(self, other: "File") -> bool:
        """Whether both have the same content."""
        return self.blob == other.blob if self.blob and other.blob else self.digest == (other.digest or "")


class Line(NamedTuple):
    """The `commits` of a folder's repository, oldest first, among all the `ancestors` of HEAD.

    `published` are those of the branch that it pulls from. A shallow clone's first has files that may be much older.
    """

    folder: Path
    commits: list[Commit]
    ancestors: frozenset[str]
    published: frozenset[str]
    is_shallow: bool

    @classmethod
    def of(cls, folder: Path, address: str | None = None) -> Self:
        """`address` is where the repository says that it lives."""
        ancestors, published = _ancestors(folder), frozenset(published_commits(folder))
        is_shallow = git(folder, "rev-parse", "--is-shallow-repository").strip() == b"true"
        return cls(
            folder, _own_line(folder, ancestors, published, address), frozenset(ancestors), published, is_shallow
        )

    def changes(self, *paths: str) -> dict[str, dict[str, str | None]]:
        """For each commit, the blob of each file under `paths` that it changed, or None if the file went."""
        return _changes(self.folder, self.commits, paths)

    def arrivals(self, with_outcomes: Collection[str], ours: Collection[str], now: int) -> dict[str, int | None]:
        """When each commit had arrived, if that is known. Those `with_outcomes` are never dated early."""
        times = _arrival_times(self.commits, with_outcomes, ours, now)
        return {commit.id: time for commit, time in zip(self.commits, times, strict=True)}

    def edited(self, *paths: str) -> set[str]:
        """The files under `paths` that differ from the last commit."""
        options = ("--name-only", "--relative", "--no-renames", "--no-ext-diff", "-z")
        listed = git(self.folder, "diff", *options, "HEAD", "--", *paths)
        return set(filter(None, listed.decode(errors="replace").split("\0")))


def _ancestors(folder: Path) -> dict[str, Commit]:
    """Every commit of HEAD's history, HEAD first."""
    lines = git(folder, "log", "--topo-order", "--format=%H%x00%ct%x00%P%x00%s", "HEAD", "--").decode(errors="replace")
    rows = (line.split("\0", 3) for line in lines.split("\n") if line)
    return {id: Commit(id, int(time or 0) * SECOND, parents.split(), subject) for id, time, parents, subject in rows}


def _own_line(
    folder: Path, commits: dict[str, Commit], published: Collection[str], address: str | None
) -> list[Commit]:
    """Oldest first. It follows first parents, since a team's branch counts from its merge, except through a pull."""
    names = {
        *upstream_names(folder),
        repository_name(str(folder.resolve())),
        *([repository_name(address)] if address else ()),
    }
    branch = current_branch(folder)
    line = [next(iter(commits.values()))]
    while parents := line[-1].parents:
        is_local = line[-1].id not in published and parents[0] not in published
        is_pull = len(parents) == 2 and (
            (is_local and parents[1] in published) or _says_pull(line[-1].subject, names, branch)
        )
        line.append(commits[parents[is_pull]])
    return line[::-1]


def _says_pull(subject: str, names: Collection[str], branch: str) -> bool:
    said = _PULL.fullmatch(subject)
    if not said or (said["branch"] or said["tracked"]) not in ("main", "master", branch):
        return False
    if said["url"]:
        return repository_name(said["url"]) in names
    return bool(said["tracked"]) or any(name.startswith(f"{said['owner']}/".lower()) for name in names)


def _arrival_times(
    line: Sequence[Commit], with_outcomes: Collection[str], ours: Collection[str], now: int
) -> Iterator[int | None]:
    """When each commit had arrived, never before the one that it follows. None where only `now` bounds it."""
    times: list[int | None] = [commit.time if commit.time <= now + SKEW_ALLOWANCE else None for commit in line]
    before = 0
    for at, (commit, time) in enumerate(zip(line, times, strict=True)):
        following = [other for other in times[at + 1 : at + 3] if other is not None]
        # Two later commits outvote one date. An outcome's date can only be put later, since it must never show early.
        is_outvoted = time and len(following) == 2 and all(before <= other < time - DAY for other in following)
        is_backdated = time is not None and time < before - _PLAINLY_WRONG
        if is_backdated if commit.id in with_outcomes else is_outvoted:
            times[at] = None
        else:
            before = max(before, time or 0)
    latest = last_of_ours = 0
    for at, commit in enumerate(line):
        # One whose own date is wrong had arrived by the next.
        own = times[at] if times[at] is not None else _first(times[at:])
        if own is not None:
            # A backdated commit still came after the last, which may have shown its outcome.
            latest = max(own, latest, last_of_ours + 1 if commit.time < latest and commit.id in ours else 0)
            last_of_ours = latest if commit.id in ours else last_of_ours
        yield None if own is None else latest


def _first(times: Iterable[int | None]) -> int | None:
    return next((time for time in times if time is not None), None)


def _changes(folder: Path, line: Sequence[Commit], paths: Sequence[str]) -> dict[str, dict[str, str | None]]:
    pairs = [line[0].id, *(f"{commit.id} {before.id}" for before, commit in pairwise(line))]
    listed = git(
        folder,
        *(
            "diff-tree",
            "--stdin",
            "-r",
            "--root",
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--relative",
            "-z",
            "--",
        ),
        *paths,
        input="".join(f"{pair}\n" for pair in pairs).encode(),
    )
    found: dict[str, dict[str, str | None]] = {}
    files: dict[str, str | None] = {}
    fields = iter(listed.decode(errors="replace").split("\0"))
    for field in fields:
        if field.startswith(":"):
            _, mode, _, blob, _ = field.split()
            files[next(fields)] = blob if mode.startswith("100") else None
        elif field:
            files = found[field.strip()] = {}
    return found
