"""`inventory`: how many versions there are, and how much evidence the eligible ones hold."""

from typing import Annotated, Any

import polars as pl
from msgspec import Struct

from ledger.asof import IS_LAST, STANDS, WEAK, conditions_of, nearest_notes
from ledger.behaviour.all_versions import all_versions, check_columns, chosen, hindsight
from ledger.behaviour.evidence import Evidence
from ledger.behaviour.options import EvidenceOptions
from ledger.behaviour.records import HANDOFF_TYPES
from ledger.core import Answer, View
from ledger.options import Names, about, takes
from ledger.records import DAY, Model
from ledger.scoring import DESCRIPTIONS, Ancestry, disclaimer_notes, microseconds


class Stock(Struct, frozen=True):
    """One group's row of an inventory. `rows` counts all its versions, and the other figures only eligible ones."""

    group: dict[str, Any]
    rows: int
    eligible_rows: int
    models: int
    lineages: int
    calendar_days: int
    lineage_days: int
    tasks: int
    task_coverage: str | None
    outcome_cases: int


class InventoryOptions(EvidenceOptions, frozen=True, kw_only=True):
    by: Annotated[Names, about("Also count by these fields, such as type.", "FIELD,…")] = ()


@takes(InventoryOptions)
def inventory(view: View, options: InventoryOptions) -> Answer[Stock]:
    """Count the evidence by basis and origin, and by the fields in `by`. The last row is for all of it.

    A version is eligible if it is current, its clock is trusted, and it is neither leaked nor hindsight.
    """
    fields, conditions = list(dict.fromkeys(("basis", "origin", *options.by))), conditions_of(options.where)
    check_columns(view, [*fields, *conditions])
    evidence = Evidence(view, options)
    versions = chosen(all_versions(view, ["model", "task", "_case", "end", "state", *fields, *conditions]), conditions)
    tasks = versions["task"].drop_nulls().n_unique()
    versions = versions.filter(~pl.col("type").is_in(DESCRIPTIONS))
    eligible = pl.col("position").is_in(_eligible(evidence, set(versions["type"].unique())).implode())
    ancestry = Ancestry(view.state(Model))
    lineages = {model: ancestry.lineage(model) for model in versions["model"].drop_nulls().unique()}
    of_a_model = eligible & pl.col("type").is_in(["prediction", "window"])
    is_outcome = pl.col("type").is_in(["outcome", "oracle"])
    marked = versions.select(
        *fields,
        _eligible=eligible,
        _model=pl.when(of_a_model).then("model"),
        _task=pl.when(of_a_model).then("task"),
        _day=pl.when(of_a_model).then(pl.coalesce(microseconds(versions["end"]), "_available") // DAY),
        _outcome=pl.when(eligible, pl.col("state") != "missing", is_outcome).then(pl.struct("task", "_case")),
    ).with_columns(_lineage=pl.col("_model").replace_strict(lineages, default=None, return_dtype=pl.String))
    figures = {
        "rows": pl.len(),
        "eligible_rows": pl.col("_eligible").sum(),
        "models": _distinct("_model"),
        "lineages": _distinct("_lineage"),
        "calendar_days": _distinct("_day"),
        "lineage_days": pl.struct("_lineage", "_day").filter(pl.col("_lineage").is_not_null()).n_unique(),
        "tasks": _distinct("_task"),
        "outcome_cases": _distinct("_outcome"),
    }
    groups = marked.group_by(pl.struct(fields).alias("group")).agg(**figures).sort("group", nulls_last=True).to_dicts()
    total = marked.select(**figures).row(0, named=True) | {"group": dict.fromkeys(fields, "all")}
    stock = [Stock(**row, task_coverage=f"{row['tasks']}/{tasks}" if tasks else None) for row in (*groups, total)]
    # The last row is always there, so the answer never counts as empty.
    nearest = () if groups else nearest_notes(conditions, lambda field: set(all_versions(view, [field])[field]))
    return Answer(stock, view.receipt, [*evidence.notes, *disclaimer_notes(view), *nearest])


def eligible_positions(view: View) -> set[int]:
    """The positions of the versions that `inventory` counts as eligible."""
    types = {*HANDOFF_TYPES, "oracle"}.intersection(view.types()).difference(DESCRIPTIONS)
    return set(_eligible(Evidence(view, EvidenceOptions()), types))


def _distinct(column: str) -> pl.Expr:
    return pl.col(column).drop_nulls().n_unique()


def _eligible(evidence: Evidence, types: set[str]) -> pl.Series:
    current = IS_LAST & STANDS & ~pl.col(WEAK)
    found = [evidence.versions(type, []).filter(current)["position"] for type in sorted(types)]
    positions = pl.concat([pl.Series(dtype=pl.Int64), *found])
    return positions.filter(~positions.is_in(hindsight(evidence.view)["position"].implode()))
