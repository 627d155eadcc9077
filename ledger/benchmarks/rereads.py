"""Importing a file again that an earlier release read differently, so that nothing is held twice.

A result that was read without its settings moves to where it is now read. It moves from now on, as a supersession
does, so every earlier answer stays as it was. What people decided about it moves with it.
"""

from collections.abc import Callable, Hashable, Iterator
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import asdict, replace

from ledger.benchmarks.cells import grouped
from ledger.benchmarks.reruns import append_results, take_cells
from ledger.benchmarks.result import CELL_FIELDS, Result
from ledger.core import MISREAD, Appended, Ledger, SetAside, StillVoid, View
from ledger.errors import LedgerError, counted, listing
from ledger.records import CLOCK_FIELDS, UNINHERITED_FIELDS, Event, Source

REREAD = "reread"
_REASON = "its file was imported again, and is now read differently"
_SETTINGS = ("model_settings", "task_settings", "harness", "step")
_settings = attrgetter(*_SETTINGS)
_options = attrgetter("protocol", "kind")
# Ways to tell which of a file's results an earlier reading is, surest first.
_SAME_CELL = (attrgetter("cell", "run", "value"), attrgetter("cell"))
_SAME_FIGURE = (
    attrgetter("model", "revision", "task", "metric", "filter", "value"),
    attrgetter("task", "metric", "filter", "value"),
    attrgetter("task", "metric", "filter"),
    attrgetter("task", "value"),
    attrgetter("metric", "value", "stderr"),
)


class Reading(Struct):
    """What was once read from the file, with the versions of its fact before and since."""

    before: list[Event[Result]]
    event: Event[Result]
    since: list[Event[Result]]
    is_void: bool

    @property
    def last(self) -> Event[Result]:
        return (self.since or [self.event])[-1]

    @property
    def stands(self) -> bool:
        """Whether nobody has withdrawn it, or put another file's run in its place."""
        is_displaced = any(later.record.source for later in self.since)
        return not (self.is_void or is_displaced or self.last.operation == "retract")


def append_read(
    book: Ledger, results: list[Result], source: str, supersede: str | None
) -> tuple[list[Appended], list[str]]:
    """`append_results` for results from a file, each in the place of any earlier reading of the same bytes."""
    view = book.view()
    file: Source = view.find(source)[0].record
    read = _read_from(view, file)
    if all(_has_settings(event.record) for event in read):
        return append_results(book, results, supersede)
    results = [replace(result, provider=result.provider or book.provider) for result in results]
    placed = {event.record.cell for event in read if _has_settings(event.record)}
    pairs, unread = _paired(results, _readings(view, read), _named_by(view, file))
    fresh = {at: _from_now(results[at], pairs[at]) for at in sorted(pairs) if results[at].cell not in placed}
    fresh = {at: result for at, result in fresh.items() if _differs(result, pairs[at])}
    pairs = {at: pairs[at] for at in fresh}
    moved = {at: old for at, old in pairs.items() if old.stands}
    with book.transaction() as writer:
        kept_out = {at: old for at, old in pairs.items() if _stays_out(old, writer.revive, supersede)}
    # One that is no result after all goes, unless someone has since made it one.
    gone = [*moved.values(), *(old for old in unread if old.stands and not old.since)]
    links = {"operation": "retract", "code": REREAD, "reason": _REASON}
    others = book.append([links | {"revises": old.last.id} for old in gone])
    given = {at: fresh.get(at, result) for at, result in enumerate(results) if at not in kept_out}
    appended, notes = append_results(book, list(given.values()), supersede) if given else ([], [])
    own = dict(zip(given, appended, strict=False))
    for at, old in moved.items():
        others += _carry_decisions(book, old, own[at])
    own |= {at: (StillVoid if old.is_void else Appended).repeat(old.event) for at, old in kept_out.items()}
    if gone:
        names = listing([old.event.record.label for old in gone], 3, "; ")
        notes.append(f"Replaced {counted(len(gone), 'result')} that an earlier release read differently: {names}")
    return [own[at] for at in range(len(results))] + appended[len(given) :] + others, notes


def _has_settings(result: Result) -> bool:
    return any(setting is not None for setting in _settings(result)[:-1])


