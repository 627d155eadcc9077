"""Preregistering an ordinary evaluation, and every way of picking among its results afterwards."""

import json

import pytest
from scipy.stats import binomtest

from ledger import export, import_files, redact, review, validate
from ledger.benchmarks import alias, amend_items, compare, declare_suite, record_result, set_direction
from ledger.errors import Conflict, Refused
from ledger.studies import (
    amend_study,
    list_studies,
    recompute_report,
    register_study,
    run_study,
    study_gates,
    study_report,
    study_status,
)
from tests.benchmarks.support import result, scored

PLAN = {"name": "claim", "model": "b", "ref": "a", "tasks": ["t"], "metric": "acc"}


def planned(book, **changes):
    return register_study(book, {name: value for name, value in (PLAN | changes).items() if value is not None})


def report(book):
    return study_report(book.view(), "claim")


def verdict(book):
    """It must be the same from the exported files alone."""
    found, out = report(book), book.path.with_name("out")
    export(book.view(), "study", out, study="claim", force=True)
    assert validate(out) == []
    assert recompute_report(out).gates == found.gates == list(study_gates(book.view(), "claim"))
    return found.verdict


def whys(book):
    return [row["why"] for row in report(book).runs if not row["counts"]]


@pytest.fixture
def lost(book):
    """A plan whose first run of b showed nothing."""
    planned(book)
    scored(book, "a", 20)
    return scored(book, "b", 21, run="first")


def test_a_plan_is_judged_by_the_contrasts_of_compare(book):
    planned(book, tasks=["t", "u"])
    assert (report(book).status, verdict(book)) == ("preregistered-not-yet-run", "undetermined")
    scored(book, "a", 20), scored(book, "b", 30), scored(book, "a", 10, task="u")
    waiting = book.view()
    assert (report(book).status, verdict(book)) == ("in-progress", "undetermined")
    assert [(row.done, row.missing) for row in study_status(book.view())][-1] == (3, 1)
    scored(book, "b", 17, task="u")
    assert (report(book).status, verdict(book)) == ("complete", "confirmed")
    ours = [(test["delta"], test["lower"], test["p_holm"]) for test in report(book).cells]
    assert ours == [(row.delta, row.lower, row.p_holm) for row in compare(book.view(), ref="a")]
    assert ours[0][2] == pytest.approx(2 * binomtest(10, 10).pvalue)
    assert study_report(waiting).verdict == "undetermined"
    assert [(row.planned, row.missing) for row in list_studies(book.view())] == [(4, 0)]


@pytest.mark.parametrize(
    ("terms", "right", "expected"),
    [
        ({}, 120, "confirmed"),
        ({}, 80, "not-confirmed"),
        ({"direction": "worse"}, 80, "confirmed"),
        ({"direction": "lower"}, 120, "not-confirmed"),
        ({"alpha": 0.01}, 107, "not-confirmed"),
        ({"alpha": 0.02}, 107, "confirmed"),
        ({"margin": 0.03}, 120, "confirmed"),
        ({"margin": 0.09}, 120, "not-confirmed"),
        ({"direction": "not-worse", "margin": 0.05}, 99, "confirmed"),
        ({"direction": "not-worse", "margin": 0.05}, 92, "not-confirmed"),
        # No item differs, but 200 are too few to rule out a fall of two of them.
        ({"direction": "not-worse", "margin": 0.01}, 100, "not-confirmed"),
    ],
)
def test_directions_margins_and_alpha(book, terms, right, expected):
    planned(book, **terms)
    scored(book, "a", 100, n=200), scored(book, "b", right, n=200)
    assert report(book).verdict == expected


@pytest.mark.parametrize("then", ["nothing", "retract", "void", "alias", "withdrawn alias", "other metric"])
def test_an_earlier_result_makes_it_exploratory_whatever_became_of_it(book, then):
    old = scored(book, "x" if "withdrawn" in then else "b", 29, metric="em" if then == "other metric" else "acc")
    if then in ("retract", "void"):
        book.retract(old.id, reason="gone", void=then == "void")
    if then == "alias":
        alias(book, "b", "c", reason="renamed")
    if then == "withdrawn alias":
        alias(book, "x", "b", reason="the same"), alias(book, "x", "x", reason="withdrawn")
    planned(book)
    scored(book, "a", 20), scored(book, "b", 30)
    assert verdict(book) == "exploratory"
    assert "the ledger had it before the plan" in whys(book)[0]
    assert "passed" not in {gate.status for gate in report(book).gates}


