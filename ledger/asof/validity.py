"""A version is current from its admission until a later version of its fact is admitted."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ledger.records import BEFORE_TIME, END_OF_TIME

Integers = NDArray[np.int64]

# Few enough versions for the working arrays to stay in the processor's cache.
_AT_ONCE = 60_000
_SHIFT = 31
LOW_BITS = 2**_SHIFT - 1  # The largest second number that `packed` can hold.


def valid_until(facts: ArrayLike, admitted: ArrayLike, never: int = END_OF_TIME) -> Integers:
    """When each version stops being current. One was never current unless that is after its own admission.

    Each fact's versions must be together and in order.
    """
    facts, soonest, reach = np.asarray(facts), np.array(admitted, np.int64), 1
    # Each pass looks twice as far ahead, which is far quicker than a running minimum for each fact.
    while (same_fact := facts[:-reach] == facts[reach:]).any():
        np.minimum(soonest[:-reach], soonest[reach:], out=soonest[:-reach], where=same_fact)
        reach *= 2
    until = np.full(len(facts), never)
    np.copyto(until[:-1], soonest[1:], where=facts[:-1] == facts[1:])
    return until


class _Questions:
    """Facts and times, sorted by both. Each fact's questions run from a first to a last."""

    def __init__(self, facts: Integers, times: Integers) -> None:
        by_time = np.argsort(times)
        self.facts, places = unpacked(np.sort(packed(facts[by_time], np.arange(len(by_time)))))
        self.order = by_time[places]
        self._times = times[self.order]
        firsts = np.flatnonzero(np.diff(self.facts, prepend=-1))
        self._first, self._last = np.append(0, firsts), np.append(firsts, len(facts)) - 1
        self._latest = np.append(BEFORE_TIME, self._times[self._last[1:]])
        # Facts are numbered from 1, and 0 is one with no question.
        self._number_of = np.zeros(facts.max(initial=0) + 2, np.int32)
        self._number_of[self.facts[firsts]] = np.arange(1, len(self._first))

    def first_to_admit(self, facts: Integers, admitted: Integers) -> tuple[Integers, Integers]:
        """Which of these versions some question admits, and for each of those the first question that does."""
        numbers = self._number_of.take(facts, mode="clip")
        rows = np.flatnonzero(admitted <= self._latest.take(numbers))
        numbers, admitted = numbers[rows], admitted[rows]
        low, high = self._first.take(numbers), self._last.take(numbers)
        seeking = np.flatnonzero(low < high)
        while seeking.size:
            lows, highs = low[seeking], high[seeking]
            middle = (lows + highs) >> 1
            admits = self._times[middle] >= admitted[seeking]
            low[seeking] = lows = np.where(admits, lows, middle + 1)
            high[seeking] = highs = np.where(admits, middle, highs)
            seeking = seeking[lows < highs]
        return rows, low


def last_admitted(versions: pl.DataFrame, admitted: str, asked_facts: Integers, asked_times: Integers) -> Integers:
    """For each question, the row of its fact's current version at its time, or -1. `versions` are as they arrived.

    Versions far outnumber questions, so it is the questions that are sorted. Each version goes to the first question
    about its fact that admits it, and the later questions inherit the best so far.
    """
    questions = _Questions(asked_facts, asked_times)
    clocks = versions.select("_fact", admitted, "_issued", "_available")

    def admitted_from(start: int) -> tuple[Integers, ...]:
        facts, times, issued, available = (column.to_numpy() for column in clocks.slice(start, _AT_ONCE))
        rows, question = questions.first_to_admit(facts, times)
        return rows + start, question, issued[rows], available[rows]

    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        parts = threads.map(admitted_from, range(0, max(clocks.height, 1), _AT_ONCE))
        rows, question, issued, available = map(np.concatenate, zip(*parts, strict=True))
    by_clock = np.lexsort([available] if np.array_equal(issued, available) else [available, issued])
    best = np.zeros(len(asked_facts), np.int64)
    np.maximum.at(best, question[by_clock], np.arange(1, len(rows) + 1))
    found = np.empty_like(best)
    inherited = unpacked(np.maximum.accumulate(packed(questions.facts, best)))[1]
    found[questions.order] = np.append(-1, rows[by_clock])[inherited]
    return found


def packed(first: Integers, second: Integers | int) -> Integers:
    """One integer that sorts by the first number and then by the second."""
    return first << _SHIFT | second


def unpacked(numbers: Integers) -> tuple[Integers, Integers]:
    return numbers >> _SHIFT, numbers & LOW_BITS
