"""How often the intervals over rounds hold the truth, in simulated seasons. `python -m tests.stats.coverage` prints it.

A model's score is its own factor times a random error, so every true ratio, difference and rank is known.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ledger.stats import Floats, paired_by_round, standings_by_round

PLACES = 4
FACTORS = np.array([1.0, 0.8, 0.84, 0.9, 1.3, 2.0])
SHAPES = ("even", "skewed", "seasonal", "gaps")
_SPREAD = 0.6


class Coverage(NamedTuple):
    difference: float
    ratio: float
    skill: float
    rank: float
    false_alarms: float


def _autoregressive(generator: np.random.Generator, shape: tuple[int, ...], correlation: float) -> Floats:
    series = generator.standard_normal(shape)
    for at in range(1, shape[1]):
        series[:, at] = correlation * series[:, at - 1] + math.sqrt(1 - correlation**2) * series[:, at]
    return series


def season(generator: np.random.Generator, rounds: int, correlation: float, shape: str) -> tuple[Floats, Floats]:
    """Each model's errors, of mean 1, by round and place; and how large each round's scores run.

    Each of SHAPES adds its trouble to those before it.
    """
    trouble, models = SHAPES.index(shape), len(FACTORS)
    whole_round = _autoregressive(generator, (models, rounds, 1), correlation)
    noise = 0.8 * whole_round + 0.6 * _autoregressive(generator, (models, rounds, PLACES), correlation)
    errors = np.exp(_SPREAD * noise - _SPREAD**2 / 2) if trouble >= 1 else 1 + 0.2 * noise
    peak = np.exp(-(((np.arange(rounds) - rounds / 2) / (rounds / 5)) ** 2) / 2)
    size = 1 + 9 * peak if trouble >= 2 else np.ones(rounds)
    if trouble >= 3:
        errors[1:][generator.random((models - 1, rounds)) < 0.1] = np.nan
        errors[2:, : rounds // 5][generator.random(models - 2) < 0.5] = np.nan
    return errors.reshape(models, -1), np.repeat(size, PLACES)


def coverage(rounds: int, correlation: float, shape: str, seasons: int) -> Coverage:
    """The share of the intervals given that hold the truth, and of tests between equal models with p below 0.05."""
    generator = np.random.default_rng([rounds, round(100 * correlation), SHAPES.index(shape)])
    numbers, true_ranks = np.repeat(np.arange(rounds), PLACES), FACTORS.argsort().argsort() + 1
    hits: dict[str, list[bool]] = {name: [] for name in Coverage._fields}

    def count(name: str, interval: tuple[float, float] | None, truth: float) -> None:
        hits[name] += [interval[0] <= truth <= interval[1]] if interval else []

    for _ in range(seasons):
        errors, size = season(generator, rounds, correlation, shape)
        scores = FACTORS[:, None] * errors * size
        paired = paired_by_round(scores[1], scores[0], numbers)
        count("difference", paired.interval, (FACTORS[1] - 1) * size[~np.isnan(scores[1])].mean())
        count("ratio", paired.ratio_interval, FACTORS[1])
        if (p := paired_by_round(errors[1] * size, errors[0] * size, numbers).p) is not None:
            hits["false_alarms"].append(p < 0.05)
        for model, standing in enumerate(standings_by_round(scores, numbers, 0)):
            count("skill", standing.skill if model else None, FACTORS[model])
            count("rank", standing.rank, true_ranks[model])
    return Coverage(*(float(np.mean(hits[name])) for name in Coverage._fields))


if __name__ == "__main__":
    import sys

    seasons = int(sys.argv[1]) if sys.argv[1:] else 1000
    for shape, rounds, correlation in product(SHAPES, (10, 20, 35), (0, 0.5, 0.8)):
        shares = " | ".join(f"{100 * share:.1f}" for share in coverage(rounds, correlation, shape, seasons))
        print(f"| {shape} | {rounds} | {correlation} | {shares} |", flush=True)
