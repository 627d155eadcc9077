"""Importing forecasts, metadata and settings: each version of a file is one snapshot of its series."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial

from ledger import Record, Refused, Source
from ledger.kit import File, collector_paused, digest_of, record_time

from . import descriptions
from .config import ADMIN, CONFIG_FILES, CONFIG_FORMAT, LOCATIONS, LOCATIONS_FORMAT, TASKS, parse_config, parse_tasks
from .history import Revision
from .hub import Hub
from .layout import Submission, submission_in
from .recorder import Recorder, commit_of
from .steps import Step
from .submissions import Due, SubmissionReader, Submissions

NO_FILE = digest_of(b"")


class FileImport:
    def __init__(self, hub: Hub, recorder: Recorder) -> None:
        self._hub, self._recorder = hub, recorder
        reader = SubmissionReader(hub.cases, hub.options, recorder.provider, hub.history.admin.timezone)
        self._submissions = Submissions(reader)
        self.late: Counter[str] = Counter()
        self.unlisted: set[tuple[str, str]] = set()

    def take(self, step: Step) -> None:
        """Record a commit's version of a file, unless it is held."""
        if self._is_new(step):
            self._reading(step, step.revision)

    def taking(self, steps: Iterable[Step]) -> AbstractContextManager[None]:
        """For a block that will `take` these steps."""
        return self._expecting((step, step.revision) for step in filter(self._is_new, steps))

    def settle(self, *names: str, advance: Callable[[int], None] = lambda _: None) -> None:
        """Have the ledger's last word on some series be what the hub holds now, whatever its history explains."""
        now = self._hub.history.revisions[-1]
        steps = list(filter(None, map(self._unsettled, names)))
        with self._expecting((step, now) for step in steps):
            for step in steps:
                self._reading(step, now)
                advance(int(now.kind == "folder"))

    def _is_new(self, step: Step) -> bool:
        return bool(step.revision.time) and not self._recorder.has(step.series, step.revision.label)

    def _unsettled(self, series: str) -> Step | None:
        now, last = self._hub.history.revisions[-1], self._recorder.last(series)
        step = self._hub.steps.last.get(series)
        if step is None:
            # A download may be of part of a hub, so only a clone can show that a file has gone.
            return None if now.kind == "folder" else Step(now, series, {})
        return None if last and last.label and commit_of(last) == step.revision.commit else step

    def _expecting(self, readings: Iterable[tuple[Step, Revision]]) -> AbstractContextManager[None]:
        dues = [
            self._due(step, revision, submission, *step.files.values())
            for step, revision in readings
            if len(step.files) == 1 and (submission := submission_in(step.series))
        ]
        return self._submissions.expecting(dues)

    def _due(self, step: Step, revision: Revision, submission: Submission, file: File) -> Due:
        at, is_committed = self._hub.version_at(step.revision.commit), revision.kind == "commit"
        return Due(submission, file, at, is_committed, self._held_digest(step, revision))

    def _held_digest(self, step: Step, revision: Revision) -> str | None:
        """That of the content which would be no news. A commit always is."""
        last = self._recorder.last(step.series)
        return last.digest if last and revision.kind != "commit" else None

    def _reading(self, step: Step, revision: Revision) -> None:
        def identity() -> str:
            return " ".join(f"{path} {file.digest or file.blob}" for path, file in step.files.items())

        is_current = self._hub.steps.last.get(step.series, step) is step
        place = step.revision.named(next(reversed(step.files), step.series))
        with self._recorder.reading(place, identity if is_current else None):
            self._record(step, revision)

    def _record(self, step: Step, revision: Revision) -> None:
        series, last = step.series, self._recorder.last(step.series)
        if not step.files:
            if last and (revision.kind == "commit" or last.cells):
                reason = "the file was deleted" if step.revision.commit else "the hub no longer has the file"
                self._add(series, revision, list, NO_FILE, reason=reason)
            return
        path, file = self._standing(step)
        if submission := submission_in(series):
            self._add_forecasts(series, revision, path, self._due(step, revision, submission, file))
            return
        content = descriptions.without_contact(file.read()) if path == ADMIN else file.read()
        digest = digest_of(content)
        if digest == self._held_digest(step, revision):
            return
        if path in CONFIG_FILES:
            self._add_setting(revision, path, content)
        elif path == LOCATIONS:
            with self._recorder.unit():
                self._recorder.job.book.put_artifact(content)
                names = Source(name=path, format=LOCATIONS_FORMAT, digest=digest, artifact=digest)
                self._add(path, revision, lambda: [names], digest)
        else:
            model = descriptions.read_model(series.partition("/")[2], content)
            self._add(series, revision, lambda: [model], digest, path=path)

    def _standing(self, step: Step) -> tuple[str, File]:
        """Of several files for one round: the one in the newer folder, and in that the one named after its folder."""
        folder = next(reversed(step.files)).rpartition("/")[0]
        files = [(path, file) for path, file in step.files.items() if path.rpartition("/")[0] == folder]
        own = [(path, file) for path, file in files if f"-{folder.rpartition('/')[2]}." in path] or files
        if len(own) > 1 and submission_in(step.series):
            raise Refused(f"{' and '.join(path for path, _ in own)} cannot both stand: keep one")
        for path, file in files:
            if submission_in(step.series) and path != own[0][0] and self._hub.steps.last[step.series] is step:
                self._recorder.refuse(path, f"{path} {file.digest}", f"{own[0][0]} is this model's file for the round")
        return own[-1]

    def _add_setting(self, revision: Revision, path: str, content: bytes) -> None:
        """The file itself is the fact, which an export writes out again. Its targets are facts too."""
        parse_tasks(content, self._recorder.provider) if path == TASKS else parse_config(content, dict)
        with self._recorder.unit():
            digest = self._recorder.job.book.put_artifact(content)
            setting = Source(name=path, format=CONFIG_FORMAT, digest=digest, artifact=digest)
            tasks = self._hub.declarations(revision.commit, digest) if path == TASKS else []
            self._add(path, revision, lambda: [setting, *tasks], digest)

    @collector_paused()
    def _add_forecasts(self, series: str, revision: Revision, path: str, due: Due) -> None:
        read = self._submissions.read(due)
        if read.digest == due.held:
            return
        deadline = None if self._recorder.last(series) else read.deadline
        add = partial(self._add, series, revision, lambda: read.predictions, read.digest)
        add(path=path, content=read.content, deadline=deadline, reason="resubmitted")
        self.unlisted |= read.unlisted
        if deadline and revision.kind == "commit" and record_time(revision.time or "") > record_time(deadline):
            self.late[due.submission.model] += 1

    def _add(
        self,
        series: str,
        revision: Revision,
        cells: Callable[[], Iterable[Record]],
        digest: str,
        *,
        path: str | None = None,
        content: bytes | None = None,
        deadline: str | None = None,
        reason: str = "changed",
    ) -> None:
        recorder = self._recorder
        with recorder.unit():
            source = recorder.source(revision, path, digest if content is None else content) if path else None
            claim = recorder.claim(revision, deadline=deadline)
            recorder.record(
                recorder.series(series), cells, digest, claim, label=revision.label, source=source, reason=reason
            )
