"""Scores for tasks that declare their labels, where a model may abstain. Every denominator is stated."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl
from msgspec import Struct

from ledger.asof import Conditions, meeting
from ledger.core import Answer, View
from ledger.errors import Conflict, counted
from ledger.projections import Row, label_column
from ledger.records import Prediction, Task
from ledger.scoring.disclaimers import disclaimer_notes
from ledger.scoring.options import Grading
from ledger.scoring.pairs import STATUS, graded_view, pair
from ledger.scoring.truth import CASE, OBSERVED, OBSERVED_LABEL, OUTCOME_STATE, chosen_outcomes

UNANSWERED = ("failed", "hindsight", "not_predicted", "pending", "outcome_missing")
# A class such as 1 is often recorded as a value.
TRUTH = pl.coalesce(OBSERVED_LABEL, pl.col(OBSERVED).cast(pl.String).str.strip_suffix(".0"))


class LabelScore(Struct, frozen=True, kw_only=True):
    """One model's counts on one unit of a task of labels. A fraction is unreduced, or None if its denominator is 0."""

    model: str
    group: dict[str, Any]
    task: str
    unit: str | None
    reference_rows: int
    eligible_in_allowed: int
    correct: int
    wrong: int
    abstained_eligible: int
    answered_eligible: int
    no_speech_reference: int
    outside_allowed_reference: int
    mixed_excluded_reference: int
    noneligible_answered: int
    noneligible_abstained: int
    coverage_fraction: str | None
    correct_over_all_eligible: str | None
    accuracy_among_answered: str | None
    # References with neither an answer nor an abstention. They stay in the denominators.
    failed: int
    hindsight: int
    not_predicted: int
    # Predictions with no reference. They are in no other count.
    pending: int
    outcome_missing: int
    disclaimer: str | None


class Confusion(Struct, frozen=True, kw_only=True):
    """One cell of a confusion table. `truth` and `prediction` are labels, and None where there is none."""

    model: str
    group: dict[str, Any]
    task: str
    unit: str | None
    # eligible, outside_allowed, no_label or mixed.
    reference: str
    truth: str | None
    # answered, abstained, failed, hindsight or not_predicted.
    response: str
    prediction: str | None
    n: int
    disclaimer: str | None


def label_tasks(view: View) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for task in view.declarations(Task):
        if task.labels and set(tasks.setdefault(task.task, task).labels) != set(task.labels):
            raise Conflict(f"{tasks[task.task].id} and {task.id} declare different labels for {task.task}: retract one")
    return tasks


