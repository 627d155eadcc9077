"""What the importers of benchmark results share: reading a log's JSON, its clocks, and importing its run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ledger import BadUsage, Refused
from ledger.kit import (
    Basis,
    CheckedRun,
    Compressed,
    Fields,
    ImportJob,
    ReadRun,
    Reported,
    Then,
    clocks,
    converted,
    decode,
    parse_json,
)

from .result_options import RunOptions, SupersedeOptions

# A JSON object within a log.
Part = dict[str, Any]
_COUNTS = ("shots", "limit", "n_population", "n_selected", "n_scored")
_LAST_SECOND = 253_402_300_799


def shaped(value: Any, shape: type[object]) -> Any:
    """`value` itself, if the parts of it that `shape` names have their forms."""
    converted(value, shape)
    return value


def id_text(value: str | float) -> str:
    """An item's id, which is the same whether a tool wrote 5, 5.0 or "5"."""
    return str(_whole(value))


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def json_object(content: bytes) -> Part:
    document = parse_json(decode(content), non_finite=True)
    if not isinstance(document, dict):
        raise Refused("it must hold one JSON object")
    return document


@contextmanager
def expecting(format: str) -> Iterator[None]:
    """For the parts of a log that vary too much for `shaped`: one of the wrong form shows when it is used."""
    try:
        yield
    except KeyError as error:
        raise Refused(f"this {format} file lacks {error}") from None
    except (TypeError, AttributeError, ValueError, IndexError, OverflowError) as error:
        raise Refused(f"a part of this {format} file has the wrong form: {error}") from None


def number(value: object) -> float | None:
    """A JSON number, or text that spells one."""
    try:
        return float(value) if isinstance(value, int | float | str) else None
    except ValueError:
        return None


def finite(value: object) -> float | None:
    found = number(value)
    return found if found is not None and math.isfinite(found) else None


def own_clock(job: ImportJob, moment: str | float | None, basis: Basis) -> Fields:
    """A file's claim of when its results existed, as text or epoch seconds. One that cannot be true is no claim."""
    if isinstance(moment, float) and 0 < moment < _LAST_SECOND:
        moment = clocks.shortest(int(-(-moment // 1)) * clocks.SECOND)
    try:
        is_past = isinstance(moment, str) and clocks.record_time(moment) <= job.book.now()
    except Refused:
        return {}
    return {"available_at": moment, "basis": basis, "origin": "archived_receipt"} if is_past else {}


def chosen_clock(options: SupersedeOptions) -> Fields:
    if bool(options.available_at) != bool(options.basis):
        raise BadUsage("--available-at and --basis go together")
    moment = options.available_at and clocks.written(options.available_at, options.zone)
    given = {"available_at": moment, "basis": options.basis, "origin": options.origin}
    return {name: value for name, value in given.items() if value}


def _own_run(fields: Fields, name: str | None, zone: str | None) -> Fields:
    """What a log says of its run, kept beside any name and clock that the user gives. A table may name one by time."""
    if name in ("latest", "previous"):
        raise BadUsage(f"--run {name}: that word selects a run by its time, so choose another name")
    started = fields.get("started_at") or fields.get("available_at")
    if not started and clocks.is_time(fields.get("run") or ""):
        with suppress(Refused, BadUsage):
            started = clocks.written(fields["run"], zone or "UTC")
    return {"started_at": started, "log_run": name and (fields.get("run") or name)}


def import_run(
    job: ImportJob,
    format: str,
    files: Mapping[Path, bytes | Compressed],
    reports: Sequence[Reported],
    options: SupersedeOptions,
    then: Then | None = None,
) -> None:
    """Record the files and the results, whose source is the first file, as one transaction.

    `then` appends what else belongs to that transaction.
    """
    chosen = chosen_clock(options)
    if isinstance(options, RunOptions):
        named = {"protocol": options.protocol, "run": options.run, "model": options.model_name}
        named |= {"revision": options.revision, "kind": "synthetic" if options.synthetic else None}
        chosen |= {name: value for name, value in named.items() if value}
    for report in reports:
        fields = report.fields
        fields |= _own_run(fields, chosen.get("run"), options.zone)
        for name in _COUNTS:
            if isinstance(fields.get(name), float):
                fields[name] = _whole(fields[name])
        fields |= chosen
    run = CheckedRun(reports, supersede=options.supersede, reason=options.reason)
    for report in reports:
        # The run has them compressed, and storing it is what takes the most memory.
        report.items = report.texts = None
    kept = {path: Compressed.of(content) for path, content in files.items()}
    job.add_run(ReadRun(format, kept, run, then), chosen_clock(options))
