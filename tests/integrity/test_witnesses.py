"""Witnesses, quorums and forks. To hold them to the specifications' examples, set LEDGER_C2SP to a clone of those."""

import os
import re
import shutil
import textwrap
import time
from base64 import b64decode
from contextlib import ExitStack
from pathlib import Path

import pytest

from ledger import (
    BadUsage,
    CheckFailed,
    Ledger,
    Refused,
    Unavailable,
    check,
    checkpoint,
    export,
    keygen,
    prove,
    stale,
    validate,
    verify,
)
from ledger.integrity import Checkpoint, cosignatures, merkle, parse_proof
from tests.integrity import witness as reference
from tests.integrity.witness import Witness
from tests.studies import toy
from tests.support import outcome, real_clock, run

SPECS = os.environ.get("LEDGER_C2SP")
needs_specs = pytest.mark.skipif(not SPECS, reason="LEDGER_C2SP names no clone of C2SP/C2SP")


def grow(book, *values):
    book.append([outcome(value, week=f"w{value}") for value in values])


@pytest.fixture
def key(book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grow(book, 1, 2)
    keygen("log.key")
    return "log.key"


@pytest.fixture
def witnesses(book, key):
    logs = {checkpoint(book).origin: Path("log.key.pub").read_text().strip()}
    with ExitStack() as running:
        yield [running.enter_context(Witness(name, logs)) for name in ("w1", "w2")]


@pytest.fixture
def fork(book, key, clock):
    """A copy of the ledger, with a copy of the key that remembers nothing."""
    shutil.copy(key, "fork.key")
    with Ledger(shutil.copy(book.path, "fork.db"), clock=clock) as copy:
        yield copy


def test_a_witness_follows_the_log_as_it_grows(book, key, witnesses):
    first = witnesses[0]
    for value in range(3, 12):
        made = checkpoint(book, key=key, witness=first.url, witness_key=first.vkey)
        assert first.latest[made.origin] == (made.size, made.root)
        grow(book, value)
    assert first.statuses == [200, *[409, 200] * 8]
    verified = verify(book, witness_key=first.vkey)
    assert (verified.level, verified.witnesses[0].at) == ("witnessed_checkpoint", "2027-01-15T08:00:00Z")
    assert verified.notes[-1] == "No quorum has seen the 2 events after them."


def test_cosignatures_travel_in_proofs_and_exports(book, key, witnesses):
    for each in witnesses:
        checkpoint(book, key=key, witness=each.url)
    export(book.view(), "events", "out")
    for carrier in (prove(book, 2), prove(book, 2, key=key), "out", "out.receipt.json"):
        checked = check(carrier, key="log.key.pub", witness_key=[each.vkey for each in witnesses])
        assert [each.witness[:2] for each in checked.witnesses] == ["w1", "w2"]


def test_a_studys_export_has_the_latest_cosignature_and_is_not_made_stale_by_it(book, key, witnesses):
    first = witnesses[0]
    toy.registered(book, matrix=toy.TINY)
    checkpoint(book, key=key, witness=first.url)
    toy.run(book, synthetic=True)
    export(book.view(), "study", "published", publish="paper")
    latest = checkpoint(book, key=key, witness=first.url)
    assert not stale(book.view())
    export(book.view(), "study", "out")
    assert validate("out") == []
    assert f"Witnessed: events 1 to {latest.size}," in check("out", witness_key=first.vkey).notes[0]


def test_a_quorum_counts_each_key_once_and_by_default_needs_all(book, key, witnesses):
    first, second = witnesses
    made = checkpoint(book, key=key, witness=first.url)
    both = [first.vkey, second.vkey]
    assert check(made, witness_key=both, quorum=1).level == "witnessed_checkpoint"
    assert verify(book, checkpoint=made, witness_key=both, quorum=1).ok
    assert not verify(book, checkpoint=made, witness_key=both).ok
    assert "no cosignature of w2+" in verify(book, witness_key=both).problems[0]
    # The same signature under another name is valid, since Ed25519 cosignatures do not cover the name.
    alias = reference.vkey_of("alias", first.material)
    line = made.note.signatures[-1]
    doubled = made.with_lines([type(line)("alias", bytes.fromhex(alias.split("+")[1]), line.value)])
    assert check(doubled, witness_key=alias).witnesses
    with pytest.raises(CheckFailed, match="by 1 of your witnesses"):
        check(doubled, witness_key=[*both, first.vkey, alias], quorum=2)
    for keys, quorum in ((both, 0), (both, 3), ([first.vkey, alias], 2), (None, 1)):
        with pytest.raises(BadUsage):
            check(made, witness_key=keys, quorum=quorum)


def test_a_cosignature_holds_for_one_checkpoint_and_time(book, key, witnesses):
    first = witnesses[0]
    made = checkpoint(book, key=key, witness=first.url)
    line = made.note.signatures[-1]
    earlier = type(line)(line.name, line.key_id, (reference.TIME - 1).to_bytes(8) + line.value[8:])
    bare = Checkpoint.of(made.origin, made.size, made.root)
    for forged in (checkpoint(book).with_lines([line]), bare.with_lines([earlier])):
        with pytest.raises(CheckFailed, match="is wrong"):
            check(forged, witness_key=first.vkey)


def test_an_ml_dsa_witness(book, key, witnesses):
    pytest.importorskip("cryptography.hazmat.primitives.asymmetric.mldsa")
    with Witness("pq", witnesses[0].logs, ml_dsa=True) as witness:
        made = checkpoint(book, key=key, witness=witness.url, witness_key=witness.vkey)
    assert verify(book, witness_key=witness.vkey).ok
    with pytest.raises(CheckFailed, match="is wrong"):
        check(checkpoint(book).with_lines(made.note.signatures), witness_key=witness.vkey)


FAULTS = {
    "HTTP 500": lambda witness: (500, b"\x1b[2Jbroken"),
    "does not trust this key": lambda witness: (403, b""),
    "does not know this log": lambda witness: (404, b""),
    "holds no cosignature": lambda witness: (200, b"<html>\xff"),
    "its answer holds no": lambda witness: (200, witness.cosign("a\n1\nb\n", time=0).encode()),
    "is wrong": lambda witness: (200, witness.cosign("a\n1\nb\n").encode()),
    "none of the keys": lambda witness: (200, Witness("other", {}).cosign("a\n1\nb\n").encode()),
    "without the size": lambda witness: (409, b"-1\n"),
    "another size 4 times": lambda witness: (409, b"%d\n" % (1 + len(witness.statuses) % 2)),
    "did not answer": lambda witness: time.sleep(1) or (500, b""),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_witness_that_fails_loses_nothing(book, key, witnesses, clock, cause):
    bad, good = witnesses
    asked = {"key": key, "witness": [bad.url, good.url], "witness_key": [bad.vkey, good.vkey]}
    bad.fault = lambda *_: FAULTS[cause](bad)
    with (
        Ledger(book.path, timeout=0.5 if cause == "did not answer" else 30, clock=clock) as hurried,
        pytest.raises(Unavailable, match=f"{bad.url}.*{cause}") as failed,
    ):
        checkpoint(hurried, **asked | ({"witness": bad.url} if cause == "did not answer" else {}))
    assert "\x1b" not in str(failed.value)
    assert [each.party for each in book.view().state("attestation")] == [good.url] * (cause != "did not answer")
    bad.fault = None
    checkpoint(book, **asked)
    assert len(check(prove(book, 2), witness_key=asked["witness_key"]).witnesses) == 2


def test_a_witness_cosigns_only_one_side_of_a_fork(book, key, fork, witnesses):
    first = witnesses[0]
    grow(book, 3)
    checkpoint(book, key=key, witness=first.url)
    for cause, status in (("has seen 4 events", 422), ("does not extend", 409), ("does not extend", 422)):
        first.fault = lambda found, body, status=status: (status if found == 422 else found, body)
        with pytest.raises(CheckFailed, match=cause):
            checkpoint(fork, key="fork.key", witness=first.url)
        grow(fork, 10 + fork.view().receipt.position)
    assert not verify(fork, witness_key=first.vkey).ok
    export(fork.view(), "events", "forked")
    with pytest.raises(CheckFailed, match="keeps no checkpoint"):
        check("forked", witness_key=first.vkey)


def test_two_checkpoints_or_exports_show_a_fork(book, key, fork):
    common = checkpoint(book, key=key)
    grow(book, 3, 4)
    grow(fork, 5, 6)
    ours, theirs = checkpoint(book, key=key), checkpoint(fork, key="fork.key")
    grow(fork, 7)
    export(book.view(), "events", "ours")
    export(fork.view(), "events", "theirs")
    for pair in ((ours, theirs), (ours, "theirs"), ("ours", "theirs"), (prove(book, 4), prove(fork, 4))):
        with pytest.raises(CheckFailed, match="is forked"):
            check(*pair)
    with pytest.raises(CheckFailed, match="from event 4 on"):
        check("ours", "theirs")
    with pytest.raises(CheckFailed, match="number 2: the checkpoint is not signed"):
        check(ours, checkpoint=checkpoint(fork), key="log.key.pub")
    assert check(common, ours, "ours").level == check(common, "theirs").level == "checkpoint"
    assert check("ours", checkpoint=ours, key="log.key.pub").level == "signed_checkpoint"
    # Two sizes alone can never be a pass.
    with pytest.raises(Unavailable, match="neither a fork"):
        check(ours, checkpoint(fork))


def test_two_exports_of_a_study_show_a_fork(book, key, clock):
    toy.registered(book, matrix=toy.TINY)
    with Ledger(shutil.copy(book.path, "fork.db"), clock=clock) as fork:
        grow(fork, 3)
        for each, out in ((book, "ours"), (fork, "theirs")):
            toy.run(each, synthetic=True)
            export(each.view(), "study", out)
    with pytest.raises(CheckFailed, match="is forked"):
        check("ours", "theirs")
    export(book.view(), "events", "all")
    assert check("ours", "all").kind == "export"


def test_roots_in_one_pass():
    leaves = [merkle.leaf_hash(bytes([n])) for n in range(40)]
    assert merkle.roots_at(leaves, range(1, 50)) == {n: merkle.tile_over(leaves[:n])[:32] for n in range(1, 41)}


@real_clock
def test_the_commands(book, key, witnesses):
    urls = [word for each in witnesses for word in ("--witness", each.url + "/")]
    Path("keys.txt").write_text("".join(f"{each.vkey}\n" for each in witnesses))
    run("checkpoint", book.path, *urls, status=2)
    assert not witnesses[0].statuses
    assert "unchecked" in run("checkpoint", book.path, "--key", key, *urls, "-o", "held").stderr
    assert "Witnessed: events 1 to 3" in run("check", "held", "--witness-key", "keys.txt", "--quorum", 2).stdout
    run("verify", book.path, "--key", "log.key.pub", "--witness-key", "keys.txt")
    Path("held").write_text(Path("held").read_text().replace("\n3\n", "\n4\n"))
    run("check", "held", "--key", "log.key.pub", status=1)
    Path("keys.txt").write_text("\n")
    with pytest.raises(Refused, match=r"keys\.txt"):
        check("held", witness_key="keys.txt")


def example(spec, start):
    """The indented or fenced example that starts so."""
    text = Path(SPECS, f"{spec}.md").read_text()
    blocks = [*re.findall(r"```\n(.*?)```", text, re.S), *re.findall(r"\n\n((?:    .*\n+)+)", text)]
    return next(block for each in blocks if (block := textwrap.dedent(each).rstrip() + "\n").startswith(start))


@needs_specs
def test_both_sides_read_the_specifications_request_and_answer():
    request, answer = example("tlog-witness", "old "), example("tlog-witness", "— witness")
    old_size, path, text, signatures = reference.parse_request(request.encode())
    ours = parse_proof(request)
    assert (ours.old_size, ours.path, ours.checkpoint.note.text, str(ours)) == (old_size, path, text, request)
    assert [each.value for each in ours.checkpoint.note.signatures] == [value for *_, value in signatures]
    lines = Checkpoint.parse(f"{text}\n{answer}").note.signatures
    assert [len(line.value) for line in lines] == [72] * 3


@needs_specs
def test_both_sides_sign_the_specifications_message():
    cosigned, message = (
        Checkpoint.parse(example("tlog-cosignature", "example.com")),
        example("tlog-cosignature", "cosig"),
    )
    line = cosigned.note.signatures[-1]
    seconds = int.from_bytes(line.value[:8])
    assert cosignatures.is_cosignature(line)
    assert reference.ed25519_message(cosigned.note.text, seconds).decode() == message
    assert cosignatures.ed25519_message(cosigned, seconds) == message


@needs_specs
def test_the_witness_verifies_the_specifications_note():
    vkey, note = example("signed-note", "example.com/foo+").strip(), example("signed-note", "This is an example")
    name, _, material = vkey.split("+", 2)
    assert reference.vkey_of(name, b64decode(material)) == vkey
    _, _, text, signatures = reference.parse_request(f"old 0\n\n{note}".encode())
    assert reference.is_signed(vkey, text, signatures)
    assert not reference.is_signed(vkey, text.upper(), signatures)
