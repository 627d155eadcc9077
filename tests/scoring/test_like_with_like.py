import pytest

from ledger import BadUsage, score
from ledger.scoring.rankings import RankingScope, passes_between, ranking
from tests.support import outcome, prediction

THREE = {0.25: 90, 0.5: 95, 0.75: 110}
REQUIRED = {"type": "task", "task": "flu", "quantile_levels": list(THREE)}


def by_model(view, *names, **options):
    return {row["model"]: tuple(row[name] for name in names) for row in score(view, **options).rows()}


def places(view, output_type, baseline=None):
    return ranking(view, RankingScope("flu", output_type, {"task": ["flu"]}, baseline, None))


@pytest.fixture
def three_sets(book):
    book.append([outcome(100), prediction("base", quantiles=THREE), prediction("median", quantiles={0.5: 100})])
    book.append(prediction("more", quantiles={0.975: 130, 0.025: 70} | THREE))
    return book


def test_wis_is_on_the_required_levels(three_sets):
    three_sets.append(REQUIRED)
    found = by_model(three_sets.view(), "wis", "rank", "coverage_95", "missing_levels", baseline="base")
    assert found == {"base": (5, 1, None, 0), "more": (5, 1, 1, 0), "median": (None, None, None, 1)}
    assert by_model(three_sets.view(), "n", "missing_levels", where={"model": "median"}) == {"median": (0, 1)}


def test_required_levels_that_nobody_gives_do_not_empty_the_table(three_sets):
    three_sets.append(REQUIRED | {"quantile_levels": [0.1, 0.5, 0.9]})
    assert by_model(three_sets.view(), "n", "rank", baseline="base") == {
        "base": (1, 1),
        "more": (1, None),
        "median": (1, None),
    }


def test_undeclared_sets_of_levels_are_ranked_apart(three_sets):
    backwards = {"0.750": 120, "0.5": 95, "0.25": 80}
    three_sets.append([prediction("wide", quantiles=backwards), prediction("wide", "w2", state="failed")])
    view = three_sets.view()
    assert [(row.model, row.levels, row.failed, row.rank) for row in score(view, baseline="base")] == [
        ("base", "0.25,0.5,0.75", 0, 1),
        ("wide", "0.25,0.5,0.75", 1, 2),
        ("more", "0.025,0.25,0.5,0.75,0.975", 0, None),
        ("median", "0.5", 0, None),
    ]
    assert list(places(view, "quantile").ranked) == list(places(view, "quantile", "base").ranked) == ["base", "wide"]


@pytest.mark.parametrize("field", ["scenario_id", "policy"])
def test_scenarios_are_never_pooled(book, field):
    book.append([outcome(0), {"type": "task", "task": "flu", "scenario_fields": ["policy"]}])
    errors = {("a", "A"): 1, ("b", "A"): 2, ("a", "B"): 90, ("b", "B"): 30}
    book.append(prediction(model, value=error, dims={field: name}) for (model, name), error in errors.items())
    rows = score(book.view(), baseline="b").rows()
    assert [(row[field], row["model"], row["rank"]) for row in rows] == [
        ("A", "a", 1),
        ("A", "b", 2),
        ("B", "b", 1),
        ("B", "a", 2),
    ]
    before = places(book.view(), "point")
    assert [place.rank for place in before.places] == [1, 2, 1, 2]
    assert passes_between(before, before) == []


def test_relative_skill_needs_a_chain_of_shared_cases(book):
    answers = {"base": {"w1": 2}, "link": {"w1": 1, "w2": 4}, "far": {"w2": 8}, "x": {"w3": 1}, "y": {"w3": 3}}
    book.append(outcome(0, week) for week in ("w1", "w2", "w3"))
    book.append(prediction(model, week, value=value) for model in answers for week, value in answers[model].items())
    found = by_model(book.view(), "relative_skill", "rank", baseline="base")
    assert found["far"] == (pytest.approx(1), 2)
    assert found["link"] == (pytest.approx(0.25 ** (1 / 3) / 2**0.5), 1)
    assert list(found.items())[-2:] == [("x", (None, None)), ("y", (None, None))]
    for model in answers:
        alone = by_model(book.view(), "relative_skill", "rank", baseline="base", where={"model": model})
        assert alone == {model: found[model]}


