"""`score`, `behaviour`, `audit` and `inventory` count the same evidence."""

import polars as pl
import pytest

from ledger import lineage, score
from ledger.behaviour import audit, behaviour, inventory, join
from tests.behaviour.support import at, count, day, forecast, normalizer, reading, window

TASK = {"type": "task", "task": "flu", "id": "flu", "prospective": True}
REPLAY = {"basis": "observed", "origin": "historical_replay"}


def eligible(view, type):
    return inventory(view, where={"type": type})[-1].eligible_rows


@pytest.mark.parametrize(
    ("declared", "revised", "is_late"),
    [
        ({}, None, [1, 1]),
        (at(25), None, [0, 1]),
        (at(0), at(25), [1, 0]),
        ({}, {}, [1, 1]),
        (at(1, "assumed"), None, [0, 0]),
    ],
)
def test_a_definition_holds_throughout_and_the_rest_from_admission(book, declared, revised, is_late):
    # A label is hindsight only where a declaration says so.
    answer = forecast(None, 3, arrives=6, label="up", output_type="label")
    book.append([TASK | declared, count(None, 3, label="up"), answer])
    if revised is not None:
        book.correct("flu", prospective=False, reason="relaxed", **revised)
    days = [day(20), day(30)]
    assert [row.hindsight for row in behaviour(book.view(), window="7d", decisions=days)] == is_late
    for view, late in zip(map(book.view, days), is_late, strict=True):
        assert score(view)[0].hindsight == behaviour(view, window="7d")[0].hindsight == late
        assert audit(view).counts["hindsight"] == 1 - eligible(view, "prediction") == late


@pytest.mark.parametrize(
    "fault",
    [
        {"depends_on": ["early"], "membership_hash": "0" * 64},
        {"depends_on": ["gone"]},
        {"depends_on": ["late"]},
        {"depends_on": ["late"], "cutoff_at": day(1)},
        {"depends_on": ["scaler"]},
        {"issued_at": day(9)},
        REPLAY,
    ],
)
def test_leakage_is_never_scored_or_eligible(book, fault):
    book.append([reading("early", 0), reading("gone", 0), reading("late", 3), count(5, 3)])
    book.append(normalizer("scaler", 1, fitted_models=["m1"], held_out_models=["m1"]))
    book.append([forecast(5, 3, arrives=2, id="bad") | fault, window(1, 1, id="built", depends_on=["bad"])])
    book.retract("gone", reason="faulty", **at(15))
    view = book.view()
    assert {"bad", "built"} <= {finding.id for finding in audit(view).leakage}
    for row in (score(view)[0], behaviour(view, window="7d")[0]):
        assert row.hindsight == 1
    assert (
        eligible(view, "prediction") == eligible(view, "window") == sum(row.n_windows for row in behaviour(view)) == 0
    )
    assert "3 versions" in behaviour(view).notes[0]


def test_an_outcome_that_is_leakage_grades_nothing(book):
    book.append([count(5, 3) | REPLAY, forecast(5, 3)])
    assert score(book.view())[0].pending == behaviour(book.view(), window="7d")[0].pending == 1


def test_a_window_counts_except_while_its_constituent_is_withdrawn(book):
    book.append([count(5, 3, id="o1"), window(1, 1, depends_on=["o1"])])
    retraction = book.retract("o1", reason="doubted", **at(15))
    book.correct(retraction.id, value=5, reason="confirmed", **at(25))
    days = [day(10), day(20), day(30)]
    assert [row.n_windows for row in behaviour(book.view(), decisions=days)] == [1, 0, 1]
    assert [row["value"] for row in join(book.view(), "window", days)] == [1, None, 1]
    assert [eligible(book.view(time), "window") for time in days] == [1, 0, 1]
    assert [len(audit(book.view(time)).leakage) for time in days] == [0, 1, 0]


@pytest.mark.parametrize("where", [{"task": "flu"}, {"metric": "mae"}, {"model": "m1"}, {"status": "active"}])
def test_where_drops_no_decision(book, where):
    book.append(window(1, 1))
    decisions = pl.DataFrame({"as_of": [day(10)] * 2, "model": ["newcomer", "m1"]})
    rows = behaviour(book.view(), decisions=decisions, where=where)
    assert [(row.model, row.status) for row in rows] == [("newcomer", "cold_start"), ("m1", "active")]


def test_lineage_withholds_a_void_version_until_its_time(book):
    book.append(count(5, 3, id="o1"))
    later = book.correct("o1", value=777777, reason="it is 777777", **at(40))
    book.retract(later.id, void=True, reason="777777 was a typo")
    assert [step.status for step in lineage(book.view(day(20)), "o1")] == ["current", "void"]
    assert "777777" not in repr(lineage(book.view(day(20)), "o1").rows())
    assert not lineage(book.view(day(20)), "o1", where={"value": 777777})
    assert lineage(book.view(), "o1")[1].record.value == 777777


def test_a_receipt_for_a_day_that_has_not_ended_names_its_position(book):
    book.append(count(5, 3))
    receipt = book.view(known_at="2026-12-01").receipt
    book.append(count(5, 4))
    assert book.view(known_at=receipt.known_at).receipt == receipt


def test_a_later_scale_changes_no_earlier_decision(book):
    book.append([{"type": "task", "task": "flu", "scale": "category"} | at(25), count(5, 3), forecast(5, 3)])
    rows = behaviour(book.view(), window="7d", decisions=[day(20), day(30)])
    assert [row.scored for row in rows] == [score(book.view(day(number)))[0].n for number in (20, 30)] == [1, 0]


@pytest.mark.parametrize("prospective", [True, False])
def test_withdrawing_a_prediction_too_late_removes_no_window(book, prospective):
    book.append([TASK | {"prospective": prospective}, count(5, 3), forecast(50, 3, id="p1")])
    book.append(window(45, 1, depends_on=["p1"]))
    book.retract("p1", reason="regret", **at(15))
    assert eligible(book.view(), "window") == len(score(book.view())) == prospective
    assert bool(audit(book.view()).leakage) != prospective
