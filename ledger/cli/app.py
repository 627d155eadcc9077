"""The command group, and how errors become messages and exit statuses."""

import atexit
import gc
import io
import os
import sys
from typing import Any

import click

from ledger.cli import commands
from ledger.cli.interrupts import INTERRUPTED, PIPE_CLOSED, stop_on_interrupt
from ledger.cli.lazy_group import LazyGroup
from ledger.cli.progress_bar import Reporter, reporting
from ledger.errors import LedgerError, as_unavailable, unicode_only

_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


class _Commands(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        from ledger.options import interface

        spoken = interface.set("command-line")
        try:
            with unicode_only():
                try:
                    return super().invoke(ctx)
                finally:
                    sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            # Python would otherwise try to flush the rest as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(PIPE_CLOSED)
        except (LedgerError, OSError) as error:
            from ledger.cli.output import say

            if isinstance(error, OSError):
                error = as_unavailable(error)
            say(f"Error: {error}")
            ctx.exit(error.exit_status)
        finally:
            interface.reset(spoken)


@click.group(cls=_Commands, sections=commands.SECTIONS, package=commands.__name__, context_settings=_HELP)
@click.version_option(package_name="evidence-ledger", prog_name="ledger")
def cli() -> None:
    """An append-only ledger of model evidence: what was known when, what changed since, and why.

    Every command takes the ledger's path first, and most take the URL of `ledger serve` in its place.
    To see it work, run `ledger demo`.

    Exit status: 0 done, 1 a check failed, 2 wrong usage, 3 input refused or a conflict, 4 could not run,
    130 interrupted, 141 the output's pipe was closed.
    """


def main() -> None:
    # The same answer is the same bytes, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    # Searching for cycles among the modules as they load, and again at exit, takes a tenth of a quick command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    stop_on_interrupt()
    with reporting(Reporter()):
        cli(prog_name="ledger")
