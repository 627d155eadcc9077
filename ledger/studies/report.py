"""A study's report: every figure, gate, amendment and excluded sample, from the evidence alone."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from ledger.bulk import collector_paused
from ledger.core import Answer, Receipt, View, flat_row, selected
from ledger.options import takes
from ledger.projections import Row
from ledger.records import record_time
from ledger.studies.blinded import ReviewSummary, review_summary
from ledger.studies.evidence import Stored, StudyEvidence, gather, review_dates
from ledger.studies.figures import Figure, SchemeFigures, caveats
from ledger.studies.gates import Decision, Gate, decision_of, gates_of
from ledger.studies.hypothesis import HypothesisVerdict, judge_hypothesis
from ledger.studies.options import StudyOptions
from ledger.studies.reviewers import ReviewRow, Reviews
from ledger.studies.status import Status, progress_by, status_of
from ledger.studies.trials import Trials
from ledger.tables import cell_text

if TYPE_CHECKING:
    import polars as pl


class Change(Struct, frozen=True):
    """An amendment to the study, or a revision of a result. `changed` gives the differences, or the trial."""

    id: str | None
    recorded_at: str
    actor: str
    operation: str
    code: str | None
    reason: str | None
    changed: str
    after_first_result: bool


class Exclusion(Struct, frozen=True):
    trial: str
    scheme: str | None
    language: str | None
    why: str
    score: float | None


class StudyReport(Struct, kw_only=True):
    """A study's figures, gates, verdict and amendments.

    `cells` has a row for each scheme and language, whose fields are named as the protocol names them.
    """

    study: str
    id: str | None
    status: Status
    verdict: Decision
    # Under the study as it stood at its first result. None unless it was amended after that.
    verdict_before_amendments: Decision | None
    synthetic: bool
    objective: str | None
    registered_at: str
    claimed_created_at: str | None
    run: int | None
    claims_boundary: str | None
    naming_rule: str | None
    prediction: HypothesisVerdict | None
    gates: list[Gate]
    progress: list[Row]
    runs: list[Row]
    amendments: list[Change]
    revised_results: list[Change]
    reviews: list[ReviewRow] = []
    # Whose reviews count, and any that a reader of the verdict should know were put aside.
    review_notes: list[str] = []
    cells: list[Row] = []
    metrics: list[Figure] = []
    blinded_review: ReviewSummary | None = None
    excluded: list[Exclusion] = []
    notes: list[str] = []
    # None for a report that came from a folder, and not from a ledger.
    receipt: Receipt | None = None

    def to_polars(self, part: str = "cells") -> "pl.DataFrame":
        """One of the report's lists as a dataframe."""
        from ledger.tables import frame_of

        rows = [flat_row(item) for item in getattr(self, part)]
        return frame_of(list(rows[0]) if rows else [], rows)


@takes(StudyOptions)
def study_report(view: View, options: StudyOptions) -> StudyReport:
    """The report on `run`, by default the one last worked on. `where` narrows the rows shown, never the gates."""
    evidence = gather(view, options.study, check_texts=True)
    if view.receipt.as_of is None and view.receipt.known_at is None:
        # A review date may have come since the last event. Asking as of then puts that in the receipt.
        waiting = [date for date in review_dates(evidence.versions) if date not in evidence.dates_passed]
        if come := [date for date in waiting if record_time(date) <= view.now()]:
            view, evidence.dates_passed = view.at(come[-1]), evidence.dates_passed + come
    report = report_of(evidence, options.run)
    shown = {
        part: selected(getattr(report, part), options.where, ("scheme", "language"), "a study's report")
        for part in ("cells", "metrics", "excluded")
    }
    return structs.replace(report, receipt=view.receipt, **shown)


@takes(StudyOptions)
def study_gates(view: View, options: StudyOptions) -> Answer[Gate]:
    """Each graduation threshold, kill condition and check, with the figures behind it."""
    gates = gates_of(Trials.of(gather(view, options.study, check_texts=True), options.run))
    return Answer(selected(gates, options.where, Gate.__struct_fields__), view.receipt, columns=Gate.__struct_fields__)


