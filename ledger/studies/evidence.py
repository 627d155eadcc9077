"""Everything that a ledger holds on one study, as plain data. A report is a function of this alone."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Generic, Literal, TypeVar

from msgspec import Struct, field, structs

from ledger.benchmarks import ever_arrived
from ledger.bulk import collector_paused
from ledger.core import View
from ledger.errors import CheckFailed, Refused, listing, suggestion
from ledger.integrity import InclusionProof, SignedIn, attested_proofs, content_digest
from ledger.records import END_OF_TIME, Event, Operation, Record, Review, record_time
from ledger.store import Gone
from ledger.studies.arrivals import Arrivals, Shelf, gather_arrivals
from ledger.studies.plans.design import Design
from ledger.studies.plans.invariants import to_preserve
from ledger.studies.plans.protocol import parse_protocol
from ledger.studies.records import Manifest, Rating, Study, TrialResult

R = TypeVar("R", bound=Record)


class Stored(Struct, Generic[R], frozen=True, omit_defaults=True, gc=False):
    """A version with its event. Void ones are kept, so that a result cannot vanish from a report unremarked."""

    position: int
    recorded_at: str
    actor: str
    record: R
    operation: Operation = "record"
    code: str | None = None
    reason: str | None = None
    void: bool = False
    # The position of its void.
    voided_by: int = 0

    @classmethod
    def of(cls, event: Event[R], voided_by: int) -> "Stored[R]":
        how = event.operation, event.code, event.reason
        return cls(event.position, event.recorded_at, event.actor, event.record, *how, bool(voided_by), voided_by)

    @property
    def stands(self) -> bool:
        return not self.void and self.operation != "retract"

    def void_at(self, position: int) -> bool:
        return self.void and self.voided_by <= position

    def by(self, moment: int) -> bool:
        """Whether the ledger had recorded it by then."""
        return moment == END_OF_TIME or record_time(self.recorded_at) <= moment


class OutsideTime(Struct, frozen=True):
    """Whether a timestamp that the reader verified came before every result. It is undetermined if there is none."""

    status: Literal["passed", "failed", "undetermined"]
    explanation: str


class StudyEvidence(Struct, kw_only=True):
    """Each list is in order of arrival, which for a study is the only order."""

    versions: list[Stored[Study]]
    manifests: list[Stored[Manifest]] = []
    results: list[Stored[TrialResult]] = []
    ratings: list[Stored[Rating]] = []
    reviews: list[Stored[Review]] = []
    signed_in: SignedIn = SignedIn()
    # Of its versions, each ending in a checkpoint that an outside party timestamped or witnessed.
    proofs: list[InclusionProof] = []
    # Only for a reader who gave an authority's certificate, and so asked for a verdict on that clock.
    outside_time: OutsideTime | None = None
    # An evaluation has these in the place of manifests, results and ratings.
    arrivals: Arrivals = field(default_factory=Arrivals)
    shelf: Shelf = field(default_factory=lambda: Shelf(lambda _: None))
    # The originals and manifests' artifacts that were erased or no longer match their digests.
    lost_texts: list[str] = []
    # For each original, the invariants of which it has any.
    to_preserve: dict[str, list[str]] = {}
    # The position of the last result that a publication holds.
    published_until: int = 0
    # Which of the review dates that the study has named have come.
    dates_passed: list[str] = []

    @property
    def is_evaluation(self) -> bool:
        return self.current.record.is_evaluation

    @property
    def current(self) -> Stored[Study]:
        return next(version for version in reversed(self.versions) if not version.void)

    @property
    def first_result(self) -> int:
        """The position of the first result in any run. A void one counts, since it was seen."""
        if self.arrivals.results:
            return max(self.arrivals.results[0].event.position, self.versions[0].position + 1)
        return self.results[0].position if self.results else END_OF_TIME

    @property
    def revised(self) -> list[Stored[TrialResult]]:
        """The corrections and retractions of trials' results, and the void ones."""
        return [each for each in self.results if each.void or each.operation != "record"]

    def as_first_recorded(self) -> "StudyEvidence":
        """The evidence if no trial's result had been corrected, retracted or voided."""
        first: dict[object, Stored[TrialResult]] = {}
        for each in self.results:
            first.setdefault(attrgetter(*each.record.key_fields)(each.record), structs.replace(each, void=False))
        return structs.replace(self, results=list(first.values()))

    def frozen(self, until: int = END_OF_TIME) -> Stored[Study]:
        """The study as it stood at its first result, or at `until` if that came sooner. A later void is too late."""
        before = [each for each in self.versions if each.position < self.first_result and each.by(until)]
        return next(
            (each for each in reversed(before) if not each.void_at(self.first_result)), (before or self.versions)[-1]
        )

    def choose_run(self, run: int | None) -> int | None:
        """`run`, or else the one that was last worked on."""
        runs = [manifest.record.run for manifest in self.manifests if not manifest.void]
        if run is None:
            worked = (each for each in reversed(self.results) if not each.void and each.operation == "record")
            return next((each.record.run for each in worked), runs[-1] if runs else None)
        if run not in runs:
            raise Refused(f"{self.current.record.study} has no run {run}. Its runs: {runs or 'none'}")
        return run

    def runs_left_out(self) -> str | None:
        """Runs are numbered from 1 as they start, so a gap shows that one was cut from the record."""
        runs = {each.record.run for each in self.manifests}
        last = max(runs | {each.record.run for each in self.results if not each.void}, default=0)
        # Bounded, since a run's number could be huge.
        absent = [run for run in range(1, min(last, len(runs) + 10) + 1) if run not in runs]
        return f"run {last} is on record, but there is no manifest of run {listing(absent)}" if absent else None

    def manifest(self, run: int | None) -> Stored[Manifest] | None:
        return next((each for each in self.manifests if each.record.run == run and not each.void), None)

    def calls(self, run: int | None, until: int = END_OF_TIME) -> dict[str, list[Stored[TrialResult]]]:
        """For each trial, the standing result of each call made for it."""
        calls: dict[str, list[Stored[TrialResult]]] = {}
        for result in standing(each for each in self.results if each.record.run == run and each.by(until)):
            calls.setdefault(result.record.trial, []).append(result)
        return calls

    def results_digest(self, run: int | None) -> str:
        """What a reviewer signs of a run of trials."""
        manifest = self.manifest(run)
        results = [call.record for calls in self.calls(run).values() for call in calls]
        return content_digest([manifest and manifest.record, results])

    def runnable_design(self) -> Design:
        design = self.current.record.design()
        if not self.current.stands:
            raise Refused(f"{design.name} was withdrawn. An amendment brings it back")
        design.plan  # noqa: B018 - it asks for one if there is none
        return design