def test_a_run_that_began_before_the_plan_is_earlier_too(book):
    planned(book)
    scored(book, "a", 20), scored(book, "b", 30, started_at="2020-01-01T00:00:00Z")
    assert (verdict(book), whys(book)) == ("exploratory", ["its own time is before the plan"])


def test_a_file_imported_again_under_the_planned_name_is_still_earlier(book, tmp_path):
    (table := tmp_path / "scores.csv").write_text("item,acc\n" + "".join(f"{at},1\n" for at in range(40)))
    import_files(book, [table], model_name="x", task="t")
    planned(book)
    scored(book, "a", 20)
    import_files(book, [table], model_name="b", task="t")
    assert verdict(book) == "exploratory"


@pytest.mark.parametrize("how", ["rerun", "supersede", "void", "retract", "variant", "setup"])
def test_no_later_run_takes_the_place_of_the_first(book, lost, how):
    if how in ("void", "retract"):
        book.retract(lost.id, reason="unlucky", void=how == "void")
    later = {"supersede": {"supersede": True, "reason": "nicer"}, "variant": {"variant": "q8"}, "setup": {"shots": 5}}
    scored(book, "b", 35, run="second", **later.get(how, {}))
    assert verdict(book) == "not-confirmed"
    assert [(row["run"], row["counts"]) for row in report(book).runs][1:] == [("first", True), ("second", False)]


def test_voiding_the_first_runs_file_does_not_unseat_it(book, tmp_path):
    planned(book)
    scored(book, "a", 20)
    for right in (21, 35):
        table = tmp_path / f"{right}.csv"
        table.write_text("item,acc\n" + "".join(f"{at},{at < right}\n" for at in range(40)))
        import_files(book, [table], model_name="b", task="t")
        if right == 21:
            book.retract(book.view().state("source")[0].id, reason="never happened", void=True)
    assert (verdict(book), report(book).runs[1]["why"]) == ("not-confirmed", "since voided")


def test_a_result_that_was_withdrawn_confirms_nothing(book):
    planned(book)
    scored(book, "a", 20)
    book.retract(scored(book, "b", 30).id, reason="the scorer was broken")
    assert verdict(book) == "undetermined"


@pytest.mark.parametrize(
    ("right", "patch", "expected"), [(25, (25, 26, 27), "not-confirmed"), (26, (25,), "undetermined")]
)
def test_a_patch_after_the_fact_can_only_cast_doubt(book, tmp_path, right, patch, expected):
    planned(book)
    scored(book, "a", 20)
    counted = scored(book, "b", right)
    (rows := tmp_path / "patch.csv").write_text("item,score\n" + "".join(f"{at},{int(right == 25)}\n" for at in patch))
    amend_items(book, rows, id=counted.id, code="rescored", reason="looked again")
    assert verdict(book) == expected
    assert len(report(book).revised_results) == 1


def test_a_fix_that_stood_before_the_plan_is_part_of_the_task(book):
    scored(book, "other", 3)
    amend_items(book, task="t", drop=["0"], code="broken", reason="no answer is right")
    planned(book)
    scored(book, "a", 20), scored(book, "b", 30)
    assert (verdict(book), report(book).cells[0]["n"]) == ("confirmed", 39)


def test_runs_that_are_not_what_was_planned_are_listed_and_passed_over(book):
    digest = scored(book, "other", 1).ids_sha256
    planned(book, shots=5, items=digest[:12])
    scored(book, "a", 20, shots=5)
    record_result(book, model="b", task="t", state="failed", cause="out of memory")
    scored(book, "b", 10, n=10, shots=5, limit=10), scored(book, "b", 39, shots=0), scored(book, "b", 39, n=39, shots=5)
    assert (verdict(book), study_status(book.view())[-1].unavailable) == ("undetermined", 1)
    scored(book, "b", 30, shots=5)
    assert verdict(book) == "confirmed"
    assert [word in why for word, why in zip(["failed", "limit", "shots", "digest"], whys(book), strict=True)] == [
        True
    ] * 4


