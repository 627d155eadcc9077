"""Training curves. All figures are synthetic."""

from xml.etree import ElementTree

import pytest

from ledger import Refused
from ledger.benchmarks import alias, compare, curve, leaderboard
from tests.benchmarks.support import result, scored
from tests.support import run, run_rows


@pytest.fixture
def trained(book):
    for step, right in [(10_000, 38), (900, 5), (2_000, 36), (80_000, 20)]:
        scored(book, "m", right, step=step)
        if step != 2_000:
            book.append(result(right / 40, task="u", revision=f"step{step}", stderr=0.05))
    return book


def test_a_curve_goes_by_number_and_names_the_best_and_its_ties(trained):
    points = curve(trained.view(), tasks="t")
    expected = [(900, "behind"), (2_000, "tied"), (10_000, "best"), (80_000, "behind")]
    assert [(point.step, point.against_best) for point in points] == expected
    assert all(point.lower < point.value < point.upper for point in points)
    assert "flatters" in points.notes[-1]
    ranked = {row.step: row.against_best for row in leaderboard(trained.view(), where={"task": "t"})}
    assert ranked == dict(expected)


def test_contrasts_of_checkpoints_go_by_number_too(trained):
    rows = compare(trained.view(), ref="m@900", where={"task": "t"})
    assert [row.revision for row in rows] == ["step2000", "step10000", "step80000"]


@pytest.mark.parametrize("options", [{}, {"tasks": "u"}, {"most": 9}])
def test_a_missing_or_failed_checkpoint_is_a_gap_whatever_is_selected(trained, options):
    trained.append(result(None, task="u", metric=None, step=90_000, state="failed"))
    points = [point for point in curve(trained.view(), **options) if point.task == "u"]
    expected = [(0.125, "ok"), (None, "missing"), (0.95, "ok"), (0.5, "ok"), (None, "failed")]
    assert [(point.value, point.state) for point in points] == expected
    assert points[0].upper == pytest.approx(0.125 + 1.96 * 0.05, abs=1e-4)


def test_variants_setups_and_seeds_are_curves_of_their_own(book):
    kinds = [{}, {"variant": "q4"}, {"shots": 5}, {"model": "n"}]
    book.append([result(0.5, step=step) | kind for step in (1, 2) for kind in kinds])
    book.append([result(0.5, "s", revision=f"seed{seed}-step{step}") for seed in (1, 2) for step in (1, 2)])
    book.append(result(0.5, "final"))
    points = curve(book.view())
    assert [(point.curve, point.step) for point in points] == [(at, step) for at in range(1, 7) for step in (1, 2)]
    assert {point.label for point in points} == {"m+default", "m+q4", "n", "s@seed1", "s@seed2"}
    assert "no step: 1 result" in points.notes[0]


def test_a_metric_can_name_its_filter_and_a_mistyped_task_is_refused(book):
    book.append([result(0.5, metric=f"em,{filter}", step=1) for filter in ("strict", "loose")])
    assert [point.filter for point in curve(book.view(), metrics="em,strict")] == ["strict"]
    with pytest.raises(Refused, match="task 'tt'"):
        curve(book.view(), tasks="tt")


def test_aliases_make_paths_one_curve_from_then_on(book):
    book.append([result(0.2, "out/a"), result(0.4, "out/b")])
    before = book.view()
    for old, new in [("out/a", "m@20"), ("out/b", "m@100")]:
        alias(book, old, new, reason="checkpoints")
    assert [(point.label, point.step) for point in curve(book.view(), models="m")] == [("m", 20), ("m", 100)]
    assert not curve(before)


def test_a_limit_keeps_the_tasks_that_most_models_have_and_says_so(trained):
    trained.append(result(0.5, "n", task="u", step=1))
    for options in ({}, {"metrics": "acc"}):
        points = curve(trained.view(), most=2, **options)
        assert {point.task for point in points} == {"u"}
        assert "1 of 2 tasks" in points.notes[0]
    with pytest.raises(Refused, match="'x'"):
        curve(trained.view(), models="x")


def test_the_command_draws_in_the_terminal_and_as_svg(trained, db, tmp_path):
    trained.append([result(0.5, "<script>&\x1b", step=step) for step in (1, 2)])
    drawn = run("curve", db).stdout
    assert "Best: step 10000. Cannot be told from it: 2000." in drawn
    assert "missing" in drawn
    assert "\x1b" not in drawn
    assert run_rows("curve", db) == curve(trained.view()).rows()
    run("curve", db, "-o", tmp_path / "curve.svg")
    texts = list(ElementTree.parse(tmp_path / "curve.svg").getroot().itertext())
    assert "<script>&\\x1b" in texts


def test_many_curves_take_a_line_each_and_all_are_in_the_picture(book, db, tmp_path, monkeypatch):
    names = [f"{family}-{size}" for family in "abc" for size in ("70m", "410m", "1.4b", "12b")]
    book.append([result(step / 50, name, step=step, stderr=0.01) for name in names for step in range(40)])
    monkeypatch.setenv("COLUMNS", "100")
    lines = run("curve", db).stdout.splitlines()
    assert [line.split()[0] for line in lines if "▁" in line] == names
    assert max(map(len, lines)) <= 100
    run("curve", db, "-o", tmp_path / "curve.svg")
    assert set(names) <= set(ElementTree.parse(tmp_path / "curve.svg").getroot().itertext())
