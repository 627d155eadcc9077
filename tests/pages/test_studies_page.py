"""A study's page, and its section of the report."""

from ledger import export, review, validate
from ledger.pages import Report, studies
from ledger.pages.model import Choice
from ledger.studies import register_study, study_gates, study_report, study_status
from tests.benchmarks.support import scored
from tests.pages.test_never_misleads import link_in, rows_in
from tests.pages.test_pages import whole_page
from tests.studies import toy
from tests.support import run
from tests.web.servers import reading


def panels(book):
    return {panel.title: panel for panel in studies.PAGE.parts["study"](book.view(), Choice())}


def test_a_verdict_that_took_a_correction_says_so_on_every_face(book, db, tmp_path):
    fixture = f"fixture/{toy.plan()['fixtures'][0]['id']}"
    study = toy.ran(book, fixture, {"score": 0}, matrix=toy.TINY)
    first = study_report(book.view())
    assert (first.verdict_before_revisions, list(study_gates(book.view()).notes)) == (None, [])
    wrong = toy.result_of(book, fixture)
    book.correct(wrong.id, reason="looked again", scores=dict.fromkeys(wrong.scores, 9))
    review(book, study, aspect="kill-3", accept=True, actor="ada")
    report = study_report(book.view())
    assert report.verdict == "graduated" != first.verdict == report.verdict_before_revisions

    export(book.view(), "study", tmp_path / "out")
    assert validate(tmp_path / "out") == []
    with reading(db) as server:
        page = whole_page(server, "studies")
    for said in (
        page,
        Report(book.view()).html("R"),
        (tmp_path / "out/report.md").read_text(),
        run("study", "report", db).output,
    ):
        assert "after they were recorded: 1" in said
        assert f"as first recorded, the verdict is: {first.verdict}" in said
    assert "after revised results" in page and "looked again" in page
    for read in (study_status, study_gates):
        assert "after they were recorded: 1" in " ".join(read(book.view()).notes)


def test_the_count_of_unavailable_trials_leads_to_them_and_their_causes(demo):
    page = whole_page(demo, link_in(whole_page(demo, "studies"), "2"))
    trials = [row for row in rows_in(page) if row.startswith(("attack/", "positive/", "negative/", "fixture/"))]
    assert len(trials) == 2 and all("unavailable error" in row for row in trials)


def test_a_study_of_trials_shows_its_hypothesis_and_the_reports_auc(book):
    toy.ran(book, matrix=toy.TINY)
    report, shown = study_report(book.view()), panels(book)
    assert shown["Hypothesis"].about == report.prediction.statement
    areas = [each for each in report.metrics if each.metric == "ROC-AUC"]
    assert areas
    for area in areas:
        assert shown[f"ROC: {area.scheme}"].figures[f"AUC, {area.attack}"].text == f"{area.value:.4g}"
    assert shown["Where it stands"].figures["Outside timestamp"].badges[0].text == "none"


def test_an_evaluation_shows_each_hypothesis_with_its_flags(book):
    register_study(book, {"name": "claim", "model": "b", "ref": "a", "tasks": ["t"], "metric": "acc"})
    scored(book, "a", 20), scored(book, "b", 20)
    [test], [row] = study_report(book.view()).cells, panels(book)["Hypotheses"].table.rows
    assert (row[1].text, row[2].badges[0].text) == ("b − a", test["status"])
    assert "zero width" in [badge.text for badge in row[3].badges]
