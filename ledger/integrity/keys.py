"""Key files, and the memory beside each of what it has signed. No key is ever stored in a ledger."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ledger.errors import Refused, located
from ledger.integrity.cosignatures import Quorum, WitnessKey
from ledger.integrity.proof_text import Checkpoint
from ledger.integrity.signed_note import PrivateKey, PublicKey, parse_key
from ledger.store import Database
from ledger.tables import read_text

# A key's file, or a public key itself, as text or as a struct.
KeyLike = str | os.PathLike[str] | PublicKey
Keys = KeyLike | Iterable[KeyLike] | None
# A witness's public key as text, or a file with one on each line.
WitnessKeys = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
_LONGEST_KEY_FILE = 2**20


def keygen(path: str | os.PathLike[str], *, name: str | None = None) -> PublicKey:
    """Write a new Ed25519 key that only its owner can read, and its public half to the same name with `.pub`."""
    key = PrivateKey(f"evidence-ledger/key-{os.urandom(4).hex()}" if name is None else name)
    private, public = Path(path), Path(f"{os.fspath(path)}.pub")
    for taken in (private, public, _memory_of(private)):
        if os.path.lexists(taken):
            raise Refused(f"{taken} already exists, and a key's files are never replaced. Choose another name")
    for file, text, mode in ((private, key.secret_text(), 0o600), (public, str(key.public), 0o644)):
        with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as out:
            out.write(f"{text}\n".encode())
            out.flush()
            os.fsync(out.fileno())
    return key.public


def public_key(key: KeyLike) -> PublicKey:
    if isinstance(key, PublicKey):
        return key
    found = parse_key(str(key)) if _is_text(key) else _read_key(Path(key))
    return found.public if isinstance(found, PrivateKey) else found


def public_keys(given: Keys) -> list[PublicKey]:
    """None, one or several, as a list of structs."""
    return [public_key(key) for key in ([given] if isinstance(given, str | os.PathLike | PublicKey) else given or ())]


def quorum_of(given: WitnessKeys, needed: int | None = None) -> Quorum:
    """Of these witnesses' keys: `needed` of them, or all."""
    listed = [given] if isinstance(given, str | os.PathLike) else given or ()
    return Quorum((key for each in listed for key in _witness_keys(each)), needed)


def _witness_keys(given: str | os.PathLike[str]) -> list[WitnessKey]:
    if _is_text(given):
        with located("a witness's key"):
            return [WitnessKey.parse(str(given).strip())]
    with located(os.fspath(given)):
        # An empty file must not ask for no witness at all.
        return list(map(WitnessKey.parse, read_text(Path(given), _LONGEST_KEY_FILE).split() or [""]))


def _is_text(key: object) -> bool:
    return isinstance(key, str) and key.count("+") >= 2 and not os.path.lexists(key)


def private_key(path: str | os.PathLike[str]) -> PrivateKey:
    key = _read_key(Path(path))
    if not isinstance(key, PrivateKey):
        raise Refused(f"{path}: this is a public key. Signing takes the private one, whose name has no .pub")
    return key


def _read_key(path: Path) -> PublicKey | PrivateKey:
    with located(str(path)):
        return parse_key(read_text(path, _LONGEST_KEY_FILE))


def _memory_of(key_path: Path) -> Path:
    return Path(f"{key_path.resolve()}.signed")


class Signer:
    """A private key whose memory is locked, so that two processes cannot each sign one side of a fork."""

    def __init__(self, key: PrivateKey, memory: Database) -> None:
        self._key, self._memory = key, memory
        rows = memory.query("SELECT checkpoint FROM signed ORDER BY rowid DESC LIMIT 1")
        with located(str(memory.path)):
            self.last = Checkpoint.parse(rows[0][0]) if rows else None

    def sign(self, checkpoint: Checkpoint) -> Checkpoint:
        signed = Checkpoint.parse(str(self._key.sign(checkpoint.note.text)))
        # An earlier checkpoint says nothing new, and remembering it last would let the key sign a fork from there.
        if signed != self.last and (self.last is None or signed.size >= self.last.size):
            self._memory.query("INSERT INTO signed VALUES (?)", (str(signed),))
        return signed


@contextmanager
def signer(key_path: str | os.PathLike[str], timeout: float) -> Iterator[Signer]:
    """What is signed in the block is remembered durably by its end. Show it to no one before then."""
    key = private_key(key_path)
    with closing(Database(_memory_of(Path(key_path)), timeout)) as memory, memory.atomic(create=True):
        memory.query("CREATE TABLE IF NOT EXISTS signed (checkpoint TEXT NOT NULL)")
        yield Signer(key, memory)
