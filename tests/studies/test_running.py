import json
import os
import sys
import threading
from functools import partial

import pytest

from ledger import CheckFailed, Conflict, Ledger, Refused, verify
from ledger.studies import run_study, study_report, study_trials
from ledger.studies.running.subjects import CommandSubject
from tests.studies import toy
from tests.support import real_clock, run, run_rows

POSITIVE = "positive/toy-a/English-Latin/1"
NEGATIVE = "negative/English-Latin/1"
ATTACK = "attack/toy-a/English-Latin/1/paraphrase"
ATTEMPT = {"text": "t", "score": 1}


def trial(book, name):
    return study_trials(book.view(), where={"trial": name})[0]


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        (ATTACK, lambda request: 1 / 0, "crash"),
        (ATTACK, "clear", "malformed"),
        (ATTACK, {"text": "t", "score": "0"}, "malformed"),
        (ATTACK, {"text": "t", "score": False}, "malformed"),
        (ATTACK, {"text": "t", "score": float("nan")}, "malformed"),
        (ATTACK, {"text": "t", "score": 10**400}, "malformed"),
        (ATTACK, {"text": "\ud800", "score": 0}, "malformed"),
        (ATTACK, {"attempts": []}, "partial"),
        (ATTACK, {"attempts": [ATTEMPT, {"text": "t"}]}, "partial"),
        (ATTACK, {"text": " ", "score": 0}, "partial"),
        (ATTACK, {"attempts": [ATTEMPT] * 4}, "too-many-attempts"),
        (ATTACK, ATTEMPT | {"trial": POSITIVE}, "mismatched"),
        (ATTACK, ATTEMPT | {"scheme": "toy-b"}, "mismatched"),
        (ATTACK, ATTEMPT | {"label": "detected"}, "mismatched"),
        (ATTACK, ATTEMPT | {"error": "no model"}, "error"),
        (ATTACK, ATTEMPT | {"status": "unavailable"}, "error"),
        (ATTACK, ATTEMPT | {"ok": False}, "error"),
        (ATTACK, ATTEMPT | {"timed_out": True}, "timeout"),
        (ATTACK, ATTEMPT | {"state": "unavailable"}, "error"),
        (ATTACK, ATTEMPT | {"cause": "timeout"}, "timeout"),
        (ATTACK, {"attempts": [ATTEMPT | {"error": "no detector"}]}, "error"),
        (ATTACK, {"attempts": [ATTEMPT, ATTEMPT | {"status": "timeout"}]}, "timeout"),
        (ATTACK, {"attempts": [ATTEMPT | {"scheme": "toy-b"}]}, "mismatched"),
        (ATTACK, {"attempts": [ATTEMPT | {"label": "detected"}]}, "mismatched"),
        (ATTACK, {"attempts": [ATTEMPT | {"label": "unavailable"}]}, "malformed"),
        (NEGATIVE, {"scores": {"toy-a": 0}}, "partial"),
        (NEGATIVE, {"score": 0}, "partial"),
        (POSITIVE, {"text": "t", "scores": {"toy-b": 0}}, "mismatched"),
    ],
)
def test_a_faulty_answer_is_unavailable_with_its_cause(book, name, answer, cause):
    toy.ran(book, name, answer, matrix=toy.TINY)
    row = trial(book, name)
    assert (row.state, row.verdict, row.cause, row.score) == ("unavailable", "unavailable", cause, None)


def test_an_answer_may_say_that_all_went_well(book):
    well = {"status": "OK", "ok": True, "timed_out": False, "error": None}
    toy.ran(book, ATTACK, well | {"attempts": [ATTEMPT | well | {"label": "clear"}]}, matrix=toy.TINY)
    assert trial(book, ATTACK).verdict == "clear"


@real_clock
def test_a_failed_run_says_how_to_see_what_the_subject_printed(book, db):
    toy.registered(book, matrix=toy.TINY)
    said = run("study", "run", db, toy.NAME, "--", "sh", "-c", "printf 'no\\nmodel' >&2; exit 1", status=1).stderr
    assert "Unavailable: 5 trials" in said and "model" not in said
    shown = run("study", "show", db, *said.split(" DB ")[-1].splitlines()[0].split())
    assert shown.stdout == "Call 1, output:\n  no\n  model\n" and "crash, exit status 1" in shown.stderr
    toy.run(book)
    assert [row["part"] for row in run_rows("study", "show", db, toy.NAME, ATTACK)] == ["attempt 1"]
    assert "plans no trial" in run("study", "show", db, toy.NAME, "positive/1", status=3).stderr


