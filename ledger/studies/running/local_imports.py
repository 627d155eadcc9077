"""The source files that a Python program loads, found without running any of them.

The subject's own interpreter runs this file, since only it knows where its imports lead. So it uses the standard
library alone, and no recent syntax.
"""

from __future__ import annotations

import ast
import json
import sys
import sysconfig
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_INSTALLED = {"site-packages", "dist-packages"}
_IMPORTERS = ("import_module", "__import__")
_LOADERS = ("spec_from_file_location", "run_path", "run_module", "SourceFileLoader")


class Sources:
    """`files` gives each file's name by its path, and `unpinned` says what could not be followed."""

    def __init__(self, folders: list[str]) -> None:
        self.files: dict[str, str] = {}
        self.unpinned: list[str] = []
        self._folders = [*folders, *sys.path]
        self._own: set[str] = set()
        self._waiting: list[tuple[Path, str, str]] = []

    def add_script(self, path: Path, package: str = "") -> None:
        """A file, which may be a module of `package`. The subject's own package is followed even if it is installed."""
        above = package.split(".") if package else []
        self._own.update(above[:1])
        self._folders.insert(0, str(path.resolve().parents[len(above)]))
        self._add_file(path, "/".join([*above, path.name]), package)
        self._import(package)
        self._follow()
        if path.parent == Path(sysconfig.get_path("scripts")):
            self.unpinned.append(f"the installed package behind {path.name} is not followed")

    def add_main(self, name: str) -> None:
        """What `python -m` runs."""
        self._own.add(name.partition(".")[0])
        if not self._import(name):
            self.unpinned.append(f"the module {name} was not found")
        self._import(f"{name}.__main__")
        self._follow()

    def add_text(self, source: str) -> None:
        self._read(source.encode(), "the command", Path(), "")
        self._follow()

    def _add_file(self, path: Path, name: str, package: str) -> None:
        if str(path.resolve()) not in self.files:
            self.files[str(path.resolve())] = name
            self._waiting.append((path, name, package))

    def _follow(self) -> None:
        while self._waiting:
            path, name, package = self._waiting.pop()
            if path.suffix not in (".so", ".pyd", ".pyc"):
                self._read(path.read_bytes(), name, path.resolve().parent, package)

    def _read(self, source: bytes, name: str, folder: Path, package: str) -> None:
        try:
            nodes = list(ast.walk(ast.parse(source)))
        except (SyntaxError, ValueError):
            self.unpinned.append(f"{name} cannot be parsed, so its imports are not followed")
            return
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        for call in calls:
            if ast.unparse(call.func) in ("sys.path.insert", "sys.path.append"):
                self._extend_path(call, folder)
        wanted: list[tuple[ast.AST, str]] = []
        for call in calls:
            function, first = ast.unparse(call.func).rpartition(".")[2], call.args[0] if call.args else None
            if function in _IMPORTERS and isinstance(first, ast.Constant):
                wanted.append((call, str(first.value)))
            elif function in _IMPORTERS + _LOADERS:
                self.unpinned.append(f"{name} chooses code to load as it runs")
        for node in nodes:
            if isinstance(node, ast.Import):
                wanted += [(node, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                wanted += [(node, module) for module in _modules_of(node, package)]
        optional = {inner for node in nodes if isinstance(node, ast.Try) for inner in ast.walk(node)}
        for node, module in wanted:
            top = module.partition(".")[0]
            is_standard = top in getattr(sys, "stdlib_module_names", ())
            if not self._import(module) and not self._import(top) and not is_standard and node not in optional:
                self.unpinned.append(f"{name} imports {top or module}, which was not found")

    def _extend_path(self, call: ast.Call, folder: Path) -> None:
        """The usual additions are a folder beside the file or above it. Their words are enough to find it."""
        words = [node.value for node in ast.walk(call) if isinstance(node, ast.Constant)]
        parts = [word for word in words if isinstance(word, str)]
        self._folders += [str(base.joinpath(*parts)) for base in (folder, folder.parent, Path.cwd())]

    def _import(self, module: str) -> bool:
        """Add the module and the packages above it, and say whether it exists."""
        parts, folders = module.split("."), None
        for depth in range(1, len(parts) + 1):
            name = ".".join(parts[:depth])
            spec = self._find_top(name) if folders is None else PathFinder.find_spec(parts[depth - 1], folders)
            if spec is None:
                return False
            folders = list(spec.submodule_search_locations or ())
            path = Path(spec.origin or "")
            if spec.origin and not self._is_local(parts[0], path):
                return True
            if path.is_file():
                above = parts[: depth if folders else depth - 1]
                self._add_file(path, "/".join([*above, path.name]), ".".join(above))
            elif spec.origin:
                self.unpinned.append(f"{name} is not in a file of its own")
        return True

    def _find_top(self, name: str) -> ModuleSpec | None:
        """The other finders know built-in modules and editable installs."""
        for finder in sys.meta_path if name else ():
            with suppress(ImportError, AttributeError):
                spec = finder.find_spec(name, self._folders if finder is PathFinder else None)
                if spec:
                    return spec
        return None

    def _is_local(self, package: str, path: Path) -> bool:
        if str(path) in ("built-in", "frozen"):
            return False
        if package in self._own:
            return True
        is_ledger = package == "ledger" and (path.parent / "studies").is_dir()
        is_standard = Path(sysconfig.get_path("stdlib")) in path.parents
        return not (is_ledger or is_standard or _INSTALLED & set(path.parts))


def _modules_of(node: ast.ImportFrom, package: str) -> list[str]:
    """Each name after `import` may be a module too."""
    above = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
    base = ".".join(filter(None, [*above, node.module]))
    return [base, *(f"{base}.{alias.name}" for alias in node.names)]


if __name__ == "__main__":
    how, target, *extra_folders = sys.argv[1:]
    # This file's folder is no part of the subject's path.
    sys.path[:] = [each for each in sys.path if Path(each).resolve() != Path(__file__).resolve().parent]
    found = Sources(extra_folders if how == "script" else [str(Path.cwd()), *extra_folders])
    if how == "script":
        found.add_script(Path(target))
    elif how == "-m":
        found.add_main(target)
    else:
        found.add_text(target)
    print(json.dumps([found.files, found.unpinned]))
