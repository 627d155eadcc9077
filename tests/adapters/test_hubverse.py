import shutil

import pytest
from hubdata import connect_hub

from ledger import Ledger, PartlyRefused, export, import_files, lineage, score
from tests.adapters.hubs import (
    FORECAST,
    FRIDAY,
    HEADER,
    MONDAY,
    SERIES,
    TUESDAY,
    VINTAGES,
    Hub,
    forecast,
    medians,
    observed,
    parquet,
    values,
    vintage,
)
from tests.support import outcome, prediction, run


def test_history_is_the_clock(hub, book):
    hub.commit(MONDAY, {FORECAST: forecast(1, 2)})
    hub.commit(TUESDAY, {FORECAST: None, FORECAST.replace(".csv", ".gz.parquet"): parquet(forecast(5))})
    hub.commit(FRIDAY, {FORECAST.replace(".csv", ".gz.parquet"): None})
    import_files(book, hub.path)
    assert [medians(book, time) for time in ("2026-01-04", MONDAY, TUESDAY, FRIDAY)] == [[], [1, 2], [5], []]
    steps = lineage(book.view(), book.view(MONDAY).state("prediction")[0].id)
    assert (steps[0].source, steps[0].row) == (FORECAST, 2)
    assert [step.operation for step in steps] == ["record", "correct", "retract"]


def test_a_merge_counts_when_it_lands_and_time_never_falls(hub, book):
    hub.commit(MONDAY, {})
    hub.git("switch", "-c", "team")
    hub.commit(MONDAY, {FORECAST: forecast(1)})
    hub.git("switch", "main")
    hub.commit(FRIDAY, {"README.md": "not ours"})
    hub.git("merge", "--no-ff", "team", time=TUESDAY)
    report = import_files(book, hub.path)
    assert [row["available_at"] for row in book.view().state("prediction").rows()] == [FRIDAY]
    assert "1 file first committed after the deadline" in report.notes[0]


def test_importing_in_steps_equals_importing_once(hub, book, tmp_path):
    for time, value in ((MONDAY, 1), (TUESDAY, 2), (FRIDAY, 1)):
        hub.commit(time, {FORECAST: forecast(value), SERIES: observed(value)})
        import_files(book, hub.path)
    assert import_files(book, hub.path).appended == []
    with Ledger(tmp_path / "once.db") as once:
        import_files(once, hub.path)
        for ledger in (book, once):
            assert [medians(ledger, time) + values(ledger, time) for time in (MONDAY, TUESDAY, FRIDAY)] == [
                [1, 1],
                [2, 2],
                [1, 1],
            ]


def test_an_uncommitted_edit_is_available_from_now_and_can_be_undone(hub, book):
    hub.commit(MONDAY, {FORECAST: forecast(1), SERIES: observed(1)})
    hub.write({FORECAST: forecast(9), SERIES: observed(9)})
    import_files(book, hub.path)
    assert (medians(book, "2026-11-30", trust="derived_rule"), values(book, "2026-11-30")) == ([1], [1])
    assert (medians(book), values(book)) == ([9], [9])
    assert import_files(book, hub.path).appended == []
    hub.git("restore", ".")
    import_files(book, hub.path)
    assert (medians(book), values(book)) == ([1], [1])


def test_a_shallow_clone_gives_old_files_no_false_time(hub, book, tmp_path):
    hub.commit("2026-01-04T00:00:00Z", {FORECAST: forecast(1, 2), SERIES: observed(1)})
    hub.commit(MONDAY, {})
    hub.commit(TUESDAY, {SERIES: observed(2)})
    hub.git("clone", "--depth", "2", hub.path.as_uri(), tmp_path / "shallow")
    import_files(book, tmp_path / "shallow")
    assert {row["basis"] for row in book.view().state("prediction").rows()} == {"derived_rule"}
    assert (medians(book, FRIDAY), values(book, MONDAY), values(book, TUESDAY), values(book)) == ([], [], [2], [2])


def test_without_history_the_deadline_is_a_weak_clock_and_an_edit_does_not_get_it(hub, book):
    hub.write({FORECAST: forecast(1)})
    import_files(book, hub.path)
    assert book.view().state("prediction")[0].available_at == "2026-01-07T23:59:59-05:00"
    hub.write({FORECAST: forecast(2)})
    import_files(book, hub.path)
    assert (medians(book, FRIDAY), medians(book, FRIDAY, trust="derived_rule"), medians(book)) == ([], [1], [2])
    assert import_files(book, hub.path).appended == []


