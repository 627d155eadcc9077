"""A subject that stays alive between trials, and speaks JSON Lines."""

import fcntl
import math
import os
import selectors
import signal
import struct
import subprocess
import termios
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from ledger.errors import Refused, Unavailable
from ledger.records import Fields
from ledger.studies.running.responses import Reply, failure_reported
from ledger.studies.running.subjects import KEPT_ERROR_BYTES, MOST_OUTPUT_BYTES, TOO_LONG, CommandSubject, crashed
from ledger.studies.trials.limits import Failure, timed_out
from ledger.tables import parse_json, printable

_ANSWER_FIELDS = {"text", "score", "scores", "attempts", "label", "error"}
_POLL_SECONDS, _GRACE_SECONDS = 0.01, 2.0
_MOST_BRACES_TRIED = 8


class WorkerSubject(CommandSubject):
    """One process for each call in progress. One that fails is ended, and the next call starts another."""

    def __init__(self, words: Sequence[str | os.PathLike[str]], startup_timeout: float, wait_for_ready: bool) -> None:
        super().__init__(words)
        self._startup_timeout, self._wait_for_ready = startup_timeout, wait_for_ready
        self._idle: list[_Worker] = []
        self._stopping = threading.Event()

    def call(self, request: bytes, limit: float | None) -> Reply:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = _Worker(self._words, self._stopping, is_ready=not self._wait_for_ready)
        is_new, reply = not worker.asked, None
        try:
            reply = worker.ask(request, limit, self._startup_timeout)
        finally:
            if reply and not reply.failure:
                self._idle.append(worker)
            else:
                worker.end()
        if reply:
            return reply
        if not is_new and not self._stopping.is_set():
            # It ended between two trials, which is no fault of this one.
            return self.call(request, limit)
        said = worker.printed.decode(errors="replace").splitlines()[-10:]
        cause = f"the worker did not start: {worker.trouble}. It had read no request, so no attempt was used"
        raise Unavailable("\n  ".join([cause, *map(printable, said)]))

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        for worker in self._idle:
            worker.hang_up()
        deadline = time.monotonic() + _GRACE_SECONDS
        try:
            for worker in self._idle:
                worker.wait_until(deadline)
        finally:
            while self._idle:
                self._idle.pop().end()


