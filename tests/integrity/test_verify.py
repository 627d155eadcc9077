import json
import random
import shutil

import pytest

from ledger import Ledger, Unavailable, verify
from ledger.integrity import verify_chain, verify_projections
from ledger.integrity.prove import prove
from ledger.projections import catch_up, index
from tests.asof.test_properties import write_history
from tests.store.tampering import attach, cut, fill, query, rewrite, unguarded
from tests.support import Clock, outcome, run


def with_every_projection(path, count):
    with Ledger(path, clock=Clock()) as book, pytest.MonkeyPatch.context() as patch:
        patch.setattr(catch_up, "FEWEST_IN_SEGMENT", count)
        book.append(outcome(1, "20260214", id="o1"))
        attach(book, b"raw file " * 100)
        book.append(outcome(2, "second", id="o2", depends_on=["o1"]))
        book.retract("o2", reason="wrong file", void=True)
        fill(book, count)
        book.view().state("outcome").to_polars()
        prove(book, "o1")
    assert all(query(path, f"SELECT 1 FROM {table}") for table in catch_up.TABLES)
    return path


@pytest.fixture(scope="module")
def small_original(tmp_path_factory):
    return with_every_projection(tmp_path_factory.mktemp("small") / "small.db", 200)


@pytest.fixture(scope="module")
def rich_original(tmp_path_factory):
    return with_every_projection(tmp_path_factory.mktemp("rich") / "rich.db", 1_000)


@pytest.fixture
def rich(rich_original, db):
    return shutil.copy(rich_original, db)


def test_a_sound_ledger_passes_unchanged_and_says_its_level(rich, db):
    before = db.read_bytes()
    printed = run("verify", db).stdout
    assert "OK: 1,005 events and 1 artifact" in printed
    assert "Level: chain" in printed
    assert "cut tail" in printed
    assert db.read_bytes() == before


def test_any_one_changed_byte_of_any_event_is_named(book, db):
    book.append(outcome(1, id="o1"))
    book.correct("o1", value=2, reason="é")
    book.close()
    sound, chance = db.read_bytes(), random.Random(1)
    for position, body, event_hash in query(db, "SELECT position, CAST(body AS BLOB), hash FROM events"):
        start = sound.index(body + event_hash)
        for offset in range(start, start + len(body) + 32):
            with db.open("r+b") as file:
                file.seek(offset)
                file.write(bytes([sound[offset] ^ chance.randrange(1, 256)]))
                file.flush()
                assert verify(book).first_bad_position == position
                file.seek(offset)
                file.write(sound[offset : offset + 1])
    assert verify(book).ok


