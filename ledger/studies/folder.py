"""A study as a folder from which anyone can recompute its report. Keys and configuration never go in it."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ledger.core import View, flat_row
from ledger.errors import Refused, Unavailable, counted, located
from ledger.integrity import Certificates, SignedIn
from ledger.projections import Row
from ledger.records import END_OF_TIME, Review
from ledger.store import digest_of
from ledger.studies.evaluations.folder import CONTEXT, TEXTS, read_arrivals, write_arrivals
from ledger.studies.evaluations.judge import Test
from ledger.studies.evaluations.rows import RunRow
from ledger.studies.evidence import Stored, StudyEvidence, gather, read_artifact
from ledger.studies.plans.documents import converted
from ledger.studies.records import Manifest, Rating, Study, TrialResult
from ledger.studies.registration import Registration, plan_proof, registration_of
from ledger.studies.report import StudyReport, report_of
from ledger.studies.report_text import report_text
from ledger.studies.reviewers import Reviews
from ledger.studies.status import TrialRow, trial_row
from ledger.studies.trials.outcomes import Trials
from ledger.tables import json_lines, json_text, parse_json, read_bytes, read_text, write_csv, write_json

_INDEX, _PROOFS = "study.json", "proofs"
# Each list of the evidence, with its file and its records' type.
_LISTS: dict[str, tuple[str, Any]] = {
    "versions": ("amendments.jsonl", Stored[Study]),
    "manifests": ("manifests.jsonl", Stored[Manifest]),
    "results": ("results.jsonl", Stored[TrialResult]),
    "ratings": ("ratings.jsonl", Stored[Rating]),
    "reviews": ("reviews.jsonl", Stored[Review]),
}


class _Index(Struct, frozen=True):
    study: str
    run: int | None
    lost_texts: list[str]
    dates_passed: list[str]
    signed_in: SignedIn = SignedIn()
    to_preserve: dict[str, list[str]] = {}


def _lists(*, is_evaluation: bool) -> dict[str, tuple[str, Any]]:
    return {name: _LISTS[name] for name in ("versions", "reviews")} if is_evaluation else _LISTS


def write_folder(view: View, out: Path, study: str | None, run: int | None, *, texts: bool) -> list[str]:
    """Write a study's evidence and report into a new folder, and give notes for the user."""
    evidence = gather(view, study, check_texts=True)
    # Whoever has the folder has the raw results.
    evidence.published_until = END_OF_TIME
    if not texts:
        evidence.arrivals = evidence.arrivals.with_others_unnamed()
    report = report_of(evidence, run)
    out.mkdir(parents=True)
    for name, (file_name, _) in _lists(is_evaluation=evidence.is_evaluation).items():
        (out / file_name).write_bytes("".join(f"{json_text(each)}\n" for each in getattr(evidence, name)).encode())
    if evidence.is_evaluation:
        write_arrivals(out, evidence.arrivals, evidence.shelf)
        evidence.lost_texts = [digest for digest, content in evidence.shelf.asked.items() if content is None]
    for proof in evidence.proofs:
        (out / _PROOFS).mkdir(exist_ok=True)
        (out / _PROOFS / f"{proof.position}-of-{proof.checkpoint.size}.tlog-proof").write_bytes(str(proof).encode())
    index = _Index(report.study, report.run, evidence.lost_texts, evidence.dates_passed, evidence.signed_in)
    index = msgspec.structs.replace(index, to_preserve=evidence.to_preserve)
    for file_name, text in {_INDEX: _json(index), **_derived_files(evidence, report)}.items():
        (out / file_name).write_bytes(text.encode())
    if texts:
        return _write_texts(view, evidence, out)
    if evidence.shelf.asked:
        return ["Items have their ids and scores, and only digests of their answers and choices. --texts adds those."]
    return ["Prompts, originals and attempts appear only as digests. --texts adds them."] if evidence.results else []


def _write_texts(view: View, evidence: StudyEvidence, out: Path) -> list[str]:
    (out / TEXTS).mkdir()
    digests = [*evidence.shelf.asked, *(each.record.prompts for each in evidence.manifests)]
    for stored in evidence.results:
        digests += [stored.record.text, *(attempt.text for attempt in stored.record.attempts)]
    erased = 0
    for digest in set(filter(None, digests)):
        if (content := read_artifact(view, digest)) is None:
            erased += 1
        else:
            (out / TEXTS / digest).write_bytes(content)
    return [f"Left out {counted(erased, 'erased text')}."] if erased else []


