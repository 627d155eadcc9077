"""Files whose clock is the date in their own name, or in their folder's."""

from collections.abc import Sequence
from pathlib import Path

from ledger import BadUsage, Refused
from ledger.kit import dated_name, has_date

from . import Options

_FILENAME, _FOLDER = "filename", "folder"


def _names(path: Path) -> dict[str, str]:
    return {_FILENAME: path.name, _FOLDER: path.parent.resolve().name}


def clock_words(options: Options) -> list[str]:
    return [word for word in (options.issued_at, options.available_at) if word in (_FILENAME, _FOLDER) and word]


def time_in(path: Path, word: str, options: Options) -> str:
    name = _names(path)[word]
    if dated := dated_name(name, options.dates):
        return dated.time
    raise Refused(f"there is no date such as 2025-11-26 or 20251126T174451Z in {name!r}. {clock_advice(path)}".strip())


def source_name(path: Path, options: Options) -> str:
    return f"{_names(path)[_FOLDER]}/{path.name}" if _FOLDER in clock_words(options) else path.name


def clock_advice(path: Path) -> str:
    for word, name in _names(path).items():
        if has_date(name):
            return f"If the date in {name!r} is when it was published, say --available-at {word}, with a --basis."
    return ""


def refuse_without_clock(paths: Sequence[Path], options: Options) -> None:
    """Dated snapshots with no clock would each replace the one before, again on every import."""
    if options.model or options.task_column:
        return  # Each file may be another model's or task's.
    for word in (_FILENAME, _FOLDER):
        dated = {name: path for path in paths if has_date(name := _names(path)[word])}
        if len(dated) > 1:
            advice = clock_advice(dated[min(dated)])
            raise BadUsage(f"dated snapshots need a clock. {advice} If it only orders them, say --issued-at {word}")
