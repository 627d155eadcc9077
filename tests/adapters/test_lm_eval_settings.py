"""What an lm-eval run was: its model's variant and its task's setup. Every log here is synthetic."""

import copy
import json
import math

import numpy as np
import pytest

from ledger import PartlyRefused, Refused, import_files, import_log
from ledger.benchmarks import compare

TASK = {
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": "/home/ann/tasks/quiz.jsonl"}},
    "test_split": "test",
    "doc_to_text": "Q: {{q}}",
    "process_docs": "<function tidy at 0x7f01>",
    "metric_list": [{"metric": "acc"}],
    "generation_kwargs": {"until": ["\n"], "do_sample": False, "temperature": 0.0},
    "metadata": {"version": 1.0, "pretrained": "lab/a"},
}


def log_of(value=0.5, *, model_args=None, run=None, task=None, **top):
    config = {"model": "hf", "model_args": {"pretrained": "lab/a"} | (model_args or {}), "limit": None} | (run or {})
    log = {"results": {"quiz": {"acc,none": value}}, "versions": {"quiz": 1.0}, "n-shot": {"quiz": 2}}
    return copy.deepcopy(log | {"configs": {"quiz": TASK | (task or {})}, "config": config} | top)


def imported(book, *logs):
    for log in logs:
        import_log(book, log)
    return list(book.view().state("result"))


def written(folder, name, log):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(log))
    return folder / name


WARM = {"until": ["\n"], "do_sample": True, "temperature": 0.7}


@pytest.mark.parametrize(
    ("change", "setting"),
    [
        ({"model_args": {"gguf_file": "a.Q8_0.gguf"}}, "weights"),
        ({"model_args": {"load_in_4bit": "True"}}, "quantisation"),
        ({"model_args": {"enable_thinking": False}}, "thinking"),
        ({"model_args": {"lora_local_path": "/runs/lora"}}, "adapter"),
        ({"run": {"model_dtype": "torch.bfloat16"}}, "dtype"),
        ({"run": {"gen_kwargs": "reasoning_effort=high"}}, "reasoning_effort"),
        ({"run": {"gen_kwargs": {"temperature": 0.7}}, "task": {"generation_kwargs": WARM}}, "temperature"),
        ({"model_args": {"a_new_backends_option": False}}, "model_arguments"),
        ({"run": {"gen_kwargs": "a_new_sampler=0.5"}}, "sampling"),
        ({"chat_template": "{{messages}}"}, "chat_template"),
        ({"system_instruction": "Be brief."}, "system_prompt"),
    ],
)
def test_another_way_of_running_is_a_variant_that_was_asked_the_same(book, change, setting):
    plain, other = imported(book, log_of(), log_of(0.7, **change))
    assert (plain.variant, other.rerun, other.setup) == (None, None, plain.setup)
    assert setting in other.model_settings


@pytest.mark.parametrize(
    ("change", "setting"),
    [
        ({"versions": {"quiz": 2}}, "task_version"),
        ({"task": {"doc_to_text": "{{q}}?"}}, "prompt"),
        ({"task": {"dataset_kwargs": {"data_files": {"test": "/home/ann/v2/quiz.jsonl"}}}}, "data"),
        ({"task": {"dataset_name": "hard"}}, "subset"),
        ({"task": {"test_split": "dev"}}, "split"),
        ({"task": {"metric_list": [{"metric": "acc", "ignore_case": True}]}}, "scorer_arguments"),
        ({"task": {"generation_kwargs": {"until": ["."]}}}, "answer_end"),
        ({"run": {"fewshot_seed": 7}}, "fewshot"),
        ({"n-samples": {"quiz": {"original": 9, "effective": 9}}}, "rows"),
    ],
)
def test_another_question_is_a_setup_that_differs_in_that_alone(book, change, setting):
    plain, other = imported(book, log_of(), log_of(0.7, **change))
    names = plain.task_settings.keys() | other.task_settings.keys()
    assert {name for name in names if plain.task_settings.get(name) != other.task_settings.get(name)} == {setting}
    assert (other.variant, other.rerun) == (None, None)


