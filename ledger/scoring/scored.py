"""Each prediction's scores, with who made it, what it answers and what it may be ranked with."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ledger.asof import Conditions, Where, WhereOptions, coded, conditions_of, distinct, joined, meeting
from ledger.core import View
from ledger.errors import BadUsage, suggestion
from ledger.options import Names, about, spelled
from ledger.records import written
from ledger.scoring.cutoffs import as_claimed, by_then
from ledger.scoring.metrics import with_metrics
from ledger.scoring.pairs import STATUS, Grading, loaded_for, pair
from ledger.scoring.remarks import remarks
from ledger.stats import Floats

ENTRY = "_entry"  # The number of a prediction's row in `Scored.entries`.
SCOPE = "_scope"  # One number for the entries that may be ranked together.
METRIC = "_metric"  # The primary score of an entry's scope. Null where nothing in it is scored.
SHOWN = "_shown"  # Whether an entry was asked for. The others are there only to be compared with.
SAME_QUESTION = coded("_case", "_dims")  # One number for what a prediction answers, within its scope.

# A scope's primary score is the first of these that it has. Each is the mean of a column of the predictions.
PRIMARY = {
    "wis": "_wis",
    "crps": "_crps",
    "rps": "_rps",
    "brier": "_brier",
    "mae": "_absolute_error",
    "accuracy": "_accuracy",
}
HIGHER_IS_BETTER = ("accuracy",)
_WHO = ("model", "provider", "producer")


class GroupOptions(Grading, frozen=True, kw_only=True):
    by: Annotated[Names, about("Group by these fields, as well as by model, task and output type.", "FIELD,…")] = ()
    where: Annotated[Where | None, WhereOptions] = None


class ScoringOptions(GroupOptions, frozen=True, kw_only=True):
    """The options of every read that scores forecasts."""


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
    SCOPE, METRIC and SHOWN. `fields` are those of these columns that are not the model, task and output type.
    """

    frame: pl.DataFrame
    entries: pl.DataFrame
    scope: list[str]
    entrant: list[str]
    fields: list[str]
    notes: list[str]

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


def scored(view: View, options: ScoringOptions, columns: Sequence[str] = (), *, compared: bool = False) -> Scored:
    """Score the predictions that `options` choose. The frame also has their `columns`.

    If models are to be `compared`, all take part whatever `where` says of them, and it only decides who is SHOWN.
    """
    where = conditions_of(options.where)
    who = {name: where[name] for name in _WHO if compared and name in where}
    where = {name: wanted for name, wanted in where.items() if name not in who}
    fields = [name for name in options.by if name not in ("model", "task", "output_type")]
    # With `state`, because a failure can be counted under another output type.
    code = coded("model", "task", "output_type", "state", "provider", *fields)
    frame, notes = pair(view, options, where, [*fields, *who, *columns, code, *([SAME_QUESTION] if compared else ())])
    deliveries = distinct(frame, code, ["model", "task", "provider"]).drop(code).unique()
    if "provider" not in fields and deliveries.select("model", "task").is_duplicated().any():
        fields.append("provider")
        notes.append("Several providers deliver one model's predictions, so each provider has its own rows")
    if (outcomes_as_of := options.outcomes_as_of) is not None:
        vintage = {"first": "as first released", "latest": "as last revised"}.get(str(outcomes_as_of))
        notes.append(f"Graded with outcomes {vintage or f'as of {written(outcomes_as_of)}'}")

    frame = with_metrics(frame, view.timeline("prediction").numbers(loaded_for(where)))
    scope = ["task", "output_type", *(name for name in fields if name != "provider")]
    entrant = ["model", *(name for name in fields if name == "provider")]
    keys = [*scope, *entrant]
    entries = distinct(frame, code, keys).select(keys).unique().sort(keys).with_row_index(ENTRY)
    entries = entries.with_columns(pl.col(ENTRY).cast(pl.Int64))
    frame = joined(frame, code, entries, keys)
    entries = entries.with_columns(pl.struct(scope).rle_id().alias(SCOPE), _shown(frame, who))
    entries = entries.with_columns(_primary(frame, entries))
    return Scored(frame, entries, scope, entrant, fields, [*notes, *remarks(view, frame)])


def check_baseline(view: View, baseline: str) -> None:
    """Refuse a baseline that has no prediction at all, which is probably a slip."""
    models = as_claimed(view).timeline("prediction").history(["model"])["model"].unique().sort().to_list()
    if baseline not in models:
        hint = suggestion(baseline, models)
        raise BadUsage(f"{spelled('baseline')}: no prediction has the model {baseline!r}{by_then(view)}. {hint}")


def _shown(frame: pl.DataFrame, who: Conditions) -> pl.Expr:
    if not who:
        return pl.lit(True).alias(SHOWN)
    asked_for = frame.select(ENTRY, *who).filter(meeting(who, frame.schema))[ENTRY].unique()
    return pl.col(ENTRY).is_in(asked_for.implode()).alias(SHOWN)


def _primary(frame: pl.DataFrame, entries: pl.DataFrame) -> pl.Expr:
    choices = [pl.lit(None, pl.String)]
    for name, column in PRIMARY.items():
        if frame[column].count():
            have_it = frame[ENTRY].filter(frame[column].is_not_null()).to_numpy()
            has_it = pl.lit(pl.Series(np.bincount(have_it, minlength=entries.height) > 0))
            choices.append(pl.when(has_it.any().over(SCOPE)).then(pl.lit(name)))
    return pl.coalesce(choices).alias(METRIC)
