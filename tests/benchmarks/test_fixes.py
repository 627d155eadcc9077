"""A task's fixes: they follow an item's content, stand for later runs, and can be withdrawn. All data is synthetic."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from ledger import Ledger, Refused, import_files
from ledger.benchmarks import Items, ItemText, amend_items, compare, content_hash, leaderboard, record_result
from tests.benchmarks.support import scored
from tests.support import SHARED, needs_shared

CITIES = ["Paris", "Rome", "Madrid", "Oslo"]
# Italy's label is wrong.
QUIZ = [("France", "Paris"), ("Italy", "Oslo"), ("Spain", "Madrid"), ("Norway", "Oslo")]
TRUTH = dict(QUIZ) | {"Italy": "Rome"}
ITALY = [{"item": 1, "gold": "Rome"}]


def quiz(book, model, rows=QUIZ, choices=CITIES, says=None, context=(), **fields):
    """A multiple-choice run with row numbers for ids. Unless `says` differs, the model gives the true answers."""
    gold = [str(choices.index(label)) for _, label in rows]
    answers = [str(choices.index((TRUTH | (says or {}))[question])) for question, _ in rows]
    items = Items(
        [str(at) for at in range(len(rows))],
        [float(right == answer) for right, answer in zip(gold, answers, strict=True)],
        hashes=[content_hash(context, row, choices) for row in rows],
        gold=gold,
        predicted=answers,
        options=[len(choices)] * len(rows),
    )
    texts = {at: ItemText.of([*context, asked], choices, label, len(context)) for at, (asked, label) in enumerate(rows)}
    return record_result(book, model=model, task="t", metric="acc", items=items, texts=texts, **fields)


def written(book, model, rows, **fields):
    """A run of free answers, from rows of a question, its gold label, the answer and the score."""
    ids, gold, answers, scores = map(list, zip(*rows, strict=True))
    items = Items(ids, scores, hashes=list(map(content_hash, ids, gold)), gold=gold, predicted=answers)
    return record_result(book, model=model, task="t", metric="acc", items=items, **fields)


def amend(book, patch=(), code="fix", **options):
    return amend_items(book, patch, task="t", code=code, reason="mislabelled", **options)


def board(book, **view):
    """Each model's value, and what its flags say of amendments."""
    rows = leaderboard(book.view(**view))
    return {row.model: (row.value, *(f for f in (row.flags or "").split(",") if "amended" in f)) for row in rows}


def test_a_fix_reaches_the_same_faulty_item_and_no_other(book):
    quiz(book, "first")
    amend(book, ITALY)
    assert quiz(book, "shifted", QUIZ[1:]).value == 1
    quiz(book, "without", QUIZ[:1] + QUIZ[2:])
    quiz(book, "shuffled", choices=CITIES[::-1])
    quiz(book, "prompted", context=("Be brief.", "Peru", "Lima"))
    quiz(book, "mended", list(TRUTH.items()))
    quiz(book, "twice", [*QUIZ, QUIZ[1]])
    quiz(book, "fooled", says={"Italy": "Oslo"})
    expected = dict.fromkeys(("first", "shifted", "shuffled", "prompted", "twice"), (1, "amended"))
    expected |= {"without": (1,), "mended": (1,), "fooled": (0.75, "amended")}
    assert board(book) == expected
    assert not any(one.new for one in amend(book, ITALY))
    paired = {row.model: (row.n, row.delta) for row in compare(book.view(), ref="first")}
    same = dict.fromkeys(("shuffled", "prompted", "mended", "twice"), (4, 0))
    assert paired == same | {"shifted": (3, 0), "without": (3, 0), "fooled": (4, -0.25)}


def test_a_run_that_has_the_right_label_already_is_left_alone(book):
    quiz(book, "faulty")
    quiz(book, "mended", list(TRUTH.items()))
    amend(book, ITALY)
    quiz(book, "later", list(TRUTH.items()))
    assert board(book) == {"faulty": (1, "amended"), "mended": (1,), "later": (1,)}


