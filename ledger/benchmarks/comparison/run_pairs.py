"""Two runs side by side: which result of one answers which of the other."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from ledger.benchmarks.cells import Cell, cells_of_run, grouped, models_in, under_protocol
from ledger.benchmarks.comparison.matchups import Matchups, question_of
from ledger.benchmarks.comparison.run_choice import RunChoice
from ledger.benchmarks.models import Models
from ledger.benchmarks.protocols import ProtocolOptions
from ledger.benchmarks.records import Subset
from ledger.benchmarks.run_index import LATEST, Run, Runs
from ledger.benchmarks.suites.aggregates import aggregates
from ledger.benchmarks.suites.declare import suite_named
from ledger.benchmarks.variants import Variant, model_label
from ledger.core import View
from ledger.errors import listing

# Several runs can have one reference, and each reads its cells anew.
_in_run = attrgetter("result.run", "result.cell")


class PairedRuns(NamedTuple):
    """`matchups.pairs` has the run's cell first. `missing` are the reference's cells that nothing answers."""

    runs: list[tuple[Run, Run]]
    cells: list[Cell]
    ref_cells: list[Cell]
    matchups: Matchups
    missing: list[Cell]
    notes: list[str]


def pair_runs(
    view: View,
    options: ProtocolOptions,
    ref_run: str,
    models: Models,
    *,
    model_names: Sequence[str] = (),
    ref_model: str | None = None,
    across: Sequence[str] = (),
    subset: Subset = "full",
    suite: str | None = None,
) -> PairedRuns:
    """Pair the cells of `options.run`, by default the latest, with those of `ref_run`. The first notes name the runs.

    `model_names` and `ref_model` keep only those models of each run. With a `suite`, its aggregates are paired.
    """
    choice = RunChoice(
        Runs(view, models), options.run or LATEST, ref_run, model_names or models_in(options.where), ref_model
    )
    notes = [f"Compared run {described(run)} with the reference {described(ref)}" for run, ref in choice.pairs]

    def cells_of(run: Run, names: Sequence[str], side: str) -> list[Cell]:
        cells, of_run = cells_of_run(view, run, options.where, models)
        cells = _of_models(under_protocol(cells, options.protocol), names, models)
        notes.extend(of_run)
        if suite is not None:
            cells, of_suite = aggregates(suite_named(view, suite), cells, models)
            notes.extend(f"In the {side}: {note}" for note in of_suite)
        return cells

    cells: list[Cell] = []
    ref_cells: list[Cell] = []
    matchups = Matchups(across)
    for run, ref in choice.pairs:
        names = [name for name in model_names if len(choice.pairs) == 1 or run.has_model([name])]
        ref_names = [ref_model] if ref_model else names if ref.has_model(names) else ()
        ours, theirs = cells_of(run, names, "run"), cells_of(ref, ref_names, "reference")
        _match(matchups, ours, theirs, subset)
        cells += ours
        ref_cells += theirs
    answered = {_in_run(pair[1]) for pair in (*matchups.pairs, *(pair for pair, _ in matchups.unlike))}
    missing = list({_in_run(cell): cell for cell in ref_cells if _in_run(cell) not in answered}.values())
    return PairedRuns(choice.pairs, cells, ref_cells, matchups, missing, [*dict.fromkeys(notes), *choice.notes])


def described(run: Run) -> str:
    """A run's name, models and time."""
    names = listing(sorted({model_label(result.model, result.revision) for result in run.results}), 5)
    return f"{run.name} ({names}, {run.time_text})"


def _of_models(cells: list[Cell], names: Sequence[str], models: Models) -> list[Cell]:
    present = {Variant.of(cell.result) for cell in cells}
    wanted = {variant for name in names for variant in models.require(name, present)} or present
    return [cell for cell in cells if Variant.of(cell.result) in wanted]


def _match(matchups: Matchups, cells: list[Cell], ref_cells: list[Cell], subset: Subset) -> None:
    ours, theirs = (grouped((cell for cell in side if cell.result.metric), question_of) for side in (cells, ref_cells))
    our_models, ref_models = ({cell.result.model for cell in side} for side in (cells, ref_cells))
    # One model's result never stands in for that of another which the reference has too.
    is_other_model = len(ref_models) == 1 and our_models.isdisjoint(ref_models)
    for question in sorted(ours.keys() & theirs.keys(), key=str):
        own, refs = (grouped(side[question], lambda cell: Variant.of(cell.result)) for side in (ours, theirs))
        free = [variant for variant in own if variant not in refs]
        for ref in refs:
            for partner in [ref] if ref in own else _nearest(ref, free) or (free if is_other_model else []):
                matchups.add_sides(own[partner], refs[ref], subset)


def _nearest(ref: Variant, among: list[Variant]) -> list[Variant]:
    """The same model with the same settings, or else at the same revision, or else at all."""
    for key in (attrgetter("model", "variant"), attrgetter("model", "revision"), attrgetter("model")):
        if found := [one for one in among if key(one) == key(ref)]:
            return found
    return []
