"""Renaming a model with one event."""

import json

import pytest

from ledger import Refused, diff, export, stale
from ledger.benchmarks import alias, amend_items, compare, contamination, import_hits, leaderboard, record_contrasts
from ledger.core import state
from tests.benchmarks.support import exported, result, scored, suite
from tests.support import run
from tests.web.servers import reading

JANUARY, JUNE = ({"available_at": day, "basis": "source_supported"} for day in ("2026-01-10", "2026-06-10"))


def cells(book, as_of=None, **options):
    return sorted((row.label, row.task, row.value, row.reruns) for row in leaderboard(book.view(as_of), **options))


def names(book):
    return sorted(row.label for row in leaderboard(book.view()))


def test_one_event_renames_earlier_and_later_results_from_its_own_time(book):
    scored(book, "/ckpt/7", 10, **JANUARY)
    before = book.view().receipt.position
    assert alias(book, "/ckpt/7", "a", reason="its name", **JUNE).position == before + 1
    assert not alias(book, "/ckpt/7", "a", reason="again").new
    scored(book, "/ckpt/7", 20, task="u")
    renamed = [("a", "t", 0.25, 0), ("a", "u", 0.5, 0)]
    assert cells(book) == cells(book, where={"model": "a"}) == cells(book, where={"model": "/ckpt/7"}) == renamed
    assert cells(book, where={"model!=": "a"}) == []
    assert cells(book, "2026-02-01") == [("/ckpt/7", "t", 0.25, 0)]
    assert cells(book, "2026-02-01", where={"model": "a"}) == []


def test_paths_become_the_steps_of_one_model(book):
    for step in (200, 1000):
        scored(book, f"/run/{step}", step // 100)
        alias(book, f"/run/{step}", f"a@{step}", reason="one run")
    assert cells(book, where={"step": 200}) == [("a", "t", 0.05, 0)]
    assert [(row.label, row.delta) for row in compare(book.view(), ref="a@200")] == [("a@step1000", 0.2)]


def test_a_label_renames_only_its_variant(book):
    scored(book, "a", 10)
    scored(book, "a", 20, model_settings={"adapter": "chess"})
    alias(book, "a+adapter=chess", "player", reason="tuned")
    assert names(book) == ["a", "player"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["ab", "bc"], "c"),
        (["ab", "ac"], "c"),
        (["ab", "ba"], "a"),
        (["ab", "bc", "ca"], "a"),
        (["ab", "bc", "cb"], "b"),
        (["ab", "ba", "ab"], "b"),
        (["ab", "bc", "ca", "bc"], "c"),
        (["ab", "aa"], "a"),
        (["ab", "aa", "ab"], "b"),
    ],
)
def test_chains_circles_and_withdrawals(book, steps, expected):
    scored(book, "a", 10)
    for old, new in steps:
        alias(book, old, new, reason="renamed")
    assert names(book) == [expected]


def test_a_slip_is_refused(book):
    scored(book, "alpha", 10)
    with pytest.raises(Refused, match="alpha"):
        alias(book, "alpah", "b", reason="r")
    with pytest.raises(Refused, match="no alias"):
        alias(book, "alpha", "alpha", reason="r")


def test_two_names_in_one_cell_are_a_holder_and_a_rerun_until_parted(book):
    book.append(result(model="b", task="u", state="not_run"))
    scored(book, "a", 10)
    scored(book, "b", 20)
    scored(book, "a", 30, task="u")
    for model in "ab":
        scored(book, model, 4, task="v")
    apart = cells(book)
    made = alias(book, "a", "b", reason="one model")
    assert cells(book) == [("b", "t", 0.25, 1), ("b", "u", 0.75, 0), ("b", "v", 0.1, 0)]
    assert cells(book, where={"value": 0.5}) == []
    book.retract(made.id, reason="two after all")
    assert cells(book) == apart
    alias(book, "a", "b", reason="one model")
    for model, right, reason, held in [
        ("b", 20, "x", 0.5),
        ("a", 10, "y", 0.25),
        ("b", 20, "x", 0.25),
        ("b", 40, "z", 1),
    ]:
        scored(book, model, right, supersede=True, reason=reason)
        assert cells(book)[0] == ("b", "t", held, 1)


