import bz2
import gzip
import json
import lzma
import random

import pytest
import zstandard

from ledger import Refused
from ledger.benchmarks import ItemText, compare, contamination, import_hits, record_contrasts, scan_corpus
from ledger.benchmarks.corpora.ngrams import Finder
from tests.benchmarks.support import exported, scored, suite

LONG = " ".join(f"word{at}" for at in range(20))
TEXTS = {at: ItemText([f"Which city lies on river number {at}?", f"city{at}"], [f"city{at}"]) for at in range(4)}


def found(text, corpus):
    finder = Finder([[text]])
    finder.search([corpus])
    return finder.findings()[0]


@pytest.mark.parametrize(
    ("text", "corpus", "finding"),
    [
        (ItemText([LONG]), "x " + ",\n".join(LONG.upper().split()[3:16]), "hit"),
        (ItemText([LONG]), " ".join(LONG.split()[3:15]) + " other", "hit_free"),
        (ItemText(["Where is the Eiffel Tower?"]), "So, where is the eiffel tower", "hit"),
        (ItemText(["Where is the Eiffel Tower?"]), "where is the eiffel towers", "hit_free"),
        (ItemText(["Is it?"]), "is it", "too_short"),
        (ItemText([""]), "anything", "too_short"),
        (ItemText(["下列哪一项是中华人民共和国的首都城市"]), "题目哪一项是中华人民共和国的首都吗", "hit"),
        (ItemText(["下列哪一项是中华人民共和国的首都城市"]), "中华人民共和国的首都", "hit_free"),
        (ItemText(["Gdzie leży miasto Łódź?"]), "gdzie lez\u0307y miasto ŁÓDŹ", "hit"),
        (TEXTS[0], "which city lies on river number 0? A: city0", "hit"),
        (TEXTS[0], "which city lies on river number 0? city0", "answer_hit"),
        (ItemText(["Why is that so?", LONG], [LONG]), LONG, "answer_hit"),
    ],
)
def test_what_counts_as_a_hit(text, corpus, finding):
    assert found(text, corpus) == finding


def test_any_cutting_of_the_text_agrees_with_a_naive_search():
    rng = random.Random(1)
    for _ in range(15):
        words = [rng.choice(["a", "ab", "b"]) for _ in range(400)]
        items = {" ".join(words[at : at + rng.randint(4, 18)]) for at in rng.sample(range(380), 5)}
        items = list(items | {" ".join(rng.choices(["a", "ab", "b"], k=rng.randint(4, 18))) for _ in range(15)})
        corpus, step = " ".join(words), rng.randint(5, 90)
        finder = Finder([[ItemText([item]) for item in items]])
        finder.search(corpus[at : at + step] for at in range(0, len(corpus), step))
        runs = [[item.split()[at : at + 13] for at in range(max(1, len(item.split()) - 12))] for item in items]
        naive = [any(f" {' '.join(run)} " in f" {corpus} " for run in own) for own in runs]
        assert [finding == "hit" for finding in finder.findings()] == naive


@pytest.fixture
def scan(book, tmp_path):
    scored(book, "m", 2, n=4, texts=TEXTS)

    def scanned(content, name="corpus.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        scan_corpus(book, model="m", corpus=tmp_path / name, **options)
        return contamination(book.view(), model="m")[0]

    return scanned


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstandard.compress])
def test_corpora_compressed_or_not(scan, pack):
    lines = [json.dumps({"text": "Which city lies on\nriver number 0?"}), json.dumps({"a": TEXTS[3].fields})]
    content = pack(f"{lines[0]}\n".encode()) + pack(lines[1].encode())
    with pytest.raises(Refused):
        scan(content[:-6])
    cell = scan(content)
    assert (cell.contamination, cell.hit_rate, cell.n_hit_free, cell.value_hit_free) == ("flagged", 0.5, 2, 0.5)
    assert (cell.hit_rate_answer_fields, cell.value_hit_free_answer_fields) == (0.25, 2 / 3)


def test_no_match_spans_two_documents(scan):
    assert scan('{"text": "Which city lies on"}\n{"text": "river number 0?"}').contamination == "clean"


def test_the_states(scan, book):
    assert contamination(book.view())[0].contamination == "unscanned"
    with pytest.raises(Refused, match="no text"):
        scan(" \n")
    scored(book, "m", 1, n=2, task="short", texts={0: "Yes?", 1: "A question that is long enough"})
    scored(book, "m", 1, n=2, task="textless")
    scan("nothing to see")
    scored(book, "m", 1, n=2, task="later", texts=TEXTS)
    states = [one.contamination for one in contamination(book.view())]
    assert states == ["clean", "partially_scanned", "unknown", "unscanned"]
    assert scan("some of the rest", partial=True).contamination == "partially_scanned"


def test_no_hit_free_item_gives_null(scan, book):
    scan(" . ".join(text.fields[0] for text in TEXTS.values()))
    book.append(suite())
    [observation] = exported(book)[0]["observations"]
    assert [observation[name] for name in ("hit_rate", "n_hit_free", "value_hit_free", "ci95_hit_free")] == [
        1,
        0,
        None,
        None,
    ]


def test_the_models_corpus_defines_the_subset_for_both(scan, book):
    scored(book, "ref", 0, n=4)
    scan(TEXTS[0].fields[0])
    [contrast] = record_contrasts(book, subset="hit_free")
    assert (contrast.model, contrast.n, contrast.delta) == ("m", 3, 1 / 3)
    assert compare(book.view(), ref="ref", subset="hit_free_answer_fields")[0].n == 4
    scan(TEXTS[1].fields[0])
    assert book.view().state("contrast").rows()[0]["stale"]


def test_another_tools_hits(book, tmp_path):
    scored(book, "m", 2, n=4)
    path = tmp_path / "hits.csv"
    path.write_text("task,item\nt,9\n")
    with pytest.raises(Refused, match="these items: 9"):
        import_hits(book, model="m", hits=path)
    path.write_text("task,item,answer_hit\nt,0,no\nt,1,yes\n")
    import_hits(book, model="m", hits=path)
    [cell] = contamination(book.view())
    assert (cell.contamination, cell.value_hit_free, cell.n_hit_free_answer_fields) == ("flagged", 0, 3)
