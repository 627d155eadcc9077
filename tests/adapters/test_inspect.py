"""What an Inspect log is of, and how the logs of one run follow each other. The logs here are synthetic."""

import json
import shutil
from itertools import permutations

import pytest

from ledger import Ledger, import_files
from ledger.benchmarks import Grid, compare, leaderboard
from tests.support import SHARED, needs_shared, run

CASES = SHARED / "cases" / "runs"
JANUARY, MARCH, JUNE = "2026-01-01T00:00:10Z", "2026-03-01T00:00:00Z", "2026-06-01T00:00:00Z"
MOMENTS = ("2025-12-31", "2026-01-02", "2026-03-02", "2026-06-02", None)


def log_of(values="CCII", *, at=JANUARY, scored_at=None, scorer="judge", value=None, status="success", **spec):
    """A sample whose value is None failed."""
    scored = [one for one in values if one is not None]
    mean = scored.count("C") / len(scored) if value is None else value
    entry = {"name": scorer, "scorer": scorer, "scored_samples": len(scored), "metrics": {"accuracy": {"value": mean}}}
    samples = [{"id": item, "epoch": 1, "input": f"q{item}", "target": "x"} for item in range(len(values))]
    for sample, one in zip(samples, values, strict=True):
        if one is not None:
            event = {"event": "score", "timestamp": scored_at or at, "score": {"value": one}}
            sample |= {"scores": {scorer: {"value": one}}, "events": [event]}
    return {
        "status": status,
        "eval": {"task": "quiz", "task_id": "first", "model": "m", "dataset": {}} | spec,
        "results": {"total_samples": len(values), "completed_samples": len(scored), "scores": [entry]},
        "stats": {"completed_at": at},
        "samples": samples,
    }


@pytest.fixture
def give(tmp_path):
    def give(book, *logs, **options):
        appended = []
        for log in logs:
            (path := tmp_path / "log.json").write_text(json.dumps(log))
            appended += import_files(book, path, **options).appended
        return appended

    return give


def shown(book, as_of=None):
    return sorted(one.value if one.state == "ok" else one.state for one in book.view(as_of=as_of).state("result"))


STORIES = {
    "retried": (
        [log_of(status="error") | {"results": None}, log_of("CI", at=MARCH, status="error"), log_of(at=JUNE)],
        [[], ["failed"], ["failed"], [0.5], [0.5]],
    ),
    "edited and edited back": (
        [log_of(), log_of("CCCI", scored_at=MARCH), log_of(scored_at=JUNE)],
        [[], [0.5], [0.75], [0.5], [0.5]],
    ),
    "scored by another scorer": (
        [log_of(), log_of("CIII", scored_at=MARCH, scorer="strict"), log_of("CCCC", scored_at=JUNE, scorer="lax")],
        [[], [0.5], [0.25], [1], [1]],
    ),
    "scored late": (
        [log_of() | {"results": None, "samples": []}, log_of(scored_at=JUNE)],
        [[], ["not_run"], ["not_run"], [0.5], [0.5]],
    ),
}


@pytest.mark.parametrize("story", STORIES)
def test_the_logs_of_a_run_give_one_history_in_any_order(story, tmp_path, give):
    logs, expected = STORIES[story]
    for number, order in enumerate(permutations(logs)):
        with Ledger(tmp_path / f"{number}.db") as book:
            give(book, *order)
            assert [shown(book, moment) for moment in MOMENTS] == expected, number
            assert give(book, *logs) == []


def test_a_rescoring_alone_shows_nothing_before_it(book, give):
    give(book, log_of(scored_at=JUNE))
    assert (shown(book, "2026-05-31"), shown(book, "2026-06-02")) == ([], [0.5])


@pytest.mark.parametrize("edited_first", [False, True])
def test_a_change_with_no_time_counts_from_its_import(book, give, edited_first):
    edited = log_of("CCCI")
    edited["samples"][2]["events"][0]["score"]["value"] = "I"
    give(book, *([edited, log_of()] if edited_first else [log_of(), edited]))
    assert (shown(book, JUNE), shown(book)) == ([0.5], [0.75])


def test_an_invalidation_is_not_undone_by_the_log_before_it(book, give):
    invalidated = log_of() | {"invalidated": True}
    invalidated["samples"][0]["invalidation"] = {"timestamp": JUNE}
    give(book, invalidated, log_of())
    assert [book.view(as_of=at).state("result")[0].samples for at in (MARCH, None)] == ["complete", "incomplete"]


def test_another_run_is_neither_corrected_nor_displaced(book, give):
    give(book, log_of("CIII", task_id="other"), log_of(status="error"), log_of(at=MARCH))
    give(book, log_of("CCCI", at=MARCH, scored_at=JUNE))
    assert {one.value: bool(one.rerun) for one in book.view().state("result")} == {0.25: False, 0.75: True}
    give(book, log_of(at=MARCH, scored_at="2026-07-01T00:00:00Z"), supersede=True, reason="chosen")
    give(book, log_of("IIII", task_id="other", scored_at="2026-08-01T00:00:00Z"))
    assert {one.value: bool(one.rerun) for one in book.view().state("result")} == {0.5: False, 0: True}


def test_a_failure_never_takes_the_place_of_a_value(book, give):
    give(book, log_of(), log_of(at=JUNE, status="error"))
    assert [one.value for one in book.view().state("result") if not one.rerun] == [0.5]


def test_a_log_that_says_the_same_again_undoes_no_correction(book, give):
    give(book, log_of())
    book.correct(book.view().state("result")[0].id, value=0.4, reason="checked")
    give(book, log_of(), log_of(scored_at=JUNE))
    assert shown(book) == [0.4]


