"""The whole archive of results in EleutherAI/pythia. Set LEDGER_PYTHIA to the folder of a clone."""

import json
import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

from ledger import PartlyRefused, import_files

CLONE = os.environ.get("LEDGER_PYTHIA")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CLONE, reason="LEDGER_PYTHIA names no clone of Pythia")]


def figures(log):
    entries = log.get("table_results") or log["results"]
    for task, entry in entries.items():
        for metric, value in entry.items():
            if not metric.endswith(("_stderr", "_name")):
                yield task.partition("+")[0], metric, value


def weights_and_step(path, log):
    """The archive's own layout says what the staging folder held, and the importer never looks at that."""
    arguments = log["config"]["model_args"]
    if isinstance(arguments, str):
        step = re.search(r"step(\d+)", path.name)
        return re.search("pretrained=([^,]+)", arguments)[1], step and int(step[1])
    is_staged = arguments["load"].endswith("staged_model")
    return path.parent.parent.name if is_staged else arguments["load"].rstrip("/"), arguments["iteration"]


def test_every_file_is_under_its_own_model_and_step_or_names_no_weights(book):
    paths = sorted(Path(CLONE, "evals").rglob("*.json"))
    with pytest.raises(PartlyRefused) as refusal:
        import_files(book, paths)
    refused = {Path(line.partition(": ")[0]): line for line in refusal.value.report.refused}
    held = defaultdict(set)
    for result in book.view().state("result"):
        weights = result.model, result.model_settings.get("checkpoint")
        held[result.step, result.shots, result.task, result.metric, result.value].add(weights)
    candidates = {}
    for path in paths:
        log = json.loads(path.read_bytes())
        if "config" not in log:
            assert "names neither a model nor a checkpoint" in refused.pop(path)
            continue
        weights, step = weights_and_step(path, log)
        for figure in figures(log):
            holders = held[step, log["config"]["num_fewshot"], *figure]
            candidates[weights] = candidates.get(weights, holders) & holders
    assert not refused
    # One model holds every figure of each set of weights, and no two sets share one.
    assert all(len(models) == 1 for models in candidates.values())
    assert len(set.union(*candidates.values())) == len(candidates) == len(set.union(*held.values()))
