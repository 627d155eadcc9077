"""What the pages say, with no browser."""

import html
import re
import sqlite3
from collections import Counter
from itertools import pairwise

import pytest

from ledger import Ledger, diff
from ledger.pages import behaviour, changes, fans, forecasts, revisions
from ledger.pages.model import Choice
from tests.support import outcome, prediction
from tests.web.servers import reading

PAGES = ("", "forecasts", "benchmarks", "behaviour", "studies", "changes", "records", "lineage")


def whole_page(client, address):
    """A page, and then its slow parts."""
    response = client.get(f"/{address}")
    assert response.status_code == 200, address
    parts = re.findall(r'data-slow="(\w+)"', response.text)
    return response.text + "".join(
        client.get(f"/{address}{'&' if '?' in address else '?'}part={part}").text for part in parts
    )


def texts(panel):
    return [[cell.text or " ".join(badge.text for badge in cell.badges) for cell in row] for row in panel.table.rows]


@pytest.mark.parametrize(
    "view", ["", "as_of=2026-02-20", "as_of=2001-01-01", "known_at=1", "known_at=0", "known_at=25"]
)
def test_every_page_stands_at_every_moment(demo, view):
    for page in (*PAGES, "behaviour?window=7d"):
        shown = whole_page(demo, f"{page}{'&' if '?' in page else '?'}{view}")
        assert "cannot be shown" not in shown, page
        assert "<table" in shown or 'class="empty"' in shown, page


def test_every_link_keeps_the_view_and_leads_to_records(demo):
    pages = [whole_page(demo, f"{page}?trust=assumed") for page in (*PAGES[:-1], "behaviour")]
    links = {
        html.unescape(link) for page in pages for link in re.findall(r'<a href="((?:records|lineage)[^"]*)"', page)
    }
    assert len(links) > 40
    for link in links:
        shown = demo.get(f"/{link}").text
        assert "trust=assumed" in link
        assert "<table" in shown and "cannot be shown" not in shown, link


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("/forecasts?as_of=soon", 400, "is not a time"),
        ("/forecasts?asof=2026-01-01", 400, "is not a parameter"),
        ("/forecasts?where=place=north", 200, "has no field"),
        ("/lineage?id=absent", 200, "no version has the id"),
        ("/absent", 404, "nothing has this address"),
    ],
)
def test_an_error_is_a_page_that_says_why(demo, address, status, said):
    response = demo.get(address)
    assert response.status_code == status
    assert re.search(f'role="alert">[^<]*{said}', response.text)


def test_a_lineage_holds_back_what_came_later_and_offers_it(demo):
    later = demo.get("/api/v1/lineage?id=north-0214").json()["rows"][-1]["id"]
    shown = demo.get(f"/lineage?id={later}&as_of=2026-02-20").text
    assert "→ 426" not in shown
    assert "late reports" not in shown
    [link] = re.findall(r'href="([^"]*)">See it as known now', shown)
    assert "60 → 426" in demo.get(f"/{html.unescape(link)}").text


def test_a_page_of_the_past_names_nothing_later_unless_it_was_picked(book, db):
    window = {"type": "window", "model": "m", "metric": "mae", "value": 1, "start": "2026-01-01", "end": "2026-01-02"}
    quantiles = {"0.25": 1, "0.5": 2, "0.75": 3}
    book.append([prediction("early", at="2026-01-01", quantiles=quantiles), outcome(2, at="2026-01-05")])
    book.append([prediction("later-model", quantiles=quantiles), prediction("m", value=1) | {"task": "later-task"}])
    book.append(window | {"task": "later-windows"})
    with reading(db) as client:
        for page in PAGES:
            assert "later-" not in whole_page(client, f"{page}?as_of=2026-01-10"), page
        picked = whole_page(client, "forecasts?as_of=2026-01-10&task=later-task")
        assert 'value="later-task" selected' in picked
        assert "No predictions match" in picked


def test_a_moment_before_the_start_does_not_show_later_changes_backwards(demo):
    shown = whole_page(demo, "changes?task=flu&from=2026-03-01&as_of=2026-02-20")
    assert "This moment is before 2026-03-01" in shown
    assert "<table" not in shown


def test_a_link_from_a_ranking_keeps_how_it_was_ranked(demo):
    for page in ("changes", "forecasts"):
        shown = whole_page(demo, f"{page}?task=flu&baseline=baseline&where=location=north")
        links = re.findall(f'<a href="({page}[^"]*)"', shown)
        assert links
        assert all("baseline=baseline" in link and "north" in link for link in links)


