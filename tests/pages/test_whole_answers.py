"""Every page, and the report, shows each note and flag of each answer that it took from the library."""

import html
import re
import sys
import threading
from contextlib import contextmanager

import pytest

from ledger import Answer, Ledger
from ledger.pages import Report
from ledger.pages.model import Cell, Panel, Table, flag_badges
from ledger.web.explorer import Explorer
from tests.pages.test_pages import whole_page
from tests.web.servers import reading

# Every page is tried as it opens, and at an earlier moment. These choices reach the panels that need one.
CHOICES = {
    "forecasts": ["task=flu&baseline=baseline", "where=model=nobody"],
    "benchmarks": ["ref=example/small", "where=task=nothing"],
    "behaviour": ["window=7d"],
    "changes": ["task=flu&from=2026-02-20&as_of=2026-02-26"],
    "records": ["type=result", "type=contrast", "where=location=nowhere"],
    "lineage": ["id=north-0214"],
}
# It draws one rank from each of many moments, and each links to that moment's whole leaderboard.
SUMMARIES_OF_OTHER_MOMENTS = {"ledger.pages.forecasts.ranks"}


def callers(frame):
    """The package's functions that led to a frame, the nearest first. Decorators are passed over."""
    while frame := frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("ledger.") and module != "ledger.options":
            yield f"{module}.{frame.f_code.co_name}"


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

    # What a page remembers, it would not read again.
    for module in [module for name, module in sys.modules.items() if name.startswith("ledger.pages.")]:
        for remembered in filter(lambda each: hasattr(each, "cache_key"), vars(module).values()):
            remembered.cache_clear()
    threading.setprofile(listen)
    sys.setprofile(listen)
    try:
        yield answers
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def plain(text):
    return " ".join(text.replace("`", "").split())


def dropped(answers, page):
    shown = plain(html.unescape(re.sub("<[^>]*>", "", page)))
    missing = set()
    for answer, asked_by in answers:
        if SUMMARIES_OF_OTHER_MOMENTS.intersection(asked_by) or callable(answer.notes):
            continue
        rows = answer.rows() if isinstance(answer, Answer) else []
        flags = [badge.text for row in rows for badge in flag_badges(row.get("flags"))]
        missing |= {(asked_by[0], said) for said in (*answer.notes, *flags) if plain(said) not in shown}
    return missing


def addresses():
    for page in Explorer(None).pages:
        for choice in ("", "as_of=2026-02-20", *CHOICES.get(page, ())):
            yield f"{page}?{choice}"


@pytest.mark.slow
@pytest.mark.parametrize("address", addresses())
def test_a_page_shows_every_note_and_flag_of_what_it_read(demo_db, address):
    with overheard() as answers, reading(demo_db) as client:
        page = whole_page(client, address)
    assert not dropped(answers, page)


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [{}, {"baseline": "baseline", "ref": "example/small"}])
def test_the_report_shows_every_note_and_flag_of_what_it_read(demo_db, chosen):
    with Ledger(demo_db) as book:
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
