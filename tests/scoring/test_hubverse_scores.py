"""The expected scores in the test data of the hubverse's R packages.

HUBVERSE_CLONES names a folder with clones of hubverse-org's hubEvals, hubPredEvalsData and hubExamples.
"""

import os
import shutil
from functools import cache
from pathlib import Path

import polars as pl
import pytest

from ledger import Ledger, import_files, score
from tests.support import read_csv

CLONES = Path(os.environ.get("HUBVERSE_CLONES", "absent"))
EVALS, DASHBOARD = (CLONES / name / "tests" / "testthat" / "testdata" for name in ("hubEvals", "hubPredEvalsData"))
EXAMPLES = CLONES / "hubExamples" / "data"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(Path.is_dir, (EVALS, DASHBOARD, EXAMPLES))), reason="HUBVERSE_CLONES has no clones"),
    pytest.mark.filterwarnings("ignore::UserWarning:rdata"),
]
# Their column, by our output type, primary score and column.
COLUMNS = {
    "se_point": ("mean", None, "mse"),
    "se_point_scaled_relative_skill": ("mean", None, "relative_skill"),
    "ae_point": ("median", None, "mae"),
    "ae_point_scaled_relative_skill": ("median", None, "relative_skill"),
    "wis_scaled_relative_skill": ("quantile", None, "relative_wis"),
    "ae_median_scaled_relative_skill": ("quantile", "ae_median", "relative_skill"),
    **{name: ("quantile", None, name) for name in ("wis", "ae_median", "n")},
    **{f"interval_coverage_{level}": ("quantile", None, f"coverage_{level}") for level in (50, 80, 90, 95)},
    **{name: ("pmf", None, name) for name in ("log_score", "rps")},
}
SETS = {
    "Full_season": {},
    "Last_5_weeks": {"last_rounds": 5},
    "Alabama,_positive_horizons": {"where": {"location": "01", "horizon": [1, 2, 3]}},
}


@cache
def example(name):
    table = pl.from_pandas(pytest.importorskip("rdata").read_rda(EXAMPLES / f"{name}.rda")[name].rename(columns=str))
    return table.with_columns(pl.col("^.*_date$").cast(pl.Int32).cast(pl.Date))


def imported(folder, forecasts):
    """The example hub with these forecasts. They have fewer quantile levels than its tasks require."""
    hub = folder / "hub"
    shutil.copytree(DASHBOARD / "ecfh" / "hub-config", hub / "hub-config")
    forecasts = forecasts.filter(~pl.col("output_type").is_in(["cdf", "sample"]))
    for (model, day), rows in forecasts.partition_by("model_id", "reference_date", as_dict=True).items():
        (hub / "model-output" / model).mkdir(parents=True, exist_ok=True)
        rows.drop("model_id").write_csv(hub / "model-output" / model / f"{day}-{model}.csv")
    oracle = example("forecast_oracle_output").filter(pl.col("output_type") != "cdf")
    (hub / "target-data").mkdir()
    oracle.join(forecasts, "location", "semi").write_csv(hub / "target-data" / "oracle-output.csv")
    book = Ledger(folder / "hub.db")
    import_files(book, hub)
    return book


def check(view, path, by, **options):
    ours = {}
    for rank_by in (None, "ae_median"):
        for row in score(view, by=by or (), rank_by=rank_by, coverage="80,90", **options).rows():
            ours[row["model"], row.get(by), row["output_type"], rank_by] = row
    expected = read_csv(path.read_text())
    assert {key[:2] for key in ours} == {(row["model_id"], row.get(by)) for row in expected}
    for row in expected:
        model, group = row.pop("model_id"), row.pop(by, None)
        # Skill that is not scaled to a baseline is not reported.
        for theirs in row.keys() - {"wis_relative_skill", "ae_median_relative_skill"}:
            output_type, rank_by, column = COLUMNS[theirs]
            assert ours[model, group, output_type, rank_by][column] == pytest.approx(float(row[theirs]), rel=1e-9)


@pytest.fixture(scope="module")
def dashboard(tmp_path_factory):
    files = (DASHBOARD / "ecfh" / "model-output").glob("*/*.csv")
    read = (pl.read_csv(file, infer_schema=False).with_columns(model_id=pl.lit(file.parent.name)) for file in files)
    with imported(tmp_path_factory.mktemp("dashboard"), pl.concat(read, how="diagonal")) as book:
        yield book.view()


@pytest.mark.parametrize("by", [None, "location", "reference_date", "horizon", "target_end_date"])
@pytest.mark.parametrize("name", SETS)
def test_hub_pred_evals_data(dashboard, name, by):
    path = DASHBOARD / "expected-scores" / f"scores_{name}{f'_by_{by}' if by else ''}.csv"
    check(dashboard, path, by, baseline="FS-base", **SETS[name])


def test_hub_evals(tmp_path):
    with imported(tmp_path, example("forecast_outputs")) as book:
        for name in ("exp_pairwise_scores.csv", "exp_pmf_scores.csv"):
            check(book.view(), EVALS / name, "location", baseline="Flusight-baseline")
