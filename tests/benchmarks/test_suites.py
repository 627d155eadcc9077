"""One number for a suite."""

import numpy as np
import pytest
from msgspec.structs import replace

from ledger import BadUsage, Refused, export, review, stale
from ledger.benchmarks import Items, alias, compare, curve, declare_suite, leaderboard, record_contrasts, record_result
from tests.benchmarks.support import exported, result, scored, suite

EARLY = {"available_at": "2026-01-10", "basis": "source_supported"}


def board(book, as_of=None, **options):
    return {row.label: row for row in leaderboard(book.view(as_of), suite="core", **options)}


def two_models(book, **fields):
    for model, first, second in [("a", 20, 5), ("b", 36, 9)]:
        scored(book, model, first, task="t", **fields)
        scored(book, model, second, n=10, task="u", **fields)
    declare_suite(book, "core", ["t=3", "u:acc"])


def test_the_aggregate_is_the_weighted_mean_and_is_ranked(book):
    two_models(book)
    rows = board(book)
    assert [(row.task, row.value, row.n_scored) for row in rows.values()] == [
        ("core", pytest.approx(0.9), 50),
        ("core", pytest.approx(0.5), 50),
    ]
    assert (rows["b"].against_best, rows["a"].against_best, rows["a"].tested_by) == ("best", "behind", "items")
    path = book.path.with_name("core.md")
    export(book.view(), "markdown", path, suite="core")
    assert "weighted" in path.read_text()


def test_intervals_and_p_values_agree_with_a_plain_bootstrap(book):
    random = np.random.default_rng(3)
    gold = random.integers(2, size=90)
    data = {
        model: {
            "f": np.where(random.random(90) < skill, gold, 1 - gold),
            "t": (random.random(150) < skill) * 1.0,
            "u": random.random(150) * skill,
            "v": random.random(150) * skill,
        }
        for model, skill in [("a", 0.7), ("b", 0.73)]
    }
    for model, own in data.items():
        labels = Items(list(range(90)), gold=gold.tolist(), predicted=own["f"].tolist(), aggregation="f1")
        record_result(book, model=model, task="f", metric="f1", items=labels)
        for task in "tuv":
            record_result(book, model=model, task=task, metric="acc", items=dict(enumerate(own[task].tolist())))
    declare_suite(book, "core", ["f=2", "t", "u=3", "v=4"])

    def value(own, truth):
        f1 = 2 * (own["f"] * truth).sum(-1) / (own["f"].sum(-1) + truth.sum(-1))
        return (2 * f1 + own["t"].mean(-1) + 3 * own["u"].mean(-1) + 4 * own["v"].mean(-1)) / 10

    rows = {task: random.integers(len(own), size=(8000, len(own))) for task, own in data["a"].items()}
    a, b = (value({task: own[task][rows[task]] for task in own}, gold[rows["f"]]) for own in data.values())
    standing, (contrast,) = board(book)["a"], compare(book.view(), suite="core", ref="a")
    assert standing.value == pytest.approx(value(data["a"], gold))
    assert [standing.lower, standing.upper] == pytest.approx(np.quantile(a, [0.025, 0.975]), abs=0.002)
    assert contrast.delta == pytest.approx(value(data["b"], gold) - value(data["a"], gold))
    assert [contrast.lower, contrast.upper] == pytest.approx(np.quantile(b - a, [0.025, 0.975]), abs=0.003)
    swaps = {task: random.random(own.shape) < 0.5 for task, own in rows.items()}
    one, other = (
        value({task: np.where(swaps[task], data[x][task], data[y][task]) for task in swaps}, gold)
        for x, y in ("ab", "ba")
    )
    assert contrast.p_raw == pytest.approx(np.mean(abs(one - other) >= abs(contrast.delta)), abs=0.02)


def test_a_model_that_lacks_a_member_has_no_aggregate(book):
    two_models(book)
    for model in ("absent", "broken", "waiting"):
        scored(book, model, 40)
    scored(book, "elsewhere", 40, task="other")
    book.append([result(model="broken", task="u", metric=None, state="failed")])
    book.append([result(model="waiting", task="u", state="not_run")])
    assert {name: row.cause for name, row in board(book).items() if row.value is None} == {
        "absent": "it lacks u:acc",
        "broken": "it lacks u:acc (failed)",
        "waiting": "it lacks u:acc (not_run)",
        "elsewhere": "it lacks t, u:acc",
    }
    answer = compare(book.view(), suite="core", ref="a")
    assert [row.model for row in answer] == ["b"]
    assert "No aggregate of core for absent: it lacks u:acc" in answer.notes


