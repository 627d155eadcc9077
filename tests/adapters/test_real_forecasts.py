"""The right answers that come with the real forecast data."""

import shutil
from collections import Counter, defaultdict

import polars as pl
import pytest
from hubdata import connect_hub, connect_target_data
from hubdata.connect_target_data import TargetType

from ledger import Ledger, diff, export, import_files, lineage, score, verify
from tests.support import SHARED, needs_shared, read_csv, run, run_rows

pytestmark = needs_shared
DATA = SHARED / "data" / "forecasts"
TARGET = "wk inc flu hosp"
SCORED = {"target": TARGET, "horizon": [0, 1, 2, 3], "output_type": "quantile"}
METRICS = ("n", "wis", "ae_median", "coverage_50", "coverage_95")


def expected(name):
    return read_csv((DATA / "expected" / f"{name}.csv").read_text())


def grouped(rows, *names):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return groups.items()


def near(row, *names):
    return pytest.approx([float(row[name]) for name in names], rel=1e-9)


@pytest.fixture(scope="module")
def hub(flusight_db):
    with Ledger(flusight_db) as book:
        yield book


def test_all_published_scores(flusight_db):
    checked = 0
    for (as_of, outcomes), published in grouped(expected("published_scores"), "published_at_utc", "outcomes_as_of_utc"):
        printed = run(
            *("score", flusight_db, "--as-of", as_of, "--outcomes-as-of", outcomes, "--where", f"target={TARGET}"),
            *(
                "--where",
                "horizon=0,1,2,3",
                "--where",
                "output_type=quantile",
                "--by",
                "model,location",
                "--format",
                "csv",
            ),
        )
        ours = {(row["model"], row["location"]): row for row in read_csv(printed.stdout)}
        for row in published:
            found = [float(ours[row["model_id"], row["location"]][name]) for name in METRICS]
            assert found == near(row, "n_scored", "wis", "ae_median", "interval_coverage_50", "interval_coverage_95")
            checked += 1
    assert checked == 1120


def test_files_that_missed_their_deadline(hub):
    in_time = ("n", "pending", "outcome_missing", "outcome_withdrawn", "unscorable")
    rows = score(hub.view(), eligible="deadline", by="reference_date").rows()
    files = grouped(rows, "model", "reference_date")
    late = [model for (model, _), file in files if not any(row[name] for row in file for name in in_time)]
    for row in expected("deadline_counts"):
        # One of its late files was deleted, and another came after the 23:00 that only the hub's README gives.
        unseen = 2 if row["model_id"] == "UGuelph-CompositeCurve" else 0
        assert late.count(row["model_id"]) == int(row["first_commit_after_nominal_deadline"]) - unseen


def check_leaderboard(scores, rows):
    ours = {row["model"]: [row[name] for name in (*METRICS, "relative_wis")] for row in scores.rows() if row["n"]}
    assert ours == {row["model_id"]: near(row, *METRICS, "relative_wis") for row in rows}


def test_leaderboards_by_vintage(hub):
    for (cases, outcomes), rows in grouped(expected("leaderboard_by_vintage"), "cases_as_of_utc", "outcomes_as_of_utc"):
        scores = score(
            hub.view(cases), where=SCORED, outcomes_as_of=outcomes, same_cases=True, baseline="FluSight-baseline"
        )
        check_leaderboard(scores, rows)


def test_leaderboard_by_first_release(hub):
    scores = score(hub.view(), where=SCORED, outcomes_as_of="first", baseline="FluSight-baseline")
    check_leaderboard(scores, expected("leaderboard_first_release"))


def test_scores_per_forecast(hub):
    scores = score(hub.view(), where=SCORED | {"reference_date": "2026-01-10"}, by="location,horizon").rows()
    ours = {(row["model"], row["location"], row["horizon"]): [row[name] for name in METRICS[1:]] for row in scores}
    rows = expected("scores_per_forecast_2026-01-10")
    assert ours == {
        (r["model_id"], r["location"], r["horizon"]): near(r, "wis", "ae_median", "in_50", "in_95") for r in rows
    }


