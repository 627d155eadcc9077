"""Importing target data: each target's rows in each vintage are one snapshot."""

from contextlib import nullcontext
from typing import NamedTuple

import polars as pl
from cachetools import LRUCache

from ledger import Refused
from ledger.kit import END_OF_TIME, Claim, File, Held, Series, located, record_time, shortest

from ..long_form import digest_of_rows
from .history import Revision
from .hub import Hub
from .layout import ORACLE, dataset_of, is_target_data, partitions_of
from .recorder import Recorder, commit_of, is_guessed
from .releases import PATH, LeftOut, Release, releases_in
from .targets import open_table, read_oracle, read_time_series

_NOTHING = digest_of_rows(pl.DataFrame())
_ROWS_KEPT = 8_000_000
_SERIES_KEPT = 40


class Part(NamedTuple):
    """Files that are read together: a whole dataset, or one round's partition of it."""

    dataset: str
    round_id: str | None


class TargetImport:
    def __init__(self, hub: Hub, recorder: Recorder) -> None:
        self._hub, self._recorder, self._cases = hub, recorder, hub.cases
        self._files: dict[Part, dict[str, File]] = {}
        self._frames: LRUCache[File, pl.DataFrame] = LRUCache(_ROWS_KEPT, lambda rows: min(rows.height + 1, _ROWS_KEPT))
        self._series: LRUCache[str, Series] = LRUCache(_SERIES_KEPT)
        self._digests: dict[tuple[object, ...], str] = {}
        self._last_change = {
            part: revision for revision in hub.history.revisions for part in map(self._part_of, revision.files) if part
        }
        self._unsettled: set[Part] = set()
        book = recorder.job.book
        sources = book.view().state("source", provider=recorder.provider) if book.exists else ()
        self._sources = {(source.name, source.version) for source in sources}

    def _part_of(self, path: str) -> Part | None:
        dataset, partitions = (
            dataset_of(path),
            self._cases.renames.labels({n: v or "" for n, v in partitions_of(path).items()}),
        )
        rounds = (partitions.get(name) for name in self._cases.round_variables if name in self._cases.observed_by)
        return Part(dataset, next(filter(None, rounds), None)) if dataset else None

    def take(self, revision: Revision, *, again: bool = False) -> None:
        """Record a commit's target data, unless its files are held. `again` reads them even so."""
        changed: dict[Part, list[str]] = {}
        for path, file in revision.files.items():
            if part := self._part_of(path):
                files = self._files.setdefault(part, {})
                files.pop(path, None)
                files |= {path: file} if file else {}
                changed.setdefault(part, []).extend([path] if file else [])
        for part, written in changed.items():
            if not revision.time:
                self._unsettled.add(part)
            elif again or not written or any((path, revision.label) not in self._sources for path in written):
                self._reading(part, revision, written)

    def settle(self) -> None:
        """Have the ledger's last word be what the hub holds now, whatever its history explains."""
        now, line = self._hub.history.revisions[-1], self._hub.history.line
        for name, of_series in self._recorder.held.items() if line else ():
            if is_target_data(name) and any(commit_of(held.snapshot) not in line for held in of_series):
                self._unsettled.add(self._part_with(name))
        reported = self._recorder.memory.reported
        self._unsettled.update(
            part
            for part, files in self._files.items()
            for path in files
            if any(entry.startswith(path) for entry in reported)
        )
        for part in sorted(self._unsettled, key=str):
            self._reading(part, now, list(self._files.get(part, ())))

    def _part_with(self, series: str) -> Part:
        dataset, *_, last = series.split("/")
        return Part(dataset, last) if Part(dataset, last) in self._files else Part(dataset, None)

    def _reading(self, part: Part, revision: Revision, written: list[str]) -> None:
        files = self._files.get(part, {})

        def identity() -> str:
            return " ".join(f"{path} {file.digest or file.blob}" for path, file in files.items())

        changed_in = revision if revision.commit else self._last_change.get(part, revision)
        is_current = self._last_change.get(part, changed_in) is changed_in
        name = next(iter(files)) if len(files) == 1 else "/".join(filter(None, ("target-data", *part)))
        with self._recorder.reading(changed_in.named(name), identity if is_current else None):
            releases, left_out = self.releases(part.dataset, files, changed_in.commit)
            with self._recorder.unit():
                left_out += self._record(part, revision, releases, written)
            if is_current:
                self._report(changed_in, left_out)
            else:
                self._note(changed_in, left_out)

    def releases(self, dataset: str, files: dict[str, File], commit: str | None) -> tuple[list[Release], list[LeftOut]]:
        if len({path.split("/")[1] for path in files}) > 1:
            raise Refused(f"the hub has {dataset} data in several forms: keep one")
        hub, frames = self._hub, []
        for path, file in files.items():
            if file not in self._frames:
                with located(path) if len(files) > 1 else nullcontext():
                    table = open_table(path, file.read(), hub.options)
                    read = read_oracle if dataset == ORACLE else read_time_series
                    rows = read(table, self._cases, hub.version_at(commit), hub.name) if len(table) else pl.DataFrame()
                self._frames[file] = rows.with_columns(pl.lit(path).alias(PATH)) if rows.height else rows
            frames += [self._frames[file]] if self._frames[file].height else []
        if not frames:
            return [], []
        return releases_in(dataset, pl.concat(frames, how="diagonal"), self._cases, self._recorder.job.book.now())

    def _record(self, part: Part, revision: Revision, releases: list[Release], written: list[str]) -> list[LeftOut]:
        """Gives the cells that were left out of what is new."""
        recorder, files, left_out = self._recorder, self._files.get(part, {}), []
        sources: dict[str | None, str | None] = {None: None}

        def source(path: str | None) -> str | None:
            if path is not None and path not in sources:
                sources[path] = recorder.source(revision, path, files[path].read())
            return sources[path]

        # A commit's sources also say that it has been read.
        for path in written if revision.commit else ():
            source(path)
        newest = {release.series: release for release in releases}
        for release in releases:
            claims = [recorder.claim(revision, vintage=release.vintage)] if self._is_news(release, revision) else []
            for claim in claims:
                self.add(release, claim, revision.label, source(release.path))
                left_out += release.left_out
            if release is newest[release.series] and revision.kind != "folder":
                # The file's newest vintage must win over one that it no longer has, such as a mistyped `as_of`.
                last = self._last(release.series, revision)
                if last and last.snapshot.digest != self._digest(release):
                    claim = recorder.claim(revision, vintage=shortest(last.version.issued))
                    self.add(release, claim, revision.label, source(release.path), "its vintage was replaced")
            if not (claims or revision.commit) and release is newest[release.series]:
                left_out += [fault for fault in release.left_out if fault.word]
        self._withdraw(part, revision, newest)
        return left_out

    def _withdraw(self, part: Part, revision: Revision, newest: dict[str, Release]) -> None:
        """A file with vintages says nothing of a target that it lacks, unless no commit ever had that target."""
        recorder, is_versioned = self._recorder, any(release.vintage for release in newest.values())
        for name in list(recorder.held):
            if name.startswith(f"{part.dataset}/") and name not in newest and self._part_with(name) == part:
                last = self._last(name, revision)
                is_undone = (
                    last
                    and revision.kind == "uncommitted"
                    and (commit_of(last.snapshot) in recorder.memory.undone or last.snapshot.available_at is None)
                )
                if last and last.snapshot.cells and (is_undone or not is_versioned):
                    issued = max(last.version.issued, record_time(revision.time)) if revision.time else None
                    claim = recorder.claim(
                        revision, vintage=shortest(issued) if issued and issued == last.version.issued else None
                    )
                    recorder.record(
                        self._named(name), list, _NOTHING, claim, label=revision.label, source=None, reason="dropped"
                    )

    def _is_news(self, release: Release, revision: Revision) -> bool:
        """A file with an `as_of` column publishes its old vintages again each time, and that is no news."""
        if release.vintage is None and revision.kind == "commit":
            return not self._recorder.has(release.series, revision.label)
        last = self._last(release.series, revision, release.vintage)
        is_same = last is not None and last.snapshot.digest == self._digest(release)
        return not (last and is_same) or (revision.kind == "commit" and is_guessed(last.snapshot))

    def _last(self, series: str, revision: Revision, vintage: str | None = None) -> Held | None:
        """The last snapshot that was available at a revision, or the last of one vintage."""
        until = record_time(revision.time) if revision.kind == "commit" and revision.time else END_OF_TIME
        issued = record_time(vintage) if vintage else None
        of_series = reversed(self._recorder.held.get(series, ()))
        return next(
            (held for held in of_series if held.version.available <= until and issued in (None, held.version.issued)),
            None,
        )

    def _digest(self, release: Release) -> str:
        if release.fingerprint not in self._digests:
            self._digests[release.fingerprint] = release.digest
        return self._digests[release.fingerprint]

    def _named(self, name: str) -> Series:
        return self._series.setdefault(name, self._recorder.series(name))

    def add(
        self, release: Release, claim: Claim, label: str | None, source: str | None, reason: str | None = None
    ) -> None:
        reason = reason or (f"revised in the vintage of {release.vintage}" if release.vintage else "revised")
        # One commit can bring several vintages.
        label = (
            f"{label} {claim.issued_at}"
            if label and claim.issued_at and (release.vintage or claim.available_at)
            else label
        )
        if label and self._recorder.has(release.series, label):
            label += " again"
        series = self._named(release.series)
        self._recorder.record(
            series, release.records, self._digest(release), claim, label=label, source=source, reason=reason
        )

    def _note(self, revision: Revision, left_out: list[LeftOut]) -> None:
        for path, cause, _ in left_out:
            self._recorder.job.finding("Left out a cell of target data", revision.named(path), cause)

    def _report(self, revision: Revision, left_out: list[LeftOut]) -> None:
        """A word that is no number has a remedy, so it fails one import. The hub must settle the rest."""
        self._note(revision, [fault for fault in left_out if not fault.word])
        for path, cause, word in {
            (fault.path, fault.word): fault for fault in reversed(left_out) if fault.word
        }.values():
            self._recorder.refuse(revision.named(path), f"{path} {word}", f"{cause}. The other cells were imported")
