import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from blake3 import blake3

from ledger import BadUsage, CheckFailed, Ledger, Refused, Unavailable, export
from ledger.exchange.check import check
from ledger.exchange.output import whole_output
from tests.store.tampering import cut, fill, rewrite, unguarded
from tests.support import outcome, prediction, run


@pytest.fixture(autouse=True)
def forecasts(book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book.append(
        [outcome(6, "2026-02-14", "2026-02-18", id="o1"), prediction("m1", "2026-02-14", "2026-02-10", value=5)]
    )
    book.correct("o1", id="o2", value=426, reason="late reports", available_at="2026-02-25", basis="source_supported")


def test_every_export_has_a_receipt_with_each_files_digest(book, db):
    run("export", db, "hubverse", "hub", "--as-of", "2026-02-20", "--trust", "assumed")
    receipt, stamp = json.loads(Path("hub.receipt.json").read_text()), book.view().receipt
    assert (receipt["position"], receipt["head"], receipt["ledger"]) == (4, stamp.head, stamp.ledger)
    assert (receipt["format"], receipt["as_of"], receipt["trust"]) == ("hubverse", "2026-02-20", ["assumed"])
    written = {path for path in Path("hub").rglob("*") if path.is_file()}
    assert {Path("hub", name): digest for name, digest in receipt["files"].items()} == {
        path: blake3(path.read_bytes()).hexdigest() for path in written
    }


@pytest.mark.parametrize("format", ["events", "hubverse", "lake"])
def test_a_receipt_reproduces_after_later_events_without_the_export_or_the_projections(book, db, format):
    run("export", db, format, "out")
    book.correct("o2", value=437, reason="final count", available_at="2026-02-26", basis="source_supported")
    book.retract("o1", reason="wrong file", void=True)
    assert "out matches too" in run("reproduce", db, "out.receipt.json").stdout
    shutil.rmtree("out")
    unguarded(db, "DELETE FROM versions")
    before = db.read_bytes()
    assert "give the same bytes" in run("reproduce", db, "out.receipt.json").stdout
    assert db.read_bytes() == before


def test_an_export_made_from_an_edited_projection_does_not_reproduce(db):
    unguarded(db, "UPDATE versions SET earliest = 0 WHERE position = 4")
    run("export", db, "hubverse", "hub", "--as-of", "2026-02-20")
    assert "made again, target-data/time-series.csv differs" in run("reproduce", db, "hub", status=1).stdout


@pytest.mark.parametrize("format", ["handoff", "html", "hubverse", "lake", "svg"])
def test_a_publication_is_what_the_events_give_whatever_a_projection_says(book, db, format):
    # Declared, so that the edit below changes a score, and does not make the forecast hindsight.
    book.append({"type": "task", "task": "flu"})
    unguarded(db, "UPDATE versions SET earliest = 0 WHERE position = 4")
    command = ("export", db, format, "out", "--as-of", "2026-02-20", "--force")
    # This one also fills the pages' caches, and leaves a lake to update.
    run(*command)
    edited = json.loads(Path("out.receipt.json").read_text())["files"]
    run(*command, "--publish", "season")
    assert json.loads(Path("out.receipt.json").read_text())["files"] != edited
    run("reproduce", db, "out")
    # A cache would fool `reproduce` in this process too.
    if format == "html":
        subprocess.run([sys.executable, "-m", "ledger", "reproduce", db, "out"], check=True)


def test_nothing_is_published_from_edited_or_uncommitted_events(book, db):
    with book.transaction(), pytest.raises(BadUsage, match="committed"):
        export(book.view(), "hubverse", "hub", publish="season")
    unguarded(db, "UPDATE events SET body = replace(body, ':426', ':427')")
    assert "position 4" in run("export", db, "hubverse", "hub", "--publish", "season", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["evals.db"]


def another_ledger(db):
    with Ledger("other.db") as other:
        fill(other, 9)
    shutil.copy("other.db", db)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda db: Path("out/events.jsonl").write_text("x"), "in out, events.jsonl differs"),
        (lambda db: Path("out/manifest.json").unlink(), "manifest.json is missing"),
        (lambda db: Path("out/more.txt").touch(), "more.txt is extra"),
        (lambda db: rewrite(db, ":426", ":427"), "not those that the receipt was made from"),
        (lambda db: unguarded(db, "UPDATE events SET body = body || ' ' WHERE position = 2"), "position 2"),
        (lambda db: unguarded(db, "UPDATE events SET body = '{' WHERE position = 1"), "position 1"),
        (lambda db: cut(db, 3), "this ledger ends at 3"),
        (another_ledger, "the receipt is from"),
    ],
)
def test_what_does_not_reproduce_is_named(db, change, message):
    run("export", db, "events", "out")
    change(db)
    assert message in run("reproduce", db, "out.receipt.json", status=1).stdout


