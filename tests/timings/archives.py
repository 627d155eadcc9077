"""Benchmark results at an archive's size, beside release 0.1.0. Set LEDGER_PYTHIA to a clone of EleutherAI/pythia."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ledger import Ledger, export
from ledger.benchmarks.items import Items
from ledger.benchmarks.write.run import CheckedRun, Reported
from ledger.exchange.stale import stale
from tests.timings import release
from tests.timings.harness import Measured, ledger_process, process, side_by_side
from tests.timings.runs import sample

RELEASE = "release 0.1.0"
# Some of the files of Pythia name no model, and the others still land.
REFUSED = "refused"
# The release takes minutes for the whole of these, so it gets a part.
FILES_FOR_RELEASE, MODELS_FOR_RELEASE = 200, 20
_RECORD = """
import statistics, sys, time
from ledger import Ledger
from ledger.benchmarks import record_result

book, times = Ledger(sys.argv[1]), []
for at in range(int(sys.argv[2])):
    started = time.perf_counter()
    record_result(book, model=f"new{at}", task="t0", metric="acc", value=0.5)
    times.append(time.perf_counter() - started)
print(statistics.median(times))
"""


def run(folder: Path, scale: float) -> Iterator[Measured]:
    if clone := os.environ.get("LEDGER_PYTHIA"):
        yield from pythia(folder, Path(clone) / "evals")
    yield one_result(folder, round(1300 * scale))
    for items in (200, 1000):
        yield all_pairs(folder, max(3, round(100 * scale)), items)
    yield large_log(folder, 128e6 * scale)
    yield stale_publication(folder)


def pythia(folder, evals):
    files = sorted(evals.rglob("*.json"))
    spread = files[:: len(files) // FILES_FOR_RELEASE][:FILES_FOR_RELEASE]
    (part := folder / "part").mkdir()
    for at, path in enumerate(spread):
        shutil.copy(path, part / f"{at}-{path.name}")
    ours, peak = ledger_process("import", folder / "part.db", part, or_says=REFUSED)
    theirs, _ = process(release.command("import", folder / "part-release.db", part), or_says=REFUSED)
    yield Measured(f"import {len(spread)} of Pythia's result files", ours, {RELEASE: theirs}, peak)
    for name, options in (("as they stand", ["--no-history"]), ("with their git history", [])):
        (db := folder / "pythia.db").unlink(missing_ok=True)
        took, peak = ledger_process("import", db, evals, *options, or_says=REFUSED)
        with Ledger(db) as book:
            note = f"{book.view().receipt.position:,} events, {db.stat().st_size / 1e6:.0f} MB"
        yield Measured(f"import all {len(files):,}, {name}", took, peak_mb=peak, note=note)
    took, peak = ledger_process("leaderboard", db)
    yield Measured("`ledger leaderboard` of them all", took, peak_mb=peak)


def results(models, tasks, name="m"):
    values = iter(np.random.default_rng(0).random(models * tasks).round(3).tolist())
    cells = ({"model": f"{name}{model}", "task": f"t{task}"} for model in range(models) for task in range(tasks))
    return [{"type": "result", "metric": "acc", "value": next(values), "stderr": 0.01} | cell for cell in cells]


def one_result(folder, models):
    def median(python, db, calls):
        return float(subprocess.run([*python, "-c", _RECORD, db, str(calls)], capture_output=True, check=True).stdout)

    (lines := folder / "results.jsonl").write_text("".join(json.dumps(one) + "\n" for one in results(models, 100)))
    ledger_process("append", folder / "many.db", lines)
    process(release.command("append", folder / "many-release.db", lines))
    theirs = median([release.python(), "-I"], folder / "many-release.db", 5)
    ours = median([sys.executable], folder / "many.db", 200)
    return Measured(f"one `record_result` at {models * 100:,} results", ours, {RELEASE: theirs})


def all_pairs(folder, models, items):
    rng, ids = np.random.default_rng(0), list(map(str, range(items)))
    right = rng.random((models, 10, items)) < rng.uniform(0.4, 0.8, (models, 10, 1))
    with Ledger(db := folder / f"pairs-{items}.db") as book:
        for model, tasks in enumerate(right * 1.0):
            cells = ({"model": f"m{model}", "task": f"t{task}", "metric": "acc"} for task in range(10))
            reports = [Reported(cell, Items(ids, row.tolist())) for cell, row in zip(cells, tasks, strict=True)]
            CheckedRun(reports).append_to(book)
    ours, peak = ledger_process("compare", db)
    few = min(models, MODELS_FOR_RELEASE)
    rows = (
        f"m{model},t{task},{item},{right[model, task, item]:d}\n" for model, task, item in np.ndindex(few, 10, items)
    )
    (table := folder / "items.csv").write_text("model,task,item,score\n" + "".join(rows))
    process(release.command("import", theirs_db := folder / f"pairs-{items}-release.db", table))
    theirs = process(release.command("compare", theirs_db))[0] * models * (models - 1) / (few * (few - 1))
    name = f"`ledger compare`, all pairs of {models} models on 10 tasks of {items:,} items"
    return Measured(name, ours, {RELEASE: theirs}, peak, f"the release is timed on {few} models and scaled")


def large_log(folder, size):
    (output := folder / "log").mkdir()
    examples, count = "A worked example, with its answer. " * 60, 0
    with (output / "samples_task_2026-01-01T00-00-00.jsonl").open("w") as file:
        while file.tell() < size:
            row = sample("task", count, count % 2)
            row["arguments"] = [[examples + prompt, choice] for prompt, choice in row["arguments"]]
            file.write(json.dumps(row) + "\n")
            count += 1
    log = {
        "results": {"task": {"acc,none": count // 2 / count}},
        "configs": {"task": {"output_type": "multiple_choice"}},
        "n-samples": {"task": {"original": count, "effective": count}},
        "model_name": "example/large",
    }
    (output / "results_2026-01-01T00-00-00.json").write_text(json.dumps(log))
    ours, peak = ledger_process("import", folder / "log.db", output)
    theirs, their_peak = process(release.command("import", folder / "log-release.db", output))
    shutil.rmtree(output)
    name = f"import an lm-eval log of {size / 1e6:.0f} MB"
    return Measured(name, ours, {RELEASE: theirs}, peak, f"the release takes {their_peak:,.0f} MB")


def stale_publication(folder):
    with Ledger(folder / "stale.db") as book:
        shown, chosen = book.append(results(60, 40)), {"where": {"model": [f"m{at}" for at in range(60)]}}
        export(book.view(), "csv", folder / "table.csv", publish="table", **chosen)
        book.append(results(10, 40, "before"))
        book.correct(shown[7].id, value=0.5, reason="scored again")
        book.append(results(10, 40, "after"))
        again = {"its export": lambda: export(book.view(), "csv", folder / "table.csv", force=True, **chosen)}
        name = "`stale`, for a published table of 2,400 results and one correction among 801 events"
        return side_by_side(name, lambda: stale(book.view()), again)
