"""A timestamp authority on loopback, which is `openssl ts` with certificates made for the test."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

needs_openssl = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
PEM = serialization.Encoding.PEM
_CONFIG = """
[tsa]
default_tsa = synthetic
[synthetic]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
ess_cert_id_alg = sha256
default_policy = 1.2.3.4.1
digests = sha256
accuracy = secs:1
"""


class Authority:
    """`root`, `issuer` and `signer` are its certificates' files."""

    def __init__(self, folder, kind="ec", intermediate=False, self_signed=False):
        self.folder, self._kind, self._intermediate = folder, kind, intermediate
        folder.mkdir()
        self.root, self.signer = folder / "root.pem", folder / "signer.pem"
        self.issuer = folder / "issuer.pem" if intermediate else self.root
        above = self._certify("root", None, x509.BasicConstraints(True, None))
        if intermediate:
            above = self._certify("issuer", above, x509.BasicConstraints(True, None))
        purpose = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
        key, _ = self._certify("signer", None if self_signed else above, purpose)
        plain = serialization.NoEncryption()
        (folder / "signer.key").write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, plain))
        (folder / "serial").write_text("01\n")
        (folder / "tsa.cnf").write_text(_CONFIG)

    def _certify(self, role, above, extension):
        key = rsa.generate_private_key(65537, 2048) if self._kind == "rsa" else ec.generate_private_key(ec.SECP256R1())
        name = x509.Name.from_rfc4514_string(f"CN=Synthetic {role}")
        issuer_key, issuer = above or (key, name)
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder().subject_name(name).issuer_name(issuer).public_key(key.public_key())
        builder = builder.serial_number(x509.random_serial_number()).add_extension(extension, critical=True)
        made = builder.not_valid_before(now - day).not_valid_after(now + day).sign(issuer_key, hashes.SHA256())
        (self.folder / f"{role}.pem").write_bytes(made.public_bytes(PEM))
        return key, name

    def answer(self, query):
        (self.folder / "query").write_bytes(query)
        chain = ["-chain", "issuer.pem"] if self._intermediate else []
        command = ["openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query", *chain]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout


@contextmanager
def serving(answer):
    """The address of a server that replies with `answer(query)`: bytes, or a function that is given the handler."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = answer(self.rfile.read(int(self.headers["Content-Length"])))
            if callable(reply):
                reply(self)
            else:
                self.start(200, {"Content-Type": "application/timestamp-reply", "Content-Length": len(reply)})
                self.wfile.write(reply)

        def start(self, status, headers=None):
            self.send_response(status)
            for name, value in (headers or {}).items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        # A client that gives up on a wrong answer closes its end.
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/tsa"
        finally:
            server.shutdown()
