"""What an earlier import read from the same file, and which of the file's results each reading is."""

from collections.abc import Callable, Collection, Hashable
from operator import attrgetter

from msgspec import Struct

from ledger.benchmarks.cells import grouped
from ledger.benchmarks.result import Result
from ledger.benchmarks.settings import parts_of
from ledger.core import MISREAD, View
from ledger.records import Event, Source

# The `code` of the retraction by which a result leaves its earlier key.
REREAD = "reread"
_settings = attrgetter("model_settings", "task_settings", "harness")
_options = attrgetter("protocol", "kind")
_figure = attrgetter("task", "metric", "filter", "value")
# Ways to tell which of a file's results an earlier reading is, surest first.
_SAME_CELL = (attrgetter("cell", "run", "value"), attrgetter("cell"))
_SAME_FIGURE = (
    attrgetter("model", "revision", "task", "metric", "filter", "value"),
    attrgetter("model", "task", "metric", "filter", "value"),
    _figure,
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


def has_settings(result: Result) -> bool:
    return any(setting is not None for setting in _settings(result))


def copies_of(view: View, file: Source) -> list[Event[Source]]:
    """Each time that these bytes were recorded, under any name."""
    if not file.digest:
        return view.events(version.position for version in view.history(file))
    events = view.events(version.position for version in view.marked(Source, [file.digest]))
    return [event for event in events if event.record.version == file.version]


def read_from(view: View, sources: list[Event[Source]]) -> list[Event[Result]]:
    read = view.events(sorted(version.position for source in sources for version in view.read_from(source.position)))
    return [event for event in read if isinstance(event.record, Result) and event.operation != "retract"]


def readings_in(view: View, read: list[Event[Result]]) -> list[Reading]:
    bare = {event.position: event for event in read if not has_settings(event.record)}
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


def paired(
    results: list[Result], readings: list[Reading], misnames: Collection[str]
) -> tuple[dict[int, Reading], list[Reading]]:
    """The earlier reading of each result that has one, by its index, and the readings of what is no result after all.

    Readings that came from an import with other options are neither.
    """
    models, options = {*misnames, *(result.model for result in results)}, set(map(_options, results))
    revisions = {part for result in results for part in parts_of(result.revision)}
    readings = [
        old
        for old in readings
        if (held := old.event.record).model in models
        and _options(held) in options
        and revisions.issuperset(parts_of(held.revision))
    ]
    # Where a format has no settings its keys have not changed, so another key comes from other options.
    is_rekeyed = any(map(has_settings, results))
    pairs: dict[int, Reading] = {}
    for key in (*_SAME_CELL, *(_SAME_FIGURE if is_rekeyed else ())):
        if readings:
            unpaired = {at: result for at, result in enumerate(results) if at not in pairs}
            found, readings = _alike(unpaired, readings, key)
            pairs |= found
    figures = set(map(_figure, results))
    return pairs, [old for old in readings if is_rekeyed and _figure(old.event.record) not in figures]


def _alike(
    results: dict[int, Result], readings: list[Reading], key: Callable[[Result], Hashable]
) -> tuple[dict[int, Reading], list[Reading]]:
    """Pairs that alone have their key, and the readings left over."""
    news = grouped(results, lambda at: key(results[at]))
    olds = grouped(readings, lambda old: key(old.event.record))
    sure = {value for value, alike in olds.items() if len(alike) == len(news.get(value, ())) == 1}
    rest = [old for old in readings if key(old.event.record) not in sure]
    return {news[value][0]: olds[value][0] for value in sure}, rest
