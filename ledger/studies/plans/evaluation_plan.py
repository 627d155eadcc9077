"""The plan of an ordinary evaluation: hypotheses about two models, and which of their runs count."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, get_args

from msgspec import Meta, Struct
from msgspec.structs import replace

from ledger.benchmarks import SuiteTask
from ledger.errors import Refused, listing, located, suggestion
from ledger.records import Count, Name
from ledger.studies.plans.documents import converted, whole_numbers
from ledger.studies.plans.review_questions import Questions, Statements, check_reviewers

FIRST, PINNED = "first", "pinned"
Direction = Literal["better", "worse", "not-worse", "higher", "lower"]
ItemDigest = Annotated[str, Meta(pattern="^[0-9a-f]{8,64}$")]
_PICKS = ("last", "latest", "previous", "best")
_SPELLINGS = {"task": "tasks", "model_ref": "ref", "reference": "ref", "baseline": "ref"}


class Hypothesis(Struct, frozen=True, kw_only=True):
    """That `model` differs from `ref` on each of some tasks, or on a suite's aggregate."""

    model: Name
    ref: Name
    tasks: tuple[Name, ...] = ()
    suite: Name | None = None
    metric: Name | None = None
    direction: Direction = "better"
    margin: Annotated[float, Meta(ge=0, le=1e100)] = 0
    shots: Count | None = None
    setup: Name | None = None
    limit: Count | None = None
    # The start of the results' `ids_sha256`: one, or one for each task.
    items: ItemDigest | dict[Name, ItemDigest] | None = None
    # How many items a run may leave without a score, and still be complete.
    unscored: Count = 0
    # `first`, or the name of the run that counts: one for both models, or one for each.
    run: Name | dict[Name, Name] = FIRST

    @property
    def models(self) -> tuple[str, str]:
        return self.model, self.ref

    def run_of(self, model: str) -> str | None:
        """The name of the run that counts, or None for the first."""
        run = self.run if isinstance(self.run, str) else self.run.get(model, FIRST)
        return None if run == FIRST else run

    def items_of(self, task: str) -> str | None:
        return self.items.get(task) if isinstance(self.items, dict) else self.items

    @property
    def words(self) -> str:
        relation = self.direction.replace("-", " ")
        margin = f" by more than {self.margin:g}" if self.margin else ""
        return f"{self.model} is {relation} than {self.ref}{margin}, on {self.suite or listing(self.tasks, 5)}"


