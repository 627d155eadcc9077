"""Which round each prediction belongs to, the order of a task's rounds in time, and when each closes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import msgspec
import polars as pl
from msgspec.structs import replace

from ledger.asof import coded, distinct, joined
from ledger.core import View
from ledger.errors import Refused, listing
from ledger.records import END_OF_TIME, Source, Task, is_time, record_time, written
from ledger.tables import by_number

ROUND = "_round"  # The name of a prediction's round. It is the same for every model's answer to one question.
ROUND_ORDER = "_round_order"  # Its place in time among the task's rounds in the frame, from 0 and with no gaps.
DUE = "_due"  # The last moment for submissions to its round, or null.
CLOSES = "_closes"  # The earlier of that and the end of the round's own date, or null.
PROSPECTIVE = "_prospective"  # Whether its task is. Null for a task that has no declaration.
TERMS = (DUE, CLOSES, PROSPECTIVE)

# What forecasters call the round, for a task that does not say.
_USUAL_FIELDS = ("round_id", "round", "origin_date", "reference_date", "forecast_date")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PERIOD = re.compile(r"date|day|week|month|quarter|year|season|time|period")
_QUESTION = ("task", "_case", "_dims")
_QUESTION_CODE = coded(*_QUESTION)
# What `with_rounds` reads of each prediction: ask `pair` or a timeline for these.
ROUND_COLUMNS = (*_QUESTION, _QUESTION_CODE)


def tasks_of(view: View) -> dict[str, Task]:
    """Each task's declaration. Where providers differ, a prospective one prevails, and then one with rounds."""
    declared = view.declarations(Task)
    if any(task.case_fields and not task.round_fields for task in declared):
        # Every hub has rounds, though early imports did not record them.
        hubs = {source.provider for source in view.declarations(Source, name="hub-config/tasks.json")}
        declared = [
            replace(task, round_fields=task.round_fields or _USUAL_FIELDS) if task.provider in hubs else task
            for task in declared
        ]
    declared.sort(key=lambda task: (not task.prospective, not task.deadlines, not task.round_fields, task.provider))
    return {task.task: task for task in reversed(declared)}


def with_unknown_deadlines(tasks: Mapping[str, Task]) -> list[str]:
    """The tasks of a hub whose import recorded no rounds. It may well have deadlines, so nobody knows who was late."""
    return sorted(name for name, task in tasks.items() if task.round_fields is _USUAL_FIELDS)


def check_deadlines(tasks: Mapping[str, Task], asked: pl.Series) -> None:
    """Refuse to go by the deadlines of the `asked` tasks, if they are unknown."""
    if unknown := [name for name in with_unknown_deadlines(tasks) if name in asked]:
        raise Refused(f"an earlier release recorded no deadlines for {listing(unknown)}. Import the hub again")


def with_terms(tasks: Mapping[str, Task], questions: pl.DataFrame) -> pl.DataFrame:
    """`questions`, which have `task`, `_case` and `_dims`, with the TERMS that their tasks set."""
    none = pl.lit(None, pl.Int64)
    prospective = {name: task.prospective for name, task in tasks.items()}
    questions = questions.with_columns(
        none.alias(DUE),
        none.alias(CLOSES),
        pl.col("task").replace_strict(prospective, default=None, return_dtype=pl.Boolean).alias(PROSPECTIVE),
    )
    with_them = pl.col("task").is_in([name for name, task in tasks.items() if task.round_fields])
    parts = [questions.filter(~with_them)]
    for (name,), asked in questions.filter(with_them).partition_by("task", as_dict=True).items():
        rounds = _values_of(asked, tasks[name].round_fields)
        times = {round_: _due_and_close(tasks[name], round_) for round_ in rounds.drop_nulls().unique()}
        if name in with_unknown_deadlines(tasks):
            times = {round_: (None, closes) for round_, (_, closes) in times.items()}
        for at, column in enumerate((DUE, CLOSES)):
            known = {round_: both[at] for round_, both in times.items()}
            asked = asked.with_columns(rounds.replace_strict(known, default=None, return_dtype=pl.Int64).alias(column))
        parts.append(asked)
    return pl.concat(parts)


