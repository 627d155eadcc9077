"""lighteval, HELM and MTEB. The data here is synthetic."""

import json

import pytest

from ledger import Refused, import_files, list_items
from ledger.benchmarks import amend_items, compare
from tests.adapters.harness_output import COMMIT, STAMP, detail, helm, lighteval, mteb, stat, write_json
from tests.adapters.test_scores import held
from tests.support import SHARED, needs_shared


@needs_shared
def test_the_shared_lighteval_case(book):
    import_files(book, SHARED / "cases" / "runs" / "lighteval")
    assert held(book, "model", "revision", "limit") == {("lab/tiny", "1234abcd", 20)}
    assert held(book, "task", "shots", "metric", "value") == {
        ("gsm8k", 5, "qem", 0.25),
        ("arc:challenge", 25, "acc", 0.4),
    }


def early(n, score):
    return {"example": f"Q{n}?", "choices": ["x", "y"], "gold_index": [0], "metrics": {"acc": score}}


def printed(n, score):
    return {name: str(cell) for name, cell in early(n, score).items()}


@pytest.mark.parametrize(("key", "row"), [("sums|5", detail), ("lab|sums|5", early), ("lab|sums|5", printed)])
def test_lightevals_details_of_every_age_give_a_contrast(book, tmp_path, key, row):
    lighteval(tmp_path / "out", {key: [1, 0, 0, 0]}, row=row)
    lighteval(tmp_path / "out", {key: [1, 1, 1, 0]}, row=row, model="lab/b")
    assert not import_files(book, tmp_path / "out").notes
    assert held(book, "task", "shots", "samples", "n_scored") == {("sums", 5, "complete", 4)}
    assert compare(book.view(), ref="lab/a").to_polars().select("delta", "n").rows() == [(0.5, 4)]


@pytest.mark.parametrize(("seeds", "n"), [(1, 4), (2, 2)])
def test_early_lighteval_rows_that_repeat_are_twins_or_seeds(book, tmp_path, seeds, n):
    more = {"general": {"num_fewshot_seeds": seeds}, "config_tasks": {"lab|t": "a task of another harness"}}
    import_files(book, lighteval(tmp_path, {"lab|t|5": [1, 0, 1, 1]}, row=lambda at, x: early(at % 2, x), **more))
    assert held(book, "value", "samples", "n_scored") == {(0.75, "complete", n)}


def test_a_lighteval_average_weights_subtasks_equally_and_has_no_stderr(book, tmp_path):
    average = {"quiz:_average|0": {"acc": 0.75, "acc_stderr": 0.1}}
    import_files(book, lighteval(tmp_path, {"quiz:x|0": [1], "quiz:y|0": [1, 0], "quizzes|0": [0]}, results=average))
    assert ("quiz:_average", 0.75, None, "complete", ("quiz:x", "quiz:y")) in held(
        book, "task", "value", "stderr", "samples", "subtasks"
    )


@pytest.mark.parametrize(
    ("config", "samples"),
    [({}, "disagree"), ({"original_num_docs": 9, "effective_num_docs": 3}, "incomplete"), ({"metrics": []}, None)],
)
def test_details_that_do_not_give_the_value(book, tmp_path, config, samples):
    import_files(book, lighteval(tmp_path, {"t|0": [1, 0]}, config=config, results={"t|0": {"acc": 1 / 3}}))
    assert held(book, "value", "samples") == {(1 / 3, samples)}


def test_lightevals_settings_and_no_secret(book, tmp_path):
    model = {"api_key": "hunter2", "batch_size": 8, "revision": "step10", "generation_parameters": {"temperature": 0.7}}
    config = {"version": 2, "metrics": [{"metric_name": ["acc"], "higher_is_better": {"acc": False}}]}
    import_files(book, lighteval(tmp_path, {"t|0": [1]}, general={"model_config": model}, config=config))
    found = held(book, "variant", "step", "setup", "higher_is_better")
    assert found == {("temperature=0.7", 10, "task_version=2", False)}
    assert "hunter2" not in repr(list(book.view().state("result")))


def test_other_questions_under_one_name_are_another_setup(book, tmp_path):
    for name in "ab":
        summary = {"t|0": {"hashes": {"hash_examples": name}}}
        import_files(book, lighteval(tmp_path / name, {"t|0": [1]}, summary_tasks=summary))
    assert len(held(book, "setup")) == 2


