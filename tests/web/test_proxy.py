"""Tokens over HTTPS, through a real nginx on loopback, set up as the manual says."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from ledger import Ledger
from ledger.web.tokens import issue_token, revoke_token
from tests.support import outcome, run
from tests.web.servers import PATIENCE, self_signed, server_process

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
MANUAL = Path(__file__).parents[2] / "docs" / "sharing.md"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(NGINX is None, reason="nginx is not installed")]


@contextmanager
def proxy(upstream, pem, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    location = re.search("```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
        http {{
            access_log off; {temporary}
            server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate {pem}; ssl_certificate_key {pem};
                {location.replace("http://127.0.0.1:8642", upstream)}
            }}
        }}""")
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            # It writes this file once it listens.
            while not (folder / "nginx.pid").exists():
                assert process.poll() is None, "nginx did not start"
                time.sleep(0.05)
            yield f"https://127.0.0.1:{port}"
        finally:
            process.kill()


def test_tokens_work_over_https_behind_a_reverse_proxy(db, tokens, tmp_path, monkeypatch):
    pem, reader = self_signed(tmp_path / "proxy.pem"), issue_token(tokens, "dashboard", read_only=True)
    # Over nginx's own limit of a megabyte.
    large = "\n".join(json.dumps(outcome(1, f"w{at}", unit="x" * 200)) for at in range(5000))
    with (
        server_process(db, "--tokens", tokens, "--allow-host", "evals.example") as (_, upstream),
        proxy(upstream, pem, tmp_path) as url,
        httpx.Client(
            base_url=url, verify=ssl.create_default_context(cafile=pem), trust_env=False, timeout=PATIENCE
        ) as browser,
    ):
        assert "SSL_CERT_FILE" in run("append", url, "-", input=large, status=4).output
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert "Appended 5,000 events" in run("append", url, "-", input=large).output
        run("mirror", url, tmp_path / "copy.db")

        # The proxy connects from loopback, which must not spare anyone a token.
        for address in ("/", "/records", "/static/explorer.js", "/api/v1/ledger"):
            assert browser.get(address).status_code == 401
            assert browser.get(address, auth=("anyone", reader)).status_code == 200
        bearer = {"authorization": f"Bearer {reader}"}
        assert browser.get("/", headers=bearer | {"host": "evals.example"}).status_code == 200
        assert browser.get("/", headers=bearer | {"origin": url}).status_code == 200
        assert browser.get("/", headers=bearer | {"host": "other.example"}).status_code == 403
        assert browser.post("/api/v1/append", json=outcome(2), headers=bearer).status_code == 403
        revoke_token(tokens, "dashboard")
        assert browser.get("/", headers=bearer).status_code == 401
    with Ledger(tmp_path / "copy.db") as copy:
        assert {row["actor"] for row in copy.view().state("outcome").rows()} == {"nightly"}
