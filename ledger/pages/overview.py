"""What the ledger holds, and what happened last."""

from collections.abc import Iterator
from typing import Any

from ledger.core import Stale, View, fact_counts, last_admitted
from ledger.errors import counted, listing
from ledger.exchange import stale
from ledger.pages.model import Cell, Choice, Panel, Table
from ledger.pages.widgets import badged, cell, first_of, remembered, text, to_lineage, to_records, when
from ledger.records import END_OF_TIME, Event, describe_key

_RECENT = 10
_counts = remembered(64)(fact_counts)


def headline(view: View, choice: Choice) -> Iterator[Panel]:
    counts = _counts(view).values()
    facts, revisions = sum(each.facts for each in counts), sum(each.revisions for each in counts)
    figures = {"Events received": view.horizon.position, "Facts that stand": facts, "Revisions": revisions}
    notes = [f"{type}: {note}" for type in view.types() for note in view.timeline(type).notes()]
    yield Panel(title="", figures={name: cell(count) for name, count in figures.items()}, notes=notes)


def holdings(view: View, choice: Choice) -> Iterator[Panel]:
    figures = {
        type: cell(facts, to_records(type), counted(revisions, "revision") if revisions else None)
        for type, (facts, revisions) in sorted(_counts(view).items(), key=lambda item: -item[1].facts)
    }
    empty = None if figures else "Nothing could be known at this moment. Try a later one."
    yield Panel(title="What the ledger holds", about="The facts that stand, by type.", figures=figures, empty=empty)


def recent(view: View, choice: Choice) -> Iterator[Panel]:
    last = view.horizon.position
    if view.horizon.as_of == END_OF_TIME:
        events = view.events(range(last, max(last - _RECENT, 0), -1))
        about, times = "The last to be received.", [when(event.recorded_at) for event in events]
    else:
        newest = last_admitted(view, _RECENT)
        events = view.events(newest)
        about, times = "The last that could be known by this moment.", list(map(when, newest.values()))
    rows = [
        [Cell(time), badged(event.operation), event_cell(event), cell(event.actor)]
        for time, event in zip(times, events, strict=True)
    ]
    table = Table(["When (UTC)", "Operation", "Fact", "Actor"], rows, layout="listing") if rows else None
    yield Panel(title="Recent events", about=about, table=table, empty=None if rows else "None by this moment.")


def event_cell(event: Event[Any]) -> Cell:
    reason = event.reason and text(event.reason)
    if event.record is None:
        return Cell(event.revises or "this ledger", to_lineage(event.revises), reason)
    return Cell(text(describe_key(event.record)), to_lineage(event.id), reason)


def stale_results(view: View, choice: Choice) -> Iterator[Panel]:
    answer, by_result = stale(view), dict[str, list[Stale]]()
    for row in answer:
        by_result.setdefault(row.id, []).append(row)
    rows = []
    for first, *others in list(by_result.values())[:50]:
        cause = view.events(first.positions[:1])
        result = cell(first.name, to_lineage(first.id), first.kind.replace("_", " "))
        figures = text(listing([each.figure for each in (first, *others)], 1))
        change = cell(f"{text(first.before)} → {text(first.after)}", None, figures)
        rows.append([result, change, event_cell(cause[0]) if cause else cell(None)])
    yield Panel(
        title="Stale results",
        about="Publications, contrasts and windows that later events have changed.",
        table=Table(["Result", "Change", "Cause"], rows, layout="listing") if rows else None,
        notes=first_of(len(rows), len(by_result), "results"),
        empty=None if rows else "Nothing is stale.",
        half=True,
    ).showing(answer)