def _read_from(view: View, file: Source) -> list[Event[Result]]:
    """The results that came from these bytes, under any name."""
    copies = view.state(Source, version=file.version).histories
    events = view.events(version.position for history in copies for version in history)
    sources = [event.position for event in events if event.record.digest == file.digest]
    read = view.events(sorted(version.position for source in sources for version in view.read_from(source)))
    return [event for event in read if isinstance(event.record, Result) and event.operation != "retract"]


def _readings(view: View, read: list[Event[Result]]) -> list[Reading]:
    bare = {event.position: event for event in read if not _has_settings(event.record)}
    readings = []
    for history in view.histories(event.record for event in bare.values()).values():
        own = [version for version in history if version.position in bare]
        version = max(own, key=lambda each: (not each.voided_by, each.order))
        live = [each for each in history if not each.voided_by]
        before = view.events(each.position for each in live if each.order < version.order)
        since = view.events(each.position for each in live if each.order > version.order)
        is_taken_back = version.voided_by and view.events([version.voided_by])[0].code == MISREAD
        ends = [event for event in since if event.record.source or event.code == REREAD]
        has_moved = ends and ends[0].code == REREAD
        if not (is_taken_back or has_moved):
            readings.append(Reading(before, bare[version.position], since, bool(version.voided_by)))
    # A rerun that took its cell is there twice, and the holder is the one that counts.
    holders = {old.event.record.fingerprint() for old in readings if not old.event.record.rerun}
    return [old for old in readings if not (old.event.record.rerun and old.event.record.fingerprint() in holders)]


def _named_by(view: View, file: Source) -> Callable[[str], bool]:
    """Whether a model's name is the file's own. Any other was given with an option, for an import of its own."""
    known: dict[str, bool] = {}

    def is_named(model: str) -> bool:
        if model not in known:
            try:
                known[model] = model.encode() in view.artifact(file.artifact or "")
            except LedgerError:
                known[model] = False
        return known[model]

    return is_named


def _paired(
    results: list[Result], readings: list[Reading], is_named: Callable[[str], bool]
) -> tuple[dict[int, Reading], list[Reading]]:
    """The earlier reading of each result that has one, by its index, and the readings that are of none."""
    models, options = {result.model for result in results}, set(map(_options, results))
    readings = [old for old in readings if _options(old.event.record) in options]
    readings = [old for old in readings if old.event.record.model in models or is_named(old.event.record.model)]
    # Where a format has no settings its keys have not changed, so another key comes from other options.
    is_rekeyed = any(map(_has_settings, results))
    pairs: dict[int, Reading] = {}
    for key in (*_SAME_CELL, *(_SAME_FIGURE if is_rekeyed else ())):
        if readings:
            unpaired = {at: result for at, result in enumerate(results) if at not in pairs}
            found, readings = _alike(unpaired, readings, key)
            pairs |= found
    return pairs, readings if is_rekeyed else []


def _alike(
    results: dict[int, Result], readings: list[Reading], key: Callable[[Result], Hashable]
) -> tuple[dict[int, Reading], list[Reading]]:
    """Pairs that alone have their key, and the readings left over."""
    news = grouped(results, lambda at: key(results[at]))
    olds = grouped(readings, lambda old: key(old.event.record))
    sure = {value for value, alike in olds.items() if len(alike) == len(news.get(value, ())) == 1}
    rest = [old for old in readings if key(old.event.record) not in sure]
    return {news[value][0]: olds[value][0] for value in sure}, rest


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


def _from_now(result: Result, old: Reading) -> Result:
    held = old.event.record
    if held.items and not result.items and held.value == result.value:
        # This time the file came without its samples.
        kept = (*CELL_FIELDS, *_SETTINGS, "id", "source")
        result = replace(held, rerun=None, **{name: getattr(result, name) for name in kept})
    return replace(result, **dict.fromkeys(CLOCK_FIELDS))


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
    earlier = _read_from(view, view.find(versions[0].source)[0].record) if versions[0].source else []
    if any(later.source for later in versions[1:]):
        return []
    if not any(event.record.rerun and event.record.cell == held.cell for event in earlier):
        return []
    rerun = replace(versions[-1], id=None, source=versions[0].source, **dict.fromkeys(CLOCK_FIELDS))
    return [*take_cells(book, [landed], "it held the cell before both moved"), book.append(rerun.set_aside())]
