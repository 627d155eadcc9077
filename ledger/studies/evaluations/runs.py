"""The runs that a plan's results came from, each as it first arrived, with all that was done to it since."""

from functools import cache

from ledger.benchmarks import Names, Repeat, Result, Variant, is_dated_before, log_of, own_time
from ledger.records import END_OF_TIME, Event, record_time
from ledger.studies.arrivals import Arrivals, Arrived, Moment, standing_at


class Entry:
    """One run's result. `event` is the version that is judged, and `revisions` are the changes made to it later."""

    def __init__(self, first: Arrived[Result]) -> None:
        self.first, self.event, self.former = first.event, first.event, first.former
        self.revisions: list[Arrived[Result]] = []
        self.repeats: list[Event[Repeat]] = []
        # `voided` or `retracted`.
        self.withdrawn: str | None = "voided" if first.voided_by else None
        self.last_id = first.event.id

    @property
    def result(self) -> Result:
        return self.event.record

    @property
    def revised(self) -> Event[Result]:
        """Its version after the corrections and patches that are not void."""
        edits = (one.event for one in reversed(self.revisions) if not one.voided_by)
        return next((event for event in edits if event.operation != "retract"), self.event)

    @property
    def own_time(self) -> int:
        """The earliest that any log gives for these figures."""
        results = (self.first, self.event, *(one.event for one in self.revisions))
        return min([own_time(one.record) for one in results] + [own_time(one.record) for one in self.repeats])

    @property
    def began(self) -> int:
        return min(own_time(self.first.record), record_time(self.first.recorded_at))

    def whole_since(self, run: str | None) -> int | None:
        """When the ledger first had it whole, and as this `run` if one is named. None if it is not of that run.

        A name that a log was given only after it had arrived counts for nothing.
        """
        whole = self.event if self.first.record.samples == "incomplete" else self.first
        if run in (None, self.first.record.run):
            return record_time(whole.recorded_at)
        others = (one for one in self.repeats if one.record.run == run and log_of(one.record) != log_of(self.result))
        return next((max(record_time(one.recorded_at), record_time(whole.recorded_at)) for one in others), None)

    def why_prior(self, plan: Moment) -> str | None:
        if self.first.position < plan.position:
            return "the ledger had it before the plan"
        if self.former and self.former.position < plan.position:
            return f"the ledger had it before the plan, as a result of {self.former.model}"
        if self.own_time != END_OF_TIME and is_dated_before(self.own_time, plan.recorded_at):
            return "its own time is before the plan"
        return None


def entries_of(arrivals: Arrivals, plan: Moment) -> list[Entry]:
    """Replay the results. Moving one into or out of its cell, as `--supersede` does, changes nothing here."""
    fixes = {fix.artifact for fix in standing_at(arrivals.fixes, plan.position)}
    by_id: dict[str | None, Entry] = {}
    by_content: dict[str, Entry] = {}
    entries = []
    for one in arrivals.results:
        event, result = one.event, one.event.record
        entry = by_id.get(event.revises)
        if entry and event.operation == "retract":
            # The ledger itself retracts a rerun that has taken its cell.
            if event.revises == entry.last_id and not result.depends_on and not event.replaces:
                entry.revisions.append(one)
                entry.withdrawn = entry.withdrawn or (None if one.voided_by else "retracted")
        elif event.operation == "retract":
            continue
        elif entry and _is_same_run(entry, result, fixes):
            entry.event, entry.last_id = event, event.id
            entry.withdrawn = "voided" if one.voided_by else entry.withdrawn
        elif entry and _is_edit(entry, event):
            entry.revisions.append(one)
            entry.last_id = event.id
            entry.withdrawn = None if entry.withdrawn == "retracted" and not one.voided_by else entry.withdrawn
        elif entry := by_content.get(result.fingerprint()):
            if not one.voided_by:
                entry.withdrawn, entry.last_id = None, event.id
                entry.revisions = [each for each in entry.revisions if each.event.operation != "retract"]
        else:
            entries.append(entry := Entry(one))
        by_id[event.id] = entry
        by_content.setdefault(result.fingerprint(), entry)
    for repeat in arrivals.repeats:
        for entry in dict.fromkeys(by_id[id] for id in repeat.event.record.depends_on if id in by_id):
            entry.repeats.append(repeat.event)
    return entries


def _is_same_run(entry: Entry, result: Result, fixes: set[str]) -> bool:
    """Now with its items, or with nothing but the fixes that stood before the plan."""
    held = entry.result
    if entry.revisions:
        return False
    is_patched = len(result.patches) > len(held.patches) and result.base_items == (held.base_items or held.items)
    return bool(result.displaces(held)) or (is_patched and all(patch.artifact in fixes for patch in result.patches))


def _is_edit(entry: Entry, event: Event[Result]) -> bool:
    """A log that follows a run with no whole result, as a retry does, is a run of its own."""
    held = entry.result
    is_whole = held.state == "ok" and held.samples != "incomplete" and not held.n_unscored
    return event.operation == "amend" or (event.operation == "correct" and (is_whole or not event.record.source))


class Naming:
    """Whose a result is: by any name that it ever had, or only by those that it had when it arrived."""

    def __init__(self, arrivals: Arrivals) -> None:
        self._ever = Names(one.event.record for one in arrivals.aliases)
        self._at = cache(lambda position: Names(standing_at(arrivals.aliases, position)))

    def ever(self, name: str, entry: Entry) -> bool:
        return self._ever.selects(name, Variant.of(entry.result))

    def on_arrival(self, name: str, entry: Entry) -> bool:
        return not entry.former and self._at(entry.first.position).selects(name, Variant.of(entry.result))
