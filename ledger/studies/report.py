"""A study's report: every figure, gate, amendment and excluded sample, from the evidence alone."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, structs

from ledger.bulk import collector_paused
from ledger.core import Answer, Receipt, View, flat_row, selected
from ledger.integrity import Certificates
from ledger.options import takes
from ledger.projections import Row
from ledger.records import record_time
from ledger.studies.evaluations.gates import evaluation_decision, evaluation_gates
from ledger.studies.evaluations.judge import Evaluation
from ledger.studies.evaluations.rows import cautions, run_rows
from ledger.studies.evidence import Stored, StudyEvidence, gather, review_dates, revision_notes
from ledger.studies.gates import Decision, Gate
from ledger.studies.options import TimedOptions
from ledger.studies.records import Manifest
from ledger.studies.registration import Clock, Registration, on_outside_time, registration_of
from ledger.studies.reviewers import ReviewRow, Reviews
from ledger.studies.status import Status, evaluation_progress, evaluation_status, progress_by, status_of
from ledger.studies.trials.blinded import ReviewSummary, review_summary
from ledger.studies.trials.figures import Figure, SchemeFigures, caveats
from ledger.studies.trials.gates import decision_of, gates_of
from ledger.studies.trials.outcomes import Trials
from ledger.studies.trials.prediction import HypothesisVerdict, judge_hypothesis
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
    An evaluation has its tests there, every run in `runs`, and in `notes` what must go with its verdict.
    """

    study: str
    id: str | None
    kind: Literal["trials", "evaluation"] = "trials"
    status: Status
    verdict: Decision
    # Under the study as it stood at its first result. None unless it was amended after that.
    verdict_before_amendments: Decision | None
    # On the trials' results as they were first recorded. None unless some of this run's were revised.
    verdict_before_revisions: Decision | None = None
    synthetic: bool
    objective: str | None
    # By `clock`, which is the owner's unless the reader gave a certificate that verifies it.
    registered_at: str
    clock: Clock
    registration: Registration
    claimed_created_at: str | None = None
    run: int | None = None
    claims_boundary: str | None = None
    naming_rule: str | None = None
    prediction: HypothesisVerdict | None = None
    gates: list[Gate]
    progress: list[Row]
    runs: list[Row]
    amendments: list[Change]
    revised_results: list[Change]
    reviews: list[ReviewRow] = []
    # Whose reviews count, and any that a reader of the verdict should know were put aside.
    review_notes: list[str] = []
    # What could have changed during the run without starting a new one.
    unpinned: list[str] = []
    cells: list[Row] = []
    # The rates in `cells`, each with its interval.
    rates: list[Figure] = []
    metrics: list[Figure] = []
    # What each of the protocol's metrics is, such as `roc-auc`.
    metric_kinds: dict[str, str] = {}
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


@takes(TimedOptions)
def study_report(view: View, options: TimedOptions) -> StudyReport:
    """The report on `run`, by default the one last worked on. `where` narrows the rows shown, never the gates."""
    evidence = gather(view, options.study, check_texts=True)
    if view.receipt.as_of is None and view.receipt.known_at is None:
        # A review date may have come since the last event. Asking as of then puts that in the receipt.
        waiting = [date for date in review_dates(evidence.versions) if date not in evidence.dates_passed]
        if come := [date for date in waiting if record_time(date) <= view.now()]:
            view, evidence.dates_passed = view.at(come[-1]), evidence.dates_passed + come
    report = report_of(evidence, options.run, options.tsa_cert)
    fields, parts = ("scheme", "language"), ["cells", "rates", "metrics", "excluded"]
    if evidence.is_evaluation:
        fields, parts = ("model", "task"), ["cells", "runs"]
    shown = {part: selected(getattr(report, part), options.where, fields, "a study's report") for part in parts}
    return structs.replace(report, receipt=view.receipt, **shown)


@takes(TimedOptions)
def study_gates(view: View, options: TimedOptions) -> Answer[Gate]:
    """Each graduation threshold, kill condition and check, with the figures behind it."""
    evidence = gather(view, options.study, check_texts=True)
    if options.tsa_cert:
        evidence = on_outside_time(evidence, registration_of(evidence, options.tsa_cert))
    if evidence.is_evaluation:
        gates = evaluation_gates(Evaluation.of(evidence, options.run), evidence)
    else:
        gates = gates_of(Trials.of(evidence, options.run))
    columns, notes = Gate.__struct_fields__, revision_notes(len(evidence.revised))
    return Answer(selected(gates, options.where, columns), view.receipt, notes, columns)


@collector_paused()
def report_of(evidence: StudyEvidence, run: int | None, tsa_cert: Certificates = None) -> StudyReport:
    registration = registration_of(evidence, tsa_cert)
    evidence = on_outside_time(evidence, registration)
    if evidence.is_evaluation:
        return _evaluation_report(evidence, run, registration, tsa_cert)
    return _trials_report(evidence, run, registration)


