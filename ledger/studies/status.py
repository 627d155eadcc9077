"""How far a study has come: its counts, and each planned trial."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, get_args

from msgspec import Struct

from ledger.asof import check_fields, conditions_of, matches
from ledger.benchmarks import grouped
from ledger.core import Answer, View, flat_row, selected
from ledger.errors import Refused
from ledger.integrity import Certificates
from ledger.options import Names, Options, about, anywhere, takes
from ledger.studies.evaluations.choice import Slot
from ledger.studies.evaluations.judge import Evaluation
from ledger.studies.evaluations.rows import RunRow, cautions, run_rows
from ledger.studies.evidence import StudyEvidence, gather, read_artifact, revision_notes, study_names
from ledger.studies.options import CertificateOptions, StudyOptions, TimedOptions
from ledger.studies.plans.matrix import Kind
from ledger.studies.registration import Clock, registration_of
from ledger.studies.trials.outcomes import JudgedTrial, Trials, TrialState

Status = Literal["preregistered-not-yet-run", "in-progress", "complete", "withdrawn"]
_GROUPS = ("kind", "scheme", "language", "attack")


class Progress(Struct, frozen=True):
    group: dict[str, str | None]
    planned: int
    done: int
    unavailable: int
    missing: int
    causes: dict[str, int] | None


class TrialRow(Struct, frozen=True, gc=False):
    """One planned trial. `id` is its result's. A negative control has `scores`, one for each scheme."""

    trial: str
    kind: Kind
    scheme: str | None
    language: str | None
    sample: int | None
    attack: str | None
    state: TrialState
    verdict: Literal["detected", "clear", "unavailable"] | None
    eligible: bool | None
    score: float | None
    scores: dict[str, float] | None
    attempts: int | None
    preserved: bool | None
    similarity: float | None
    seconds: float | None
    cause: str | None
    detail: str | None
    id: str | None


class TrialText(Struct, frozen=True):
    """A text of a call. `part` is `text`, `attempt N`, or a failed call's `output`. `content` is None if erased."""

    call: int
    part: str
    digest: str
    content: str | None


class StudyRow(Struct, frozen=True):
    study: str
    id: str | None
    registered_at: str
    clock: Clock
    status: Status
    has_plan: bool
    runs: int
    planned: int
    missing: int


def status_of(trials: Trials) -> Status:
    if not trials.evidence.current.stands:
        return "withdrawn"
    if not trials.evidence.results:
        return "preregistered-not-yet-run"
    return "in-progress" if trials.missing else "complete"


def evaluation_status(evaluation: Evaluation) -> Status:
    if not evaluation.version.stands:
        return "withdrawn"
    if not evaluation.relevant:
        return "preregistered-not-yet-run"
    return "complete" if all(slot.counted for slot in evaluation.slots) else "in-progress"


def evaluation_progress(slots: list[Slot], by: Sequence[str] = ("task",)) -> list[Progress]:
    """As `progress_by`, of planned results. One is unavailable if it has runs, of which none counts."""
    groups = grouped(slots if by else (), lambda slot: tuple(_slot_row(slot)[name] for name in by))
    rows = []
    for values, own in (*groups.items(), (("all",) * len(by), slots)):
        done = sum(slot.counted is not None for slot in own)
        causes = Counter(next(iter(slot.passed_over.values())) for slot in own if slot.passed_over and not slot.counted)
        group: dict[str, str | None] = dict(zip(by, values, strict=True))
        rows.append(
            Progress(group, len(own), done, causes.total(), len(own) - done - causes.total(), dict(causes) or None)
        )
    return rows


def _slot_row(slot: Slot) -> dict[str, str]:
    return {"kind": "result", "model": slot.model, "task": slot.member.task}


def _progress(trials: list[JudgedTrial], group: dict[str, str | None]) -> Progress:
    states = Counter(judged.state for judged in trials)
    causes = Counter(str(each.result.cause or "partial") for each in trials if each.result and each.state != "done")
    done, unavailable, missing = (states[state] for state in get_args(TrialState))
    return Progress(group, len(trials), done, unavailable, missing, dict(sorted(causes.items())) or None)


def progress_by(trials: Iterable[JudgedTrial], by: Iterable[str] = ("kind",)) -> list[Progress]:
    """A row for each group, and a last one, `all`, for the whole."""
    trials, by = list(trials), list(by)
    groups: dict[tuple[str | None, ...], list[JudgedTrial]] = {}
    for judged in trials if by else ():
        groups.setdefault(tuple(getattr(judged.trial, field) for field in by), []).append(judged)
    rows = [_progress(members, dict(zip(by, values, strict=True))) for values, members in groups.items()]
    return [*rows, _progress(trials, dict.fromkeys(by, "all"))]


class StatusOptions(TimedOptions, frozen=True, kw_only=True):
    by: Annotated[
        Names,
        about("Count by any of kind, scheme, language and attack, or an evaluation by model and task.", "FIELD,…"),
    ] = ("kind",)


@takes(StatusOptions)
def study_status(view: View, options: StatusOptions) -> Answer[Progress]:
    """Count a study's planned, done, unavailable and missing trials."""
    by, conditions = list(options.by), conditions_of(options.where)
    evidence = gather(view, options.study)
    registered = registration_of(evidence, options.tsa_cert).sentences()
    if evidence.is_evaluation:
        check_fields((*by, *conditions), ("kind", "model", "task"), "an evaluation's status")
        evaluation = Evaluation.of(evidence, options.run)
        slots = [slot for slot in evaluation.slots if matches(_slot_row(slot), conditions)]
        rows = evaluation_progress(slots, ("model", "task") if by == ["kind"] else by)
        return Answer(rows, view.receipt, [*_evaluation_heading(evaluation), *registered])
    check_fields((*by, *conditions), _GROUPS, "a study's status")
    trials = Trials.of(evidence, options.run)
    chosen = (each for each in trials.all.values() if not conditions or matches(flat_row(each.trial), conditions))
    return Answer(progress_by(chosen, by), view.receipt, [_heading(trials), *registered])


