"""What changed between two moments, along either time axis."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from ledger.asof import Conditions, WhereOptions, conditions_of, matches
from ledger.core.answer import Answer, aligned
from ledger.core.read.names import Renaming, renaming_of
from ledger.core.view import View
from ledger.core.write.entries import differences
from ledger.errors import BadUsage
from ledger.options import about, spelled, takes
from ledger.projections import Row, content_fields, key_row, version_row
from ledger.records import Event, Name, Time, key_of

if TYPE_CHECKING:
    import polars as pl

Axis = Literal["as_of", "known_at"]
Kind = Literal["added", "changed", "withdrawn"]
# A fact, and the position of the version that stands at each end, or 0 where none does.
_Move = tuple[int, int, int]


class Change(Struct, frozen=True):
    """One fact that differs. `cause` is the last event that made it so, where the later view admits one.

    For a fact that was revised, `reasons` has an entry for each event on the way, in order.
    """

    change: Kind
    old: Any
    new: Any
    cause: Event[Any] | None
    reasons: tuple[str | None, ...] = ()

    @property
    def reason(self) -> str | None:
        """No one step's reason stands for a change that took several."""
        said = "; ".join(dict.fromkeys(filter(None, self.reasons)))
        if len(self.reasons) > 1:
            return ": ".join(filter(None, (f"in {len(self.reasons):,} steps", said)))
        return said or None


class Diff(Answer[Change]):
    """The facts that differ between two moments, in order of their arrival."""

    def table(self) -> tuple[list[str], list[Row]]:
        """Beside the key, `old_…` and `new_…` for the value and for every other field that differs in some row."""
        fields: dict[str, None] = {}
        for change in self.items:
            if change.old and change.new:
                fields |= {name.partition(".")[0]: None for name in differences(change.old, change.new)}
            else:
                record = change.old or change.new
                defaults = dict(zip(record.__struct_fields__[::-1], record.__struct_defaults__[::-1], strict=False))
                names = content_fields(type(record))
                fields |= {name: None for name in names if getattr(record, name) != defaults.get(name)}
        rows = []
        for change in self.items:
            record = change.old or change.new
            row = {"change": change.change, **key_row(record)}
            for name in (*fields, "id"):
                row |= {f"old_{name}": getattr(change.old, name, None), f"new_{name}": getattr(change.new, name, None)}
            rows.append(row | {"reason": change.reason, "provider": record.provider})
        pairs = [f"{side}_{name}" for name in (*fields, "id") for side in ("old", "new")]
        return aligned(rows, ["change", *(self._columns or ()), *pairs, "reason", "provider"])


class DiffSummary(NamedTuple):
    """How many facts changed in each way. `first` has the largest revisions, then withdrawals, then additions."""

    counts: dict[Kind, int]
    first: list[Change]
    notes: list[str]


class ChangeStep(NamedTuple):
    """One event on the way from a change's `old` record to its `new`, with the record that stood before and after."""

    event: Event[Any]
    old: Any
    new: Any


class _Way(NamedTuple):
    """The positions of a change's steps. If the first is a void, `restored` is the version that it brought back."""

    positions: list[int]
    restored: int | None


_Moment = Annotated[Time | int, about("A time or a position.", "TIME|POSITION", kind="time", example="2026-02-20")]


class _Ends(WhereOptions, frozen=True):
    type: Annotated[Name, about("A record type.", example="outcome", argument=True)]
    start: Annotated[_Moment, about("The diff starts here.")] = field(name="from")
    end: Annotated[_Moment, about("The diff ends here.")] = field(name="to")


class DiffOptions(_Ends, frozen=True, kw_only=True):
    axis: Annotated[
        Axis | None,
        about("Compare what could be known (as_of, the default for times), or what had been received (known_at)."),
    ] = None


