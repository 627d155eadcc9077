"""Inspect's logs, as `.eval` archives and as JSON."""

from pathlib import Path

from ledger.kit import Adapter, lazy

from ..result_options import RunOptions, json_keys, opening

# The keys of a log, and of the lists of logs that `eval_set` and the viewer leave beside them.
_SHAPES = (
    {"eval", "task", "task_id", "model", "dataset"},
    {"eval_set_id", "tasks", "task_id"},
    {"eval_id", "run_id", "task_id", "task_version"},
)


def recognise(path: Path) -> bool:
    if path.is_file() and (start := opening(path)).startswith("PK\3\4"):
        return path.suffix == ".eval" or any(name in start for name in ("_journal/", "header.json", "_epoch_"))
    keys = json_keys(path)
    return any(shape <= keys for shape in _SHAPES)


ADAPTER = Adapter(
    summary="Inspect logs, as .eval or .json.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    as_file=lazy(__name__, ".returned:as_file"),
    reads_runs=True,
    transcripts=lazy(__name__, ".transcripts:transcripts"),
    import_options=RunOptions,
)