def test_a_suite_holds_for_earlier_moments_and_its_revision_does_not(book):
    book.append([result(0.2, **EARLY), result(0.6, task="u", **EARLY)])
    first = declare_suite(book, "core", ["t", "u"])
    assert declare_suite(book, "core", ["t", "u"]).id == first.id
    declare_suite(book, "core", ["t=3", "u"])
    assert board(book, "2026-01-11")["m"].value == pytest.approx(0.4)
    assert board(book)["m"].value == pytest.approx(0.3)
    assert not board(book, "2026-01-09")


def test_standard_errors_and_percentages(book):
    book.append([result(0.5, stderr=0.03), result(70, task="u", stderr=4), result(0.1, task="v")])
    book.append([result(0.9, task="w", unit="percent")])
    book.append([{"type": "suite", "suite": "core", "tasks": [{"task": "t"}, {"task": "u", "weight": 1}]}])
    row = board(book)["m"]
    assert (row.value, row.stderr, row.flags) == (pytest.approx(0.6), pytest.approx(0.025), "from_stderr")
    declare_suite(book, "core", ["v", "w"])
    (row,) = answer = leaderboard(book.view(), suite="core")
    assert (row.value, row.lower) == (pytest.approx(0.0545), None)
    assert "neither items nor a standard error: v, w" in answer.notes[0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"task": "u", "metric": "loss"}, "opposed directions"),
        ({"task": "u", "metric": "oddness"}, "ledger direction"),
        ({"task": "u", "unit": "ms"}, "unlike units"),
        ({"task": "u", "subtasks": ["t"]}, "count t twice"),
        ({"metric": "acc_norm"}, "acc; acc_norm"),
        ({"shots": 5}, "acc; acc 5-shot"),
    ],
)
def test_what_cannot_be_added_is_refused(book, fields, message):
    declare_suite(book, "core", ["t", "u"])
    book.append([result(0.5), result(0.5, **fields)])
    with pytest.raises(Refused, match=message):
        board(book)


@pytest.mark.parametrize("members", [["t=0"], ["t=-1"], ["t=nan"], ["t=inf"], ["t=x"], ["t", "t:acc"], [], "t"])
def test_bad_members_are_refused(book, members):
    with pytest.raises((BadUsage, Refused)):
        declare_suite(book, "core", members)


def test_a_task_may_have_the_separators_in_its_name(book):
    book.append([result(0.5, task="math:level=1"), result(0.2, task="math")])
    declare_suite(book, "core", ["math:level=1", "math:acc=2"])
    assert board(book)["m"].value == pytest.approx(0.3)


def test_lower_is_better_where_it_is_for_every_member(book):
    book.append(
        [result(value, model, task=task, metric="loss") for model, value in [("a", 3), ("b", 2)] for task in "tu"]
    )
    declare_suite(book, "core", ["t", "u"])
    assert board(book)["b"].rank == 1


@pytest.mark.parametrize("change", ["member", "weights"])
def test_a_recorded_contrast_is_reviewed_and_goes_stale(book, change):
    two_models(book)
    (recorded,) = record_contrasts(book, suite="core", ref="a")
    review(book, recorded.id, accept=True, actor="reader", artifact=b"Read.")
    alias(book, "b", "c", reason="renamed")
    (row,) = compare(book.view(), suite="core", ref="a")
    assert (row.id, row.model, row.verdict) == (recorded.id, "c", "better")
    assert not stale(book.view())
    if change == "member":
        scored(book, "b", 1, n=10, task="u", supersede=True, reason="run again")
    else:
        declare_suite(book, "core", ["t", "u"])
    (row,) = compare(book.view(), suite="core", ref="a")
    assert (row.id, row.verdict) == (None, "withheld")
    moved = {one.figure: one.after for one in stale(book.view())}
    assert (moved["lower"], moved["verdict"]) == (row.lower, "withheld")


def test_a_contrast_of_another_tasks_results_is_stale_whatever_else_is_recorded(book):
    two_models(book)
    record_contrasts(book, ref="a")
    recorded, *_ = book.view().state("contrast")
    book.append(replace(recorded, id=None, task="misnamed"))
    for options in ({}, {"suite": "core"}):
        record_contrasts(book, ref="a", **options)
        assert [row["task"] for row in book.view().state("contrast").table()[1] if row["stale"]] == ["misnamed"]


