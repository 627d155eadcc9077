"""The pages say who did what, which subject and moment they show, and how to get out of an error."""

import html
import re
import sqlite3

import pytest

from ledger import BadUsage, Ledger, Remote
from ledger.asof import parse_where
from ledger.core import withdrawn_slice
from ledger.core.state_answer import State
from ledger.pages import Report
from tests.pages.test_pages import whole_page
from tests.support import outcome, run, run_rows
from tests.web.servers import client, reading, server_process

WINDOW = {"type": "window", "model": "m", "start": "2026-01-01", "end": "2026-01-02", "basis": "observed"}


def rows_in(page):
    rows = re.findall("<tr>(.*?)</tr>", page, re.DOTALL)
    return [" ".join(html.unescape(re.sub("<[^>]*>", " ", row)).split()) for row in rows]


def link_in(page, label):
    return html.unescape(re.search(f'href="([^"]*)"[^>]*>{re.escape(label)}<', page)[1])


def test_a_void_version_shows_its_writer_and_its_voider_apart(db):
    long_reason = "because " * 60 + "the end"
    with Ledger(db, actor="ada") as book:
        book.append(outcome(1, at="2026-01-02", id="o1", issued_at="2026-01-01T08:00:00Z", origin="archived_receipt"))
        book.amend("o1", id="o2", value=2, code="unit-error", reason=long_reason)
    with Ledger(db, actor="bob") as book:
        book.retract("o2", void=True, reason="the wrong file")
    with reading(db) as server:
        rows = rows_in(whole_page(server, "lineage?id=o1"))
    first, amended, voided = (row for row in rows if re.match(r"o\d event", row))
    assert "2026-01-01 08:00" in first and "archived receipt" in first
    assert all(said in amended for said in ("ada", "unit-error", long_reason))
    assert "bob" not in amended and "the wrong file" not in amended
    assert "the wrong file bob" in voided and "ada" not in voided


@pytest.fixture
def windows(book, db):
    made = [("rain", "mae", 11, "01-03"), ("rain", "rmse", 22, "01-03"), ("snow", "mae", 33, "02-01")]
    book.append([WINDOW | {"task": t, "metric": m, "value": v, "available_at": f"2026-{day}"} for t, m, v, day in made])
    with reading(db) as server:
        yield server


@pytest.mark.parametrize(
    ("query", "figures"),
    [
        ("where=task=snow", {"33"}),
        ("where=metric=rmse", {"22"}),
        ("task=rain&where=task=snow", {"33"}),
        ("where=task=snow&where=metric=rmse", set()),
    ],
)
def test_behaviour_shows_only_what_its_filter_keeps(windows, query, figures):
    shown = " ".join(rows_in(whole_page(windows, f"behaviour?{query}"))).split()
    assert {"11", "22", "33"}.intersection(shown) == figures


def test_a_choice_that_cannot_be_shown_is_not_swapped_in_silence(demo):
    assert 'class="notice" role' not in whole_page(demo, "forecasts?task=flu&model=rising")
    for address in ("forecasts?task=flu&model=gone", "forecasts?task=gone", "studies?study=gone"):
        assert re.search('class="notice"[^<]*no “gone”[^<]*This is “', whole_page(demo, address)), address


def test_an_earlier_position_is_never_called_everything_or_now(demo, demo_db):
    with Ledger(demo_db) as book:
        report = Report(book.view("2026-02-20", known_at=19), later_outcomes=True).html("Then")
        assert "by event 19" in book.view(known_at=19).receipt.meaning
        assert book.view().receipt.meaning == "everything that this ledger had received"
    command = run("state", demo_db, "outcome", "--known-at", 19).output
    pages = [whole_page(demo, f"forecasts?task=flu&known_at=19{more}") for more in ("", "&as_of=2026-02-20")]
    for said in (command, report, *pages):
        assert "by event 19" in said
        assert "verything that this ledger" not in said and "known now" not in said


def test_an_exported_chart_names_its_subject_and_moment(demo_db):
    with Ledger(demo_db) as book:
        charts = Report(book.view("2026-02-20"), where={"task": "flu"}).charts()
    for drawing in charts.values():
        assert "flu (quantile)" in drawing and "could be known at 2026-02-20" in drawing


def test_records_name_their_provider_and_find_what_was_withdrawn(book, db, monkeypatch):
    book.append([outcome(at, f"w{at}", at="2026-01-01", id=f"o{at}", provider=f"lab-{at}") for at in (1, 2, 3)])
    book.retract("o2", id="gone", reason="counted twice", available_at="2026-02-01", basis="observed")
    book.retract("o3", void=True, reason="a slip")
    with reading(db) as server:
        assert "lab-1" in rows_in(whole_page(server, "records"))[1]
        _, retracted = rows_in(whole_page(server, "records?where=week=w2"))
        assert all(said in retracted for said in ("gone", "retracted", "lab-2", "counted twice"))
        assert "o3 void" in rows_in(whole_page(server, "records?where=week=w3"))[1]
        assert "counted twice" not in whole_page(server, "records?as_of=2026-01-15")
    monkeypatch.setattr(State, "has_few_facts", False)
    for as_of, ids in ((None, ["gone"]), ("2026-01-15", [])):
        assert [row["id"] for row in withdrawn_slice(book.view(as_of), "outcome", {}, 9).rows] == ids


