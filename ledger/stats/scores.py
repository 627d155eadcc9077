"""Proper scores, one for each row of predictions. Lower is better, and NaN means that a score does not apply."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Scores = dict[str, Floats]


def quantile_scores(levels: Floats, quantiles: Floats, observed: Floats) -> Scores:
    """The weighted interval score and its parts (Bracher et al. 2021), and the bias.

    The WIS is twice the mean pinball loss. It has parts only if the levels pair up into central intervals.
    """
    error = quantiles - observed[:, None]
    above = np.maximum(error, 0)
    below = above - error
    scale, side = 2 / len(levels), np.sign(np.round(levels - 0.5, 9))
    high = above @ (scale * np.stack([1 - levels, (1 - side) / 2], axis=1))
    low = below @ (scale * np.stack([levels, (1 + side) / 2], axis=1))
    scores = {"wis": high[:, 0] + low[:, 0]}
    if np.abs(np.sort(levels) + np.sort(levels)[::-1] - 1).max() < 1e-9:
        widths = (quantiles - quantiles[:, :1]) @ (scale * side * np.minimum(levels, 1 - levels))
        scores |= {"overprediction": high[:, 1], "underprediction": low[:, 1], "dispersion": np.maximum(widths, 0)}
    if levels.min() <= 0.5 <= levels.max():
        scores["bias"] = _quantile_bias(levels, error)
    return scores


def _quantile_bias(levels: Floats, error: Floats) -> Floats:
    """One less twice the level of the innermost quantile that reaches the outcome, as scoringutils defines it.

    It runs from -1, for a forecast that is wholly too low, to 1. A median that is not given is interpolated.
    """
    order = np.argsort(levels)
    above, below = order[levels[order] >= 0.5], order[levels[order] <= 0.5]
    low, high = below[-1], above[0]
    weight = 0 if low == high else (0.5 - levels[low]) / (levels[high] - levels[low])
    side = np.sign(error[:, low] + weight * (error[:, high] - error[:, low]))
    # On the outcome's side of the median, the quantiles that reach it are those that are at it or beyond.
    reaching = np.einsum("ij->i", error * side[:, None] <= 0, dtype=np.int64)
    padded = np.concatenate([[0], levels[order], [1]])
    return np.where(side == 0, 0, 1 - 2 * padded[np.where(side > 0, reaching, len(levels) + 1 - reaching)])


def at_levels(levels: Floats, quantiles: Floats) -> dict[float, Floats]:
    """The columns of `quantiles` by their levels, which are rounded so that 1 - 0.9 finds 0.1."""
    return {round(level, 9): quantiles[:, at] for at, level in enumerate(levels.tolist())}


def interval_ends(percent: float) -> tuple[float, float]:
    """The levels of the quantiles that bound a central interval."""
    return round(0.5 - percent / 200, 9), round(0.5 + percent / 200, 9)


def coverages(quantiles: Mapping[float, Floats], observed: Floats, percents: Mapping[str, float]) -> Scores:
    """Whether each named central interval holds the outcome, ends included, if both of its ends are given."""
    scores = {}
    for name, percent in percents.items():
        lower, upper = interval_ends(percent)
        if lower in quantiles and upper in quantiles:
            scores[name] = ((quantiles[lower] <= observed) & (observed <= quantiles[upper])).astype(np.float64)
    return scores


def point_scores(predicted: Floats, observed: Floats) -> Scores:
    return {"absolute_error": np.abs(predicted - observed), "squared_error": (predicted - observed) ** 2}


def binary_scores(probability: Floats, observed: Floats) -> Scores:
    """For outcomes from 0 to 1, where 0.5 is a tie. The log score is the negative natural logarithm."""
    observed = np.where((observed >= 0) & (observed <= 1), observed, np.nan)
    probability = np.minimum(probability, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        happened = np.where(observed == 0, 0, observed * np.log(probability))
        did_not = np.where(observed == 1, 0, (1 - observed) * np.log1p(-probability))
    return {"brier": (probability - observed) ** 2, "log_score": 0 - (happened + did_not)}


def categorical_scores(probabilities: Floats, observed: NDArray[np.int64]) -> Scores:
    """Brier's sum over categories, from 0 to 2. `observed` is a column, or -1 for a category not listed."""
    given = np.where(observed >= 0, probabilities[np.arange(len(observed)), observed], 0)
    with np.errstate(divide="ignore"):
        return {"brier": (probabilities**2).sum(axis=1) - given**2 + (1 - given) ** 2, "log_score": 0 - np.log(given)}


