"""Notes on scores that are right by the rules, but probably not what the user meant."""

from collections.abc import Iterator

import msgspec
import polars as pl

from ledger.core import View
from ledger.errors import counted, listing
from ledger.scoring.metrics import ON_A_SCALE, Rules
from ledger.scoring.pairs import STATUS
from ledger.scoring.scales import Scale
from ledger.scoring.truth import OBSERVED_LABEL, both_series


def remarks(view: View, scored: pl.DataFrame, rules: Rules) -> Iterator[str]:
    yield from _cases_that_never_meet(view, scored)
    if scored["_log_score"].count():
        surprises = scored.filter(pl.col("_log_score").is_infinite(), pl.col("output_type") == "pmf")
        if labels := surprises[OBSERVED_LABEL].drop_nulls().unique().sort().to_list():
            yield f"Some predictions gave no chance to what happened, or spell it differently: {listing(labels)}"
        ordinal = [name for name, task in rules.tasks.items() if task.categories]
        unordered = scored.filter(
            pl.col("task").is_in(ordinal), pl.col("_brier").is_not_null(), pl.col("_rps").is_null()
        )
        if (unordered := unordered.filter(output_type="pmf")).height:
            yield f"No RPS where a category is not among those that the task lists: {_whose(unordered)}"
    if (scored[STATUS] == "missing_levels").any():
        lacking = _whose(scored.filter(pl.col(STATUS) == "missing_levels"))
        yield f"Counted as missing_levels, since they lack a quantile level that their task requires: {lacking}"
    if rules.scale:
        yield from _on_the_scale(scored, rules.scale)


def _whose(predictions: pl.DataFrame) -> str:
    return f"{counted(predictions.height, 'prediction')} of {listing(predictions['model'].unique().sort().to_list())}"


def _on_the_scale(scored: pl.DataFrame, scale: Scale) -> Iterator[str]:
    unchanged = sorted(set(scored["output_type"].unique()) - set(ON_A_SCALE))
    yield f"Scored on the scale {scale.name}" + (
        f", which changes nothing for {listing(unchanged)}" if unchanged else ""
    )
    if (outside := scored.filter(pl.col(STATUS) == "untransformable")).height:
        yield f"Counted as untransformable, since the forecast or its outcome is {scale.limit}: {_whose(outside)}"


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
