"""Recording a hub's snapshots, each under the clock that its revision can honestly give."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct, field
from msgspec.structs import asdict

from ledger import Record, Refused, View
from ledger.kit import MISREAD, Claim, Fields, Held, ImportJob, Series, Snapshot, record_time, snapshots_of

from .config import TASKS
from .history import SHALLOW, History, Revision
from .layout import submission_at, submission_in
from .renames import Renames

BOOKMARK = "hubverse"


class Memory(Struct, omit_defaults=True):
    """What earlier imports of a hub found, which its snapshots do not say."""

    # How they read its names. None if they were made before that was kept.
    reading: dict[str, str] | None = None
    renames: Renames = field(default_factory=Renames)
    # Commits that a rewrite took out of the history, and those that it slipped in behind others.
    undone: list[str] = []
    slipped: list[str] = []
    # The last commit and its time, if no snapshot names it, and the commits that the hub itself did not have.
    head: dict[str, str] = {}
    local: list[str] = []
    # What it calls itself, if it took another name after its first import.
    alias: str | None = None
    # The user's words for a missing number.
    missing: list[str] = []
    # The bad files that they have reported.
    reported: list[str] = []


def renames_kept(view: View, provider: str | None) -> Renames:
    """From a hub's former names to those that its records have in this view, at whatever decision time."""
    bookmark = view.at(None).get("bookmark", name=BOOKMARK, provider=provider) if provider else None
    return msgspec.convert(bookmark.data, Memory).renames if bookmark else Renames()


def commit_of(snapshot: Snapshot) -> str | None:
    return snapshot.label.split()[0].removesuffix(SHALLOW) if snapshot.label else None


def is_guessed(snapshot: Snapshot) -> bool:
    """Whether its clock came from a deadline, an `as_of` label or a shallow clone, for want of a commit."""
    return SHALLOW in snapshot.label if snapshot.label else snapshot.basis not in (None, "observed")


def provider_of(job: ImportJob, history: History) -> str | None:
    """Under which name earlier imports took these commits or most of these forecasts. A hub can change its name."""
    if not job.book.exists:
        return None
    view, files = (
        job.book.view(),
        {revision.label: file for revision, file in history.versions(TASKS) if revision.label},
    )
    configs = view.state("snapshot", series=TASKS)
    providers = {held.provider for held in configs if held.label in files and held.digest == files[held.label].digest}
    if not providers and (name := history.admin.name):
        providers = {held.provider for held in view.state("bookmark", name=BOOKMARK) if held.data.get("alias") == name}
    if not providers and configs and history.admin.name not in {held.provider for held in configs}:
        forecasts = {
            submission.series: file
            for revision in history.revisions
            for path, file in revision.files.items()
            if file and (submission := submission_at(path, history.output_folders))
        }
        alike: dict[str, dict[str, bool]] = {}
        for held, _ in sorted(view.state("snapshot").found, key=lambda pair: pair[1].order):
            if submission_in(name := held.record.series):
                is_same = name in forecasts and forecasts[name].digest == held.record.digest
                alike.setdefault(held.record.provider, {})[name] = is_same
        providers = {provider for provider, same in alike.items() if sum(same.values()) * 2 > len(same)}
    return providers.pop() if len(providers) == 1 else None


