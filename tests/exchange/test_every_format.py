"""Publishing, going stale and reproducing, in every format that can be written."""

import shutil
from contextlib import contextmanager

import pytest

from ledger import Ledger, Unavailable, export, import_files, mirror, reproduce, stale
from ledger.exchange.adapter import able_to
from tests.studies import toy
from tests.support import ROOT, outcome, prediction, run, run_rows

DATA = ROOT / "ledger" / "demo" / "data" / "benchmarks"
FORMATS = list(able_to("write"))
OF_RESULTS = ["bench50", "csv", "every-eval-ever", "latex", "markdown", "parquet"]
OF_FORECASTS = ["handoff", "hubverse", "svg"]
OF_EVERYTHING = ["events", "html", "lake"]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Each format is published under its own name, to a file with no extension."""
    folder = tmp_path_factory.mktemp("published")
    with Ledger(folder / "evals.db") as book:
        book.append([outcome(10, "2026-02-14", id="o1"), prediction("m1", "2026-02-14", "2026-02-01", value=5)])
        toy.ran(book)
        run("append", book.path, DATA / "suite.jsonl")
        import_files(book, DATA / "small")
        for format in FORMATS:
            export(book.view(), format, folder / format, publish=format)
        book.append({"type": "x-note", "key": "unrelated"})
    return folder


def test_every_format_names_its_figures():
    assert [name for name, each in able_to("write").items() if not (each.figures or each.holds_every_record)] == []


def test_an_unrelated_event_makes_nothing_stale(published):
    assert "Nothing is stale" in run("stale", published / "evals.db").stderr


def test_a_correction_makes_stale_just_what_shows_it_and_all_still_reproduces(published, db, tmp_path):
    shutil.copy(published / "evals.db", db)
    (fix := tmp_path / "fix.csv").write_text("model,item,score\nexample/small,0,0\n")
    with Ledger(db) as book:
        count = book.correct("o1", value=426, reason="late reports").id
        recorded, amended = run_rows(
            "amend", db, "--task", "sums", "--patch", fix, "--code", "gold", "--reason", "wrong"
        )
        rows = list(stale(book.view()))
        assert {row.name: tuple(id for id in row.events if id != recorded["id"]) for row in rows} == (
            dict.fromkeys(OF_FORECASTS, (count,))
            | dict.fromkeys(OF_RESULTS, (amended["id"],))
            | dict.fromkeys(OF_EVERYTHING, (count, amended["id"]))
        )
        assert {row.name for row in rows if (row.before, row.after) == (10, 426)} == {*OF_FORECASTS, *OF_EVERYTHING}
        scores = {row.name for row in rows if str(row.before).startswith("0.45") and str(row.after).startswith("0.425")}
        assert scores == {*OF_RESULTS, *OF_EVERYTHING}
        book.rebuild()
        mirror(book, copy := tmp_path / "copy.db")
    copy.chmod(0o444)
    before = copy.read_bytes()
    with Ledger(copy) as book:
        problems = {format: reproduce(book, published / format).problems for format in FORMATS}
    assert problems == {format: [] for format in FORMATS}
    assert copy.read_bytes() == before


@contextmanager
def full_disk():
    """No file can grow past 20 bytes, which is room for a draft's claim and for no export."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_is_named_and_leaves_nothing(published, format, tmp_path):
    with full_disk():
        said = run("export", published / "evals.db", format, tmp_path / "out", status=4).stderr
    assert f"{tmp_path / 'out'}: File too large" in said
    assert not list(tmp_path.iterdir())


def test_a_full_disk_stops_a_read_and_makes_nothing_stale(published, tmp_path):
    with Ledger(published / "evals.db") as book, full_disk():
        for command in (("state", book.path, "outcome"), ("log", book.path)):
            assert "File too large" in run(*command, "-o", tmp_path / "rows.parquet", status=4).stderr
        with pytest.raises(Unavailable, match="File too large"):
            stale(book.view())
        with pytest.raises(Unavailable):
            reproduce(book, published / "parquet")
