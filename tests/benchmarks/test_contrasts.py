import pytest

from ledger import Refused, review
from ledger.benchmarks import Items, amend_items, compare, record_contrasts, record_result
from ledger.benchmarks.comparison.verdicts import stale_contrasts
from tests.benchmarks.support import scored
from tests.support import run, run_rows


def column(book, name):
    return [row[name] for row in book.view().state("contrast").rows()]


def accept(book, contrasts):
    review(book, [one.id for one in contrasts], accept=True, actor="r", artifact=b"fine")


def family(*models):
    members = [{"model": model, "model_ref": "ref", "task": "t", "metric": "acc"} for model in models]
    return {"type": "family", "family": "main", "members": members}


@pytest.fixture
def three(book):
    return [scored(book, model, right) for model, right in (("ref", 20), ("good", 30), ("near", 21))]


def test_items_pair_by_identity_and_content(book):
    record_result(book, model="a", task="t", metric="acc", items=Items(list("xyz"), [1, 0, 1], hashes=list("123")))
    record_result(book, model="b", task="t", metric="acc", items=Items(list("wzyx"), [1, 0, 0, 1], hashes=list("0921")))
    [found] = compare(book.view(), ref="a")
    assert (found.delta, found.n, found.flags) == (0, 2, "zero_width,small_sample,content_differs:1,unpaired:1")


def test_other_shots_and_synthetic_data_are_not_compared(book):
    scored(book, "a", 10, shots=0)
    scored(book, "b", 20, shots=5)
    scored(book, "c", 20, shots=0, kind="synthetic")
    assert not compare(book.view())


def test_a_reference_with_several_revisions_must_be_named(book):
    scored(book, "m", 10, revision="step1")
    scored(book, "m", 20, revision="step10")
    with pytest.raises(Refused, match="m@step1, m@step10"):
        compare(book.view(), ref="m")
    assert [one.delta for one in compare(book.view(), ref="m@step1")] == [0.25]


def test_it_only_prints(three, db):
    run("compare", db)
    run("compare", db, "--record", "--dry-run")
    run("compare", db, "--record", "--as-of", "2026-12-02", status=2)
    assert run_rows("state", db, "contrast") == []
    assert len(run_rows("compare", db, "--ref", "ref", "--model", "good", "near")) == 2


def test_verdicts_wait_for_a_review_and_go_when_a_result_changes(three, book):
    contrasts = record_contrasts(book, ref="ref")
    assert column(book, "verdict") == ["withheld"] * 2
    with pytest.raises(Refused, match="--artifact"):
        review(book, contrasts[0].id, accept=True, actor="r")
    accept(book, contrasts)
    assert column(book, "verdict") == ["better", "inconclusive"]
    assert [one.id for one in record_contrasts(book, ref="ref")] == [one.id for one in contrasts]
    [amendment] = amend_items(book, id=three[1].id, drop=["25"], code="c", reason="r")
    assert (column(book, "verdict"), column(book, "stale")) == (["withheld", "inconclusive"], [True, False])
    figures = {one.figure: (one.before, one.after, one.positions) for one in stale_contrasts(book.view())}
    assert figures["delta"] == (0.25, 9 / 39, (amendment.position,))
    assert figures["verdict"][:2] == ("better", "withheld")
    record_contrasts(book, ref="ref")
    assert (column(book, "review"), column(book, "stale")) == (["pending", "accepted"], [False, False])
    review(book, contrasts[1].id, accept=False, actor="r", artifact=b"no")
    assert column(book, "verdict") == ["withheld"] * 2


def test_the_direction_decides_what_is_better(book):
    scored(book, "ref", 20, metric="error")
    scored(book, "m", 30, metric="error")
    accept(book, record_contrasts(book, ref="ref"))
    assert column(book, "verdict") == ["worse"]


def test_recording_one_by_one_does_not_evade_holm(three, book):
    record_contrasts(book, ref="ref", models="good")
    record_contrasts(book, ref="ref", models="near", protocol="fullB")
    record_contrasts(book, ref="good", models="ref")
    assert (column(book, "family_size"), column(book, "p_holm")) == ([2] * 3, [4 / 2**10, 1, 4 / 2**10])


def test_a_declared_member_counts_though_it_cannot_be_computed(three, book):
    declared = book.append(family("good", "near", "absent"))
    found = record_contrasts(book, family="main")
    assert [(one.p_holm, one.family_size) for one in found] == [(6 / 2**10, 3), (1, 3), (None, 3)]
    assert column(book, "family_size") == [3, 3]
    with pytest.raises(Refused, match="evade"):
        book.correct(declared.id, members=family("good")["members"], reason="smaller")


def test_a_family_declared_afterwards_shrinks_nothing(three, book):
    record_contrasts(book)
    book.append(family("good"))
    assert [one.family_size for one in record_contrasts(book, family="main")] == [3]
