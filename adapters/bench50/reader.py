"""From a document to results, contrasts, and a record of what else it says."""

from collections import Counter
from pathlib import Path

from ledger import Refused
from ledger.kit import (
    Document,
    Fields,
    ImportJob,
    Reported,
    Result,
    canonical_json,
    collector_paused,
    decode,
    digest_of,
    listing,
    parse_json,
    read_bytes,
)

from ..result_options import SupersedeOptions
from ..result_runs import import_run
from .schema import Part
from .validation import OUTSIDE, Observed, problems_in

# An observation's fields that a result has too, and under which name.
_RESULT_FIELDS = {
    **{name: name for name in ("metric", "unit", "higher_is_better", "state", "value", "runner_sha256")},
    **{name: name for name in ("n_population", "n_selected", "n_scored")},
    "source_id_digest": "ids_sha256",
    "results_sha256": "items_sha256",
    "protocol_id": "protocol",
    "reason": "cause",
    "reference": "reference",
}
_OPTIONAL = ("reason", "reference")


@collector_paused()
def read(job: ImportJob, path: Path, options: SupersedeOptions) -> None:
    content = read_bytes(path)
    document = parse_json(decode(content))
    problems = [f"{problem.place}: {problem.cause}" for problem in problems_in(document)]
    # A percentile interval can miss its estimate, though it seldom does.
    if faults := [problem for problem in problems if OUTSIDE not in problem]:
        raise Refused(f"this is not a valid results document: {listing(faults, 5, '; ')}")
    cells = _Cells(document)
    reports = [Reported(cells.of(observation) | _result(observation)) for observation in document["observations"]]

    def append_the_rest(results: list[Result], clock: Fields) -> list[str]:
        held = Observed(document["observations"], results)
        shared = {"source": job.source(path.name, content, "bench50"), **clock}
        version = digest_of(canonical_json(document))[:12]
        own_run = {"run": f"{cells.run}@{version}"}
        lines = [_contrast(entry, cells, held.behind(entry)) | shared | own_run for entry in document["contrasts"]]
        header = {name: document[name] for name in ("models", "tasks", "provenance")}
        header |= {"type": "document", "version": version, "results": [result.fingerprint() for result in results]}
        view = job.book.view()
        histories = view.state(Document, run=cells.run, version=version).histories
        if earlier := view.events(each.position for history in histories for each in history if not each.voided_by):
            job.report.repeats += 1 if job.revive else len(lines) + 1
            job.count(job.book.append(lines if job.revive else []))
            return [*earlier[0].record.contrasts, earlier[0].id]
        header["contrasts"] = [appended.id for appended in job.count(job.book.append(lines))]
        [appended] = job.count([job.book.append(header | cells.shared | shared)])
        return [*header["contrasts"], appended.id]

    import_run(job, "bench50", {path: content}, reports, options, append_the_rest)
    if problems:
        job.note(f"{path.name}: {listing(problems, 3, '; ')}")


class _Cells:
    def __init__(self, document: Part) -> None:
        self.run = document["run_id"]
        kind = "measurement" if document["provenance"]["kind"] == "measurement" else "synthetic"
        self.shared = {"protocol": document["protocol_id"], "run": self.run, "kind": kind}
        self.revisions = {model["model_id"]: model["revision"] for model in document["models"]}
        uses = Counter(task["task"] for task in document["tasks"])
        self._tasks = {
            task["task_id"]: {"task": task["task"], "setup": task["task_id"] if uses[task["task"]] > 1 else None}
            for task in document["tasks"]
        }

    def of(self, entry: Part) -> Fields:
        model = entry["model_id"]
        return self.shared | self._tasks[entry["task_id"]] | {"model": model, "revision": self.revisions[model]}


def _interval(entry: Part) -> Fields:
    return {name: entry["ci95"][name] for name in ("lower", "upper", "method")} if entry["ci95"] else {}


def _result(observation: Part) -> Fields:
    fields = {own: observation.get(name) for name, own in _RESULT_FIELDS.items()}
    claims = {
        name: value
        for name, value in observation.items()
        if name not in (*_RESULT_FIELDS, "model_id", "ci95") or (name in _OPTIONAL and value is None)
    }
    return fields | _interval(observation) | {"claims": claims}


def _contrast(entry: Part, cells: _Cells, results: list[Result]) -> Fields:
    return {
        "type": "contrast",
        **cells.of(entry),
        **_interval(entry),
        **{name: entry[name] for name in ("model_ref", "metric", "unit", "subset", "delta", "p_raw")},
        "n": None if entry["n"] is None else int(entry["n"]),
        "revision_ref": cells.revisions[entry["model_ref"]],
        "higher_is_better": all(result.higher_is_better for result in results),
        "results": [result.fingerprint() for result in results],
        "depends_on": [result.id for result in results],
        "claims": {name: entry[name] for name in ("task_id", "p_holm", "family_size", "verdict", "review")},
    }
