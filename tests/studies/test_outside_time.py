"""What a stranger can conclude of a plan's time, from the exported files and an authority's certificate."""

import inspect
import json

import pytest

from ledger import BadUsage, Ledger, Remote, checkpoint, export, keygen, reproduce, validate
from ledger.records import DAY, SECOND, now, record_time, timestamp
from ledger.studies import (
    amend_study,
    list_studies,
    recompute_report,
    register_study,
    study_gates,
    study_report,
    study_status,
)
from ledger.web.served import every_served
from ledger.web.tokens import issue_token
from tests.benchmarks.support import scored
from tests.integrity.authority import Authority, needs_openssl, serving
from tests.studies import toy
from tests.support import run, run_rows
from tests.web import servers

pytestmark = needs_openssl
PLAN = {"name": "claim", "model": "b", "ref": "a", "tasks": ["t"], "metric": "acc"}
HOUR = 3600 * SECOND


class SetBack:
    """The real time, less `by`."""

    by = 0

    def __call__(self):
        return now() - self.by


@pytest.fixture
def clock():
    return SetBack()


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tsa") / "ours")


@pytest.fixture(scope="module")
def url(authority):
    with serving(authority.answer) as address:
        yield address


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def doubts(book, out, authority):
    """What `validate` holds against the export, which must be what the ledger's own report holds."""

    def found():
        export(book.view(), "study", out, force=True)
        assert validate(out) == [] and recompute_report(out).clock == "owner"
        causes = [problem.cause for problem in validate(out, tsa_cert=authority.root)]
        report = study_report(book.view(), tsa_cert=authority.root)
        assert (report.registration.doubts, report.clock) == (causes, "owner" if causes else "verified")
        assert recompute_report(out, tsa_cert=authority.root).verdict == report.verdict
        assert list(study_gates(book.view(), tsa_cert=authority.root)) == report.gates
        assert not causes or report.verdict in ("exploratory", "undetermined")
        return " ".join(causes)

    return found


def results(book, **fields):
    scored(book, "a", 20, **fields), scored(book, "b", 35, **fields)


def test_a_stamped_plan_is_verified_only_by_the_readers_certificate(book, db, out, url, authority, doubts, tmp_path):
    register_study(book, PLAN, timestamp=url)
    results(book)
    assert doubts() == ""
    for command in (["validate", out], ["study", "recompute", out], ["study", "report", db], ["study", "status", db]):
        plain, checked = run(*command).output, run(*command, "--tsa-cert", authority.root).output
        assert "by the owner's clock" in plain and "timestamp claims" in plain and "erified" not in plain
        assert "Verified: the plan existed by" in checked
    assert not any("erified:" in path.read_text() for path in out.glob("report.*"))
    (plain,), (checked,) = run_rows("study", "list", db), run_rows("study", "list", db, "--tsa-cert", authority.root)
    assert (plain["clock"], checked["clock"]) == ("owner", "verified")
    assert record_time(checked["registered_at"]) > record_time(plain["registered_at"])
    run("validate", out, "--tsa-cert", Authority(tmp_path / "other").root, status=1)
    run("check", *(out / "proofs").iterdir(), "--tsa-cert", authority.root)
    assert reproduce(book, f"{out}.receipt.json").ok


def test_a_backdated_registration_is_caught(book, clock, url, doubts, out, authority):
    clock.by = 100 * DAY + HOUR
    register_study(book, PLAN, timestamp=url)
    clock.by = 0
    results(book, started_at=timestamp(now() - 50 * DAY))
    assert "a result dates itself" in doubts()
    assert "Only the owner's clock puts the plan first" in (out / "report.md").read_text()
    assert "100 days before the timestamp" in run("validate", out, "--tsa-cert", authority.root, status=1).output
    report = recompute_report(out, tsa_cert=authority.root)
    assert (report.verdict, report.cells[0]["status"]) == ("exploratory", "undetermined")


def test_a_plan_that_was_stamped_late_counts_from_its_token(book, clock, url, doubts, authority):
    clock.by = 3 * DAY + HOUR
    register_study(book, PLAN)
    clock.by = 0
    checkpoint(book, timestamp=url)
    results(book)
    assert doubts() == ""
    report = study_report(book.view(), tsa_cert=authority.root)
    assert (report.verdict, report.registered_at) == ("confirmed", report.registration.timestamp.existed_by)
    assert "3 days before the timestamp" in report.registration.sentences()[-1]


def test_an_amendment_hides_no_late_timestamp(book, url, authority):
    register_study(book, PLAN)
    results(book)
    amend_study(book, "claim", plan=PLAN | {"alpha": 0.1}, code="alpha", reason="looser", timestamp=url)
    assert study_report(book.view()).verdict_before_amendments == "confirmed"
    assert study_report(book.view(), tsa_cert=authority.root).verdict_before_amendments == "exploratory"


def test_the_explorer_never_calls_a_token_verified(book, db, url):
    register_study(book, PLAN, timestamp=url)
    export(book.view(), "html", page := db.with_name("report.html"))
    assert "A timestamp claims" in page.read_text() and "Verified:" not in page.read_text()


def test_no_timestamp_is_no_pass(book, doubts):
    register_study(book, PLAN)
    results(book)
    assert "there is none" in doubts()


