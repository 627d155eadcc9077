"""A nightly job's commands, each as a whole process, on two synthetic lm-eval runs of 50 tasks."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.timings.harness import Measured, ledger_process, whole_process

TASKS, ITEMS_IN_A_RUN = 50, 14_000
METRICS = ("acc", "acc_norm")
TWO_RUNS = ("--run", "latest", "--ref-run", "previous")


def run(folder: Path, scale: float) -> Iterator[Measured]:
    rng = np.random.default_rng(0)
    sizes = 10 + rng.multinomial(max(0, round(ITEMS_IN_A_RUN * scale) - 10 * TASKS), rng.dirichlet([4] * TASKS))
    first = {f"task{at:02}": rng.random(size) < 0.6 for at, size in enumerate(sizes)}
    second = {task: right ^ (rng.random(len(right)) < 0.05) for task, right in first.items()}
    db, outputs = folder / "runs.db", [write_run(folder, night, own) for night, own in enumerate((first, second))]
    took, peak = ledger_process("import", db, *outputs, "--synthetic")
    yield Measured(f"`ledger import` of two runs, each of {TASKS} tasks and {sum(sizes):,} items", took, peak_mb=peak)
    yield whole_process("`ledger runs`", "runs", db)
    yield whole_process("`ledger compare --fail-if-worse`", "compare", db, *TWO_RUNS, "--fail-if-worse")
    yield whole_process("`ledger items --changed`, on all tasks", "items", db, *TWO_RUNS, "--changed")
    yield whole_process("`ledger items --task`", "items", db, "--run", "latest", "--task", "task07")
    yield whole_process("`ledger leaderboard --run latest`", "leaderboard", db, "--run", "latest")


def write_run(folder, night, tasks):
    (output := folder / f"night{night}").mkdir()
    stamp = f"2026-01-0{night + 1}T00-00-00"
    log = {
        "results": {task: {f"{metric},none": right.mean() for metric in METRICS} for task, right in tasks.items()},
        "configs": {task: {"output_type": "multiple_choice"} for task in tasks},
        "n-samples": {task: {"original": len(right), "effective": len(right)} for task, right in tasks.items()},
        "config": {"model": "hf"},
        "model_name": "example/nightly",
        "date": 1_767_225_600 + night * 86_400,
    }
    (output / f"results_{stamp}.json").write_text(json.dumps(log))
    for task, right in tasks.items():
        rows = (json.dumps(sample(task, at, is_right)) + "\n" for at, is_right in enumerate(right.tolist()))
        (output / f"samples_{task}_{stamp}.jsonl").write_text("".join(rows))
    return output


def sample(task, at, is_right):
    question = f"Question {at} of {task}: " + "which of these four statements is the true one? " * 6
    choices, gold = [f"statement {letter} of question {at}" for letter in "ABCD"], at % 4
    chosen = gold if is_right else (gold + 1) % 4
    return {
        "doc_id": at,
        "doc": {"question": question, "choices": choices, "gold": gold},
        "target": str(gold),
        "arguments": [[question, f" {choice}"] for choice in choices],
        "filtered_resps": [[-1 if place == chosen else -5, False] for place in range(4)],
        "filter": "none",
        "doc_hash": f"{task}-{at:056}",
    } | dict.fromkeys(METRICS, float(is_right))
