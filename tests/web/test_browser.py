"""The explorer in a real headless Chromium."""

import re
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from ledger import Ledger, score
from tests.pages.test_pages import PAGES
from tests.support import outcome, run
from tests.web.conftest import MARKUP
from tests.web.servers import PATIENCE, serving

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = [pytest.mark.slow, pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on the PATH")]
UNFINISHED = "[data-slow], figure[data-spec]:not([data-width]), body[aria-busy=true]"
expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """A page that must raise no error, break no policy, and ask nothing of any other host."""
    problems = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        opened = context.new_page()
        opened.on("pageerror", problems.append)
        opened.on(
            "console", lambda said: said.type == "error" and "ERR_" not in said.text and problems.append(said.text)
        )
        opened.on(
            "request", lambda asked: asked.url.startswith(("http://127.0.0.1:", "file:")) or problems.append(asked)
        )
        yield opened
    assert problems == []


def settled(page, url=None):
    if url:
        page.goto(url)
    expect(page.locator(UNFINISHED)).to_have_count(0)
    expect(page.locator(".error:visible")).to_have_count(0)


def leader(page):
    return page.locator("#part-leaderboard td:has(.badge:text-is('leader')) a")


def test_moving_the_slider_on_flusight_changes_the_leader_and_the_url_restores_it(page, flusight_db):
    def best(as_of):
        with Ledger(flusight_db) as book:
            return score(book.view(as_of), where={"task": "wk inc flu hosp", "output_type": "quantile"})[0].model

    with serving(flusight_db) as url:
        settled(page, f"{url}/forecasts")
        expect(leader(page)).to_have_text(best(None))
        box = page.locator("#as_of-slider").bounding_box()
        middle = box["y"] + box["height"] / 2
        page.mouse.move(box["x"] + box["width"] - 8, middle)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 0.25, middle, steps=12)
        page.mouse.up()
        then = page.locator("[name=as_of]").input_value()
        assert best(then) != best(None)
        expect(page).to_have_url(re.compile(f"as_of={then}$"))
        expect(leader(page)).to_have_text(best(then))
        position = page.locator("#as_of-slider").input_value()

        page.get_by_role("link", name="Overview").click()
        expect(page.locator("h1")).to_have_text("Overview")
        expect(page.locator(".meaning")).to_contain_text(then)
        page.go_back()
        expect(page.locator("h1")).to_have_text("Forecasts")
        page.reload()
        expect(leader(page)).to_have_text(best(then))
        expect(page.locator("#as_of-slider")).to_have_value(position)


def test_the_keyboard_moves_both_sliders_and_reaches_a_records_lineage(page, demo):
    settled(page, f"{demo.base_url}/forecasts?task=flu&known_at=20")
    expect(leader(page)).to_have_text("rising")
    page.locator("#known_at-slider").press("ArrowLeft")
    expect(leader(page)).to_have_text("falling")
    page.keyboard.press("End")
    expect(leader(page)).to_have_text("rising")
    page.locator("#as_of-slider").press("Home")
    expect(page.locator(".empty")).to_contain_text("No predictions match")
    page.locator("[name=as_of]").fill("2026-02-20")
    page.keyboard.press("Enter")
    expect(leader(page)).to_have_text("falling")
    settled(page)
    page.locator("#part-fan summary").first.press("Enter")
    page.get_by_role("link", name="426", exact=True).press("Enter")
    expect(page.locator("h3").first).to_have_text("outcome task=flu location=north week=2026-02-14")
    assert "as_of=2026-02-20" in page.url


def test_a_mark_leads_to_its_record_and_a_chart_saves_as_svg(page, demo):
    settled(page, f"{demo.base_url}/benchmarks?trust=assumed")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save SVG").click()
    assert "example/large" in saved.value.path().read_text()
    page.locator("figure .mark-symbol.role-mark path").first.click()
    expect(page.locator("h3").first).to_contain_text("contrast model=example/large")
    assert "trust=assumed" in page.url


