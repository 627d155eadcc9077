"""A study's standing, hypotheses, progress, gates and ROC curves."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ledger.core import Answer, View
from ledger.pages.charts.estimates import progress_chart, roc_chart
from ledger.pages.model import Badge, Cell, Choice, Control, Page, Panel, Table, flag_badges
from ledger.pages.widgets import (
    badge,
    badged,
    cell,
    first_of,
    link,
    nothing_yet,
    picked,
    remembered,
    table_of,
    text,
    to_lineage,
    to_records,
    when,
)
from ledger.projections import Row
from ledger.studies import StudyReport, framing, roc_corners, study_names, study_report, study_trials
from ledger.tables import printable

_STATES = ("done", "unavailable", "missing")
_MOST_ROWS = 100
_MINUTE = 60_000_000
_TRIAL_COLUMNS = ("trial", "state", "cause", "detail", "verdict", "score", "attempts", "seconds")


def _controls(view: View, choice: Choice) -> list[Control]:
    return [picked("study", "Study", choice.study, study_names(view))]


def _panels(view: View, choice: Choice) -> list[Panel]:
    """The latest view follows the wall clock past a review date. A report must follow from its receipt alone."""
    if choice.in_report:
        return _remembered_panels(view.known(view.horizon.position), choice, None)
    return _remembered_panels(view, choice, view.now() // _MINUTE)


@remembered(16)
def _remembered_panels(view: View, choice: Choice, minute: int | None) -> list[Panel]:
    name = _controls(view, choice)[0].value
    if name is None:
        command = None if "study" in view.types() else "ledger study register DB plan.yaml"
        return [Panel(title="Studies", empty=nothing_yet(view, "study", "studies"), command=command)]
    report = study_report(view, name, run=choice.run)
    if report.kind == "evaluation":
        return [_standing(report), *_tests(report), _gates(report), *_revised(report), _runs(view, report, choice)]
    return [
        _standing(report),
        *_trials(view, report, choice),
        *_revised(report),
        *_prediction(report),
        _gates(report),
        _progress(report),
        *_curves(view, report),
        *_metrics(report),
    ]


def _to_trials(report: StudyReport, *clauses: str) -> str:
    return link("studies", study=report.study, run=report.run, where=clauses)


def _standing(report: StudyReport) -> Panel:
    whole, plan = report.progress[-1], to_lineage(report.id)
    caveats = [Badge("after revised results", "warn")] * bool(report.revised_results)
    caveats += [Badge("after late amendments", "warn")] * bool(report.verdict_before_amendments)
    figures = {
        "Status": badged(report.status, "synthetic" if report.synthetic else None),
        "Verdict": Cell(badges=[badge(report.verdict), *caveats]),
        "Outside timestamp": _timestamp(report),
    }
    done, runs = f"{whole['done']:,} of {whole['planned']:,}", {}
    if report.kind == "evaluation":
        figures["Planned results in"] = Cell(done, plan)
    else:
        runs = {str(each["run"]): f"Run {each['run']}" for each in report.runs}
        figures["Trials done"] = Cell(done, _to_trials(report, "state=done"))
        figures["Unavailable"] = cell(whole["unavailable"], _to_trials(report, "state=unavailable"))
    panel = Panel(
        title="Where it stands",
        about=text(": ".join(filter(None, (report.study, report.objective)))),
        controls=[picked("run", "Run", str(report.run), runs)],
        figures=figures,
        notes=framing(report, status=False),
        links={"The plan and its amendments": plan} if plan else {},
    )
    # Otherwise its notes are about the metrics, and go with them.
    return panel if report.metrics else panel.showing(report)


def _timestamp(report: StudyReport) -> Cell:
    stamp = report.registration.timestamp
    detail = f"existed by {when(stamp.existed_by)} UTC" if stamp else "only the owner's clock"
    if report.registration.doubts:
        return Cell(detail=detail, badges=[Badge("in doubt", "bad")])
    if stamp is None:
        return Cell(detail=detail, badges=[Badge("none")])
    return Cell(detail=detail, badges=[Badge("verified", "good") if stamp.verified else Badge("not checked", "warn")])


def _filtered(view: View, report: StudyReport, choice: Choice, **otherwise: str) -> Answer[object]:
    where = {name: wanted for name, wanted in choice.conditions.items() if name != "study"}
    return study_trials(view, report.study, run=report.run, where=where or otherwise)  # type: ignore[return-value]


def _trials(view: View, report: StudyReport, choice: Choice) -> Iterator[Panel]:
    """Those that the filter keeps, and with none the unavailable ones."""
    is_filtered = bool(choice.conditions.keys() - {"study"})
    if not is_filtered and not report.progress[-1]["unavailable"]:
        return
    found = _filtered(view, report, choice, state="unavailable")
    rows = found.rows()[:_MOST_ROWS]
    yield Panel(
        title="Trials" if is_filtered else "Unavailable trials",
        about="A filter, such as `kind=attack`, chooses the trials that are listed here, and changes no figure.",
        table=table_of(rows, _TRIAL_COLUMNS, lambda row: to_lineage(row["id"])) if rows else None,
        empty=None if rows else "No trial matches.",
        notes=first_of(len(rows), len(found), "trials"),
    ).showing(found)


def _runs(view: View, report: StudyReport, choice: Choice) -> Panel:
    found = _filtered(view, report, choice)
    columns, rows = found.table()
    return Panel(
        title="Runs",
        about="Every run of a planned model and task, whether it counts or not. A filter narrows only this list.",
        table=table_of(rows, columns, lambda row: to_lineage(row["id"])) if rows else None,
        empty=None if rows else "There is no such result of a planned model and task yet.",
    ).showing(found)


def _revised(report: StudyReport) -> Iterator[Panel]:
    rows = [
        [
            cell(each.changed, to_lineage(each.id), each.reason and printable(each.reason)),
            badged(each.operation),
            cell(each.actor),
            cell(when(each.recorded_at)),
        ]
        for each in report.revised_results[:_MOST_ROWS]
    ]
    if rows:
        table = Table(["Result and reason", "Act", "By", "When (UTC)"], rows, layout="listing")
        notes = first_of(len(rows), len(report.revised_results), "revisions")
        yield Panel(title="Revised results", table=table, notes=notes)


def _prediction(report: StudyReport) -> Iterator[Panel]:
    if stated := report.prediction:
        figures = {
            "Status": badged(stated.status, detail=f"review date {when(stated.review_date)}"),
            "Confidence": Cell(f"{stated.confidence_percent:g}%"),
            "Brier score": cell(stated.brier_score),
        }
        notes = [f"It is {stated.status}: {stated.explanation}."]
        yield Panel(title="Hypothesis", about=printable(stated.statement), figures=figures, notes=notes)


def _interval(lower: float | None, upper: float | None) -> str | None:
    return None if lower is None else f"{text(lower)} to {text(upper)}"


def _tests(report: StudyReport) -> Iterator[Panel]:
    def cells(test: Row) -> Sequence[Cell]:
        results = to_records("result", {"model": [test["model"], test["model_ref"]]})
        subject = text(", ".join(filter(None, (test["task"], test["metric"]))))
        finding = test["finding"].replace("_", " ")
        return [
            cell(test["hypothesis"]),
            cell(f"{test['model']} − {test['model_ref']}", results, subject),
            badged(test["status"]),
            Cell(finding, detail=test["cause"] and text(test["cause"]), badges=flag_badges(test["flags"])),
            cell(test["delta"], None, _interval(test["lower"], test["upper"])),
            *(cell(test[name]) for name in ("value", "value_ref", "n", "p_holm")),
        ]

    columns = ["#", "Test", "Status", "Finding", "Difference", "Model", "Reference", "Items", "Holm p"]
    table = Table(columns, list(map(cells, report.cells)), named_by=[0, 1])
    yield Panel(title="Hypotheses", about="The model minus the reference. All are adjusted together.", table=table)


def _gates(report: StudyReport) -> Panel:
    judged = [
        [badged(gate.status), cell(gate.rule, to_lineage(report.id), printable(gate.explanation)), cell(gate.kind)]
        for gate in report.gates
    ]
    about = "A kill condition has passed when it is shown not to hold."
    return Panel(
        title="Gates",
        about=about if report.kind == "trials" else "The plan is confirmed only if every one has passed.",
        table=Table(["Status", "Rule", "Kind"], judged, layout="listing", named_by=[1]),
    )


def _progress(report: StudyReport) -> Panel:
    *groups, whole = report.progress
    bars = [
        {"group": each["kind"], "state": state, "trials": each[state], "tip": f"{each[state]:,} {state}"}
        | {"link": _to_trials(report, f"kind={each['kind']}", f"state={state}")}
        for each in groups
        for state in _STATES
    ]
    return Panel(
        title="Progress",
        about="An unavailable trial never counts as a pass.",
        chart=progress_chart(bars),
        table=table_of(groups, whole, lambda row: _to_trials(report, f"kind={row['kind']}")),
    )


def _curves(view: View, report: StudyReport) -> Iterator[Panel]:
    curves = roc_corners(view, report.study, report.run)
    if not curves:
        yield Panel(title="ROC curves", empty="There are no scored positives and negative controls yet.")
    areas = [each for each in report.metrics if report.metric_kinds[each.metric] == "roc-auc"]
    for scheme, own in curves.items():
        trials = to_records("trial_result", {"study": report.study, "run": report.run})
        rows = [
            {"curve": text(each.attack), "fpr": each.fpr, "tpr": each.tpr, "tip": text(each.attack), "link": trials}
            for each in own
        ]
        table = [[cell(each.attack, trials), cell(each.threshold), cell(each.fpr), cell(each.tpr)] for each in own]
        yield Panel(
            title=f"ROC: {text(scheme)}",
            about="Before any attack and after each, against the negative controls.",
            figures={
                f"AUC, {text(each.attack)}": cell(each.value, None, _interval(each.lower, each.upper))
                for each in areas
                if each.scheme == scheme
            },
            chart=roc_chart(rows),
            table=Table(["Attack", "Threshold", "False-positive rate", "True-positive rate"], table, named_by=[0, 1]),
            half=True,
        )


def _metrics(report: StudyReport) -> Iterator[Panel]:
    rows = [
        [
            *map(cell, (each.metric, each.scheme, each.language, each.attack)),
            cell(each.value, None, _interval(each.lower, each.upper)),
            cell(each.n),
        ]
        for each in report.metrics
    ]
    if rows:
        table = Table(["Metric", "Scheme", "Language", "Attack", "Value", "Trials"], rows, "grid", [0, 1, 2, 3])
        yield Panel(title="Primary metrics", table=table).showing(report)


def _subjects(view: View, choice: Choice) -> dict[str, Choice]:
    where = choice.conditions
    names = [name for name in study_names(view) if where.keys() <= {"study"} and name in where.get("study", [name])]
    return {name: replace(choice, study=name) for name in names}


PAGE = Page(title="Studies", parts={"study": _panels}, controls=_controls, subjects=_subjects, filters=True)
