"""Results that leave in another project's format, and come back."""

import json

import pytest

from ledger import Ledger, export, import_files, validate
from ledger.benchmarks import leaderboard, record_result
from tests.benchmarks.support import exported, scored, suite
from tests.support import run

# The fields of a score in Every Eval Ever's schema 0.3.0. Its loader drops any other.
SCORE_FIELDS = {"score", "details", "uncertainty"}
SAID = ("model", "revision", "variant", "task", "shots", "limit", "setup", "kind", "value", "higher_is_better")


def said(book):
    return sorted(([getattr(result, name) for name in SAID] for result in book.view().state("result")), key=str)


def test_every_eval_ever_keeps_each_cell_in_the_fields_of_its_schema(book, tmp_path):
    shared = {"model": "org/m", "task": "quiz", "revision": "step7", "limit": 10, "kind": "synthetic"}
    record_result(book, **shared, metric="acc", value=0.4, shots=0, task_settings={"task_version": 2})
    record_result(book, **shared, metric="acc", value=0.9, shots=5, model_settings={"quantisation": "int4"})
    record_result(book, **shared, metric="rudeness", value=0.1)
    export(book.view(), "every-eval-ever", tmp_path / "out")
    for path in (tmp_path / "out").rglob("*-*.json"):
        for entry in json.loads(path.read_text())["evaluation_results"]:
            assert set(entry["score_details"]) <= SCORE_FIELDS
            assert all(type(text) is str for text in entry["score_details"]["details"].values())
    with Ledger(tmp_path / "copy.db") as copy:
        import_files(copy, tmp_path / "out" / "data")
        assert said(copy) == said(book)


def test_every_eval_ever_files_with_other_sampling_are_other_variants(book, tmp_path):
    for temperature in (0.2, 0.9):
        entry = {"evaluation_name": "quiz", "score_details": {"score": temperature}}
        entry["generation_config"] = {"generation_args": {"temperature": temperature}}
        document = {"evaluation_id": str(temperature), "model_info": {"id": "m"}, "evaluation_results": [entry]}
        (tmp_path / f"{temperature}.json").write_text(json.dumps(document))
        import_files(book, tmp_path / f"{temperature}.json")
    assert [(row.value, row.reruns) for row in leaderboard(book.view())] == [(0.9, 0), (0.2, 0)]


def test_a_results_document_with_two_metrics_for_a_task_goes_round(book, tmp_path):
    book.append(suite())
    scored(book, "a", 10)
    document, _ = exported(book)
    [first] = document["observations"]
    document["observations"].append(first | {"metric": "acc_norm", "value": 0.5, "ci95": None})
    (tmp_path / "other").mkdir()
    (path := tmp_path / "other" / "two.json").write_text(json.dumps(document))
    with Ledger(tmp_path / "other" / "copy.db") as copy:
        import_files(copy, path)
        assert [(row.metric, row.value) for row in leaderboard(copy.view())] == [("acc", 0.25), ("acc_norm", 0.5)]
        assert exported(copy)[0] == document
    document["observations"].append(first)
    path.write_text(json.dumps(document))
    assert "is a duplicate of $.observations[0]" in str(validate(path))


@pytest.mark.parametrize(("format", "name"), [("every-eval-ever", "out.json"), ("csv", "out.csv")])
def test_an_export_says_that_items_went_unscored(book, tmp_path, format, name):
    record_result(book, model="m", task="t", metric="acc", items={"a": 1, "b": 0}, n_selected=5)
    export(book.view(), format, tmp_path / name)
    with Ledger(tmp_path / "other.db") as other:
        import_files(other, tmp_path / name)
        assert [(row.n_scored, row.n_unscored) for row in leaderboard(other.view())] == [(2, 3)]


def test_one_note_stands_for_many_files_with_its_cause(db, tmp_path):
    for number in range(9):
        (tmp_path / f"{number}.csv").write_text(f"model,task,metric,value\nm,t,acc,0.{number}\n")
    said = run("import", db, *sorted(tmp_path.glob("*.csv"))).stderr
    assert (said.count("Stored 1 rerun"), "and 7 more like it" in said) == (1, True)
