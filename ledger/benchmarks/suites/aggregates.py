"""A suite's aggregate as one more cell, so that ranks, contrasts, the gate and curves need no rules of their own."""

import math
from collections.abc import Container, Iterable, Sequence
from operator import attrgetter

from msgspec.structs import replace

from ledger.benchmarks.cells import Cell, grouped
from ledger.benchmarks.findings import standard_error
from ledger.benchmarks.items import Blend, Term
from ledger.benchmarks.known_metrics import is_known_share
from ledger.benchmarks.models import Models
from ledger.benchmarks.records import Suite
from ledger.benchmarks.result import Result, State
from ledger.benchmarks.settings import parts_of, settings_text
from ledger.benchmarks.setups import merged_setup
from ledger.benchmarks.suites.members import Chosen, chosen_members
from ledger.benchmarks.variants import Variant
from ledger.errors import Refused, listing
from ledger.records import T

WEIGHTED_MEAN = "weighted_mean"
_series = attrgetter("task", "metric", "filter", "harness")


class Aggregate(Cell):
    """One model's weighted mean over a suite. It is never stored, so `event` is that of a member."""

    def __init__(self, suite: Suite, result: Result, first: Cell, terms: list[tuple[Cell, float]]) -> None:
        super().__init__(first.view, first.event, [patch for cell, _ in terms for patch in cell.missed], result)
        self.suite, self._terms = suite.id, terms

    @property
    def terms(self) -> list[tuple[Cell, float]]:
        return self._terms

    @property
    def unusable(self) -> str | None:
        lacking = (f"{cell.result.task}: {cell.unusable}" for cell, _ in self.terms if cell.unusable)
        return self.result.cause or next(lacking, None)


def aggregates(
    suite: Suite, cells: Sequence[Cell], models: Models, *, intervals: bool = False
) -> tuple[list[Cell], list[str]]:
    """Each model's aggregate of these cells, and notes. One that lacks a member has no value, and `cause` names it.

    Without `intervals` an aggregate has only a standard error, which is all that a contrast needs.
    """
    on_tasks = models.results({"task": [member.task for member in suite.tasks]})
    percents = _percents(on_tasks)
    found: list[Cell] = [_aggregate(suite, *each, percents) for each in chosen_members(suite, cells)]
    if intervals:
        _add_intervals([cell for cell in found if cell.has_items])
    notes = _notes(suite, found, models)
    unmarked = (one for cell in found for one in _members(cell) if one.unit != "percent")
    if implied := {one.task for one in unmarked if _series(one) in percents}:
        notes.append(f"Taken for percentages, since they have shares above 1: {listing(sorted(implied), 5)}")
    return found, notes


def aggregate_of(suite: Suite, members: Sequence[Cell], beside: Iterable[Result]) -> Cell:
    """The aggregate of one model's cells, with no view. `beside` are the results that show which are percentages."""
    found = list(chosen_members(suite, members))
    if len(found) > 1:
        raise Refused(f"the results for the suite {suite.suite} are of several revisions or variants of one model")
    return _aggregate(suite, *found[0], _percents(beside))


def _percents(results: Iterable[Result]) -> set[object]:
    return {_series(one) for one in results if 1 < (one.value or 0) <= 100 and _is_share(one)}


def _members(cell: Cell) -> list[Result]:
    return [] if cell.result.cause else [member.result for member, _ in cell.terms]


def _is_share(result: Result) -> bool:
    return is_known_share(result.metric, result.filter)


