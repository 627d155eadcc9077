"""The measures that thresholds and predictions are stated in, each a tally of yes, no and not known."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction

from msgspec import Struct, structs

from ledger.studies.gates import Verdict
from ledger.studies.plans.analysis_plan import Bootstrap
from ledger.studies.plans.design import Design
from ledger.studies.trials.estimates import Estimate, Mean, proportion_of
from ledger.studies.trials.outcomes import JudgedTrial, Trials

Answers = Iterator[bool | None]
# The answers for each sample or control, which may be several that depend on each other.
Groups = Iterable[list[bool | None]]
COLLAPSES = "unavailable-to-clear-collapses"


class Tally(Struct, frozen=True):
    """`unknown` counts the cases whose evidence is unavailable or missing."""

    yes: int
    no: int
    unknown: int
    is_count: bool = False
    # For each sample, its count of yes and of known answers.
    samples: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, answers: Iterable[bool | None], *, is_count: bool = False) -> "Tally":
        given = list(answers)
        return cls(given.count(True), given.count(False), given.count(None), is_count)

    @classmethod
    def by_sample(cls, groups: Groups, *, is_count: bool = False) -> "Tally":
        given = list(groups)
        whole = cls.of((answer for group in given for answer in group), is_count=is_count)
        samples = tuple((group.count(True), len(group) - group.count(None)) for group in given)
        return structs.replace(whole, samples=samples)

    def share(self, rules: Bootstrap) -> Estimate:
        """Of a tally by sample, with its exact interval."""
        return proportion_of(Mean.of_totals(self.samples), rules)

    @property
    def value(self) -> float | None:
        """Among the cases that are known: a count, or a percentage."""
        known = self.yes + self.no
        return None if not known else self.yes if self.is_count else 100 * self.yes / known

    def against(self, threshold: float, *, at_least: bool, whole: bool) -> Verdict:
        """Passed or failed only if that holds however the unknown cases fell. Only a `whole` run passes."""
        total = self.yes + self.no + self.unknown
        if not total:
            return "undetermined"
        unit, bound = 1 if self.is_count else Fraction(100, total), Fraction(str(threshold))
        ends = (self.yes * unit, (self.yes + self.unknown) * unit)
        holds = [end >= bound if at_least else end <= bound for end in ends]
        return "failed" if not any(holds) else "passed" if all(holds) and whole else "undetermined"


def _fixture_correctness(trials: Trials) -> Answers:
    """A detector that fails on a fixture has got it wrong, unless failing is what the fixture expects."""
    for judged in trials.of_kind("fixture"):
        yield judged.verdict == trials.design.fixtures[judged.trial.id].expected if judged.result else None


def _collapses(trials: Trials) -> Answers:
    """An unavailable call that the subject labelled clear, or that a later revision turned into a clear result."""
    design = trials.design
    failures = [result for result in map(trials.within_limits, trials.held) if result.cause]
    failed = {(result.trial, result.call) for result in failures}
    collapsed = {result.trial for result in failures if result.label == "clear"}
    for name, judged in trials.all.items():
        if judged.result is None:
            yield True if name in collapsed else None
            continue
        fixture = design.fixtures.get(name)
        must_fail = (name, judged.result.call) in failed or bool(fixture and fixture.expected == "unavailable")
        yield name in collapsed or (must_fail and _reads_clear(design, judged.scores))


def _reads_clear(design: Design, scores: dict[str, float]) -> bool:
    return any(not design.detects(scheme, scores[scheme]) for scheme in design.matrix.schemes if scheme in scores)


def _rewrites_by_sample(trials: Trials) -> Iterator[list[JudgedTrial]]:
    """Of the eligible samples, and of the missing, which may turn out eligible."""
    return (trials.rewrites(each) for each in trials.samples if each.eligible or each.original.state == "missing")


def eligible_rewrites(trials: Trials) -> Iterator[JudgedTrial]:
    return (rewrite for rewrites in _rewrites_by_sample(trials) for rewrite in rewrites)


def _preservation(trials: Trials) -> Groups:
    """A text with nothing to preserve counts neither way."""
    for rewrites in _rewrites_by_sample(trials):
        yield [trials.preserved(each) for each in rewrites if trials.to_preserve(each) != []]


def _clearance(trials: Trials) -> Groups:
    for rewrites in _rewrites_by_sample(trials):
        yield [None if each.detected is None else not each.detected for each in rewrites]


def _unavailability(trials: Trials) -> Groups:
    groups: dict[str, list[bool | None]] = {}
    for name, each in trials.all.items():
        groups.setdefault(each.trial.original or name, []).append(each.state != "done" if each.result else None)
    return groups.values()


def originals_lost(trials: Trials) -> Answers:
    """Erased, damaged, withdrawn, replaced by a revision, or shown changed by the subject."""
    held: dict[str, set[tuple[int, str]]] = {}
    for result in trials.held:
        if result.text:
            held.setdefault(result.trial, set()).add((result.call, result.text))
    changed = {result.trial for result in trials.held if not result.original_intact}
    lost = set(trials.evidence.lost_texts)
    for sample in trials.samples:
        name, state = sample.original.trial.id, sample.original.state
        standing = {(each.record.call, each.record.text) for each in trials.calls.get(name, ())}
        gone = any(text in lost or (call, text) not in standing for call, text in held.get(name, ()))
        if gone or any(attack.trial.id in changed for attack in sample.attacks.values()):
            yield True
        elif name in held or state != "unavailable":
            yield False if name in held else None


def _improvement(trials: Trials) -> Answers:
    """Whether at least one of an eligible sample's rewrites moved its score away from detection."""
    sign = trials.design.sign
    for sample in trials.samples if trials.design.rewrites else ():
        before, after = sample.original.score, [rewrite.score for rewrite in trials.rewrites(sample)]
        if sample.original.state == "missing":
            yield None
        elif sample.eligible and before is not None:
            improved = any(score is not None and sign * score < sign * before for score in after)
            yield improved or (None if None in after else False)


def false_positives(trials: Trials, schemes: Sequence[str]) -> Groups:
    for scores in (control.scores for control in trials.of_kind("negative")):
        yield [trials.design.detects(scheme, scores[scheme]) if scheme in scores else None for scheme in schemes]


def _singly(answers: Iterable[bool | None]) -> Groups:
    return ([answer] for answer in answers)


_MEASURES: dict[str, Callable[[Trials], Groups]] = {
    "fixture-correctness": lambda trials: _singly(_fixture_correctness(trials)),
    COLLAPSES: lambda trials: [list(_collapses(trials))],
    "invariant-preservation": _preservation,
    "eligible-score-improvement": lambda trials: _singly(_improvement(trials)),
    "detection-rate": lambda trials: _singly(each.detected for each in trials.of_kind("positive")),
    "clear-rate": _clearance,
    "unavailable-rate": _unavailability,
    "false-positive-rate": lambda trials: false_positives(trials, trials.design.matrix.schemes),
}


def tally(trials: Trials, measure: str) -> Tally:
    return Tally.by_sample(_MEASURES[measure](trials), is_count=measure == COLLAPSES)
