"""A document's observations and contrasts."""

from hashlib import sha256
from typing import get_args

import msgspec

from ledger import View
from ledger.kit import (
    HIT_FREE_SUBSETS,
    Cell,
    Contrast,
    Event,
    Judge,
    Judgement,
    Result,
    Unit,
    Variant,
    counted,
    listing,
    metric_label,
)

from .header import Header
from .schema import INTERVAL_SETTINGS, LONGEST_REASON, Part

# The fields of a reference that are in the result's unit.
BASELINES = ("chance_value", "majority_value")


def results_sha256(view: View, event: Event[Result]) -> str:
    """Of a result's items, or for one that has none, of its event as stored."""
    return event.record.items_sha256 or sha256(view.bodies([event.position])[0]).hexdigest()


def _scaled(number: float | None, scale: int) -> float | None:
    return None if number is None else number * scale


def _ci95(lower: float | None, upper: float | None, method: str | None, scale: int) -> Part | None:
    """An interval from any other method has no place in the document."""
    if lower is None or method is None:
        return None
    return {"lower": _scaled(lower, scale), "upper": _scaled(upper, scale), "method": method, **INTERVAL_SETTINGS}


class Entries:
    def __init__(self, header: Header) -> None:
        self._selection, self._header = header.selection, header
        self._judge = Judge(header.selection.view)

    def _unit(self, result: Result) -> tuple[str, int]:
        """The unit to report in, and what that multiplies by."""
        wanted = None if result.claims else self._selection.defined(result).unit
        if wanted == "percent" and result.unit == "score":
            return wanted, 100
        return (result.unit if result.unit != "score" and result.unit in get_args(Unit) else wanted or "score"), 1

    def observation(self, cell: Cell) -> Part:
        selection, result = self._selection, cell.result
        defined, (unit, scale) = self._selection.defined(result), self._unit(result)
        metric = metric_label(result.metric, result.filter)
        observation = {
            "task_id": self._header.task_id(result),
            "model_id": self._header.model_id(Variant.of(result)),
            "protocol_id": selection.protocol,
            "metric": metric if result.filter or result.claims or result.state == "ok" else defined.metric or metric,
            "unit": unit,
            "higher_is_better": result.higher_is_better is not False,
            "n_population": result.n_population,
            "n_selected": result.n_selected,
            "n_scored": result.n_scored or 0,
            "state": result.state,
            "value": _scaled(result.value, scale),
            "ci95": _ci95(result.lower, result.upper, result.method, scale),
            "source_id_digest": result.ids_sha256,
            "results_sha256": result.items_sha256,
            "runner_sha256": result.runner_sha256,
        }
        observation |= {name: value for name, value in (result.claims or {}).items() if name != "task_id"}
        if not result.claims:
            runner = result.runner_sha256 or defined.runner_sha256 or selection.suite.runner_sha256
            observation["runner_sha256"] = runner
            if result.state != "ok":
                observation["results_sha256"] = results_sha256(selection.view, cell.event)
            observation |= self._contamination(cell, scale)
        reason = result.cause if result.claims or result.state == "ok" else result.cause or _first_reason(cell.event)
        if reason is not None:
            observation["reason"] = reason if len(reason) <= LONGEST_REASON else reason[: LONGEST_REASON - 1] + "…"
        if result.reference:
            reference = msgspec.to_builtins(result.reference)
            observation["reference"] = reference | {name: _scaled(reference[name], scale) for name in BASELINES}
        elif not result.claims and result.state == "ok":
            observation["reference"] = None
        self._note_missing(result, observation)
        return observation

    def _note_missing(self, result: Result, observation: Part) -> None:
        missing = self._selection.missing
        if not observation["metric"]:
            missing.append(f"tasks[{result.task}].metric")
        if result.state != "ok":
            return
        if result.higher_is_better is None:
            missing.append(f"the direction of {observation['metric']} (say it with `ledger direction`)")
        if not observation["runner_sha256"]:
            missing.append("runner_sha256, the digest of the file that ran the evaluation")
        if not (result.ids_sha256 and result.items_sha256 and result.n_scored):
            missing.append(
                f"the complete items of {result.label}, for source_id_digest and results_sha256 "
                "(import its samples, or leave it out with --where)"
            )

    def _contamination(self, cell: Cell, scale: int) -> Part:
        found = self._judge.scans.assess(cell)
        fields: Part = {"contamination": found.contamination, "contamination_receipt_sha256": found.receipt_sha256}
        for subset in HIT_FREE_SUBSETS if found.receipt_sha256 else ():
            value, lower, upper = (getattr(found, f"{name}_{subset}") for name in ("value", "lower", "upper"))
            fields |= {name: getattr(found, name) for name in (subset.replace("hit_free", "hit_rate"), f"n_{subset}")}
            fields[f"value_{subset}"] = _scaled(value, scale)
            fields[f"ci95_{subset}"] = _ci95(lower, upper, found.method, scale)
        return fields

    def contrasts(self) -> list[Part]:
        """Those between the document's results. Of several for one question, a current one wins, then our own."""
        selection, judge, whole = self._selection, self._judge, self._header.whole
        imported = {name for document in self._header.documents for name in document.contrasts}
        recorded = [contrast for contrast in judge.recorded if contrast.reported_protocol == selection.protocol]
        recorded = [contrast for contrast in recorded if not contrast.suite]
        if whole:
            recorded = [contrast for contrast in recorded if not contrast.claims or contrast.id in imported]
        if not recorded:
            return []
        cells = {_side(cell.result, Variant.of(cell.result)): cell for cell in selection.cells}
        fingerprints = {cell.fingerprint for cell in selection.cells}
        by_fingerprint = {cell.fingerprint: cell for cell in selection.cells}
        if selection.run:
            # A run's own document is judged by that run's results, whoever holds the cells now.
            judge.holders = {cell.fingerprint: cell.stored for cell in selection.cells}
        ranked: dict[tuple[str, ...], tuple[tuple[bool, bool], Part]] = {}
        for contrast, judgement in zip(recorded, judge.judge(recorded), strict=True):
            sides = [cells.get(_side(contrast, model)) for model in contrast.sides]
            if contrast.setup_ref:
                # The key does not give the reference's own setup.
                sides[1] = by_fingerprint.get(contrast.results[1])
            if sides[0] is sides[1] is not None:
                continue
            verbatim = whole is not None and contrast.id in imported
            if not verbatim and (None in sides or not (judgement.stale or fingerprints.issuperset(contrast.results))):
                continue
            entry = self._contrast(contrast, judgement, None if verbatim or not sides[0] else sides[0].result)
            counts = [side.result.n_scored or 0 for side in sides if side]
            if judgement.stale and (contrast.n or 0) > min(counts, default=0):
                entry |= dict.fromkeys(("delta", "ci95", "p_raw", "p_holm", "n"))
            key = tuple(entry[name] for name in ("task_id", "model_id", "model_ref", "subset", "metric"))
            rank = (not judgement.stale, not contrast.claims)
            if key not in ranked or rank >= ranked[key][0]:
                ranked[key] = rank, entry
        if stale := sum(not rank[0] for rank, _ in ranked.values()):
            selection.notes.append(f"Withheld, because a result has changed since: {counted(stale, 'stale contrast')}")
        reviews = filter(None, (judge.reviews.get(contrast.id) for contrast in recorded))
        if signed := sorted({review.reviewer for review in reviews if review.signature}):
            selection.notes.append(
                f"The schema cannot hold signatures, so the signed reviews of {listing(signed)} show as typed names. "
                "`ledger prove DB REVIEW` gives one with its signature"
            )
        if left := len(recorded) - len(ranked):
            selection.notes.append(f"Left out, as not between this document's results: {counted(left, 'contrast')}")
        return [entry for _, entry in ranked.values()]

    def _contrast(self, contrast: Contrast, judgement: Judgement, result: Result | None) -> Part:
        claims = contrast.claims or {}
        unit, scale = self._unit(result) if result and not claims else (contrast.unit, 1)
        review = claims.get("review") or {"status": "pending", "actor": None, "artifact_sha256": None}
        if own := self._judge.reviews.get(contrast.id):
            digest = sha256(self._selection.view.artifact(own.artifact or "")).hexdigest()
            review = {"status": own.decision, "actor": own.reviewer, "artifact_sha256": digest}
        model_id, model_ref = map(self._header.model_id, contrast.sides)
        return {
            "task_id": self._header.task_id(result) if result else claims["task_id"],
            "model_id": model_id,
            "model_ref": model_ref,
            "protocol_id": self._selection.protocol,
            "metric": metric_label(contrast.metric, contrast.filter),
            "unit": unit,
            "subset": contrast.subset,
            "n": contrast.n,
            "delta": _scaled(contrast.delta, scale),
            "ci95": _ci95(contrast.lower, contrast.upper, contrast.method, scale),
            "p_raw": contrast.p_raw,
            **{name: getattr(judgement, name) for name in ("p_holm", "family_size", "verdict")},
            "review": review,
        }


def _side(record: Result | Contrast, variant: Variant) -> tuple[object, ...]:
    return variant, record.task, record.metric, record.filter, record.shots, record.setup, record.kind


def _first_reason(event: Event[Result]) -> str | None:
    """A line that is appended may give its cause as `reason`."""
    return event.reason if event.operation == "record" else None