def revision_notes(count: int) -> list[str]:
    """What must be said wherever a study's standing is."""
    return [f"Results were corrected, retracted or voided after they were recorded: {count:,}."] if count else []


def standing(history: Iterable[Stored[R]]) -> list[Stored[R]]:
    """The current version of each fact that is not withdrawn."""
    last = {attrgetter(*each.record.key_fields)(each.record): each for each in history if not each.void}
    return [each for each in last.values() if each.stands]


def history(view: View, type: type[R], **key: Sequence[str | None]) -> list[Stored[R]]:
    """Every version that had arrived by the view's moment, of the facts whose key has one of these values."""
    return [Stored.of(event, version.voided_by) for event, version in ever_arrived(view, type, **key)]


def study_versions(view: View, **key: Sequence[str]) -> list[Stored[Study]]:
    """The versions that are not void."""
    return [each for each in history(view, Study, **key) if not each.void]


def study_names(view: View) -> list[str]:
    """The name of every study that was registered, the withdrawn too."""
    return list(dict.fromkeys(each.record.study for each in study_versions(view)))


def study_name(view: View, study: str | None) -> str:
    """The study that a name or a version's id means. With neither, the only one there is."""
    versions = study_versions(view)
    names = list(dict.fromkeys(each.record.study for each in versions))
    if study is None and len(names) > 1:
        raise Refused(f"name a study: {', '.join(names)}")
    found = study if study in names else next((v.record.study for v in versions if study in (None, v.record.id)), None)
    if found is not None:
        return found
    when = f" as of {view.receipt.as_of}" if view.receipt.as_of else ""
    if study:
        raise Refused(f"there is no study {study!r}{when}. {suggestion(study, names)}")
    raise Refused(f"no study is registered{when}")


