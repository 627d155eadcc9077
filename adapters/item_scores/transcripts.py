"""Prompts and whole answers, from the columns of a kept table that its import left unread."""

import re
from collections.abc import Collection

from ledger.kit import ITEM_COLUMNS, Attempt, ItemKey, KeptFiles, Result, Transcript, grouped

from . import COMPLETION_COLUMNS, PROMPT_COLUMNS

_WORTH_READING = re.compile("|".join((*PROMPT_COLUMNS, *COMPLETION_COLUMNS, "epoch")).encode(), re.IGNORECASE)
_PLAIN_HEADER = re.compile(rb'[\w" ]+([,;\t][\w" ]+)+\r?\n')
_CELL = ("model", "task", "metric", "filter", "revision", "setup", "run", "shots", "protocol")
Row = dict[str, str | None]


def transcripts(files: KeptFiles, result: Result, keys: Collection[ItemKey]) -> dict[ItemKey, Transcript]:
    cells = files.parsed(files.source, _cells)
    for name in _CELL:
        # An option of the import can stand for a column, so a column decides only where it varies.
        if len({rows[0].get(name) for rows in cells}) > 1:
            value = getattr(result, name)
            cells = [rows for rows in cells if rows[0].get(name) == (None if value is None else str(value))]
    if len(cells) != 1:
        return {}
    by_key = grouped(cells[0], lambda row: (row.get("subtask") or "", row["item"]))
    return {key: _transcript(by_key[key]) for key in keys if key in by_key}


def _cells(content: bytes) -> list[list[Row]]:
    """The rows of each result. Most tables have nothing to add to their items, and need not load a dataframe."""
    header = _PLAIN_HEADER.match(content)
    if header and not _WORTH_READING.search(header[0]):
        return []
    from ledger.kit import first_column, read_table

    from .reader import TEXT_COLUMNS

    table = read_table(content, ("model", "task", *ITEM_COLUMNS))
    spellings = TEXT_COLUMNS | {"prompt": PROMPT_COLUMNS, "completion": COMPLETION_COLUMNS, "shots": ("shots",)}
    found = {name: column for name, names in spellings.items() if (column := first_column(table, names))}
    columns = [
        table.names(column) if name in (*_CELL, "item", "subtask") else table.text(column, dates=False)
        for name, column in found.items()
    ]
    rows = (dict(zip(found, row, strict=True)) for row in zip(*(column.to_list() for column in columns), strict=True))
    return list(grouped(rows, lambda row: tuple(map(row.get, _CELL))).values())


def _transcript(epochs: list[Row]) -> Transcript:
    first = epochs[0]
    attempts = [Attempt(row.get("completion"), row.get("predicted")) for row in epochs]
    prompt, text = first.get("prompt"), first.get("text")
    return Transcript(prompt or text, text or prompt, first.get("gold") or first.get("answer"), attempts=attempts)
