import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import ledger
from ledger import Conflict, Ledger, Refused, Remote
from ledger.web.tokens import issue_token
from tests.support import outcome, run, run_rows
from tests.web.servers import PATIENCE, server_process, serving


def test_every_write_is_safe_to_repeat_and_has_the_tokens_name(url, db):
    with Remote(url) as remote:
        writes = (
            lambda: remote.append(outcome(6, id="o1")),
            lambda: remote.append(outcome(1, "w2")),
            lambda: remote.correct("o1", id="o2", value=7, reason="late reports"),
            lambda: remote.amend("o2", id="o3", unit="count", reason="units", code="unit"),
            lambda: remote.supersede("o3", outcome(7, "w3", id="o4"), reason="the wrong week"),
            lambda: remote.retract("o4", reason="withdrawn"),
            lambda: remote.retract("o4", reason="never true", void=True),
        )
        for write in writes:
            first, again = write(), write()
            assert (first.new, again.new, again.id, again.position) == (True, False, first.id, first.position)
    assert {row["actor"] for row in run_rows("log", db)} == {"nightly"}


def test_refusals_keep_their_kind_and_store_nothing(url, db):
    with Remote(url) as remote:
        remote.append(outcome(6))
        with pytest.raises(Conflict, match="ledger correct"):
            remote.append([outcome(1, "w2"), outcome(7)])
        for bad in (outcome(float("nan"), "w2"), outcome(1, "w2", actor="someone else")):
            with pytest.raises(Refused):
                remote.append(bad)
        with pytest.raises(Refused, match="not a field"):
            remote.correct("x", reason="r", code="c")
        assert remote.append(outcome(2, "w2"), dry_run=True).new
        assert remote.head().position == 2


def test_append_takes_a_url_as_it_takes_a_path(url, db, tmp_path):
    file = tmp_path / "counts.jsonl"
    file.write_text(f"{json.dumps(outcome(6, at='2026-02-18T12:00'))}\r\n", "utf-16")
    for target in (url, tmp_path / "local.db"):
        assert [row["position"] for row in run_rows("append", target, file, "--zone", "US/Eastern")] == [2]
        assert "standard input: line 2" in run("append", target, "-", input="\n{", status=3).output
        run("append", target, "-", input=json.dumps(outcome(7)), status=3)
    [remote], [local] = (run_rows("state", path, "outcome") for path in (db, tmp_path / "local.db"))
    assert [remote[name] for name in ("available_at", "source", "row")] == [local["available_at"], "counts.jsonl", 1]
    assert "token's name" in run("append", url, file, "--actor", "me", status=2).output
    assert "ledger mirror" in run("verify", url, status=2).output


def test_a_result_can_take_its_cell_by_append(url, db, tmp_path):
    def line(value):
        return json.dumps({"type": "result", "model": "m", "task": "t", "metric": "acc", "value": value})

    for target, path in ((url, db), [tmp_path / "local.db"] * 2):
        run("append", target, "-", input=line(0.1))
        assert "Kept as a rerun" in run("append", target, "-", input=line(0.2)).output
        run("append", target, "-", "--supersede", input=line(0.3), status=2)
        for options, value in ((["--dry-run"], 0.1), ([], 0.3), ([], 0.3)):
            printed = run("append", target, "-", "--supersede", "--reason", "fixed", *options, input=line(0.3)).output
            assert [row["value"] for row in run_rows("leaderboard", path)] == [value]
            assert "rerun" not in printed
        assert "Appended 0 events" in printed


def test_sixteen_clients_append_through_a_killed_server_with_nothing_lost_or_doubled(db, tmp_path):
    clients, each, file = 16, 12, tmp_path / "tokens.jsonl"
    secrets = [issue_token(file, f"job-{client}") for client in range(clients)]
    acknowledged, retried, restarted = [], set(), threading.Event()

    def work(client):
        with Remote(url, token=secrets[client], timeout=PATIENCE, on_retry=lambda _: retried.add(client)) as remote:
            for number in range(each):
                # Nobody finishes early, so every client lives through the restart.
                if number == each - 1:
                    restarted.wait()
                first = remote.append([outcome(number, f"{client}-{number}-{half}") for half in "ab"])[0]
                acknowledged.extend([first, remote.correct(first.id, value=-1, reason="again")])

    with ThreadPoolExecutor(clients) as pool:
        try:
            with server_process(db, "--tokens", file) as (_, url):
                jobs = [pool.submit(work, client) for client in range(clients)]
                while len(acknowledged) < clients * each // 2 and not any(job.done() for job in jobs):
                    time.sleep(0.005)
        finally:
            restarted.set()
        while len(retried) < clients and not any(job.done() for job in jobs):
            time.sleep(0.005)
        with server_process(db, "--tokens", file, port=url.rpartition(":")[2]):
            for job in jobs:
                job.result()
    with Ledger(db) as book:
        events = list(ledger.replay(book.view(), after=1))
        assert ledger.verify(book).ok
    assert len(retried) == clients
    assert Counter(event.actor for event in events) == {f"job-{client}": 3 * each for client in range(clients)}
    assert set(Counter((event.record.case["week"], event.operation) for event in events).values()) == {1}
    assert len(acknowledged) == 2 * clients * each
    assert {(receipt.id, receipt.position) for receipt in acknowledged} <= {(e.id, e.position) for e in events}


def test_a_server_that_stays_down_is_an_error_that_says_what_to_do(db, tokens):
    with serving(db, tokens=tokens) as url:
        pass
    printed = run("append", url, "-", "--timeout", "0.2", input=json.dumps(outcome(1)), status=4).output
    assert "Trying again" in printed
    assert "safe to send the same again" in printed


def test_one_remote_serves_many_threads(url, db):
    with Remote(url) as remote, ThreadPoolExecutor(4) as pool:
        appended = pool.map(lambda number: remote.append(outcome(number, str(number), id=f"o{number}")), range(20))
        assert [each.id for each in appended] == [f"o{number}" for number in range(20)]
    assert len(run_rows("state", db, "outcome")) == 20