def _due_and_close(task: Task, round_: str) -> tuple[int | None, int | None]:
    """A round with no deadline is due by the end of its own date."""
    moments = (_time_in(text, task.zone) for text in ((task.deadlines or {}).get(round_, ""), round_))
    known = [moment for moment in moments if moment is not None]
    return (known[0], min(known)) if known else (None, None)


def _values_of(questions: pl.DataFrame, fields: Sequence[str]) -> pl.Series:
    """Each question's value of the first of these fields that its dims have, or else its case."""
    found = pl.repeat(None, questions.height, dtype=pl.String, eager=True)
    for column in (questions["_dims"], questions["_case"]):
        if not found.has_nulls():
            break
        texts = column.filter(found.is_null()).unique()
        labels = map(msgspec.json.decode, texts)
        values = [next((each[field] for field in fields if field in each), None) for each in labels]
        found = found.fill_null(column.replace_strict(texts, values, default=None, return_dtype=pl.String))
    return found


def with_rounds(view: View, predictions: pl.DataFrame) -> pl.DataFrame:
    """`predictions`, which have the ROUND_COLUMNS, with ROUND and ROUND_ORDER. Neither is ever null.

    Where a task declares no `round_fields`, a field with a usual name for them stands in, or else the date or period
    that is predicted. With none of those, each case is a round of its own.
    """
    tasks = tasks_of(view)
    questions = distinct(predictions, _QUESTION_CODE, _QUESTION).drop(_QUESTION_CODE)
    tables = [questions.clear().with_columns(pl.lit("").alias(ROUND), pl.lit(0, pl.Int64).alias(ROUND_ORDER))]
    for (name,), asked in questions.partition_by("task", as_dict=True).items():
        task = tasks.get(name) or Task(task=name)
        rounds = _values_of(asked, (*task.round_fields, *_USUAL_FIELDS))
        if not rounds.count():
            rounds = _values_of(asked, _dated(asked))
        rounds = rounds.fill_null(asked["_case"])
        names = in_time_order(task, rounds.unique())
        order = rounds.replace_strict(names, range(len(names)), return_dtype=pl.Int64)
        tables.append(asked.with_columns(rounds.alias(ROUND), order.alias(ROUND_ORDER)))
    return joined(predictions, _QUESTION_CODE, pl.concat(tables), _QUESTION)


def in_time_order(task: Task, rounds: Iterable[str]) -> list[str]:
    """By their own dates, or else their deadlines, or else their names, in which numbers count as numbers."""

    def place(name: str) -> tuple[int, Sequence[str | int], str]:
        time = _time_in(name, task.zone) or _due_and_close(task, name)[0] or END_OF_TIME
        return time, *by_number(name)

    return sorted(rounds, key=place)


def _time_in(text: str, zone: str | None) -> int | None:
    """A bare date is the end of that day in the zone."""
    readings = [f"{text}T23:59:59.999999"] if _DATE.fullmatch(text) else []
    # Where the clocks go back at midnight, the day's last hour is ambiguous, and the day ends as in UTC.
    for reading in (*readings, text):
        with suppress(Refused):
            return record_time(written(reading, zone or "UTC"))
    return None


def _dated(questions: pl.DataFrame) -> list[str]:
    """The fields that hold dates, or else those that are named as a period."""
    values: dict[str, set[str]] = {}
    for text in (*questions["_dims"].unique().sort(), *questions["_case"].unique().sort()):
        for field, value in msgspec.json.decode(text).items():
            values.setdefault(field, set()).add(value)
    dates = [field for field, texts in values.items() if all(map(is_time, texts))]
    return dates or [field for field in values if _PERIOD.search(field)]
