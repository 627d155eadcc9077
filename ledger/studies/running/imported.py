"""Recording results that were made elsewhere, under the same rules as those of a run."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from ledger.core import Appended, Ledger, with_revival
from ledger.errors import BadUsage, Refused, counted, listing, located
from ledger.progress import progress
from ledger.records import Fields
from ledger.studies.evidence import StudyEvidence, gather, read_artifact
from ledger.studies.plans.design import Design
from ledger.studies.plans.matrix import Trial, trial_id
from ledger.studies.records import Manifest
from ledger.studies.running.manifest import Identity, open_run, setup_of
from ledger.studies.running.responses import Reading, Reply, failure_reported
from ledger.tables import MISSING_WORDS

_Rows = list[tuple[int, Fields]]


def record_results(
    book: Ledger, study: str | None, rows: _Rows, source: str, manifest: str | None, run: int | None, synthetic: bool
) -> tuple[list[Appended], str]:
    """Record a file's numbered rows as trial results, in `run` or else the manifest's. Call it in a transaction.

    It gives what was appended, with the manifest if that is new, and a sentence that sums it up.
    """
    evidence = gather(book.view(), study)
    design = evidence.runnable_design()
    answers = _answers(rows, design)
    appended = []
    if run is None:
        setup = setup_of(manifest, synthetic=synthetic)
        subject = Identity("imported")
        subject.code.add_paths(setup.code)
        opening = partial(open_run, book, evidence, design, setup, subject)
        opened, started = opening(void_too=True)
        with book.transaction() as writer:
            if writer.revive and book.view().find(started.id)[1].voided_by:
                opened, started = opening(reason=with_revival(None, writer.revive))
        appended = [started] if started.new else []
    else:
        held = evidence.manifest(evidence.choose_run(run))
        assert held is not None
        opened = held.record
        if manifest or (synthetic and not opened.synthetic):
            raise BadUsage("a run's manifest never changes, so --run takes neither --manifest nor --synthetic")
    lines = [line | {"source": source} for line in _lines(book, evidence, design, opened, answers)]
    appended += book.append(lines, place=lambda index: f"row {lines[index]['row']}")
    unavailable = sum("cause" in line for line in lines)
    return appended, f"{counted(len(lines), 'trial')} of {design.name}, run {opened.run}; {unavailable:,} unavailable."


def _lines(
    book: Ledger, evidence: StudyEvidence, design: Design, manifest: Manifest, answers: dict[str, tuple[int, Fields]]
) -> Iterator[Fields]:
    """In the order of running, so that each attack finds its original's text."""
    view = book.view()
    texts = {trial: calls[-1].record.text for trial, calls in evidence.calls(manifest.run).items()}
    with progress("Reading results", len(answers)) as advance:
        for trial in (trial for trial in design.trials.values() if trial.id in answers):
            row, answer = answers[trial.id]
            if trial.original and trial.original not in texts:
                raise Refused(f"row {row}: {trial.original} has no result, and must be measured before its attacks")
            digest = texts.get(trial.original or "")
            content = read_artifact(view, digest) if digest else None
            reply, original = Reply(answer, _seconds(row, answer)), content.decode() if content else None
            reading = Reading(design, trial, reply, original, design.most_attempts(trial.attack), need_text=False)
            yield reading.line(book, manifest, 1) | {"row": row}
            texts[trial.id] = reading.fields.get("text")
            advance(1)


def _seconds(row: int, answer: Fields) -> float | None:
    seconds = answer.get("seconds")
    if seconds is not None and not (type(seconds) in (int, float) and 0 <= seconds < math.inf):
        raise Refused(f"row {row}: seconds: {str(seconds)[:40]!r} is not a length of time")
    return seconds


def _answers(rows: _Rows, design: Design) -> dict[str, tuple[int, Fields]]:
    """Each trial's first row and answer. An attack may take a row for each attempt, and a control for each scheme."""
    trials, levels = design.trials, {"scheme": design.matrix.schemes, "attack": design.matrix.attacks}
    grouped: dict[str, _Rows] = {}
    for number, given in rows:
        # NA means that the factor does not apply, unless the study has a level of that name.
        blank = [name for name in levels if given.get(name) in MISSING_WORDS and given[name] not in levels[name]]
        row = {name: cell for name, cell in given.items() if name not in blank}
        with located(f"row {number}"):
            name = _trial_named(row, trials)
        if name not in trials:
            raise Refused(f"row {number}: the study plans no trial {name!r}. `ledger study trials` lists them")
        group = grouped.setdefault(name, [])
        if all(row != earlier for _, earlier in group):
            group.append((number, row))
    answers = {}
    for name, group in grouped.items():
        with located(f"row {group[-1][0]}"):
            answers[name] = group[0][0], _merged(trials[name], [row for _, row in group])
    return answers


def _trial_named(row: Fields, trials: dict[str, Trial]) -> str:
    if row.get("trial") is not None:
        return str(row["trial"])
    kind = row.get("kind") or ("attack" if row.get("attack") else "positive")
    parts = {"negative": ("language", "sample"), "attack": ("scheme", "language", "sample", "attack")}
    needed = parts.get(str(kind), ("scheme", "language", "sample"))
    # A factor that the matrix does not have is `all` in every id.
    name = trial_id(kind, *(row.get(part, "all") for part in needed))
    if name not in trials and (lacking := [part for part in needed if part not in row]):
        raise Refused(f"it needs a `trial`, or else {listing([f'`{part}`' for part in lacking])} to say which it is")
    return name


def _merged(trial: Trial, rows: list[Fields]) -> Fields:
    part = {"attack": "attempt", "negative": "scheme"}.get(trial.kind)
    parts: list[Any] = [row.get(part) if part else None for row in rows]
    if len(rows) == 1 and (parts[0] is None or "attempts" in rows[0] or "scores" in rows[0]):
        return rows[0]
    kinds = (str,) if part == "scheme" else (int, float)
    if not all(isinstance(each, kinds) for each in parts) or len(set(parts)) < len(parts):
        raise Refused(f"{trial.id} has several rows" + (f", and each needs its own `{part}`" if part else ""))
    rows = [row for _, row in sorted(zip(parts, rows, strict=True), key=lambda pair: pair[0])]
    # A failure in any row fails the trial, whatever later rows say.
    ruling = next(filter(failure_reported, rows), rows[-1])
    shared = {name: value for row in rows for name, value in row.items() if name in ("text", "original")}
    merged = shared | {name: value for name, value in ruling.items() if name not in ("score", "similarity", part)}
    if times := [row["seconds"] for row in rows if isinstance(row.get("seconds"), int | float)]:
        merged["seconds"] = sum(times)
    if part == "attempt":
        return merged | {"attempts": rows}
    return merged | {"scores": {row["scheme"]: row.get("score") for row in rows}}
