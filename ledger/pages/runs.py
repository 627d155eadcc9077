"""One run against another, with what the regression gate makes of it, and the list of runs."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import asdict, replace

from ledger.benchmarks import PairedTest, RunRow, compare, runs
from ledger.core import Answer, View
from ledger.pages.catalogue import Catalogue, catalogue_of, has_results, is_found, no_results, search_box, suite_menu
from ledger.pages.contrasts import difference_of, finding_of, holm_of, items_of, question_of
from ledger.pages.items import sides_of
from ledger.pages.model import Badge, Cell, Choice, Control, Page, Panel, Table
from ledger.pages.widgets import badged, cell, first_of, link, picked, remembered, text, when

_MOST_ROWS = 200
_TITLE = "Run against run"


@remembered(8)
def _runs(view: View, where: tuple[str, ...]) -> Answer[RunRow]:
    return runs(view, where=Choice(where=where).conditions)


def _names(view: View, choice: Choice) -> list[str]:
    """The newest first."""
    return list(dict.fromkeys(row.run for row in reversed(_runs(view, choice.where))))


def _controls(view: View, choice: Choice) -> list[Control]:
    return [suite_menu(view, choice), search_box(choice)] if "result" in view.types() else []


def _menus(view: View, choice: Choice) -> list[Control]:
    """They are the slow panel's own, since finding the runs reads every result."""
    names = {name: name for name in (*_names(view, choice), choice.new_run, choice.ref_run) if name}
    return [
        picked("new_run", "Run", choice.new_run, {"": "The latest"} | names),
        picked("ref_run", "Against", choice.ref_run, {"": "The previous one"} | names),
        Control("margin", "Margin", None if choice.margin is None else f"{choice.margin:g}"),
    ]


@remembered(16)
def _compared(view: View, choice: Choice) -> Answer[PairedTest]:
    return compare(
        view,
        run=choice.new_run or "latest",
        ref_run=choice.ref_run or "previous",
        fail_if_worse=True,
        margin=choice.margin,
        suite=choice.suite,
        protocol=choice.protocol,
        where=choice.conditions,
    )


def _has_pair(view: View, choice: Choice) -> bool:
    """Unasked, runs are set against each other only where the latest one's model has run before."""
    if choice.new_run or choice.ref_run:
        return True
    listed = list(_runs(view, choice.where))
    return any(one.model == listed[-1].model and one.run != listed[-1].run for one in listed)


def _gate(view: View, choice: Choice) -> Iterator[Panel]:
    if len(_names(view, choice)) < 2 and not choice.ref_run:
        yield Panel(
            title=_TITLE, empty="There are fewer than two runs to compare, at this moment and with any filters."
        )
        return
    if not _has_pair(view, choice):
        empty = "The latest run is its model's first. Choose two runs to compare."
        yield Panel(title=_TITLE, empty=empty, controls=_menus(view, choice))
        return
    tests, catalogue = _compared(view, replace(choice, search=None)), catalogue_of(view, choice)
    figures = {"Gate": badged(tests[0].gate)}
    figures |= {finding.capitalize(): cell(count) for finding, count in Counter(one.finding for one in tests).items()}
    found = [one for one in tests if is_found(choice, one.task, one.label, one.label_ref)]
    found.sort(key=lambda one: (not one.gate_cause, one.finding == "no clear difference"))
    rows = [_row(one, catalogue, choice) for one in found[:_MOST_ROWS]]
    columns = ["Task", "Reference", "Run", "Difference", "Holm p", "Finding", "Gate", "Items"]
    yield Panel(
        title=_TITLE,
        about="As `ledger compare --fail-if-worse` judges it. What stops the gate comes first.",
        controls=_menus(view, choice),
        figures=figures,
        table=Table(columns, rows, "listing") if rows else None,
        notes=[*tests.notes, *first_of(len(rows), len(tests), "rows")],
        notes_first=True,
    )


def _row(one: PairedTest, catalogue: Catalogue, choice: Choice) -> list[Cell]:
    row = asdict(one)
    # One label is of a rerun, or of a result of the reference that the run lacks.
    models = " − ".join(dict.fromkeys(map(catalogue.label, sides_of(one))))
    name = cell(f"{question_of(row)}: {one.metric}", None, text(models))
    gate = Cell(detail=text(one.gate_cause), badges=[Badge("fails", "bad")]) if one.gate_cause else Cell()
    items = items_of(one, catalogue, choice, new_run=one.run, ref_run=one.run_ref)
    return [name, cell(one.value_ref), cell(one.value), difference_of(row), holm_of(row), finding_of(row), gate, items]


def _listed(view: View, choice: Choice) -> Iterator[Panel]:
    listed = _runs(view, choice.where)
    if not listed:
        yield (Panel(title="Runs", empty="No run is known.") if listed.notes else no_results(view, "Runs")).showing(
            listed
        )
        return
    found = [one for one in reversed(listed) if is_found(choice, one.run, one.model, one.tasks)]
    kept = {name: getattr(choice, name) for name in ("ref_run", "margin", "suite", "protocol", "where")}
    rows = []
    for one in found[:_MOST_ROWS]:
        marks = [Badge(f"{one.failed:,} failed", "bad")] * bool(one.failed)
        marks += [Badge("synthetic")] * ("synthetic" in one.kind)
        run = cell(one.run, link("runs", new_run=one.run, **kept), one.harness and text(one.harness))
        model = cell(one.model, None, one.settings and text(one.settings))
        rows.append([run, Cell(when(one.time)), model, replace(cell(one.n_tasks), badges=marks)])
    yield Panel(
        title="Runs",
        about="The newest first, each with the settings that tell it from the others.",
        table=Table(["Run", "Time", "Model", "Tasks"], rows, "listing", named_by=(0, 2)) if rows else None,
        notes=first_of(len(rows), len(listed), "rows"),
    ).showing(listed)


def _subjects(view: View, choice: Choice) -> dict[str, Choice]:
    return {"": choice} if has_results(view, choice) and _has_pair(view, choice) else {}


PAGE = Page(
    title="Runs",
    parts={"gate": _gate, "runs": _listed},
    slow={"gate": "whole", "runs": "whole"},
    controls=_controls,
    subjects=_subjects,
    filters=True,
)
