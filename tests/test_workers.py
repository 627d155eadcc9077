import os
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from ledger import BadUsage, Refused, workers
from ledger.workers import in_parallel


def square(number):
    if number == 13:
        raise Refused("unlucky")
    print("noise")
    return number * number, os.getpid()


def die_in_a_worker(task):
    number, parent = task
    if number == 5 and os.getpid() != parent:
        os._exit(1)
    return number


def test_results_come_in_order_from_other_processes(with_workers):
    squares, ids = zip(*in_parallel(square, range(12)), strict=True)
    assert squares == tuple(number * number for number in range(12))
    assert os.getpid() not in ids
    for worker in set(ids):
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)


def test_an_error_comes_in_its_turn(with_workers):
    def tasks():
        yield from range(15)
        raise OSError("later")

    done = []
    with pytest.raises(Refused, match="unlucky"):
        done.extend(in_parallel(square, tasks()))
    assert len(done) == 13
    with pytest.raises(OSError, match="later"):
        done.extend(in_parallel(abs, tasks()))
    assert done[13:] == list(range(15))


def test_the_tasks_of_a_dead_worker_are_done_here(with_workers):
    assert list(in_parallel(die_in_a_worker, [(number, os.getpid()) for number in range(20)])) == list(range(20))


@pytest.mark.parametrize("setting", ["0", "2"])
def test_it_works_where_no_worker_starts(with_workers, monkeypatch, setting):
    monkeypatch.setenv("LEDGER_WORKERS", setting)
    if setting != "0":
        monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert {process for _, process in in_parallel(square, range(5))} == {os.getpid()}


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("LEDGER_WORKERS", "many")
    with pytest.raises(BadUsage, match="LEDGER_WORKERS is 'many'"):
        workers.worker_count()


def test_a_script_needs_no_guard_and_its_workers_end_when_it_is_killed(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import itertools, operator, os\n"
        "from ledger.workers import in_parallel\n"
        "for process in in_parallel(operator.call, itertools.repeat(os.getpid)):\n"
        "    if process != os.getpid():\n"
        "        print(process, flush=True)\n"
        "        os.kill(os.getpid(), 9)\n"
    )
    environment = os.environ | {"LEDGER_WORKERS": "1"}
    worker = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment).stdout.strip()
    assert worker.isdigit()
    with suppress(subprocess.CalledProcessError):
        for _ in range(100):
            if subprocess.check_output(["ps", "-o", "stat=", "-p", worker]).startswith(b"Z"):
                return
            time.sleep(0.05)
        pytest.fail("the worker lives on")
