"""Which round each prediction belongs to, and the order of a task's rounds in time."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from ledger.asof import coded, distinct, joined
from ledger.core import View
from ledger.errors import Refused
from ledger.records import END_OF_TIME, Task, is_time, record_time

ROUND = "_round"  # The name of a prediction's round. It is the same for every model's answer to one question.
ROUND_ORDER = "_round_order"  # Its place in time among the task's rounds in the frame, from 0 and with no gaps.

# What forecasters call the round, for a task that does not say.
_USUAL_FIELDS = ("round_id", "round", "origin_date", "reference_date", "forecast_date")
_PERIOD = re.compile(r"date|day|week|month|quarter|year|season|time|period")
_QUESTION = ("task", "_case", "_dims")
_QUESTION_CODE = coded(*_QUESTION)
# What `with_rounds` reads of each prediction: ask `pair` or a timeline for these.
ROUND_COLUMNS = (*_QUESTION, _QUESTION_CODE)


def with_rounds(view: View, predictions: pl.DataFrame) -> pl.DataFrame:
    """`predictions`, which have the ROUND_COLUMNS, with ROUND and ROUND_ORDER. Neither is ever null.

    Where a task declares no `round_fields`, a field with a usual name for them stands in, or else the date or period
    that is predicted. With none of those, each case is a round of its own.
    """
    tasks = {task.task: task for task in view.declarations(Task)}
    questions = distinct(predictions, _QUESTION_CODE, _QUESTION).drop(_QUESTION_CODE)
    tables = [questions.clear().with_columns(pl.lit("").alias(ROUND), pl.lit(0, pl.Int64).alias(ROUND_ORDER))]
    for (name,), asked in questions.partition_by("task", as_dict=True).items():
        task = tasks.get(name) or Task(task=name)
        labels = _labels(asked)
        fields = [field for field in (*task.round_fields, *_USUAL_FIELDS) if field in labels] or _dated(labels)
        rounds = pl.select(pl.coalesce(*(labels[field] for field in fields), asked["_case"])).to_series()
        names = in_time_order(task, rounds.unique())
        order = rounds.replace_strict(names, range(len(names)), return_dtype=pl.Int64)
        tables.append(asked.with_columns(rounds.alias(ROUND), order.alias(ROUND_ORDER)))
    return joined(predictions, _QUESTION_CODE, pl.concat(tables), _QUESTION)


def in_time_order(task: Task, rounds: Iterable[str]) -> list[str]:
    """By their own dates, or else their deadlines, or else their names, in which numbers count as numbers."""

    def place(name: str) -> tuple[int, Sequence[str | int], str]:
        time = _time_in(name) or _time_in((task.deadlines or {}).get(name, "")) or END_OF_TIME
        parts = re.split(r"(\d+)", name)
        return time, [int(part) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted(rounds, key=place)


def _time_in(text: str) -> int | None:
    try:
        return record_time(text)
    except Refused:
        return None


def _labels(questions: pl.DataFrame) -> pl.DataFrame:
    """The fields of the questions' cases and dims, a column each."""
    case, dims = (questions[name].str.json_decode(infer_schema_length=None).struct.unnest() for name in _QUESTION[1:])
    shared = [pl.coalesce(case[name], dims[name]) for name in dims.columns if name in case.columns]
    return pl.DataFrame([*case, *(column for column in dims if column.name not in case.columns)]).with_columns(shared)


def _dated(labels: pl.DataFrame) -> list[str]:
    """The fields that hold dates, or else those that are named as a period."""
    dates = [column.name for column in labels if all(map(is_time, column.drop_nulls().unique()))]
    return dates or [name for name in labels.columns if _PERIOD.search(name)]
