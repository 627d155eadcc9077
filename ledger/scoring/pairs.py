"""Which version of each prediction meets which vintage of its outcome, and why some are not scored."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import get_args

import polars as pl

from ledger.asof import ADMITTED, Conditions, check_fields, columns_coded_by, distinct, joined, meeting, narrowed
from ledger.core import View
from ledger.errors import BadUsage, listing
from ledger.options import spelled
from ledger.records import OutputType, Task, Time, is_time
from ledger.scoring.cutoffs import REVEALED
from ledger.scoring.leakage import leakage_of
from ledger.scoring.options import Eligible, Grading
from ledger.scoring.rounds import DUE, PROSPECTIVE, ROUND_COLUMNS, check_deadlines, tasks_of, with_unknown_deadlines
from ledger.scoring.timeliness import (
    BOUND,
    CASE_CODE,
    CLOCKS,
    HINDSIGHT,
    IS_UNTYPED,
    MISSED_DEADLINE,
    OVERDUE,
    QUESTION_CODE,
    timing_columns,
    versions_to_score,
    with_cutoffs,
)
from ledger.scoring.truth import CASE, OUTCOME_ID, OUTCOME_STATE, QUESTION, chosen_outcomes, preferred_providers

STATUS = "_status"  # What became of a prediction: `scored`, `late`, or one of NOT_SCORED.
NOT_SCORED = ("pending", "outcome_missing", "outcome_withdrawn", "abstained", "failed", "hindsight", "unscorable")
# What pairing and the metrics read of a prediction, beside its clocks and its vector's numbers.
PREDICTION = ("model", "provider", *QUESTION, "state", "value", "label", "_ids")
# Those that missed their deadline and not their cutoff: scored, or with `eligible="deadline"`, left out for that.
IS_LATE = (pl.col(STATUS) == "late") | ((pl.col(STATUS) == "scored") & MISSED_DEADLINE)

# What it takes to grade a pair again, or to say why it has its STATUS. On a large hub they are worth leaving out.
GROUNDS = ("_fact", "_dims", "state", OUTCOME_ID, OUTCOME_STATE)

_ROW = "_row"


def pair(
    view: View, grading: Grading, where: Conditions, columns: Sequence[str] = (), among: pl.Series | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each prediction, with its `columns`, its STATUS and what `timeliness` and `truth` add; and notes.

    It has only those GROUNDS that are among the `columns`.
    With `among`, only the versions at those positions take part.
    """
    timeline = view.timeline("prediction")
    unwanted = {*GROUNDS} - {*columns, *where}
    columns = [name for name in columns if name not in GROUNDS]
    if timeline.layout.shapes:
        fields = [name for name in columns if name not in ROUND_COLUMNS and not columns_coded_by(name)]
        check_fields([*where, *fields], timeline.layout.columns, "prediction")
    on_key = loaded_for(timeline.layout.on_key(where))
    # Plain outcomes answer all the predictions of a case alike, which is far fewer to look up.
    is_plain = "oracle" not in view.types()
    code, key = (CASE_CODE, CASE) if is_plain else (QUESTION_CODE, QUESTION)
    tasks = tasks_of(view)
    versions = timeline.history([*PREDICTION, *timing_columns(tasks), ADMITTED, code, *where, *columns], on_key)
    if among is not None:
        versions = versions.filter(pl.col("position").is_in(among.implode()))
    if grading.eligible == "deadline":
        check_deadlines(tasks, versions["task"])
    graded = graded_view(view, grading.outcomes_as_of) if grading.looks_ahead else view
    preferred_providers(knowing := max(view, graded, key=lambda one: one.horizon.as_of), grading.outcome_provider)
    constants = _take_constants(versions)
    versions = with_cutoffs(view, tasks, versions, knowing)
    predictions = _versions_that_count(view, versions, grading).with_columns(constants)
    remaining = {name: wanted for name, wanted in where.items() if name == "output_type" or name not in on_key}
    predictions = _typed(view, predictions).filter(True, *meeting(remaining, predictions.schema))

    asked = distinct(predictions, code, key).select(key).unique(maintain_order=True)
    choose = partial(chosen_outcomes, questions=asked, providers=grading.outcome_provider, truth=grading.truth)
    if grading.same_cases:
        known_then = choose(view).filter(pl.col(OUTCOME_STATE) == "present")
        predictions = predictions.join(known_then, key, "semi", maintain_order="left")
    outcomes = choose(graded, first=grading.outcomes_as_of == "first")
    predictions = joined(predictions, code, outcomes.drop(unwanted & {OUTCOME_ID}), key)
    predictions = predictions.drop(unwanted & {"_fact", "_dims"})
    paired = with_status(predictions).drop(unwanted, strict=False)

    notes = [f"Predictions: {note}" for note in timeline.notes(on_key)]
    notes += [f"Outcomes: {note}" for note in graded.timeline("outcome").notes()]
    notes += [] if is_plain else [f"Oracle output: {note}" for note in graded.timeline("oracle").notes()]
    notes += [] if grading.include_hindsight else leakage_of(view).notes
    return paired, [*notes, *_timing_notes(paired, tasks, grading.eligible)]


def _versions_that_count(view: View, versions: pl.DataFrame, grading: Grading) -> pl.DataFrame:
    """It uses `versions` up. The choice is made on their clocks alone, which are cheap to copy."""
    clocks = (*CLOCKS, ADMITTED, REVEALED, BOUND, DUE)
    chosen = _chosen(view, versions.select(clocks).with_row_index(_ROW), grading)
    chosen = chosen.select(_ROW, HINDSIGHT, OVERDUE, "_is_current")
    for spent in ("_withdraws", "_available", ADMITTED, REVEALED):
        versions.drop_in_place(spent)
    return narrowed(versions, chosen[_ROW]).with_columns(chosen.drop(_ROW))


