"""From a log's samples to one score's items. Epochs are reduced within an item, which is the unit of every test."""

import math
from collections.abc import Mapping
from functools import cache, cached_property
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from ledger.kit import Items, ItemText, content_hash, label_text, strings_in

from ..result_runs import Part, finite, id_text, number

_GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
# Inspect's own scorers that give from 0 to 1. It numbers a scorer that a task uses twice.
_BOUNDED = (
    *("answer", "choice", "exact", "f1", "includes", "match", "math", "pattern"),
    *("model_graded_fact", "model_graded_qa"),
)


def _known(value: object) -> float | None:
    if isinstance(value, str):
        return _GRADES.get(value, _WORDS.get(value.lower(), finite(value)))
    return number(value)


def _as_float(value: object) -> float:
    """Inspect counts a word that it does not know, and a list, as 0."""
    return _known(value) or 0.0


def _value(score: Part | None, name: str) -> object:
    """None for a sample that was not scored. A scorer can give several values, by name."""
    value = (score or {}).get("value")
    value = value.get(name) if isinstance(value, dict) else value
    return None if isinstance(value, float) and math.isnan(value) else value


class Scores:
    """The samples behind one entry of a log's `scores`, which is one scorer, or one of its keys, under one reducer."""

    def __init__(self, log: Part, entry: Part, cluster: str | None) -> None:
        self._log, self._name, self._cluster = log, entry["name"], cluster
        self.scorer: str = entry.get("scorer") or entry["name"]
        results, config = log.get("results") or {}, log["eval"].get("config") or {}
        self._reducer = str(entry.get("reducer") or (config.get("epochs_reducer") or ["mean"])[0])
        self._is_unreduced = config.get("epochs_reducer") == []
        names = (entry.get("scorer"), self._name, self._reducer if self._reducer != "mean" else None)
        self.filter = "/".join(filter(None, dict.fromkeys(names)))

        samples = sorted(log.get("samples") or (), key=lambda sample: sample.get("epoch") or 1)
        self._epochs: dict[str, list[Part]] = {}
        for sample in (sample for sample in samples if not sample.get("invalidation")):
            self._epochs.setdefault(id_text(sample["id"]), []).append(sample)
        # A grouped metric asks for these once for each group.
        self.groups, self.items = cache(self._groups), cache(self._all_items)

        epochs, completed = config.get("epochs") or 1, results.get("completed_samples") or 0
        listed = (log["eval"].get("dataset") or {}).get("sample_ids") or ()
        self.planned = (results.get("total_samples") or 0) // epochs or len(listed) or None
        self.scored: int | None = entry.get("scored_samples")
        if self.scored is None:
            self.scored = completed // epochs or None
        # A sample that failed or got no score is no part of the value. One that the file lacks may be.
        needed = max(completed or results.get("total_samples") or 0, entry.get("scored_samples") or 0)
        self.are_all_there = len(samples) >= needed and not any(sample.get("invalidation") for sample in samples)

    @cached_property
    def are_shares(self) -> bool:
        """Whether every score that the scorer can give is from 0 to 1."""
        is_own = self._name == self.scorer and (self.scorer in _BOUNDED or self.scorer[:-1] in _BOUNDED)
        values = (value for tries in self._values(self._name).values() for value in tries)
        is_graded = all(isinstance(value, bool) or str(value) in _GRADES or str(value) in _WORDS for value in values)
        return is_own or is_graded or self._reducer.startswith(("pass_", "at_least"))

    def _groups(self, field: str) -> dict[str, set[str]]:
        """The items that have each value of a metadata field."""
        groups: dict[str, set[str]] = {}
        for item, (first, *_) in self._epochs.items():
            groups.setdefault(str((first.get("metadata") or {}).get(field)), set()).add(item)
        return groups

    def _all_items(self, key: str | None) -> Items | None:
        """Each scored item's score, or that under `key`, as Inspect reduced its epochs."""
        values = self._values(key or self._name)
        numbers = {item: list(map(_as_float, tries)) for item, tries in values.items()}
        if self._is_unreduced:
            return self._pooled(numbers)
        # A reducer can have a conversion of its own, which only its output shows.
        is_plain = self._reducer == "mean" and all(None not in map(_known, tries) for tries in values.values())
        if not is_plain and (reduced := self._reduced(key or self._name)):
            return self._items({item: reduced[item] for item in values if item in reduced})
        if self._reducer != "mean" and any(len(tries) > 1 for tries in numbers.values()):
            return None
        return self._items({item: fmean(tries) for item, tries in numbers.items()})

    def shares_of(self, category: str) -> Items | None:
        """How often each item got one value, over all its epochs."""
        values = self._values(self._name)
        return self._pooled({item: [float(str(one) == category) for one in tries] for item, tries in values.items()})

    def likelihoods(self, *, per_token: bool) -> Items | None:
        """A perplexity's items, which Inspect takes from the first epoch. They weigh by their tokens, or alike."""
        notes = {item: self._score(self._epochs[item][0]).get("metadata") or {} for item in self._values(self._name)}
        tokens = {item: note["num_tokens"] for item, note in notes.items() if note.get("num_tokens")}
        sums = {item: notes[item]["sum_log_probs"] / (1 if per_token else count) for item, count in tokens.items()}
        items = self._items(sums)
        weights = [float(count if per_token else 1) for count in tokens.values()]
        return items and replace(items, weights=weights, aggregation="perplexity", gold=None, predicted=None)

    def _score(self, sample: Part) -> Part:
        return (sample.get("scores") or {}).get(self.scorer) or sample.get("score") or {}

    def _values(self, name: str) -> dict[str, list[object]]:
        """Of each item that was scored, the value in each epoch in which it was."""
        values = {item: [_value(self._score(one), name) for one in tries] for item, tries in self._epochs.items()}
        scored = {item: [value for value in tries if value is not None] for item, tries in values.items()}
        return {item: tries for item, tries in scored.items() if tries}

    def _reduced(self, name: str) -> dict[str, float]:
        logged = self._log.get("reductions") or (self._log.get("results") or {}).get("sample_reductions") or ()
        own = [
            each for each in logged if each["scorer"] == self.scorer and each.get("reducer") in (None, self._reducer)
        ]
        values = {id_text(one["sample_id"]): _value(one, name) for each in own for one in each["samples"]}
        return {item: _as_float(value) for item, value in values.items() if value is not None}

    def _pooled(self, numbers: Mapping[str, list[float]]) -> Items | None:
        """Where every epoch counts alike, an item that lacks some weighs less."""
        if len(set(map(len, numbers.values()))) < 2:
            return self._items({item: fmean(tries) for item, tries in numbers.items()})
        items = self._items({item: sum(tries) for item, tries in numbers.items()})
        return items and replace(items, weights=[float(len(tries)) for tries in numbers.values()], aggregation="ratio")

    def _items(self, scores: Mapping[str, float]) -> Items | None:
        if not scores:
            return None
        firsts = [self._epochs[item][0] for item in scores]
        answers = [self._score(sample).get("answer") for sample in firsts]
        is_single = all(len(self._epochs[item]) == 1 for item in scores)
        labelled = is_single and all(isinstance(sample.get("target"), str) for sample in firsts) and any(answers)
        return Items(
            list(scores),
            list(scores.values()),
            hashes=[content_hash(_asked(one), one.get("choices") or None, one.get("target")) for one in firsts],
            gold=[label_text(sample["target"]) for sample in firsts] if labelled else None,
            predicted=list(map(label_text, answers)) if labelled else None,
            options=[len(sample["choices"]) for sample in firsts] if all(s.get("choices") for s in firsts) else None,
            clusters=[str(sample["metadata"][self._cluster]) for sample in firsts] if self._cluster else None,
        )


def _asked(sample: Part) -> list[str]:
    """The input's text, without the ids that its messages get anew in each run."""
    given = sample.get("input")
    if not isinstance(given, list):
        return list(strings_in(given))
    parts = [part for message in given for part in _as_list(message.get("content"))]
    return [text for part in parts for text in strings_in(part.get("text") if isinstance(part, dict) else part)]


def _context(sample: Part) -> int:
    """How many of the input's texts come before its last question, as a system prompt and worked examples do."""
    given = sample.get("input")
    if not isinstance(given, list):
        return 0
    last = max((at for at, message in enumerate(given) if message.get("role") == "user"), default=0)
    return len(_asked({"input": given[:last]}))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def texts_of(log: Part) -> dict[str, ItemText]:
    return {
        id_text(sample["id"]): ItemText.of(
            _asked(sample), sample.get("choices"), sample.get("target"), _context(sample)
        )
        for sample in log.get("samples") or ()
    }
