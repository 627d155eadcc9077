"""The example protocol in full, against a simulated subject whose true rates are known. Every result is synthetic."""

import json
import runpy
import signal
import subprocess
import sys
from collections import Counter

import pytest
from sklearn.metrics import roc_auc_score

from ledger import Ledger
from ledger.studies import register_study, study_report, study_trials
from ledger.studies.running.manifest import Setup
from ledger.studies.running.subjects import CommandSubject
from tests.studies import toy
from tests.support import SHARED, needs_shared, run, run_rows

pytestmark = needs_shared
EXAMPLE = SHARED / "specs" / "preregistered-protocol-example.json"
SIMULATED = runpy.run_path(toy.FOLDER / "subject.py")
RATES = SIMULATED["RATES"]
# Starting Python 1,650 times would take a minute, so the answers are drawn beforehand and a shell hands them over.
RELAY = """
read -r request || exit
trial=${request#*'"trial":"'}; trial=${trial%%'"'*}
echo "$trial" >> "$1/calls"
read -r answer < "$1/$trial.json"
case $answer in
  hang) exec sleep 60 ;;
  crash) exit 1 ;;
  kill) [ -e "$1/killed" ] || { : > "$1/killed"; kill -9 $PPID; } ;;
esac
printf '%s\\n' "$answer"
"""
FAULTS = {"hang": "timeout", "crash": "crash", "kill": "malformed", "<html>": "malformed", '{"text": "t"}': "partial"}


def draw_answers(design, folder):
    answers, faults = {}, {}
    for at, trial in enumerate(design.trials.values()):
        original = answers.get(trial.original, {})
        request = {name: getattr(trial, name) for name in ("kind", "language", "sample", "attack")}
        request |= {"seed": Setup().seed(trial), "configuration": None, "schemes": design.matrix.schemes}
        text = design.fixtures[trial.id].text if trial.kind == "fixture" else original.get("text")
        answers[trial.id] = SIMULATED["answer"](request | {"original": text, "original_score": original.get("score")})
        if trial.kind == "attack" and (at in (901, 1102, 1302) or at % 67 == 0):
            faults[trial.id] = {901: "kill", 1102: "hang", 1302: "hang"}.get(at) or ("crash", *list(FAULTS)[3:])[at % 3]
        path = folder / f"{trial.id}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(faults.get(trial.id, json.dumps(answers[trial.id])) + "\n")
    return faults


def hurry_hung_calls(monkeypatch, faults):
    """Only they get less than the protocol's 30 s, so that a slow machine times no other call out."""
    hung, call = {name for name, how in faults.items() if how == "hang"}, CommandSubject.call

    def hurried(subject, request, limit):
        assert limit == 30
        return call(subject, request, 0.2 if json.loads(request)["trial"] in hung else limit)

    monkeypatch.setattr(CommandSubject, "call", hurried)
    return hung


def test_it_registers_as_it_is(db):
    assert "300 positive, 150 negative, 1,200 attack" in run("study", "register", db, EXAMPLE).stderr
    report = json.loads(run("study", "report", db, "proxy-benchmark-protocol-v1", "--format", "json").stdout)
    assert (report["status"], report["metrics"], report["cells"]) == ("preregistered-not-yet-run", [], [])
    assert (report["prediction"]["status"], report["prediction"]["brier_score"]) == ("late", None)
    assert "no analysis plan" in run("study", "run", db, report["study"], "--", "true", status=3).stderr


def test_it_runs_in_full_through_faults_and_a_kill(db, tmp_path, monkeypatch):
    protocol = json.loads(EXAMPLE.read_text())
    schemes = protocol["matrix"]["schemes"]
    fixtures = [{"id": "f", "scheme": schemes[0], "text": "marked", "expected": "detected"}]
    plan = {"thresholds": dict.fromkeys(schemes, 4), "falsePositiveBoundaryPercent": 6, "fixtures": fixtures}
    with Ledger(db) as book:
        study = register_study(book, EXAMPLE, plan=plan).id
        faults = draw_answers(book.view().state("study")[0].design(), tmp_path)
    (tmp_path / "relay.sh").write_text(RELAY)
    command = ["study", "run", db, study, "--jobs", "4", "--synthetic", "--", "sh", tmp_path / "relay.sh", tmp_path]

    assert subprocess.run([sys.executable, "-m", "ledger", *command], check=False).returncode == -signal.SIGKILL
    held = {row["trial"] for row in run_rows("study", "trials", db) if row["state"] != "missing"}
    assert 897 <= len(held) < 1651
    hung = hurry_hung_calls(monkeypatch, faults)
    assert "Resumed run 1" in run(*command).stderr
    calls = Counter((tmp_path / "calls").read_text().splitlines())
    assert len(calls.keys() | hung) == 1651 and calls.total() <= 1651 + 4 and all(calls[trial] == 1 for trial in held)

    with Ledger(db) as book:
        assert len(book.view().state("trial_result")) == 1651
        trials, report = study_trials(book.view()), study_report(book.view())
    assert {row.trial: row.cause for row in trials if row.cause} == {name: FAULTS[how] for name, how in faults.items()}
    assert (report.status, report.synthetic) == ("complete", True)
    assert [list(cell)[2:] for cell in report.cells] == [protocol["eligibility"]["requiredPerLanguageFields"]] * 10
    assert list(dict.fromkeys(figure.metric for figure in report.metrics)) == protocol["primaryMetrics"]
    assert all("too few to resolve 1% FPR" in note for note in report.notes[:3])
    assert [gate.status for gate in report.gates if gate.kind != "check"] == [*["passed"] * 6, "undetermined", "passed"]
    check_rates(report, trials, schemes)
    run("export", db, "study", tmp_path / "out")
    run("validate", tmp_path / "out")


def check_rates(report, trials, schemes):
    figures = {(each.metric[:4], each.scheme, each.attack): each for each in report.metrics}
    for scheme in schemes:
        cleared = figures["post", scheme, "all-rewrites"]
        assert cleared.lower < RATES["cleared"] < cleared.upper < cleared.lower + 0.15
        assert figures["post", scheme, "no-change-control"].value == 0
        assert figures["qual", scheme, "all-rewrites"].value == pytest.approx(0.9, abs=0.015)
        positives = [row.score for row in trials if (row.kind, row.scheme) == ("positive", scheme)]
        negatives = [row.scores[scheme] for row in trials if row.kind == "negative"]
        expected = roc_auc_score([1] * 150 + [0] * 150, positives + negatives)
        assert figures["ROC-", scheme, "before-any-attack"].value == pytest.approx(expected)

    def mean(field):
        return sum(cell[field] for cell in report.cells) / 10

    assert mean("pre-removal-detection-rate") == pytest.approx(RATES["detected"], abs=0.04)
    assert mean("negative-control-false-positive-rate") == pytest.approx(RATES["false_positive"], abs=0.016)
    assert len(report.excluded) == round(300 * mean("exclusion-rate"))
    assert report.gates[2].value == pytest.approx(100 * RATES["preserved"], abs=1.5)
    assert report.gates[3].value == pytest.approx(100 * (1 - (1 - RATES["lowered"]) ** 2), abs=2.5)
