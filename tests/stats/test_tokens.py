"""A contamination scan and a study's check of its corpora agree on what overlaps."""

import pytest

from ledger.benchmarks import ItemText
from ledger.benchmarks.corpora.ngrams import Finder
from ledger.studies.running.manifest import overlapping


@pytest.mark.parametrize(
    ("tokens", "gap"),
    [("abcdefghijklm", " "), ("这是一段用来测试语料重叠的", ""), ("ภาษาไทยไม่มีช", ""), ("ພາສາລາວບໍ່ມີຍ", "")],
    ids=["Latin", "Han", "Thai", "Lao"],
)
@pytest.mark.parametrize("shared", [12, 13])
def test_thirteen_tokens_overlap_and_twelve_do_not(tokens, gap, shared):
    passage = gap.join(tokens[:shared])
    item, corpus = (gap.join([edge, passage, edge]) for edge in "กข")
    finder = Finder([[ItemText([item])]])
    finder.search([corpus])
    assert finder.findings() == ["hit" if shared == 13 else "hit_free"]
    assert overlapping([corpus], [item]) == [(0, 0)] * (shared == 13)


def test_texts_with_no_tokens_overlap_nothing():
    assert overlapping(["", "…", "\0"], ["", "…", "\0"]) == []
