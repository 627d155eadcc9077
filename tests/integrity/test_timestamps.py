"""Outside time, with `openssl ts` as the authority."""

import json
import subprocess
import threading
import time

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

import ledger
from ledger import BadUsage, CheckFailed, Ledger, Refused, Unavailable
from ledger.integrity import Checkpoint, attestations
from ledger.integrity.tokens import request_for
from ledger.records import SECOND, now, record_time
from tests.integrity.authority import Authority, needs_openssl, serving
from tests.support import Clock, outcome, run

pytestmark = needs_openssl


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tsa") / "ours", intermediate=True)


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """Its certificates have the same names as ours."""
    return Authority(tmp_path_factory.mktemp("tsa") / "theirs", intermediate=True)


@pytest.fixture(scope="module")
def url(authority):
    with serving(authority.answer) as address:
        yield address


@pytest.fixture
def book(db):
    with Ledger(db) as book:
        book.append(outcome(1, id="o1"))
        yield book


@pytest.mark.parametrize("intermediate", [False, True])
@pytest.mark.parametrize("kind", ["rsa", "ec"])
def test_a_token_says_by_when_the_events_existed(book, tmp_path, kind, intermediate, stranger):
    authority, before = Authority(tmp_path / "tsa", kind, intermediate), now()
    with serving(authority.answer) as url:
        held = ledger.checkpoint(book, timestamp=url)
    for certificate in (authority.root, authority.issuer, authority.signer):
        (stamp,) = ledger.verify(book, tsa_cert=certificate).timestamps
        assert (stamp.size, stamp.verified, stamp.authority) == (2, True, "CN=Synthetic signer")
        assert before <= record_time(stamp.existed_by) <= now() + SECOND
    for certificate in (stranger.root, stranger.issuer, stranger.signer):
        assert "no certificate given vouches" in ledger.verify(book, tsa_cert=certificate).problems[0]
    (tmp_path / "text").write_text(held.note.text)
    (tmp_path / "token").write_bytes(held.note.signatures[0].value)
    command = ["openssl", "ts", "-verify", "-data", "text", "-in", "token", "-CAfile", authority.root]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)


def test_a_signer_cannot_vouch_for_itself(book, tmp_path, authority):
    with serving(Authority(tmp_path / "own", self_signed=True).answer) as url:
        ledger.checkpoint(book, timestamp=url)
    assert not ledger.verify(book, tsa_cert=authority.root).ok
    assert ledger.verify(book, tsa_cert=tmp_path / "own" / "signer.pem").ok