def test_machines_and_secrets_make_no_variant_or_setup_and_enter_no_event(book):
    secrets = {"token": "hunter2", "api_key": "hunter2", "base_url": "https://me:hunter2@host.invalid/v1?key=hunter2"}
    secrets |= {"azure_ad_token": "hunter2", "header": {"X-Key": "hunter2"}, "num_concurrent": 8}
    task = {
        "dataset_kwargs": {
            "data_files": {"test": ["bob/quiz.jsonl"]},
            "token": "hunter2",
            "trust_remote_code": True,
        },
        "process_docs": "<function tidy at 0x55aa>",
        "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}, {"metric": "f1"}],
        "metadata": {"version": 1, "config_source": "/x/quiz.yaml"} | secrets,
        "target_delimiter": " ",
    }
    run = {"batch_size": 64, "device": "cuda:1", "gen_kwargs": "temperature=0,do_sample=False", "fewshot_seed": 1234}
    other = log_of(0.7, model_args=secrets | {"parallelize": True, "load_in_8bit": "False"}, task=task, run=run)
    first, second = imported(book, log_of(), other)
    assert second.cell == first.cell
    assert second.rerun
    view = book.view()
    assert not any(b"hunter2" in body for body in view.bodies(range(1, view.receipt.position + 1)))


def test_chosen_samples_are_a_setup(book):
    [chosen] = imported(book, log_of(**{"n-samples": {"quiz": {"original": 9, "effective": 3}}}))
    assert chosen.task_settings["items"].startswith("chosen#")


def on_file(path, model, questions):
    rows = [{"doc_id": at, "doc": {"q": q}, "doc_hash": q * 64, "acc": 1} for at, q in enumerate(questions)]
    counts = {"n-samples": {"quiz": {"original": len(rows), "effective": len(rows)}}}
    task = {"dataset_kwargs": {"data_files": {"test": path}}}
    return log_of(1, model_args={"pretrained": model}, task=task, samples={"quiz": rows}, **counts)


def test_a_file_that_lost_a_row_is_another_setup_that_pairs_on_the_rest(book):
    whole, shorter = imported(book, on_file("/ann/quiz.jsonl", "a", "abcd"), on_file("/bob/quiz.jsonl", "b", "acd"))
    assert whole.setup != shorter.setup
    assert [(row.n, row.flags) for row in compare(book.view())] == [
        (3, "zero_width,small_sample,unpaired:1,across:rows")
    ]
    imported(book, on_file("/bob/quiz.jsonl", "b", "abcd"))
    assert [(row.n, row.flags.partition(",")[0]) for row in compare(book.view())] == [
        (4, "zero_width"),
        (None, "not comparable: rows"),
    ]
    assert {row.n for row in compare(book.view(), ref="a", across=["rows"])} == {3, 4}


@pytest.mark.parametrize("paths", [("d/quiz.jsonl", "d/hard.jsonl"), ("en/test.jsonl", "de/test.jsonl")])
def test_other_files_are_not_comparable(book, paths):
    imported(book, on_file(paths[0], "a", "abcd"), on_file(paths[1], "b", "abcd"))
    assert [row.flags for row in compare(book.view())] == ["not comparable: data"]


def test_one_adapter_on_two_bases_is_two_variants(book):
    logs = [log_of(model_args={"peft": "lab/lora", "pretrained": base}) for base in ("lab/a", "lab/b")]
    assert [(one.model, one.variant) for one in imported(book, *logs)] == [
        ("lab/lora", "checkpoint=lab/a"),
        ("lab/lora", "checkpoint=lab/b"),
    ]


def test_a_name_that_the_harness_drew_at_random_names_no_model(book):
    run = {"model": "gguf", "model_args": "base_url=http://host.invalid"}
    log = log_of(run=run, model_name="x81kq0ab", model_name_sanitized="x81kq0ab")
    with pytest.raises(PartlyRefused, match=r"^the file names neither.*--model-name"):
        import_log(book, log)
    import_log(book, log, model_name="mine")
    assert [one.model for one in imported(book)] == ["mine"]


def test_a_group_has_another_setup_when_one_member_does(book):
    logs = []
    for version in (1, 2):
        results = {name: {"acc,none": 0.5} for name in ("all", "quiz", "more")}
        versions = {"all": 1, "quiz": 1, "more": version}
        logs.append(log_of(results=results, versions=versions, group_subtasks={"all": ["quiz", "more"]}))
    assert sorted(one.task for one in imported(book, *logs)) == ["all", "all", "more", "more", "quiz"]


@pytest.mark.parametrize("entry", [{"bypass,none": 999, "bypass_stderr,none": "N/A"}, {"sample_len": 0}])
def test_predicting_only_gives_no_value_and_yields_to_a_scored_run(book, entry):
    [waiting] = imported(book, log_of(results={"quiz": entry}, task={"metric_list": [{"metric": "bypass"}]}))
    assert (waiting.state, waiting.value, waiting.metric) == ("not_run", None, None)
    assert [one.value for one in imported(book, log_of())] == [0.5]


