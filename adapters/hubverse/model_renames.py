"""Models that were renamed, which their files' contents show."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import permutations
from typing import NamedTuple

from ledger import Refused
from ledger.kit import File, read_table

from .history import History
from .layout import submission_at, submission_in

# The index of what came before the history, in an earlier import.
_HELD = -1


class Move(NamedTuple):
    """Up to the revision with the index `until`, the `old` model was the `new` one: in one round, or in all."""

    until: int
    old: str
    new: str
    round_id: str | None = None


class _Folder:
    """A model's folder from its first file until it is empty."""

    def __init__(self, model: str, born: int) -> None:
        self.model, self.born, self.emptied = model, born, born
        self.paths: dict[str, str] = {}
        # For each round: when its file first came and last went, and its first and last versions.
        self.came: dict[str, int] = {}
        self.went: dict[str, int] = {}
        self.first: dict[str, File] = {}
        self.last: dict[str, File] = {}

    def change(self, path: str, round_id: str, file: File | None, at: int) -> None:
        if file:
            self.paths[path] = round_id
            self.came.setdefault(round_id, at)
            self.went.pop(round_id, None)
            self.first.setdefault(round_id, file)
            self.last[round_id] = file
        elif self.paths.pop(path, None) and round_id not in self.paths.values():
            self.went[round_id] = self.emptied = at

    def copies_of(self, old: "_Folder", rounds: list[str]) -> list[str]:
        """Those of these rounds whose first file here is `old`'s last."""
        return [
            name
            for name in rounds
            if self.first[name].is_same(old.last[name])
            or (
                (old.born == _HELD or self.came[name] == old.went.get(name))
                and _have_same_numbers(self.first[name], old.last[name])
            )
        ]


def _have_same_numbers(one: File, other: File) -> bool:
    """A model can be renamed along with its targets or its files' format, and lose or gain some rows as it is."""
    with suppress(Refused):
        columns = (read_table(file.read(), ["value"]).numbers("value").drop_nulls() for file in (one, other))
        fewer, more = sorted(columns, key=len)
        rest = iter(more)
        return len(fewer) > 0 and (fewer.sort().equals(more.sort()) or all(number in rest for number in fewer))
    return False


def model_moves(history: History, held: Mapping[str, File]) -> list[Move]:
    """Oldest first. `held` has the file of each series in the ledger, which tells what a history does not."""
    folders = list(_folders(history))
    earlier: dict[str, _Folder] = {}
    for series, file in held.items():
        if submission := submission_in(series):
            folder = earlier.setdefault(submission.model, _Folder(submission.model, _HELD))
            folder.change(series, submission.round_id, file, _HELD)
    unseen = [earlier[model] for model in sorted(earlier.keys() - {folder.model for folder in folders})]
    fresh = [folder for folder in folders if folder.model not in earlier]
    moves = [move for old in unseen for move in _into_new_folder(old, fresh)]
    moves += [move for old in folders if not old.paths for move in _into_new_folder(old, folders)]
    whole = {move.old for move in moves}
    moves += [
        move for old, new in permutations(folders, 2) if old.model not in whole for move in _files_moved(old, new)
    ]
    return sorted(moves, key=lambda move: move.until)


def _folders(history: History) -> Iterator[_Folder]:
    folders: dict[str, _Folder] = {}
    for at, revision in enumerate(history.revisions):
        for path, file in revision.files.items():
            if submission := submission_at(path, history.output_folders):
                folder = folders.setdefault(submission.model, _Folder(submission.model, at))
                folder.change(path, submission.round_id, file, at)
        yield from [folders.pop(model) for model, folder in list(folders.items()) if not folder.paths]
    yield from folders.values()


def _into_new_folder(old: _Folder, folders: list[_Folder]) -> Iterator[Move]:
    """The one folder that began with copies of its files.

    Half are enough if they came as they went. While both folders stand, an ensemble of one has copies too.
    """
    copies = {}
    for new in folders:
        standing = [name for name in old.last if old.went.get(name, new.born) >= new.born]
        shared = [name for name in old.last.keys() & new.first.keys() if old.came[name] < new.born]
        is_moved = any(new.came[name] == old.went.get(name) for name in shared)
        if new.model == old.model or not (is_moved or set(standing) <= set(shared)):
            continue
        count = len(new.copies_of(old, shared))
        if count and count * (2 if is_moved or old.born == _HELD else 1) >= len(shared):
            copies[new.model] = count
    best = [model for model, count in copies.items() if count == max(copies.values())]
    if len(best) == 1:
        yield Move(max(old.emptied, 0), old.model, best[0])


def _files_moved(old: _Folder, new: _Folder) -> Iterator[Move]:
    """A team can rename one season's files alone. A file that left as its copy came shows where the others went."""
    shared = [name for name in old.went if new.came.get(name, -1) > old.came[name]]
    if old.model != new.model and new.copies_of(old, [name for name in shared if new.came[name] == old.went[name]]):
        yield from (Move(old.went[name], old.model, new.model, name) for name in new.copies_of(old, shared))