@collector_paused()
def gather(view: View, study: str | None, *, check_texts: bool = False) -> StudyEvidence:
    name = [study_name(view, study)]
    versions = history(view, Study, study=name)
    evidence = StudyEvidence(
        versions=versions,
        manifests=history(view, Manifest, study=name),
        results=history(view, TrialResult, study=name),
        ratings=history(view, Rating, study=name),
        proofs=list(_proofs(view, versions)),
        reviews=history(view, Review, subject=[version.record.id for version in versions]),
    )
    evidence.signed_in = SignedIn.of(view, (each.record for each in evidence.reviews))
    if evidence.is_evaluation:
        evidence.arrivals = gather_arrivals(view, name[0])
        evidence.shelf = Shelf.textless(evidence.arrivals, partial(read_artifact, view))
    # Never the wall clock: one receipt always gives one answer.
    moment = view.horizon.as_of
    if moment == END_OF_TIME:
        moment = record_time(view.events([view.horizon.position])[0].recorded_at)
    evidence.dates_passed = [date for date in review_dates(versions) if record_time(date) <= moment]
    if check_texts:
        _check_texts(view, evidence)
        evidence.published_until = _published_until(view, evidence)
    return evidence


def _proofs(view: View, versions: Sequence[Stored[Study]]) -> Iterator[InclusionProof]:
    """To void an amendment brings an earlier version back, which then needs a checkpoint from after the void."""
    for at, version in enumerate(versions):
        for since in (version.position, *(later.voided_by for later in versions[at + 1 :] if later.void)):
            yield from attested_proofs(view, version.position, since)


def _check_texts(view: View, evidence: StudyEvidence) -> None:
    """Read from the originals themselves, so that it holds for a result however and whenever it was recorded."""
    results = [each.record for each in evidence.results if each.record.text]
    originals = {result.text for result in results if result.trial.startswith("positive/")}
    designs = [version.record.design() for version in evidence.versions if results and version.record.plan]
    checks = dict.fromkeys(check for design in designs for check in design.limits.required_invariant_checks)
    patterns = {check: pattern for design in designs for check, pattern in design.plan.invariants.items()}
    inputs = (digest for each in evidence.manifests for digest in each.record.artifacts())
    for digest in dict.fromkeys([*(str(result.text) for result in results), *inputs]):
        if (content := read_artifact(view, digest)) is None:
            evidence.lost_texts.append(digest)
        elif checks and digest in originals:
            evidence.to_preserve[digest] = to_preserve(content.decode(errors="replace"), checks, patterns)


def _published_until(view: View, evidence: StudyEvidence) -> int:
    """An export holds the raw results of every run, whichever it reports on."""
    until = 0
    for published in view.state("publication", format="study") if evidence.results else ():
        then = view.known(published.view_position).at(published.as_of)
        with suppress(Refused):
            if study_name(then, published.options.get("study")) == evidence.current.record.study:
                held = (each for each in evidence.results if each.position <= published.view_position)
                until = max([until, *(each.position for each in held if each.by(then.horizon.as_of))])
    return until


def review_dates(versions: Sequence[Stored[Study]]) -> list[str]:
    hypotheses = (parse_protocol(version.record.protocol).prediction for version in versions if version.record.protocol)
    return sorted({hypothesis.review_date for hypothesis in hypotheses if hypothesis}, key=record_time)


def read_artifact(view: View, digest: str) -> bytes | None:
    """None for one that was erased or damaged."""
    try:
        return view.artifact(digest)
    except (CheckFailed, Gone):
        return None
