"""Running the trials that have no result. Each result is durable before another trial takes its place."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import groupby, islice, zip_longest

import msgspec
from msgspec import Struct

from ledger.core import Ledger
from ledger.errors import BadUsage, Conflict, counted
from ledger.progress import Advance, progress
from ledger.studies.evidence import StudyEvidence, gather, read_artifact
from ledger.studies.plans.design import Design
from ledger.studies.plans.documents import Document
from ledger.studies.plans.matrix import Trial
from ledger.studies.records import Manifest, TrialResult
from ledger.studies.running.manifest import Setup, open_run, setup_of
from ledger.studies.running.responses import Reading, Reply
from ledger.studies.running.subjects import CommandSubject, Function, FunctionSubject
from ledger.studies.status import Progress, progress_by
from ledger.studies.trials.limits import FAILURES_TO_STOP, Attempts, Failure, tests_the_subject
from ledger.studies.trials.outcomes import Trials

Subject = CommandSubject | FunctionSubject
_NO_ORIGINAL: Failure = "no-original", "its positive sample is unavailable"
_SPENT: Failure = "too-many-attempts", "calls that were withdrawn used up its attempts"


class RunSummary(Struct, frozen=True):
    """What `run_study` did. `recorded` counts its results, or in a dry run the trials that wait.

    `stopped` says why it gave up, if it did. `startups` has the seconds that each worker took to start.
    """

    study: str
    run: int
    manifest: str
    resumed: bool
    recorded: int
    progress: list[Progress]
    first_unavailable: str | None
    stopped: str | None
    unpinned: list[str]
    startups: list[float]


def run_study(
    book: Ledger,
    study: str,
    subject: Function | Sequence[str | os.PathLike[str]],
    *,
    manifest: Setup | Document | None = None,
    jobs: int = 1,
    retry: bool = False,
    limit: int | None = None,
    worker: bool = False,
    startup_timeout: float = 600.0,
    wait_for_ready: bool = False,
    synthetic: bool = False,
    dry_run: bool = False,
) -> RunSummary:
    """Record the manifest, then call `subject`, a command's words or a function, for each trial with no result.

    With `retry`, unavailable trials are called again, while the protocol's limit on attempts lasts. `limit` takes
    only that many trials, of every kind. A `worker` is a command that stays alive, and answers a line with a line.
    """
    if jobs < 1:
        raise BadUsage("jobs: at least one is needed")
    if limit is not None and limit < 1:
        raise BadUsage("limit: at least one trial is needed")
    setup = setup_of(manifest, synthetic=synthetic)
    called = _subject_of(subject, worker, startup_timeout, wait_for_ready)
    called.identity.code.add_paths(setup.code)
    with book.transaction(dry_run=dry_run, create=False):
        evidence = gather(book.view(), study)
        design = evidence.runnable_design()
        opened, appended = open_run(book, evidence, design, setup, called.identity)
    runner = _Runner(book, design, evidence, opened, setup, called)
    waiting = runner.waiting(retry, limit)
    if not dry_run:
        runner.run(waiting, jobs)
        evidence = gather(book.view(), study)
    trials = Trials(design, evidence, opened.run).all.values()
    failed = next((each.trial.id for each in trials if each.state == "unavailable"), None)
    recorded = len(waiting) if dry_run else runner.recorded
    return RunSummary(
        *(design.name, opened.run, appended.id, not appended.new, recorded, progress_by(trials), failed),
        stopped=runner.stopped,
        unpinned=sorted(set(called.identity.code.unpinned)),
        startups=runner.startups,
    )


def _subject_of(
    subject: Function | Sequence[str | os.PathLike[str]], worker: bool, startup_timeout: float, wait_for_ready: bool
) -> Subject:
    if not worker:
        if wait_for_ready:
            raise BadUsage("only a worker says that it is ready, so --wait-for-ready needs --worker")
        return FunctionSubject(subject) if callable(subject) else CommandSubject(subject)
    if callable(subject):
        raise BadUsage("worker: give a command. A function stays loaded as it is")
    if not startup_timeout > 0:
        raise BadUsage("startup_timeout: it must be above 0")
    from ledger.studies.running.workers import WorkerSubject  # It needs a POSIX system, which a function does not.

    return WorkerSubject(subject, startup_timeout, wait_for_ready)


class _Runner:
    """Worker threads call the subject and read its replies. Only the calling thread touches the ledger."""

    def __init__(
        self, book: Ledger, design: Design, evidence: StudyEvidence, manifest: Manifest, setup: Setup, subject: Subject
    ) -> None:
        self._book, self._design, self._manifest, self._setup, self._subject = book, design, manifest, setup, subject
        trials = Trials(design, evidence, manifest.run)
        self._results = {name: each.result for name, each in trials.all.items() if each.result}
        self._attempts: Attempts = trials.attempts
        self._need_text = design.limits.immutable_originals or bool(design.limits.required_invariant_checks)
        self._failures, self._has_worked = 0, False
        self.recorded = 0
        self.stopped: str | None = None
        self.startups: list[float] = []

    def waiting(self, retry: bool, limit: int | None) -> list[Trial]:
        """In the order of running. Calls to repeat come last in their stage, so that they cannot hold the rest up."""
        trials = [trial for trial in self._design.trials.values() if self._is_waiting(trial, retry)]
        if limit:
            kinds = [list(same) for _, same in groupby(trials, lambda trial: trial.kind)]
            in_turn = (trial.id for turn in zip_longest(*kinds) for trial in turn if trial)
            chosen = set(islice(in_turn, limit))
            trials = [trial for trial in trials if trial.id in chosen]
        return sorted(trials, key=lambda trial: (trial.kind == "attack", trial.id in self._results))

    def _is_waiting(self, trial: Trial, retry: bool) -> bool:
        last, original = self._results.get(trial.id), self._results.get(trial.original or "")
        if last is None:
            return True
        if last.cause == "no-original":
            return retry or bool(original and (not original.cause or self._is_forgiven(original)))
        has_failed = last.cause is not None and tests_the_subject(self._design, trial.id, last.cause)
        return has_failed and (retry or self._is_forgiven(last)) and self._attempts.left(trial.id) > 0

    def _is_forgiven(self, result: TrialResult) -> bool:
        return self._attempts.is_forgiven(result.trial, result.call)

    def run(self, waiting: list[Trial], jobs: int) -> None:
        with (
            progress(f"Run {self._manifest.run}", len(waiting)) as advance,
            closing(self._subject),
            ThreadPoolExecutor(jobs) as pool,
        ):
            try:
                for _, stage in groupby(waiting, lambda trial: trial.kind == "attack"):
                    self._run_stage(self._submitted(pool, stage, advance), jobs, advance)
            finally:
                self._subject.stop()
        nothing_is_done = all(result.cause for result in self._results.values())
        if self._is_failing() or (self._failures and nothing_is_done):
            self.stopped = f"the first {counted(self._failures, 'call')} failed, and none worked"

    def _is_failing(self) -> bool:
        return self._failures >= FAILURES_TO_STOP and not self._has_worked

    def _run_stage(self, futures: Iterator[Future[Reading]], jobs: int, advance: Advance) -> None:
        """Failures often come back first, so the calls in progress get their chance before the run gives up."""
        running: set[Future[Reading]] = set()
        while running := running | set(islice(futures, 0 if self._is_failing() else jobs - len(running))):
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            self._check_code()
            self._record([future.result() for future in finished if future.exception() is None])
            advance(len(finished))
            for future in finished:
                future.result()

    def _check_code(self) -> None:
        """A process that starts after an edit runs the edited code. A function was loaded once."""
        if isinstance(self._subject, CommandSubject) and (name := self._subject.identity.code.changed()):
            raise Conflict(
                f"{name} changed during run {self._manifest.run}, so it stopped without the calls in progress. "
                "Restore the file to resume the run, or run again to start a new one"
            )

    def _submitted(self, pool: Executor, trials: Iterator[Trial], advance: Advance) -> Iterator[Future[Reading]]:
        view = self._book.view()
        for trial in trials:
            original = self._results.get(trial.original or "")
            text = read_artifact(view, original.text) if original and original.text else None
            usable = trial.original is None or bool(original and not original.cause and (text or not original.text))
            if usable and self._attempts.left(trial.id) > 0:
                yield pool.submit(self._call, trial, original, text.decode() if text else None)
            elif trial.id not in self._results and (usable or original):
                reply = Reply(failure=_SPENT if usable else _NO_ORIGINAL)
                yield pool.submit(Reading, self._design, trial, reply, None, 0, need_text=False)
            else:
                advance(1)

    def _call(self, trial: Trial, original: TrialResult | None, text: str | None) -> Reading:
        design, setup, limit = self._design, self._setup, self._manifest.maximum_seconds
        most_attempts = min(design.most_attempts(trial.attack), self._attempts.left(trial.id)) if trial.attack else 0
        request = {
            "study": design.name,
            "run": self._manifest.run,
            **trial.labels,
            "schemes": design.schemes_of(trial),
            "prompt": setup.prompt(trial),
            "seed": setup.seed(trial),
            "original": design.fixtures[trial.id].text if trial.kind == "fixture" else text,
            "original_score": original.scores.get(trial.scheme or "") if original else None,
            "threshold": design.plan.thresholds.get(trial.scheme or ""),
            "max_attempts": most_attempts or None,
            "max_seconds": limit,
            "configuration": setup.configuration,
            "keys": setup.keys,
        }
        reply = self._subject.call(msgspec.json.encode(request) + b"\n", limit)
        return Reading(design, trial, reply, text, most_attempts, need_text=self._need_text)

    def _record(self, readings: list[Reading]) -> None:
        book, last_call = self._book, self._attempts.last_call
        try:
            with book.transaction(create=False):
                lines = [each.line(book, self._manifest, last_call(each.fields["trial"]) + 1) for each in readings]
                appended = book.append(lines, anew=True)
        except Conflict:
            cause = f"another process is writing to run {self._manifest.run}"
            raise Conflict(f"{cause}, so this one stopped. Nothing is doubled") from None
        self.recorded += sum(each.new for each in appended)
        for line in lines:
            result = self._results[line["trial"]] = msgspec.convert(line, TrialResult, from_attributes=True)
            self._attempts.add(result)
            if result.startup_seconds is not None:
                self.startups.append(result.startup_seconds)
            if result.seconds is not None and tests_the_subject(self._design, result.trial, result.cause):
                self._failures += result.cause is not None
                self._has_worked = self._has_worked or result.cause is None
