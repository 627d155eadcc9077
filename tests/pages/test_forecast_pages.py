"""The fan, the breakdowns, calibration, the triangle and the Changes page."""

import pytest

from ledger import BadUsage, Ledger, import_files, revisions, score, why
from ledger.pages import changes, forecasts
from ledger.pages.charts.style import svg_of
from ledger.pages.model import Choice
from ledger.scoring import location_names
from tests.pages.test_pages import texts
from tests.scoring.test_why import FLU, dated
from tests.support import outcome, prediction, run


def panels(page, part, view, **chosen):
    return list(page.PAGE.parts[part](view, Choice(**chosen)))


@pytest.fixture(scope="module")
def season(flusight_db):
    with Ledger(flusight_db) as book:
        yield book.view()


@pytest.mark.parametrize("model", ["FluSight-baseline", "UMass-flusion"])
def test_the_fan_draws_what_is_scored_at_one_named_horizon(season, model):
    chosen = FLU | {"model": model, "series": "location 06"}
    counts = score(season, where=FLU | {"model": model, "location": "06"}, by="horizon")
    assert len(counts) > 3
    for row in counts:
        fan, *_ = panels(forecasts, "fan", season, horizon=row.group["horizon"], **chosen)
        assert len(fan.table.rows if fan.table else ()) == row.n + row.pending
        assert f"at horizon {row.group['horizon']}, for California (06)" in (fan.about or fan.empty)
        assert any(f"{row.hindsight} hindsight" in note for note in fan.notes) == bool(row.hindsight)
    assert "at horizon 0," in panels(forecasts, "fan", season, **chosen)[0].about
    fan, _ = panels(forecasts, "fan", season, round="2026-01-10", **chosen)
    assert [row[0].detail for row in fan.table.rows][-4:] == [f"horizon {at}, round 2026-01-10" for at in range(4)]


def test_the_fan_has_the_version_that_counts_and_a_horizon_from_the_rounds_date(book):
    def made(day, value):
        return prediction(
            "a", "2026-01-08", f"2026-01-0{day}", value=value, dims={"round": f"2026-01-0{day}"}, id=f"p{day}"
        )

    book.append([made(1, 5), made(6, 7), outcome(9, "2026-01-08", at="2026-01-09")])
    book.correct("p6", value=9, **dated(12))
    drawn = [panels(forecasts, "fan", book.view(), horizon=horizon)[0] for horizon in (None, "7 days")]
    assert [texts(fan)[0][1] for fan in drawn] == ["7", "5"]
    assert "at horizon 2 days" in drawn[0].about


@pytest.mark.parametrize("transform", [None, "log1p"])
def test_scores_by_horizon_and_location_are_those_of_score(season, transform):
    options = {"baseline": "FluSight-baseline", "transform": transform}
    [by_horizon], [by_location] = (panels(forecasts, f"breakdown_{at}", season, **FLU, **options) for at in (1, 2))
    for panel, field, value, heading in (
        (by_horizon, "horizon", "2", "2"),
        (by_location, "location", "06", "California (06)"),
    ):
        cells = {row[0].text: row[panel.table.columns.index(heading)] for row in panel.table.rows}
        rows = [
            row for row in score(season, where=FLU, by=field, intervals=True, **options) if row.group[field] == value
        ]
        assert len(rows) == len(cells) and rows[0].rank_lower
        for row in rows:
            assert cells[row.model].text == f"{row.relative_skill:.3f}"
            interval = f" ({row.rank_lower} to {row.rank_upper})" if row.rank_lower else ""
            assert cells[row.model].detail.startswith(f"#{row.rank}{interval} · WIS")


def test_the_triangle_is_that_of_revisions_for_the_fans_series(season):
    triangle, _ = panels(forecasts, "triangle", season.at("2026-02-01"), series="location US", **FLU)
    *_, row, _ = revisions(season.at("2026-02-01"), where={"task": FLU["task"], "location": "US"})
    assert texts(triangle)[-2][:4] == [row["target_end_date"], f"{row['lag_0']:,.0f}", f"{row['lag_1']:,.0f}", ""]


def test_a_hub_with_only_oracle_output_has_a_triangle(book):
    book.append(prediction(week="2026-01-03", at="2026-01-01", value=4))
    book.append(outcome(5, "2026-01-03", "2026-01-04", type="oracle", id="o1"))
    book.correct("o1", value=7, **dated(12))
    triangle, *_ = panels(forecasts, "triangle", book.view())
    [row] = texts(triangle)
    assert (row[0], row[1], *row[-2:]) == ("2026-01-03", "5", "7", "1")
    assert "type=oracle" in triangle.table.rows[0][0].link


@pytest.mark.parametrize("part", ["ranks", "calibration"])
def test_long_names_are_drawn_whole_even_on_a_phone(book, part):
    names = [f"An_institute-a_rather_long_model_{at}" for at in range(7)]
    book.append(
        [
            prediction(name, at="2026-01-01", quantiles={"0.25": at, "0.5": at + 1, "0.75": 9})
            for at, name in enumerate(names)
        ]
    )
    book.append(outcome(3, at="2026-01-02"))
    [panel] = panels(forecasts, part, book.view())
    for width in (330, 1000):
        drawn = svg_of(panel.chart | {"width": width})
        assert all(f">{name}<" in drawn for name in names)
        assert int(drawn.partition('width="')[2].partition('"')[0]) <= width


