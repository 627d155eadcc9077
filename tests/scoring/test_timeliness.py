"""Rounds, their cutoffs and deadlines, and tasks that declare nothing. All the data is synthetic."""

import random

import pytest

from ledger import Refused, score
from ledger.behaviour import audit, behaviour
from ledger.kit import Claim, Series, digest_of
from ledger.records import SECOND, Outcome, timestamp
from ledger.scoring import ROUND, ROUND_COLUMNS, ROUND_ORDER, with_rounds
from tests.behaviour.support import at, count, day, forecast

# The round of the 10th is due on the 7th.
TASK = {"type": "task", "task": "flu", "prospective": True, "round_fields": ["made"], "deadlines": {day(10): day(7)}}


def entry(value, arrives, made=10, **fields):
    return forecast(value, 3, dims={"made": day(made)}, **fields) | at(arrives)


def publish(book, arrives, values, issued=None):
    """One release of the whole table, with a value for each place."""
    cells = [Outcome(task="flu", case={"place": place, "date": day(3)}, value=value) for place, value in values.items()]
    claim = Claim(day(arrives), "source_supported", None, day(issued or arrives))
    Series(book, "counts").add(lambda: cells, digest_of(repr(values).encode()), claim, label=f"{arrives} {issued}")


def counts(view, **options):
    """The same from `score` and from `behaviour`."""
    [row], [track] = score(view, **options), behaviour(view, window="7d", **options)
    assert (row.n, row.late, row.hindsight) == (track.scored, track.late, track.hindsight)
    return row.n, row.late, row.hindsight


@pytest.mark.parametrize(
    ("arrives", "by_default", "by_deadline"),
    [(7, (1, 0, 0), (1, 0, 0)), (8, (1, 1, 0), (0, 1, 0)), (14, (1, 1, 0), (0, 1, 0)), (15, (0, 0, 1), (0, 0, 1))],
)
@pytest.mark.parametrize("revised", [6, 9])
def test_the_cutoff_is_the_first_release_after_the_round_closed(book, revised, arrives, by_default, by_deadline):
    book.append([TASK, entry(9, arrives)])
    publish(book, 7, {"north": 6})
    publish(book, 14, {"north": revised})
    assert counts(book.view()) == by_default
    assert counts(book.view(), eligible="deadline") == by_deadline
    checks = [finding.check for finding in audit(book.view())]
    assert (checks.count("late"), checks.count("hindsight")) == by_default[1:]


def test_a_release_that_lacks_the_case_is_no_cutoff(book):
    book.append([TASK, entry(9, 15)])
    for arrives, values in ((5, {"north": 6}), (12, {"south": 1}), (13, {"south": 1}), (20, {"north": 6})):
        publish(book, arrives, values)
    assert counts(book.view()) == (1, 1, 0)


def test_a_round_closes_with_its_own_date_if_its_deadline_is_later(book):
    book.append([TASK | {"deadlines": {day(10): day(13)}}, entry(9, 12)])
    publish(book, 11, {"north": 6})
    assert counts(book.view()) == counts(book.view(), eligible="deadline") == (0, 0, 1)


def test_days_end_in_the_tasks_zone(book):
    evening = {"available_at": "2026-01-08T04:00:00Z"}
    book.append([TASK | {"zone": "America/New_York"}, entry(9, 7) | evening, count(6, 3)])
    assert counts(book.view()) == (1, 0, 0)


@pytest.mark.parametrize("withdraws", [False, True])
def test_the_deadline_takes_the_version_that_stood_then(book, withdraws):
    book.append([TASK, entry(2, 6, id="p"), count(9, 3, arrives=14)])
    book.retract("p", reason="regret", **at(9)) if withdraws else book.correct("p", value=9, reason="new", **at(9))
    assert [(row.mae, row.late) for row in score(book.view())] == ([] if withdraws else [(0, 1)])
    assert [(row.mae, row.late) for row in score(book.view(), eligible="deadline")] == [(7, 0)]
    assert behaviour(book.view(), window="7d", eligible="deadline")[0].latest == 7


