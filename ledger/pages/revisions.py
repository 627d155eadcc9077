"""One fact: its revisions as a step plot, its versions, and its lineage graph."""

from collections.abc import Iterator
from typing import Any

from ledger.core import Lineage, Step, View, lineage, times_current
from ledger.errors import listing
from ledger.pages.charts.graph import lineage_chart
from ledger.pages.charts.over_time import step_chart
from ledger.pages.model import Cell, Choice, Control, Page, Panel, Table
from ledger.pages.widgets import badged, cell, exact, first_of, link, milliseconds, text, to_lineage, when
from ledger.records import DAY, fields_of
from ledger.tables import cell_text, printable

_MOST_NODES, _MOST_VERSIONS, _MOST_RELATIVES, _LONGEST_FIELD = 12, 200, 200, 4_000


def revisions_panel(view: View, id: str) -> Panel:
    held = times_current(view, view.find(id)[0].record)
    total, held = len(held), held[-_MOST_VERSIONS:]
    rows, table = [], []
    for (time, version), event in zip(held, view.events([version.position for _, version in held]), strict=True):
        value = None if version.withdraws else getattr(event.record, "value", None)
        gap = "withdrawn" if version.withdraws else getattr(event.record, "state", "missing")
        shown, target = gap if value is None else exact(value), to_lineage(event.id)
        tip = "\n".join(map(text, filter(None, (shown, when(time), event.reason))))
        rows.append({"time": milliseconds(time), "value": value, "gap": gap, "tip": tip, "link": target})
        table.append([cell(when(time)), Cell(shown, target, numeric=True), Cell(printable(event.reason or "–"))])
    if all(row["value"] is None for row in rows):
        return Panel(title="Revisions", empty="It has no number to draw at this moment.")
    first, last = held[0][0], held[-1][0]
    return Panel(
        title="Revisions",
        about="Its value, as it was known at each moment.",
        chart=step_chart(rows, milliseconds(min(last + ((last - first) // 6 or DAY), view.horizon.as_of))),
        table=Table(["Known from (UTC)", "Value", "Reason"], table),
        notes=first_of(len(rows), total, "versions"),
    )


def _panels(view: View, choice: Choice) -> Iterator[Panel]:
    if choice.id is None:
        yield Panel(title="Lineage", empty="Give a version's id, or follow any figure to its record.")
        return
    steps = lineage(view, choice.id)
    asked = next(step for step in steps if step.id == choice.id)
    yield _graph(view, steps, asked)
    if len(steps) > 1 and (plot := revisions_panel(view, choice.id)).chart:
        yield plot
    shown = steps[-_MOST_VERSIONS:]
    rows = [row for step in shown for row in _acts(step)]
    columns = ["Version", "Act", "Change and reason", "By", "Available (UTC)", "Issued (UTC)", "Received (UTC)"]
    notes = first_of(len(shown), len(steps), "versions")
    yield Panel(title="Versions", table=Table(columns, rows), notes=notes).showing(steps)
    if asked.record is None:
        later = {"See it as known now": link("lineage", id=asked.id, as_of="", known_at="")}
        yield Panel(title="The record", empty="What this version says could not be known at this moment.", links=later)
        return
    fields = [[cell(name), Cell(_whole(value))] for name, value in fields_of(asked.record).items()]
    yield Panel(title="The record", about=f"{text(asked.id)}, as stored.", table=Table(["Field", "Value"], fields))


def _acts(step: Step) -> Iterator[list[Cell]]:
    """The writing of a version, and its voiding, which is another person's act at another time."""
    clock = ", ".join(filter(None, (step.basis, step.origin))).replace("_", " ")
    yield [
        cell(step.id, to_lineage(step.id), f"event {step.position:,}"),
        badged(step.operation, step.status, detail=step.code and f"code {text(step.code)}"),
        cell(_summary(step), None, step.reason and printable(step.reason)),
        cell(step.actor),
        cell(when(step.available_at), None, clock),
        cell(when(step.issued_at)),
        cell(when(step.recorded_at)),
    ]
    if void := step.voided:
        what = "voided" if void.named == step.id else f"voided with {text(void.named)}, which it rests on"
        yield [
            cell(step.id, to_lineage(void.named), f"event {void.position:,}"),
            badged("void"),
            cell(what, None, void.reason and printable(void.reason)),
            cell(void.actor),
            cell(None),
            cell(None),
            cell(when(void.recorded_at)),
        ]


def _whole(value: object) -> str:
    written = cell_text(value)
    return written if len(written) <= _LONGEST_FIELD else f"{written[:_LONGEST_FIELD]}…"


def described_changes(changes: dict[str, tuple[Any, Any]]) -> str:
    return listing([f"{name} {exact(old)} → {exact(new)}" for name, (old, new) in changes.items()], 3, "; ")


def _summary(step: Step) -> str:
    if step.record is None:
        return "not known at this moment"
    if step.operation == "retract":
        return "withdrawn"
    if step.revises:
        return described_changes(step.changes) or "the same values"
    value = getattr(step.record, "value", None)
    return "first version" if value is None else f"value {exact(value)}"


def _graph(view: View, steps: Lineage, asked: Step) -> Panel:
    at = list(steps).index(asked)
    versions = steps[max(min(at - _MOST_NODES // 2, len(steps) - _MOST_NODES), 0) :][:_MOST_NODES]
    edges = [(step.revises, step.id) for step in versions if step.revises]
    inputs: dict[str, str] = {}
    dependants: dict[str, str] = {}
    for step in versions:
        if source := step.record and step.record.source:
            inputs[source] = " ".join(filter(None, ("the file", step.source != source and step.source)))
            edges.append((source, step.id))
        for relative in (*step.depends_on, *step.replaces):
            inputs[relative.id] = relative.fact
            edges.append((relative.id, step.id))
        dependants |= {relative.id: relative.fact for relative in step.dependants}
        edges += [(relative.via, relative.id) for relative in step.dependants[:_MOST_RELATIVES]]
    nodes = [
        _node(step.id, "current version" if step.status == "current" else "other version", _summary(step))
        for step in versions
    ]
    table, notes = [], first_of(len(versions), len(steps), "versions")
    for kind, relatives in (("rests on", inputs), ("depends on it", dependants)):
        listed = list(relatives.items())[:_MOST_RELATIVES]
        # A source may be only a file's name, with no record of its own.
        links = {id: to_lineage(id) for id in view.versions_by_id(id for id, _ in listed)}
        nodes += [_node(id, kind, fact) | {"link": links.get(id)} for id, fact in listed[:_MOST_NODES]]
        table += [[cell(kind), cell(id, links.get(id)), cell(fact)] for id, fact in listed]
        things = "records that it rests on" if relatives is inputs else "dependants"
        notes += first_of(_MOST_NODES, len(relatives), things)
    return Panel(
        title=text(steps.fact),
        about="Its versions from the first down, between what they rest on and what rests on them.",
        chart=lineage_chart(nodes, edges),
        table=Table(["Link", "Version", "Fact"], table) if table else None,
        notes=notes,
        least_width=620,
    )


def _node(id: str, kind: str, detail: str) -> dict[str, Any]:
    label, detail = text(id), text(detail)
    tip = f"{label}\n{detail}"
    return {"id": id, "kind": kind, "label": label, "detail": detail, "tip": tip, "link": to_lineage(id)}


PAGE = Page(
    title="Lineage",
    parts={"lineage": _panels},
    controls=lambda view, choice: [Control("id", "A version's id", choice.id)],
)
