"""Work that must not grow with what the ledger holds, counted and never timed. All results are synthetic."""

import json
import tracemalloc
from functools import partial
from unittest.mock import Mock, patch

import numpy as np
import pytest

from ledger import Ledger, PartlyRefused, import_files
from ledger.benchmarks import batches, compare, estimates, record_result
from ledger.benchmarks.items import Items
from ledger.stats import percentile_interval
from ledger.store import EventStore
from ledger_adapters import large_json
from ledger_adapters.lm_eval import files, reader
from tests.adapters.test_inspect import log_of
from tests.exchange.test_replay import Repository

STAMP = "2026-01-01T00-00-00"


def steps_of(book, work):
    """The instructions that SQLite runs."""
    counter = Mock(return_value=0)
    book._file.database.connection.set_progress_handler(counter, 10)
    work()
    return counter.call_count * 10


def decoded_by(work):
    with patch.object(EventStore, "bodies", autospec=True, side_effect=EventStore.bodies) as bodies:
        work()
    return sum(len(call.args[1]) for call in bodies.call_args_list)


def results_file(step, tasks=3, **fields):
    results = {f"t{at}": {"acc": 0.5 + step / 1e4} for at in range(tasks)}
    config = {"model": "hf", "model_args": f"pretrained=example/m,revision=step{step}", "num_fewshot": 0}
    return json.dumps({"results": results, "versions": dict.fromkeys(results, 0), "config": config} | fields)


@pytest.mark.parametrize("neighbour", [lambda at: {"model_settings": {"seed": at}}, lambda at: {"value": at / 1e4}])
def test_recording_a_result_reads_none_of_its_variants_or_reruns(tmp_path, neighbour):
    def cost(held):
        with Ledger(tmp_path / f"{held}.db") as book:
            cell = {"model": "m", "task": "t", "metric": "acc", "value": 0.5}
            book.append([{"type": "result"} | cell | neighbour(at) for at in range(held)])
            return steps_of(book, lambda: record_result(book, **cell | neighbour(held)))

    assert cost(400) < cost(10) * 1.2


def test_importing_a_file_reads_no_other_source(tmp_path):
    (path := tmp_path / "results.json").write_text(results_file(1))

    def cost(held):
        with Ledger(tmp_path / f"{held}.db") as book:
            book.append([{"type": "source", "name": f"{at}.json", "version": "1"} for at in range(held)])
            return steps_of(book, lambda: import_files(book, path))

    assert cost(400) < cost(10) * 1.2


def test_an_inspect_log_reads_no_other_log_of_its_task(tmp_path):
    def give(book, number):
        marks = f"{number:b}".replace("0", "I").replace("1", "C")
        (path := tmp_path / "log.json").write_text(json.dumps(log_of(marks, task_id=f"run{number}")))
        return import_files(book, path)

    with Ledger(tmp_path / "evals.db") as book:
        give(book, 1)
        costs = [decoded_by(partial(give, book, number)) for number in range(2, 22)]
    assert costs[-1] == costs[1]


def test_files_that_are_named_one_by_one_are_each_looked_at_a_few_times(book, tmp_path, monkeypatch):
    repo = Repository(tmp_path / "repo")
    repo.commit(1, {f"step{step}.json": results_file(step) for step in range(30)})
    monkeypatch.setattr(files, "recognise", recognise := Mock(wraps=files.recognise))
    import_files(book, sorted(repo.top.glob("*.json")))
    assert (recognise.call_count, len(book.view().state("result"))) == (29, 90)


def test_a_file_that_is_copied_or_moved_is_read_once(book, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "import_run", read := Mock(wraps=reader.import_run))
    repo, name = Repository(tmp_path / "repo"), "step1-5shot.json"
    repo.commit(1, {f"a/{name}": results_file(1), f"b/{name}": results_file(1)})
    repo.commit(2, {f"a/{name}": None, f"b/{name}": None, f"c/{name}": results_file(1)})
    report = import_files(book, repo.top)
    assert (read.call_count, len(book.view().state("result"))) == (1, 3)
    assert [finding.place for finding in report.findings] == [f"{folder}/{name}" for folder in "abc"]
    assert not any(one.operation == "retract" for one in report.appended)


def test_a_file_that_comes_back_elsewhere_is_read_again(book, tmp_path):
    repo = Repository(tmp_path / "repo")
    repo.commit(1, {"a/r.json": results_file(1)})
    repo.commit(2, {"a/r.json": None})
    repo.commit(3, {"b/r.json": results_file(1)})
    import_files(book, repo.top)
    assert [len(book.view(f"2026-0{month}-20").state("result")) for month in (1, 2, 3)] == [3, 0, 3]