@pytest.mark.parametrize(("options", "hour"), [({"trust": ["derived_rule"]}, 22), ({"zone": "Europe/Paris"}, 9)])
def test_lightevals_local_time_never_counts_early(book, tmp_path, options, hour):
    import_files(book, lighteval(tmp_path / "out", {"t|0": [1]}), zone=options.get("zone"))
    views = (book.view(as_of=f"{STAMP[:11]}{hour:02}:00:0{n}Z", trust=options.get("trust", ())) for n in (0, 1))
    assert [len(list(view.state("result"))) for view in views] == [0, 1]


def test_damaged_details_are_named(book, tmp_path):
    path = lighteval(tmp_path, {"t|0": [1]})
    next(tmp_path.rglob("*.parquet")).write_bytes(b"PAR1 cut")
    with pytest.raises(Refused, match=r"details_t.*damaged"):
        import_files(book, path)


def test_a_helm_suite_gives_scores_with_their_instances_and_no_bookkeeping(book, tmp_path):
    helm(tmp_path / "out", [[1, 0, 0, 0], [1, 1, 0, 0]])
    helm(tmp_path / "out", [[1, 1, 1, 0], [1, 1, 1, 1]], model="lab/b")
    write_json(tmp_path / "out" / "runs" / "v1" / "summary.json", {"suite": "v1"})
    import_files(book, tmp_path / "out")
    found = held(book, "task", "metric", "filter", "shots", "limit", "n_scored", "samples")
    assert found == {("quiz:subject=sums", "exact_match", None, 5, 4, 4, "complete")}
    assert compare(book.view(), ref="lab/a").to_polars().select("delta", "n").rows() == [(0.5, 4)]


def test_helm_keeps_splits_perturbations_and_ways_of_running_apart(book, tmp_path):
    typos = stat("exact_match", 0.25, perturbation={"name": "typos", "prob": 0.1, "computed_on": "perturbed"})
    stats = [typos, stat("exact_match", 0.75, split="valid"), {"name": {"name": "bias"}, "count": 0}]
    more = {"stats": stats, "data_augmenter_spec": {"perturbation_specs": [{"class_name": "Typos"}]}}
    adapter = {"temperature": 0.7, "max_eval_instances": 1000}
    import_files(book, helm(tmp_path, [[1, 0]], named=",temperature=0.7", adapter=adapter, **more) / "run_spec.json")
    assert held(book, "task", "variant", "limit") == {("quiz:subject=sums", "temperature=0.7", None)}
    assert {(one.filter, one.task_settings.get("split"), one.value) for one in book.view().state("result")} == {
        (None, "test", 0.5),
        (None, "valid", 0.75),
        ("typos:prob=0.1", "test", 0.25),
        ("robustness:worst", "test", 0),
        (None, None, None),
    }


def test_a_helm_run_needs_its_specification(book, tmp_path):
    folder = helm(tmp_path, [[1]])
    (folder / "run_spec.json").unlink()
    with pytest.raises(Refused, match="needs its run_spec"):
        import_files(book, folder)


def test_mteb_gives_each_subset_its_own_results(book, tmp_path):
    english = {"main_score": 0.5, "f1": 0.4, "f1_stderr": 0.1, "nauc_f1_max": 0.2, "scores_per_experiment": [{"f1": 1}]}
    path = mteb(tmp_path / "out", {"en": english, "de": {"main_score": float("nan")}}, date=1_770_000_000.5)
    write_json(path.with_name("model_meta.json"), {"name": "lab/a", "revision": COMMIT})
    assert not import_files(book, tmp_path / "out").notes
    shared = held(book, "model", "revision", "task", "stderr", "available_at")
    assert shared == {("lab/a", COMMIT, "Toy", None, "2026-02-02T02:40:01Z")}
    found = {(one.task_settings["subset"], one.metric, one.value) for one in book.view().state("result")}
    assert found == {("en", "main_score", 0.5), ("en", "f1", 0.4), ("de", "main_score", None)}


def test_mteb_can_keep_to_some_metrics(book, tmp_path):
    path = mteb(tmp_path, {"en": {"main_score": 0.5, "f1": 0.4, "ap": 0.3}})
    import_files(book, path, model_name="a", metrics="main_score,ap")
    assert held(book, "metric") == {("main_score",), ("ap",)}


