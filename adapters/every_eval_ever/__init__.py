"""Every Eval Ever: an aggregate file for a model's evaluation, and a file of instances."""

from pathlib import Path
from typing import Any

from ledger.kit import Adapter, lazy

from ..result_options import ExportOptions, RunOptions, json_keys

# What the format has no field for travels among a score's `details`, under this prefix.
OWN = "ledger_"
OWN_FIELDS = ("task", "metric", "filter", "revision", "variant", "shots", "limit", "setup", "protocol", "kind", "unit")
# These travel as JSON. The format's own direction cannot be unknown.
OWN_JSON = ("model_settings", "task_settings", "higher_is_better", "n_unscored", "bounds")


def own_details(score: dict[str, Any]) -> dict[str, str]:
    """What an export of ours says beside a score. Those of release 0.1.0 have it under another name."""
    details = score.get("details") or score.get("additional_details") or {}
    return {name.removeprefix(OWN): text for name, text in details.items() if name.startswith(OWN)}


def recognise(path: Path) -> bool:
    keys = json_keys(path)
    return {"evaluation_results", "score_details"} <= keys or {"evaluation_id", "model_info"} <= keys


ADAPTER = Adapter(
    summary="Every Eval Ever: benchmark results, a file for each model.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    write=lazy(__name__, ".writer:write"),
    figures=lazy(__name__, ".writer:figures"),
    beside=lazy(__name__, ".reader:instance_files"),
    reads_runs=True,
    reaches_out=True,
    transcripts=lazy(__name__, ".transcripts:transcripts"),
    import_options=RunOptions,
    export_options=ExportOptions,
)
