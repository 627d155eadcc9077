"""Signed reviews, and plans that name their reviewers' keys."""

import json
import shutil

import pytest
from msgspec import structs

from ledger import BadUsage, Ledger, Refused, export, import_files, keygen, review, validate
from ledger.records import fields_of
from ledger.store import digest_of
from ledger.studies import recompute_report, register_study, study_report
from tests.benchmarks.support import scored
from tests.studies import toy
from tests.support import real_clock, run


@pytest.fixture
def keys(tmp_path):
    """The private keys' files. The plan names the first two."""
    files = {name: tmp_path / f"{name}.key" for name in ("ada", "bo", "owner")}
    for name, file in files.items():
        keygen(file, name=name)
    return files


def public(file):
    return file.with_suffix(".key.pub").read_text().strip()


def registered(book, keys):
    return toy.registered(book, {"reviewers": [public(keys["ada"]), public(keys["bo"])]}, matrix=toy.TINY)


@pytest.fixture
def study(book, keys):
    study_id = registered(book, keys)
    toy.run(book, synthetic=True)
    return study_id


def judge(book, study, accept, **who):
    return review(book, study, aspect="kill-3", accept=accept, **who)[0]


def status(book):
    return toy.gates(book)[toy.JUDGED].status


def again(book, review_id, **changes):
    """Record a stored review once more, signature and all."""
    record = structs.replace(book.view().find(review_id)[0].record, id=None, **changes)
    return book.put(fields_of(record), reason="again")


def test_only_a_named_key_passes_a_gate(book, study, keys):
    judge(book, study, True, actor="ada")
    judge(book, study, True, actor="ada", key=keys["owner"])
    assert status(book) == "undetermined"
    assert "--key" in toy.gates(book)[toy.JUDGED].explanation
    judge(book, study, True, key=keys["ada"])
    report = study_report(book.view())
    assert report.verdict == "graduated"
    assert [(row.signature, row.standing[:7]) for row in report.reviews] == [
        ("typed", "ignored"),
        ("signed", "ignored"),
        ("signed", "counts"),
    ]
    assert "ada (signed with ada+" in toy.gates(book)[toy.JUDGED].explanation


def test_giving_a_signed_review_again_appends_nothing(book, study, keys):
    first = judge(book, study, True, key=keys["ada"], artifact=b"fine")
    assert judge(book, study, True, key=keys["ada"], artifact=b"fine") == structs.replace(first, new=False)


OWNERS_TRICKS = {
    "retract": lambda book, study, id, keys: book.retract(id, reason="r"),
    "void": lambda book, study, id, keys: book.retract(id, reason="r", void=True),
    "unsign": lambda book, study, id, keys: book.correct(id, reason="r", signature=None, decision="accepted"),
    "type": lambda book, study, id, keys: judge(book, study, True, actor="ada"),
    "other reviewer": lambda book, study, id, keys: judge(book, study, True, key=keys["bo"]),
    "dismiss": lambda book, study, id, keys: judge(
        book, book.amend(study, reason="r", code="c", plan=toy.plan()).id, True, actor="ada"
    ),
}


@pytest.mark.parametrize("trick", OWNERS_TRICKS)
def test_only_its_own_key_lifts_a_rejection(book, study, keys, trick):
    OWNERS_TRICKS[trick](book, study, judge(book, study, False, key=keys["ada"]).id, keys)
    assert study_report(book.view()).verdict == "killed"
    judge(book, study_report(book.view()).id, True, key=keys["ada"])
    assert study_report(book.view()).verdict == "graduated"


def test_a_signed_acceptance_is_of_one_version(book, study, keys):
    judge(book, study, True, key=keys["ada"])
    amended = book.amend(study, reason="r", code="c", **{"plan.falsePositiveBoundaryPercent": 99}).id
    report = study_report(book.view())
    assert (report.verdict, report.verdict_before_amendments) == ("undetermined", "graduated")
    assert f"review {amended} again" in toy.gates(book)[toy.JUDGED].explanation
    judge(book, amended, True, key=keys["ada"])
    assert status(book) == "passed"


