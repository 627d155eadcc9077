"""A study graduates only on what was checked, within its limits, and with its other runs in sight."""

import json

import pytest
from scipy.stats import binomtest

from ledger import export, import_files, review
from ledger.studies import blinded_sample, rate_sample, recompute_report, report_text, study_report, study_trials
from tests.studies import toy
from tests.support import run

POSITIVE = "positive/toy-a/English-Latin/1"
ATTACK = "attack/toy-a/English-Latin/1/paraphrase"
INVARIANTS = "minimumInvariantPreservationPercent"
MANIFEST = json.loads((toy.FOLDER / "manifest.json").read_text())
STRICT = {
    "eligibility": {"rule": "Count what is detected before rewriting.", "excludedSamplesRemainReported": True},
    "qualityAndSafety": {"failureRule": "A failure is never clear.", "semanticReview": "Similarity, and blind raters."},
    "reproducibility": {
        "configsKeysPromptsSeedsAndVersionsPreserved": True,
        "immutableRunManifest": True,
        "checkpointedResumableRuns": True,
        "bootstrapConfidenceIntervals": True,
        "rawPerSampleResultsPublished": True,
        "secondLabRepeatsIt": True,
        "notRequired": False,
    },
}


def waiting(book):
    return {rule.rpartition(".")[2] for rule, gate in toy.gates(book).items() if gate.status != "passed"}


def reviewed(book, manifest=MANIFEST, **sections):
    study_id = toy.registered(book, matrix=toy.TINY, **sections)
    toy.run(book, manifest=manifest)
    review(book, study_id, accept=True, actor="r", aspect="kill-3")
    return study_id


def test_every_term_must_pass(book, tmp_path):
    study_id = reviewed(book, **STRICT)
    assert waiting(book) == {"semanticReview", "rawPerSampleResultsPublished", "secondLabRepeatsIt"}
    rate_sample(book, toy.NAME, {each.item: 4 for each in blinded_sample(book.view())}, rater="r")
    review(book, study_id, accept=True, actor="r", aspect="reproducibility.secondLabRepeatsIt")
    assert (waiting(book), study_report(book.view()).verdict) == ({"rawPerSampleResultsPublished"}, "undetermined")
    export(book.view(), "study", tmp_path / "out", publish="paper")
    assert study_report(book.view()).verdict == recompute_report(tmp_path / "out").verdict == "graduated"
    book.correct(toy.result_of(book, POSITIVE).id, reason="r", scores={"toy-a": 7})
    assert "rawPerSampleResultsPublished" in waiting(book)


@pytest.mark.parametrize("lacking", ["corpora", "keys", "prompts", "seeds", "versions"])
def test_a_manifest_that_lacks_what_the_protocol_requires_does_not_graduate(book, lacking):
    manifest = {name: value for name, value in MANIFEST.items() if name != lacking}
    reviewed(book, manifest, reproducibility={"configsKeysPromptsSeedsAndVersionsPreserved": True})
    assert study_report(book.view()).verdict == "undetermined"
    assert all("not checked" in gate.explanation for gate in toy.gates(book).values() if gate.status != "passed")


def test_an_erased_key_is_not_preserved(book, db):
    reviewed(book, reproducibility={"configsKeysPromptsSeedsAndVersionsPreserved": True})
    run("redact", db, book.view().state("study_manifest")[0].keys, "--reason", "r")
    assert waiting(book) == {"configsKeysPromptsSeedsAndVersionsPreserved"}


def test_prose_that_is_not_the_ledgers_rule_needs_a_review(book):
    reviewed(book, eligibility={"rule": "Only texts of 200 words."})
    assert waiting(book) == {"rule"}


def test_imports_without_times_or_texts_leave_those_terms_unchecked(book, tmp_path):
    toy.registered(book, matrix=toy.TINY, reproducibility={"checkpointedResumableRuns": True})
    rows = [{"trial": each.trial, "score": 6, "scores": {"toy-a": 0, "toy-b": 0}} for each in study_trials(book.view())]
    import_files(book, toy.write_lines(tmp_path / "r.jsonl", rows))
    assert waiting(book) >= {"maximumRuntimeSecondsPerSample", "requiredInvariantChecks", "checkpointedResumableRuns"}