@takes(DiffOptions)
def diff(view: View, options: DiffOptions) -> Diff:
    """The facts that were added, changed or withdrawn between two moments.

    These are two decision times, or two `known_at` moments. The view's other axis and its trust apply to both.
    """
    type = options.type
    before, after = ends_of(view, options.start, options.end, options.axis)
    view = max(before, after, key=lambda side: (side.horizon.as_of, side.horizon.position))

    asked, renaming = conditions_of(options.where), renaming_of(view, type)
    conditions = renaming.on_stored(asked) if renaming else asked
    if conditions or view.state(type).has_few_facts:
        moves = _moves_by_row(view, before, after, type, conditions)
        # One end may have no fact with these fields yet.
        sides = (side for side in (before, after) if conditions.keys() <= set(side.state(type).stream()[0]))
        notes = [note for side in sides for note in side.state(type, conditions).notes]
    else:
        moves = _moves_by_column(before, after, type)[0]
        notes = [note for side in (before, after) for note in side.timeline(type).notes()]
    changes = _changes(view, after, type, moves)
    # Run backwards, a diff undoes its steps, and their reasons would not explain that.
    if view.horizon == after.horizon:
        changes = _with_reasons(before, after, changes)
    if renaming:
        changes = _renamed(changes, renaming, {name: asked[name] for name in asked.keys() - conditions.keys()})
    return Diff(changes, after.receipt, list(dict.fromkeys(notes)), view.layout(type).key_columns)


def ends_of(view: View, start: Time | int, end: Time | int | None, axis: Axis | None = None) -> tuple[View, View]:
    """The views at two moments of one axis. With no `end`, the later is the view itself."""
    has_position = any(isinstance(moment, int) or str(moment).isdigit() for moment in (start, end))
    if (axis or ("known_at" if has_position else "as_of")) == "known_at":
        return view.known(start), view if end is None else view.known(end)
    if has_position or isinstance(start, int) or isinstance(end, int):
        raise BadUsage("a position is a moment on the known_at axis, and as_of takes times")
    if end is not None and view.receipt.as_of is not None:
        raise BadUsage(
            f"the two ends of this diff are its decision times: leave out {spelled('as_of')}, "
            f"or set {spelled('axis')} to known_at"
        )
    return view.at(start), view if end is None else view.at(end)


def _renamed(changes: list[Change], renaming: Renaming, on_names: Conditions) -> list[Change]:
    """Both ends have the later one's names, so that a new name is no change in a fact."""
    kept = []
    for change in changes:
        old, new = (record and renaming.apply(record) for record in (change.old, change.new))
        if matches({name: getattr(old or new, name) for name in on_names}, on_names):
            kept.append(replace(change, old=old, new=new))
    return kept


def diff_summary(before: View, after: View, type: str, most: int) -> DiffSummary:
    """`diff` between a view and a later one, counted, without reading every fact that came or went."""
    moves, added, withdrawn = _moves_by_column(before, after, type, most)
    changes = _changes(after, after, type, moves)
    changed = sum(change.change == "changed" for change in changes)
    changes.sort(key=lambda change: (change.old is None, change.new is None, -_distance(change)))
    notes = list(dict.fromkeys(note for side in (before, after) for note in side.timeline(type).notes()))
    return DiffSummary({"added": added, "changed": changed, "withdrawn": withdrawn}, changes[:most], notes)


def steps_of(before: View, after: View, change: Change) -> list[ChangeStep]:
    """The events between two views that add up to a change, in order. Each has its own reason."""
    [way] = _ways(before, after, [change])
    steps, standing = [], change.old
    for event in after.events(way.positions):
        if event.record is None:
            new = way.restored and after.events([way.restored])[0].record
        else:
            new = None if event.operation == "retract" else event.record
        steps.append(ChangeStep(event, standing, new))
        standing = new
    return steps


