"""Importing benchmark results with their git history: the adapters read each commit's files, from a scratch tree."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from copy import deepcopy
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ledger.benchmarks import Overwrite, Result
from ledger.errors import Refused, unicode_only
from ledger.exchange.adapter import adapters
from ledger.exchange.commits import File, Line
from ledger.exchange.git import Blobs
from ledger.exchange.job import ImportJob
from ledger.exchange.replay_memory import Given, Memory, place_of, recalled, remember, short, spans_of
from ledger.exchange.replay_reads import CommitReads, KnownRuns, Read, own_time
from ledger.exchange.replay_steps import Step, Steps, Tree, stamp
from ledger.exchange.runs import ReadRun
from ledger.progress import progress
from ledger.records import CLOCK_FIELDS, Fields, clocks

_NO_CLOCK = dict.fromkeys(CLOCK_FIELDS)


class Reading(Struct):
    """How one import reads files: the `options` as given, each format's own, and the format of a file."""

    options: Mapping[str, Any]
    options_of: Callable[[str], Any]
    format_of: Callable[[Path], str | None]


def replay(
    job: ImportJob, clone: Path, scope: Collection[str], found: Mapping[str, str | None], reading: Reading
) -> set[Path]:
    """Import the results in `scope`, whose files `found` has with their formats. Gives the paths that are dealt with.

    A file that cannot be read as it stands is left to the usual import, which says why.
    """
    line = Line.of(clone)
    name, memory = recalled(job, line, reading.options)
    before = deepcopy(memory)
    endings = {PurePosixPath(path).suffix.lower() for path, format in found.items() if format}
    with Blobs(clone) as blobs, TemporaryDirectory(prefix="ledger-") as scratch:
        steps = Steps(line, scope, found, blobs, endings)
        player = _Player(job, Tree(Path(scratch).resolve(), clone), memory, steps, found, reading)
        try:
            with progress("Reading history", sum(map(len, steps.versions.values()))) as advance:
                for step in steps.plan(job, memory, only_last=bool(reading.options.get("available_at"))):
                    player.play(step)
                    advance(len(step.files) if step.commit else 0)
        finally:
            if memory != before and (memory.runs or before.runs):
                memory.place = place_of(line)
                remember(job, name, memory)
    read = {path for given in memory.runs.values() if given.signature for path in given.files}
    # A folder whose last results were deleted is no error.
    emptied = scope if any(map(steps.covers, before.runs)) and not any(found.values()) else ()
    return {(clone / path).resolve() for path in (*read, *emptied)} | player.claimed(clone)


