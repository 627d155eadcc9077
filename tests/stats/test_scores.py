import numpy as np
import pytest
import scoringrules

from ledger.stats import scores
from tests.support import SHARED, needs_shared, read_csv

RANDOM = np.random.default_rng(1)
OBSERVED = RANDOM.normal(size=50)


def test_wis_and_its_parts():
    levels = np.array([0.5, 0.025, 0.25, 0.75, 0.975])
    quantiles = np.sort(RANDOM.normal(size=(50, 5)))[:, [2, 0, 1, 3, 4]]
    found = scores.quantile_scores(levels, quantiles, OBSERVED)
    assert found["wis"] == pytest.approx(scoringrules.crps_quantile(OBSERVED, quantiles, levels))
    assert found["overprediction"] + found["underprediction"] + found["dispersion"] == pytest.approx(found["wis"])
    assert not found["overprediction"][quantiles[:, 0] < OBSERVED].any()


def test_lopsided_levels_have_a_wis_and_no_parts():
    found = scores.quantile_scores(np.array([0.1, 0.6]), np.array([[1.0, 2.0]]), np.array([3.0]))
    assert found.keys() == {"wis", "bias"}


def test_crps_leaves_out_missing_members():
    samples = RANDOM.normal(size=(50, 9))
    expected = scoringrules.crps_ensemble(OBSERVED, samples, estimator="nrg")
    assert scores.sample_crps(np.insert(samples, 3, np.nan, axis=1), OBSERVED) == pytest.approx(expected)


def test_binary_scores():
    probability, happened = RANDOM.random(50), (OBSERVED > 0).astype(float)
    found = scores.binary_scores(probability, happened)
    assert found["brier"] == pytest.approx(scoringrules.brier_score(happened, probability))
    assert found["log_score"] == pytest.approx(scoringrules.log_score(happened, probability))
    assert scores.binary_scores(np.array([0.0, 1, 0]), np.array([0.0, 1, 1]))["log_score"].tolist() == [0, 0, np.inf]


@needs_shared
def test_relative_wis_of_54_models_as_published():
    expected_folder = SHARED / "data/forecasts/expected"
    rows = read_csv((expected_folder / "relative_wis_US_input.csv").read_text())
    published = read_csv((expected_folder / "relative_wis_US_published.csv").read_text())
    models = [row["model_id"] for row in published]
    cases = sorted({(row["reference_date"], row["horizon"]) for row in rows})
    matrix = np.full((len(models), len(cases)), np.nan)
    for row in rows:
        matrix[models.index(row["model_id"]), cases.index((row["reference_date"], row["horizon"]))] = row["wis"]
    logs = scores.log_skills(*scores.pair_totals(matrix))
    skill = np.exp(logs - logs[models.index("FluSight-baseline")])
    assert len(models) == 54
    assert skill == pytest.approx([float(row["wis_scaled_relative_skill"]) for row in published], rel=1e-9)
