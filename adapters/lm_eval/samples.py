"""From a task's sample rows to the items of one metric."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from ledger.kit import Aggregation, Items, ItemText, Label, label_text, strings_in

from ..result_runs import Part, id_text, number

_NOT_CONTENT = re.compile(r"(?i)(^|_)(id|idx|ind|index|uid|url|split|source)$|^(answerKey|label|labels|gold)$")
_ANSWER_FIELD = re.compile(r"^(answers?|solution|target|correct_answer|best_answer|canonical_solution)$", re.IGNORECASE)


def rows_by_filter(rows: Sequence[Part], filters: Sequence[str | None]) -> dict[str | None, list[Part]]:
    """Older rows name no filter, and come in the filters' order. A row that was written twice counts once."""
    seen: Counter[object] = Counter()
    found: dict[str | None, dict[object, list[Part]]] = {}
    for row in rows:
        name = row.get("filter") or filters[seen[row["doc_id"]] % len(filters)]
        seen[row["doc_id"]] += 1
        versions = found.setdefault(name, {}).setdefault(row["doc_id"], [])
        if row not in versions:
            versions.append(row)
    # Of two different rows for one document neither can be trusted.
    return {name: [each[0] for each in by_id.values() if len(each) == 1] for name, by_id in found.items()}


def readings(rows: Sequence[Part], metric: str, aggregation: str, config: Part) -> Iterator[Items]:
    """The ways in which these rows could give the metric, likeliest first."""
    values = [row[metric] for row in rows]
    hashes = [row.get("doc_hash") or _doc_hash(row.get("doc")) for row in rows]
    items = Items([id_text(row["doc_id"]) for row in rows], hashes=hashes, names=_own_ids(rows))
    named = f"{metric} {aggregation}".lower()
    if all(isinstance(value, int | float | str) and number(value) is not None for value in values):
        items = replace(items, scores=[float(value) for value in values])
        if aggregation == "perplexity" or (metric == "perplexity" and aggregation != "mean"):
            yield replace(items, aggregation="perplexity")
        else:
            yield _with_answers(items, rows, metric, config)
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


def _doc_hash(doc: object) -> str:
    """As later versions write it, so that their items pair with those of versions that wrote none."""
    return sha256(json.dumps(doc, indent=2, ensure_ascii=False).encode(errors="surrogatepass")).hexdigest()


def _own_ids(rows: Sequence[Part]) -> list[str] | None:
    ids = [row["doc"].get("id") if isinstance(row.get("doc"), dict) else None for row in rows]
    usable = all(isinstance(name, str | int | float) and name != "" for name in ids) and len(set(ids)) == len(ids)
    return [id_text(name or 0) for name in ids] if usable else None


def requests_of(row: Part) -> list[Any]:
    """The arguments of each of a row's requests, whether the file has them in a list or by name."""
    arguments = row.get("arguments") or []
    return [list(request.values()) for request in arguments.values()] if isinstance(arguments, dict) else arguments


def _choices(row: Part, config: Part) -> list[str]:
    """The continuations that a multiple-choice row scored."""
    if config.get("output_type") != "multiple_choice":
        return []
    requests = requests_of(row)
    # Mutual information asks for each choice again, with no context.
    asked = [request for request in requests if request[0]] or requests
    return [str(request[1]).removeprefix(config.get("target_delimiter", " ")) for request in asked]


def _gold_index(row: Part, choices: list[str]) -> int | None:
    target = str(row.get("target"))
    if target.isdecimal() and int(target) < len(choices):
        return int(target)
    stripped = [choice.strip() for choice in choices]
    return stripped.index(target.strip()) if target.strip() in stripped else None


def _with_answers(items: Items, rows: Sequence[Part], metric: str, config: Part) -> Items:
    """With each item's gold label and prediction, where the rows show them."""
    choices = [_choices(row, config) for row in rows]
    gold: list[Label]
    if not all(choices):
        answers = [(row.get("filtered_resps") or [None])[0] for row in rows]
        if metric != "exact_match" or not all(isinstance(answer, str) for answer in answers):
            return items
        gold = [str(row.get("target")).strip() for row in rows]
        return replace(items, gold=gold, predicted=[answer.strip() for answer in answers])
    if metric not in ("acc", "acc_norm"):
        return items
    items = replace(items, options=list(map(len, choices)))
    predicted: list[Label] = []
    for row, texts in zip(rows, choices, strict=True):
        given = zip(row.get("filtered_resps") or (), texts, strict=False)
        likelihoods = [float(answer[0]) / (max(len(text), 1) if metric == "acc_norm" else 1) for answer, text in given]
        predicted.append(str(likelihoods.index(max(likelihoods))) if likelihoods else None)
    gold = [label_text(_gold_index(row, texts)) for row, texts in zip(rows, choices, strict=True)]
    # They are worked out here, so they are kept only if they explain every score.
    explained = [float(right == guess) for right, guess in zip(gold, predicted, strict=True)] == items.scores
    return replace(items, gold=gold, predicted=predicted) if explained and None not in gold else items


def texts_of(rows: Sequence[Part], config: Part) -> dict[str, ItemText]:
    """Each document's own text, and not its prompt, which holds templates and other items as examples."""
    texts = {}
    for row in rows:
        doc = row.get("doc")
        parts = doc if isinstance(doc, dict) else {"text": doc}
        fields = [text for name, part in parts.items() if not _NOT_CONTENT.search(name) for text in strings_in(part)]
        choices = _choices(row, config)
        if not choices:
            answers = [text for name, part in parts.items() if _ANSWER_FIELD.match(name) for text in strings_in(part)]
            answers = answers or list(strings_in(row.get("target")))
        elif (right := _gold_index(row, choices)) is None:
            answers = []
        else:
            # Where the continuations are letters, the answer is the document's own choice in that place.
            own = _own_choices(parts, choices)
            answers = list(strings_in(own[right] if len(choices[right].strip("() ")) == 1 else choices[right]))
        texts[id_text(row["doc_id"])] = ItemText(fields, answers, _choice_texts(parts, choices))
    return texts


def _own_choices(doc: Part, choices: list[str]) -> list[object]:
    return list(next((part for part in doc.values() if isinstance(part, list) and len(part) == len(choices)), choices))


def _choice_texts(doc: Part, choices: list[str]) -> list[str]:
    own = [choice for choice in _own_choices(doc, choices) if isinstance(choice, str)]
    are_letters = all(len(choice.strip("() ")) == 1 for choice in choices)
    return own if are_letters and len(own) == len(choices) else choices
