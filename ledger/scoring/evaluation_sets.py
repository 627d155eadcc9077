"""Narrowing an evaluation to the last rounds, or to the models that submitted enough of it."""

from collections.abc import Mapping

import polars as pl

from ledger.core import View
from ledger.errors import counted, listing
from ledger.records import Task
from ledger.scoring.pairs import STATUS
from ledger.scoring.rounds import ROUND, in_time_order, with_rounds

_KIND = ("task", "output_type")
_NOT_SUBMITTED = ("abstained", "failed", "hindsight", "late", "missing_levels")


def in_last_rounds(
    view: View, paired: pl.DataFrame, tasks: Mapping[str, Task], count: int, notes: list[str]
) -> pl.DataFrame:
    """The predictions of each task's last rounds, up to its latest prediction. A round that nobody entered counts."""
    rounds = with_rounds(view, paired).select("task", ROUND)
    keep = [pl.lit(False)]
    for name, entered in rounds.unique().group_by("task").agg(ROUND).sort("task").iter_rows():
        task = tasks.get(name) or Task(task=name)
        held = in_time_order(task, {*entered, *(task.deadlines or ())})
        last = held[: held.index(in_time_order(task, entered)[-1]) + 1][-count:]
        keep.append((pl.col("task") == name) & pl.col(ROUND).is_in(last))
        notes.append(
            f"The last {counted(len(last), 'round')} of {name}: {' to '.join(dict.fromkeys((last[0], last[-1])))}"
        )
    return paired.filter(rounds.with_columns(_keep=pl.any_horizontal(keep))["_keep"])


def with_least_share(
    scored: pl.DataFrame, question: str, least: float, baseline: str | None, notes: list[str]
) -> pl.DataFrame:
    """The predictions of the models that submitted the `least` share of the questions that any model submitted.

    A share is of a whole task and output type, so that the same models take part however the rows are grouped.
    """
    entrant = [*_KIND, "model"]
    submitted = scored.select(*entrant, question).filter(~scored[STATUS].is_in(_NOT_SUBMITTED))
    asked = submitted.group_by(_KIND).agg(asked=pl.col(question).n_unique())
    given = submitted.group_by(entrant).agg(given=pl.col(question).n_unique())
    shares = scored.select(entrant).unique().join(asked, _KIND).join(given, entrant, "left").fill_null(0)
    short = shares.filter(pl.col("given") / pl.col("asked") < least, pl.col("model").ne_missing(baseline))
    for (task, output_type), rows in short.sort(entrant).group_by(_KIND, maintain_order=True):
        models = [f"{model} ({count:,})" for model, count in rows.select("model", "given").iter_rows()]
        notes.append(
            f"Left out of {task} ({output_type}), with less than {100 * least:g}% of its "
            f"{counted(rows['asked'][0], 'case')}: {listing(models)}"
        )
    return scored.join(short, entrant, "anti", maintain_order="left")