class _Player:
    def __init__(
        self,
        job: ImportJob,
        tree: Tree,
        memory: Memory,
        steps: Steps,
        found: Mapping[str, str | None],
        reading: Reading,
    ) -> None:
        self._job, self._tree, self._memory, self._steps = job, tree, memory, steps
        self._found, self._reading, self._known = found, reading, KnownRuns(memory.runs)
        self._givers = Counter(position for given in memory.runs.values() for position in given.positions)
        self._reach_out = any(adapters()[name].reaches_out for name in found.values() if name)
        self._companions: set[str] = set()
        now = ((path, file) for path, file in steps.now.items() if file and file.blob)
        self._formats = {_identity(path, file): found.get(path) for path, file in now}

    def claimed(self, clone: Path) -> set[Path]:
        """Files in no format that a reader took as part of a run."""
        return {clone / path for path in self._companions if not self._found.get(path)}

    def play(self, step: Step) -> None:
        self._tree.update(step.files)
        memory = self._memory
        changed = {path for path in step.due if stamp(step.files[path]) != memory.files.get(path, ("", ""))[1]}
        if changed:
            reads, broken = self._read(step, changed)
            # What a broken file gave before still stands. With no signature, the usual import will report it.
            for path in broken & memory.runs.keys():
                self._known.put(path, replace(memory.runs[path], signature=""))
            deleted = {path for path in changed & memory.runs.keys() if not step.files[path]}
            self._settle(step, reads, deleted)
        for path in step.due:
            commit = step.commit or self._steps.versions.get(path, [""])[-1]
            memory.files[path] = short(commit), stamp(step.files[path])
        if step.commit and step.due and short(step.commit) not in memory.commits:
            memory.commits.append(short(step.commit))

    def _read(self, step: Step, changed: set[str]) -> tuple[dict[str, Read], set[str]]:
        """The runs that the changed files belong to, and the files that give none."""
        tree, known = self._tree, self._memory.runs
        commit = CommitReads(self._known, tree.name)
        reader = self._job.collecting(commit)
        tried = self._read_all(reader, step, changed | self._known.with_files(changed))
        # A new file in no format, such as a model's description, can belong to runs that were there before it.
        strays = {path for path in tried & changed if tree.top / path not in reader.claimed and path not in known}
        strays -= {path for read in commit.reads.values() for path in read.given.files}
        if strays:
            tried |= self._read_all(reader, step, [path for path in known.keys() - tried if self._takes(path, strays)])
        self._companions |= {tree.name(path) for path in reader.claimed if path.is_relative_to(tree.top)}
        return commit.reads, tried - commit.reads.keys()

    def _takes(self, path: str, strays: set[str]) -> bool:
        folder = PurePosixPath(path).parent
        adapter = adapters().get(self._found.get(path) or "")
        if not (adapter and adapter.beside and self._tree.files.get(path)):
            return False
        if not adapter.reaches_out:
            return any(PurePosixPath(stray).parent == folder for stray in strays)
        return not {self._tree.top / stray for stray in strays}.isdisjoint(adapter.beside(self._tree.top / path))

    def _read_all(self, reader: ImportJob, step: Step, paths: Iterable[str]) -> set[str]:
        tree, report = self._tree, self._job.report
        present = sorted(filter(tree.files.get, paths), key=PurePosixPath)
        findings = len(report.findings)
        with progress("Reading files", len(present)) as advance:
            for path in present:
                tree.write(None if self._reach_out else path)
                try:
                    with unicode_only():
                        self._read_one(reader, path)
                except Refused as error:
                    self._report(step, path, error)
                advance(1)
        report.findings[findings:] = [
            replace(each, place=each.place.removeprefix(f"{tree.top}/")) for each in report.findings[findings:]
        ]
        return set(present)

    def _read_one(self, reader: ImportJob, path: str) -> None:
        file = self._tree.top / path
        if path in self._tree.unreadable:
            raise Refused(self._tree.unreadable[path])
        if file not in reader.claimed and (name := self._format_of(path)):
            adapter = adapters()[name]
            if adapter.reads_runs and adapter.read:
                adapter.read(reader, file, self._reading.options_of(name))

    def _format_of(self, path: str) -> str | None:
        """A file that has only moved since is in the format that it has now."""
        known = self._found.get(path) or self._formats.get(_identity(path, self._tree.files[path]))
        return known or self._reading.format_of(self._tree.top / path)

    def _report(self, step: Step, path: str, error: Refused) -> None:
        if step.commit and step.commit != self._steps.versions[path][-1]:
            detail = str(error).replace(f"{self._tree.top}/", "")
            self._job.finding("An earlier version cannot be read", f"{path} at commit {step.commit[:10]}", detail)

    def _settle(self, step: Step, reads: dict[str, Read], deleted: set[str]) -> None:
        """One transaction. Memory changes only once it has landed."""
        job, known = self._job, self._memory.runs
        old = {path: known[path] for path in (*deleted, *reads) if path in known}
        new = {path: read.given for path, read in reads.items()}
        fresh = {path: read.run for path, read in reads.items() if read.run}
        kept = {given.signature for given in new.values()}
        # A file that git never had is not withdrawn by tidying it away.
        lost = [each for path, each in old.items() if path in reads or self._memory.files.get(path, ("",))[0]]
        lost = [given for given in lost if given.signature not in kept]
        self._count(old.values(), -1)
        self._count(new.values(), 1)
        if fresh or lost:
            with job.unit():
                self._append(step, fresh, lost, new)
        for path in old:
            self._known.remove(path)
        for path, given in new.items():
            self._known.put(path, given)

    def _append(self, step: Step, fresh: dict[str, ReadRun], lost: list[Given], new: dict[str, Given]) -> None:
        job, clock = self._job, self._clock(step)
        before = [position for given in lost for position in given.positions]
        arriving = (result for run in fresh.values() for result in run.checked.results)
        overwrite = Overwrite(job.book, before, arriving, lambda position: self._givers[position] > 0, clock)
        recorded: dict[str, Given] = {}
        with progress("Recording runs", len(fresh)) as advance:
            for path, run in fresh.items():
                if copied := recorded.get(new[path].signature):
                    new[path].spans = copied.spans
                elif (positions := self._record(step, path, run, overwrite)) is None:
                    new[path] = replace(self._memory.runs.get(path) or new[path], signature="")
                else:
                    new[path].spans = spans_of(positions)
                    recorded[new[path].signature] = new[path]
                    run.checked.results = []  # They would be most of a large commit's memory.
                self._count([new[path]], 1)
                advance(1)
        job.count(overwrite.withdraw())

    def _record(self, step: Step, path: str, run: ReadRun, overwrite: Overwrite) -> list[int] | None:
        """The positions of what the run says, or None if it is refused."""
        clock = self._clock(step)
        if not self._reading.options.get("available_at"):
            earlier = self._memory.runs.get(path)
            # A time that was in the file before says nothing of when it changed.
            since = earlier.dated if earlier else 0
            run.checked.results = [_dated(result, since, clock) for result in run.checked.results]
        try:
            return self._job.add_run(run, clock, overwrite)
        except Refused as error:
            self._report(step, path, error)
            return None

    def _count(self, runs: Iterable[Given], sign: int) -> None:
        for given in runs:
            for position in given.positions:
                self._givers[position] += sign

    def _clock(self, step: Step) -> Fields:
        options = self._reading.options
        if moment := options.get("available_at"):
            moment = clocks.written(moment, options.get("zone"))
            return {"available_at": moment, "basis": options.get("basis"), "origin": options.get("origin")}
        if step.time is None:
            return {}
        origin = options.get("origin") or "archived_receipt"
        return {"available_at": clocks.shortest(step.time), "basis": "source_supported", "origin": origin}


def _identity(path: str, file: File | None) -> tuple[str, str]:
    return path.rpartition("/")[2], stamp(file)


def _dated(result: Result, since: int, clock: Fields) -> Result:
    """A file's own time stays if it is trusted and later than `since`. A weak one stays for want of a commit."""
    is_trusted = result.basis in ("observed", "source_supported")
    if not result.available_at and not clock:
        return result
    if own_time(result) > since and (is_trusted or not clock):
        return result
    return replace(result, **_NO_CLOCK | clock)