@collector_paused()
def report_of(evidence: StudyEvidence, run: int | None) -> StudyReport:
    trials = Trials.of(evidence, run)
    design, manifest, gates = trials.design, evidence.manifest(trials.run), gates_of(trials)
    revised = (each for each in evidence.results if each.void or each.operation != "record")
    reviews = Reviews(evidence)
    report = StudyReport(
        study=design.name,
        id=evidence.current.record.id,
        status=status_of(trials),
        verdict=decision_of(gates),
        verdict_before_amendments=_verdict_before_amendments(trials),
        synthetic=bool(manifest and manifest.record.synthetic),
        objective=design.protocol.objective,
        registered_at=evidence.versions[0].recorded_at,
        claimed_created_at=design.protocol.created_at,
        run=trials.run,
        claims_boundary=design.protocol.claims_boundary,
        naming_rule=design.protocol.scheme_expansion.naming_rule,
        prediction=judge_hypothesis(evidence),
        gates=gates,
        progress=[flat_row(row) for row in progress_by(trials.all.values())],
        runs=list(_runs(trials, gates)),
        amendments=list(_amendments(evidence)),
        revised_results=[_change(evidence, each, f"run {each.record.run}: {each.record.trial}") for each in revised],
        reviews=reviews.rows(),
        review_notes=reviews.notes(),
    )
    if trials.started:
        for scheme in design.matrix.schemes:
            cells, figures = SchemeFigures(trials, scheme).cells_and_figures()
            report.cells += cells
            report.metrics += figures
        report.metrics.sort(key=lambda figure: list(design.metrics).index(figure.metric))
        report.blinded_review = review_summary(trials)
        report.excluded = list(_excluded(trials))
        report.notes = list(caveats(trials))
    elif not design.has_plan:
        report.notes = ["It has no analysis plan yet, and cannot run without one."]
    return report


def _verdict_before_amendments(trials: Trials) -> Decision | None:
    evidence = trials.evidence
    frozen = evidence.frozen()
    if not evidence.results or frozen is evidence.current or frozen.record.plan is None:
        return None
    return decision_of(gates_of(Trials(frozen.record.design(), evidence, trials.run)))


def _runs(trials: Trials, gates: list[Gate]) -> Iterator[Row]:
    """Every run, so that a disappointing one cannot be dropped by starting another."""
    for stored in trials.evidence.manifests:
        manifest = stored.record
        each = trials if manifest.run == trials.run else Trials(trials.design, trials.evidence, manifest.run)
        row = {"run": manifest.run, "manifest": manifest.id, "started_at": stored.recorded_at}
        row |= {"subject": manifest.subject, "synthetic": manifest.synthetic, "void": stored.void}
        row["verdict"] = decision_of(gates if each is trials else gates_of(each))
        row |= flat_row(progress_by(each.all.values(), by=())[-1])
        yield row | {"retried": sum(len(calls) > 1 for calls in each.calls.values())}


def _change(evidence: StudyEvidence, stored: Stored[Any], changed: str) -> Change:
    operation = f"{stored.operation}, now void" if stored.void else stored.operation
    id, late = stored.record.id, stored.position >= evidence.first_result
    return Change(id, stored.recorded_at, stored.actor, operation, stored.code, stored.reason, changed, late)


def _amendments(evidence: StudyEvidence) -> Iterator[Change]:
    before = None
    for version in evidence.versions:
        content = {"protocol": version.record.protocol, "plan": version.record.plan}
        if before is not None or version.void:
            yield _change(evidence, version, "; ".join(_differences(before or content, content)))
        before = before if version.void and before else content


def _differences(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name in old | new:
        if isinstance(old.get(name), dict) and isinstance(new.get(name), dict):
            yield from _differences(old[name], new[name], f"{prefix}{name}.")
        elif old.get(name) != new.get(name):
            yield f"{prefix}{name}: {cell_text(old.get(name)) or 'none'} → {cell_text(new.get(name)) or 'none'}"


def _excluded(trials: Trials) -> Iterator[Exclusion]:
    for each in trials.of_kind("positive"):
        if each.result and not each.detected:
            why = "not detected before any rewrite" if each.state == "done" else f"unavailable: {each.result.cause}"
            yield Exclusion(each.trial.id, each.trial.scheme, each.trial.language, why, each.score)
