import shutil

from msgspec import structs

from ledger import Ledger, keygen, review
from ledger.benchmarks import compare, record_contrasts
from tests.benchmarks.support import scored


def test_a_contrast_tells_a_signed_name_from_a_typed_one(book, tmp_path):
    for model, right in (("ref", 10), ("good", 30), ("near", 29)):
        scored(book, model, right)
    first, second = (each.id for each in record_contrasts(book, ref="ref"))
    key = keygen(tmp_path / "ada.key", name="ada")
    review(book, first, accept=True, key=tmp_path / "ada.key", artifact=b"fine")
    review(book, second, accept=True, actor="ada", artifact=b"fine")
    expected = [f"ada (signed with {key.label})", "ada (typed, not signed)"]
    assert [row.reviewer for row in compare(book.view(), ref="ref")] == expected
    assert [row["reviewer"] for row in book.view().state("contrast").rows()] == expected


def test_a_review_signed_in_a_copy_gives_no_verdict(book, tmp_path, clock):
    for model, right in (("ref", 10), ("good", 30)):
        scored(book, model, right)
    keygen(tmp_path / "ada.key", name="ada")
    with Ledger(shutil.copy(book.path, tmp_path / "copy.db"), clock=clock) as copy:
        [contrast], _ = record_contrasts(book, ref="ref"), record_contrasts(copy, ref="ref")
        [signed] = review(copy, contrast.id, accept=True, key=tmp_path / "ada.key", artifact=b"fine")
        with book.transaction():
            book.put_artifact(b"fine")
            book.append(structs.replace(copy.view().find(signed.id)[0].record, id=None))
    [row] = compare(book.view(), ref="ref")
    assert (row.verdict, row.review) == ("withheld", "pending")
    assert "wrongly signed" in row.reviewer
