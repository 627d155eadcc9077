"""Synthetic output in the shapes that lighteval, HELM and MTEB write."""

import json
from statistics import fmean

import polars as pl

STAMP = "2026-03-01T10-00-00.250000"
COMMIT = "c0ffee" + "0" * 34


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def detail(n, score):
    return {"doc": {"id": str(n), "query": f"Q{n}?", "choices": ["x", "y"], "gold_index": 0}, "metric": {"acc": score}}


def lighteval(out, scores, *, model="lab/a", row=detail, general=None, config=None, results=None, **more):
    """`scores` has a list for each task's key. Gives the results file."""
    folder = out / "details" / model / STAMP
    folder.mkdir(parents=True, exist_ok=True)
    for key, each in scores.items():
        rows = [row(n, score) for n, score in enumerate(each)]
        pl.DataFrame(rows).write_parquet(folder / f"details_{key}_{STAMP}.parquet")
    means = {key: {"acc": fmean(each), "acc_stderr": 0.1} for key, each in scores.items()}
    metrics = [{"metric_name": "acc", "higher_is_better": True, "corpus_level_fn": "mean"}]
    log = {
        "config_general": {"lighteval_sha": "?", "model_name": model} | (general or {}),
        "results": means | {"all": {"acc": 0.123}} | (results or {}),
        "config_tasks": {key: {"metrics": metrics, "original_num_docs": -1} | (config or {}) for key in scores},
    }
    return write_json(out / "results" / model / f"results_{STAMP}.json", log | more)


def stat(name, mean, **context):
    return {"name": {"name": name, "split": "test"} | context, "count": 1, "sum_squared": mean**2, "mean": mean}


def helm(out, trials, *, model="lab/a", named="", adapter=None, stats=(), **more):
    """`trials` has the instances' scores in each training trial. Gives the run's folder."""
    name = f"quiz:subject=sums,method=joint,model={model.replace('/', '_')}{named}"
    folder, n = out / "runs" / "v1" / name, len(trials[0])
    settings = {"method": "joint", "model": model, "max_train_instances": 5, "max_eval_instances": n, "temperature": 0}
    spec = {"name": name, "scenario_spec": {"class_name": "x.Quiz"}, "adapter_spec": settings | (adapter or {})}
    write_json(folder / "run_spec.json", spec | more)
    value = fmean(map(fmean, trials))
    worst = stat("exact_match", 0, perturbation={"name": "robustness", "robustness": True, "computed_on": "worst"})
    aside = [stat("num_instances", n), stat("num_prompt_tokens", 9), stat("perplexity", 1), worst]
    write_json(folder / "stats.json", [stat("exact_match", value), *aside, *stats])
    entries = [
        {"instance_id": f"id{at}", "train_trial_index": trial, "stats": [stat("exact_match", score)]}
        for trial, scores in enumerate(trials)
        for at, score in enumerate(scores)
    ]
    write_json(folder / "per_instance_stats.json", entries)
    right = [{"output": {"text": "x"}, "tags": ["correct"]}]
    states = [{"instance": {"id": f"id{at}", "input": {"text": f"Q{at}?"}, "references": right}} for at in range(n)]
    write_json(folder / "scenario_state.json", {"request_states": states})
    return folder


def mteb(folder, subsets, **more):
    scores = [{"hf_subset": name, "languages": ["eng-Latn"]} | each for name, each in subsets.items()]
    log = {"dataset_revision": "r1", "task_name": "Toy", "mteb_version": "2.1.0", "scores": {"test": scores}}
    return write_json(folder / "Toy.json", log | more)
