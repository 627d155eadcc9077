"""One version of an evaluation's plan, judged by the runs that count."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ledger.benchmarks import Cell, Claim, Result, Suite, Tested, aggregate_of, loose_cell, tested_claims
from ledger.errors import Refused, Unavailable
from ledger.integrity import content_digest
from ledger.records import Event
from ledger.store import digest_of
from ledger.studies.arrivals import Arrivals, Moment
from ledger.studies.evaluations.choice import Choice, Chooser, Order, Slot, by_arrival
from ledger.studies.evaluations.runs import Entry, Naming, entries_of
from ledger.studies.evidence import Stored, StudyEvidence
from ledger.studies.gates import Verdict
from ledger.studies.plans.evaluation_plan import Comparison, EvaluationPlan, parse_evaluation_plan
from ledger.studies.records import Study

Outcome = Literal["confirmed", "not-confirmed", "undetermined"]


class Test(Struct, frozen=True):
    """A hypothesis on one task or suite. `delta` is the model minus the reference, and `p_holm` is the claim's."""

    hypothesis: int
    model: str
    model_ref: str
    task: str
    metric: str | None
    status: Verdict
    value: float | None = None
    value_ref: float | None = None
    delta: float | None = None
    lower: float | None = None
    upper: float | None = None
    n: int | None = None
    p_raw: float | None = None
    p_holm: float | None = None
    finding: str = "missing"
    flags: str | None = None
    cause: str | None = None


class Evaluation:
    """Under the current plan."""

    def __init__(self, evidence: StudyEvidence) -> None:
        versions, arrivals = evidence.versions, evidence.arrivals
        self.arrivals, self.shelf, self.outside_time = arrivals, evidence.shelf, evidence.outside_time
        self.version = evidence.current
        self.plan = parse_evaluation_plan(self.version.record.plan or {})
        self.since = _fixed_since(versions, self.plan, arrivals)
        self.entries, self.naming = entries_of(arrivals, self.since), Naming(arrivals)

    @classmethod
    def of(cls, evidence: StudyEvidence, run: int | None = None) -> "Evaluation":
        if run is not None:
            raise Refused(f"the plan of {evidence.current.record.study} says which runs count, so it takes no --run")
        return cls(evidence)

    def chosen(self, order: Order) -> list[Choice]:
        return list(Chooser(self.plan, self.since, self.entries, self.naming, order).choices())

    @cached_property
    def choices(self) -> list[Choice]:
        return self.chosen(by_arrival)

    @cached_property
    def slots(self) -> list[Slot]:
        """Each planned result once, though several hypotheses need it."""
        slots = (slot for choice in self.choices for slot in choice.slots)
        return list({(one.model, replace(one.member, weight=None), one.counted): one for one in slots}.values())

    @cached_property
    def counted(self) -> list[Entry]:
        return list(dict.fromkeys(slot.counted for slot in self.slots if slot.counted))

    @cached_property
    def relevant(self) -> list[Entry]:
        """The results of a planned model on a planned task or its subtasks, in any metric and under any name."""
        models: dict[str, set[str]] = {}
        for model, task in self.plan.planned():
            models.setdefault(task, set()).add(model)
        for result in (entry.result for entry in self.entries):
            for subtask in result.subtasks:
                models.setdefault(subtask, set()).update(models.get(result.task, ()))
        return [
            one for one in self.entries if any(self.naming.ever(name, one) for name in models.get(one.result.task, ()))
        ]

    @cached_property
    def prior(self) -> list[Entry]:
        return [entry for entry in self.relevant if entry.why_prior(self.since)]

    @property
    def is_exploratory(self) -> bool:
        return bool(self.prior or (self.outside_time and self.outside_time.status == "failed"))

    @cached_property
    def tests(self) -> list[Test]:
        """None passes in an exploratory plan."""
        tests = self.tested(self.choices, lambda entry: entry.event)
        if not self.is_exploratory:
            return tests
        return [replace(one, status="undetermined") if one.status == "passed" else one for one in tests]

    def results_digest(self) -> str:
        """What a reviewer signs: the results that count with their items, and those from before the plan."""
        results = [(one.result, one.revised.record, one.withdrawn) for one in (*self.counted, *self.prior)]
        items = []
        for digest in filter(None, (entry.result.items for entry in self.counted)):
            with suppress(Unavailable):
                items.append(digest_of(self.shelf.read(digest)))
        return content_digest([results, items])

    def tested(self, choices: Sequence[Choice], version: Callable[[Entry], Event[Result]]) -> list[Test]:
        """The tests of these runs, each in the given version. All of the plan's are one family."""
        claims = [self._claim(choice, version) for choice in choices]
        sound = [claim for claim in claims if isinstance(claim, Claim)]
        found = tested_claims(sound, len(claims), self.plan.alpha)
        # Holm's adjustment eases as the other p-values come in, so until then a test that does not hold is open.
        is_final = len(found) == len(claims) and not any(one.lack for one in found)
        answers = iter(found)
        return [
            _test(choice.comparison, claim, next(answers), is_final)
            if isinstance(claim, Claim)
            else replace(_untested(choice.comparison), cause=claim)
            for choice, claim in zip(choices, claims, strict=True)
        ]

    def _claim(self, choice: Choice, version: Callable[[Entry], Event[Result]]) -> Claim | str:
        """Or why there is none to test."""
        if lacking := [f"{slot.model} on {slot.member.task}" for slot in choice.slots if not slot.counted]:
            return f"no run counts yet for {', '.join(lacking)}"
        hypothesis = choice.comparison.hypothesis
        better = self.plan.higher_is_better(choice.comparison.members[0])
        try:
            cell, ref = (
                self._cell(choice, list(_events(slots, version)), better) for slots in (choice.ours, choice.theirs)
            )
        except Refused as error:
            return str(error)
        is_higher = {"higher": True, "lower": False, "worse": not better}.get(hypothesis.direction, bool(better))
        return Claim(
            cell, ref, is_higher, -hypothesis.margin if hypothesis.direction == "not-worse" else hypothesis.margin
        )

    def _cell(self, choice: Choice, events: list[Event[Result]], better: bool | None) -> Cell:
        comparison = choice.comparison
        if not comparison.hypothesis.suite:
            return loose_cell(events[0], self.shelf.read, better)
        # A sum needs one direction, though a claim of higher or lower does not say which.
        cells = [loose_cell(event, self.shelf.read, better is not False) for event in events]
        for cell in cells:
            cell.result = replace(cell.result, model=cells[0].result.model)
        suite = Suite(id=comparison.name, suite=comparison.name, tasks=comparison.members)
        whole = aggregate_of(suite, cells, [slot.counted.result for slot in choice.slots if slot.counted])
        whole.result = replace(whole.result, higher_is_better=better)
        return whole


