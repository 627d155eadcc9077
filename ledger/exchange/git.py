"""Reading a git clone, in such a way that its own settings run no program."""

import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any, Self

from ledger.errors import Refused, Unavailable

UPSTREAMS = ("origin", "upstream")
# The first with `git init --object-format`.
OLDEST_GIT = (2, 29)
_SETTINGS = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false")
_GIT = ("git", *_SETTINGS, "--no-optional-locks", "--literal-pathspecs")


@cache
def _check_version() -> None:
    said = subprocess.run(["git", "--version"], capture_output=True, text=True, check=False).stdout
    if (found := re.search(r"(\d+)\.(\d+)", said)) and (int(found[1]), int(found[2])) < OLDEST_GIT:
        needed = ".".join(map(str, OLDEST_GIT))
        raise Unavailable(f"this is git {found[0]}, and reading a clone's history needs {needed} or later")


def git(folder: Path, *arguments: str, **streams: Any) -> bytes:
    """The output of a git command in a folder."""
    try:
        _check_version()
        streams = {"stdout": subprocess.PIPE} | streams
        done = subprocess.run([*_GIT, *arguments], cwd=folder, stderr=subprocess.PIPE, check=False, **streams)
    except FileNotFoundError:
        raise Unavailable(f"{folder.name}: its git history is its clock, but git is not installed") from None
    if done.returncode:
        raise Refused(f"{folder.name}: git cannot read its history: {done.stderr.decode(errors='replace').strip()}")
    return bytes(done.stdout or b"")


def clone_of(folder: Path) -> Path | None:
    """The top of the clone that has commits of this folder, if there is one."""
    top = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)
    return top if top and git(folder, "rev-list", "-n1", "--ignore-missing", "HEAD", "--", ".") else None


def repository_name(address: str) -> str:
    """`owner/name`, which is the same in every form of a repository's address, and holds no credentials."""
    path = re.sub(r"(/?\.git)?/*$", "", address.strip().lower())
    return "/".join(re.sub(r"[^\w. -]", "_", part) for part in re.split(r"[/:\\@]", path)[-2:])


def upstream_names(clone: Path) -> list[str]:
    """The `owner/name` of each repository that a clone pulls from."""
    urls = (git(clone, "config", "--default", "", f"remote.{name}.url").decode(errors="replace") for name in UPSTREAMS)
    return [repository_name(url) for url in urls if url.strip()]


def current_branch(clone: Path) -> str:
    """The branch that is checked out, or an empty text."""
    return git(clone, "branch", "--show-current").decode(errors="replace").strip()


def published_commits(clone: Path) -> list[str]:
    """The first parents of the branch that this one pulls from, newest first."""
    branch = current_branch(clone)
    tracked = git(clone, "for-each-ref", "--format=%(upstream)", f"refs/heads/{branch}").strip() if branch else b""
    listed = git(clone, "rev-list", "--first-parent", "--ignore-missing", tracked.decode(), "--") if tracked else b""
    return listed.decode().split()


class Blobs:
    """Reads many blobs through one process."""

    def __init__(self, clone: Path) -> None:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._clone = clone.resolve()
        self._process = subprocess.Popen([*_GIT, "cat-file", "--batch"], cwd=clone, **pipes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _blobs_of_a_worker, (self._clone,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._process.__exit__(*failure)

    def read(self, name: str) -> bytes:
        asked, answered = self._process.stdin, self._process.stdout
        assert asked is not None and answered is not None
        asked.write(f"{name}\n".encode())
        asked.flush()
        header = answered.readline().split()
        if len(header) != 3:
            raise Refused("the clone lacks this version of the file. Fetch the whole history")
        content: bytes = answered.read(int(header[2]) + 1)[:-1]
        if content.startswith(b"version https://git-lfs"):
            raise Refused(
                "git holds only a Git LFS pointer to this file. Run `git lfs migrate export` on a copy of the clone"
            )
        return content


@cache
def _blobs_of_a_worker(clone: Path) -> Blobs:
    """One git process for all the files that a worker is sent. It ends when the worker does."""
    return Blobs(clone)
