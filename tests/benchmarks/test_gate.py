"""Comparing two runs, and the regression gate."""

from collections import Counter

import pytest

from ledger import BadUsage, Refused, list_items
from ledger.benchmarks import compare, record_contrasts, record_result, set_direction
from tests.benchmarks.gate_simulation import failure_rate
from tests.benchmarks.support import scored
from tests.support import run
from tests.web.servers import reading

GATE = ("--run", "latest", "--ref-run", "previous", "--fail-if-worse")


def gate(book, **options):
    return compare(book.view(), run="new", ref_run="old", fail_if_worse=True, **options)


def outcome(book, **options):
    [row] = gate(book, **options)
    assert row.gate == ("failed" if row.gate_cause else "passed")
    return row.finding, row.gate_cause


@pytest.mark.parametrize("model", ["m", "other"])
@pytest.mark.parametrize(
    ("right", "metric", "expected"),
    [
        (10, "acc", ("worse", "worse")),
        (28, "acc", ("no clear difference", None)),
        (30, "acc", ("no clear difference", None)),
        (40, "acc", ("better", None)),
        (40, "wer", ("worse", "worse")),
        (10, "wer", ("better", None)),
        (40, "odd", ("higher", "direction unknown")),
        (29, "odd", ("no clear difference", "direction unknown")),
        (30, "odd", ("no clear difference", None)),
    ],
)
def test_findings_go_by_the_direction(book, model, right, metric, expected):
    scored(book, "m", 30, metric=metric, run="old")
    scored(book, model, right, metric=metric, run="new")
    assert outcome(book) == expected
    assert gate(book)[0].verdict == "withheld"


def test_the_smallest_change_shown_is_the_fewest_flips_that_are_found(book):
    for name, right in (("old", 30), ("new", 30), ("five", 25), ("six", 24)):
        scored(book, "m", right, run=name)
    assert gate(book)[0].detectable == pytest.approx(6 / 40)
    found = [compare(book.view(), run=name, ref_run="old")[0].finding for name in ("five", "six")]
    assert found == ["no clear difference", "worse"]


def test_too_few_items_could_show_nothing_and_say_so(book):
    scored(book, "m", 4, n=4, run="old")
    scored(book, "m", 0, n=4, run="new")
    assert gate(book)[0].detectable is None
    assert "Too few items for any change to show: t" in gate(book).notes


@pytest.mark.parametrize(
    ("n", "right", "fails"), [(4, 0, True), (4, 1, False), (7, 1, True), (7, 2, False), (7, 7, False)]
)
def test_a_task_too_small_for_holm_cannot_collapse_unseen(book, n, right, fails):
    for name, own in (("old", n), ("new", right)):
        scored(book, "m", own, n=n, run=name)
        for task in "abcd":
            scored(book, "m", 20, task=task, run=name)
    assert [row.gate_cause for row in gate(book) if row.gate_cause] == ["fell, on too few items to test"] * fails
    assert gate(book, margin=1)[0].gate == "passed"


@pytest.mark.parametrize(("n_scored", "passes"), [(100, True), (10, False)])
def test_an_equal_value_passes_only_on_as_many_items(book, n_scored, passes):
    for name, count in (("old", 100), ("new", n_scored)):
        record_result(book, model="m", task="t", metric="acc", value=0.9, n_scored=count, run=name)
    assert (gate(book)[0].gate == "passed") == passes


@pytest.mark.parametrize("field", ["model", "task"])
@pytest.mark.parametrize("order", ["abc", "cab", "bca"])
def test_latest_gates_every_run_of_a_night(book, field, order):
    for night, names in ((1, "abc"), (2, order)):
        for name in names:
            right = 10 if (night, name) == (2, "a") else 30 + night
            scored(book, **{"model": "m", field: name}, right=right, run=f"{name}{night}")
    nightly = {"run": "latest", "ref_run": "previous"}
    rows = compare(book.view(), fail_if_worse=True, **nightly)
    assert {(row.run, row.run_ref): row.gate_cause for row in rows} == {
        ("a2", "a1"): "worse",
        ("b2", "b1"): None,
        ("c2", "c1"): None,
    }
    assert {row.family_size for row in rows} == {3}
    assert Counter(row.run for row in list_items(book.view(), changed=True, **nightly)) == {"a2": 21, "b2": 1, "c2": 1}
    if field == "model":
        assert [row.run for row in compare(book.view(), models=["b"], **nightly)] == ["b2"]
        assert {row.run for row in compare(book.view(), models=["a", "b"], **nightly)} == {"a2", "b2"}


