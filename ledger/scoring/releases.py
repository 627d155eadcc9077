"""The releases of outcomes that give a case away. The soonest of them is the cutoff for its predictions."""

import polars as pl

from ledger.asof import ADMITTED, STANDS, WEAK
from ledger.core import View
from ledger.scoring.cutoffs import CASE, REVEALED
from ledger.scoring.rounds import CLOSES, PROSPECTIVE

# Predictions that agree in these have the same cutoff.
SAME_CUTOFF = (*CASE, CLOSES, PROSPECTIVE)
CLAIM = ("available_at", "recorded_at", WEAK)
# A snapshot that claims no clock gives its cells the time at which it was recorded.
CLAIMS_TRUSTED_CLOCK = (pl.col("available_at") != pl.col("recorded_at")).fill_null(False) & ~pl.col(WEAK)

_WHEN = ("_earliest", "_issued", ADMITTED)
_WHICH = ("position", "_fact", "_snapshot", "_withdraws", "state")


def revelations(view: View, questions: pl.DataFrame, among: pl.Series | None = None) -> pl.DataFrame:
    """For each SAME_CUTOFF of the `questions`, the releases of either series that hold its case after it CLOSES.

    Each has when it REVEALED the case, its `_issued` and its ADMITTED. `among` limits the positions of the outcomes.
    In a prospective task even a weak clock counts, because doubt about an outcome must not excuse a late prediction.
    """
    asked = questions.select(SAME_CUTOFF).filter(pl.col(PROSPECTIVE).fill_null(True)).unique()
    is_undeclared = asked[PROSPECTIVE].has_nulls()
    columns = [*CASE, *_WHEN, *_WHICH, *(CLAIM if is_undeclared else ())]
    types = ("outcome", "oracle") if "oracle" in view.types() else ("outcome",)
    reports = pl.concat(view.timeline(type).arrivals(columns) for type in types)
    # Cases are numbered, because each meets all of its rounds, and numbers are far cheaper to repeat than texts.
    cases = asked.select(CASE).unique().with_row_index("_case_number")
    reports, asked = (each.join(cases, CASE).drop(CASE) for each in (reports, asked))
    snapshots = _snapshots(view) if asked[CLOSES].count() else None
    if snapshots is not None:
        reports = _with_runs(reports, snapshots)
    reports = reports.filter(STANDS, state="present")
    if among is not None:
        reports = reports.filter(pl.col("position").is_in(among.implode()))
    reports = reports.drop(_WHICH).join(asked, "_case_number")
    if is_undeclared:
        reports = reports.filter(pl.col(PROSPECTIVE).is_not_null() | CLAIMS_TRUSTED_CLOCK)
    is_after = (pl.col("_earliest") > pl.col(CLOSES)).fill_null(True)
    found = [reports.filter(is_after)]
    if snapshots is not None:
        found.append(_repeats(reports.filter(~is_after, pl.col("_last_at") > pl.col(CLOSES)), snapshots))
    releases = pl.concat(each.select("_case_number", CLOSES, PROSPECTIVE, *_WHEN) for each in found)
    return releases.join(cases, "_case_number").select(*SAME_CUTOFF, *_WHEN).rename({"_earliest": REVEALED})


def _snapshots(view: View) -> pl.DataFrame:
    """Each series' snapshots in order, with a `_rank`, and a `_stretch` that ends wherever their times step back.

    A snapshot states every cell again after such a step, so no cell is carried over from one stretch to the next.
    """
    columns = ["position", "provider", "series", "_fact", "_available", *_WHEN]
    stated = view.timeline("snapshot").arrivals(columns).filter(pl.col("_fact").is_first_distinct())
    ordered = stated.sort("provider", "series", "_issued", "_available", "position")
    starts = (pl.struct("provider", "series").rle_id().diff() > 0) | (pl.col("_earliest").diff() < 0)
    return ordered.select(
        *_WHEN, _snapshot="position", _rank=pl.int_range(pl.len()), _stretch=starts.fill_null(False).cum_sum()
    )


def _with_runs(reports: pl.DataFrame, snapshots: pl.DataFrame) -> pl.DataFrame:
    """`reports` with the `_stretch` of their snapshot, and `_last_at`: when the last one there to hold them came."""
    ends = snapshots.select("_snapshot", "_rank", "_stretch", _end=pl.col("_rank").max().over("_stretch"))
    reports = reports.join(ends, "_snapshot", "left").sort("_fact", "_rank", "position")
    is_replaced = pl.col("_fact") == pl.col("_fact").shift(-1)
    last = pl.min_horizontal("_end", pl.when(is_replaced).then(pl.col("_rank").shift(-1) - 1))
    ranks = reports.select(pl.when(last >= pl.col("_rank")).then(last)).to_series()
    return reports.drop("_rank", "_end").with_columns(_last_at=snapshots["_earliest"].gather(ranks))


def _repeats(reports: pl.DataFrame, snapshots: pl.DataFrame) -> pl.DataFrame:
    """For values that stood when a round closed, the next snapshot. It left them unchanged, so it has no version."""
    return (
        reports.drop(_WHEN)
        .sort(CLOSES)
        .join_asof(
            snapshots.sort("_earliest", "_rank"),
            left_on=CLOSES,
            right_on="_earliest",
            by="_stretch",
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        )
    )
