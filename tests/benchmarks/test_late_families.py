"""A family that is declared after its results could have been picked to suit them."""

import pytest

from ledger.benchmarks import compare, declare_suite, record_contrasts
from tests.benchmarks.support import scored


def family(*tasks):
    members = [{"model": "b", "model_ref": "a", "task": task, "metric": "acc"} for task in tasks]
    return {"type": "family", "family": "main", "members": members}


def run(book, **fields):
    """Only x differs much: its p is 1/64, which is significant among two tests and not among four."""
    for task, right in {"x": 27, "y": 21, "z": 21, "w": 26}.items():
        scored(book, "a", 20, task=task, **fields), scored(book, "b", right, task=task, **fields)


def on_x(rows):
    [row] = (row for row in rows if row.task == "x")
    return row.p_holm, row.finding, row.flags


LATE = (4 / 64, "no clear difference", "declared_after_results")


def test_one_declared_first_is_adjusted_by_itself(book):
    book.append(family("x", "y"))
    run(book)
    assert on_x(compare(book.view(), family="main")) == (2 / 64, "better", None)


def test_one_declared_afterwards_gives_what_the_default_does(book):
    run(book)
    before = [row.p_holm for row in compare(book.view(), ref="a")]
    book.append(family("x", "y"))
    assert [row.p_holm for row in compare(book.view(), ref="a")] == before
    assert on_x(record_contrasts(book, family="main")) == on_x(compare(book.view(), family="main")) == LATE
    assert {row["task"]: row["p_holm"] for row in book.view().state("contrast").rows()}["x"] == 4 / 64


@pytest.mark.parametrize("how", ["grown", "declared again", "imported later"])
def test_other_ways_to_be_late(book, how):
    declared = book.append(family("y") if how == "grown" else family("x", "y"))
    if how == "declared again":
        declared = book.retract(declared.id, reason="kept in reserve")
    run(book, **({"started_at": "2020-01-01"} if how == "imported later" else {}))
    if how != "imported later":
        book.correct(declared.id, members=family("x", "y")["members"], reason="now that we know")
    assert on_x(compare(book.view(), family="main")) == LATE


def test_a_member_that_is_a_suite_is_late_if_its_tasks_had_results(book):
    run(book)
    declare_suite(book, "core", ["x:acc", "y:acc"])
    member = {"model": "b", "model_ref": "a", "task": "core", "metric": "weighted_mean"}
    book.append({"type": "family", "family": "main", "members": [member]})
    assert compare(book.view(), ref="a", suite="core")[0].flags == "declared_after_results"
