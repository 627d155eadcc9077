"""Forecast files that a hub rewrote, which show what it renamed."""

from contextlib import suppress
from functools import cache
from itertools import pairwise

import polars as pl

from ledger import Refused
from ledger.kit import File, TableOptions, read_table

from .config import TASKS
from .history import History
from .layout import submission_in
from .steps import Steps

_REVISIONS_TO_COMPARE, _FILES_TO_COMPARE = 3, 5


class Resubmissions:
    def __init__(self, history: History, steps: Steps, options: TableOptions) -> None:
        self._history, self._options = history, options
        self._indexes = {revision: at for at, revision in enumerate(history.revisions)}
        self._pairs: dict[int, list[tuple[File, File]]] = {}
        for series, of_series in steps.of_series.items():
            for before, after in pairwise(step for step in of_series if step.files) if submission_in(series) else ():
                pair = next(iter(before.files.values())), next(iter(after.files.values()))
                self._pairs.setdefault(self._indexes[after.revision], []).append(pair)
        self._numbers, self._likeliest = cache(self._read_numbers), cache(self._find_likeliest)

    def rewrite(self, column: str, old: str, new: str) -> bool:
        """Whether a file's rows went from one value of a task id to another, and kept their numbers."""
        for pair in self._likeliest(old):
            before, after = (self._numbers(file, column) for file in pair)
            if before.get(old) and before[old] == after.get(new) and old not in after and new not in before:
                return True
        return False

    def _find_likeliest(self, old: str) -> list[tuple[File, File]]:
        """From the revisions nearest to where tasks.json lost the name, and from those that changed the most files."""
        versions = [(self._indexes[revision], file) for revision, file in self._history.versions(TASKS) if file.digest]
        lost = next(
            (at for (at, _), (_, before) in pairwise(reversed(versions)) if f'"{old}"'.encode() in before.read()),
            len(self._indexes),
        )
        nearest = sorted(self._pairs, key=lambda at: abs(at - lost))
        largest = sorted(nearest, key=lambda at: -len(self._pairs[at]))
        chosen = dict.fromkeys(nearest[:_REVISIONS_TO_COMPARE] + largest[:_REVISIONS_TO_COMPARE])
        return [pair for at in chosen for pair in self._pairs[at][:: -(-len(self._pairs[at]) // _FILES_TO_COMPARE)]]

    def _read_numbers(self, file: File, column: str) -> dict[str, list[float | None]]:
        with suppress(Refused, pl.exceptions.PolarsError):
            table = read_table(file.read(), (column, "value"), self._options)
            rows = pl.DataFrame({"name": table.text(column), "value": table.numbers("value")})
            return dict(rows.group_by("name").agg(pl.col("value").sort()).iter_rows())
        return {}
