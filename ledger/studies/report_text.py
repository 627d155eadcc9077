"""A report as text for a terminal, or as Markdown."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ledger.core import flat_row
from ledger.errors import counted, listing
from ledger.projections import Row
from ledger.studies.evidence import revision_notes
from ledger.studies.gates import Gate
from ledger.studies.report import Change, StudyReport
from ledger.tables import markdown_table, markdown_text, printable, readable, write_table

_Section = tuple[str, list[str], Sequence[Any]]
_SYNTHETIC = "These results are synthetic. They say nothing about any real system."


def report_text(report: StudyReport, *, markdown: bool, part: str | None = None) -> str:
    """A report for a terminal, or as Markdown. With `part`, one of its tables as Markdown."""
    if part:
        table = [markdown_table(*_table(items))] if (items := getattr(report, part)) else []
        return "\n".join([*table, *(f"{markdown_text(sentence)}\n" for sentence in framing(report))])
    return _as_markdown(report) if markdown else _as_text(report)


def _as_text(report: StudyReport) -> str:
    out = io.StringIO()
    for title, sentences, items in _sections(report):
        out.write(f"{printable(title)}\n")
        out.writelines(f"  {printable(sentence)}\n" for sentence in sentences)
        if items:
            write_table(out, *_table(items))
        out.write("\n")
    return out.getvalue()[:-1]


def _as_markdown(report: StudyReport) -> str:
    blocks = []
    for at, (title, sentences, items) in enumerate(_sections(report)):
        blocks.append(f"{'##' if at else '#'} {markdown_text(title)}\n")
        blocks += [f"{markdown_text(sentence)}\n" for sentence in sentences]
        if items:
            blocks.append(markdown_table(*_table(items)))
    return "\n".join(blocks)


def framing(report: StudyReport, *, status: bool = True) -> list[str]:
    """The sentences that must go with any table of a report, such as its claims boundary."""
    late = sum(amendment.after_first_result for amendment in report.amendments)
    sentences = [
        f"Status: {report.status}. Verdict: {report.verdict}." if status else None,
        _other_runs(report),
        _SYNTHETIC if report.synthetic else None,
        f"Amendments: {len(report.amendments)}, of which {late} after the first result.",
        *_cautions(report),
        report.claims_boundary,
        report.naming_rule,
    ]
    return list(filter(None, sentences))


def _cautions(report: StudyReport) -> list[str | None]:
    """What qualifies the verdict, in a whole report and under a single table alike."""
    return [
        _before_amendments(report),
        *_revisions(report),
        *report.registration.sentences(),
        _unpinned(report),
        *report.review_notes,
        *(report.notes if report.kind == "evaluation" else ()),
    ]


def _other_runs(report: StudyReport) -> str | None:
    """A verdict means less if it took several tries."""
    if report.kind != "trials":
        return None
    sentences = []
    earlier = [row for row in report.runs if report.run is None or row["run"] < report.run]
    later = [row for row in report.runs if report.run is not None and row["run"] > report.run]
    for word, rows in (("earlier", earlier), ("later", later)):
        verdicts = Counter("void" if row["void"] else row["verdict"] for row in rows)
        if rows:
            tallied = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items())
            sentences.append(f"{counted(len(rows), f'{word} run')}: {tallied}.")
    return " ".join(sentences) or None


def _unpinned(report: StudyReport) -> str | None:
    return f"The subject's code is not all pinned: {listing(report.unpinned, 5, '; ')}." if report.unpinned else None


def _before_amendments(report: StudyReport) -> str | None:
    verdict = report.verdict_before_amendments
    return verdict and f"It was amended after its first result. As it stood then, the verdict is: {verdict}."


def _revisions(report: StudyReport) -> list[str]:
    verdict = report.verdict_before_revisions
    before = [f"On the results as first recorded, the verdict is: {verdict}."] if verdict else []
    return [*revision_notes(len(report.revised_results)), *before]


def _amendment(change: Change) -> str:
    when = "AFTER the first result" if change.after_first_result else "before any result"
    what = ", ".join(filter(None, (change.id, change.operation, change.code)))
    return f"{what}, {when}, by {change.actor} at {change.recorded_at}: {change.reason}. {change.changed}"


def _gate_row(gate: Gate) -> Row:
    interval = "" if gate.lower is None else f"; interval {gate.lower:.3g}% to {gate.upper:.3g}%"
    return {"kind": gate.kind, "rule": gate.rule, "status": gate.status, "explanation": gate.explanation + interval}


def _table(items: Sequence[Any]) -> tuple[list[str], list[Row]]:
    rows = [{name: _cell(value) for name, value in flat_row(item).items()} for item in items]
    return list(rows[0]), rows


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return float(f"{value:.4g}")
    if isinstance(value, dict):
        return ", ".join(f"{name} {count}" for name, count in value.items())
    return " to ".join(readable(_cell(end)) for end in value) if isinstance(value, list | tuple) else value


def _sections(report: StudyReport) -> Iterator[_Section]:
    claim = f"The protocol claims to date from {report.claimed_created_at}." if report.claimed_created_at else ""
    which = f"This is run {report.run}." if report.run else None
    opening = [
        _SYNTHETIC if report.synthetic else None,
        " ".join(filter(None, (f"Status: {report.status}. Verdict: {report.verdict}.", which, _other_runs(report)))),
        *_cautions(report),
        *(report.notes if report.kind == "trials" and not report.cells else ()),
        claim,
        report.objective,
    ]
    yield report.study, list(filter(None, opening)), ()
    if report.kind == "trials":
        yield "Claims boundary", [report.claims_boundary or "The protocol states none."], ()
        yield "Naming rule", [report.naming_rule or "The protocol states none."], ()
    yield "Trials" if report.kind == "trials" else "Planned results", [], report.progress
    yield "Gates", [], list(map(_gate_row, report.gates))
    if prediction := report.prediction:
        brier = "" if prediction.brier_score is None else f" Brier score: {prediction.brier_score:g}."
        stated = f"Stated at {prediction.confidence_percent:g}% confidence, for review on {prediction.review_date}."
        status = f"Status: {prediction.status}: {prediction.explanation}.{brier}"
        yield "Prediction", [prediction.statement, stated, status], ()
    # As sentences, since one long change would stretch a whole table.
    yield "Amendments", list(map(_amendment, report.amendments)) or ["None."], ()
    optional: dict[str, Sequence[Any]] = {
        "By scheme and language" if report.kind == "trials" else "Tests": report.cells,
        "Intervals of those rates": report.rates,
        "Primary metrics": report.metrics,
        "Blinded review": [report.blinded_review] if report.blinded_review else [],
        "Reviews": report.reviews,
        "Runs": report.runs,
        "Revised results": report.revised_results,
        "Excluded samples": report.excluded,
    }
    for title, items in optional.items():
        notes = report.notes if title == "Primary metrics" and report.cells and report.kind == "trials" else []
        if items or notes:
            yield title, notes, _without_empty_columns(items) if report.kind == "evaluation" else items


def _without_empty_columns(items: Sequence[Any]) -> list[Row]:
    rows = list(map(flat_row, items))
    filled = {name for row in rows for name, value in row.items() if value is not None}
    return [{name: value for name, value in row.items() if name in filled} for row in rows]
