"""The usual size of a ledger, the ways in which it grows, and how much a piece of work may grow with it."""

from dataclasses import dataclass, replace

TIMES = 10


@dataclass(frozen=True)
class Sizes:
    weeks: int = 6
    runs: int = 2
    steps: int = 10
    days: int = 40
    samples: int = 6
    models: int = 5
    studies: int = 2
    locations: int = 5
    tasks: int = 5
    cases: int = 200
    items: int = 40
    vintages: int = 2
    revisions: int = 500
    publications: int = 2
    reviews: int = 20

    def times(self, factor, axis):
        return replace(self, **{name: max(2, round(getattr(self, name) * factor)) for name in AXES[axis]})


# Each grows one dimension of every kind of evidence, so that no table of the ledger grows more than `TIMES` times.
AXES = {
    "time": ("weeks", "runs", "steps", "days", "samples"),
    "models": ("models", "studies"),
    "tasks": ("locations", "tasks", "cases"),
    "depth": ("items", "vintages", "revisions", "publications", "reviews"),
}


def along(*axes):
    """A job that grows in step with these axes, and with no other."""
    return {axis: TIMES if axis in axes else 1 for axis in AXES}


POINT, WHOLE = along(), along(*AXES)
PAIRS = WHOLE | {"models": TIMES**2}