@takes(StudyOptions)
def study_trials(view: View, options: StudyOptions) -> Answer[TrialRow] | Answer[RunRow]:
    """Every planned trial with what became of it, the excluded and the missing too. Of an evaluation, every run."""
    evidence = gather(view, options.study, check_texts=True)
    if evidence.is_evaluation:
        evaluation, fields = Evaluation.of(evidence, options.run), RunRow.__struct_fields__
        runs = selected(run_rows(evaluation), options.where, fields)
        return Answer(runs, view.receipt, _evaluation_heading(evaluation), fields)
    trials = Trials.of(evidence, options.run)
    rows, columns = (trial_row(trials, each) for each in trials.all.values()), TrialRow.__struct_fields__
    return Answer(selected(rows, options.where, columns), view.receipt, [_heading(trials)], columns)


class _Trial(Options, frozen=True):
    study: Annotated[str, StudyOptions]
    trial: Annotated[str, about("The trial's name.", argument=True)]


class TrialOptions(_Trial, frozen=True, kw_only=True):
    run: Annotated[int | None, StudyOptions] = None


@takes(TrialOptions)
def trial_texts(view: View, options: TrialOptions) -> Answer[TrialText]:
    """The texts that a trial's calls left. A failed call's output is the subject's own, and could hold a key."""
    trials, trial, rows = Trials.of(gather(view, options.study), options.run), options.trial, []
    if trial not in trials.all:
        raise Refused(f"the study plans no trial {trial!r}. `ledger study trials` lists them")
    for result in (each.record for each in trials.calls.get(trial, ())):
        attempts = {f"attempt {number}": each.text for number, each in enumerate(result.attempts, 1)}
        for part, digest in {"text": result.text, **attempts, "output": result.output}.items():
            if digest:
                content = read_artifact(view, digest)
                text = None if content is None else content.decode(errors="replace")
                rows.append(TrialText(result.call, part, digest, text))
    last = trials.all[trial].result
    why = f": {last.cause}, {last.detail}" if last and last.cause else ""
    return Answer(rows, view.receipt, [f"{trial} is {trials.all[trial].state}{why}."], TrialText.__struct_fields__)


def trial_row(trials: Trials, judged: JudgedTrial) -> TrialRow:
    trial, result = judged.trial, judged.result
    original = trials.all[trial.original or trial.id]
    return TrialRow(
        *(trial.id, trial.kind, trial.scheme, trial.language, trial.sample, trial.attack),
        state=judged.state,
        verdict=judged.verdict,
        eligible=bool(original.detected) if original.result and original.trial.kind == "positive" else None,
        score=judged.score,
        scores=(judged.scores or None) if trial.kind == "negative" else None,
        attempts=len(result.attempts) if result and trial.attack else None,
        preserved=trials.preserved(judged),
        similarity=trials.similarity(judged),
        seconds=result.seconds if result else None,
        cause=result.cause if result else None,
        detail=result.detail if result else None,
        id=result.id if result else None,
    )


@takes(CertificateOptions)
def list_studies(view: View, options: CertificateOptions) -> Answer[StudyRow]:
    """Every study that was registered, the withdrawn too."""
    rows, columns = (
        (_study_row(gather(view, name), options.tsa_cert) for name in study_names(view)),
        StudyRow.__struct_fields__,
    )
    return Answer(selected(rows, options.where, columns), view.receipt, columns=columns)


def _study_row(evidence: StudyEvidence, tsa_cert: Certificates) -> StudyRow:
    if evidence.is_evaluation:
        evaluation = Evaluation.of(evidence)
        status, runs = evaluation_status(evaluation), len({row.run or row.id for row in run_rows(evaluation)})
        planned, missing = len(evaluation.slots), sum(not slot.counted for slot in evaluation.slots)
    else:
        trials = Trials.of(evidence)
        status, runs, planned, missing = status_of(trials), len(evidence.manifests), len(trials.all), trials.missing
    study, registered = evidence.current.record, registration_of(evidence, tsa_cert)
    return StudyRow(
        study.study, study.id, registered.time, registered.clock, status, study.plan is not None, runs, planned, missing
    )


@anywhere
def results_digests(view: View, study: str) -> list[str]:
    """What a signed review of a study covers: a digest of an evaluation's results, or of each run's."""
    evidence = gather(view, study)
    if evidence.is_evaluation:
        return [Evaluation.of(evidence).results_digest()]
    return [evidence.results_digest(each.record.run) for each in evidence.manifests]


def _evaluation_heading(evaluation: Evaluation) -> list[str]:
    study = evaluation.version.record
    return [f"{study.study} ({study.id}): {evaluation_status(evaluation)}.", *cautions(evaluation)]


def _heading(trials: Trials) -> str:
    evidence = trials.evidence
    manifest = evidence.manifest(trials.run)
    run = f", run {trials.run} of {len(evidence.manifests)}" if manifest else ""
    synthetic = " Its results are synthetic." if manifest and manifest.record.synthetic else ""
    heading = f"{trials.design.name} ({evidence.current.record.id}){run}: {status_of(trials)}.{synthetic}"
    return " ".join((heading, *revision_notes(len(evidence.revised))))
