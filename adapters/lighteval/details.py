"""A run's details: where they are, and the items in them."""

import ast
import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

from ledger import Refused
from ledger.kit import ItemText, check_columnar, strings_in

from ..result_items import Scored
from ..result_runs import Part

STAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)[-:_](\d\d)[-:_](\d\d(?:\.\d+)?)")
_UNREAD = "^(model_response|.*_tokens|.*logits|predictions|full_prompt)$"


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


def details_of(task: str, paths: list[Path]) -> Path | None:
    wanted = _spelling(f"details_{task}_.parquet")
    return next((path for path in paths if _spelling(STAMP.sub("", path.name)) == wanted), None)


def scored_items(content: bytes, seeds: int) -> list[Scored]:
    """An item has a row for each of the few-shot `seeds`."""
    import polars as pl

    try:
        check_columnar(content)
        rows = pl.scan_parquet(io.BytesIO(content)).select(pl.exclude(_UNREAD)).collect().to_dicts()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Refused(f"the file is damaged or cut short: {str(error).splitlines()[0]}") from None
    seen: Counter[str] = Counter()
    items = []
    for row in rows:
        doc = _parsed(row.get("doc")) or row
        text = _text(doc)
        # The first versions gave each metric a column.
        item = Scored(doc.get("id") or "", _parsed(row.get("metric") or row.get("metrics")) or row, text)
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
    return ItemText([question, *(list(strings_in(choices)) or right)], right)