def _of_any_study(evidence: StudyEvidence, registration: Registration) -> dict[str, Any]:
    """The fields of a report that both kinds of study fill in alike."""
    reviews = Reviews(evidence)
    return {
        "study": evidence.current.record.study,
        "id": evidence.current.record.id,
        "registered_at": registration.time,
        "clock": registration.clock,
        "registration": registration,
        "amendments": list(_amendments(evidence)),
        "reviews": reviews.rows(),
        "review_notes": reviews.notes(),
    }


def _evaluation_report(
    evidence: StudyEvidence, run: int | None, registration: Registration, tsa_cert: Certificates
) -> StudyReport:
    evaluation = Evaluation.of(evidence, run)
    gates, before = evaluation_gates(evaluation, evidence), None
    if (frozen := evidence.frozen()) is not evidence.current and evidence.arrivals.results:
        versions = [*evidence.versions[: evidence.versions.index(frozen)], structs.replace(frozen, void=False)]
        then = structs.replace(evidence, versions=versions)
        then = on_outside_time(then, registration_of(then, tsa_cert))
        before = evaluation_decision(evaluation_gates(Evaluation(then), evidence))
    return StudyReport(
        **_of_any_study(evidence, registration),
        kind="evaluation",
        status=evaluation_status(evaluation),
        verdict=evaluation_decision(gates),
        verdict_before_amendments=before,
        synthetic=evaluation.plan.synthetic,
        objective=evaluation.plan.objective,
        gates=gates,
        progress=[flat_row(row) for row in evaluation_progress(evaluation.slots)],
        runs=[flat_row(row) for row in run_rows(evaluation)],
        revised_results=list(_revised_results(evaluation, evidence)),
        cells=[flat_row(test) for test in evaluation.tests],
        notes=list(cautions(evaluation)),
    )


def _revised_results(evaluation: Evaluation, evidence: StudyEvidence) -> Iterator[Change]:
    for entry in evaluation.relevant:
        for one in entry.revisions:
            stored = Stored.of(one.event, one.voided_by)
            now = (
                "withdrawn" if stored.operation == "retract" else cell_text(stored.record.value) or stored.record.state
            )
            yield _change(evidence, stored, f"{entry.result.label}: {cell_text(entry.result.value) or 'none'} → {now}")


def _trials_report(evidence: StudyEvidence, run: int | None, registration: Registration) -> StudyReport:
    trials = Trials.of(evidence, run)
    design, manifest, gates = trials.design, evidence.manifest(trials.run), gates_of(trials)
    report = StudyReport(
        **_of_any_study(evidence, registration),
        status=status_of(trials),
        verdict=decision_of(gates),
        verdict_before_amendments=_verdict_before_amendments(trials),
        verdict_before_revisions=_verdict_before_revisions(trials),
        synthetic=bool(manifest and manifest.record.synthetic),
        objective=design.protocol.objective,
        claimed_created_at=design.protocol.created_at,
        run=trials.run,
        claims_boundary=design.protocol.claims_boundary,
        naming_rule=design.protocol.scheme_expansion.naming_rule,
        prediction=judge_hypothesis(evidence),
        gates=gates,
        progress=[flat_row(row) for row in progress_by(trials.all.values())],
        runs=list(_runs(trials, gates)),
        revised_results=[
            _change(evidence, each, f"run {each.record.run}: {each.record.trial}") for each in evidence.revised
        ],
        metric_kinds={name: kind for name, kind in design.metrics.items() if kind and design.has_plan},
    )
    if manifest:
        report.unpinned = _unpinned(manifest.record)
    if trials.started:
        for scheme in design.matrix.schemes:
            cells, rates, figures = SchemeFigures(trials, scheme).cells_and_figures()
            report.cells += cells
            report.rates += rates
            report.metrics += figures
        report.metrics.sort(key=lambda figure: list(design.metrics).index(figure.metric))
        report.blinded_review = review_summary(trials)
        report.excluded = list(_excluded(trials))
        report.notes = list(caveats(trials))
    elif not design.has_plan:
        report.notes = ["It has no analysis plan yet, and cannot run without one."]
    return report


def _unpinned(manifest: Manifest) -> list[str]:
    if manifest.unpinned or manifest.code_digests:
        return list(manifest.unpinned)
    return ["the results were made elsewhere" if manifest.subject == "imported" else "no file of it was found"]


def _verdict_before_amendments(trials: Trials) -> Decision | None:
    evidence = trials.evidence
    frozen = evidence.frozen()
    if not evidence.results or frozen is evidence.current or frozen.record.plan is None:
        return None
    return decision_of(gates_of(Trials(frozen.record.design(), evidence, trials.run)))


def _verdict_before_revisions(trials: Trials) -> Decision | None:
    if all(each.record.run != trials.run for each in trials.evidence.revised):
        return None
    return decision_of(gates_of(Trials(trials.design, trials.evidence.as_first_recorded(), trials.run)))


def _runs(trials: Trials, gates: list[Gate]) -> Iterator[Row]:
    """Every run, so that a disappointing one cannot be dropped by starting another."""
    for stored in (each for each in trials.evidence.manifests if each.operation == "record"):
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