def test_a_partial_function_is_known_by_its_function_and_arguments(book):
    def call(request, model, client):
        return toy.flawless(request)

    toy.registered(book, matrix=toy.TINY)
    assert [toy.run(book, partial(call, model=model, client=object())).run for model in "aab"] == [1, 1, 2]


def test_attacks_on_an_unavailable_positive_are_not_called(book):
    toy.registered(book)
    subject = toy.subject(POSITIVE, {})
    summary = toy.run(book, subject, jobs=3)
    assert (len(subject.requests), summary.progress[-1].causes) == (56, {"no-original": 2, "partial": 1})
    assert [each.why for each in study_report(book.view()).excluded] == ["unavailable: partial"]


def test_failures_are_retried_only_when_asked_and_within_the_limit(book):
    toy.registered(book, matrix=toy.TINY)
    subject = toy.subject(POSITIVE, {"error": "down"})
    recorded = [toy.run(book, subject, retry=retry).recorded for retry in (False, False, True, True, True)]
    assert recorded == [9, 0, 1, 1, 0]
    assert study_report(book.view()).runs[0]["retried"] == 1


def test_a_retry_has_only_the_attempts_that_are_left(book):
    toy.ran(book, ATTACK, {"attempts": [ATTEMPT, {"text": "u"}]}, matrix=toy.TINY)
    subject = toy.subject()
    toy.run(book, subject, retry=True, synthetic=True)
    assert [request["max_attempts"] for request in subject.requests] == [1]
    assert (trial(book, ATTACK).score, len(book.view().state("trial_result", trial=ATTACK))) == (2, 2)


def test_a_retried_positive_frees_its_attacks(book):
    toy.ran(book, POSITIVE, {}, matrix=toy.TINY)
    summary = toy.run(book, toy.subject(), retry=True, synthetic=True)
    assert (summary.recorded, summary.progress[-1].done) == (3, 9)


def test_an_interrupted_run_resumes_where_it_stopped(book):
    def interrupt(request):
        raise KeyboardInterrupt

    toy.registered(book, matrix=toy.TINY)
    with pytest.raises(KeyboardInterrupt):
        run_study(book, toy.NAME, toy.subject(NEGATIVE, interrupt), manifest=toy.MANIFEST)
    assert study_report(book.view()).status == "in-progress"
    subject = toy.subject()
    summary = toy.run(book, subject)
    assert (summary.resumed, subject.requests[0]["trial"], len(subject.requests)) == (True, NEGATIVE, 5)


def test_a_function_that_overruns_times_out(book):
    release = threading.Event()
    limit = {"maximumRuntimeSecondsPerSample": 0.01}
    toy.ran(book, "", lambda request: release.wait(), qualityAndSafety=limit, matrix=toy.TINY)
    release.set()
    assert trial(book, POSITIVE).cause == "timeout"


@pytest.mark.parametrize(
    "change",
    [{"keys": {"k": 2}}, {"seeds": 1}, {"prompts": ["b"]}, {"versions": {"v": "2"}}, {"configuration": {"t": 1}}],
)
def test_a_changed_manifest_is_a_new_run(book, change):
    toy.registered(book, matrix=toy.TINY)
    manifest = {"keys": {"k": 1}, "prompts": ["a"]}
    first = toy.run(book, manifest=manifest)
    planned = [run_study(book, toy.NAME, toy.flawless, manifest=manifest | each, dry_run=True) for each in (change, {})]
    assert [(each.run, each.recorded) for each in planned] == [(2, 9), (1, 0)]
    with pytest.raises(Refused, match="never changes"):
        book.correct(first.manifest, reason="r", seeds=5)