def test_an_edited_log_is_fixed_again(book):
    quiz(book, "m", log_id="x", logged_at="2026-11-01")
    amend(book, ITALY)
    edited = {"says": {"Spain": "Oslo"}, "log_id": "x", "logged_at": "2026-11-02"}
    assert (quiz(book, "m", **edited).value, board(book)) == (0.75, {"m": (0.75, "amended")})
    position = book.view().receipt.position
    quiz(book, "m", **edited)
    assert book.view().receipt.position == position


def test_items_pair_in_another_order_unless_their_labels_differ(book):
    quiz(book, "a", says={"France": "Rome"})
    quiz(book, "reversed", QUIZ[::-1], says={"France": "Rome"})
    quiz(book, "mended", list(TRUTH.items())[::-1], says={"France": "Rome"})
    rows = {row.model: row for row in compare(book.view(), ref="a")}
    assert (rows["reversed"].n, rows["reversed"].lower, rows["reversed"].upper) == (4, 0, 0)
    assert (rows["mended"].n, "content_differs:1" in rows["mended"].flags) == (3, True)


def test_a_row_number_that_means_two_items_is_refused_with_the_choices(book):
    quiz(book, "old")
    quiz(book, "new", QUIZ[:1] + QUIZ[2:])
    italy = content_hash((), QUIZ[1], CITIES)[:12]
    with pytest.raises(Refused, match=f"different item in different runs.*{italy} .'Italy.*in old.*'Spain.*in new"):
        amend(book, ITALY)
    assert not book.view().state("fix")
    amend(book, [{"item": italy, "gold": "Rome"}])
    assert board(book) == {"old": (1, "amended"), "new": (1,)}


def test_dropping_one_copy_keeps_the_other(book):
    quiz(book, "a", [*QUIZ, QUIZ[0]])
    amend(book, drop=["4"])
    later = [quiz(book, "b", [QUIZ[0], *QUIZ]), quiz(book, "c")]
    assert [(one.n_scored, len(one.patches)) for one in later] == [(4, 1), (4, 0)]


def test_items_that_only_their_pictures_tell_apart_are_not_copies(book):
    gold, answers = ["3", "3", "5"], ["8", "3", "5"]
    items = Items(["a", "b", "c"], [0, 1, 1], hashes=list(map(content_hash, gold)), gold=gold, predicted=answers)
    texts = {item: ItemText.of(["Which digit?"], None, label) for item, label in zip("abc", gold, strict=True)}
    record_result(book, model="m", task="t", metric="acc", items=items, texts=texts)
    amend(book, [{"item": "a", "gold": "8"}])
    assert board(book) == {"m": (1, "amended")}


@pytest.mark.parametrize("given", [{"gold": 1}, {"gold": "B"}, {"gold": "rome"}, {"gold_text": "Rome"}])
def test_a_choice_is_named_by_its_place_or_its_text(book, given):
    quiz(book, "m")
    with pytest.raises(Refused, match="'9' is none of its choices: Paris; Rome"):
        amend(book, [{"item": 1, "gold": 9}])
    amend(book, [{"item": 1} | given])
    assert [board(book)["m"][0], quiz(book, "shuffled", choices=CITIES[::-1]).value] == [1, 1]


@pytest.mark.parametrize(
    ("shown", "answer", "score"),
    [
        ([("fr", "Paris", "paris", 1)], "canberra", 1),
        ([("fr", "Paris", "paris", 0)], "canberra", 0),
        ([("fr", "Paris", "It is Paris, I think", 1)], "Surely Canberra is", 1),
        ([("fr", "Paris", "It is Paris, I think", 0)], "Surely Canberra is", 0),
        ([("fr", "Paris", "Paris", 1)], "Perth", 0),
        ([("fr", "Paris", "Paris", 1)], "canberra", "do not show whether"),
        ([("fr", "Paris", "the City of Light", 1)], "Canberra", "no usual way of matching"),
    ],
)
def test_an_answer_is_scored_again_only_as_its_run_shows(book, shown, answer, score):
    written(book, "m", [*shown, ("au", "Sydney", answer, 0)])
    patch = [{"item": "au", "gold": "Canberra"}]
    if isinstance(score, str):
        with pytest.raises(Refused, match=f"{score}.*give its `score`"):
            amend(book, patch)
        patch, score = [patch[0] | {"score": 1}], 1
    amend(book, patch)
    assert board(book) == {"m": ((shown[0][3] + score) / 2, "amended")}