@pytest.mark.parametrize("seed", range(6))
def test_every_decision_agrees_with_whole_releases_replayed_by_hand(book, seed):
    rng, places = random.Random(seed), ["north", "south", "east"]
    releases = []
    for arrives in rng.sample(range(2, 30), 8):
        values = {place: rng.choice([1, 1, 1, 2]) for place in places if rng.random() < 0.7}
        publish(book, arrives, values, issued=rng.choice([arrives, arrives, rng.randint(1, arrives)]))
        releases.append((arrives, values))
    entries = [(place, made, rng.randint(made - 4, made + 9)) for place in places for made in (10, 17) for _ in "abc"]
    book.append([entry(1, when, made, place=place, model=f"m{n}") for n, (place, made, when) in enumerate(entries)])
    book.append(TASK | {"id": "flu"} | at(1))
    book.correct("flu", deadlines={day(10): day(7), day(17): day(13)}, reason="announced", **at(21))
    decisions = [12, 20, 25, 40]
    tracks = behaviour(book.view(), window="7d", decisions=list(map(day, decisions)))
    for now in decisions:
        closes = {10: 7, 17: 13 if now >= 21 else 17}
        expected = {
            f"m{n}"
            for n, (place, made, when) in enumerate(entries)
            if when <= now and any(closes[made] < time < when and place in values for time, values in releases)
        }
        assert {row.model for row in score(book.view(day(now))) if row.hindsight} == expected
        assert {row.model for row in tracks if row.hindsight and row.as_of == day(now)} == expected


UNCLOCKED = {"available_at": None, "basis": None}


@pytest.mark.parametrize(
    ("prediction", "outcome", "hindsight"),
    [
        ({}, {}, 1),
        (at(2), {}, 0),
        (UNCLOCKED, {}, 0),
        (at(9, "assumed"), {}, 0),
        ({}, at(4, "assumed"), 0),
        ({"value": None, "label": "up", "output_type": "label"}, {"value": None, "label": "up"}, 0),
    ],
)
def test_an_undeclared_task_needs_two_trusted_clocks_to_show_hindsight(book, prediction, outcome, hindsight):
    book.append([forecast(5, 3, arrives=9) | prediction, count(5, 3) | outcome])
    assert counts(book.view()) == (1 - hindsight, 0, hindsight)
    assert audit(book.view()).counts["hindsight"] == hindsight


def test_a_declared_task_that_is_not_prospective_has_no_cutoff(book):
    book.append([{"type": "task", "task": "flu"}, forecast(5, 3, arrives=9), count(5, 3)])
    assert counts(book.view()) == (1, 0, 0)


def test_a_correction_with_no_clock_does_not_improve_a_dated_forecast(book):
    book.append([forecast(2, 3, arrives=1, id="p"), count(5, 3)])
    book.correct("p", value=5, reason="knew better")
    assert score(book.view())[0].mae == behaviour(book.view(), window="7d")[0].latest == 3


def test_a_snapshot_with_no_clock_claims_none(book):
    cells = [Outcome(task="flu", case={"place": "north", "date": day(3)}, value=5)]
    Series(book, "counts").add(lambda: cells, digest_of(b"5"), Claim())
    book.append(forecast(5, 3) | {"available_at": timestamp(book.now() + SECOND)})
    assert counts(book.view()) == (1, 0, 0)


@pytest.mark.parametrize(
    ("declared", "labels", "in_order"),
    [
        ({"round_fields": ["wave"]}, {"wave": ["w10", "w9"]}, ["w9", "w10"]),
        ({"round_fields": ["wave"], "deadlines": {"a": day(9), "b": day(2)}}, {"wave": ["a", "b"]}, ["b", "a"]),
        ({}, {"origin_date": [day(9), day(2)]}, [day(2), day(9)]),
        ({}, {"scenario": ["a", "b"]}, [day(3)]),
    ],
)
def test_rounds_are_in_time_order(book, declared, labels, in_order):
    [(field, names)] = labels.items()
    book.append([{"type": "task", "task": "flu"} | declared, *(forecast(1, 3, dims={field: name}) for name in names)])
    rounds = with_rounds(book.view(), book.view().timeline("prediction").current(ROUND_COLUMNS))
    assert sorted(set(rounds.select(ROUND_ORDER, ROUND).rows())) == list(enumerate(in_order))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"deadlines": {"r1": "soon"}}, "deadlines: r1"),
        ({"round_fields": []}, "round_fields"),
        ({"zone": "Mars/Olympus"}, "zone"),
        ({"quantile_levels": [50]}, "quantile_levels"),
        ({"categories": ["low", "low"]}, "twice"),
    ],
)
def test_a_bad_declaration_is_refused(book, fields, cause):
    with pytest.raises(Refused, match=cause):
        book.append(TASK | fields)