def test_a_folder_shows_that_its_trials_are_those_that_were_reviewed(book, study, keys, tmp_path):
    judge(book, study, True, key=keys["ada"])
    export(book.view(), "study", out := tmp_path / "out")
    assert recompute_report(out).verdict == "graduated"
    lines = list(map(json.loads, (out / "results.jsonl").read_text().splitlines()))
    lines[-1]["record"]["seconds"] = 0.123
    (out / "results.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert "other results than these" in str(recompute_report(out).gates)
    assert recompute_report(out).verdict == "undetermined"


def test_a_folder_shows_that_its_items_are_those_that_were_reviewed(book, keys, tmp_path):
    plan = {"name": "claim", "model": "b", "ref": "a", "tasks": ["t"], "metric": "acc", "reviews": ["no tuning"]}
    study = register_study(book, plan).id
    scored(book, "a", 20), scored(book, "b", 21)
    review(book, study, aspect="review-1", accept=True, key=keys["ada"])
    export(book.view(), "study", out := tmp_path / "out")
    assert recompute_report(out).verdict == "not-confirmed"
    ours = next(path for path in (out / "items").iterdir() if sum(json.loads(path.read_text())["scores"]) == 21)
    forged = json.dumps(json.loads(ours.read_text()) | {"scores": [1] * 40}).encode()
    ours.rename(ours.with_suffix(f".{digest_of(forged)}")).write_bytes(forged)
    report = recompute_report(out)
    assert (report.cells[0]["status"], report.verdict) == ("passed", "undetermined")


def test_an_old_acceptance_recorded_again_is_still_old(book, keys):
    study = registered(book, keys)
    early = judge(book, study, True, key=keys["ada"])
    toy.run(book, synthetic=True)
    judge(book, study, True, actor="owner")
    assert again(book, early.id).new
    assert status(book) == "undetermined"
    accepted = judge(book, study, True, key=keys["ada"])
    judge(book, study, False, key=keys["ada"])
    assert again(book, accepted.id).new
    assert status(book) == "failed"


def test_a_withdrawn_acceptance_passes_nothing(book, study, keys):
    book.retract(judge(book, study, True, key=keys["ada"]).id, reason="r")
    assert status(book) == "undetermined"


@pytest.mark.parametrize(("voided", "counting"), [("before", "ada"), ("after", "owner")])
def test_the_plan_that_stood_at_the_first_result_is_the_frozen_one(book, keys, voided, counting):
    plan = toy.plan(reviewers=[public(keys["owner"])])
    amended = book.amend(registered(book, keys), reason="r", code="c", plan=plan).id
    if voided == "before":
        book.retract(amended, reason="r", void=True)
    toy.run(book, synthetic=True)
    if voided == "after":
        book.retract(amended, reason="r", void=True)
    report = study_report(book.view())
    assert f"count: {counting}+" in report.review_notes[0]
    assert (report.verdict_before_amendments is not None) == (voided == "after")


def test_reviewers_cannot_be_chosen_after_the_results(book, study, keys):
    amended = book.amend(study, reason="r", code="c", plan=toy.plan(reviewers=[public(keys["owner"])])).id
    judge(book, amended, True, key=keys["owner"])
    assert status(book) == "undetermined"
    assert "changed after the first result" in study_report(book.view()).review_notes[1]


@pytest.mark.parametrize(
    "change",
    [{"decision": "accepted"}, {"note": "fine"}, {"reviewer": "bo"}, {"aspect": "prediction"}, {"artifact": None}],
)
def test_a_signed_review_cannot_be_altered(book, study, keys, change):
    rejected = judge(book, study, False, key=keys["ada"], artifact=b"no")
    with pytest.raises(Refused, match="not what the key signed"):
        again(book, rejected.id, **change)


def test_a_signature_holds_in_one_history_of_one_ledger(book, keys, tmp_path, clock):
    study = registered(book, keys)
    with Ledger(shutil.copy(book.path, tmp_path / "fork.db"), clock=clock) as fork:
        for each in (book, fork):
            toy.run(each, synthetic=True)
        accepted = judge(book, study, True, key=keys["ada"])
        signed = book.view().find(accepted.id)[0].record
        fork.append(structs.replace(signed, id=None))
        assert status(fork) == "undetermined"
        assert "another history" in study_report(fork.view()).reviews[0].standing
    export(book.view(), "events", tmp_path / "events.jsonl")
    with Ledger(tmp_path / "restored.db", clock=clock) as other:
        import_files(other, tmp_path / "events.jsonl")
        assert status(other) == "passed"


def test_with_no_named_keys_an_overridden_signed_rejection_is_told(book, keys):
    study = toy.ran(book, matrix=toy.TINY)
    book.retract(judge(book, study, False, key=keys["ada"]).id, reason="r", void=True)
    judge(book, study, True, actor="owner")
    assert "owner (typed, not signed)" in toy.gates(book)[toy.JUDGED].explanation
    assert "rejected kill-3" in study_report(book.view()).review_notes[0]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("reviews.jsonl", '"rejected"', '"accepted"', "not what the key signed"),
        ("amendments.jsonl", '"toy-a"', '"toy-z"', "not what was reviewed"),
        ("study.json", '"ledger": "', '"ledger": "0', "another ledger"),
    ],
)
def test_a_forgery_is_caught_from_the_export_alone(book, study, keys, tmp_path, file, old, new, cause):
    judge(book, study, False, key=keys["ada"])
    export(book.view(), "study", out := tmp_path / "out")
    assert recompute_report(out).verdict == "killed"
    run("validate", out)
    (out / file).write_text((out / file).read_text().replace(old, new))
    assert cause in run("validate", out, status=1).output
    assert recompute_report(out).verdict != "graduated"


def test_a_plan_takes_only_public_keys(book, keys):
    for text, cause in ((keys["ada"].read_text(), "private key"), ("ada", "not a key")):
        with pytest.raises(Refused, match=f"reviewers, entry 1.*{cause}") as refused:
            toy.registered(book, {"reviewers": [text]})
        assert "PRIVATE" not in str(refused.value)
    with pytest.raises(BadUsage):
        review(book, "x", accept=True)


@real_clock
def test_the_command_signs(book, study, keys):
    run("review", book.path, study, "--aspect", "kill-3", "--accept", "--key", keys["bo"])
    report = json.loads(run("study", "report", book.path, "--format", "json").stdout)
    assert (report["verdict"], report["reviews"][0]["reviewer"]) == ("graduated", "bo")


def test_an_evaluation_names_its_reviewers_too(book, keys, tmp_path):
    plan = {"name": "claim", "model": "b", "ref": "a", "tasks": ["t"], "metric": "acc", "reviews": ["no tuning"]}
    study = register_study(book, plan | {"reviewers": [public(keys["ada"])]}).id
    scored(book, "a", 20), scored(book, "b", 30)
    verdicts = []
    for accept, who in ((True, "owner"), (True, "ada"), (False, "ada")):
        [given] = review(book, study, aspect="review-1", accept=accept, key=keys[who])
        if not accept:
            book.retract(given.id, reason="r", void=True)
        export(book.view(), "study", out := tmp_path / "out", force=True)
        assert validate(out) == []
        verdicts.append(recompute_report(out).verdict)
    assert verdicts == ["undetermined", "confirmed", "not-confirmed"]
