import json
import random

import pytest

from ledger import CheckFailed, Ledger, verify
from ledger.backup.mirror import FileSource, mirror
from ledger.backup.recover import recover
from ledger.backup.redact import redact
from tests.store.tampering import attach, cut, fill, query, rewrite, unguarded
from tests.support import outcome, real_clock, run, run_rows

# Random bytes do not compress, so they stand in the file as they are.
SECRET = random.Random(0).randbytes(50_000)


def traces(path, content=SECRET):
    stored = path.read_bytes()
    return sum(content[at : at + 24] in stored for at in range(0, len(content) - 24, 200))


def events(path):
    return query(path, "SELECT * FROM events ORDER BY position")


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy.db"


def test_a_mirror_is_made_and_then_updated(book, db, copy):
    digest = attach(book, SECRET)
    db.chmod(0o600)
    assert "would copy 2 events" in run("mirror", db, copy, "--dry-run").stdout
    assert not copy.exists()
    assert mirror(book, copy).copied == 2
    fill(book, 5)
    assert [mirror(book, copy).copied for _ in range(2)] == [5, 0]
    assert events(copy) == events(db)
    assert copy.stat().st_mode & 0o777 == 0o600
    with Ledger(copy) as mirrored:
        assert verify(mirrored).ok
        assert mirrored.view().artifact(digest) == SECRET


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (lambda db: rewrite(db, '"value":3', '"value":4'), 3, "has forked from"),
        (lambda db: cut(db, 6), 3, "has 7 events and the source 6"),
        (lambda db: rewrite(db, '"actor":"tester"', '"actor":"other"'), 3, "another ledger"),
        (lambda db: unguarded(db, "UPDATE events SET body = '{}' WHERE position = 3"), 1, "position 3"),
    ],
)
def test_a_forked_or_changed_source_is_refused_and_the_copy_kept(book, db, copy, change, status, message):
    fill(book, 5)
    fill(book, 1, 5)
    mirror(book, copy)
    before = copy.read_bytes()
    change(db)
    assert message in run("mirror", db, copy, status=status).stderr
    assert copy.read_bytes() == before


def test_a_fork_is_named_by_its_first_event(book, db, copy):
    fill(book, 20)
    mirror(book, copy)
    fill(book, 9, 100)
    with Ledger(copy) as other:
        fill(other, 4, 200)
    assert "at event 22" in run("mirror", db, copy, status=3).stderr
    assert "the source itself" in run("mirror", db, db, status=3).stderr


def test_a_source_is_not_taken_on_trust(book, copy):
    class Lying(FileSource):
        def artifact(self, digest):
            return b"something else"

    attach(book, SECRET)
    with pytest.raises(CheckFailed, match="which event 2 holds, is missing or was changed"):
        mirror(Lying(book._file), copy)


def test_a_redaction_made_during_a_mirror_is_followed(book, db, copy):
    class Racing(FileSource):
        def artifact(self, digest):
            with Ledger(db) as other:
                redact(other, digest, reason="just now")
            return super().artifact(digest)

    attach(book, SECRET)
    assert mirror(Racing(book._file), copy).position == 3
    run("verify", copy)


@real_clock
def test_redaction_erases_the_bytes_and_keeps_every_proof(book, db, copy, tmp_path):
    digest = attach(book, SECRET)
    fill(book, 3)
    run("prove", db, "2", "-o", proof := tmp_path / "proof")
    mirror(book, copy)
    run("redact", db, digest, "--reason", "an API key", "--dry-run")
    assert min(traces(db), traces(copy)) > 200

    (receipt,) = run_rows("redact", db, digest, "--reason", "an API key")
    assert traces(db) == 0
    assert [(row["artifact"], row["reason"]) for row in run_rows("state", db, "redaction")] == [(digest, "an API key")]
    assert "1 more erased" in run("verify", db, "--checkpoint", proof).stdout
    assert run("prove", db, "2", "--checkpoint", proof).stdout == proof.read_text()
    assert run_rows("redact", db, digest, "--reason", "again") == [receipt | {"new": False}]

    attach(book, SECRET, "the same file again")
    for path in (copy, tmp_path / "fresh.db"):
        mirror(book, path)
        run("verify", path)
        assert traces(path) == traces(db) == 0


