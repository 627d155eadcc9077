"""Per-item scores for tools that write each item's metrics together, and don't say how they add them up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import fmean

from ledger.kit import Items, ItemText, Reported, agrees, canonical_json, digest_of


class Scored:
    """One item in one trial, with its scores by metric."""

    def __init__(self, id: str, scores: Mapping[str, object], text: ItemText | None) -> None:
        self.id, self.scores, self.text = id, scores, text

    @cached_property
    def content_hash(self) -> str | None:
        return digest_of(canonical_json(self.text)) if self.text else None


def attach_items(report: Reported, scored: Sequence[Scored], *, is_mean: bool = False) -> None:
    """Give a report its items, each averaged over its trials, if the metric `is_mean` or their mean is its value."""
    fields, trials = report.fields, defaultdict(list)
    for item in scored:
        if isinstance(score := item.scores.get(fields["metric"]), int | float):
            trials[item.id].append(float(score))
    if not trials or fields["value"] is None:
        return
    scores = [fmean(each) for each in trials.values()]
    gives_value = agrees(fields["value"], sum(scores) / len(scores))
    if not (is_mean or gives_value):
        return
    by_id = {item.id: item for item in scored}
    hashes = [by_id[id].content_hash for id in trials]
    report.items = Items(list(trials), scores, hashes=hashes if any(hashes) else None)
    report.texts = {id: text for id in trials if (text := by_id[id].text)} or None
    # An item can lack a metric that does not apply to it, and then the value is that of the others.
    report.complete = len(by_id if gives_value else trials) >= (fields.get("n_selected") or 0)
