"""The command that lists benchmark items."""

import shutil
from typing import Any

from ledger.cli.options import read_command
from ledger.cli.output import Output, say
from ledger.core import Answer, View
from ledger.exchange import list_items
from ledger.projections import Row
from ledger.tables import write_wrapped

_MOST_ROWS = 500
_MOST_LINES = 6
# A table says these once, above it, where all rows agree.
_IF_THEY_VARY = ("task", "subtask", "model", "model_ref", "metric", "setup")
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
    answer = list_items(view, **{"first": _MOST_ROWS} | options)
    if answer:
        _write_table(answer, output, is_whole="ids" in options, is_patch="suspect" in options)
    else:
        say("No rows.")
    output.closing(answer)
    if len(answer) == _MOST_ROWS and "first" not in options:
        say("--first N lists more, and --format jsonl lists them all.")
    if answer and "suspect" in options:
        say("To edit these as a patch, add -o fix.csv. Then: ledger amend DB --task TASK --patch fix.csv")


def _write_table(answer: Answer[Any], output: Output, *, is_whole: bool, is_patch: bool) -> None:
    rows = list(map(_for_people, answer.rows()))
    values = {name: {row.get(name) for row in rows} for name in _IF_THEY_VARY}
    if all(row["subtask"] == row["task"] for row in rows):
        del values["subtask"]
    say(", ".join(f"{name} {rows[0][name]}" for name, seen in values.items() if len(seen) == 1 and seen != {None}))
    named = _SUSPECT if is_patch else _WHOLE if is_whole else _SHORT
    columns = [name for name, seen in values.items() if len(seen) > 1]
    columns += [name for name in named if any(row.get(name) is not None for row in rows)]
    with output.stream() as out:
        width = shutil.get_terminal_size((120, 24)).columns
        write_wrapped(out, columns, rows, width, None if is_whole else _MOST_LINES)


def _for_people(row: Row) -> Row:
    return row | {"choices": "\n".join(row["choices"])} if row["choices"] else row
