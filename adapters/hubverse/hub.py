"""A hub as one import understands it: its history, every version of its tasks.json, and today's names."""

from contextlib import suppress

from msgspec.structs import replace

from ledger import Refused, Task
from ledger.kit import Table, TableOptions, digest_of, located, record_time

from .cases import Cases
from .config import ADMIN, TARGET_DATA, TASKS, Admin, TargetData, Tasks, parse_config, parse_tasks
from .declarations import Declarations, Edition
from .history import History, KeptFile
from .layout import ORACLE, TIME_SERIES, dataset_of
from .recorder import Recorder
from .renames import renames_in
from .resubmissions import Resubmissions
from .steps import Steps
from .targets import key_columns, open_table


class Hub:
    def __init__(self, history: History, recorder: Recorder, options: TableOptions) -> None:
        self.history, self.name = history, recorder.provider
        self.options = replace(options, missing=list(dict.fromkeys(recorder.memory.missing + options.missing_words)))
        with_cells = ((name, held.snapshot) for name, of_series in recorder.held.items() for held in of_series)
        kept = {name: KeptFile(recorder.job.book, snapshot.digest) for name, snapshot in with_cells if snapshot.cells}
        self.steps = Steps(history, kept)
        # Which of `cases.versions` each tasks.json is: by its commit and digest, and with no commit, by its digest.
        self._version_of: dict[tuple[str | None, str], int] = {}
        self._editions: list[Edition] = []
        self._in_force: dict[str | None, int] = {}
        versions = self._read_versions(recorder)
        renames = renames_in(versions, Resubmissions(history, self.steps, self.options).rewrite)
        series, oracle = map(self._newest_table, (TIME_SERIES, ORACLE))
        observed = [name for table in (series, oracle) if table is not None for name in table.columns]
        self.cases = Cases([renames.tasks(version) for version in versions], renames, self._date_column(), observed)
        self.cases.observe(self._timing_in(series), self._timing_in(oracle))
        self._declarations = Declarations(self.cases, self._editions)

    def version_at(self, commit: str | None) -> int:
        """Which of `cases.versions` was in force. With no commit of the history, that is today's."""
        return self._in_force.get(commit, self._in_force[None])

    def declarations(self, commit: str | None, digest: str) -> list[Task]:
        """The tasks, as one tasks.json declared them."""
        at = self._version_of.get((commit, digest), self._version_of.get((None, digest), -1))
        return self._declarations.at(at)

    def reading(self) -> dict[str, str]:
        """All that the keys of its records depend on. While each entry stays the same, what is held stays right."""
        cases, renames = self.cases, self.cases.renames
        named = {
            (name, text)
            for target in cases.targets.values()
            for name, texts in target.metadata.keys.items()
            for text in texts
        }
        return {
            **{f"column {name}": renames.column(name) for name in (*cases.values, *renames.columns)},
            **{f"value {name}={text}": text for name, text in sorted(named)},
            **{f"case {name}": ",".join(sorted(cases.declaration(name).case_fields)) for name in cases.targets},
        }

    def _read_versions(self, recorder: Recorder) -> list[Tasks]:
        """Those of the history, and before today's, any others that earlier imports kept."""
        files = [(revision.commit, file) for revision, file in self.history.versions(TASKS)]
        contents: list[tuple[str | None, bytes]] = []
        for commit, file in files:
            with suppress(Refused):  # It is reported when its commit is imported.
                contents.append((commit, file.read()))
        known = {digest_of(content) for _, content in contents}
        for digest in dict.fromkeys(
            held.snapshot.digest for held in recorder.held.get(TASKS, ()) if held.snapshot.cells
        ):
            if digest not in known:
                with suppress(Refused):
                    contents.insert(max(len(contents) - 1, 0), ("", KeptFile(recorder.job.book, digest).read()))
        versions: list[Tasks] = []
        changes, problem, zones = {}, None, self._zones()
        for commit, content in contents:
            try:
                tasks = parse_tasks(content, self.name)
            except Refused as error:
                problem = error.at(TASKS)
                continue
            digest = digest_of(content)
            if tasks.rounds:
                versions.append(tasks)
                self._editions.append(self._edition(commit, digest, zones, recorder))
            changes[commit] = self._version_of[commit, digest] = self._version_of[None, digest] = len(versions) - 1
        if problem and not versions:
            raise problem
        at = 0
        for revision in self.history.revisions:
            at = self._in_force[revision.commit] = max(changes.get(revision.commit, at), 0)
        self._in_force[None] = max(len(versions) - 1, 0)
        return versions

    def _zones(self) -> dict[str | None, str | None]:
        """The hub's time zone at each commit."""
        zones, zone = {}, None
        for revision in self.history.revisions:
            if file := revision.files.get(ADMIN):
                with suppress(Refused):
                    zone = parse_config(file.read(), Admin).known_zone
            zones[revision.commit] = zone
        return zones

    def _edition(
        self, commit: str | None, digest: str, zones: dict[str | None, str | None], recorder: Recorder
    ) -> Edition:
        """What no commit dates came when it was first imported."""
        held = (each.version.available for each in recorder.held.get(TASKS, ()) if each.snapshot.digest == digest)
        time = self.history.line.get(commit or "")
        came = record_time(time) if time else max(held, default=recorder.job.book.now())
        return Edition(came, zones.get(commit, self.history.admin.known_zone))

    def _date_column(self) -> str | None:
        step = self.steps.last.get(TARGET_DATA)
        with located(TARGET_DATA):
            return parse_config(step.files[TARGET_DATA].read(), TargetData).date_col if step and step.files else None

    def _newest_table(self, dataset: str) -> Table | None:
        for revision in reversed(self.history.revisions):
            for path, file in revision.files.items():
                if file and dataset_of(path) == dataset:
                    with suppress(Refused):
                        return open_table(path, file.read(), self.options)
        return None

    def _timing_in(self, table: Table | None) -> list[str] | None:
        """The rounds, horizons and the like that each of its rows has."""
        if table is not None:
            with suppress(Refused):
                columns = key_columns(table, self.cases).items()
                timing = ((name, column) for name, column in columns if name != self.cases.date_field)
                return [
                    name
                    for name, column in timing
                    if self.cases.is_timing(name) and not table.labels(column).has_nulls()
                ]
        return None
