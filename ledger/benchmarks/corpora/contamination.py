"""What the recorded scans say of each cell: its contamination state, hit rates and hit-free values."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from hashlib import sha256
from operator import attrgetter
from typing import Annotated, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.benchmarks.cells import Cell, grouped, held_cells, model_and_task, require_model, under_protocol
from ledger.benchmarks.models import Models
from ledger.benchmarks.protocols import ProtocolOptions
from ledger.benchmarks.records import Scan, Subset
from ledger.benchmarks.result import Method, Result
from ledger.benchmarks.variants import Variant
from ledger.core import Answer, View
from ledger.options import about, takes

ContaminationState = Literal["clean", "flagged", "partially_scanned", "unscanned", "unknown"]
Finding = Literal["hit_free", "hit", "answer_hit", "too_short"]
HIT_FREE_SUBSETS: tuple[Subset, ...] = ("hit_free", "hit_free_answer_fields")
_BY_WEIGHT: tuple[Finding | None, ...] = ("hit_free", None, "too_short", "hit", "answer_hit")


class ScanFindings(Struct, frozen=True):
    """A scan's artifact. It has a finding for each item that was looked for, under `item_mark`."""

    task: str
    corpus: str
    method: str
    findings: dict[str, Finding]


class Contamination(Struct, frozen=True, kw_only=True):
    """What the scans say of one cell, and its value on the items that have no hit."""

    model: str
    task: str
    metric: str | None
    filter: str | None
    value: float | None
    n_scored: int | None
    contamination: ContaminationState
    hit_rate: float | None = None
    n_hit_free: int | None = None
    value_hit_free: float | None = None
    lower_hit_free: float | None = None
    upper_hit_free: float | None = None
    hit_rate_answer_fields: float | None = None
    n_hit_free_answer_fields: int | None = None
    value_hit_free_answer_fields: float | None = None
    lower_hit_free_answer_fields: float | None = None
    upper_hit_free_answer_fields: float | None = None
    n_unjudged: int | None = None
    method: Method | None = None
    receipt_sha256: str | None = None
    revision: str | None
    shots: int | None
    limit: int | None
    id: str
    label: str | None = None
    variant: str | None = None
    setup: str | None = None


def item_mark(item: str, content_hash: str | None) -> str:
    """A finding holds only for the content that was looked for."""
    return f"{item}|{content_hash or ''}"


class Scans:
    """The scans in a view."""

    def __init__(self, view: View, models: Models) -> None:
        self._view, self._models = view, models
        self._stored = cache(partial(_findings_in, view))

    @cached_property
    def _by_place(self) -> dict[tuple[str, str], list[Scan]]:
        return grouped(self._view.state(Scan), model_and_task)

    def of(self, result: Result) -> list[Scan]:
        """Those of the model's corpora, for the task or its subtasks."""
        names = sorted(self._models.names_of(Variant.of(result)), key=attrgetter("order"))
        places = dict.fromkeys((name.model, task) for name in names for task in (result.task, *result.subtasks))
        scans = (scan for place in places for scan in self._by_place.get(place, ()))
        return [scan for scan in scans if any(map(Variant.of(scan).covers, names))]

    def findings(self, cell: Cell) -> list[Finding | None]:
        """For each item, the gravest finding in any corpus: None if some scan did not look for it."""
        items, scans = cell.items, grouped((scan for scan in self.of(cell.result) if scan.receipt), attrgetter("task"))
        found: list[Finding | None] = []
        for (subtask, item), content in zip(items.keys(), items.hashes or [None] * len(items), strict=True):
            mark, place = item_mark(item, content), subtask or cell.result.task
            each = [self._stored(scan.receipt).get(mark) for scan in scans.get(place, ())]
            found.append(max(each, key=_BY_WEIGHT.index, default=None))
        return found

    def assess(self, cell: Cell) -> Contamination:
        """A cell's contamination, hit rates and hit-free values."""
        result, own = cell.result, self.of(cell.result)
        copied = ("model", "task", "metric", "filter", "value", "n_scored", "revision", "shots", "limit", "id")
        fields = {name: getattr(result, name) for name in (*copied, "variant", "setup")}
        if not own:
            return _as_claimed(result, fields)
        digests = sorted({scan.receipt_sha256 for scan in own if scan.receipt_sha256})
        findings = self.findings(cell) if digests and result.samples == "complete" else []
        if not any(findings):
            return Contamination(contamination="unknown", **fields)
        from ledger.benchmarks.estimates import estimate

        unjudged = sum(finding in (None, "too_short") for finding in findings)
        for subset in HIT_FREE_SUBSETS:
            rows = hit_free_rows(findings, subset)
            fields[f"n_{subset}"] = len(rows)
            fields[subset.replace("hit_free", "hit_rate")] = (len(findings) - unjudged - len(rows)) / len(findings)
            if rows and result.state == "ok":
                found = result if len(rows) == len(findings) else estimate([cell.items.take(rows)])[0]
                fields |= {f"{name}_{subset}": getattr(found, name) for name in ("value", "lower", "upper")}
        whole = not unjudged and all(scan.coverage == "whole" for scan in own)
        fields["contamination"] = "flagged" if fields["hit_rate"] else "clean" if whole else "partially_scanned"
        digest = digests[0] if len(digests) == 1 else sha256("\n".join(digests).encode()).hexdigest()
        return Contamination(n_unjudged=unjudged, method=result.method, receipt_sha256=digest, **fields)


def _findings_in(view: View, digest: str) -> dict[str, Finding]:
    return msgspec.json.decode(view.artifact(digest), type=ScanFindings).findings


def hit_free_rows(findings: Sequence[Finding | None], subset: Subset) -> list[int]:
    """An item that could not be judged is in neither subset."""
    free = ("hit_free",) if subset == "hit_free" else ("hit_free", "hit")
    return [row for row, finding in enumerate(findings) if finding in free]


def _as_claimed(result: Result, fields: dict[str, object]) -> Contamination:
    """What the document that the result came from says, if it came from one."""
    claims = result.claims or {}
    fields |= {name: claims[name] for name in claims.keys() & set(Contamination.__struct_fields__)}
    for subset in HIT_FREE_SUBSETS:
        fields |= {f"{end}_{subset}": (claims.get(f"ci95_{subset}") or {}).get(end) for end in ("lower", "upper")}
    fields["receipt_sha256"] = claims.get("contamination_receipt_sha256")
    return msgspec.convert({"contamination": "unscanned"} | fields, Contamination)


class ContaminationOptions(ProtocolOptions, frozen=True, kw_only=True):
    model: Annotated[str | None, about("The model, by its name or label.", "MODEL")] = None


@takes(ContaminationOptions)
def contamination(view: View, options: ContaminationOptions) -> Answer[Contamination]:
    """Give each cell's contamination. A cell that no scan covers is unscanned, and never clean."""
    models = Models(view)
    cells, _, notes = held_cells(view, options.where, models, options.run)
    cells = under_protocol(require_model(models, options.model, cells) if options.model else cells, options.protocol)
    scans, labels = Scans(view, models), models.labels(Variant.of(cell.result) for cell in cells)
    rows = [replace(scans.assess(cell), label=labels[Variant.of(cell.result)]) for cell in cells]
    return Answer(rows, view.receipt, notes, Contamination.__struct_fields__)