def outcome_of(tests: Sequence[Test]) -> Outcome:
    statuses = {test.status for test in tests}
    return "undetermined" if "undetermined" in statuses else "not-confirmed" if "failed" in statuses else "confirmed"


def _events(slots: list[Slot], version: Callable[[Entry], Event[Result]]) -> Iterator[Event[Result]]:
    return (version(slot.counted) for slot in slots if slot.counted)


def _fixed_since(versions: Sequence[Stored[Study]], plan: EvaluationPlan, arrivals: Arrivals) -> Moment:
    """When the plan last changed in what it claims. To void an amendment is to change it back, at that time."""
    moments, registered = [], None
    for version in reversed(versions):
        other = parse_evaluation_plan(version.record.plan or {})
        is_same = other.terms == plan.terms
        if not version.void and not is_same:
            break
        if not version.void:
            registered = Moment(version.position, version.recorded_at)
        elif not is_same and registered is None and (void := arrivals.voids.get(str(version.record.id))):
            moments.append(void)
    return max(filter(None, [registered, *moments]))


def _untested(comparison: Comparison) -> Test:
    hypothesis = comparison.hypothesis
    metric = "weighted_mean" if hypothesis.suite else comparison.members[0].metric
    return Test(comparison.number, hypothesis.model, hypothesis.ref, comparison.name, metric, "undetermined")


def _test(comparison: Comparison, claim: Claim, tested: Tested, is_final: bool) -> Test:
    status: Verdict = "passed" if tested.holds else "failed" if is_final else "undetermined"
    figures = {
        name: getattr(tested.contrast, name, None) for name in ("delta", "lower", "upper", "n", "p_raw", "flags")
    }
    values = {"value": claim.cell.result.value, "value_ref": claim.ref.result.value}
    judged = {"status": status, "p_holm": tested.p_holm, "finding": tested.finding, "cause": tested.lack}
    return replace(_untested(comparison), **figures, **values, **judged)
