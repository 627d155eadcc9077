"""Which results are a run's, when it was, and what selects it."""

import json
import shutil

import pytest

from ledger import BadUsage, Refused, export, import_files
from ledger.benchmarks import compare, leaderboard, record_result, runs, summary_table
from ledger.demo.story import DATA
from tests.benchmarks.support import scored

MONDAY, TUESDAY = (DATA / "nightly" / day for day in ("monday", "tuesday"))


@pytest.fixture(autouse=True)
def _after_both_nights(clock):
    clock.set("2026-12-01")


def names(book, **viewing):
    return [row.run for row in runs(book.view(**viewing))]


def compared(book, **options):
    row = compare(book.view(), ref_run="previous", **options)[0]
    return row.run, row.run_ref


def test_runs_go_by_their_own_time_and_any_read_selects_a_rerun(book, tmp_path):
    import_files(book, [TUESDAY, MONDAY], available_at="2026-11-01", basis="observed")
    assert [row.time for row in runs(book.view())] == ["2026-10-05T02:00:00Z", "2026-10-06T02:00:00Z"]
    for name in ("previous", "lm-eval-2026-10-05"):
        assert [row.value for row in leaderboard(book.view(), run=name)] == [0.9, 0.9]
    export(book.view(), "csv", tmp_path / "old.csv", run="previous")
    assert "lm-eval-2026-10-06" not in (tmp_path / "old.csv").read_text()
    with pytest.raises(Refused, match="could mean several runs"):
        leaderboard(book.view(), run="lm-eval")


def test_the_summary_tells_a_synthetic_row_from_a_measured_one(book):
    def table():
        return summary_table(compare(book.view(), run="latest", ref_run="previous"))

    import_files(book, [MONDAY, TUESDAY])
    assert "kind" not in table()[0]
    import_files(book, [MONDAY, TUESDAY], synthetic=True)
    assert [row["kind"] for row in table()[1] if row["task"] == "carries"] == ["measurement", "synthetic"]


def test_a_run_that_repeats_every_figure_is_a_run_and_passes(book, tmp_path):
    [path] = shutil.copytree(MONDAY, tmp_path / "again").glob("results*")
    log = json.loads(path.read_text())
    path.write_text(json.dumps(log | {"date": log["date"] + 60, "lm_eval_version": "9"}))
    import_files(book, [path.parent, MONDAY])
    assert [(row.time[11:16], row.harness) for row in runs(book.view())] == [
        ("02:00", "lm-eval"),
        ("02:01", "lm-eval 9"),
    ]
    assert {row.gate for row in compare(book.view(), ref_run="previous", fail_if_worse=True)} == {"passed"}


def test_naming_a_held_log_renames_its_run_from_now(book, clock):
    import_files(book, MONDAY, available_at="2026-11-01", basis="observed")
    [own] = names(book)
    for name in ("first", "second"):
        import_files(book, MONDAY, run=name, available_at="2026-11-01", basis="observed")
        assert names(book) == [name]
    position = book.view().receipt.position
    for name in (None, "first", "second"):
        import_files(book, MONDAY, run=name)
    assert book.view().receipt.position == position
    assert {row.run for row in leaderboard(book.view(), run=own)} == {"second"}
    assert names(book, as_of="2026-11-02") == [own]
    with pytest.raises(BadUsage, match="choose another name"):
        import_files(book, TUESDAY, run="latest")


@pytest.mark.parametrize("first_name", ["baseline", None])
def test_old_logs_in_a_jobs_folder_do_not_make_the_gate_test_a_run_against_itself(book, first_name):
    import_files(book, MONDAY, run=first_name)
    [old] = names(book)
    report = import_files(book, [MONDAY, TUESDAY], run="ci")
    rows = compare(book.view(), run="ci", ref_run=old, fail_if_worse=True)
    assert [row.gate_cause for row in rows] == ["worse", None]
    if first_name:
        assert names(book) == ["baseline", "ci"]
        assert any("It was named baseline" in note for note in report.notes)


def test_results_of_a_model_at_a_relative_path_are_not_taken_for_hidden(book, tmp_path):
    shutil.copytree(MONDAY, tmp_path / "out" / ".__model")
    shutil.copytree(TUESDAY, tmp_path / "out" / ".trash")
    import_files(book, tmp_path / "out")
    assert names(book) == ["lm-eval-2026-10-05T02:00:00Z"]


