"""The benchmark of growth leaves nothing out."""

import pytest

from tests.timings.growth import Growth, processor_seconds
from tests.timings.growth.registries import registered
from tests.timings.growth.sizes import Sizes
from tests.timings.growth.world import World


def test_every_command_format_read_and_route_has_a_sample():
    assert [name for name, samples in registered().items() if not samples] == []


@pytest.mark.parametrize(("allowed", "larger", "fast"), [(1, 0.11, False), (1, 1, True), (10, 1, False), (10, 3, True)])
def test_growth_is_held_against_the_job(allowed, larger, fast):
    assert (Growth("sample", "time", 0.1, larger, allowed).excess > 1) == fast


@pytest.mark.slow
def test_every_sample_runs(tmp_path):
    world = World(tmp_path / "world", Sizes())
    for samples in registered().values():
        for sample in samples:
            processor_seconds(sample, world)
