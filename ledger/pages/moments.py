"""Where the sliders stop: the moments at which something could be known, and those at which it was received."""

import re
from typing import NamedTuple

from ledger.core import View, decision_times, transaction_ends
from ledger.pages.widgets import remembered, when
from ledger.records import shortest

_POSITION = re.compile(r"(?:(?:event|position) +)?(\d{1,3}(?:,\d{3})+|\d+)(?:, .*)?", re.ASCII | re.IGNORECASE)
_ZONELESS = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?", re.ASCII)


class Stop(NamedTuple):
    """`value` is the parameter that asks for this moment, `at` is it as a number, and `events` came since the last."""

    value: str
    label: str
    at: int
    events: int


@remembered(8)
def decision_stops(view: View) -> list[Stop]:
    return [Stop(shortest(time), when(time), time, events) for time, events in decision_times(view).items()]


@remembered(8)
def receipt_stops(view: View) -> list[Stop]:
    positions = transaction_ends(view)
    return [
        Stop(str(event.position), received(event.position, event.recorded_at), event.position, event.position - before)
        for before, event in zip([0, *positions], view.events(positions), strict=False)
    ]


def received(position: int, recorded_at: str) -> str:
    return f"event {position:,}, {when(recorded_at)}"


def as_typed(text: str, *, in_utc: bool) -> str:
    """A time or a position as the pages print it, in the form that the library takes. The latest is a blank."""
    text = text.strip()
    if position := _POSITION.fullmatch(text):
        return position[1].replace(",", "")
    if in_utc and _ZONELESS.fullmatch(text):
        return text.replace(" ", "T") + "Z"
    return {"latest": "", "no event": "0"}.get(text.lower(), text)
