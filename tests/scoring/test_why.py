"""`why`, against ledgers in which the named events really are undone."""

import random
import shutil

import pytest

from ledger import BadUsage, Ledger, leaderboard, lineage, score, why
from tests.support import outcome, prediction, run_rows

FLU = {"task": "wk inc flu hosp", "output_type": "quantile"}


def gap(view, cause, **options):
    rows = {row.model: row for row in score(view, **options)}
    figure = "relative_skill" if cause.metric.startswith("relative_") else cause.metric
    return getattr(rows[cause.behind], figure) - getattr(rows[cause.ahead], figure)


def gaps_while_undoing(db, copy, cause, **options):
    """The gap as it stands, with the later versions of the event's fact voided, and with the event voided too."""
    shutil.copy(db, copy)
    with Ledger(copy) as book:
        ids = [step.id for step in lineage(book.view(), cause.id)]
        gaps = [gap(book.view(), cause, **options)]
        for undone in (ids[ids.index(cause.id) + 1 :], [cause.id]):
            for id in reversed(undone):
                book.retract(id, void=True, reason="undone")
            gaps.append(gap(book.view(), cause, **options))
    return gaps


def check_by_undoing(db, copy, causes, **options):
    assert causes
    for cause in causes:
        standing, with_it, without_it = gaps_while_undoing(db, copy, cause, **options)
        assert cause.effect == pytest.approx(with_it - without_it, abs=1e-8), cause
        assert cause.with_later_versions == pytest.approx(standing - without_it, abs=1e-8), cause


def dated(day):
    return {"reason": f"on the {day}th", "available_at": f"2026-01-{day}", "basis": "observed"}


@pytest.fixture
def season(book):
    """Three models with gaps in what they answer. From the 10th, facts of both types come, change and go."""
    rng = random.Random(3)

    def forecast(model, week, at):
        middle = rng.randrange(100)
        return prediction(
            model, week, at, quantiles={"0.25": middle - 9, "0.5": middle, "0.75": middle + 4}, id=model + week
        )

    book.append({"type": "task", "task": "flu", "prospective": False})
    book.append(
        [forecast(model, f"w{week}", "2026-01-01") for model in "abc" for week in range(4) if model + str(week) != "c1"]
    )
    book.append([outcome(rng.randrange(100), f"w{week}", at="2026-01-05", id=f"o{week}") for week in range(3)])
    book.append([outcome(80, "w3", at="2026-01-11", id="o3"), forecast("c", "w1", "2026-01-11")])
    book.correct("o3", id="o3b", value=20, **dated(12))
    book.correct("o3b", value=21, **dated(13))
    book.correct("o0", value=150, **dated(12))
    book.retract("o2", **dated(14))
    book.correct("aw0", quantiles={"0.25": 100, "0.5": 140, "0.75": 190}, **dated(15))
    book.retract("bw1", **dated(16))
    return book


@pytest.mark.parametrize("options", [{}, {"baseline": "c"}, {"transform": "log+50", "rank_by": "ae_median"}])
def test_undoing_an_event_moves_the_gap_by_its_effect(season, db, tmp_path, options):
    found = why(season.view(), start="2026-01-10", models="a,b", events=99, **options)
    events = [cause for cause in found if cause.part == "event"]
    assert {cause.operation for cause in events} == {"record", "correct", "retract"}
    # A third model's forecast moves only relative skill.
    assert ("cw1" in [cause.id for cause in events]) == ("baseline" in options)
    check_by_undoing(db, tmp_path / "copy.db", events, **options)


@pytest.mark.parametrize("options", [{}, {"baseline": "c"}, {"relative": True}])
def test_the_parts_add_up_to_the_change_in_the_gap(season, options):
    found = why(season.view(), start="2026-01-10", models="a,b", events=2, **options)
    assert [cause.part for cause in found] == ["event", "event", "others", "joint"]
    assert sum(cause.effect for cause in found) == pytest.approx(found[0].gap_after - found[0].gap_before)
    if "relative" in options:
        skill = {row.model: row.relative_skill for row in leaderboard(season.view())}
        assert found[0].gap_after == pytest.approx(abs(skill["a"] - skill["b"]))


@pytest.mark.parametrize("voided", ["o1", "aw1"])
def test_a_void_is_the_whole_cause_of_what_it_moved(season, voided):
    start = season.view().receipt.position
    season.retract(voided, void=True, reason="a slip")
    [cause] = why(season.view(), start=start, models="a,c")
    assert (cause.operation, cause.id, cause.reason) == ("void", voided, "a slip")
    assert cause.effect == pytest.approx(cause.gap_after - cause.gap_before)


def test_a_retraction_that_hands_over_to_another_provider_is_named(book):
    book.append([prediction(model, at="2026-01-01", value=value) for model, value in (("a", 1), ("b", 9))])
    book.append([outcome(2, at="2026-01-02", id="x", provider="x"), outcome(8, at="2026-01-02", provider="y")])
    book.retract("x", **dated(12))
    [cause] = why(book.view(), start="2026-01-10", outcome_provider="x,y")
    assert (cause.ahead, cause.operation, cause.old_value, cause.effect) == ("b", "retract", 2, 12)


def test_a_forecast_that_came_too_late_is_no_cause(book):
    book.append([prediction(model, at="2026-01-01", value=value, id=model) for model, value in (("a", 1), ("b", 9))])
    book.append(outcome(2, at="2026-01-02", id="o"))
    book.correct("b", value=8, **dated(11))
    book.correct("o", value=8, **dated(12))
    [cause] = why(book.view(), start="2026-01-10")
    assert (cause.old_value, cause.new_value, cause.reason, cause.effect) == (2, 8, "on the 12th", 12)


def test_the_command_gives_the_same_rows_and_bad_questions_are_refused(season, db):
    rows = run_rows("why", db, "--from", "2026-01-10", "--to", "2026-01-13", "--model", "a,b")
    assert rows == why(season.view("2026-01-13"), start="2026-01-10", models="a,b").rows() != []
    with pytest.raises(BadUsage, match="is after the end"):
        why(season.view(), start="2026-01-13", end="2026-01-10")
    with pytest.raises(BadUsage, match="no prediction has the model 'z'"):
        why(season.view(), start="2026-01-10", models="a,z")


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"baseline": "FluSight-baseline"}])
def test_on_the_real_season_undoing_a_named_event_moves_the_gap_by_its_figure(flusight_db, tmp_path, options):
    with Ledger(flusight_db) as book:
        found = why(book.view(), start="2026-01-15", where=FLU, pairs=1, events=10_000, **options)
    small = [cause for cause in found if (cause.old_value, cause.new_value) == (19_754, 19_782)]
    assert [abs(cause.effect) < 0.1 for cause in small] == [True]
    check_by_undoing(flusight_db, tmp_path / "copy.db", [*found[:3], *small], where=FLU, **options)