def test_a_named_run_counts(book):
    planned(book, run={"b": "final"})
    scored(book, "a", 20), scored(book, "b", 35, run="trial"), scored(book, "b", 21, run="final")
    assert (verdict(book), whys(book)) == ("not-confirmed", ["the plan counts the run final"])


def test_a_trial_run_cannot_be_given_again_as_the_named_one(book):
    planned(book, run={"b": "final"})
    scored(book, "a", 20), scored(book, "b", 35, run="trial"), scored(book, "b", 21, run="final")
    scored(book, "b", 35, run="final")
    assert verdict(book) == "not-confirmed"


def test_a_run_cannot_be_kept_in_reserve_by_holding_back_its_items(book):
    planned(book)
    scored(book, "a", 20)
    book.append(result(35 / 40, model="b", run="reserve", samples="incomplete"))
    scored(book, "b", 21, run="other"), scored(book, "b", 35, run="reserve")
    assert verdict(book) == "not-confirmed"


def test_erased_items_and_a_withdrawn_plan_still_give_a_report(book):
    id = planned(book).id
    scored(book, "a", 20)
    redact(book, scored(book, "b", 30).items, reason="private")
    book.retract(id, reason="given up")
    assert (report(book).status, verdict(book)) == ("withdrawn", "undetermined")


def test_the_best_run_cannot_be_imported_first(book):
    planned(book)
    scored(book, "a", 20)
    began = [book.view().recorded_at, scored(book, "other", 1) and book.view().recorded_at]
    scored(book, "b", 30, started_at=began[1]), scored(book, "b", 21, started_at=began[0])
    assert verdict(book) == "undetermined"


def test_an_alias_cannot_pick_the_best_of_several_models(book):
    planned(book)
    scored(book, "a", 20), scored(book, "checkpoint-x", 30)
    alias(book, "checkpoint-x", "b", reason="its name in the plan")
    assert verdict(book) == "confirmed"
    scored(book, "checkpoint-y", 20)
    assert verdict(book) == "undetermined"


def test_a_suite_and_a_direction_stay_as_they_were_when_registered(book):
    declare_suite(book, "core", ["t:acc", "u:acc"])
    first = planned(book, tasks=None, metric=None, suite="core")
    for task, right in (("t", 30), ("u", 8)):
        scored(book, "a", 20, task=task), scored(book, "b", right, task=task)
    [expected] = compare(book.view(), ref="a", suite="core")
    declare_suite(book, "core", ["t:acc"])
    set_direction(book, "acc", "lower")
    assert planned(book, tasks=None, metric=None, suite="core").id == first.id
    [test] = report(book).cells
    assert (verdict(book), test["delta"], test["p_raw"]) == ("not-confirmed", expected.delta, expected.p_raw)


def test_an_amendment_after_the_results_is_exploratory(book, lost):
    amend_study(book, "claim", plan=PLAN | {"objective": "in other words"}, code="wording", reason="clearer")
    assert verdict(book) == "not-confirmed"
    with pytest.raises(Conflict, match="study amend"):
        planned(book, direction="not-worse", margin=0.3)
    amend_study(book, "claim", plan=PLAN | {"direction": "not-worse", "margin": 0.3}, code="easier", reason="why not")
    assert (verdict(book), report(book).verdict_before_amendments) == ("exploratory", "not-confirmed")


def test_voiding_an_amendment_after_the_results_picks_no_earlier_plan(book):
    planned(book)
    amended = amend_study(book, "claim", plan=PLAN | {"direction": "worse"}, code="hedge", reason="in case")
    scored(book, "a", 20), scored(book, "b", 30)
    book.retract(amended.id, reason="the other one, then", void=True)
    assert verdict(book) == "exploratory"


def test_a_plan_for_each_outcome_shows(book):
    planned(book)
    book.retract(planned(book, name="hedge", direction="worse").id, reason="lost", void=True)
    assert "hedge (void)" in " ".join(report(book).notes)


