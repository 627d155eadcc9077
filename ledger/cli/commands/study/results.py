"""The `ledger study` commands that report."""

from pathlib import Path
from typing import Any

import click

from ledger import studies
from ledger.cli.check_output import tsa_cert_option
from ledger.cli.commands.study.writes import run_option
from ledger.cli.options import PATH, read_command, with_output
from ledger.cli.output import Output, say
from ledger.core import View, aligned, flat_row
from ledger.studies import StudyReport, blinded_sample, study_report
from ledger.tables import write_json

_PARTS = ("cells", "rates", "metrics", "gates", "reviews", "amendments", "excluded", "runs")
part_option = click.option(
    "--part", type=click.Choice(_PARTS), help="Only this table.  [default for CSV, JSON Lines and Parquet: cells]"
)


@read_command(blinded_sample)
def sample_command(view: View, output: Output, **options: Any) -> None:
    """Give the fixed stratified sample of originals and rewrites, without labels, and an empty `rating` column.

    \b
    Example:
      ledger study sample evals.db my-study -o to-rate.csv
    """
    output.answer(blinded_sample(view, **options))


@read_command(study_report, formats=["markdown", "md"])
@part_option
def report_command(view: View, part: str | None, output: Output, **options: Any) -> None:
    """Report a study's figures, gates, prediction, amendments and excluded samples.

    \b
    Example:
      ledger study report evals.db my-study --as-of 2027-03-01 --format markdown
    """
    found = study_report(view, **options)
    _print(found, part, output)
    say(f"Receipt: {found.receipt}")


@click.command()
@click.argument("folder", type=PATH)
@with_output("markdown", "md")
@run_option
@part_option
@tsa_cert_option
def recompute_command(folder: Path, part: str | None, output: Output, **options: Any) -> None:
    """Work the report out afresh from the raw results in FOLDER. `ledger validate` compares it with the published one.

    \b
    Example:
      ledger study recompute published
    """
    _print(studies.recompute_report(folder, **options), part, output)


def _print(found: StudyReport, part: str | None, output: Output) -> None:
    from ledger.studies import framing, report_text

    if output.format in ("markdown", "md") or (output.format in ("table", "json") and not part):
        with output.stream() as out:
            if output.format == "json":
                write_json(out, found)
            else:
                out.write(report_text(found, markdown=output.format != "table", part=part))
        return
    output.rows(*aligned([flat_row(item) for item in getattr(found, part or "cells")], None), receipt=found.receipt)
    say(*framing(found))
