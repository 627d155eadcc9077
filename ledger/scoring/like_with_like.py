"""What keeps the predictions of one task and output type from being ranked together: scenarios and quantile levels."""

from collections.abc import Mapping

import msgspec
import polars as pl
from msgspec.structs import replace

from ledger.asof import ADMITTED
from ledger.core import View
from ledger.errors import listing
from ledger.projections import label_column
from ledger.records import END_OF_TIME, Prediction, Task
from ledger.scoring.metrics import QUANTILES
from ledger.scoring.pairs import STATUS

# A forecast's quantile levels, where its task has several sets of them. The set that most models use sorts first.
LEVELS = "_levels"
_KIND = ("task", "output_type")


def scenario_columns(view: View, tasks: Mapping[str, Task]) -> list[str]:
    """The columns that name a scenario: those that a task declares, and any whose name says so."""
    declared = {name for task in tasks.values() for name in task.scenario_fields}
    declared = {label_column(Prediction, field, name) for name in declared for field in ("case", "dims")}
    return [name for name in view.layout("prediction").columns if name in declared or name.startswith("scenario")]


def without_unused_levels(
    view: View, scored: pl.DataFrame, tasks: Mapping[str, Task], notes: list[str]
) -> dict[str, Task]:
    """The tasks whose required levels no forecast in the view gives, as if they required none.

    That is a hub whose files were thinned, or whose rules were written for other rounds.
    """
    lacking = scored["task"].filter(scored[STATUS] == "missing_levels").unique()
    if not lacking.is_empty():
        lacking = lacking.filter(~lacking.is_in(scored["task"].filter(scored["_wis"].is_not_null()).unique().implode()))
    unused = {}
    for name in lacking.sort():
        if levels_given_since(view, tasks[name]) == END_OF_TIME:
            unused[name] = replace(tasks[name], quantile_levels=())
            notes.append(f"No forecast gives all the levels that {name} requires, so each is scored on its own levels")
    return unused


def levels_given_since(view: View, task: Task) -> int:
    """When a forecast first gave all the levels that the task requires, or END_OF_TIME."""
    given = view.timeline("prediction").arrivals(["_ids", ADMITTED], {"task": [task.task], "output_type": ["quantile"]})
    firsts = given.drop_nulls("_ids").group_by("_ids").agg(pl.col(ADMITTED).min())
    required = {round(level, 9) for level in task.quantile_levels}
    return min((time for ids, time in firsts.iter_rows() if required <= set(_levels_in(ids))), default=END_OF_TIME)


def _levels_in(ids: str) -> list[float]:
    return sorted(round(float(level), 9) for level in msgspec.json.decode(ids))


def with_levels(
    frame: pl.DataFrame, present: pl.DataFrame, tasks: Mapping[str, Task], notes: list[str]
) -> pl.DataFrame:
    """`frame` with LEVELS. `present` has its tasks and output types. A task's required levels are one set for all."""
    declared = [name for name, task in tasks.items() if task.quantile_levels]
    is_free = pl.col("output_type").is_in(QUANTILES) & ~(
        pl.col("task").is_in(declared) & (pl.col("output_type") == "quantile")
    )
    alike = frame.with_columns(pl.lit(None, pl.String).alias(LEVELS))
    if not present.select(is_free.any()).item():
        return alike
    given = frame.select(*_KIND, "model", "_ids").filter(is_free).drop_nulls("_ids")
    # Neighbours are mostly alike, and comparing them is cheaper than hashing each one's ids.
    texts = given["_ids"].rle().struct.field("value").unique()
    names = {text: ",".join(f"{level:.9g}" for level in _levels_in(text)) for text in texts}
    if len(set(names.values())) < 2:
        return alike
    named = pl.col("_ids").replace_strict(names, default=None, return_dtype=pl.String)
    used = given.group_by(*_KIND, "model", named.alias(LEVELS)).len().filter(pl.col(LEVELS).n_unique().over(_KIND) > 1)
    if used.is_empty():
        return alike
    notes.append(
        "Forecasts give different quantile levels, so each set of levels is "
        f"ranked apart: {listing(used['task'].unique().sort().to_list())}"
    )
    sets = used.group_by(LEVELS).agg(models=pl.len(), size=pl.col(LEVELS).first().str.count_matches(","))
    order = pl.Enum(sets.sort("models", "size", LEVELS, descending=[True, True, False])[LEVELS])
    # A failure or an abstention has no levels, and counts with most of its model's forecasts.
    usual = used.sort("len", LEVELS).unique([*_KIND, "model"], keep="last").select(*_KIND, "model", _usual=LEVELS)
    frame = frame.join(usual, [*_KIND, "model"], "left", maintain_order="left")
    levels = pl.when(pl.col("_usual").is_not_null()).then(pl.coalesce(named, "_usual"))
    return frame.with_columns(levels.cast(order).alias(LEVELS)).drop("_usual")
