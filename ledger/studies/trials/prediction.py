"""The study's hypothesis, which its protocol calls `prediction`, judged on what the ledger held at its review date."""

from typing import Literal

from msgspec import Struct, structs

from ledger.records import record_time
from ledger.studies.evidence import Stored, StudyEvidence
from ledger.studies.plans.analysis_plan import Criterion
from ledger.studies.plans.protocol import Hypothesis, parse_protocol
from ledger.studies.plans.review_questions import PREDICTION
from ledger.studies.records import Study
from ledger.studies.reviewers import Reviews, review_words
from ledger.studies.trials.measures import tally
from ledger.studies.trials.outcomes import Trials

Resolution = Literal["open", "true", "false", "late"]


class HypothesisVerdict(Struct, frozen=True):
    id: str | None
    statement: str
    review_date: str
    confidence_percent: float
    registered_at: str
    status: Resolution
    brier_score: float | None
    explanation: str


def judge_hypothesis(evidence: StudyEvidence) -> HypothesisVerdict | None:
    if (registered := _registered(evidence)) is None:
        return None
    hypothesis, version = registered
    status, explanation = _resolve(evidence, hypothesis, version)
    truth = {"true": 1, "false": 0}.get(status)
    brier = None if truth is None else round((hypothesis.confidence_percent / 100 - truth) ** 2, 12)
    stated = (hypothesis.id, hypothesis.statement, hypothesis.review_date, hypothesis.confidence_percent)
    return HypothesisVerdict(*stated, version.recorded_at, status, brier, explanation)


def _registered(evidence: StudyEvidence) -> tuple[Hypothesis, Stored[Study]] | None:
    """Amendments change a prediction only until the first result, and never once its review date has settled it."""
    found: tuple[Hypothesis, Stored[Study]] | None = None
    for version in evidence.versions:
        hypothesis = parse_protocol(version.record.protocol).prediction
        if found:
            due = record_time(found[0].review_date)
            if version.position > evidence.first_result or (found[1].by(due) and not version.by(due)):
                break
        if hypothesis and (not found or hypothesis != found[0]):
            found = hypothesis, version
    return found


def _resolve(evidence: StudyEvidence, hypothesis: Hypothesis, version: Stored[Study]) -> tuple[Resolution, str]:
    due = record_time(hypothesis.review_date)
    if not version.by(due):
        day = version.recorded_at[:10]
        return "late", f"registered on {day} by the owner's clock, after its review date, so it is not scored"
    if version.position > evidence.first_result:
        return "late", "registered after the first result, so it is not scored"
    if hypothesis.review_date not in evidence.dates_passed:
        return "open", f"it is judged on the results held at {hypothesis.review_date}"
    status, explanation = _by_criteria(evidence, due)
    if status == "open" and (review := Reviews(evidence).deciding.get((PREDICTION, "", hypothesis.statement))):
        if review.record.decision == "rejected":
            return "false", review_words(review)
        if review.position > evidence.first_result and evidence.results[0].by(due):
            return "true", review_words(review)
    return status, explanation


def _by_criteria(evidence: StudyEvidence, due: int) -> tuple[Resolution, str]:
    """Under the plan as it stood at the first result, and on the first run that was complete in time."""
    design = evidence.frozen(due).record.design()
    runs = (Trials(design, evidence, each.record.run, due) for each in evidence.manifests if design.has_plan)
    # A run that scored no positive, as after a mistyped command, showed nothing that could sway another try.
    scored = (each for each in runs if any(one.state == "done" for one in each.of_kind("positive")))
    trials = next((each for each in scored if not each.missing), None)
    review = f"A review with --aspect {PREDICTION} can settle it"
    if trials is None:
        return "open", f"no run was complete by its review date. {review}"
    if not design.plan.prediction:
        return "open", f"the analysis plan gives no criteria for it. {review}"
    judged = [_criterion(trials, criterion) for criterion in design.plan.prediction]
    verdicts = {verdict for verdict, _ in judged}
    status: Resolution = "false" if "failed" in verdicts else "true" if verdicts == {"passed"} else "open"
    return status, f"in run {trials.run}, " + "; ".join(words for _, words in judged)


def _criterion(trials: Trials, criterion: Criterion) -> tuple[str, str]:
    """A prediction speaks of completed samples, so the unavailable ones count neither way."""
    counts = structs.replace(tally(trials, criterion.measure), unknown=0)
    at_least = criterion.at_least is not None
    bound = (criterion.at_least if at_least else criterion.at_most) or 0
    unit = "" if counts.is_count else "%"
    value = "not known" if counts.value is None else f"{counts.value:.4g}{unit}"
    words = f"{criterion.measure} was {value}, against at {'least' if at_least else 'most'} {bound:g}{unit}"
    return counts.against(bound, at_least=at_least, whole=True), words
