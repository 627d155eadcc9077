"""Each entry's rank by pairwise relative skill, with intervals, and the leaderboard of forecasts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from ledger.core import Answer, View
from ledger.errors import counted, listing
from ledger.options import takes
from ledger.scoring.classification import label_tasks
from ledger.scoring.disclaimers import disclaimer_notes
from ledger.scoring.metrics import USUAL_COVERAGE
from ledger.scoring.options import ScoringOptions, StandingOptions
from ledger.scoring.rounds import ROUND_COLUMNS, ROUND_ORDER, with_rounds
from ledger.scoring.scored import HIGHER_IS_BETTER, SHOWN, Contest, Scored, check_baseline, scored
from ledger.stats import FEWEST_ROUNDS, Counts, linked_to, log_skills, pair_totals, standings_by_round

TOO_FEW_ROUNDS = f"An interval needs scores in at least {FEWEST_ROUNDS} rounds"
_NO_SKILL = dict.fromkeys(("relative_skill", "relative_skill_lower", "relative_skill_upper"))


class Rank(Struct, frozen=True, kw_only=True):
    """An entry's mean primary score, and its place among those that shared cases link it to."""

    metric: str
    value: float
    n: int
    rank: int | None = None
    rank_lower: int | None = None
    rank_upper: int | None = None
    relative_skill: float | None = None
    relative_skill_lower: float | None = None
    relative_skill_upper: float | None = None
    rounds: int | None = None


class ForecastStanding(Rank, frozen=True, kw_only=True):
    """One row of the leaderboard of forecasts."""

    model: str
    group: dict[str, Any]
    task: str
    output_type: str
    levels: str | None


@takes(StandingOptions)
def forecast_leaderboard(view: View, options: StandingOptions) -> Answer[ForecastStanding]:
    """Rank the models of each forecast task by relative skill, with 95% intervals for that and for the rank."""
    found = scored_by_round(view, options, options.baseline)
    ranks, notes = ranks_of(view, found, options.baseline, intervals=True)
    names = found.described(ForecastStanding.__struct_fields__)
    rows = [ForecastStanding(**names[entry], **asdict(rank)) for entry, rank in ranks.items()]
    notes = [*found.notes, *notes, *disclaimer_notes(view, (row.task for row in rows))]
    if not rows and found.frame.height:
        notes.append("No forecast is ranked. `ledger score` counts each prediction, and says what it waits for")
    columns = ["model", *found.group_columns(ForecastStanding.__struct_fields__), "task", "output_type"]
    return Answer(rows, view.receipt, notes, [*columns, *Rank.__struct_fields__, "levels"])


def scored_by_round(
    view: View, options: ScoringOptions, baseline: str | None, coverage: Mapping[str, float] = USUAL_COVERAGE
) -> Scored:
    """The scores of all the models, each with its round."""
    found = scored(view, options, ROUND_COLUMNS, compared=True, baseline=baseline, coverage=coverage)
    return found._replace(frame=with_rounds(view, found.frame))


def rounds_of(found: Scored, contest: Contest) -> Counts:
    """The round of each of a contest's questions, numbered in order of time."""
    return found.frame[ROUND_ORDER].gather(contest.rows).to_numpy()


def forecast_contests(view: View, found: Scored) -> Iterator[Contest]:
    """Without the tasks that declare labels, whose units are never pooled."""
    classified = label_tasks(view)
    for contest in found.contests():
        entry = found.entries.row(int(contest.entries[0]), named=True)
        if entry["output_type"] != "label" or entry["task"] not in classified:
            yield contest


def ranks_of(view: View, found: Scored, baseline: str | None, *, intervals: bool) -> tuple[dict[int, Rank], list[str]]:
    """The rank of each entry that is shown and has scores, each scope's best first; and notes."""
    models, shown = found.entries["model"].to_numpy(), found.entries[SHOWN].to_numpy()
    notes = []
    if baseline is not None and baseline not in models:
        check_baseline(view, baseline)
        notes.append(f"The baseline, {baseline}, has no prediction among these, so there is no relative skill")
    ranks: dict[int, Rank] = {}
    unscaled = set()
    for contest in forecast_contests(view, found):
        at = np.flatnonzero(models[contest.entries] == baseline)
        rounds = rounds_of(found, contest) if intervals else None
        ranked = zip(
            contest.entries.tolist(), _ranks(contest, int(at[0]) if len(at) == 1 else None, rounds), strict=True
        )
        listed = {entry: rank for entry, rank in sorted(ranked, key=lambda one: one[1].rank or np.inf) if shown[entry]}
        if baseline is not None and len(at) != 1:
            # A figure on another scale would be read as one against the baseline.
            kinds = found.entries["task", "output_type"][list(listed)].iter_rows()
            unscaled |= {f"{task} ({output_type})" for task, output_type in kinds}
            listed = {entry: replace(rank, **_NO_SKILL) for entry, rank in listed.items()}
        ranks |= listed
    if ranks and baseline is None:
        notes.append(
            "Ranked by relative skill on shared cases, where the field has 1. --baseline names a model for that"
        )
    if unscaled and baseline in models:
        notes.append(f"There is no relative skill where the baseline has no scores: {listing(sorted(unscaled))}")
    if apart := {models[entry] for entry, rank in ranks.items() if rank.rank is None}:
        others = "the others" if baseline is None else "the baseline"
        notes.append(f"Not ranked, since no shared cases link them to {others}: {listing(sorted(apart))}")
    if short := sum(rank.rounds is not None and rank.rounds < FEWEST_ROUNDS for rank in ranks.values()):
        notes.append(f"{TOO_FEW_ROUNDS}, so there is none in {counted(short, 'row')}")
    return ranks, notes


def _ranks(contest: Contest, baseline: int | None, rounds: Counts | None) -> list[Rank]:
    """With intervals, if there are `rounds`."""
    counts, means = (~np.isnan(contest.scores)).sum(axis=1), np.nanmean(contest.scores, axis=1)
    ranks = [
        Rank(metric=contest.metric, value=mean, n=n) for mean, n in zip(means.tolist(), counts.tolist(), strict=True)
    ]
    sign = -1 if contest.metric in HIGHER_IS_BETTER else 1
    totals, shared = pair_totals(contest.scores)
    # With no baseline, those are ranked that shared cases link to the model with the most.
    linked = np.flatnonzero(linked_to(int(counts.argmax()) if baseline is None else baseline, shared > 0))
    logs = log_skills(totals, shared)[linked]
    baseline = None if baseline is None else int(np.searchsorted(linked, baseline))
    unit = 0 if baseline is None else logs[baseline]
    with np.errstate(invalid="ignore"):
        # A baseline that is perfect, or infinitely bad, still equals itself.
        skills = np.where(logs == unit, 1, np.exp(logs - unit))
    # So that models with the same scores tie, whatever order their sums were added in.
    order = np.round(sign * logs, 10)
    for at, model in enumerate(linked):
        skill = float(skills[at]) if not np.isnan(skills[at]) else None
        place = None if np.isnan(order[at]) else 1 + int((order < order[at]).sum())
        ranks[model] = replace(ranks[model], rank=place, relative_skill=skill)
    if rounds is not None:
        for model, standing in zip(
            linked, standings_by_round(contest.scores[linked], rounds, baseline, sign), strict=True
        ):
            (lower, upper), (best, worst) = standing.skill or (None, None), standing.rank or (None, None)
            ranks[model] = replace(ranks[model], relative_skill_lower=lower, relative_skill_upper=upper)
            ranks[model] = replace(ranks[model], rank_lower=best, rank_upper=worst, rounds=standing.rounds)
    return ranks
