"""The commands that append records, and revise them."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, get_args

import click

import ledger
from ledger.cli.options import PATH, names, reason_option, revive_option, stacked, write_command, zone_option
from ledger.cli.output import Output, say, say_appended
from ledger.core import Appended, Ledger, Links, StillVoid, flat_row
from ledger.errors import counted, located
from ledger.exchange import STILL_VOID, append_lines, one_record, superseding, typed_changes
from ledger.options import Distant, flag
from ledger.records import Basis, Origin, record_time, timestamp, written

_INPUT = click.Path(path_type=Path, allow_dash=True)
set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="FIELD=VALUE",
    help="A new value, as JSON or plain text. `quantiles.0.5=12` reaches inside a field.",
)
clock_options = stacked(
    click.option("--available-at", metavar="TIME", help="When this could first be known.  [default: now]"),
    click.option("--basis", type=click.Choice(get_args(Basis)), help="How the time in --available-at is known."),
    click.option("--issued-at", metavar="TIME", help="When its source released this version."),
    click.option("--origin", type=click.Choice(get_args(Origin)), help="How this reached you."),
    zone_option,
)


@write_command
@click.argument("file", type=_INPUT)
@zone_option
@click.option("--supersede", is_flag=True, help="Let a benchmark result replace the one held for its model and task.")
@click.option("--reason", help="Why it supersedes.")
@revive_option
def append_command(book: "Ledger | ledger.Remote", file: Path, zone: str | None, output: Output, **how: Any) -> None:
    """Append the records in FILE, or in standard input with `-`: one JSON object on each line.

    Either all are stored, or none. A line with "revises" and "reason" corrects that version.
    The ledger is created if it is missing. DB may be the URL of `ledger serve`, with a token in $LEDGER_TOKEN.

    \b
    Example:
      echo '{"type":"outcome","task":"flu","case":{"week":"2026-02-14"},"value":6}' | ledger append evals.db -
    """
    name = None if str(file) == "-" else file.name
    with nullcontext(sys.stdin.buffer) if name is None else file.open("rb") as stream:
        if isinstance(book, Ledger):
            appended = superseding(book, lambda dry: append_lines(book, stream, name, zone=zone, dry_run=dry), **how)
        else:
            appended = book.append_lines(stream, name, zone=zone, **how)
    output.appended(appended, how["dry_run"])
    if any(isinstance(each, StillVoid) for each in appended):
        say(STILL_VOID)


@write_command
@click.argument("id")
@set_option
@reason_option
@clock_options
def correct_command(
    book: Ledger, id: str, assignments: Sequence[str], reason: str, dry_run: bool, output: Output, **clock: Any
) -> None:
    """Revise the version ID, because its value was wrong or its source revised it.

    Fields not named stay as they were. The correction is available from now, so no earlier answer changes,
    unless you give --available-at. --dry-run also shows which recorded results it would make stale.

    \b
    Example:
      ledger correct evals.db o2 --set value=437 --reason "final count"
    """
    changes = _requested_changes(book, id, assignments, clock)
    if dry_run:
        _preview(book, id, reason, changes, output)
    else:
        output.appended([book.correct(id, reason=reason, **changes)], dry_run)
    _say_if_backdated(book, id, changes)


def _preview(book: Ledger, id: str, reason: str, changes: dict[str, Any], output: Output) -> None:
    from ledger.cli.commands.stale import print_stale
    from ledger.exchange import try_correction

    appended, affected = try_correction(book, id, reason, changes)
    if output.format == "table":
        output.appended([appended], True)
        print_stale(affected, output)
    else:
        output.rows([*Appended.__struct_fields__, "stale"], [flat_row(appended) | {"stale": affected.rows()}])
        say_appended([appended], True)
    say(f"It would make {counted(len({row.id for row in affected}), 'result')} stale.")


@write_command
@click.argument("id", required=False)
@set_option
@click.option("--patch", type=PATH, help="A table of a result's items, each with `score`, `gold` or `drop`.")
@click.option("--drop", metavar="ITEM,…", multiple=True, callback=names, help="Items to drop from a result.")
@click.option("--task", help="Patch every run of this task, later ones too, instead of ID.")
@reason_option
@click.option("--code", required=True, help="A short name for this kind of amendment.")
@clock_options
def amend_command(
    book: Ledger,
    id: str | None,
    assignments: Sequence[str],
    patch: Path | None,
    drop: list[str],
    task: str | None,
    reason: str,
    code: str,
    dry_run: bool,
    output: Output,
    **clock: Any,
) -> None:
    """Revise the version ID because its plan or method changed. For a wrong value, use `ledger correct`.

    With --patch or --drop, it changes a benchmark result's items and recomputes the value. The originals are kept.
    With --task it also records a `fix`, which reaches later runs until `ledger retract` withdraws it.

    \b
    Example:
      ledger amend evals.db o2 --set value=431 --code case-definition --reason "transfers no longer count"
      ledger amend evals.db --task capitals --patch fix.csv --code gold-label --reason "item 3 had the wrong answer"
    """
    if patch or drop or task:
        if assignments:
            raise click.UsageError("an amendment has either --set or a patch of items")
        from ledger.benchmarks import amend_items, unamended_notes

        changes = _clock_fields(**clock)
        how: dict[str, Any] = {"code": code, "reason": reason, "dry_run": dry_run, "list_fixes": True}
        appended = amend_items(book, patch or (), id=id, task=task, drop=drop, **how, **changes)
        if task:
            say(*unamended_notes(book.view(), task))
    elif id is None:
        raise click.UsageError("name the ID of the version to amend")
    else:
        changes = _requested_changes(book, id, assignments, clock)
        appended = [book.amend(id, reason=reason, code=code, dry_run=dry_run, **changes)]
    output.appended(appended, dry_run)
    if id is not None:
        _say_if_backdated(book, id, changes)


@write_command
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--with", "file", required=True, type=_INPUT, help="The new record, as JSON. `-` is standard input.")
@reason_option
@zone_option
def supersede_command(
    book: Ledger, ids: tuple[str, ...], file: Path, reason: str, zone: str | None, dry_run: bool, output: Output
) -> None:
    """Replace the versions named with one new record. Any of them that is about another fact is retracted.

    \b
    Example:
      ledger supersede evals.db p1 --with rerun.json --reason "rerun under the model's new name"
    """
    with located(str(file)):
        record = one_record(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes(), zone)
    output.appended([book.supersede(ids, record, reason=reason, dry_run=dry_run)], dry_run)


@write_command
@click.argument("id")
@reason_option
@click.option("--void", is_flag=True, help="This version was a mistake: leave it out of every --as-of answer.")
@clock_options
def retract_command(
    book: Ledger, id: str, reason: str, void: bool, dry_run: bool, output: Output, **clock: Any
) -> None:
    """Withdraw the fact whose last version is ID, from now on. A later correction can bring it back.

    With --void, that one version and whatever depends on it leave every --as-of answer. Voiding a source voids
    what was read from it. An earlier --known-at still shows them.

    \b
    Example:
      ledger retract evals.db p1 --reason "withdrawn by the team"
    """
    claimed = _clock_fields(**clock)
    output.appended([book.retract(id, reason=reason, void=void, dry_run=dry_run, **claimed)], dry_run)
    if not void:
        _say_if_backdated(book, id, claimed)


def _clock_fields(zone: str | None, **given: str | None) -> dict[str, Any]:
    return {name: written(value, zone) for name, value in given.items() if value is not None}


def _requested_changes(book: Ledger, id: str, assignments: Sequence[str], clock: dict[str, Any]) -> dict[str, Any]:
    texts: dict[str, str] = {}
    for name, equals, text in (assignment.partition("=") for assignment in assignments):
        if not name or not equals or name in texts:
            raise click.BadParameter(f"write FIELD=VALUE, once for each field, not {name!r}", param_hint="--set")
        texts[name] = text
    for name in texts.keys() & {*Links.__struct_fields__, "dry_run"}:
        raise click.BadParameter(f"{name} is not a field of the record", param_hint="--set")
    clocks = _clock_fields(**clock)
    for name in texts.keys() & clocks.keys():
        raise click.BadParameter(f"{name} is given by {flag(name)} too. Give it once", param_hint="--set")
    return typed_changes(book.view(), id, texts) | clocks


def _say_if_backdated(book: Ledger, id: str, fields: dict[str, Any]) -> None:
    """A revision is never available before the version that it names."""
    claimed = fields.get("available_at")
    if claimed and record_time(claimed) < (available := book.view().find(id)[1].available):
        say(
            f"{claimed} is before {id} was available, so this counts from {timestamp(available)}. "
            f"If the clock of {id} was wrong, void it with `ledger retract DB {id} --void`, and append it again."
        )


@write_command
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--accept/--reject", default=None, help="The decision.")
@click.option("--artifact", type=PATH, help="The written review, which the ledger keeps.")
@click.option("--aspect", help="Which question this review answers, where a record needs several.")
@click.option("--note", help="A line on why.")
@click.option("--key", type=PATH, metavar="FILE", help="The reviewer's private key, which signs the review.")
def review_command(book: Ledger, artifact: Path | None, dry_run: bool, output: Output, **judged: Any) -> None:
    """Record that --actor accepts or rejects these versions: a contrast, a handoff, or a study's kill condition.

    With --key the review is signed on this machine, and --actor is by default the key's name. Without, reports show
    the name as typed. With a URL, the token's name is the reviewer.

    \b
    Example:
      ledger review evals.db c1 --accept --actor reviewer-1 --artifact review.md
      ledger review evals.db c1 --accept --key reviewer.key --artifact review.md
    """
    is_named = isinstance(book, Distant) or click.get_current_context().params["actor"]
    if judged["accept"] is None or not (is_named or judged["key"]):
        raise click.UsageError("a review needs --accept or --reject, and the reviewer's name as --actor or their --key")
    content = artifact.read_bytes() if artifact else None
    actor = book.actor if is_named else None
    output.appended(ledger.review(book, actor=actor, artifact=content, dry_run=dry_run, **judged), dry_run)