def test_as_of_orders_vintages_and_the_commit_admits_them(hub, book):
    header = "as_of,target,location,target_end_date,observation\n"
    old, new = (
        "2026-01-01,cases,01,2026-01-10,1\n2026-01-01,cases,NA,2026-01-10,7\n",
        "2026-01-02,cases,01,2026-01-10,2\n",
    )
    hub.commit(MONDAY, {SERIES: header + new})
    hub.commit(FRIDAY, {SERIES: header + new + old})
    import_files(book, hub.path)
    assert [values(book, time) for time in ("2026-01-04", MONDAY, FRIDAY)] == [[], [2], [2]]


def test_partitioned_target_data(hub, book):
    hub.write(
        {f"target-data/time-series/as_of=2026-01-1{day}/part-0.parquet": parquet(observed(day)) for day in (1, 2)}
    )
    import_files(book, hub.path)
    assert [values(book, f"2026-01-1{day}") for day in (0, 1, 2)] == [[], [1], [2]]


def test_a_hub_whose_forecasts_give_only_an_origin_and_a_horizon(tmp_path, book):
    hub = Hub(tmp_path / "hub", without=["target_end_date"])
    rows = HEADER.replace("target_end_date,", "") + "2026-01-10,cases,1,01,quantile,0.5,3\n"
    hub.write({FORECAST: rows, SERIES: "target,location,date,observation\ncases,01,2026-01-17,5\n"})
    import_files(book, hub.path)
    assert [(row.n, row.ae_median) for row in score(book.view())] == [(1, 2)]


def test_a_file_that_a_spreadsheet_saved_names_the_same_cases(hub, book):
    hub.write({FORECAST: HEADER + "1/10/2026,cases,0.0,1,1/10/2026,quantile,0.50,3\n", SERIES: observed(5)})
    import_files(book, hub.path, dates="mdy")
    assert [(row.n, row.ae_median) for row in score(book.view(), where={"horizon": 0, "location": "01"})] == [(1, 2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (forecast(1, "many"), "row 3: 'many' is not a number"),
        (forecast(1) + forecast(2).removeprefix(HEADER), "rows 2 and 3"),
        (forecast(1) + "2026-01-10,cases,0,01,2026-01-10,quantile,0.9,0\n", "row 2: quantiles: the value falls"),
        (forecast(1) + "2026-01-10,cases,0,01,2026-01-10,quantile,0.9,NA\n", "row 3: the value is missing"),
        (forecast(1).replace("cases", "case"), "row 2: the target 'case' is not in tasks.json"),
        (forecast(1).replace("quantile", "quartile"), "row 2: 'quartile' is not an output type"),
        (forecast(1).replace("\n2026-01-10", "\n2026-01-17"), "row 2: reference_date is not 2026-01-10"),
        (forecast(1).replace(",01,", ",,"), "row 2: 'cases' needs a location"),
        (forecast(1).replace("location", "place"), "'place' is not one of this hub's task ids"),
    ],
)
def test_a_bad_file_is_refused_and_the_others_land(hub, db, content, message):
    hub.write({FORECAST: content, FORECAST.replace("team-a", "team-b"): forecast(7), "model-output/README.md": "notes"})
    refused = run("import", db, hub.path, status=3).stderr
    assert f"Refused {FORECAST}" in refused
    assert message in refused
    with Ledger(db) as book:
        assert medians(book) == [7]


def test_a_bad_version_stops_failing_imports_once_the_hub_has_replaced_it(hub, book):
    hub.commit(MONDAY, {FORECAST: forecast("many")})
    with pytest.raises(PartlyRefused):
        import_files(book, hub.path)
    hub.commit(TUESDAY, {FORECAST: forecast(1)})
    assert "since replaced" in " ".join(import_files(book, hub.path).notes)
    assert (medians(book, MONDAY), medians(book)) == ([], [1])


def test_contact_details_reach_neither_events_nor_artifacts(hub, book, tmp_path):
    metadata = "model_version: 1.10\nmethods: Ask who@example.org\n"
    metadata += "model_contributors:\n- name: Contributor 1\n  email: c@example.org\n"
    hub.write({"model-metadata/team-a.yml": metadata})
    import_files(book, hub.path)
    export(book.view(), "events", tmp_path / "all")
    everything = b"".join(path.read_bytes() for path in (tmp_path / "all").rglob("*") if path.is_file())
    assert b"@example.org" not in everything
    assert b"Contributor" not in everything
    assert book.view().state("model")[0].version == "1.10"


def test_a_dry_run_counts_and_leaves_no_file(hub, book, db):
    hub.write({FORECAST: forecast(1, 2)})
    assert {"type": "prediction", "operation": "record", "events": 2} in import_files(
        book, hub.path, dry_run=True
    ).counts()
    assert not db.exists()


