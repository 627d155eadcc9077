"""Servers on loopback, in a thread or as a process."""

import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import httpx
import uvicorn
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from ledger.web.access import Access
from ledger.web.app import create_app, listen

# Long enough that only a hang fails, however busy the machine is.
PATIENCE = 300
# By default each client loads every certificate that the machine trusts.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def client(url, token=None):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=PATIENCE, verify=_NO_CERTIFICATES)


@contextmanager
def reading(db, **options):
    """A client of a server in this process."""
    with serving(db, **options) as url, client(url) as opened:
        yield opened


@contextmanager
def serving(db, key=None, **access):
    """The URL of a server in this process."""
    app = create_app(db, Access(**access), key=key)
    server = uvicorn.Server(uvicorn.Config(app, ws="none", log_level="warning"))
    with listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def server_process(db, *options, port=0):
    """`ledger serve` and its URL. It is killed at the end, as by a power cut."""
    command = [sys.executable, "-m", "ledger", "serve", db, "--port", port, *options]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http"), "the server did not start"
            yield process, url
        finally:
            process.kill()


def self_signed(pem):
    """Write a certificate for 127.0.0.1, with its key."""
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.now(UTC),
    )
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    pem.write_bytes(draft.sign(key, SHA256()).public_bytes(Encoding.PEM) + private)
    return pem
