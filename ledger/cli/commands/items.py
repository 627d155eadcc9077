"""The command that lists benchmark items."""

import shutil
import textwrap
from collections.abc import Sequence
from typing import Any

from ledger.benchmarks import grouped
from ledger.cli.options import read_command
from ledger.cli.output import Output, say
from ledger.core import Answer, View
from ledger.exchange import list_items
from ledger.projections import Row
from ledger.tables import printable, write_wrapped

_MOST_ROWS = 500
_MOST_LINES = 6
_SHORT = ("item", "change", "score", "score_ref", "question", "gold", "answer", "answer_ref", "amended")
_WHOLE = (*_SHORT[:4], "prompt", "choices", *_SHORT[5:], "completion", "completion_ref")
_SUSPECT = ("name", "n_agree", "n_models", "question", "old_gold", "answer", "drop")


@read_command(list_items)
def items_command(view: View, output: Output, **options: Any) -> None:
    """List benchmark items with their prompt, gold label, answer and score.

    With --ref or --ref-run, each stands beside the reference's answer, and --changed keeps those whose score differs.
    --suspect finds the likely wrong labels, and with -o FILE.csv writes them as a patch for `ledger amend --task`.

    The table shortens long texts, except those of an --item. The other formats hold every row and all the text.

    \b
    Example:
      ledger items evals.db --task sums --ref example/small --changed
    """
    if output.format != "table":
        output.answer(list_items(view, **options))
        return
    capped: dict[str, Any] = {"first": _MOST_ROWS} | options
    answer = list_items(view, **capped)
    if answer:
        is_whole = "ids" in options
        columns = _SUSPECT if "suspect" in options else _WHOLE if is_whole else _SHORT
        _write_tables(answer, output, columns, None if is_whole else _MOST_LINES)
    else:
        say("No rows.")
    output.closing(answer)
    if len(answer) == _MOST_ROWS and "first" not in options:
        say("--first N lists more, and --format jsonl lists them all.")
    if answer and "suspect" in options:
        say("To edit these as a patch, add -o fix.csv. Then: ledger amend DB --task TASK --patch fix.csv")


def _write_tables(answer: Answer[Any], output: Output, named: Sequence[str], most_lines: int | None) -> None:
    """One for each task and model, under a heading, which leaves the width to the texts."""
    width = shutil.get_terminal_size((120, 24)).columns
    with output.stream() as out:
        for heading, rows in grouped(map(_for_people, answer.rows()), _heading).items():
            columns = [name for name in named if any(row.get(name) is not None for row in rows)]
            out.write(textwrap.fill(printable(heading), width, break_on_hyphens=False) + "\n")
            write_wrapped(out, columns, rows, width, most_lines)
            out.write("\n")


def _heading(row: Row) -> str:
    task = "/".join(dict.fromkeys(filter(None, (row["task"], row["subtask"]))))
    if "model" not in row:
        return task
    sides = [row["model"]]
    if row.get("model_ref"):
        is_rerun = row["model"] == row["model_ref"] and row["run"] != row["run_ref"]
        sides = [f"{row['model']}, run {row['run']}", row["run_ref"]] if is_rerun else [*sides, row["model_ref"]]
    setup = f", {row['setup']}" if row["setup"] else ""
    return f"{task} ({row['metric']}{setup}): {' against '.join(map(str, sides))}"


def _for_people(row: Row) -> Row:
    return row | {"choices": "\n".join(row["choices"])} if row["choices"] else row
