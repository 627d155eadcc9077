"""`behaviour`: each model's history, as it could be known at one decision or at many."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from msgspec import Meta, Struct

from ledger.asof import Integers, check_fields, conditions_of, meeting
from ledger.behaviour.decisions import DECISION, Decisions, regular_times
from ledger.behaviour.evidence import Evidence
from ledger.behaviour.frame_answer import FrameAnswer
from ledger.behaviour.history import History
from ledger.behaviour.options import HistoryOptions
from ledger.behaviour.spans import FROM, STEP
from ledger.behaviour.windows import Windows, computed, reported, why_no_windows
from ledger.core import Answer, View
from ledger.options import about, takes
from ledger.projections import Row
from ledger.scoring import disclaimer_notes


class Behaviour(Struct, frozen=True, kw_only=True):
    """One series' figures at one decision. `group` has its other fields, and the decision's own columns."""

    as_of: str | None
    model: str | None
    task: str | None
    metric: str | None
    horizon: str | None
    group: dict[str, Any]
    provider: str | None
    status: Literal["active", "cold_start", "retired"]
    # `n_missing` of the `n_windows` have no value.
    n_windows: int
    n_missing: int
    latest: float | None
    mean: float | None
    change: float | None
    # The windows before the latest, newest first.
    lags: tuple[float | None, ...]
    latest_end: str | None
    age_days: float | None
    peer_change: float | None
    n_peers: int
    baseline: float | None = None
    reversion: float | None = None
    n_fitted: int | None = None
    # For computed windows: what has become of the series' predictions.
    scored: int | None = None
    pending: int | None = None
    outcome_missing: int | None = None
    outcome_withdrawn: int | None = None
    abstained: int | None = None
    failed: int | None = None
    hindsight: int | None = None
    unscorable: int | None = None
    late: int | None = None
    missing_levels: int | None = None
    disclaimer: str | None = None


_FIELDS = Behaviour.__struct_fields__
_ALWAYS = _FIELDS[_FIELDS.index("provider") : _FIELDS.index("baseline")]


def _struct(lags: Sequence[str], row: Row) -> Behaviour:
    earlier = tuple(map(row.pop, lags))
    group = {name: row.pop(name) for name in list(row) if name not in _FIELDS}
    return Behaviour(group=group, lags=earlier, **row)


class BehaviourOptions(HistoryOptions, frozen=True, kw_only=True):
    lags: Annotated[int, Meta(ge=0, le=1000), about("How many windows to show before the latest.")] = 2
    baseline: Annotated[bool, about("Add a forecast of the next window, by pooled mean reversion.")] = False


@takes(BehaviourOptions)
def behaviour(view: View, options: BehaviourOptions) -> Answer[Behaviour]:
    """Summarise the windows of each model, task, metric and horizon, at the view's time or at many decisions.

    A table of many decisions is a training table, so it leaves out handoff snapshots that are reserved for
    evaluation, and those that are not approved for the `experiment`.
    """
    run = Run(view, options, options.lags)
    frame = run.rows(baseline=options.baseline)
    keys, lag_names = run.history.keys[:-1], run.history.lags
    measures = [name for field in _ALWAYS for name in (lag_names if field == "lags" else [field])]
    measures += [name for name in _FIELDS if name in frame.columns and name not in (*measures, *keys, "as_of")]
    columns = [frame[name] for name in ("as_of", *keys, *measures)]
    if run.decisions:
        own = run.decisions.own_columns(run.history.keys, taken={*_FIELDS, *lag_names})
        columns = [*(column.gather(frame[DECISION]) for column in own), *columns]
    return FrameAnswer(pl.DataFrame(columns), view.receipt, run.notes(frame), partial(_struct, lag_names))


class Run:
    """One request: its decisions, the evidence that counts, and the history made of it."""

    def __init__(self, view: View, options: HistoryOptions, lags: int) -> None:
        options.check_combination()
        self._view, self._options, self._where = view, options, conditions_of(options.where)
        # These conditions choose constituents. Those on a model only choose rows, so that it keeps its peers.
        columns = set(view.layout("prediction" if options.window else "window").columns)
        columns -= {"model", "provider", "metric"} if options.window else {"model", "provider"}
        self._before_summing = {name: wanted for name, wanted in self._where.items() if name in columns}
        self.decisions: Decisions | None = None
        if options.decisions is not None:
            self.decisions = Decisions(options.decisions, view, options, options.table_options)
            self.times = np.unique(self.decisions.times)
        elif options.every:
            types = ("prediction", "outcome", "oracle") if options.window else ("window", "prediction")
            self.times = regular_times(view, options.every, options.start, types)
        else:
            self.times = np.array([view.horizon.as_of])
        self._evidence = self.evidence_in(view)
        self.history = History(self._evidence, self.times, self.windows(self._evidence, self.times), lags)

    def evidence_in(self, view: View) -> Evidence:
        return Evidence(view, self._options, training=bool(self.decisions or self._options.every))

    def windows(self, evidence: Evidence, times: Integers) -> Windows:
        source = computed if self._options.window else reported
        found = source(evidence, times, self._before_summing, self._options)
        # A user's field is kept apart from a figure of the same name.
        taken = {*_FIELDS, *(name for name in found.scope if name.startswith("lag_"))}
        names = {name: f"dims.{name}" for name in found.scope[3:] if name in taken}
        scope = [names.get(name, name) for name in found.scope]
        return found._replace(series=found.series.rename(names), scope=scope)

    def rows(self, *, baseline: bool) -> pl.DataFrame:
        history = self.history
        if self.decisions:
            rows = history.at_decisions(self.decisions.times, self.decisions.keys(history.keys))
        else:
            rows = history.at_every_step()
        rows = self._with_disclaimers(history.described(rows, baseline=baseline))
        columns = [name for name in rows.columns if not name.startswith("_")]
        check_fields(self._where, [*columns, *self._before_summing], "behaviour")
        on_rows = {name: wanted for name, wanted in self._where.items() if name in columns}
        if metrics := self._options.metric:
            rows = rows.filter(pl.col("metric").is_in(metrics) | pl.col("metric").is_null())
        rows = rows.filter(True, *meeting(on_rows, rows.schema))
        if self.decisions:
            asked = history.decisions(self.decisions.times, self.decisions.keys(history.keys))
            if (lost := asked.join(rows, DECISION, "anti", maintain_order="left")).height:
                blank = self._with_disclaimers(history.described(history.without_series(lost), baseline=baseline))
                rows = pl.concat([rows, blank], how="diagonal_relaxed").sort(DECISION, maintain_order=True)
        return rows

    def _with_disclaimers(self, rows: pl.DataFrame) -> pl.DataFrame:
        tasks = self._evidence.tasks(self.times).drop_nulls("disclaimer")
        if not tasks.height:
            return rows
        # A disclaimer stays even if a later version of its task drops it.
        said = tasks.sort(FROM, "provider").unique("task", keep="first").select("task", "disclaimer", _said=FROM)
        rows = rows.join(said, "task", "left", maintain_order="left")
        return rows.with_columns(disclaimer=pl.when(pl.col("_said") <= pl.col(STEP)).then("disclaimer"))

    def notes(self, rows: pl.DataFrame) -> list[str]:
        notes = [*self._evidence.notes, *disclaimer_notes(self._view, rows["task"].drop_nulls().unique())]
        if not rows["n_windows"].sum():
            notes += why_no_windows(self._view, self.times, computed=bool(self._options.window))
            # Models with no windows still have rows. With no rows at all, every read names the nearest values.
            notes += self._view.unmatched(self._options.where) if rows.height else ()
        if "pending" in rows.columns and rows["pending"].sum() and not self._options.partial:
            notes.append("A window waits until none of its outcomes is pending. --partial counts it before that")
        return notes
