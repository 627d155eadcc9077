"""Training curves: each task against the step, with the best checkpoint and those that cannot be told from it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Annotated, Any, Self

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from ledger.asof import Conditions, conditions_of
from ledger.benchmarks.cells import Cell, grouped, held_cells, under_protocol
from ledger.benchmarks.directions import unknown_direction_notes
from ledger.benchmarks.models import Models
from ledger.benchmarks.protocols import SuiteOptions
from ledger.benchmarks.result import Kind, Result
from ledger.benchmarks.setups import setup_labels, setup_place
from ledger.benchmarks.standings.best import CONTEST, AgainstBest, Place, contest_of, places
from ledger.benchmarks.standings.leaderboard import interval_and_flags
from ledger.benchmarks.suites.aggregates import aggregates
from ledger.benchmarks.suites.declare import suite_named
from ledger.benchmarks.variants import Variant, labels_of, step_in
from ledger.bulk import collector_paused
from ledger.core import Answer, View
from ledger.errors import BadUsage, Refused, counted, listing, suggestion
from ledger.options import Names, about, spelled, takes

# What changes in a revision from one checkpoint to the next: its step, the tokens seen, and a commit.
_PROGRESS = re.compile(r"(?:(?:global_?)?step|checkpoint|ckpt|iter(?:ation)?|tokens)[-_]?[\d.]+[KMBT]?|[0-9a-f]{40}")
_OF_A_CURVE = (*CONTEST, "model", "variant", "higher_is_better")
_OF_A_POINT = ("step", "value", "state", "n_scored", "revision")
_FLATTERY = (
    "The best of many checkpoints was picked by its own score, which flatters it: expect less on fresh items. "
    "Those tied with it cannot be told from it at the 5% level, allowing for that choice"
)


class CurvePoint(Struct, frozen=True, kw_only=True, gc=False):
    """One checkpoint on one curve. The points of a curve have one number in `curve`.

    Where the model has this step on other tasks only, `state` is `missing` and there is no value.
    `against_best` is `best`, `tied`, `behind` or `untested`, within the curve.
    """

    curve: int
    label: str
    task: str
    metric: str | None
    filter: str | None
    step: int = 0
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    state: str = "missing"
    flags: str | None = None
    rank: int | None = None
    against_best: AgainstBest | None = None
    p_best: float | None = None
    tested_by: str | None = None
    n_scored: int | None = None
    revision: str | None = None
    id: str | None = None
    model: str
    variant: str | None
    shots: int | None
    limit: int | None
    setup: str | None
    setup_label: str | None
    protocol: str | None
    kind: Kind
    unit: str
    higher_is_better: bool | None
    provider: str | None


class CurveOptions(SuiteOptions, frozen=True, kw_only=True):
    models: Annotated[Names, about("Only these models.", "MODEL,…")] = field(default=(), name="model")
    tasks: Annotated[Names, about("Only these tasks.", "TASK,…")] = field(default=(), name="task")
    metrics: Annotated[Names, about("Only these metrics.", "METRIC,…")] = field(default=(), name="metric")
    most: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        about("Only the tasks that most models have, up to this many pairs of a model and a task. 0 is all.", "N"),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.suite is not None and self.tasks:
            raise BadUsage(f"a suite names its own tasks, so {spelled('suite')} takes no choice of task")


class _Checkpoints:
    """Which steps each model has, and which models each task, among the results that meet `conditions`."""

    def __init__(self, view: View, models: Models, conditions: Conditions) -> None:
        self._view, self._models, self._conditions = view, models, conditions
        self._state = models.results(conditions)
        self.tasks = {task for (task,) in self._distinct("task")}
        self.variants = {models.current(Variant(*names)) for names in self._distinct(*Variant._fields)}
        self.steps: dict[Variant, set[int]] = {}
        for one in self.variants:
            if (step := step_in(one.revision)) is not None:
                self.steps.setdefault(one._replace(revision=None), set()).add(step)

    def _distinct(self, *columns: str) -> set[tuple[Any, ...]]:
        if "result" not in self._view.types() or self._state.has_few_facts:
            return {tuple(getattr(result, name) for name in columns) for result in self._state}
        frame = self._view.timeline("result").current(columns, where=self._conditions)
        return set(frame.select(columns).unique().rows())

    def pairs(self) -> set[tuple[Variant, str]]:
        """Each model that has steps, with each task on which it has some."""
        named = (
            (self._models.current(Variant(*names)), task) for task, *names in self._distinct("task", *Variant._fields)
        )
        return {(one._replace(revision=None), task) for one, task in named if step_in(one.revision) is not None}

    def require(self, models: Models, options: CurveOptions) -> Self:
        """Refuse a model or task that no result has."""
        for name in options.models:
            models.require(name, self.variants)
        for task in options.tasks:
            if task not in self.tasks:
                raise Refused(f"no result here is of the task {task!r}. {suggestion(task, sorted(self.tasks))}")
        return self


def _checkpoints(view: View, models: Models, options: CurveOptions) -> _Checkpoints:
    """Those of the chosen models. The others are read only where these lack something that the options name."""
    if conditions := models.stored_as(options.models):
        with suppress(Refused):
            return _Checkpoints(view, models, conditions).require(models, options)
    return _Checkpoints(view, models, {}).require(models, options)


@takes(CurveOptions)
@collector_paused()
def curve(view: View, options: CurveOptions) -> Answer[CurvePoint]:
    """List each task against the training step, with intervals, the best checkpoint and those tied with it.

    A curve is one model and variant, on one task, metric and setup.
    """
    models = Models(view)
    checkpoints = _checkpoints(view, models, options)
    cells, notes = _selected(view, models, checkpoints, options)
    curves = _curves(cells)
    placed = places(own for _, own in curves)
    labels = labels_of(map(_trained, cells), checkpoints.steps)
    setups = setup_labels(cell.result for cell in cells)
    points = []
    for number, (branch, own) in enumerate(curves, 1):
        trained, first = _trained(own[0]), next((one for one in own if one.result.state == "ok"), own[0]).result
        label = labels[trained] + f"@{branch}" * bool(branch)
        # The steps of a model's other branches are no gaps in this one.
        expected = checkpoints.steps.get(trained, set()) if branch is None and not options.run else set()
        shared = {name: getattr(first, name) for name in _OF_A_CURVE}
        blank = CurvePoint(curve=number, label=label, setup_label=setups.get(setup_place(first)), **shared)
        points += _points(blank, own, expected, placed)
    notes += unknown_direction_notes([cell.result for cell in cells if cell not in placed])
    notes += [_FLATTERY] * any(place.against_best for place in placed.values())
    return Answer(points, view.receipt, notes, CurvePoint.__struct_fields__)


def _selected(
    view: View, models: Models, checkpoints: _Checkpoints, options: CurveOptions
) -> tuple[list[Cell], list[str]]:
    """The cells to draw, and notes on all that is left out."""
    suite = None if options.suite is None else suite_named(view, options.suite)
    named = [member.task for member in suite.tasks] if suite else options.tasks
    chosen = {"model": options.models, "task": named, "metric": options.metrics}
    conditions = conditions_of(options.where) | {name: list(values) for name, values in chosen.items() if values}
    notes: list[str] = []
    is_whole = not conditions and not options.run
    # Where the keys alone can say which tasks are wanted, the others are never read.
    if is_whole and (tasks := _widest(checkpoints.pairs(), options.most, notes)):
        conditions["task"] = tasks
    held, reruns, unseen = held_cells(view, conditions, models, options.run)
    reported = under_protocol(held, options.protocol)
    # A metric given as `acc,none` arrives as two names.
    reported = [cell for cell in reported if cell.result.filter in options.metrics] or reported
    cells = [cell for cell in reported if cell.result.step is not None]
    if stepless := len(reported) - len(cells):
        notes.append(
            f"Left out, as they have no step: {counted(stepless, 'result')}. A revision such as step1000 gives one, "
            "and so does `ledger alias DB OLD NAME@1000`"
        )
    if suite:
        cells, of_suite = aggregates(suite, cells, models, intervals=True)
        notes += of_suite
    if not is_whole and (tasks := _widest({(_trained(one), one.result.task) for one in cells}, options.most, notes)):
        cells = [cell for cell in cells if cell.result.task in tasks]
    if waiting := sum(one.step is not None and not one.is_placeholder for one in reruns):
        notes.append(f"Not shown: {counted(waiting, 'rerun')}. `ledger state DB result` lists them")
    return cells, notes + unseen


def _trained(cell: Cell) -> Variant:
    return Variant(cell.result.model, None, cell.result.variant)


def _widest(pairs: Collection[tuple[Variant, str]], most: int | None, notes: list[str]) -> list[str]:
    """The tasks to keep, with a note, or none if all can stay."""
    counts = Counter(task for _, task in pairs)
    kept: list[str] = []
    room = most or counts.total()
    for task in sorted(counts, key=lambda task: (-counts[task], task)):
        room -= counts[task]
        if room < 0 and kept:
            unseen = {model for model, _ in pairs} - {model for model, own in pairs if own in kept}
            lacking = f", and so nothing of {listing(sorted({one.model for one in unseen}), 5)}" if unseen else ""
            notes.append(
                f"Only the {len(kept):,} of {len(counts):,} tasks that most models have{lacking}. "
                f"{spelled('task')} and {spelled('model')} choose others, and {spelled('most')} 0 gives all"
            )
            return kept
        kept.append(task)
    return []


def _curves(cells: Sequence[Cell]) -> list[tuple[str | None, list[Cell]]]:
    """Each curve's branch, if its model has several, and its cells by step."""
    valued = grouped((cell for cell in cells if cell.result.state == "ok"), _curve_of)
    on_task = grouped(valued, lambda key: (key[0], valued[key][0].result.task))
    for cell in (cell for cell in cells if cell.result.state != "ok"):
        # A run that gave no value may leave its metric and setup unsaid, and is then a gap in each curve that it fits.
        fitting = [
            key for key in on_task.get((_trained(cell), cell.result.task), ()) if _fits(cell.result, valued[key])
        ]
        for key in fitting or [_curve_of(cell)]:
            valued.setdefault(key, []).append(cell)
    found: list[tuple[str | None, list[Cell]]] = []
    for key in sorted(valued, key=lambda key: ([str(part) for part in key[1]], key[0].order)):
        own = sorted(valued[key], key=lambda cell: (cell.result.step, cell.result.revision))
        if len({cell.result.step for cell in own}) == len({cell.result.revision for cell in own}):
            found.append((None, own))
        else:
            found += sorted(grouped(own, _branch).items(), key=lambda pair: pair[0])
    return found