@pytest.mark.parametrize(
    ("statements", "position"),
    [
        (["UPDATE events SET body = replace(body, '\"format\":1', '\"format\":2') WHERE position = 1"], 1),
        (["UPDATE events SET body = CAST(body AS BLOB) WHERE position = 7"], 7),
        (["UPDATE events SET hash = CAST(hash AS TEXT) WHERE position = 7"], 7),
        (["DELETE FROM events WHERE position = 1"], 1),
        (["DELETE FROM events WHERE position = 7"], 7),
        (["DELETE FROM events WHERE position > 150"], 151),
        (["DELETE FROM events"], 1),
        (["UPDATE events SET position = 2000 WHERE position = 205"], 205),
        (["INSERT INTO events SELECT 206, body, hash FROM events WHERE position = 2"], 206),
        (["INSERT INTO events SELECT -4, body, hash FROM events WHERE position = 2"], -4),
        (["UPDATE events SET body = (SELECT body FROM events WHERE position = 8) WHERE position = 7"], 7),
        (["UPDATE artifacts SET data = x'00'"], 3),
        (["UPDATE artifacts SET data = CAST(data || x'00' AS BLOB)"], 3),
        (["UPDATE artifacts SET size = 5"], 3),
        (["UPDATE artifacts SET size = 'many'"], 3),
        (["UPDATE artifacts SET data = NULL"], 3),
        (["UPDATE artifacts SET digest = upper(digest)"], 3),
        (["DELETE FROM artifacts"], 3),
        (["INSERT INTO artifacts VALUES ('abc', 1, x'00')"], None),
        (["UPDATE versions SET earliest = 0 WHERE position = 9"], 9),
        (["DELETE FROM versions WHERE position = 9"], 9),
        (["INSERT INTO versions (position) VALUES (5000)"], 5000),
        (["UPDATE facts SET key = key || ' ' WHERE position = 9"], 9),
        (["UPDATE ids SET position = 9 WHERE id = 'o1'"], 2),
        (["DELETE FROM dependencies"], 4),
        (["DELETE FROM voids"], 4),
        (["INSERT INTO voids VALUES (9, NULL)"], 9),
        (["DELETE FROM shapes WHERE type = 'source'"], 3),
        (["UPDATE projections SET hash = x'00' WHERE name = 'rows'"], None),
        (["UPDATE projections SET position = 'x' WHERE name = 'columns'"], None),
        (["UPDATE projections SET layout = 0 WHERE name = 'tree'"], None),
        (["DELETE FROM projections"], 1),
        (
            [
                "UPDATE projections SET (position, hash) = (SELECT position, hash FROM events WHERE position = 5) "
                "WHERE name = 'rows'",
                "UPDATE versions SET earliest = 0 WHERE position = 9",
            ],
            6,
        ),
        (["UPDATE segments SET data = x'00' WHERE type = 'outcome'"], 1),
        (["UPDATE segments SET data = (SELECT data FROM segments WHERE type = 'source')"], 1),
        (["UPDATE segments SET last = 150"], 1),
        (["UPDATE segments SET last = NULL"], 1),
        (["DELETE FROM segments WHERE type = 'source'"], 1),
        (["DELETE FROM segments"], 1),
        (["INSERT INTO segments SELECT type, 206, 205, data FROM segments"], 206),
        (["INSERT INTO facts SELECT key, 10 FROM facts WHERE position = 9"], 10),
        (["INSERT INTO facts VALUES ('other', 9)"], 9),
        (["INSERT INTO facts VALUES ('other', 1)"], 1),
        (["INSERT INTO segments VALUES ('outcome', 3000, 4000, x'00')"], 206),
        (["UPDATE tree SET hashes = zeroblob(length(hashes)) WHERE number = 2"], 129),
        (["DELETE FROM tree WHERE number = 2"], None),
        (["INSERT INTO tree VALUES (3, 0, x'00')"], None),
        (["DROP VIEW outcomes", "CREATE VIEW outcomes AS SELECT 1"], None),
        (["ALTER TABLE versions ADD COLUMN note"], None),
        (["ALTER TABLE events ADD COLUMN note"], None),
        (["CREATE TRIGGER quiet BEFORE INSERT ON versions BEGIN SELECT RAISE(IGNORE); END"], None),
        (["CREATE UNIQUE INDEX one_each ON versions (fact)"], None),
    ],
)
def test_every_kind_of_edit_is_caught(small_original, db, statements, position):
    shutil.copy(small_original, db)
    unguarded(db, *statements)
    result = json.loads(run("verify", db, "--format", "json", status=1).stdout)
    assert (result["ok"], result["level"], result["first_bad_position"]) == (False, "none", position)


def test_each_trigger_is_missed_when_dropped_or_weakened(db, book):
    fill(book, 1)
    triggers = query(db, "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'")
    assert len(triggers) == 6
    for name, sql in triggers:
        query(db, f"DROP TRIGGER {name}")
        assert name in verify(book).problems[0]
        query(db, sql.partition("BEGIN")[0] + "BEGIN SELECT 1; END")
        assert name in verify(book).problems[0]
        query(db, f"DROP TRIGGER {name}")
        query(db, sql)
    assert verify(book).ok


@pytest.mark.parametrize("table", ["events", "artifacts"])
def test_a_dropped_table_of_the_truth_fails(rich, db, table):
    query(db, f"DROP TABLE {table}")
    assert "missing" in run("verify", db, status=1).stdout


def test_a_dropped_projection_and_a_users_own_view_are_allowed(rich, db):
    query(db, "CREATE VIEW mine AS SELECT * FROM outcomes")
    query(db, "DROP TABLE facts")
    assert "`facts` was dropped" in run("verify", db).stdout


def test_rebuild_mends_an_edited_projection(rich, db):
    unguarded(db, "UPDATE versions SET earliest = 0", "UPDATE tree SET hashes = x'00'", "DELETE FROM segments")
    run("rebuild", db)
    run("verify", db)


def test_a_destroyed_page_fails_at_its_first_event(rich, db):
    content = bytearray(db.read_bytes())
    page = content.index(b'{"position":500,') // 16384 * 16384
    first = min(n for n in range(400, 501) if b'{"position":%d,' % n in content[page : page + 16384])
    content[page : page + 16384] = bytes(16384)
    db.write_bytes(content)
    assert f"position {first}: the file is damaged" in run("verify", db, status=1).stdout


def test_a_cut_file_fails(rich, db):
    db.write_bytes(db.read_bytes()[:300_000])
    assert "ledger recover" in run("verify", db, status=1).stdout


