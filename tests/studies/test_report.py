import json

import pytest

from ledger.studies import register_study, roc_curves, run_study, study_report
from tests.studies import toy
from tests.support import read_csv, run, run_rows

CLEAR_RATE = "post-rewrite-clear-rate-among-eligible-samples"


def figure(report, metric, attack=None, scheme="toy-a"):
    return next(each for each in report.metrics if (each.metric, each.scheme, each.attack) == (metric, scheme, attack))


def test_with_no_results_no_figure_is_given_but_the_boundary_is(book, db):
    toy.registered(book)
    report = study_report(book.view())
    assert (report.status, report.cells, report.metrics) == ("preregistered-not-yet-run", [], [])
    assert {(gate.status, gate.value) for gate in report.gates} == {("undetermined", None)}
    for format in ("table", "json", "markdown", "csv", "jsonl"):
        printed = run("study", "report", db, toy.NAME, "--format", format).output
        assert all(words in printed for words in (report.status, report.claims_boundary, report.naming_rule))


def test_each_field_of_a_cell(book, db):
    answers = {
        "positive/toy-a/English-Latin/1": {"text": "missed", "score": 3.9},
        "positive/toy-a/English-Latin/2": {"text": "just detected", "score": 4},
        "attack/toy-a/English-Latin/2/paraphrase": {"text": "still detected", "score": 4},
        "attack/toy-a/English-Latin/3/paraphrase": {},
        "negative/English-Latin/1": {"scores": {"toy-a": 5, "toy-b": 0}},
    }
    toy.ran(book, "", lambda asked: answers.get(asked["trial"], toy.flawless(asked)))
    assert run_rows("study", "report", db, "--where", "scheme=toy-a", "--where", "language=English-Latin") == [
        {
            "scheme": "toy-a",
            "language": "English-Latin",
            "generated-count": 4,
            "eligible-count": 3,
            "pre-removal-detection-rate": 0.75,
            "exclusion-rate": 0.25,
            "post-removal-clear-rate": 0.5,
            "unavailable-rate": 1 / 12,
            "negative-control-false-positive-rate": 0.25,
            "confidence-interval": pytest.approx([1 - 0.975**0.5, 0.975**0.5]),
        }
    ]
    report = study_report(book.view())
    assert [(each.trial, each.score) for each in report.excluded] == [("positive/toy-a/English-Latin/1", 3.9)]
    assert figure(report, "score-delta", "paraphrase").value == pytest.approx(-20 / 6)
    assert figure(report, "quality-at-detection-collapse", "paraphrase").n == 5
    assert figure(report, "TPR-at-1-percent-FPR", "before-any-attack").value is None
    assert "too few to resolve 1% FPR" in report.notes[0]
    curve = [each for each in roc_curves(book.view()) if (each.scheme, each.attack) == ("toy-a", "before-any-attack")]
    assert [(each.fpr, each.tpr) for each in curve] == [
        (0, 0),
        (0, 0.75),
        (1 / 8, 0.75),
        (1 / 8, 7 / 8),
        (1 / 8, 1),
        (1, 1),
    ]


def test_an_interval_counts_whole_samples(book):
    """Three attacks that always agree hold no more information than one."""
    matrix = {"attacks": ["a", "b", "c"], "plannedAttackedEvaluations": 48}
    toy.ran(book, "attack", lambda asked: {"text": "t", "score": 6 * (asked["sample"] % 2)}, matrix=matrix)
    report = study_report(book.view())
    one, pooled = figure(report, CLEAR_RATE, "a"), figure(report, CLEAR_RATE, "all-rewrites")
    assert (pooled.n, pooled.lower, pooled.upper) == (3 * one.n, one.lower, one.upper)
    assert one.lower < one.value == 0.5 < one.upper


@pytest.mark.parametrize(("candidate", "score"), [("best", 1), ("last", 5)])
def test_the_plan_says_which_attempt_counts(book, candidate, score):
    attempts = [{"text": "t", "score": each} for each in (3, 1, 5)]
    toy.ran(book, "paraphrase", {"attempts": attempts}, {"candidate": candidate}, matrix=toy.TINY)
    assert figure(study_report(book.view()), "score-delta", "paraphrase").value == score - 6


