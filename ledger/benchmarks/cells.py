"""Reading cells. A cell is one model's result on one task, with its protocol and its items."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import replace

from ledger.asof import Conditions, Where, conditions_of, matches
from ledger.benchmarks.amendments.fixes import missed_fixes, unamended_notes
from ledger.benchmarks.directions import Directions
from ledger.benchmarks.items import Items
from ledger.benchmarks.models import Models
from ledger.benchmarks.protocols import DEFAULT_PROTOCOL, PROTOCOLS, protocol_named
from ledger.benchmarks.result import CELL_FIELDS, Patch, Result
from ledger.benchmarks.rivals import displaced
from ledger.benchmarks.run_index import Run, Runs
from ledger.benchmarks.variants import Variant
from ledger.core import View
from ledger.errors import Unavailable
from ledger.projections import version_row
from ledger.records import Event, T, canonical_json
from ledger.store import digest_of

Key = TypeVar("Key")
model_and_task = attrgetter("model", "task")
_place = attrgetter("model", "revision", "variant", "task", "metric", "filter", "kind")
_FEW_ITEMS = 30


class Cell:
    """A stored result, and `result`, which is the same one with the view's names and direction, as a protocol has it.

    `missed` has the patches of its task that it lacks. `suite` is the id of the suite, if it is one's aggregate.
    """

    suite: str | None = None

    def __init__(
        self, view: View, event: Event[Result], missed: Sequence[Patch] = (), result: Result | None = None
    ) -> None:
        self.view, self.event, self.missed = view, event, missed
        self.stored, self.result = event.record, result or event.record

    @cached_property
    def fingerprint(self) -> str:
        """The stored result's fingerprint."""
        return self.stored.fingerprint()

    @cached_property
    def items(self) -> Items:
        """The items that `result` comes from."""
        return Items.decode(self.view.artifact(self.stored.items or ""))

    @cached_property
    def rows_digest(self) -> str:
        """The same for two cells that have the same items in the same rows, whatever their scores."""
        items = self.items
        return digest_of(canonical_json([items.ids, items.subtasks, items.names, items.hashes, items.gold]))

    @property
    def terms(self) -> "list[tuple[Cell, float]]":
        """The stored cells that its value is the sum of, each with its weight. Only an aggregate has others."""
        return [(self, 1)]

    @property
    def has_items(self) -> bool:
        """Whether its items are usable, and have not been erased."""
        try:
            return not self.unusable and all(cell.items for cell, _ in self.terms)
        except Unavailable:
            return False

    @property
    def unusable(self) -> str | None:
        """Why nothing can be computed from the items, or None if it can."""
        if self.result.state != "ok":
            return f"it is {self.result.state}"
        reasons = {None: "it has no items", "incomplete": "its items are incomplete", "disagree": "its items disagree"}
        return reasons.get(self.result.samples)


def held_cells(
    view: View, where: Where | None = None, models: Models | None = None, run: str | None = None
) -> tuple[list[Cell], list[Result], list[str]]:
    """The results that hold their cells, the reruns that wait, and notes on what the view left out.

    With `run`, which is any name that selects one, they are that run's own results instead.
    """
    models = models or Models(view)
    if run is not None:
        chosen = Runs(view, models).find(run, models_in(where))
        cells, notes = cells_of_run(view, chosen, where, models)
        return cells, [], [f"Run {run} is {chosen.name}"] * (run != chosen.name) + notes
    on_names, conditions = _split(models, where)
    state = models.results(conditions)
    on_cells = {field: wanted for field, wanted in conditions.items() if field in CELL_FIELDS}
    aside = displaced(view, models, state if on_cells == conditions else models.results(on_cells))
    events = [event for event, _ in state.found if _has_names(models, event.record, on_names)]
    cells, unamended = _cells(view, models, (one for one in events if not (one.record.rerun or one.id in aside)))
    reruns = [models.renamed(event.record) for event in events if event.record.rerun or event.id in aside]
    contested = set(map(model_and_task, reruns))
    rivals = (cell for cell in cells if model_and_task(cell.result) in contested)
    held = {models.renamed(cell.stored).fingerprint() for cell in rivals} if reruns else set()
    waiting = [rerun for rerun in reruns if rerun.fingerprint() not in held]
    return _without_answered_placeholders(cells), waiting, [*state.notes, *unamended]


def _split(models: Models, where: Where | None) -> tuple[Conditions, Conditions]:
    """The conditions that hold of the view's names, and those that the stored records can answer."""
    conditions = conditions_of(where)
    typed = conditions.get("model")
    has_label = isinstance(typed, list) and any("@" in name or "+" in name for name in typed)
    late = ("model", "revision", "step") if models.aliases or has_label else ("step",)
    return {field: conditions.pop(field) for field in late if field in conditions}, conditions


def _has_names(models: Models, stored: Result, conditions: Conditions) -> bool:
    if not conditions:
        return True
    result, names = models.renamed(stored), conditions.get("model")
    if isinstance(names, list) and any(models.is_named(name, Variant.of(stored)) for name in names):
        conditions = conditions | {"model": [result.model]}
    return matches({field: getattr(result, field) for field in conditions}, conditions)


