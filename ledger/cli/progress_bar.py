"""Progress on standard error, once work has taken a while: bars on a terminal, and elsewhere a line now and then.

A thread of its own reports, so work that is inside a library, or that counts no steps, is reported too.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ledger.progress import Advance, display

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_TICK_SECONDS, _BAR_AFTER_SECONDS = 0.1, 0.4
# The pause between lines is a tenth of the time so far, within these limits, so that hours of work fill no log.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 5, 300
_LEAST_BUSY_SHARE = 0.05


class _Work:
    def __init__(self, title: str, total: int | None, started: float) -> None:
        self.title, self.total, self.started, self.done = title, total, started, 0
        self.bar: TaskID | None = None

    def advance(self, steps: int) -> None:
        self.done += steps

    def __str__(self) -> str:
        if self.total:
            return f"{self.title}: {self.done:,} of {self.total:,}"
        return f"{self.title}: {self.done:,}" if self.done else self.title


class Reporter:
    """It knows the work that is open, and says how far that has come whenever `tick` finds it time to."""

    def __init__(
        self, clock: Callable[[], float] = time.monotonic, processor: Callable[[], float] = time.process_time
    ) -> None:
        self._clock, self._processor = clock, processor
        self._started = self._last_line = clock()
        self._used = processor()
        # Asked once: while a bar shows, standard error is rich's proxy, which some versions call no terminal.
        self._is_terminal = sys.stderr.isatty()
        self._open: list[_Work] = []
        self._bars: Progress | None = None
        self._lock = threading.Lock()

    @contextmanager
    def block(self, title: str, total: int | None) -> Iterator[Advance]:
        work = _Work(title, total, self._clock())
        with self._lock:
            self._open.append(work)
        try:
            yield work.advance
        finally:
            with self._lock:
                self._open.remove(work)
                self._remove_bar(work)

    def tick(self) -> None:
        with self._lock:
            now = self._clock()
            if self._is_terminal and self._open:
                self._draw_bars(now)
                self._last_line = now
            elif now - self._last_line >= min(max((now - self._started) / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE):
                self._write_line(now)

    def _write_line(self, now: float) -> None:
        used = self._processor()
        is_busy = used - self._used > _LEAST_BUSY_SHARE * (now - self._last_line)
        self._last_line, self._used = now, used
        # At a terminal, an idle command is waiting for its user, who is typing or is reading in a pager.
        if is_busy or not self._is_terminal:
            doing = "; ".join(map(str, self._open)) or "Still working"
            sys.stderr.write(f"{doing} (after {now - self._started:,.0f} s)\n")
            sys.stderr.flush()

    def _draw_bars(self, now: float) -> None:
        for work in self._open:
            if work.bar is None and now - work.started > _BAR_AFTER_SECONDS:
                self._bars = self._bars or _live_bars()
                work.bar = self._bars.add_task(work.title, total=work.total)
            if self._bars and work.bar is not None:
                self._bars.update(work.bar, completed=work.done)

    def _remove_bar(self, work: _Work) -> None:
        if self._bars and work.bar is not None:
            self._bars.remove_task(work.bar)
            if not self._bars.tasks:
                self._bars.stop()
                self._bars = None


def _live_bars() -> "Progress":
    """Work inside other work shares one live display."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bars.start()
    return bars


_stopped = threading.Event()


def stop_reporting() -> None:
    """For a command that goes on until it is interrupted, or that tells its own story."""
    _stopped.set()


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    def keep_ticking() -> None:
        # A log that has been closed is no reason to fail the work.
        with suppress(OSError):
            while not _stopped.wait(_TICK_SECONDS):
                reporter.tick()

    _stopped.clear()
    ticker, before = threading.Thread(target=keep_ticking, daemon=True), display.set(reporter.block)
    ticker.start()
    try:
        yield
    finally:
        stop_reporting()
        ticker.join()
        display.reset(before)
