"""The commands that ask about the ledger's history."""

from typing import Any

import click

from ledger.cli.lineage_drawing import as_dot, as_tree
from ledger.cli.options import read_command
from ledger.cli.output import Output
from ledger.cli.progress_bar import stop_reporting
from ledger.core import COLUMNS, View, diff, flat_row, follow, lineage, log, sql

_LOG_DETAILS = ("type", "hash", "record")


@read_command(diff)
def diff_command(view: View, output: Output, **options: Any) -> None:
    """Show the facts of TYPE that were added, changed or withdrawn between two moments.

    \b
    Example:
      ledger diff evals.db outcome --from 2026-02-20 --to 2026-03-01
    """
    output.answer(diff(view, **options), ["provider"])


@read_command(lineage, formats=["dot"])
def lineage_command(view: View, output: Output, **options: Any) -> None:
    """Show every version of the fact that ID belongs to: what changed, who and why, its source, and its dependants.

    --format dot draws it for Graphviz.

    \b
    Example:
      ledger lineage evals.db o1
    """
    answer = lineage(view, **options)
    if output.format not in ("table", "dot"):
        output.answer(answer)
        return
    with output.stream() as out:
        out.writelines(line + "\n" for line in (as_dot if output.format == "dot" else as_tree)(answer))
    output.closing(answer)


@read_command(log)
@click.option("--follow", "keep_going", is_flag=True, help="Go on printing events as they land.")
def log_command(view: View, keep_going: bool, output: Output, **options: Any) -> None:
    """List the events in order of arrival. With --as-of, only the versions that could be known then.

    \b
    Example:
      ledger log evals.db --where operation=correct
    """
    if not keep_going:
        output.answer(log(view, **options), _LOG_DETAILS)
        return
    if output.path or output.format == "json" or view.receipt.known_at is not None:
        raise click.UsageError(
            "--follow never ends, so it takes no -o, --known-at or --format json. Try --format jsonl"
        )
    columns = [name for name in COLUMNS if output.format != "table" or name not in _LOG_DETAILS]
    stop_reporting()
    for number, batch in enumerate(filter(None, follow(view, **options))):
        output.rows(columns, [flat_row(entry) for entry in batch], header=number == 0)


@read_command(sql)
def sql_command(view: View, output: Output, **options: Any) -> None:
    """Run one read-only SQL query.

    The views `state`, `outcomes`, `predictions` and `history` follow --as-of, --known-at and --trust.
    `log` follows --known-at.

    \b
    Example:
      ledger sql evals.db "select task, count(*) as n from outcomes group by task" --as-of 2026-02-20
    """
    output.answer(sql(view, **options))
