"""Mending what earlier imports hold under names, cases or clocks that are not today's reading of the hub."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain

import polars as pl
from msgspec.structs import replace

from ledger import Model, Oracle, Outcome, Prediction, Record, Refused, Source, Task, Unavailable
from ledger.kit import File, Held, key_of, progress, read_again, repeat_as, take_back

from ..long_form import number_in
from .config import TASKS
from .file_import import NO_FILE, FileImport
from .forecasts import under_todays_names
from .hub import Hub
from .layout import ORACLE, TIME_SERIES, dataset_of, is_target_data, submission_in
from .recorder import BOOKMARK, Recorder, commit_of, is_guessed
from .target_import import TargetImport

_REASON = "read again, under the names and clocks that the hub's history gives"


class Mending:
    def __init__(self, hub: Hub, recorder: Recorder, files: FileImport) -> None:
        self._hub, self._recorder, self._files, self._cases = hub, recorder, files, hub.cases
        before = recorder.memory.reading
        self._doubts_clocks = before is None
        self._doubts_keys = before is None or not before.items() <= hub.reading().items()
        self.mended: list[str] = []

    def run(self) -> None:
        hub, groups, targets = self._hub, dict[str, list[Held]](), []
        for void in self._recorder.voided:
            name = void.series
            if (today := hub.steps.series_today(name, commit_of(void)) if "/" in name else name) != name:
                self._recorder.former.setdefault(today, set()).add(name)
        for name, of_series in self._recorder.held.items():
            if is_target_data(name):
                targets.append(name)
                continue
            for held in of_series:
                groups.setdefault(hub.steps.series_today(name, commit_of(held.snapshot)), []).append(held)
        if doubted := [name for name in targets if self._is_doubted(name, self._recorder.held[name])]:
            self._mend_target_data(doubted)
        if self._doubts_keys and self._recorder.held and self._cases.renames.described():
            self._rename_others_outcomes()
        doubted = [name for name, group in groups.items() if self._is_doubted(name, group)]
        with progress("Checking earlier imports", len(doubted)) as advance:
            for name in doubted:
                self._mend_file(name, groups[name])
                advance(1)

    def _is_doubted(self, series: str, group: list[Held]) -> bool:
        if series == TASKS and self._lacks_rounds():
            return True
        return self._doubts_keys or _names(group) != [series] or any(map(self._is_misdated, group))

    def _lacks_rounds(self) -> bool:
        """Whether an import declared the tasks without the hub's rules for their rounds."""
        return any(isinstance(cell, Task) and not cell.round_fields for cell in self._recorder.series(TASKS).stated())

    def _rename_others_outcomes(self) -> None:
        """Outcomes that someone else gave for this hub's targets go on grading them."""
        book, cases = self._recorder.job.book, self._cases
        view = book.view()
        given = view.timeline("outcome").arrivals(
            ["provider", "position"], {"task": [*cases.renames.targets, *cases.targets]}
        )
        hubs = [bookmark.provider for bookmark in view.state("bookmark", name=BOOKMARK)]
        theirs = given.filter(~pl.col("provider").is_in([self._recorder.provider, *hubs]))["position"]
        self._recorder.job.count(repeat_as(book, view.versions(theirs), self._renamed_outcome, _REASON))

    def _dating_commit(self, held: Held) -> str | None:
        """Its commit, if this clone can tell what that changed, and when."""
        commit, history = commit_of(held.snapshot), self._hub.history
        is_cut = history.is_shallow and commit == next(iter(history.line))
        return commit if commit in history.ancestors and not (is_cut or is_guessed(held.snapshot)) else None

    def _is_misdated(self, held: Held) -> bool:
        """Later commits can show that one's date was wrong."""
        commit, history = self._dating_commit(held), self._hub.history
        time = history.line.get(commit or "")
        is_known = self._doubts_clocks or (time and not history.is_shallow)
        return bool(commit and is_known) and time != held.snapshot.available_at

    def _mend_file(self, series: str, group: list[Held]) -> None:
        recorder, steps = self._recorder, self._hub.steps.of_series.get(series, [])
        is_deleted_by = {step.revision.commit: not step.files for step in steps}

        def stands(held: Held) -> bool:
            """A move from one folder to another was no deletion, and a pull was no submission."""
            commit, is_deletion = self._dating_commit(held), held.snapshot.digest == NO_FILE
            if commit in self._hub.history.line and is_deleted_by.get(commit) != is_deletion:
                return False
            return not self._is_misdated(held)

        ids = {held.event.id for held in group}
        contents = [
            pair for name in _names(group) for pair in recorder.series(name).contents() if pair[0].event.id in ids
        ]
        contents.sort(key=lambda pair: pair[0].version.order)
        try:
            today = [(held, self._as_today(series, held, cells)) for held, cells in contents if stands(held)]
        except Refused:
            return  # No configuration explains it any more, so there is no better reading of it.
        if _names(group) == [series] and [_said(cells) for _, cells in today] == [
            _said(cells) for _, cells in contents
        ]:
            return

        def successors(record: Record) -> Sequence[Record]:
            if isinstance(record, Task):
                return [replace(record, task=self._cases.renames.target(record.task))]
            with suppress(Refused):
                return [record] if isinstance(record, Source) else self._as_today(series, group[0], [record])
            return []

        with recorder.unit():
            with read_again(recorder.job.book, group, successors, _REASON) as results:
                for name in _names(group):
                    recorder.held[name] = [held for held in recorder.held[name] if held.event.id not in ids]
                again = recorder.series(series)
                for held, cells in today:
                    snapshot, cells = held.snapshot, [replace(cell, id=None) for cell in cells]
                    reason = "resubmitted" if cells else "the file was deleted"
                    recorder.record(
                        again,
                        partial(list, cells),
                        snapshot.digest,
                        held.claim,
                        label=snapshot.label,
                        source=snapshot.source,
                        reason=reason,
                    )
                for step in steps:
                    self._files.take(step)
                self._files.settle(series)
            recorder.job.count(results)
        self.mended.append(series)

    def _as_today(self, series: str, held: Held, cells: Sequence[Record]) -> Sequence[Record]:
        if cells and (submission := submission_in(series)):
            predictions = [cell for cell in cells if isinstance(cell, Prediction)]
            at = self._hub.version_at(commit_of(held.snapshot))
            return under_todays_names(predictions, submission, at, self._cases)
        if cells and series == TASKS:
            declared = self._hub.declarations(commit_of(held.snapshot), held.snapshot.digest)
            tasks = (replace(task, provider=self._recorder.provider) for task in declared)
            return [*(cell for cell in cells if isinstance(cell, Source)), *tasks]
        return [replace(cell, model=series.partition("/")[2]) if isinstance(cell, Model) else cell for cell in cells]

    def _mend_target_data(self, names: list[str]) -> None:
        """Target data is kept as artifacts, so what no commit of this clone has is read again from those."""
        recorder, hub = self._recorder, self._hub
        misread = [name for name in names if self._is_misread(name)]
        snapshots = [held for name in misread for held in recorder.held[name]]
        with recorder.unit():
            with ExitStack() as voided:
                results = [
                    voided.enter_context(read_again(recorder.job.book, of_dataset, successors, _REASON))
                    for dataset, successors in ((TIME_SERIES, self._renamed_outcome), (ORACLE, self._oracle_rows))
                    if (of_dataset := [held for held in snapshots if held.snapshot.series.startswith(dataset)])
                ]
                self._void_borrowed()
                recorder.reload()
                again = TargetImport(hub, recorder)
                for held in snapshots:
                    if not self._dating_commit(held):
                        with suppress(Refused, Unavailable):
                            self._restore(held, again)
                for revision in hub.history.revisions:
                    again.take(revision, again=True)
                again.settle()
            recorder.job.count(chain(*results))
        self.mended += misread

    def _void_borrowed(self) -> None:
        """Oracle output once stood in for the cases that the time series had dropped."""
        job, theirs = self._recorder.job, {"provider": [self._recorder.provider]}
        view = job.book.view()
        sources = [source.id for source in view.state("source", theirs) if dataset_of(source.name) == ORACLE]
        if sources:
            borrowed = view.timeline("outcome").arrivals(["id"], {**theirs, "source": sources})["id"]
            job.count(take_back(job.book, borrowed.to_list(), _REASON))

    def _restore(self, held: Held, into: TargetImport) -> None:
        view, snapshot = self._recorder.job.book.view(), held.snapshot
        source = view.find(snapshot.source)[0].record if snapshot.source else None
        if source and source.artifact:
            dataset = snapshot.series.partition("/")[0]
            releases, _ = into.releases(dataset, {source.name: File(partial(view.artifact, source.artifact))}, None)
            claim = replace(held.claim, issued_at=None) if dataset == ORACLE else held.claim
            for release in releases:
                is_held = any(
                    (other.snapshot.digest, other.version.available) == (release.digest, held.version.available)
                    for other in self._recorder.held.get(release.series, ())
                )
                if release.vintage in (None, snapshot.issued_at) and not is_held:
                    into.add(release, claim, snapshot.label and snapshot.label.split()[0], snapshot.source)

    def _is_misread(self, series: str) -> bool:
        dataset, cases, of_series = series.partition("/")[0], self._cases, self._recorder.held[series]
        cells = [cell for cell in self._recorder.series(series).stated() if isinstance(cell, Outcome)]
        if not cells:
            return False
        task = cells[0].task
        declared = self._recorder.job.book.view().declarations("task", task=task, provider=self._recorder.provider)
        fields = set(cases.declaration(task).case_fields) if task in cases.targets else None
        by_round = any(name in cases.observed_by and name in cells[0].case for name in cases.round_variables)
        categories = set(cases.targets[task].ids.get("pmf", ())) if task in cases.targets else set()
        return (
            any(set(old.case_fields) != fields for old in declared if old.case_fields)
            # A template's placeholder was once taken for a target.
            or (task == self._hub.name and fields is None and bool(cases.targets))
            or by_round != (series != f"{dataset}/{task}")
            or any(map(self._is_misdated, of_series))
            or (dataset == ORACLE and not isinstance(cells[0], Oracle))
            or any(self._renamed(cell) != cell for cell in cells)
            # A raw count was once taken for a category.
            or (
                dataset != ORACLE
                and any(cell.label not in categories and number_in(cell.label or "") is not None for cell in cells)
            )
        )

    def _renamed(self, cell: Outcome) -> Outcome:
        renames = self._cases.renames
        dims = {"dims": renames.labels(cell.dims)} if isinstance(cell, Oracle) else {}
        return replace(cell, task=renames.target(cell.task), case=renames.labels(cell.case), **dims)

    def _renamed_outcome(self, edit: Record) -> Iterator[Record]:
        if isinstance(edit, Outcome):
            yield self._renamed(edit)

    def _oracle_rows(self, edit: Record) -> Iterator[Record]:
        """Oracle output was once held as outcomes, one for all of a case's rows."""
        for said in self._renamed_outcome(edit):
            if isinstance(said, Oracle) or not isinstance(said, Outcome):
                yield said
                continue
            fields = {name: getattr(said, name) for name in Outcome.__struct_fields__}
            for row in self._recorder.job.book.view().state("oracle", task=said.task, provider=said.provider):
                if said.case.items() <= (row.case | row.dims).items():
                    yield replace(row, **fields | {"case": row.case})


def _names(group: list[Held]) -> list[str]:
    return list(dict.fromkeys(held.snapshot.series for held in group))


def _said(cells: Sequence[Record]) -> dict[str, object]:
    return {key_of(cell): cell.content() for cell in cells}
