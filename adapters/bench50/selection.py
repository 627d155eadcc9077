"""Which results a document reports: one protocol, one kind of data, and one headline result for a model and task."""

from collections.abc import Callable, Sequence
from itertools import combinations

from ledger import BadUsage, Refused, View
from ledger.kit import (
    Cell,
    Document,
    Models,
    Result,
    Suite,
    SuiteTask,
    Variant,
    choices_among,
    counted,
    grouped,
    held_cells,
    is_named_by,
    listing,
    protocol_named,
    run_cells,
    setup_differences,
    suggestion,
    under_protocol,
)

from . import Options
from .schema import FULL, PANEL


class Selection:
    """`missing` collects what only the user can supply, so that one error can list all of it."""

    def __init__(self, view: View, options: Options) -> None:
        self.view, self.run = view, options.run
        self.missing: list[str] = []
        self.suite = _suite(view, options.suite)
        self.suite_tasks = {task.task: task for task in self.suite.tasks}
        self.documents: list[Document] = list(view.state(Document))
        self.models = Models(view)
        cells, self.reruns, self.notes = held_cells(view, options.where, self.models)
        if options.run:
            cells, self.notes = run_cells(view, options.run, options.where)
            # A document carries the run's whole name, whatever selected it.
            self.run = cells[0].result.run if cells else options.run
            self.documents = [document for document in self.documents if document.run == self.run]
        self.protocol = self._protocol(protocol_named(options.protocol), cells)
        reported = under_protocol(cells, self.protocol)
        if self.protocol == PANEL and not options.protocol and any(cell.stored.protocol == PANEL for cell in cells):
            reported = [cell for cell in reported if cell.stored.protocol != FULL]
        ids = {cell.event.id for cell in reported}
        why = f"not a whole run under {self.protocol}, or beside a result that names that protocol"
        self._leave_out(cells, lambda cell: cell.event.id not in ids, why)
        self.documents = [document for document in self.documents if document.protocol == self.protocol]
        self.cells = self._headlines(self._of_one_kind(self._in_suite(reported)))
        self._check_setups()
        self.documents = [d for d in self.documents if not self.cells or d.kind == self.cells[0].result.kind]
        if not self.cells and not self.missing and not any(not document.results for document in self.documents):
            raise Refused(". ".join(["this view has no result to report", *self.notes]))

    def defined(self, result: Result) -> SuiteTask:
        return self.suite_tasks.get(result.task) or SuiteTask(result.task)

    def _protocol(self, asked: str | None, cells: Sequence[Cell]) -> str:
        present = {cell.stored.protocol for cell in cells} or {document.protocol for document in self.documents}
        present &= {FULL, PANEL}
        if not asked and len(present) > 1:
            raise BadUsage(f"there are results under two protocols. Choose with --protocol {FULL} or {PANEL}")
        protocol = asked or next(iter(present), None) or self.suite.protocol or FULL
        if protocol not in (FULL, PANEL):
            raise BadUsage(f"a document's protocol is {FULL} or {PANEL}, not {protocol}")
        return protocol

    def _leave_out(self, cells: Sequence[Cell], unfit: Callable[[Cell], object], why: str) -> list[Cell]:
        if left := [cell for cell in cells if unfit(cell)]:
            tasks = listing(sorted({cell.result.task for cell in left}), 5)
            self.notes.append(f"Left out, as {why}: {counted(len(left), 'result')} on {tasks}")
        return [cell for cell in cells if not unfit(cell)]

    def _in_suite(self, cells: list[Cell]) -> list[Cell]:
        known = {*self.suite_tasks, *(task["task"] for document in self.documents for task in document.tasks)}
        if not any(cell.result.task in known for cell in cells):
            return cells
        why = "not in the suite"
        return self._leave_out(cells, lambda cell: cell.result.task not in known and not cell.stored.protocol, why)

    def _of_one_kind(self, cells: list[Cell]) -> list[Cell]:
        if all(cell.result.kind == "synthetic" for cell in cells):
            return cells
        why = "synthetic data never joins a measurement (--where kind=synthetic exports it alone)"
        return self._leave_out(cells, lambda cell: cell.result.kind == "synthetic", why)

    def _headlines(self, cells: list[Cell]) -> list[Cell]:
        chosen = []
        for rivals in grouped(cells, lambda cell: _place(cell.result)).values():
            first = rivals[0].result
            task, defined = first.task, self.defined(first)
            if _are_one_documents(rivals) and (len(rivals) == 1 or defined.metric is None):
                chosen += rivals
                continue
            fitting = [cell for cell in rivals if is_named_by(cell.result, defined)]
            fitting = [cell for cell in fitting if cell.result.metric] or fitting
            fitting = [cell for cell in fitting if not cell.result.is_placeholder] or fitting[-1:]
            if len(fitting) != 1:
                options = choices_among([cell.result for cell in fitting or rivals])
                self.missing.append(f"tasks[{task}].metric (and shots or setup), to name one of: {options}")
            chosen += (fitting or rivals)[:1]
        return chosen

    def _check_setups(self) -> None:
        """A document sets a task's results side by side, so all must have been asked the same."""
        recorded = (cell.result for cell in self.cells if cell.result.task_settings is not None)
        for task, results in grouped((one for one in recorded if one.state == "ok"), lambda one: one.task).items():
            setups = list({result.setup: result for result in results}.values())
            if any(set(setup_differences(*pair).known) - {"shots"} for pair in combinations(setups, 2)):
                self.missing.append(
                    f"tasks[{task}].setup, and runs of every model with it: they have {choices_among(setups)}"
                )


def _are_one_documents(cells: list[Cell]) -> bool:
    """A document has made its own choice, which may be several metrics of a task."""
    return all(cell.result.claims and cell.result.run == cells[0].result.run for cell in cells)


def _place(result: Result) -> tuple[object, ...]:
    return Variant.of(result), result.task, result.claims and result.setup


def _suite(view: View, name: str | None) -> Suite:
    suites: dict[str, Suite] = {suite.suite: suite for suite in view.state(Suite)}
    if name is not None and name not in suites:
        raise Refused(f"this view has no suite {name!r}. {suggestion(name, list(suites))}")
    if name is None:
        # One that was declared for its aggregate says nothing of a document.
        unweighted = {key: suite for key, suite in suites.items() if not any(task.weight for task in suite.tasks)}
        suites = {key: suite for key, suite in suites.items() if suite.is_for_documents} or unweighted
    if name is None and len(suites) > 1:
        raise BadUsage(f"choose a suite with --suite: {listing(list(suites))}")
    return suites[name] if name else next(iter(suites.values()), Suite(suite="bench50"))
