"""Every example in the manual runs, and prints what the manual says it does."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.support import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(console|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run_console(block):
    for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *expected = example.splitlines()
        command, _, status = command.partition("  # exits ")
        words = shlex.split(command)
        if words[0] == "ledger" and not {"|", ">", "&&"} & set(words) and "$(" not in command and "*" not in command:
            printed = run(*words[1:], status=int(status or 0)).output
        else:
            done = subprocess.run(
                command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
            )
            assert done.returncode == int(status or 0), done.stdout
            printed = done.stdout
        for line in expected:
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("…"))
            assert any(re.search(pattern, " ".join(shown.split())) for shown in printed.splitlines()), (
                f"{command}\n{printed}"
            )


def run_page(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {"__name__": "example"}
    for language, block in blocks(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        else:
            run_console(block)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
@pytest.mark.usefixtures("scripts_on_path")
def test_examples(page, tmp_path, monkeypatch):
    # The README's examples follow the whole demo, so they must not clash with what it writes.
    options = [] if page.name == "README.md" else ["--files-only"]
    run("demo", tmp_path / "examples", *options)
    run_page(page, tmp_path / "examples", monkeypatch)


@pytest.mark.slow
@pytest.mark.usefixtures("scripts_on_path")
def test_the_first_releases_examples_still_run(first_release, tmp_path, monkeypatch):
    pages = [first_release / "README.md", *sorted((first_release / "docs").glob("*.md"))]
    assert sum(bool(blocks(page)) for page in pages) > 10
    for page in pages:
        run_page(page, shutil.copytree(first_release / "ledger" / "demo" / "data", tmp_path / page.stem), monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_ci_runs_the_readmes_test_command():
    [command] = [line for line in (ROOT / "README.md").read_text().splitlines() if "bin/pytest" in line]
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()


def test_the_demo_tells_its_story_and_overwrites_nothing(tmp_path):
    printed = run("demo", tmp_path / "tour").stdout
    leaders = re.findall(r"\$ ledger score evals.db.*--baseline baseline\n.*\n.*\n(\w+)", printed)
    assert leaders == ["falling", "rising"]
    assert "synthetic" in printed
    run("demo", tmp_path / "tour", status=3)
