"""A record counts as an input only if it was available by the cutoff of whatever it was fed to."""

import polars as pl

from ledger.core import View
from ledger.projections import WEAKNESSES
from ledger.records import record_time

# These only describe a record. Depending on one feeds it no data, so their clocks cannot break a cutoff.
DESCRIPTIONS = ("model", "task", "source", "snapshot", "submission", "review")
CASE = ("task", "_case")
# Oracle output can answer one case differently for each horizon and output type.
QUESTION = (*CASE, "_dims", "output_type")
REVEALED = "_revealed"  # When a release gave a prediction's case away, or null.


def as_claimed(view: View) -> View:
    """The view with every clock believed, which shows the versions that weak clocks hold back."""
    return view.trusting(WEAKNESSES)


def by_then(view: View) -> str:
    """For an error about a name, which may only come later."""
    return f" as of {view.receipt.as_of}" if view.receipt.as_of else ""


def microseconds(times: pl.Series) -> pl.Series:
    """A column of records' times, as the integers that they are compared by."""
    known = {text: record_time(text) for text in times.drop_nulls().unique()}
    return times.replace_strict(known, default=None, return_dtype=pl.Int64)


def fed_after_cutoff(view: View, type: str = "prediction") -> list[int]:
    """The positions of the admitted versions that depend on something later than their `cutoff_at`."""
    if type not in view.types():
        return []
    fed = view.timeline(type).arrivals(["position", "cutoff_at", "depends_on"]).drop_nulls()
    if not fed.height:
        return []
    cutoffs = dict(zip(fed["position"], microseconds(fed["cutoff_at"]), strict=True))
    held = (view.timeline(name).arrivals(["position"]) for name in view.types() if name in DESCRIPTIONS)
    described = {position for versions in held for position in versions["position"]}
    links = view.dependencies(cutoffs)
    return sorted({at for at, target, available in links if available > cutoffs[at] and target not in described})
