"""Writing, reading and checking the folder."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger import Ledger, Refused, View, verify
from ledger.kit import EventsFolder, ImportJob, NoOptions, Problem, Validated, write_events


def write(view: View, out: Path, options: NoOptions) -> list[str]:
    return write_events(view, out)


def read(job: ImportJob, path: Path, options: NoOptions) -> None:
    folder = EventsFolder(path)
    job.hold_lock()
    job.report.copied += folder.restore_into(job.book)


def validate(path: Path) -> list[Problem]:
    try:
        lost = EventsFolder(path).lost_artifacts()
    except Refused as error:
        return [Problem(str(path), str(error))]
    return [Problem(name, f"event {at} holds it, and it is missing or was changed") for name, at in lost.items()]


def outside_time(path: Path, certificates: Sequence[Path]) -> Validated:
    """What `verify` says of the ledger that the folder restores to."""
    if not certificates:
        return Validated()
    with TemporaryDirectory(prefix="ledger-") as scratch, Ledger(Path(scratch, "restored.db")) as book:
        EventsFolder(path).restore_into(book)
        verified = verify(book, tsa_cert=certificates)
    return Validated((Problem(str(path), problem) for problem in verified.problems), verified.notes)