def _with_reasons(before: View, after: View, changes: list[Change]) -> list[Change]:
    """Most changes of a large diff are first reports, which have no history to look up."""
    revised = {
        at: change
        for at, change in enumerate(changes)
        if change.old or not change.cause or change.cause.revises or change.cause.reason
    }
    ways = [way.positions for way in _ways(before, after, list(revised.values()))]
    reasons = {event.position: event.reason for event in after.events(sorted(set(chain(*ways))))}
    changes = changes.copy()
    for (at, change), way in zip(revised.items(), ways, strict=True):
        changes[at] = replace(change, reasons=tuple(map(reasons.get, way)))
    return changes


def _ways(before: View, after: View, changes: list[Change]) -> Iterator[_Way]:
    records = [change.old or change.new for change in changes]
    earlier, later = before.histories(records), after.histories(records)
    for key in map(key_of, records):
        history, held = later[key], before.horizon.current(earlier.get(key, []))
        start = [version.position for version in history].index(held.position) if held else -1
        positions = [version.position for version in history[start + 1 :] if after.horizon.admits(version)]
        if held and (void := history[start].voided_by):
            rest = after.horizon.current(history[:start])
            yield _Way([void, *positions], rest.position if rest and not rest.withdraws else None)
        else:
            yield _Way(positions, None)


def _moves_by_row(view: View, before: View, after: View, type: str, conditions: Conditions) -> list[_Move]:
    """The facts whose current version differs, and that meet the conditions at either end."""
    moves = []
    for history in view.state(type, conditions).histories:
        ends = (side.horizon.current(history) for side in (before, after))
        old, new = (version.position if version and not version.withdraws else 0 for version in ends)
        if old != new:
            moves.append((history[0].fact, old, new))
    if not conditions:
        return moves
    versions = view.versions(position for _, *ends in moves for position in ends if position)
    found = zip(view.events((version.position for version in versions), type), versions, strict=True)
    meeting = {version.fact for event, version in found if matches(version_row(event, version), conditions)}
    return [move for move in moves if move[0] in meeting]


def _moves_by_column(before: View, after: View, type: str, most: int | None = None) -> tuple[list[_Move], int, int]:
    """The same from whole columns, with the numbers added and withdrawn. `most` limits the moves given for those."""
    old, new = (side.timeline(type).current(["_fact", "position"]) for side in (before, after))
    old, new = _without(old, new, "position"), _without(new, old, "position")
    added, withdrawn = _without(new, old, "_fact"), _without(old, new, "_fact")
    moves: list[_Move] = [
        *old.join(new, "_fact").iter_rows(),
        *((fact, 0, position) for fact, position in added[:most].iter_rows()),
        *((fact, position, 0) for fact, position in withdrawn[:most].iter_rows()),
    ]
    return sorted(moves), added.height, withdrawn.height


def _without(rows: "pl.DataFrame", others: "pl.DataFrame", column: str) -> "pl.DataFrame":
    return rows.join(others, column, "anti", maintain_order="left")


def _changes(view: View, after: View, type: str, moves: list[_Move]) -> list[Change]:
    """A new version that says the same as the old is no change."""
    positions = sorted(position for _, *ends in moves for position in ends if position)
    events = dict(zip(positions, view.events(positions, type), strict=True))
    # A fact that is void, or not yet known at the later end, has no retraction.
    gone = view.histories(events[old].record for _, old, new in moves if not new)
    last = {version.fact: version.position for version in map(after.horizon.current, gone.values()) if version}
    retractions = dict(zip(last, view.events(last.values(), type), strict=True))
    changes = []
    for fact, old, new in moves:
        if not old:
            changes.append(Change("added", None, events[new].record, events[new]))
        elif not new:
            changes.append(Change("withdrawn", events[old].record, None, retractions.get(fact)))
        elif events[old].record.content() != events[new].record.content():
            changes.append(Change("changed", events[old].record, events[new].record, events[new]))
    return changes


def _distance(change: Change) -> float:
    was, now = getattr(change.old, "value", None), getattr(change.new, "value", None)
    return abs(now - was) if isinstance(was, int | float) and isinstance(now, int | float) else 0
