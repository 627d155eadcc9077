"""What the two tables of results share before they are read: their options, and a look at a header."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ledger import LedgerError
from ledger.kit import Decimal, Missing, TableOptions

from .result_options import RunOptions, json_keys, opening

_BINARY = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".arrow")
_MOST_TITLE_ROWS = 30


class TableRunOptions(RunOptions, kw_only=True, frozen=True):
    task: Annotated[str | None, Meta(description="The task's name.")] = None
    model: Annotated[str | None, Meta(description="The model's name, or its column.")] = None
    metric: Annotated[str | None, Meta(description="The metric's name, or its column.  [default: score]")] = None
    lower_is_better: Annotated[bool, Meta(description="Low scores are good.")] = False
    encoding: Annotated[str | None, Meta(description="The text's encoding, if it is not Unicode.")] = None
    decimal: Annotated[Decimal | None, Meta(description="The decimal mark, where 1,234 could be either.")] = None
    sheet: Annotated[str | None, Meta(description="The sheet to read, where several fit.")] = None
    missing: Missing = ""

    @property
    def reading(self) -> TableOptions:
        return TableOptions(encoding=self.encoding, decimal=self.decimal, sheet=self.sheet, missing=self.missing)


def column_name(cell: str) -> str:
    """A header without what people vary: case, quotes, and spaces or hyphens for underscores."""
    return re.sub(r"[\s_-]+", "_", cell.strip(" \t\r\xa0\ufeff\"'").lower())


def has_header(path: Path, expected: Collection[str], is_header: Callable[[set[str]], bool]) -> bool:
    """Whether `is_header` accepts the names of a file's columns. The `expected` names find them under any titles."""
    return path.is_file() and any(is_header(set(map(column_name, cells))) for cells in _headers(path, expected))


def _headers(path: Path, expected: Collection[str]) -> Iterable[Iterable[str]]:
    if path.suffix.lower() in _BINARY:
        from ledger.kit import read_table

        try:
            return [read_table(path.read_bytes(), expected).columns]
        except (LedgerError, OSError):
            return []
    text = opening(path)
    if start := re.match(r"\s*(\[\s*)?(?=\{)", text):
        if not re.search(r'"\s*:\s*\[?\s*\{', text[:4096]):
            return [json_keys(path)]
        # The keys of inner objects are no columns.
        try:
            return [json.JSONDecoder().raw_decode(text, start.end())[0]]
        except (ValueError, RecursionError):
            return []
    lines = [] if path.suffix.lower() == ".md" else text.splitlines()[:_MOST_TITLE_ROWS]
    return (re.split("[,;\t|]", line) for line in lines)
