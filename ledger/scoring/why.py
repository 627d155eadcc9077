"""`why`: which events made one model pass another between two moments, in the metric that ranks them."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct, field

from ledger.asof import conditions_of
from ledger.core import Answer, DiffOptions, View, differences, ends_of
from ledger.errors import BadUsage, counted
from ledger.options import Names, about, spelled, takes
from ledger.records import Time, describe_key
from ledger.scoring.classification import label_tasks
from ledger.scoring.disclaimers import disclaimer_notes
from ledger.scoring.effects import Effects
from ledger.scoring.options import ScoreOptions, ScoringOptions, StandingOptions
from ledger.scoring.rankings import (
    Pass,
    Place,
    Ranking,
    RankingScope,
    earlier_ranking,
    passes_between,
    rankable_tasks,
    scored_ranking,
)
from ledger.scoring.scored import HIGHER_IS_BETTER, SCOPE, Scored, check_baseline
from ledger.scoring.undoing import Undoing

_MEANING = (
    "An event's effect is what undoing it does to the gap, once any later versions of its fact are undone, "
    "with all else as at the end. `joint` is what no single event did"
)
_Moment = Annotated[Time | int, about("A time or a position.", "TIME|POSITION", kind="time", example="2026-02-20")]


class WhyOptions(StandingOptions, frozen=True, kw_only=True):
    baseline: Annotated[str | None, about("Rank by relative skill, scaled so that this model has 1.", "MODEL")] = None
    start: Annotated[_Moment, about("The ranks before.")] = field(name="from")
    end: Annotated[
        Time | int | None,
        about("The ranks after, at a time or a position. By default, the view's.", "TIME|POSITION", kind="time"),
    ] = field(default=None, name="to")
    axis: Annotated[Literal["as_of", "known_at"] | None, DiffOptions] = None
    relative: Annotated[bool, about("Rank by relative skill also with no baseline, as `leaderboard` does.")] = False
    models: Annotated[
        Names, about("Only one model's passes, or the gaps between several, whether or not they passed.", "MODEL,…")
    ] = field(default=(), name="model")
    pairs: Annotated[int, Meta(ge=1), about("The most pairs of models for each task and output type.")] = 5
    events: Annotated[int, Meta(ge=1), about("The most events to name for each pair.")] = 3


class Cause(Struct, frozen=True, kw_only=True):
    """One part of the change in the gap by which `ahead` leads `behind`. A pair's effects add up to that change.

    A part is one `event`, the sum of the `others`, or what is `joint`: left over, since a mean or a ratio depends on
    all its cases together, or the work of a changed task or evaluation set.
    """

    ahead: str
    behind: str
    task: str
    output_type: str
    metric: str
    gap_before: float | None
    gap_after: float | None
    part: Literal["event", "others", "joint"]
    # None where the gap has no finite figure with the event, or none without it.
    effect: float | None
    # What undoing the event does, together with the later versions of its fact.
    with_later_versions: float | None = None
    events: int | None = None
    operation: str | None = None
    fact: str | None = None
    old_value: Any = None
    new_value: Any = None
    changed: str | None = None
    reason: str | None = None
    id: str | None = None
    position: int | None = None


@takes(WhyOptions)
def why(view: View, options: WhyOptions) -> Answer[Cause]:
    """Name the events that made one model's forecasts pass another's between two moments, with what each did.

    Models are ranked as by `score`: by their mean score, or with a baseline by relative skill.
    """
    before, after = ends_of(view, options.start, options.end, options.axis)
    if before.horizon.as_of > after.horizon.as_of or before.horizon.position > after.horizon.position:
        raise BadUsage(f"{spelled('start', 'from')}: {options.start} is after the end. Give the earlier moment first")
    for model in options.models:
        check_baseline(after, model, "model")
    if options.baseline is not None:
        check_baseline(after, options.baseline)
    rows: list[Cause] = []
    notes: list[str] = []
    for scope in _scopes(after, options):
        found, now = scored_ranking(after, scope)
        then = earlier_ranking(before, scope, now.is_relative)
        if pairs := _pairs(then, now, options.models):
            rows += _causes(before, after, scope, found, then, now, pairs[: options.pairs], options.events)
            notes += [*now.answer.notes, *_remarks(scope, found, then, len(pairs), options.pairs)]
    nothing = "These models are not ranked together" if len(options.models) > 1 else "No model passed another"
    notes = [_MEANING if rows else nothing, *notes, *disclaimer_notes(after, (row.task for row in rows))]
    return Answer(rows, after.receipt, list(dict.fromkeys(notes)), Cause.__struct_fields__)


def _scopes(view: View, options: WhyOptions) -> Iterator[RankingScope]:
    where, classified = conditions_of(options.where), label_tasks(view)
    scoring = {name: getattr(options, name) for name in ScoringOptions.__struct_fields__ if name != "where"}
    providers = scoring.pop("outcome_provider")
    held = view.timeline("prediction").arrivals(["task", "output_type"], where).unique().rows()
    for task, output_type in rankable_tasks(view):
        if (task, output_type) in held and (output_type != "label" or task not in classified):
            narrowed = where | {"task": [task], "output_type": [output_type]}
            more = scoring | {"intervals": options.relative}
            yield RankingScope(task, output_type, narrowed, options.baseline, providers, more)


def _pairs(then: Ranking, now: Ranking, models: Names) -> list[Pass]:
    if len(models) > 1:
        named = (place for place in now.ranked.values() if place.row["model"] in models)
        return [Pass(ahead, behind) for ahead, behind in combinations(named, 2) if ahead.group == behind.group]
    passes = passes_between(then, now)
    return [both for both in passes if not models or any(place.row["model"] in models for place in both)]


def _remarks(scope: RankingScope, found: Scored, then: Ranking, pairs: int, most: int) -> Iterator[str]:
    subject = f"{scope.task} ({scope.output_type})"
    if pairs > most:
        yield f"{subject}: the first {most} of {counted(pairs, 'pair')}, from the top. --pairs gives more"
    yield from then.without_unit(scope)
    if (task := found.rules.tasks.get(scope.task)) and task.scale == "share":
        yield f"{subject}: the parts of a share are undone together, and each is credited with its own scores"


def _causes(
    before: View,
    after: View,
    scope: RankingScope,
    found: Scored,
    then: Ranking,
    now: Ranking,
    pairs: list[Pass],
    most: int,
) -> Iterator[Cause]:
    metric, earlier = now.metric or "", then.ranked
    sign = -1 if metric.removeprefix("relative_") in HIGHER_IS_BETTER else 1
    by_scope: dict[int, Effects] = {}
    for ahead, behind in pairs:
        entries = [place.entry_in(found) for place in (ahead, behind)]
        if (number := found.entries[SCOPE][entries[0]]) not in by_scope:
            undoing = Undoing(before, after, ScoreOptions(**scope.keywords), found, number)
            by_scope[number] = Effects(undoing, relative=now.is_relative, baseline=scope.baseline)
        start, end = _gap(earlier.get(ahead.name), earlier.get(behind.name), sign), _gap(ahead, behind, sign)
        pair: dict[str, Any] = {"ahead": ahead.name, "behind": behind.name, "metric": metric}
        pair |= {"task": scope.task, "output_type": scope.output_type}
        pair |= {"gap_before": _figure(start), "gap_after": _figure(end)}
        effects = by_scope[number]
        with np.errstate(invalid="ignore"):
            with_it, without_it = sign * (effects.figures(entries[1]) - effects.figures(entries[0]))
            moved, in_all = with_it - without_it, end - without_it
        # An event that made a gap infinite, or made it exist, comes first.
        toward = np.nan_to_num(-moved if end < start else moved, nan=np.inf)
        order = [at for at in np.argsort(-toward.round(12), kind="stable").tolist() if _figure(moved[at]) != 0]
        for at in order[:most]:
            figures: dict[str, Any] = {"effect": _figure(moved[at]), "with_later_versions": _figure(in_all[at])}
            yield Cause(**pair, part="event", events=1, **figures, **_described(after, effects.causes[at]))
        if others := order[most:]:
            yield Cause(**pair, part="others", events=len(others), effect=_figure(sum(moved[others].tolist())))
        if joint := _figure(end - start - sum(moved.tolist())):
            yield Cause(**pair, part="joint", effect=joint)


def _gap(ahead: Place | None, behind: Place | None, sign: int) -> float:
    if ahead is None or behind is None or ahead.value is None or behind.value is None:
        return math.nan
    return sign * (behind.value - ahead.value)


def _figure(value: float) -> float | None:
    """Rounded, so that the noise of adding in another order is no effect."""
    return round(float(value), 10) + 0.0 if math.isfinite(value) else None


def _described(after: View, position: int) -> dict[str, Any]:
    """An event, set against the version that stands when it is undone."""
    [event] = after.events([position])
    said = {"operation": event.operation, "reason": event.reason, "position": position}
    if event.record is None:
        voided = after.find(event.revises or "")[0].record
        return said | {
            "operation": "void",
            "id": event.revises,
            "fact": describe_key(voided),
            "old_value": _value(voided),
        }
    history = after.history(event.record)
    prior = after.horizon.current(history[: [version.position for version in history].index(position)])
    old = after.events([prior.position])[0].record if prior and not prior.withdraws else None
    new = None if event.operation == "retract" else event.record
    changed = ", ".join(differences(old, new)) if old and new else None
    return said | {
        "id": event.id,
        "fact": describe_key(event.record),
        "old_value": _value(old),
        "new_value": _value(new),
        "changed": changed,
    }


def _value(record: object) -> object:
    value = getattr(record, "value", None)
    return getattr(record, "label", None) if value is None else value