class Recorder:
    def __init__(self, job: ImportJob, provider: str, *, is_clone: bool) -> None:
        self.job, self.provider, self._is_clone = job, provider, is_clone
        # The void snapshots, and by today's name for a series, the other names that its void ones have.
        self.voided: list[Snapshot] = []
        self.former: dict[str, set[str]] = {}
        bookmark = job.bookmark(BOOKMARK, provider)
        self.memory = msgspec.convert(bookmark.data, Memory) if bookmark else Memory()
        self._still_bad: list[str] = []
        self.held: dict[str, list[Held]] = {}
        self.reload()

    def reload(self) -> None:
        """One read of what earlier imports took, so that a further week costs a week and not a season."""
        book, self.held = self.job.book, {}
        found = snapshots_of(book, self.provider) if book.exists else []
        self.voided = [held.snapshot for held in found if held.version.voided_by]
        for held in found:
            if not held.version.voided_by:
                self.held.setdefault(held.snapshot.series, []).append(held)

    def all_held(self) -> list[Held]:
        return [held for of_series in self.held.values() for held in of_series]

    def last(self, series: str) -> Snapshot | None:
        return self.held[series][-1].snapshot if self.held.get(series) else None

    def has(self, series: str, label: str | None) -> bool:
        return any(held.snapshot.label == label for held in self.held.get(series, ()))

    def remember(self, *, is_final: bool = False) -> None:
        if is_final:
            self.memory.reported = sorted(set(self._still_bad))
        if self.held:
            self.job.set_bookmark(BOOKMARK, self.provider, msgspec.to_builtins(self.memory))

    @contextmanager
    def reading(self, place: str, identity: Callable[[], str] | None) -> Iterator[None]:
        """A bad file fails one import. `identity` tells whether it has changed, and is None if it has been replaced."""
        try:
            yield
        except Refused as error:
            if identity is None:
                self.job.finding("Left out a bad version that the hub has since replaced", place, str(error))
            else:
                self.refuse(place, identity(), str(error))

    def refuse(self, place: str, identity: str, cause: str) -> None:
        if identity in self.memory.reported:
            self.job.finding("Still left out, as an earlier import reported", place, cause)
        elif identity not in self._still_bad:
            self.job.report.refused.append(f"{place}: {cause}")
        self._still_bad.append(identity)

    @contextmanager
    def unit(self) -> Iterator[None]:
        try:
            with self.job.unit():
                yield
        except Refused:
            self.reload()
            raise

    def claim(self, revision: Revision, *, deadline: str | None = None, vintage: str | None = None) -> Claim:
        """A commit's time, or else the file's own `vintage` or `deadline`, or else no claim: available from now."""
        if revision.kind == "commit":
            return Claim(revision.time, "source_supported", "archived_receipt", vintage)
        if revision.kind != "uncommitted":
            if vintage:
                return Claim(vintage, "source_supported", "archived_receipt", vintage)
            if deadline and record_time(deadline) <= self.job.book.now():
                return Claim(deadline, "derived_rule", "archived_receipt", revision.time)
        # A shallow clone's first commit still orders its files before those of later commits.
        return Claim(issued_at=vintage or revision.time)

    def source(self, revision: Revision, path: str, content: bytes | str) -> str:
        fields: Fields = asdict(self.claim(revision)) | ({"version": revision.label} if revision.label else {})
        return self.job.source(path, content, "hubverse", provider=self.provider, **fields)

    def record(
        self,
        series: Series,
        cells: Callable[[], Iterable[Record]],
        digest: str,
        claim: Claim,
        *,
        label: str | None,
        source: str | None,
        reason: str,
    ) -> None:
        why = f"{reason} in commit {label[:10]}" if label else reason
        # A download may be an old one, but a clone's files are what the hub holds now.
        known = {"is_guess": claim.basis == "derived_rule", "is_current": self._is_clone}
        self.job.count(series.add(cells, digest, claim, label=label, source=source, reason=why, **known))
        self.held[series.name] = series.snapshots()

    def series(self, name: str) -> Series:
        return Series(self.job.book, name, self.provider, self.former.get(name, ()))

    def revive_cells(self) -> None:
        """Files that are held are not read again, so their void cells are looked for here."""
        for name in self.held:
            with self.job.unit():
                self.job.count(self.series(name).revive_cells())

    def void_guesses(self) -> int:
        """Once history has dated a file, what a download or a shallow clone made of it was the wrong clock."""
        voided = 0
        for name, of_series in self.held.items():
            dated = {
                held.snapshot.digest for held in of_series if held.snapshot.label and not is_guessed(held.snapshot)
            }
            if ids := [
                held.event.id for held in of_series if is_guessed(held.snapshot) and held.snapshot.digest in dated
            ]:
                with self.job.unit():
                    series = self.series(name)
                    self.job.count(series.void(ids, "the hub's history now gives this file its real time", MISREAD))
                self.held[name] = series.snapshots()
                voided += len(ids)
        return voided