def test_a_voided_edit_stays_out(book, give):
    logs = log_of(), log_of("CCCI", scored_at=JUNE)
    give(book, *logs)
    book.retract(book.view().state("result")[0].id, reason="a slip", void=True)
    assert (give(book, *logs), shown(book)) == ([], [0.5])


@pytest.mark.parametrize(
    ("spec", "differs"),
    [
        ({"model_generate_config": {"temperature": 0}}, "variant"),
        ({"model_generate_config": {"reasoning_effort": "high"}}, "variant"),
        ({"model_generate_config": {"system_message": "SECRET"}}, "variant"),
        ({"model_generate_config": {"extra_body": {"min_p": "SECRET"}}}, "variant"),
        ({"model_args": {"model_path": "/weights/q8"}}, "variant"),
        ({"model_args": {"unheard_of": "SECRET"}}, "variant"),
        ({"model_roles": {"helper": {"model": "other", "config": {}}}}, "variant"),
        ({"config": {"epochs": 1, "token_limit": 100}}, "variant"),
        ({"task_version": 2}, "setup"),
        ({"task_args": {"language": "SECRET"}}, "setup"),
        ({"dataset": {"name": "other"}}, "setup"),
        ({"config": {"limit": [2, 6]}}, "setup"),
        ({"config": {"sample_id": [0, 1, 2, 3]}}, "setup"),
        ({"model_generate_config": {"max_connections": 3, "timeout": 1, "extra_headers": {"x": "SECRET"}}}, None),
        ({"model_args": {"api_key": "SECRET", "device": "cuda", "batch_size": 4}}, None),
        ({"model_base_url": "https://me:SECRET@example.org", "task_args": {"hf_token": "SECRET"}}, None),
        ({"config": {"epochs": 1, "max_samples": 2, "retry_on_error": 3}, "task_version": 0}, None),
    ],
)
def test_what_makes_another_variant_or_setup(book, give, spec, differs):
    give(book, log_of(), log_of("CIII", task_id="second", **spec))
    one, other = book.view().state("result")
    assert [name for name in ("variant", "setup") if getattr(one, name) != getattr(other, name)] == (
        [differs] if differs else []
    )
    assert "SECRET" not in repr((one, other))


def test_a_solver_is_what_was_run_and_its_template_what_was_asked(book, give):
    def planned(name, template, turns):
        steps = [{"solver": "prompt_template", "params": {"template": template}}]
        return log_of(task_id=name) | {"plan": {"steps": [*steps, {"solver": "agent", "params": {"turns": turns}}]}}

    give(book, planned("a", "Say: {prompt}", 1), planned("b", "Say: {prompt}", 2), planned("c", "{prompt}?", 1))
    a, b, c = sorted(book.view().state("result"), key=lambda one: one.run)
    assert (a.variant != b.variant, a.setup == b.setup, a.variant == c.variant, a.setup != c.setup) == (True,) * 4


def test_tasks_with_solvers_of_their_own_keep_a_model_in_one_column(book, give):
    def solved(model, task, solver):
        return log_of(model=model, task=task, task_id=model + task + solver) | {"plan": {"steps": [{"solver": solver}]}}

    give(book, *(solved(model, task, f"for_{task}") for model in "ab" for task in ("quiz", "sums")))
    assert Grid(leaderboard(book.view())).models == ["a", "b"]
    assert [contrast.delta for contrast in compare(book.view(), ref="a")] == [0, 0]
    give(book, solved("a", "quiz", "agent"))
    assert [len(row.standings) for row in Grid(leaderboard(book.view())).rows] == [3, 2]


def test_words_count_as_inspect_counts_them(book, give):
    give(book, log_of(["C", "maybe", "P", "YES", "0.25", "nan", True, "c"], value=3.75 / 8))
    [found] = book.view().state("result")
    assert (found.value, found.samples, found.n_scored) == (0.46875, "complete", 8)


def test_failed_and_unscored_samples_leave_the_others_their_contrast(book, give):
    log = log_of(["C", "C", "I", None, float("nan")], value=2 / 3)
    log["results"]["scores"][0]["scored_samples"] = 3
    give(book, log, log_of("CIIII", model="ref", task_id="second"))
    [found] = book.view().state("result", model="m")
    assert (found.samples, found.n_scored, found.n_selected, found.bounds) == ("complete", 3, 5, (0, 1))
    [contrast] = compare(book.view(), ref="ref")
    assert (contrast.delta, contrast.n) == (pytest.approx(1 / 3), 3)


def test_samples_that_the_file_lacks_are_not_taken_for_failed_ones(book, give):
    log = log_of()
    give(book, log | {"samples": log["samples"][1:3]})
    assert book.view().state("result")[0].samples == "incomplete"


def test_a_value_of_no_samples_is_none(book, give):
    give(book, log_of([None, None], value=0.0))
    assert shown(book) == ["failed"]


@needs_shared
@pytest.mark.parametrize(
    ("folders", "values"),
    [
        (["eval-set"], [0.25, 0.25]),
        (["retry-failed"], [0.375]),
        (["edited/before", "edited/after"], [0.5]),
        (["not-comparable/inspect"], [0.375, pytest.approx(7 / 12), 0.875]),
    ],
)
def test_real_logs(db, tmp_path, folders, values):
    copies = [shutil.copytree(CASES / folder, tmp_path / folder) for folder in folders]
    run("import", db, *copies)
    with Ledger(db) as book:
        assert shown(book) == values
        assert not any(one.rerun for one in book.view().state("result"))
