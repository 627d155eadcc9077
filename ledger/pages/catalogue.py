"""What the benchmark pages offer: a view's tasks, models and suites, and which of them a search finds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter, itemgetter
from typing import Any

from ledger.asof import Conditions
from ledger.benchmarks import PROTOCOLS, Models, Suite, Variant, grouped, held_cells, metric_label, model_label
from ledger.core import View
from ledger.pages.model import Choice, Control, Panel
from ledger.pages.widgets import applies, nothing_yet, picked, remembered, text

_SETUP = ("shots", "setup", "limit")


def _stored(view: View, *columns: str, having: str = "task") -> list[tuple[Any, ...]]:
    """The distinct values of these fields of the results, with no result read whole."""
    if "result" not in view.types():
        return []
    frame = view.timeline("result").current(list({*columns, having}))
    return frame.drop_nulls(having).select(columns).unique().rows()


class Catalogue:
    """`tasks` has the models of each task that the filters leave, the tasks that most models have first."""

    def __init__(self, view: View, conditions: Conditions) -> None:
        self._models = models = Models(view)
        pairs = [(task, models.current(Variant(*names))) for task, *names in _stored(view, "task", *Variant._fields)]
        self._labels = models.labels(one for _, one in pairs)
        if conditions and pairs:
            pairs = [(cell.result.task, Variant.of(cell.result)) for cell in held_cells(view, conditions, models)[0]]
        found: dict[str, set[Variant]] = {}
        for task, one in pairs:
            found.setdefault(task, set()).add(one)
        in_order = sorted(found, key=lambda task: (-len(found[task]), task))
        self.tasks = {task: sorted(found[task], key=attrgetter("order")) for task in in_order}
        # The tasks of the results that have items, by their ids.
        self.with_items: dict[str, str] = dict(_stored(view, "id", "task", having="items"))
        self._setups = {name: Counter(task for task, _ in _stored(view, "task", name)) for name in _SETUP}
        self._metrics = grouped(_stored(view, "task", "metric", "filter", having="items"), itemgetter(0))
        declared = view.declarations(Suite)
        self.suites = {suite.suite: suite for suite in declared if suite.tasks and not suite.is_for_documents}

    def label(self, one: Variant) -> str:
        """It tells a model from all that the view has, so that no filter drops its revision."""
        return self._labels.get(one) or self._models.labels([*self._labels, one])[one]

    def selector(self, one: Variant) -> str:
        """A name that keeps its meaning at another moment, when the label may be longer."""
        variant = one.variant or ("default" if self.label(one).endswith("+default") else None)
        return model_label(one.model, one.revision) + (f"+{variant}" if variant else "")

    def varying(self, task: str) -> list[str]:
        """The parts of a setup in which the task's results differ."""
        return [name for name in _SETUP if self._setups[name][task] > 1]

    def metrics(self, task: str) -> list[str]:
        """Those of a task that have items."""
        return sorted(metric_label(metric, filter) for _, metric, filter in self._metrics.get(task, ()) if metric)

    def menu(self, tasks: Iterable[str], typed: str | None) -> dict[str, str]:
        """The models of these tasks as the options of a control, and any other name that selects one of them."""
        models = {one for task in tasks for one in self.tasks.get(task, ())}
        options = {self.selector(one): text(self.label(one)) for one in sorted(models, key=attrgetter("order"))}
        if typed and any(self._models.is_named(typed, one) for one in models):
            options.setdefault(typed, text(typed))
        return options

    def found_by(self, choice: Choice) -> dict[str, list[Variant]]:
        """The tasks and models that the reader's search finds."""
        if not choice.search:
            return self.tasks
        found = {
            task: [one for one in models if is_found(choice, task, self.label(one))]
            for task, models in self.tasks.items()
        }
        return {task: models for task, models in found.items() if models}


_catalogue = remembered(8)(Catalogue)


def catalogue_of(view: View, choice: Choice) -> Catalogue:
    return _catalogue(view, choice.conditions)


def is_found(choice: Choice, *names: str | None) -> bool:
    """Whether each word of the search is in one of these names."""
    searched = " ".join(filter(None, names)).casefold()
    return all(word in searched for word in (choice.search or "").casefold().split())


def task_menu(choice: Choice, tasks: Sequence[str], found: Iterable[str] = ()) -> Control:
    """Until the reader picks a task, it stands at the first that the search has `found`."""
    return picked("task", "Task", choice.task, list(dict.fromkeys((*found, *tasks))))


def suite_menu(view: View, choice: Choice) -> Control:
    names = [*catalogue_of(view, choice).suites, *filter(None, [choice.suite])]
    return picked("suite", "Suite", choice.suite, {"": "Single tasks"} | {name: name for name in names})


def protocol_menu(view: View, choice: Choice) -> Control:
    named = view.timeline("result").arrivals(["protocol"])["protocol"].drop_nulls().unique().sort()
    names = (*PROTOCOLS, *named, *filter(None, [choice.protocol]))
    return picked("protocol", "Protocol", choice.protocol, {"": "As recorded"} | {name: name for name in names})


def search_box(choice: Choice) -> Control:
    return Control("search", "Search tasks and models", choice.search)


def has_results(view: View, choice: Choice) -> bool:
    """Whether a report has any benchmark result to show."""
    return applies(view, choice, "result") and bool(catalogue_of(view, choice).tasks)


def no_results(view: View, title: str) -> Panel:
    command = None if "result" in view.types() else "ledger import DB results/"
    return Panel(title=title, empty=nothing_yet(view, "result", "benchmark results"), command=command)