def test_a_models_first_night_does_not_hide_the_others(book):
    for name, right in (("a1", 30), ("b1", 30), ("a2", 10), ("b2", 31), ("c2", 32)):
        scored(book, name[0], right, run=name)
    rows = compare(book.view(), ref_run="previous", fail_if_worse=True)
    assert {(row.run, row.run_ref, row.gate_cause) for row in rows} == {
        ("a2", "a1", "worse"),
        ("b2", "b1", None),
        ("c2", "b2", None),
    }


def test_a_model_that_is_no_longer_run_is_named_and_does_not_fail_the_gate(book):
    for name, right in (("a1", 30), ("a2", 10), ("b1", 30), ("b2", 31)):
        scored(book, name[0], right, run=name)
    rows = compare(book.view(), ref_run="previous", fail_if_worse=True)
    assert [(row.run, row.gate) for row in rows] == [("b2", "passed")]
    assert "Other models, which were not looked at: a" in rows.notes


def test_the_margin_is_tested_and_not_only_compared_with_the_estimate(book):
    scored(book, "m", 150, n=200, run="old")
    scored(book, "m", 130, n=200, run="new")
    assert outcome(book, margin=0.02) == ("worse", "worse by more than 0.02")
    assert outcome(book, margin=0.09) == ("worse", None)


def test_holm_is_over_the_two_runs_and_not_over_what_is_recorded(book):
    scored(book, "m", 30, run="old")
    scored(book, "m", 24, run="new")
    for model in "abc":
        scored(book, model, 20, task="elsewhere")
    record_contrasts(book)
    assert outcome(book) == ("worse", "worse")
    for name in ("old", "new"):
        scored(book, "m", 20, task="second", run=name)
    assert {(row.gate, row.family_size) for row in gate(book)} == {("passed", 2)}


ALL_RIGHT = dict.fromkeys(range(40), 1)


@pytest.mark.parametrize(
    ("new", "finding"),
    [
        ({"task": "another", "items": ALL_RIGHT}, "missing"),
        ({"metric": "f1", "items": ALL_RIGHT}, "missing"),
        ({"state": "not_run"}, "missing"),
        ({"state": "failed", "cause": "out of memory"}, "failed"),
        ({"state": "failed", "metric": None}, "failed"),
        ({"items": ALL_RIGHT, "shots": 5}, "not comparable"),
        ({"items": ALL_RIGHT, "task_settings": {"task_version": 2}}, "not comparable"),
        ({"items": {"other": 1}}, "not comparable"),
        ({"value": 90, "stderr": 1, "unit": "percent"}, "not comparable"),
        ({"value": 0.9}, "not tested"),
    ],
)
def test_what_is_unavailable_never_passes(book, new, finding):
    scored(book, "m", 30, run="old", task_settings={"task_version": 1})
    record_result(
        book, **{"model": "m", "task": "t", "metric": "acc", "task_settings": {"task_version": 1}} | new, run="new"
    )
    assert outcome(book) == (finding, finding)


@pytest.mark.parametrize("lacking", [{"n_selected": 40}, {"limit": 20}, {}])
def test_items_that_the_run_lacks_could_hide_a_fall(book, lacking):
    scored(book, "m", 40, run="old")
    scored(book, "m", 20, n=20, run="new", **lacking)
    finding, cause = outcome(book)
    assert finding == "no clear difference"
    assert cause.startswith("no score for 20 items")


