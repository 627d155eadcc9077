"""The command that declares a suite."""

import click

from ledger.benchmarks import declare_suite
from ledger.cli.options import write_command
from ledger.cli.output import Output
from ledger.core import Ledger


@write_command
@click.argument("name")
@click.argument("members", metavar="TASK[:METRIC][=WEIGHT]...", nargs=-1, required=True)
@click.option("--shots", type=click.IntRange(0), help="Take the members' results with this many shots.")
@click.option("--reason", help="Why the suite changes, if it is declared already.")
def suite_command(
    book: Ledger,
    name: str,
    members: tuple[str, ...],
    shots: int | None,
    reason: str | None,
    dry_run: bool,
    output: Output,
) -> None:
    """Declare the tasks, metrics and weights that make one number, for --suite of leaderboard, compare and curve.

    A new suite holds at every --as-of time. To declare it again revises it from now on.

    \b
    Example:
      ledger suite evals.db core sums:acc
    """
    output.appended([declare_suite(book, name, list(members), shots=shots, reason=reason, dry_run=dry_run)], dry_run)
