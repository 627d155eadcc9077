"""Importing a file again that an earlier release read differently, so that nothing is held twice.

A result that was read without its settings moves to where it is now read. It moves from now on, as a supersession
does, so every earlier answer stays as it was. What people decided about it moves with it.
"""

from collections.abc import Collection, Iterator

from msgspec.structs import asdict, replace

from ledger.benchmarks.result import CELL_FIELDS, Result
from ledger.benchmarks.write.readings import REREAD, Reading, copies_of, has_settings, paired, read_from, readings_in
from ledger.benchmarks.write.reruns import append_results, take_cells
from ledger.core import Appended, Ledger, SetAside, StillVoid, View
from ledger.errors import counted, listing
from ledger.records import CLOCK_FIELDS, UNINHERITED_FIELDS, Event, Source

_REASON = "its file was imported again, and is now read differently"


def append_read(
    book: Ledger, results: list[Result], source: str, supersede: str | None, misnames: Collection[str]
) -> tuple[list[Appended], list[str]]:
    """`append_results` for results from a file, each in the place of any earlier reading of the same bytes."""
    with book.transaction() as writer:
        revive, now = writer.revive, writer.recorded_at
    view = book.view()
    file: Source = view.find(source)[0].record
    copies = copies_of(view, file)
    read = read_from(view, copies)
    if not read and copies[0].recorded_at != now:
        # All that it gave were repeats of another file's results, which stand for the time until now.
        results = [_undated(result) if has_settings(result) else result for result in results]
    if all(has_settings(event.record) for event in read):
        return append_results(book, results, supersede)
    results = [replace(result, provider=result.provider or book.provider) for result in results]
    placed = {event.record.cell for event in read if has_settings(event.record)}
    pairs, unread = paired(results, readings_in(view, read), misnames)
    fresh = {at: _from_now(results[at], pairs[at]) for at in sorted(pairs) if results[at].cell not in placed}
    fresh = {at: result for at, result in fresh.items() if _differs(result, pairs[at])}
    pairs = {at: pairs[at] for at in fresh}
    moved = {at: old for at, old in pairs.items() if old.stands}
    kept_out = {at: old for at, old in pairs.items() if _stays_out(old, revive, supersede)}
    # One that is no result after all goes, unless someone has since made it one.
    gone = [*moved.values(), *(old for old in unread if old.stands and not old.since)]
    links = {"operation": "retract", "code": REREAD, "reason": _REASON}
    others = book.append([links | {"revises": old.last.id} for old in gone])
    if moved:
        results = list(map(_undated, results))
    given = {at: fresh.get(at, result) for at, result in enumerate(results) if at not in kept_out}
    appended, notes = append_results(book, list(given.values()), supersede) if given else ([], [])
    own = dict(zip(given, appended, strict=False))
    for at, old in moved.items():
        others += _carry_decisions(book, old, own[at])
    own |= {at: (StillVoid if old.is_void else Appended).repeat(old.event) for at, old in kept_out.items()}
    if gone:
        names = listing([old.event.record.label for old in gone], 3, "; ")
        notes.append(f"Replaced {counted(len(gone), 'result')} that an earlier release read differently: {names}")
    if replaced := [old.event.record.label for old in kept_out.values() if _was_superseded(old)]:
        notes.append(
            f"Left out, as superseded before: {listing(replaced, 3, '; ')}. If one is a variant or "
            "setup of its own, import its file with --supersede --reason TEXT"
        )
    return [own[at] for at in range(len(results))] + appended[len(given) :] + others, notes


def _undated(result: Result) -> Result:
    return replace(result, **dict.fromkeys(CLOCK_FIELDS))


def _differs(result: Result, old: Reading) -> bool:
    held = old.event.record
    if result.cell != held.cell:
        return True
    return not (result.displaces(held) or any(result.repeats(event.record) for event in (*old.before, old.event)))


def _stays_out(old: Reading, revive: str | None, supersede: str | None) -> bool:
    if old.is_void:
        return not revive
    is_new_choice = supersede and supersede not in (event.reason for event in (old.event, *old.since))
    return not (old.stands or is_new_choice)


def _was_superseded(old: Reading) -> bool:
    """By another run, and not by a later log of its own."""
    return any(later.operation == "supersede" and later.record.run != old.event.record.run for later in old.since)


def _from_now(result: Result, old: Reading) -> Result:
    held = old.event.record
    if held.items and not result.items and held.value == result.value:
        # This time the file came without its samples.
        kept = (*CELL_FIELDS, "model_settings", "task_settings", "harness", "step", "id", "source")
        result = replace(held, rerun=None, **{name: getattr(result, name) for name in kept})
    return _undated(result)


def _carry_decisions(book: Ledger, old: Reading, landed: Appended) -> list[Appended]:
    """Give a moved result the cell that it held, and its corrections and amendments."""
    is_outranked = isinstance(landed, SetAside) and not old.event.record.rerun
    if isinstance(landed, StillVoid) or not (is_outranked or old.since):
        return []
    appended = _take_back_cell(book, old.event.record, landed) if is_outranked else []
    for edit, changes in _edits(old):
        current = _current(book.view(), landed.id)
        has_patches = {patch.code for patch in edit.record.patches} <= {patch.code for patch in current.patches}
        if any(getattr(current, name) != changes[name] for name in changes) and not (
            "patches" in changes and has_patches
        ):
            links = {"operation": "amend" if edit.code else "correct", "reason": edit.reason, "code": edit.code}
            appended.append(book.append(changes | links | {"revises": current.id}))
    return appended


def _edits(old: Reading) -> Iterator[tuple[Event[Result], dict[str, object]]]:
    before = asdict(old.event.record)
    for edit in old.since:
        after = asdict(edit.record)
        changed = (name for name in after if name not in UNINHERITED_FIELDS and after[name] != before[name])
        yield edit, {name: after[name] for name in changed}
        before = after


def _current(view: View, id: str) -> Result:
    """The last version of a result's fact, or of its cell if it has gone there."""
    result: Result = view.find(id)[0].record
    last = [version for version in view.history(result) if not version.voided_by][-1]
    if last.withdraws:
        last = [version for version in view.history(replace(result, rerun=None)) if not version.voided_by][-1]
    current: Result = view.events([last.position])[0].record
    return current


def _take_back_cell(book: Ledger, held: Result, landed: Appended) -> list[Appended]:
    """If one of its own reruns moved first, that goes back beside it."""
    view = book.view()
    history = view.history(replace(view.find(landed.id)[0].record, rerun=None))
    versions = [event.record for event in view.events(version.position for version in history if not version.voided_by)]
    earlier = read_from(view, [view.find(versions[0].source)[0]]) if versions[0].source else []
    if any(later.source for later in versions[1:]):
        return []
    if not any(event.record.rerun and event.record.cell == held.cell for event in earlier):
        return []
    rerun = _undated(replace(versions[-1], id=None, source=versions[0].source))
    return [*take_cells(book, [landed], "it held the cell before both moved"), book.append(rerun.set_aside())]
