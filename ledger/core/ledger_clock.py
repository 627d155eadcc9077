"""The time at which a transaction is recorded, and which transactions had been recorded by a time."""

from bisect import bisect_right
from typing import Any

from ledger.errors import BadUsage, Refused
from ledger.options import spelled
from ledger.projections import Index, names
from ledger.records import DAY, ClockSetting, Event, Time, record_time, shortest, written


def _recorded(index: Index, position: int) -> int:
    return record_time(index.read([position])[0].recorded_at)


def _settings(index: Index, head: int) -> list[Event[ClockSetting]]:
    sql = "SELECT position FROM facts WHERE key >= ?1 AND key < ?1 || ?2 AND position <= ?3 ORDER BY position"
    rows = index.database.query(sql, (index.prefix("clock"), names.AFTER, head))
    events: list[Event[Any]] = index.read([position for (position,) in rows])
    return events


def true_time(index: Index, head: int, computer: int) -> int:
    """The computer's time, or where that is known to be slow, that time put right."""
    if computer < _recorded(index, head) - DAY:
        for event in _settings(index, head)[-1:]:
            if event.record.wrong == "computer":
                return computer + record_time(event.recorded_at) - record_time(event.record.computer_time)
    return computer


def next_recorded_at(index: Index, head: int, computer: int) -> int:
    """Later than the last transaction's, so that a clock which steps back a little changes no earlier answer."""
    last = _recorded(index, head)
    if computer < last - DAY and (computer := true_time(index, head, computer)) < last - DAY:
        raise Refused(
            f"this computer's clock says {shortest(computer)}, but the last event was recorded at {shortest(last)}. "
            "Set the computer's clock, or record which of the two was wrong with `ledger clock`"
        )
    return max(computer, last + 1)


def time_to_set(wrong: str, now: Time | None, computer: int, last: int) -> int:
    """The `recorded_at` of the event that says which clock was wrong."""
    if (now is None) == (wrong == "computer"):
        raise BadUsage(f"give the true time with {spelled('now')} if, and only if, the computer's clock is wrong")
    if computer >= last:
        raise Refused(f"this computer's clock is not behind the last event, which was recorded at {shortest(last)}")
    true = computer if now is None else record_time(written(now))
    if now is not None and true <= last:
        raise Refused(
            f"{spelled('now')} is before the last event, at {shortest(last)}. Then the ledger's clock was wrong"
        )
    return true


def _runs(index: Index, head: int) -> list[range]:
    """The positions, cut wherever the ledger's clock was set back. Within a run, `recorded_at` never falls."""
    set_at = (event.position for event in _settings(index, head))
    starts = [
        1,
        *(at for at in set_at if _recorded(index, at) <= _recorded(index, at - 1) and index.read([at - 1])[0].last),
    ]
    return [range(start, end) for start, end in zip(starts, [*starts[1:], head + 1], strict=True)]


def position_at(index: Index, head: int, time: int) -> int:
    """The end of the last transaction that had been recorded by a time."""
    for run in reversed(_runs(index, head)):
        if count := bisect_right(run, time, key=lambda position: _recorded(index, position)):
            return run[count - 1]
    return 0


def position_before_transaction(index: Index, head: int, inside: int) -> int:
    """A transaction's events share their `recorded_at`, so a bisection finds where it starts."""
    run = next(run for run in _runs(index, head) if inside in run)
    return run.start - 1 + bisect_right(run, _recorded(index, inside) - 1, key=lambda at: _recorded(index, at))
