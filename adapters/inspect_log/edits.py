"""When a scorer's scores got their present values. Inspect leaves `completed_at` as it is when they change."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ledger.kit import Fields, ImportJob

from ..result_runs import Part, own_clock

_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


def clocks_of(job: ImportJob, log: Part, scorer: str | None = None) -> Fields:
    """A result's `logged_at` and its clock. One that changed at an unknown time has no clock, so counts from now."""
    samples, spec = log.get("samples") or (), log["eval"]
    completed = (log.get("stats") or {}).get("completed_at")
    edits = [edit for sample in samples for edit in _edits(sample, scorer, completed)]
    if log.get("invalidated") and not any(sample.get("invalidation") for sample in samples):
        edits.append(None)
    stamps = (completed, spec.get("created"), *(sample.get("completed_at") for sample in samples), *edits)
    logged = max(map(_moment, stamps))
    if None in edits:
        # It still comes after the log that it was made from.
        logged += timedelta(microseconds=1)
    # Only the samples show a rescoring, so a header that was read without them proves no time.
    is_header = not samples and log.get("status") == "success" and (spec.get("config") or {}).get("log_samples")
    available = None if None in edits or is_header or not completed else max((completed, *edits), key=_moment)
    started = _moment(spec.get("created"))
    times = {"logged_at": logged.isoformat(), "started_at": started.isoformat() if started > _LONG_AGO else None}
    return times | own_clock(job, available, "source_supported")


def _edits(sample: Part, scorer: str | None, completed: str | None) -> Iterator[str | None]:
    """The time of each change since the sample ended, or None for one that has no time."""
    if invalidation := sample.get("invalidation"):
        yield invalidation.get("timestamp")
    events = [event for event in sample.get("events") or () if _is_about(event, scorer)]
    scorings = [event for event in events if event["event"] == "score"]
    edits = [event.get("timestamp") for event in events if event["event"] == "score_edit"]
    # The run's own end is rounded down to the second.
    ended = _moment(sample.get("completed_at"))
    ended = ended if ended > _LONG_AGO else _moment(completed) + timedelta(seconds=1)
    yield from (event["timestamp"] for event in scorings if _moment(event.get("timestamp")) > ended)
    yield from edits

    score = (sample.get("scores") or {}).get(scorer) or {}
    if history := score.get("history"):
        yield from filter(None, (_stamp(entry) for entry in history))
        if not edits and not _stamp(history[-1]):
            yield None
    elif score and scorings and not any(_same(event.get("score") or {}, score) for event in scorings):
        yield None


def _is_about(event: Part, scorer: str | None) -> bool:
    """Older events do not name their scorer."""
    is_final = event.get("event") in ("score", "score_edit") and not event.get("intermediate")
    return is_final and (event.get("scorer") or event.get("score_name") or scorer) == scorer


def _stamp(entry: Part) -> str | None:
    return (entry.get("provenance") or {}).get("timestamp")


def _same(first: Part, second: Part) -> bool:
    # As text too, since NaN is not equal to itself.
    return first.get("value") == second.get("value") or str(first.get("value")) == str(second.get("value"))


def _moment(text: str | None) -> datetime:
    """Only for ordering. Older logs have local times with no zone, which `own_clock` never takes for a clock."""
    with suppress(ValueError, TypeError):
        moment = datetime.fromisoformat(text or "")
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return _LONG_AGO
