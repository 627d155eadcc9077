"""The codes that stand for the values of stored keys."""

import random

from ledger import verify
from ledger.projections import names
from ledger.records import Outcome, key_of
from tests.store.tampering import query
from tests.support import outcome


def test_each_number_has_a_code_of_its_own_that_leads_back_to_it(book):
    book.append(outcome(1))
    database = book._file.database
    edges = [edge + step for edge in (64, 5_120, 3_200_000, 2_000_000_000) for step in (-1, 0, 1)]
    texts = {number: f'"n{number}"' for number in (*edges, *random.Random(1).sample(range(100, 2 * 10**9), 500))}
    database.insert("INSERT INTO key_values VALUES (?, ?, 0)", texts.items())
    codes = names.codes_of(database, texts.values())
    assert len(set(codes.values())) == len(texts)
    assert all(len(code) == names.WIDTH and names.UNKNOWN < min(code) <= code < names.AFTER for code in codes.values())
    assert names.texts_of(database, codes.values()) == {code: text for text, code in codes.items()}


def test_values_that_look_alike_or_like_separators_stay_apart(book):
    weeks = ["null", "1", "", "a\nb", "a\\nb", "a\0b", "a\0c", 'a","b', "!!", "\uffff", "😀"]
    book.append([outcome(number, week) for number, week in enumerate(weeks)])
    view = book.view()
    assert [view.get("outcome", task="flu", case={"week": week}).value for week in weeks] == list(range(len(weeks)))
    assert view.spellings("outcome", "week") == set(weeks)
    assert view.get("outcome", task="flu", case={"week": "flu"}) is None
    assert verify(book).ok


def test_a_key_is_the_same_in_whatever_order_its_labels_come():
    one, other = Outcome(task="t", case={"a": "1", "b": "2"}), Outcome(task="t", case={"b": "2", "a": "1"})
    assert key_of(one) == key_of(other) != key_of(Outcome(task="t", case={"b": "1", "a": "2"}))


def test_the_codes_of_an_undone_write_are_given_out_again(book, db):
    book.append(outcome(0))
    book.append(outcome(1, "undone"), dry_run=True)
    book.append(outcome(2, "kept"))
    assert [record.value for record in book.view().state("outcome", week="kept")] == [2]
    assert not book.view().state("outcome", week="undone")
    assert not query(db, "SELECT * FROM key_values WHERE text LIKE '%undone%'")


def test_a_long_value_is_stored_once(book, db):
    book.append([outcome(number, str(number), task="t" * 1_000) for number in range(50)])
    assert query(db, "SELECT max(length(key)) FROM facts") == [(5 * names.WIDTH,)]
