import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from ledger import export
from ledger.exchange import stale_exports
from ledger.exchange.adapter import adapters
from ledger.exchange.figures import changed_figures, keyed
from ledger.exchange.stale import stale
from tests.store.tampering import attach
from tests.studies import toy
from tests.support import outcome, prediction, real_clock, run, run_rows

WEEKS = ("2026-02-07", "2026-02-14", "2026-02-21")


@pytest.fixture(autouse=True)
def forecasts(book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, week in enumerate(WEEKS):
        book.append(outcome(10 * number, week, "2026-02-25", id=f"o{number}"))
        book.append(prediction("m1", week, "2026-02-01", value=5, id=f"p{number}"))


def note(number):
    return {"type": "x-note", "key": str(number)}


def figures(answer):
    return [(row.name, row.before, row.after, row.events) for row in answer]


@pytest.mark.parametrize("format", ["events", "lake"])
def test_an_export_of_the_whole_ledger_goes_stale_only_when_what_it_holds_changes(book, db, format):
    export(book.view(), format, "all", publish="all")
    book.correct(book.append(outcome(7, "2026-02-28")).id, value=8, reason="it never held this")
    assert not stale(book.view())
    book.correct("o1", id="fix", value=426, reason="late reports")
    book.retract("o2", reason="wrong file", void=True)
    answer = stale(book.view())
    assert figures(answer) == [("all", 10, 426, ("fix", "void of o2")), ("all", 20, None, ("fix", "void of o2"))]
    assert answer[0].figure == "outcome task=flu week=2026-02-14 / value"


@real_clock
def test_a_correction_is_named_among_other_events_with_its_figures(book, db):
    run("export", db, "hubverse", "hub", "--publish", "season")
    fix = outcome(426, WEEKS[1], id="fix", revises="o1", reason="late reports")
    position = book.append([*map(note, range(20)), fix, *map(note, range(20, 30))])[20].position
    (row,) = run_rows("stale", db, status=1)
    assert (row["kind"], row["name"], row["before"], row["after"]) == ("export", "season", 10, 426)
    assert (row["events"], row["positions"], row["reason"]) == (["fix"], [position], "late reports")
    assert "week=2026-02-14" in row["figure"]
    assert "late reports" in run("stale", db, status=1).stdout
    run("stale", db, "--known-at", position - 21)
    run("stale", db, "--as-of", "2026-03-01")
    run("stale", db, "--where", "kind=window")


def test_an_export_that_lists_every_version_gives_the_revised_figure_too(book):
    export(book.view(), "handoff", "snapshot", publish="handoff")
    book.correct("o1", id="fix", value=426, reason="late reports")
    assert figures(stale(book.view()))[0] == ("handoff", 10, 426, ("fix",))


@real_clock
def test_contrasts_and_study_reports_are_listed_beside_exports(book, db):
    toy.ran(book)
    export(book.view(), "study", "report", publish="paper")
    scores = {"m": [1] * 9 + [0], "ref": [1] * 2 + [0] * 8}
    rows = (f"{model},t,{item},{score}\n" for model in scores for item, score in enumerate(scores[model]))
    Path("items.csv").write_text("model,task,item,score\n" + "".join(rows))
    run("import", db, "items.csv")
    run("compare", db, "--ref", "ref", "--record")
    run("export", db, "csv", "table.csv", "--publish", "table")
    run("stale", db)

    Path("fix.csv").write_text("model,item,score\nm,0,0\n")
    run("amend", db, "--task", "t", "--patch", "fix.csv", "--code", "gold", "--reason", "mislabelled")
    book.correct(toy.result_of(book, "positive/toy-a/English-Latin/1").id, reason="misread", scores={"toy-a": 1})
    first = {}
    for row in stale(book.view()):
        first.setdefault(row.kind, row)
    assert {kind: row.reason for kind, row in first.items()} == {
        "study_report": "misread",
        "export": "mislabelled",
        "contrast": "mislabelled",
    }
    assert first["study_report"].figure.startswith("report.json")
    assert (first["export"].before, first["export"].after) == (0.9, 0.8)
    assert (first["contrast"].before, first["contrast"].after) == pytest.approx((0.7, 0.6))


def test_additions_withdrawals_and_voids_are_changes(book):
    export(book.view(), "hubverse", "hub", publish="season")
    book.append(outcome(7, "2026-01-31", id="earlier"))
    book.retract("o2", reason="wrong file", void=True)
    assert {(row.before, row.after) for row in stale(book.view())} == {(None, 7), (20, None)}
    assert stale(book.view())[0].events == ("earlier", "void of o2")


def test_an_as_of_export_is_changed_only_by_what_could_be_known_then_and_a_known_at_one_by_nothing(book):
    export(book.view(as_of="2026-03-01"), "hubverse", "then", publish="then")
    export(book.view(known_at=7), "hubverse", "received", publish="received")
    book.correct("o0", value=1, reason="today")
    assert not stale(book.view())
    book.correct("o1", id="back", value=11, reason="missed", available_at="2026-02-27", basis="source_supported")
    assert figures(stale(book.view())) == [("then", 10, 11, ("back",))]


def test_a_change_that_was_changed_back_is_none(book):
    export(book.view(), "hubverse", "hub", publish="season")
    book.correct(book.correct("p1", value=6, reason="slip").id, value=5, reason="undone")
    assert not stale(book.view())


def test_publishing_again_or_retracting_clears_it(book, db):
    first = export(book.view(), "hubverse", "hub", publish="season").publication
    book.correct("o1", value=11, reason="late")
    run("stale", db, status=1)
    second = export(book.view(), "hubverse", "hub", publish="season", force=True).publication
    run("stale", db)
    assert [row["id"] for row in run_rows("lineage", db, second.id)] == [first.id, second.id]
    book.correct("o2", value=21, reason="late")
    book.retract(second.id, reason="taken down")
    run("stale", db)


def test_an_erased_artifact_makes_the_export_that_held_it_stale(book, db):
    digest = attach(book, b"private")
    export(book.view(), "events", "log", publish="log")
    export(book.view(), "hubverse", "hub", publish="season")
    run("redact", db, digest, "--reason", "an API key")
    assert [(row.name, row.reason) for row in stale(book.view())] == [("log", "an API key")]


def test_when_the_search_is_cut_short_it_says_so_and_misses_no_event(book, monkeypatch):
    monkeypatch.setattr(stale_exports, "MOST_TRIES", 3)
    export(book.view(), "hubverse", "hub", publish="season")
    fixes = [outcome(99, week, revises=f"o{number}", reason="late") for number, week in enumerate(WEEKS)]
    changed = book.append([fixes[0], note(1), fixes[1], note(2), fixes[2]])[::2]
    answer = stale(book.view())
    assert {receipt.position for receipt in changed} < set(answer[0].positions)
    assert "may not have" in answer.notes[0]


def scored(model, task, value):
    return {"type": "result", "model": model, "task": task, "metric": "acc", "value": value}


@pytest.mark.parametrize(("causes", "others"), [(1, 10), (1, 300), (12, 300)])
def test_each_event_responsible_takes_one_more_export_however_many_others_there_are(book, monkeypatch, causes, others):
    shown = book.append([scored("shown", f"t{at}", 0.5) for at in range(12)])
    export(book.view(), "csv", "table.csv", publish="table", where={"model": "shown"})
    # Some of these have the same task and the same value as a correction beside them.
    book.append([scored(f"before{at}", f"t{at % 12}", 0.6 + at % 12 / 100) for at in reversed(range(others))])
    fixes = [book.correct(one.id, value=0.6 + at / 100, reason="late") for at, one in enumerate(shown[:causes])]
    book.append([scored(f"after{at}", f"t{at % 12}", 0.6 + at % 12 / 100) for at in range(others)])
    monkeypatch.setattr(stale_exports, "write_draft", made := Mock(wraps=stale_exports.write_draft))
    answer = stale(book.view())
    assert (answer[0].positions, answer.notes) == (tuple(fix.position for fix in fixes), [])
    assert made.call_count == 2 + causes


def test_more_events_responsible_than_tries_take_three_exports_and_a_note(book, monkeypatch):
    shown = book.append([scored("shown", f"t{at}", 0.5) for at in range(stale_exports.MOST_TRIES + 1)])
    export(book.view(), "csv", "table.csv", publish="table", where={"model": "shown"})
    book.append([note(at) for at in range(9)])
    fixes = [book.correct(one.id, value=0.6, reason="late") for one in shown]
    book.append([note(at) for at in range(9, 18)])
    monkeypatch.setattr(stale_exports, "write_draft", made := Mock(wraps=stale_exports.write_draft))
    answer = stale(book.view())
    assert (answer[0].positions, made.call_count) == (tuple(fix.position for fix in fixes), 3)
    assert "may not have" in answer.notes[0]


def test_an_event_that_only_happens_to_hold_a_changed_figure_is_not_named(book):
    one, other = book.append([scored("shown", task, 0.5) | {"provider": "ours"} for task in "tu"])
    mistake = book.correct(other.id, value=0.9, reason="a mistake")
    export(book.view(), "csv", "table.csv", publish="table", where={"provider": "ours"})
    fix = book.correct(one.id, value=0.6, reason="late")
    book.append(scored("shown", "u", 0.5) | {"provider": "theirs"})
    void = book.retract(mistake.id, reason="it was right", void=True)
    answer = stale(book.view())
    assert (answer[0].positions, answer.notes) == ((fix.position, void.position), [])


def test_a_cause_that_no_figure_points_to_is_still_found(book):
    book.append([scored("shown", "t", 0.5), scored("other", "t", 0.6)])
    export(book.view(), "csv", "table.csv", publish="table", where={"task": "t"})
    decoys = book.append([scored("shown", f"u{at}", 0.5) for at in range(9)])
    cause = book.append({"type": "direction", "metric": "acc", "better": "lower"})
    book.correct(decoys[0].id, value=0.6, reason="late")
    assert stale(book.view())[0].positions == (cause.position,)


def test_a_dry_run_shows_only_what_that_correction_would_make_stale(book, db):
    export(book.view(), "hubverse", "hub", publish="season")
    book.correct("o0", value=1, reason="already stale")
    window = {"type": "window", "model": "m1", "task": "flu", "metric": "mae", "start": WEEKS[1], "end": WEEKS[1]}
    book.append(window | {"value": 5, "depends_on": ["p1", "o1"]})
    before = book.view().receipt
    command = ("correct", db, "o1", "--set", "value=426", "--reason", "late", "--dry-run")
    (row,) = run_rows(*command)
    assert row["position"] == before.position + 1
    assert [(one["kind"], one["before"], one["after"]) for one in row["stale"]] == [
        ("export", 10, 426),
        ("window", 5, 421),
    ]
    shown = run(*command)
    assert "421" in shown.stdout
    assert "2 results stale" in shown.stderr
    assert book.view().receipt == before


@real_clock
def test_an_increment_needs_no_earlier_folder_to_be_made_again(book, db):
    run("export", db, "handoff", "first")
    book.append(outcome(7, "2026-02-28"))
    run("export", db, "handoff", "second", "--since", "first", "--publish", "increment")
    shutil.rmtree("first")
    book.append(note(1))
    assert "give the same bytes" in run("reproduce", db, "second.receipt.json").stdout
    assert "Nothing is stale" in run("stale", db).stderr


@pytest.mark.parametrize("verb", ["correct --set value=1", "amend --set value=1 --code method", "retract"])
def test_a_revision_dated_before_its_version_says_when_it_counts_from(db, verb):
    name, *options = verb.split()

    def said(version, day):
        clock = ("--available-at", day, "--basis", "source_supported")
        return run(name, db, version, *options, "--reason", "late", *clock).stderr

    early = said("o1", "2026-02-20")
    assert "2026-02-20 is before o1 was available, so this counts from 2026-02-25T23:59:59" in early
    assert "retract DB o1 --void" in early
    assert "--void" not in said("o2", "2026-02-25")


def test_a_format_that_names_no_figures_goes_stale_by_file(book, monkeypatch):
    monkeypatch.setitem(adapters(), "hubverse", replace(adapters()["hubverse"], figures=None))
    published = json.loads(export(book.view(), "hubverse", "hub", publish="season").receipt_path.read_text())
    book.correct("o1", id="fix", value=426, reason="late reports")
    (row,) = stale(book.view())
    assert (row.figure, row.events) == ("target-data/time-series.csv", ("fix",))
    assert row.before == published["files"][row.figure] != row.after


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (
            [{"m": "01", "n": "1"}, {"m": "02", "n": "2"}],
            [{"m": "00", "n": "5", "note": "new"}, {"m": "01", "n": "1"}, {"m": "02", "n": "3"}],
            [("m=02 / n", 2, 3), ("m=00 / n", None, 5)],
        ),
        ([{"m": "a", "id": "x", "n": 2}], [{"m": "a", "id": "y"}], [("m=a / n", 2, None), ("m=a / id", "x", "y")]),
        ([{"m": "a", "n": 7}, {"m": "a", "n": 8}], [{"m": "a", "n": 7}, {"m": "a", "n": 9}], [("m=a (2) / n", 8, 9)]),
        ([{"m": "a"}], [], [("m=a / m", "a", None)]),
        (
            {"sha": "a" * 64, "gates": [{"m": "g", "ci": [1, 2]}]},
            {"sha": "b" * 64, "gates": [{"m": "g", "ci": [1, 3]}]},
            [("gates / m=g / ci / 1", 2, 3)],
        ),
    ],
)
def test_figures_are_paired_by_name(before, after, expected):
    assert changed_figures(keyed(before, ["m"]), keyed(after, ["m"])) == expected
