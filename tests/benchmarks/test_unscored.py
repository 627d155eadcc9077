"""Runs that left items unscored, values with no items, and metrics of unknown direction."""

import random
from itertools import product
from statistics import fmean

import pytest

from ledger import BadUsage, Refused, import_files, review
from ledger.benchmarks import Items, compare, leaderboard, record_contrasts, record_result, set_direction
from ledger.benchmarks.known_metrics import known_direction
from tests.benchmarks.support import exported, result, scored, suite
from tests.support import real_clock, run


def partial(book, model, scores, metric="acc", **fields):
    items = {at: score for at, score in enumerate(scores) if score is not None}
    return record_result(book, model=model, task="t", metric=metric, items=items, n_selected=len(scores), **fields)


def verdict(book):
    [row] = record_contrasts(book, ref="a")
    review(book, row.id, accept=True, actor="r", artifact=b"read")
    return compare(book.view(), ref="a")[0].verdict


@real_clock
def test_a_value_has_its_interval_its_count_and_the_range_that_the_rest_allow(book, db, clock):
    partial(book, "a", [1, 1, 1, 0, None, None])
    [row] = leaderboard(book.view())
    assert (row.value, row.n_scored, row.n_unscored, row.value_low, row.value_high) == (0.75, 4, 2, 0.5, 5 / 6)
    assert row.lower < 0.75 < row.upper
    assert "4 of 6 scored: 0.5 to 0.8333" in run("leaderboard", db).stdout


def test_scores_with_no_known_bounds_have_no_range(book):
    partial(book, "a", [3.5, 0.2, None], metric="latency")
    partial(book, "b", [3.5, 0.2, None], metric="latency", bounds=(0, 10))
    ranges = [(row.n_unscored, row.value_low, row.value_high) for row in leaderboard(book.view())]
    assert ranges == [(1, None, None), (1, pytest.approx(3.7 / 3), pytest.approx(13.7 / 3))]
    assert [(row.n, row.delta_low) for row in compare(book.view())] == [(2, None)]


def test_a_contrasts_range_is_that_of_every_way_to_fill_the_gaps(book):
    rng = random.Random(5)
    for trial in range(25):
        sides = [[1, *(rng.choice([0, 0.5, 1, None]) for _ in range(5))] for _ in "ab"]
        for model, scores in zip("ab", sides, strict=True):
            partial(book, f"{model}{trial}", scores)
        fillings = [product(*([0, 1] if score is None else [score] for score in side)) for side in sides]
        deltas = [fmean(b) - fmean(a) for a, b in product(*fillings)]
        [row] = compare(book.view(), ref=f"a{trial}", models=[f"b{trial}"])
        ends = (row.delta_low, row.delta_high) if len(deltas) > 1 else (row.delta, row.delta)
        assert ends == pytest.approx((min(deltas), max(deltas)))


@pytest.mark.parametrize(("unscored", "expected"), [(0, "better"), (2, "better"), (10, "inconclusive")])
def test_a_verdict_must_hold_at_both_ends(book, unscored, expected):
    partial(book, "a", [0] * 14 + [1] * 26)
    partial(book, "b", [1] * (40 - unscored) + [None] * unscored)
    assert compare(book.view(), ref="a")[0].p_holm < 0.001
    assert verdict(book) == expected


def test_unscored_items_keep_their_clusters(book):
    for model, count in (("a", 6), ("b", 5)):
        items = Items(list("uvwxyz")[:count], [float(model == "b")] * count, clusters=list("ppqqrr")[:count])
        record_result(book, model=model, task="t", metric="acc", items=items, n_selected=6)
    [row] = compare(book.view(), ref="a")
    assert (row.delta, row.delta_low, row.delta_high, row.p_worst) == (1, pytest.approx(5 / 6), 1, 0.25)


def test_an_empty_score_in_a_table_is_an_unscored_item(book, tmp_path):
    (tmp_path / "s.csv").write_text("model,task,item,score\nm,t,1,1\nm,t,2,\nm,t,3,0\nm,t,4,0\n")
    import_files(book, tmp_path / "s.csv")
    [row] = leaderboard(book.view())
    assert (row.value_low, row.value_high, row.lower is None) == (0.25, 0.5, False)


def test_a_reported_standard_error_gives_a_labelled_interval(book):
    book.append([result(0.5, "a", stderr=0.1), result(0.99, "b", stderr=0.02), result(0.3, "c")])
    rows = [(row.lower, row.upper, row.flags) for row in leaderboard(book.view())]
    assert rows == [
        (pytest.approx(0.9508, abs=1e-4), 1, "from_stderr"),
        (pytest.approx(0.304, abs=1e-4), pytest.approx(0.696, abs=1e-4), "from_stderr"),
        (None, None, None),
    ]


@pytest.mark.parametrize(
    ("direction", "names"),
    [
        (True, "acc acc_norm exact_match pass@1 rougeL ndcg_at_10 f1 mc2 score mean,f1 accuracy,choice"),
        (False, "word_perplexity bits_per_byte ppl eval_loss wer likelihood_difference pct_stereotype"),
        (None, "toxicity toxicity_score mean mean,dicty/toxicity accuracy_drop attack_success_rate error_recall bias"),
    ],
)
def test_only_a_known_name_has_a_direction(direction, names):
    assert {name: known_direction(*name.split(",")) for name in names.split()} == dict.fromkeys(
        names.split(), direction
    )


def test_an_unknown_direction_ranks_nothing_until_the_user_gives_one(book):
    book.append(suite())
    for model, right in (("a", 20), ("b", 38), ("c", 2)):
        scored(book, model, right, metric="toxicity")
    before = book.view()
    assert [row.model for row in leaderboard(before)] == ["a", "b", "c"]
    assert "ledger direction" in leaderboard(before).notes[0]
    [row] = record_contrasts(book, ref="a", models=["b"])
    review(book, row.id, accept=True, actor="r", artifact=b"read")
    assert [(one["verdict"], one["higher_is_better"]) for one in book.view().state("contrast").rows()] == [
        ("withheld", None)
    ]
    with pytest.raises(Refused, match="the direction of toxicity"):
        exported(book)
    for better, order, said in (("lower", "cab", "worse"), ("higher", "bac", "better")):
        set_direction(book, "toxicity", better)
        assert "".join(row.model for row in leaderboard(book.view())) == order
        assert compare(book.view(), ref="a", models=["b"])[0].verdict == said
    assert leaderboard(before)[0].higher_is_better is None
    with pytest.raises(BadUsage, match="Did you mean 'toxicity'"):
        set_direction(book, "toxicty", "lower")


def test_a_result_whose_direction_was_once_guessed_is_not_stored_again(book):
    book.append(result(0.5, metric="toxicity", higher_is_better=True))
    assert not book.append(result(0.5, metric="toxicity")).new
