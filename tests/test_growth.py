"""The benchmark of growth leaves nothing out."""

import pytest

from tests.timings.growth import Growth, processor_seconds, timed_again
from tests.timings.growth.registries import registered
from tests.timings.growth.sizes import Sizes
from tests.timings.growth.world import World


def test_every_command_format_read_and_route_has_a_sample():
    assert [name for name, samples in registered().items() if not samples] == []


@pytest.mark.parametrize(("allowed", "larger", "fast"), [(1, 0.11, False), (1, 1, True), (10, 1, False), (10, 3, True)])
def test_growth_is_held_against_the_job(allowed, larger, fast):
    assert (Growth("sample", "time", 0.1, larger, allowed).excess > 1) == fast


@pytest.mark.parametrize(("larger", "fast"), [([2, 4, 2], False), ([9, 8, 9], True)])
def test_a_flagged_sample_is_timed_again_at_both_sizes(monkeypatch, larger, fast):
    """The machine has slowed to half its speed since the usual size was first timed."""
    monkeypatch.setattr("tests.timings.growth.processor_seconds", lambda _, world: next(world))
    first = Growth("sample", "time", 0.1, 2, 10)
    assert first.excess > 1
    assert (timed_again(first, None, iter([0.2, 0.9, 0.2]), iter(larger)).excess > 1) == fast


@pytest.mark.slow
def test_every_sample_runs(tmp_path):
    world = World(tmp_path / "world", Sizes())
    for samples in registered().values():
        for sample in samples:
            processor_seconds(sample, world)