def test_logs_with_no_clock_go_by_the_numbers_in_their_names(book, tmp_path):
    (folder := tmp_path / "out").mkdir()
    for step in (9, 10):
        (folder / f"step{step}.csv").write_text(f"model,task,metric,value,step\nm,t,acc,0.5,{step}\n")
    import_files(book, folder)
    assert [row.step for row in leaderboard(book.view(), run="latest")] == [10]


def test_a_named_log_is_not_doubled_when_it_comes_again_with_no_name(book):
    import_files(book, MONDAY, run="baseline")
    import_files(book, MONDAY)
    assert names(book) == ["baseline"]


def test_previous_is_the_last_run_of_the_same_model_and_settings(book):
    nights = [("a1", "a", "q8"), ("b1", "b", "q8"), ("a-small", "a", "q2"), ("b2", "b", "q8"), ("a2", "a", "q8")]
    for at, (name, model, weights) in enumerate([*nights, ("c1", "c", "q8")]):
        scored(book, model, 20 + at, run=name, model_settings={"quantisation": weights, "dtype": "float16"})
    assert compared(book, run="a2") == ("a2", "a1")
    assert compared(book, run="a-small") == ("a-small", "a1")
    assert compared(book, models=["b"]) == compared(book, where={"model": "b"}) == ("b2", "b1")
    assert compared(book, run="c1") == ("c1", "a2")
    assert {row.run for row in compare(book.view(), ref_run="previous")} == {"a2", "b2", "c1"}
    assert [row.settings for row in runs(book.view(), where={"model": "a"})][:2] == [
        "quantisation=q8",
        "quantisation=q2",
    ]
    assert [row.model_ref for row in compare(book.view(), run="a2", ref="c")] == ["c"]


def test_a_chosen_model_of_a_shared_run_meets_its_own_past(book):
    for at, (name, model) in enumerate([("b1", "b"), ("a1", "a"), ("both", "a"), ("both", "b")]):
        scored(book, model, 20 + at, run=name)
    assert compared(book, models=["b"]) == ("both", "b1")


@pytest.mark.parametrize("order", [1, -1])
def test_a_retry_rejoins_its_invocation_in_any_order(book, order):
    logs = [
        {"task": "a", "log_id": "A", "run": "first", "value": 0.5},
        {"task": "b", "log_id": "B", "run": "first", "state": "failed"},
        {"task": "b", "log_id": "B", "run": "retry", "value": 0.7},
    ]
    for at, log in list(enumerate(logs))[::order]:
        time = f"2026-10-0{at + 1}T00:00:00Z"
        record_result(book, model="m", metric="acc", logged_at=time, started_at=time, **log)
    assert [(row.run, row.tasks, row.failed) for row in runs(book.view())] == [("first", "a,b", 0)]
    assert [row.value for row in leaderboard(book.view(), run="latest")] == [0.5, 0.7]


def test_logs_that_were_runs_of_their_own_join_their_invocation(book):
    for task in "ab":
        record_result(book, model="m", task=task, metric="acc", value=0.5, run=task)
    for task in "ab":
        started = "2026-10-01T00:00:00Z"
        record_result(book, model="m", task=task, metric="acc", value=0.5, run="whole", log_id=task, started_at=started)
    assert [(row.run, row.results) for row in runs(book.view())] == [("whole", 2)]


def test_a_tables_dates_order_its_runs(book, tmp_path):
    path = tmp_path / "figures.csv"
    path.write_text("model,task,metric,value,date\nm,t,acc,0.4,2026-02-02 10:00:00\nm,t,acc,0.5,2026-02-01\n")
    import_files(book, path)
    assert names(book) == ["2026-02-01", "2026-02-02 10:00:00"]


def test_a_run_follows_corrections_and_retractions_of_its_results(book):
    first, second = (record_result(book, model="m", task=task, metric="acc", value=0.5, run="r") for task in "ab")
    book.correct(first.id, value=0.6, reason="typo")
    book.retract(second.id, reason="wrong task")
    assert [row.value for row in leaderboard(book.view(), run="r")] == [0.6]
