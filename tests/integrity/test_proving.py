import json
from pathlib import Path

import pytest

from ledger import CheckFailed, Refused, check
from tests.store.tampering import fill
from tests.support import run

pytestmark = pytest.mark.usefixtures("signed")


def test_a_receipt_is_checked_with_no_ledger(db):
    run("prove", db, "o2", "--key", "ledger.key", "-o", "receipt")
    db.unlink()
    lines = Path("receipt").read_text("utf-8").splitlines()
    assert (lines[0], lines[1][:6], lines[2]) == ("c2sp.org/tlog-proof@v1", "extra ", "index 71")
    for options, level in (
        ([], "proof"),
        (["--checkpoint", "held"], "checkpoint"),
        (["--key", "ledger.key.pub"], "signed_checkpoint"),
    ):
        result = json.loads(run("check", "receipt", *options, "--format", "json").stdout)
        assert (result["level"], result["position"], result["event"]["record"]["value"]) == (level, 72, 426)


def test_a_proof_can_end_in_an_earlier_checkpoint(book, db):
    fill(book, 200, 100)
    run("prove", db, "o1", "--checkpoint", "held", "-o", "then")
    run("check", "then", "--checkpoint", "held", "--key", "ledger.key.pub")
    run("prove", db, "o1", "-o", "now")
    assert "another checkpoint" in run("check", "now", "--checkpoint", "held", status=1).stderr
    assert "not signed" in run("check", "now", "--key", "ledger.key.pub", status=1).stderr
    assert "came after" in run("prove", db, "100", "--checkpoint", "held", status=3).stderr


def test_consistency_between_two_checkpoints(book, db):
    run("prove", db, "--from", "held", "-o", "same")
    run("check", "same", "--from", "held")
    fill(book, 200, 100)
    run("checkpoint", db, "--key", "ledger.key", "-o", "later")
    fill(book, 5, 500)
    run("prove", db, "--from", "held", "--to", "later", "-o", "between")
    run("prove", db, "--from", "later", "--to", "held", status=2)
    db.unlink()
    assert Path("between").read_text("utf-8").startswith("old 72\n")
    assert "size 272 only adds" in run("check", "between", "--from", "held", "--key", "ledger.key.pub").stdout
    run("check", "between", "--from", "later", status=1)
    assert "--from" in run("check", "between", status=2).stderr


@pytest.mark.parametrize("what", [["o2"], ["--from", "held"]])
def test_no_changed_character_of_a_signed_proof_passes(book, db, what):
    fill(book, 9, 100)
    text = run("prove", db, *what, "--key", "ledger.key").stdout
    options = {"key": "ledger.key.pub", "checkpoint": "held" if len(what) == 2 else None}
    for at, character in enumerate(text):
        Path("changed").write_text(text[:at] + ("2" if character == "1" else "1") + text[at + 1 :], "utf-8")
        with pytest.raises((CheckFailed, Refused)):
            check("changed", **options)
    Path("changed").write_text(text, "utf-8")
    assert check("changed", **options).size == 81


def test_wrong_requests_are_named(db):
    assert "'nope' is not a version's id" in run("prove", db, "nope", status=3).stderr
    assert "ends at 72" in run("prove", db, "73", status=3).stderr
    run("prove", db, status=2)
    assert "Anyone can make a checkpoint" in run("check", "held").stdout
    Path("prose").write_text("Trust me.\n")
    assert "not a proof" in run("check", "prose", status=3).stderr
    assert "destroy the ledger" in run("prove", db, "o1", "-o", db, "--force", status=3).stderr
