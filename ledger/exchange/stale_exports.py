"""Published exports that would come out differently today, and the events that make them."""

import shutil
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ledger.core import Stale, View, diff
from ledger.errors import CheckFailed, LedgerError
from ledger.exchange.adapter import adapters, options_for
from ledger.exchange.export import receipt_of, write_draft
from ledger.exchange.figures import Figure, changed_figures, record_figures
from ledger.exchange.output import Unwritable
from ledger.exchange.receipts import ExportReceipt, Files, digests, files_in
from ledger.exchange.records import Publication, Redaction
from ledger.exchange.suspects import Suspects, words_in, words_of
from ledger.progress import progress
from ledger.store import Busy, missed_artifacts

# Each step of the search for the events responsible makes the export once more.
MOST_TRIES = 64
_MOST_GUESSES = 2
_KINDS = {"study": "study_report"}


class _Change(NamedTuple):
    figures: Sequence[Figure] = ()
    causes: tuple[int, ...] = ()
    note: str | None = None


class _Exports:
    """One publication, made again at any position."""

    def __init__(self, view: View, receipt: ExportReceipt, scratch: Path) -> None:
        self._view, self.receipt, self._scratch = view, receipt, scratch
        self.made: dict[int, Files | str] = {}
        # By position, the artifacts that it needed and did not find.
        self.missed: dict[int, set[str]] = {}
        # A format may remember what it wrote from a view, and give its figures from that.
        self._kept: dict[int, View] = {}

    def view(self, position: int) -> View:
        return self._kept.get(position) or self._view.under(self.receipt.view_receipt, position)

    def path(self, position: int) -> Path:
        return self._scratch / str(position) / self.receipt.output

    def at(self, position: int, *, keep: bool = False) -> Files | str:
        """The digests of its files, or the error that stops it."""
        if position not in self.made:
            receipt, draft = self.receipt, self.path(position)
            draft.parent.mkdir()
            if keep:
                self._kept[position] = self.view(position)
            try:
                with missed_artifacts() as self.missed[position]:
                    write_draft(self.view(position), receipt.format, receipt.options, draft)
                self.made[position] = _results(digests(draft, receipt.output))
            except (Busy, Unwritable, CheckFailed):
                raise
            except LedgerError as error:
                self.made[position] = str(error)
            if not keep:
                shutil.rmtree(draft.parent)
        return self.made[position]

    def changed_files(self, position: int, made: Files) -> list[Path]:
        """Those of an export that was kept which are not as published."""
        files = files_in(self.path(position), self.receipt.output)
        return [files[name] for name, digest in made.items() if digest != self.receipt.files.get(name)]

    def figures(self, position: int, names: Sequence[str]) -> Mapping[str, object]:
        """The figures in these files of an export that was kept, if its format names any."""
        receipt, adapter = self.receipt, adapters()[self.receipt.format]
        if adapter.figures is None:
            return {}
        files = files_in(self.path(position), receipt.output)
        options = options_for(receipt.format, adapter.export_options, receipt.options)
        return adapter.figures(self.view(position), {name: files[name] for name in names if name in files}, options)


def _results(files: Files) -> Files:
    """Without the proofs, which gain a cosignature whenever the ledger is witnessed."""
    return {name: digest for name, digest in files.items() if not name.endswith(".tlog-proof")}


def stale_exports(view: View, notes: list[str]) -> Iterator[Stale]:
    """With `as_of`, those that had gone stale by then."""
    view = view.known(view.receipt.as_of).at(None) if view.receipt.as_of else view
    publications = view.state(Publication)
    own = {version.position for history in publications.histories for version in history}
    erasures = {event.record.artifact: event.position for event, _ in view.state(Redaction).found}
    with progress("Checking publications", len(publications)) as advance:
        for publication in publications:
            receipt = receipt_of(publication, view.receipt.ledger)
            # A fixed `known_at` asks what had been received by then, which nothing later changes.
            end = (view if receipt.known_at is None else view.known(receipt.known_at)).horizon.position
            later = [position for position in range(receipt.position + 1, end + 1) if position not in own]
            with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
                exports = _Exports(view, receipt, Path(scratch))
                if later and (adapter := adapters().get(receipt.format)) and adapter.holds_every_record:
                    change = _revisions(view.under(receipt.view_receipt, end), _change(exports, [], erasures))
                else:
                    change = _change(exports, later, erasures)
            notes += [f"{publication.name!r}: {change.note}"] if change.note else []
            kind = _KINDS.get(receipt.format, "export")
            for figure in change.figures:
                yield Stale(kind, str(publication.id), publication.name, *figure, change.causes)
            advance(1)


