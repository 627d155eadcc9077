"""Benchmark results: contrasts against scipy, a whole results document in and out, and the contamination scan."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import stats

from ledger import Ledger, export, import_files
from ledger.benchmarks import ItemText, compare, record_result
from ledger.benchmarks.items import Items
from ledger.benchmarks.write.run import CheckedRun, Reported
from tests.timings.harness import Measured, ledger_process, seconds, whole_process

CONTRASTS = 100
# scipy takes seconds for each contrast, whatever the others are, so a few stand for all.
CONTRASTS_TIMED_IN_SCIPY = 3


def run(folder: Path, scale: float) -> Iterator[Measured]:
    for kind in ("0/1", "continuous"):
        yield contrasts(folder, kind, max(200, round(10_000 * scale)))
    yield from documents(folder)
    yield from scans(folder, scale)


def contrasts(folder, kind, n):
    scores = np.random.default_rng(0).random((CONTRASTS + 1, n))
    scores = (scores < 0.6) * 1.0 if kind == "0/1" else scores
    ids = list(map(str, range(n)))
    reports = [
        Reported({"model": f"m{at}", "task": "t", "metric": "score"}, Items(ids, row.tolist()))
        for at, row in enumerate(scores)
    ]

    def in_scipy():
        for row in scores[1 : 1 + CONTRASTS_TIMED_IN_SCIPY]:
            stats.bootstrap((row - scores[0],), np.mean, n_resamples=10_000, method="percentile", batch=100, rng=0)

    with Ledger(folder / f"contrasts-{kind[0]}.db") as book:
        CheckedRun(reports).append_to(book)
        ours = seconds(lambda: compare(book.view(), ref="m0"))
    return Measured(
        f"{CONTRASTS} contrasts of {kind} scores at n = {n:,}",
        ours,
        {"scipy.stats.bootstrap": seconds(in_scipy) * CONTRASTS / CONTRASTS_TIMED_IN_SCIPY},
        note=f"ours reads the ledger and adds p-values; scipy is timed on {CONTRASTS_TIMED_IN_SCIPY} and scaled",
    )


def large_document():
    protocol, sha = "bench50-v0.3.1-fullB", "a" * 64
    models = [{"model_id": f"m{at}", "repo": f"m{at}", "revision": None, "weights_sha256": sha} for at in range(50)]
    tasks = [
        {"task_id": f"T{at:02}", "task": f"t{at}", "family": "f", "language": "EN", "split": "test"}
        for at in range(1, 51)
    ]
    same = {
        "protocol_id": protocol,
        "metric": "acc,none",
        "unit": "score",
        "higher_is_better": True,
        "state": "ok",
        **dict.fromkeys(("n_population", "n_selected", "n_scored"), 1000),
        **dict.fromkeys(("source_id_digest", "results_sha256", "runner_sha256"), sha),
        "contamination": "unscanned",
        "contamination_receipt_sha256": None,
        "reference": None,
    }
    method = {"level": 0.95, "method": "paired_bootstrap", "replicates": 10_000, "seed": 20261028}
    values = iter(np.random.default_rng(0).uniform(0.1, 0.9, 2500).tolist())
    observations = [
        same
        | {"model_id": model["model_id"], "task_id": task["task_id"], "value": (value := next(values))}
        | {"ci95": {"lower": value - 0.03, "upper": value + 0.03} | method}
        for model in models
        for task in tasks
    ]
    return {
        "schema_version": 2,
        "protocol_id": protocol,
        "run_id": "large",
        "models": models,
        "tasks": tasks,
        "observations": observations,
        "contrasts": [],
        "provenance": {"inventory_commit": "a" * 40, "kind": "contract_example"},
    }


def documents(folder):
    path, out = folder / "large.json", folder / "again.json"
    path.write_text(json.dumps(large_document()))
    with Ledger(folder / "document.db") as book:
        yield Measured("import a 50 × 50 document", seconds(lambda: import_files(book, path)))
        yield Measured("export it", seconds(lambda: export(book.view(), "bench50", out)))
    assert json.loads(out.read_text()) == json.loads(path.read_text())
    times = [ledger_process("import", folder / f"document-{at}.db", path)[0] for at in range(3)]
    yield Measured("`ledger import` of a 50 × 50 document", statistics.median(times))
    yield whole_process("`ledger export` of it", "export", folder / "document.db", "bench50", out, "--force")


def scans(folder, scale):
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("etaoinshrdlu"), size)) for size in rng.integers(2, 9, 20_000)])

    def text(count):
        return " ".join(words[rng.zipf(1.2, count) % len(words)])

    db = folder / "scan.db"
    with Ledger(db) as book:
        texts = {at: ItemText([text(40)], [text(3)]) for at in range(5000)}
        record_result(book, model="m", task="t", metric="acc", items={at: at % 2 for at in texts}, texts=texts)
    block = "".join(json.dumps({"text": text(500)}) + "\n" for _ in range(1000))
    peaks = []
    for copies in (max(1, round(6 * scale)), max(10, round(60 * scale))):
        with (corpus := folder / "corpus.jsonl").open("w") as file:
            file.writelines([block] * copies)
        took, peak = ledger_process("contamination", db, "--model", "m", "--corpus", corpus)
        peaks.append(peak)
        note = f"peak memory is {peak / peaks[0]:.2f} times that of the smaller corpus" if len(peaks) > 1 else ""
        yield Measured(f"scan {corpus.stat().st_size / 1e6:.0f} MB for 5,000 items", took, peak_mb=peak, note=note)
        corpus.unlink()
