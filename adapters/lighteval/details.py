"""A run's details: where they are, and the items in them."""

import ast
import io
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ledger.kit import ItemText, reading_columnar, strings_in

from ..result_items import Scored, item_text
from ..result_runs import Part

STAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)[-:_](\d\d)[-:_](\d\d(?:\.\d+)?)")
_UNREAD = "^(.*_tokens|.*logits|full_prompt)$"
_OF_RESPONSE = ("text_post_processed", "text", "logprobs")


def _spelling(name: str) -> str:
    """Some file systems and archives replace the `|` and `:` in a name."""
    return re.sub(r"[^\w.]", "_", name)


def details_files(results: Path) -> list[Path]:
    """Those with the same time in their names: beside the results, or in the same place under `details`."""
    if not (stamp := STAMP.search(results.name)):
        return []
    home = results.parent.resolve()
    twins = [top.parent / "details" / home.relative_to(top) for top in (home, *home.parents) if top.name == "results"]
    ending = _spelling(f"_{stamp[0]}.parquet")
    folders = [folder for place in (home, *twins) for folder in (place, place / stamp[0])]
    found = (path for folder in folders for path in sorted(folder.glob("details_*")))
    return [path for path in found if _spelling(path.name).endswith(ending)]


def details_by_task(results: Path, tasks: Iterable[str]) -> dict[str, Path]:
    """Of two files that fit a task, the first counts."""
    by_name = {_spelling(STAMP.sub("", path.name)): path for path in reversed(details_files(results))}
    return {task: path for task in tasks if (path := by_name.get(_spelling(f"details_{task}_.parquet")))}


def scored_items(content: bytes, seeds: int) -> list[Scored]:
    """An item has a row for each of the few-shot `seeds`."""
    import polars as pl

    with reading_columnar(content):
        table = pl.scan_parquet(io.BytesIO(content)).select(pl.exclude(_UNREAD))
        if isinstance(response := table.collect_schema().get("model_response"), pl.Struct):
            # The rest of a response is mostly tokens, which would take far more memory.
            wanted = [field.name for field in response.fields if field.name in _OF_RESPONSE]
            table = table.with_columns(map(pl.col("model_response").struct.field, wanted)).drop("model_response")
        rows = table.collect().to_dicts()
    seen: Counter[str] = Counter()
    items = []
    for row in rows:
        doc = _parsed(row.get("doc")) or row
        text = _text(doc)
        # The first versions gave each metric a column.
        scores = _parsed(row.get("metric") or row.get("metrics")) or row
        item = Scored(doc.get("id") or "", scores, text, _answers(row, doc, text.choices))
        if not item.id:
            # Early rows have no id, and their order is not the data set's.
            name = item.content_hash or ""
            twin = seen[name] // seeds
            item.id = f"{name[:12]}-{twin}" if twin else name[:12]
            seen[name] += 1
        items.append(item)
    return items


def _parsed(cell: Any) -> Any:
    """Some versions wrote each cell as Python prints it."""
    try:
        return ast.literal_eval(cell) if isinstance(cell, str) else cell
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        return None


def _text(doc: Part) -> ItemText:
    choices, gold = _parsed(doc.get("choices")) or [], _parsed(doc.get("gold_index"))
    places = gold if isinstance(gold, list) else [gold]
    answers = [choices[at] for at in places if isinstance(at, int) and 0 <= at < len(choices)]
    question = (doc.get("query") or doc.get("example") or "").removeprefix(doc.get("instruction") or "")
    right = list(strings_in(answers or _parsed(doc.get("gold"))))
    return item_text(question, list(strings_in(choices)), right)


def _answers(row: Part, doc: Part, choices: list[str]) -> list[str]:
    """The one text that the model wrote, or the part that the scorer extracted, or else its likeliest choices."""
    early = _parsed(row.get("predictions")) or []
    extracted = (_parsed(doc.get("specific") or doc.get("specifics")) or {}).get("extracted_predictions")
    written = row.get("text_post_processed") or row.get("text") or [each for each in early if isinstance(each, str)]
    if written:
        return [(extracted or written)[0]] if len(written) == 1 else []
    # Early versions wrote each log-likelihood with whether it was the greedy one.
    likelihoods = row.get("logprobs") or [each[0] if isinstance(each, list | tuple) else each for each in early]
    if not choices or len(likelihoods) < len(choices) or not all(isinstance(each, float) for each in likelihoods):
        return []
    lengths = [[1] * len(choices), list(map(len, choices)), [len(choice.removeprefix(" ")) for choice in choices]]
    scaled = ([chance / max(size, 1) for chance, size in zip(likelihoods, sizes, strict=False)] for sizes in lengths)
    return [choices[each.index(max(each))] for each in scaled]
