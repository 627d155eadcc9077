"""The pages and the report on benchmark results, with no browser. All the results are synthetic."""

import html
import re
from base64 import b64encode

import pytest

from ledger import Ledger, export, list_items, stale
from ledger.benchmarks import compare, curve, declare_suite, leaderboard, record_contrasts, record_result
from ledger.pages import EVIDENCE, Choice, Report
from ledger.web.tokens import issue_token
from tests.pages.test_pages import whole_page
from tests.support import outcome, run
from tests.web.conftest import MARKUP
from tests.web.servers import client, reading, serving

SECRET = "What is the capital of Atlantis"


def record(book, model, task, right, of=40, **more):
    record_result(book, model=model, task=task, metric="acc", items={at: at < right for at in range(of)}, **more)


def panels(book, page, **chosen):
    choice = Choice(**chosen)
    return [panel for build in EVIDENCE[page].parts.values() for panel in build(book.view(), choice)]


def contrasts(book, **chosen):
    return [panel for panel in panels(book, "benchmarks", **chosen) if panel.title.startswith("Contrasts")]


def rows(panel):
    def reading(cell):
        return " ".join(filter(None, (cell.text, cell.detail, *(badge.text for badge in cell.badges))))

    return [dict(zip(panel.table.columns, map(reading, row), strict=True)) for row in panel.table.rows]


def write_answers(db, folder):
    """Two models on 60 questions, with their words. `new` gets 3 and 7 right too, and loses 0."""
    lines = ["model,task,item,text,gold,predicted,score"]
    for model, right in (("old", {0, 1, 2}), ("new", {1, 2, 3, 7})):
        for at in range(60):
            answer = "yes" if at in right else f"{model} says no"
            lines.append(f"{model},quiz,{at},{SECRET} {at}?,yes,{answer},{int(at in right)}")
    (folder / "answers.csv").write_text("\n".join(lines))
    run("import", db, folder / "answers.csv", "--synthetic")


@pytest.fixture
def answers(db, tmp_path):
    write_answers(db, tmp_path)
    return db


def test_a_contrast_names_both_revisions_whatever_the_filter(book):
    for model in ("a", "b"):
        for step, right in ((1, 10), (2, 30)):
            record(book, model, "quiz", right, revision=f"step{step}")
    record_contrasts(book, ref="a@step1", models=["a@step2", "b@step2"])
    for chosen in ({}, {"ref": "a@step1"}):
        names = {row["Contrast"].partition(" · ")[0] for row in rows(contrasts(book, **chosen)[0])}
        assert names >= {"a@step2 − a@step1", "b@step2 − a@step1"}
    [only] = rows(contrasts(book, where=("model=b",))[0])
    assert only["Contrast"].startswith("b@step2 − a@step1")


def test_a_contrast_shows_every_flag_in_its_table_and_its_chart(book):
    record(book, "a", "quiz", 3, of=6, texts={at: f"q{at}" for at in range(6)})
    record(book, "b", "quiz", 3, of=8, texts={at: f"q{at or 'other'}" for at in range(8)})
    [test] = record_contrasts(book, ref="a")
    flags = [re.sub("[_:]", " ", flag) for flag in test.flags.split(",")]
    assert set(flags) == {"zero width", "small sample", "content differs 1", "unpaired 2"}
    for chosen in ({}, {"ref": "a"}):
        [panel] = contrasts(book, **chosen)
        assert all(flag in rows(panel)[0]["Finding"] and flag in str(panel.chart) for flag in flags)


def test_holms_p_stands_beside_its_familys_size_which_a_filter_changes_and_a_search_does_not(book):
    for task in ("quiz", "exam", "test"):
        record(book, "a", task, 10)
        record(book, "b", task, 16)

    def p(**chosen):
        return [row["Holm p"] for row in rows(contrasts(book, ref="a", **chosen)[0])]

    assert p(search="quiz") == ["0.09375 family of 3"]
    assert p(where=("task=quiz",)) == ["0.03125 family of 1"]


def test_an_empty_table_of_contrasts_gives_the_true_reason(book):
    record(book, "a", "quiz", 10)
    record(book, "b", "quiz", 16)
    record(book, "c", "exam", 16)
    assert contrasts(book)[0].empty.startswith("No contrast is recorded")
    record_contrasts(book, ref="a")
    assert contrasts(book, where=("task=exam",))[0].empty == "The chosen filter hides 1 recorded contrast."
    assert contrasts(book, protocol="panel200")[0].empty == "The chosen protocol hides 1 recorded contrast."
    assert contrasts(book, search="exam")[0].empty == "The search hides 1 contrast."
    assert contrasts(book, protocol="fullB")[0].table
    [alone] = contrasts(book, ref="c")
    assert alone.empty == "Nothing here can be contrasted with c."
    assert alone.notes == compare(book.view(), ref="c").notes != []