def _take_constants(versions: pl.DataFrame) -> list[pl.Expr]:
    """Take out those columns that often say one thing in every row, if they do. As literals they take no memory."""
    columns = versions.select("provider", "state", "value", "label") if versions.height else ()
    alike = [versions.drop_in_place(column.name) for column in columns if column.eq_missing(column.head(1)).all()]
    return [pl.lit(column[0], column.dtype).alias(column.name) for column in alike]


def _chosen(view: View, versions: pl.DataFrame, grading: Grading) -> pl.DataFrame:
    """`versions_to_score` without leakage. A prediction that then has no version left is hindsight."""
    chosen = versions_to_score(versions, grading.include_hindsight, grading.eligible)
    if grading.include_hindsight or (leakage := leakage_of(view)).positions.is_empty():
        return chosen
    clean = versions_to_score(leakage.without(versions), False, grading.eligible)
    lost = chosen.join(clean, "_fact", "anti").with_columns(pl.lit(True).alias(HINDSIGHT), _is_current=True)
    return pl.concat([clean, lost]).sort("_fact")


def _timing_notes(paired: pl.DataFrame, tasks: Mapping[str, Task], eligible: Eligible) -> Iterator[str]:
    revised, late = paired.select((~pl.col("_is_current")).sum(), IS_LATE.sum()).row(0)
    if revised and eligible == "deadline":
        yield f"Predictions changed or withdrawn too late: {revised:,}. They are scored as they stood before"
    elif revised:
        yield (
            f"Predictions changed or withdrawn after their outcome was available: {revised:,}. "
            "They are scored as they stood before. --include-hindsight scores them as they stand now"
        )
    if late and eligible == "deadline":
        yield "Predictions that had no version at their deadline are not scored, and are counted as `late`"
    elif late:
        yield (
            "Predictions submitted or changed after their deadline are scored, and counted as `late`. "
            f"With {spelled('eligible')} deadline, only what stood then is scored"
        )

    def tasks_where(*tests: pl.Expr | str) -> list[str]:
        return sorted(paired.lazy().filter(*tests).select("task").unique().collect()["task"])

    if undeclared := tasks_where(HINDSIGHT, BOUND, pl.col(PROSPECTIVE).is_null()):
        yield (
            f"Forecasts that came after their outcome are hindsight in undeclared tasks: {listing(undeclared)}. "
            "A task record can declare rounds, or that the task is not prospective"
        )
    unknown = with_unknown_deadlines(tasks)
    if unknown and (unrecorded := tasks_where(pl.col("task").is_in(unknown))):
        yield (
            f"An earlier release recorded no deadlines, required levels or order of categories, so `late` is empty: "
            f"{listing(unrecorded)}. Import the hub again to record them"
        )
    by_own_date = [
        name for name, task in tasks.items() if task.round_fields and not task.deadlines and name not in unknown
    ]
    if by_own_date and (undated := tasks_where(pl.col("task").is_in(by_own_date))):
        yield f"No deadlines are declared, so a round is due by the end of its own date: {listing(undated)}"
    if eligible == "deadline" and (never_due := tasks_where(pl.col(DUE).is_null())):
        yield f"Some predictions have no deadline, so only their cutoff applies: {listing(never_due)}"


def with_status(pairs: pl.DataFrame) -> pl.DataFrame:
    """`pairs` with their STATUS. The metrics may yet find one that is `scored` to be `unscorable`."""
    status = pl.when(HINDSIGHT).then(pl.lit("hindsight")).when(OVERDUE).then(pl.lit("late"))
    status = status.when(pl.col("state") != "ok").then("state")
    status = status.when(pl.col(OUTCOME_STATE).is_null()).then(pl.lit("pending"))
    for state, name in (("present", "scored"), ("missing", "outcome_missing"), ("withdrawn", "outcome_withdrawn")):
        status = status.when(pl.col(OUTCOME_STATE) == state).then(pl.lit(name))
    return pairs.with_columns(status.otherwise(pl.lit("unscorable")).alias(STATUS))


def loaded_for(where: Conditions) -> Conditions:
    """The conditions that predictions are loaded by: a failure that names no output type may belong to any."""
    if "output_type" not in where:
        return where
    return where | {"output_type": [name for name in get_args(OutputType) if name in where["output_type"]] + ["point"]}


def type_of_failure(only_type: pl.Expr, has_labels: pl.Expr) -> pl.Expr:
    """The output type of an IS_UNTYPED failure: the only one that its model answers the task in, or else the task's."""
    return pl.coalesce(only_type, pl.when(has_labels).then(pl.lit("label")), "output_type")


def _typed(view: View, predictions: pl.DataFrame) -> pl.DataFrame:
    if not predictions.select(IS_UNTYPED.any()).item():
        return predictions
    answered = pl.col("output_type").filter(pl.col("state") == "ok")
    only_type = pl.when(answered.n_unique() == 1).then(answered.first()).over("model", "task")
    has_labels = pl.col("task").is_in([task.task for task in view.declarations(Task) if task.labels])
    output_type = pl.when(IS_UNTYPED).then(type_of_failure(only_type, has_labels)).otherwise("output_type")
    return predictions.with_columns(output_type=output_type)


def graded_view(view: View, vintage: Time | None) -> View:
    """The view whose outcomes grade, for a value of `outcomes_as_of`."""
    if isinstance(vintage, str) and vintage not in ("first", "latest") and not is_time(vintage):
        raise BadUsage(f"outcomes_as_of: {vintage!r} is not `first`, `latest` or a time such as 2026-02-18")
    return view if vintage is None else view.at(None if vintage in ("first", "latest") else vintage)