@pytest.mark.parametrize(
    ("tonight", "cause"),
    [
        ({"t": (36, 40), "u": (35, 40)}, None),
        ({"t": (28, 40), "u": (28, 40)}, "worse"),
        ({"t": (36, 40)}, "missing"),
        ({"t": (36, 40), "u": (10, 10)}, "no score for 30 items of the reference, which could hide a fall"),
    ],
)
def test_the_gate(book, tonight, cause):
    for run, tasks in [("old", {"t": (36, 40), "u": (36, 40)}), ("new", tonight)]:
        for task, (right, n) in tasks.items():
            scored(book, "m", right, n=n, task=task, run=run)
    declare_suite(book, "core", ["t", "u"])
    (row,) = compare(book.view(), suite="core", run="new", ref_run="old", fail_if_worse=True)
    assert (row.task, row.gate_cause) == ("core", cause)


def test_a_member_with_another_setup_is_not_comparable(book):
    for model, version in [("a", 1), ("b", 2)]:
        scored(book, model, 20, task_settings={"task_version": 1}, model_settings={"solver": "plain"})
        scored(book, model, 20, task="u", task_settings={"task_version": version}, model_settings={"solver": "agent"})
    declare_suite(book, "core", ["t", "u"])
    assert [row.flags for row in compare(book.view(), suite="core")] == ["not comparable: task_version"]
    assert [row.delta for row in compare(book.view(), suite="core", across=["task_version"])] == [0]


def test_unscored_items_bound_the_aggregate_and_its_contrast(book):
    scored(book, "a", 20)
    scored(book, "b", 20, n=30, n_selected=40)
    for model in "ab":
        scored(book, model, 20, task="u")
    declare_suite(book, "core", ["t", "u"])
    row, (contrast,) = board(book)["b"], compare(book.view(), suite="core", ref="a")
    assert (row.n_unscored, row.value_low, row.value_high) == (10, 0.5, 0.625)
    assert (contrast.delta_low, contrast.delta_high) == pytest.approx((0, 0.125))


def test_a_curve_has_a_gap_where_a_checkpoint_lacks_a_member(book):
    for step, tasks in [(1, "tu"), (2, "t"), (3, "tu")]:
        for task in tasks:
            scored(book, "m", 10 * step, task=task, step=step)
    declare_suite(book, "core", ["t", "u"])
    points = [(point.curve, point.value, point.against_best) for point in curve(book.view(), suite="core")]
    assert points == [(1, 0.25, "behind"), (1, None, None), (1, 0.75, "best")]


def test_a_results_document_is_the_same_after_a_suite_and_its_contrast(book):
    book.append([suite("t", "u", models=[{"model": name, "weights_sha256": "d" * 64} for name in "ab"])])
    for model, right in [("a", 20), ("b", 30)]:
        for task in "tu":
            scored(book, model, right, task=task)
    record_contrasts(book, ref="a")
    before = exported(book)[0]
    declare_suite(book, "core", ["t=2"])
    record_contrasts(book, ref="a", suite="core")
    after = exported(book)[0]
    assert after | {"provenance": None} == before | {"provenance": None}
    assert len(leaderboard(book.view(), suite="bench50")) == 2


def test_an_unclear_metric_is_refused_before_it_is_declared(book):
    book.append([result(0.5), result(0.6, metric="acc_norm")])
    with pytest.raises(Refused, match="acc; acc_norm"):
        declare_suite(book, "core", ["t"])
    assert not book.view().state("suite")


def test_variants_stay_apart_although_each_task_brings_its_solver(book):
    for dtype, right in [("int4", 10), ("int8", 30)]:
        for task in "tu":
            scored(book, "m", right, task=task, model_settings={"dtype": dtype, "solver": task})
    declare_suite(book, "core", ["t", "u"])
    assert {name: row.value for name, row in board(book).items()} == {"m+dtype=int4": 0.25, "m+dtype=int8": 0.75}
    assert [row.delta for row in compare(book.view(), suite="core", ref="m+dtype=int4")] == [0.5]


def test_a_group_counts_with_its_own_shares(book):
    for model, scores in [("a", [0, 0, 0, 0]), ("b", [1, 0, 0, 0])]:
        items = Items(list("1234"), scores, subtasks=list("xyyy"), shares={"x": 1, "y": 1})
        record_result(book, model=model, task="g", metric="acc", items=items)
        scored(book, model, 20)
    declare_suite(book, "core", ["g", "t"])
    assert board(book)["b"].value == 0.5
    assert [(row.delta, row.n) for row in compare(book.view(), suite="core", ref="a")] == [(0.25, 44)]
