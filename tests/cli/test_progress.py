"""Long work says how far it has come, in a redirected log too, and quick work says nothing."""

import io
import sys
import time
from itertools import count

import pytest

from ledger.cli.app import cli
from ledger.cli.progress_bar import Reporter, reporting, stop_reporting
from ledger.progress import progress
from tests.support import outcome


class Stopwatch:
    now = 0.0

    def __call__(self):
        return self.now

    def tick_for(self, seconds, reporter):
        for _ in range(seconds):
            self.now += 1
            reporter.tick()


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def watch():
    return Stopwatch()


def test_a_log_gets_a_plain_line_once_work_is_long(watch, capsys):
    reporter = Reporter(watch)
    with reporter.block("Importing", 4000) as advance:
        advance(1500)
        watch.tick_for(4, reporter)
        assert capsys.readouterr() == ("", "")
        with reporter.block("Reading rows", None) as read:
            read(70)
            watch.tick_for(1, reporter)
    watch.tick_for(5, reporter)
    lines = "Importing: 1,500 of 4,000; Reading rows: 70 (after 5 s)\nStill working (after 10 s)\n"
    assert capsys.readouterr() == ("", lines)


def test_hours_of_work_fill_no_log(watch, capsys):
    watch.tick_for(4 * 3600, Reporter(watch))
    assert 4 * 12 < len(capsys.readouterr().err.splitlines()) < 100


def test_a_terminal_gets_a_bar_and_no_line_over_a_pager(watch, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    reporter = Reporter(watch, processor := Stopwatch())
    watch.tick_for(5, reporter)
    assert screen.getvalue() == ""
    processor.now = 4
    watch.tick_for(5, reporter)
    assert screen.getvalue() == "Still working (after 10 s)\n"
    with reporter.block("Importing", 10):
        watch.tick_for(20, reporter)
    assert "Importing" in screen.getvalue()
    assert screen.getvalue().count("after") == 1


def test_work_that_counts_no_steps_is_reported_until_told_to_stop(capsys):
    said, give_up = "", time.monotonic() + 60
    with reporting(Reporter(count(step=100).__next__)), progress("Thinking"):
        while "Thinking" not in said and time.monotonic() < give_up:
            time.sleep(0.01)
            said += capsys.readouterr().err
        stop_reporting()
    assert "Thinking (after " in said


def test_a_commands_own_steps_reach_the_reporter(book, watch, monkeypatch):
    book.append(outcome(1))
    reporter, titles = Reporter(watch), []
    block = reporter.block
    monkeypatch.setattr(reporter, "block", lambda title, total: titles.append(title) or block(title, total))
    with reporting(reporter):
        cli(["verify", str(book.path)], standalone_mode=False)
    assert "Checking the chain" in titles
