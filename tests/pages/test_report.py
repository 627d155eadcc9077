import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

from ledger import Ledger, export, score, stale
from tests.support import outcome, prediction, run
from tests.web.conftest import MARKUP


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += f"{data} "


def test_the_report_is_one_file_with_every_kind_of_chart_and_its_receipt(demo_db, tmp_path):
    run("export", demo_db, "html", tmp_path / "report.html")
    page, receipt = (
        (tmp_path / "report.html").read_text(),
        json.loads((tmp_path / "report.html.receipt.json").read_text()),
    )
    parsed = Parsed(page)
    for title in (
        "Rank over time",
        "Forecast against outcome",
        "Revisions",
        "Contrasts: acc",
        "Windows over time",
        "ROC: toy-a",
    ):
        assert re.search(f"<h3>{title}</h3>((?!</section>).)*<svg", page, re.DOTALL), title
    assert receipt["head"] in parsed.text
    assert not parsed.tags & {"script", "link", "img", "iframe"}
    assert [value for name, value in parsed.attributes if name in ("href", "src") and not value.startswith("#")] == []
    run("reproduce", demo_db, tmp_path / "report.html.receipt.json")


def test_a_report_of_the_past_has_no_later_knowledge_unless_asked(demo_db, tmp_path):
    for name, options in (("then", []), ("both", ["--later-outcomes", "--where", "task=flu"])):
        run("export", demo_db, "html", tmp_path / name, "--as-of", "2026-02-20", *options)
    then, both = (Parsed((tmp_path / name).read_text()).text for name in ("then", "both"))
    assert not re.search(r"\b426\b|late reports|toy-study|example/large|As known now", then)
    assert re.search(r"\b426\b", both)


def test_a_published_report_goes_stale_only_when_its_moment_changes(demo_copy, tmp_path):
    def stale_names():
        return {row.name for row in stale(book.view())} & {"then"}

    with Ledger(demo_copy) as book:
        export(book.view("2026-02-20"), "html", tmp_path / "then.html", publish="then", where={"task": "flu"})
        book.append([outcome(1, "later"), {"type": "x-note", "key": "a", "data": 1}])
        assert not stale_names()
        book.retract("north-0214", reason="the wrong file", void=True)
        assert stale_names()


def test_charts_export_as_svg_files(demo_db, tmp_path):
    run("export", demo_db, "svg", tmp_path / "charts", "--where", "task=flu")
    files = sorted((tmp_path / "charts").iterdir())
    assert [file.stem.partition("quantile-")[2] for file in files] == [
        "rank-over-time",
        "forecast-against-outcome",
        "revisions",
        "calibration",
    ]
    assert {"rising", "falling", "baseline"} <= set(ElementTree.parse(files[0]).getroot().itertext())
    assert "nothing to draw" in run("export", demo_db, "svg", tmp_path / "no", "--as-of", "2001-01-01", status=3).output
    assert "has no field" in run("export", demo_db, "svg", tmp_path / "no", "--where", "tsk=flu", status=2).output


def test_markup_stays_text_in_the_report_its_charts_and_notebooks(markup_db, tmp_path):
    run("export", markup_db, "html", tmp_path / "report.html", "--title", MARKUP)
    run("export", markup_db, "svg", tmp_path / "charts")
    with Ledger(markup_db) as book:
        notebook = score(book.view())._repr_html_()
    for file in (tmp_path / "charts").iterdir():
        ElementTree.parse(file)
    for page in (notebook, *(file.read_text() for file in (tmp_path / "report.html", *tmp_path.glob("charts/*rank*")))):
        parsed = Parsed(page)
        assert "<script>window.ran" in parsed.text
        assert not parsed.tags & {"script", "img"}


def test_a_notebook_shows_the_first_rows_and_the_receipt(book):
    book.append([outcome(week, f"w{week}") for week in range(100)])
    shown = book.view().state("outcome")._repr_html_()
    assert shown.count("<tr>") == 31
    assert "100 rows" in shown
    assert book.view().receipt.head in shown


def test_the_report_shows_calibration_on_the_chosen_rounds(book, tmp_path):
    for day, observed in (("2026-01-03", 1), ("2026-01-10", 5), ("2026-01-17", 25)):
        case = {"week": day}
        book.append([outcome(observed, case=case), prediction("m", case=case, quantiles={0.1: 2, 0.5: 20, 0.9: 30})])
    run("export", book.path, "html", tmp_path / "report.html", "--last-rounds", "2")
    assert "Model 10% 50% 90% Scored m 0.0% 50.0% 100.0% 2" in " ".join(
        Parsed((tmp_path / "report.html").read_text()).text.split()
    )


def test_an_export_takes_a_short_share_and_names_the_nearest_values(book, tmp_path):
    book.append([outcome(1, case={"place": "06"}), prediction("m", case={"place": "06"}, value=2)])
    [note] = export(book.view(), "html", tmp_path / "report.html", where={"place": "6"}, min_share=".5").notes
    assert note == "Nothing matches place=6. The nearest values: '06'"