def _change(exports: _Exports, later: list[int], erasures: Mapping[str, int]) -> _Change:
    """Both sides are made by today's exporter, so that a difference between them is the work of events alone."""
    receipt = exports.receipt
    first, last = receipt.position, max([receipt.position, *later])
    if not later and max(erasures.values(), default=0) <= first:
        return _Change()
    if (after := exports.at(last, keep=True)) == _results(receipt.files):
        return _Change()
    suspects = Suspects(exports.view(last), later)
    shown = set() if isinstance(after, str) else words_in(exports.changed_files(last, after))
    if likeliest := suspects.likeliest(shown):
        # If it was still as published just before that event, one export gives the old figures and clears all before.
        innocent = later[: later.index(likeliest[0])]
        if innocent and exports.at(innocent[-1], keep=True) == _results(receipt.files):
            first, later = innocent[-1], later[len(innocent) :]
    before = exports.at(first, keep=True)
    erased = sorted(erasures[digest] for digest in exports.missed[first] if erasures.get(digest, 0) > first)
    if erased and before != _results(receipt.files):
        now = (
            f"cannot be made again: {before}" if isinstance(before, str) else "differs, now that an artifact is erased"
        )
        return _Change([Figure("export", "published", now)], tuple(erased))
    if isinstance(before, str) and isinstance(after, str):
        return _Change(note=f"not checked, since today's exporter cannot make it: {before}")
    if before == after:
        return _Change()
    if isinstance(after, str):
        figures = [Figure("export", "published", f"cannot be made now: {after}")]
    elif isinstance(before, str):
        figures = [Figure("export", "published", f"can be made only with later events: {before}")]
    else:
        names = [name for name in sorted(before | after) if before.get(name) != after.get(name)]
        figures = changed_figures(exports.figures(first, names), exports.figures(last, names))
        figures = figures or [Figure(name, before.get(name), after.get(name)) for name in names]
    search = _Search(exports, [first, *later], suspects, figures)
    note = None if search.is_exact else "many events changed it. Some of those listed may not have."
    return _Change(figures, tuple(sorted(search.found)), note)


def _revisions(view: View, erasure: _Change) -> _Change:
    """The facts that stood at the view's receipt, and that its later events have changed or withdrawn."""
    start, end = view.receipt.position, view.horizon.position
    figures, causes = list(erasure.figures), {*erasure.causes} if erasure.figures else set()
    for type_name in view.known(start).types():
        for change in () if type_name == "publication" else diff(view, type_name, start, end):
            if change.old is not None:
                figures += record_figures(change.old, change.new)
                causes |= {view.find(change.old.id)[1].voided_by, change.cause.position if change.cause else 0}
    return _Change(figures, tuple(sorted(position for position in causes if start < position <= end)), erasure.note)


class _Search:
    """For each position after which the export differs from what it was at the one before.

    It looks first on both sides of the events that the changed figures point to, and otherwise it halves.
    What an event says only chooses where to look: the exports around it decide.
    """

    def __init__(self, exports: _Exports, positions: list[int], suspects: Suspects, figures: Sequence[Figure]) -> None:
        self._exports, self._positions = exports, positions
        self._holders = suspects.holders(figures)
        self._guesses = set(suspects.likeliest(words_of(figures))[:_MOST_GUESSES])
        self.found: list[int] = []
        self.is_exact = True
        self._spans = deque([(0, len(positions) - 1)])
        while self._spans:
            self._narrow(*self._spans.popleft())

    def _narrow(self, low: int, high: int) -> None:
        positions, exports = self._positions, self._exports
        if exports.at(positions[low]) == exports.at(positions[high]):
            return
        if high - low == 1:
            self.found.append(positions[high])
            return
        cuts = self._around(self._holders, low, high) or self._around(self._guesses, low, high) or [(low + high) // 2]
        tries_left = MOST_TRIES - len(exports.made)
        if len(set(cuts) - {low, high}) <= tries_left:
            for cut in cuts:
                exports.at(positions[cut])
            self._spans += pairwise([low, *cuts, high])
            return
        if tries_left > 1:
            # They cannot all be told apart, so no try is spent between the first and the last.
            self._spans += [(low, cuts[0]), (cuts[-1], high)]
            low, high = cuts[0], cuts[-1]
        self.found += positions[low + 1 : high + 1]
        self.is_exact = False

    def _around(self, events: set[int], low: int, high: int) -> list[int]:
        """The places in a span just before and just after each of these events."""
        places = range(low + 1, high + 1) if events else ()
        return sorted({side for at in places if self._positions[at] in events for side in (at - 1, at)})
