"""Runs that come after others: those that repeat them, and those that miss their amendments."""

import json

from ledger import import_files
from ledger.benchmarks import amend_items, compare, leaderboard
from ledger.exchange import job
from tests.benchmarks.support import exported, result, scored, suite
from tests.support import run


def flags(book, **view):
    return {one.model: one.flags for one in leaderboard(book.view(**view))}


def test_a_run_reports_the_cells_that_it_only_repeated(book, clock):
    book.append(suite("t", "u"))
    scored(book, "m", 20, run="first")
    scored(book, "m", 10, task="u", run="first")
    clock.set("2026-12-05")
    scored(book, "m", 30, task="u", run="second")
    clock.set("2026-12-07")
    for _ in range(2):
        assert scored(book, "m", 20, run="second").value == 0.5
    assert len(book.view().state("repeat")) == 1
    document, _ = exported(book, run="second")
    assert [one["value"] for one in document["observations"]] == [0.5, 0.75]
    assert {source["run_id"] for source in document["provenance"]["sources"]} == {"second"}
    assert [one["value"] for one in exported(book, "2026-12-06", run="second")[0]["observations"]] == [0.75]


def test_a_result_that_lacks_its_tasks_amendment_is_flagged_wherever_it_is_compared(book, clock):
    book.append(suite())
    scored(book, "early", 20)
    clock.set("2026-12-05")
    patch = {"patch": [{"item": 39, "score": 1}], "task": "t", "code": "fix", "reason": "r"}
    amend_items(book, **patch)
    scored(book, "late", 10, available_at="2026-11-01", basis="source_supported")
    scored(book, "short", 10, n=35)
    assert flags(book) == {"early": "amended", "late": "unamended", "short": None}
    assert flags(book, as_of="2026-12-04") == {"early": None, "late": None}
    assert compare(book.view(), ref="early", models="late")[0].flags == "unamended"
    said = "the amendment fix of t is missing from late on t acc."
    assert said in exported(book)[1]
    assert said in leaderboard(book.view(), where={"model": "late"}).notes[0]
    amend_items(book, **patch)
    assert flags(book) == {"early": "amended", "late": "amended", "short": None}


def test_a_rerun_that_supersedes_the_only_amended_result_gets_its_fix(book, tmp_path):
    scored(book, "m", 20)
    amend_items(book, task="t", drop=["1"], code="drop", reason="r")
    (path := tmp_path / "scores.csv").write_text("model,task,item,acc\nm,t,1,1\nm,t,2,0\n")
    assert "m on t acc (drop)" in import_files(book, path, supersede=True, reason="rerun").notes[0]
    assert flags(book) == {"m": "zero_width,small_sample,amended"}


def test_an_amendment_of_one_cell_asks_nothing_of_the_others(book):
    amend_items(book, id=scored(book, "a", 20).id, drop=["1"], code="drop", reason="r")
    scored(book, "b", 10)
    assert flags(book) == {"a": "amended", "b": None}


def test_a_result_with_no_items_does_not_hold_up_its_tasks_amendment(book):
    scored(book, "a", 20)
    book.append(result(0.3, "bare"))
    said = run("amend", book.path, "--task", "t", "--drop", "1", "--code", "drop", "--reason", "r").stderr
    assert "missing from bare on t acc" in said
    assert flags(book) == {"a": "amended", "bare": "unamended"}


def test_a_document_that_is_slow_to_import_lands_whole(book, tmp_path, monkeypatch):
    book.append(suite())
    scored(book, "m", 20)
    (path := tmp_path / "slow.json").write_text(json.dumps(exported(book)[0]))
    monkeypatch.setattr(job, "_SECONDS_BETWEEN_SYNCS", 0)
    run("import", tmp_path / "other.db", path)
    run("export", tmp_path / "other.db", "bench50", tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())


def test_a_document_of_amended_results_is_not_taken_for_unamended(book):
    book.append(suite())
    scored(book, "m", 20)
    amend_items(book, task="t", drop=["1"], code="drop", reason="r")
    exported(book)
    assert import_files(book, book.path.with_name("document.json")).notes == []
    assert {one.flags for one in leaderboard(book.view())} == {"amended", None}


def test_a_result_under_a_protocol_does_not_hide_a_run_with_other_shots(book):
    book.append([result(0.1, shots=0, protocol="fullB"), result(0.2, shots=0), result(0.3, shots=5)])
    assert [one.value for one in leaderboard(book.view(), protocol="fullB")] == [0.1, 0.3]
