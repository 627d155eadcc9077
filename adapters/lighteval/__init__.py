"""The output of lighteval: a results file, and a file of details for each of its tasks."""

from pathlib import Path

from ledger.kit import Adapter, lazy

from ..result_options import RunOptions, json_keys


def recognise(path: Path) -> bool:
    keys = json_keys(path)
    return "results" in keys and bool(keys & {"config_general", "lighteval_sha"})


ADAPTER = Adapter(
    summary="lighteval results, with their details.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    beside=lazy(__name__, ".details:details_files"),
    reads_runs=True,
    reaches_out=True,
    import_options=RunOptions,
)
