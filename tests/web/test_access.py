import json
import os
import signal

import pytest

from ledger import BadUsage, Ledger, Remote, Unavailable
from ledger.web.access import Access
from tests.support import outcome, run
from tests.web.servers import PATIENCE, client, self_signed, server_process, serving


def test_by_default_nobody_writes(demo, demo_db):
    before = demo.get("/api/v1/ledger").json()
    paths = demo.get("/api/v1/openapi.json").json()["paths"]
    statuses = {demo.post(path, json=outcome(1)).status_code for path in paths if "post" in paths[path]}
    assert (statuses, demo.get("/api/v1/ledger").json()) == ({403}, before)
    assert "read-only" in run("append", demo.base_url, "-", input=json.dumps(outcome(1)), status=4).output


@pytest.mark.parametrize("path", ["/", "/api/v1/ledger", "/static/explorer.js"])
def test_foreign_hosts_and_origins_are_refused(demo, path):
    own = str(demo.base_url).rstrip("/")
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:80", "other.example@localhost"):
        assert demo.get(path, headers={"host": host}).status_code == 403
    for origin in ("http://other.example", "null", "http://127.0.0.1:1", f"{own}.other.example"):
        assert demo.get(path, headers={"origin": origin}).status_code == 403
    for headers in ({"origin": own}, {"host": "localhost:9000"}, {"host": "[::1]:9000"}):
        assert demo.get(path, headers=headers).status_code == 200


def test_tokens_are_kept_as_digests_and_revoked_with_no_restart(url, tokens):
    reader = run("token", tokens, "reader", "--read-only").stdout.strip()
    writer = run("token", tokens, "writer").stdout.strip()
    run("token", tokens, "writer", status=3)

    def status(token):
        with client(url, token) as asking:
            return asking.post("/api/v1/append", json=outcome(1)).status_code

    assert [status(token) for token in (None, "guess", reader, writer)] == [401, 401, 403, 200]
    assert writer not in tokens.read_text()
    run("token", tokens, "writer", "--revoke")
    assert status(writer) == 401


def test_beyond_loopback_reading_needs_a_token_too(book, db, tokens):
    book.append(outcome(1))
    assert "--tokens" in run("serve", db, "--allow-host", "evals.example", status=2).output
    token = os.environ["LEDGER_TOKEN"]
    with (
        serving(db, tokens=tokens, names=("evals.example",)) as url,
        client(url) as anyone,
        client(url, token) as known,
    ):
        for path in ("/", "/records", "/api/v1/events", "/api/v1/openapi.json"):
            assert anyone.get(path).status_code == 401
            assert known.get(path, headers={"host": "evals.example"}).status_code == 200
        assert anyone.get("/").headers["www-authenticate"].startswith("Basic")
        assert anyone.get("/", auth=("", token)).status_code == 200
        assert anyone.post("/api/v1/append", json=outcome(2, "w2"), auth=("", token)).status_code == 401
        with Remote(url, token="guess") as remote, pytest.raises(Unavailable, match="does not know this token"):
            remote.head()


def test_an_artifacts_content_goes_only_to_a_token_that_was_granted_it(demo, demo_db, tokens):
    plain = run("token", tokens, "plain").stdout.strip()
    granted = run("token", tokens, "backup", "--read-only", "--artifacts").stdout.strip()
    with Ledger(demo_db) as book:
        digest = next(iter(book._file.artifacts.listing()))
    with serving(demo_db, tokens=tokens) as url:
        for path in (f"/api/v1/artifact?digest={digest}", "/api/v1/study/sample"):
            assert demo.get(path, headers={"authorization": f"Bearer {granted}"}).status_code == 403
            for token, status in ((None, 401), ("guess", 401), (plain, 403), (granted, 200)):
                with client(url, token) as asking:
                    assert asking.get(path).status_code == status


def test_a_mirror_says_which_token_it_needs_and_copies_nothing_without_it(demo, demo_db, db, tokens, monkeypatch):
    with serving(demo_db, tokens=tokens) as url:
        for address, token, said in (
            (demo.base_url, "", "--tokens FILE"),
            (url, "", "LEDGER_TOKEN"),
            (url, run("token", tokens, "plain").stdout, "token of plain"),
        ):
            monkeypatch.setenv("LEDGER_TOKEN", token)
            printed = run("mirror", address, db, status=4).output
            assert "ledger token FILE NAME --artifacts" in printed
            assert said in printed
    with Ledger(db) as copy:
        assert not copy._file.exists


def test_any_other_address_needs_tokens():
    assert not any(Access(host=host).is_shared for host in ("127.0.0.1", "::1", "localhost"))
    for host in ("0.0.0.0", "::", "", "evals.example"):
        with pytest.raises(BadUsage, match="--tokens"):
            Access(host=host)


def test_a_request_over_the_limit_is_refused_however_it_is_sent(db, tokens):
    lines = [json.dumps(outcome(number, f"w{number}")).encode() + b"\n" for number in range(60_000)]
    with serving(db, tokens=tokens, most_bytes=10_000) as url, client(url, os.environ["LEDGER_TOKEN"]) as writer:
        chunked = writer.post(
            "/api/v1/append", content=iter(lines[:500]), headers={"content-type": "application/x-ndjson"}
        )
        assert chunked.status_code == 413
        assert "--max-request" in run("append", url, "-", input=b"".join(lines), status=3).output
    assert not db.exists()


def test_serve_says_why_it_cannot_start(demo, demo_db, db):
    assert "no ledger here" in run("serve", db, status=4).output
    assert "another --port" in run("serve", demo_db, "--port", demo.base_url.port, status=4).output
    assert "PEM" in run("serve", demo_db, "--certificate", demo_db, status=2).output


def test_https_is_served_and_its_certificate_is_checked(db, tokens, tmp_path, monkeypatch):
    pem = self_signed(tmp_path / "server.pem")
    with server_process(db, "--tokens", tokens, "--certificate", pem) as (process, url):
        assert "SSL_CERT_FILE" in run("append", url, "-", input=json.dumps(outcome(1)), status=4).output
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert "Appended 1 event" in run("append", url, "-", input=json.dumps(outcome(1))).output
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
