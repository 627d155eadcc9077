"""What is kept of each sample row while its task is read. Prompts and responses, which are most of a log, are not."""

import json
import marshal
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from ledger.kit import ItemText, Label, label_text, strings_in

from ..result_runs import Part, id_text

_NOT_CONTENT = re.compile(r"(?i)(^|_)(id|idx|ind|index|uid|url|split|source)$|^(answerKey|label|labels|gold)$")
_ANSWER_FIELD = re.compile(r"^(answers?|solution|target|correct_answer|best_answer|canonical_solution)$", re.IGNORECASE)


class Row(Struct, gc=False):
    """`said` is equal for two rows that say the same. `own_id` is the document's, if it has a usable one."""

    doc_id: str | float
    id: str
    filter: str | None
    said: int
    scores: Part
    hash: str
    own_id: str | float | None
    # An `ItemText`, which as bytes takes a third of the memory.
    text: bytes
    # Of a multiple-choice row: how many, which is right, and the likeliest, as it is and per character.
    options: int = 0
    gold: Label = None
    likeliest: Label = None
    likeliest_per_character: Label = None
    # Of a row whose answer was written, and matched exactly.
    target: str = ""
    answer: str | None = None


class Texts(Mapping[str, ItemText]):
    """The texts of some rows, by id."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._texts = {row.id: row.text for row in rows}

    def __getitem__(self, id: str) -> ItemText:
        return ItemText(*marshal.loads(self._texts[id]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)


def kept_rows(rows: Iterable[Part], config: Part, metrics: Collection[str]) -> list[Row]:
    kept: list[Row] = []
    texts: dict[bytes, bytes] = {}
    for given in rows:
        kept.append(row := _row(given, config, metrics))
        # A document has a row for each filter.
        row.text = texts.setdefault(row.text, row.text)
    return kept


def _row(given: Part, config: Part, metrics: Collection[str]) -> Row:
    doc, choices, responses = given.get("doc"), _choices(given, config), given.get("filtered_resps") or ()
    own_id = doc.get("id") if isinstance(doc, dict) else None
    row = Row(
        doc_id=given["doc_id"],
        id=id_text(given["doc_id"]),
        filter=given.get("filter"),
        # Version 2 writes equal values alike. A JSON encoder would refuse half a surrogate pair.
        said=hash(marshal.dumps(given, 2)),
        scores={metric: given[metric] for metric in metrics if given.get(metric) is not None},
        hash=given.get("doc_hash") or _doc_hash(doc),
        own_id=own_id if isinstance(own_id, str | int | float) and own_id != "" else None,
        text=marshal.dumps(astuple(_text(given, choices)), 2),
        options=len(choices),
    )
    if choices and not row.scores.keys().isdisjoint(("acc", "acc_norm")):
        pairs = [(float(response[0]), max(len(text), 1)) for response, text in zip(responses, choices, strict=False)]
        row.gold = label_text(_gold_index(given, choices))
        row.likeliest = _greatest([likelihood for likelihood, _ in pairs])
        row.likeliest_per_character = _greatest([likelihood / length for likelihood, length in pairs])
    if "exact_match" in row.scores and responses and isinstance(responses[0], str):
        row.target, row.answer = str(given.get("target")).strip(), responses[0].strip()
    return row


def _greatest(likelihoods: list[float]) -> Label:
    return str(likelihoods.index(max(likelihoods))) if likelihoods else None


def _doc_hash(doc: object) -> str:
    """As later versions write it, so that their items pair with those of versions that wrote none."""
    return sha256(json.dumps(doc, indent=2, ensure_ascii=False).encode(errors="surrogatepass")).hexdigest()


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


def _text(row: Part, choices: list[str]) -> ItemText:
    """The document's own text, and not its prompt, which holds templates and other items as examples."""
    doc = row.get("doc")
    parts = doc if isinstance(doc, dict) else {"text": doc}
    fields = [text for name, part in parts.items() if not _NOT_CONTENT.search(name) for text in strings_in(part)]
    if not choices:
        answers = [text for name, part in parts.items() if _ANSWER_FIELD.match(name) for text in strings_in(part)]
        answers = answers or list(strings_in(row.get("target")))
    elif (right := _gold_index(row, choices)) is None:
        answers = []
    else:
        # Where the continuations are letters, the answer is the document's own choice in that place.
        own = _own_choices(parts, choices)
        answers = list(strings_in(own[right] if len(choices[right].strip("() ")) == 1 else choices[right]))
    return ItemText(fields, answers, _choice_texts(parts, choices))


def _own_choices(doc: Part, choices: list[str]) -> list[object]:
    return list(next((part for part in doc.values() if isinstance(part, list) and len(part) == len(choices)), choices))


def _choice_texts(doc: Part, choices: list[str]) -> list[str]:
    own = [choice for choice in _own_choices(doc, choices) if isinstance(choice, str)]
    are_letters = all(len(choice.strip("() ")) == 1 for choice in choices)
    return own if are_letters and len(own) == len(choices) else choices