def test_a_detector_whose_low_scores_detect(book):
    def negated(request):
        return json.loads(json.dumps(toy.flawless(request)), parse_int=lambda digits: -int(digits))

    toy.ran(book, "", negated, {"detectedWhen": "at-most", "thresholds": {"toy-a": -4, "toy-b": -4}}, matrix=toy.TINY)
    report = study_report(book.view())
    assert figure(report, "ROC-AUC", "before-any-attack").value == figure(report, CLEAR_RATE, "paraphrase").value == 1
    assert {gate.status for gate in report.gates if gate.kind == "graduation"} == {"passed"}


def test_a_report_as_of_a_moment_knows_nothing_later(book, clock, db):
    toy.registered(book, matrix=toy.TINY)
    clock.set("2026-12-05T00:00:00Z")
    run_study(book, toy.NAME, toy.subject())
    early = json.loads(run("study", "report", db, toy.NAME, "--as-of", "2026-12-04", "--format", "json").stdout)
    assert (early["status"], early["runs"]) == ("preregistered-not-yet-run", [])
    assert study_report(book.view("2026-12-05T00:00:06Z")).progress[-1]["done"] == 5
    assert "no study" in run("study", "report", db, toy.NAME, "--as-of", "2026-11-30", status=3).stderr


def test_users_text_stays_text(book, db, tmp_path):
    toy.ran(book, claimsBoundary="<script>\x1b[2J", matrix=toy.TINY)
    assert "\x1b" not in run("study", "report", db).stdout
    run("study", "report", db, "-o", tmp_path / "r.md")
    assert "\\<script\\>" in (tmp_path / "r.md").read_text()


def test_a_protocol_from_another_field(book, db):
    protocol = {
        "protocolVersion": "prompt-variants",
        "matrix": {
            "promptVariants": ["terse", "step/by/step"],
            "languages": ["fi", "sw", "ja"],
            "questionsPerCell": 5,
            "plannedSamples": 30,
        },
        "eligibility": {"requiredPerLanguageFields": ["answered", "accuracy"]},
        "primaryMetrics": ["accuracy"],
        "graduation": {"minimumAccuracy": 0.75, "maximumUnavailableRatePercent": 5, "note": "prose is let by"},
    }
    plan = {
        "thresholds": {"terse": 1, "step/by/step": 1},
        "metrics": {"accuracy": "detection-rate"},
        "fields": {"answered": "generated-count", "accuracy": "pre-removal-detection-rate"},
        "graduation": {"minimumAccuracy": "detection-rate"},
    }
    register_study(book, protocol, plan=plan)
    run_study(book, "prompt-variants", lambda asked: {"score": int(asked["scheme"] != "terse" or asked["sample"] > 2)})
    report = study_report(book.view())
    assert [(each.scheme, each.value) for each in report.metrics if each.language == "all"] == [
        ("terse", 0.6),
        ("step/by/step", 1),
    ]
    assert (report.verdict, report.gates[0].value, report.gates[0].threshold) == ("graduated", 80, 75)
    first = read_csv(run("study", "report", db, "--format", "csv").stdout)[0]
    assert first == {"scheme": "terse", "language": "fi", "answered": "5", "accuracy": "0.6"}
    assert report.to_polars("metrics").height == 8


def test_a_plan_crosses_more_than_three_factors(book, db):
    matrix = {"models": ["m", "n"], "styles": ["s", "t"], "topics": ["x"], "typos": ["swap"], "n": 2, "top_k": 40}
    factors = {
        "scheme": ["models", "styles"],
        "language": "topics",
        "attack": "typos",
        "positives": "n",
        "ignore": ["top_k"],
    }
    plan = {"factors": factors, "thresholds": dict.fromkeys(["m+s", "m+t", "n+s", "n+t"], 1)}
    register_study(book, {"protocolVersion": "v", "matrix": matrix}, plan=plan)
    assert [row["planned"] for row in run_rows("study", "status", db, "--by", "scheme")] == [4, 4, 4, 4, 16]