def test_a_later_run_that_cannot_be_rescored_is_flagged_until_it_has_a_score(book):
    written(book, "plain", [("fr", "Paris", "Paris", 1), ("au", "Sydney", "Canberra", 0)])
    amend(book, [{"item": "au", "gold": "Canberra"}])
    judged = written(book, "judged", [("fr", "Paris", "the City of Light", 1), ("au", "Sydney", "the ACT", 0)])
    assert board(book)["judged"] == (0.5, "unamended")
    assert "unamended" in compare(book.view())[0].flags
    amend_items(book, [{"item": "au", "score": 1}], id=judged.id, code="judge", reason="r")
    assert (board(book)["judged"], compare(book.view())[0].n) == ((1, "amended"), 2)
    book.retract(book.view().state("fix")[0].id, reason="Sydney it is")
    assert [value for value, *_ in board(book).values()] == [0.5, 0.5]


def test_a_score_never_reaches_another_answer(book):
    quiz(book, "a", run="first")
    quiz(book, "b", says={"Italy": "Paris"})
    with pytest.raises(Refused, match="a score is for one answer"):
        amend(book, [{"item": 1, "score": 1}])
    patch = [{"item": 1, "score": 1, "model": "a"}]
    amend(book, patch)
    assert quiz(book, "a", says={"Italy": "Madrid"}, run="second", supersede=True, reason="again").value == 0.75
    amend(book, patch)
    assert board(book) == {"a": (0.75,), "b": (0.75,)}


def test_a_models_score_asks_which_run_where_no_answers_are_stored(book):
    scored(book, "m", 20, run="first")
    scored(book, "m", 10, run="second")
    with pytest.raises(Refused, match="m, run first; m, run second"):
        amend(book, [{"item": 39, "score": 1, "model": "m"}])
    amend(book, [{"item": 39, "score": 1, "model": "m", "run": "second"}])
    assert {one.run: one.value for one in book.view().state("result")} == {"first": 0.5, "second": 11 / 40}


def test_a_fix_counts_from_its_own_time_and_a_repeat_adds_nothing(book, clock):
    quiz(book, "first")
    clock.set("2026-12-05")
    amend(book, ITALY)
    clock.set("2026-12-20")
    old = {"available_at": "2026-11-01", "basis": "source_supported"}
    quiz(book, "late", **old)
    quiz(book, "late", says={"Spain": "Oslo"}, **old)
    assert board(book, as_of="2026-12-04")["late"] == (0.75,)
    assert board(book, as_of="2026-12-06")["late"] == (1, "amended")
    assert [one.value for one in book.view().state("result", model="late")] == [1, 0.75]
    position = book.view().receipt.position
    assert quiz(book, "late", **old).value == 1
    quiz(book, "late", says={"Spain": "Oslo"}, **old)
    assert book.view().receipt.position == position
    quiz(book, "late", says={"Spain": "Oslo"}, supersede=True, reason="chosen")
    assert board(book)["late"] == (0.75, "amended")


def test_a_withdrawn_fix_leaves_the_others_and_can_come_back(book, clock):
    quiz(book, "a", says={"France": "Rome"})
    amend(book, ITALY)
    amend(book, drop=["0"], code="dropped")
    clock.set("2026-12-05")
    withdrawal = book.retract(book.view().state("fix", fix="fix")[0].id, reason="it was right")
    quiz(book, "b")
    assert board(book) == dict.fromkeys("ab", (2 / 3, "amended"))
    assert board(book, as_of="2026-12-04") == {"a": (1, "amended")}
    back = book.correct(withdrawal.id, reason="no, it was wrong")
    assert board(book) == dict.fromkeys("ab", (1, "amended"))
    for id in (back.id, book.view().state("fix", fix="dropped")[0].id):
        book.retract(id, reason="start again")
    assert board(book) == {"a": (0.5,), "b": (0.75,)}
    amend(book, ITALY)
    assert board(book) == {"a": (0.75, "amended"), "b": (1, "amended")}


def test_a_void_fix_never_counted(book):
    quiz(book, "a")
    amend(book, ITALY)
    quiz(book, "b")
    book.retract(book.view().state("fix")[0].id, reason="wrong file", void=True)
    assert board(book) == dict.fromkeys("ab", (0.75,))