def result_history(view: View) -> list[Event[Result]]:
    """Every version of every result that the view admits, in order of arrival."""
    versions = (version for history in view.state(Result).histories for version in history)
    return view.events(sorted(version.position for version in versions if view.horizon.admits(version)), Result)


def run_cells(view: View, run: str, where: Where | None = None) -> tuple[list[Cell], list[str]]:
    """A run's own last result in each cell, whether or not that holds the cell, and notes. Retracted ones stay out."""
    cells, _, notes = held_cells(view, where, run=run)
    return cells, notes


def models_in(where: Where | None) -> list[str]:
    """The models that a filter names."""
    names = conditions_of(where).get("model")
    return names if isinstance(names, list) else []


def meeting_events(view: View, run: Run, where: Where | None, models: Models) -> list[Event[Result]]:
    """Those of a run's results that meet a filter."""
    on_names, conditions = _split(models, where)
    events = [event for event in run.events if _has_names(models, event.record, on_names)]
    if not conditions:
        return events
    # To ask for these results is to have the filter's fields checked.
    models.results(conditions)
    versions = {version.position: version for version in view.versions(event.position for event in events)}
    rows = (version_row(event, versions[event.position]) | {"run": run.name} for event in events)
    return [event for event, row in zip(events, rows, strict=True) if matches(row, conditions)]


def cells_of_run(view: View, run: Run, where: Where | None, models: Models) -> tuple[list[Cell], list[str]]:
    meeting, notes = meeting_events(view, run, where, models), models.results().notes
    cells, unamended = _cells(view, models, meeting)
    for cell in cells:
        cell.result = replace(cell.result, run=run.name)
    return _without_answered_placeholders(cells), [*notes, *unamended]


def _cells(view: View, models: Models, events: Iterable[Event[Result]]) -> tuple[list[Cell], list[str]]:
    """With a note for each amendment of a task that some of them lack."""
    events, directions = list(events), Directions(view)
    missed = missed_fixes(view, [event.record for event in events], unrecorded=True)
    cells = [
        Cell(view, event, patches, directions.applied(models.renamed(event.record)))
        for event, patches in zip(events, missed, strict=True)
    ]
    return cells, unamended_notes([(cell.result, cell.missed) for cell in cells])


def _without_answered_placeholders(cells: list[Cell]) -> list[Cell]:
    if not any(cell.result.is_placeholder for cell in cells):
        return cells
    real = grouped((cell.result for cell in cells if not cell.result.is_placeholder), model_and_task)
    return [cell for cell in cells if not any(map(cell.result.stands_for, real.get(model_and_task(cell.result), ())))]


def grouped(members: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    """The members that share each key, in their order."""
    groups: dict[Key, list[T]] = {}
    for member in members:
        groups.setdefault(key(member), []).append(member)
    return groups


def under_protocol(cells: Sequence[Cell], protocol: str | None) -> list[Cell]:
    """The cells of a protocol. A declared one also reports the default protocol's whole runs, on its own items."""
    protocol = protocol_named(protocol)
    if protocol is None:
        return list(cells)
    own = [cell for cell in cells if cell.stored.protocol == protocol]
    if protocol not in PROTOCOLS:
        return own
    taken = {(_place(cell.result), cell.stored.shots) for cell in own if not cell.stored.is_placeholder}
    whole = [
        Cell(cell.view, cell.event, cell.missed, cell.result)
        for cell in cells
        if cell.stored.protocol in (None, DEFAULT_PROTOCOL) and cell.stored.protocol != protocol
        # A document does not say how many shots its results had.
        if cell.stored.limit is None and taken.isdisjoint((_place(cell.result), n) for n in (None, cell.stored.shots))
    ]
    if size := PROTOCOLS[protocol].panel_size:
        # A panel is drawn from all of a task's items, so a run that left some unscored cannot give it.
        whole = [cell for cell in whole if not cell.stored.n_unscored]
        whole = [
            cell for cell in whole if not cell.unusable or (cell.stored.state != "ok" and not cell.stored.protocol)
        ]
        _keep_panel([cell for cell in whole if not cell.unusable], size, PROTOCOLS[protocol].panel_seed)
    for cell in whole:
        cell.result = replace(cell.result, protocol=protocol)
    return _without_answered_placeholders(own + whole)


def _keep_panel(cells: list[Cell], size: int, seed: int) -> None:
    from ledger.benchmarks.estimates import scored

    for cell in cells:
        cell.items = cell.items.panel(cell.stored.task, size, seed)
    results = scored([cell.result for cell in cells], [cell.items for cell in cells])
    for cell, result in zip(cells, results, strict=True):
        cell.result = replace(result, n_selected=result.n_scored)


def require_model(models: Models, name: str, cells: Sequence[Cell]) -> list[Cell]:
    """The cells of the model that a name or label selects, which must be some."""
    wanted = set(models.require(name, (Variant.of(cell.result) for cell in cells)))
    return [cell for cell in cells if Variant.of(cell.result) in wanted]


def interval_flags(lower: float | None, upper: float | None, units: int | None) -> list[str]:
    """Why an interval says less than it seems to."""
    if lower is None:
        return []
    return ["zero_width"] * (lower == upper) + ["small_sample"] * (units is not None and units < _FEW_ITEMS)