def test_outcomes_as_of(hub):
    states = {
        ("current", "present"): "present",
        ("current", "missing"): "reported_missing",
        ("retracted", None): "dropped",
    }
    for row in expected("outcome_as_of"):
        found = hub.view(row["as_of_utc"]).state(
            "outcome", location=row["location"], target_end_date=row["date"], explain=True
        )
        standing = [
            (states[r["status"], r["state"]], r["value"]) for r in found.rows() if r["status"] != "not_yet_available"
        ]
        assert (standing or [("not_yet_reported", None)]) == [
            (row["state"], float(row["value"]) if row["value"] else None)
        ]


def test_forecasts_as_of(hub):
    for row in expected("forecasts_as_of"):
        view = hub.view(row["as_of_utc"])
        frame = view.state("prediction").to_polars()
        assert frame.select("model", "reference_date").n_unique() == int(row["files"])
        assert frame["output_values"].list.len().sum() == int(row["rows"])
        assert set(frame.filter(reference_date="2025-12-20")["model"]) == set(row["round_2025-12-20_models"].split())
        one = SCORED | {"model": "FluSight-ensemble", "reference_date": "2025-12-20", "location": "US", "horizon": 1}
        medians = [prediction.quantiles["0.5"] for prediction in view.state("prediction", one)]
        assert medians == [float(text) for text in [row["ensemble_US_h1_median"]] if text]


def test_row_counts(hub):
    frame = hub.view().state("prediction").to_polars()
    ours = frame.group_by("model", "target", "output_type").agg(pl.col("output_values").list.len().sum())
    assert set(ours.rows()) == {
        (r["model_id"], r["target"], r["output_type"], int(r["rows"])) for r in expected("row_counts")
    }


def test_resubmissions(hub):
    def cells(prediction):
        return dict(zip(*prediction.vector(), strict=True)) if prediction else {}

    for row in expected("resubmissions"):
        where = {"model": row["model_id"], "reference_date": row["round_id"]}
        counts = Counter()
        for change in diff(hub.view(), "prediction", row["first_utc"], row["second_utc"], where=where):
            old, new = cells(change.old), cells(change.new)
            counts.update(rows_added=len(new.keys() - old), rows_removed=len(old.keys() - new))
            counts.update(rows_changed=sum(old[name] != new[name] for name in old.keys() & new))
        assert dict(counts) == {name: int(row[name]) for name in ("rows_added", "rows_removed", "rows_changed")}


def revision_counts(view, task):
    history = view.timeline("outcome").history(["_fact", "_withdraws", "value"], {"task": [task]}).filter(_withdraws=0)
    changed = history.filter(
        pl.col("_fact") == pl.col("_fact").shift(), pl.col("value").ne_missing(pl.col("value").shift())
    )
    return history["_fact"].n_unique(), changed["_fact"].n_unique(), changed.height


def test_revision_counts(hub):
    view = hub.view()
    assert revision_counts(view, TARGET) == (1150, 521, 1858)
    assert len(view.state("snapshot", series=f"time-series/{TARGET}")) == 36
    history = view.timeline("outcome").history(["available_at", "location", "target_end_date", "_withdraws"])
    assert set(history.filter(_withdraws=1).drop("_withdraws").rows()) == {
        tuple(r.values()) for r in expected("outcomes_dropped")
    }


def test_a_correction_today_changes_only_the_latest_view(flusight_db, flusight_repo, tmp_path):
    cell = {"location": "01", "target_end_date": "2026-02-14"}
    with Ledger(shutil.copy(flusight_db, tmp_path)) as book:
        earlier = score(book.view("2026-07-02"), where=SCORED).rows()
        corrected = book.correct(book.view().state("outcome", cell)[0].id, value=440, reason="audited")
        assert import_files(book, flusight_repo).appended == []
        assert book.view().state("outcome", cell)[0].value == 440
        assert score(book.view("2026-07-02"), where=SCORED).rows() == earlier != score(book.view(), where=SCORED).rows()
        first, *_, last = lineage(book.view(), corrected.id)
        assert (first.source, first.record.value, last.reason) == ("target-data/time-series.csv", 6, "audited")
        assert verify(book).ok


