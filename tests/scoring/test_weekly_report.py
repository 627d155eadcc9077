import re

import pytest

from ledger import export, score
from ledger.options import options_of
from ledger.pages.widgets import text
from ledger.scoring import RankingOptions, ScoreOptions
from tests.support import outcome, prediction, run
from tests.web.servers import reading


@pytest.fixture
def view(book):
    for week in range(1, 13):
        book.append(outcome(100 + week, f"w{week}"))
        for model, off in {"base": 20 + week % 5, "good": week % 3, "rare": 0}.items():
            if model != "rare" or week == 12:
                book.append(prediction(model, f"w{week}", quantiles={0.1: 90 + off, 0.5: 105 + off, 0.9: 120 + off}))
    return book.view()


def leaderboard_in(html):
    return " ".join(re.sub("<[^>]*>", " ", re.search("<table.*?</table>", html, re.DOTALL)[0]).split())


def test_pages_and_exports_take_every_option_of_score():
    assert options_of(RankingOptions).keys() == options_of(ScoreOptions).keys() - {"where"}


def test_the_report_and_the_explorer_show_what_score_gives(view, db, tmp_path):
    options = {"baseline": "base", "transform": "log1p", "last_rounds": 10, "min_share": 0.5, "coverage": "80"}
    good = score(view, **options, intervals=True)[0]
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    run("export", db, "html", tmp_path / "a.html", *flags, "--intervals")
    run("reproduce", db, tmp_path / "a.html.receipt.json")
    export(view, "html", tmp_path / "b.html", **options, intervals=True)
    with reading(db) as client:
        page = client.get("/forecasts", params=options | {"intervals": "true"}).text
    for html in (page, (tmp_path / "a.html").read_text(), (tmp_path / "b.html").read_text()):
        shown = leaderboard_in(html)
        assert "Relative WIS WIS 80% coverage" in shown
        assert f"{text(good.relative_skill_lower)} to {text(good.relative_skill_upper)}" in shown
        assert "rare" not in shown
        assert "Scored on the scale log1p" in html
