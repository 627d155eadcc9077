"""The command that lists runs."""

from typing import Any

from msgspec.structs import replace

from ledger.benchmarks import runs
from ledger.cli.options import read_command
from ledger.cli.output import Output
from ledger.core import Answer, View
from ledger.errors import listing

_TASKS_IN_TABLE = 3


@read_command(runs)
def runs_command(view: View, output: Output, **options: Any) -> None:
    """List the benchmark runs by their own time, oldest first, with the settings that tell them apart.

    Any of these names, or the start of one, selects that run as --run or --ref-run. So do `latest` and `previous`.

    \b
    Example:
      ledger runs evals.db --where model=example/small
    """
    answer = runs(view, **options)
    if output.format == "table":
        rows = [replace(row, tasks=listing(row.tasks.split(","), _TASKS_IN_TABLE)) for row in answer]
        answer = Answer(rows, answer.receipt, answer.notes, answer.table()[0])
    unused = [name for name in ("failed", "reruns") if not any(getattr(row, name) for row in answer)]
    unused += ["kind"] * all(row.kind == "measurement" for row in answer)
    output.answer(answer, ["n_tasks", "results", *unused])
