"""Each prediction with its outcome, and the span of decision times in which that pair holds, by scoring's rules."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter

import polars as pl
from msgspec.structs import replace

from ledger.asof import STANDS, Conditions, Integers, meeting
from ledger.behaviour.evidence import Evidence
from ledger.behaviour.options import HistoryOptions
from ledger.behaviour.spans import (
    COUNT,
    FOREVER,
    FROM,
    TO,
    first_by,
    merged,
    numbered,
    overlap,
    totals,
    while_current,
    within,
    without,
)
from ledger.behaviour.timeliness import counted_spans
from ledger.core import View
from ledger.records import END_OF_TIME, Task
from ledger.scoring import (
    CASE,
    CLOCKS,
    IS_ORACLE,
    IS_UNTYPED,
    LEVELS,
    OBSERVED_LABEL,
    PART,
    PREDICTION,
    QUESTION,
    REPORT,
    TRUTH,
    WHOLE,
    Graders,
    Rules,
    answering,
    as_shares,
    candidates,
    levels_given_since,
    loaded_for,
    preferred_providers,
    tasks_of,
    type_of_failure,
    with_levels,
    with_metrics,
    with_status,
    with_wholes,
)

GRADED_BY = "_graded_by"  # The position of a pair's outcome.
IS_ORDINAL = "_is_ordinal"  # Whether its task orders its categories.
_LABELS = pl.col("_labels").str.json_decode(pl.List(pl.String))
_HAS_LABELS = _LABELS.list.len() > 0


def pair_spans(
    evidence: Evidence, times: Integers, columns: Sequence[str], where: Conditions, options: HistoryOptions
) -> pl.DataFrame:
    """Predictions with the vintage of their outcome, in the columns that `scoring.metrics` takes."""
    versions = evidence.versions(
        "prediction", [*columns, *PREDICTION, *CLOCKS, "_values"], loaded_for(where), leaked=True
    )
    series, oracle = evidence.versions("outcome", REPORT), evidence.versions("oracle", [*REPORT, *QUESTION])
    reported = pl.concat([series["position"], oracle["position"]])
    predictions = counted_spans(evidence, times, versions, reported, options.eligible)
    predictions = _typed(overlap(predictions, _task_spans(evidence, times), ["task"]))
    predictions = predictions.filter(True, *meeting(where, predictions.schema))
    asked = predictions.select(QUESTION if oracle.height else CASE).unique()
    providers, outcomes = preferred_providers(evidence.view, options.outcome_provider), []
    for view, first, stop in _runs_of(evidence, times, "scale", "part_field"):
        graders = Graders(view, providers)
        spans = (while_current(each, times).filter(graders.theirs) for each in (series, oracle))
        by_series, by_oracle = (_as_shares(view, within(each, pl.lit(first), pl.lit(stop))) for each in spans)
        outcomes.append(_outcome_spans(graders, asked, by_series, by_oracle.filter(STANDS)))
    pairs = overlap(predictions, pl.concat(outcomes), asked.columns)
    if (pairs["output_type"] == "label").any():
        # A reference outside the task's labels grades nothing.
        reference = pl.when(_LABELS.list.contains(TRUTH)).then(TRUTH)
        label = pl.when(_HAS_LABELS, output_type="label").then(reference).otherwise(OBSERVED_LABEL)
        pairs = pairs.with_columns(label.alias(OBSERVED_LABEL))
    return with_status(pairs)


def scored_spans(evidence: Evidence, times: Integers, pairs: pl.DataFrame) -> pl.DataFrame:
    """`pairs` with their metrics, LEVELS and IS_ORDINAL, by what the tasks declared at each decision."""
    parts = []
    for tasks, first, stop in _scoring_rules(evidence, times):
        part = with_metrics(within(pairs, pl.lit(first), pl.lit(stop)), how=Rules(tasks))
        is_ordinal = pl.col("task").is_in([name for name, task in tasks.items() if task.categories])
        parts += _by_levels(part.with_columns(is_ordinal.alias(IS_ORDINAL)), tasks)
    return pl.concat(parts, how="diagonal")


def _by_levels(pairs: pl.DataFrame, tasks: dict[str, Task]) -> list[pl.DataFrame]:
    """`pairs` with LEVELS, which depend on the other forecasts. So they are cut wherever those change what they say."""

    def named(spans: pl.DataFrame) -> pl.DataFrame:
        present = spans.select(kind).unique()
        return with_levels(spans, present, tasks, notes=[]).with_columns(pl.col(LEVELS).cast(pl.String))

    kind, entrant = ["task", "output_type"], ["task", "output_type", "model"]
    ever = named(pairs)
    apart = ever.drop_nulls(LEVELS).drop(LEVELS)
    if apart.is_empty():
        return [ever]
    given = apart.drop_nulls("_ids")
    # A failure counts with most of its model's forecasts.
    of_failing = given.join(apart.filter(pl.col("_ids").is_null()), entrant, "semi")
    changing = of_failing.filter(pl.col("_ids").n_unique().over(entrant) > 1)
    cuts = {*_edges(apart, kind), *_edges(given, [*kind, "_ids"]), *_edges(of_failing, [*entrant, "_ids"])}
    cuts.update(changing[FROM], changing[TO])
    runs = (within(apart, pl.lit(first), pl.lit(stop)) for first, stop in pairwise(sorted(cuts)))
    return [ever.filter(pl.col(LEVELS).is_null()), *map(named, runs)]


def _edges(spans: pl.DataFrame, on: list[str]) -> pl.Series:
    """The steps at which some key starts or ceases to have a span."""
    ends = merged(spans, on).unpivot([FROM, TO], index=on, value_name="_step")
    return ends.unique([*on, "_step"], keep="none")["_step"]


def _scoring_rules(evidence: Evidence, times: Integers) -> Iterator[tuple[dict[str, Task], int, int]]:
    """The tasks, for each run of steps. As in `score`, levels are required only once some forecast gives them all."""
    for view, first, stop in _runs_of(evidence, times, "quantile_levels", "categories"):
        tasks = tasks_of(view)
        given = {name: levels_given_since(evidence.view, task) for name, task in tasks.items() if task.quantile_levels}
        starts = {name: int(times.searchsorted(at)) if at < END_OF_TIME else FOREVER for name, at in given.items()}
        for since, until in pairwise(sorted({first, stop, *(at for at in starts.values() if first < at < stop)})):
            unused = {name: replace(tasks[name], quantile_levels=()) for name, at in starts.items() if at > since}
            yield tasks | unused, since, until


def _runs_of(evidence: Evidence, times: Integers, *fields: str) -> list[tuple[View, int, int]]:
    """Each run of steps over which the tasks keep these fields, with a view that declares those."""
    views: dict[int, View] = {}
    last, declared = None, attrgetter(*fields)
    for step in evidence.task_steps(times):
        view = evidence.view_at(times[step])
        now = [(task.task, task.provider, declared(task)) for task in view.declarations(Task) if any(declared(task))]
        if now != last:
            views[step], last = view, now
    views = views or {0: evidence.view}
    return list(zip(views.values(), views, [*list(views)[1:], FOREVER], strict=True))


def _task_spans(evidence: Evidence, times: Integers) -> pl.DataFrame:
    """The labels that each task declares. Where providers differ, one that is prospective prevails."""
    tasks = evidence.tasks(times)
    tasks = first_by(tasks.with_columns(_lenient=~pl.col("prospective")), ["_lenient", "provider"], ["task"])
    return tasks.select("task", FROM, TO, _labels="labels")


def _typed(spans: pl.DataFrame) -> pl.DataFrame:
    if not spans.select(IS_UNTYPED.any()).item():
        return spans
    entrant = ["model", "task"]
    only = _by_count(merged(spans.filter(state="ok"), [*entrant, "output_type"]), entrant, pl.col(COUNT) == 1)
    typed = overlap(spans.filter(IS_UNTYPED), only.select(*entrant, FROM, TO, _only="output_type"), entrant)
    typed = typed.with_columns(output_type=type_of_failure(pl.col("_only"), _HAS_LABELS)).drop("_only")
    return pl.concat([spans.filter(~IS_UNTYPED), typed])


def _by_count(spans: pl.DataFrame, on: Sequence[str], test: pl.Expr) -> pl.DataFrame:
    """The parts of `spans` during which the COUNT of their key's spans passes a test."""
    keyed, _ = numbered(spans, on, "_key")
    return without(keyed, totals(keyed, "_key").filter(~test), ["_key"])


