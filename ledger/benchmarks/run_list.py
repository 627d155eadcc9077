"""Listing runs, with the settings that tell them apart."""

from collections.abc import Sequence
from functools import cache
from operator import attrgetter

from msgspec import Struct

from ledger.asof import WhereOptions
from ledger.benchmarks.cells import grouped, meeting_events
from ledger.benchmarks.models import Models
from ledger.benchmarks.result import Result
from ledger.benchmarks.run_index import Run, Runs
from ledger.benchmarks.settings import parts_of
from ledger.bulk import collector_paused
from ledger.core import Answer, View
from ledger.errors import counted, listing
from ledger.options import takes

_FIELDS = ("revision", "shots", "limit", "protocol")
_MOST_VALUES = 3
_setting_fields = attrgetter("variant", "setup", *_FIELDS)


class RunRow(Struct, frozen=True):
    """One model's part in a run. `time` is when the run began, or if its log does not say, when it could be known.

    `settings` has only those in which another listed run of the same task differs. `failed` counts the tasks that
    have a result with no value, and `reruns` the results that wait beside their cells' holders.
    """

    run: str
    time: str
    model: str
    n_tasks: int
    tasks: str
    failed: int
    harness: str | None
    settings: str | None
    results: int
    reruns: int
    kind: str


@takes(WhereOptions)
@collector_paused()
def runs(view: View, options: WhereOptions) -> Answer[RunRow]:
    """List the runs by their own time, oldest first. `where` selects results, and so the runs that gave them."""
    models = Models(view)
    parts = []
    for run in Runs(view, models).all:
        results = (models.renamed(event.record) for event in meeting_events(view, run, options.where, models))
        parts += [(run, own) for _, own in sorted(grouped(results, lambda result: result.model).items())]
    settings = _telling_settings([results for _, results in parts])
    rows = [_row(*part, own) for part, own in zip(parts, settings, strict=True)]
    notes = list(models.results().notes)
    if unnamed := sum(result.run is None and not result.is_placeholder for result in models.results()):
        notes.append(f"In no run, since they were recorded with no `run`: {counted(unnamed, 'result')}")
    return Answer(rows, view.receipt, notes, RunRow.__struct_fields__)


def _row(run: Run, results: list[Result], settings: str | None) -> RunRow:
    tasks = sorted({result.task for result in results})
    return RunRow(
        run=run.name,
        time=run.time_text,
        model=results[0].model,
        n_tasks=len(tasks),
        tasks=",".join(tasks),
        failed=len({result.task for result in results if result.state != "ok"}),
        harness=", ".join(run.harnesses) or None,
        settings=settings,
        results=len(results),
        reruns=sum(result.rerun is not None for result in results),
        kind=",".join(sorted({result.kind for result in results})),
    )


def _settings(variant: str | None, setup: str | None, *values: object) -> frozenset[str]:
    fields = (f"{name}={value}" for name, value in zip(_FIELDS, values, strict=True) if value is not None)
    return frozenset((*fields, *parts_of(variant), *parts_of(setup)))


def _telling_settings(parts: Sequence[list[Result]]) -> list[str | None]:
    """Tasks differ from each other in many settings, so each is compared only with itself in the other runs."""
    per_run: list[dict[object, frozenset[str]]] = []
    shared: dict[object, frozenset[str]] = {}
    settings_of = cache(_settings)
    for results in parts:
        own: dict[object, frozenset[str]] = {}
        for result in results:
            question, settings = (result.task, result.metric, result.filter), settings_of(*_setting_fields(result))
            own[question] = own[question] | settings if question in own else settings
        per_run.append(own)
        shared |= {question: settings & shared.get(question, settings) for question, settings in own.items()}
    return [_text({part for question in own for part in own[question] - shared[question]}) for own in per_run]


def _text(settings: set[str]) -> str | None:
    by_name = grouped(sorted(settings), lambda part: part.partition("=")[0])
    return ", ".join(listing(parts, _MOST_VALUES) for parts in by_name.values()) or None
