"""Who holds a cell, through every way of writing, and amendments."""

import json
import shutil

import pytest

from ledger import Refused, import_files, lineage
from ledger.benchmarks import Items, amend_items, leaderboard, record_result
from ledger.demo.story import DATA
from tests.benchmarks.support import result, scored
from tests.support import read_csv, run, run_rows


def held(book, **view):
    return [(one.state, one.value) for one in leaderboard(book.view(**view))]


def test_a_bare_line_is_a_result(db):
    run("append", db, "-", input=json.dumps(result(0.5)))
    [row] = run_rows("state", db, "result")
    assert [row[name] for name in ("model", "task", "metric", "value", "n_scored", "state")] == [
        "m",
        "t",
        "acc",
        0.5,
        None,
        "ok",
    ]


def test_checkpoints_shots_and_synthetic_data_never_collide(book):
    book.append([result(0.1), result(0.2, revision="a"), result(0.3, shots=5), result(0.4, origin="synthetic")])
    assert sorted(held(book)) == [("ok", 0.1), ("ok", 0.2), ("ok", 0.3), ("ok", 0.4)]


def test_a_result_takes_over_from_placeholders_and_never_the_reverse(book):
    lines = [result(state="not_run"), result(state="blocked_access"), result(0.5), result(state="unsupported")]
    receipts = book.append(lines)
    assert held(book) == [("ok", 0.5)]
    assert [step.record.state for step in lineage(book.view(), receipts[0].id)] == ["not_run", "blocked_access", "ok"]
    assert not any(receipt.new for receipt in book.append(lines))
    with pytest.raises(Refused, match="never displaces"):
        book.supersede(receipts[2].id, result(state="not_run"), reason="r")
    with pytest.raises(Refused, match="never displaces"):
        book.correct(receipts[2].id, state="not_run", reason="r")


@pytest.mark.parametrize("more", [{}, {"shots": 0, "revision": "abc", "filter": "none"}])
def test_a_result_from_the_past_does_not_erase_the_time_of_its_placeholder(book, clock, more):
    book.append(result(state="blocked_runtime"))
    clock.set("2026-12-05")
    scored(book, "m", 20, available_at="2026-11-01", basis="source_supported", **more)
    assert held(book, as_of="2026-12-02") == [("blocked_runtime", None)]
    assert [one.state for one in book.view().state("result")] == ["ok"]


@pytest.mark.parametrize("first", [result(0.5), result(state="failed"), result(state="skipped")])
def test_a_second_result_waits(book, first):
    book.append([first, result(0.7)])
    assert held(book) == [(first.get("state", "ok"), first["value"])]
    assert [one.value for one in book.view().state("result") if one.rerun] == [0.7]
    record_result(book, model="m", task="t", metric="acc", value=0.7, supersede=True, reason="fixed")
    assert [(one.value, one.rerun) for one in book.view().state("result")] == [(0.7, None)]


def test_a_whole_run_answers_a_placeholder_under_the_full_protocol(book):
    book.append(result(state="not_run", protocol="fullB"))
    scored(book, "m", 10, limit=40)
    assert held(book) == [("not_run", None), ("ok", 0.25)]
    scored(book, "m", 20)
    assert held(book) == [("ok", 0.5), ("ok", 0.25)]


def test_a_retracted_result_stays_out_and_a_new_one_takes_the_cell(book):
    book.retract(book.append(result(0.5)).id, reason="wrong model")
    assert not book.append(result(0.5)).new
    assert held(book) == []
    book.append(result(0.6))
    assert held(book) == [("ok", 0.6)]


def test_a_corrected_value_parts_from_its_items(book):
    book.correct(scored(book, "m", 20).id, value=0.9, reason="typo")
    [now] = book.view().state("result")
    assert (now.value, now.lower, now.samples, now.recomputed) == (0.9, None, "disagree", 0.5)


def test_a_stated_direction_beats_the_name(book):
    assert scored(book, "m", 5, metric="loss", higher_is_better=True).higher_is_better
    assert not scored(book, "n", 5, metric="loss").higher_is_better


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"items": {"a": 1}, "value": 0.5}, "the items give 1.0"),
        ({"items": [1, 0]}, "mapping"),
        ({"items": {"a": None}}, "items"),
        ({"items": Items(["a", "a"], [1, 0])}, "twice"),
        ({"items": Items(["a", "b"], [1])}, "as many"),
        ({}, "needs one"),
        ({"value": 1, "state": "failed"}, "neither"),
    ],
)
def test_bad_results_are_refused(book, fields, message):
    with pytest.raises(Refused, match=message):
        record_result(book, model="m", task="t", metric="acc", **fields)


def test_a_patch_recomputes_and_the_base_stays(book):
    base = scored(book, "m", 20)
    scored(book, "other", 10)
    patch = [{"item": 39, "score": 1}, {"item": 38, "drop": True}]
    [receipt] = amend_items(book, patch, id=base.id, code="fix", reason="r")
    now = book.view().find(receipt.id)[0].record
    assert (now.value, now.n_scored, now.base_items) == (21 / 39, 39, base.items)
    assert now.lower > base.lower
    assert [one.new for one in amend_items(book, patch, task="t", code="fix", reason="r")] == [True, False]
    assert held(book) == [("ok", 21 / 39), ("ok", 11 / 39)]
    assert held(book, known_at=receipt.position - 1) == [("ok", 0.5), ("ok", 0.25)]


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ([{"item": "nope", "drop": True}], "no result here has: nope"),
        ([{"item": 1}], "exactly one"),
        ([{"item": 1, "gold": "A", "metric": "acc"}], "no predictions"),
        ([{"item": 1, "score": 1}], "`metric` column"),
        ([{"item": at, "drop": True} for at in range(40)], "every item"),
    ],
)
def test_bad_patches_change_nothing(book, patch, message):
    scored(book, "m", 20)
    scored(book, "m", 10, metric="acc_norm")
    with pytest.raises(Refused, match=message):
        amend_items(book, patch, task="t", code="c", reason="r")
    assert held(book) == [("ok", 0.5), ("ok", 0.25)]