@pytest.mark.parametrize(("old", "new"), [(40, 39), (20, 20)])
def test_a_few_unscored_items_pass_and_so_do_those_that_the_reference_lacks_too(book, old, new):
    scored(book, "m", old, n=old, run="old", n_selected=40)
    scored(book, "m", new, n=new, run="new", n_selected=40)
    assert outcome(book) == ("no clear difference", None)


def test_every_contrast_has_a_finding_that_holds_at_both_ends(book):
    scored(book, "base", 10)
    scored(book, "whole", 20)
    scored(book, "partial", 20, n=20, n_selected=40, task="cut")
    record_result(book, model="base", task="cut", metric="acc", items={at: at >= 20 for at in range(40)})
    scored(book, "base", 10, n=40, task="odd", metric="odd")
    scored(book, "whole", 30, n=40, task="odd", metric="odd")
    for model, score in (("base", 2), ("partial", 3)):
        items = dict.fromkeys(range(20), score)
        record_result(book, model=model, task="free", metric="acc", items=items, n_selected=21)
    found = {(row.model, row.task): row.finding for row in record_contrasts(book, ref="base")}
    assert found == {
        ("whole", "t"): "better",
        ("whole", "odd"): "higher",
        ("partial", "cut"): "no clear difference",
        ("partial", "free"): "no clear difference",
    }
    set_direction(book, "odd", "lower")
    assert [row["finding"] for row in book.view().state("contrast", task="odd").rows()] == ["worse"]


@pytest.mark.parametrize(("value", "expected"), [(0.45, ("no clear difference", None)), (0.4, ("worse", "worse"))])
def test_standard_errors_give_an_unpaired_test(book, value, expected):
    for name, figure in (("old", 0.5), ("new", value)):
        record_result(book, model="m", task="t", metric="acc", value=figure, stderr=0.02, run=name)
    assert outcome(book) == expected
    assert gate(book)[0].flags == "from_stderr"


def test_in_runs_of_several_models_none_stands_in_for_another(book):
    for name, model, right in (("old", "a", 10), ("old", "b", 30), ("new", "a", 11), ("new", "c", 35)):
        scored(book, model, right, run=name)
    assert {row.model_ref: row.gate_cause for row in gate(book)} == {"a": None, "b": "missing"}
    assert outcome(book, models=["c"], ref="b") == ("no clear difference", None)


def test_the_command_exits_by_the_outcome_that_http_gives_and_markdown_keeps_text(book, db):
    task = "<img src=x>|[a](b) @team"
    scored(book, "m", 30, task=task, run="old")
    scored(book, "m", 5, task=task, run="new")
    text = run("compare", db, *GATE, "--format", "markdown", status=1).stdout
    assert text.startswith("### Regression gate: failed")
    assert "<img" not in text.replace(r"\<", "")
    assert r"\|\[a\](b)" in text
    assert " @team" not in text
    assert "Compared run new (m, " in run("compare", db, *GATE, "--margin", "0.9").stderr
    with reading(db) as client:
        [row] = client.get("/api/v1/compare?ref_run=previous&fail_if_worse=true&margin=0.1").json()["rows"]
    assert (row["gate"], row["run"], row["run_ref"]) == ("failed", "new", "old")


def test_a_gate_with_nothing_to_test_is_refused(book):
    scored(book, "m", 30, run="old")
    for options, message in [
        ({"ref_run": "previous"}, "no run comes before old"),
        ({"ref_run": "old"}, "both names select"),
        ({"run": "old", "ref_run": "old", "where": {"task": "typo"}}, "nothing to test"),
    ]:
        with pytest.raises(Refused, match=message):
            compare(book.view(), fail_if_worse=True, **options)
    for options in ({}, {"ref_run": "old", "margin": -1}, {"ref_run": "old", "margin": float("nan")}):
        with pytest.raises(BadUsage):
            compare(book.view(), fail_if_worse=True, **options)


def test_false_alarms_are_rare_over_fifty_tasks_and_a_large_fall_is_caught():
    sizes = [100] * 50
    assert failure_rate(300, sizes=sizes) <= 0.05
    assert failure_rate(20, {0: 0.3}, sizes=sizes) >= 0.9
