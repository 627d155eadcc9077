"""What a view makes of contrasts: their families, Holm's adjustment, reviews, staleness and verdicts."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from ledger.benchmarks.cells import Cell, grouped, held_cells, under_protocol
from ledger.benchmarks.comparison.contrasts import contrasts_of
from ledger.benchmarks.comparison.late_families import default_family, late_members
from ledger.benchmarks.corpora.contamination import Scans
from ledger.benchmarks.directions import Directions, agreed
from ledger.benchmarks.findings import Finding, finding_of, p_at_both_ends
from ledger.benchmarks.models import Models
from ledger.benchmarks.protocols import DEFAULT_PROTOCOL
from ledger.benchmarks.records import Contrast, Family, Member, Suite
from ledger.benchmarks.result import Result, is_metric, metric_label
from ledger.benchmarks.rivals import displaced
from ledger.benchmarks.setups import asked_text
from ledger.benchmarks.suites.aggregates import aggregates
from ledger.benchmarks.variants import Variant
from ledger.core import Stale, View, flat_row
from ledger.errors import Refused
from ledger.integrity import Signatory, signatory_in
from ledger.projections import Row
from ledger.records import Review
from ledger.stats import holm

_FIGURES = ("delta", "lower", "upper", "n", "p_raw")
Verdict = Literal["withheld", "better", "worse", "inconclusive"]
_VERDICTS: dict[Finding, Verdict] = {"better": "better", "worse": "worse", "no clear difference": "inconclusive"}


class Judgement(Struct, frozen=True):
    """What a view makes of one contrast."""

    p_holm: float | None
    family_size: int
    verdict: Verdict
    review: Literal["pending", "accepted", "rejected"]
    stale: bool
    finding: Finding
    # With whether the name is signed or only typed.
    reviewer: str | None = None


class _Adjusted(NamedTuple):
    """`held_p` holds at both ends of what unscored items allow. `found_p` is 1 too where those ends are unknown."""

    p_holm: float | None
    held_p: float | None
    found_p: float | None
    family_size: int


def _hypothesis(contrast: Contrast) -> Hashable:
    """The question that a contrast asks. On all the items, A against B is the same one as B against A."""
    asked, (model, ref) = asked_text(contrast.shots, contrast.setup), contrast.sides
    sides = [(*model.order, asked), (*ref.order, contrast.setup_ref or asked)]
    task = (contrast.task, contrast.metric, contrast.filter, contrast.limit)
    return *(sorted(sides) if contrast.subset == "full" else sides), task, _undeclared_family(contrast)


def _undeclared_family(contrast: Contrast) -> Hashable:
    return contrast.reported_protocol, contrast.subset, contrast.kind, contrast.suite is not None


def _is_member(contrast: Contrast, member: Member, family: Family, models: Models) -> bool:
    sides = contrast.sides
    return (
        (contrast.task, contrast.subset) == (member.task, member.subset)
        and contrast.reported_protocol == (family.protocol or DEFAULT_PROTOCOL)
        and is_metric(member.metric, contrast.metric, contrast.filter)
        and any(
            models.is_named(member.model, model) and models.is_named(member.model_ref, ref)
            for model, ref in ([sides, sides[::-1]] if contrast.subset == "full" else [sides])
        )
    )


def _together(tests: dict[Hashable, Contrast], size: int) -> dict[Hashable, _Adjusted]:
    members = tests.values()
    raw = [1.0 if test.p_raw is None else test.p_raw for test in members]
    worst = [test.p_worst or p for test, p in zip(members, raw, strict=True)]
    found = list(map(p_at_both_ends, members))
    adjusted = {}
    columns = (holm(p_values, size) for p_values in (raw, worst, found))
    for (question, test), *p_values in zip(tests.items(), *columns, strict=True):
        p_holm, held_p, found_p = (None, None, None) if test.p_raw is None else p_values
        adjusted[question] = _Adjusted(p_holm, held_p, found_p, size)
    return adjusted


def _by_default(tests: dict[Hashable, Contrast]) -> dict[Hashable, _Adjusted]:
    adjusted: dict[Hashable, _Adjusted] = {}
    for questions in grouped(tests, lambda question: _undeclared_family(tests[question])).values():
        adjusted |= _together({question: tests[question] for question in questions}, len(questions))
    return adjusted


def _stricter(one: _Adjusted, other: _Adjusted) -> _Adjusted:
    p_holm, held_p, found_p = (ours and max(ours, theirs or 0) for ours, theirs in zip(one[:3], other[:3], strict=True))
    return _Adjusted(p_holm, held_p, found_p, max(one.family_size, other.family_size))


class Judge:
    """Judges contrasts, recorded or not, beside all that a view has recorded."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.models = Models(view)
        # In order of arrival, so that the last counts where an alias has made two contrasts one.
        found = view.state(Contrast).found
        found = sorted(found, key=lambda pair: pair[1].position) if self.models.aliases else found
        self.recorded: Sequence[Contrast] = [self.models.renamed(event.record) for event, _ in found]
        self.families: dict[str, Family] = {family.family: family for family in view.state(Family)}
        self.scans = Scans(view, self.models)

    @cached_property
    def holders(self) -> dict[str, Result]:
        """By fingerprint, at least those that a recorded contrast could be of. A suite's can be on any task."""
        has_suites = any(contrast.suite for contrast in self.recorded)
        state = self.models.results_with({} if has_suites else {"task": sorted({one.task for one in self.recorded})})
        aside = displaced(self.view, self.models, state)
        return {result.fingerprint(): result for result in state if not result.rerun and result.id not in aside}

    @cached_property
    def suites(self) -> dict[str | None, Suite]:
        return {suite.id: suite for suite in self.view.declarations(Suite)}

    @cached_property
    def reviews(self) -> dict[str | None, Review]:
        """Those that count, by contrast. A wrongly signed one does not."""
        return {subject: review for subject, (review, by) in self._signatories.items() if not by.problem}

    @cached_property
    def _signatories(self) -> dict[str | None, tuple[Review, Signatory]]:
        whole = (review for review in self.view.state(Review) if review.artifact and not review.aspect)
        return {review.subject: (review, signatory_in(self.view, review)) for review in whole}

    def _reviewer(self, contrast: Contrast) -> str | None:
        if contrast.id in self._signatories:
            return str(self._signatories[contrast.id][1])
        claimed = contrast.judged_by()
        return str(Signatory(claimed)) if claimed else None

    @cached_property
    def _first_families(self) -> dict[Hashable, str | None]:
        return {_hypothesis(contrast): contrast.family for contrast in self.recorded if not contrast.claims}

    def family_of(self, contrast: Contrast) -> str | None:
        """The contrast's declared family. One declared after the contrast was first recorded does not count."""
        if not (self.families or self._first_families):
            return None
        declared = (
            name
            for name, family in self.families.items()
            if any(_is_member(contrast, member, family, self.models) for member in family.members)
        )
        return self._first_families.get(_hypothesis(contrast), next(declared, None))

    @cached_property
    def _late_members(self) -> dict[str, list[Member]]:
        return late_members(self.view, self.families.values())

    def is_late(self, contrast: Contrast) -> bool:
        """Whether a family names it, but did so only after one of its results."""
        return any(
            _is_member(contrast, member, self.families[name], self.models)
            for name, members in self._late_members.items()
            if contrast.family == name or contrast.family not in self.families
            for member in members
        )

    def is_stale(self, contrast: Contrast) -> bool:
        """Whether its results no longer hold their cells, or its suite or its scans have changed."""
        if contrast.suite and contrast.suite not in self.suites:
            return True
        if len(held := self._held(contrast)) < len(contrast.results):
            return True
        if contrast.subset == "full" or contrast.claims or not contrast.results:
            return False
        return {scan.id for own in held[: len(held) // 2] for scan in self.scans.of(own)} != set(contrast.scans)

    def _held(self, contrast: Contrast) -> list[Result]:
        """Those of its results that still hold a cell of its task, or of any task if it is a suite's."""
        held = (self.holders[one] for one in contrast.results if one in self.holders)
        return [result for result in held if contrast.suite or result.task == contrast.task]

    def judge(self, contrasts: Sequence[Contrast], *, current: bool = False) -> list[Judgement]:
        """Adjust each contrast and give its verdict. With `current`, none is taken for stale."""
        adjusted = self._adjusted(contrasts)
        judgements = []
        for contrast in contrasts:
            claims, stale = contrast.claims, not current and self.is_stale(contrast)
            claimed = claims and _Adjusted(claims["p_holm"], claims["p_holm"], claims["p_holm"], claims["family_size"])
            p_holm, held_p, found_p, size = claimed or adjusted[_hypothesis(contrast)]
            review = self.reviews.get(contrast.id)
            status = review.decision if review else claims["review"]["status"] if claims else "pending"
            verdict: Verdict = "withheld"
            if status == "accepted" and not stale:
                verdict = claims["verdict"] if claims and not review else self._verdict(contrast, held_p)
            finding = finding_of(contrast.delta, found_p, self._direction(contrast))
            judgements.append(Judgement(p_holm, size, verdict, status, stale, finding, self._reviewer(contrast)))
        return judgements

    def _adjusted(self, contrasts: Sequence[Contrast]) -> dict[Hashable, _Adjusted]:
        """A member that was declared late stays in the default family too, and goes by the stricter of the two."""
        tests = {_hypothesis(contrast): contrast for contrast in (*self.recorded, *contrasts) if not contrast.claims}
        late = {question: test for question, test in tests.items() if test.family and self.is_late(test)}
        undeclared = {question: test for question, test in tests.items() if test.family not in self.families} | late
        adjusted = _by_default(undeclared)
        declared = (test for test in tests.values() if test.family in self.families)
        for name, members in grouped(declared, lambda test: str(test.family)).items():
            family = self.families[name]
            absent = sum(
                not any(_is_member(test, one, family, self.models) for test in members) for one in family.members
            )
            adjusted |= _together({_hypothesis(test): test for test in members}, len(members) + absent)
        if late:
            unshown = default_family(self.view, self.models, self.scans, list(late.values()))
            widest = _by_default({_hypothesis(test): test for test in unshown} | undeclared)
            adjusted |= {question: _stricter(adjusted[question], widest[question]) for question in late}
        return adjusted

    def _verdict(self, contrast: Contrast, p_holm: float | None) -> Verdict:
        finding = finding_of(contrast.delta, None if contrast.p_raw is None else p_holm, self._direction(contrast))
        return _VERDICTS.get(finding, "withheld")

    def _direction(self, contrast: Contrast) -> bool | None:
        """One that is not recorded was computed in this view, and has its direction."""
        results = self._held(contrast) if contrast.id else []
        return agreed(map(self._directions.of, results)) if results else contrast.higher_is_better

    @cached_property
    def _directions(self) -> Directions:
        return Directions(self.view)


def derived_columns(view: View) -> dict[str | None, Row]:
    """What `state` shows beside each contrast."""
    judge = Judge(view)
    judged = zip(judge.recorded, judge.judge(judge.recorded), strict=True)
    return {contrast.id: flat_row(judgement) for contrast, judgement in judged}


def stale_contrasts(view: View) -> Iterator[Stale]:
    """Each changed figure of each recorded contrast whose results, or whose scans, are no longer the current ones.

    `after` is what recording it again would give. A contrast whose figures all survive still needs a new review,
    so it has a row for its `delta`.
    """
    judge = Judge(view)
    stale = [contrast for contrast in judge.recorded if judge.is_stale(contrast)]
    models = judge.models
    cells = held_cells(view, models=models)[0] if stale else []
    holders, labels = {cell.result.cell: cell for cell in cells}, models.labels(Variant.of(one.result) for one in cells)
    for contrast, judgement in zip(stale, judge.judge(stale, current=True), strict=True):
        used = [view.find(link)[0] for link in contrast.depends_on]
        results = [models.renamed(event.record) for event in used if isinstance(event.record, Result)]
        now = [holders[result.cell] for result in results if result.cell in holders]
        later = (one for event in used for one in view.history(event.record) if one.position > event.position)
        positions = {version.position for version in later if view.horizon.admits(version)}
        # An alias can give a result's cell to that of another name.
        if {cell.stored.cell for cell in now} - {getattr(event.record, "cell", None) for event in used}:
            positions |= {view.find(str(alias.id))[1].position for alias in models.aliases.values()}
        if results and contrast.subset != "full":
            added = (str(scan.id) for scan in judge.scans.of(results[0]) if scan.id not in contrast.scans)
            positions |= {view.find(scan)[1].position for scan in added}
        sides = (
            _aggregates_now(contrast, now, cells, judge) if contrast.suite else under_protocol(now, contrast.protocol)
        )
        again = _again(contrast, sides, judge)
        figures = [(name, getattr(contrast, name), getattr(again, name, None)) for name in _FIGURES]
        changed = [figure for figure in figures if figure[1] != figure[2]] or figures[:1]
        changed += [("verdict", judgement.verdict, "withheld")] * (judgement.verdict != "withheld")
        metric = metric_label(contrast.metric, contrast.filter)
        name = " vs ".join(labels.get(side, side.model) for side in contrast.sides) + f", {contrast.task}, {metric}"
        yield from (Stale("contrast", str(contrast.id), name, *figure, tuple(sorted(positions))) for figure in changed)


def _aggregates_now(contrast: Contrast, used: list[Cell], cells: list[Cell], judge: Judge) -> list[Cell]:
    """Of the cells that the contrast `used`, and of the same models' cells on the tasks that its suite has gained."""
    suite = next((one for one in judge.suites.values() if one.suite == contrast.task), None)
    tasks, variants = {cell.result.task for cell in used}, {Variant.of(cell.result) for cell in used}
    gained = [cell for cell in cells if cell.result.task not in tasks and Variant.of(cell.result) in variants]
    try:
        return aggregates(suite, under_protocol(used + gained, contrast.protocol), judge.models)[0] if suite else []
    except Refused:
        return []


def _again(contrast: Contrast, cells: list[Cell], judge: Judge) -> Contrast | None:
    if len(cells) != 2 or cells[0].event.id == cells[1].event.id:
        return None
    first = cells[0].result
    is_model = (Variant.of(first), first.shots, first.setup) == (contrast.sides[0], contrast.shots, contrast.setup)
    cell, ref = cells if is_model else reversed(cells)
    return contrasts_of([(cell, ref, contrast.subset)], judge.scans)[0]
