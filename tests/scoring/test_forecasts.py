import math

import pytest

from ledger import BadUsage, Conflict, score
from tests.support import outcome, prediction

PROSPECTIVE = {"type": "task", "task": "flu", "prospective": True}


def test_every_prediction_is_counted_once(book):
    book.append(
        [outcome(4, "ok"), outcome(None, "missing"), outcome(1, "gone", id="gone"), outcome(None, "text", label="high")]
    )
    book.retract("gone", reason="r")
    book.append(prediction(week=week, value=1) for week in ("ok", "missing", "gone", "text", "later"))
    book.append([prediction(week="a", state="abstained"), prediction(week="b", state="failed")])
    [row] = score(book.view()).rows()
    counts = ("n", "outcome_missing", "outcome_withdrawn", "unscorable", "pending", "abstained", "failed")
    assert ([row[name] for name in counts], row["mae"], row["wis"]) == ([1] * 7, 3, None)


def test_each_output_type_has_its_own_row_and_metric(book):
    book.append([outcome(2), outcome(None, "w2", label="up"), outcome(0.5, "w3")])
    book.append(
        [
            prediction(value=5),
            prediction(quantiles={0.25: 0, 0.5: 1, 0.75: 2}),
            prediction(intervals={0.5: [3, 4]}),
            prediction(samples=[1, 3]),
            prediction(members={"a": 4, "b": None}),
            prediction(cdf={1: 0.2, 2: 0.7}),
            prediction(week="w2", probabilities={"up": 0.8, "down": 0.2}),
            prediction(week="w3", value=0.9, output_type="probability"),
        ]
    )
    rows = {row.output_type: row for row in score(book.view())}
    assert (rows["point"].mae, rows["point"].rmse) == (3, 3)
    assert (rows["quantile"].wis, rows["quantile"].ae_median, rows["quantile"].coverage_50) == (
        pytest.approx(2 / 3),
        1,
        1,
    )
    assert (rows["quantile"].coverage_95, rows["interval"].coverage_50, rows["interval"].wis) == (None, 0, 1.25)
    assert (rows["sample"].crps, rows["members"].crps) == (0.5, 2)
    assert (rows["cdf"].rps, rows["pmf"].brier, rows["probability"].brier) == pytest.approx((0.13, 0.08, 0.16))
    assert rows["pmf"].log_score == pytest.approx(-math.log(0.8))


def test_outcome_vintages_and_same_cases(book):
    book.append(
        [outcome(None, at="2026-01-05"), outcome(6, at="2026-01-10"), outcome(8, at="2026-01-20")], vintages=True
    )
    book.append(
        [outcome(100, "w2", "2026-02-01"), *(prediction(week=week, value=0, at="2026-01-01") for week in ("w1", "w2"))]
    )
    view = book.view("2026-01-15")
    choices = [
        {},
        {"outcomes_as_of": "first"},
        {"outcomes_as_of": "latest"},
        {"outcomes_as_of": "latest", "same_cases": True},
    ]
    assert [score(view, **choice)[0].mae for choice in choices] == [6, 53, 54, 8]
    assert score(view, outcomes_as_of="2026-01-05")[0].outcome_missing == 1


def test_a_prospective_task_scores_what_stood_before_the_outcome(book):
    book.append([PROSPECTIVE, outcome(10, at="2026-01-10")])
    book.append(prediction(model, value=4, at="2026-01-05", id=model) for model in ("revised", "withdrawn"))
    book.correct("revised", value=10, reason="after the fact")
    book.retract("withdrawn", reason="it scored badly")
    book.append(
        [
            prediction("late", value=10, at="2026-01-11"),
            prediction("weak", value=9, available_at="2026-01-11", basis="assumed"),
        ]
    )

    def summary(view, **options):
        return {row.model: (row.mae, row.hindsight, row.unverified) for row in score(view, **options)}

    assert summary(book.view()) == {
        "revised": (6, 0, 0),
        "withdrawn": (6, 0, 0),
        "late": (None, 1, 0),
        "weak": (1, 0, 1),
    }
    assert summary(book.view(), include_hindsight=True) == {"revised": (0, 0, 1), "late": (0, 0, 1), "weak": (1, 0, 1)}
    assert summary(book.view("2026-01-12"))["late"] == (None, 1, 0)


