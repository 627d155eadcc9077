"""A study's progress, gates and ROC curves."""

from collections.abc import Iterator

from msgspec.structs import replace

from ledger.core import View
from ledger.pages.charts.estimates import progress_chart, roc_chart
from ledger.pages.model import Cell, Choice, Control, Page, Panel, Table
from ledger.pages.widgets import badged, cell, nothing_yet, picked, remembered, table_of, text, to_lineage, to_records
from ledger.studies import StudyReport, framing, roc_corners, study_names, study_report

_STATES = ("done", "unavailable", "missing")


def _controls(view: View, choice: Choice) -> list[Control]:
    return [picked("study", "Study", choice.study, study_names(view))]


@remembered(16)
def _panels(view: View, choice: Choice) -> list[Panel]:
    name = _controls(view, choice)[0].value
    if name is None:
        command = None if "study" in view.types() else "ledger study register DB plan.yaml"
        return [Panel(title="Studies", empty=nothing_yet(view, "study", "studies"), command=command)]
    report = study_report(view, name, run=choice.run)
    if report.kind == "evaluation":
        return _evaluation_panels(report)
    runs = {str(each["run"]): f"Run {each['run']}" for each in report.runs}
    *groups, whole = report.progress
    trials = to_records("trial_result", {"study": name} | ({"run": report.run} if runs else {}))
    protocol = to_lineage(report.id)
    heading = Panel(
        title="Where it stands",
        about=text(": ".join(filter(None, (name, report.objective)))),
        controls=[picked("run", "Run", str(report.run), runs)],
        figures={
            "Status": badged(report.status, "synthetic" if report.synthetic else None),
            "Verdict": badged(report.verdict),
            "Trials done": Cell(f"{whole['done']:,} of {whole['planned']:,}", trials),
            "Unavailable": cell(whole["unavailable"], trials),
        },
        notes=framing(report, status=False),
        links={"The protocol and its amendments": protocol} if protocol else {},
    )
    counts = [(each["kind"], state, each[state]) for each in groups for state in _STATES]
    bars = [
        {"group": kind, "state": state, "trials": n, "tip": f"{n:,} {state}", "link": trials}
        for kind, state, n in counts
    ]
    progress = Panel(
        title="Progress",
        about="An unavailable trial never counts as a pass.",
        chart=progress_chart(bars),
        table=table_of(groups, whole, lambda _: trials),
    )
    gated = _gates(report, "A kill condition has passed when it is shown not to hold.")
    limits = [Panel(title="How to read it", notes=report.notes)] if report.notes else []
    return [heading, progress, *_curves(view, name, report.run, trials), gated, *limits]


def _gates(report: StudyReport, about: str) -> Panel:
    judged = [
        [badged(gate.status), cell(gate.rule, to_lineage(report.id), text(gate.explanation)), cell(gate.kind)]
        for gate in report.gates
    ]
    return Panel(
        title="Gates", about=about, table=Table(["Status", "Rule", "Kind"], judged, layout="listing", named_by=[1])
    )


def _evaluation_panels(report: StudyReport) -> list[Panel]:
    whole, plan = report.progress[-1], to_lineage(report.id)
    heading = Panel(
        title="Where it stands",
        about=text(": ".join(filter(None, (report.study, report.objective)))),
        figures={
            "Status": badged(report.status, "synthetic" if report.synthetic else None),
            "Verdict": badged(report.verdict),
            "Planned results in": Cell(f"{whole['done']:,} of {whole['planned']:,}", plan),
        },
        notes=framing(report, status=False),
        links={"The plan and its amendments": plan} if plan else {},
    )
    tests = Panel(
        title="Tests",
        about="The model minus the reference. All are adjusted together.",
        table=table_of(report.cells, report.cells[0], lambda row: to_records("result", {"model": row["model"]})),
    )
    runs = Panel(title="Runs", empty="There is no result of a planned model and task yet.")
    if report.runs:
        table = table_of(report.runs, report.runs[0], lambda row: to_lineage(row["id"]))
        runs = Panel(
            title="Runs", about="Every run of a planned model and task, whether it counts or not.", table=table
        )
    return [heading, _gates(report, "The plan is confirmed only if every one has passed."), tests, runs]


def _curves(view: View, study: str, run: int | None, trials: str) -> Iterator[Panel]:
    curves = roc_corners(view, study, run)
    if not curves:
        yield Panel(title="ROC curves", empty="There are no scored positives and negative controls yet.")
    for scheme, own in curves.items():
        rows = [
            {"curve": text(each.attack), "fpr": each.fpr, "tpr": each.tpr, "tip": text(each.attack), "link": trials}
            for each in own
        ]
        table = [[cell(each.attack, trials), cell(each.threshold), cell(each.fpr), cell(each.tpr)] for each in own]
        yield Panel(
            title=f"ROC: {text(scheme)}",
            about="Before any attack and after each, against the negative controls.",
            chart=roc_chart(rows),
            table=Table(["Attack", "Threshold", "False-positive rate", "True-positive rate"], table, named_by=[0, 1]),
            half=True,
        )


def _subjects(view: View, choice: Choice) -> dict[str, Choice]:
    where = choice.conditions
    names = [name for name in study_names(view) if where.keys() <= {"study"} and name in where.get("study", [name])]
    return {name: replace(choice, study=name) for name in names}


PAGE = Page(title="Studies", parts={"study": _panels}, controls=_controls, subjects=_subjects)