@pytest.mark.parametrize(
    ("metric", "scores", "value"),
    [
        ("perplexity", [-1.0, -3.0], math.exp(2)),
        ("word_perplexity", [(-2.0, 1), (-4.0, 2)], math.exp(2)),
        ("bits_per_byte", [(-2.0, 1), (-4.0, 2)], 2 / math.log(2)),
        ("brier_score", [(0, "[0.5 0.5]"), (1, [0.0, 1.0])], 0.25),
        ("mcc", [(0, 0), (1, 1)], 1.0),
    ],
)
def test_a_metric_that_names_no_aggregation_has_its_own(book, metric, scores, value):
    rows = [{"doc_id": at, "doc": {"q": str(at)}, metric: score} for at, score in enumerate(scores)]
    log = log_of(results={"quiz": {f"{metric},none": value, "sample_len": 2}}, samples={"quiz": rows})
    log["configs"]["quiz"]["metric_list"] = [{"metric": metric}]
    assert [(one.value, one.samples) for one in imported(book, log)] == [(value, "complete")]


def neox(load, iteration, **more):
    arguments = {"load": load, "iteration": iteration, "wandb_host": "https://host.invalid"} | more
    config = {"model": "neox", "model_args": arguments, "num_fewshot": 0}
    return {"results": {"piqa": {"acc": 0.5}}, "versions": {"piqa": 0}, "config": config}


def test_a_neox_checkpoint_is_its_folder_and_its_iteration(book):
    logs = [neox("/a/tiny/", 0), neox("/a/tiny", 20), neox("/b/tiny", 20)]
    logs += [neox("/staged", 20, eval_results_prefix=f"out/{name}-5shot-global_step20") for name in ("big", "bigger")]
    assert [(one.model, one.step, one.variant) for one in imported(book, *logs)] == [
        ("tiny", 0, "checkpoint=/a/tiny"),
        ("tiny", 20, "checkpoint=/a/tiny"),
        ("tiny", 20, "checkpoint=/b/tiny"),
        ("big", 20, "checkpoint=/staged"),
        ("bigger", 20, "checkpoint=/staged"),
    ]


def test_the_content_of_a_file_outranks_its_name(book, tmp_path):
    report = import_files(book, written(tmp_path / "logs", "tiny-5shot.json", neox("/a/tiny", 1)))
    assert [one.shots for one in imported(book)] == [0]
    assert "its name says 5 shots, and its content 0" in report.notes[0]


def test_each_promptsource_template_is_a_setup_and_the_slim_copy_adds_nothing(book, tmp_path):
    figures = [("who is it", "em", 0.5), ("who is it", "f1", 0.6), ("other", "em", 0.25)]
    rows = [{"task_name": "toy", "prompt_name": prompt, metric: value} for prompt, metric, value in figures]
    config = {"model": "hf-causal", "model_args": "pretrained=lab/tiny", "num_fewshot": 0}
    full = [row | {"prompt_jinja": row["prompt_name"] + "?", "prompt_original_task": True} for row in rows]
    written(tmp_path / "logs", "agg.run.json", {"results": full, "config": config})
    written(tmp_path / "logs", "slim.run.json", {"results": rows, "config": config})
    import_files(book, tmp_path / "logs")
    found = [(one.task_settings["prompt"].partition("#")[0], one.metric, one.value) for one in imported(book)]
    assert found == [("who_is_it", "em", 0.5), ("who_is_it", "f1", 0.6), ("other", "em", 0.25)]


def test_lighteval_is_not_taken_for_lm_eval():
    from ledger_adapters.lm_eval import is_results

    assert not is_results({"results", "versions", "config_general"})


def returned(prefix=""):
    rows = [
        {"doc_id": np.int64(at), "doc": {"q": at}, "arguments": [(f"{prefix}Q: {at}", {})], "acc": np.float32(at)}
        for at in (0, 1)
    ]
    task = {"process_docs": returned, "doc_to_choice": {np.int64(0): "no"}, "tag": {"a"}, "num_fewshot": 0}
    results = {"quiz": {"acc,none": np.float32(0.5), "sample_len": 2}}
    return log_of(results=results, samples={"quiz": rows}, task=task, **{"n-shot": {"quiz": np.int64(0)}})


def test_the_returned_dict_imports_with_its_items_once(book):
    assert [(one.value, one.samples, one.variant) for one in imported(book, returned())] == [(0.5, "complete", None)]
    assert not import_log(book, returned()).appended


def test_the_returned_dicts_prompts_show_what_was_put_around_them(book):
    results = imported(book, returned(), returned("Be brief. "), returned("<|im_start|>user\n"))
    assert [list(one.model_settings) for one in results] == [[], ["system_prompt"], ["chat_template"]]


def test_what_is_no_log_is_refused_by_its_type(book):
    with pytest.raises(Refused, match="this list is not one log"):
        import_log(book, [returned()])