def _derived_files(evidence: StudyEvidence, report: StudyReport) -> dict[str, str]:
    """The files that follow from the evidence, by name."""
    figures = {name: value for name, value in msgspec.structs.asdict(report).items() if name != "receipt"}
    own = _evaluation_files(report) if evidence.is_evaluation else _trial_files(evidence, report.run)
    reports = {"report.json": _json(figures), "report.md": report_text(report, markdown=True)}
    return {"plan.json": _json(evidence.current.record.plan), **own, **reports}


def _evaluation_files(report: StudyReport) -> dict[str, str]:
    return {
        "tests.csv": _csv(Test.__struct_fields__, report.cells),
        "runs.csv": _csv(RunRow.__struct_fields__, report.runs),
    }


def _trial_files(evidence: StudyEvidence, run: int | None) -> dict[str, str]:
    trials, manifest = Trials.of(evidence, run), evidence.manifest(run)
    rows = (flat_row(trial_row(trials, each)) for each in trials.all.values())
    return {
        "protocol.json": _json(evidence.current.record.protocol),
        "manifest.json": _json(manifest.record if manifest else None),
        "trials.csv": _csv(TrialRow.__struct_fields__, rows),
    }


def _csv(columns: Sequence[str], rows: Iterable[Row]) -> str:
    write_csv(table := io.StringIO(), columns, rows)
    return table.getvalue()


def _json(document: object) -> str:
    write_json(out := io.StringIO(), document)
    return out.getvalue()


def _read_folder(folder: Path) -> tuple[StudyEvidence, int | None]:
    with located(_INDEX):
        index = converted(parse_json(read_text(folder / _INDEX)), _Index)
    lists: dict[str, Any] = {}
    for name, (file_name, shape) in _lists(is_evaluation=(folder / CONTEXT).exists()).items():
        lists[name] = []
        with located(file_name):
            for number, line in json_lines(read_text(folder / file_name).split("\n")):
                with located(f"line {number}"):
                    lists[name].append(converted(line, shape))
    evidence = StudyEvidence(**lists, lost_texts=index.lost_texts, dates_passed=index.dates_passed)
    evidence.signed_in = index.signed_in
    evidence.to_preserve, evidence.published_until = index.to_preserve, END_OF_TIME
    with located(_LISTS["versions"][0]):
        if all(version.void for version in evidence.versions):
            raise Refused("it holds no protocol")
        for version in evidence.versions:
            version.record.rules().check()
    if evidence.is_evaluation:
        evidence.arrivals, evidence.shelf = read_arrivals(folder, index.lost_texts)
    for path in sorted((folder / _PROOFS).glob("*.tlog-proof")):
        with located(f"{_PROOFS}/{path.name}"):
            evidence.proofs.append(plan_proof(read_text(path), evidence.versions))
    return evidence, index.run


def folder_registration(folder: Path, tsa_cert: Certificates) -> Registration:
    """When an export's plan was registered, and whether that is shown to precede its results."""
    return registration_of(_read_folder(folder)[0], tsa_cert)


def folder_problems(folder: Path) -> Iterator[tuple[str, str]]:
    """The place and the cause of each thing in a study's folder that does not follow from its raw results."""
    try:
        evidence, run = _read_folder(folder)
        if gap := evidence.runs_left_out():
            yield _LISTS["manifests"][0], gap
        for review in Reviews(evidence).all:
            if review.by.problem:
                yield f"{_LISTS['reviews'][0]}, review {review.record.id}", f"wrongly signed: {review.by.problem}"
        for name, expected in _derived_files(evidence, report_of(evidence, run)).items():
            pairs = zip_longest(read_text(folder / name).splitlines(), expected.splitlines(), fillvalue="")
            for number, (found, recomputed) in enumerate(pairs, 1):
                if found != recomputed:
                    cause = f"it has {found.strip()[:200]!r}, where the raw results give {recomputed.strip()[:200]!r}"
                    yield f"{name}, line {number}", cause
                    break
    except (Refused, Unavailable) as error:
        yield str(folder), str(error)
    for path in sorted((folder / TEXTS).glob("[!.]*")):
        if digest_of(read_bytes(path)) != path.name:
            yield f"{TEXTS}/{path.name}", "it does not match its digest"


def recompute_report(
    folder: str | os.PathLike[str], *, run: int | None = None, tsa_cert: Certificates = None
) -> StudyReport:
    """The report, worked out afresh from an export's raw results, with no ledger."""
    with located(str(folder)):
        evidence, exported_run = _read_folder(Path(folder))
    return report_of(evidence, run or exported_run, tsa_cert)