def ranked_probability_score(cumulative: Floats, at_or_below: NDArray[np.bool_]) -> Floats:
    score: Floats = ((cumulative - at_or_below) ** 2).sum(axis=1)
    return score


def sample_crps(samples: Floats, observed: Floats) -> Floats:
    """The CRPS of the samples' empirical distribution. A NaN sample, such as a missing member, is left out."""
    errors = np.sort(samples - observed[:, None], axis=1)
    is_missing = np.isnan(errors)
    errors[is_missing] = 0
    counts = errors.shape[1] - is_missing.sum(axis=1)
    spread = 2 * np.einsum("ij,j->i", errors, np.arange(1.0, errors.shape[1] + 1)) - (counts + 1) * errors.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        crps: Floats = np.abs(errors).sum(axis=1) / counts - spread / counts**2
    return np.maximum(crps, 0)


def sample_quantiles(samples: Floats, levels: Floats) -> Floats:
    """Each row's quantiles, by linear interpolation and without NaN. `np.nanquantile` would loop over the rows."""
    ordered = np.sort(samples, axis=1)
    place = np.maximum((~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1, 0) * levels
    low, high = (np.take_along_axis(ordered, end(place).astype(np.int64), axis=1) for end in (np.floor, np.ceil))
    quantiles: Floats = low + (high - low) * (place % 1)
    return quantiles


def sample_pit(samples: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """The probability integral transform: the shares of samples below the outcome, and at or below it."""
    counts = (~np.isnan(samples)).sum(axis=1)
    with np.errstate(invalid="ignore"):
        return (samples < observed[:, None]).sum(axis=1) / counts, (samples <= observed[:, None]).sum(axis=1) / counts


def pit_at_or_below(low: Floats, high: Floats, edges: Floats) -> Floats:
    """How much of each PIT is at or below each edge. One that ties spread out is uniform (Czado et al. 2009)."""
    past, width = np.round(edges - low[:, None], 12), (high - low)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(width > 0, np.clip(past / width, 0, 1), past >= 0)


def pair_totals(scores: Floats) -> tuple[Floats, Floats]:
    """For each model and each other one, its total score on the cases that they share, and how many those are."""
    present = (~np.isnan(scores)).astype(np.float64)
    # Not `@`, whose threads take longer to start than these small products take.
    totals = np.einsum("ic,jc->ij", np.nan_to_num(scores, posinf=0), present)
    if np.isinf(scores).any():
        totals[np.einsum("ic,jc->ij", np.isinf(scores), present) > 0] = np.inf
    return totals, np.einsum("ic,jc->ij", present, present)


def log_skills(totals: Floats, shared: Floats) -> Floats:
    """The logarithm of pairwise relative skill (Cramer et al. 2022), from `pair_totals`.

    It is each model's mean log ratio to those that it shares cases with, itself included.
    """
    return log_skill_against(totals, totals.T, shared)


def log_skill_against(own: Floats, theirs: Floats, shared: Floats) -> Floats:
    """`log_skills` for rows that each hold one model's totals and its rivals', on the cases that they share."""
    # A perfect or infinite score has no finite ratio to another, so such a pair counts only for the model that has it.
    is_extreme, rival_is_extreme = ((totals == 0) | np.isinf(totals) for totals in (own, theirs))
    compared = (shared > 0) & (is_extreme | ~rival_is_extreme)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratios = np.where(compared & (own != theirs), np.log(own / theirs), 0)
        logs: Floats = log_ratios.sum(axis=1) / compared.sum(axis=1)
    return logs


def linked_to(start: int, neighbours: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which rows a chain of `neighbours` leads to from `start`."""
    linked: NDArray[np.bool_] = neighbours[start]
    newest = linked
    while newest.any():
        newest = neighbours[newest].any(axis=0) & ~linked
        linked = linked | newest
    return linked
