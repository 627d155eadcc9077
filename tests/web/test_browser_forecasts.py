"""The views of forecasts and of changes in a real headless Chromium."""

from playwright.sync_api import expect

from tests.web.servers import serving
from tests.web.test_browser import browser, page, pytestmark, settled

__all__ = ["browser", "page", "pytestmark"]
SOON = 30_000


def panel(page, title):
    return page.locator("section.panel", has=page.get_by_role("heading", name=title, exact=True))


def choose(page, control, value):
    page.select_option(f"#pick-{control}", value)
    page.wait_for_url(lambda url: f"{control}={value}" in url, timeout=SOON)
    settled(page)


def test_choosing_a_horizon_a_round_and_a_scale_redraws_the_real_season(page, flusight_db):
    with serving(flusight_db) as url:
        settled(page, f"{url}/forecasts?model=FluSight-baseline&series=location+06")
        fan = panel(page, "Forecast against outcome")
        choose(page, "horizon", "2")
        expect(fan).to_contain_text("FluSight-baseline at horizon 2, for California (06)", timeout=SOON)
        choose(page, "round", "2026-01-10")
        expect(fan).to_contain_text("in the round of 2026-01-10", timeout=SOON)
        choose(page, "transform", "log1p")
        for field in ("horizon", "location"):
            expect(panel(page, f"Scores by {field}")).to_contain_text("on the log1p scale", timeout=SOON)
        expect(panel(page, "Calibration").locator("svg")).to_contain_text("UGuelph-CompositeCurve", timeout=SOON)
        expect(panel(page, "Reporting triangle")).to_contain_text("California (06)", timeout=SOON)

        settled(page, f"{url}/changes?from=2026-01-15&baseline=FluSight-baseline")
        expect(panel(page, "Which events moved a rank")).to_contain_text("gap in Relative WIS", timeout=SOON)
        panel(page, "The changes").get_by_role("link", name="Next").click()
        expect(panel(page, "The changes")).to_contain_text("21 to 40 of", timeout=SOON)
