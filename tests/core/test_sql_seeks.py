"""A query for one id, position or fact gives what a scan would, and reads no other event's body."""

import json

import pytest

from ledger import Ledger, sql
from ledger.projections import sql_views
from tests.support import Clock, outcome


def fill(book, count):
    """Each fact has three versions, which arrive out of order. Half of the ids are brought."""
    records = [
        outcome(day, f"w{n}", f"2026-01-0{day}", **({"id": f"mine-{n}-{day}"} if n % 2 else {}))
        for day in (2, 3, 1)
        for n in range(count)
    ]
    ids = [each.id for each in book.append(records, vintages=True)]
    book.retract(ids[count], reason="a mistake", void=True)
    book.retract(ids[count + 1], reason="withdrawn")
    return ids


@pytest.mark.parametrize("as_of", [None, "2026-01-02"])
@pytest.mark.parametrize("view_name", ["log", "history", "state"])
def test_seeking_gives_the_rows_of_a_scan(book, view_name, as_of):
    ids = fill(book, 3)
    view = book.view(as_of)
    everything = sql(view, f"select * from {view_name}").rows()
    unassigned = f"{ids[0].partition('-')[0]}-3"
    asked = [("id", id) for id in (*ids, unassigned)] + [("fact", n) for n in range(2, 6) if view_name != "log"]
    for column, value in asked:
        found = sql(view, f"select * from {view_name} where {column} = {value!r} order by position").rows()
        assert found == [row for row in everything if row[column] == value]
    for seeks in ("id = 'none'", *(["fact = 0"] * (view_name != "log"))):
        others = sql(view, f"select * from {view_name} where ({seeks}) is not true order by position").rows()
        assert others == sorted(everything, key=lambda row: row["position"])


@pytest.mark.parametrize("condition", ["id = '{assigned}'", "id in ('mine-3-3')", "position = 4", "fact = 4"])
def test_a_larger_ledger_has_no_more_bodies_read(tmp_path, condition):
    def extractions(count):
        with Ledger(tmp_path / f"{count}.db", clock=Clock()) as book:
            query = f"select id from state where {condition.format(assigned=fill(book, count)[count + 2])}"
            paths = []

            def json_extract(document, path):
                paths.append(path)
                found = json.loads(document)
                for name in path.split(".")[1:]:
                    found = found and found.get(name)
                return json.dumps(found) if isinstance(found, dict) else found

            book._file.database.connection.create_function("json_extract", 2, json_extract, deterministic=True)
            sql(book.view(), query)
            return sum(path.startswith("$.record") for path in paths)

    assert extractions(40) == extractions(5)


@pytest.mark.parametrize(
    "query",
    [
        "select count(*) from history h join state s on s.id = h.id",
        "select count(*) from history h, state s where s.id = h.id",
        'select count(*) from outcomes a join outcomes b using ("case")',
        "select (select type from log b where b.position = a.position - 1) from log a where id = 'x' or position > 2",
    ],
)
def test_a_join_grows_no_faster_than_its_rows(tmp_path, query):
    def steps(count):
        with Ledger(tmp_path / f"{count}.db", clock=Clock()) as book:
            fill(book, count)
            connection, taken = book._file.database.connection, []
            for name, select in sql_views.views(query=query, id_prefix=book._file.index.id_prefix).items():
                connection.execute(f"create temp view {name} as {select}")
            connection.set_progress_handler(lambda: taken.append(1), 100)
            connection.execute(query).fetchall()
            return len(taken)

    assert steps(200) < 5 * steps(50)


def test_a_condition_beside_an_id_leaves_the_log_in_order(book):
    fill(book, 4)
    rows = sql(book.view(), "select position from log where id = 'none' or type = 'outcome' limit 3").rows()
    assert [row["position"] for row in rows] == [2, 3, 4]
