"""Computed windows keep apart what `score` keeps apart."""

import pytest

from ledger.behaviour import behaviour
from tests.support import outcome, prediction

CASE = {"week": "2026-01-03"}
THREE = {0.25: 90, 0.5: 95, 0.75: 110}


def forecast(model, **fields):
    return prediction(model, at="2026-01-01", case=CASE, **fields)


def task(at="2025-12-01", **fields):
    return {"type": "task", "task": "flu", "available_at": at, "basis": "source_supported", **fields}


def windows(view, *names):
    return {row["model"]: tuple(row[name] for name in names) for row in behaviour(view, window="7d").rows()}


@pytest.fixture
def three_sets(book):
    book.append([outcome(100, at="2026-01-05", case=CASE), forecast("base", quantiles=THREE)])
    book.append([forecast("median", quantiles={0.5: 100}), forecast("more", quantiles={0.01: 70, 0.99: 130} | THREE)])
    return book


def test_only_the_required_levels_count(three_sets):
    three_sets.append(task(quantile_levels=list(THREE)))
    found = windows(three_sets.view("2026-02-01"), "latest", "missing_levels")
    assert found == {"base": (5, 0), "more": (5, 0), "median": (None, 1)}


@pytest.mark.parametrize("required", [[], [0.1, 0.9]])
def test_other_sets_of_levels_are_series_of_their_own(three_sets, required):
    three_sets.append(task(quantile_levels=required))
    found = windows(three_sets.view("2026-02-01"), "levels", "scored")
    assert found == {"base": ("0.25,0.5,0.75", 1), "median": ("0.5", 1), "more": ("0.01,0.25,0.5,0.75,0.99", 1)}


def test_each_decision_time_has_the_sets_of_levels_that_were_known_then(book):
    def on(day, model, **fields):
        return prediction(model, at=f"2026-01-{day:02}", case=CASE | {"place": str(day)}, **fields)

    failure = {"output_type": "quantile", "state": "failed"}
    book.append([on(1, "a", quantiles=THREE), on(2, "b", **failure), on(3, "a", **failure)])
    book.append([on(4, "b", quantiles={0.5: 1}), on(6, "a", quantiles={0.5: 1}), on(7, "a", quantiles={0.5: 2})])

    def series(rows):
        return {(row["model"], row.get("levels"), row["failed"], row["pending"]) for row in rows}

    daily = behaviour(book.view("2026-01-08"), window="7d", every="1d", start="2026-01-01").rows()
    days = sorted({row["as_of"] for row in daily})
    for day in days:
        alone = behaviour(book.view(day), window="7d").rows()
        assert series(row for row in daily if row["as_of"] == day) == series(alone), day
    assert len(days) == 8
    assert {row["levels"] for row in daily if row["as_of"] == days[2]} == {None}


def test_ordered_categories_have_rps(book):
    book.append([task(categories=["low", "mid", "high"]), outcome(None, at="2026-01-05", case=CASE, label="low")])
    book.append(forecast(wrong, probabilities={"low": 0.2, wrong: 0.8}) for wrong in ("mid", "high"))
    found = windows(book.view("2026-02-01"), "metric", "latest")
    assert found == {"mid": ("rps", pytest.approx(0.64)), "high": ("rps", pytest.approx(1.28))}


def test_scenarios_are_never_pooled(book):
    book.append(outcome(0, at="2026-01-05", case=CASE))
    book.append(forecast("m", value=error, dims={"scenario_id": name}) for name, error in {"A": 1, "B": 9}.items())
    rows = behaviour(book.view("2026-02-01"), window="7d").rows()
    assert [(row["scenario_id"], row["latest"]) for row in rows] == [("A", 1), ("B", 9)]


def test_a_filter_that_leaves_only_cold_starts_names_the_nearest_values(three_sets):
    found = behaviour(three_sets.view(), window="7d", where={"week": "2026-01-04"})
    assert {row.status for row in found} == {"cold_start"}
    assert found.notes == ["Nothing matches week=2026-01-04. The nearest values: '2026-01-03'"]
