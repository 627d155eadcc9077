"""What an earlier import read from the same file, and which of the file's results each reading is."""

from collections.abc import Callable, Hashable
from operator import attrgetter

from msgspec import Struct

from ledger.benchmarks.cells import grouped
from ledger.benchmarks.result import Result
from ledger.core import MISREAD, View
from ledger.errors import LedgerError
from ledger.records import Event, Source

# The `code` of the retraction by which a result leaves its earlier key.
REREAD = "reread"
_settings = attrgetter("model_settings", "task_settings", "harness")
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


def has_settings(result: Result) -> bool:
    return any(setting is not None for setting in _settings(result))


def copies_of(view: View, file: Source) -> list[Event[Source]]:
    """Each time that these bytes were recorded, under any name."""
    histories = view.state(Source, version=file.version).histories
    events = view.events(sorted(version.position for history in histories for version in history))
    return [event for event in events if event.record.digest == file.digest]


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


def named_by(view: View, file: Source) -> Callable[[str], bool]:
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


def paired(
    results: list[Result], readings: list[Reading], is_named: Callable[[str], bool]
) -> tuple[dict[int, Reading], list[Reading]]:
    """The earlier reading of each result that has one, by its index, and the readings that are of none."""
    models, options = {result.model for result in results}, set(map(_options, results))
    readings = [old for old in readings if _options(old.event.record) in options]
    readings = [old for old in readings if old.event.record.model in models or is_named(old.event.record.model)]
    # Where a format has no settings its keys have not changed, so another key comes from other options.
    is_rekeyed = any(map(has_settings, results))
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
