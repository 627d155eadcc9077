"""Spreading long work over the machine's cores.

A worker is this module, run as a program that ends when its input does. Unlike those of `multiprocessing`, it needs no
`__main__` guard in the user's script, forks no process that has an open database, and never outlives a killed parent.
"""

import gc
import os
import pickle
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Any, TypeVar

from ledger.errors import BadUsage

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")

# Quicker work is over before a worker could have started.
SECONDS_ALONE = 0.1
_MOST_WORKERS = 4
_PIPE_BYTES = 2**20
_LENGTH_BYTES = 8


def in_parallel(
    work: Callable[[T], R], tasks: Iterable[T], *, ahead: int = 2, here: Callable[[T], R] | None = None
) -> Generator[R, None, None]:
    """`map(work, tasks)`. Once that has taken a while, worker processes each keep `ahead` tasks ahead of the caller.

    All that it handles must pickle, and `work` must change nothing: whatever a worker fails at is done again in this
    process, which raises the error in its turn. With `here`, this process calls that in the place of `work`.
    """
    waiting: deque[tuple[T, Future[bytes]]] = deque()
    began, remaining, alone = time.monotonic(), iter(tasks), here or work

    def next_result() -> R:
        task, reply = waiting.popleft()
        return pickle.loads(answer) if (answer := reply.result()) else alone(task)

    with ExitStack() as running:
        pool, failure = None, None
        while True:
            try:
                task = next(remaining)
            except Exception as error:
                failure = error
                break
            if pool is None and time.monotonic() - began >= SECONDS_ALONE:
                pool = _Pool(work, running)
            if pool and pool.size:
                waiting.append((task, pool.submit(task)))
                if len(waiting) > ahead * pool.size:
                    yield next_result()
            else:
                yield alone(task)
        while waiting:
            yield next_result()
        if not isinstance(failure, StopIteration):
            raise failure


def worker_count() -> int:
    if given := os.environ.get("LEDGER_WORKERS"):
        if not given.isdecimal():
            raise BadUsage(f"LEDGER_WORKERS is {given!r}, and must be a number of processes, or 0 for none")
        return int(given)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS) if cores > 1 else 0


class _Pool:
    """A thread speaks to each worker, so that the caller never waits on a pipe. `size` counts those that are ready."""

    def __init__(self, work: Callable[[Any], Any], running: ExitStack) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self._ready: list[subprocess.Popen[bytes]] = []
        count, job = worker_count(), pickle.dumps(work)
        self._threads = ThreadPoolExecutor(max(count, 1))
        workers = []
        with suppress(OSError):
            for _ in range(count):
                workers.append(_start())
        running.callback(self._close, workers)
        self.starts = [self._threads.submit(self._prepare, worker, job) for worker in workers]

    @property
    def size(self) -> int:
        return len(self._ready)

    def submit(self, task: object) -> "Future[bytes]":
        return self._threads.submit(self._ask_any, pickle.dumps(task))

    def _prepare(self, worker: "subprocess.Popen[bytes]", job: bytes) -> None:
        if _ask(worker, job):
            self._idle.put(worker)
            self._ready.append(worker)

    def _ask_any(self, task: bytes) -> bytes:
        worker = self._idle.get()
        try:
            return _ask(worker, task)
        finally:
            self._idle.put(worker)

    def _close(self, workers: list["subprocess.Popen[bytes]"]) -> None:
        for worker in workers:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in workers:
            with suppress(OSError):
                worker.__exit__(None, None, None)


def _start() -> "subprocess.Popen[bytes]":
    # The workers are the parallelism: a pool of threads in each would only contend.
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, env=os.environ | settings, pipesize=_PIPE_BYTES, **pipes)


def _ask(worker: "subprocess.Popen[bytes]", question: bytes) -> bytes:
    """The answer, which is empty if the worker failed or has died."""
    assert worker.stdin and worker.stdout
    try:
        _send(worker.stdin, question)
        return _receive(worker.stdout)
    except (OSError, EOFError):
        return b""


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    length = pipe.read(_LENGTH_BYTES)
    message = pipe.read(int.from_bytes(length))
    if len(length) < _LENGTH_BYTES or len(message) < int.from_bytes(length):
        raise EOFError
    return message


def _serve() -> None:
    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the work prints must not reach the pipe.
    work = pickle.loads(_receive(questions))
    _send(answers, b"ready")
    gc.freeze()
    gc.set_threshold(500_000)
    while True:
        task = pickle.loads(_receive(questions))
        try:
            answer = pickle.dumps(work(task))
        except Exception:
            answer = b""
        _send(answers, answer)


if __name__ == "__main__":
    _serve()