@pytest.mark.parametrize("kind", ["evaluation", "trials"])
def test_a_plan_stamped_after_its_results_does_not_pass(book, url, doubts, kind, authority):
    if kind == "trials":
        toy.ran(book, matrix=toy.TINY)
    else:
        register_study(book, PLAN)
        results(book)
    checkpoint(book, timestamp=url)
    assert "already held a result" in doubts()
    assert study_report(book.view(), tsa_cert=authority.root).verdict == "exploratory"


@pytest.mark.parametrize("cause", ["a result was recorded at", "a result dates itself"])
def test_results_from_before_the_token_do_not_pass(book, clock, url, doubts, cause):
    clock.by = 2 * HOUR
    register_study(book, PLAN, timestamp=url)
    if "itself" in cause:
        clock.by = 0
        results(book, started_at=timestamp(now() - 60 * SECOND))
    else:
        results(book)
    assert study_report(book.view()).verdict == "confirmed" and cause in doubts()


def test_a_slightly_slow_clock_passes(book, clock, url, doubts):
    clock.by = 60 * SECOND
    toy.registered(book, matrix=toy.TINY)
    checkpoint(book, timestamp=url)
    toy.run(book, synthetic=True)
    assert doubts() == ""


def test_an_amendment_needs_its_own_token(book, url, doubts):
    register_study(book, PLAN, timestamp=url)
    change = {"plan": PLAN | {"alpha": 0.1}, "code": "alpha", "reason": "looser"}
    amend_study(book, "claim", **change)
    assert "there is none" in doubts()
    assert "after its timestamp" in study_report(book.view()).registration.doubts[0]
    amend_study(book, "claim", **change, timestamp=url)
    results(book)
    assert doubts() == ""


def test_a_change_of_reviewers_needs_a_token_too(book, url, doubts, tmp_path):
    ada, owner = (str(keygen(tmp_path / name, name=name)) for name in ("ada", "owner"))
    register_study(book, PLAN | {"reviewers": [ada]}, timestamp=url)
    amend_study(book, "claim", plan=PLAN | {"reviewers": [owner]}, code="c", reason="r")
    results(book)
    assert "there is none" in doubts()


@pytest.mark.parametrize("kind", ["evaluation", "trials"])
def test_so_does_a_return_to_an_earlier_version(book, url, doubts, kind):
    first = toy.registered(book, matrix=toy.TINY) if kind == "trials" else register_study(book, PLAN).id
    change = {"plan.thresholds.toy-a": 5} if kind == "trials" else {"plan.alpha": 0.1}
    second = book.amend(first, code="c", reason="r", **change).id
    checkpoint(book, timestamp=url)
    book.retract(second, reason="r", void=True)
    assert "after its timestamp" in doubts()
    checkpoint(book, timestamp=url)
    assert doubts() == ""


@pytest.mark.parametrize(("old", "new"), [('"acc"', '"f1"'), ('"recorded_at":"20', '"recorded_at":"19')])
def test_a_proof_fits_only_the_plan_that_was_stamped(book, url, doubts, out, old, new):
    register_study(book, PLAN, timestamp=url)
    assert doubts() == ""
    (out / "amendments.jsonl").write_text((out / "amendments.jsonl").read_text().replace(old, new))
    assert "none of the study's versions" in validate(out)[0].cause


def test_an_earlier_view_knows_no_later_token(book, url):
    register_study(book, PLAN)
    before = book.view()
    checkpoint(book, timestamp=url)
    assert study_report(book.view()).registration.timestamp
    for view in (before, book.view(before.recorded_at), book.view(known_at=before.receipt.position)):
        assert study_report(view).registration.timestamp is None


def test_a_failed_authority_leaves_the_plan_to_be_stamped_later(book, db, tmp_path, url, doubts):
    (file := tmp_path / "plan.json").write_text(json.dumps(PLAN))
    run("study", "register", db, file, "--timestamp", "no address", status=2)
    run("study", "register", db, file, "--timestamp", url, "--dry-run")
    assert not db.exists()
    with serving(lambda _: b"junk") as broken:
        assert "The plan is recorded" in run("study", "register", db, file, "--timestamp", broken, status=4).stderr
    assert [row.study for row in list_studies(book.view())] == ["claim"]
    run("study", "register", db, file, "--timestamp", url)
    assert doubts() == ""


def test_through_a_server_it_is_the_client_that_asks(db, tmp_path, url, authority):
    token = issue_token(tmp_path / "tokens.jsonl", "nightly")
    with servers.serving(db, tokens=tmp_path / "tokens.jsonl") as address, Remote(address, token=token) as remote:
        register_study(remote, PLAN, timestamp=url)
        assert "Verified" in study_status(remote.view(), tsa_cert=authority.root).notes[-1]
    with Ledger(db) as book:
        assert [each.party for each in book.view().state("attestation")] == [url]
    assert not [each for each in every_served() if "timestamp" in inspect.signature(each.function).parameters]


def test_a_format_with_no_timestamps_says_so(tmp_path, authority):
    with pytest.raises(BadUsage, match="holds no timestamps"):
        validate(tmp_path, format="hubverse", tsa_cert=authority.root)
