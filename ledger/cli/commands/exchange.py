"""The commands that read and write outside formats."""

from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

import ledger
from ledger.asof import WhereOptions
from ledger.cli.check_output import tsa_cert_option
from ledger.cli.format_options import FormatCommand, format_options
from ledger.cli.options import (
    PATH,
    force_option,
    revive_option,
    with_options,
    with_output,
    with_view,
    writes,
    zone_option,
)
from ledger.cli.output import Output, appended_summary, say
from ledger.core import Appended, Ledger, View, aligned, flat_row
from ledger.errors import CheckFailed, Refused, counted
from ledger.exchange import PartlyRefused, Problem, export, import_files, validate
from ledger.projections import Row
from ledger.records import Operation
from ledger.tables import printable

_as_option = click.option(
    "--as", "format_name", metavar="FORMAT", help="The format.  [default: recognised from the content]"
)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


@click.command(cls=FormatCommand, verb="read", epilog="For one format's own options: ledger import --as table --help")
@writes
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@_as_option
@zone_option
@revive_option
@format_options("read")
def import_command(
    book: "Ledger | ledger.Remote",
    paths: tuple[Path, ...],
    format_name: str | None,
    dry_run: bool,
    revive: str | None,
    output: Output,
    **options: Any,
) -> None:
    """Import files or folders. A second run adds only what is new.

    A bad file is refused whole, the others are stored, and the exit status is 3.
    The ledger is created if it is missing.
    DB may be the URL of `ledger serve`, with a token in $LEDGER_TOKEN. The files are then sent there.

    \b
    Example:
      ledger import evals.db hub
      ledger import evals.db counts.csv --type outcome --task flu --case location,week --value count
    """
    run = partial(import_files, book) if isinstance(book, Ledger) else book.import_files
    try:
        report = run(paths, format=format_name, dry_run=dry_run, revive=revive, **_given(options))
    except PartlyRefused as error:
        report = error.report
    if output.format != "table":
        details: dict[str, Any] = {"notes": report.notes, "refused": report.refused, "findings": report.findings}
        output.rows(Appended.__struct_fields__, [flat_row(each) for each in report.appended], **details)
    elif report.appended:
        counts = report.counts()
        by_type: dict[str, Row] = {}
        for count in counts:
            by_type.setdefault(count["type"], {"type": count["type"]})[count["operation"]] = count["events"]
        used = {count["operation"] for count in counts}
        output.rows(*aligned(list(by_type.values()), ["type", *(name for name in get_args(Operation) if name in used)]))
    say(*report.summary(), appended_summary(len(report.appended) + report.copied, report.repeats, dry_run))
    if report.refused:
        raise Refused(f"{counted(len(report.refused), 'file')} refused")


@click.command(cls=FormatCommand, verb="write", epilog="For one format's own options: ledger export hubverse --help")
@with_view
@click.argument("format_name", metavar="FORMAT")
@click.argument("out", type=PATH)
@with_options(WhereOptions)
@force_option
@click.option("--publish", metavar="NAME", help="Also record the export as an event, for `ledger stale` to watch.")
@format_options("write")
def export_command(view: View, format_name: str, out: Path, force: bool, publish: str | None, **options: Any) -> None:
    """Write the ledger, as of any moment, to the file or folder OUT. It appears whole or not at all.

    OUT.receipt.json goes beside it, from which `ledger reproduce` confirms the same bytes.

    \b
    Example:
      ledger export evals.db events backup
    """
    exported = export(view, format_name, out, force=force, publish=publish, **_given(options))
    say(*exported.notes, f"Wrote {exported.path} and {exported.receipt_path}.\nReceipt: {exported.receipt}")
    if exported.publication:
        say(f"Published as {publish!r}, with the id {exported.publication.id}.")


@click.command(cls=FormatCommand, verb="validate")
@click.argument("path", type=PATH)
@click.argument("files", metavar="[FILE]...", nargs=-1, type=PATH)
@_as_option
@tsa_cert_option
@with_output()
def validate_command(
    path: Path, files: tuple[Path, ...], format_name: str | None, tsa_cert: tuple[Path, ...], output: Output
) -> None:
    """Check a file or folder against its format's rules, with no ledger. Exits 1, listing each problem and its place.

    For a hub, it checks the submissions against tasks.json: all of them, or each FILE.

    \b
    Example:
      ledger validate backup
      ledger validate my-study --tsa-cert authority.pem
      ledger validate hub hub/model-output/team-a/2026-01-10-team-a.csv
    """
    problems = validate(path, *files, format=format_name, tsa_cert=tsa_cert)
    if problems or output.format != "table":
        output.rows(Problem.__struct_fields__, [flat_row(problem) for problem in problems])
    checked = counted(len(files), "file") if len(files) > 1 else str(files[0] if files else path)
    if problems.notes:
        say(*map(printable, problems.notes))
    if problems:
        raise CheckFailed(f"{checked} {'have' if len(files) > 1 else 'has'} {counted(len(problems), 'problem')}")
    say(f"{checked} {'are' if len(files) > 1 else 'is'} valid.")
