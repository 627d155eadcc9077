"""The uncertainty of a figure that rests on a short series of rounds, where neighbours are correlated.

The standard error is that of the circular block bootstrap (Politis and Romano 1992), worked out over all resamples
at once. A season holds few blocks, so that error is too small on average, and itself noisy. Both faults are measured
on a model of the series, and allowed for by a factor and by Student's t, as Bell and McCaffrey (2002) do for clusters.
"""

import math
from typing import NamedTuple

import numpy as np

from ledger.stats.bootstrap import LEVEL, Interval
from ledger.stats.scores import Floats
from ledger.stats.student import critical_value, two_sided_p

FEWEST_ROUNDS = 8
_CORRELATIONS = np.linspace(0, 0.9, 19)
# A short series hides its correlation, so take one that it is this likely not to exceed.
_CAUTION = 0.65
# Neighbours in a real hub correlate more, since their horizons overlap, but that fades within a month. An
# autoregression as strong would last all season, and make intervals far wider than seasons really differ.
_MOST_CORRELATION = 0.7
_FEWEST_BLOCKS = 6


class Uncertainty(NamedTuple):
    """A standard error, its degrees of freedom, and the number of rounds in a block."""

    error: float
    freedom: float
    block: int

    def interval(self, estimate: float) -> Interval:
        """The central 95% interval."""
        margin = self.error * critical_value(LEVEL, self.freedom)
        return estimate - margin, estimate + margin

    def p_value(self, estimate: float) -> float:
        """For the two-sided test that the true value is 0."""
        return two_sided_p(estimate / self.error, self.freedom) if self.error else float(estimate == 0)


def uncertainty_of(influence: Floats, weight: Floats, scale: Floats) -> Uncertainty | None:
    """The uncertainty of a figure that each round, in order, moves by its `influence`. None with too few rounds.

    `weight` is each round's part in the figure, and `scale` is how large its errors run, both in any unit.
    """
    if len(influence) < FEWEST_ROUNDS or not np.isfinite(influence).all():
        return None
    n = len(influence)
    if not influence.any():
        return Uncertainty(0.0, n - 1, 1)
    correlation = _correlation(np.divide(influence, scale, out=np.zeros(n), where=scale > 0))
    block = _block_length(n, correlation)
    apart = np.arange(n) - np.arange(n)[:, None]
    # A row for each block. It gives the block's sum, less its part of the total.
    blocks = (apart % n < block).astype(np.float64)
    blocks -= (blocks @ weight / weight.sum())[:, None]
    # In the model, errors are autoregressive, and as large as the scale.
    covariance = np.outer(scale, scale) * correlation ** np.abs(apart)
    of_blocks = blocks @ covariance @ blocks.T
    if not (expected := np.trace(of_blocks)) > 0:
        return None
    variance = np.square(blocks @ influence).sum() * covariance.sum() / expected
    freedom = expected**2 / np.square(of_blocks).sum()
    return Uncertainty(math.sqrt(variance), round(float(freedom), 1), block)


def _correlation(series: Floats) -> float:
    """A cautious estimate of the correlation of neighbours, from the likelihood of an autoregression of order 1."""
    n, rho = len(series), _CORRELATIONS[:, None]
    first = np.sqrt(1 - rho**2)
    shocks = np.hstack([first * series[0], series[1:] - rho * series[:-1]])
    level = np.hstack([first, np.repeat(1 - rho, n - 1, axis=1)])
    information = np.square(level).sum(axis=1)
    residual = np.square(shocks).sum(axis=1) - (shocks * level).sum(axis=1) ** 2 / information
    residual = np.maximum(residual, np.finfo(float).tiny)
    # With the mean and the variance integrated out, under Jeffreys's prior, which removes a short series' bias.
    log_likelihood = -np.log(information) / 2 - (n - 1) / 2 * np.log(residual)
    belief = np.cumsum(np.exp(log_likelihood - log_likelihood.max()))
    return min(float(_CORRELATIONS[np.searchsorted(belief, _CAUTION * belief[-1])]), _MOST_CORRELATION)


def _block_length(n: int, correlation: float) -> int:
    """The length that estimates an autoregression's variance best (Carlstein 1986), if enough such blocks fit."""
    best = (1.5 * n * (2 * correlation / (1 - correlation**2)) ** 2) ** (1 / 3)
    return max(1, min(round(best), n // _FEWEST_BLOCKS))