@pytest.mark.parametrize(
    ("observed", "good", "base", "metric", "skill"),
    [
        ({"value": 0}, {"value": 1}, {"value": 4}, "mae", 1 / 4),
        ({"value": 0}, {"value": 1, "output_type": "mean"}, {"value": 4, "output_type": "mean"}, "mse", 1 / 16),
        ({"value": 0}, {"samples": [1, 1]}, {"samples": [2, 2, 2]}, "crps", 1 / 2),
        ({"value": 0}, {"cdf": {1: 0.75}}, {"cdf": {1: 0.5}}, "rps", 1 / 4),
        ({"label": "a"}, {"probabilities": {"a": 0.5, "b": 0.5}}, {"probabilities": {"b": 1}}, "brier", 1 / 4),
    ],
)
def test_every_primary_score_has_relative_skill(book, observed, good, base, metric, skill):
    book.append([outcome(None) | observed, prediction("good", **good), prediction("base", **base)])
    best = score(book.view(), baseline="base")[0]
    assert (best.model, best.metric, best.relative_skill, best.relative_wis) == (
        "good",
        metric,
        pytest.approx(skill),
        None,
    )


def test_an_infinite_log_score_leaves_the_others_comparable(book):
    chances = {"base": 0.25, "good": 0.5, "sure": 0}
    book.append(outcome(None, label="a"))
    book.append(prediction(model, probabilities={"a": p, "b": 1 - p}) for model, p in chances.items())
    rows = score(book.view(), baseline="base", rank_by="log_score")
    assert [row.relative_skill for row in rows] == pytest.approx([0.5, 1, float("inf")])


def test_rps_follows_the_tasks_order_and_not_the_files(book):
    book.append([{"type": "task", "task": "flu", "categories": ["low", "mid", "high"]}, outcome(None, label="low")])
    book.append(prediction("near", probabilities={"mid": 0.8, "high": 0, "low": 0.2}))
    book.append(prediction("far", probabilities={"high": 0.8, "low": 0.2}))
    book.append(prediction("odd", probabilities={"low": 0.9, "other": 0.1}))
    found = score(book.view(), baseline="near")
    assert [(row.model, row.rank) for row in found] == [("near", 1), ("far", 2), ("odd", None)]
    assert [row.rps for row in found] == [pytest.approx(0.64), pytest.approx(1.28), None]
    assert "1 prediction of odd" in found.notes[0]


@pytest.fixture
def season(book):
    """`all` enters ten rounds, `old` the first six and `base` the last two. Each error is its round's number."""
    entered = {"all": range(1, 11), "old": range(1, 7), "base": (9, 10)}
    book.append(outcome(0, f"w{week}", "2026-12-01") for week in range(1, 11))
    book.append(
        prediction(model, f"w{week}", f"2026-01-{week:02}", value=week) for model in entered for week in entered[model]
    )
    return book


def test_the_last_rounds_are_the_same_for_every_model(season):
    assert by_model(season.view(), "n", "mae", last_rounds=5) == {"old": (1, 6), "all": (5, 8), "base": (2, 9.5)}
    assert by_model(season.view(), "n", last_rounds=5, where={"model": "old"}) == {"old": (1,)}
    assert by_model(season.view("2026-01-04"), "pending", last_rounds=3) == {"all": (3,), "old": (3,)}


def test_a_least_share_spares_the_baseline_and_ignores_grouping(season):
    view = season.view()
    assert by_model(view, min_share=0.6).keys() == {"all", "old"}
    assert by_model(view, min_share=0.61, baseline="base", by="week").keys() == {"all", "base"}
    assert by_model(view, min_share=1, last_rounds=2).keys() == {"all", "base"}
    assert "70% of its 10 cases: base (2), old (6)" in score(view, min_share=0.7).notes[0]
    for wrong in ({"min_share": 75}, {"last_rounds": 0}):
        with pytest.raises(BadUsage, match=next(iter(wrong))):
            score(view, **wrong)