@pytest.mark.parametrize(("last", "field"), [("2026-01-04", "time"), ("2026-12-01", "moment")])
def test_a_correction_long_after_does_not_squeeze_the_ranks_into_a_corner(book, last, field):
    book.append([prediction("a", at="2026-01-01", value=1), outcome(1, at="2026-01-02", id="o2026-01-02")])
    for before, day in pairwise(("2026-01-02", "2026-01-03", last)):
        book.correct(f"o{before}", id=f"o{day}", value=int(day[-2:]), reason="r", available_at=day, basis="observed")
    [panel] = forecasts.ranks(book.view(), Choice())
    assert {layer["encoding"]["x"]["field"] for layer in panel.chart["layer"]} == {field}


def test_the_overview_notices_tampering(book, db):
    book.append([outcome(6), outcome(7, "w2")])
    with reading(db) as client:
        assert ">verified<" in client.get("/?part=verification").text
        with sqlite3.connect(db) as file:
            for (trigger,) in file.execute("SELECT name FROM sqlite_schema WHERE type = 'trigger'").fetchall():
                file.execute(f"DROP TRIGGER {trigger}")
            file.execute("UPDATE events SET body = replace(body, ':6', ':9') WHERE position = 2")
        file.close()
        assert ">failed<" in client.get("/?part=verification").text


def test_the_fan_has_the_outcome_as_known_then_and_now(demo_db):
    with Ledger(demo_db) as book:
        fan, plot = fans.fan_and_revisions(book.view("2026-02-20"), Choice(task="flu", case="2026-02-14"))
        assert (fan.table.columns[2:], texts(fan)[-1][2:]) == (["As known then", "As known now"], ["60", "426"])
        assert [row[1] for row in texts(plot)] == ["60"]


def test_the_step_plot_follows_the_order_of_vintages_and_keeps_gaps_apart(book):
    book.append(outcome(1, at="2026-01-01", id="o1"))
    book.correct("o1", id="o2", value=0, reason="r", available_at="2026-01-02", basis="observed")
    book.correct("o2", id="o3", value=None, reason="r", available_at="2026-01-03", basis="observed")
    book.retract("o3", reason="r", available_at="2026-01-04", basis="observed")
    book.append(outcome(9, at="2026-01-05", issued_at="2025-12-01"))
    assert [row[1] for row in texts(revisions.revisions_panel(book.view(), "o1"))] == ["1", "0", "missing", "withdrawn"]


def test_a_late_window_is_marked_once_it_arrives(demo_db):
    def arrivals(as_of):
        with Ledger(demo_db) as book:
            panel, _ = behaviour.PAGE.parts["windows"](book.view(as_of), Choice(task="rain", where=("model=m1",)))
        return [row[2:] for row in texts(panel)]

    assert arrivals("2026-01-22") == [["1", "on time"], ["3", "on time"]]
    assert arrivals("2026-01-25") == [["1", "on time"], ["100", "arrived late"], ["3", "on time"]]


@pytest.mark.parametrize(("start", "view"), [("2026-02-20", {"as_of": "2026-02-26"}), ("19", {"known_at": 20})])
def test_the_correction_is_named_as_what_moved_the_rank(demo_db, start, view):
    with Ledger(demo_db) as book:
        [ranks], [movers] = (
            changes.PAGE.parts[part](book.view(**view), Choice(task="flu", start=start)) for part in ("ranks", "movers")
        )
    assert texts(ranks)[0][:3] == ["1", "rising", "up 2"]
    assert {row[3] for row in texts(movers)} == {"value 60 → 426"}


def test_equal_scores_share_a_rank_and_no_score_has_none(book):
    made = [prediction(model, value=value) for model, value in (("a", 1), ("b", 3), ("c", 9))]
    book.append([*made, prediction("d", "w2", value=2), outcome(2)])
    [panel] = forecasts.leaderboard(book.view(), Choice())
    assert [row[:3] for row in texts(panel)] == [
        ["1", "a", "1.000"],
        ["1", "b", "1.000"],
        ["3", "c", "7.000"],
        ["–", "d", "–"],
    ]


def test_on_the_real_season_changes_agree_with_diff(flusight_db):
    with Ledger(flusight_db) as book:
        after = book.view("2026-02-26")
        counts, _ = changes.PAGE.parts["facts"](after, Choice(start="2026-01-10"))
        for type, *figures in texts(counts):
            kinds = Counter(each.change for each in diff(book.view(), type, "2026-01-10", "2026-02-26"))
            assert figures == [f"{kinds[kind]:,}" for kind in ("added", "changed", "withdrawn")]
