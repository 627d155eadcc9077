"""The members of a family that were declared after their results, when a small family could be picked to suit them."""

from collections.abc import Collection, Sequence
from operator import attrgetter

from msgspec.structs import replace

from ledger.benchmarks.cells import grouped, held_cells, under_protocol
from ledger.benchmarks.comparison.arrivals import Names, ever_arrived, is_dated_before, own_time
from ledger.benchmarks.comparison.contrasts import contrasts_of, with_settings
from ledger.benchmarks.comparison.matchups import Matchups
from ledger.benchmarks.corpora.contamination import Scans
from ledger.benchmarks.models import Models
from ledger.benchmarks.records import Alias, Contrast, Family, Member, Suite
from ledger.benchmarks.result import Result
from ledger.benchmarks.variants import Variant
from ledger.core import View
from ledger.records import Event

DECLARED_AFTER_RESULTS = "declared_after_results"


def late_members(view: View, families: Collection[Family]) -> dict[str, list[Member]]:
    """By family, the members of which either model had a result on the task already, whatever became of it."""
    if not families:
        return {}
    # A member's task can be a suite, which stands for every task that it ever had.
    parts = {member.task: {member.task} for family in families for member in family.members}
    for event, _ in ever_arrived(view, Suite, suite=set(parts)):
        parts[event.record.suite].update(one.task for one in event.record.tasks)
    tasks = {task for own in parts.values() for task in own}
    arrived = (event for event, _ in ever_arrived(view, Result, task=tasks) if not event.record.is_placeholder)
    by_task = grouped(arrived, attrgetter("record.task"))
    names = Names(event.record for event, _ in ever_arrived(view, Alias))

    def is_late(member: Member, declared: Event[Family]) -> bool:
        return any(
            (event.position < declared.position or is_dated_before(own_time(event.record), declared.recorded_at))
            and any(names.selects(name, Variant.of(event.record)) for name in (member.model, member.model_ref))
            for task in parts[member.task]
            for event in by_task.get(task, ())
        )

    return {one.family: [pair[0] for pair in _declarations(view, one).items() if is_late(*pair)] for one in families}


def _declarations(view: View, family: Family) -> dict[Member, Event[Family]]:
    """For each member, the event since which the family has had it on the same terms, without a break."""
    versions = sorted(one.position for one in view.history(family) if view.horizon.admits(one))
    since: dict[Member, Event[Family]] = {}
    for event in view.events(versions, Family):
        is_same = (event.record.protocol, event.record.across) == (family.protocol, family.across)
        members = event.record.members if is_same and event.operation != "retract" else ()
        since = {member: since.get(member, event) for member in members}
    return since


def flagged_late(contrast: Contrast) -> Contrast:
    flags = dict.fromkeys(filter(None, (*(contrast.flags or "").split(","), DECLARED_AFTER_RESULTS)))
    return replace(contrast, flags=",".join(flags))


def default_family(view: View, models: Models, scans: Scans, late: Sequence[Contrast]) -> list[Contrast]:
    """What `compare` gives against the references of these contrasts: all that they could have been picked from."""
    held = held_cells(view, models=models)[0]
    matchups = Matchups(())
    for (protocol, subset), own in grouped(late, attrgetter("protocol", "subset")).items():
        cells = under_protocol(held, protocol)
        present = sorted({Variant.of(cell.result) for cell in cells}, key=attrgetter("order"))
        refs = dict.fromkeys(contrast.sides[1] for contrast in own)
        matchups.add(cells, [(model, ref) for ref in refs for model in present if model != ref], subset)
    found = zip(contrasts_of(matchups.pairs, scans), matchups.pairs, strict=True)
    return [with_settings(contrast, pair) for contrast, pair in found if contrast.delta is not None]