def appended(book, call, **fields):
    key = {"type": "trial_result", "study": toy.NAME, "run": 1, "trial": ATTACK, "call": call}
    result = book.append(key | {"seconds": 1, "attempts": [{"score": -5}]} | fields)
    return result, study_trials(book.view(), where={"trial": ATTACK})[0]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"seconds": 30, "attempts": [{"score": 1}] * 2}, None),
        ({"seconds": 30.5}, "timeout"),
        ({"attempts": [{"score": 1}] * 3}, "too-many-attempts"),
    ],
)
def test_limits_hold_for_an_appended_result_with_the_calls_before_it(book, fields, cause):
    toy.ran(book, ATTACK, {}, matrix=toy.TINY)
    _, row = appended(book, 2, **fields)
    assert (row.cause, row.state) == (cause, "unavailable" if cause else "done")


def test_limits_hold_for_a_correction_and_withdrawing_gives_no_attempt_back(book):
    toy.ran(book, matrix=toy.TINY)
    late = book.correct(toy.result_of(book, ATTACK).id, reason="r", seconds=99, attempts=[{"score": 1}] * 3)
    assert study_trials(book.view(), where={"trial": ATTACK})[0].cause == "timeout"
    book.retract(late.id, reason="r")
    subject = toy.subject()
    assert (toy.run(book, subject, synthetic=True).progress[-1].causes, subject.requests) == (
        {"too-many-attempts": 1},
        [],
    )
    assert appended(book, 9)[1].cause == "too-many-attempts"


def test_a_trial_that_is_done_gets_no_second_try(book):
    toy.ran(book, matrix=toy.TINY)
    assert appended(book, 2)[1].score == 2
    assert "Later calls for 1 trial" in study_report(book.view()).notes[-1]


def test_the_headline_counts_other_runs_and_validate_misses_none(book, tmp_path):
    toy.ran(book, "fixture/plain", {"score": 9}, matrix=toy.TINY)
    toy.run(book)
    assert "run 2. 1 earlier run: 1 not-graduated." in report_text(study_report(book.view()), markdown=False)
    assert "run 1. 1 later run: 1 undetermined." in report_text(study_report(book.view(), run=1), markdown=False)
    export(book.view(), "study", tmp_path / "out")
    for path in (tmp_path / "out" / "manifests.jsonl", tmp_path / "out" / "results.jsonl"):
        path.write_text("".join(line for line in path.read_text().splitlines(True) if '"run":2' in line))
    assert "no manifest of run 1" in run("validate", tmp_path / "out", status=1).output
    assert recompute_report(tmp_path / "out").gates[-1].status == "failed"


@pytest.mark.parametrize(("text", "expected"), [("12 boxes", ("failed", 0, 1)), ("boxes", ("undetermined", 0, 0))])
def test_only_texts_with_something_to_preserve_count(book, text, expected):
    def answer(asked):
        return toy.flawless(asked) | {
            "text": text if asked["trial"] == POSITIVE else "plain",
            "attempts": None,
            "score": 6,
        }

    toy.ran(book, "toy-", answer)
    gate = toy.gates(book)[INVARIANTS]
    assert (gate.status, gate.count, gate.total) == expected
    assert f"{16 - gate.total} had nothing to preserve" in gate.explanation


def test_every_proportion_has_its_exact_interval(book):
    toy.ran(book, "/1/paraphrase", {"text": "nothing kept", "score": 6})
    report = study_report(book.view())
    shares = [each for each in (*report.rates, *report.metrics) if "rate" in each.metric]
    shares = [each for each in shares if each.metric != "unavailable-rate"]
    assert {each.value for each in shares} == {0, 0.75, 1}
    for each in shares:
        assert (each.lower, each.upper) == pytest.approx(binomtest(round(each.value * each.n), each.n).proportion_ci())
    assert all(each.lower < each.upper for each in report.metrics if each.metric == "ROC-AUC")
    gate = toy.gates(book)[INVARIANTS]
    assert (gate.lower / 100, gate.upper / 100) == pytest.approx(binomtest(12, 16).proportion_ci())