def _curve_of(cell: Cell) -> tuple[Variant, tuple[object, ...]]:
    return _trained(cell), contest_of(cell.result)


def _fits(unvalued: Result, own: list[Cell]) -> bool:
    parts = ("metric", "filter", "shots", "limit", "setup", "protocol", "kind", "provider")
    is_alike = all(getattr(unvalued, part) in (None, getattr(own[0].result, part)) for part in parts)
    return is_alike and all(cell.result.revision != unvalued.revision for cell in own)


def _branch(cell: Cell) -> str:
    """What tells apart revisions that have the same step, such as a seed or a stage."""
    return _PROGRESS.sub("", cell.result.revision or "").strip("-_/+")


def _points(blank: CurvePoint, cells: list[Cell], steps: set[int], placed: dict[Cell, Place]) -> list[CurvePoint]:
    """A point for each cell, and a blank one for each of the other `steps`."""
    points = []
    for cell in cells:
        lower, upper, flags = interval_and_flags(cell)
        own = {name: getattr(cell.result, name) for name in _OF_A_POINT} | placed.get(cell, Place())._asdict()
        points.append(replace(blank, lower=lower, upper=upper, flags=flags, id=cell.result.id, **own))
    points += [replace(blank, step=step) for step in steps.difference(point.step for point in points)]
    return sorted(points, key=lambda point: point.step)
