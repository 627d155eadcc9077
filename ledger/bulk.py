"""For loops that make millions of small objects."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batched(things: Iterable[T], size: int) -> Iterator[list[T]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(things)
    while batch := list(islice(remaining, size)):
        yield batch


@contextmanager
def collector_paused() -> Iterator[None]:
    """Records form no cycles, yet Python's search for them takes a third of a bulk write, and more on a large heap."""
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
