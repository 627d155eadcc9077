"""Variants and setups: what was run, what was asked, and what may be set against what."""

import json

import pytest

from ledger import BadUsage, Refused
from ledger.benchmarks import (
    MODEL_SETTINGS,
    Grid,
    Result,
    compare,
    contamination,
    import_hits,
    leaderboard,
    record_contrasts,
    safe_settings,
)
from tests.benchmarks.support import exported, result, scored, suite
from tests.support import SHARED, run

Q2, Q8 = ({"dtype": "float16", "weights": name} for name in ("q2.gguf", "q8.gguf"))
V1, V2 = ({"task_version": version, "data": "quiz"} for version in (1, 2))
JANUARY, JUNE = ({"available_at": day, "basis": "source_supported"} for day in ("2026-01-10", "2026-06-10"))


def values(book, as_of=None, **options):
    return {row.label: row.value for row in leaderboard(book.view(as_of), **options)}


def test_settings_are_stored_without_defaults_unknown_names_or_free_text():
    raw = {"api_key": "hunter2", "system_prompt": "hunter2", "adapter": "https://me:hunter2@example.org/lora"}
    raw |= {"top_p": 1.0, "temperature": 0.0, "do_sample": False, "weights": "/long" * 20 + "/q8.gguf"}
    safe = safe_settings(raw, MODEL_SETTINGS)
    assert "hunter2" not in str(safe)
    assert safe.keys() == {"system_prompt", "adapter", "temperature", "weights"}
    assert safe["weights"].startswith("q8.gguf#")
    assert safe_settings(safe, MODEL_SETTINGS) == safe


def test_an_unknown_setting_is_refused_and_defaults_make_no_variant(book):
    with pytest.raises(Refused, match="temperature"):
        scored(book, "a", 1, model_settings={"temprature": 1})
    assert scored(book, "a", 1, model_settings={"epochs": 1}).variant is None


def test_a_label_has_what_differs_among_the_variants_admitted(book):
    scored(book, "a", 10, model_settings=Q2, **JANUARY)
    scored(book, "a", 30, model_settings=Q8, **JUNE)
    assert values(book, "2026-02-01") == {"a": 0.25}
    assert values(book) == {"a+weights=q2.gguf": 0.25, "a+weights=q8.gguf": 0.75}
    assert values(book, where={"n_scored": 40, "value": 0.75}) == {"a+weights=q8.gguf": 0.75}


def test_every_label_selects_its_own_variant(book):
    settings = [Q2, Q8, Q8 | {"chat_template": "{{ text }}"}, Q8 | {"temperature": 0.7}, {"dtype": "float16"}]
    for right, one in enumerate(settings, 1):
        scored(book, "a", right, model_settings=one)
    scored(book, "a", 20, model_settings=Q2, revision="step5+abc")
    scored(book, "a+", 21)
    shown = values(book)
    assert {"a+default", "a+chat_template+weights=q8.gguf", "a@step5+abc"} - shown.keys() == set()
    for label in shown:
        assert values(book, where={"model": label}) == {label: shown[label]}


def test_a_plain_name_as_the_reference_means_the_plainest_variant(book):
    scored(book, "a", 10, model_settings=Q2)
    scored(book, "a", 30, model_settings=Q8)
    with pytest.raises(Refused, match=r"several variants.*a\+weights=q2.gguf"):
        compare(book.view(), ref="a")
    scored(book, "a", 20, model_settings={})
    for ref in ("a", "a+default"):
        assert sorted(row.delta for row in compare(book.view(), ref=ref)) == [-0.25, 0.25]


def test_variants_have_their_own_recorded_contrasts_and_family_members(book):
    member = {"model": "b+weights=q8.gguf", "model_ref": "a", "task": "t", "metric": "acc"}
    book.append({"type": "family", "family": "main", "members": [member]})
    scored(book, "a", 10)
    scored(book, "b", 20, model_settings=Q2)
    scored(book, "b", 30, model_settings=Q8)
    rows = record_contrasts(book, ref="a")
    assert [(row.delta, row.family, row.family_size) for row in rows] == [(0.25, None, 1), (0.5, "main", 1)]
    assert [row.id for row in compare(book.view(), family="main")] == [rows[1].id]


def test_unlike_setups_are_listed_and_neither_tested_recorded_nor_ranked(book):
    scored(book, "a", 10, task_settings=V1)
    scored(book, "b", 30, task_settings=V2)
    (row,) = answer = record_contrasts(book)
    assert (row.delta, row.p_raw, row.id, row.flags) == (None, None, None, "not comparable: task_version")
    assert "task_version" in answer.notes[0]
    assert not book.view().state("contrast")
    rows = Grid(leaderboard(book.view())).rows
    assert [(row.setup, list(row.standings)) for row in rows] == [("task_version=1", ["a"]), ("task_version=2", ["b"])]


