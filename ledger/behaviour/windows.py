"""The windows of each series, from when to when: as reported, or as computed from predictions and outcomes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
import polars as pl

from ledger.asof import Conditions, Integers, check_fields
from ledger.behaviour.decisions import period_of
from ledger.behaviour.evidence import Evidence
from ledger.behaviour.options import HistoryOptions
from ledger.behaviour.pairs import GRADED_BY, IS_ORDINAL, pair_spans, scored_spans
from ledger.behaviour.spans import COUNT, FROM, TO, numbered, ranked, totals
from ledger.core import View
from ledger.errors import BadUsage, Refused, suggestion
from ledger.options import spelled
from ledger.records import END_OF_TIME, record_time, shortest
from ledger.scoring import (
    IS_LATE,
    LEVELS,
    METRICS,
    NOT_SCORED,
    STATUS,
    as_claimed,
    microseconds,
    scenario_columns,
    tasks_of,
    unscorable_unless,
    with_unknown_deadlines,
)

_NEEDS_A_CLOCK = "A record with no `available_at` is available only from when it was recorded"
# The column of each pair's scores that a metric is the mean of.
PAIR_SCORE = {name: f"_{name}" for name in METRICS if not name.endswith("_error")}
PAIR_SCORE |= {"mae": "_absolute_error", "mse": "_squared_error", "rmse": "_squared_error"}
COUNTS = ("scored", *NOT_SCORED, "late", "missing_levels")
SERIES = "_series"  # A series' number.
END = "_end"  # A window's end, in microseconds.
_USUAL_METRIC = {
    **dict.fromkeys(("point", "mean", "median"), "mae"),
    **dict.fromkeys(("quantile", "interval"), "wis"),
    **dict.fromkeys(("probability", "pmf"), "brier"),
    **dict.fromkeys(("sample", "members"), "crps"),
    "cdf": "rps",
    "label": "accuracy",
}


class Windows(NamedTuple):
    """The windows of every series, over all the decisions."""

    # A row for each SERIES, in order, with `model`, `provider` and the columns of `scope`.
    series: pl.DataFrame
    # What makes two models' series comparable.
    scope: list[str]
    # Spans with SERIES, RANK (by series and then by end), END and `value`.
    spans: pl.DataFrame
    # When each series is known of. For computed windows, with the COUNTS of its predictions.
    presence: pl.DataFrame
    # For computed windows: spans with SERIES, END, the prediction's `position`, GRADED_BY and COUNTS as flags.
    pairs: pl.DataFrame = pl.DataFrame()


def _with_horizon(frame: pl.DataFrame, labels: Sequence[str]) -> tuple[pl.DataFrame, list[str]]:
    if "horizon" not in frame.columns:
        frame = frame.with_columns(horizon=pl.lit(None, pl.String))
    return frame, list(dict.fromkeys(("task", "metric", "horizon", *labels)))


def reported(evidence: Evidence, times: Integers, where: Conditions, options: HistoryOptions) -> Windows:
    if options.metric and "window" in evidence.view.types():
        known = as_claimed(evidence.view).timeline("window").arrivals(["metric"])["metric"].unique().sort().to_list()
        if unknown := [metric for metric in options.metric if metric not in known]:
            raise BadUsage(f"{spelled('metric')}: no window reports {unknown[0]!r}. {suggestion(unknown[0], known)}")
    keys = evidence.view.layout("window").key_columns
    dims = [name for name in keys if name not in ("model", "task", "metric", "start", "end")]
    columns = ["model", "provider", "task", "metric", *dims, "start", "end", "value"]
    spans = evidence.spans("window", times, columns, where)
    # A field that only later windows have is later knowledge too.
    spans, scope = _with_horizon(spans, [name for name in dims if spans[name].count()])
    spans, series = numbered(spans, ["model", *scope, "provider"], SERIES)
    start, end = microseconds(spans["start"]), microseconds(spans["end"])
    spans = spans.select(SERIES, "_fact", "value", FROM, TO, end.alias(END), _start=start)
    presence = totals(spans, SERIES).drop(COUNT)
    return Windows(series, scope, ranked(spans, [SERIES, END, "_start", "_fact"]), presence)


def computed(evidence: Evidence, times: Integers, where: Conditions, options: HistoryOptions) -> Windows:
    """A window for each period that predictions target. Periods run on from 1970-01-01 in UTC."""
    period = period_of(str(options.window), "window")
    if unknown := next((metric for metric in options.metric if metric not in PAIR_SCORE), None):
        raise BadUsage(f"{spelled('metric')}: {unknown!r} cannot be computed. {suggestion(unknown, list(PAIR_SCORE))}")
    layout = evidence.view.layout("prediction")
    check_fields(options.by, layout.key_columns if layout.shapes else (), "the key of a prediction")
    labels = [name for name in (*options.by, "output_type") if name not in ("model", "task")]
    apart = [name for name in ("horizon", "unit") if name in layout.key_columns]
    tasks = tasks_of(evidence.view)
    scenarios = [name for name in scenario_columns(evidence.view, tasks) if name not in labels]
    pairs = pair_spans(evidence, times, [*labels, *apart, *scenarios, "target_at"], where, options)
    pairs = scored_spans(evidence, times, pairs)
    labels += [name for name in scenarios if pairs[name].count()]
    if pairs[LEVELS].count():
        pairs, labels = pairs.with_columns(levels=LEVELS), [*labels, "levels"]
    if "metric" in labels:
        pairs = pairs.rename({"metric": "by.metric"})
        labels[labels.index("metric")] = "by.metric"
    if "unit" in apart and "unit" not in labels:
        # A whole item and its segments are never pooled. Elsewhere, `unit` is a field like any other.
        pairs = pairs.with_columns(unit=pl.when(pl.col("output_type") == "label").then("unit"))
        labels += ["unit"] if pairs["unit"].count() else []
    target = pl.coalesce(microseconds(pairs["target_at"]), _case_times(pairs["_case"]), "_available")
    end = (target // period + 1) * period - 1
    pairs = _by_metric(pairs.drop("_ids", "_values").with_columns(end.alias(END)), options.metric)
    pairs, scope = _with_horizon(pairs, labels)
    pairs, series = numbered(pairs, ["model", *scope, "provider"], SERIES)
    flags = {name: pl.col(STATUS) == name for name in COUNTS} | {"late": IS_LATE}
    flags["_no_evidence"] = pl.col(STATUS).is_in(["pending", "hindsight", "late"])
    pairs = pairs.select(SERIES, END, "_score", FROM, TO, "position", GRADED_BY, **flags)
    pairs, windows = numbered(pairs, [SERIES, END], "_window")
    sums = totals(pairs, "_window", ["_score", *flags]).join(windows, "_window")
    mean = pl.when(pl.col("scored") > 0).then(pl.col("_score") / pl.col("scored"))
    is_root = (series["metric"] == "rmse").gather(sums[SERIES])
    spans = sums.with_columns(
        pl.max_horizontal(FROM, pl.Series(times.searchsorted(sums[END].to_numpy()))),
        value=pl.when(is_root).then(mean.sqrt()).otherwise(mean),
    ).filter(
        pl.col(FROM) < pl.col(TO).clip(upper_bound=len(times)),
        pl.col(COUNT) > pl.col("_no_evidence"),
        options.partial | (pl.col("pending") == 0),
    )
    presence = totals(pairs, SERIES, COUNTS).drop(COUNT)
    is_unknown = series["task"].is_in(with_unknown_deadlines(tasks)).gather(presence[SERIES])
    presence = presence.with_columns(late=pl.when(~is_unknown).then("late"))
    return Windows(series, scope, ranked(spans, [SERIES, END]), presence, pairs)


def _by_metric(pairs: pl.DataFrame, metrics: Sequence[str]) -> pl.DataFrame:
    """A row for each pair and `metric`, with its `_score`."""
    usual = pl.col("output_type").replace_strict(_USUAL_METRIC, return_dtype=pl.String)
    usual = pl.when(IS_ORDINAL, output_type="pmf").then(pl.lit("rps")).otherwise(usual)
    parts = [
        pairs.filter(bool(metrics) | (usual == metric)).with_columns(metric=pl.lit(metric), _score=PAIR_SCORE[metric])
        for metric in metrics or dict.fromkeys(_USUAL_METRIC.values())
    ]
    return unscorable_unless(pl.concat(parts), pl.col("_score").is_not_null())


def _case_times(cases: pl.Series) -> pl.Series:
    """The latest date or time among each case's fields."""
    times: dict[str, int] = {}
    for case in cases.unique():
        for value in msgspec.json.decode(case).values():
            if value[4:5] == "-":
                with suppress(Refused):
                    time = record_time(value)
                    times[case] = max(time, times.get(case, time))
    return cases.replace_strict(times, default=None, return_dtype=pl.Int64)


