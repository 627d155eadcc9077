"""Per-item scores for tools that write each item's metrics together, and don't say how they add them up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import fmean

from msgspec.structs import replace

from ledger.kit import Items, ItemText, Label, Reported, agrees, canonical_json, digest_of

# Each metric's items have their own copy of the answers, so very long ones stay only in the tool's file.
_MOST_CHARACTERS = 2**22


class Scored:
    """One item in one trial, with its scores by metric.

    `answers` has the model's answer by each way of reading it, such as the likeliest choice, and that per character.
    """

    def __init__(
        self, id: str, scores: Mapping[str, object], text: ItemText | None, answers: Sequence[str] = ()
    ) -> None:
        self.id, self.scores, self.text, self.answers = id, scores, text, answers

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
    if all(len(each) == 1 for each in trials.values()):
        report.items = _with_answers(report.items, [by_id[id] for id in trials])
    report.texts = {id: text for id in trials if (text := by_id[id].text)} or None
    # An item can lack a metric that does not apply to it, and then the value is that of the others.
    report.complete = len(by_id if gives_value else trials) >= (fields.get("n_selected") or 0)


def item_text(question: str, choices: list[str], right: list[str]) -> ItemText:
    """These tools also list a free answer's references as choices. True choices have one right among several."""
    is_choice = len(right) == 1 < len(choices) and right[0] in choices
    return ItemText([question, *(choices or right)], right, choices if is_choice else [])


def _with_answers(items: Items, scored: Sequence[Scored]) -> Items:
    """With gold labels and predictions. Choices go by their places, and only if those explain every score."""
    texts = [item.text for item in scored if item.text and item.text.answers]
    readings = list(zip(*(item.answers for item in scored), strict=False))
    if len(texts) < len(scored) or not readings or sum(map(len, readings[0])) > _MOST_CHARACTERS:
        return items
    if not all(text.choices for text in texts):
        references = (sorted({answer.strip() for answer in text.answers}) for text in texts)
        gold: list[Label] = [each[0] if len(each) == 1 else each for each in references]
        return replace(items, gold=gold, predicted=[answer.strip() for answer in readings[0]])
    gold = [_place(text, text.answers[0]) for text in texts]
    for answers in readings:
        predicted = list(map(_place, texts, answers))
        if [float(right == guess) for right, guess in zip(gold, predicted, strict=True)] == items.scores:
            return replace(items, gold=gold, predicted=predicted, options=[len(text.choices) for text in texts])
    return items


def _place(text: ItemText, answer: str) -> Label:
    """An answer that is no choice stays as it is, unless it would be taken for a place."""
    choices, answer = [choice.strip() for choice in text.choices], answer.strip()
    if answer in choices:
        return str(choices.index(answer))
    return None if answer.isdigit() else answer
