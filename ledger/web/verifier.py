"""The Overview's check of the whole file."""

from collections.abc import Iterator
from functools import partial
from threading import Lock

from ledger.integrity import Verification, verify
from ledger.pages import Badge, Cell, Choice, Panel, cell, when
from ledger.records import now
from ledger.web.open_ledgers import Books

# Checking a larger file would slow every other page, so it waits to be asked for.
_MOST_BYTES_UNASKED = 64 * 2**20


class Verifier:
    """Remembers the last check, for as long as the file stays as it was."""

    def __init__(self, books: Books) -> None:
        self._books, self._lock = books, Lock()
        self._last: tuple[tuple[int, int], Verification, int] | None = None

    def panels(self, choice: Choice) -> Iterator[Panel]:
        with self._lock:
            stat = self._books.path.stat()
            stamp = stat.st_mtime_ns, stat.st_size
            is_fresh = self._last is not None and self._last[0] == stamp
            if choice.verify or (not is_fresh and stat.st_size <= _MOST_BYTES_UNASKED):
                with self._books.another() as book:
                    self._last, is_fresh = (stamp, verify(book), now()), True
            last = self._last
        about = "Of the whole file, whatever the sliders say."
        panel = partial(Panel, title="Verification", links={"Verify now": "?verify=true"}, half=True)
        if last is None:
            yield panel(about=about, empty="Not checked yet. A ledger of this size takes a while.")
            return
        _, found, time = last
        status = Badge("failed", "bad") if not found.ok else Badge("verified", "good")
        if found.ok and not is_fresh:
            status = Badge("changed since", "warn")
        figures = {"Status": Cell(badges=[status]), "Events": cell(found.position)}
        if found.ok:
            figures["Artifacts"] = cell(found.artifacts)
        error, about = "\n".join(found.problems[:10]) or None, f"{about} Checked at {when(time)} UTC."
        yield panel(about=about, figures=figures, error=error, notes=[found.limit]).showing(found)
