"""The best, and those that cannot be told from it. All figures are synthetic."""

import math

import numpy as np
import pytest

from ledger.benchmarks import compare, leaderboard, record_result
from ledger.benchmarks.standings import best
from tests.benchmarks.support import result, scored


def standing(book):
    return {row.model: (row.rank, row.against_best) for row in leaderboard(book.view())}


def test_items_pair_where_intervals_overlap_and_holm_counts_every_pair(book):
    for model, right in [("a", 30), ("b", 23), ("c", 24), ("d", 30)]:
        scored(book, model, right)
    rows = {row.model: row for row in leaderboard(book.view())}
    raw = {row.model: row.p_raw for row in compare(book.view(), ref="a")}
    assert raw["b"] == 2 / 2**7
    # Over only the three contrasts with the best, b would have been behind.
    assert (rows["b"].p_best, rows["c"].p_best) == (6 * raw["b"], 5 * raw["c"])
    scored(book, "e", 20)
    assert standing(book) == {
        "a": (1, "best"),
        "d": (1, "best"),
        "c": (3, "tied"),
        "b": (4, "tied"),
        "e": (5, "behind"),
    }
    assert rows["b"].upper > rows["a"].lower
    assert rows["b"].tested_by == "items"


def test_standard_errors_serve_without_items_and_nothing_is_claimed_without_either(book):
    errors = [result(0.6, "a", stderr=0.03), result(0.55, "b", stderr=0.04), result(0.4, "c", stderr=0.04)]
    book.append([*errors, result(0.1, "d"), result(None, "e", state="failed")])
    expected = {"a": (1, "best"), "b": (2, "tied"), "c": (3, "behind"), "d": (4, "untested"), "e": (None, None)}
    assert standing(book) == expected
    assert leaderboard(book.view())[2].p_best == pytest.approx(6 * math.erfc(4 / math.sqrt(2)))


def test_a_standard_error_from_a_few_items_says_little(book):
    book.append([result(1.0, "a", stderr=0.0, n_scored=5), result(0.4, "b", stderr=0.245, n_scored=5)])
    assert standing(book)["b"] == (2, "tied")


@pytest.mark.parametrize(
    "other", [{"shots": 5}, {"setup": "v2"}, {"limit": 9}, {"unit": "percent"}, {"kind": "synthetic"}]
)
def test_ranks_never_mix_setups(book, other):
    book.append([result(0.5, "a"), result(0.9, "b", **other)])
    assert standing(book) == {"a": (1, None), "b": (1, None)}


def test_lower_can_win_and_an_unknown_direction_ranks_nothing(book):
    book.append([result(value, f"{value}", metric="perplexity") for value in (3, 9)])
    book.append([result(value, f"{value}", metric="mood") for value in (4, 5)])
    assert standing(book) == {"3": (1, "best"), "9": (2, "untested"), "4": (None, None), "5": (None, None)}


def test_unscored_items_that_could_undo_a_lead_leave_a_tie(book):
    scored(book, "a", 40, n_selected=100)
    scored(book, "b", 20, n_selected=100)
    assert standing(book)["b"] == (2, "tied")


def test_equal_models_are_seldom_told_from_the_luckiest(book):
    rng = np.random.default_rng(1)
    draws = [(task, model, rng.normal(0.5, 0.02)) for task in range(200) for model in range(12)]
    book.append([result(value, f"m{model}", task=f"t{task}", stderr=0.02) for task, model, value in draws])
    assert len({row.task for row in leaderboard(book.view()) if row.against_best == "behind"}) <= 10


def test_many_models_cost_one_contrast_each_and_can_still_be_behind(book, monkeypatch):
    rng = np.random.default_rng(2)
    with book.transaction():
        for model in range(36):
            scores = rng.random(80) + (model == 0)
            record_result(book, model=f"m{model}", task="t", metric="acc", items=dict(enumerate(scores.tolist())))
    asked, real = [], best.leads_over
    monkeypatch.setattr(best, "leads_over", lambda pairs: asked.extend(pairs) or real(pairs))
    # 630 pairs need a p-value below the least that 10,000 permutations give.
    assert [row.against_best for row in leaderboard(book.view())] == ["best"] + ["behind"] * 35
    assert len(asked) == 35
