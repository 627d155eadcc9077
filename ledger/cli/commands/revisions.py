from typing import Any

from ledger.cli.options import read_command
from ledger.cli.output import Output, say
from ledger.core import View
from ledger.scoring import revisions


@read_command(revisions)
def revisions_command(view: View, output: Output, **options: Any) -> None:
    """Show how outcomes were revised: each case's value at each lag, and how large and how late revisions run.

    With --ranks, show each model's rank under first-release and under latest outcomes, side by side.

    \b
    Example:
      ledger revisions evals.db --where location=north
    """
    answer = revisions(view, **options)
    output.answer(answer)
    is_triangle = not options.keys() & {"summary", "ranks"}
    if (
        is_triangle
        and output.format == "table"
        and not output.path
        and (summary := revisions(view, summary=True, **options))
    ):
        say("\nHow far each lag was from the latest, which --summary gives in any format:")
        output.rows(*summary.table())
