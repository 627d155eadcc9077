"""The commands that run the server, and say who may use it."""

import sys
import threading
from pathlib import Path

import click

from ledger.cli.options import PATH, names, with_book
from ledger.cli.output import say
from ledger.cli.progress_bar import stop_reporting
from ledger.core import Ledger
from ledger.web import issue_token, revoke_token


@click.command()
@with_book
@click.option("--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0 takes any free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--tokens", type=PATH, help="The file that `ledger token` writes. Without it, nobody can write.")
@click.option(
    "--allow-host", multiple=True, callback=names, metavar="NAME", help="Another name that clients reach it by."
)
@click.option("--certificate", type=PATH, help="Serve HTTPS, with the certificate and private key in this PEM file.")
@click.option("--key", type=PATH, help="Sign checkpoints and proofs with this key from `ledger keygen`.")
@click.option(
    "--max-request", type=click.IntRange(1), default=256, show_default=True, metavar="MB", help="The largest request."
)
@click.option(
    "--open/--no-open", "show", default=None, help="Open a browser.  [default: at a terminal, with no --tokens]"
)
def serve_command(
    book: Ledger,
    port: int,
    host: str,
    tokens: Path | None,
    allow_host: list[str],
    certificate: Path | None,
    key: Path | None,
    max_request: int,
    show: bool | None,
) -> None:
    """Open the explorer, and serve the HTTP API under /api/v1, until you press Ctrl-C.

    By default only this machine can reach it, and it only reads. Writing needs a token, whose name becomes the actor.
    With any other --host, or with --allow-host, reading needs one too.

    \b
    Example:
      ledger serve evals.db
      ledger serve evals.db --host 0.0.0.0 --tokens tokens.jsonl --certificate server.pem
    """
    from ledger.web import API, MEGABYTE, Access, chart_library, create_app, is_loopback, serve

    access = Access(host=host, names=tuple(allow_host), tokens=tokens, most_bytes=max_request * MEGABYTE)
    app = create_app(book.path, access, key=key, timeout=book.timeout, warm_up=True)

    def started(url: str) -> None:
        stop_reporting()
        click.echo(url)
        say(f"Serving {book.path}{'' if tokens else ', read-only'}. The API is described at {url}{API}/openapi.json")
        if not book.exists:
            say("There is no ledger there yet. The first append or import creates it.")
        if not certificate and not is_loopback(host):
            say("Without --certificate, tokens and records cross the network unencrypted.")
        if not tokens:
            threading.Thread(target=chart_library, daemon=True).start()
        if (sys.stdout.isatty() and not tokens) if show is None else show:
            click.launch(url)

    serve(app, host, port, started, certificate)


@click.command()
@click.argument("file", type=PATH)
@click.argument("name")
@click.option("--read-only", is_flag=True, help="The token cannot write.")
@click.option("--artifacts", is_flag=True, help="The token can fetch artifacts, private ones too, as `mirror` must.")
@click.option("--revoke", is_flag=True, help="Take NAME's token away, instead.")
def token_command(file: Path, name: str, read_only: bool, artifacts: bool, revoke: bool) -> None:
    """Print a new token for NAME, and keep its digest in FILE, for `ledger serve --tokens FILE`.

    NAME becomes the actor of the events that the token writes. A running server follows the file.

    \b
    Example:
      ledger token tokens.jsonl nightly-evals
      ledger token tokens.jsonl backup --read-only --artifacts
    """
    if revoke:
        revoke_token(file, name)
        say(f"Revoked the token of {name}.")
    else:
        click.echo(issue_token(file, name, read_only=read_only, artifacts=artifacts))
        say(f"This is the only time that it is shown. {name} sets it as LEDGER_TOKEN.")
