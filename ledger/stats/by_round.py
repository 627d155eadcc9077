"""Models' scores compared over rounds: a paired difference and ratio, relative skill and rank, with intervals.

Scores are a row for each model and a column for each question, NaN for none. `rounds` numbers each question's round in
order of time. A round's influence on a figure is how far the figure moves without it, as in the jackknife.
"""

import math
from typing import NamedTuple

import numpy as np

from ledger.stats.blocks import FEWEST_ROUNDS, uncertainty_of
from ledger.stats.bootstrap import Interval
from ledger.stats.draws import Counts
from ledger.stats.scores import Floats, log_skills, pair_totals

_MOST_RUNS = 120


class Paired(NamedTuple):
    """One model against a reference on the `n` questions that they share. `p` tests that they are equally good."""

    n: int
    rounds: int
    mean: float | None = None
    mean_ref: float | None = None
    delta: float | None = None
    interval: Interval | None = None
    ratio: float | None = None
    ratio_interval: Interval | None = None
    p: float | None = None
    block: int | None = None


def paired_by_round(scores: Floats, reference: Floats, rounds: Counts) -> Paired:
    """The mean of `scores` minus, and over, that of `reference`."""
    shared = ~np.isnan(scores) & ~np.isnan(reference)
    if not shared.any():
        return Paired(0, 0)
    run, count, length = _runs(rounds[shared])
    ours, theirs, counts = (np.bincount(run, side).astype(float) for side in (scores[shared], reference[shared], None))
    n = int(counts.sum())
    mean, mean_ref = float(ours.sum() / n), float(theirs.sum() / n)
    delta, ratio = mean - mean_ref, mean / mean_ref if mean_ref > 0 else None
    found = Paired(n, count, mean, mean_ref, delta, ratio=ratio)
    if not math.isfinite(delta):
        return Paired(n, count, mean, mean_ref)
    scale = np.abs(ours) + np.abs(theirs)
    if spread := uncertainty_of((ours - theirs - delta * counts) / n, counts, scale):
        found = found._replace(interval=spread.interval(delta), p=spread.p_value(delta), block=spread.block * length)
    if ratio and ratio > 0 and (spread := uncertainty_of(ours / ours.sum() - theirs / theirs.sum(), scale, scale)):
        # The sharper test of the same thing, since the season's own rise and fall cancels in a ratio.
        logged = math.log(ratio)
        interval = _exponential(spread.interval(logged))
        found = found._replace(ratio_interval=interval, p=spread.p_value(logged), block=spread.block * length)
    return found


class RoundRecord(NamedTuple):
    """How many rounds a model has scores in, and the intervals of its relative skill and its rank."""

    rounds: int
    skill: Interval | None
    rank: tuple[int, int] | None


def standings_by_round(scores: Floats, rounds: Counts, baseline: int | None, sign: int = 1) -> list[RoundRecord]:
    """For each model. With no baseline, skill is against the field. The lowest ranks first, unless `sign` is -1."""
    run = _runs(rounds)[0]
    by_round = [pair_totals(scores[:, run == number]) for number in range(run.max() + 1)]
    totals, shared = (np.array(each) for each in zip(*by_round, strict=True))
    own, present = np.einsum("rii->ir", totals), np.einsum("rii->ir", shared) > 0
    counts = present.sum(axis=1)
    all_totals, all_shared = totals.sum(axis=0), shared.sum(axis=0)
    skills = log_skills(all_totals, all_shared)
    with np.errstate(divide="ignore", invalid="ignore"):
        without = [log_skills(all_totals - some, all_shared - few) for some, few in zip(totals, shared, strict=True)]
        # A model that has only one round has no skill without it, nor an interval.
        influence = skills[:, None] - np.transpose(without)
        part = own / own.sum(axis=1, keepdims=True)

    def margin(models: list[int], moves: Floats) -> float:
        """Half the width of an interval, from the rounds that these models took part in."""
        used, scale = present[models].any(axis=0), part[models].sum(axis=0)
        if counts[models].min() < FEWEST_ROUNDS:
            return math.nan
        spread = uncertainty_of(moves[used], scale[used], scale[used])
        return spread.interval(0)[1] if spread else math.nan

    margins = np.array([margin([model], moves) for model, moves in enumerate(influence)])
    ranks = _rank_intervals(sign * skills, margins, influence)
    standings = []
    for model, relative in enumerate(skills.tolist()):
        half = margins[model]
        if baseline is not None:
            with np.errstate(invalid="ignore"):
                relative -= skills[baseline]
                half = margin([model, baseline], influence[model] - influence[baseline])
        interval = _exponential((relative - half, relative + half)) if math.isfinite(relative + half) else None
        standings.append(RoundRecord(len(np.unique(rounds[~np.isnan(scores[model])])), interval, ranks[model]))
    return standings


def _runs(rounds: Counts) -> tuple[Counts, int, int]:
    """Each question's run, the number of rounds, and how many make a run: one, unless that would be too much work."""
    place = np.cumsum(np.bincount(rounds) > 0)
    length = math.ceil(place[-1] / _MOST_RUNS)
    return (place[rounds] - 1) // length, int(place[-1]), length


def _rank_intervals(skills: Floats, margins: Floats, influence: Floats) -> list[tuple[int, int] | None]:
    """A model ranks below those that are clearly ahead of it, and above those that are clearly behind."""
    with np.errstate(invalid="ignore"):
        directions = np.nan_to_num(influence / np.linalg.norm(influence, axis=1, keepdims=True))
        # Two margins combine as standard errors do, so luck that the two models share cancels.
        together = np.einsum("ir,jr->ij", directions, directions) * np.outer(margins, margins)
        gap_margins = np.sqrt(np.maximum(margins[:, None] ** 2 + margins**2 - 2 * together, 0))
        ahead = np.round(skills - skills[:, None] - gap_margins, 10) > 0
    best, worst = 1 + ahead.sum(axis=0), (~np.isnan(skills)).sum() - ahead.sum(axis=1)
    known = np.isfinite(skills + margins)
    return [(int(low), int(high)) if is_known else None for low, high, is_known in zip(best, worst, known, strict=True)]


def _exponential(logs: Interval) -> Interval:
    with np.errstate(over="ignore"):
        return float(np.exp(logs[0])), float(np.exp(logs[1]))