@pytest.mark.parametrize(("score", "cause"), [("high", "is not a number"), ("1,234", "a thousands mark")])
def test_a_patchs_bad_number_suggests_no_option_that_amend_lacks(book, tmp_path, score, cause):
    scored(book, "m", 3)
    (tmp_path / "fix.csv").write_text(f'item,score\n1,"{score}"\n')
    with pytest.raises(Refused, match=f"row 2: .*{cause}$"):
        amend_items(book, tmp_path / "fix.csv", task="t", code="fix", reason="wrong score")


def test_samples_that_come_later_join_their_run(book, tmp_path):
    for path in sorted((DATA / "benchmarks" / "small").iterdir()):
        (tmp_path / path.name).write_bytes(path.read_bytes())
        import_files(book, tmp_path / path.name)
    assert [(one.samples, one.rerun) for one in book.view().state("result")] == [("complete", None)]


def test_a_table_of_item_scores(db, tmp_path):
    path = tmp_path / "scores.csv"
    rows = ["a;t;1;1;TRUE", "a;t;1;2;FALSE", "a;t;2;1;TRUE", "b;t;1;1;TRUE", "b;t;2;1;"]
    path.write_text("Our scores\n\nModel;Task;Item ID;Epoch;Correct\n" + "\n".join(rows))
    assert "Unscored items, which the value leaves out: b on t score (1)" in run("import", db, path).stderr
    found = [(row["value"], row["n_scored"], row["samples"]) for row in run_rows("state", db, "result")]
    assert found == [(0.75, 2, "complete"), (1, 1, "complete")]
    path.write_text("item,score\n1,1\n1,0\n")
    assert "--task" in run("import", db, path, status=3).stderr
    assert "row 3: this item is listed twice" in run("import", db, path, "--task", "t", "--model", "c", status=3).stderr


def test_tables_keep_text_as_text_and_show_no_zero_for_nothing(db, tmp_path):
    lines = [result(0, "=a|<b>"), result(None, "c_1%", state="blocked_judge"), result(0.5, "c_1%", task="u")]
    run("append", db, "-", input="\n".join(map(json.dumps, lines)))
    for format in ("markdown", "latex", "csv", "parquet"):
        run("export", db, format, tmp_path / format)
    assert (tmp_path / "markdown").read_text().splitlines()[::2] == [
        r"| task | metric | =a\|\<b\> | c_1% |",
        "| t | acc | 0 | blocked_judge |",
    ]
    assert r"c\_1\% \\" in (tmp_path / "latex").read_text()
    assert r"u & acc &  & 0.5 \\" in (tmp_path / "latex").read_text()
    rows = read_csv((tmp_path / "csv").read_text())
    assert [(row["model"], row["value"]) for row in rows] == [("'=a|<b>", "0"), ("c_1%", ""), ("c_1%", "0.5")]


@pytest.mark.parametrize(
    ("change", "samples", "said"),
    [
        (lambda text: text.replace("\n", "\r"), "complete", ""),
        (lambda text: text.replace('"doc_id":5,', '"doc_id":5.0,'), "complete", ""),
        (lambda text: text[:-30], "incomplete", "line 40: this is not JSON"),
    ],
)
def test_samples_as_they_get_saved(book, tmp_path, change, samples, said):
    folder = shutil.copytree(DATA / "benchmarks" / "small", tmp_path / "logs")
    path = next(folder.glob("samples*"))
    path.write_bytes(change(path.read_text()).encode())
    assert said in "".join(import_files(book, folder).notes)
    assert book.view().state("result")[0].samples == samples
    import_files(book, DATA / "benchmarks" / "small")
    assert [one.samples for one in book.view().state("result")] == ["complete"]


def test_an_inspect_log_with_clusters_and_one_of_the_wrong_form(book, tmp_path):
    metrics = {"accuracy": {"value": 0.625}, "stderr": {"value": 0.1, "params": {"cluster": "passage"}}}
    log = {
        "status": "success",
        "eval": {"task": "t", "task_id": "x", "model": "m", "dataset": {}, "config": {"limit": 4.0}},
        "results": {"total_samples": 4, "scores": [{"name": "s", "scorer": "s", "metrics": metrics}]},
        "samples": [
            {"id": at, "input": f"q{at}", "scores": {"s": {"value": value}}, "metadata": {"passage": at // 2}}
            for at, value in enumerate(["C", "P", "no", True])
        ],
    }
    (path := tmp_path / "log.json").write_text(json.dumps(log))
    import_files(book, path)
    [found] = book.view().state("result")
    assert (found.value, found.limit, found.method) == (0.625, 4, "paired_cluster_bootstrap")
    log["samples"][2]["scores"] = []
    path.write_text(json.dumps(log))
    with pytest.raises(Refused, match=r"\$\.samples\[2\]\.scores"):
        import_files(book, path)
