"""What the commands that prove and protect share: they print one result, or one small document."""

from collections.abc import Callable
from pathlib import Path

import click

from ledger.cli.options import PATH, force_option, stacked
from ledger.exchange import whole_output
from ledger.tables import json_text, printable

verdict_format = click.option(
    "--format", type=click.Choice(["table", "json", "jsonl"]), default="table", help="How to print the result."
)
public_key_option = click.option(
    "--key",
    multiple=True,
    metavar="FILE|KEY",
    help="A public key that must have signed each checkpoint, or its file. Repeatable.",
)
signing_key_option = click.option("--key", type=PATH, metavar="FILE", help="Sign the checkpoint with this private key.")
tsa_cert_option = click.option(
    "--tsa-cert",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="A timestamp authority's certificate, or its root's, which must verify a timestamp. Repeatable: any will do.",
)
timestamp_options = stacked(
    click.option("--timestamp", metavar="URL", help="Get a token from this RFC 3161 authority, and keep it."),
    tsa_cert_option,
)
witness_key_option = click.option(
    "--witness-key",
    multiple=True,
    metavar="FILE|KEY",
    help="A witness's public key, or a file with one on each line, to check its cosignature. Repeatable.",
)
quorum_options = stacked(
    witness_key_option,
    click.option(
        "--quorum", type=int, metavar="N", help="How many of those witnesses must have cosigned.  [default: all]"
    ),
)
document_options = stacked(click.option("-o", "--output", "out", type=PATH, help="Write to a file."), force_option)


def verdict(format: str, result: object, *lines: str) -> None:
    """The lines for people, or the whole result as JSON."""
    click.echo("\n".join(map(printable, lines)) if format == "table" else json_text(result))


def emit(make: Callable[[], object], out: Path | None, ledger_path: Path, force: bool) -> None:
    """The document is made only once it has somewhere to go, since making it may sign it."""
    if out is None:
        click.echo(str(make()).encode(), nl=False)
    else:
        with whole_output(out, ledger_path, force=force) as draft:
            draft.write_bytes(str(make()).encode())
