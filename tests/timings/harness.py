"""Timing us and our peers side by side. Each module's `run(folder, scale)` yields `Measured` rows."""

import gc
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field


@dataclass
class Measured:
    """Times are in seconds."""

    name: str
    ours: float
    peers: dict[str, float] = field(default_factory=dict)
    peak_mb: float | None = None
    note: str = ""

    @property
    def ratio(self):
        return min(self.peers.values()) / self.ours if self.peers else None


def seconds(work):
    gc.collect()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(name, ours, peers, *, rounds=3, per=1, **details):
    """The median time of each callable, over `per` operations. They take turns, so that load hits all alike."""
    times = {label: [] for label in (None, *peers)}
    for _ in range(rounds):
        for label, work in {None: ours, **peers}.items():
            times[label].append(seconds(work) / per)
    medians = {label: statistics.median(values) for label, values in times.items()}
    return Measured(name, medians.pop(None), medians, **details)


# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
os._exit(sys.stdout.flush() or os.waitstatus_to_exitcode(status))
"""


def process(command, *, or_says=None):
    """The seconds and the peak megabytes of one whole process, which must succeed `or_says` this."""
    done = subprocess.run([sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode and not (or_says and or_says in done.stderr):
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return tuple(map(float, done.stdout.split()))


def ledger_process(*arguments, **settings):
    return process([sys.executable, "-m", "ledger", *arguments], **settings)


def whole_process(name, *arguments, rounds=3, **details):
    """The median time of a `ledger` command, from start to exit."""
    times, peaks = zip(*(ledger_process(*arguments) for _ in range(rounds)), strict=True)
    return Measured(name, statistics.median(times), peak_mb=max(peaks), **details)
