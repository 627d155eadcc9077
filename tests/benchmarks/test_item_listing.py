"""Listing items: their words, what flipped, and the likely wrong labels. Every log here is synthetic."""

import json
import math
import subprocess
import sys
import zipfile

import pytest

from ledger import BadUsage, Refused, import_files, import_log, list_items, redact
from ledger.benchmarks import Items, amend_items, record_result, set_direction
from tests.support import run, run_rows
from tests.web.servers import client, serving

COLOURS = ["red", "green", "=blue"]


def choice_row(number, picked, gold=0, choices=COLOURS):
    prompt = f"Question: a worked example?\nA. x\nAnswer: A\n\nQuestion: which colour is thing {number}?\n"
    prompt += "".join(f"{letter}. {text}\n" for letter, text in zip("ABC", choices, strict=True)) + "Answer:"
    return {
        "doc_id": number,
        "doc": {"question": f"which colour is thing {number}?", "choices": choices, "label": gold},
        "target": str(gold),
        "arguments": [[prompt, f" {letter}"] for letter in "ABC"],
        "filtered_resps": [[-1 - (place != picked), False] for place in range(3)],
        "filter": "none",
        "acc": float(picked == gold),
    }


def written_row(number, said, extracted):
    return {
        "doc_id": number,
        "doc": {"question": f"{number} + 1?"},
        "target": str(number + 1),
        "arguments": [[f"Q: {number} + 1?\nA:", {}]],
        "resps": [[said]],
        "filtered_resps": [extracted],
        "filter": "none",
        "exact_match": float(extracted == str(number + 1)),
    }


def lm_log(model, rows, day=1):
    metric = "acc" if "acc" in rows[0] else "exact_match"
    return {
        "results": {"quiz": {f"{metric},none": sum(row[metric] for row in rows) / len(rows)}},
        "configs": {"quiz": {"output_type": "multiple_choice" if metric == "acc" else "generate_until"}},
        "n-samples": {"quiz": {"original": len(rows), "effective": len(rows)}},
        "model_name": model,
        "config": {"model": "hf"},
        "date": 1_760_000_000 + 86_400 * day,
        "total_evaluation_time_seconds": 1,
    }


@pytest.fixture
def lm_eval(book, tmp_path):
    """Imports one run. All of them give their files the same names."""

    def imported(model, rows, day=1, **options):
        folder = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        folder.mkdir()
        (folder / "results_2025-10-10T00-00-00.json").write_text(json.dumps(lm_log(model, rows, day)))
        (folder / "samples_quiz_2025-10-10T00-00-00.jsonl").write_text("\n".join(map(json.dumps, rows)))
        import_files(book, [folder], **options)

    return imported


def picks(*picked):
    return [choice_row(number, one) for number, one in enumerate(picked)]


