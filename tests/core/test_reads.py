import shutil
import sqlite3
from contextlib import closing

import pytest

from ledger import BadUsage, Ledger, Refused, diff, lineage, log, replay, sql, verify
from ledger.asof import lookup
from ledger.projections import catch_up
from tests.support import outcome, prediction


@pytest.fixture
def revised(book):
    book.append(
        [outcome(6, id="o1", at="2026-02-18"), outcome(426, id="o2", at="2026-02-25", revises="o1", reason="late")]
    )
    return book


def test_a_view_is_pinned_and_its_receipt_reproduces_it(revised):
    view = revised.view()
    rows = view.state("outcome").rows()
    revised.correct("o2", value=437, reason="final")
    again = revised.view(known_at=view.receipt.position)
    assert view.state("outcome").rows() == again.state("outcome").rows() == rows
    assert again.receipt.head == view.receipt.head != revised.view().receipt.head


def test_weak_clocks_are_reported_unasked(book):
    book.append(outcome(1, available_at="2026-01-01", basis="assumed", origin="historical_replay"))
    held_back = book.view("2026-02-01").state("outcome")
    assert not held_back
    assert held_back.notes[0].endswith("--trust assumed,historical_replay")
    widened = book.view("2026-02-01", trust="assumed,historical_replay")
    assert len(widened.state("outcome")) == 1
    assert widened.receipt.meaning.startswith("development analysis")


def test_explain_gives_each_reason(revised):
    window = {"type": "window", "model": "m", "task": "flu", "start": "2026-01-01", "value": 1}
    clock = {"available_at": "2026-01-01", "basis": "observed"}
    revised.append(
        [
            window | clock | {"metric": "open", "end": "2026-03-01"},
            window | clock | {"metric": "waits", "end": "2026-01-07", "depends_on": ["o2"]},
            window | clock | {"metric": "weak", "end": "2026-01-07", "basis": "unknown"},
        ]
    )
    rows = revised.view("2026-02-20").state("window", explain=True).rows()
    assert [row["status"] for row in rows] == ["period_not_ended", "constituent_not_admitted", "weak_clock"]


def test_a_label_never_hides_a_column(book):
    book.append(outcome(1, id="o1") | {"case": {"id": "US", "value": "v", "_fact": "f"}})
    state = book.view().state("outcome", {"case.id": "US"})
    for row in (
        state.rows()[0],
        state.to_polars().row(0, named=True),
        book.view().state("outcome").to_polars().row(0, named=True),
    ):
        assert [row[name] for name in ("id", "case.id", "value", "case.value", "case._fact")] == [
            "o1",
            "US",
            1,
            "v",
            "f",
        ]


def test_an_unknown_field_is_an_error_and_not_an_empty_answer(revised):
    with pytest.raises(BadUsage, match="Did you mean 'week'"):
        revised.view().state("outcome", weeks="w1")


@pytest.mark.parametrize("most_seeks", [2, 200])
def test_lookups_find_keys_of_every_shape(book, monkeypatch, most_seeks):
    monkeypatch.setattr(lookup, "_MOST_SEEKS", most_seeks)
    monkeypatch.setattr(lookup, "_PAGE", 3)
    book.append(
        prediction(f"m{model}", f"é{week}", value=1, dims={"horizon": str(week)} if model % 2 else {})
        for model in range(12)
        for week in range(3)
    )
    book.append(
        [
            {"type": "x-note", "key": "plain"},
            {"type": "x-note", "key": {"a": "plain"}},
            {"type": "x-notes", "key": "plain"},
        ]
    )
    view = book.view()
    counts = [
        len(view.state("prediction", where))
        for where in ({"week": "é1"}, {"horizon": [0, 2]}, {"horizon": None}, {"model": "m1"})
    ]
    assert counts == [12, 12, 18, 3]
    assert [len(view.state("x-note", where)) for where in ({}, {"key": "plain"}, {"a": "plain"})] == [2, 1, 1]


def test_a_predictions_vector_becomes_two_lists(book):
    book.append([prediction(quantiles={"0.25": 1, "0.75": 3}), prediction("m2", intervals={"0.5": [1, 3]})])
    frame = book.view().state("prediction").to_polars()
    assert frame.select("output_type_ids", "output_values").rows() == [(["0.25", "0.75"], [1.0, 3.0])] * 2