@pytest.fixture
def numbered(book, db):
    places = {"06": 1247, "01": 1, "247": 247, "100": 5}
    book.append([outcome(value) | {"case": {"location": place}} for place, value in places.items()])
    return db


@pytest.mark.parametrize(
    ("clause", "values"),
    [
        ("location = 06", {1247}),
        ("location=06, 01", {1247, 1}),
        ("location != 06 , 01", {247, 5}),
        ("location=100,247", {5, 247}),
        ("value=1247", {1247}),
        ("value=1, 247", {1, 247}),
        ("value=1,5", {1, 5}),
    ],
)
def test_a_filter_gives_the_rows_that_were_meant(numbered, clause, values):
    assert {row["value"] for row in run_rows("state", numbered, "outcome", "--where", clause)} == values


def test_a_comma_that_may_group_thousands_is_refused_on_every_face(numbered, book):
    for clause in ("value=1,247", "value!=1,247", "value=5, 1,247.5"):
        assert "two ways" in run("state", numbered, "outcome", "--where", clause, status=2).stderr
    with pytest.raises(BadUsage, match="'1247' or '1, 247'"):
        book.view().timeline("outcome").current(["value"], parse_where(["value=1,247"]))
    with pytest.raises(BadUsage, match="two ways"):
        book.view().state("outcome", value="1,247").rows()
    with reading(numbered) as server, Remote(str(server.base_url)) as remote:
        assert server.get("/api/v1/state?type=outcome&where=value=1,247").status_code == 400
        page = whole_page(server, "records?where=value=1,247")
        assert "two ways" in page and "<table" not in page
        assert {row["value"] for row in remote.read("state", type="outcome", where={"value": [1, 247]})} == {1, 247}


def damage(db, position):
    with sqlite3.connect(db) as file:
        for (trigger,) in file.execute("SELECT name FROM sqlite_schema WHERE type = 'trigger'").fetchall():
            file.execute(f"DROP TRIGGER {trigger}")
        file.execute("UPDATE events SET body = '{broken' WHERE position = ?", (position,))
    file.close()


@pytest.mark.parametrize("position", [1, 2, 3])
def test_the_overview_says_where_an_unreadable_event_is(db, position):
    with Ledger(db) as book:
        book.append([outcome(1), outcome(2, "w2")])
    damage(db, position)
    with reading(db) as server:
        page = server.get("/").text
        assert f"position {position}:" in page + server.get("/?part=verification").text
        assert "Verification" in page or 'data-slow="verification"' in page


@pytest.mark.slow
def test_serve_starts_on_a_ledger_with_an_unreadable_event(demo_copy):
    damage(demo_copy, 7)
    with server_process(demo_copy) as (_, url), client(url) as server:
        assert "position 7:" in whole_page(server, "")


def test_choices_are_kept_from_page_to_page(demo):
    page = demo.get("/forecasts?task=flu&baseline=baseline&where=location=north").text
    assert link_in(page, "Changes") == "changes?task=flu&baseline=baseline&where=location%3Dnorth"
    for label in ("rising", "Overview", "Studies", "Forecasts"):
        page = demo.get(f"/{link_in(page, label)}").text
        assert "cannot be shown" not in page, label
    assert 'value="baseline" selected' in page


@pytest.mark.parametrize(
    ("query", "menu"),
    [("forecasts?task=flu&baseline=nobody", "baseline"), ("forecasts?task=flu&last_rounds=few", "task")],
)
def test_an_error_keeps_the_menus_and_offers_a_way_out(demo, query, menu):
    page = demo.get(f"/{query}").text
    assert 'role="alert">' in page.partition("<main")[2]
    assert f'id="pick-{menu}"' in page
    mended = whole_page(demo, link_in(page, f"Without {query.rpartition('&')[2]}"))
    assert "cannot be shown" not in mended and 'value="flu" selected' in mended


def test_the_boxes_take_the_times_and_positions_that_the_pages_print(book, db):
    book.append(outcome(7, at="2026-01-02T10:00:00.25Z", id="o1"))
    book.append([outcome(8, f"w{at}") for at in range(2, 1002)])
    with reading(db) as server:
        [time] = re.findall(r"2026-01-02 10:00\S*", rows_in(whole_page(server, "lineage?id=o1"))[1])[:1]
        assert "o1" in whole_page(server, f"records?as_of={time}")
        for typed in ("1,002", "event 1,002", "event 1,002, 2026-01-02 10:00", "position 1002", "Latest"):
            assert "position 1002," in whole_page(server, f"records?known_at={typed}")
