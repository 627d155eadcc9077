"""Every command, read and route, at a usual size and at ten times that along each axis, in processor time.

All run in this process, so that start-up hides no growth. `python -m tests.timings.growth` prints every row.
"""

import gc
import re
import shutil
import time
from typing import NamedTuple

from tests.timings.growth.registries import registered
from tests.timings.growth.sizes import AXES, TIMES, Sizes
from tests.timings.growth.world import World
from tests.timings.harness import Measured

# Sorting and caches that fill add a little to any growth, and the quickest work is mostly noise.
SLACK, NOISE_SECONDS = 1.5, 0.02
WORST_SHOWN, TURNS = 10, 3


class Growth(NamedTuple):
    name: str
    axis: str
    usual: float
    larger: float
    allowed: int

    @property
    def ratio(self):
        return self.larger / self.usual

    @property
    def excess(self):
        """Above 1, it grows faster than its job."""
        return self.larger / (SLACK * self.allowed * self.usual + NOISE_SECONDS)


def processor_seconds(sample, world):
    try:
        with sample.prepared(world) as work:
            gc.collect(0)
            started = time.process_time()
            work()
            return time.process_time() - started
    except Exception as error:
        error.add_note(f"in the sample {sample.name}, at {world.sizes}")
        raise
    finally:
        world.tidy()


def timed_again(growth, sample, usual_world, world):
    """Both sizes in turn, since the machine's speed drifts, and the usual size was timed minutes ago."""
    turns = [(processor_seconds(sample, usual_world), processor_seconds(sample, world)) for _ in range(TURNS)]
    usual, larger = map(min, zip(*turns, strict=True))
    return growth._replace(usual=usual, larger=larger)


def growths(folder, scale=1, axes=AXES, only=""):
    """Worst first. `scale` multiplies the usual size along the axis that grows."""
    chosen = [sample for samples in registered().values() for sample in samples if re.search(only, sample.name)]
    found, usual = [], {}
    for axis in axes:
        sizes = Sizes().times(scale, axis)
        if sizes not in usual:
            world = World(folder / f"usual-{axis}", sizes)
            # The first time loads modules.
            usual[sizes] = world, [min(processor_seconds(sample, world) for _ in range(2)) for sample in chosen]
        usual_world, usual_seconds = usual[sizes]
        world = World(folder / axis, sizes.times(TIMES, axis))
        for sample, before in zip(chosen, usual_seconds, strict=True):
            growth = Growth(sample.name, axis, before, processor_seconds(sample, world), sample.job[axis])
            found.append(timed_again(growth, sample, usual_world, world) if growth.excess > 1 else growth)
        shutil.rmtree(world.folder)
    return sorted(found, key=lambda growth: -growth.excess)


def run(folder, scale):
    found = growths(folder, scale)
    too_fast = sum(growth.excess > 1 for growth in found)
    note = f"{len(registered())} things in {len(found):,} trials, of which {too_fast} grew faster than the job"
    yield Measured(
        "Every command, read and route, at ten times the usual size", sum(each.larger for each in found), note=note
    )
    for each in found[: max(too_fast, WORST_SHOWN)]:
        grown = f"{each.ratio:.1f} times the usual {each.usual * 1000:,.0f} ms"
        note = f"along {each.axis}: {grown}, for {each.allowed} times the job"
        yield Measured(f"`{each.name}`", each.larger, note=note)
