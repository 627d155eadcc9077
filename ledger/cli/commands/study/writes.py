"""The `ledger study` commands that append."""

import shlex
import signal
from pathlib import Path
from typing import Any

import click

from ledger import studies
from ledger.cli.check_output import timestamp_options
from ledger.cli.options import PATH, revive_option, stacked, with_options, write_command
from ledger.cli.output import Output, say
from ledger.core import Ledger, aligned, flat_row
from ledger.errors import CheckFailed, counted, listing
from ledger.integrity import Authority, authority_at
from ledger.studies import StudyOptions
from ledger.tables import TableOptions

plan_option = click.option("--plan", type=PATH, help="The plan, as a JSON or YAML file.")
run_option = with_options(StudyOptions, beside=("study", "where"))
manifest_options = stacked(
    click.option("--manifest", type=PATH, help="A JSON file of configuration, keys, prompts, seeds and versions."),
    click.option("--synthetic", is_flag=True, help="Label the run as synthetic, for good."),
)
table_options = with_options(TableOptions)


@write_command
@click.argument("file", type=PATH)
@plan_option
@click.option("--name", help="What to call the study.  [default: its name or protocolVersion, or the file's name]")
@timestamp_options
def register_command(
    book: Ledger, file: Path, plan: Path | None, name: str | None, dry_run: bool, output: Output, **stamping: Any
) -> None:
    """Freeze an evaluation's plan, or a protocol of trials, at the ledger's time. FILE is JSON or YAML.

    The ledger is created if it is missing.

    \b
    Example:
      ledger study register evals.db plan.yaml --timestamp https://tsa.example.org
      ledger study register evals.db protocol.json --plan plan.json
    """
    authority = authority_at(**stamping)
    appended, sentences = studies.register_and_describe(book, file, plan, name, dry_run=dry_run)
    output.appended([appended], dry_run)
    say(*sentences)
    _stamp(book, authority, dry_run)


def _stamp(book: Ledger, authority: Authority | None, dry_run: bool) -> None:
    if stamp := studies.stamp_plan(book, authority, dry_run=dry_run):
        say(str(stamp))
    elif not dry_run:
        say("Its time is the owner's clock. For one that others can verify, give --timestamp URL.")


@write_command
@click.argument("study")
@click.option("--protocol", type=PATH, help="The amended protocol.")
@plan_option
@click.option("--code", help="A short name for this kind of amendment.")
@click.option("--reason", help="Why. It is kept for good.")
@timestamp_options
def amend_command(
    book: Ledger,
    study: str,
    timestamp: str | None,
    tsa_cert: tuple[Path, ...],
    dry_run: bool,
    output: Output,
    **given: Any,
) -> None:
    """Amend a study's protocol or plan. Only attaching its first plan needs no --code and --reason.

    \b
    Example:
      ledger study amend evals.db my-study --plan plan.json --code threshold --reason "recalibrated"
    """
    authority = authority_at(timestamp, tsa_cert)
    output.appended([studies.amend_study(book, study, dry_run=dry_run, **given)], dry_run)
    _stamp(book, authority, dry_run)


@write_command
@click.argument("study")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@manifest_options
@click.option("--jobs", "-j", type=click.IntRange(1), default=1, show_default=True, help="How many trials at once.")
@click.option("--retry", is_flag=True, help="Call unavailable trials again, within the limit on attempts.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="A trial run: only N trials, of every kind.")
@click.option("--worker", is_flag=True, help="Keep COMMAND alive: it answers each line of JSON with one.")
@click.option(
    "--startup-timeout",
    type=click.FloatRange(0, min_open=True),
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="How long a worker may take to read its first request.",
)
@click.option("--wait-for-ready", is_flag=True, help='Send a worker nothing until it prints {"ready": true}.')
def run_command(book: Ledger, study: str, words: tuple[str, ...], dry_run: bool, output: Output, **given: Any) -> None:
    """Record a manifest, then call COMMAND once for each trial that has no result: JSON in, JSON out, no shell.

    The same command, code and manifest resume a run. Any change to them starts a new one.
    If the first five calls all fail, it stops with status 1.

    \b
    Example:
      ledger study run evals.db my-study --manifest manifest.json --jobs 4 -- python subject.py
    """
    # Trials run in sessions of their own, so a scheduler's SIGTERM reaches them only as Ctrl-C does: through us.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        summary = studies.run_study(book, study, words, dry_run=dry_run, **given)
    finally:
        signal.signal(signal.SIGTERM, before)
    output.rows(*aligned([flat_row(row) for row in summary.progress], None))
    which = f"run {summary.run} of {summary.study}"
    if summary.run > 1 and not summary.resumed:
        say("No earlier run has this command, code and manifest. They all stay in the report.")
    if summary.unpinned:
        say(
            f"Not all code is pinned: {listing(summary.unpinned, 5, '; ')}. List its paths under the manifest's `code`."
        )
    if dry_run:
        verb = "resume" if summary.resumed else "start"
        say(f"Dry run: would {verb} {which}, with {counted(summary.recorded, 'trial')}. Nothing was written.")
    else:
        verb = "Resumed" if summary.resumed else "Started"
        say(f"{verb} {which}, and recorded {counted(summary.recorded, 'result')}.")
        if summary.startups:
            workers = counted(len(summary.startups), "worker")
            say(f"Started {workers}, in {sum(summary.startups):.1f} s, apart from the trials.")
        if given["limit"] and (left := summary.progress[-1].missing):
            say(f"A trial run: it cannot graduate with {counted(left, 'trial')} missing. To go on, leave out --limit.")
        if summary.first_unavailable:
            show = shlex.join([summary.study, summary.first_unavailable, "--run", str(summary.run)])
            failed = counted(summary.progress[-1].unavailable, "trial")
            say(f"Unavailable: {failed}. For the first one's output: ledger study show DB {show}")
    if summary.stopped:
        raise CheckFailed(f"stopped: {summary.stopped}. Trials that were not called keep all their attempts")


@write_command
@click.argument("study")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=PATH)
@manifest_options
@click.option("--run", type=click.IntRange(1), help="Add to this run.  [default: the run of this manifest]")
@revive_option
@table_options
def import_command(**_: Any) -> None:
    """Import results from JSON Lines or a table, under the same rules as a run's.

    \b
    Example:
      ledger study import evals.db my-study results.jsonl
    """
    from ledger.cli.commands import exchange

    click.get_current_context().forward(exchange.import_command, format_name="study-results")


@write_command
@click.argument("study")
@click.argument("file", type=PATH)
@run_option
@revive_option
@table_options
def rate_command(
    book: Ledger,
    study: str,
    file: Path,
    dry_run: bool,
    output: Output,
    revive: str | None,
    run: int | None = None,
    **options: Any,
) -> None:
    """Record --actor's ratings from FILE, a table with the columns `item` and `rating`.

    \b
    Example:
      ledger study rate evals.db my-study rated.csv --actor rater-1
    """
    table = TableOptions(**options)
    appended = studies.rate_sample(
        book, study, file, rater=book.actor, run=run, options=table, dry_run=dry_run, revive=revive
    )
    output.appended(appended, dry_run)
