"""The log itself, with its artifacts: a folder that restores to the same head hash."""

from pathlib import Path

from ledger.kit import Adapter, lazy


def recognise(path: Path) -> bool:
    if not (events := path / "events.jsonl").is_file():
        return False
    with events.open("rb") as file:
        return b'{"position":1,' in file.read(17)


ADAPTER = Adapter(
    summary="The ledger's own log, with its artifacts.",
    recognise=recognise,
    read=lazy(__name__, ".folder:read"),
    write=lazy(__name__, ".folder:write"),
    validate=lazy(__name__, ".folder:validate"),
    outside_time=lazy(__name__, ".folder:outside_time"),
    holds_every_record=True,
)