def test_the_token_travels(book, db, tmp_path, url, authority, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ledger.keygen("key")
    run("checkpoint", db, "--timestamp", url, "-o", "held")
    book.append(outcome(2, "w2", id="o2"))
    run("checkpoint", db, "--key", "key")
    run("prove", db, "o1", "--key", "key", "-o", "proof")
    run("mirror", db, "copy.db")
    run("export", db, "events", "events")
    for command in (["check", "proof", "--key", "key.pub"], ["verify", "copy.db"], ["validate", "events"]):
        assert "Verified: events 1 to 2 existed by" in run(*command, "--tsa-cert", authority.root).output
        assert "Verified" not in run(*command).output
    assert "It is not checked" in run("verify", db, "--checkpoint", "held").output
    assert json.loads(run("check", "proof", "--format", "json").stdout)["timestamp"]["verified"] is False
    assert "From event 3 on" in run("verify", db, "--tsa-cert", authority.root).output
    with pytest.raises(CheckFailed, match="there is none"):
        ledger.check(ledger.prove(book, "o2"), tsa_cert=authority.root)


def test_a_proof_ends_in_the_first_timestamp_after_its_event(book, url, authority):
    first = ledger.checkpoint(book, timestamp=url)
    book.append(outcome(2, "w2", id="o2"))
    second = ledger.checkpoint(book, timestamp=url)
    assert (ledger.prove(book, "o1").checkpoint, ledger.prove(book, "o2").checkpoint) == (first, second)
    bare = Checkpoint.of(second.origin, second.size, second.root)
    assert ledger.prove(book, "o1", checkpoint=bare).checkpoint == second
    assert ledger.prove_consistency(book, first).checkpoint == second
    book.append(outcome(3, "w3"))
    assert ledger.prove_consistency(book, first).checkpoint.size == 6


def test_a_proof_carries_the_tokens_of_authorities_that_were_asked_in_turn(book, url, authority, stranger):
    ledger.checkpoint(book, timestamp=url)
    with serving(stranger.answer) as other:
        ledger.checkpoint(book, timestamp=other)
    for each in (authority, stranger):
        assert ledger.check(ledger.prove(book, "o1"), tsa_cert=each.root).timestamp.verified


def test_signing_an_earlier_checkpoint_does_not_let_a_key_sign_a_fork(book, tmp_path, url):
    ledger.keygen(key := tmp_path / "key")
    ledger.checkpoint(book, timestamp=url)
    run("mirror", book.path, tmp_path / "fork.db")
    book.append(outcome(2, "w2"))
    ledger.checkpoint(book, key=key)
    assert ledger.prove(book, "o1", key=key).checkpoint.size == 2
    with Ledger(tmp_path / "fork.db") as fork:
        fork.append(outcome(3, "w2"))
        with pytest.raises(ledger.Conflict):
            ledger.checkpoint(fork, key=key)


def test_a_token_fits_only_its_own_checkpoint(book, url, authority):
    stamped = ledger.checkpoint(book, timestamp=url)
    book.append(outcome(2, "w2", id="o2"))
    moved = ledger.checkpoint(book).with_lines(stamped.note.signatures)
    attestations.keep(book, moved, "timestamp", url)
    assert [each.size for each in ledger.verify(book, tsa_cert=authority.root).timestamps] == [2]
    with pytest.raises(CheckFailed, match="another digest"):
        ledger.check(ledger.prove(book, "o2"), tsa_cert=authority.root)


def test_a_kept_checkpoint_of_another_history_fails(book, tmp_path, url, authority):
    run("mirror", book.path, tmp_path / "fork.db")
    book.append(outcome(2, "w2"))
    with Ledger(tmp_path / "fork.db") as fork:
        fork.append(outcome(3, "w2", id="o3"))
        attestations.keep(fork, ledger.checkpoint(book, timestamp=url), "timestamp", url)
        assert "are not those of the checkpoint" in ledger.verify(fork, tsa_cert=authority.root).problems[0]
        assert not ledger.prove(fork, "o3").checkpoint.note.signatures


def test_a_clock_that_was_set_back_is_pointed_out(db, url, authority):
    with Ledger(db, clock=Clock("2020-01-01T00:00:00Z")) as book:
        book.append(outcome(1, id="o1"))
        ledger.checkpoint(book, timestamp=url)
        for found in (
            ledger.verify(book, tsa_cert=authority.root),
            ledger.check(ledger.prove(book, "o1"), tsa_cert=authority.root),
        ):
            assert "the owner's clock says 2020-01-01" in found.notes[1] and "before the timestamp" in found.notes[1]


def test_certificates_come_in_bundles_or_der(book, tmp_path, url, authority, stranger):
    ledger.checkpoint(book, timestamp=url)
    (bundle := tmp_path / "bundle").write_text(stranger.root.read_text() + authority.root.read_text())
    root = x509.load_pem_x509_certificate(authority.root.read_bytes())
    (der := tmp_path / "der").write_bytes(root.public_bytes(Encoding.DER))
    assert all(ledger.verify(book, tsa_cert=given).ok for given in (bundle, der, [stranger.root, der]))
    with pytest.raises(Refused, match=r"tsa\.cnf: this is not an X\.509 certificate"):
        ledger.verify(book, tsa_cert=authority.folder / "tsa.cnf")


def _drip(handler):
    handler.start(200)
    for _ in range(100):
        handler.wfile.write(b"0")
        time.sleep(0.02)


WRONG = {
    "refused, with HTTP 503": lambda answer, query: lambda handler: handler.start(503),
    "refused, with status 2": lambda answer, query: answer(b"no request"),
    "another digest": lambda answer, query: answer(request_for(b"other").as_bytes()),
    "another nonce": lambda answer, query: answer(query[:-4] + bytes([query[-4] ^ 1]) + query[-3:]),
    "signature is wrong": lambda answer, query: (given := answer(query))[:-1] + bytes([given[-1] ^ 1]),
    "lacks the certificate": lambda answer, query: answer(bytes([query[0], query[1] - 3]) + query[2:-3]),
    "not an RFC 3161 response": lambda answer, query: b"<html>Hello</html>",
    "is not an RFC 3161": lambda answer, query: answer(query)[:200],
    "longer than 65,536 bytes": lambda answer, query: bytes(2**22),
    "gave no answer": lambda answer, query: lambda handler: None,
    "did not answer within": lambda answer, query: lambda handler: threading.Event().wait(2),
    "not answer within 0.3 s": lambda answer, query: _drip,
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_wrong_answer_is_named_and_loses_nothing(book, db, tmp_path, url, authority, cause, monkeypatch):
    monkeypatch.setenv("LEDGER_TIMEOUT", "0.3" if "within" in cause else "30")
    with serving(lambda query: WRONG[cause](authority.answer, query)) as wrong:
        said = run("checkpoint", db, "--timestamp", wrong, "-o", tmp_path / "held", status=4).stderr
    assert cause in said and wrong in said
    assert book.view().receipt.position == 2 and not (tmp_path / "held").exists()
    assert ledger.checkpoint(book, timestamp=url, tsa_cert=authority.root).size == 2


def test_no_redirect_is_followed(book):
    asked = []
    with serving(asked.append) as elsewhere:
        moved = serving(lambda _: lambda handler: handler.start(307, {"Location": elsewhere}))
        with moved as url, pytest.raises(Unavailable, match="redirects"):
            ledger.checkpoint(book, timestamp=url)
    assert asked == []


def test_only_what_was_asked_for_is_kept(book, url, authority, stranger):
    with pytest.raises(Unavailable, match="no certificate given vouches"):
        ledger.checkpoint(book, timestamp=url, tsa_cert=stranger.root)
    for options in ({"timestamp": "127.0.0.1"}, {"timestamp": ""}, {"tsa_cert": authority.root}):
        with pytest.raises(BadUsage):
            ledger.checkpoint(book, **options)
    with book.transaction(), pytest.raises(BadUsage, match="committed"):
        ledger.checkpoint(book, timestamp=url)
    ledger.checkpoint(book, timestamp=url.replace("//", "//me:secret@") + "?key=secret")
    assert [each.party for each in book.view().state("attestation")] == [url]
