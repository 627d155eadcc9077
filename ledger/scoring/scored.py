"""Each prediction's scores, with who made it, what it answers and what it may be ranked with."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ledger.asof import Conditions, coded, conditions_of, distinct, joined, meeting
from ledger.core import View
from ledger.errors import BadUsage, suggestion
from ledger.options import spelled
from ledger.projections import Row
from ledger.records import written
from ledger.scoring.cutoffs import as_claimed, by_then
from ledger.scoring.evaluation_sets import in_last_rounds, with_least_share
from ledger.scoring.like_with_like import LEVELS, scenario_columns, with_levels, without_unused_levels
from ledger.scoring.metrics import USUAL_COVERAGE, Rules, with_metrics
from ledger.scoring.options import ScoringOptions
from ledger.scoring.pairs import STATUS, pair
from ledger.scoring.remarks import remarks
from ledger.scoring.rounds import ROUND_COLUMNS, tasks_of
from ledger.scoring.scales import scale_named
from ledger.stats import Floats

ENTRY = "_entry"  # The number of a prediction's row in `Scored.entries`.
SCOPE = "_scope"  # One number for the entries that may be ranked together.
METRIC = "_metric"  # The primary score of an entry's scope. Null where nothing in it is scored.
SHOWN = "_shown"  # Whether an entry was asked for. The others are there only to be compared with.
SAME_QUESTION = coded("_case", "_dims")  # One number for what a prediction answers, within its scope.

# The scores that can rank, each with the column of the predictions that it is the mean of.
PRIMARY = {
    "wis": "_wis",
    "crps": "_crps",
    "rps": "_rps",
    "brier": "_brier",
    "mae": "_absolute_error",
    "accuracy": "_accuracy",
    "mse": "_squared_error",
    "ae_median": "_ae_median",
    "log_score": "_log_score",
}
HIGHER_IS_BETTER = ("accuracy",)
_WHO = ("model", "provider", "producer")


class Contest(NamedTuple):
    """The primary scores of one scope: a row for each of `entries`, a column for each question, NaN for none.

    `rows` has, for each question, the index in `Scored.frame` of one prediction that answers it.
    """

    metric: str
    entries: NDArray[np.int64]
    scores: Floats
    rows: NDArray[np.int64]


class Scored(NamedTuple):
    """`frame` has a row for each prediction: what `pair` and `with_metrics` give, and its ENTRY.

    `entries` has a row for each entrant in each scope, in order of ENTRY: the `scope` and `entrant` columns, with
    SCOPE, METRIC and SHOWN. `fields` are those of these columns that predictions are grouped by, beside the model,
    task, output type and LEVELS. `rules` are what the metrics were worked out by.
    """

    frame: pl.DataFrame
    entries: pl.DataFrame
    scope: list[str]
    entrant: list[str]
    fields: list[str]
    notes: list[str]
    rules: Rules
    # The conditions that chose the predictions of the frame.
    where: Conditions

    def group_columns(self, taken: Sequence[str]) -> list[str]:
        """The `fields` as an answer names them. One whose name is `taken` becomes `by.NAME`."""
        return [f"by.{name}" if name in taken else name for name in self.fields]

    def described(self, taken: Sequence[str]) -> list[Row]:
        """Each entry's model, task, output type and `levels`, and its other fields as its `group`."""
        names = self.group_columns(taken)
        rows = self.entries.select("model", "task", "output_type", LEVELS, *self.fields).iter_rows()
        return [
            {
                "model": model,
                "task": task,
                "output_type": kind,
                "levels": levels,
                "group": dict(zip(names, rest, strict=True)),
            }
            for model, task, kind, levels, *rest in rows
        ]

    def contests(self) -> Iterator[Contest]:
        """Each scope that has scores. The predictions must have been scored with `compared`."""
        columns = [PRIMARY[name] for name in self.entries[METRIC].drop_nulls().unique()]
        rows = self.frame.select(ENTRY, SAME_QUESTION, *columns, self.entries[SCOPE].gather(self.frame[ENTRY]))
        rows = rows.with_row_index("_row").filter(self.frame[STATUS] == "scored").sort(SCOPE, maintain_order=True)
        for scope in rows.partition_by(SCOPE):
            metric = self.entries[METRIC][scope[ENTRY][0]]
            counted = scope.drop_nulls(PRIMARY[metric])
            entries, entry = np.unique(counted[ENTRY].to_numpy(), return_inverse=True)
            _, first, question = np.unique(counted[SAME_QUESTION].to_numpy(), return_index=True, return_inverse=True)
            scores = np.full((len(entries), len(first)), np.nan)
            scores[entry, question] = counted[PRIMARY[metric]].to_numpy()
            yield Contest(metric, entries, scores, counted["_row"].to_numpy()[first].astype(np.int64))