@pytest.mark.parametrize("edit", [{"output": "../escape"}, {"position": -1}, {"as_of": "soon"}, {"files": None}])
def test_a_bad_receipt_is_refused_by_field(db, edit):
    receipt = export(Ledger(db).view(), "events", "out").receipt_path
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | edit))
    assert next(iter(edit)) in run("reproduce", db, receipt, status=3).stderr


def test_a_stranger_checks_published_files_with_a_proof_and_a_key(book, db):
    run("keygen")
    run("export", db, "hubverse", "hub", "--publish", "season")
    run("prove", db, "season", "--key", "ledger.key", "-o", "proof")
    run("prove", db, "o1", "-o", "other")
    db.unlink()
    Path("hub").rename("received")
    assert "is what it published" in run("check", "proof", "--key", "ledger.key.pub", "--export", "received").stdout
    run("check", "other", "--export", "received", status=2)
    target = Path("received/target-data/time-series.csv")
    target.write_text(target.read_text().replace("426", "427"))
    with pytest.raises(CheckFailed, match=r"time-series\.csv differs"):
        check("proof", export="received")


def test_nothing_is_overwritten_without_force_and_a_refusal_publishes_nothing(book, db):
    Path("taken").write_text("mine")
    Path("free.receipt.json").write_text("mine too")
    for name in ("taken", "free"):
        assert "--force" in run("export", db, "events", name, "--publish", "log", status=3).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["evals.db", "free.receipt.json", "taken"]
    assert book.view().receipt.position == 4
    run("export", db, "events", "taken", "--force")
    run("reproduce", db, "taken")


def test_an_export_that_cannot_be_published_does_not_appear(db):
    db.chmod(0o444)
    run("export", db, "events", "out", "--publish", "log", status=4)
    assert [path.name for path in Path().iterdir()] == ["evals.db"]
    run("export", db, "events", "out")


@pytest.mark.parametrize("name", ["evals.db", "./sub/../evals.db", "soft", "hard", "evals.db-journal", ".", ".."])
def test_not_even_force_overwrites_the_ledger(db, name):
    Path("soft").symlink_to(db)
    Path("hard").hardlink_to(db)
    assert "destroy the ledger" in run("export", db, "events", name, "--force", status=3).stderr
    assert "destroy the ledger" in run("log", db, "--format", "csv", "-o", name, "--force", status=3).stderr
    run("verify", db)


def test_a_name_taken_while_writing_is_not_overwritten():
    with pytest.raises(Refused, match="already exists"), whole_output(Path("out"), None, force=False) as draft:
        draft.write_text("ours")
        Path("out").write_text("theirs")
    assert Path("out").read_text() == "theirs"


def test_a_failed_move_puts_the_old_folder_back(db, monkeypatch):
    def fail(*_):
        raise OSError(5, "Input/output error")

    run("export", db, "events", "out")
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(Unavailable), whole_output(Path("out"), db, force=True) as draft:
        draft.mkdir()
    run("reproduce", db, "out")


def test_the_draft_that_a_killed_export_left_is_cleared_by_the_next(db):
    (left := Path(".out.partial-abc")).mkdir()
    (left / "claim").write_text("out")
    run("export", db, "events", "out")
    assert not left.exists()
