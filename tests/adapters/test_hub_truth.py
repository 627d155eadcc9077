"""Oracle output and the time series, and a hub's weekly import."""

import json

import pytest

from ledger import Ledger, PartlyRefused, export, import_files
from ledger.behaviour import behaviour
from tests.adapters.hubs import (
    FORECAST,
    FRIDAY,
    HEADER,
    LATER,
    MONDAY,
    ORACLE,
    SERIES,
    TASKS,
    TUESDAY,
    VINTAGES,
    configuration,
    forecast,
    observed,
    parquet,
    round_of,
    scores,
    tasks_json,
    values,
    vintage,
)
from tests.support import run, run_rows

TYPED = "target,location,horizon,target_end_date,output_type,output_type_id,oracle_value\n"
BOTH = observed(6) + "cases,NA,2026-01-10,1\n"
TREND = "".join(f"2026-01-10,trend,0,01,2026-01-10,pmf,{name},{p}\n" for name, p in (("up", 0.9), ("down", 0.1)))
GRADED = ("n", "ae_median", "pending", "truth", "pending_in_other")


@pytest.fixture
def both(hub, book):
    hub.commit(MONDAY, {FORECAST: forecast(10, 10)})
    hub.commit(TUESDAY, {SERIES: BOTH})
    hub.commit(FRIDAY, {ORACLE: TYPED + "cases,01,0,2026-01-10,quantile,NA,9\ncases,NA,1,2026-01-10,quantile,NA,5\n"})
    import_files(book, hub.path)


def test_oracle_output_grades_once_the_view_holds_it(both, book, db):
    assert scores(book, *GRADED) == [(1, 1, 1, "oracle", 1)]
    assert (
        scores(book, *GRADED, outcomes_as_of=TUESDAY)
        == scores(book, *GRADED, truth="time-series")
        == [(2, 6.5, 0, "time-series", 0)]
    )
    assert scores(book, *GRADED, outcomes_as_of=TUESDAY, truth="oracle") == [(0, None, 2, "oracle", 2)]
    assert "The time series has a value for 1 pending prediction" in run("score", db).stderr
    assert [row["n"] for row in run_rows("score", db, "--truth", "time-series")] == [2]
    assert values(book) == [6, 1]


def test_behaviour_grades_as_score_does(both, book):
    windows = [behaviour(book.view(time), window="1d", partial=True).rows() for time in (TUESDAY, LATER)]
    assert [(row["scored"], row["pending"]) for [row] in windows] == [(2, 0), (1, 1)]
    assert windows[1][0]["latest"] == 1


def test_an_export_keeps_both_series(both, book, tmp_path):
    export(book.view(), "hubverse", tmp_path / "out")
    with Ledger(tmp_path / "copy.db") as copy:
        import_files(copy, tmp_path / "out")
        for truth in ("oracle", "time-series"):
            assert scores(copy, *GRADED, truth=truth) == scores(book, *GRADED, truth=truth)


def test_a_handoff_carries_oracle_output_under_a_provider_of_its_own(both, book, tmp_path):
    export(book.view(), "handoff", tmp_path / "out")
    with Ledger(tmp_path / "copy.db") as copy:
        import_files(copy, tmp_path / "out")
        assert [found.value for found in copy.view().state("outcome", provider="Synthetic hub (oracle output)")] == [
            9,
            5,
        ]


def test_a_preferred_provider_outranks_the_hubs_oracle_output(both, book):
    case = {"target": "cases", "location": "NA", "target_end_date": "2026-01-10"}
    book.append({"type": "outcome", "task": "cases", "case": case, "value": 13, "provider": "mine"})
    assert scores(book, "n", "ae_median") == [(1, 1)]
    assert scores(book, "n", "ae_median", outcome_provider="mine") == [(1, 3)]
    assert scores(book, "n", "ae_median", outcome_provider="mine,Synthetic hub") == [(2, 2)]


