"""Writing schema 0.3.0: an aggregate file for each model, laid out as the data store is. No item's text leaves."""

import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ledger import Refused, View
from ledger.kit import (
    REPLICATES,
    SECOND,
    Cell,
    Result,
    canonical_json,
    counted,
    digest_of,
    grouped,
    held_cells,
    keyed,
    metric_label,
    parse_json,
    read_text,
    record_time,
    under_protocol,
    write_json,
)

from ..result_options import ExportOptions
from . import OWN, OWN_FIELDS, OWN_JSON, own_details


def write(view: View, out: Path, options: ExportOptions) -> list[str]:
    cells, _, notes = held_cells(view, options.where, run=options.run)
    cells = under_protocol(cells, options.protocol)
    valued = [cell for cell in cells if cell.result.value is not None]
    models = grouped(
        valued, lambda cell: (cell.result.model, cell.result.revision, cell.result.variant, cell.result.kind)
    )
    if not models:
        raise Refused("no result here has a value, and the format has no place for one that has none")
    one_file = out.suffix.lower() == ".json"
    if one_file and len(models) > 1:
        raise Refused(f"a file holds one model, and there are {len(models)}. Name a folder, or use --where model=NAME")
    for (model, *_, kind), own in models.items():
        document = _aggregate(model, kind, own)
        name = uuid.UUID(digest_of(canonical_json(document))[:32], version=4)
        developer, short = model.split("/", 1) if "/" in model else ("", model)
        path = out if one_file else out / "data" / "ledger" / _folder(developer) / _folder(short) / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            write_json(file, document)
    if unknown := sum(cell.result.higher_is_better is None for cell in valued):
        notes.append(f"Of unknown direction, but written as higher-is-better: {counted(unknown, 'cell')}")
    if valueless := len(cells) - len(valued):
        notes.append(f"Left out, since the format needs a score: {counted(valueless, 'cell')} with no value")
    return notes


def _folder(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name).strip(".")[:100] or "unknown"


def _aggregate(model: str, kind: str, cells: list[Cell]) -> dict[str, Any]:
    retrieved = f"{max(record_time(cell.event.recorded_at) for cell in cells) / SECOND:.6f}"
    harnesses = {cell.result.harness or "" for cell in cells}
    library, _, version = (harnesses.pop() if len(harnesses) == 1 else "").partition(" ")
    return {
        "schema_version": "0.3.0",
        "evaluation_id": f"ledger/{model.replace('/', '_')}/{retrieved}",
        "retrieved_timestamp": retrieved,
        "source_metadata": {
            "source_name": "ledger (synthetic data)" if kind == "synthetic" else "ledger",
            "source_type": "evaluation_run" if all(cell.result.items for cell in cells) else "documentation",
            "source_organization_name": "unknown",
            "evaluator_relationship": "other",
        },
        "eval_library": {"name": library or "unknown", "version": version or "unknown"},
        "model_info": {
            "name": model,
            "id": model,
            "additional_details": {"deployment_type": "unknown", "model_availability": "unknown"},
        },
        "evaluation_results": [_entry(cell.result) for cell in cells],
    }


def _entry(result: Result) -> dict[str, Any]:
    uncertainty: dict[str, Any] = {"num_samples": result.n_scored} if result.n_scored else {}
    if result.stderr is not None:
        uncertainty["standard_error"] = {"value": result.stderr}
    if result.lower is not None:
        uncertainty["confidence_interval"] = {"lower": result.lower, "upper": result.upper, "confidence_level": 0.95}
    if result.method:
        uncertainty["confidence_interval"]["method"] = result.method
        uncertainty["num_bootstrap_samples"] = REPLICATES
    own = {OWN + name: str(value) for name in OWN_FIELDS if (value := getattr(result, name)) is not None}
    own |= {OWN + name: canonical_json(getattr(result, name)).decode() for name in OWN_JSON}
    config: dict[str, Any] = {"metric_name": metric_label(result.metric, result.filter)}
    config |= {"lower_is_better": result.higher_is_better is False}
    return {
        "evaluation_result_id": result.id,
        "evaluation_name": result.task,
        "source_data": {"dataset_name": result.task, "source_type": "other"},
        "metric_config": config | ({"metric_unit": "percent"} if result.unit == "percent" else {}),
        "score_details": {"score": result.value, "uncertainty": uncertainty, "details": own},
    }


def figures(view: View, files: Mapping[str, Path], options: ExportOptions) -> dict[str, object]:
    """The scores in an export, for `stale`. A file's name changes with its content, so they go by model."""
    rows = []
    for path in files.values():
        document = parse_json(read_text(path))
        for entry in document["evaluation_results"]:
            scores = entry["score_details"]
            own = {name: text for name, text in own_details(scores).items() if name in OWN_FIELDS}
            shown = {name: scores[name] for name in ("score", "uncertainty")}
            rows.append({"model": document["model_info"]["id"], **own, **shown})
    return dict(keyed(rows, ("model", *OWN_FIELDS)))