def test_recording_a_result_reads_no_more_of_a_larger_ledger(book, monkeypatch):
    quiz(book, "first")
    amend(book, ITALY)
    query, counts = type(book._file.database).query, []

    def counting(*arguments):
        rows = query(*arguments)
        counts[-1] += len(rows)
        return rows

    for size in (3, 30):
        for at in range(size):
            quiz(book, f"m{size}-{at}")
            scored(book, "one", 1, n=2, task=f"t{size}-{at}")
        with monkeypatch.context() as patched:
            patched.setattr(type(book._file.database), "query", counting)
            counts.append(0)
            quiz(book, "one", revision=f"r{size}")
    assert 0 < counts[1] <= counts[0] + 10


def test_a_patch_of_the_first_release_is_flagged_and_stands_once_it_is_given_again(tmp_path):
    with Ledger(shutil.copy(Path(__file__).parents[1] / "golden" / "every-type.db", tmp_path)) as book:
        old = book.view().state("result", model="example/small", task="sums")[0]
        base = Items.decode(book.view().artifact(old.base_items))
        later = {"task": "sums", "metric": "acc,none", "kind": "synthetic", "items": base}
        record_result(book, model="late", **later)
        assert board(book)["late"][1] == "unamended"
        amend_items(book, [{"item": "7", "gold": "2"}], task="sums", code=old.patches[0].code, reason="r")
        assert board(book)["late"] == (old.value, "amended")
        assert record_result(book, model="later", **later).value == old.value


@pytest.mark.parametrize(("labels", "shuffled"), [("ABCD", (1, "amended")), ("0123", (0.75, "unamended"))])
def test_a_fix_on_a_result_of_the_first_release_finds_shuffled_choices(book, labels, shuffled):
    def run(model, choices):
        gold, answers = ([labels[choices.index(each[land])] for land, _ in QUIZ] for each in (dict(QUIZ), TRUTH))
        hashes = [content_hash(row, choices) for row in QUIZ]
        items = Items(list("0123"), [1, 0, 1, 1], hashes=hashes, gold=gold, predicted=answers, options=[4] * 4)
        texts = {str(at): ItemText.of([land], choices, label) for at, (land, label) in enumerate(QUIZ)}
        return record_result(book, model=model, task="t", metric="acc", items=items, texts=texts)

    book.correct(run("old", CITIES).id, contents=None, reason="as that release stored it")
    amend(book, [{"item": 1, "gold": labels[1]}])
    run("same", CITIES)
    run("shuffled", CITIES[::-1])
    assert board(book) == {"old": (1, "amended"), "same": (1, "amended"), "shuffled": shuffled}
    # The run `same` now shows the order.
    amend(book, [{"item": 1, "gold": labels[1]}])
    assert board(book)["shuffled"] == (1, "amended")


def test_a_patch_of_the_first_release_is_missed_by_its_item_and_not_its_row(tmp_path):
    with Ledger(shutil.copy(Path(__file__).parents[1] / "golden" / "every-type.db", tmp_path)) as book:
        old = book.view().state("result", model="example/small", task="sums")[0]
        base = Items.decode(book.view().artifact(old.base_items))
        moved = replace(base, ids=[f"1{id}0" for id in base.ids], names=None)
        other = replace(base, hashes=list(map(content_hash, base.ids)), names=None)
        for model, items in ("moved", moved), ("other", other):
            record_result(book, model=model, task="sums", metric="acc,none", kind="synthetic", items=items)
        assert [board(book)[model][1:] for model in ("moved", "other")] == [("unamended",), ()]


@needs_shared
def test_real_logs_whose_rows_shift(book):
    case = SHARED / "cases" / "runs" / "patch-hits-other-item"
    import_files(book, case / "old")
    amend_items(book, case / "fix.csv", task="caps_mc", code="gold", reason="r")
    import_files(book, case / "new", model_name="next")
    amend_items(book, case / "fix.csv", task="caps_mc", code="gold", reason="r")
    assert book.view().state("result", model="next", metric="acc")[0].value == 1
    assert compare(book.view(), ref="next", across=["data"], where={"metric": "acc"})[0].n == 11