class Responses:
    """A row for each model and reference, and for each prediction that has no reference."""

    def __init__(self, view: View, grading: Grading, where: Conditions, by: Sequence[str]) -> None:
        self._view, self._tasks = view, label_tasks(view)
        wanted = [name for name in self._tasks if name in where.get("task", self._tasks)]
        self._fields = [name for name in by if name not in ("model", "task", "unit", "output_type")]
        predictions, self.notes = pair(view, grading, where | {"task": wanted}, [*self._fields, OUTCOME_STATE])
        predictions = predictions.filter(output_type="label")
        references = self._references(grading, where, wanted)
        if predictions.select("model", "task", "provider").unique().select("model", "task").is_duplicated().any():
            self._fields = list(dict.fromkeys((*self._fields, "provider")))
        self._rows = self._classified(predictions, references)
        self._keys = ["task", "_unit", "model", *(f"_by_{name}" for name in self._fields)]
        self.notes += disclaimer_notes(view, self._rows["task"].unique())

    def _references(self, grading: Grading, where: Conditions, tasks: list[str]) -> pl.DataFrame:
        vintage = grading.outcomes_as_of
        graded = graded_view(self._view, vintage)
        known_in = self._view if grading.same_cases else graded
        cases = known_in.timeline("outcome").history(CASE, {"task": tasks}).unique(maintain_order=True)
        # The fields of a case go by the names that they have among a prediction's columns.
        decoded = [msgspec.json.decode(case) for case in cases["_case"]]
        names = {label_column(Prediction, "case", name): name for case in decoded for name in case}
        cases = cases.with_columns(
            pl.Series(column, [case.get(name) for case in decoded], pl.String)
            for column, name in names.items()
            if column in (*where, *self._fields)
        )
        cases = cases.filter(True, *meeting({name: where[name] for name in where if name in names}, cases.schema))
        first = vintage == "first"
        outcomes = chosen_outcomes(graded, cases[CASE], grading.outcome_provider, first=first, truth=grading.truth)
        return cases.join(outcomes, CASE).filter(pl.col(OUTCOME_STATE).is_in(["present", "no_label", "mixed"]))

    def _classified(self, predictions: pl.DataFrame, references: pl.DataFrame) -> pl.DataFrame:
        entrant = ["model", "task", *(name for name in self._fields if name not in references.columns)]
        expected = predictions.select(entrant).unique().join(references, "task")
        unanswered = expected.join(predictions, [*entrant, "_case"], "anti", nulls_equal=True)
        rows = pl.concat([predictions, unanswered], how="diagonal")
        allowed = {name: list(task.labels) for name, task in self._tasks.items()}
        labels = pl.col("task").replace_strict(allowed, default=None, return_dtype=pl.List(pl.String))
        state, too_late = pl.col(OUTCOME_STATE), pl.col(STATUS).is_in(["hindsight", "late"])
        if outside := rows.filter(~labels.list.contains(pl.col("label")), pl.col("label").is_not_null()).height:
            self.notes.append(f"Outside the task's labels, and so never correct: {counted(outside, 'answer')}")
        return rows.select(
            "model",
            "task",
            *(pl.col(name).alias(f"_by_{name}") for name in self._fields),
            _unit=pl.col("_case").str.json_path_match("$.unit"),
            truth=TRUTH,
            prediction=pl.when(~too_late).then("label"),
            reference=pl.coalesce(
                pl.when(state.is_null()).then(pl.lit("pending")),
                pl.when(state.is_in(["missing", "withdrawn"])).then(pl.lit("outcome_missing")),
                pl.when(state != "present").then(state),
                pl.when(labels.list.contains(TRUTH)).then(pl.lit("eligible")),
                pl.lit("outside_allowed"),
            ),
            response=pl.coalesce(
                pl.when(pl.col(STATUS).is_null()).then(pl.lit("not_predicted")),
                pl.when(too_late).then(pl.lit("hindsight")),
                pl.when(pl.col(STATUS).is_in(["abstained", "failed"])).then(STATUS),
                pl.lit("answered"),
            ),
        )

    def _described(self, row: Row) -> Row:
        group = {name: row.pop(f"_by_{name}") for name in self._fields}
        taken = (*LabelScore.__struct_fields__, *Confusion.__struct_fields__)
        group = {f"by.{name}" if name in taken else name: value for name, value in group.items()}
        unit = row.pop("_unit")
        return row | {"group": group, "unit": unit, "disclaimer": self._tasks[row["task"]].disclaimer}

    def scores(self) -> list[LabelScore]:
        reference, response = pl.col("reference"), pl.col("response")
        known, eligible = ~reference.is_in(["pending", "outcome_missing"]), reference == "eligible"
        answered, abstained = response == "answered", response == "abstained"
        right = pl.col("truth").eq_missing(pl.col("prediction"))
        tests = {
            "reference_rows": known,
            "eligible_in_allowed": eligible,
            "correct": eligible & answered & right,
            "wrong": eligible & answered & ~right,
            "abstained_eligible": eligible & abstained,
            "answered_eligible": eligible & answered,
            "no_speech_reference": reference == "no_label",
            "outside_allowed_reference": reference == "outside_allowed",
            "mixed_excluded_reference": reference == "mixed",
            "noneligible_answered": known & ~eligible & answered,
            "noneligible_abstained": known & ~eligible & abstained,
            **{name: known & (response == name) for name in ("failed", "hindsight", "not_predicted")},
            **{name: reference == name for name in ("pending", "outcome_missing")},
        }
        counts = self._rows.group_by(self._keys).agg(test.sum().alias(name) for name, test in tests.items())
        counts = counts.with_columns(
            coverage_fraction=_fraction("answered_eligible", "eligible_in_allowed"),
            correct_over_all_eligible=_fraction("correct", "eligible_in_allowed"),
            accuracy_among_answered=_fraction("correct", "answered_eligible"),
        )
        return [LabelScore(**self._described(row)) for row in counts.sort(self._keys).to_dicts()]

    def confusion(self) -> Answer[Confusion]:
        cell = [*self._keys, "reference", "truth", "response", "prediction"]
        known = self._rows.filter(~pl.col("reference").is_in(["pending", "outcome_missing"]))
        cells = [Confusion(**self._described(row)) for row in known.group_by(cell).len("n").sort(cell).to_dicts()]
        return Answer(cells, self._view.receipt, self.notes)


def _fraction(part: str, whole: str) -> pl.Expr:
    return pl.when(pl.col(whole) > 0).then(pl.format("{}/{}", part, whole))
