"""The leaderboard: models against tasks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import attrgetter

from msgspec import Struct

from ledger.benchmarks.cells import Cell, held_cells, interval_flags, under_protocol
from ledger.benchmarks.directions import unknown_direction_notes
from ledger.benchmarks.known_metrics import is_known_share
from ledger.benchmarks.models import Models
from ledger.benchmarks.protocols import DEFAULT_PROTOCOL, ProtocolOptions
from ledger.benchmarks.result import Kind, Result, State, metric_label
from ledger.benchmarks.setups import setup_labels, setup_place
from ledger.benchmarks.task_parts import headings_of
from ledger.benchmarks.unscored import possible_values
from ledger.benchmarks.variants import Variant
from ledger.core import Answer, View
from ledger.errors import counted
from ledger.options import takes
from ledger.projections import Row
from ledger.tables import readable, twin_notes


class Standing(Struct, frozen=True):
    """One cell of the leaderboard. `reruns` counts the results that wait beside it.

    `label` and `setup_label` say as much of the model and of the setup as tells them from the others.
    `value_low` and `value_high` are the value if each of `n_unscored` items had got the least score, or the most.
    """

    model: str
    task: str
    metric: str | None
    filter: str | None
    value: float | None
    lower: float | None
    upper: float | None
    n_scored: int | None
    state: State
    flags: str | None
    reruns: int
    revision: str | None
    shots: int | None
    limit: int | None
    setup: str | None
    protocol: str | None
    kind: Kind
    unit: str
    higher_is_better: bool | None
    stderr: float | None
    chance_value: float | None
    majority_value: float | None
    majority_prediction_share: float | None
    constant_prediction: bool | None
    cause: str | None
    run: str | None
    provider: str | None
    id: str
    label: str
    variant: str | None
    step: int | None
    setup_label: str | None
    harness: str | None
    n_unscored: int | None
    value_low: float | None
    value_high: float | None


_BASELINES = ("chance_value", "majority_value", "majority_prediction_share", "constant_prediction")
_COPIED = [name for name in Standing.__struct_fields__ if name in Result.__struct_fields__]
_NORMAL_95 = 1.959963984540054
_SETUP = {"shots": "{}-shot", "limit": "limit {}", "setup_label": "{}", "protocol": "{}", "provider": "{}"}
_HEADINGS = ("task", "metric", "setup")


@takes(ProtocolOptions)
def leaderboard(view: View, options: ProtocolOptions) -> Answer[Standing]:
    """List every cell, task by task with the best model first. With a `protocol`, as that protocol reports it."""
    models = Models(view)
    cells, reruns, notes = held_cells(view, options.where, models)
    waiting = Counter(rerun.cell for rerun in reruns if not rerun.is_placeholder)
    reported = under_protocol(cells, options.protocol)
    labels = models.labels(Variant.of(cell.result) for cell in reported)
    setups = setup_labels(cell.result for cell in reported)
    standings = [
        Standing(
            label=labels[Variant.of(cell.result)],
            setup_label=setups.get(setup_place(cell.result)),
            reruns=waiting[models.renamed(cell.stored).cell] if waiting else 0,
            **_figures(cell),
        )
        for cell in reported
    ]
    notes += unknown_direction_notes([cell.result for cell in reported])
    for field in ("model", "task", "metric"):
        notes += twin_notes(field, map(attrgetter(field), standings))
    if waiting:
        notes.append(f"Not shown: {counted(waiting.total(), 'rerun')}. `ledger state DB result` lists them")
    if (left := len(cells) - len(reported)) > 0:
        notes.append(f"Left out, as not reportable under {options.protocol}: {counted(left, 'cell')}")
    return Answer(sorted(standings, key=_rank), view.receipt, notes, Standing.__struct_fields__)


def _figures(cell: Cell) -> Row:
    result = cell.result
    fields: Row = {name: getattr(result, name) for name in _COPIED}
    fields |= {name: getattr(result.reference, name, None) for name in _BASELINES}
    fields["value_low"], fields["value_high"] = possible_values(result)
    flags = []
    if interval := _from_stderr(result):
        fields["lower"], fields["upper"] = interval
        flags.append("from_stderr")
    flags += interval_flags(fields["lower"], fields["upper"], result.n_scored)
    flags += [f"unscored:{result.n_unscored}"] * bool(result.n_unscored)
    flags += [f"samples_{result.samples}"] * (result.samples in ("incomplete", "disagree"))
    flags += ["amended"] * bool(result.patches) + ["unamended"] * bool(cell.missed)
    return fields | {"flags": ",".join(flags) or None}


def _from_stderr(result: Result) -> tuple[float, float] | None:
    """The normal interval, for a value that has no other and that its items do not contradict."""
    value, stderr = result.value, result.stderr
    if value is None or stderr is None or stderr < 0 or result.lower is not None or result.samples == "disagree":
        return None
    lower, upper = value - _NORMAL_95 * stderr, value + _NORMAL_95 * stderr
    if not is_known_share(result.metric, result.filter) or not 0 <= value <= 100:
        return lower, upper
    return max(lower, 0), min(upper, 100 if result.unit == "percent" or value > 1 else 1)


def _rank(standing: Standing) -> tuple[object, ...]:
    """With no direction, a value ranks nothing, and the models go by name."""
    setup = [str(getattr(standing, name) or "") for name in ("task", "metric", "filter", *_SETUP)]
    is_unranked = standing.value is None or standing.higher_is_better is None
    value = 0 if is_unranked else (standing.value or 0) * (-1 if standing.higher_is_better else 1)
    return *setup, is_unranked, value, standing.model, standing.step or 0, standing.variant or ""


class GridRow(Struct, frozen=True):
    """One task, metric and setup, with the standing of each model that has one."""

    task: str
    metric: str
    setup: str
    standings: dict[str, Standing] = {}


class Grid:
    """Standings laid out for people: a row for each task and metric, and a column for each model."""

    def __init__(self, standings: Sequence[Standing]) -> None:
        self._varying = [part for part in _SETUP if _varies(part, standings)]
        parts = ("task", "metric", "filter", *self._varying)
        by_task: dict[str, dict[tuple[object, ...], GridRow]] = {}
        headed = zip(headings_of(standings, [one.label for one in standings]), standings, strict=True)
        for heading, standing in sorted(headed, key=lambda pair: pair[1].value is None):
            model = heading + " (synthetic)" * (standing.kind == "synthetic")
            rows, key = by_task.setdefault(standing.task, {}), attrgetter(*parts)(standing)
            # A cell with no value may leave parts unsaid, and then stands in each row that it fits.
            known = rows.items() if standing.value is None else ()
            fitting = [row for other, row in known if all(a in (None, b) for a, b in zip(key, other, strict=True))]
            for row in fitting or [rows.setdefault(key, self._row_for(standing))]:
                row.standings.setdefault(model, standing)
        self.rows = [row for task in sorted(by_task) for row in by_task[task].values()]
        shown = {model: standing for row in self.rows for model, standing in row.standings.items()}
        # Checkpoints go by their numbers.
        self.models = sorted(shown, key=lambda name: (shown[name].model, shown[name].step or 0, name))

    def _row_for(self, standing: Standing) -> GridRow:
        metric = metric_label(standing.metric, standing.filter) + _direction_remark(standing)
        return GridRow(standing.task, metric, setup_label({part: getattr(standing, part) for part in self._varying}))

    def table(self) -> tuple[list[str], list[Row]]:
        """The columns, and rows of text. A cell is None where nothing is known."""
        # The space keeps a model that is named like a heading in a column of its own.
        columns = {model: model + " " * (model in _HEADINGS) for model in self.models}
        headings = [name for name in _HEADINGS if name != "setup" or self._varying]
        rows = [
            {name: getattr(row, name) for name in headings}
            | dict.fromkeys(columns.values())
            | {columns[model]: _shown(standing) for model, standing in row.standings.items()}
            for row in self.rows
        ]
        return [*headings, *columns.values()], rows


def _direction_remark(standing: Standing) -> str:
    if standing.higher_is_better is None:
        return "" if standing.value is None else " (direction unknown)"
    return "" if standing.higher_is_better else " (lower wins)"


def setup_label(fields: Mapping[str, object]) -> str:
    """The shots, limit, setup_label, protocol and provider among these fields, in words."""
    return ", ".join(form.format(fields[part]) for part, form in _SETUP.items() if fields.get(part) is not None)


def _varies(part: str, standings: Sequence[Standing]) -> bool:
    """Whether the rows must say this part of the setup. One that a cell with no value leaves unsaid does not count."""
    valued = {getattr(standing, part) for standing in standings if standing.value is not None}
    stated = {getattr(standing, part) for standing in standings} - {None, DEFAULT_PROTOCOL if None in valued else None}
    return len(valued | stated) > 1


def _shown(standing: Standing) -> str:
    def short(number: float | None) -> str:
        return readable(float(number or 0)) if abs(number or 0) >= 1000 else f"{number:.4g}"

    if standing.value is None:
        return standing.state
    interval = "" if standing.lower is None else f" [{short(standing.lower)}, {short(standing.upper)}]"
    remarks = [*(standing.flags or "").split(","), counted(standing.reruns, "rerun") if standing.reruns else ""]
    if standing.n_unscored:
        count = f"{standing.n_scored} of {(standing.n_scored or 0) + standing.n_unscored} scored"
        ends = "" if standing.value_low is None else f": {short(standing.value_low)} to {short(standing.value_high)}"
        remarks[remarks.index(f"unscored:{standing.n_unscored}")] = count + ends
    said = ", ".join(remark.replace("_", " ") for remark in remarks if remark)
    return short(standing.value) + interval + (f" ({said})" if said else "")
