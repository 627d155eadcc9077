"""Writing a view as a results document, and reading back its figures for `stale`."""

from collections.abc import Mapping
from pathlib import Path

from ledger import Refused, View
from ledger.kit import Variant, collector_paused, keyed, listing, parse_json, read_text, write_json

from . import Options
from .entries import Entries
from .header import Header
from .provenance import json_sha256, provenance_of
from .schema import Part
from .selection import Selection
from .validation import schema_problems


@collector_paused()
def write(view: View, out: Path, options: Options) -> list[str]:
    selection = Selection(view, options)
    document = _document(selection)
    if selection.missing:
        remedy = 'Append a {"type": "suite", …} that has it'
        if view.receipt.as_of and not selection.suite.id:
            remedy += ", with an `available_at` by this time"
        lines = "".join(f"\n  {what}" for what in dict.fromkeys(selection.missing))
        raise Refused(f"the document needs what the ledger cannot know. {remedy}:{lines}")
    if problems := [f"{problem.place}: {problem.cause}" for problem in schema_problems(document)]:
        raise Refused(f"these records would make an invalid document: {listing(problems, 5, '; ')}")
    with out.open("w", encoding="utf-8", newline="") as file:
        write_json(file, document)
    return selection.notes


def _document(selection: Selection) -> Part:
    header = Header(selection)
    if header.whole:
        order = {fingerprint: at for at, fingerprint in enumerate(header.whole.results)}
        selection.cells.sort(key=lambda cell: order[cell.fingerprint])
    else:
        selection.cells.sort(key=lambda one: (header.task_id(one.result), Variant.of(one.result).order))
    entries = Entries(header)
    observations = [entries.observation(cell) for cell in selection.cells]
    contrasts = entries.contrasts()
    provenance = provenance_of(header, observations, contrasts)
    return {
        "schema_version": 2,
        "protocol_id": selection.protocol,
        "run_id": header.whole.run if header.whole else _run_id(selection, provenance),
        "models": header.models,
        "tasks": header.tasks,
        "observations": observations,
        "contrasts": contrasts,
        "provenance": provenance,
    }


def _run_id(selection: Selection, provenance: Part) -> str:
    runs = {cell.result.run for cell in selection.cells}
    only = runs.pop() if len(runs) == 1 else None
    return selection.run or selection.suite.run_id or only or f"merged-{json_sha256(provenance.get('sources'))[:12]}"


def figures(view: View, files: Mapping[str, Path], options: Options) -> dict[str, object]:
    key = ("task_id", "model_id", "model_ref", "metric", "subset")
    documents = (keyed(parse_json(read_text(path)), key) for path in files.values())
    return next(documents, {})