def test_the_page_opens_on_the_ranked_models_of_the_widest_task_and_a_search_keeps_their_ranks(book):
    for model, right in (("ant", 5), ("bee", 30), ("cat", 29)):
        record(book, model, "quiz", right)
    record(book, "ant", "arithmetic", 9, of=10)
    ranked, tasks, _ = panels(book, "benchmarks")
    assert [(row["Rank"], row["Model"]) for row in rows(ranked)] == [("1", "bee"), ("2", "cat"), ("3", "ant")]
    assert "tied with the best" in rows(ranked)[1]["Remarks"]
    assert list(tasks.links) == ["quiz (3)", "arithmetic (1)"]
    assert [(row["Rank"], row["Model"]) for row in rows(panels(book, "benchmarks", search="CAT")[1])] == [("2", "cat")]
    found = panels(book, "benchmarks", search="arith")[1]
    assert (found.title, "small sample" in rows(found)[0]["Remarks"]) == ("arithmetic: acc", True)


def test_a_suite_ranks_aggregates_and_says_who_lacks_a_member(book):
    for model, quiz, exam in (("a", 10, 40), ("b", 30, 20)):
        record(book, model, "quiz", quiz)
        record(book, model, "exam", exam)
    record(book, "c", "quiz", 40)
    declare_suite(book, "core", ["quiz=3", "exam"])
    shown = {panel.title: panel for panel in panels(book, "benchmarks", suite="core", ref="a")}
    ranked = shown["core: weighted_mean"]
    assert [(row["Model"], row["Value"].split()[0]) for row in rows(ranked)][:2] == [("b", "0.6875"), ("a", "0.4375")]
    assert set(leaderboard(book.view(), suite="core").notes) <= set(ranked.notes) != set()
    assert [row["Weight"] for row in rows(shown["Members"])] == ["3", "1"]
    assert rows(shown["Contrasts: weighted_mean"])[0]["Difference"].startswith("0.25 ")


def test_run_against_run_has_the_gates_findings_and_leads_to_the_items_of_both_runs(book, db, tokens):
    for task in ("quiz", "exam", "test"):
        record(book, "m", task, 30, run="monday")
    record(book, "m", "quiz", 10, run="tuesday")
    record(book, "m", "exam", 31, run="tuesday")
    gate, listed = panels(book, "runs")
    assert [row["Run"] for row in rows(listed)] == ["tuesday", "monday"]
    assert gate.figures["Gate"].badges[0].text == "failed"
    assert [row["Gate"] for row in rows(gate)] == ["worse fails", "missing fails", ""]
    assert gate.notes == compare(book.view(), run="latest", ref_run="previous", fail_if_worse=True).notes
    assert panels(book, "runs", margin=0.6, where=("task=quiz",))[0].figures["Gate"].badges[0].text == "passed"
    with serving(db, tokens=tokens) as url, client(url, issue_token(tokens, "me", artifacts=True)) as granted:
        shown = whole_page(granted, gate.table.rows[0][-1].link)
    assert "0 wins, 20 losses, 20 same" in shown
    assert re.search(">m, tuesday</th>.*>m, monday</th>", shown)


def test_a_curve_has_its_gaps_its_best_and_the_librarys_notes(book):
    for step, right in ((100, 10), (1000, 31), (10000, 30)):
        record(book, "tiny", "quiz", right, step=step)
    record(book, "tiny", "exam", 5, step=500)
    [panel] = panels(book, "curves")
    assert [(row["Step"], row["Against its best"]) for row in rows(panel)] == [
        *(("100", "behind"), ("500", ""), ("1,000", "best"), ("10,000", "tied"))
    ]
    assert rows(panel)[1]["Value"] == "missing"
    assert panel.notes == curve(book.view(), tasks=["quiz"]).notes != []


def test_items_stand_side_by_side_a_page_at_a_time(answers):
    with Ledger(answers) as book:
        [changed] = panels(book, "items", model="new", ref="old", changed=True)
        first, second = (panels(book, "items", model="new", offset=offset)[0] for offset in (0, 50))
        assert [row.item for row in list_items(book.view(), models=["new"], skip=58)] == ["58", "59"]
    assert [(row["Item"], row["new"], row["old"]) for row in rows(changed)] == [
        ("0 loss", "new says no score 0", "yes score 1"),
        ("3 win", "yes score 1", "old says no score 0"),
        ("7 win", "yes score 1", "old says no score 0"),
    ]
    assert (len(rows(first)), list(first.links)) == (50, ["Next"])
    assert (len(rows(second)), list(second.links)) == (10, ["Previous"])


