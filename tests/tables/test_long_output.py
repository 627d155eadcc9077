"""Long output is written as it is made."""

import io
from functools import partial

import pytest
from polars.testing import assert_frame_equal

from ledger.core.read.log import Log
from ledger.tables import frame_of, frame_of_stream, write
from tests.support import outcome, run


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    monkeypatch.setattr(write, "_ROWS_AT_ONCE", 2)


@pytest.mark.parametrize("format", ["table", "json", "jsonl", "csv"])
def test_rows_are_printed_before_the_rest_are_read(book, db, monkeypatch, format):
    book.append([outcome(n, f"w{n}") for n in range(20)])
    stream = Log.stream

    def cut_short(log):
        def rows():
            for row in stream(log)[1]:
                if row["position"] == 10:
                    raise KeyboardInterrupt
                yield row

        return stream(log)[0], rows()

    monkeypatch.setattr(Log, "stream", cut_short)
    assert "w3" in run("log", db, "--format", format, status=130).stdout


def written(writer, *arguments):
    writer(out := io.StringIO(), *arguments)
    return out.getvalue()


def test_a_later_batch_loses_no_column_and_repeats_the_header_only_if_that_changes():
    rows = [{"n": n, "why": "late 語" if n == 5 else None} for n in range(1, 8)]
    lines = written(partial(write.write_table, without_empty=True), ["n", "why"], rows).splitlines()
    assert lines == ["n", "─", "1", "2", "3", "4", "", "n  why", "─  ───────", "5  late 語", "6", "7"]


@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_json_in_batches_is_the_same_document(count):
    beside, rows = {"notes": [], "receipt": {"trust": []}}, [{"n": n, "of": {"a": ["[]"]}} for n in range(count)]
    assert written(write.write_json_rows, beside, iter(rows)) == written(write.write_json, beside | {"rows": rows})


@pytest.mark.parametrize(
    "values", [[], [None] * 3, [None, None, 1], [1, 2, 0.5], [1, 0.5, "a"], [True, None, 2], [{"a": 1}, None, "b"]]
)
def test_a_frame_from_batches_has_the_types_of_the_whole(values):
    rows = [{"value": value} for value in values]
    assert_frame_equal(frame_of_stream(["value"], lambda: iter(rows)), frame_of(["value"], rows))
