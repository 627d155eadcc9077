"""The pages on benchmark results in a real headless Chromium. All the results are synthetic."""

from playwright.sync_api import expect

from ledger import Ledger
from ledger.benchmarks import declare_suite
from ledger.web.tokens import issue_token
from tests.pages.test_benchmark_pages import SECRET, record, write_answers
from tests.support import run
from tests.web.servers import serving
from tests.web.test_browser import browser, page, pytestmark, settled

__all__ = ["browser", "page", "pytestmark"]
SOON = {"timeout": 30_000}


def test_a_contrast_leads_to_its_items_for_a_reader_with_the_grant(page, db, tmp_path, tokens):
    write_answers(db, tmp_path)
    token = issue_token(tokens, "reader", artifacts=True)
    addresses = []
    page.on("request", lambda asked: addresses.append(asked.url))

    def give(typed):
        page.get_by_label("Token").fill(typed)
        page.get_by_role("button", name="Show the items").click()

    with serving(db, tokens=tokens) as url:
        settled(page, f"{url}/benchmarks?ref=old")
        page.locator("#part-contrasts").get_by_role("link", name="60 items").click()
        give(issue_token(tokens, "plain"))
        expect(page.locator(".panel .error")).to_contain_text("plain was made without it", **SOON)
        give(token)
        expect(page.locator(".passages tbody tr")).to_have_count(50, **SOON)
        page.locator("#pick-changed").select_option("true")
        expect(page.locator(".passages tbody tr")).to_have_count(3, **SOON)
        expect(page.locator(".passages th")).to_have_text(["Item", "Question", "Gold", "new", "old"], **SOON)
        stored = page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie, history.state])")
        assert token not in f"{stored} {addresses} {page.content()}"
        page.reload()
        expect(page.get_by_label("Token")).to_be_visible(**SOON)
        assert SECRET not in page.content()


def test_on_a_shared_server_the_browsers_password_opens_no_items(browser, db, tmp_path, tokens):
    write_answers(db, tmp_path)
    token = issue_token(tokens, "reader", artifacts=True)
    remembered = {"username": "any", "password": token}
    with (
        serving(db, tokens=tokens, names=("evals.example",)) as url,
        browser.new_context(http_credentials=remembered) as context,
    ):
        page = context.new_page()
        page.goto(f"{url}/items?model=new")
        for typed in ("mistyped", token):
            expect(page.get_by_label("Token")).to_have_value("", **SOON)
            assert SECRET not in page.content()
            page.get_by_label("Token").fill(typed)
            page.keyboard.press("Enter")
        expect(page.locator(".passages")).to_contain_text(SECRET, **SOON)


def test_search_suites_runs_and_curves_fit_a_phone_and_a_printed_report_keeps_its_tables(page, db, tmp_path):
    with Ledger(db) as book:
        for name, step, right in (("monday", 100, 30), ("tuesday", 200, 10)):
            for task in ("quiz", "exam"):
                record(book, "tiny", task, right, run=name, step=step)
        declare_suite(book, "core", ["quiz", "exam"])
    page.set_viewport_size({"width": 360, "height": 700})

    def shows(selector, words):
        expect(page.locator(selector).first).to_contain_text(words, **SOON)
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    with serving(db) as url:
        settled(page, f"{url}/benchmarks")
        page.locator("#pick-search").fill("qui")
        page.keyboard.press("Enter")
        shows(".panel:has(table) h3", "quiz: acc")
        settled(page, f"{url}/benchmarks")
        page.locator("#pick-suite").select_option("core")
        shows("h3", "core: weighted_mean")
        page.get_by_role("navigation").get_by_role("link", name="Runs").click()
        shows(".figures", "failed")
        page.get_by_role("navigation").get_by_role("link", name="Curves").click()
        shows("figure svg", "tiny")

    run("export", db, "html", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    folded = page.locator(".under table").first
    expect(folded).to_be_hidden(**SOON)
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    expect(folded).to_be_visible(**SOON)
    assert page.locator(".scroll").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")