def test_each_filter_must_hold_where_the_plan_names_none(book):
    planned(book)
    with book.transaction():
        for filter, right in (("strict", 21), ("flexible", 35)):
            scored(book, "a", 20, filter=filter), scored(book, "b", right, filter=filter)
    assert (verdict(book), [test["status"] for test in report(book).cells]) == ("not-confirmed", ["passed", "failed"])


def test_a_review_must_follow_the_results(book):
    id = planned(book, reviews=["the prompts were not tuned"]).id
    review(book, id, aspect="review-1", accept=True, actor="r")
    scored(book, "a", 20), scored(book, "b", 30)
    assert verdict(book) == "undetermined"
    review(book, id, aspect="review-1", accept=True, actor="r", note="now with the results")
    assert verdict(book) == "confirmed"


@pytest.mark.parametrize("file", ["report.json", "tests.csv", "items", "results.jsonl"])
def test_validate_catches_a_changed_export(book, lost, file):
    verdict(book)
    path = book.path.with_name("out") / file
    path = next(path.iterdir()) if path.is_dir() else path
    text = path.read_text()
    changed = (
        text.replace("not-confirmed", "confirmed")
        .replace("failed", "passed")
        .replace("0.0", "1.0")
        .replace("0,0", "1,1")
    )
    path.write_text(text.partition("\n")[0] if file == "results.jsonl" else changed)
    assert validate(book.path.with_name("out"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle: b", "Did you mean 'model'"),
        ("model: b\nmodel: c", "line 2: this key is given twice"),
        ("model: [b", "not YAML"),
        ("hypotheses: []", "list at least one"),
        ("{model: b, ref: a, task: t}", "which metric of t"),
        ("{model: b, ref: a, task: t, metric: vibes}", "which way is better"),
        ("{model: b, ref: a, task: t, metric: acc, alpha: 5}", "alpha"),
        ("{model: b, ref: a, task: t, metric: acc, run: best}", "rerun until"),
        ("{model: b, ref: a, task: t, metric: acc, direction: not-worse}", "margin"),
        ("{model: b, ref: a, suite: none}", "no suite 'none'"),
    ],
)
def test_slips_are_named(book, tmp_path, text, message):
    (path := tmp_path / "plan.yaml").write_text(text)
    with pytest.raises(Refused, match=message) as raised:
        register_study(book, path)
    assert "plan.yaml" in str(raised.value)


def test_yaml_and_json_say_the_same(book, tmp_path):
    (tmp_path / "p.yaml").write_text("alpha: 1e-2\nhypotheses:\n- {model: b, ref: a, tasks: [no], metric: acc}")
    plan = {"alpha": 0.01, "hypotheses": [{"model": "b", "ref": "a", "tasks": ["no"], "metric": "acc"}]}
    (tmp_path / "p.json").write_text(json.dumps(plan))
    assert register_study(book, tmp_path / "p.yaml").id == register_study(book, tmp_path / "p.json").id
    with pytest.raises(Refused, match="ledger import"):
        run_study(book, "p", lambda request: {})


def test_whoever_tries_a_mock_model_is_told_what_to_do(book):
    planned(book)
    scored(book, "a", 20, kind="synthetic"), scored(book, "b", 35, kind="synthetic")
    assert verdict(book) == "undetermined"
    assert "add `synthetic: true`" in report(book).notes[0]


def test_no_text_and_no_other_name_leaves_unasked(book, tmp_path):
    planned(book, metric="score", direction="higher")
    rows = [
        f"{model},t,{at},{int(at < right)},hidden gold {at},hidden {'gold' if at < right else 'guess'} {at}"
        for model, right in (("a", 20), ("b", 35), ("hidden-model", 5))
        for at in range(40)
    ]
    (file := tmp_path / "items.csv").write_text("\n".join(["model,task,item,score,gold,predicted", *rows]))
    import_files(book, file)
    for texts in (False, True):
        export(book.view(), "study", out := tmp_path / f"texts-{texts}", texts=texts)
        written = "".join(path.read_text() for path in out.rglob("*") if path.is_file())
        assert [word in written for word in ("hidden gold", "hidden guess", "hidden-model")] == [texts] * 3
        assert validate(out) == [] and recompute_report(out).gates == report(book).gates