def test_contrasts_families_and_scans_follow(book, tmp_path):
    scored(book, "a", 10)
    scored(book, "b", 30)
    member = {"model": "b", "model_ref": "a", "task": "t", "metric": "acc"}
    book.append({"type": "family", "family": "main", "members": [member]})
    (hits := tmp_path / "hits.csv").write_text("task,item\nt,3\n")
    import_hits(book, model="b", hits=hits)
    (first,) = record_contrasts(book, family="main")
    alias(book, "b", "c", reason="renamed")
    (again,) = record_contrasts(book, family="main")
    assert (again.id, again.model, again.family_size) == (first.id, "c", 1)
    assert not stale(book.view())
    assert [row.contamination for row in contamination(book.view(), model="c")] == ["flagged"]
    (hit_free,) = record_contrasts(book, ref="a", subset="hit_free")
    for kind in ("result", "contrast", "scan"):
        assert {row.model for row in state(book.view(), kind, where={"model": "c"})} == {"c"}
    assert {one.new.model for one in diff(book.view(), "result", 0, book.view().receipt.position)} == set("ac")
    alias(book, "b", "b", reason="withdrawn")
    assert [row.id for row in compare(book.view(), ref="a", subset="hit_free")] == [hit_free.id]


def test_a_contrast_is_stale_once_its_result_loses_the_cell(book):
    scored(book, "b", 20)
    scored(book, "a", 10)
    scored(book, "c", 30)
    record_contrasts(book, ref="a", models=["c"])
    alias(book, "c", "b", reason="one model")
    assert next((row.before, row.after) for row in stale(book.view())) == (0.5, 0.25)


def test_exports_and_the_command(book, tmp_path):
    book.append(suite(models=[{"model": "/ckpt", "repo": "org/weights"}]))
    scored(book, "/ckpt", 30)
    scored(book, "a", 10)
    record_contrasts(book, ref="a")
    run("alias", book.path, "/ckpt", "b", "--reason", "its name")
    document, _ = exported(book)
    assert [(one["model_id"], one["repo"]) for one in document["models"]] == [("a", "a"), ("b", "org/weights")]
    assert [one["model_id"] for one in document["contrasts"]] == ["b"]
    for format, name in (("markdown", "t.md"), ("csv", "t.csv"), ("html", "t.html")):
        export(book.view(), format, tmp_path / name)
        assert "/ckpt" not in (tmp_path / name).read_text()
    export(book.view(), "every-eval-ever", tmp_path / "b.json", where={"model": "b"})
    assert json.loads((tmp_path / "b.json").read_text())["model_info"]["id"] == "b"


def test_a_patch_can_name_a_model_by_its_label_or_its_alias(book):
    scored(book, "/ckpt", 10)
    scored(book, "/ckpt", 10, model_settings={"dtype": "int8"})
    alias(book, "/ckpt", "a", reason="its name")
    amend_items(book, [{"item": 39, "score": 1, "model": "a+default"}], task="t", code="fix", reason="misjudged")
    assert cells(book) == [("a+default", "t", 0.275, 0), ("a+dtype=int8", "t", 0.25, 0)]


def test_the_explorer_and_the_routes_show_labels_and_new_names(book):
    for right, dtype in ((10, "int8"), (20, "float16")):
        scored(book, "/ckpt", right, model_settings={"dtype": dtype}, task_settings={"task_version": 1})
    scored(book, "other", 30, task_settings={"task_version": 2})
    record_contrasts(book)
    alias(book, "/ckpt", "b", reason="its name")
    with reading(book.path) as client:
        recorded = client.get("/benchmarks", params={"part": "contrasts"}).text
        computed = client.get("/benchmarks", params={"part": "contrasts", "ref": "b+dtype=int8"}).text
        records = client.get("/records", params={"type": "result", "where": "model=b"}).text
    assert "b+dtype=int8 − b+dtype=float16" in recorded
    assert "not comparable: task_version" in computed
    assert "dtype=int8" in records
    assert "/ckpt" not in recorded + computed + records