def test_small_artifacts_that_share_pages_leave_no_trace(book, db):
    chance = random.Random(2)
    contents = [chance.randbytes(chance.randrange(300, 6_000)) for _ in range(40)]
    with book.transaction():
        digests = [attach(book, content, f"file {at}") for at, content in enumerate(contents)]
    for at in chance.sample(range(40), 25):
        redact(book, digests[at], reason="private")
        assert traces(db, contents[at]) == 0
    assert verify(book).ok


def test_an_artifact_that_vanished_fails_until_that_is_on_record(book, db, copy):
    digest = attach(book, SECRET)
    query(db, "UPDATE artifacts SET data = NULL")
    assert "has vanished, and no event redacts it" in run("verify", db, status=1).stdout
    run("mirror", db, copy, status=1)
    unguarded(db, "DELETE FROM artifacts")
    run("redact", db, digest, "--reason", "lost")
    run("verify", db)


def test_a_redaction_that_erased_nothing_fails(book, db):
    digest = attach(book, SECRET)
    book.append({"type": "redaction", "artifact": digest})
    assert "redacted, but still here" in run("verify", db, status=1).stdout
    run("redact", db, digest, "--reason", "now for real")
    run("verify", db)
    assert "holds no artifact" in run("redact", db, "0" * 64, "--reason", "x", status=3).stderr
    assert "not a whole digest" in run("redact", db, digest[:12], "--reason", "x", status=3).stderr


@pytest.fixture
def long_book(book):
    """Events 2 to 4 hold large things, and then come transactions of ten: 5 to 14, and so on to 404."""
    attach(book, SECRET)
    attach(book, b"small", "small.txt")
    book.append({"type": "x-note", "key": "long", "data": "text " * 20_000})
    with book._file.locked():
        for start in range(0, 400, 10):
            fill(book, 10, start)
    book.close()
    return book


def test_recovery_keeps_the_whole_transactions_before_the_bad_event(long_book, db, copy):
    original = events(db)
    unguarded(db, "UPDATE events SET body = replace(body, 'flu', 'fly') WHERE position = 208")
    before = db.read_bytes()
    printed = run("recover", db, copy).stdout
    assert "Saved events 1 to 204" in printed
    assert "Lost: events 205 to at least 404" in printed
    assert events(copy) == original[:204]
    assert db.read_bytes() == before
    assert "2 artifacts" in run("verify", copy).stdout
    run("append", copy, "-", input=json.dumps(outcome(1, "next")))
    assert "already exists" in run("recover", db, copy, status=3).stderr


def test_recovery_needs_neither_the_header_nor_the_tables_structure(long_book, db, copy):
    original = events(db)
    (root,) = query(db, "SELECT rootpage FROM sqlite_schema WHERE name = 'events'")[0]
    with db.open("r+b") as file:
        for page in (1, root):
            file.seek((page - 1) * 16384)
            file.write(bytes(16384))
    assert recover(long_book, copy).lost_artifacts == []
    assert events(copy) == original


def test_a_lost_artifact_costs_no_event(long_book, db, copy):
    db.write_bytes(db.read_bytes().replace(SECRET[9_000:9_020], bytes(20)))
    assert "recorded as redacted: 1 artifact" in run("recover", db, copy).stdout
    assert events(copy)[:-1] == events(db)
    assert "lost in the damaged file" in run_rows("state", copy, "redaction")[0]["reason"]
    run("verify", copy)


def test_recovery_from_random_damage_gives_a_sound_prefix_as_long_as_sqlite_can_read(long_book, db, tmp_path):
    original, sound, chance = events(db), db.read_bytes(), random.Random(3)
    for trial in range(25):
        content, at = bytearray(sound), chance.randrange(len(sound))
        length = chance.choice([1, 100, 20_000])
        content[at : None if trial % 5 == 0 else at + length] = chance.randbytes(length)
        (damaged := tmp_path / "damaged.db").write_bytes(content)
        with Ledger(damaged) as book:
            first_bad = verify(book).first_bad_position or 0
            try:
                saved = recover(book, new := tmp_path / f"saved{trial}.db").position
            except CheckFailed:
                page = sound.index(original[0][1].encode()) // 16384 * 16384
                assert content[page : page + 16384] != sound[page : page + 16384], "event 1's page is whole"
                continue
        assert events(new)[:saved] == original[:saved]
        assert saved >= first_bad - 10
        run("verify", new)


def test_recovery_restores_dropped_guards(long_book, db, copy):
    query(db, "DROP TRIGGER events_no_update")
    assert recover(long_book, copy).position == 404
    run("verify", copy)