def test_a_deleted_file_is_withdrawn_in_as_few_statements_whatever_its_size(tmp_path):
    def statements(tasks):
        repo = Repository(tmp_path / f"repo{tasks}")
        repo.commit(1, {"gone.json": results_file(1, tasks), "kept.json": results_file(2)})
        with Ledger(tmp_path / f"{tasks}.db") as book:
            import_files(book, repo.top)
            repo.commit(2, {"gone.json": None})
            book._file.database.query = query = Mock(wraps=book._file.database.query)
            import_files(book, repo.top)
            assert len(book.view().state("result")) == 3
            return query.call_count

    assert statements(5) + 20 > statements(60)


def test_contrasts_whose_items_differ_alike_are_resampled_once(book, monkeypatch):
    for model in range(12):
        # Each gets one more of the items right than the one before.
        record_result(book, model=f"m{model:02}", task="t", metric="acc", items={at: at < model for at in range(40)})
    monkeypatch.setattr(estimates, "_differences", tested := Mock(wraps=estimates._differences))
    rows = compare(book.view())
    assert (len(rows), sum(len(call.args[0]) for call in tested.call_args_list)) == (66, 11)
    assert all(row.delta == pytest.approx(row.value - row.value_ref) for row in rows)


def test_batches_give_what_each_pair_gives_alone(monkeypatch):
    rng = np.random.default_rng(0)

    def items(n, **columns):
        scores = rng.random(n) if n % 2 else rng.integers(2, size=n)
        return Items(list(map(str, range(n))), list(map(float, scores)), **columns)

    pairs = [(items(n), items(n)) for n in (30, 9, 30, 31, 9)]
    pairs.append((items(8, clusters=list("aabbccdd")), items(8)))
    monkeypatch.setattr(batches, "_IN_A_BATCH", 2)
    alone = [estimates._differences([pair], far_tail=False)[0] for pair in pairs]
    assert estimates.estimate_differences(pairs) == alone


@pytest.mark.parametrize("size", [1, 2, 41, 9_999, 10_000])
def test_an_interval_has_the_quantiles_of_numpy_to_the_last_bit(size):
    for level in (0.5, 0.9, 0.95):
        replicates = np.random.default_rng(size).normal(size=size)
        expected = np.quantile(replicates, [(1 - level) / 2, (1 + level) / 2])
        assert percentile_interval(replicates, level) == tuple(expected)


def write_log(folder, form, rows=200, prompt=20_000):
    folder.mkdir()
    samples = [
        {"doc_id": at, "doc": {"question": f"q{at}"}, "target": "a", "arguments": [["x" * prompt, {}]]}
        | {"filtered_resps": ["ab"[at % 2]], "exact_match": 1.0 - at % 2}
        for at in range(rows)
    ]
    log = {"results": {"t": {"exact_match,none": 0.5}}, "configs": {"t": {}}, "model_name": "example/m"}
    log["n-samples"] = {"t": {"original": rows, "effective": rows}}
    if form == "inline":
        log["samples"] = {"other": [], "t": samples}
    else:
        text = json.dumps(samples) if form == "list" else "\n".join(map(json.dumps, samples))
        (folder / f"samples_t_{STAMP}.jsonl").write_text(text)
    (folder / f"results_{STAMP}.json").write_text(json.dumps(log))
    return rows * prompt


@pytest.mark.parametrize("form", ["lines", "list", "inline"])
def test_a_large_log_is_never_parsed_whole(book, tmp_path, form):
    write_log(tmp_path / "small", form, rows=2)
    import_files(book, tmp_path / "small")
    size = write_log(tmp_path / "large", form, prompt=50_000)
    tracemalloc.start()
    import_files(book, tmp_path / "large")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The file's bytes, and room for as many that compression sets aside and never touches.
    assert peak < 2.5 * size
    assert [result.samples for result in book.view().state("result")] == ["complete"] * 2


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"doc_id": 7,', '"doc_id": 7, "doc_id": 8,', r"samples.t\[7\]: doc_id: this key appears twice"),
        ('"other": []', '"t": []', "samples.t: this key appears twice"),
        ('"results":', '"samples": 1, "results":', "samples: this key appears twice"),
    ],
)
def test_a_large_log_is_checked_as_a_small_one_is(book, tmp_path, old, new, said):
    write_log(tmp_path / "log", "inline", rows=10)
    (path,) = (tmp_path / "log").iterdir()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(PartlyRefused, match=said):
        import_files(book, path)


def test_an_inspect_log_gives_the_same_read_whole_or_by_sample(tmp_path, monkeypatch):
    def read(long_bytes):
        monkeypatch.setattr(large_json, "LONG_BYTES", long_bytes)
        with Ledger(tmp_path / f"{long_bytes}.db") as book:
            import_files(book, path)
            return [(one.fingerprint(), one.contents, one.available_at) for one in book.view().state("result")]

    log = log_of(scored_at="2026-02-01T00:00:00+00:00")
    for sample in log["samples"]:
        sample["messages"] = [{"content": "x" * 5_000}]
    (path := tmp_path / "log.json").write_text(json.dumps(log))
    assert read(0) == read(2**30) != []
