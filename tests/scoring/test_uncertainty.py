"""`compare`, `leaderboard` and `score --intervals` on forecasts, and `revisions`."""

from datetime import date, timedelta

import numpy as np
import pytest

import ledger
from ledger import BadUsage, compare, leaderboard, revisions, score
from tests.benchmarks.support import scored
from tests.support import outcome, prediction, run, run_rows
from tests.web.servers import reading

ERRORS = {"good": 1, "base": 4, "twin": 4, "poor": 16}


def day(week, days=0):
    return str(date(2026, 1, 3) + timedelta(weeks=week, days=days))


@pytest.fixture
def errors(book):
    """Twenty rounds of two places. `late` has only the last three, and `apart` a place of its own."""
    generator = np.random.default_rng(0)
    errors = {model: size * generator.uniform(0.7, 1.3, (20, 2)) for model, size in ERRORS.items()}
    errors["late"] = np.where(np.arange(20)[:, None] >= 17, 2.0, np.full((20, 2), np.nan))
    lines = []
    for week, place in np.ndindex(20, 3):
        case = {"week": day(week), "place": "abc"[place]}
        lines.append(outcome(100, at=day(week, 4), case=case))
        made = {model: held[week, place] for model, held in errors.items()} if place < 2 else {"apart": 0.1}
        lines += [
            prediction(model, at=day(week, -3), case=case, value=100 + float(error))
            for model, error in made.items()
            if not np.isnan(error)
        ]
    book.append(lines)
    return errors


def test_compare_pairs_on_shared_cases_and_adjusts_over_the_tests(book, errors):
    rows = {row.model: row for row in compare(book.view(), ref="base")}
    good, late = rows["good"], rows["late"]
    assert good.delta == pytest.approx(np.mean(errors["good"] - errors["base"]))
    assert good.ratio == pytest.approx(errors["good"].mean() / errors["base"].mean())
    assert good.lower < -3 < good.upper < 0 < good.ratio_lower < 0.25 < good.ratio_upper < 1
    assert (good.metric, good.n, good.rounds, good.family_size) == ("mae", 40, 20, 3)
    assert rows["twin"].p_holm > 0.05 > good.p_holm > good.p_raw
    assert late.delta == pytest.approx(2 - errors["base"][17:].mean())
    assert (late.n, late.lower, late.p_holm, late.flags) == (6, None, None, "few_rounds")
    assert (rows["apart"].delta, rows["apart"].flags) == (None, "no_shared_cases")


def test_compare_takes_the_options_of_score(book, errors):
    view = book.view()
    by_place = compare(view, ref="base", where={"model": "good"}, by="place").rows()
    assert [row["place"] for row in by_place] == ["a", "b"]
    assert [row["value"] for row in by_place] == pytest.approx(errors["good"].mean(axis=0))
    [logged] = compare(view, models=["good", "base"], transform="log1p")
    assert logged.value == pytest.approx(np.log1p(errors["good"] / 101).mean())
    assert [row.rounds for row in compare(book.view(day(9)), ref="base", models=["good"])] == [9]
    with pytest.raises(BadUsage, match=r"`ref`: no prediction has the model 'bsae'.*base"):
        compare(view, ref="bsae")


def test_ranks_and_relative_skill_have_intervals(book, errors):
    view = book.view()
    board = {row.model: row for row in leaderboard(view, baseline="base")}
    assert [board[model].rank for model in ("good", "late", "poor", "apart")] == [1, 2, 5, None]
    # Nothing is sure about `late`, which could be anywhere.
    places = {model: (row.rank_lower, row.rank_upper) for model, row in board.items()}
    assert [places[model] for model in ("good", "twin", "poor", "late")] == [(1, 2), (2, 4), (4, 5), (None, None)]
    assert board["twin"].relative_skill_lower < 1 < board["twin"].relative_skill_upper
    assert {row.model: row.rank for row in leaderboard(view)} == {model: row.rank for model, row in board.items()}
    assert list(leaderboard(view, baseline="base", where={"model": "twin"})) == [board["twin"]]
    plain = {row.model: row.relative_skill for row in score(view, baseline="base")}
    for row in score(view, baseline="base", intervals=True):
        assert row.relative_skill == plain[row.model] == pytest.approx(board[row.model].relative_skill)
        assert (row.rank_lower, row.rank_upper) == places[row.model]
        assert row.relative_skill_upper == board[row.model].relative_skill_upper


def test_one_read_serves_a_ledger_of_both_kinds(book, db, errors):
    with pytest.raises(BadUsage, match="`subset` applies only to benchmarks, and the ledger holds only forecasts"):
        compare(book.view(), subset="hit_free_answer_fields")
    assert "rank_upper" in run("leaderboard", db).stdout
    assert "only to benchmarks" in run("compare", db, "--record", status=2).stderr
    scored(book, "small", 10)
    scored(book, "large", 30)
    view = book.view()
    assert list(compare(view)) == list(compare(view, ref="large")) == list(ledger.benchmarks.compare(view))
    assert "--evidence forecasts" in compare(view).notes[-1]
    for options in ({"ref": "base"}, {"where": {"task": "flu"}}, {"where": {"place": "a"}}, {"evidence": "forecasts"}):
        assert {row.task for row in compare(view, **options)} == {"flu"}
    assert leaderboard(view, baseline="base")[0].model == "good"
    with pytest.raises(BadUsage, match="applies only to forecasts, and `family` only to benchmarks"):
        compare(view, family="f", transform="sqrt")
    rows = compare(view, ref="base").rows()
    assert run_rows("compare", db, "--ref", "base") == rows
    with reading(db) as client:
        assert client.get("/api/v1/compare?ref=base").json()["rows"] == rows


