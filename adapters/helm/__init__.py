"""The output of HELM: a folder for each run, with its specification, its statistics and its instances."""

from pathlib import Path

from ledger.kit import Adapter, lazy

from ..result_options import RunOptions, json_keys

STATS, SPEC, PER_INSTANCE = "stats.json", "run_spec.json", "per_instance_stats.json"
# These two are there once the run has been summarised. The states hold the same, and are far larger.
INSTANCES, PREDICTIONS, STATES = "instances.json", "display_predictions.json", "scenario_state.json"
# A suite's summary, with the specification and statistics of every run.
RUNS = "runs.json"
_SIGNS = {STATS: "sum_squared", SPEC: "adapter_spec", PER_INSTANCE: "train_trial_index", RUNS: "adapter_spec"}


def recognise(path: Path) -> bool:
    return path.name in _SIGNS and _SIGNS[path.name] in json_keys(path)


def run_files(path: Path) -> list[Path]:
    """The files of this run that are read, with its statistics first."""
    if path.name == RUNS:
        return []
    is_summarised = all(path.with_name(name).is_file() for name in (INSTANCES, PREDICTIONS))
    names = (STATS, SPEC, PER_INSTANCE, INSTANCES, PREDICTIONS if is_summarised else STATES)
    return [path.with_name(name) for name in names if path.with_name(name).is_file()]


ADAPTER = Adapter(
    summary="HELM runs, with their per-instance statistics.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    beside=run_files,
    reads_runs=True,
    import_options=RunOptions,
)
