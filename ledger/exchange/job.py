"""One import in progress: what an adapter writes through, and what it reports."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct
from msgspec.structs import replace

from ledger.core import Appended, Ledger, Outdated, StillVoid
from ledger.errors import Refused, counted, unicode_only
from ledger.exchange.records import Bookmark
from ledger.exchange.runs import Collector, ReadRun
from ledger.records import Fields, Source
from ledger.store import MAX_ARTIFACT_BYTES, Compressed, digest_of

if TYPE_CHECKING:
    from ledger.benchmarks import Overwrite

# Syncing the file once for each small transaction would take longer than the import itself, and each sync writes
# most of the index again.
_SECONDS_BETWEEN_SYNCS = 4.0
# A writer that is waiting for the lock tries it every tenth of a second.
_SECONDS_FOR_OTHERS = 0.11
_MOST_IN_FULL = 5
STILL_VOID = "What was voided stays out. To bring it back, add --revive REASON"
_OUTDATED = (
    "An earlier snapshot was given again, which changes nothing. "
    "If the source has really gone back to it, say when with --available-at"
)
# What differs between two messages of one cause: quoted values, paths, numbers and lists of them.
_PARTICULARS = re.compile(r"'[^']*'|\(.*?\)|\S*[\d/]\S*|\b(rows?|and|more)\b|\s")


class Finding(Struct, frozen=True):
    """Something in a file that an import left out or thought odd, and went on. Those of one `cause` share a note."""

    cause: str
    place: str
    detail: str


class ImportReport(Struct):
    """What an import did. `appended` has the new events, and `refused` a message for each file that did not land."""

    appended: list[Appended] = []
    repeats: int = 0
    refused: list[str] = []
    notes: list[str] = []
    findings: list[Finding] = []
    # Events copied whole from another copy of the ledger.
    copied: int = 0

    def counts(self) -> list[dict[str, Any]]:
        """The number of new events of each type and operation."""
        counts = Counter((item.type, item.operation) for item in self.appended)
        return [{"type": kind, "operation": operation, "events": n} for (kind, operation), n in sorted(counts.items())]

    def summary(self) -> list[str]:
        """The notes, then the refusals: each in full while they are few, and else by cause."""
        lines, by_cause = self._brief_notes(), defaultdict(list)
        for refusal in self.refused:
            by_cause[_PARTICULARS.sub("", refusal.partition(": ")[2].partition("\n")[0])].append(refusal)
        if len(self.refused) <= _MOST_IN_FULL:
            return [*lines, *(f"Refused {refusal}" for refusal in self.refused)]
        causes = sorted(by_cause.values(), key=len, reverse=True)
        for alike in causes[:_MOST_IN_FULL]:
            others = f" (and {counted(len(alike) - 1, 'more file')} for the same cause)" * (len(alike) > 1)
            lines.append(f"Refused {' '.join(line.strip() for line in alike[0].splitlines()[:2])}{others}")
        if rest := sum(map(len, causes[_MOST_IN_FULL:])):
            lines.append(f"Refused {counted(rest, 'more file')} for other causes")
        return [*lines, "--format json lists every refusal"]

    def _brief_notes(self) -> list[str]:
        """A note on one file reads `FILE: CAUSE: DETAIL`. Where many files have one cause, the first stands for all."""
        by_cause = defaultdict(list)
        for note in self.notes:
            _, cause, *_ = *note.split(": "), note
            by_cause[_PARTICULARS.sub("", re.sub(r"s\b", "", cause))].append(note)
        lines = []
        for alike in by_cause.values():
            summed = f"{alike[0]} (and {len(alike) - 1:,} more like it, which --format json lists)"
            lines += alike if len(alike) <= _MOST_IN_FULL else [summed]
        return lines


class _NothingRead(Exception):
    """Undoes a unit, and goes no further."""


class ImportJob:
    """One import in progress. An adapter's `read` appends to its `book`, inside `unit`."""

    def __init__(self, book: Ledger, *, dry_run: bool, revive: str | None = None) -> None:
        self.book, self.dry_run = book, dry_run
        # The reason for bringing back what was voided, which the book does by itself.
        self.revive = revive
        self._reviving = book.reviving(revive)
        self._kept_out = 0
        self._files: set[str] = set()
        self.report = ImportReport()
        self._noted: set[str] = set()
        # Files that an adapter has read along with another, such as a run's samples.
        self.claimed: set[Path] = set()
        self.collector: Collector | None = None
        self._lock = ExitStack()
        self._locked_at: float | None = None
        self._depth = 0

    def __enter__(self) -> Self:
        self._reviving.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._reviving.__exit__(None, None, None)
        self.release_lock()

    def hold_lock(self) -> None:
        """Take the write lock, which several units share so that they are synced together."""
        if self._locked_at is None:
            self._lock.enter_context(self.book.locked(dry_run=self.dry_run))
            self._locked_at = time.monotonic()

    def release_lock(self) -> None:
        """Make what has landed durable, or in a dry run undo it."""
        self._locked_at = None
        self._lock.close()

    @contextmanager
    def reading(self, name: str | Path) -> Iterator[None]:
        """A refusal inside the block is reported under `name`, and the import goes on after the block."""
        try:
            with unicode_only():
                yield
        except Refused as error:
            self.report.refused.append(f"{name}: {error}")

    @contextmanager
    def unit(self) -> Iterator[None]:
        """One file's or commit's transaction. Read and check the file before it, inside `reading`."""
        self.hold_lock()
        appended, repeats = len(self.report.appended), self.report.repeats
        kept_out = self._kept_out
        self._depth += 1
        try:
            with suppress(_NothingRead), self.book.transaction():
                yield
                # A file is not recorded for the sake of records that all stay out.
                new = self.report.appended[appended:]
                if self._kept_out > kept_out and all(each.id in self._files for each in new):
                    del self.report.appended[appended:]
                    raise _NothingRead
        except BaseException:
            del self.report.appended[appended:]
            self.report.repeats = repeats
            raise
        finally:
            self._depth -= 1
        if not (self.dry_run or self._depth) and time.monotonic() - (self._locked_at or 0) > _SECONDS_BETWEEN_SYNCS:
            self.release_lock()
            time.sleep(_SECONDS_FOR_OTHERS)

    def add_run(self, run: ReadRun, clock: Fields, overwrite: "Overwrite | None" = None) -> list[int]:
        """Record a run's files and results as one transaction, and give the positions of what they say.

        `clock` is for those of its records that have none.
        """
        if self.collector:
            self.collector.add(run)
            return []
        results = run.checked.results
        with self.unit():
            sources = [
                self.source(path.name, content, run.format, keep=content.size <= MAX_ARTIFACT_BYTES)
                for path, content in run.files.items()
            ]
            if overwrite:
                run.checked.store_artifacts(self.book)
                self.count(overwrite.revise(results, sources[0]))
            own = self.count(run.checked.append_to(self.book, sources[0]))[: len(results)]
            positions = [one.position for one in own]
            if run.then:
                others = run.then([replace(result, id=one.id) for result, one in zip(results, own, strict=True)], clock)
                self.count(overwrite.restore(others) if overwrite else ())
                positions += [version.position for version in self.book.view().versions_by_id(others).values()]
        for note in run.checked.notes:
            self.note(f"{run.path.name}: {note}")
        return positions

    def add_copy(self, files: Mapping[Path, Compressed]) -> bool:
        """Take a run's files for a copy of others with the same names and bytes, if a history has shown such.

        Then they need not be read. It is only for a format that takes nothing from the folders that they are in.
        """
        return self.collector is not None and self.collector.add_copy(files)

    def collecting(self, collector: Collector) -> Self:
        """A job with the same report that only collects runs, for whoever records a commit's runs together."""
        other = copy(self)
        other.claimed, other.collector = set(), collector
        return other

    def count(self, items: Iterable[Appended]) -> list[Appended]:
        """Report what the book appended, and pass it on."""
        items = list(items)
        new = [item for item in items if item.new]
        self.report.appended += new
        self.report.repeats += len(items) - len(new)
        for item in items if len(new) < len(items) else ():
            if isinstance(item, StillVoid):
                self._kept_out += 1
                self.note(STILL_VOID)
            elif isinstance(item, Outdated):
                self.note(_OUTDATED)
        return items

    def note(self, message: str) -> None:
        """Tell the user something, once."""
        if message not in self._noted:
            self._noted.add(message)
            self.report.notes.append(message)

    def finding(self, cause: str, place: str, detail: str) -> None:
        """Report something that was left out or looks odd, and go on."""
        self.report.findings.append(Finding(cause, place, detail))

    def note_findings(self) -> None:
        """One note for each cause, with the last of its findings, which is the newest."""
        findings = self.report.findings = list(dict.fromkeys(self.report.findings))
        counts = Counter(finding.cause for finding in findings)
        for cause, last in {finding.cause: finding for finding in findings}.items():
            others = f" (and {counts[cause] - 1:,} more, which --format json lists)" * (counts[cause] > 1)
            self.note(f"{cause}: {last.place}: {' '.join(map(str.strip, last.detail.splitlines()[:2]))}{others}")

    def bookmark(self, name: str, provider: str) -> Bookmark | None:
        """What an earlier import left under this name."""
        return self.book.view().get(Bookmark, name=name, provider=provider) if self.book.exists else None

    def set_bookmark(self, name: str, provider: str, data: dict[str, Any]) -> None:
        """Leave data for the next import."""
        with self.unit():
            appended = self.book.put(Bookmark(name=name, provider=provider, data=data), reason="imported again")
            self.count([appended] if appended.new else [])

    def source(
        self, name: str, content: bytes | Compressed | str, format: str, *, keep: bool = True, **fields: Any
    ) -> str:
        """Record a file, with its bytes as an artifact if `keep`, and give the id for its records' `source`.

        A digest can stand for content that is not to be kept.
        """
        digest = content.digest if isinstance(content, Compressed) else content
        digest = digest if isinstance(digest, str) else digest_of(digest)
        fields.setdefault("version", digest[:16])
        provider = fields.get("provider") or self.book.provider
        view = self.book.view()
        history = view.history(Source(name=name, version=fields["version"], provider=provider))
        events = view.events(version.position for version in history if not version.voided_by)
        # Not `put`: other bytes under the same name and version are a conflict, and never a revision.
        if held := [event for event in events if event.record.digest == digest]:
            return held[0].id
        artifact = self.book.put_artifact(content) if keep and not isinstance(content, str) else None
        record = Source(name=name, format=format, digest=digest, artifact=artifact, **fields)
        appended = self.book.append(record)
        if isinstance(appended, StillVoid):
            # Other options may read something new from it. If they do not, `unit` undoes this.
            self._kept_out += 1
            appended = self.book.append(record, anew=True)
        self._files.add(appended.id)
        return self.count([appended])[0].id
