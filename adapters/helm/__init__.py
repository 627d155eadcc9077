"""The output of HELM: a folder for each run, with its specification, its statistics and its instances."""

from pathlib import Path

from ledger.kit import Adapter, lazy

from ..result_options import RunOptions, json_keys

STATS, SPEC, PER_INSTANCE = "stats.json", "run_spec.json", "per_instance_stats.json"
# Either holds the instances' text. The first is far smaller, and is there once the run has been summarised.
INSTANCES = ("instances.json", "scenario_state.json")
_SIGNS = {STATS: "sum_squared", SPEC: "adapter_spec", PER_INSTANCE: "train_trial_index"}


def recognise(path: Path) -> bool:
    return path.name in _SIGNS and _SIGNS[path.name] in json_keys(path)


def run_files(path: Path) -> list[Path]:
    """The files of this run that are read, with its statistics first."""
    instances = [path.with_name(name) for name in INSTANCES if path.with_name(name).is_file()]
    return [path.with_name(name) for name in _SIGNS if path.with_name(name).is_file()] + instances[:1]


ADAPTER = Adapter(
    summary="HELM runs, with their per-instance statistics.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    beside=run_files,
    reads_runs=True,
    import_options=RunOptions,
)
