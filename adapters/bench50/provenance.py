"""A document's provenance: its sources, what they superseded, their amendments, and the digests over its parts."""

import json
from hashlib import sha256

from ledger.kit import Cell, Event, Result, Review, counted, grouped, listing, model_and_task, result_history

from .entries import BASELINES, results_sha256
from .header import Header
from .schema import Part
from .selection import Selection


def json_sha256(value: object) -> str:
    """Of Python's default JSON text with sorted keys, as other evaluators compute it."""
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def provenance_of(header: Header, observations: list[Part], contrasts: list[Part]) -> Part:
    selection, history = header.selection, _History(header.selection)
    pairs = list(zip(selection.cells, observations, strict=True))
    carried = _carried(header, pairs, "superseded")
    superseded = _joined(carried, [entry for pair in pairs if (entry := history.superseded(*pair))])
    amendments = _carried(header, pairs, "amendments") + [one for pair in pairs for one in _amendments(*pair)]
    history.note_the_rest()
    if whole := header.whole:
        provenance = dict(whole.provenance)
        if superseded != _joined(carried, []) and not selection.run:
            provenance["superseded"] = superseded
        reviewed = {review.subject for review in selection.view.state(Review)}
        if len(whole.contrasts) != len(contrasts) or reviewed.intersection(whole.contrasts):
            provenance["contrasts_sha256"] = json_sha256(contrasts)
        return provenance
    synthetic = "synthetic" in (selection.suite.kind, *(cell.result.kind for cell in selection.cells))
    scans = sorted({digest for one in observations if (digest := one["contamination_receipt_sha256"])})
    provenance = {
        "inventory_commit": header.provenance_field("inventory_commit"),
        "kind": "contract_example" if synthetic else "measurement",
        "sources": _sources(header, pairs),
        "qualification_sha256": header.provenance_field("qualification_sha256", needed=not synthetic),
        "contamination_sha256": sha256(("\n".join(scans) or "unscanned").encode()).hexdigest(),
        "references_sha256": json_sha256(_references(observations)),
        "contrasts_sha256": json_sha256(contrasts),
    }
    given = {name: value for name, value in provenance.items() if value}
    return given | {"superseded": superseded, "amendments": amendments}


def _joined(carried: list[Part], own: list[Part]) -> list[Part]:
    """One entry for each cell. A placeholder that a document already lists, by its own digest, is not listed again."""
    merged = {(entry["model_id"], entry["task_id"]): entry for entry in carried}
    for entry in own:
        listed = merged.get((entry["model_id"], entry["task_id"]), entry | {"replaced": []})
        states = {placeholder["state"] for placeholder in listed["replaced"]}
        more = [placeholder for placeholder in entry["replaced"] if placeholder["state"] not in states]
        merged[entry["model_id"], entry["task_id"]] = listed | {"replaced": listed["replaced"] + more}
    return list(merged.values())


def _carried(header: Header, pairs: list[tuple[Cell, Part]], section: str) -> list[Part]:
    """What imported documents say of the results that are still theirs."""
    if header.whole:
        return list(header.whole.provenance.get(section, ()))
    now = {(cell.result.model, (cell.result.claims or {}).get("task_id")): (cell, seen) for cell, seen in pairs}
    # Several documents can say the same of one result.
    entries = {
        json_sha256(entry): entry | _place(found[1])
        for document in header.documents
        for entry in document.provenance.get(section, ())
        if (found := now.get((entry["model_id"], entry["task_id"]))) and found[0].fingerprint in document.results
    }
    return list(entries.values())


def _place(observation: Part) -> Part:
    return {name: observation[name] for name in ("model_id", "task_id")}


def _amendments(cell: Cell, observation: Part) -> list[Part]:
    base = _place(observation) | {"base_items_sha256": cell.stored.base_sha256}
    return [base | {"code": patch.code, "artifact_sha256": patch.sha256} for patch in cell.stored.patches]


def _sources(header: Header, pairs: list[tuple[Cell, Part]]) -> list[Part]:
    """One for each successful cell. A measurement needs a source, so with none it names the others' records."""
    listed = (source for document in header.documents for source in document.provenance.get("sources", ()))
    runs = {source["results_sha256"]: source["run_id"] for source in listed}
    selection, sources = header.selection, []
    for cell, observation in [pair for pair in pairs if pair[0].result.state == "ok"] or pairs:
        digest = observation["results_sha256"] or results_sha256(selection.view, cell.event)
        run = (cell.result.claims and runs.get(digest)) or selection.run or cell.result.run or cell.event.id
        sources.append({"run_id": run, "results_sha256": digest})
    return sources


def _references(observations: list[Part]) -> Part:
    """By task, with baselines as fractions. With several models, by model and then by task."""
    models: dict[str, Part] = {}
    for observation in observations:
        reference = observation.get("reference")
        if reference and observation["unit"] == "percent":
            reference = reference | {name: reference[name] / 100 for name in BASELINES if reference[name] is not None}
        models.setdefault(observation["model_id"], {})[observation["task_id"]] = reference
    return next(iter(models.values())) if len(models) == 1 else models


class _History:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._earlier = grouped(result_history(selection.view), lambda event: model_and_task(event.record))

    def _before(self, cell: Cell) -> list[Event[Result]]:
        events = self._earlier.get(model_and_task(cell.stored), ())
        return [event for event in events if event.position < cell.event.position and not event.record.rerun]

    def superseded(self, cell: Cell, observation: Part) -> Part | None:
        if cell.result.is_placeholder:
            return None
        view, before = self._selection.view, self._before(cell)
        withdrawn = {event.revises for event in before if event.operation == "retract" and not event.record.depends_on}
        replaced = [
            {"state": event.record.state, "results_sha256": results_sha256(view, event)}
            for event in before
            if event.operation != "retract" and event.id not in withdrawn
            if event.record.stands_for(cell.result) or event.record.stands_for(cell.stored)
        ]
        if not replaced:
            return None
        by = observation["results_sha256"] or results_sha256(view, cell.event)
        return _place(observation) | {"by_results_sha256": by, "replaced": replaced}

    def note_the_rest(self) -> None:
        selection = self._selection
        waiting = {rerun.cell for rerun in selection.reruns} if not selection.run else set()
        named = selection.models.renamed
        untold = [
            cell.event.id for cell in selection.cells if named(cell.stored).cell in waiting or self._was_replaced(cell)
        ]
        if untold:
            selection.notes.append(
                f"The schema cannot express the reruns or corrections of {counted(len(untold), 'cell')}. "
                f"That history stays in `ledger state DB result`, and in the lineage of {listing(untold, 5)}"
            )

    def _was_replaced(self, cell: Cell) -> bool:
        """Whether an earlier real result gave way to anything but a patch."""
        line = [event.record for event in self._before(cell) if event.record.cell == cell.stored.cell]
        steps = zip(line, [*line[1:], cell.stored], strict=False)
        return any(not old.is_placeholder and len(new.patches) <= len(old.patches) for old, new in steps)
