"""Student's t distribution, for any degrees of freedom from 1."""

import math
from functools import cache

import numpy as np

from ledger.stats.scores import Floats

_HALVINGS = 40


def two_sided_p(t: float, freedom: float) -> float:
    """The chance of a value at least as far from 0."""
    return min(1.0, _area(math.atan2(math.sqrt(freedom), abs(t)), freedom) / _area(math.pi / 2, freedom))


@cache
def critical_value(level: float, freedom: float) -> float:
    """The t within which a share `level` of the distribution lies."""
    low, high = 0.0, math.pi / 2
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if two_sided_p(math.tan(middle), freedom) > 1 - level else (low, middle)
    return math.tan(high)


def _area(angle: float, freedom: float) -> float:
    """With t = sqrt(freedom) / tan(angle) the density is a power of the sine, and a tail is a finite range."""
    nodes, weights = _quadrature()
    return angle * float(weights @ np.sin(angle * (nodes + 1) / 2) ** (freedom - 1))


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """Not on import, which every `score` would pay for."""
    return np.polynomial.legendre.leggauss(64)
