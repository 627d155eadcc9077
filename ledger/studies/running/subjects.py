"""Calling the user's command or function for one trial, within a time limit."""

import inspect
import json
import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import msgspec

from ledger.errors import BadUsage, Refused, Unavailable
from ledger.records import fields_of
from ledger.studies.running.manifest import Identity
from ledger.studies.running.pins import code_of_command, code_of_functions
from ledger.studies.running.responses import Reply
from ledger.studies.trials.limits import Failure, timed_out
from ledger.tables import decode, parse_json

Function = Callable[[dict[str, Any]], Any]
MOST_OUTPUT_BYTES = 16 * 2**20
KEPT_ERROR_BYTES = 2**16
TOO_LONG: Failure = "malformed", f"the output is over {MOST_OUTPUT_BYTES:,} bytes"


class CommandSubject:
    """A program that reads one JSON object and writes one. No shell is involved."""

    def __init__(self, words: Sequence[str | os.PathLike[str]]) -> None:
        if isinstance(words, str) or not words:
            raise BadUsage("give the command as a list of words: no shell splits it")
        self._words = [os.fspath(word) for word in words]
        program = shutil.which(self._words[0])
        if program is None:
            raise Unavailable(f"{self._words[0]}: there is no such program, or it is not executable")
        self.identity = Identity("command", self._words, code_of_command(self._words, program))
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False

    def call(self, request: bytes, limit: float | None) -> Reply:
        started, pipe = time.monotonic(), subprocess.PIPE
        # In a session of its own, so that a time-out also ends whatever it started.
        with subprocess.Popen(self._words, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as child:
            self._running.add(child)
            output, errors = bytearray(), bytearray()
            try:
                failure = None if self._stopped else _converse(child, request, output, errors, limit)
            finally:
                self._running.discard(child)
                _end(child)
        reply = Reply(None, round(time.monotonic() - started, 6), failure, bytes(output + errors))
        if child.returncode:
            reply.failure = failure or crashed(child.returncode)
        with suppress(Refused):
            reply.answer = parse_json(decode(bytes(output)), non_finite=True)
        return reply

    def stop(self) -> None:
        self._stopped = True
        for child in list(self._running):
            _end(child)

    def close(self) -> None:
        """Nothing outlives a call."""


def crashed(status: int) -> Failure:
    return "crash", f"exit status {status}" if status >= 0 else f"killed by signal {-status}"


def _end(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)


def _converse(
    child: subprocess.Popen[bytes], request: bytes, output: bytearray, errors: bytearray, limit: float | None
) -> Failure | None:
    """`Popen.communicate`, but with a bound on memory, which a subject that prints in a loop would exhaust."""
    assert child.stdin and child.stdout and child.stderr
    deadline, unsent = time.monotonic() + (limit or 1e6), memoryview(request)
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as pipes:
        pipes.register(child.stdin, selectors.EVENT_WRITE)
        pipes.register(child.stdout, selectors.EVENT_READ, output)
        pipes.register(child.stderr, selectors.EVENT_READ, errors)
        while pipes.get_map():
            if limit and time.monotonic() > deadline:
                return timed_out(limit)
            for key, _ in pipes.select(deadline - time.monotonic() if limit else None):
                if key.data is None:
                    try:
                        unsent = unsent[os.write(key.fd, unsent) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        pipes.unregister(key.fd)
                        child.stdin.close()
                elif chunk := os.read(key.fd, 2**16):
                    key.data.extend(chunk)
                else:
                    pipes.unregister(key.fd)
            del errors[:-KEPT_ERROR_BYTES]
            if len(output) > MOST_OUTPUT_BYTES:
                del output[KEPT_ERROR_BYTES:]
                return TOO_LONG
    try:
        child.wait(max(deadline - time.monotonic(), 0) if limit else None)
    except subprocess.TimeoutExpired:
        return timed_out(limit)
    return None


def _stable_name(value: object) -> str:
    return str(value) if isinstance(value, Path) else type(value).__qualname__


class FunctionSubject:
    """A function from a request to an answer. Python cannot end a thread, so one that times out is left behind."""

    def __init__(self, function: Function) -> None:
        self._function = function
        bound: list[object] = []
        given: list[Function] = []
        while isinstance(function, partial):
            bound += [*function.args, *sorted(function.keywords.items())]
            given += filter(inspect.isfunction, (*function.args, *function.keywords.values()))
            function = function.func
        function = inspect.unwrap(function)
        named = function if inspect.isroutine(function) else type(function)
        # An object's own text can hold its address, which would turn every resumption into a new run.
        words = [json.dumps(each, skipkeys=True, default=_stable_name) for each in bound]
        self.identity = Identity("callable", [named.__qualname__, *words], code_of_functions([named, *given]))
        self._waiting: set[SimpleQueue[Any]] = set()

    def call(self, request: bytes, limit: float | None) -> Reply:
        replies: SimpleQueue[Reply | BaseException] = SimpleQueue()
        self._waiting.add(replies)
        started = time.monotonic()
        threading.Thread(target=lambda: replies.put(self._answer(request)), daemon=True).start()
        try:
            reply = replies.get(timeout=limit)
        except Empty:
            reply = Reply(failure=timed_out(limit))
        self._waiting.discard(replies)
        if isinstance(reply, BaseException):
            raise reply
        reply.seconds = round(time.monotonic() - started, 6)
        return reply

    def _answer(self, request: bytes) -> Reply | BaseException:
        try:
            answer = self._function(msgspec.json.decode(request))
        except (Exception, SystemExit) as error:
            trace = traceback.format_exc().encode(errors="replace")
            return Reply(failure=("crash", f"it raised {type(error).__name__}"), output=trace)
        except BaseException as interruption:
            return interruption
        reply = Reply(output=repr(answer).encode(errors="replace"))
        with suppress(Refused):
            reply.answer = fields_of(answer)
        return reply

    def stop(self) -> None:
        for replies in list(self._waiting):
            replies.put(KeyboardInterrupt())

    def close(self) -> None:
        """There is no process to end."""