class _Worker:
    def __init__(self, words: list[str], stopping: threading.Event, *, is_ready: bool) -> None:
        self._stopping, self._is_ready, self._born = stopping, is_ready, time.monotonic()
        # We keep the reading end too, to see when the worker has taken its request. That is when start-up ends.
        reading, writing = os.pipe()
        self._unread, self._input = os.fdopen(reading, "rb", 0), os.fdopen(writing, "wb", 0)
        os.set_blocking(writing, False)
        pipe, environment = subprocess.PIPE, os.environ | {"PYTHONUNBUFFERED": "1"}
        self._child = subprocess.Popen(
            words, 0, stdin=reading, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
        )
        assert self._child.stdout and self._child.stderr
        self._pipes = selectors.DefaultSelector()
        for stream in (self._child.stdout, self._child.stderr):
            self._pipes.register(stream, selectors.EVENT_READ, stream)
        self._line, self._unsent = bytearray(), memoryview(b"")
        self.asked: set[str] = set()
        self.printed, self.trouble = bytearray(), ""

    def ask(self, request: bytes, limit: float | None, startup_timeout: float) -> Reply | None:
        """None if it never took the request, with the reason in `trouble`."""
        trial, asked_at = msgspec.json.decode(request)["trial"], time.monotonic()
        self.printed.clear()
        self._unsent, taken_at, is_new = memoryview(request), None, not self.asked
        patience = startup_timeout if is_new else limit or startup_timeout
        while True:
            has_ended, looked_at = self._child.poll() is not None, time.monotonic()
            messages = list(self._exchange())
            if taken_at is None and self._bytes_unread() < len(request):
                taken_at = looked_at if is_new else asked_at
            deadline = asked_at + patience if taken_at is None else taken_at + (limit or math.inf)
            answer = next((each for each in messages if self._is_answer(each, trial)), None) if taken_at else None
            failure = self._failure(answer, trial, has_ended)
            if taken_at is None and (failure or time.monotonic() > deadline):
                self.trouble = failure[1] if failure else f"it was not ready after {startup_timeout:g} s"
                return None
            if answer is None and not failure and time.monotonic() > deadline:
                failure = timed_out(limit)
            if taken_at is not None and (answer or failure):
                self.asked.add(trial)
                startup = round(taken_at - self._born, 6) if is_new else None
                return Reply(answer, round(time.monotonic() - taken_at, 6), failure, bytes(self.printed), startup)

    def _is_answer(self, message: Fields, trial: str) -> bool:
        """Anything else is chatter: a log line, an echo of the request, or a second answer to an earlier trial."""
        named = message.get("trial")
        if isinstance(named, str) and named != trial and named in self.asked:
            return False
        if named == trial:
            return bool(message.keys() & _ANSWER_FIELDS or failure_reported(message))
        # One that does not name its trial fails at once, where waiting for another would hang.
        return bool(message.keys() & {"score", "scores"}) or message.keys() <= _ANSWER_FIELDS

    def _failure(self, answer: Fields | None, trial: str, has_ended: bool) -> Failure | None:
        if answer is not None:
            named = answer.get("trial") == trial
            return None if named else ("mismatched", "a worker's answer must repeat the request's `trial`")
        if self._stopping.is_set():
            return "crash", "the run was stopped"
        if len(self._line) > MOST_OUTPUT_BYTES:
            return TOO_LONG
        # Its last words may still be in a pipe.
        if has_ended:
            self._kill()
            if not any(key.data for key, _ in self._pipes.select(0)):
                return crashed(self._child.returncode)
        return None

    def _exchange(self) -> Iterator[Fields]:
        """Send what the pipe takes, wait a moment, and give the JSON objects on the lines that came."""
        if self._is_ready and self._unsent:
            self._unsent = self._unsent[self._input.write(self._unsent) or 0 :]
        for key, _ in self._pipes.select(_POLL_SECONDS):
            chunk = os.read(key.fd, 2**20)
            self.printed.extend(chunk)
            del self.printed[:-KEPT_ERROR_BYTES]
            if not chunk:
                self._pipes.unregister(key.fd)
            if key.data is self._child.stdout:
                self._line.extend(chunk or b"\n")
                if b"\n" in chunk or not chunk:
                    *lines, self._line = self._line.split(b"\n")
                    for message in filter(None, map(_object_in, lines)):
                        self._is_ready = self._is_ready or message.get("ready") is True
                        yield message

    def _bytes_unread(self) -> int:
        in_pipe: int = struct.unpack("i", fcntl.ioctl(self._unread, termios.FIONREAD, bytes(4)))[0]
        return len(self._unsent) + in_pipe

    def hang_up(self) -> None:
        self._input.close()

    def wait_until(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(max(deadline - time.monotonic(), 0))

    def _kill(self) -> None:
        """Its whole group, since what it started may outlive it."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)

    def end(self) -> None:
        self._kill()
        # Leaving the block closes its pipes, and waits for it.
        with self._child:
            for each in (self._pipes, self._unread, self._input):
                each.close()


def _object_in(line: bytearray) -> Fields | None:
    """The JSON object that ends a line. A progress bar may have left text before it."""
    text = line.decode(errors="surrogateescape").rstrip()
    start = -1
    for _ in range(_MOST_BRACES_TRIED if text.endswith("}") else 0):
        if (start := text.find("{", start + 1)) < 0:
            break
        with suppress(Refused, UnicodeError):
            found: Fields = parse_json(text[start:], non_finite=True)
            return found
    return None
