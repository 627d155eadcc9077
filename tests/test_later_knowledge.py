"""No read changes with what comes later: under one receipt, or as of one time."""

import random
import shutil

import msgspec
import pytest

from ledger import Ledger, LedgerError, diff
from ledger.reads import READS
from ledger.records.registry import record_types
from tests.behaviour.support import at, count, day, forecast, model, normalizer, random_history, reading, window
from tests.benchmarks.support import result, scored, suite
from tests.studies import toy
from tests.support import Clock

DECISIONS = [day(10), day(25)]
LEAKS = [
    reading("late", 5),
    forecast(1, 8, arrives=6, model="m5", id="peeked", cutoff_at=day(2), depends_on=["late"]),
    count(3, 8, id="first"),
    window(2, 2, model="m5", id="built", depends_on=["first"]),
    {"type": "task", "task": "pets", "labels": ["cat", "dog"], "disclaimer": "A toy"},
    forecast(None, 1, task="pets", label="cat"),
    count(None, 1, task="pets", label="cat"),
    {"type": "task", "task": "rain", "prospective": True},
    forecast(2, 3, arrives=22, task="rain"),
    count(2, 3, arrives=25, task="rain"),
    forecast(2, 4, arrives=22, task="rain"),
]
# Names that only later records have: an error about one must not change either.
NEW = {"where": {"ward": "w"}}
HISTORY = [{}, {"window": "7d"}, {"every": "9d"}, {"hold_out": "m1"}, {"hold_out": "new"}, {"metric": "new"}, NEW]
SAMPLES = {
    "state": [{"type": type} for type, _ in record_types()] + [{"type": "outcome"} | NEW],
    "diff": [{"type": "outcome", "start": start, "end": "2027-03-01"} for start in (0, day(9))],
    "lineage": [{"id": "late"}, {"id": "peeked"}],
    "log": [{}, NEW],
    "sql": [{"query": f"SELECT count(*) FROM {name}"} for name in ("log", "events", "state", "facts", "voids")],
    "stale": [{}],
    "score": [{}, {"baseline": "new"}, {"outcome_provider": "new"}, {"by": "ward"}, {"where": {"task": "rain"}}],
    "calibration": [{}, {"last_rounds": 1, "min_share": 0.5, "transform": "sqrt"}],
    "revisions": [{}, {"summary": True}, {"ranks": True}, {"ranks": True, "baseline": "new"}, {"truth": "oracle"}, NEW],
    "why": [
        {"start": day(9)} | more for more in ({}, {"relative": True}, {"baseline": "new"}, {"models": "m1,m2"}, NEW)
    ],
    "confusion": [{}],
    "leaderboard": [{}, {"evidence": "forecasts"}, {"baseline": "new"}],
    "compare": [{}, {"evidence": "forecasts"}, {"ref": "m1"}, {"ref": "small"}, {"ref": "new"}],
    "curve": [{}, {"most": 1}, {"models": ["new"]}, {"tasks": ["t"]}],
    "runs": [{}],
    "items": [{}, {"ref": "small"}, {"ref_run": "previous"}, {"suspect": True, "min_models": 1}, {"tasks": ["new"]}],
    "contamination": [{}],
    "behaviour": [*HISTORY, {"decisions": DECISIONS, "window": "7d"}],
    "walk-forward": [{"every": "9d"}],
    "join": [{"type": type, "decisions": DECISIONS} for type in ("outcome", "window", "context")],
    "audit": [{}, {"hold_out": "m1"}, NEW],
    "inventory": [{}, {"by": "type"}, {"by": "ward"}],
    "study/show": [{"study": toy.NAME, "trial": "none"}],
} | {f"study/{name}": [{}] for name in ("list", "status", "trials", "gates", "roc", "sample", "report")}


def answers(view, read):
    found = []
    for options in SAMPLES[read.name]:
        try:
            answer = read.function(view, **options)
        except LedgerError as error:
            found.append(repr(error))
            continue
        shown = (answer.table(), answer.notes) if read.has_rows else msgspec.structs.replace(answer, receipt=None)
        found.append(msgspec.json.encode(shown).decode())
    return found