def test_the_time_series_grades_the_output_types_that_oracle_output_does_not_name(hub, book):
    hub.commit(MONDAY, {FORECAST: forecast(10) + TREND})
    hub.commit(
        FRIDAY,
        {
            SERIES: BOTH,
            ORACLE: TYPED
            + "trend,01,0,2026-01-10,pmf,up,1\ntrend,01,0,2026-01-10,pmf,down,0\ncases,01,0,2026-01-10,mean,NA,9\n",
        },
    )
    import_files(book, hub.path)
    assert scores(book, "truth", "ae_median", "brier") == [
        ("time-series", 4, None),
        ("oracle", None, pytest.approx(0.02)),
    ]


@pytest.mark.parametrize(("first", "second"), [(SERIES, ORACLE), (ORACLE, SERIES)])
def test_whichever_series_came_first_decides_hindsight(hub, book, first, second):
    hub.commit("2026-01-08T12:00:00Z", {first: observed(6)})
    hub.commit(FRIDAY, {FORECAST: forecast(6)})
    hub.commit(LATER, {second: observed(6)})
    import_files(book, hub.path)
    assert scores(book, "n", "hindsight") == scores(book, "n", "hindsight", truth="time-series") == [(0, 1)]


@pytest.mark.parametrize("truth", [SERIES, ORACLE])
@pytest.mark.parametrize(("other", "brier"), [(1, 0.02), (40, None)])
def test_a_raw_count_is_no_category_even_among_numerals(hub, book, truth, other, brier):
    numerals = {TASKS: configuration()[TASKS].replace('"up", "down"', '"2", "1"')}
    hub.commit(MONDAY, numerals | {FORECAST: HEADER + TREND.replace("up", "2").replace("down", "1")})
    hub.commit(FRIDAY, {truth: observed(2).replace("cases", "trend") + f"trend,NA,2026-01-10,{other}\n"})
    import_files(book, hub.path)
    assert scores(book, "brier", "unscorable") == [(brier and pytest.approx(brier), int(not brier))]


@pytest.mark.parametrize("truth", [SERIES, ORACLE])
@pytest.mark.parametrize("word", ["none", "null", "n/a"])
def test_a_listed_category_is_never_missing(hub, book, truth, word):
    listed = {TASKS: configuration()[TASKS].replace('"up"', f'"{word}"')}
    hub.commit(MONDAY, listed | {FORECAST: HEADER + TREND.replace("up", word)})
    hub.commit(FRIDAY, {truth: observed(word).replace("cases", "trend")})
    import_files(book, hub.path)
    assert scores(book, "brier") == [(pytest.approx(0.02),)]


@pytest.mark.parametrize(
    ("x", "y", "mae"), [(30, 10, 0), (0.5, 0.5, 0.25), (1, 0, 0.25), (0, 0, None), (30, "10\n2026-01-10,y,11", None)]
)
def test_shares_are_graded_against_shares(hub, book, x, y, mae):
    round_ = round_of(
        {"origin_date": ["2026-01-10"], "target_date": ["2026-01-10"], "clade": ["x", "y"]}, target_type="compositional"
    )
    rows = "origin_date,target_date,clade,output_type,output_type_id,value\n2026-01-10,2026-01-10,x,mean,NA,0.75\n"
    hub.commit(MONDAY, {TASKS: tasks_json(round_), FORECAST: rows})
    hub.commit(FRIDAY, {ORACLE: f"target_date,clade,oracle_value\n2026-01-10,x,{x}\n2026-01-10,y,{y}\n"})
    import_files(book, hub.path)
    assert scores(book, "mae", "unscorable") == [(mae, int(mae is None))]
    [window] = behaviour(book.view(LATER), window="1d").rows()
    assert (window["latest"], window["unscorable"]) == (mae, int(mae is None))


def test_a_vintage_says_nothing_of_the_rounds_that_it_lacks(hub, book):
    for day, round_id in (("05", "10"), ("06", "17")):
        path = f"target-data/time-series/as_of=2026-01-{day}/reference_date=2026-01-{round_id}/part.parquet"
        hub.commit(f"2026-01-{day}T12:00:00Z", {path: parquet(observed(int(day)))})
        import_files(book, hub.path)
    assert (values(book), import_files(book, hub.path).appended) == ([5, 6], [])