class Pinned(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What the ledger said when the plan was registered, so that to change it there changes nothing here."""

    suites: dict[Name, tuple[SuiteTask, ...]] = {}
    # By task and metric.
    better: dict[Name, dict[Name, Literal["higher", "lower"]]] = {}


class Comparison(NamedTuple):
    """One test of a plan: a hypothesis on one of its tasks, or on its suite, whose tasks are the `members`."""

    number: int
    hypothesis: Hypothesis
    name: str
    members: tuple[SuiteTask, ...]


class EvaluationPlan(Struct, frozen=True, kw_only=True):
    name: Name | None = None
    objective: str | None = None
    alpha: Annotated[float, Meta(gt=0, lt=0.5)] = 0.05
    hypotheses: Annotated[tuple[Hypothesis, ...], Meta(min_length=1)]
    synthetic: bool = False
    # Statements that a reviewer must accept.
    reviews: tuple[Name, ...] = ()
    reviewers: tuple[Name, ...] = ()
    pinned: Pinned = Pinned()

    @property
    def questions(self) -> Questions:
        return Statements(self.reviews)

    @property
    def terms(self) -> "EvaluationPlan":
        """All of it that could be chosen to suit a result. A late change of reviewers has no effect anyway."""
        return replace(self, name=None, objective=None, reviewers=())

    def comparisons(self) -> Iterator[Comparison]:
        for number, one in enumerate(self.hypotheses, 1):
            if one.suite:
                yield Comparison(number, one, one.suite, tuple(self._members(one)))
            for task in one.tasks:
                yield Comparison(number, one, task, (_member(one, SuiteTask(task)),))

    def _members(self, hypothesis: Hypothesis) -> Iterator[SuiteTask]:
        if not self.pinned.suites.get(str(hypothesis.suite)):
            raise Refused(f"the tasks of {hypothesis.suite} are not pinned. {_FROM_A_FILE}")
        return (_member(hypothesis, task) for task in self.pinned.suites[str(hypothesis.suite)])

    def planned(self) -> set[tuple[str, str]]:
        """Each model and task that it needs a result of."""
        return {
            (name, task.task) for one in self.comparisons() for name in one.hypothesis.models for task in one.members
        }

    def higher_is_better(self, member: SuiteTask) -> bool | None:
        pinned, metric = self.pinned.better.get(member.task, {}), str(member.metric)
        better = pinned.get(metric) or pinned.get(metric.partition(",")[0])
        return None if better is None else better == "higher"

    def check(self) -> None:
        """Refuse a plan that leaves anything to be settled once the results are in."""
        check_reviewers(self.reviewers)
        for one in self.comparisons():
            with located(f"hypothesis {one.number}"):
                self._check(one)

    def _check(self, comparison: Comparison) -> None:
        hypothesis, members = comparison.hypothesis, comparison.members
        directions = set()
        for member in members:
            if member.metric is None:
                raise Refused(f"metric: say which metric of {member.task} counts")
            directions.add(self.higher_is_better(member))
            if None in directions and hypothesis.direction not in ("higher", "lower"):
                raise Refused(
                    f"direction: nothing says which way is better for {member.metric} on {member.task}. Write higher "
                    f"or lower, or add `pinned: {{better: {{{member.task}: {{{member.metric}: higher}}}}}}` to the plan"
                )
        if directions >= {True, False}:
            raise Refused(f"suite: {comparison.name} would add opposed directions")
        tasks = hypothesis.tasks or [member.task for member in members]
        if isinstance(hypothesis.items, dict) and (unknown := [one for one in hypothesis.items if one not in tasks]):
            raise Refused(f"items: {unknown[0]!r} is none of its tasks. {suggestion(unknown[0], tasks)}")


_FROM_A_FILE = "Give the plan as a file, with `ledger study register` or `ledger study amend --plan`"


def _member(hypothesis: Hypothesis, task: SuiteTask) -> SuiteTask:
    """The hypothesis fills in what a suite leaves unsaid."""
    shots = hypothesis.shots if task.shots is None else task.shots
    said = {"metric": task.metric or hypothesis.metric, "setup": task.setup or hypothesis.setup}
    return SuiteTask(task.task, shots=shots, weight=task.weight, metric=said["metric"], setup=said["setup"])


def is_evaluation_plan(document: dict[str, Any]) -> bool:
    """A protocol has a version and a matrix."""
    return not document.keys() & {"protocolVersion", "matrix"}


def parse_evaluation_plan(document: dict[str, Any]) -> EvaluationPlan:
    """A hypothesis's keys can also stand at the top, for all of them."""
    given = _respelled(converted(whole_numbers(document), dict[str, Any]))
    _check_keys(given, [*EvaluationPlan.__struct_fields__, *Hypothesis.__struct_fields__])
    shared = {key: given.pop(key) for key in Hypothesis.__struct_fields__ if key in given}
    listed = given.get("hypotheses", [{}] if shared else None)
    if not isinstance(listed, list) or not listed:
        raise Refused(
            "hypotheses: list at least one, such as {model: b, ref: a, tasks: [quiz], metric: acc}. "
            "A protocol of trials has a protocolVersion and a matrix instead"
        )
    hypotheses = []
    for number, own in enumerate(listed, 1):
        with located(f"hypothesis {number}"):
            hypotheses.append(_hypothesis(shared | _respelled(converted(own, dict[str, Any]))))
    if len(set(map(repr, hypotheses))) < len(hypotheses):
        raise Refused("hypotheses: one of them is listed twice")
    return converted(given | {"hypotheses": hypotheses}, EvaluationPlan)


def _respelled(given: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in given.items():
        name = _SPELLINGS.get(key, key)
        if name in found:
            raise Refused(f"{key}: this says {name} a second time")
        found[name] = [value] if name == "tasks" and isinstance(value, str) else value
    return found


def _check_keys(given: dict[str, Any], known: list[str]) -> None:
    """To pass over a misspelt key would test something other than what was meant."""
    for key in given:
        if key == "models":
            raise Refused("models: name the one that is tested as `model`, and the one that it is set against as `ref`")
        if key not in known:
            raise Refused(f"{key}: there is no such key here. {suggestion(key, known)}")


def _hypothesis(given: dict[str, Any]) -> Hypothesis:
    if "alpha" in given:
        raise Refused("alpha: the hypotheses are adjusted together, so it goes at the top of the plan")
    _check_keys(given, list(Hypothesis.__struct_fields__))
    if (direction := given.get("direction", "better")) not in get_args(Direction):
        raise Refused(f"direction: {direction!r} is none of {', '.join(get_args(Direction))}")
    if isinstance(given.get("margin"), int | float) and given["margin"] < 0:
        raise Refused("margin: it cannot be negative. To allow a fall, write `direction: not-worse` with its size")
    one = converted(given, Hypothesis)
    if one.model == one.ref:
        raise Refused("ref: it is the model itself. Tell two of its variants apart by their labels, as in m@step1000")
    if bool(one.tasks) == bool(one.suite):
        raise Refused("give either `tasks` or a `suite`")
    if len(set(one.tasks)) < len(one.tasks):
        raise Refused("tasks: one of them is listed twice")
    if one.direction == "not-worse" and not one.margin:
        raise Refused("margin: no test can show that there is no fall at all, so say how large a one is allowed")
    if isinstance(one.run, dict) and (unknown := [name for name in one.run if name not in one.models]):
        raise Refused(f"run: {unknown[0]!r} is neither {one.model} nor {one.ref}")
    if picks := [run for run in map(one.run_of, one.models) if run in _PICKS]:
        raise Refused(f"run: {picks[0]} would let one rerun until the result pleases. Write {FIRST}, or a run's name")
    return one
