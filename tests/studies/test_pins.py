"""Changed code is another run."""

import importlib
import sys
from pathlib import Path

import pytest

from ledger import Conflict, Unavailable
from ledger.studies import report_text, run_study, study_report
from ledger.studies.running.subjects import CommandSubject, FunctionSubject
from tests.studies import toy
from tests.support import real_clock

FILES = {
    "main.py": "import json, pytest, ledger.studies\nfrom kit_a import near\ndef answer(request): import space.deep",
    "kit_a/__init__.py": "",
    "kit_a/__main__.py": "from . import near",
    "kit_a/near.py": "from .inner.far import thing",
    "kit_a/inner/__init__.py": "",
    "kit_a/inner/far.py": "import importlib\nfrom .. import near\nthing = lambda: importlib.import_module('by_name')",
    "kit_a/unused.py": "",
    "by_name.py": "",
    "space/deep.py": "",
}
PACKAGE = {"kit_a/__init__.py", "kit_a/near.py", "kit_a/inner/__init__.py", "kit_a/inner/far.py", "by_name.py"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("words", "own"),
    [
        ([sys.executable, "-u", "main.py"], {"main.py", "space/deep.py"}),
        (["env", "A=1", sys.executable, "-W", "ignore", "-um", "main"], {"main.py", "space/deep.py"}),
        ([sys.executable, "-mkit_a"], {"kit_a/__main__.py"}),
        ([sys.executable, "-c", "import kit_a.near"], {"-c"}),
    ],
)
def test_a_commands_local_imports_are_followed(words, own):
    code = CommandSubject(words).identity.code
    assert (set(code.digests), code.unpinned) == (PACKAGE | own, [])


def test_a_functions_module_and_its_imports_are_pinned(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    before = set(sys.modules)
    code = FunctionSubject(importlib.import_module("main").answer).identity.code
    for name in set(sys.modules) - before:
        del sys.modules[name]
    assert set(code.digests) == PACKAGE | {"answer", "main.py", "space/deep.py"}


def test_a_folder_that_a_script_adds_to_its_path_is_searched():
    Path("s.py").write_text(
        "import sys, pathlib\nsys.path.append(str(pathlib.Path(__file__).parent / 'space'))\nimport deep"
    )
    assert set(CommandSubject([sys.executable, "s.py"]).identity.code.digests) == {"s.py", "deep.py"}


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("import nowhere", "nowhere, which was not found"),
        ("__import__(input())", "as it runs"),
        ("(", "cannot be parsed"),
    ],
)
def test_what_cannot_be_followed_is_named(source, why):
    Path("s.py").write_text(source)
    assert why in CommandSubject([sys.executable, "s.py"]).identity.code.unpinned[0]


def test_unpinned_code_is_in_the_report_and_listed_paths_start_a_new_run(book):
    def planned():
        return run_study(book, toy.NAME, ["true"], manifest={"code": ["kit_a"]}, dry_run=True).run

    toy.registered(book, matrix=toy.TINY)
    toy.run(book, ["true"], manifest={"code": ["kit_a"]}, limit=1)
    assert "not all pinned: what true loads" in report_text(study_report(book.view()), markdown=False)
    assert planned() == 1
    Path("kit_a/unused.py").write_text("edited = True")
    assert planned() == 2
    with pytest.raises(Unavailable, match="code: absent"):
        run_study(book, toy.NAME, ["true"], manifest={"code": ["absent"]})


@real_clock
def test_an_edit_during_a_run_stops_it(book):
    toy.registered(book, matrix=toy.TINY)
    Path("s.sh").write_text("echo '{\"score\": 1}'; echo '#' >> by_name.py")
    with pytest.raises(Conflict, match=r"by_name\.py changed during run 1"):
        run_study(book, toy.NAME, ["sh", "s.sh"], manifest={"code": ["by_name.py"]})
    assert not book.view().state("trial_result")
