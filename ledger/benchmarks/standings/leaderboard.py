"""The leaderboard: models against tasks."""

from collections import Counter
from operator import attrgetter

from msgspec import Struct

from ledger.benchmarks.cells import Cell, grouped, held_cells, interval_flags, under_protocol
from ledger.benchmarks.directions import unknown_direction_notes
from ledger.benchmarks.models import Models
from ledger.benchmarks.protocols import SuiteOptions
from ledger.benchmarks.result import Kind, Result, State
from ledger.benchmarks.setups import setup_labels, setup_place
from ledger.benchmarks.standings.best import AgainstBest, Place, contest_of, interval_from_stderr, places
from ledger.benchmarks.suites.aggregates import aggregates
from ledger.benchmarks.suites.declare import suite_named
from ledger.benchmarks.unscored import possible_values
from ledger.benchmarks.variants import Variant
from ledger.bulk import collector_paused
from ledger.core import Answer, View
from ledger.errors import counted
from ledger.options import takes
from ledger.projections import Row
from ledger.tables import twin_notes


class Standing(Struct, frozen=True):
    """One cell of the leaderboard. `reruns` counts the results that wait beside it.

    `label` and `setup_label` say as much of the model and of the setup as tells them from the others.
    `value_low` and `value_high` are the value if each of `n_unscored` items had got the least score, or the most.
    `rank` is among the results of one task, metric and setup. `against_best` says whether it is the `best`, `tied` with
    that, `behind` it or `untested`, by the adjusted p-value `p_best`.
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
    rank: int | None = None
    against_best: AgainstBest | None = None
    p_best: float | None = None
    tested_by: str | None = None


_BASELINES = ("chance_value", "majority_value", "majority_prediction_share", "constant_prediction")
_COPIED = [name for name in Standing.__struct_fields__ if name in Result.__struct_fields__]
SETUP_PARTS = {"shots": "{}-shot", "limit": "limit {}", "setup_label": "{}", "protocol": "{}", "provider": "{}"}


@takes(SuiteOptions)
@collector_paused()
def leaderboard(view: View, options: SuiteOptions) -> Answer[Standing]:
    """List every cell, task by task with the best model first. With a `protocol`, as that protocol reports it.

    With a `suite`, list each model's aggregate instead.
    """
    models = Models(view)
    cells, reruns, notes = held_cells(view, options.where, models, options.run)
    waiting = Counter(rerun.cell for rerun in reruns if not rerun.is_placeholder)
    reported = under_protocol(cells, options.protocol)
    left = len(cells) - len(reported)
    if options.suite is not None:
        reported, of_suite = aggregates(suite_named(view, options.suite), reported, models, intervals=True)
        notes += of_suite
    labels = models.labels(Variant.of(cell.result) for cell in reported)
    setups = setup_labels(cell.result for cell in reported)
    placed = places(grouped(reported, lambda cell: contest_of(cell.result)).values())
    standings = [
        Standing(
            label=labels[Variant.of(cell.result)],
            setup_label=setups.get(setup_place(cell.result)),
            reruns=sum(waiting[models.renamed(one.stored).cell] for one, _ in cell.terms) if waiting else 0,
            **_figures(cell),
            **placed.get(cell, Place())._asdict(),
        )
        for cell in reported
    ]
    notes += unknown_direction_notes([cell.result for cell in reported if cell not in placed])
    for field in ("model", "task", "metric"):
        notes += twin_notes(field, map(attrgetter(field), standings))
    if waiting:
        notes.append(f"Not shown: {counted(waiting.total(), 'rerun')}. `ledger state DB result` lists them")
    if left > 0:
        notes.append(f"Left out, as not reportable under {options.protocol}: {counted(left, 'cell')}")
    return Answer(sorted(standings, key=_order), view.receipt, notes, Standing.__struct_fields__)


def _figures(cell: Cell) -> Row:
    result = cell.result
    fields: Row = {name: getattr(result, name) for name in _COPIED}
    fields |= {name: getattr(result.reference, name, None) for name in _BASELINES}
    fields["value_low"], fields["value_high"] = _possible_values(cell)
    fields["lower"], fields["upper"], fields["flags"] = interval_and_flags(cell)
    return fields


def _possible_values(cell: Cell) -> tuple[float | None, float | None]:
    if not cell.result.n_unscored:
        return None, None
    low = high = 0.0
    for member, weight in cell.terms:
        one = member.result
        least, most = possible_values(one) if one.n_unscored else (one.value, one.value)
        if least is None or most is None:
            return None, None
        low, high = low + weight * least, high + weight * most
    return low, high


def interval_and_flags(cell: Cell) -> tuple[float | None, float | None, str | None]:
    """The ends of a cell's interval, and what a reader should know of its figures."""
    result = cell.result
    normal = interval_from_stderr(result)
    lower, upper = normal or (result.lower, result.upper)
    flags = ["from_stderr"] * bool(normal) + interval_flags(lower, upper, result.n_scored)
    flags += [f"unscored:{result.n_unscored}"] * bool(result.n_unscored)
    flags += [f"samples_{result.samples}"] * (result.samples in ("incomplete", "disagree"))
    flags += ["amended"] * bool(result.patches) + ["unamended"] * bool(cell.missed)
    return lower, upper, ",".join(flags) or None


def _order(standing: Standing) -> tuple[object, ...]:
    """Where nothing is ranked, the models go by name."""
    setup = [str(getattr(standing, name) or "") for name in ("task", "metric", "filter", *SETUP_PARTS)]
    place = (0, standing.kind, standing.unit, standing.rank) if standing.rank else (1,)
    return *setup, place, standing.model, standing.step or 0, standing.variant or ""
