"""Benchmark results in a git repository, read with its history. All of them are synthetic."""

import json
import os
import random
import shutil
import subprocess

import pytest

from ledger import Ledger, PartlyRefused, import_files
from ledger.web.uploads import import_upload, packed
from tests.adapters import harness_output
from tests.adapters.test_bench50 import story as story
from tests.adapters.test_inspect import log_of
from tests.support import ROOT


class Repository:
    def __init__(self, top):
        self.top = top
        top.mkdir()
        self.git("init", "-q")

    def git(self, *arguments, **environment):
        who = ("-c", "user.name=t", "-c", "user.email=t@example.org")
        subprocess.run(["git", *who, *arguments], cwd=self.top, check=True, env=os.environ | environment)

    def write(self, files):
        for name, text in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                (self.top / name).unlink(missing_ok=True)
            else:
                (self.top / name).write_text(text)

    def commit(self, month, files=(), *options):
        self.write(dict(files))
        self.git("add", "-A")
        self.git("commit", "-qm", "results", "--allow-empty", *options, GIT_COMMITTER_DATE=f"2026-{month:02}-10T12:00Z")


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


def table(**values):
    return "model,task,metric,value\n" + "".join(f"{model},sums,acc,{value}\n" for model, value in values.items())


def results(book, month=None):
    return list(book.view(month and f"2026-{month:02}-20").state("result"))


def values(book, month=None):
    """Each model's values, with that of the cell's holder first."""
    found = {}
    for result in sorted(results(book, month), key=lambda result: bool(result.rerun)):
        found.setdefault(result.model, []).append(result.value)
    return found


@pytest.mark.parametrize("path", [".", "evals", "evals/r.csv"])
def test_each_moment_has_what_the_repository_held(book, repo, path):
    repo.commit(2, {"evals/r.csv": table(a=1, b=2)})
    repo.commit(3, {"evals/r.csv": table(a=3, b=2)})
    repo.commit(4, {"evals/r.csv": table(a=1, c="")})
    repo.commit(5, {"evals/r.csv": table(a="", b=2, c=4)})
    import_files(book, repo.top / path)
    assert [values(book, month) for month in range(1, 6)] == [
        *({}, {"a": [1], "b": [2]}, {"a": [3], "b": [2]}),
        *({"a": [1], "c": [None]}, {"a": [None], "b": [2], "c": [4]}),
    ]
    assert not import_files(book, repo.top).appended


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 4))))
def test_any_history_gives_the_values_of_its_files(book, repo, seed):
    rng, files, expected = random.Random(seed), {}, {}
    for month in range(1, 9):
        for name in rng.sample(["x.csv", "y.csv", "z/x.csv"], rng.randint(1, 2)):
            fresh = {model: rng.randint(1, 3) for model in rng.sample("abc", rng.randint(1, 3))}
            files[name] = rng.choice([None, fresh, fresh, rng.choice([fresh, *files.values()])])
        repo.commit(month, {name: rows and table(**rows) for name, rows in files.items()} | {"k.csv": table(k=0)})
        expected[month] = sorted({("k", 0), *(row for rows in files.values() if rows for row in rows.items())})
        if rng.random() < 0.3 or month == 8:
            import_files(book, repo.top)
    for month, rows in expected.items():
        held = results(book, month)
        assert sorted((result.model, result.value) for result in held) == rows, month
        assert {result.model for result in held if not result.rerun} == {model for model, _ in rows}, month


def test_a_move_changes_nothing(book, repo):
    repo.commit(1, {"r.csv": table(a=1)})
    import_files(book, repo.top)
    repo.commit(2, {"r.csv": None, "old/r.csv": table(a=1)})
    assert {each.type for each in import_files(book, repo.top).appended} == {"bookmark"}
    repo.commit(3, {"old/r.csv": None})
    import_files(book, repo.top)
    assert (values(book, 2), values(book)) == ({"a": [1]}, {})


def test_an_uncommitted_edit_counts_from_now_and_only_once(book, repo):
    repo.commit(1, {"r.csv": table(a=1)})
    repo.write({"r.csv": table(a=2), "untracked.csv": table(b=1)})
    import_files(book, repo.top)
    repo.commit(2, {"untracked.csv": None})
    assert {each.type for each in import_files(book, repo.top).appended} == {"bookmark"}
    assert (values(book, 6), values(book)) == ({"a": [1]}, {"a": [2], "b": [1]})


def test_what_a_person_decided_stands(book, repo):
    repo.commit(1, {"r.csv": table(a=1, b=2, c=3, d=4)})
    import_files(book, repo.top)
    ids = {result.model: result.id for result in results(book)}
    book.correct(ids["a"], value=9, reason="a typo")
    book.retract(ids["b"], reason="a bad run")
    book.retract(ids["d"], reason="never run", void=True)
    repo.commit(2, {"r.csv": table(a=1, b=2, c=5, d=4)})
    import_files(book, repo.top)
    assert values(book) == {"a": [9], "c": [5]}


def test_a_rewritten_history_changes_no_earlier_answer(book, repo):
    repo.commit(1, {"r.csv": table(a=1)})
    repo.commit(3, {"r.csv": table(a=2)})
    import_files(book, repo.top)
    repo.commit(4, {"r.csv": table(a=3)}, "--amend")
    import_files(book, repo.top)
    assert [values(book, month) for month in (1, 5, None)] == [{"a": [1]}, {"a": [2]}, {"a": [3]}]
    assert not import_files(book, repo.top).appended


