"""A hub of the real size, and the real FluSight season where its data is at hand."""

import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import scoringrules

from ledger import Ledger, score
from tests.support import SHARED
from tests.timings.harness import Measured, ledger_process, seconds, side_by_side, whole_process
from tests.timings.synthetic_hub import LEVELS, SEASON, TARGET, SyntheticHub, evening, saturday

SCORED = {"target": TARGET, "horizon": ["0", "1", "2", "3"], "output_type": "quantile"}
MOST_SECONDS_FOR_INTERVALS = 10
TEXT = {"location": str, "output_type_id": str}


def run(folder, scale):
    if SHARED.is_dir():
        yield from real_season(folder)
    hub, db = SyntheticHub(folder / "hub", scale), folder / "hub.db"
    taken, peak = ledger_process("import", db, hub.path)
    sizes = f"{hub.rows:,} rows in {hub.files:,} files; {hub.csv_bytes / 1e6:,.0f} MB of CSV, "
    sizes += f"{db.stat().st_size / 1e6:,.0f} MB of ledger"
    yield Measured("Import a hub", taken, peak_mb=peak, note=sizes)
    hub.add_week()
    yield whole_process("Import a further week", "import", db, hub.path, rounds=1)

    weeks = range(max(hub.weeks - SEASON, 0), hub.weeks)
    season = SCORED | {"reference_date": [str(saturday(week)) for week in weeks]}
    question = ("score", db, *options(season), "--baseline", "team00-model")
    moments = [evening(week, days_before=2).isoformat() for week in (*weeks, hub.weeks)]
    yield whole_process("A season's leaderboard as of a moment", *question, "--as-of", moments[-3])
    yield from intervals(db, question, season)
    with Ledger(db) as book:
        revised = book.view().state("outcome", location="US", target_end_date=str(saturday(hub.weeks - 2)))[0]
        yield from against_the_analyst(hub, book, season, moments)
        yield from against_engines(hub, book, season, moments[-1])
        book.correct(revised.id, value=1, reason="audited")
    yield whole_process("The leaderboard, first asked after a correction", *question, rounds=1)


def intervals(db, question, season):
    measured = whole_process("A season's intervals for relative skill and rank", *question, "--intervals")
    assert measured.ours < MOST_SECONDS_FOR_INTERVALS, measured
    yield measured
    yield whole_process("A season's comparisons of all pairs", "compare", db, *options(season))


def options(where):
    return [f"--where={name}={value if isinstance(value, str) else ','.join(value)}" for name, value in where.items()]


def real_season(folder):
    subprocess.run([sys.executable, SHARED / "tools" / "build_flusight_repo.py", folder / "flusight"], check=True)
    db = folder / "flusight.db"
    yield whole_process("FluSight season: import", "import", db, folder / "flusight", rounds=1)
    yield whole_process(
        "FluSight season: score", "score", db, "--as-of", "2026-05-28", *options(SCORED), "--by", "location"
    )
    cell = options({"location": "01", "target_end_date": "2026-02-14"})
    yield whole_process(
        "FluSight season: one outcome", "state", db, "outcome", "--as-of", "2026-02-20", *cell, rounds=9
    )


def season_files(hub, season):
    return [path for path in Path(hub.path).glob("model-output/*/*.csv") if path.name[:10] in season["reference_date"]]


def read_with_pandas(hub, season):
    frames = (pd.read_csv(path, dtype=TEXT).assign(model=path.parent.name) for path in season_files(hub, season))
    return pd.concat(frames), pd.read_csv(hub.path / "target-data" / "time-series.csv", dtype=TEXT)


def score_with_pandas(rows, observed):
    rows = rows[(rows.target == TARGET) & (rows.output_type == "quantile") & (rows.horizon >= 0)]
    wide = rows.pivot(
        index=["model", "reference_date", "location", "target_end_date"], columns="output_type_id", values="value"
    )
    joined = wide.reset_index().merge(observed, on=["location", "target_end_date"])
    quantiles = joined[[str(level) for level in LEVELS]].to_numpy()
    wis = scoringrules.crps_quantile(joined.observation.to_numpy(float), quantiles, np.array(LEVELS), backend="numpy")
    return joined.assign(wis=wis).groupby("model").wis.mean().to_dict()


def mean_wis(book, moment, season):
    return {row.model: row.wis for row in score(book.view(moment), where=season) if row.n}


def check_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    assert np.allclose([ours[model] for model in theirs], list(theirs.values()), rtol=1e-9)


def against_the_analyst(hub, book, season, moments):
    answers = {}

    def analyst():
        for moment in moments:
            hub.git("checkout", "-q", hub.git("rev-list", "-1", f"--before={moment}", "main"))
            answers[moment] = score_with_pandas(*read_with_pandas(hub, season))
        hub.git("checkout", "-q", "main")

    def ours():
        with Ledger(book.path) as cold:
            return [mean_wis(cold, moment, season) for moment in moments]

    peers = {"git checkout, pandas and scoringrules": seconds(analyst)}
    check_same(mean_wis(book, moments[-2], season), answers[moments[-2]])
    yield Measured(f"Score {len(moments)} moments", seconds(ours), peers)


def against_engines(hub, book, season, moment):
    """Each has the season in memory already. The engines' rows have no history to choose from, which helps them."""
    rows, observed = read_with_pandas(hub, season)
    duck = duckdb.connect()
    duck.register("given_rows", rows)
    duck.register("given_observed", observed)
    duck.execute("CREATE TABLE rows AS SELECT *, TRY_CAST(output_type_id AS DOUBLE) AS level FROM given_rows")
    duck.execute("CREATE TABLE observed AS FROM given_observed")
    query = """
        SELECT model, avg(wis), avg(ae_median), avg((low_50 AND high_50)::INT), avg((low_95 AND high_95)::INT) FROM (
            SELECT model, avg(2 * ((observation < value)::INT - level) * (value - observation)) AS wis,
                any_value(abs(value - observation)) FILTER (level = 0.5) AS ae_median,
                any_value(value <= observation) FILTER (level = 0.25) AS low_50,
                any_value(value >= observation) FILTER (level = 0.75) AS high_50,
                any_value(value <= observation) FILTER (level = 0.025) AS low_95,
                any_value(value >= observation) FILTER (level = 0.975) AS high_95
            FROM rows JOIN observed USING (target, location, target_end_date)
            WHERE target = ? AND output_type = 'quantile' AND horizon >= 0
            GROUP BY model, reference_date, location, horizon
        ) GROUP BY model"""
    peers = {
        "DuckDB SQL": lambda: {row[0]: row[1] for row in duck.execute(query, [TARGET]).fetchall()},
        "pandas with scoringrules": lambda: score_with_pandas(rows, observed),
    }
    check_same(mean_wis(book, moment, season), peers["DuckDB SQL"]())
    yield side_by_side("Scoring as of a time", lambda: mean_wis(book, moment, season), peers)
