"""The output of lm-evaluation-harness, before and after 0.4, and of its forks: a results file and its samples."""

from pathlib import Path

from ledger.kit import Adapter, lazy

from ..result_options import RunOptions, json_keys

# lighteval's files have `results` and `versions` too.
_LIGHTEVAL = {"config_general", "config_tasks", "lighteval_sha"}


def is_results(keys: set[str]) -> bool:
    is_usual = "results" in keys and bool(keys & {"versions", "configs", "group_subtasks", "n-shot", "alias"})
    is_prompted = bool(keys & {"results", "table_results"}) and {"task_name", "prompt_name"} <= keys
    return (is_usual or is_prompted) and not keys & _LIGHTEVAL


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
    reads_runs=True,
    transcripts=lazy(__name__, ".transcripts:transcripts"),
    import_options=RunOptions,
)