def test_records_from_no_hub_export_as_one(book, tmp_path):
    book.append(
        [outcome(4), prediction("../m", value=1), prediction(quantiles={0.5: 2}), prediction("m3", state="failed")]
    )
    notes = export(book.view(), "hubverse", tmp_path / "out").notes
    assert connect_hub(tmp_path / "out").get_dataset().to_table().num_rows == 2
    assert "Left out 1 prediction" in " ".join(notes)
    with Ledger(tmp_path / "copy.db") as copy:
        import_files(copy, tmp_path / "out")
        assert [(row.mae, row.wis) for row in score(copy.view())] == [(3, None), (None, 2)]


@pytest.mark.parametrize("first", ["shallow", "download"])
def test_history_replaces_the_times_that_were_guessed_without_it(hub, book, tmp_path, first):
    hub.commit(MONDAY, {FORECAST: forecast(10)})
    hub.commit(FRIDAY, {SERIES: VINTAGES + vintage("2026-01-07", 12)})
    hub.commit("2026-01-20T00:00:00Z", {FORECAST: forecast(12)})
    hub.git("clone", "--depth", "1", hub.path.as_uri(), tmp_path / "early")
    if first == "download":
        shutil.rmtree(tmp_path / "early" / ".git")
    import_files(book, tmp_path / "early")
    import_files(book, hub.path)
    assert [(row.ae_median, row.unverified) for row in score(book.view())] == [(2, 0)]
    assert (values(book, "2026-01-08"), medians(book, FRIDAY, trust="derived_rule"), medians(book)) == ([], [10], [12])
    assert import_files(book, hub.path).appended == []


def test_a_renamed_hub_and_a_renamed_date_column_are_the_same_hub(hub, book):
    hub.commit(MONDAY, {SERIES: observed(1).replace("target_end_date", "date")})
    import_files(book, hub.path)
    hub.commit(TUESDAY, {SERIES: observed(2), "hub-config/admin.json": '{"name": "Renamed"}'})
    import_files(book, hub.path)
    assert (values(book, MONDAY), values(book)) == ([1], [2])


def test_a_commit_wins_over_an_uncommitted_edit_that_was_undone(hub, book):
    hub.commit(MONDAY, {FORECAST: forecast(1)})
    hub.write({FORECAST: forecast(11)})
    import_files(book, hub.path)
    hub.commit(TUESDAY, {FORECAST: forecast(50)})
    import_files(book, hub.path)
    assert medians(book) == [50]


def test_a_mistyped_vintage_loses_once_it_is_fixed(hub, book):
    hub.commit(MONDAY, {SERIES: VINTAGES + vintage("2026-01-18", 12)})
    hub.commit(TUESDAY, {SERIES: VINTAGES + vintage("2026-01-05", 12) + vintage("2026-01-06", 40)})
    import_files(book, hub.path)
    assert (values(book, MONDAY), values(book, TUESDAY)) == ([12], [40])


def test_target_data_that_arrives_later_still_meets_the_forecasts(tmp_path, book):
    hub = Hub(tmp_path / "hub", without=["target_end_date"])
    hub.commit(MONDAY, {FORECAST: HEADER.replace("target_end_date,", "") + "2026-01-10,cases,1,01,quantile,0.5,3\n"})
    assert "nothing can be scored yet" in import_files(book, hub.path).notes[-1]
    hub.commit(FRIDAY, {SERIES: "target,location,date,observation\ncases,01,2026-01-17,5\n"})
    import_files(book, hub.path)
    assert [row.ae_median for row in score(book.view())] == [2]


def test_what_is_unusual_is_kept_or_passed_over_aloud(hub, book):
    old_names = forecast(1).replace("output_type", "type").replace(",01,", ",ZZ,")
    hub.write({FORECAST: old_names, FORECAST.replace("01-10", "01-17") + ".gz": b""})
    notes = " ".join(import_files(book, hub.path).notes)
    assert (medians(book), "location=ZZ" in notes, "2026-01-17-team-a.csv.gz" in notes) == ([1], True, True)


def test_a_download_exported_as_of_the_past_keeps_its_configuration(hub, book, tmp_path):
    hub.write({FORECAST: forecast(1)})
    import_files(book, hub.path)
    export(book.view("2026-01-20", trust="derived_rule"), "hubverse", tmp_path / "then")
    assert (tmp_path / "then/hub-config/tasks.json").read_text() == (hub.path / "hub-config/tasks.json").read_text()


def test_a_downloads_targets_are_prospective_at_any_time(hub, book):
    hub.write({FORECAST: forecast(6), SERIES: VINTAGES + vintage("2026-01-02", 6)})
    import_files(book, hub.path)
    assert [task.prospective for task in book.view("2026-01-20").declarations("task", task="cases")] == [True]
