"""Work that once grew faster than its job, counted at two sizes."""

import time
from collections import Counter

import pytest

import ledger
from ledger import Ledger, import_files
from ledger.asof import Horizon
from ledger.benchmarks import alias, amend_items, curve, leaderboard, record_contrasts, record_result, run_index, runs
from ledger.benchmarks.corpora.contamination import Scans
from ledger.pages.report import Report
from ledger.projections import Index
from ledger_adapters.lighteval import details
from ledger_adapters.lm_eval import transcripts
from tests.adapters import harness_output
from tests.support import outcome
from tests.timings.growth import inputs
from tests.timings.growth.sizes import Sizes

DATED = {"available_at": "filename", "basis": "observed", "snapshot": True}


@pytest.fixture
def growth(tmp_path, monkeypatch):
    """How many times more `owner.name` is used when the size is four times as large.

    `prepare(book, folder, size)` gives the work, and `weight` what one call counts for.
    """

    def measure(prepare, size, owner, name, weight=lambda *_: 1):
        used, function = Counter(), getattr(owner, name)
        for each in (size, 4 * size):
            (folder := tmp_path / str(each)).mkdir()
            with Ledger(folder / "evals.db") as book, monkeypatch.context() as patch:
                work = prepare(book, folder, each)

                def counting(*arguments, each=each):
                    used[each] += weight(*arguments)
                    return function(*arguments)

                patch.setattr(owner, name, counting)
                work()
        return used[4 * size] / used[size]

    return measure


def events_read(index, positions, *_):
    return len(positions)


def snapshots_read(index, positions, type_name=None):
    return len(positions) if type_name == "snapshot" else 1


def test_a_run_does_not_follow_the_runs_that_superseded_it(growth):
    def prepare(book, _, nights):
        with book.transaction():
            for night in range(nights):
                cell = {"model": "m", "task": "t", "metric": "acc"}
                record_result(book, **cell, value=night / 100, run=f"r{night}", supersede=True, reason="nightly")
        return lambda: runs(book.view())

    assert growth(prepare, 6, run_index._Log, "follow") < 6


def test_each_dated_file_does_not_read_its_series_again(growth):
    def prepare(book, folder, days):
        files = inputs.releases(folder / "releases", Sizes(vintages=days, cases=3))
        return lambda: import_files(book, files, type="outcome", task="t", case="site", value="count", **DATED)

    assert growth(prepare, 8, Index, "read", snapshots_read) < 6


def test_a_results_samples_are_sought_among_its_own_files(growth):
    def prepare(book, folder, models):
        for run in sorted(inputs.lm_eval(folder / "logs", Sizes(models=models, runs=1, tasks=2, items=20)).iterdir()):
            import_files(book, run)
        return lambda: ledger.list_items(book.view())

    assert growth(prepare, 2, transcripts, "_is_own") < 6


def test_one_tasks_items_need_no_other_tasks_results(growth):
    def prepare(book, folder, tasks):
        import_files(book, inputs.item_scores(folder / "scores.csv", Sizes(models=2, tasks=tasks, items=2)))
        return lambda: ledger.list_items(book.view(), tasks="t1", ref="m0")

    assert growth(prepare, 5, Index, "read", events_read) < 1.5


def test_one_models_results_need_no_other_models_versions(growth):
    def prepare(book, folder, models):
        import_files(book, inputs.item_scores(folder / "scores.csv", Sizes(models=models, tasks=2, items=2)))
        return lambda: leaderboard(book.view(), where={"model": "m1"})

    assert growth(prepare, 5, Horizon, "received") < 1.5


def test_each_file_of_details_is_named_once(growth):
    def prepare(book, folder, tasks):
        log = harness_output.lighteval(folder / "out", {f"t{task}|0": [1, 0] for task in range(tasks)})
        return lambda: import_files(book, log)

    assert growth(prepare, 5, details, "_spelling") < 5


def test_sql_seeks_among_revisions_with_the_same_clocks(growth):
    def prepare(book, _, length):
        chain = [{"id": f"v{n + 1}", "revises": f"v{n}", "value": n, "reason": "late"} for n in range(length)]
        book.append([outcome(0.5, id="v0"), *chain])
        return lambda: ledger.sql(book.view(), "select count(*) from state")

    # A running query checks its deadline once in so many of SQLite's steps.
    assert growth(prepare, 500, time, "monotonic") < 6


def scored(book, folder, models=2, tasks=2):
    import_files(book, inputs.item_scores(folder / "scores.csv", Sizes(models=models, tasks=tasks, items=4)))


def test_an_alias_needs_no_other_models_results(growth):
    def prepare(book, folder, models):
        scored(book, folder, models=models)
        return lambda: alias(book, "m1", "renamed", reason="a better name")

    assert growth(prepare, 5, Index, "read", events_read) < 1.5


def test_recording_one_tasks_contrasts_needs_no_other_tasks_results(growth):
    def prepare(book, folder, tasks):
        scored(book, folder, tasks=tasks)
        return lambda: record_contrasts(book, ref="m0", where={"task": "t1"})

    assert growth(prepare, 10, Index, "read", events_read) < 1.5


def test_a_fix_and_its_withdrawal_need_no_other_tasks_results(growth):
    def prepare(book, folder, tasks):
        scored(book, folder, tasks=tasks)

        def work():
            fix, *_ = amend_items(book, task="t1", drop=["2"], code="c", reason="ambiguous", list_fixes=True)
            book.retract(fix.id, reason="it was clear")

        return work

    assert growth(prepare, 10, Index, "read", events_read) < 1.5


def test_one_models_curve_needs_no_other_models_results(growth):
    def prepare(book, folder, models):
        import_files(book, inputs.checkpoints(folder / "steps.csv", Sizes(models=models, steps=3, tasks=2)))
        return lambda: curve(book.view(), models="c1", tasks="u0")

    assert growth(prepare, 5, Index, "read", events_read) < 1.5


def test_a_report_assesses_contamination_only_on_the_tasks_that_it_shows(growth, monkeypatch):
    monkeypatch.setattr("ledger.pages.benchmarks._MOST_IN_A_REPORT", 4)

    def prepare(book, folder, tasks):
        scored(book, folder, tasks=tasks)
        return lambda: Report(book.view())

    assert growth(prepare, 3, Scans, "assess") == 1