def test_two_providers_of_one_outcome_need_a_choice(book):
    book.append([outcome(1, provider="a"), outcome(3, provider="b"), prediction(value=0)])
    with pytest.raises(Conflict, match=r"`outcome_provider`.*a, b"):
        score(book.view())
    assert [(row.n, row.mae) for row in score(book.view(), outcome_provider="b,a")] == [(1, 3)]


def test_a_mean_never_mixes_denominators(book):
    book.append([outcome(1), outcome(1, "w2"), {"type": "task", "task": "flu", "quantile_levels": [0.4]}])
    book.append([prediction(quantiles={0.4: 2, 0.5: 2}), prediction(week="w2", quantiles={0.4: 2})])
    [row] = score(book.view())
    assert (row.n, row.ae_median, row.wis) == (2, None, pytest.approx(1.2))


def test_names_that_are_not_there_are_errors(book):
    book.append([outcome(1), prediction(quantiles={0.5: 2})])
    for options in ({"baseline": "m2"}, {"by": "location"}, {"outcome_provider": "nobody"}):
        with pytest.raises(BadUsage):
            score(book.view(), **options)


def test_a_ledger_without_predictions_has_no_scores(book):
    book.append(outcome(1))
    assert score(book.view(), by="week").rows() == []


def test_the_first_release_of_weak_vintages(book):
    weak = [outcome(value, available_at=day, basis="assumed") for value, day in ((7, "2026-01-05"), (70, "2026-02-05"))]
    book.append([*weak, prediction(value=7)], vintages=True)
    assert score(book.view(), outcomes_as_of="first")[0].mae == 0


def test_what_may_have_seen_its_outcome_is_never_counted_as_verified(book):
    book.append(
        [PROSPECTIVE, outcome(1, at="2026-02-01", id="o1"), outcome(1, "w2", "2026-06-01", issued_at="2026-01-08")]
    )
    book.append(
        [
            prediction("before", value=1, at="2026-01-31"),
            prediction("same day", value=1, at="2026-02-01T23:00Z"),
            prediction("fed", value=1, at="2026-01-01", depends_on=["o1"]),
            prediction("after the vintage", "w2", "2026-05-01", value=1),
            prediction("late", value=1, at="2026-03-01", id="late"),
            prediction("timely", value=5, at="2026-01-01", id="timely"),
        ]
    )
    book.correct("late", value=1, reason="r", available_at="2026-03-02", basis="unknown")
    book.correct("timely", value=1, reason="r", available_at="2026-01-02", basis="assumed")
    assert {row.model: (row.mae, row.unverified, row.hindsight) for row in score(book.view())} == {
        "before": (0, 0, 0),
        "same day": (0, 1, 0),
        "fed": (None, 0, 1),
        "after the vintage": (0, 1, 0),
        "late": (None, 0, 1),
        "timely": (4, 0, 0),
    }


def test_a_failure_with_no_output_type_counts_with_its_models_answers(book):
    book.append([outcome(1), prediction(quantiles={0.5: 1}), prediction(week="w2", state="failed")])
    for where in ({}, {"output_type": "quantile"}):
        assert [(row.output_type, row.n, row.failed) for row in score(book.view(), where=where)] == [("quantile", 1, 1)]


def test_a_perfect_model_leaves_the_others_comparable(book):
    book.append([outcome(0), *(prediction(f"m{error}", quantiles={0.5: error}) for error in (0, 1, 4))])
    assert [row.relative_wis for row in score(book.view(), baseline="m4")] == pytest.approx([0, 0.25, 1])


def test_cases_that_can_never_meet_are_pointed_out(book):
    book.append([outcome(1), prediction(value=1) | {"case": {"date": "w1"}}])
    assert "predictions name a case by date and outcomes by week" in score(book.view()).notes[0]
