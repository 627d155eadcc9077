"""The leaderboard for people: in the terminal, in Markdown and in LaTeX. All figures are synthetic."""

import re
import shutil
import subprocess

import pytest
from rich.cells import cell_len

from tests.benchmarks.support import result
from tests.support import run


def exported(db, format):
    run("export", db, format, db.with_name(format))
    return db.with_name(format).read_text()


@pytest.mark.parametrize("width", [60, 80, 120, None])
def test_many_models_fit_the_terminal_and_no_figure_is_dropped(book, db, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width or ""))
    cells = [(f"模型/{'long-' * model}{model}", f"task_{task}" * 4) for model in range(20) for task in range(8)]
    cells = [*cells[3:], ("alone", "own"), *((model, f"of two {at}") for model in "pq" for at in range(6))]
    book.append([result(1000 + at, model, task=task, stderr=0.5) for at, (model, task) in enumerate(cells)])
    printed = run("leaderboard", db).stdout
    assert max(map(cell_len, printed.splitlines())) <= (width or 120)
    values = re.findall(r"\b(1\d{3})[*†]?(?= |$)", printed, re.MULTILINE)
    assert sorted(map(int, values)) == list(range(1000, 1000 + len(cells)))


def test_a_vast_leaderboard_stops_on_screen_and_is_whole_in_a_file(book, db, monkeypatch):
    monkeypatch.setattr("ledger.cli.commands.benchmarks._MOST_ROWS_SHOWN", 6)
    book.append([result(0.5, model) for model in "abcdef"] + [result(0.25, model, task="u") for model in "abcde"])
    printed = run("leaderboard", db).stdout
    assert (printed.count("0.5"), printed.count("0.25")) == (6, 0)
    assert "Not shown: 1 more table" in printed
    run("leaderboard", db, "--format", "table", "-o", db.with_name("all.txt"))
    assert db.with_name("all.txt").read_text().count("0.25") == 5


def test_rows_go_by_mean_rank_and_a_failure_or_unknown_direction_ranks_nothing(book, db):
    scores = {"a": (0.1, 0.2), "b": (0.9, 0.8), "c": (0.8, 0.9), "d": (0.5, 0.5), "e": (0.05, None)}
    for model, (first, second) in scores.items():
        state = "ok" if second else "failed"
        book.append(
            [result(first, model), result(second, model, task="u", state=state), result(-first, model, metric="x")]
        )
    rows = [line.split()[:3] for line in run("leaderboard", db).stdout.splitlines() if re.match(r" +\d? +\w ", line)]
    assert rows == [["1", "b", "1.5"], ["1", "c", "1.5"], ["3", "d", "3"], ["4", "a", "4"], ["e", "0.05?", "-0.05"]]


def test_markdown_and_latex_mark_the_best_and_its_ties_and_say_what_that_means(book, db):
    book.append([result(0.6, "a", stderr=0.03), result(0.55, "b", stderr=0.04), result(0.2, "c", stderr=0.04)])
    markdown, latex = exported(db, "markdown"), exported(db, "latex")
    cells = markdown.splitlines()[2].split(" | ")[2:]
    assert [cell.split()[0] for cell in cells] == [r"**0.6\*", "0.55†", "0.2"]
    assert r"\textbf{0.6{*}" in latex
    assert r"0.55\dag{}" in latex
    assert "† cannot be told from the best" in markdown
    assert r"\dag{} cannot be told from the best" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_hostile_names(book, db, tmp_path):
    names = [r"\input{x}\fi", "a&b%c#d$e_f^g~h", "[1]*}", "模型 🤗 Þ«ł»", "é--\x07^^M", "rank", "\\"]
    book.append([result(at / 10, model, task=task, stderr=0.1) for at, model in enumerate(names) for task in names])
    exported(db, "latex")
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{./latex}\end{document}")
    (tmp_path / "latex").rename(tmp_path / "latex.tex")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, input=b"", capture_output=True)
    assert done.returncode == 0, done.stdout[-600:]