def _aggregate(suite: Suite, first: Cell, chosen: Chosen, percents: Container[object]) -> Aggregate:
    """`percents` are the shares that some result gives as more than 1, so that they are percentages by another name."""
    results = [cell.result for cell in chosen.values()] or [first.result]
    shared = [part for part in parts_of(first.result.variant) if all(part in parts_of(one.variant) for one in results)]
    of_model = {name: getattr(first.result, name) for name in ("model", "revision", "step", "kind", "provider")}
    blank = Result(
        id=suite.id,
        task=suite.suite,
        metric=WEIGHTED_MEAN,
        variant=first.result.variant if first.result.state == "ok" and len(results) == 1 else "+".join(shared) or None,
        protocol=_common(one.protocol for one in results),
        run=_common(one.run for one in results),
        **of_model,
    )
    if lacking := _lacking(suite, chosen):
        cause = f"it lacks {', '.join(lacking)}"
        state = "failed" if "failed" in lacking.values() else next(iter(lacking.values()))
        return Aggregate(suite, replace(blank, state=state, cause=cause), first, [(first, 1)])
    in_percent = {one.task for one in results if one.unit == "percent" or _series(one) in percents}
    to_share = in_percent if len(in_percent) < len(results) else set()
    weights = {member.task: member.weight or 1 for member in suite.tasks}
    total = math.fsum(weights.values())
    terms = [(chosen[task], weights[task] / total / (100 if task in to_share else 1)) for task in sorted(weights)]
    unit = "score" if to_share else "percent" if in_percent else results[0].unit
    return Aggregate(suite, _added(replace(blank, unit=unit), terms), terms[0][0], terms)


def _lacking(suite: Suite, chosen: Chosen) -> dict[str, State]:
    """The members that have no value, in words, each with its state."""
    found: dict[str, State] = {}
    for member in suite.tasks:
        name, cell = ":".join(filter(None, (member.task, member.metric))), chosen.get(member.task)
        if cell is None:
            found[name] = "not_run"
        elif cell.result.state != "ok":
            found[f"{name} ({cell.result.state})"] = cell.result.state
    return found


def _added(blank: Result, terms: list[tuple[Cell, float]]) -> Result:
    results = [cell.result for cell, _ in terms]
    errors = [None if (error := standard_error(cell.result)) is None else weight * error for cell, weight in terms]
    counts, samples = [one.n_scored for one in results], {one.samples for one in results}
    shots, settings = merged_setup(results)
    model_settings = [set(one.model_settings.items()) for one in results if one.model_settings is not None]
    return replace(
        blank,
        value=math.fsum(weight * (cell.result.value or 0) for cell, weight in terms),
        stderr=None if None in errors else math.hypot(*filter(None, errors)),
        higher_is_better=results[0].higher_is_better,
        n_scored=None if None in counts else sum(filter(None, counts)),
        n_unscored=sum(one.n_unscored or 0 for one in results) or None,
        samples="disagree" if "disagree" in samples else _common(samples),
        shots=shots,
        limit=min((one.limit for one in results if one.limit), default=None),
        setup=settings_text(settings or {}),
        task_settings=settings,
        model_settings=dict(sorted(set.intersection(*model_settings))) if model_settings else None,
        harness=_common(one.harness for one in results),
        subtasks=tuple(task for one in results for task in (one.task, *one.subtasks)),
        patches=tuple(patch for one in results for patch in one.patches),
    )


def _common(values: Iterable[T]) -> T | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _add_intervals(cells: list[Cell]) -> None:
    if not cells:
        return
    from ledger.benchmarks.estimates import estimate

    blends = [Blend([Term(weight, member.items) for member, weight in cell.terms]) for cell in cells]
    for cell, found in zip(cells, estimate(blends), strict=True):
        cell.result = replace(cell.result, lower=found.lower, upper=found.upper, method=found.method)


def _notes(suite: Suite, cells: list[Cell], models: Models) -> list[str]:
    labels = models.labels(Variant.of(cell.result) for cell in cells)
    notes = []
    for cause, own in grouped((cell for cell in cells if cell.result.cause), attrgetter("result.cause")).items():
        names = listing([labels[Variant.of(cell.result)] for cell in own], 5)
        notes.append(f"No aggregate of {suite.suite} for {names}: {cause}")
    members = [member for cell in cells for member in _members(cell)]
    if bare := sorted({one.task for one in members if standard_error(one) is None}):
        notes.append(f"No interval where a member has neither items nor a standard error: {listing(bare, 5)}")
    by_task = grouped(members, attrgetter("task"))
    if unlike := [task for task, own in by_task.items() if len({(one.shots, one.setup) for one in own}) > 1]:
        notes.append(f"The models differ in the shots or setup of {listing(unlike, 5)}")
    large = {one.task for one in members if abs(one.value or 0) > 1 and one.unit != "percent" and not _is_share(one)}
    if large and any(map(_is_share, members)):
        notes.append(f"Not on the scale of a share, and added as they are: {listing(sorted(large), 5)}")
    return notes