def test_older_and_shallow_clones(book, repo, tmp_path):
    repo.commit(1, {"r.csv": table(a=1)})
    shutil.copytree(repo.top, tmp_path / "older")
    repo.commit(2, {"r.csv": table(a=2)})
    import_files(book, repo.top)
    assert not import_files(book, tmp_path / "older").appended
    for month in (3, 4):
        repo.commit(month, {"r.csv": table(a=month)})
        repo.git("clone", "-q", "--depth=2", repo.top.as_uri(), str(tmp_path / f"shallow{month}"))
        import_files(book, tmp_path / f"shallow{month}")
    assert [values(book, month) for month in range(1, 5)] == [{"a": [month]} for month in range(1, 5)]


def test_only_a_file_that_is_broken_now_is_refused(book, repo):
    for month, value in enumerate((1, "much", 3), 1):
        repo.commit(month, {"r.csv": table(a=value)})
    [finding] = import_files(book, repo.top).findings
    assert finding.place.startswith("r.csv at commit")
    repo.commit(4, {"r.csv": table(a="more")})
    for _ in range(2):
        with pytest.raises(PartlyRefused, match=r"r\.csv"):
            import_files(book, repo.top)
    assert (values(book, 2), values(book)) == ({"a": [1]}, {"a": [3]})


@pytest.mark.parametrize("read_at", [(2,), (1, 2, 3), (1,), (3,)])
def test_files_that_were_read_without_history_are_not_doubled(book, repo, read_at):
    for month in (1, 2, 3):
        repo.commit(month, {"r.csv": table(a=month, b=0)})
        if month in read_at:
            import_files(book, repo.top, no_history=True)
    assert values(book, 6) == {}
    import_files(book, repo.top)
    assert values(book) == {"a": [3], "b": [0]}


def test_a_chosen_time_overrules(book, repo):
    for month in (1, 2):
        repo.commit(month, {"r.csv": table(a=month)})
        import_files(book, repo.top, available_at=f"2026-0{month + 4}-01", basis="observed")
    assert [values(book, month) for month in (4, 5, 6)] == [{}, {"a": [1]}, {"a": [2]}]


def test_an_own_time_is_kept_but_does_not_date_an_edit(book, repo):
    def log(date, **scores):
        subsets = [{"hf_subset": name, "main_score": score} for name, score in scores.items()]
        content = {"task_name": "sums", "mteb_version": "2.0", "date": date, "scores": {"test": subsets}}
        return {"lab__a/external/sums.json": json.dumps(content)}

    repo.commit(2, log("2026-01-05T00:00:00Z", en=0.1))
    repo.commit(4, log("2026-03-05T00:00:00Z", en=0.2))
    repo.commit(6, log("2026-03-05T00:00:00Z", en=0.3, pl=0.4))
    import_files(book, repo.top)
    seen = [sorted(result.value for result in results(book, month)) for month in (1, 3, 5, 6)]
    assert seen == [[0.1], [0.2], [0.2], [0.3, 0.4]]


def test_samples_count_from_their_own_commit(book, repo):
    run = {path.name: path.read_text() for path in (ROOT / "ledger/demo/data/benchmarks/small").iterdir()}
    repo.commit(1, {name: text for name, text in run.items() if name.startswith("results")})
    repo.commit(3, run)
    import_files(book, repo.top / min(run))
    assert [{result.samples for result in results(book, month)} for month in (2, 3)] == [{None}, {"complete"}]


def test_details_in_another_folder_are_read(book, repo):
    harness_output.lighteval(repo.top, {"custom|sums|0": [1, 0, 1]})
    repo.commit(11)
    import_files(book, repo.top / "results")
    assert "complete" in {result.samples for result in results(book)}


@pytest.mark.parametrize("path", [".", "evals/r.csv"])
def test_the_history_is_sent_to_a_server(book, repo, path):
    for month in (1, 2):
        repo.commit(month, {"evals/r.csv": table(a=month), "README.md": "Synthetic"})
    for is_first in (True, False):
        with packed(repo.top / path, None, {}) as archive:
            report = import_upload(book, archive, most_bytes=10**7)
        assert (bool(report.appended), report.refused) == (is_first, [])
    assert (values(book, 1), values(book)) == ({"a": [1]}, {"a": [2]})


def test_an_inspect_log_can_be_edited_and_put_back(book, repo):
    for month, marks in ((2, "CCII"), (4, "CCCI"), (6, "CCII")):
        repo.commit(month, {"log.json": json.dumps(log_of(marks))})
    import_files(book, repo.top)
    seen = [[result.value for result in results(book, month)] for month in (1, 3, 5, 6, None)]
    assert seen == [[0.5], [0.5], [0.75], [0.5], [0.5]]


def test_a_document_goes_and_comes_back_with_its_contrasts(book, repo, story, tmp_path):
    for month, text in enumerate((json.dumps(story), None, json.dumps(story), json.dumps(story, indent=1)), 1):
        repo.commit(month, {"r.json": text})
    with Ledger(tmp_path / "other.db") as other:
        import_files(other, repo.top)
        for month, count in enumerate((1, 0, 1, 1), 1):
            view = other.view(f"2026-{month:02}-20")
            assert len(view.state("document")) == count
            assert len(view.state("contrast")) == count * len(story["contrasts"])
            assert len(view.state("result")) == count * len(story["observations"])
