from ledger import Ledger, Remote, keygen, review
from ledger.benchmarks import compare, record_contrasts
from ledger.studies import study_report
from tests.benchmarks.support import scored
from tests.studies import toy
from tests.support import run


def test_a_review_through_a_url_is_signed_by_the_caller(db, url, tmp_path):
    key = keygen(file := tmp_path / "ada.key", name="ada")
    with Ledger(db) as book, Remote(url) as remote:
        study = toy.ran(book, changed_plan={"reviewers": [str(key)]}, matrix=toy.TINY)
        for new in ("true", "false"):
            given = run("review", url, study, "--aspect", "kill-3", "--accept", "--key", file, "--format", "csv")
            assert given.stdout.strip().endswith(new)
        assert study_report(remote.view()).verdict == "graduated"
        scored(book, "ref", 10), scored(book, "good", 30)
        [contrast] = record_contrasts(book, ref="ref")
        review(remote, contrast.id, accept=True, key=file, artifact=b"fine")
        [row] = compare(remote.view(), ref="ref")
    assert (row.verdict, row.reviewer) == ("better", f"nightly (signed with {key.label})")
    assert not file.with_suffix(".key.signed").exists()
