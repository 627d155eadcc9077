"""The plain table of results. The data here is synthetic."""

import json

import polars as pl
import pytest

from ledger import Ledger, Refused, export, import_files
from tests.support import run

HEADER = "model,task,metric,value"
ROWS = [
    {"model": "a", "task": "sums", "metric": "acc", "value": 0.25, "stderr": 0.01, "n": 200},
    {"model": "b", "task": "sums", "metric": "acc", "value": 0.5, "stderr": None, "n": None},
]


def held(book, *fields):
    return {tuple(getattr(one, name) for name in fields) for one in book.view().state("result")}


def imported(book, folder, text, *fields, **options):
    (folder / "scores.csv").write_text(text)
    notes = import_files(book, folder / "scores.csv", **options).notes
    return held(book, *fields), " ".join(notes)


SAVED = {
    "a.csv": pl.DataFrame(ROWS).write_csv,
    "a.parquet": pl.DataFrame(ROWS).write_parquet,
    "a.json": lambda path: path.write_text(json.dumps(ROWS, indent=1)),
    "a.jsonl": lambda path: path.write_text("\n".join(json.dumps(row | {"config": {"x": [1]}}) for row in ROWS)),
    "a.txt": lambda path: path.write_text(
        "Week 3\r\n\r\nModel Name;Benchmark;Metric;Score;Std Err;N\r\na;sums;acc;0,25;0,01;200\r\nb;sums;acc;0,5;;\r\n",
        encoding="utf-16",
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_it_is_found_in_a_folder_however_it_was_saved(book, tmp_path, name):
    (tmp_path / "out").mkdir()
    SAVED[name](tmp_path / "out" / name)
    import_files(book, tmp_path / "out")
    assert held(book, "model", "value", "stderr", "n_scored") == {("a", 0.25, 0.01, 200), ("b", 0.5, None, None)}


def test_other_columns_of_a_result_are_used(book, tmp_path):
    text = f"{HEADER},num_fewshot,step,direction,quantization,split\na,t,odd,1,5,100,lower,q4,dev\n"
    found, _ = imported(book, tmp_path, text, "shots", "step", "higher_is_better", "variant", "setup")
    assert found == {(5, 100, False, "quantisation=q4", "split=dev")}


def test_an_unknown_column_keeps_rows_apart_only_where_it_must(book, tmp_path):
    rows = ["a,mt,bleu,1,en-de,11", "a,mt,bleu,2,de-en,12", "b,mt,bleu,3,en-de,13", "a,sums,acc,4,x,14"]
    found, notes = imported(
        book, tmp_path, "\n".join([f"{HEADER},direction,seconds", *rows]), "value", "setup", "rerun"
    )
    setups = {1: "direction=en-de", 2: "direction=de-en", 3: "direction=en-de", 4: None}
    assert found == {(value, setup, None) for value, setup in setups.items()}
    assert "part of the setup: direction" in notes
    assert "not read: seconds" in notes


def test_rows_that_nothing_tells_apart_are_reruns(book, tmp_path):
    found, notes = imported(book, tmp_path, f"id,{HEADER}\n1,a,t,acc,0.1\n2,a,t,acc,0.2\n", "value", "setup")
    assert found == {(0.1, None), (0.2, None)}
    assert "1 rerun" in notes


def test_figures_as_printed_and_gaps(book, tmp_path):
    text = f"{HEADER}\na,t,acc,81.5%\nb,t,acc,0.25 ± 0.02\nc,t,acc,-\nd,t,acc,\ne,t,acc,0\nf,t,ppl,Inf\n"
    found, _ = imported(book, tmp_path, text, "model", "value", "unit", "stderr", "state")
    gap = (None, "score", None, "not_run")
    assert found == {
        ("a", 81.5, "percent", None, "ok"),
        ("b", 0.25, "score", None, "ok"),
        ("c", *gap),
        ("d", *gap),
        ("f", None, "score", None, "failed"),
        ("e", 0, "score", None, "ok"),
    }


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",t,acc,1,,", "`model` is empty"),
        ("a,t,acc,good,,", "good"),
        ("a,t,acc,1,-1,", "negative"),
        ("a,t,acc,1,,2.5", "not a count"),
        ("a,t,acc,1,,0", "no items"),
    ],
)
def test_a_bad_row_is_named_and_nothing_lands(book, tmp_path, row, cause):
    with pytest.raises(Refused, match=f"row 3.*{cause}"):
        imported(book, tmp_path, f"{HEADER},stderr,n\nb,t,acc,1,,\n{row}\n")
    assert not book.exists


def test_options_stand_in_for_columns(book, tmp_path):
    options = {"format": "scores", "model": "system", "task": "t", "metric": "wer"}
    assert imported(book, tmp_path, "system,wer\na,0.1\n", "model", "metric", "value", **options)[0] == {
        ("a", "wer", 0.1)
    }


def test_our_own_export_comes_back_as_it_was(book, tmp_path):
    fields = ("model", "value", "kind", "state", "shots", "setup", "variant", "revision")
    text = f"{HEADER},shots,split,dtype,step\na,t,acc,0.5,3,dev,float16,7\nb,t,acc,,,,,\n"
    before, _ = imported(book, tmp_path, text, *fields, synthetic=True)
    export(book.view(), "csv", tmp_path / "out.csv")
    with Ledger(tmp_path / "other.db") as other:
        import_files(other, tmp_path / "out.csv")
        assert held(other, *fields) == before


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [("a.json", '{"resolved": 2}', 3), ("a.md", "# A card", 3), ("a.csv", "dataset,metric,tiny\nsums,acc,1\n", 2)],
)
def test_any_other_file_points_to_the_table(tmp_path, name, text, status):
    (tmp_path / name).write_text(text)
    assert "model, task, metric and value" in run("import", tmp_path / "a.db", tmp_path / name, status=status).output
    (tmp_path / "known.csv").write_text(f"{HEADER}\na,t,acc,1\n")
    assert "model, task, metric and value" in run("import", tmp_path / "a.db", tmp_path).output
