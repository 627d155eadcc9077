"""An append gives the same events whether or not worker processes draft them."""

import io
import json
import random
import shutil

import pytest

from ledger import Ledger, Refused, verify
from ledger.core.write import drafts
from ledger.exchange import append, append_lines
from tests.store.tampering import query
from tests.support import Clock, outcome


@pytest.fixture
def both_ways(tmp_path, monkeypatch, with_workers):
    """Appends lines to two copies of one ledger. Gives the results or the error, and whether each draft was stored."""
    monkeypatch.setattr(append, "RECORDS_AT_ONCE", 4)
    stored, store = [], drafts._stored
    monkeypatch.setattr(drafts, "_stored", lambda *given: stored.append(store(*given)) or stored[-1])

    def run(held, lines):
        with Ledger(tmp_path / "0.db", clock=Clock()) as book:
            book.append([outcome(0, "held"), *held])
        shutil.copy(tmp_path / "0.db", tmp_path / "2.db")
        text, answers = "".join(f"{json.dumps(line) if line else ''}\n" for line in lines), []
        for workers in "02":
            monkeypatch.setenv("LEDGER_WORKERS", workers)
            with Ledger(tmp_path / f"{workers}.db", clock=Clock()) as book:
                try:
                    answer = append_lines(book, io.BytesIO(text.encode()), "a.jsonl")
                except Refused as error:
                    answer = str(error).replace(f"{workers}.db", "")
                answers.append((answer, query(book.path, "SELECT * FROM events")))
                assert verify(book).problems == []
        assert answers[0] == answers[1]
        return answers[0][0], [bool(each) for each in stored]

    return run


def fresh(count, first=0):
    return [outcome(number, f"week {number}") for number in range(first, first + count)]


def test_new_facts_are_all_drafted(both_ways):
    linked = [outcome(1, "own", id="own"), None, {"revises": "own", "value": 2, "reason": "late"}]
    results, stored = both_ways([], [*fresh(4), *linked, outcome(3, "x", depends_on=["own"]), *fresh(6, 4)])
    assert [each.position for each in results] == list(range(3, 16))
    assert stored == [True] * 3


@pytest.mark.parametrize(
    ("held", "line"),
    [
        ([], outcome(5, "held")),
        ([], outcome(6, "week 5")),
        ([outcome(0, "a", id="taken")], outcome(1, "b", id="taken")),
        ([{"type": "task", "task": "flu", "units": ["word"]}], outcome(None, "b", label="up")),
        ([], {"type": "outcome"}),
    ],
)
def test_what_the_ledger_holds_is_still_judged(both_ways, held, line):
    answer, _ = both_ways(held, [*fresh(8), None, line, *fresh(8, 8)])
    assert answer.startswith("a.jsonl: line 10: ")


@pytest.mark.parametrize("seed", range(2))
def test_repeats_sources_and_odd_spellings_come_out_the_same(both_ways, seed):
    lines = fresh(120)
    held = [outcome(0, "2026-02-14"), outcome(0, "old", id="old")]
    others = [
        outcome(0, "held"),
        outcome(1, "20260221"),
        outcome(1, "sourced", source="old"),
        {"revises": "old", "value": 1, "reason": "late"},
    ]
    for line in others:
        lines.insert(random.Random(f"{seed}{line}").randrange(4, 120), line)
    results, stored = both_ways(held, lines)
    assert sum(each.new for each in results) == 123
    assert set(stored) == {True, False}
