"""Every version of the handoff types and of oracle output in one frame, for the questions that cut across types."""

from collections.abc import Sequence

import polars as pl

from ledger.asof import IS_LAST, STANDS, Conditions, check_fields, meeting
from ledger.core import View
from ledger.scoring import AUDITED, HINDSIGHT, as_claimed, tasks_of, timing_columns, versions_to_score, with_cutoffs

LAST = "_last"  # Whether a version is its fact's last.
CURRENT = pl.col(LAST) & STANDS
_ALWAYS = ("id", "position", "provider", "basis", "origin", "_fact", "_withdraws", "_available", "_earliest")


def all_versions(view: View, columns: Sequence[str]) -> pl.DataFrame:
    """The versions that claim to be available, with `type` and LAST. A column that a type lacks is null."""
    frames, held = [], view.types()
    # An empty ledger still needs one frame, for its columns.
    for type in [type for type in AUDITED if type in held] or AUDITED[:1]:
        timeline = as_claimed(view).timeline(type)
        versions = timeline.history([*_ALWAYS, *(name for name in columns if name != "type")])
        frames.append(versions.with_columns(IS_LAST.alias(LAST), type=pl.lit(type)))
    return pl.concat(frames, how="vertical_relaxed")


def check_columns(view: View, names: Sequence[str]) -> None:
    known = dict.fromkeys(name for type in AUDITED for name in view.layout(type).columns)
    check_fields(names, ["type", *known], "a record")


def chosen(versions: pl.DataFrame, where: Conditions) -> pl.DataFrame:
    return versions.filter(True, *meeting(where, versions.schema))


def counted_predictions(view: View) -> pl.DataFrame:
    """The version of each prediction that scoring takes, with its `position` and how timely it was."""
    tasks = tasks_of(view)
    return versions_to_score(with_cutoffs(view, tasks, view.timeline("prediction").history(timing_columns(tasks))))


def hindsight(view: View) -> pl.DataFrame:
    """The `position` of each prediction that scoring leaves out, as coming after its outcome."""
    return counted_predictions(view).filter(HINDSIGHT).select("position")
