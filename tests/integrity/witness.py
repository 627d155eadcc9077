"""A witness on loopback, written from c2sp.org/tlog-witness and tlog-cosignature. It shares no code with ledger."""

import re
import struct
import threading
from base64 import b64decode, b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ed25519

TIME = 1_800_000_000


def parse_request(body):
    """The old size, the proof, the checkpoint's text, and its signatures as (name, key id, signature)."""
    head, text, signatures = body.decode().split("\n\n")
    old, *proof = head.split("\n")
    assert re.fullmatch(r"old (0|[1-9]\d*)", old)
    assert len(proof) <= 63
    assert signatures.endswith("\n")
    lines = [(name, b64decode(signed)) for name, signed in re.findall(r"— (\S+) (\S+)\n", signatures)]
    return int(old[4:]), list(map(b64decode, proof)), text + "\n", [(name, raw[:4], raw[4:]) for name, raw in lines]


def is_signed(vkey, text, signatures):
    name, key_id, material = vkey.split("+", 2)
    key = ed25519.Ed25519PublicKey.from_public_bytes(b64decode(material)[1:])
    own = [signature for *signer, signature in signatures if signer == [name, bytes.fromhex(key_id)]]
    try:
        for signature in own:
            key.verify(signature, text.encode())
    except InvalidSignature:
        return False
    return bool(own)


def is_consistent(old_size, old_root, size, root, proof):
    """The verifier of RFC 9162, section 2.1.4.2."""
    if old_size in (0, size):
        return not proof and (old_size == 0 or old_root == root)
    if not proof:
        return False
    first, *rest = [old_root, *proof] if old_size & (old_size - 1) == 0 else proof
    at, last, old, new = old_size - 1, size - 1, first, first
    while at & 1:
        at, last = at >> 1, last >> 1
    for node in rest:
        if last == 0:
            return False
        if at & 1 or at == last:
            old, new = (sha256(b"\1" + node + each).digest() for each in (old, new))
            while at and not at & 1:
                at, last = at >> 1, last >> 1
        else:
            new = sha256(b"\1" + new + node).digest()
        at, last = at >> 1, last >> 1
    return (old, new, last) == (old_root, root, 0)


def ed25519_message(text, time):
    return f"cosignature/v1\ntime {time}\n{text}".encode()


def ml_dsa_message(name, text, time):
    origin, size, root = text.split("\n")[:3]
    layout = f">12s{len(name) + 1}pQ{len(origin) + 1}pQQ32s"
    return struct.pack(layout, b"subtree/v1\n\0", name.encode(), time, origin.encode(), 0, int(size), b64decode(root))


class Witness:
    """`logs` maps each origin to its key. `fault`, if set, turns each (status, body) into the one that is sent."""

    def __init__(self, name, logs, ml_dsa=False):
        self.name, self.logs, self.ml_dsa = name, logs, ml_dsa
        self.latest, self.statuses, self.fault = {}, [], None
        seed = sha256(name.encode()).digest()
        if ml_dsa:
            from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PrivateKey

            self._key = MLDSA44PrivateKey.from_seed_bytes(seed)
        else:
            self._key = ed25519.Ed25519PrivateKey.from_private_bytes(seed)
        self.material = (b"\6" if ml_dsa else b"\4") + self._key.public_key().public_bytes_raw()
        self.vkey = vkey_of(name, self.material)

    def add_checkpoint(self, body):
        old_size, proof, text, signatures = parse_request(body)
        origin, size, root = text.split("\n")[:3]
        size, root = int(size), b64decode(root)
        if origin not in self.logs:
            return 404, b""
        if not is_signed(self.logs[origin], text, signatures):
            return 403, b""
        if old_size > size:
            return 400, b""
        held_size, held_root = self.latest.get(origin, (0, b""))
        if old_size != held_size:
            return 409, b"%d\n" % held_size
        if not is_consistent(old_size, held_root, size, root, proof):
            return 422, b""
        self.latest[origin] = size, root
        return 200, self.cosign(text).encode()

    def cosign(self, text, time=TIME):
        message = ml_dsa_message(self.name, text, time) if self.ml_dsa else ed25519_message(text, time)
        signed = bytes.fromhex(self.vkey.split("+")[1]) + struct.pack(">Q", time) + self._key.sign(message)
        return f"— {self.name} {b64encode(signed).decode()}\n"

    def __enter__(self):
        witness = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status, answer = witness.add_checkpoint(body) if self.path == "/w/add-checkpoint" else (404, b"")
                witness.statuses.append(status)
                status, answer = witness.fault(status, answer) if witness.fault else (status, answer)
                self.send_response(status)
                self.send_header("Content-Type", "text/x.tlog.size" if status == 409 else "text/plain")
                self.send_header("Content-Length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/w"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def vkey_of(name, material):
    return f"{name}+{sha256(name.encode() + bytes([10]) + material).hexdigest()[:8]}+{b64encode(material).decode()}"
