"""Importing a hub: each file is a series of snapshots, and each revision gives its snapshots their clock."""

import re
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

from ledger.kit import ImportJob, counted, git, listing, progress

from . import ImportOptions
from .file_import import FileImport
from .history import History, history_of
from .hub import Hub
from .layout import dataset_of, is_target_data
from .mend import Mending
from .recorder import Recorder, commit_of, provider_of
from .rewrites import note_rewrites
from .target_import import TargetImport

_DATA_FILE = re.compile(r"\.(csv|tsv|xlsx?|parquet|arrow|zip|gz|rds)$", re.IGNORECASE)
_MOST_NAMED = 4


def read(job: ImportJob, folder: Path, options: ImportOptions) -> None:
    with history_of(folder, job.book.now()) as history:
        provider = options.provider or provider_of(job, history) or history.admin.name or folder.resolve().name
        recorder = Recorder(job, provider, is_clone=bool(history.line))
        if not options.provider and history.admin.name not in (None, provider):
            recorder.memory.alias = history.admin.name
        undone, slipped = note_rewrites(history, recorder.all_held(), recorder.memory)
        if undone and _is_older_clone(folder, history, recorder, recorder.memory.undone[-undone:]):
            job.note("This clone is older than one that was imported since, so nothing was changed")
            return
        if undone:
            job.note(
                f"The history was rewritten, and has lost {counted(undone, 'imported commit')}. What the hub no longer "
                f"has is withdrawn from now. Backdated commits, whose files are available only from now: {slipped}"
            )
            recorder.remember()
        hub = Hub(history, recorder, options)
        files = FileImport(hub, recorder)
        _mend(hub, recorder, files)
        targets = TargetImport(hub, recorder)
        with progress(
            f"Importing {folder.resolve().name}", sum(len(each.files) for each in history.revisions)
        ) as advance:
            with files.taking(step for revision in history.revisions for step in hub.steps.of[revision]):
                for revision in history.revisions:
                    for step in hub.steps.of[revision]:
                        files.take(step)
                    targets.take(revision, again=bool(job.revive))
                    advance(len(revision.files) if revision.commit else 0)
            if job.revive:
                recorder.revive_cells()
            if voided := recorder.void_guesses():
                job.note(
                    f"Voided {counted(voided, 'snapshot')} whose time had been guessed, since history now gives it"
                )
            # What a clone cannot date is available from now, and a forecast among it may have seen the outcomes.
            if history.line:
                targets.settle()
            files.settle(*filterfalse(is_target_data, hub.steps.last | recorder.held), advance=advance)
            if not history.line:
                targets.settle()
        if renamed := hub.cases.renames.described() - recorder.memory.renames.described():
            job.note(f"Renamed, as the hub's history shows: {listing(sorted(renamed), _MOST_NAMED)}")
        recorder.memory.missing = hub.options.missing_words
        recorder.memory.reading, recorder.memory.renames = hub.reading(), hub.cases.renames
        recorder.remember(is_final=True)
    for note in _notes(hub, files):
        job.note(note)


def _is_older_clone(folder: Path, history: History, recorder: Recorder, lost: list[str]) -> bool:
    """Whether it has nothing new, and never had the commits that it lacks. One that had them has gone back."""
    *commits, uncommitted = history.revisions
    seen = {commit_of(snapshot) for snapshot in (*recorder.voided, *(held.snapshot for held in recorder.all_held()))}
    if recorder.memory.reading is None or uncommitted.files or commits[-1].commit not in seen:
        return False
    return set(git(folder, "rev-list", "--reflog").decode().split()).isdisjoint(lost)


def _mend(hub: Hub, recorder: Recorder, files: FileImport) -> None:
    mending = Mending(hub, recorder, files)
    mending.run()
    if mending.mended:
        recorder.job.note(
            "Voided what earlier imports held under other names, cases or clocks, and recorded it again: "
            + listing(mending.mended, _MOST_NAMED)
        )


def _notes(hub: Hub, files: FileImport) -> Iterator[str]:
    history = hub.history
    if files.late:
        models = listing([f"{model} ({count})" for model, count in files.late.most_common()], _MOST_NAMED)
        yield f"{counted(files.late.total(), 'file')} first committed after the deadline day, and kept: {models}"
    if files.unlisted:
        values = listing([f"{name}={text}" for name, text in sorted(files.unlisted)], _MOST_NAMED)
        yield f"Kept forecasts with values that tasks.json does not list, which `ledger validate` finds: {values}"
    present = [
        path for path, file in {p: f for each in history.revisions for p, f in each.files.items()}.items() if file
    ]
    read = {path for step in hub.steps.last.values() for path in step.files}
    data = [path for path in present if path not in read and _DATA_FILE.search(path)]
    if unread := [path for path in data if path.startswith(tuple(history.output_folders))]:
        yield f"Not read, as not a model's CSV, Parquet or Arrow file: {listing(unread, _MOST_NAMED)}"
    if not any(map(dataset_of, present)):
        others = listing([path for path in data if path.startswith("target-data/")], _MOST_NAMED)
        advice = f" Import {others} as a table: see `ledger import --as table --help`." if others else ""
        yield f"The hub has no time-series or oracle-output data, so nothing can be scored yet.{advice}"
    if history.revisions[0].kind != "commit":
        why = "This clone is shallow" if history.is_shallow else "This folder has no git history"
        yield (
            f"{why}, so forecasts with no commit of their own are dated by their deadline. "
            "An earlier --as-of admits them only with --trust derived_rule"
        )
