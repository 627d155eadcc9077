"""Inspect loads this through its entry point. With LEDGER_RECORD_TO set, each finished task is imported there.

Without that, it imports nothing and registers nothing. With it, the import runs in a process of its own, so that no
crash or hang of ours reaches the evaluation.
"""

import os
import sys

VARIABLE = "LEDGER_RECORD_TO"
_SECONDS_FOR_THE_LOCK = 15
# What an import may take beyond that wait, before it is stopped. A stopped import leaves nothing half written.
_SECONDS_TO_IMPORT, _SECONDS_A_MEGABYTE = 20, 2


def record(target: str, location: str) -> str | None:
    """Import a log into a ledger or a server. Gives what to tell the user if that fails, and never raises."""
    import shlex

    try:
        cause = _run_import(target, location)
    except Exception as error:
        cause = str(error) or type(error).__name__
    if cause is None:
        return None
    # A URL can hold a password.
    shown = f'"${VARIABLE}"' if "://" in target and "@" in target else shlex.quote(target)
    later = f"ledger import {shown} {shlex.quote(location)}"
    return f"The ledger did not record this task: {cause.rstrip('.')}. To record it later, run: {later}"


def _run_import(target: str, location: str) -> str | None:
    import subprocess
    from pathlib import Path
    from tempfile import TemporaryDirectory

    wait = os.environ.get("LEDGER_TIMEOUT") or str(_SECONDS_FOR_THE_LOCK)
    with TemporaryDirectory() as folder:
        path = Path(location)
        if "://" in location:
            from inspect_ai.log import read_eval_log, write_eval_log

            path = Path(folder, path.name)
            write_eval_log(read_eval_log(location), path)
        limit = float(wait) + _SECONDS_TO_IMPORT + _SECONDS_A_MEGABYTE * path.stat().st_size / 2**20
        # -P keeps a module called `ledger` in the working folder from being taken for ours.
        command = [sys.executable, "-P", "-m", "ledger", "import", "--as", "inspect", "--", target, str(path)]
        environment = os.environ | {"LEDGER_TIMEOUT": wait}
        try:
            done = subprocess.run(command, input="", capture_output=True, text=True, env=environment, timeout=limit)
        except subprocess.TimeoutExpired:
            return f"the import was stopped after {limit:.0f} seconds"
    said = " ".join(done.stderr.strip().splitlines()[-3:])
    return (said or f"the import ended with status {done.returncode}") if done.returncode else None


def _register() -> None:
    from pathlib import Path

    from anyio import to_thread
    from inspect_ai.hooks import Hooks, TaskEnd, hooks

    # Inspect can move to a task's own folder while that runs.
    start = Path.cwd()

    @hooks(name="ledger", description=f"Records each finished task in the ledger that {VARIABLE} names.")
    class Recorder(Hooks):  # type: ignore[misc]
        def enabled(self) -> bool:
            return bool(os.environ.get(VARIABLE))

        async def on_task_end(self, data: TaskEnd) -> None:
            target = os.environ[VARIABLE]
            target = target if "://" in target else str(start / Path(target).expanduser())
            if problem := await to_thread.run_sync(record, target, data.log.location, abandon_on_cancel=True):
                # Inspect can hide or wrap what is logged, and this has a command to copy.
                print(problem, file=sys.stderr)


if os.environ.get(VARIABLE):
    _register()
