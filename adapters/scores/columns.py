"""What each column of a table of results means, and its cells as the fields of results."""

from typing import Any, get_args

import polars as pl

from ledger import Refused
from ledger.kit import MODEL_SETTINGS, TASK_SETTINGS, TRUTH, Kind, State, Table, TableOptions, first_column, table_of

from ..result_options import SHOT_NAMES
from ..result_tables import column_name
from . import NEEDED

_TEXT = {
    **{name: (name,) for name in ("filter", "variant", "setup", "protocol", "unit", "harness", "cause")},
    "revision": ("revision", "model_revision", "model_sha", "model_version"),
    "run": ("run", "run_id", "run_name", "timestamp", "date"),
}
_NUMBERS = {
    "stderr": ("stderr", "std_err", "se", "sem", "standard_error", "std_error", "value_stderr", "score_stderr"),
    "lower": ("lower", "ci_lower", "ci_low"),
    "upper": ("upper", "ci_upper", "ci_high"),
}
_COUNTS = {
    "n_scored": ("n", "n_scored", "n_samples", "num_samples", "n_items", "sample_size"),
    "n_unscored": ("n_unscored",),
    "shots": (*SHOT_NAMES, "num_shots", "nshot", "shot"),
    "limit": ("limit", "max_samples"),
    "step": ("step", "steps", "global_step", "training_step", "iteration"),
}
_SETTINGS = {name: (name,) for name in (*MODEL_SETTINGS, *TASK_SETTINGS)} | {
    "quantisation": ("quantisation", "quantization", "quant"),
    "dtype": ("dtype", "precision"),
    "data": ("data", "dataset"),
    "data_revision": ("data_revision", "dataset_revision"),
    "subset": ("subset", "subtask", "subject", "language", "lang"),
}
# Other tables use these names for other things, so they count only where they hold the ledger's own words.
_WORDS = {"kind": get_args(Kind), "state": [*get_args(State)[:-1], *get_args(get_args(State)[-1])]}
_HIGHER = dict.fromkeys(("higher", "higher_is_better", "high", "up", "max", "maximize", "maximise", "↑", "+"), True)
_LOWER = dict.fromkeys(("lower", "lower_is_better", "low", "down", "min", "minimize", "minimise", "↓"), False)
_TRUTH = {word: bool(truth) for word, truth in TRUTH.items()} | {"1": True, "0": False, "yes": True, "no": False}
_DIRECTIONS = {
    "higher_is_better": _TRUTH,
    "greater_is_better": _TRUTH,
    "lower_is_better": {word: not truth for word, truth in _TRUTH.items()},
    "direction": _HIGHER | _LOWER,
}
# A figure as papers print it: 81.5%, or 0.25 ± 0.01.
_PRINTED = r"^(?<value>[-−+\d.,]+)\s*(?<percent>%)?\s*(?:(?:±|\+/-)\s*(?<spread>[\d.,]+)\s*%?)?$"
_INFINITE = r"(?i)^([-+]?inf(?:inity)?)$"


class Columns:
    """`fields` has a list of cells for each field or setting that the table gives. `unknown` has the other columns."""

    def __init__(self, table: Table, options: TableOptions, chosen: dict[str, str]) -> None:
        self._table, self._options = table, options
        self._left = list(table.columns)
        self.fields: dict[str, list[Any]] = {}
        needed = NEEDED | {name: (column,) for name, column in chosen.items()}
        for name in ("model", "task", "metric"):
            if column := self._take(needed[name]):
                self.fields[name] = table.names(column).replace("", None).to_list()
        for name, spellings in (_TEXT | {"value": needed["value"]} | _NUMBERS | _COUNTS).items():
            if column := self._take(spellings):
                self.fields[name] = self._cells(name, column)
        for name, words in _WORDS.items():
            if (column := table.find(name)) and set(self._text(column)) <= {*words, None}:
                self.fields[name] = self._text(self._take((name,)) or column)
        self._read_direction()
        found = {name: self._take(spellings) for name, spellings in _SETTINGS.items()}
        self.settings = {name: self._text(column) for name, column in found.items() if column}
        self.unknown = {column: self._text(column) for column in self._left}

    def _take(self, spellings: tuple[str, ...]) -> str | None:
        column = first_column(self._table, spellings)
        if column not in self._left:
            return None
        self._left.remove(column)
        return column

    def _text(self, column: str) -> list[str | None]:
        try:
            return [(cell or "").strip() or None for cell in self._table.labels(column, dates=False)]
        except Refused:
            # It holds lists or objects. Rows that differ only there are kept as reruns.
            return [None] * len(self._table)

    def _cells(self, name: str, column: str) -> list[Any]:
        if name in _TEXT:
            return self._text(column)
        if name not in _COUNTS:
            return self._figures(name, column).to_list()
        counts = self._table.numbers(column)
        for row, count in zip(self._table.rows, counts, strict=True):
            if count is not None and (count < 0 or count % 1):
                raise Refused(f"row {row}: `{column}` is {count:g}, which is not a count")
        return counts.cast(pl.Int64).to_list()

    def _figures(self, name: str, column: str) -> pl.Series:
        text = self._table.text(column, dates=False).str.strip_chars()
        parts = text.str.extract_groups(_PRINTED).struct.unnest()
        printed = parts["percent"].is_not_null() | parts["spread"].is_not_null()
        # A perplexity can overflow. Such a value is recorded as a failure, and such an error or bound as none.
        infinite = text.str.extract(_INFINITE).cast(pl.Float64)
        figures = self._table.numbers(column, only=~printed & infinite.is_null())
        if printed.any():
            # What follows ± may be a deviation or half an interval, so it is not taken for a standard error.
            figures = figures.fill_null(table_of(parts, self._options).numbers("value", only=printed))
        if name != "value":
            return figures
        self.fields.setdefault("unit", parts["percent"].replace("%", "percent").to_list())
        return figures.fill_null(infinite)

    def _read_direction(self) -> None:
        for name, meanings in _DIRECTIONS.items():
            if not (column := self._table.find(name)):
                continue
            words = [cell and column_name(cell) for cell in self._text(column)]
            odd = [at for at, word in enumerate(words) if word and word not in meanings]
            if not odd:
                self._left.remove(column)
                self.fields["higher_is_better"] = [meanings.get(word or "") for word in words]
            # A `direction` can also be a translation's, such as en-de.
            elif name != "direction":
                raise Refused(f"row {self._table.rows[odd[0]]}: `{column}` must be true or false")
