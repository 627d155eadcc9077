"""Pairs of models on the cases that both forecast, with intervals from blocks of whole rounds."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ledger.core import Answer, View
from ledger.errors import counted
from ledger.options import takes
from ledger.scoring.disclaimers import disclaimer_notes
from ledger.scoring.options import ForecastCompareOptions
from ledger.scoring.scored import HIGHER_IS_BETTER, SHOWN, Contest, Scored, check_baseline
from ledger.scoring.standings import TOO_FEW_ROUNDS, forecast_contests, rounds_of, scored_by_round
from ledger.stats import FEWEST_ROUNDS, Paired, holm, paired_by_round


class ForecastContrast(Struct, frozen=True, kw_only=True):
    """The model's mean score minus, and over, that of the reference, on `n` shared cases in `rounds` rounds."""

    model: str
    model_ref: str
    group: dict[str, Any]
    task: str
    output_type: str
    metric: str
    delta: float | None
    lower: float | None
    upper: float | None
    ratio: float | None
    ratio_lower: float | None
    ratio_upper: float | None
    n: int
    rounds: int
    p_raw: float | None
    p_holm: float | None = None
    family_size: int = 0
    flags: str | None
    value: float | None
    value_ref: float | None
    # The number of neighbouring rounds that are resampled together.
    block: int | None
    higher_is_better: bool
    # Where several providers deliver one model, that of the reference.
    provider_ref: str | None
    levels: str | None


@takes(ForecastCompareOptions)
def compare_forecasts(view: View, options: ForecastCompareOptions) -> Answer[ForecastContrast]:
    """Contrast `models` with `ref`, or all pairs, by each task's primary score. Holm's family is the whole answer."""
    found = scored_by_round(view, options, options.ref)
    for option, named in (("ref", [options.ref]), ("model", options.models)):
        for model in named:
            if model is not None and model not in found.entries["model"]:
                check_baseline(view, model, option)
                found.notes.append(f"{model} has no prediction among these")
    names, rows = found.described(ForecastContrast.__struct_fields__), []
    for contest in forecast_contests(view, found):
        rounds = rounds_of(found, contest)
        for ours, theirs in _pairs(found, contest, options):
            paired = paired_by_round(contest.scores[ours], contest.scores[theirs], rounds)
            rows.append(_contrast(names[contest.entries[ours]], names[contest.entries[theirs]], contest.metric, paired))

    tested = [row.p_raw for row in rows if row.p_raw is not None]
    adjusted = iter(holm(tested, len(tested)))
    rows = [replace(row, family_size=len(tested), p_holm=None if row.p_raw is None else next(adjusted)) for row in rows]
    notes = [*found.notes, *disclaimer_notes(view, (row.task for row in rows))]
    if short := sum(row.flags == "few_rounds" for row in rows):
        notes.append(f"{TOO_FEW_ROUNDS}, so there is none, and no test, in {counted(short, 'row')}")
    if split := sum(row.flags == "intervals_disagree" for row in rows):
        notes.append(
            f"In {counted(split, 'row')}, only one of the two intervals excludes equal scores. The p-values test the "
            "ratio, since the size of a difference also rises and falls with the season"
        )
    if not rows:
        notes.append("No two of these models have scored forecasts of one task and output type")
    fields = ForecastContrast.__struct_fields__
    return Answer(rows, view.receipt, notes, [*fields[:2], *found.group_columns(fields), *fields[3:]])


def _pairs(found: Scored, contest: Contest, options: ForecastCompareOptions) -> Iterator[tuple[int, int]]:
    """The rows of a model and of its reference. A named reference stays, whatever `where` says of models."""
    models = found.entries["model"].gather(contest.entries).to_numpy()
    wanted = found.entries[SHOWN].gather(contest.entries).to_numpy()
    chosen = np.flatnonzero(wanted & np.isin(models, options.models) if options.models else wanted).tolist()
    if options.ref is None:
        return ((second, first) for first, second in combinations(chosen, 2))
    references = np.flatnonzero(models == options.ref).tolist()
    return ((ours, theirs) for theirs in references for ours in chosen if ours not in references)


def _contrast(ours: dict[str, Any], theirs: dict[str, Any], metric: str, paired: Paired) -> ForecastContrast:
    (lower, upper), (ratio_lower, ratio_upper) = paired.interval or (None, None), paired.ratio_interval or (None, None)
    return ForecastContrast(
        **ours,
        model_ref=theirs["model"],
        provider_ref=theirs["group"].get("provider"),
        metric=metric,
        delta=paired.delta,
        lower=lower,
        upper=upper,
        ratio=paired.ratio,
        ratio_lower=ratio_lower,
        ratio_upper=ratio_upper,
        n=paired.n,
        rounds=paired.rounds,
        p_raw=paired.p,
        flags=_flag(paired),
        value=paired.mean,
        value_ref=paired.mean_ref,
        block=paired.block,
        higher_is_better=metric in HIGHER_IS_BETTER,
    )


def _flag(paired: Paired) -> str | None:
    if not paired.n:
        return "no_shared_cases"
    if paired.rounds < FEWEST_ROUNDS:
        return "few_rounds"
    if paired.interval and paired.ratio_interval:
        (lower, upper), (ratio_lower, ratio_upper) = paired.interval, paired.ratio_interval
        if (lower <= 0 <= upper) != (ratio_lower <= 1 <= ratio_upper):
            return "intervals_disagree"
    return None
