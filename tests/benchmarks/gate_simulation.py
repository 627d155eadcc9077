"""How often the gate fails on simulated runs of 50 tasks. `python -m tests.benchmarks.gate_simulation` prints it."""

from functools import cache

import numpy as np

from ledger.benchmarks.comparison.gate import changes_of, falls
from ledger.benchmarks.items import Items

SIZES = [100, 200, 280, 500, 320] * 10
# The share of items whose answer differs between two runs of an unchanged model.
NOISE = 0.1


def change(differences):
    ids = list(map(str, range(len(differences))))
    return changes_of([(Items(ids, differences), Items(ids, [0] * len(ids)))])[0]


@cache
def flips(n, wins, losses):
    return change([1] * wins + [-1] * losses + [0] * (n - wins - losses))


def failure_rate(trials, falls_by=None, margin=0, sizes=SIZES, seed=0):
    """`falls_by` maps a task's number to the true fall in its accuracy."""
    rng, failed = np.random.default_rng(seed), 0
    for _ in range(trials):
        changes = []
        for task, n in enumerate(sizes):
            fall = (falls_by or {}).get(task, 0)
            wins, losses, _ = rng.multinomial(n, [NOISE / 2, NOISE / 2 + fall, 1 - NOISE - fall])
            changes.append(flips(n, int(wins), int(losses)))
        failed += any(falls(changes, [True] * len(sizes), margin))
    return failed / trials


if __name__ == "__main__":
    print("unchanged", failure_rate(5000))
    print("every task down by exactly the margin, 0.02", failure_rate(2000, dict.fromkeys(range(50), 0.02), 0.02))
    for fall in (0.05, 0.1, 0.15):
        print(f"one task of 280 items down by {fall}", failure_rate(2000, {2: fall}))