@pytest.mark.parametrize("change", ["header", "event"])
def test_a_newer_format_is_newer_not_tampered_and_is_left_untouched(rich, db, tmp_path, change):
    if change == "header":
        unguarded(db, "PRAGMA user_version = 2", "UPDATE events SET hash = x'01'")
    else:
        rewrite(db, '"format":1', '"format":2,"hash":"other"')
    before = db.read_bytes()
    for name, *rest in (
        ["verify"],
        ["state", "outcome"],
        ["append", "-"],
        ["rebuild"],
        ["checkpoint"],
        ["prove", "o1"],
        ["stale"],
        ["redact", "0" * 64, "--reason", "x"],
        ["mirror", tmp_path / "copy.db"],
        ["recover", tmp_path / "saved.db"],
        ["export", "events", tmp_path / "out"],
    ):
        assert "format 2, which is newer" in run(name, db, *rest, input=json.dumps(outcome(1, "n")), status=4).stderr
    assert db.read_bytes() == before
    assert list(tmp_path.iterdir()) == [db]


def total(path):
    with Ledger(path) as book:
        return book.view().state("outcome").to_polars()["value"].sum()


def test_a_cache_from_another_ledger_is_never_used(rich, db, tmp_path):
    right, proof = total(db), run("prove", db, "o1").stdout
    with Ledger(other := tmp_path / "other.db") as book:
        fill(book, 1_004, 5_000)
        book.view().state("outcome").to_polars()
        prove(book, 1)
    for table in ("projections", "segments", "tree", "versions", "facts"):
        rows = query(other, f"SELECT * FROM {table}")
        inserts = [(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row) for row in rows]
        unguarded(db, f"DELETE FROM {table}", *inserts)
    run("verify", db, status=1)
    assert (total(db), run("prove", db, "o1").stdout) == (right, proof)
    run("verify", db)


def test_a_cache_of_events_that_were_since_replaced_is_never_used(rich, db):
    cached = {table: query(db, f"SELECT * FROM {table}") for table in ("projections", "segments")}
    cut(db, 5)
    with Ledger(db) as book:
        fill(book, 1_000, 9_000)
    for table, rows in cached.items():
        unguarded(db, *[(f"REPLACE INTO {table} VALUES (?, ?, ?, ?)", *row) for row in rows])
    assert total(db) == 1 + sum(range(9_000, 10_000))


@pytest.fixture
def short_spans(monkeypatch):
    monkeypatch.setattr(verify_chain, "SPAN", 300)
    monkeypatch.setattr(verify_projections, "_SPAN", 7)


@pytest.mark.parametrize("bad", [None, 300, 301, 900])
def test_spans_checked_by_other_processes_give_the_same_result(rich, db, book, request, bad):
    attach(book, b"in the last span", "late.json")
    fill(book, 1, 5_000)
    alone = verify_chain.check_chain(book._file.database)
    request.getfixturevalue("short_spans"), request.getfixturevalue("with_workers")
    if bad:
        unguarded(db, ("UPDATE events SET body = body || ' ' WHERE position IN (?, 1000)", bad))
        assert verify(book).first_bad_position == bad
    else:
        assert verify_chain.check_chain(book._file.database) == alone
        assert verify(book).ok


@pytest.mark.parametrize("seed", range(3))
def test_any_edit_of_any_row_of_the_index_is_caught_whichever_span_it_is_in(db, book, clock, short_spans, seed):
    attach(book, b"marked")
    book.append(outcome(1, "20260214"))
    write_history(book, clock, random.Random(seed), 60)
    assert verify(book).ok
    sound, chance = db.read_bytes(), random.Random(seed)
    for table in index.TABLES:
        columns = [name for (name,) in query(db, f"SELECT name FROM pragma_table_info('{table}')")]
        rows = query(db, f"SELECT * FROM {table}")
        for column, row in zip(columns, chance.choices(rows, k=len(columns)) if rows else (), strict=False):
            this = " AND ".join(f"{name} IS ?" for name in columns)
            changed = [f"{name} + 4000" if name == column else name for name in columns]
            for edit in (
                f"DELETE FROM {table} WHERE {this}",
                f"UPDATE {table} SET {column} = {column} + 4000 WHERE {this}",
                f"REPLACE INTO {table} SELECT {', '.join(changed)} FROM {table} WHERE {this}",
            ):
                unguarded(db, (edit, *row))
                with Ledger(db) as edited:
                    assert f"`{table}` differs" in " ".join(verify(edited).problems), (edit, row)
                db.write_bytes(sound)


def test_a_read_only_file_can_be_verified_and_proved(book, db):
    fill(book, 200)
    db.chmod(0o444)
    before = db.read_bytes()
    run("verify", db)
    assert run("prove", db, "7").stdout.endswith(run("checkpoint", db).stdout)
    assert db.read_bytes() == before


def test_a_missing_ledger_is_not_a_failed_check(book):
    with pytest.raises(Unavailable, match="no ledger here"):
        verify(book)
