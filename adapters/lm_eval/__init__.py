"""The output of lm-evaluation-harness, before and after 0.4: a results file, and its sample files."""

from pathlib import Path

from ledger.kit import Adapter, lazy

from ..result_options import RunOptions, json_keys


def is_results(keys: set[str]) -> bool:
    return "results" in keys and bool(keys & {"versions", "configs", "group_subtasks", "n-shot", "alias"})


def is_samples(keys: set[str]) -> bool:
    return {"doc_id", "filtered_resps"} <= keys and not is_results(keys)


def recognise(path: Path) -> bool:
    keys = json_keys(path)
    return is_results(keys) or is_samples(keys)


ADAPTER = Adapter(
    summary="lm-evaluation-harness results, with their samples.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    beside=lazy(__name__, ".files:same_run"),
    as_file=lazy(__name__, ".returned:as_file"),
    import_options=RunOptions,
)
