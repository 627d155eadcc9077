"""What an Inspect metric is: a spread, a function of the items that we know, or one that only Inspect can compute."""

import re
from typing import Any

from ledger.kit import Fields, Items, agrees

from ..result_runs import Part, number
from .samples import Scores

# Inspect lists these as if they were metrics.
_SPREADS = ("stderr", "std", "var", "bootstrap_std", "bootstrap_stderr", "ci", "ci_wilson")
_MEANS = ("accuracy", "mean")
_PERPLEXITIES = ("perplexity_per_token", "perplexity_per_seq")
_NAMED_LIKE_A_MEAN = re.compile(r"(^|_)(acc|accuracy|mean|avg|average)($|_)", re.IGNORECASE)


class Metric:
    """`grouped` applies another metric to each value of a metadata field and to all, and `aggregate` to one key."""

    def __init__(self, key: str, entry: Part) -> None:
        self.name = key.removeprefix("inspect_ai/")
        self.value: Any = entry.get("value")
        self.params: Part = entry.get("params") or entry.get("options") or {}
        self._label = str(entry.get("name") or key)
        grouped, aggregated = (self.params.get(name) for name in ("metric", "agg"))
        self._field = self.params.get("group_key") if isinstance(grouped, dict) else None
        self._key = self.params.get("key") if isinstance(aggregated, dict) else None
        inner = grouped if self._field else aggregated if self._key else None
        self.function = str(inner.get("name") if inner else entry.get("group") or self._label).rpartition("/")[2]
        # The parameters that can change the value.
        self.arguments: Part = (inner or {}).get("params") or {} if self._field else self.params
        self.is_spread, self.is_mean = self.function in _SPREADS, self.function in _MEANS
        self._is_of_a_group = bool(self._field) and self._label != self.params.get("all_label", "all")
        self._is_of_groups = bool(self._field) and not self._is_of_a_group and self.params.get("all") == "groups"
        # Equal for a metric and its standard error.
        self.place = (self._field, self._label) if self._is_of_a_group or self._is_of_groups else self._key

    def counts(self, scores: Scores) -> Fields:
        """How many items were planned, and how many Inspect says that it scored."""
        if self._is_of_a_group:
            return {"n_population": None, "n_selected": len(self._members(scores)) or None}
        return {"n_selected": scores.planned, "n_scored": scores.scored}

    def items(self, scores: Scores) -> Items | None:
        """The items that the value is a function of, if we know that function."""
        if self.function in _PERPLEXITIES:
            return self._in_group(scores, scores.likelihoods(per_token=self.function == _PERPLEXITIES[0]))
        if self.function == "frequency":
            items = scores.shares_of(self._label)
        elif _NAMED_LIKE_A_MEAN.search(self.function) and not self._is_of_groups:
            items = self._in_group(scores, scores.items(self._key))
        else:
            return None
        # The log has neither a custom metric's code, nor a custom conversion's. A mean can also match by luck,
        # which is why the name has to say it too.
        is_known = self.is_mean and not self.arguments
        return items if items and (is_known or agrees(number(self.value) or 0, _mean(items))) else None

    def bounds(self, scores: Scores, items: Items | None) -> tuple[int, int] | None:
        """The range of an item's score, where the scorer or the metric says that it is a share."""
        is_share = scores.are_shares or self.function in ("accuracy", "frequency")
        is_mean = items is not None and items.aggregation == "mean"
        return (0, 1) if items and is_share and is_mean and all(0 <= one <= 1 for one in items.scores or ()) else None

    def _in_group(self, scores: Scores, items: Items | None) -> Items | None:
        if items is None or not self._is_of_a_group:
            return None if self._is_of_groups else items
        members = self._members(scores)
        rows = [row for row, item in enumerate(items.ids) if item in members]
        return items.take(rows) if rows else None

    def _members(self, scores: Scores) -> set[str]:
        template, groups = self.params.get("name_template", "{group_name}"), scores.groups(self._field or "")
        named = (items for group, items in groups.items() if template.replace("{group_name}", group) == self._label)
        return next(named, set())


def _mean(items: Items) -> float:
    return sum(items.scores or ()) / (sum(items.weights or ()) or len(items))
