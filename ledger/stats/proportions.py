"""The exact (Clopper-Pearson) interval of a proportion."""

import math
from functools import lru_cache

_HALVINGS, _MOST_STEPS = 52, 10_000


@lru_cache(maxsize=1024)
def exact_interval(count: float, total: float, level: float = 0.95) -> tuple[float, float]:
    """The shares under which `count` of `total` is in neither tail. An effective sample size need not be whole."""
    tail = (1 - level) / 2
    return _lowest_share(count, total, tail), 1 - _lowest_share(total - count, total, tail)


def _lowest_share(count: float, total: float, tail: float) -> float:
    """The share at which a count at least this high has the chance `tail`."""
    if count <= 0:
        return 0.0
    low, high = 0.0, count / total
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if _beta_below(middle, count, total - count + 1) < tail:
            low = middle
        else:
            high = middle
    return low


def _beta_below(x: float, a: float, b: float) -> float:
    """The beta distribution's chance below x, by its continued fraction, which is quick on the near side."""
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_below(1 - x, b, a)
    # Lentz's method: the fraction is a product of steps that tend to 1.
    fraction, above, below = 1.0, 1.0, 0.0
    for n in range(1, _MOST_STEPS):
        m = n // 2
        term = x * (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) / ((a + n - 1) * (a + n))
        above, below = 1 + term / above, 1 / (1 + term * below)
        fraction *= above * below
        if n % 2 and abs(above * below - 1) < 1e-14:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)
