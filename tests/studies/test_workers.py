"""A long-lived subject, a trial run, and giving up on a subject that never works."""

import json
import os
import sys

import pytest

from ledger import Unavailable
from ledger.studies import study_report, study_trials
from ledger.studies.running.workers import WorkerSubject
from tests.studies import toy
from tests.support import real_clock, run

WORKER = """
import json, os, subprocess, sys, time
{start}
for line in sys.stdin:
    trial = json.loads(line)["trial"]
    answer = json.dumps(dict(trial=trial, score=len(trial), pid=os.getpid()))
    {each}
    print(answer)
"""


@pytest.fixture
def worker():
    made = []

    def make(start="", each="pass", startup_timeout=60, wait_for_ready=False):
        words = [sys.executable, "-S", "-c", WORKER.format(start=start, each=each)]
        made.append(WorkerSubject(words, startup_timeout, wait_for_ready))
        return made[-1]

    yield make
    for each in made:
        each.close()


def ask(subject, trial, limit=60, **more):
    return subject.call(json.dumps({"trial": trial, **more}).encode() + b"\n", limit)


def test_one_process_answers_all_and_its_start_is_no_trials_time(worker):
    subject = worker("time.sleep(0.6)")
    first, second = ask(subject, "a", 0.5), ask(subject, "bb", original="x" * 300_000)
    assert (first.failure, first.answer["score"], second.answer["score"]) == (None, 1, 2)
    assert first.answer["pid"] == second.answer["pid"]
    assert first.seconds < 0.5 < first.startup_seconds and second.startup_seconds is None


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("time.sleep(60)", "timeout"),
        ("os._exit(3)", "crash"),
        ("print('{\"score\": 0}')", "mismatched"),
        ("print(answer.replace('bad', 'other'))", "mismatched"),
    ],
)
def test_a_worker_that_fails_is_replaced(worker, fault, cause):
    subject = worker(each=f"if trial == 'bad': {fault}")
    before, failed, after = (
        ask(subject, "a"),
        ask(subject, "bad", 0.2 if cause == "timeout" else 60),
        ask(subject, "cc"),
    )
    assert (failed.failure[0], after.failure, after.answer["score"]) == (cause, None, 2)
    assert after.answer["pid"] != before.answer["pid"]
    with pytest.raises(ProcessLookupError):
        os.kill(before.answer["pid"], 0)


def test_chatter_and_second_answers_are_passed_over(worker):
    log = {"level": "warn", "error": "slow"}
    noise = f"print(line, json.dumps({log}), 'x' * 200_000, sep='\\n'); sys.stderr.write('e' * 200_000)"
    subject = worker(
        "print('loading'); os.write(1, b'\\xff\\n')", f"{noise}; print('50% {{', answer); time.sleep(0.02)"
    )
    replies = [ask(subject, trial) for trial in ("a", "bb", "ccc")]
    assert [(each.failure, each.answer["score"]) for each in replies] == [(None, 1), (None, 2), (None, 3)]


def test_ending_between_trials_costs_no_trial(worker):
    subject = worker(each="print(answer); break")
    assert [ask(subject, trial).answer["score"] for trial in ("a", "bb")] == [1, 2]


def test_behind_a_relay_a_worker_says_when_it_is_ready(worker):
    start = "import select; assert not select.select([0], [], [], 0.1)[0]; print('{\"ready\": true}')"
    assert ask(worker(start, wait_for_ready=True), "a").answer["score"] == 1


@pytest.mark.parametrize(("start", "said"), [("sys.exit('no GPU')", "no GPU"), ("time.sleep(60)", "not ready after")])
def test_a_worker_that_does_not_start_is_an_error(worker, start, said):
    with pytest.raises(Unavailable, match=said):
        ask(worker(start, startup_timeout=60 if "GPU" in start else 0.1), "a")


def test_what_a_worker_started_ends_with_it(worker, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as held:
        subject = worker(f"subprocess.Popen(['sh', '-c', 'sleep 60; echo alive'], stdout=open({str(pipe)!r}, 'w'))")
        ask(subject, "a")
        subject.close()
        os.set_blocking(held.fileno(), True)
        assert held.read() == b""


@real_clock
def test_a_trial_run_has_every_kind_and_is_continued(book, db):
    toy.registered(book, matrix=toy.TINY)
    command = ("--worker", "-j", 2, "--", sys.executable, "-S", toy.FOLDER / "subject.py")
    assert "cannot graduate with 5 trials missing" in run("study", "run", db, toy.NAME, "--limit", 4, *command).stderr
    assert [row["done"] for row in study_report(book.view()).progress] == [1, 1, 1, 1, 4]
    assert "passed" not in {gate.status for gate in toy.gates(book).values()}
    assert "Resumed run 1 of toy-study, and recorded 5" in run("study", "run", db, toy.NAME, *command).stderr
    assert study_report(book.view()).progress[-1]["done"] == 9


def test_a_false_start_stops_early_and_costs_no_attempt(book):
    toy.registered(book, qualityAndSafety={"maximumAttempts": 1})
    broken = toy.run(book, toy.subject("", {"error": "no key"}))
    assert (broken.recorded, broken.stopped) == (5, "the first 5 calls failed, and none worked")
    mended = toy.run(book, toy.subject())
    assert (mended.run, mended.stopped, mended.progress[-1].done) == (1, None, 58)


def test_trials_that_always_fail_do_not_hold_up_the_rest(book):
    toy.registered(book, {"fixtures": []})
    subject = toy.subject("positive/toy-a", {"error": "down"})
    assert [bool(toy.run(book, subject).stopped) for _ in range(3)] == [True, False, False]
    assert {row.state for row in study_trials(book.view(), where={"scheme": "toy-b"})} == {"done"}
    assert toy.run(book, subject, dry_run=True).recorded == 0


def test_fixtures_that_are_meant_to_fail_stop_nothing(book):
    fixtures = [{"id": f"f{n}", "scheme": "toy-a", "text": "", "expected": "unavailable"} for n in range(6)]
    toy.registered(book, {"fixtures": fixtures}, matrix=toy.TINY)
    summary = toy.run(book, toy.subject("fixture", {"error": "empty"}))
    assert (summary.stopped, summary.recorded) == (None, 13)
