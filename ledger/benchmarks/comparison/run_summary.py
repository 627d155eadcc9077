"""A comparison of two runs laid out for people: as a short table, and as Markdown for a pull request."""

import re
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter

from ledger.benchmarks.cells import grouped
from ledger.benchmarks.comparison.paired_tests import PairedTest
from ledger.benchmarks.result import metric_label
from ledger.core import Answer
from ledger.projections import Row
from ledger.tables import Bold, markdown_table, markdown_text

_QUIET = "no clear difference"
# A pull request makes links and notifications of @name and #12, even when escaped. A space of no width stops that.
_MENTION = re.compile(r"(?<!\w)@(?=\w)|#(?=\d)")
_IF_THEY_VARY = {
    "label": "model",
    "label_ref": "model_ref",
    "shots": "shots",
    "setup_label": "setup",
    "protocol": "protocol",
    "kind": "kind",
}


def summary_table(tests: Sequence[PairedTest], among: Sequence[PairedTest] = ()) -> tuple[list[str], list[Row]]:
    """The columns and rows that say what was found. Those that stop the gate come first, and then the findings.

    `among` is the whole comparison, if these are a part of it.
    """
    among = among or tests
    by_question = grouped(among, lambda test: (test.task, test.metric, test.filter)).values()
    varying = [name for name in _IF_THEY_VARY if any(len(set(map(attrgetter(name), own))) > 1 for own in by_question)]
    # Two runs are named in a note, with their models.
    if len({(test.run, test.run_ref) for test in among}) != 1 or among[0].run == among[0].run_ref:
        varying = list(dict.fromkeys(("label", "label_ref", *varying)))
    rows = [
        {"task": test.task, "metric": metric_label(test.metric, test.filter)}
        | {_IF_THEY_VARY[name]: getattr(test, name) for name in varying}
        | _figures(test)
        for test in sorted(tests, key=lambda test: (not test.gate_cause, test.finding == _QUIET))
    ]
    return [name for name in (rows[0] if rows else ()) if any(row[name] is not None for row in rows)], rows


def _figures(test: PairedTest) -> Row:
    return {
        "reference": _short(test.value_ref),
        "value": _short(test.value),
        "delta": _short(test.delta),
        "interval": None if test.lower is None else f"[{_short(test.lower):g}, {_short(test.upper):g}]",
        "n": test.n,
        "p_holm": _short(test.p_holm, 2),
        "finding": _finding(test),
        "gate": test.gate_cause and Bold(f"fails: {test.gate_cause}"),
        "verdict": None if test.verdict == "withheld" else test.verdict,
        "flags": test.flags,
    }


def _short(number: float | None, digits: int = 4) -> float | None:
    return None if number is None else float(f"{number:.{digits}g}")


def _finding(test: PairedTest) -> str:
    if test.finding in ("higher", "lower"):
        return f"{test.finding} (direction unknown)"
    if test.finding != _QUIET:
        return test.finding
    shown = "too few items to show any" if test.detectable is None else f"could show ±{_short(test.detectable, 2):g}"
    return f"{_QUIET} ({shown})"


def markdown_summary(answer: Answer[PairedTest]) -> str:
    """The outcome, the rows that need a look, and then the others, folded away."""
    gate = answer[0].gate if answer else None
    counts = Counter(test.finding for test in answer)
    notable = [test for test in answer if test.gate_cause or test.finding != _QUIET]
    quiet = [test for test in answer if not test.gate_cause and test.finding == _QUIET]
    blocks = [f"### Regression gate: {gate}" if gate else "### Comparison"]
    blocks.append(", ".join(f"{count:,} {finding}" for finding, count in counts.most_common()) or "No rows")
    blocks += [markdown_table(*summary_table(notable, answer))] if notable else []
    if quiet:
        folded = markdown_table(*summary_table(quiet, answer))
        blocks += [f"<details><summary>{len(quiet):,} with {_QUIET}</summary>", folded, "</details>"]
    notes = [*answer.notes, f"Receipt: {answer.receipt}"]
    blocks.append("\n".join(f"- {markdown_text(note)}" for note in notes))
    return _MENTION.sub(r"\g<0>&#8203;", "\n\n".join(block.strip() for block in blocks) + "\n")