def test_each_cell_and_contrast_leads_to_just_its_own_items(book, db, tokens):
    for shots, of in ((None, 7), (5, 9)):
        for model, settings in (("a", {}), ("a", {"weights": "q2,x.gguf"}), ("b", {})):
            record(book, model, "quiz", 3, of=of, shots=shots, model_settings=settings)
    with serving(db, tokens=tokens) as url, client(url, issue_token(tokens, "me", artifacts=True)) as granted:
        links = re.findall(r'href="(items\?[^"]*)">(\d+) items', whole_page(granted, "benchmarks?ref=b"))
        assert len(links) == 10
        for link, count in links:
            assert granted.get(f"/{html.unescape(link)}&part=items").text.count("<tr>") == 1 + int(count), link


def test_the_explorer_gives_items_to_just_those_that_the_api_does(answers, tokens):
    full, plain = issue_token(tokens, "full", artifacts=True), issue_token(tokens, "plain")
    basic = b64encode(f"any:{full}".encode()).decode()
    allowed = []
    with reading(answers, tokens=tokens) as anyone:
        for header in (None, f"Bearer {full}", f"Bearer {plain}", f"Basic {basic}", "Bearer unknown"):
            headers = {"authorization": header} if header else {}
            api, part = (anyone.get(path, headers=headers).text for path in ("/api/v1/items", "/items?part=items"))
            assert (SECRET in part) == (SECRET in api) != ('type="password"' in part)
            allowed.append(SECRET in part)
    assert allowed == [False, True, False, False, False]
    with reading(answers) as anyone:
        shown = whole_page(anyone, "items?in_report=true")
    assert "takes no tokens" in shown and SECRET not in shown


def test_a_report_holds_items_only_when_asked_and_never_among_its_published_figures(answers, tmp_path):
    run("export", answers, "html", tmp_path / "plain.html", "--ref", "old")
    run("export", answers, "html", tmp_path / "items.html", "--ref", "old", "--items", "--publish", "asked")
    plain, asked = ((tmp_path / name).read_text() for name in ("plain.html", "items.html"))
    assert "new − old" in plain and SECRET not in plain and "says no" not in plain
    assert re.findall(rf"{SECRET} (\d+)", asked) == ["0", "3", "7"]
    run("reproduce", answers, tmp_path / "items.html.receipt.json")
    (tmp_path / "fix.csv").write_text("item,drop\n3,true\n")
    run("amend", answers, "--task", "quiz", "--patch", tmp_path / "fix.csv", "--code", "bad", "--reason", "unclear")
    with Ledger(answers) as book:
        changes = str(stale(book.view()).rows())
    assert "asked" in changes and SECRET not in changes


def test_a_report_has_every_task_and_each_view_that_has_something_to_show(book, tmp_path):
    def sections():
        return re.findall(r'<a href="#section-\d+">([^<]*)', Report(book.view()).html("Report"))

    book.append(outcome(1))
    for task in range(25):
        record(book, "m", f"task{task}", 2, of=4, run="monday", step=1)
    assert sections() == ["Benchmarks", "Receipt"]
    assert sum(title.startswith("Benchmarks / task") for title in Report(book.view()).figures()) == 25
    record(book, "m", "task0", 3, of=4, run="tuesday", step=2)
    declare_suite(book, "core", ["task0", "task1"])
    assert sections() == ["Benchmarks", "Benchmarks: core", "Runs", "Curves: task0", "Receipt"]


def test_a_suite_with_no_aggregate_stops_only_a_report_that_names_it(book, tmp_path):
    record(book, "m", "quiz", 3)
    record_result(book, model="m", task="prose", metric="perplexity", value=9.0)
    declare_suite(book, "opposed", ["quiz", "prose"])
    refusal = run("export", book.path, "html", tmp_path / "no.html", "--suite", "opposed", status=3).output
    assert "opposed" in refusal
    assert 'role="alert"' in Report(book.view()).html("Report")


def test_an_items_markup_stays_text(book, tmp_path):
    record_result(book, model="m", task="quiz", metric="acc", items={MARKUP: 1}, texts={MARKUP: MARKUP})
    export(book.view(), "html", tmp_path / "report.html", items=True)
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page and page.count("&lt;script&gt;") >= 2


def test_no_gate_is_shown_for_two_unrelated_runs_until_they_are_chosen(book):
    record(book, "a", "quiz", 30, run="monday")
    record(book, "b", "exam", 10, run="tuesday")
    gate, _ = panels(book, "runs")
    assert (gate.figures, [control.name for control in gate.controls]) == ({}, ["new_run", "ref_run", "margin"])
    assert "Choose two runs" in gate.empty
    assert panels(book, "runs", ref_run="monday")[0].figures["Gate"].badges[0].text == "failed"