@pytest.mark.parametrize("rival", [3, "NA"])
def test_a_disputed_cell_costs_that_cell_in_that_vintage(hub, book, rival):
    disputed = vintage("2026-01-12", 2) + vintage("2026-01-12", rival) + "2026-01-12,cases,NA,2026-01-10,7\n"
    strays = "2026-01-12,cases,,2026-01-10,8\nNA,cases,01,2026-01-10,9\n"
    hub.write({SERIES: VINTAGES + vintage("2026-01-11", 1) + disputed + vintage("2026-01-13", 4) + strays})
    report = import_files(book, hub.path)
    assert [values(book, f"2026-01-{day}") for day in (11, 12, 13)] == [[1], [7], [4]]
    assert sorted(finding.detail.split(" (")[0].split(":")[0] for finding in report.findings) == [
        "row 7",
        "row 8",
        "rows 3 and 4",
    ]


def test_a_word_among_the_numbers_fails_one_import_and_costs_its_cell(hub, book):
    hub.commit(MONDAY, {SERIES: BOTH.replace(",1\n", ",<5\n")})
    with pytest.raises(PartlyRefused, match=r"row 3 .*'<5' is not a number.*missing"):
        import_files(book, hub.path)
    hub.commit(TUESDAY, {SERIES: BOTH.replace(",1\n", ",<5\n").replace("6\n", "7\n")})
    import_files(book, hub.path)
    assert values(book) == [7]
    import_files(book, hub.path, missing="<5")
    assert values(book) == [7, None]


@pytest.mark.parametrize("path", [FORECAST, SERIES])
@pytest.mark.parametrize("has_git", [False, True])
def test_a_bad_file_fails_one_import_until_it_changes(hub, book, path, has_git):
    for content in ("what,ever\n1,2\n", "what,ever\n3,4\n"):
        hub.commit(MONDAY, {path: content}) if has_git else hub.write({path: content})
        with pytest.raises(PartlyRefused):
            import_files(book, hub.path)
        again = import_files(book, hub.path)
        assert (again.appended, f"Still left out, as an earlier import reported: {path}" in str(again.notes)) == (
            [],
            True,
        )


def test_many_bad_files_are_summed_up_by_cause(hub, db, tmp_path):
    contents = (forecast("many"), forecast(1).replace("cases", "case"), forecast(1).replace("location", "place"))
    hub.commit(MONDAY, {f"model-output/m{n}/2026-01-10-m{n}.csv": contents[n % 3] for n in range(90)})
    printed = run("import", db, hub.path, status=3).output
    assert (len(printed.splitlines()) < 20, printed.count("and 29 more files for the same cause")) == (True, 3)
    detailed = run("import", tmp_path / "other.db", hub.path, "--format", "json", status=3)
    assert len(json.loads(detailed.stdout)["refused"]) == 90


def test_an_export_holds_the_outcomes_of_other_providers(hub, book, tmp_path):
    hub.commit(MONDAY, {FORECAST: forecast(10) + TREND})
    import_files(book, hub.path)
    case = {"location": "01", "target_end_date": "2026-01-10"}
    book.append({"type": "outcome", "task": "cases", "case": case | {"target": "cases"}, "value": 13})
    book.append({"type": "outcome", "task": "trend", "case": case | {"target": "trend", "horizon": "0"}, "label": "up"})
    book.append({"type": "outcome", "task": "unrelated", "case": case, "value": 1})
    export(book.view(), "hubverse", tmp_path / "out")
    assert (tmp_path / "out" / SERIES).read_text().count("\n") == 2
    with Ledger(tmp_path / "copy.db") as copy:
        import_files(copy, tmp_path / "out")
        assert (
            scores(copy, "n", "wis", "brier")
            == scores(book, "n", "wis", "brier")
            == [(1, 3, None), (1, None, pytest.approx(0.02))]
        )


