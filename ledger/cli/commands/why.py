from typing import Any

from ledger.cli.options import read_command
from ledger.cli.output import Output
from ledger.core import View
from ledger.scoring import why


@read_command(why)
def why_command(view: View, output: Output, **options: Any) -> None:
    """Name the events that made one model's forecasts pass another's, with what each did to the gap between them.

    The gap is in the metric that `ledger score` ranks by: the mean score, or with --baseline the relative skill.

    \b
    Example:
      ledger why evals.db --from 2026-02-20 --to 2026-02-26
    """
    output.answer(why(view, **options))
