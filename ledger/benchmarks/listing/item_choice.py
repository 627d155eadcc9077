"""Which results' items a listing is of: its options, the task and metric that they choose, and the pairs."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NamedTuple

from msgspec import Meta, field
from msgspec.structs import replace

from ledger.asof import conditions_of
from ledger.benchmarks.cells import Cell, cells_of_run, grouped, held_cells, models_in, require_model, under_protocol
from ledger.benchmarks.comparison.compare import CompareOptions, add_chosen
from ledger.benchmarks.comparison.matchups import Matchups
from ledger.benchmarks.comparison.run_pairs import described, pair_runs
from ledger.benchmarks.models import Models
from ledger.benchmarks.protocols import ProtocolOptions
from ledger.benchmarks.result import Result, is_metric, metric_label
from ledger.benchmarks.run_index import Run, Runs
from ledger.core import View
from ledger.errors import BadUsage, Refused, listing, suggestion
from ledger.options import Names, about, spelled

# A cell and its reference, which is None where none was asked for.
Sides = tuple[Cell, Cell | None]
_USUAL_METRICS = ("acc", "accuracy", "exact_match", "em", "score", "mean")


class ItemOptions(ProtocolOptions, frozen=True, kw_only=True):
    tasks: Annotated[Names, about("List only these tasks, groups or subtasks.", "TASK,…")] = field(
        default=(), name="task"
    )
    models: Annotated[Names, about("List only these models, by name or label.", "MODEL,…")] = field(
        default=(), name="model"
    )
    metric: Annotated[
        str | None, about("The metric, as acc or acc,none. By default, each task's accuracy or first metric.", "METRIC")
    ] = None
    ids: Annotated[Names, about("List only the items with these ids.", "ID,…")] = field(default=(), name="item")
    ref: Annotated[str | None, about("Put this model's answers beside them.", "MODEL")] = None
    ref_run: Annotated[str | None, about("Put this run's answers beside them: a name, or previous.", "RUN")] = None
    changed: Annotated[bool, about("List only the items whose score differs from the reference's.")] = False
    across: Annotated[
        Names, about("Pair results although these settings of the task differ, such as prompt.", "SETTING,…")
    ] = ()
    suspect: Annotated[
        bool, about("List the likely wrong labels, as a patch: nearly all models give one other answer.")
    ] = False
    agree: Annotated[
        float, Meta(gt=0.5, le=1), about("The share of models that makes a suspect, by default 0.8.", "SHARE")
    ] = 0.8
    min_models: Annotated[int, Meta(ge=1), about("The fewest agreeing models that make a suspect.")] = 3
    first: Annotated[Annotated[int, Meta(ge=0)] | None, about("List only so many items. The notes count all.")] = None
    skip: Annotated[int, Meta(ge=0), about("Leave out so many items at the start.")] = 0

    @property
    def has_reference(self) -> bool:
        return self.ref is not None or self.ref_run is not None

    def check_together(self) -> None:
        either = f"{spelled('ref')} or {spelled('ref_run')}"
        if self.suspect and (self.has_reference or self.changed):
            raise BadUsage(f"{spelled('suspect')} looks across all models, so it takes no reference")
        if not self.has_reference and (self.changed or self.across):
            raise BadUsage(f"{spelled('changed' if self.changed else 'across')} needs a reference: give {either}")


class Chosen(NamedTuple):
    """What to list, and the runs that were named."""

    pairs: list[Sides]
    runs: list[Run]
    notes: list[str]


def choose(view: View, models: Models, options: ItemOptions) -> Chosen:
    options.check_together()
    conditions = conditions_of(options.where)
    if options.tasks and "task" not in conditions:
        # Other tasks' results are read only to find a subtask in its group, or to say what is wrong.
        with suppress(Refused):
            narrowed = _chosen(view, models, replace(options, where=conditions | {"task": list(options.tasks)}))
            if {cell.result.task for cell, _ in narrowed.pairs} == set(options.tasks):
                return narrowed
    return _chosen(view, models, options)


def _chosen(view: View, models: Models, options: ItemOptions) -> Chosen:
    if options.ref_run is not None:
        paired = pair_runs(
            view,
            options,
            options.ref_run,
            models,
            model_names=options.models,
            ref_model=options.ref,
            across=options.across,
        )
        runs, matchups = [run for pair in paired.runs for run in pair], paired.matchups
        cells, notes = paired.cells + paired.ref_cells, paired.notes
    else:
        runs, cells, notes = _cells(view, models, options)
        matchups = Matchups(options.across)
        if options.ref is not None:
            add_chosen(matchups, models, cells, CompareOptions(ref=options.ref, models=options.models))
        if options.models:
            named = {cell for name in options.models for cell in require_model(models, name, cells)}
            cells = [cell for cell in cells if cell in named]
    cells = _of_metric(_on_tasks(cells, options.tasks), options.metric)
    wanted = set(cells)
    pairs: list[Sides] = [(cell, ref) for cell, ref, _ in matchups.pairs if cell in wanted]
    if not options.has_reference:
        pairs = [(cell, None) for cell in cells]
    pairs = [(cell, ref) for cell, ref in pairs if cell.stored.items and (ref is None or ref.stored.items)]
    notes += _left_out(cells, pairs, matchups)
    if not options.tasks:
        # A group's items are its members' over again.
        tasks = {cell.result.task for cell, _ in pairs}
        pairs = [pair for pair in pairs if not (pair[0].result.subtasks and tasks.issuperset(pair[0].result.subtasks))]
    return Chosen(_one_metric(pairs, notes), runs, notes)


def _cells(view: View, models: Models, options: ItemOptions) -> tuple[list[Run], list[Cell], list[str]]:
    if options.run is None:
        cells, _, notes = held_cells(view, options.where, models)
        return [], under_protocol(cells, options.protocol), notes
    run = Runs(view, models).find(options.run, options.models or models_in(options.where))
    cells, notes = cells_of_run(view, run, options.where, models)
    if options.ref is not None and not run.has_model([options.ref]):
        cells += require_model(models, options.ref, held_cells(view, options.where, models)[0])
    return [run], under_protocol(cells, options.protocol), [f"Run {described(run)}", *notes]


def _on_tasks(cells: list[Cell], tasks: Sequence[str]) -> list[Cell]:
    found: list[Cell] = []
    for task in tasks:
        own = [cell for cell in cells if cell.result.task == task]
        own = own or [cell for cell in cells if task in cell.result.subtasks]
        if cells and not own:
            known = sorted({cell.result.task for cell in cells})
            raise Refused(f"no result here is on the task {task!r}. {suggestion(task, known)}")
        found += own
    return list(dict.fromkeys(found)) if tasks else cells


def _of_metric(cells: list[Cell], metric: str | None) -> list[Cell]:
    if metric is None or not cells:
        return cells
    if found := [cell for cell in cells if is_metric(metric, cell.result.metric, cell.result.filter)]:
        return found
    known = sorted({_metric(cell.result) for cell in cells if cell.result.metric})
    raise Refused(f"no result here has the metric {metric!r}. {suggestion(metric, known)}")


def _metric(result: Result) -> str:
    return metric_label(result.metric, result.filter)


def _left_out(cells: list[Cell], pairs: list[Sides], matchups: Matchups) -> list[str]:
    """Notes on the tasks that have no rows, so that nobody takes them for unchanged."""
    listed = {cell for pair in pairs for cell in pair if cell}
    places = {(cell.result.model, cell.result.task) for cell in listed}
    apart = {side: names for pair, names in matchups.unlike for side in pair[:2]}
    causes: dict[str, dict[str, None]] = {}
    # Where one side has no items, that is the other's cause too.
    explained = {(cell.result.model, cell.result.task) for cell in cells if not cell.stored.items}
    for cell in cells:
        result = cell.result
        if cell in listed and cell.unusable:
            cause = f"Listed, but used in no contrast, since {cell.unusable}"
        elif (result.model, result.task) in places:
            continue
        elif cell in apart:
            cause = f"Not listed without --across {','.join(apart[cell])}, since the settings differ"
        elif not cell.stored.items:
            cause = f"Not listed, since {cell.unusable}"
        elif (result.model, result.task) in explained:
            continue
        else:
            cause = "Not listed, since the other side has no items for it"
        causes.setdefault(cause, {})[f"{result.model} on {result.task}"] = None
    return [f"{cause}: {listing(list(names), 5, '; ')}" for cause, names in causes.items()]


def _one_metric(pairs: list[Sides], notes: list[str]) -> list[Sides]:
    """For each task, the metric that most results have. Among those it is an accuracy, or else the first by name."""
    kept = []
    passed_over: dict[str, list[str]] = {}
    for task, own in sorted(grouped(pairs, lambda pair: pair[0].result.task).items()):
        by_metric = grouped(own, lambda pair: _metric(pair[0].result))
        best, *others = dict(sorted(by_metric.items(), key=lambda each: _preference(each[1])))
        kept += by_metric[best]
        if others:
            passed_over.setdefault(f"{best} and not {' or '.join(others)}", []).append(task)
    if passed_over:
        each = [f"{choice} for {listing(tasks, 3)}" for choice, tasks in passed_over.items()]
        notes.append(f"Scores are by {listing(each, 4, '; ')}. --metric chooses another")
    return kept


def _preference(pairs: list[Sides]) -> tuple[int, bool, bool, str]:
    result = pairs[0][0].result
    return -len(pairs), result.metric not in _USUAL_METRICS, result.higher_is_better is None, _metric(result)
