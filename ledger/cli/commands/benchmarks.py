"""The commands for benchmark results."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import click
from msgspec.structs import replace

from ledger.benchmarks import (
    alias,
    contamination,
    hits_and_findings,
    markdown_summary,
    record_contrasts,
    scan_corpus,
    set_direction,
    sheets_of,
    summary_table,
)
from ledger.cli.options import (
    PATH,
    book_for_writing,
    names,
    read_command,
    reason_option,
    write_command,
    writing_options,
)
from ledger.cli.output import Output, say, say_appended
from ledger.comparisons import compare, is_of_forecasts, leaderboard, options_to_record
from ledger.core import Answer, Ledger, View
from ledger.errors import CheckFailed, counted, needs_the_file
from ledger.options import Distant
from ledger.tables import fitted_lines, folded_text, markdown_table

_MOST_ROWS_SHOWN = 2_000
_CONTRAST_DETAILS = (
    *("review", "setup", "setup_ref", "method", "higher_is_better", "position"),
    *("revision", "revision_ref", "variant", "variant_ref", "label", "label_ref"),
    *("value", "value_ref", "run", "run_ref"),
)
_IF_THEY_VARY = ("subset", "shots", "limit", "protocol", "kind")
_SCAN_DETAILS = (
    *("lower_hit_free_answer_fields", "upper_hit_free_answer_fields", "n_hit_free_answer_fields"),
    *("method", "receipt_sha256", "revision", "shots", "limit", "id", "label", "variant", "setup"),
)


def _labelled(answer: Answer[Any], output: Output) -> Answer[Any]:
    """A table names each model by its label. The other formats have columns for both."""
    if output.format != "table":
        return answer
    columns = answer.column_names()
    sides = [side for side in ("", "_ref") if f"label{side}" in columns]
    rows = [replace(row, **{f"model{side}": getattr(row, f"label{side}") for side in sides}) for row in answer]
    return Answer(rows, answer.receipt, answer.notes, columns)


def _board(standings: Answer[Any], width: int, most_rows: float) -> Iterator[str]:
    sheets, legend = sheets_of(standings, width, on_screen=True)
    shown = 0
    for at, sheet in enumerate(sheets):
        if shown >= most_rows:
            rest = f"Not shown: {counted(len(sheets) - at, 'more table')}. --where task=… chooses some, and -o FILE or"
            yield from folded_text(f"{rest} --format csv has all", width)
            break
        shown += len(sheet.rows)
        yield from folded_text(sheet.title, width) if sheet.title else ()
        yield from fitted_lines(sheet.columns, sheet.rows, width) if sheet.rows else ()
        yield from [""] * bool(sheet.title)
    yield from folded_text(legend, width) if legend else ()


@read_command(leaderboard)
def leaderboard_command(view: View, output: Output, **options: Any) -> None:
    """Show each model's result on each task, with 95% intervals. Where there is no value, it shows why, if known.

    The table has a column for each of a few models, or a ranked row for each of many, and fits the terminal.
    The other formats have a row for each cell.
    Forecasts have a row for each model, ranked by relative skill.

    \b
    Example:
      ledger leaderboard evals.db --where metric=acc --as-of 2026-11-05
    """
    standings = leaderboard(view, **options)
    if output.format == "table" and not is_of_forecasts(standings):
        output.lines(_board(standings, output.width, math.inf if output.path else _MOST_ROWS_SHOWN))
        say(*["No rows."] * (not standings))
        output.closing(standings)
    else:
        output.answer(standings)


@read_command(compare, formats=["markdown"])
@click.argument("more_models", metavar="", nargs=-1)
@click.option("--record", is_flag=True, help="Append the contrasts, so that they can be reviewed.")
@writing_options
def compare_command(
    view: View, more_models: tuple[str, ...], record: bool, dry_run: bool, output: Output, **options: Any
) -> None:
    """Contrast models on the items or cases that they share: model minus reference, its interval, and p-values.

    For forecasts there is a ratio too, and intervals and tests come from blocks of whole rounds.

    For benchmarks, `p_raw` is from a paired permutation test, and `p_holm` is adjusted over the family, which includes
    the contrasts recorded before. Only --record writes anything. Results of unlike setups are listed as
    not comparable, unless --across names the settings that differ.

    With --ref-run it contrasts two runs, and with --fail-if-worse it exits 1 unless the gate passes.

    \b
    Example:
      ledger compare evals.db --ref example/small --where metric=acc
      ledger compare evals.db --run latest --ref-run previous --format markdown
    """
    if more_models and "models" not in options:
        raise click.UsageError(f"{more_models[0]}: name models with --model or --ref")
    options["models"] = [*options.get("models", ()), *more_models]
    if record:
        with book_for_writing() as book:
            answer = record_contrasts(book, dry_run=dry_run, **options_to_record(view, options))
    else:
        answer = compare(view, **options)
    if output.format == "markdown":
        with output.stream() as out:
            out.write(markdown_table(*answer.table()) if is_of_forecasts(answer) else markdown_summary(answer))
        output.closing(answer)
    elif is_of_forecasts(answer):
        output.answer(answer, ["higher_is_better", "block"])
    elif output.format == "table" and "ref_run" in options:
        output.rows(*summary_table(answer))
        output.closing(answer)
    else:
        hidden = [name for name in _IF_THEY_VARY if len({getattr(row, name) for row in answer}) < 2]
        unreviewed = [] if any(row.reviewer for row in answer) else ["reviewer"]
        output.answer(_labelled(answer, output), [*_CONTRAST_DETAILS, *hidden, *unreviewed])
    if options.get("fail_if_worse") and answer[0].gate != "passed":
        raise CheckFailed("the regression gate failed")


@read_command(contamination)
@click.argument("more_corpus", metavar="", nargs=-1, type=PATH)
@click.option("--corpus", metavar="PATH...", multiple=True, type=PATH, help="Text or JSON Lines, compressed or not.")
@click.option("--hits", type=PATH, help="A table of the hits that another tool found, instead.")
@click.option("--task", "tasks", multiple=True, callback=names, help="Scan for these tasks only.")
@click.option("--partial", is_flag=True, help="This is only some of the training data, so no result counts as clean.")
@writing_options
def contamination_command(
    view: View,
    corpus: tuple[Path, ...],
    more_corpus: tuple[Path, ...],
    hits: Path | None,
    tasks: list[str],
    partial: bool,
    dry_run: bool,
    output: Output,
    model: str | None = None,
    **options: Any,
) -> None:
    """Scan a training corpus for 13-gram overlap with a model's items, record the scan, and show what it found.

    With neither --corpus nor --hits, it shows what the recorded scans say.

    \b
    Example:
      ledger contamination evals.db --model example/large --corpus corpus.jsonl
    """
    if (more_corpus and not corpus) or (corpus and hits):
        raise click.UsageError("give either --corpus PATH… or --hits FILE")
    options["where"] = ({"task": tasks} if tasks else {}) | options.get("where", {})
    if not corpus and not hits:
        output.answer(_labelled(contamination(view, model=model, **options), output), _SCAN_DETAILS)
        return
    if model is None:
        raise click.UsageError("say whose training corpus it is with --model")
    with book_for_writing() as book, ExitStack() as undone:
        if hits:
            how: dict[str, Any] = {"model": model, "tasks": tasks, "partial": partial, "dry_run": dry_run}
            appended, found = hits_and_findings(book, hits, **how, **options)
        elif isinstance(book, Distant):
            raise needs_the_file("a scan of a corpus")
        else:
            # Only a dry run holds the write lock while it scans, to show what it then undoes.
            if dry_run:
                undone.enter_context(book.transaction(dry_run=True, create=False))
            appended = scan_corpus(book, model=model, corpus=(*corpus, *more_corpus), tasks=tasks, partial=partial)
            found = contamination(book.view(), model=model, **options)
        output.answer(_labelled(found, output), _SCAN_DETAILS)
    say_appended(appended, dry_run)


@write_command
@click.argument("old")
@click.argument("new")
@reason_option
def alias_command(book: Ledger, old: str, new: str, reason: str, dry_run: bool, output: Output) -> None:
    """Rename the model OLD to NEW from now on, in its earlier and its later benchmark results.

    NEW can add a checkpoint, as in NAME@step1000. To withdraw an alias, give OLD as both names.

    \b
    Example:
      ledger alias evals.db example/small example/baseline --reason "its name in the paper"
    """
    output.appended([alias(book, old, new, reason=reason, dry_run=dry_run)], dry_run)


@write_command
@click.argument("metric")
@click.argument("better", type=click.Choice(["higher", "lower"]))
@click.option("--task", help="On this task only.")
def direction_command(
    book: Ledger, metric: str, better: Literal["higher", "lower"], task: str | None, dry_run: bool, output: Output
) -> None:
    """Say whether METRIC is better higher or lower, in earlier and later results. It overrules what they came with.

    METRIC is a metric, METRIC,FILTER, or one key of an Inspect scorer, such as toxicity.

    \b
    Example:
      ledger direction evals.db acc higher --task sums
    """
    output.appended([set_direction(book, metric, better, task=task, dry_run=dry_run)], dry_run)