def _outcome_spans(graders: Graders, asked: pl.DataFrame, series: pl.DataFrame, oracle: pl.DataFrame) -> pl.DataFrame:
    """The outcome that grades each question, from when to when."""
    key, spans = asked.columns, candidates(asked, series, oracle)
    # The time series has one fact for each question and provider. Oracle output can have several.
    rival = pl.lit(0)
    if oracle.height:
        named = answering(merged(oracle, ["task", "provider", "output_type"]), asked, ["task"])
        answers = spans.filter(IS_ORACLE)
        if answers.select(*key, "provider", "_fact").unique().drop("_fact").is_duplicated().any():
            rival = pl.col("_fact").rank("dense").over(*key, "provider")
        unnamed = without(spans.filter(~pl.col(IS_ORACLE)), merged(named, graders.scope), graders.scope)
        spans = pl.concat([unnamed, answers])
    if graders.may_conflict(spans):
        graders.refuse(_by_count(merged(spans.filter(STANDS), [*key, "provider"]), key, pl.col(COUNT) > 1))
    spans = first_by(graders.with_preference(spans).with_columns(_fact=rival), graders.PRECEDENCE, key)
    return spans.select(*key, FROM, TO, *graders.observations(spans), pl.col("position").alias(GRADED_BY))


def _as_shares(view: View, spans: pl.DataFrame) -> pl.DataFrame:
    spans = with_wholes(view, spans)
    if not spans[WHOLE].count():
        return spans.drop(WHOLE)
    parts, wholes = numbered(spans.drop_nulls(WHOLE).filter(STANDS).with_columns(**PART), [WHOLE], "_key")
    sums = totals(parts, "_key", list(PART)).join(wholes, "_key").drop("_key", COUNT)
    return as_shares(view, overlap(spans, sums, [WHOLE]))