@pytest.mark.parametrize(
    ("folder", "revision", "variant"),
    [(COMMIT, COMMIT, None), ("no_revision_available", None, None), ("2/experiments/dim_64", "2", "experiment=dim_64")],
)
def test_mtebs_folders_name_the_model(book, tmp_path, folder, revision, variant):
    import_files(book, mteb(tmp_path / "lab__a" / folder, {"default": {"main_score": 0.5}}))
    assert held(book, "model", "revision", "variant") == {("lab/a", revision, variant)}


def test_an_early_mteb_file_has_todays_names(book, tmp_path):
    log = {"mteb_dataset_name": "Toy", "dataset_revision": None, "dev": {"cos_sim": {"ap": 0.1}, "evaluation_time": 2}}
    path = write_json(tmp_path / "Toy.json", log | {"test": {"de": {"cos_sim": {"ap": 0.2}}, "evaluation_time": 3}})
    import_files(book, path, model_name="a")
    found = held(book, "metric", "setup", "value")
    assert found == {("cosine_ap", "split=dev", 0.1), ("cosine_ap", "split=test+subset=de", 0.2)}


def test_the_earliest_mteb_files_are_named_by_their_place(book, tmp_path):
    write_json(tmp_path / "results" / "lab" / "a" / "Toy.json", {"test": {"v_measure": 0.4, "evaluation_time": 2}})
    import_files(book, tmp_path / "results")
    assert held(book, "model", "task", "metric", "value") == {("lab/a", "Toy", "v_measure", 0.4)}


@pytest.mark.parametrize("folder", ["downloads", "no_model_name__available/no_revision_available"])
def test_mteb_files_that_name_no_model_are_kept_apart(book, tmp_path, folder):
    for value in (0.5, 0.6):
        report = import_files(book, mteb(tmp_path / folder, {"default": {"main_score": value}}))
        assert "ledger alias DB unnamed-" in report.notes[0]
    assert len(held(book, "model")) == 2


def test_a_helm_suites_summary_gives_the_runs_whose_folders_are_absent(book, tmp_path):
    folders = [helm(tmp_path / "out", [[1, 0]]), helm(tmp_path / "elsewhere", [[1, 1]], model="lab/b")]
    runs = [
        {"run_path": str(folder)}
        | {part: json.loads((folder / f"{part}.json").read_text()) for part in ("run_spec", "stats")}
        for folder in folders
    ]
    write_json(folders[0].with_name("runs.json"), runs)
    import_files(book, tmp_path / "out")
    assert held(book, "model", "value", "samples") == {("lab/a", 0.5, "complete"), ("lab/b", 1, None)}
    import_files(book, folders[1])
    assert [result.samples for result in book.view().state("result")] == ["complete"] * 2


def listed(book):
    return [(row.prompt, row.gold, row.answer) for row in list_items(book.view())]


def test_helms_answers_are_scored_again_from_a_gold_label(book, tmp_path):
    folder = helm(tmp_path, [[1, 0]], adapter={"method": "multiple_choice_joint"})
    references = [{"output": {"text": "x"}, "tags": ["correct"]}, {"output": {"text": "y"}, "tags": []}]
    states = [
        {
            "instance": {"id": f"id{at}", "input": {"text": f"Q{at}?"}, "references": references},
            "output_mapping": {"A": "x", "B": "y"},
            "result": {"completions": [{"text": f" {letter}"}]},
        }
        for at, letter in enumerate("AB")
    ]
    write_json(folder / "scenario_state.json", {"request_states": states})
    import_files(book, folder)
    assert listed(book) == [("Q0?", "x", "x"), ("Q1?", "x", "y")]
    amend_items(book, [{"item": "id1", "gold": "y"}], task="quiz:subject=sums", code="gold", reason="r")
    assert held(book, "value") == {(1,)}


@pytest.mark.parametrize(
    "response",
    [
        lambda score: {"model_response": {"logprobs": [-2.0 + score, -1.5], "input_tokens": [1]}},
        lambda score: {"model_response": {"text": ["yx"[score]]}},
        lambda score: {"predictions": str([(-2.0 + score, False), (-1.5, False)])},
    ],
)
def test_lightevals_answers_are_scored_again_from_a_gold_label(book, tmp_path, response):
    import_files(book, lighteval(tmp_path, {"t|0": [1, 0]}, row=lambda n, score: detail(n, score) | response(score)))
    assert listed(book) == [("Q0?", "x", "x"), ("Q1?", "x", "y")]
    amend_items(book, [{"item": 1, "gold": "y"}], task="t", code="gold", reason="r")
    assert held(book, "value") == {(1,)}
