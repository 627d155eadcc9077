"""Writing the folder, checking that its report follows from its raw results, and reading its figures for `stale`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ledger import View
from ledger.kit import (
    Problem,
    Validated,
    folder_problems,
    folder_registration,
    keyed,
    parse_json,
    read_text,
    write_folder,
)

from . import Options

_DOCUMENTS, _TRIALS = ("report.json", "protocol.json", "plan.json", "manifest.json"), "trials.csv"
_KEY = ("id", "run", "rule", "hypothesis", "model", "task", "metric", "scheme", "language", "attack", "trial")


def write(view: View, out: Path, options: Options) -> list[str]:
    return write_folder(view, out, options.study, options.run, texts=options.texts)


def validate(folder: Path) -> list[Problem]:
    return [Problem(place, cause) for place, cause in folder_problems(folder)]


def outside_time(folder: Path, certificates: Sequence[Path]) -> Validated:
    registration = folder_registration(folder, certificates)
    doubts = registration.doubts if certificates else ()
    return Validated((Problem(str(folder), doubt) for doubt in doubts), registration.sentences())


def figures(view: View, files: Mapping[str, Path], options: Options) -> dict[str, object]:
    found = {name: keyed(parse_json(read_text(files[name])), _KEY) for name in _DOCUMENTS if name in files}
    if _TRIALS in files:
        import polars as pl

        found[_TRIALS] = keyed(pl.read_csv(files[_TRIALS], infer_schema=False).to_dicts(), ["trial"])
    return found
