"""The operators of `where`, on each path that applies them."""

import operator
import random

import pytest

import ledger
from ledger import BadUsage
from ledger.asof import clauses_of, conditions_of, parse_where
from tests.support import outcome, prediction, run, run_rows
from tests.web.servers import reading

PLACES = ["01", "06", "10", "9", "US", "a,b"]


@pytest.fixture
def view(book):
    for at, place in enumerate(PLACES):
        case = {"location": place, "day": f"2026-01-{at + 8:02}"}
        book.append(outcome(at * 2.5, at=f"2026-02-0{at + 1}T12:00:00Z") | {"case": case})
        book.append([prediction(model, value=1, at="2026-01-01") | {"case": case} for model in ("UM-a", "UM-b", "x")])
    return book.view()


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        (["location>=6"], ["06", "10", "9"]),
        (["location > 6", "location<=9"], ["9"]),
        (["location<10", "location!=01,9"], ["06"]),
        (["location=01,US,10", "location>1"], ["10"]),
        (["location!=a,b", "location!~0*,*0"], ["9", "US"]),
        (["location~0*,U*"], ["01", "06", "US"]),
        (["location~0."], []),
        (["location = 06"], ["06"]),
        (["location=06, 01"], ["01", "06"]),
        (["value>=10"], ["US", "a,b"]),
        (["value!=0,2.50", "value<7.5"], ["10"]),
        (["label!="], []),
        (["label!=x", "day>2026-01-11"], ["US", "a,b"]),
        (["day<2026/01/10"], ["01", "06"]),
        (["available_at<=2026-02-02"], ["01", "06"]),
        (["available_at>2026-02-04", "available_at<2026-02-06"], ["US"]),
        (["available_at>=2026-02-06T07:00:00-05:00"], ["a,b"]),
        (["location=01", "location=06", "location>0"], []),
    ],
)
def test_rows_columns_and_urls_agree(view, db, clauses, expected):
    conditions = parse_where(clauses)
    flags = [f"--where={clause}" for clause in clauses]
    assert [row["location"] for row in run_rows("state", db, "outcome", *flags)] == expected
    assert view.timeline("outcome").current(["location"], conditions)["location"].to_list() == expected
    again = parse_where(clauses_of(conditions))
    assert [row["location"] for row in view.state("outcome", again).rows()] == expected


def test_a_score_takes_them_through_every_interface(view, db):
    rows = ledger.score(view, where={"model~": "UM-*", "location>=": 6, "location!=": "9"}).rows()
    assert [(row["model"], row["n"]) for row in rows] == [("UM-a", 2), ("UM-b", 2)]
    clauses = ["model~UM-*", "location>=6", "location!=9", "output_type!=pmf"]
    assert run_rows("score", db, *(f"--where={clause}" for clause in clauses)) == rows
    with reading(db) as client:
        assert client.get("/api/v1/score", params={"where": clauses}).json()["rows"] == rows


def test_an_order_is_that_of_the_numbers():
    rng = random.Random(3)
    orders = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
    for _ in range(300):
        value, bound, sign = rng.randint(-12, 120), rng.randint(-12, 120) / 2, rng.choice(list(orders))
        wanted = conditions_of({f"n{sign}": bound})["n"]
        assert (value in wanted) == (str(value) in wanted) == orders[sign](value, bound)
        assert None not in wanted


@pytest.mark.parametrize(
    ("clause", "cause"),
    [
        ("value>1,247", "a number has no commas"),
        ("value>", "takes one value"),
        ("value>high", "holds numbers"),
        ("day>2026-02-30", "not a time"),
        ("available_at>2026-02-01T10:00", "no time zone"),
        ("value<>3", "The other operators"),
        ("value", "write FIELD=VALUE"),
        ("locaton>3", "Did you mean 'location'"),
    ],
)
def test_a_condition_that_cannot_be_meant_is_refused(view, db, clause, cause):
    assert cause in run("state", db, "outcome", "--where", clause, status=2).stderr
    with pytest.raises(BadUsage, match=cause):
        view.timeline("outcome").current(where=parse_where([clause]))


@pytest.mark.parametrize("command", [["state", "outcome"], ["score"], ["log"], ["inventory"], ["audit"]])
def test_a_filter_that_matches_nothing_names_the_nearest_values(view, db, command):
    note = "Nothing matches location=6. The nearest values: '06', '9', '10'"
    assert note in run(command[0], db, *command[1:], "--where", "location=6").stderr
    assert "nearest" not in run(command[0], db, *command[1:], "--where", "location=06").stderr
    with reading(db) as client:
        asked = {"where": "location=6"} | ({"type": "outcome"} if command[0] == "state" else {})
        assert note in client.get(f"/api/v1/{command[0]}", params=asked).json()["notes"]


def test_the_nearest_values_come_from_the_view_or_else_from_the_answer(view):
    assert view.at("2026-02-01").state("outcome", location="6").notes == [
        "Nothing matches location=6. The nearest values: '01'"
    ]
    assert "values: 'UM-a', 'UM-b'" in ledger.score(view, where={"model": "um-a"}).notes[-1]
    assert "values: '10', '9'" in ledger.score(view, where={"location>": 50}).notes[-1]
    assert "values: 'one'" in ledger.sql(view, query="select 'one' as word", where={"word": "One"}).notes[-1]
