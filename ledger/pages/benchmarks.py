"""Benchmark results: the ranked models of a task or a suite, and the other tasks."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict, replace

from ledger.benchmarks import (
    Standing,
    Suite,
    Variant,
    contamination,
    contest_of,
    grouped,
    leaderboard,
    metric_label,
    setup_label,
)
from ledger.core import View
from ledger.errors import counted
from ledger.pages.catalogue import (
    Catalogue,
    catalogue_of,
    has_results,
    is_found,
    no_results,
    protocol_menu,
    search_box,
    suite_menu,
    task_menu,
)
from ledger.pages.contrasts import contrasts
from ledger.pages.items import to_items
from ledger.pages.model import Badge, Cell, Choice, Control, Page, Panel, Table, flag_badges
from ledger.pages.widgets import cell, first_of, link, remembered, text, to_lineage

_MOST_MODELS, _MOST_TASKS, _MOST_IN_A_REPORT = 20, 25, 10_000
_ABOUT = "Each value with its 95% interval. A tie cannot be told from the best, and yet may not equal it."
_DIRECTIONS = {True: None, False: "lower wins", None: "direction unknown"}
_AGAINST_BEST = {
    "best": [Badge("best", "good")],
    "tied": [Badge("tied with the best")],
    "untested": [Badge("not tested against the best")],
}
_CONTAMINATION = {
    "flagged": Badge("contaminated", "bad"),
    "partially_scanned": Badge("partly scanned", "warn"),
    "unknown": Badge("scan unknown", "warn"),
    "clean": Badge("clean", "good"),
    "unscanned": Badge("unscanned"),
}


def _task(catalogue: Catalogue, choice: Choice) -> Control:
    return task_menu(choice, list(catalogue.tasks), catalogue.found_by(choice))


def _controls(view: View, choice: Choice) -> list[Control]:
    if "result" not in view.types():
        return []
    task = [] if choice.suite else [_task(catalogue_of(view, choice), choice)]
    return [*task, suite_menu(view, choice), search_box(choice), protocol_menu(view, choice)]


@remembered(16)
def _ranked(view: View, choice: Choice) -> list[Panel]:
    catalogue, where = catalogue_of(view, choice), choice.conditions
    task = _task(catalogue, choice).value
    if task and not (choice.suite or choice.in_report):
        where |= {"task": [task]}
    standings = leaderboard(view, protocol=choice.protocol, suite=choice.suite, where=where)
    if not standings:
        return [no_results(view, "Ranked models").showing(standings)]
    first, *others = _Rankings(view, catalogue, choice).panels(standings)
    return [replace(first, notes=[*standings.notes, *first.notes]), *others]


class _Rankings:
    """A table for each task, metric and setup, since only those results are ranked against each other."""

    def __init__(self, view: View, catalogue: Catalogue, choice: Choice) -> None:
        self._view, self._catalogue, self._choice = view, catalogue, choice
        self._scans: dict[str, str] = {}

    def panels(self, standings: Sequence[Standing]) -> list[Panel]:
        contests = sorted(grouped(standings, contest_of).values(), key=lambda own: (own[0].task, -_n_values(own)))
        has_providers = len({one.provider for one in standings}) > 1
        listed, room = [], _MOST_IN_A_REPORT
        for own in contests:
            found = [one for one in own if is_found(self._choice, one.task, self._label(one))]
            shown = found[: room if self._choice.in_report else self._choice.offset + _MOST_MODELS]
            if shown:
                listed.append((own, len(found), shown))
                room -= len(shown)
        if not listed:
            empty = f"The search hides all {counted(len(standings), 'result')} of {text(standings[0].task)}."
            return [Panel(title="Ranked models", empty=empty)]
        if not self._choice.suite:
            where = self._choice.conditions | {"task": sorted({own[0].task for own, _, _ in listed})}
            scanned = contamination(self._view, protocol=self._choice.protocol, where=where)
            self._scans = {each.id: each.contamination for each in scanned}
        panels = [self._panel(_title(own[0], has_providers), own, n_found, shown) for own, n_found, shown in listed]
        left_out = [] if room else first_of(_MOST_IN_A_REPORT, len(standings), "results")
        return [replace(panels[0], about=_ABOUT, notes=[*panels[0].notes, *left_out]), *panels[1:]]

    def _label(self, one: Standing) -> str:
        return self._catalogue.label(Variant.of(one))

    def _panel(self, title: str, contest: list[Standing], n_found: int, shown: list[Standing]) -> Panel:
        ends = [end for one in contest for end in (one.lower, one.value, one.upper) if end is not None]
        scale = min(ends, default=0), max(ends, default=0)
        rows = [self._row(one, scale) for one in shown]
        table = Table(["Rank", "Model", "Value", "Remarks", "Items"], rows, "listing", named_by=(1,))
        links = {}
        if len(shown) < n_found:
            names = ("suite", "search", "protocol", "where")
            kept = {name: getattr(self._choice, name) for name in names}
            task = None if self._choice.suite else contest[0].task
            links["Show more"] = link("benchmarks", task=task, offset=2 * len(shown), **kept)
        notes = first_of(len(shown), len(contest), "models")
        return Panel(title=title, table=table, notes=notes, links=links)

    def _row(self, one: Standing, scale: tuple[float, float]) -> list[Cell]:
        catalogue, choice = self._catalogue, self._choice
        # An aggregate is not stored, so its id is that of its suite.
        model = cell(self._label(one), None if choice.suite else to_lineage(one.id))
        remarks = [*_AGAINST_BEST.get(one.against_best or "", []), *flag_badges(one.flags)]
        remarks += [Badge(counted(one.reruns, "rerun"), "warn")] * bool(one.reruns)
        remarks += [Badge("constant prediction", "warn")] * bool(one.constant_prediction)
        if one.value is not None and not choice.suite:
            remarks.append(_CONTAMINATION[self._scans.get(one.id, "unscanned")])
        bounds = None
        if one.value_low is not None:
            bounds = f"With the unscored items: {text(one.value_low)} to {text(one.value_high)}"
        items = Cell()
        if one.n_scored:
            is_listed = one.id in catalogue.with_items or (choice.suite and "from_stderr" not in (one.flags or ""))
            address = to_items(catalogue, choice, one, model=catalogue.selector(Variant.of(one)))
            items = Cell(counted(one.n_scored, "item"), address if is_listed else None)
        return [cell(one.rank), model, _value(one, *scale), Cell(detail=bounds, badges=remarks), items]


def _n_values(contest: list[Standing]) -> int:
    return sum(one.value is not None for one in contest)


def _title(one: Standing, has_providers: bool) -> str:
    setup = setup_label(asdict(one) | ({} if has_providers else {"provider": None}))
    parts = [one.metric and metric_label(one.metric, one.filter), setup]
    parts += ["percent" * (one.unit == "percent"), "synthetic" * (one.kind == "synthetic")]
    parts.append("no value" if one.value is None else _DIRECTIONS[one.higher_is_better])
    return text(f"{one.task}: {', '.join(filter(None, parts))}")


def _value(one: Standing, low: float, high: float) -> Cell:
    if one.value is None:
        return Cell(one.state.replace("_", " "), detail=one.cause and text(one.cause))
    if one.lower is None or one.upper is None:
        return Cell(text(one.value), detail="no interval")
    lower, value, upper = (
        (end - low) / (high - low) if high > low else 0.5 for end in (one.lower, one.value, one.upper)
    )
    return Cell(text(one.value), detail=f"{text(one.lower)} to {text(one.upper)}", span=(lower, value, upper))


def _tasks(view: View, choice: Choice) -> Iterator[Panel]:
    catalogue = catalogue_of(view, choice)
    if choice.suite in catalogue.suites:
        yield _members(catalogue.suites[choice.suite], choice)
    elif len(catalogue.tasks) > 1 and not choice.in_report:
        found = catalogue.found_by(choice)
        kept = {name: getattr(choice, name) for name in ("search", "protocol", "where", "ref")}
        links = {
            f"{text(task)} ({len(found[task]):,})": link("benchmarks", task=task, **kept)
            for task in list(found)[:_MOST_TASKS]
        }
        yield Panel(
            title="Tasks",
            about="Each with its number of models. The search finds the others." if links else "",
            empty=None if links else "The search finds no task or model.",
            notes=first_of(len(links), len(catalogue.tasks), "tasks") if links else (),
            links=links,
        )


def _members(suite: Suite, choice: Choice) -> Panel:
    rows = []
    for member in suite.tasks:
        address = link("benchmarks", task=member.task, protocol=choice.protocol, where=choice.where)
        setup = setup_label({"shots": member.shots, "setup_label": member.setup})
        rows.append([cell(member.task, address, setup and text(setup)), cell(member.metric), cell(member.weight or 1)])
    about = "The aggregate is their weighted mean. Its interval is about these tasks, and not about others like them."
    return Panel(title="Members", about=about, table=Table(["Task", "Metric", "Weight"], rows))


def _results(view: View, choice: Choice) -> list[Panel]:
    """What a search finds comes first."""
    ranked, tasks = _ranked(view, choice), list(_tasks(view, choice))
    return tasks + ranked if choice.search and not choice.suite else ranked + tasks


def _contrasts(view: View, choice: Choice) -> list[Panel]:
    return contrasts(view, choice, choice.suite or _task(catalogue_of(view, choice), choice).value)


def _subjects(view: View, choice: Choice) -> dict[str, Choice]:
    if not has_results(view, choice):
        return {}
    if choice.suite:
        return {choice.suite: choice}
    # A suite names its own tasks.
    suites = () if "task" in choice.conditions else catalogue_of(view, choice).suites
    return {"": choice} | {name: replace(choice, suite=name) for name in suites}


PAGE = Page(
    title="Benchmarks",
    parts={"results": _results, "contrasts": _contrasts},
    slow={"contrasts": "whole"},
    controls=_controls,
    subjects=_subjects,
    filters=True,
)
