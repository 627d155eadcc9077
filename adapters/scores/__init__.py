"""A plain table with a row for each result, which any tool's output can be turned into."""

import re
from pathlib import Path

from ledger.kit import Adapter, lazy

from ..result_options import opening
from ..result_tables import TableRunOptions, has_header

# Each column that a result needs, with its spellings, the first of which wins.
NEEDED = {
    "model": ("model", "model_name", "model_id"),
    "task": ("task", "task_name", "benchmark", "dataset", "eval"),
    "metric": ("metric", "metric_name"),
    "value": ("value", "score", "metric_value", "result", "mean"),
}
NEEDED_NAMES = [name for spellings in NEEDED.values() for name in spellings]


def _is_header(names: set[str]) -> bool:
    return all(map(names.intersection, NEEDED.values()))


def recognise(path: Path) -> bool:
    # The ledger's own records have these keys too, and are for `append`.
    return has_header(path, NEEDED_NAMES, _is_header) and not re.search(r'"type"\s*:\s*"result"', opening(path))


ADAPTER = Adapter(
    summary="Results in any table, with the columns model, task, metric and value, and perhaps stderr and n.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    reads_runs=True,
    import_options=TableRunOptions,
)