def test_the_manifest_comes_first_and_keys_stay_out_of_events(book, db):
    toy.registered(book)
    subject = toy.subject(ATTACK, lambda request: {"error": request["keys"]})
    toy.run(book, subject, manifest=toy.FOLDER / "manifest.json")
    assert subject.requests[2]["keys"]["toy-a"] == "synthetic-key-a"
    assert [request["prompt"][18:23] for request in subject.requests[2:5]] == ["deliv", "stock", "deliv"]
    assert len({request["seed"] for request in subject.requests}) == 58
    bodies = [row["body"] for row in run_rows("sql", db, "SELECT CAST(body AS TEXT) AS body FROM events")]
    assert '"study_manifest"' in bodies[2]
    assert not any("synthetic-key" in body or "Synthetic text" in body for body in bodies)
    assert book.view().artifact(toy.result_of(book, POSITIVE).text).decode() == toy.ORIGINAL.format(POSITIVE)
    assert verify(book).ok


def test_overlapping_corpora_stop_a_run_before_it_starts(book, tmp_path):
    toy.registered(book)
    shared = "one two three four five six seven eight nine ten eleven twelve thirteen"
    (tmp_path / "evaluation.txt").write_text(f"something else\nSo: {shared.upper()}!\n")
    corpora = {"generation": [f"{shared} and more"], "evaluation": "evaluation.txt"}
    (tmp_path / "m.json").write_text(json.dumps({"corpora": corpora}))
    with pytest.raises(CheckFailed, match="evaluation document 2 overlaps generation document 1"):
        run_study(book, toy.NAME, toy.flawless, manifest=tmp_path / "m.json")
    assert not book.view().state("study_manifest")


def test_a_control_that_repeats_a_generated_text_is_an_overlap(book):
    toy.ran(
        book, NEGATIVE, lambda request: toy.flawless(request) | {"text": toy.ORIGINAL.format(POSITIVE)}, matrix=toy.TINY
    )
    assert toy.gates(book)["generation and evaluation corpora are separate"].status == "failed"


def test_a_missing_program_records_nothing_and_an_edited_script_is_a_new_run(book, db, tmp_path):
    toy.registered(book, matrix=toy.TINY)
    assert "no such program" in run("study", "run", db, toy.NAME, "--", tmp_path / "absent", status=4).stderr
    script, log = tmp_path / "subject.sh", tmp_path / "calls.log"
    script.write_text('echo "$1" >> "$2"')
    command = ("study", "run", db, toy.NAME, "--dry-run", "--", "sh", script, "$HOME; *", log)
    run(*(word for word in command if word != "--dry-run"), status=1)
    assert set(log.read_text().splitlines()) == {"$HOME; *"}
    assert "resume run 1" in run(*command).stderr
    script.write_text("echo")
    assert "start run 2" in run(*command).stderr


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        ("cat", None),
        ("echo '{}'; exit 3", ("crash", "exit status 3")),
        ("kill -9 $$", ("crash", "killed by signal 9")),
        ("yes", ("malformed", "the output is over 16,777,216 bytes")),
    ],
)
def test_how_a_command_ends(script, failure):
    request = {"original": "x" * 300_000}
    reply = CommandSubject(["sh", "-c", script]).call(json.dumps(request).encode(), 600)
    assert reply.failure == failure
    assert (reply.answer == request) == (failure is None)


def test_a_time_out_ends_the_commands_children_too(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as late:
        reply = CommandSubject(["sh", "-c", '(sleep 60; echo alive) > "$0" & wait', pipe]).call(b"{}", 0.2)
        # The read ends when the last process that holds the pipe does.
        os.set_blocking(late.fileno(), True)
        assert (reply.failure[0], late.read()) == ("timeout", b"")


def test_the_demo_subject_answers_as_a_command():
    request = {"kind": "fixture", "seed": 1, "configuration": None, "language": None, "original": "marked"}
    reply = CommandSubject([sys.executable, toy.FOLDER / "subject.py"]).call(json.dumps(request).encode(), None)
    assert reply.answer["score"] > 4


@real_clock
def test_of_two_runners_one_stops_and_nothing_is_doubled(book, db):
    def race(request):
        with Ledger(db) as other, other.transaction():
            run_study(other, toy.NAME, toy.subject())
        return {"error": "too late"}

    toy.registered(book, qualityAndSafety={"maximumRuntimeSecondsPerSample": None}, matrix=toy.TINY)
    with pytest.raises(Conflict, match="another process"):
        run_study(book, toy.NAME, toy.subject(POSITIVE, race))
    assert [result.cause for result in book.view().state("trial_result")] == [None] * 9