def scored(
    view: View,
    options: ScoringOptions,
    columns: Sequence[str] = (),
    *,
    compared: bool = False,
    baseline: str | None = None,
    coverage: Mapping[str, float] = USUAL_COVERAGE,
) -> Scored:
    """Score the predictions that `options` choose. The frame also has their `columns`.

    If models are to be `compared`, all take part whatever `where` says of them, and it only decides who is SHOWN.
    A `baseline` takes part however few cases it submitted.
    """
    tasks = tasks_of(view)
    rules = Rules(tasks, scale_named(options.transform), coverage)
    # An evaluation set rests on what all the models submitted.
    compared = compared or options.last_rounds is not None or options.min_share is not None
    where = conditions_of(options.where)
    who = {name: where[name] for name in _WHO if compared and name in where}
    where = {name: wanted for name, wanted in where.items() if name not in who}
    fields = [name for name in options.by if name not in ("model", "task", "output_type")]
    scenarios = [name for name in scenario_columns(view, tasks) if name not in fields]
    # With `state`, because a failure can be counted under another output type.
    code = coded("model", "task", "output_type", "state", "provider", *fields, *scenarios)
    columns = [*scenarios, *who, *columns, code, *([SAME_QUESTION] if compared else ())]
    columns += ROUND_COLUMNS if options.last_rounds else ()
    frame, notes = pair(view, options, where, [*fields, *columns])
    if options.last_rounds:
        frame = in_last_rounds(view, frame, tasks, options.last_rounds, notes)
    timeline = view.timeline("prediction")
    paired, frame = frame, with_metrics(frame, timeline, rules)
    if unused := without_unused_levels(view, frame, tasks, notes):
        tasks |= unused
        frame = with_metrics(paired, timeline, rules := rules._replace(tasks=tasks))
    if options.min_share is not None:
        frame = with_least_share(frame, SAME_QUESTION, options.min_share, baseline, notes)

    fields += [name for name in scenarios if frame[name].count()]
    present = distinct(frame, code, ["model", "task", "output_type", "provider"]).drop(code).unique()
    if "provider" not in fields and present.drop("output_type").unique().select("model", "task").is_duplicated().any():
        fields.append("provider")
        notes.append("Several providers deliver one model's predictions, so each provider has its own rows")
    if (outcomes_as_of := options.outcomes_as_of) is not None:
        vintage = {"first": "as first released", "latest": "as last revised"}.get(str(outcomes_as_of))
        notes.append(f"Graded with outcomes {vintage or f'as of {written(outcomes_as_of)}'}")

    frame = with_levels(frame, present, tasks, notes)
    if frame[LEVELS].count():
        frame = frame.with_columns(pl.struct(code, LEVELS).rank("dense").alias("_code"))
        code = "_code"
    scope = ["task", "output_type", *(name for name in fields if name != "provider"), LEVELS]
    entrant = ["model", *(name for name in fields if name == "provider")]
    keys = [*scope, *entrant]
    entries = distinct(frame, code, keys).select(keys).unique().sort(keys).with_row_index(ENTRY)
    entries = entries.with_columns(pl.col(ENTRY).cast(pl.Int64))
    frame = joined(frame, code, entries, keys)
    entries = entries.with_columns(pl.struct(scope).rle_id().alias(SCOPE), _shown(frame, who))
    entries = entries.with_columns(_primary(frame, entries, options.rank_by))
    if options.rank_by and entries[METRIC].count() and options.rank_by not in entries[METRIC]:
        notes.append(
            f"None of these predictions has {options.rank_by}, so each output type has its usual primary score"
        )
    notes += remarks(view, frame, rules)
    return Scored(frame, entries, scope, entrant, fields, notes, rules, where)


def check_baseline(view: View, baseline: str, option: str = "baseline") -> None:
    """Refuse a baseline that has no prediction at all, which is probably a slip."""
    models = as_claimed(view).timeline("prediction").history(["model"])["model"].unique().sort().to_list()
    if baseline not in models:
        hint = suggestion(baseline, models)
        raise BadUsage(f"{spelled(option)}: no prediction has the model {baseline!r}{by_then(view)}. {hint}")


def _shown(frame: pl.DataFrame, who: Conditions) -> pl.Expr:
    if not who:
        return pl.lit(True).alias(SHOWN)
    asked_for = frame.select(ENTRY, *who).filter(meeting(who, frame.schema))[ENTRY].unique()
    return pl.col(ENTRY).is_in(asked_for.implode()).alias(SHOWN)


def _primary(frame: pl.DataFrame, entries: pl.DataFrame, wanted: str | None) -> pl.Expr:
    """The `wanted` score where a scope has it, or else the first of PRIMARY that it has."""
    # Absolute error would reward a median that is given as a mean.
    preferred = [("mse", pl.col("output_type") == "mean"), *((name, pl.lit(True)) for name in PRIMARY)]
    choices = [pl.lit(None, pl.String)]
    for name, suits in [(wanted, pl.lit(True)), *preferred] if wanted else preferred:
        if (scores := frame[PRIMARY[name]]).count():
            has_it = np.zeros(entries.height, dtype=bool)
            has_it[frame[ENTRY].filter(scores.is_not_null()).to_numpy()] = True
            choices.append(
                pl.when(suits, pl.col(SCOPE).is_in(entries[SCOPE].filter(has_it).implode())).then(pl.lit(name))
            )
    return pl.coalesce(choices).alias(METRIC)
