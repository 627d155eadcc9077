"""The page of training curves: one task or suite against the step, with each model's best checkpoint."""

from msgspec.structs import replace

from ledger.benchmarks import CurvePoint, Variant, curve, step_in
from ledger.core import View
from ledger.pages.catalogue import catalogue_of, has_results, is_found, search_box, suite_menu, task_menu
from ledger.pages.curves import KEY, Plot, model_groups, plot_chart, plots_of
from ledger.pages.model import Cell, Choice, Control, Page, Panel, Table, flag_badges
from ledger.pages.widgets import badged, cell, first_of, remembered, text, to_lineage

_MOST_CHARTS = 12
_TITLE = "Training curves"


def _with_steps(tasks: dict[str, list[Variant]]) -> list[str]:
    return [task for task, models in tasks.items() if any(step_in(one.revision) is not None for one in models)]


def _task(view: View, choice: Choice) -> Control:
    catalogue = catalogue_of(view, choice)
    return task_menu(choice, _with_steps(catalogue.tasks), _with_steps(catalogue.found_by(choice)))


def _controls(view: View, choice: Choice) -> list[Control]:
    task = _task(view, choice)
    if task.value is None:
        return []
    return [*([] if choice.suite else [task]), suite_menu(view, choice), search_box(choice)]


@remembered(16)
def _curves(view: View, choice: Choice) -> list[Panel]:
    task = _task(view, choice).value
    if task is None:
        empty = "No result here has a training step. A revision such as step1000 gives one, and so does an alias."
        return [Panel(title=_TITLE, empty=empty, command="ledger alias DB OLD NAME@1000")]
    tasks = () if choice.suite else [task]
    points = curve(view, tasks=tasks, suite=choice.suite, protocol=choice.protocol, where=choice.conditions)
    found = [point for point in points if is_found(choice, point.task, point.label)]
    charts = [(plot, models) for plot in plots_of(found) if plot.values for models in model_groups([plot])]
    if not charts:
        empty = "The search hides every curve." if points and not found else "No checkpoint here has a value."
        return [Panel(title=_TITLE, empty=empty).showing(points)]
    first, *others = (_panel(plot, models) for plot, models in charts[:_MOST_CHARTS])
    notes = first_of(_MOST_CHARTS, len(charts), "charts. A search or a filter chooses others")
    return [replace(first, about=KEY, notes=notes).showing(points), *others]


def _panel(plot: Plot, models: list[str]) -> Panel:
    title = f"{plot.task}: {plot.detail}" + (f" · {models[0]} and others" if len(models) < len(plot.curves) else "")
    rows = [_row(point) for model in models for point in plot.curves[model]]
    table = Table(["Model", "Step", "Value", "Against its best"], rows, named_by=(0, 1))
    return Panel(title=text(title), chart=plot_chart(plot, models), table=table)


def _row(point: CurvePoint) -> list[Cell]:
    interval = None if point.lower is None else f"{text(point.lower)} to {text(point.upper)}"
    value = Cell(point.state.replace("_", " ")) if point.value is None else cell(point.value, None, interval)
    marks = [*badged(point.against_best).badges, *flag_badges(point.flags)]
    return [cell(point.label), cell(point.step, to_lineage(point.id)), value, Cell(badges=marks)]


def _subjects(view: View, choice: Choice) -> dict[str, Choice]:
    """One checkpoint makes no curve."""
    if not has_results(view, choice):
        return {}
    tasks = [task for task, models in catalogue_of(view, choice).tasks.items() if _has_a_curve(models)]
    if choice.suite:
        return {choice.suite: choice} if tasks else {}
    return {task: replace(choice, task=task) for task in tasks}


def _has_a_curve(models: list[Variant]) -> bool:
    stepped = [one for one in models if step_in(one.revision) is not None]
    return len({(one.model, one.variant) for one in stepped}) < len(stepped)


PAGE = Page(
    title="Curves",
    parts={"curves": _curves},
    slow={"curves": "whole"},
    controls=_controls,
    subjects=_subjects,
    filters=True,
)
