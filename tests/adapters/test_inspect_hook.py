"""The hook. Its slow tests need INSPECT_PYTHON, a Python that has both Inspect and this package, as in `.ci/run`."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from ledger import Ledger, import_files
from ledger.web.tokens import issue_token
from ledger_adapters import inspect_hook
from tests.support import outcome
from tests.web.servers import serving

PYTHON = os.environ.get("INSPECT_PYTHON")
needs_inspect = pytest.mark.skipif(not PYTHON, reason="INSPECT_PYTHON names no Python that has Inspect")


def evaluate(folder, tasks, *arguments, **variables):
    """What the script found, and all that Inspect said."""
    command = [PYTHON, Path(__file__).with_name("inspect_tasks.py"), str(tasks), *arguments]
    environment = os.environ | {"COLUMNS": "1000", "XDG_DATA_HOME": str(folder)} | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    found = json.loads(done.stdout.splitlines()[-1])
    assert found["statuses"] == ["success"] * tasks
    return found, done.stdout + done.stderr


def results_in(path):
    with Ledger(path) as book:
        return list(book.view().state("result"))


@pytest.mark.slow
@needs_inspect
def test_each_task_is_recorded_in_a_file_and_its_log_doubles_nothing(tmp_path):
    found, _ = evaluate(tmp_path, 2, "memory.db", LEDGER_RECORD_TO="hooked.db")
    for path in (tmp_path / "hooked.db", tmp_path / "memory.db"):
        results = results_in(path)
        assert sorted(one.value for one in results) == pytest.approx(sorted(found["values"]))
        assert {(one.task, one.samples, one.n_scored) for one in results} == {
            ("plain", "complete", 8),
            ("uneven", "complete", 7),
        }
        with Ledger(path) as book:
            assert {one.type for one in import_files(book, tmp_path / "logs").appended} <= {"source"}


@pytest.mark.slow
@needs_inspect
def test_a_task_is_recorded_on_a_server(db, tmp_path):
    token = issue_token(tmp_path / "tokens.jsonl", "nightly")
    with serving(db, tokens=tmp_path / "tokens.jsonl") as url:
        evaluate(tmp_path, 1, LEDGER_RECORD_TO=url, LEDGER_TOKEN=token)
    assert [one.value for one in results_in(db)] == [0.25]


@pytest.mark.slow
@needs_inspect
def test_a_locked_ledger_fails_no_evaluation(book, tmp_path):
    book.append(outcome(1))
    with book.locked():
        _, said = evaluate(tmp_path, 1, LEDGER_RECORD_TO=str(book.path), LEDGER_TIMEOUT="0.2")
    [log] = (tmp_path / "logs").iterdir()
    assert f"ledger import {book.path} {log}" in " ".join(said.split())


@pytest.mark.slow
@needs_inspect
def test_without_the_variable_nothing_is_loaded_or_said(tmp_path):
    found, said = evaluate(tmp_path, 1, LEDGER_RECORD_TO="")
    assert found["loaded"] == ["ledger_adapters", "ledger_adapters.inspect_hook"]
    assert "hooks" not in said


def test_an_import_that_hangs_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(inspect_hook, "_SECONDS_TO_IMPORT", 1)
    monkeypatch.setenv("LEDGER_TIMEOUT", "0")
    (log := tmp_path / "log.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        said = inspect_hook.record(url, str(log))
    assert "stopped after 1 seconds" in said
    assert said.endswith(f"ledger import {url} {log}")


def test_a_log_that_was_never_written_raises_nothing(db, tmp_path):
    assert "did not record" in inspect_hook.record(str(db), str(tmp_path / "absent.eval"))
