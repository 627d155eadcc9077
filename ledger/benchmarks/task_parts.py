"""A task can bring its own solver and sampling. What all its runs share is no reason to take one model for two."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from ledger.benchmarks.cells import grouped
from ledger.benchmarks.settings import parts_of
from ledger.benchmarks.variants import OfModel, Variant, labels_of

_SET_BY_TASKS = {
    *("solver", "solver_arguments", "system_prompt", "epochs", "oversight", "temperature", "max_tokens", "stop"),
    *("message_limit", "token_limit", "turn_limit", "time_limit", "working_limit"),
}


class _Run(OfModel, Protocol):
    @property
    def task(self) -> str: ...
    @property
    def state(self) -> str: ...


def shared_parts(results: Iterable[_Run]) -> dict[str, frozenset[str]]:
    """For each task that was run, the parts of a variant that a task can set and that all its runs have."""
    runs = grouped((result for result in results if result.state in ("ok", "failed")), lambda result: result.task)
    variants = {task: {result.variant for result in own} for task, own in runs.items()}
    return {task: frozenset.intersection(*map(_task_parts, own)) for task, own in variants.items()}


def headings_of(entries: Sequence[_Run], labels: list[str]) -> list[str]:
    """Each entry's label, or where that saves columns, one without what all the runs of its task share."""
    shared = shared_parts(entries)
    if not any(shared.values()):
        return labels
    bare = [_without(entry, shared.get(entry.task, frozenset())) for entry in entries]
    if len(set(bare)) >= len(set(labels)):
        return labels
    shorter = labels_of(bare)
    return [shorter[one] for one in bare]


def across_tasks(entries: Sequence[_Run]) -> Callable[[_Run], Variant]:
    """Gives an entry's variant without what its task brought: the settings that vary in no task of the model."""
    varied: dict[tuple[str, str | None], set[str]] = {}
    for (model, revision, _), own in grouped(entries, lambda one: (one.model, one.revision, one.task)).items():
        parts = [_task_parts(entry.variant) for entry in own]
        differing = frozenset.union(*parts) - frozenset.intersection(*parts)
        varied.setdefault((model, revision), set()).update(part.partition("=")[0] for part in differing)

    def whole(entry: _Run) -> Variant:
        kept = varied.get((entry.model, entry.revision), ())
        brought = (part for part in _task_parts(entry.variant) if part.partition("=")[0] not in kept)
        return _without(entry, frozenset(brought))

    return whole


def _task_parts(variant: str | None) -> frozenset[str]:
    return frozenset(part for part in parts_of(variant) if part.partition("=")[0] in _SET_BY_TASKS)


def _without(entry: _Run, parts: frozenset[str]) -> Variant:
    kept = "+".join(part for part in parts_of(entry.variant) if part not in parts)
    return Variant(entry.model, entry.revision, kept or None)
