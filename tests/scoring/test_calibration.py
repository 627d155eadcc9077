"""Transforms, coverage, bias and the calibration table."""

import numpy as np
import pytest
import scoringrules

from ledger import BadUsage, calibration, score
from tests.support import outcome, prediction, run_rows
from tests.web.servers import reading

LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
RNG = np.random.default_rng(5)
OBSERVED, DRAWS = RNG.gamma(2, 20, 30), np.sort(RNG.gamma(2, 20, (30, 5)))


@pytest.fixture
def view(book):
    for week, (observed, draws) in enumerate(zip(OBSERVED.tolist(), DRAWS.tolist(), strict=True)):
        answers = [{"quantiles": dict(zip(LEVELS.tolist(), draws, strict=True))}, {"samples": draws}]
        answers += [{"value": draws[2]}, {"cdf": {40: 0.5}}]
        book.append([outcome(observed, f"w{week}"), *(prediction(week=f"w{week}", **each) for each in answers)])
    return book.view()


def test_transformed_scores_equal_scoringrules(view):
    plain = {row.output_type: row for row in score(view)}
    for name, scale in {"log1p": np.log1p, "sqrt": np.sqrt, "log+0.5": lambda values: np.log(values + 0.5)}.items():
        rows = {row.output_type: row for row in score(view, transform=name)}
        observed, draws = scale(OBSERVED), scale(DRAWS)
        assert rows["quantile"].wis == pytest.approx(scoringrules.crps_quantile(observed, draws, LEVELS).mean())
        assert rows["sample"].crps == pytest.approx(scoringrules.crps_ensemble(observed, draws, estimator="nrg").mean())
        errors = [rows["point"].mae, rows["quantile"].ae_median, rows["sample"].ae_median]
        assert errors == pytest.approx([np.abs(draws[:, 2] - observed).mean()] * 3)
        assert (rows["quantile"].transform, rows["cdf"]) == (name, plain["cdf"])
        assert (rows["quantile"].coverage_50, rows["sample"].bias) == (
            plain["quantile"].coverage_50,
            plain["sample"].bias,
        )


@pytest.mark.parametrize(("transform", "outside"), [("sqrt", -0.5), ("log1p", -1), ("log+0", 0)])
def test_what_a_scale_has_no_place_for_is_counted(book, transform, outside):
    book.append([outcome(4, "fine"), outcome(4, "forecast"), outcome(outside, "outcome")])
    for week, low in (("fine", 1), ("forecast", outside), ("outcome", 1)):
        answers = ({"value": low}, {"samples": [low, 4]}, {"quantiles": {0.1: low, 0.5: 4}})
        book.append(prediction(week=week, **each) for each in answers)
    found = score(book.view(), transform=transform)
    assert [(row.n, row.untransformable, row.unscorable) for row in found] == [(1, 2, 0)] * 3
    assert found.rows() == [
        row | {"untransformable": 2} for row in score(book.view(), transform=transform, where={"week": "fine"}).rows()
    ]
    assert "6 predictions of m1" in found.notes[-1]


@pytest.mark.parametrize(
    "wrong", [{"transform": "log+x"}, {"transform": "exp"}, {"coverage": "101"}, {"coverage": "a"}]
)
def test_unknown_scales_and_levels_are_refused(book, wrong):
    book.append(outcome(1))
    with pytest.raises(BadUsage, match=next(iter(wrong))):
        score(book.view(), **wrong)


def test_coverage_at_any_level_everywhere(view, db):
    found = score(view, coverage="80,0.6", transform="log+2")
    rows = {row["output_type"]: row for row in found.rows()}
    assert rows["quantile"]["coverage_80"] == np.mean((DRAWS[:, 0] <= OBSERVED) & (DRAWS[:, 4] >= OBSERVED))
    low, high = np.quantile(DRAWS, [0.2, 0.8], axis=1)
    assert rows["sample"]["coverage_60"] == np.mean((low <= OBSERVED) & (high >= OBSERVED))
    assert rows["quantile"]["coverage_60"] is None
    assert run_rows("score", db, "--coverage", "80,0.6", "--transform", "log+2") == found.rows()
    with reading(db) as client:
        assert client.get("/api/v1/score?coverage=80,0.6&transform=log+2").json()["rows"] == found.rows()


def test_bias(book):
    expected = {0: (1, 1), 1: (0.8, 0.8), 2.5: (0.5, 0.2), 3: (0, 0), 4: (-0.5, -0.4), 4.5: (-0.8, -0.6), 9: (-1, -1)}
    for observed in expected:
        week, quantiles = str(observed), {0.9: 5, 0.1: 1, 0.25: 2, 0.75: 4}
        book.append([outcome(observed, week), prediction(week=week, quantiles=quantiles)])
        book.append(prediction(week=week, samples=[1, 2, 3, 4, 5]))
    found = {(row.group["week"], row.output_type): row.bias for row in score(book.view(), by="week")}
    for observed, biases in expected.items():
        assert (found[str(observed), "quantile"], found[str(observed), "sample"]) == pytest.approx(biases)


def test_quantile_coverage_by_level(view, db):
    found = calibration(view)
    rows = [row for row in found if row.kind == "quantile"]
    assert [(row.level, row.n) for row in rows] == [(level, 30) for level in LEVELS]
    assert [row.observed for row in rows] == pytest.approx((OBSERVED[:, None] <= DRAWS).mean(axis=0))
    [scores] = score(view, where={"output_type": "quantile"})
    assert (rows[1].interval, rows[1].interval_coverage, rows[2].interval) == (50, scores.coverage_50, None)
    assert "not cdf, point" in found.notes[-1]
    assert run_rows("calibration", db) == found.rows()


def test_the_pit_spreads_ties_evenly(book):
    for week, observed in enumerate([0, 2, 2.5, 9]):
        book.append([outcome(observed, f"w{week}"), prediction(week=f"w{week}", samples=[1, 2, 2, 3])])
    book.append(prediction(week="pending", samples=[1, 2]))
    found = calibration(book.view(), bins=4)
    assert [(row.level_from, row.level, row.n) for row in found] == [(at / 4, (at + 1) / 4, 4) for at in range(4)]
    assert [row.observed for row in found] == [1 / 4, 0.5 / 4, 1.5 / 4, 1 / 4]
    assert "1 prediction" in found.notes[-1]
