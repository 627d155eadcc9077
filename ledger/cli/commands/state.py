from typing import Any

from ledger.cli.options import read_command
from ledger.cli.output import Output
from ledger.core import View, state
from ledger.projections import PROVENANCE
from ledger.records import record_class

_HIDDEN = tuple(name for name in PROVENANCE if name not in ("available_at", "basis"))


@read_command(state)
def state_command(view: View, output: Output, **options: Any) -> None:
    """List the current version of each fact of TYPE, such as outcome or prediction.

    The table shows the main columns. The other formats add each version's provenance.

    \b
    Example:
      ledger state evals.db outcome --as-of 2026-02-20 --where location=01
    """
    records = state(view, **options)
    telling = set()
    if output.format == "table":
        telling = {"provider"} if len({record.provider for record in records}) > 1 else set()
        telling |= {"access"} if any(record.access != "public" for record in records) else set()
    details = record_class(options["type"]).detail_fields
    output.answer(records, [*details, *(name for name in _HIDDEN if name not in telling)])
