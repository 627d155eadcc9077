"""Pinning the code that answers a run's trials, so that changed code is another run."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from blake3 import blake3

from ledger.errors import Unavailable
from ledger.store import digest_of
from ledger.studies.running import local_imports

_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts", ".r", ".rb", ".pl", ".jl", ".jar")
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?(\.exe)?")
_SECONDS_TO_FIND_IMPORTS = 120


class Code:
    """`digests` are by a name that holds no path of this machine. `unpinned` says what they leave out."""

    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self.unpinned: list[str] = []
        self._files: dict[Path, tuple[str, tuple[int, int]]] = {}

    def add_file(self, path: Path, name: str) -> None:
        path = path.resolve()
        if path not in self._files:
            name = f"{name} ({len(self._files) + 1})" if name in self.digests else name
            self._files[path] = name, _stamp(path)
            self.digests[name] = _file_digest(path)

    def add_paths(self, paths: Iterable[str]) -> None:
        """Files, and folders with all that they hold but hidden files and Python's caches."""
        for path in map(Path, paths):
            if path.is_file():
                self.add_file(path, path.name)
            elif not path.is_dir():
                raise Unavailable(f"manifest: code: {path}: there is no such file or folder")
            for inner in sorted(path.rglob("*")):
                parts = inner.relative_to(path).parts
                if inner.is_file() and not any(part.startswith(".") or part == "__pycache__" for part in parts):
                    self.add_file(inner, "/".join((path.resolve().name, *parts)))

    def add_sources(self, files: dict[str, str], unpinned: list[str]) -> None:
        for path, name in files.items():
            self.add_file(Path(path), name)
        self.unpinned += unpinned

    def changed(self) -> str | None:
        """The name of a file that is no longer what was pinned."""
        for path, (name, stamp) in self._files.items():
            if not path.is_file():
                return name
            if (now := _stamp(path)) != stamp:
                if _file_digest(path) != self.digests[name]:
                    return name
                self._files[path] = name, now
        return None


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_ctime_ns


def _file_digest(path: Path) -> str:
    """In pieces, since a listed path may hold a model's weights."""
    hasher = blake3()
    with path.open("rb") as file:
        while piece := file.read(2**20):
            hasher.update(piece)
    return hasher.hexdigest()


def code_of_command(words: Sequence[str], program: str) -> Code:
    """Data files are left out: one that the subject appends to would turn every resumption into a new run."""
    code = Code()
    interpreter, how, target = _python_call(words)
    folders = [each for word in words if word.startswith("PYTHONPATH=") for each in word[11:].split(os.pathsep)]
    python_script = [target] if how == "script" else []
    for word in dict.fromkeys([*filter(_is_script, (program, *words[1:])), *python_script]):
        path = Path(word)
        code.add_file(path, path.name)
        if word in python_script or path.suffix == ".py" or b"python" in _shebang(word):
            _add_imports(code, interpreter or _interpreter_of(word), "script", word, folders)
        elif word != program or not _PYTHON.fullmatch(path.name):
            code.unpinned.append(f"what {path.name} loads or starts is not followed")
    if how == "-c":
        # The command line is kept privately and compared. A digest of it could confirm a guess at a key.
        code.digests["-c"] = "in the command line"
    if how in ("-m", "-c"):
        _add_imports(code, interpreter, how, target, folders)
    if not code.digests and not how:
        if os.sep in words[0]:
            code.add_file(Path(program), Path(program).name)
        code.unpinned.append(f"what {Path(program).name} loads or starts is not followed")
    return code


def _python_call(words: Sequence[str]) -> tuple[str, str, str]:
    """A command's Python, whether it runs a `script`, `-m` or `-c`, and which. It may follow a word such as `env`."""
    rest = iter(words)
    interpreter = next((word for word in rest if _PYTHON.fullmatch(Path(word).name)), "")
    for word in rest:
        if flag := re.fullmatch(r"-[bBdEiIOPqsSuvx]*([cmWX])(.*)", word, re.DOTALL):
            value = flag[2] or next(rest, "")
            if flag[1] in "cm":
                return interpreter, f"-{flag[1]}", value
        elif not word.startswith("-"):
            script = str(Path(word, "__main__.py")) if Path(word).is_dir() else word
            return (interpreter, "script", script) if Path(script).is_file() else (interpreter, "", "")
    return interpreter, "", ""


def _shebang(word: str) -> bytes:
    with suppress(OSError, ValueError):
        if Path(word).is_file():
            with Path(word).open("rb") as file:
                line = file.readline(512)
            return line if line.startswith(b"#!") else b""
    return b""


def _is_script(word: str) -> bool:
    with suppress(OSError):
        return bool(_shebang(word)) or (word.lower().endswith(_SCRIPTS) and Path(word).is_file())
    return False


def _interpreter_of(script: str) -> str:
    return _python_call(os.fsdecode(_shebang(script)[2:]).split())[0]


def _add_imports(code: Code, interpreter: str, how: str, target: str, folders: list[str]) -> None:
    command = [shutil.which(interpreter) or sys.executable, local_imports.__file__, how, target, *folders]
    try:
        found = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_SECONDS_TO_FIND_IMPORTS
        )
        last_line = found.stdout.strip().rpartition(b"\n")[2]
        code.add_sources(*msgspec.json.decode(last_line, type=tuple[dict[str, str], list[str]]))
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError):
        code.unpinned.append("the command's Python could not list its imports")


def code_of_functions(functions: Iterable[Callable[..., object]]) -> Code:
    """Each one's own source, which tells it from its neighbours, and its module with what that imports."""
    code, sources = Code(), local_imports.Sources([])
    for function in functions:
        with suppress(OSError, TypeError):
            code.digests[function.__qualname__] = digest_of(inspect.getsource(function).encode())
        module = sys.modules.get(getattr(function, "__module__", None) or "")
        path, spec = getattr(module, "__file__", None), getattr(module, "__spec__", None)
        if not path or not Path(path).is_file():
            code.unpinned.append(f"{function.__qualname__} has no module on disk, so what it calls is not followed")
        else:
            sources.add_script(Path(path), spec.parent if spec else "")
    code.add_sources(sources.files, sources.unpinned)
    return code
