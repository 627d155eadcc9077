"""Which run counts for each planned result, and why each other one does not. Nothing here looks at a score."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ledger.benchmarks import Result, SuiteTask, grouped, is_metric, names_setup, setup_differences
from ledger.errors import counted
from ledger.studies.arrivals import Moment
from ledger.studies.evaluations.runs import Entry, Naming
from ledger.studies.plans.evaluation_plan import Comparison, EvaluationPlan, Hypothesis

# Of a result, and the name of the run that the plan counts.
Order = Callable[[Entry, str | None], tuple[int, ...]]


def by_arrival(entry: Entry, run: str | None) -> tuple[int, ...]:
    """Runs that came in one import go by their own times."""
    return entry.whole_since(run) or 0, entry.began, entry.first.position


def by_own_time(entry: Entry, run: str | None) -> tuple[int, ...]:
    return entry.began, entry.first.position


class Slot(NamedTuple):
    """One planned result: the run that counts, if any does, and the reason against each of the others."""

    model: str
    member: SuiteTask
    counted: Entry | None
    passed_over: dict[Entry, str]


class Choice(NamedTuple):
    """A comparison with the model's slots and the reference's."""

    comparison: Comparison
    ours: list[Slot]
    theirs: list[Slot]

    @property
    def slots(self) -> list[Slot]:
        return self.ours + self.theirs


class Chooser:
    def __init__(
        self, plan: EvaluationPlan, since: Moment, entries: Sequence[Entry], naming: Naming, order: Order
    ) -> None:
        self._plan, self._since, self._naming, self._order = plan, since, naming, order
        self._by_task = grouped(entries, lambda entry: entry.result.task)

    def choices(self) -> Iterator[Choice]:
        for planned in self._plan.comparisons():
            for comparison in self._by_filter(planned):
                ours, theirs = zip(
                    *(self._slots(comparison.hypothesis, one) for one in comparison.members), strict=True
                )
                yield Choice(comparison, list(ours), list(theirs))

    def _by_filter(self, comparison: Comparison) -> list[Comparison]:
        """Where the first run gives the metric under several filters and the plan names none, each is tested."""
        firsts = [self._first_filters(comparison.hypothesis, member) for member in comparison.members]
        return [
            comparison._replace(members=tuple(own[min(at, len(own) - 1)] for own in firsts))
            for at in range(max(map(len, firsts)))
        ]

    def _first_filters(self, hypothesis: Hypothesis, member: SuiteTask) -> list[SuiteTask]:
        fit = [entry for _, entry, why in self._candidates(hypothesis, member) if not why]
        filters = {
            entry.result.filter or "none" for entry in fit if entry.first.recorded_at == fit[0].first.recorded_at
        }
        if "," in str(member.metric) or not filters - {"none"}:
            return [member]
        return [replace(member, metric=f"{member.metric},{name}") for name in sorted(filters & {"none"} or filters)]

    def _candidates(self, hypothesis: Hypothesis, member: SuiteTask) -> list[tuple[str, Entry, str | None]]:
        """Each run of either model, the one with the best title first, and what rules it out.

        One from before the plan, or that got its name late, stands in only if there is no other.
        """
        found = []
        for entry in self._by_task.get(member.task, ()):
            names = [name for name in hypothesis.models if self._naming.ever(name, entry)]
            result = entry.result
            if names and (result.metric is None or is_metric(str(member.metric), result.metric, result.filter)):
                # A label is longer than the bare name that also selects its variant.
                name = max(names, key=lambda name: (self._naming.on_arrival(name, entry), len(name)))
                is_late = not self._naming.on_arrival(name, entry)
                rank = (bool(entry.why_prior(self._since)), is_late, self._order(entry, hypothesis.run_of(name)))
                found.append((rank, name, entry, self._objection(hypothesis, member, name, entry)))
        return [(name, entry, why) for _, name, entry, why in sorted(found, key=lambda each: each[0])]

    def _slots(self, hypothesis: Hypothesis, member: SuiteTask) -> tuple[Slot, Slot]:
        """The first run that counts settles what the plan left open, such as the setup, for the other model too."""
        counting: dict[str, Entry] = {}
        passed_over: dict[str, dict[Entry, str]] = {name: {} for name in hypothesis.models}
        for name, entry, objection in self._candidates(hypothesis, member):
            why = objection or next((_unlike(entry.result, other.result) for other in counting.values()), None)
            if not why and name in counting:
                is_late = not self._naming.on_arrival(name, entry)
                why = "it got this name after it had arrived" if is_late else "an earlier complete run counts"
            if why:
                passed_over[name][entry] = why
            else:
                counting[name] = entry
        ours, theirs = (Slot(name, member, counting.get(name), passed_over[name]) for name in hypothesis.models)
        return ours, theirs

    def _objection(self, hypothesis: Hypothesis, member: SuiteTask, model: str, entry: Entry) -> str | None:
        result, run, items = entry.result, hypothesis.run_of(model), hypothesis.items_of(member.task)
        digest = entry.first.record.ids_sha256 or result.ids_sha256
        kind = "synthetic" if self._plan.synthetic else "measurement"
        objections = [
            (result.state != "ok", f"it is {result.state}"),
            (result.kind != kind, f"its kind is {result.kind}, and the plan's is {kind}"),
            (entry.whole_since(run) is None, f"the plan counts the run {run}"),
            (member.shots not in (None, result.shots), f"the plan has {member.shots} shots"),
            (not names_setup(member.setup, result.setup), f"the plan has the setup {member.setup}"),
            (result.limit != hypothesis.limit, f"its limit is {result.limit or 'none'}, and not the plan's"),
            (result.samples == "incomplete", "its items are incomplete"),
            (
                (result.n_unscored or 0) > hypothesis.unscored,
                f"it left {counted(result.n_unscored or 0, 'item')} unscored",
            ),
            (items and not (digest or "").startswith(items), f"its item digest is {(digest or 'unknown')[:16]}"),
        ]
        return next((words for applies, words in objections if applies), None)


def _unlike(result: Result, first: Result) -> str | None:
    differences = setup_differences(result, first).known
    differences += ["protocol"] * (result.protocol != first.protocol)
    differences += ["filter"] * ((result.filter or "none") != (first.filter or "none"))
    sizes = {one.n_scored + (one.n_unscored or 0) for one in (result, first) if one.n_scored}
    differences += ["number of items"] * (len(sizes) > 1)
    return f"it differs from the first run that counts in its {', '.join(differences)}" if differences else None
