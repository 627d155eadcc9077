"""Intervals over rounds: their parts against scipy and a drawn bootstrap, and their coverage by simulation."""

import numpy as np
import pytest
from scipy import stats

from ledger.stats import FEWEST_ROUNDS, paired_by_round, standings_by_round
from ledger.stats.blocks import uncertainty_of
from ledger.stats.student import critical_value, two_sided_p
from tests.stats.coverage import coverage


@pytest.mark.parametrize("freedom", [1, 1.3, 2.5, 9, 119])
def test_students_t_is_scipys(freedom):
    assert critical_value(0.95, freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)
    for t in (0, 0.4, -2, 9):
        assert two_sided_p(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), rel=1e-4)


def test_rounds_that_show_no_correlation_give_the_paired_t_test():
    generator = np.random.default_rng(1)
    differences = np.resize([1.0, -1.0], 60) * generator.uniform(1, 2, 60) + 0.3
    found = uncertainty_of((differences - differences.mean()) / 60, np.ones(60), np.ones(60))
    assert (found.block, found.freedom) == (1, 59)
    assert found.error == pytest.approx(stats.sem(differences), rel=0.06)


def test_the_error_is_that_of_drawn_blocks_with_its_bias_removed():
    generator, n = np.random.default_rng(2), 100
    series = np.convolve(generator.standard_normal(n + 2), np.ones(3), "valid")
    found = uncertainty_of((series - series.mean()) / n, np.ones(n), np.ones(n))
    starts = generator.integers(n, size=(5000, -(-n // found.block), 1))
    drawn = series[((starts + np.arange(found.block)) % n).reshape(5000, -1)[:, :n]].mean(axis=1).std()
    assert found.block > 3
    assert drawn < found.error < 1.3 * drawn


@pytest.mark.parametrize(
    ("rounds", "correlation", "shape"), [(10, 0.6, "skewed"), (30, 0.7, "gaps"), (20, 0.5, "even")]
)
def test_intervals_cover_about_as_they_claim(rounds, correlation, shape):
    found = coverage(rounds, correlation, shape, seasons=200)
    assert min(found.difference, found.ratio, found.skill, found.rank) >= 0.9
    assert found.skill < 0.99, "wider than they need to be"
    assert found.false_alarms <= 0.1


def test_more_cases_in_the_same_rounds_add_no_certainty():
    ours, theirs = np.random.default_rng(3).uniform(1, 2, (2, 12))
    once = paired_by_round(ours, theirs, np.arange(12))
    often = paired_by_round(*(np.repeat(each, 50) for each in (ours, theirs, np.arange(12))))
    assert (*often.interval, *often.ratio_interval, often.p) == pytest.approx(
        (*once.interval, *once.ratio_interval, once.p)
    )


def test_too_few_rounds_give_figures_and_no_interval():
    scores = np.random.default_rng(4).uniform(1, 2, (3, 20))
    scores[2, FEWEST_ROUNDS - 1 :] = np.nan
    short = paired_by_round(scores[2], scores[0], np.arange(20))
    assert short.delta == pytest.approx(np.nanmean(scores[2] - scores[0]))
    assert (short.interval, short.ratio_interval, short.p) == (None, None, None)
    baseline, whole, late = standings_by_round(scores, np.arange(20), 0)
    assert (baseline.skill, late.skill, late.rank) == ((1, 1), None, None)
    assert whole.rank == (1, 3)


def test_equal_perfect_and_very_many_scores():
    scores, rounds = np.random.default_rng(5).uniform(1, 2, 5000), np.arange(5000)
    same = paired_by_round(scores, scores, rounds)
    assert (same.interval, same.ratio_interval, same.p, same.rounds) == ((0, 0), (1, 1), 1, 5000)
    against_perfect = paired_by_round(scores, 0 * scores, rounds)
    assert against_perfect.ratio is None
    assert against_perfect.interval[0] < 1.5 < against_perfect.interval[1] < 1.55