def test_across_overlooks_only_the_settings_that_it_names(book):
    scored(book, "a", 10, task_settings=V1)
    scored(book, "b", 30, task_settings=V2)
    scored(book, "c", 30, task_settings=V2 | {"subset": "hard"})
    rows = compare(book.view(), ref="a", across="task_version")
    assert [(row.delta, row.flags) for row in rows] == [(0.5, "across:task_version"), (None, "not comparable: subset")]
    assert [row.delta for row in compare(book.view(), ref="a", across="setup")] == [0.5, 0.5]
    with pytest.raises(BadUsage, match="task_version"):
        compare(book.view(), across="task_versoin")


def test_contrasts_across_setups_are_questions_of_their_own(book):
    scored(book, "a", 10, task_settings=V1)
    scored(book, "a", 20, task_settings=V2)
    assert [row.flags for row in compare(book.view())] == ["not comparable: task_version"]
    scored(book, "b", 30, task_settings=V2)
    rows = record_contrasts(book, ref="a", across=["task_version"])
    assert sorted((row.model, row.delta) for row in rows) == [("a", 0.25), ("b", 0.25), ("b", 0.5)]
    assert {row.family_size for row in rows} == {len(book.view().state("contrast"))} == {3}


@pytest.mark.parametrize("unrecorded", [{}, {"task_settings": {"data": "quiz"}}, {"setup": "args-0123abcd"}])
def test_a_setting_that_was_never_recorded_is_no_known_difference(book, unrecorded):
    scored(book, "old", 10, **unrecorded)
    scored(book, "new", 30, task_settings=V1 | ({"arguments": {"n": 3}} if "setup" in unrecorded else {}))
    assert [(row.delta, row.flags) for row in compare(book.view(), ref="old")] == [(0.5, "settings_unrecorded")]


def test_a_contrast_says_when_two_models_were_run_differently(book):
    scored(book, "a", 10, model_settings=Q2)
    scored(book, "b", 30, model_settings=Q8 | {"system_prompt": "Be brief"})
    assert [row.flags for row in compare(book.view())] == ["run_differs:system_prompt"]


def test_placeholders_find_results_with_settings(book):
    book.append([result(state="not_run"), result(model="n", state="not_run", setup="task_version=2")])
    for model in "mn":
        scored(book, model, 10, model_settings=Q2, task_settings=V1)
    assert [(row.model, row.setup) for row in book.view().state(Result) if row.is_placeholder] == [
        ("n", "task_version=2")
    ]
    scored(book, "n", 10, task_settings=V2)
    assert not any(row.is_placeholder for row in book.view().state(Result))


def test_steps_are_cells_of_their_own_and_go_by_number(book):
    for right, named in enumerate(({"step": 10_000}, {"revision": "step2000"}, {"revision": "main", "step": 300})):
        scored(book, "a", right, **named)
    assert Grid(leaderboard(book.view())).models == ["a@main+step300", "a@step2000", "a@step10000"]
    assert {row.revision_ref for row in compare(book.view(), ref="a@2000")} == {"step2000"}
    with pytest.raises(Refused, match="names step 5"):
        scored(book, "a", 1, revision="step5", step=6)


def test_a_scan_covers_the_variant_that_it_names_or_else_all(book, tmp_path):
    scored(book, "a", 10, model_settings=Q2)
    scored(book, "a", 30, model_settings=Q8)
    (hits := tmp_path / "hits.csv").write_text("task,item\nt,3\n")
    for name, states in (("a+weights=q8.gguf", ["unscanned", "flagged"]), ("a", ["flagged", "flagged"])):
        import_hits(book, model=name, hits=hits)
        assert [row.contamination for row in contamination(book.view())] == states


def test_a_document_has_each_variant_and_one_setup_for_a_task(book):
    book.append(suite(("t", {"setup": "task_version=2"})))
    scored(book, "a", 10, model_settings=Q2, task_settings=V2)
    scored(book, "a", 30, model_settings=Q8, task_settings=V2)
    scored(book, "a", 1, model_settings=Q8, task_settings=V1)
    record_contrasts(book)
    document, _ = exported(book)
    labels = ["a+weights=q2.gguf", "a+weights=q8.gguf"]
    assert [(one["model_id"], one["value"]) for one in document["observations"]] == [
        (labels[0], 0.25),
        (labels[1], 0.75),
    ]
    assert [[one["model_ref"], one["model_id"]] for one in document["contrasts"]] == [labels]


def test_a_document_refuses_to_set_unlike_setups_side_by_side(book):
    book.append(suite())
    scored(book, "a", 10, task_settings=V1)
    scored(book, "b", 30, task_settings=V2)
    with pytest.raises(Refused, match=r"tasks\[t\].setup.*task_version=1.*task_version=2"):
        exported(book)


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared cases")
def test_real_logs_with_other_weights_or_another_version(db):
    logs = SHARED / "cases" / "runs" / "lm-settings"
    run("import", db, *(logs / name for name in ("a-q2", "a-q8", "b-chat")))
    lines = run("compare", db, "--ref", "org/a+weights=a.Q2_K.gguf", "--format", "jsonl").stdout.splitlines()
    found = [(row["label"], row["delta"]) for row in map(json.loads, lines)]
    assert found == [("org/a+weights=a.Q8_0.gguf", 1), ("org/b", None)]