def window_arrivals(view: View, where: Conditions) -> tuple[pl.DataFrame, list[str]]:
    """The current windows in order of their `_end`, and the fields that with the model name a series.

    `_arrived` is when a window could first be known. Its `_arrival` is `arrived late` if a newer one of its series
    could be known before that, and otherwise `revised` or `on time`.
    """
    timeline = view.timeline("window")
    fields = [name for name in (*timeline.layout.key_columns, "provider") if name not in ("model", "start", "end")]
    arrivals = timeline.history(["_fact", "_admitted"], timeline.layout.on_key(where))
    arrivals = arrivals.group_by("_fact").agg(_arrived=pl.col("_admitted").min(), _versions=pl.len())
    frame = timeline.current(["_fact", "id", "model", "end", "value", *fields], where).join(arrivals, "_fact")
    frame = frame.with_columns(_end=microseconds(frame["end"])).sort("_end", "_fact")
    overtaken = pl.col("_arrived") > pl.col("_arrived").cum_min(reverse=True).over("model", *fields)
    arrival = pl.when(overtaken).then(pl.lit("arrived late")).when(pl.col("_versions") > 1).then(pl.lit("revised"))
    return frame.with_columns(_arrival=arrival.otherwise(pl.lit("on time"))), fields


def why_no_windows(view: View, times: Integers, *, computed: bool) -> Iterator[str]:
    """Notes on why a table has no windows."""
    source, last = "prediction" if computed else "window", int(times[-1]) if len(times) else view.horizon.as_of
    moment = None if last == END_OF_TIME else shortest(last)
    types = view.at(moment).types()
    if source in types:
        return
    if moment:
        yield f"No {source} is available by {moment}. {_NEEDS_A_CLOCK}"
    elif computed:
        yield "This ledger has no predictions to compute windows from. To see reported ones, leave out --window"
    if not computed and "prediction" in types:
        yield "There are no reported windows. To compute them from predictions, give --window 7d"
