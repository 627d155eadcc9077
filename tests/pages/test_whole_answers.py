"""Every page, and the report, shows each note and flag of each answer that it took from the library."""

import html
import re
import shutil
import sys
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlencode

import pytest

from ledger import Answer, Ledger
from ledger.pages import Report
from ledger.pages.model import Cell, Panel, Table, flag_badges
from ledger.studies import register_study
from ledger.web.explorer import Explorer
from tests.benchmarks.support import scored
from tests.pages.test_pages import whole_page
from tests.support import outcome, run
from tests.web.servers import reading

# Every page is tried as it opens, and at an earlier moment. These choices reach the panels that need one.
CHOICES = {
    "forecasts": ["task=flu&baseline=baseline", "where=model=nobody"],
    "benchmarks": ["ref=example/small", "ref=a&task=t", "where=task=nothing"],
    "behaviour": ["window=7d"],
    "changes": ["task=flu&from=2026-02-20&as_of=2026-02-26"],
    "records": ["type=result", "type=contrast", "where=location=nowhere"],
    "studies": ["where=kind=attack"],
    "lineage": ["id=north-0214"],
}
# What these read is not drawn as an answer.
NOT_DRAWN = {
    "ledger.pages.forecasts.ranks": "one rank from each of many moments, which links to that moment's leaderboard",
    "ledger.pages.contrasts._why_none": "counts the rows that a filter hides",
    "ledger.pages.runs._subjects": "decides whether a report has the section",
    "ledger.web.explorer._part_menus": "finds the menus of a part that failed",
}
# The page keeps only some of an answer's rows for these, and so only their flags.
NARROWING = ("protocol=", "suite=")


def callers(frame):
    """The package's functions that led to a frame, the nearest first. Decorators are passed over."""
    while frame := frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("ledger.") and module != "ledger.options":
            yield f"{module}.{frame.f_code.co_name}"


def forget():
    """What a page remembers, it would not read again."""
    for module in [module for name, module in sys.modules.items() if name.startswith("ledger.pages.")]:
        for remembered in filter(lambda each: hasattr(each, "cache_key"), vars(module).values()):
            remembered.cache_clear()


@contextmanager
def overheard():
    """What the library returns to the pages, with the functions that asked. No list of reads has to be kept."""
    answers = []

    def listen(frame, event, value):
        if event != "return" or not frame.f_globals.get("__name__", "").startswith("ledger."):
            return
        if not hasattr(type(value), "notes") and not hasattr(type(value), "answer"):
            return
        asked_by = list(callers(frame))
        if asked_by and asked_by[0].startswith("ledger.pages.") and not isinstance(value, Panel):
            answers.append((getattr(value, "answer", value), asked_by))

    @contextmanager
    def listening():
        forget()
        sys.setprofile(listen)
        try:
            yield
        finally:
            sys.setprofile(None)

    # A server draws pages in pooled threads. One may be older than this test, and so miss `threading.setprofile`.
    with patch.object(Explorer, "_page", listening()(Explorer._page)), listening():
        yield answers


def plain(text):
    return " ".join(text.replace("`", "").split())


def dropped(answers, page, *, every_row=True):
    shown = plain(html.unescape(re.sub("<[^>]*>", "", page)))
    missing = set()
    for answer, asked_by in answers:
        if NOT_DRAWN.keys() & asked_by or callable(answer.notes):
            continue
        rows = answer.rows() if every_row and isinstance(answer, Answer) else []
        flags = [badge.text for row in rows for badge in flag_badges(row.get("flags"))]
        missing |= {(asked_by[0], said) for said in (*answer.notes, *flags) if plain(said) not in shown}
    return missing


@pytest.fixture(scope="module")
def flawed_db(demo_db, tmp_path_factory):
    """The demo, with more to warn of: weak clocks, and results that are small, unpaired and without spread."""
    path = shutil.copy(demo_db, tmp_path_factory.mktemp("flawed") / "flawed.db")
    with Ledger(path) as book:
        register_study(book, {"name": "claim", "model": "b", "ref": "a", "tasks": ["t"], "metric": "acc"})
        for model, right, n in (("a", 0, 6), ("b", 6, 6), ("c", 3, 8)):
            scored(book, model, right, n)
        book.append(outcome(5, "2026-02-21", at="2026-02-19", basis="assumed"))
    run("compare", path, "--ref", "a", "--where", "task=t", "--record")
    return path


def other_choices(page):
    """The last option of each menu, so that a new panel behind a menu is tried too."""
    for name, options in re.findall(r'<select [^>]*name="(\w+)">(.*?)</select>', page, re.DOTALL):
        yield urlencode({name: html.unescape(re.findall('value="([^"]*)"', options)[-1])})


@pytest.mark.slow
@pytest.mark.parametrize("page", list(Explorer(None).pages))
def test_a_page_shows_every_note_and_flag_of_what_it_read(flawed_db, page):
    heard, missing = 0, {}
    with overheard() as answers, reading(flawed_db) as client:
        menus = other_choices(whole_page(client, page))
        for choice in ("", "as_of=2026-02-20", *CHOICES.get(page, ()), *menus):
            answers.clear()
            shown = whole_page(client, f"{page}?{choice}")
            missing[choice] = dropped(answers, shown, every_row=not choice.startswith(NARROWING))
            heard += len(answers)
    assert heard
    assert not {choice: said for choice, said in missing.items() if said}


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [{}, {"baseline": "baseline", "ref": "example/small"}])
def test_the_report_shows_every_note_and_flag_of_what_it_read(flawed_db, chosen):
    with Ledger(flawed_db) as book:
        with overheard() as answers:
            report = Report(book.view(), **chosen)
        assert any(answer.notes for answer, _ in answers)
        assert not dropped(answers, report.html("All"))


def test_a_page_that_dropped_them_would_be_caught(demo_db, monkeypatch):
    monkeypatch.setattr(Panel, "showing", lambda panel, *answers: panel)
    with overheard() as answers, reading(demo_db) as client:
        page = whole_page(client, "records?where=location=nowhere")
    assert dropped(answers, page)


def test_a_flag_that_no_cell_in_sight_has_becomes_a_note():
    rows = [{"flags": "small_sample,unpaired:3"}, {"flags": "small_sample"}, {"flags": None}]
    answer = Answer(rows, None, ["Two were left out"])
    table = Table(["Flags"], [[Cell(badges=flag_badges("unpaired:3"))]])
    panel = Panel(title="", table=table, notes=["Its own"]).showing(answer)
    assert panel.notes == [
        "Two were left out",
        "Flags, with the number of rows that have each: small sample (2).",
        "Its own",
    ]
    folded_under_a_chart = Panel(title="", table=table, chart={"mark": "point"}).showing(answer)
    assert "unpaired 3 (1)" in folded_under_a_chart.notes[-1]