def test_the_exported_hub_is_read_by_hubdata_and_scores_the_same(hub, book, tmp_path):
    then = hub.view("2025-12-18T14:00:00Z")
    export(then, "hubverse", tmp_path / "hub")
    assert connect_hub(tmp_path / "hub").get_dataset().to_table().num_rows == 62415
    observed = connect_target_data(tmp_path / "hub", TargetType.TIME_SERIES).to_table()
    assert observed.num_rows == len(then.state("outcome"))
    import_files(book, tmp_path / "hub")
    assert [(row.model, row.wis, row.crps) for row in score(book.view(), include_hindsight=True)] == [
        (row.model, pytest.approx(row.wis), pytest.approx(row.crps)) for row in score(then, include_hindsight=True)
    ]


def download(name, tmp_path):
    """A copy with no history, since the data's own folder may lie inside a git repository."""
    return shutil.copytree(DATA / name, tmp_path / name)


def test_rsv_vintages(book, tmp_path):
    import_files(book, download("rsv-time-series", tmp_path))
    for row in expected("rsv_revision_counts"):
        counts = (row["distinct_cells"], row["cells_ever_revised"], row["value_changes"])
        assert revision_counts(book.view(), row["target"]) == tuple(map(int, counts))
        assert len(book.view().state("snapshot", series=f"time-series/{row['target']}")) == int(row["vintages"])


def test_mean_median_and_cdf(book, tmp_path):
    import_files(book, download("example-output-types", tmp_path))
    rows = score(book.view())
    assert {row.output_type for row in rows} == {"mean", "median", "quantile", "cdf", "pmf", "sample"}
    assert all(row.n == row.unverified == 4 for row in rows if row.task == TARGET)


@pytest.mark.parametrize("snapshot", [["--snapshot"], []])
def test_gdp_vintages(db, snapshot):
    columns = ("--case", "id,time", "--value", "value", "--available-at", "pub_date", "--basis", "assumed")
    run(
        "import", db, DATA / "other/us_real_gdp_vintages.csv", "--type", "outcome", "--task", "gdp", *columns, *snapshot
    )
    for row in expected("gdp_as_of"):
        question = ("state", db, "outcome", "--as-of", row["as_of"], "--where", "time=2008-07-01,2008-10-01")
        assert [found["value"] for found in run_rows(*question, "--trust", "assumed")] == near(
            row, "previous_quarter_value", "value"
        )
        assert "--trust assumed" in run(*question).stderr


def test_nfl_brier(db):
    table = ("import", db, DATA / "other/nfl_games.csv", "--task", "nfl", "--case", "season,date,team1,team2")
    run(*table, "--type", "outcome", "--value", "prob1_outcome")
    run(*table, "--type", "prediction", "--value", "prob1", "--model-name", "538", "--output-type", "probability")
    ours = {row["season"]: [row["n"], row["brier"]] for row in run_rows("score", db, "--by", "season")}
    [overall] = run_rows("score", db)
    assert ours | {"all": [overall["n"], overall["brier"]]} == {
        row["season"]: near(row, "n", "brier") for row in expected("nfl_brier")
    }


def test_conflicting_rows_are_named(db):
    [file] = (DATA / "bad-inputs").iterdir()
    refused = run(
        "import",
        db,
        file,
        "--type",
        "outcome",
        "--task",
        "flu",
        "--case",
        "location,date",
        "--value",
        "value",
        status=3,
    )
    assert "(29, 2026-01-24): 331 and 452" in refused.stderr
    assert refused.stderr.count("\n  rows ") == 10
    assert not db.exists()