@pytest.fixture
def revised(book):
    """The first week goes 10, 10, 16, 20. The second goes 30, 27. The third is withdrawn, and the fourth is new."""
    reports = [(10, 0, 0), (16, 0, 2), (20, 0, 3), (30, 1, 1), (27, 1, 2), (5, 2, 2), (0, 3, 3)]
    lines = [outcome(value, day(week), day(release, 4)) for value, week, release in reports]
    book.append(lines, vintages=True)
    withdrawn = book.view().state("outcome", week=day(2))[0]
    book.retract(withdrawn.id, reason="wrong week", available_at=day(3, 4), basis="source_supported")
    book.append([prediction(model, day(0), day(-1), value=value) for model, value in (("low", 11), ("high", 19))])


def lags(row):
    return [value for name, value in row.items() if name.removeprefix("lag_").isdigit()]


@pytest.mark.usefixtures("revised")
def test_the_triangle_has_each_value_as_it_stood(book, db):
    rows = revisions(book.view()).rows()
    assert list(map(lags, rows)) == [[10, 10, 16, 20], [30, 27, 27, None], [5, None, None, None], [0, None, None, None]]
    assert [(row["first"], row["latest"], row["revisions"], row["last_revised_lag"]) for row in rows] == [
        (10, 20, 2, 3),
        (30, 27, 1, 1),
        (5, None, 1, 1),
        (0, 0, 0, None),
    ]
    assert (rows[0]["lag_unit"], rows[2]["state"]) == ("week", "withdrawn")
    assert list(map(lags, revisions(book.view(day(2))).rows())) == [[10, 10], [30, None]]
    assert lags(revisions(book.view(), where={"week": day(1)}).rows()[0]) == [30, 27, 27]
    assert run_rows("revisions", db) == rows
    assert "completeness" in run("revisions", db).stdout


@pytest.mark.usefixtures("revised")
def test_the_summary_leaves_out_what_has_had_no_time_to_change(book):
    first, second, third = revisions(book.view(), summary=True)
    assert (first.n, first.share_revised_later, first.mean_revision, first.mean_absolute_revision) == (2, 1, 3.5, 6.5)
    assert first.completeness == pytest.approx(40 / 47)
    assert (second.n, second.share_revised_later, third.n, third.median_relative_revision) == (
        2,
        0.5,
        1,
        pytest.approx(0.2),
    )
    with pytest.raises(BadUsage, match="`baseline` does not apply to `summary`"):
        revisions(book.view(), summary=True, baseline="low")


def test_lags_of_months_and_of_cases_with_no_date(book):
    months = [(1, "2026-01-01", "2026-02-01"), (2, "2026-01-01", "2026-03-01"), (3, "2026-02-01", "2026-03-01")]
    named = [(1, "w1", day(0)), (2, "w1", day(9)), (3, "w2", day(1))]
    book.append([outcome(*line) for line in months] + [outcome(*line, task="named") for line in named], vintages=True)
    assert [(row["lag_unit"], lags(row)) for row in revisions(book.view()).rows()] == [
        ("month", [None, 1, 2]),
        ("month", [None, 3, None]),
        ("release", [1, 1, 2]),
        ("release", [3, 3, None]),
    ]


@pytest.mark.usefixtures("revised")
def test_ranks_under_first_and_latest_outcomes(book):
    def ranks(view):
        return [(row.model, row.rank_first, row.rank_latest, row.value_first) for row in revisions(view, ranks=True)]

    assert ranks(book.view()) == [("high", 2, 1, 9), ("low", 1, 2, 1)]
    book.append(outcome(99, day(0), day(30), type="oracle"))
    assert ranks(book.view(day(1))) == [("low", 1, 1, 1), ("high", 2, 2, 9)]


def test_a_test_that_the_difference_does_not_bear_out_is_flagged(book):
    """One model always errs half as much as the other, in a season with a sharp peak."""
    generator = np.random.default_rng(1)
    for week in range(20):
        size, case = 1 + 1000 * np.exp(-abs(week - 10)), {"week": day(week)}
        book.append(outcome(0, case=case))
        for model, factor in {"base": 1, "half": 0.5}.items():
            book.append(prediction(model, case=case, value=float(size * factor * generator.uniform(0.99, 1.01))))
    found = compare(book.view(), ref="base")
    assert (found[0].p_raw < 0.05, found[0].upper > 0, found[0].flags) == (True, True, "intervals_disagree")
    assert "p-values test the ratio" in found.notes[-1]


def test_score_and_the_leaderboard_agree_against_a_perfect_baseline(book):
    book.append([outcome(0), *(prediction(model, value=error) for model, error in {"base": 0, "a": 1, "b": 2}.items())])
    for read in (score, leaderboard):
        rows = [(row.model, row.rank, row.relative_skill) for row in read(book.view(), baseline="base")]
        assert rows == [("base", 1, 1), ("a", 2, np.inf), ("b", 3, np.inf)]


def test_a_share_may_start_with_its_point(book, errors):
    rows = run_rows("score", book.path, "--min-share", ".5")
    assert {row["model"] for row in rows} == set(ERRORS)
    assert len(score(book.view(), min_share=np.float32(0.5))) == len(ERRORS)
