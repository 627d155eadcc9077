"""Which of a model's results are a suite's members, and whether they can be added up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from ledger.benchmarks.cells import Cell, grouped
from ledger.benchmarks.protocols import DEFAULT_PROTOCOL
from ledger.benchmarks.records import Suite, SuiteTask
from ledger.benchmarks.result import Result, is_metric, metric_label
from ledger.benchmarks.settings import names_setup, telling_parts
from ledger.benchmarks.task_parts import across_tasks
from ledger.benchmarks.variants import Variant
from ledger.errors import Refused, listing

# One model's result for each member that it has any for, by task.
Chosen = dict[str, Cell]


def is_named_by(result: Result, task: SuiteTask) -> bool:
    """Whether a result is the one that a suite names. One with no value may leave its metric and shots unsaid."""
    vague = result.state != "ok"
    metric = task.metric is None or is_metric(task.metric, result.metric, result.filter)
    metric = metric or (vague and not result.filter and result.metric in (None, str(task.metric).partition(",")[0]))
    shots = task.shots in (None, result.shots) or (vague and result.shots is None)
    # A result whose settings were never recorded is not known to lack those that the suite names.
    unsaid = result.setup is None and (vague or (result.task_settings is None and "=" in (task.setup or "")))
    return metric and shots and (unsaid or names_setup(task.setup, result.setup))


def choices_among(results: list[Result]) -> str:
    """The metrics, shots and setups of one task's results, in words."""
    derived = telling_parts({result.setup for result in results if result.task_settings})
    return listing(sorted({_described(one, derived.get(one.setup, one.setup)) for one in results}), 6, "; ")


def _described(result: Result, setup: str | None) -> str:
    shots = "" if result.shots is None else f" {result.shots}-shot"
    return f"{metric_label(result.metric, result.filter)}{shots} {setup or ''}".strip()


def chosen_members(suite: Suite, cells: Sequence[Cell]) -> Iterator[tuple[Cell, Chosen]]:
    """For each model, one of its cells and its members. It refuses a suite that is unclear or cannot be added up."""
    members = {member.task: member for member in suite.tasks}
    fitting = [one for one in cells if one.result.task in members and is_named_by(one.result, members[one.result.task])]
    valued = [cell.result for cell in fitting if cell.result.state == "ok"]
    check_metrics(suite, valued)
    _check_directions(suite, valued)
    _check_units(suite, valued)
    for own in _by_model(fitting):
        chosen = {task: _one_of(suite, rivals) for task, rivals in grouped(own, attrgetter("result.task")).items()}
        _check_overlap(suite, chosen)
        yield own[0], chosen
    seen = {Variant.of(cell.result)[:2] for cell in fitting}
    for weights, own in grouped(cells, lambda cell: Variant.of(cell.result)[:2]).items():
        if weights not in seen:
            yield own[0], {}


def _by_model(cells: list[Cell]) -> list[list[Cell]]:
    """A result with no value may leave its variant unsaid, and then joins each that it fits."""
    whole = across_tasks([cell.result for cell in cells if cell.result.state == "ok"])

    def key(cell: Cell) -> tuple[Variant, str, str, str | None]:
        result = cell.result
        return whole(result), result.kind, result.protocol or DEFAULT_PROTOCOL, result.provider

    groups = grouped((cell for cell in cells if cell.result.state == "ok"), key)
    by_name = grouped(groups, lambda place: place[0].model)
    for cell in (cell for cell in cells if cell.result.state != "ok"):
        variant, *rest = key(cell)
        fits = [one for one in by_name.get(variant.model, ()) if variant.covers(one[0]) and list(one[1:]) == rest]
        for place in fits or [key(cell)]:
            groups.setdefault(place, []).append(cell)
    return list(groups.values())


def _one_of(suite: Suite, rivals: list[Cell]) -> Cell:
    """Of runs that differ only in their limits, the largest."""
    valued = [cell for cell in rivals if cell.result.state == "ok"]
    if len({(cell.result.shots, cell.result.setup) for cell in valued}) > 1:
        raise _unclear(suite, [cell.result for cell in valued])
    return max(valued or rivals, key=lambda cell: (cell.result.limit is None, cell.result.limit or 0))


def _unclear(suite: Suite, results: list[Result]) -> Refused:
    return Refused(
        f"the suite {suite.suite} must say which result of {results[0].task} it means: {choices_among(results)}. "
        "Declare it with TASK:METRIC, --shots or the member's `setup`"
    )


def check_metrics(suite: Suite, results: Iterable[Result]) -> None:
    """Refuse a suite that leaves open which of a task's metrics it means."""
    by_task = grouped((result for result in results if result.state == "ok"), attrgetter("task"))
    for member in suite.tasks:
        named = [result for result in by_task.get(member.task, ()) if is_named_by(result, member)]
        if len({(one.metric, one.filter or "none") for one in named}) > 1:
            raise _unclear(suite, named)


def _check_directions(suite: Suite, results: list[Result]) -> None:
    named: dict[bool | None, set[str]] = defaultdict(set)
    for result in results:
        named[result.higher_is_better].add(f"{result.task} {metric_label(result.metric, result.filter)}")
    names = {direction: listing(sorted(own), 3, "; ") for direction, own in named.items()}
    if None in names:
        raise Refused(
            f"the suite {suite.suite} cannot be added up, since nothing says which way is better for {names[None]}. "
            "Say it with `ledger direction DB METRIC higher|lower`"
        )
    if len(names) > 1:
        raise Refused(
            f"the suite {suite.suite} would add opposed directions: higher is better for {names[True]}, "
            f"and lower for {names[False]}. Declare a suite for each"
        )


def _check_units(suite: Suite, results: list[Result]) -> None:
    tasks = {"score" if result.unit == "percent" else result.unit: result.task for result in results}
    if len(tasks) > 1:
        units = listing([f"{task} is in {unit}" for unit, task in sorted(tasks.items())])
        raise Refused(f"the suite {suite.suite} would add unlike units: {units}")


def _check_overlap(suite: Suite, chosen: Chosen) -> None:
    holders: dict[str, str] = {}
    for task, cell in chosen.items():
        for leaf in (task, *cell.result.subtasks):
            if holders.setdefault(leaf, task) != task:
                raise Refused(
                    f"the suite {suite.suite} would count {leaf} twice, in {holders[leaf]} and in {task}. "
                    "Declare it again without one of them"
                )