@pytest.mark.parametrize("joined", ["2026-01-11", "2026-01-05"], ids=["absent", "pending"])
def test_a_baseline_that_joined_later_gives_no_figure_before(book, joined):
    book.append([prediction(model, at="2026-01-01", value=value) for model, value in (("a", 10), ("b", 90))])
    book.append([outcome(20, at="2026-01-02"), prediction("late", "w2", joined, value=5)])
    book.append([prediction(model, "w2", "2026-01-11", value=value) for model, value in (("a", 900), ("b", 7))])
    book.append(outcome(6, "w2", at="2026-01-12"))
    [ranks] = panels(changes, "ranks", book.view(), start="2026-01-10", baseline="late")
    assert ranks.table.columns[3] == "Relative MAE before"
    assert {row[1]: row[3] for row in texts(ranks)} == {"a": "–", "b": "–", "late": "–"}
    assert any("late had no score at the start" in note for note in ranks.notes)
    [movers] = panels(changes, "movers", book.view(), start="2026-01-10", baseline="late")
    assert "Relative MAE" in movers.about
    assert texts(movers)[0][0] == "b passed a"
    assert {cause.gap_before for cause in why(book.view(), start="2026-01-10", baseline="late")} == {None}


def test_a_baseline_that_never_had_a_score_leaves_both_ends_in_the_mean_score(book):
    book.append([prediction(model, at="2026-01-01", value=value) for model, value in (("a", 10), ("b", 90))])
    book.append([outcome(20, at="2026-01-02", id="o1"), prediction("late", "w2", "2026-01-11", value=5)])
    book.correct("o1", value=80, **dated(12))
    [ranks] = panels(changes, "ranks", book.view(), start="2026-01-10", baseline="late")
    assert ranks.table.columns[3:] == ["MAE before", "MAE after"]
    [cause] = why(book.view(), start="2026-01-10", baseline="late")
    assert (cause.metric, cause.gap_before, cause.gap_after, cause.effect) == ("mae", -60, 60, 120)


def test_changes_says_what_is_wrong_with_its_start(book):
    book.append([prediction(at="2026-01-01", value=1), outcome(2, at="2026-01-02")])
    [movers] = panels(changes, "movers", book.view(), start="2025-01-01")
    assert movers.empty == "No model was ranked at the start."
    with pytest.raises(BadUsage, match="neither a time"):
        panels(changes, "ranks", book.view(), start="soon")


def test_each_step_of_a_net_change_has_its_own_reason(book):
    book.append(outcome(1, at="2026-01-02", id="o1"))
    book.correct("o1", id="o2", value=50, **dated(11))
    start = str(book.view().receipt.position)
    book.correct("o2", id="o3", value=51, **dated(12))
    _, listed = panels(changes, "facts", book.view(), start="2026-01-10")
    steps = [(row[1].detail or row[1].text, row[2].text) for row in listed.table.rows]
    assert steps == [
        ("in 2 steps", "value 1 → 51"),
        ("1. correct: on the 11th", "value 1 → 50"),
        ("2. correct: on the 12th", "value 50 → 51"),
    ]
    for id in ("o3", "o2"):
        book.retract(id, void=True, reason=f"{id} was a slip")
    _, listed = panels(changes, "facts", book.view(), start=start)
    assert [(row[1].detail, row[2].text) for row in listed.table.rows] == [("o2 was a slip", "value 50 → 1")]


def test_the_changes_go_on_past_the_first_page(book):
    book.append([outcome(week, f"w{week}", at="2026-01-11") for week in range(45)])
    pages = [panels(changes, "facts", book.view(), start="2026-01-10", offset=offset)[1] for offset in (0, 20, 40)]
    assert len({row[1] for page in pages for row in texts(page)}) == 45
    assert [list(page.links) for page in pages] == [["Next"], ["Previous", "Next"], ["Previous"]]
    assert "offset=40" in pages[1].links["Next"]


def test_many_locations_come_in_blocks(book):
    places = [f"{number:02}" for number in range(9)]
    for at, place in enumerate(places):
        case = {"case": {"location": place, "week": "2026-01-03"}}
        book.append([prediction(model, at="2026-01-01", value=value) | case for model, value in (("a", 1), ("b", at))])
        book.append(outcome(20, at="2026-01-05") | case)
    first, last = (panels(forecasts, "breakdown_1", book.view(), split=split)[0] for split in (None, "location 07"))
    assert [*first.table.columns[1:], *last.table.columns[1:]] == places
    assert {row[0].text: row[2].detail for row in last.table.rows} == {"a": "#2 · MAE 19", "b": "#1 · MAE 12"}


def test_a_hubs_list_of_locations_names_them_from_when_it_came(book, tmp_path):
    run("demo", tmp_path / "demo")
    hub = tmp_path / "demo" / "forecasts" / "hub"
    import_files(book, hub)
    before = book.view()
    (hub / "auxiliary-data").mkdir()
    (hub / "auxiliary-data" / "locations.csv").write_text("location,location_name\n01,North\nUS,US\n")
    import_files(book, hub)
    assert [location_names(view, "admissions") for view in (before, book.view())] == [{}, {"01": "North"}]
