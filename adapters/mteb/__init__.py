"""The output of MTEB: a file for each task, in a folder for the model and its revision."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ledger.kit import Adapter, lazy

from ..result_options import RunOptions, json_keys

META = "model_meta.json"
_SPLITS = {"test", "validation", "dev", "devtest"}
_EARLIEST_SCORES = {"main_score", "cos_sim", "v_measure", "ndcg_at_10", "mrr", "recall"}


class Options(RunOptions, kw_only=True, frozen=True):
    metrics: Annotated[list[str] | str, Meta(description="Only these metrics, such as main_score.")] = ""


def recognise(path: Path) -> bool:
    keys = json_keys(path)
    # A long file may have its scores first, and its task's name beyond what is looked at.
    is_current = "scores" in keys and bool(keys & {"mteb_version", "main_score"}) and "hf_subset" in keys
    # The earliest files name nothing, and have only each split's scores with the time that they took.
    is_earliest = "evaluation_time" in keys and bool(keys & _SPLITS) and bool(keys & _EARLIEST_SCORES)
    return is_current or is_earliest or "mteb_dataset_name" in keys or {"dataset_revision", "main_score"} <= keys


def model_file(path: Path) -> list[Path]:
    return [path.with_name(META)] if path.with_name(META).is_file() else []


ADAPTER = Adapter(
    summary="MTEB task results.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    beside=model_file,
    reads_runs=True,
    import_options=Options,
)
