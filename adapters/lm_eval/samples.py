"""From a task's sample rows to the items of one metric."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ledger.kit import Aggregation, Items, label_text

from ..result_runs import id_text, number
from .rows import Row


def rows_by_filter(rows: Sequence[Row], filters: Sequence[str | None]) -> dict[str | None, list[Row]]:
    """Older rows name no filter, and come in the filters' order. A row that was written twice counts once."""
    seen: Counter[object] = Counter()
    found: dict[str | None, dict[object, Row]] = {}
    # Of two different rows for one document neither can be trusted.
    doubted = set()
    for row in rows:
        name = row.filter or filters[seen[row.doc_id] % len(filters)]
        seen[row.doc_id] += 1
        if found.setdefault(name, {}).setdefault(row.doc_id, row).said != row.said:
            doubted.add((name, row.doc_id))
    return {name: [row for id, row in by_id.items() if (name, id) not in doubted] for name, by_id in found.items()}


def readings(rows: Sequence[Row], metric: str, aggregation: str) -> Iterator[Items]:
    """The ways in which these rows could give the metric, likeliest first."""
    values = [row.scores[metric] for row in rows]
    items = Items([row.id for row in rows], hashes=[row.hash for row in rows], names=_own_ids(rows))
    named = f"{metric} {aggregation}".lower()
    if all(isinstance(value, int | float | str) and number(value) is not None for value in values):
        items = replace(items, scores=[float(value) for value in values])
        if aggregation == "perplexity" or (metric == "perplexity" and aggregation != "mean"):
            yield replace(items, aggregation="perplexity")
        else:
            yield _with_answers(items, rows, metric)
    elif not all(isinstance(value, list) for value in values):
        return
    elif all(len(value) == 2 for value in values) and aggregation == "brier_score":
        yield replace(items, scores=[_brier_score(*value) for value in values])
    elif all(len(value) == 2 for value in values) and re.search("perplexity|bits_per_byte", named):
        scores, weights = ([float(value[side]) for value in values] for side in (0, 1))
        per_byte = "bits_per_byte" in named
        yield replace(items, scores=scores, weights=weights, aggregation="bits_per_byte" if per_byte else "perplexity")
    elif all(len(value) == 2 for value in values) and re.search("f1|mcc|matthews", named):
        gold, predicted = ([label_text(value[side]) for value in values] for side in (0, 1))
        kinds: list[Aggregation] = ["f1", "macro_f1", "micro_f1"] if "f1" in named else ["mcc"]
        for kind in sorted(kinds, key=lambda kind: -len(kind) * (kind.removesuffix("_f1") in named)):
            yield replace(items, gold=gold, predicted=predicted, aggregation=kind)
    elif all(isinstance(part, bool) for value in values for part in value):
        scores, weights = ([float(count(value)) for value in values] for count in (sum, len))
        yield replace(items, scores=scores, weights=weights, aggregation="ratio")


def _brier_score(gold: int | str, chances: list[float] | str) -> float:
    """A samples file has the probabilities as numpy prints them."""
    listed: Sequence[float | str] = chances.strip("[]").split() if isinstance(chances, str) else chances
    return sum((float(chance) - (at == int(gold))) ** 2 for at, chance in enumerate(listed))


def _own_ids(rows: Sequence[Row]) -> list[str] | None:
    ids = [row.own_id for row in rows]
    return [id_text(name or 0) for name in ids] if None not in ids and len(set(ids)) == len(ids) else None


def _with_answers(items: Items, rows: Sequence[Row], metric: str) -> Items:
    """With each item's gold label and prediction, where the rows show them."""
    if not all(row.options for row in rows):
        if metric != "exact_match" or any(row.answer is None for row in rows):
            return items
        return replace(items, gold=[row.target for row in rows], predicted=[row.answer for row in rows])
    if metric not in ("acc", "acc_norm"):
        return items
    items = replace(items, options=[row.options for row in rows])
    gold = [row.gold for row in rows]
    predicted = [row.likeliest if metric == "acc" else row.likeliest_per_character for row in rows]
    # They are worked out here, so they are kept only if they explain every score.
    explained = [float(right == guess) for right, guess in zip(gold, predicted, strict=True)] == items.scores
    return replace(items, gold=gold, predicted=predicted) if explained and None not in gold else items
