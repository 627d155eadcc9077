"""Importing a log again into a ledger that holds it as the first release read it, without its settings."""

import json

import pytest

from ledger import Source, import_files
from ledger.benchmarks import record_result
from ledger.store import digest_of


@pytest.fixture
def old_import(book, tmp_path):
    def run(name, value, load="/ckpts/tiny", read_as=None):
        config = {"model": "neox", "model_args": {"load": load, "iteration": 10}}
        log = {"results": {"quiz": {"acc": value}}, "versions": {"quiz": 0}, "config": config, "note": name}
        path = tmp_path / f"{name}.json"
        path.write_text(json.dumps(log))
        digest = book.put_artifact(path.read_bytes())
        source = book.append(Source(name=path.name, version=digest[:16], digest=digest, artifact=digest))
        assert digest == digest_of(path.read_bytes())
        result = {"type": "result", "model": "neox", "task": "quiz", "metric": "acc", "value": value}
        return path, book.append(result | {"source": source.id} | (read_as or {})).id

    return run


def held(book, **view):
    return sorted((one.model, one.value, bool(one.rerun)) for one in book.view(**view).state("result"))


def again(book, *paths, **options):
    import_files(book, paths, **options)
    assert not import_files(book, paths, **options).appended
    return held(book)


def test_results_move_apart_and_earlier_answers_stay(book, old_import):
    (tiny, _), (big, _) = old_import("a", 0.5), old_import("b", 0.7, "/ckpts/big")
    before = book.view().recorded_at
    assert again(book, tiny.rename(tiny.with_name("renamed.json")), big) == [("big", 0.7, False), ("tiny", 0.5, False)]
    assert held(book, as_of=before) == [("neox", 0.5, False), ("neox", 0.7, True)]


def test_a_file_that_only_repeated_another_adds_nothing_to_the_past(book, old_import):
    (first, _), (copy, _) = old_import("a", 0.5), old_import("b", 0.5)
    before = book.view().recorded_at
    assert again(book, copy, first, available_at="2020-01-01", basis="observed") == [("tiny", 0.5, False)]
    assert held(book, as_of=before) == [("neox", 0.5, False)]


def test_a_holder_keeps_its_cell_though_its_rerun_moves_first(book, old_import):
    (first, _), (second, _) = old_import("a", 0.5), old_import("b", 0.7)
    assert again(book, second, first) == [("tiny", 0.5, False), ("tiny", 0.7, True)]


def test_corrections_and_amendments_move_with_their_reasons(book, old_import):
    path, id = old_import("a", 0.5)
    book.amend(book.correct(id, value=0.6, reason="typo").id, n_scored=9, code="recount", reason="one item fewer")
    assert again(book, path) == [("tiny", 0.6, False)]
    [result] = book.view().state("result")
    events = book.view().events(version.position for version in book.view().history(result))
    assert [(event.reason, event.code) for event in events[1:]] == [("typo", None), ("one item fewer", "recount")]
    assert result.n_scored == 9


@pytest.mark.parametrize("void", [False, True])
def test_what_was_withdrawn_stays_out(book, old_import, void):
    path, id = old_import("a", 0.5)
    book.retract(id, reason="a broken run", void=void)
    assert again(book, path) == []
    assert again(book, path, **({"revive": "sound"} if void else {"supersede": True, "reason": "sound"})) == [
        ("tiny", 0.5, False)
    ]


def test_a_superseded_run_does_not_come_back(book, old_import):
    (first, id), (second, rerun) = old_import("a", 0.5), old_import("b", 0.7)
    chosen = {"type": "result", "model": "neox", "task": "quiz", "metric": "acc", "value": 0.7, "run": "b"}
    book.supersede([id, rerun], chosen | {"source": book.view().find(rerun)[0].record.source}, reason="a better run")
    assert again(book, first, second) == [("tiny", 0.7, False)]
    assert "Left out, as superseded" in import_files(book, first).notes[0]


def test_an_import_under_a_name_of_the_users_own_is_left_alone(book, old_import):
    path, _ = old_import("a", 0.5, read_as={"model": "my-model"})
    assert again(book, path) == [("my-model", 0.5, False), ("tiny", 0.5, False)]
    assert again(book, path, model_name="my-model") == [("my-model", 0.5, False), ("tiny", 0.5, False)]


@pytest.mark.parametrize("other", [{"model": "quiz"}, {"model": "tiny"}, {"model": "first", "revision": "r2"}])
def test_an_import_with_other_options_is_not_taken_for_this_one(book, old_import, other):
    old_import("a", 0.5, read_as=other)
    assert again(book, old_import("a", 0.5, read_as={"model": "first"})[0], model_name="first") == sorted(
        [("first", 0.5, False), (other["model"], 0.5, False)]
    )


def test_what_was_never_a_result_goes_and_others_results_stay(book, old_import):
    path, _ = old_import("a", 0.5, read_as={"task": "all", "value": 999})
    record_result(book, model="neox", task="other", metric="acc", value=0.1)
    assert again(book, path) == [("neox", 0.1, False), ("tiny", 0.5, False)]
