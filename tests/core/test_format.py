"""Format 1 is a promise: the golden ledgers must open, whole, in every later version. Never write them again."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from ledger import Ledger, score, verify
from tests.asof.oracle import Replay, stored_events
from tests.support import ROOT, run

GOLDEN = ROOT / "tests" / "golden" / "format-1.db"
HEAD = "8042406734e6506cf6c1372cfc4b0ea1a264feb1baf5e5c94e9689dd31e5ac63"


@pytest.fixture
def golden(tmp_path):
    return shutil.copyfile(GOLDEN, tmp_path / "golden.db")


@pytest.fixture
def documented_verifier():
    [source] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "format.md").read_text(), re.DOTALL)
    assert len(source.splitlines()) < 30
    names = {}
    exec(source, names)
    return names["verify"]


def test_the_golden_ledger_opens_whole(golden):
    events = stored_events(golden)
    with Ledger(golden) as book:
        assert (verify(book).ok, book.view().receipt.head) == (True, HEAD)
        for as_of in ("2026-02-12", "2026-02-20", "2026-03-01", None):
            for type_name in ("outcome", "window"):
                assert {record.id for record in book.view(as_of).state(type_name)} == Replay(events, as_of).current(
                    type_name
                )
        assert [(row.model, row.n, row.mae) for row in score(book.view("2026-02-20"), where={"task": "flu"})] == [
            ("m1", 1, 394)
        ]
        [source] = book.view().state("source", name="counts.csv")
        assert book.view().artifact(source.artifact).startswith(b"week,count")
        book.append({"type": "x-note", "key": "later", "depends_on": ["o1"]})
        assert verify(book).ok


ANSWERS = json.loads(GOLDEN.with_name("every-type.answers.json").read_text())


@pytest.fixture(scope="module")
def every_type(tmp_path_factory):
    """A synthetic ledger that the first release wrote, with a record of each of its types."""
    return shutil.copy(GOLDEN.with_name("every-type.db"), tmp_path_factory.mktemp("golden"))


@pytest.mark.parametrize("question", ANSWERS)
def test_the_first_releases_answers_still_hold(every_type, question):
    words = [every_type if word == "DB" else word for word in question.split()]
    rows = [json.loads(line) for line in run(*words, "--format", "jsonl").stdout.splitlines()]
    # Later versions may add columns.
    if "--part gates" in question:
        # More of a protocol's terms are gates now. Those that the release had must stand as they were.
        rules = {old["rule"] for old in ANSWERS[question]}
        rows = [row for row in rows if row["rule"] in rules]
    if question == "compare DB --ref example/small":
        # Its family was declared after the results, so both contrasts are now flagged, and adjusted together.
        for row, old in zip(rows, ANSWERS[question], strict=True):
            assert (row["flags"].endswith("declared_after_results"), row["family_size"]) == (True, 2)
            row |= {name: old.get(name) for name in ("flags", "family_size", "p_holm")}
    assert [{name: row[name] for name in old} for row, old in zip(rows, ANSWERS[question], strict=True)] == [
        {name: pytest.approx(cell) if isinstance(cell, float) else cell for name, cell in old.items()}
        for old in ANSWERS[question]
    ]


def test_every_type_survives_a_rebuild(every_type, tmp_path):
    with Ledger(shutil.copy(every_type, tmp_path)) as book:
        assert (book.rebuild(), len(book.view().types()), verify(book).ok) == (161, 26, True)
        assert book.view().receipt.head == "b2f5b8757c20b0ac584852bf16526285dc73c4b43ee1148178cb1e126be03173"


def test_the_manual_is_enough_to_write_a_verifier(golden, documented_verifier):
    assert documented_verifier(golden) == HEAD
    with closing(sqlite3.connect(golden, isolation_level=None)) as connection:
        connection.executescript("DROP TRIGGER events_no_update; UPDATE events SET body = replace(body, '426', '427')")
    with pytest.raises(ValueError, match="position 3"):
        documented_verifier(golden)