def test_a_record_named_script_stays_text(page, markup_db, tmp_path):
    run("export", markup_db, "html", tmp_path / "report.html")
    with serving(markup_db) as url:
        pages = [f"{url}/{name}" for name in PAGES if name not in ("studies", "lineage")]
        for address in (*pages, (tmp_path / "report.html").as_uri(), f"{url}/lineage?{urlencode({'id': MARKUP})}"):
            settled(page, address)
            expect(page.locator("main")).to_contain_text(MARKUP)
            assert page.locator("main script, main img").count() == 0
            assert page.evaluate("window.ran") is None
        expect(page.locator("figure svg").first).to_contain_text("<script>")
        page.locator("figure .mark-symbol.role-mark path").first.hover()
        expect(page.locator("#vg-tooltip-element")).to_contain_text(MARKUP)


def test_every_page_draws_its_charts_and_fits_a_phone_in_the_dark(page, demo):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    settled(page, f"{demo.base_url}/lineage?id=north-0214")
    drawn = 0
    for title in ("Overview", "Forecasts", "Benchmarks", "Behaviour", "Studies", "Changes", "Records"):
        page.get_by_role("navigation").get_by_role("link", name=title).click()
        expect(page.locator("h1")).to_have_text(title)
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, title
        drawn += page.locator("figure svg").count()
    assert drawn == 9
    dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.locator("#theme").click()
    assert (dark, page.evaluate("getComputedStyle(document.body).backgroundColor")) == (
        "rgb(16, 19, 24)",
        "rgb(245, 246, 248)",
    )


def test_a_server_that_has_gone_is_said_to_have(page, demo_db):
    with serving(demo_db) as url:
        settled(page, f"{url}/forecasts")
    page.locator("#as_of-slider").press("ArrowLeft")
    expect(page.locator("#trouble")).to_contain_text("out of date")


def test_the_first_click_after_typing_a_date_takes_the_date_along(page, demo):
    for delay in (0, 800):
        settled(page, f"{demo.base_url}/forecasts?task=flu&baseline=baseline")
        page.locator("[name=as_of]").fill("2026-02-20 12:00")
        page.get_by_role("navigation").get_by_role("link", name="Changes").click(delay=delay)
        expect(page.locator("h1")).to_have_text("Changes")
        expect(page.locator(".meaning")).to_contain_text("2026-02-20T12:00Z")
        expect(page.locator("#pick-baseline")).to_have_value("baseline")


def test_moving_in_time_keeps_the_subject_or_says_that_it_cannot(page, book, db):
    window = {"type": "window", "model": "m", "task": "rain", "value": 1, "start": "2026-01-01", "end": "2026-01-02"}
    window |= {"basis": "observed"}
    book.append(window | {"metric": "rmse", "available_at": "2026-01-03"})
    book.append(window | {"metric": "mae", "available_at": "2026-02-03"})
    with serving(db) as url:
        settled(page, f"{url}/behaviour")
        expect(page.locator("#pick-metric")).to_have_value("mae")
        page.locator("#as_of-slider").press("Home")
        expect(page.locator("[name=as_of]")).to_have_value("2026-01-03")
        expect(page).to_have_url(re.compile("metric=mae"))
        settled(page)
        assert "rmse" not in page.locator(".panel").first.inner_text()
        settled(page, f"{url}/behaviour?task=rain&metric=mape")
        expect(page.locator("main .notice")).to_contain_text("no “mape”")


def test_an_open_page_says_that_events_have_arrived(page, book, db):
    book.append(outcome(1))
    with serving(db) as url:
        settled(page, f"{url}/records")
        book.append([outcome(2, "w2"), outcome(3, "w3")])
        expect(page.locator("#arrived")).to_contain_text("2 events have arrived")
        page.get_by_role("button", name="Show the latest").click()
        expect(page.locator("tbody tr")).to_have_count(3)
        expect(page.locator("#arrived")).to_be_hidden()


def test_a_study_leads_to_its_unavailable_trials_and_its_saved_chart_names_it(page, demo):
    settled(page, f"{demo.base_url}/studies?known_at=141")
    page.locator(".figures").get_by_role("link", name="2", exact=True).click()
    expect(page.locator(".panel:has(h3:text-is('Trials')) tbody tr")).to_have_count(2)
    settled(page)
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save SVG").last.click()
    assert all(said in saved.value.path().read_text() for said in ("ROC: toy-b", "toy-study", "by event 141"))
    assert "toy-study" in saved.value.suggested_filename