def add_later(book, rng, when):
    """New providers, tasks, models and fields, and revisions of what is there, all available only from a day on."""
    [later] = book.append([count(9, 6, arrives=when)])
    lines = [
        count(9, 5, provider="new"),
        count(9, 5, case={"ward": "w"}),
        count(9, 3, task="rain", issued_at=day(1)),
        {
            "type": "submission",
            "snapshot_id": "new",
            "manifest_sha256": "0" * 64,
            "role": "reserved_evaluation",
            "profile": "predictions-only",
            "training_eligible": False,
            "eligibility_status": "requires_consumer_review",
            "manifest": {},
            "repeats": [[later.position] * 2],
        },
        count(9, 5, type="oracle"),
        forecast(1, 5, model="new", task="new", case={"ward": "w"}, dims={"lead": "1"}),
        window(1, 1, model="m5", metric="new", dims={"ward": "w"}, depends_on=["peeked"]),
        model("new", derived_from=["m1"]),
        model("m5", derived_from=["m1"]),
        normalizer("scaler", 3, fitted_models=["m1"]),
        {"type": "task", "task": "new", "labels": ["a"], "disclaimer": "Said later"},
        {"type": "source", "name": "new"},
        {"type": "x-note", "key": "k"},
        result(0.5, "new"),
        result(0.5, "small", task="new"),
        result(0.5, "small", model_settings={"dtype": "int8"}, task_settings={"task_version": 2}, step=9),
        {"type": "alias", "model": "large", "name": "new"},
        suite(),
    ]
    rng.shuffle(lines)
    book.append([line | at(when + rng.randrange(9)) for line in lines], vintages=True)
    [pets] = book.view().state("task", task="pets")
    book.correct(pets.id, disclaimer="Found later", labels=["cat", "cow"], reason="later", **at(when))
    book.retract("first", reason="later", **at(when))
    scored(book, "newer", 5)
    book.append(
        {
            "type": "review",
            "subject": book.view().state("study")[0].id,
            "aspect": "kill-3",
            "reviewer": "r",
            "decision": "accepted",
        }
    )
    toy.run(book, toy.subject(), synthetic=True, retry=True)


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    """A ledger, and the same one after it has received more."""
    rng, folder, clock = random.Random(13), tmp_path_factory.mktemp("later"), Clock()
    with Ledger(folder / "before.db", actor="tester", clock=clock) as book, book.transaction():
        random_history(book, rng, events=40)
        book.append(LEAKS)
        scored(book, "small", 10)
        scored(book, "large", 30)
        toy.ran(book, "neg", {"error": "down"}, matrix=toy.TINY)
    shutil.copy(folder / "before.db", folder / "after.db")
    clock.set("2027-06-01")
    with (
        Ledger(folder / "before.db", clock=clock) as before,
        Ledger(folder / "after.db", actor="tester", clock=clock) as after,
    ):
        with after.transaction():
            add_later(after, rng, when=400)
        position = after.view().receipt.position
        for id in ("late", "built"):
            after.retract(id, void=True, reason="wrong file")
        yield before, after, position


@pytest.mark.parametrize("read", READS, ids=lambda read: read.name)
def test_the_same_receipt_gives_the_same_answer(books, read):
    before, after, _ = books
    position = before.view().receipt.position
    assert answers(after.view(known_at=position), read) == answers(before.view(known_at=position), read)


@pytest.mark.parametrize("read", READS, ids=lambda read: read.name)
def test_what_is_available_only_later_changes_no_earlier_answer(books, read):
    before, after, position = books
    for as_of in (day(-5), day(380)):
        assert answers(after.view(as_of, position), read) == answers(before.view(as_of), read)


def test_nor_does_it_change_a_diff_between_earlier_times(books):
    before, after, position = books
    one, other = (diff(view, "outcome", day(-5), day(30)) for view in (before.view(), after.view(known_at=position)))
    assert (one.table(), one.notes) == (other.table(), other.notes)


def test_a_field_counts_from_its_soonest_version_wherever_that_arrived(book):
    book.append([count(1, 40, case={"ward": f"{number:03}"}) for number in range(250)])
    book.append(count(1, 3, case={"ward": "last"}))
    assert ["ward" in book.view(day(number)).layout("outcome").columns for number in (3, 4)] == [False, True]
    assert book.view(day(3)).types() == book.view(day(4), known_at=251).types() == []
