"""Importing what an evaluation harness returns in Python. It is written out, and then read like any other file."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from ledger.core import Ledger
from ledger.errors import Refused
from ledger.exchange.adapter import able_to
from ledger.exchange.import_ import PartlyRefused, import_files
from ledger.exchange.job import ImportReport


class Server(Protocol):
    """A `Remote`, which is defined further up."""

    def import_files(self, paths: Path, **options: Any) -> ImportReport: ...


def import_log(book: Ledger | Server, log: object, **options: Any) -> ImportReport:
    """Import the dict from lm-eval's `simple_evaluate()`, or an Inspect `EvalLog`, into a `Ledger` or a `Remote`.

    It takes the options of `import_files`, and keeps the log as an artifact.
    """
    format, name, content = _as_file(log)
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        try:
            if isinstance(book, Ledger):
                return import_files(book, path, format=format, **options)
            return book.import_files(path, format=format, **options)
        except PartlyRefused as error:
            error.report.refused = [refusal.removeprefix(f"{path}: ") for refusal in error.report.refused]
            raise PartlyRefused(error.report) from None


def _as_file(log: object) -> tuple[str, str, bytes]:
    for format, adapter in able_to("as_file").items():
        if adapter.as_file and (file := adapter.as_file(log)):
            return format, *file
    raise Refused(
        f"log: this {type(log).__name__} is not one log of {' or '.join(able_to('as_file'))}. "
        "Give a list's logs one at a time, and a path to import_files"
    )