def inspect_log(folder, model, answers):
    """`answers` has each item's answer in each epoch, or None where it erred. The right one is always `yes`."""
    samples = [
        {"id": id, "epoch": epoch, "input": f"Is {id} so?", "target": "yes"}
        | ({"scores": {"match": {"value": "C" if answer == "yes" else "I", "answer": answer}}} if answer else {})
        | ({"output": {"choices": [{"message": {"content": f"In try {epoch} I say {answer}"}}]}} if answer else {})
        for id, tries in answers.items()
        for epoch, answer in enumerate(tries, 1)
    ]
    means = [tries.count("yes") / len(tries) for tries in answers.values() if all(tries)]
    score = {"name": "match", "scorer": "match", "scored_samples": len(means)}
    score["metrics"] = {"accuracy": {"name": "accuracy", "value": sum(means) / len(means)}}
    spec = {"task": "so", "task_id": model, "model": model, "dataset": {"samples": len(answers)}}
    header = {"status": "success", "eval": spec | {"config": {"epochs": 2}}}
    header["results"] = {"scores": [score], "total_samples": len(samples), "completed_samples": 2 * len(means)}
    with zipfile.ZipFile(folder / f"{model}.eval", "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
    return folder / f"{model}.eval"


def test_a_choice_is_read_by_its_text_from_the_models_own_file(book, lm_eval):
    lm_eval("a", picks(0, 1))
    lm_eval("b", picks(2, 0))
    rows = list_items(book.view(), tasks="quiz")
    assert [(row.model, row.gold, row.answer, row.score) for row in rows] == [
        *(("a", "red", "red", 1), ("a", "red", "green", 0)),
        *(("b", "red", "=blue", 0), ("b", "red", "red", 1)),
    ]
    assert rows[0].prompt.startswith("Question: a worked example?")
    assert rows[0].question.startswith("Question: which colour is thing 0?")
    assert rows[0].choices == COLOURS


def test_a_run_that_repeats_anothers_scores_shows_its_own_words(book, lm_eval):
    lm_eval("a", [written_row(0, "I think 1", "1")], day=1)
    lm_eval("a", [written_row(0, "Surely 1", "1")], day=2)
    (row,) = list_items(book.view(), run="latest", ref_run="previous")
    assert (row.change, row.answer, row.completion, row.completion_ref) == ("same", "1", "Surely 1", "I think 1")


def test_samples_from_python_are_not_taken_from_another_runs_file(book, tmp_path):
    rows = [written_row(0, "from the file: 1", "1")]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/results.json").write_text(json.dumps(lm_log("a", rows)))
    (tmp_path / "in/samples_quiz.jsonl").write_text(json.dumps(rows[0]))
    import_files(book, [tmp_path / "in"])
    rows = [written_row(0, "from Python: 2", "2")]
    import_log(book, lm_log("b", rows) | {"samples": {"quiz": rows}})
    assert [row.completion for row in list_items(book.view())] == ["from the file: 1", "from Python: 2"]


def test_flipped_items_pair_by_content_and_follow_amendments_at_each_moment(book, db, lm_eval):
    lm_eval("a", picks(0, 1, 0), day=1)
    turned = COLOURS[::-1]
    moved = [choice_row(2, 1, 2, turned), choice_row(1, 2, 2, turned), choice_row(0, 2, 2, turned)]
    lm_eval("a", [row | {"doc_id": place} for place, row in enumerate(moved)], day=2)
    before = book.view().receipt.position

    def flipped(*more):
        rows = run_rows("items", db, "--run", "latest", "--ref-run", "previous", "--changed", *more)
        return [(row["question"][32], row["change"], row["gold"], row["answer"], row["answer_ref"]) for row in rows]

    assert flipped() == [("2", "loss", "red", "green", "red"), ("1", "win", "red", "red", "green")]
    amend_items(book, [{"item": 1, "gold": "green"}], task="quiz", code="label", reason="wrong")
    assert flipped()[1] == ("1", "loss", "green", "red", "green")
    assert flipped("--known-at", before)[1][1] == "win"
    assert "0 wins, 2 losses, 1 same" in run("items", db, "--ref-run", "previous").stderr


def test_epochs_and_unscored_items_of_inspect(book, tmp_path):
    ours = inspect_log(tmp_path, "a", {"x": ["yes", "no"], "y": [None, None], "z": ["yes", "yes"]})
    theirs = inspect_log(tmp_path, "b", {"x": ["no", "no"], "y": ["yes", "yes"], "z": ["yes", "yes"]})
    import_files(book, [ours, theirs])
    win, unscored = list_items(book.view(), ref="b", changed=True)
    assert (win.change, win.answer, win.answer_ref) == ("win", "yes (1 of 2) | no (1 of 2)", "no")
    assert win.completion == "[1] In try 1 I say yes\n[2] In try 2 I say no"
    assert (unscored.item, unscored.change, unscored.score, unscored.score_ref) == ("y", "unscored", None, 1)
    assert [row.score for row in list_items(book.view(), models="a")] == [0.5, None, 1]


def test_every_eval_ever_gives_the_completion_and_the_chosen_text(book, tmp_path):
    row = {"sample_id": 1, "evaluation": {"score": 0}, "output": {"raw": ["It must be B."]}}
    row |= {"input": {"raw": "Which?", "reference": ["A"], "choices": ["up", "down"]}}
    row |= {"answer_attribution": [{"extracted_value": "B", "is_terminal": True}]}
    log = {"evaluation_id": "e", "model_info": {"id": "a"}}
    log["evaluation_results"] = [{"evaluation_name": "way", "score_details": {"score": 0}}]
    log["detailed_evaluation_results"] = {"file_path": "rows.jsonl", "total_rows": 1}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    (tmp_path / "log.json").write_text(json.dumps(log))
    import_files(book, [tmp_path / "log.json"])
    (item,) = list_items(book.view())
    assert (item.prompt, item.gold, item.answer, item.completion) == ("Which?", "up", "down", "It must be B.")


def test_a_table_gives_each_models_prompt_and_response(book, tmp_path):
    lines = ["model,task,item,score,prompt,gold,predicted,response", "a,t,1,1,Sky?,blue,blue,It is blue"]
    (tmp_path / "t.csv").write_text("\n".join([*lines, "b,t,1,0,Sky?,blue,grey,It is grey"]))
    import_files(book, [tmp_path / "t.csv"])
    (row,) = list_items(book.view(), ref="a")
    assert (row.prompt, row.answer, row.completion, row.completion_ref) == ("Sky?", "grey", "It is grey", "It is blue")


def test_a_win_goes_by_the_metrics_direction(book):
    for model, scores in {"a": [1, 5], "b": [2, 5]}.items():
        record_result(book, model=model, task="t", metric="oddness", items=dict(enumerate(scores)))
        items = Items(["0"], [-float(scores[0])], aggregation="perplexity")
        record_result(book, model=model, task="u", metric="perplexity", items=items)
    unknown, perplexity = list_items(book.view(), ref="a", changed=True)
    assert (unknown.change, perplexity.change, perplexity.score) == ("higher", "loss", math.exp(2))
    set_direction(book, "oddness", "lower")
    assert list_items(book.view(), ref="a", changed=True)[0].change == "loss"


def test_what_cannot_be_paired_is_named_and_never_passes_for_unchanged(book):
    for model, version in {"a": 1, "b": 2}.items():
        settings = {"task_version": version}
        record_result(book, model=model, task="t", metric="acc", items={"q": version - 1}, task_settings=settings)
    answer = list_items(book.view(), ref="a", changed=True)
    assert not answer
    assert "--across task_version" in answer.notes[0]
    assert [row.change for row in list_items(book.view(), ref="a", across="task_version")] == ["win"]
    with pytest.raises(BadUsage, match="needs a reference"):
        list_items(book.view(), changed=True)
    with pytest.raises(Refused, match="no result here is on the task 'tt'"):
        list_items(book.view(), tasks="tt")


def test_one_metric_is_chosen_and_named(book):
    for metric, score in {"abstained": 0, "acc": 1, "acc_norm": 0}.items():
        record_result(book, model="a", task="t", metric=metric, items={"q": score})
    answer = list_items(book.view())
    assert [row.metric for row in answer] == ["acc"]
    assert "acc and not acc_norm or abstained" in answer.notes[0]
    assert [row.score for row in list_items(book.view(), metric="acc_norm")] == [0]


@pytest.mark.parametrize("erased", ["samples", "texts"])
def test_erased_text_is_shown_from_no_other_copy(book, db, lm_eval, erased):
    lm_eval("a", [written_row(0, "the secret", "secret")])
    view = book.view()
    assert not any(b"secret" in body for body in view.bodies(range(1, view.receipt.position + 1)))
    samples = next(source for source in view.state("source") if source.name.startswith("samples"))
    redact(book, samples.artifact if erased == "samples" else view.state("result")[0].texts, reason="a secret")
    listed = run("items", db, "--format", "json")
    (row,) = json.loads(listed.stdout)["rows"]
    assert (row["prompt"], row["answer"], row["score"]) == ("[erased]", "[erased]", 0)
    assert "secret" not in listed.stdout
    assert "The text is erased" in listed.stderr


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_suspects_are_a_patch_that_amend_takes(book, db, tmp_path, lm_eval, ending):
    # All take thing 0 for blue. They get thing 1 wrong in two ways.
    lm_eval("a", picks(2, 1, 0))
    lm_eval("b", picks(2, 2, 0))
    turned = COLOURS[::-1]
    moved = [choice_row(2, 2, 2, turned), choice_row(1, 1, 2, turned), choice_row(0, 0, 2, turned)]
    lm_eval("c", [row | {"doc_id": place} for place, row in enumerate(moved)])
    (found,) = list_items(book.view(), suspect=True)
    assert (found.old_gold, found.gold_text, found.n_agree, found.n_models) == ("red", "=blue", 3, 3)
    run("items", db, "--task", "quiz", "--suspect", "-o", tmp_path / f"fix.{ending}")
    run("amend", db, "--task", "quiz", "--patch", tmp_path / f"fix.{ending}", "--code", "label", "--reason", "wrong")
    amended = [(row.model, row.item, row.gold, row.score) for row in list_items(book.view()) if row.amended]
    assert amended == [("a", "0", "=blue", 1), ("b", "0", "=blue", 1), ("c", "2", "=blue", 1)]
    assert not list_items(book.view(), suspect=True)


def test_checkpoints_of_one_model_have_one_vote(book, lm_eval):
    for step in range(6):
        lm_eval("a", picks(1, 0), revision=f"step{step}")
        lm_eval(f"out/checkpoint-{step}", picks(1, 0))
    assert not list_items(book.view(), suspect=True)
    lm_eval("b", picks(0, 0))
    assert not list_items(book.view(), suspect=True, min_models=2)
    (found,) = list_items(book.view(), suspect=True, min_models=2, agree=0.6)
    assert (found.agreeing, found.n_models) == ("a, out", 3)


def test_a_suspect_that_cannot_be_scored_again_is_dropped(book, tmp_path):
    logs = [inspect_log(tmp_path, model, {"x": ["no", "no"], "y": ["yes", "yes"]}) for model in "abc"]
    import_files(book, logs)
    run("items", book.view().path, "--suspect", "-o", tmp_path / "fix.csv")
    amend_items(book, tmp_path / "fix.csv", task="so", code="label", reason="wrong")
    assert {row.item for row in list_items(book.view())} == {"y"}


@pytest.mark.parametrize("width", [40, 80, 150])
def test_the_table_fits_and_obeys_no_text(book, db, monkeypatch, width):
    text = "first \x1b[31m[bold]\n" + "問題です" * 90 + "\n" + "word " * 300 + "\nlast"
    record_result(book, model="a", task="t", metric="acc", items={"q": 1}, texts={"q": text})
    monkeypatch.setenv("COLUMNS", str(width))
    table = run("items", db).stdout
    assert max(len(line) + sum(map(line.count, "問題です")) for line in table.splitlines()) <= width
    assert len(table.splitlines()) < 12
    assert all(part in table for part in ("first \\x1b[31m[bold]", "…", "last"))
    assert run("items", db, "--item", "q").stdout.count("word") == 300
    assert run_rows("items", db)[0]["prompt"] == text


def test_over_http_it_needs_the_artifact_grant(book, db, lm_eval):
    lm_eval("a", picks(1))
    tokens = db.with_name("tokens.jsonl")
    plain = run("token", tokens, "plain").stdout.strip()
    granted = run("token", tokens, "granted", "--artifacts").stdout.strip()
    with serving(db, tokens=tokens) as url, client(url, plain) as refused, client(url, granted) as allowed:
        assert refused.get("/api/v1/items").status_code == 403
        assert allowed.get("/api/v1/items", params={"task": "quiz"}).json()["rows"][0]["answer"] == "green"


def test_it_loads_no_dataframe_library(db, lm_eval):
    lm_eval("a", picks(0, 1), day=1)
    lm_eval("a", picks(1, 1), day=2)
    command = [sys.executable, "-X", "importtime", "-m", "ledger", "items", db, "--ref-run", "previous", "--changed"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "loss" in done.stdout
    assert "polars" not in done.stderr
    assert "numpy" not in done.stderr
