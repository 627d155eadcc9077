"""The commands that check a ledger, and prove what it holds."""

from pathlib import Path
from typing import Any

import click

import ledger
from ledger.cli.check_output import (
    document_options,
    emit,
    public_key_option,
    quorum_options,
    signing_key_option,
    timestamp_options,
    tsa_cert_option,
    verdict,
    verdict_format,
    witness_key_option,
)
from ledger.cli.options import PATH, with_book
from ledger.cli.output import say
from ledger.core import Ledger
from ledger.errors import CheckFailed, Unavailable, counted
from ledger.tables import json_text


@click.command()
@with_book
@click.option(
    "--checkpoint",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="A checkpoint kept elsewhere, which the log must extend. Repeatable.",
)
@public_key_option
@tsa_cert_option
@quorum_options
@verdict_format
def verify_command(book: Ledger, format: str, **given: Any) -> None:
    """Check the hash chain, the artifacts, the schema and the projections. Exits 1, naming the first bad position.

    It says how much its checks prove. Only a checkpoint can show that the last events were removed, that the whole
    log was rewritten, or that the file is an old copy or another ledger.

    \b
    Example:
      ledger verify evals.db
      ledger verify evals.db --checkpoint march.checkpoint --key ledger.key.pub
      ledger verify evals.db --tsa-cert authority.pem
    """
    result = ledger.verify(book, **given)
    erased = f" ({result.erased:,} more erased)" if result.erased else ""
    counts = f"{counted(result.position or 0, 'event')} and {counted(result.artifacts, 'artifact')}{erased}"
    lines = [f"FAILED: {problem}" for problem in result.problems] or [f"OK: {counts}, head {result.head}"]
    verdict(format, result, *lines, f"Level: {result.level}. {result.limit}", *result.notes)
    if not result.ok:
        raise CheckFailed(f"{book.path} failed verification: {result.problems[0]}")


@click.command()
@click.argument("file", type=PATH, default="ledger.key")
@click.option("--name", help="The name in its signatures, such as example.org/evals.  [default: a random one]")
def keygen_command(file: Path, name: str | None) -> None:
    """Make an Ed25519 key in FILE (default: ledger.key), readable only by you, and print its public half.

    The public half is also in FILE.pub: give that to whoever checks your ledger. Make one key for each ledger.

    \b
    Example:
      ledger keygen ledger.key --name example.org/evals
    """
    click.echo(ledger.keygen(file, name=name))
    say(f"Wrote the private key to {file}, and the public key to {file}.pub.")


@click.command()
@with_book
@signing_key_option
@timestamp_options
@click.option(
    "--witness", multiple=True, metavar="URL", help="Have this C2SP witness cosign it, and keep that. Repeatable."
)
@witness_key_option
@document_options
def checkpoint_command(book: Ledger, out: Path | None, force: bool, **given: Any) -> None:
    """Check the chain, and print a C2SP checkpoint of it: the log's name, its size and its Merkle root.

    Keep it where the ledger's owner cannot change it. With --key it is a signed note. A key signs only
    what extends the last checkpoint that it signed, which it remembers in FILE.signed.

    \b
    Example:
      ledger checkpoint evals.db --key ledger.key -o march.checkpoint
      ledger checkpoint evals.db --timestamp https://tsa.example.org -o april.checkpoint
      ledger checkpoint evals.db --key ledger.key --witness https://witness.example.org --witness-key witness.pub
    """
    emit(lambda: ledger.checkpoint(book, **given), out, book.path, force)
    if given["witness"] and not given["witness_key"]:
        say("The cosignatures were kept unchecked: checking them takes --witness-key.")


@click.command()
@with_book
@click.argument("id", required=False)
@click.option("--from", "old", type=PATH, metavar="FILE", help="Prove instead that the log extends this checkpoint.")
@click.option(
    "--checkpoint",
    "--to",
    type=PATH,
    metavar="FILE",
    help="The checkpoint to end in.  [default: the first that is timestamped or witnessed, or else a new one]",
)
@signing_key_option
@document_options
def prove_command(book: Ledger, id: str | None, old: Path | None, out: Path | None, force: bool, **ending: Any) -> None:
    """Write a proof that an event is in the log, which `ledger check` verifies with no ledger.

    ID is a version's id, a publication's name or a position. The proof holds that event and no other.

    \b
    Example:
      ledger prove evals.db o2 --key ledger.key -o o2.tlog-proof
      ledger prove evals.db --from march.checkpoint -o since-march.proof
    """
    if id is not None and old is None:
        emit(lambda: ledger.prove(book, id, **ending), out, book.path, force)
    elif old is not None and id is None:
        emit(lambda: ledger.prove_consistency(book, old, **ending), out, book.path, force)
    else:
        raise click.UsageError("give either ID, to prove an event, or --from, to prove that the log only grew")


@click.command()
@click.argument("files", metavar="FILE [OTHER]...", nargs=-1, required=True, type=PATH)
@public_key_option
@click.option(
    "--checkpoint",
    "--from",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="A checkpoint that you hold: where an event's proof must end, or a consistency proof starts. Repeatable.",
)
@click.option("--export", type=PATH, help="Files that must be those of the publication that is proved.")
@tsa_cert_option
@quorum_options
@verdict_format
def check_command(files: tuple[Path, ...], export: Path | None, format: str, **given: Any) -> None:
    """Check a proof, a checkpoint or an export with no ledger, and show what it proves. Exits 1 if it does not hold.

    Given several of one ledger, it exits 1 if they show a fork, and 4 if they show neither that nor agreement.

    \b
    Example:
      ledger check o2.tlog-proof --key ledger.key.pub
      ledger check since-march.proof --from march.checkpoint
      ledger check march.checkpoint --key ledger.key.pub --witness-key witnesses.txt --quorum 2
      ledger check my-export their-export
    """
    result = ledger.check(*files, export=export, **given)
    if result.kind == "consistency":
        lines = [f"OK: {result.origin} at size {result.size} only adds to your checkpoint of size {result.old_size}"]
    elif result.kind != "inclusion":
        lines = [f"OK: this {result.kind} is of events 1 to {result.size} in {result.origin}"]
    else:
        lines = [f"OK: this is event {result.position} of {result.size} in {result.origin}", json_text(result.event)]
    if export:
        lines.append(f"OK: {export} is what it published")
    verdict(format, result, *lines, f"Level: {result.level}. {result.limit}", *result.notes)


@click.command()
@with_book
@click.argument("receipt", type=PATH)
@verdict_format
def reproduce_command(book: Ledger, receipt: Path, format: str) -> None:
    """Make an export again from its RECEIPT, and confirm the same bytes. Exits 1 if they differ.

    It verifies the events and replays them, and uses no stored projection.
    If the export is beside the receipt, that is checked too.
    Exits 4 if the evidence is the same, and another version of the exporter writes other bytes.

    \b
    Example:
      ledger reproduce evals.db backup.receipt.json
    """
    result = ledger.reproduce(book, receipt)
    found = f"OK: events 1 to {result.position} give the same bytes, in {counted(result.files, 'file')}"
    beside = f"{result.compared} matches too." if result.compared else "The export itself is not beside its receipt."
    word, error = ("NOT CONFIRMED", Unavailable) if result.changed == "exporter" else ("FAILED", CheckFailed)
    verdict(format, result, *([f"{word}: {problem}" for problem in result.problems] or [found, beside]))
    if not result.ok:
        raise error(f"{receipt} was not reproduced: {result.problems[0]}")
