"""Notes on scores that are right by the rules, but probably not what the user meant."""

from collections.abc import Iterator

import msgspec
import polars as pl

from ledger.core import View
from ledger.errors import listing
from ledger.scoring.pairs import STATUS
from ledger.scoring.truth import OBSERVED_LABEL, both_series


def remarks(view: View, scored: pl.DataFrame) -> Iterator[str]:
    yield from _cases_that_never_meet(view, scored)
    if scored["_log_score"].count():
        surprises = scored.filter(pl.col("_log_score").is_infinite(), pl.col("output_type") == "pmf")
        if labels := surprises[OBSERVED_LABEL].drop_nulls().unique().sort().to_list():
            yield f"Some predictions gave no chance to what happened, or spell it differently: {listing(labels)}"
    if scored["_wis"].count() and scored["_length"].min() != scored["_length"].max():
        lengths = scored.select("task", "output_type", "_length", "_wis").drop_nulls().drop("_wis").unique()
        if tasks := lengths.filter(pl.struct("task", "output_type").is_duplicated())["task"].unique().sort().to_list():
            yield f"Predictions have different numbers of quantiles, so their WIS is not comparable: {listing(tasks)}"


def _cases_that_never_meet(view: View, scored: pl.DataFrame) -> Iterator[str]:
    waiting = scored.select("task", "_case", STATUS).filter(pl.col(STATUS) == "pending")
    if waiting.is_empty():
        return
    waiting = waiting.unique("task", keep="first")
    outcomes = both_series(view, ["task", "_case"]).unique("task", keep="last")
    for task, case, other in waiting.join(outcomes, "task").select("task", "_case", "_case_right").sort("task").rows():
        ours, theirs = (list(msgspec.json.decode(text)) for text in (case, other))
        if ours != theirs:
            names = f"predictions name a case by {listing(ours)} and outcomes by {listing(theirs)}"
            yield f"In {task}, {names}, so they never meet"
