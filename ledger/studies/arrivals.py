"""What a ledger holds that bears on an evaluation's plan, as plain data that an export can carry."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from msgspec import Struct, structs

from ledger.benchmarks import Alias, Fix, Names, Repeat, Result, Variant, ever_arrived, text_removers
from ledger.core import View
from ledger.errors import Unavailable
from ledger.records import Event, Record, Source
from ledger.studies.plans.evaluation_plan import parse_evaluation_plan
from ledger.studies.records import Study

R = TypeVar("R", bound=Record)


class Moment(Struct, frozen=True, order=True):
    position: int
    recorded_at: str


class Former(Struct, frozen=True):
    """That a result had come before as another model's, and was then given again under this name."""

    model: str
    position: int


class Arrived(Struct, Generic[R], frozen=True, omit_defaults=True):
    """An event, whatever became of it. `voided_by` is the position of its void."""

    event: Event[R]
    voided_by: int = 0
    former: Former | None = None


class OtherPlan(Struct, frozen=True):
    study: str
    registered_at: str
    state: str


class Arrivals(Struct, kw_only=True):
    """Each list is in order of arrival. It covers every version of the plan."""

    results: list[Arrived[Result]] = []
    repeats: list[Arrived[Repeat]] = []
    aliases: list[Arrived[Alias]] = []
    fixes: list[Arrived[Fix]] = []
    # When each void version of the plan was voided, by its id.
    voids: dict[str, Moment] = {}
    # What else one could have chosen to publish.
    other_models: list[str] = []
    other_plans: list[OtherPlan] = []

    def with_others_unnamed(self) -> "Arrivals":
        """That other models were tried bears on the claim, and their names do not, unless a result once had one."""
        formers = {one.former.model for one in self.results if one.former}
        names = [name if name in formers else f"unnamed {at}" for at, name in enumerate(self.other_models, 1)]
        return structs.replace(self, other_models=names)


class Shelf:
    """The artifacts of results. It keeps those that were asked for, which are what an export must carry."""

    def __init__(self, find: Callable[[str], bytes | None]) -> None:
        self._find = find
        self.asked: dict[str, bytes | None] = {}

    @classmethod
    def textless(cls, arrivals: Arrivals, find: Callable[[str], bytes | None]) -> "Shelf":
        """A plan is judged without its items' text, so that an export needs none to give the same report."""
        removers = text_removers(one.event.record for one in arrivals.results)

        def without_text(digest: str) -> bytes | None:
            content = find(digest) if digest in removers else None
            return content and removers[digest](content)

        return cls(without_text)

    def read(self, digest: str) -> bytes:
        if digest not in self.asked:
            self.asked[digest] = self._find(digest)
        if (content := self.asked[digest]) is None:
            raise Unavailable(f"the artifact {digest} was erased")
        return content


def standing_at(history: Iterable[Arrived[R]], position: int) -> list[R]:
    """The records that stood just before a position."""
    known = (one.event for one in history if one.event.position < position and not 0 < one.voided_by < position)
    last = {tuple(getattr(event.record, name) for name in event.record.key_fields): event for event in known}
    return [event.record for event in last.values() if event.operation != "retract"]


def gather_arrivals(view: View, study: str) -> Arrivals:
    plans = [one for one in _arrived(view, Study) if one.event.record.is_evaluation]
    own = [one for one in plans if one.event.record.study == study]
    planned = {pair for one in own for pair in _planned(one)}
    models, tasks = {model for model, _ in planned}, {task for _, task in planned}
    results = _arrived(view, Result, task=tasks)
    # To have seen a group's subtask is to have seen part of the group.
    if subtasks := {task for one in results for task in one.event.record.subtasks} - tasks:
        results = _arrived(view, Result, task=tasks | subtasks)
    results = _with_former_names(view, [one for one in results if not one.event.record.is_placeholder])
    aliases = _arrived(view, Alias)
    names = Names(one.event.record for one in aliases)
    variants = {Variant.of(one.event.record) for one in results}
    wanted = {one for one in variants if any(names.selects(model, one) for model in models)}
    results = [one for one in results if Variant.of(one.event.record) in wanted]
    in_use = {other.model for one in wanted for other in names.of(one)}
    ids = {one.event.id for one in results}
    voids = {one.event.id: view.events([one.voided_by])[0] for one in own if one.voided_by}
    return Arrivals(
        results=results,
        repeats=[one for one in _arrived(view, Repeat) if ids.intersection(one.event.record.depends_on)],
        aliases=[one for one in aliases if one.event.record.model in in_use],
        fixes=_arrived(view, Fix, task=tasks | subtasks),
        voids={id: Moment(event.position, event.recorded_at) for id, event in voids.items()},
        other_models=sorted({full_label(one) for one in variants - wanted}),
        other_plans=_other_plans([one for one in plans if one not in own], planned),
    )


def _arrived(view: View, type: type[R], **key: set[str]) -> list[Arrived[R]]:
    return [Arrived(event, version.voided_by) for event, version in ever_arrived(view, type, **key)]


def _planned(version: Arrived[Study]) -> set[tuple[str, str]]:
    return parse_evaluation_plan(version.event.record.plan or {}).planned()


def full_label(one: Variant) -> str:
    return one.model + (f"@{one.revision}" if one.revision else "") + (f"+{one.variant}" if one.variant else "")


def _with_former_names(view: View, results: list[Arrived[Result]]) -> list[Arrived[Result]]:
    """A file can be imported again under another model's name, and a result can be superseded by its own copy."""
    positions = view.versions_by_id({one.event.record.source for one in results if one.event.record.source})
    sources: list[Event[Source]] = view.events(sorted(version.position for version in positions.values()))
    files = {event.id: getattr(event.record, "digest", None) or event.id for event in sources}
    by_id, found = {one.event.id: one.event for one in results}, []
    firsts: dict[object, Event[Result]] = {}
    for one in results:
        event, result = one.event, one.event.record
        said = (files.get(result.source or "", event.id), result.task, result.metric, result.items, result.value)
        earlier = [
            firsts.setdefault(said, event),
            *(by_id[id] for id in (event.revises, *event.replaces) if id in by_id),
        ]
        twins = (
            Former(full_label(Variant.of(other.record)), other.position)
            for other in earlier
            if Variant.of(other.record) != Variant.of(result) and other.recorded_at != event.recorded_at
        )
        found.append(Arrived(event, one.voided_by, next(twins, None)))
    return found


def _other_plans(versions: list[Arrived[Study]], planned: set[tuple[str, str]]) -> list[OtherPlan]:
    """Those that share a model and task with this one, the withdrawn and the void too."""
    by_name: dict[str, list[Arrived[Study]]] = {}
    for version in versions:
        by_name.setdefault(version.event.record.study, []).append(version)
    found = []
    for name, own in by_name.items():
        if any(planned & _planned(version) for version in own):
            last = next((one.event for one in reversed(own) if not one.voided_by), None)
            state = "void" if last is None else "withdrawn" if last.operation == "retract" else "registered"
            found.append(OtherPlan(name, own[0].event.recorded_at, state))
    return found
