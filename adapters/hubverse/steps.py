"""A history as the steps of each series, with each model under today's name."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from ledger.kit import File

from .config import CONFIG_FILES, LOCATIONS
from .history import History, Revision
from .layout import FORECASTS, METADATA, submission_at
from .model_renames import Move, model_moves


class Step(NamedTuple):
    """A series' files once a revision has changed it."""

    revision: Revision
    series: str
    files: dict[str, File]


class Steps:
    """`held` has the file of each series in the ledger."""

    def __init__(self, history: History, held: Mapping[str, File]) -> None:
        self._history = history
        self._indexes = {revision.commit: at for at, revision in enumerate(history.revisions)}
        self._moves = model_moves(history, held)
        self.of: dict[Revision, list[Step]] = {}
        self.of_series: dict[str, list[Step]] = {}
        self.last: dict[str, Step] = {}
        for at, revision in enumerate(history.revisions):
            changed: dict[str, Step] = {}
            for path, file in sorted(revision.files.items()):
                if series := self._series_at(path, at):
                    before = self.last[series].files if series in self.last else {}
                    files = {name: other for name, other in before.items() if name != path} | (
                        {path: file} if file else {}
                    )
                    changed[series] = self.last[series] = Step(revision, series, files)
            self.of[revision] = list(changed.values())
            for step in changed.values():
                self.of_series.setdefault(step.series, []).append(step)

    def _series_at(self, path: str, at: int) -> str | None:
        name = PurePosixPath(path)
        if path in (*CONFIG_FILES, LOCATIONS):
            return path
        if str(name.parent) == METADATA and name.suffix in (".yml", ".yaml"):
            return self._renamed(f"{METADATA}/{name.stem.strip()}", at)
        submission = submission_at(path, self._history.output_folders)
        return self._renamed(submission.series, at) if submission else None

    def series_today(self, series: str, commit: str | None) -> str:
        """Today's name for a series that an earlier import named, at a commit if it had one."""
        return self._renamed(series, self._indexes.get(commit or "", 0))

    def _renamed(self, series: str, at: int) -> str:
        kind, model, *rest = series.split("/")
        for move in self._moves if kind in (FORECASTS, METADATA) else ():
            if model == move.old and (move.round_id is None or [move.round_id] == rest):
                # A folder's name is free for another model once it is emptied, but metadata may follow it late.
                is_reused = at > move.until and (kind == FORECASTS or self._is_taken(move))
                model, at = (model, at) if is_reused else (move.new, max(at, move.until))
        return "/".join((kind, model, *rest))

    def _is_taken(self, move: Move) -> bool:
        paths = (path for revision in self._history.revisions[move.until + 1 :] for path in revision.files)
        return any(f"/{move.old}/" in path for path in paths)