def test_records_with_dims_of_their_own_score_the_same_as_a_hub(book, tmp_path):
    shared = {"task": "t" * 40, "case": {"week": "w1"}}
    book.append([{"type": "prediction", "model": "m", "dims": {"prompt": name}, "value": 1} | shared for name in "ab"])
    book.append({"type": "outcome", "value": 4, "provider": "other"} | shared)
    export(book.view(), "hubverse", tmp_path / "out")
    with Ledger(tmp_path / "copy.db") as copy:
        import_files(copy, tmp_path / "out")
        assert scores(copy, "n", "mae") == [(2, 3)]


def test_target_data_as_a_spreadsheet_saved_it(hub, book):
    hub.write({FORECAST: forecast(10), ORACLE: observed(12).replace("2026-01-10", "46032")})
    with pytest.raises(PartlyRefused, match="row 2: '46032' is not a date"):
        import_files(book, hub.path)
    hub.write({ORACLE: observed(12).replace("cases,01", "Cases.,1")})
    import_files(book, hub.path)
    assert scores(book, "ae_median", "truth") == [(2, "oracle")]


@pytest.mark.parametrize(("counts", "mae"), [("x5 y3 z2", 0.25), ("x5 y3", None), ("x5 y3 z2 t9", None)])
def test_a_share_needs_every_part_and_no_other(hub, book, counts, mae):
    task_ids = {"origin_date": ["2026-01-10"], "date": ["2026-01-10"], "clade": list("xyz")}
    rows = "origin_date,date,clade,output_type,output_type_id,value\n2026-01-10,2026-01-10,x,mean,NA,0.75\n"
    series = "date,clade,observation\n" + "".join(f"2026-01-10,{part},{count}\n" for part, count in counts.split())
    hub.write({TASKS: tasks_json(round_of(task_ids, target_type="compositional")), FORECAST: rows, SERIES: series})
    import_files(book, hub.path)
    assert scores(book, "mae") == [(mae,)]


def test_oracle_output_for_each_round_of_a_dateless_target_is_a_case_of_its_own(hub, book):
    weekly = round_of({"origin_date": ["2026-01-03"], "horizon": [1]}, time_unit="week", target_id="weekly")
    peak = round_of(
        {"origin_date": ["2026-01-10", "2026-01-17"], "target": ["peak"]},
        target_id="peak",
        target_keys={"target": "peak"},
    )
    rows, oracle = (
        "origin_date,target,output_type,output_type_id,value\n",
        "origin_date,target,oracle_value\n2026-01-10,peak,12\n",
    )
    hub.commit(MONDAY, {TASKS: tasks_json(weekly, peak), FORECAST: rows + "2026-01-10,peak,mean,NA,10\n"})
    hub.commit(TUESDAY, {ORACLE: oracle})
    hub.commit(FRIDAY, {FORECAST.replace("01-10", "01-17"): rows + "2026-01-17,peak,mean,NA,50\n"})
    hub.commit(LATER, {ORACLE: oracle + "2026-01-17,peak,54\n"})
    import_files(book, hub.path)
    assert scores(book, "n", "mae") == [(2, 3)]


@pytest.mark.parametrize("order", ["agency,Synthetic hub", "Synthetic hub,agency"])
def test_an_export_holds_the_outcomes_of_the_preferred_provider(both, book, tmp_path, order):
    case = {"target": "cases", "location": "01", "target_end_date": "2026-01-10"}
    book.append({"type": "outcome", "task": "cases", "case": case, "value": 100, "provider": "agency"})
    export(book.view(), "hubverse", tmp_path / "out", outcome_provider=order)
    with Ledger(tmp_path / "again.db") as again:
        import_files(again, tmp_path / "out")
        assert scores(again, "n", "ae_median") == scores(book, "n", "ae_median", outcome_provider=order)


def test_a_word_for_missing_is_said_once(hub, book):
    hub.commit(MONDAY, {SERIES: observed(12) + "cases,NA,2026-01-10,<5\n"})
    import_files(book, hub.path, missing="<5")
    hub.commit(FRIDAY, {SERIES: observed(13) + "cases,NA,2026-01-10,<5\n"})
    import_files(book, hub.path)
    assert values(book) == [13, None]
