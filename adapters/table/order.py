"""The order in which to read many files. Oldest first, each snapshot adds only what it changed."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ledger import Refused
from ledger.kit import clocks, read_bytes, read_table

from . import Options, dated_files
from .columns import long_frame, vintage_order
from .fields import KeyFields, check, possible_columns

# A file with no readable date is refused when its turn comes.
_UNKNOWN = (clocks.END_OF_TIME,)


def oldest_first(paths: Sequence[Path], options: Options) -> list[Path]:
    given = list(filter(None, (options.issued_at, options.available_at)))
    words = dated_files.clock_words(options)
    if options.snapshot and not given:
        dated_files.refuse_without_clock(paths, options)
    if options.snapshot and len(paths) > 1 and given != words:
        return sorted(paths, key=lambda path: _first_vintage(path, options))
    if words:
        return sorted(paths, key=lambda path: _time_in_name(path, words[0], options))
    return list(paths)


def _time_in_name(path: Path, word: str, options: Options) -> tuple[int, ...]:
    with suppress(Refused):
        return (clocks.record_time(clocks.written(dated_files.time_in(path, word, options), options.zone)),)
    return _UNKNOWN


def _first_vintage(path: Path, options: Options) -> tuple[int, ...]:
    if not path.is_file():
        return _UNKNOWN  # A pipe can be read only once.
    with suppress(Refused):
        table = read_table(read_bytes(path), possible_columns(options), options)
        fields = KeyFields.of(options, table)
        check(options, table, fields, dated_files.clock_advice(path))
        if len(table):
            frame = long_frame(table, path, options, fields, lambda _: None)
            issued, available, _ = vintage_order(frame)
            times = frame.select(issued=issued, available=available.fill_null(clocks.END_OF_TIME))
            return min(times.drop_nulls().unique().rows(), default=_UNKNOWN)
    return _UNKNOWN
