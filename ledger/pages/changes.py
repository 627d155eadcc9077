"""What changed between two moments, and which events moved a rank."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby

from ledger.core import Answer, Change, ChangeStep, DiffSummary, View, diff_summary, differences, ends_of, steps_of
from ledger.errors import BadUsage, counted
from ledger.options import spelled
from ledger.pages.model import Badge, Build, Cell, Choice, Control, Page, Panel, Table
from ledger.pages.moments import decision_stops, receipt_stops
from ledger.pages.rankings import METRIC_NAMES, board, earlier_board, scope_controls, scope_link, scope_of
from ledger.pages.revisions import described_changes
from ledger.pages.widgets import badged, cell, column, exact, picked, remembered, text, to_lineage, to_records
from ledger.records import DAY, Record, describe_key, is_time
from ledger.scoring import Cause, Place, RankingScope, passes_between, why

_MOST_ROWS, _MOST_PASSES = 20, 4


def _start(view: View, choice: Choice) -> str:
    """By default a week before the last thing that could be known, or else the transaction before the last."""
    if choice.start:
        return choice.start
    stops = [stop for stop in decision_stops(view.at(None)) if stop.at <= view.horizon.as_of]
    if len(stops) > 1:
        return next((stop for stop in reversed(stops) if stop.at <= stops[-1].at - 7 * DAY), stops[0]).value
    return ["0", *(stop.value for stop in receipt_stops(view.at(None)))][-2 if view.horizon.position else -1]


def _before(view: View, choice: Choice) -> View:
    start = _start(view, choice)
    if not start.isdigit() and not is_time(start):
        raise BadUsage(f"{spelled('from')}: {start!r} is neither a time, such as 2026-02-18 17:00, nor a position")
    return ends_of(view, start, None)[0]


def _forwards(build: Build, *, says_why: bool = False) -> Build:
    """The slider can be dragged to before the start. Comparing backwards would show what came later, as undone."""

    def checked(view: View, choice: Choice) -> Iterable[Panel]:
        if _before(view, choice).horizon.as_of <= view.horizon.as_of:
            return build(view, choice)
        empty = f"This moment is before {choice.start}. Choose a later one, or an earlier start."
        return [Panel(title="Facts", empty=empty)] if says_why else []

    return checked


def _controls(view: View, choice: Choice) -> list[Control]:
    return [Control("from", "Since (time or position)", _start(view, choice)), *scope_controls(view, choice)]


@remembered(32)
def _changed(view: View, start: str, most: int) -> dict[str, DiffSummary]:
    before = _before(view, Choice(start=start))
    return {type: found for type in view.types() if (found := diff_summary(before, view, type, most)).first}


def _facts(view: View, choice: Choice) -> Iterator[Panel]:
    start = _start(view, choice)
    if not (changed := _changed(view, start, choice.offset + _MOST_ROWS)):
        yield Panel(title="Facts", empty=f"Nothing changed between {start} and this moment.")
        return
    counts = [
        [cell(type, scope_link("changes", choice, type=type, **{"from": start})), *map(cell, found.counts.values())]
        for type, found in changed.items()
    ]
    table = Table(["Type", "Added", "Changed", "Withdrawn"], counts)
    yield Panel(title="Facts", about=f"From {start} to this moment.", table=table)
    revised = {type: found.counts["changed"] + found.counts["withdrawn"] for type, found in changed.items()}
    most_revised = "outcome" if "outcome" in changed else max(revised, key=revised.__getitem__)
    control = picked("type", "Type", choice.type if choice.type in changed else most_revised, changed.keys())
    type, before = control.value or "", _before(view, choice)
    total = sum(changed[type].counts.values())
    offset = choice.offset if choice.offset < total else 0
    shown = changed[type].first[offset : offset + _MOST_ROWS]
    here = partial(scope_link, "changes", choice, type=type, **{"from": start})
    turns = {"Previous": max(offset - _MOST_ROWS, 0)} if offset else {}
    turns |= {"Next": offset + _MOST_ROWS} if offset + _MOST_ROWS < total else {}
    rows = [row for change in shown for row in _change_rows(change, steps_of(before, view, change))]
    yield Panel(
        title="The changes",
        about=f"{offset + 1:,} to {offset + len(shown):,} of {total:,}, the largest revisions first.",
        controls=[control],
        table=Table(["Change", "Fact", "What"], rows, layout="listing"),
        notes=changed[type].notes,
        links={label: here(offset=to) for label, to in turns.items()},
    )


def _change_rows(change: Change, steps: list[ChangeStep]) -> list[list[Cell]]:
    """The net change, and under it each step with its own reason. A single step is the change itself."""
    record, is_single = change.new or change.old, len(steps) == 1
    reason = steps[0].event.reason if is_single else f"in {counted(len(steps), 'step')}" if steps else None
    fact = Cell(text(describe_key(record)), to_lineage(record.id), reason and text(reason))
    rows = [[badged(change.change), fact, _what(change.old if change.new else None, record)]]
    for at, (event, old, new) in enumerate([] if is_single else steps, 1):
        operation, id = (event.operation, event.id) if event.record else ("void", event.revises)
        step = cell(": ".join(filter(None, (f"{at}. {operation}", event.reason))), to_lineage(id))
        rows.append([Cell(), step, _what(old, new) if new else Cell("withdrawn")])
    return rows


def _what(old: Record | None, new: Record) -> Cell:
    if old:
        return cell(described_changes(differences(old, new)) or "the same values")
    value = getattr(new, "value", None)
    return cell(None if value is None else f"value {exact(value)}")


def _ranks(view: View, choice: Choice) -> Iterator[Panel]:
    if (scope := scope_of(view, choice)) is None:
        return
    now = board(view, scope)
    before = earlier_board(_before(view, choice), scope, now.is_relative)
    if not now.metric:
        yield Panel(title="Ranks", empty="No model of this task is ranked at this moment.").showing(now.answer)
        return
    ranked, then = list(now.ranked.values()), before.ranked
    earlier = column([then[place.name].value if place.name in then else None for place in ranked])
    rows = [
        [
            cell(place.rank),
            cell(place.name, to_records("prediction", scope.where | {"model": [place.row["model"]]})),
            Cell(badges=[_moved(then.get(place.name), place)]),
            *(Cell(value, numeric=True) for value in values),
        ]
        for place, *values in zip(ranked, earlier, column([place.value for place in ranked]), strict=True)
    ]
    name, earlier_name = METRIC_NAMES[now.metric], METRIC_NAMES[before.metric or now.metric]
    table = Table(["#", "Model", "Moved", f"{earlier_name} before", f"{name} after"], rows)
    notes = [f"At the start: {note}" for note in before.answer.notes if note not in now.answer.notes]
    about = f"From {_start(view, choice)} to this moment."
    yield Panel(title="Ranks", about=about, table=table, notes=[*notes, *before.without_unit(scope)]).showing(
        now.answer
    )


def _moved(old: Place | None, new: Place) -> Badge:
    if old is None:
        return Badge("new")
    gain = (old.rank or 0) - (new.rank or 0)
    return Badge(f"up {gain}", "good") if gain > 0 else Badge(f"down {-gain}", "bad") if gain else Badge("no change")


@remembered(32)
def _causes(view: View, scope: RankingScope, start: str) -> Answer[Cause]:
    options = {name: value for name, value in scope.keywords.items() if name not in ("intervals", "coverage")}
    return why(view, start=start, relative=bool(scope.options.get("intervals")), pairs=_MOST_PASSES, **options)


def _movers(view: View, choice: Choice) -> Iterator[Panel]:
    if (scope := scope_of(view, choice)) is None or not board(view, scope).metric:
        return
    title = "Which events moved a rank"
    # Both rankings are at hand, and `why` would score them again to find nothing.
    now = board(view, scope)
    before = earlier_board(_before(view, choice), scope, now.is_relative)
    if not passes_between(before, now):
        empty = (
            "No model passed another between these moments." if before.ranked else "No model was ranked at the start."
        )
        yield Panel(title=title, empty=empty)
        return
    found = _causes(view, scope, _start(view, choice))
    rows = []
    for (ahead, behind), causes in groupby(found, lambda cause: (cause.ahead, cause.behind)):
        for at, cause in enumerate(causes):
            gap = f"its lead went from {text(cause.gap_before)} to {text(cause.gap_after)}"
            passed = Cell() if at else Cell(f"{text(ahead)} passed {text(behind)}", detail=gap)
            rows.append([passed, *_cause_cells(cause)])
    about = f"For each pass, the events that did most to turn the gap in {METRIC_NAMES[now.metric or '']}."
    table = Table(["Pass", "Operation", "Event", "What", "Gap moved by"], rows, layout="listing")
    yield Panel(title=title, about=about, table=table).showing(found)


def _cause_cells(cause: Cause) -> list[Cell]:
    link, is_revised = to_lineage(cause.id), cause.with_later_versions not in (None, cause.effect)
    detail = f"{text(cause.with_later_versions)} with later versions" if is_revised else None
    effect = Cell(text(cause.effect), link, detail, numeric=True)
    if cause.part != "event":
        name = "Joint effect" if cause.part == "joint" else counted(cause.events or 0, "other event")
        return [Cell(), Cell(name), Cell(), effect]
    values = [exact(value) for value in (cause.old_value, cause.new_value) if value is not None]
    what = f"value {' → '.join(values)}" if values else cause.changed or ""
    event = Cell(text(cause.fact), link, cause.reason and text(cause.reason))
    return [badged(cause.operation), event, Cell(text(what)), effect]


PAGE = Page(
    title="Changes",
    parts={"ranks": _forwards(_ranks), "movers": _forwards(_movers), "facts": _forwards(_facts, says_why=True)},
    slow={"ranks": "whole", "movers": "whole"},
    controls=_controls,
)