def test_diff_on_both_axes(revised):
    revised.append(outcome(1, "w2", "2026-02-19"))
    revised.retract("o2", reason="withdrawn", available_at="2026-03-01", basis="observed")
    view = revised.view()

    def changes(*moments):
        return [
            (row["change"], row["week"], row["old_value"], row["new_value"])
            for row in diff(view, "outcome", *moments).rows()
        ]

    assert changes("2026-02-18", "2026-02-25") == [("changed", "w1", 6, 426), ("added", "w2", None, 1)]
    assert changes("2026-02-25", "2026-03-01") == [("withdrawn", "w1", 426, None)]
    assert changes(3, 4) == [("added", "w2", None, 1)]


def test_a_net_change_gives_the_reason_of_each_step(revised):
    revised.correct("o2", id="o3", value=437, reason="final")
    revised.retract("o3", void=True, reason="a slip")

    def reasons(*moments):
        return [row["reason"] for row in diff(revised.view(), "outcome", *moments).rows()]

    assert reasons(3, 4) == ["final"]
    assert reasons("2026-02-18", "2026-02-25") == ["late"]
    assert reasons(1, 4) == ["in 3 steps: late; final"]
    assert reasons(4, 5) == ["a slip"]
    assert reasons(4, 3) == [None]


def test_lineage_follows_dependants_all_the_way(revised):
    revised.append([outcome(1, "w2", id="near", depends_on=["o1"]), outcome(1, "w3", id="far", depends_on=["near"])])
    first, second = lineage(revised.view(), "o2")
    assert [(relative.id, relative.via) for relative in first.dependants] == [("near", "o1"), ("far", "near")]
    assert (first.status, second.status, second.changes, second.reason) == (
        "replaced",
        "current",
        {"value": (6, 426)},
        "late",
    )


def test_lineage_withholds_later_knowledge(revised):
    revised.append(outcome(1, "w2", depends_on=["o1"]))
    first, second = lineage(revised.view("2026-02-20"), "o2")
    assert (first.status, first.dependants) == ("current", [])
    assert (second.status, second.changes, second.reason, second.record) == ("not_yet_available", {}, None, None)


def test_replay_gives_every_event_typed(revised):
    revised.append(prediction(week=str(week), value=1) for week in range(300))
    events = list(replay(revised.view(), after=1))
    assert [event.position for event in events] == list(range(2, 304))
    assert (events[1].record.value, events[-1].record.case) == (426, {"week": "299"})


def test_the_log_leaks_nothing_past_as_of(revised):
    assert [entry.operation for entry in log(revised.view())] == ["create", "record", "correct"]
    assert [entry.id for entry in log(revised.view("2026-02-20"))] == ["o1"]
    assert [entry.id for entry in log(revised.view(), after=2, where={"week": "w1"})] == ["o2"]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM versions",
        "DROP TRIGGER events_no_update",
        "ATTACH ':memory:' AS x",
        "PRAGMA user_version = 9",
        "COMMIT",
    ],
)
def test_sql_only_reads(revised, query):
    with pytest.raises(Refused, match="only reading"):
        sql(revised.view(), query)
    assert verify(revised).ok


def test_the_files_own_views_work_from_any_connection(revised, db):
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("SELECT id, value FROM outcomes").fetchall() == [("o2", 426)]


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize(
    "damage", ["DROP TABLE facts", "DROP TABLE projections", "UPDATE projections SET layout = 0", "SELECT 1"]
)
def test_projections_catch_up_by_themselves(revised, db, tmp_path, monkeypatch, damage, read_only):
    monkeypatch.setattr(catch_up, "FEWEST_IN_SEGMENT", 1)
    copy = shutil.copy(db, tmp_path / "copy.db")
    with closing(sqlite3.connect(copy, isolation_level=None)) as connection:
        connection.execute(damage)
    copy.chmod(0o444 if read_only else 0o644)
    stored = copy.read_bytes()
    with Ledger(copy) as book:
        assert book.view().state("outcome").to_polars()["value"].to_list() == [426]
        assert [row["value"] for row in sql(book.view("2026-02-20"), "SELECT value FROM outcomes")] == [6]
        assert verify(book).ok
    assert (copy.read_bytes() == stored) == read_only
