"""The whole FluSight hub with its history. Set LEDGER_FLUSIGHT to the folder of a clone."""

import os
import resource
import sqlite3
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import polars as pl

from tests.timings import release
from tests.timings.harness import Measured, ledger_process, process

TASK = "wk inc flu hosp"
TEXT = ("location", "output_type_id", "horizon", "output_type", "target", "reference_date", "target_end_date")


def run(folder, scale):
    if not (clone := os.environ.get("LEDGER_FLUSIGHT")):
        return
    db, old = folder / "flusight.db", folder / "release.db"
    loads = {
        name: process([sys.executable, "-m", __name__, way, clone, folder / f"{way}.duckdb"])[0]
        for name, way in (("DuckDB's load", "detected"), ("DuckDB, told each file's columns", "told"))
    }
    # The release refuses a few misnamed files in the hub's history, and imports the rest.
    (before, _), written_before = with_bytes_written(release.command("import", old, clone), or_says="files refused")
    (taken, peak), written = with_bytes_written([sys.executable, "-m", "ledger", "import", db, clone])
    sizes = f"{written / 1e9:.1f} GB written for a file of {db.stat().st_size / 1e9:.2f} GB, with "
    sizes += f"{projection_bytes(db) / 1e6:.0f} MB of projections. 0.1.0: {written_before / 1e9:.1f} GB, "
    sizes += f"{old.stat().st_size / 1e9:.2f} GB and {projection_bytes(old) / 1e6:.0f} MB"
    yield Measured("All FluSight: import", taken, {"0.1.0": before}, peak, sizes)
    for name, load in loads.items():
        yield Measured("All FluSight: import", taken, {name: load})
    outcomes = admissions(Path(clone), folder / "admissions.csv")
    ledger_process("import", db, *outcomes)
    process(release.command("import", old, *outcomes))
    for command in ("score", "verify"):
        (taken, peak), (before, peak_before) = ledger_process(command, db), process(release.command(command, old))
        yield Measured(f"All FluSight: `{command}`", taken, {"0.1.0": before}, peak, f"0.1.0: {peak_before:,.0f} MB")


def admissions(clone, path):
    """The arguments that import the hub's table of admissions, so that `score` has outcomes in any clone."""
    table = pl.read_csv(clone / "target-data" / "target-hospital-admissions.csv", infer_schema=False)
    table.select("location", "value", target=pl.lit(TASK), target_end_date="date").write_csv(path)
    return path, "--type", "outcome", "--task", TASK, "--case", "target,location,target_end_date", "--value", "value"


def with_bytes_written(command, **settings):
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
    return process(command, **settings), (resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - before) * 512


def projection_bytes(db):
    with closing(sqlite3.connect(db)) as connection:
        sql = "SELECT sum(pgsize) FROM dbstat WHERE name != 'events' AND name NOT LIKE '%artifacts%'"
        return connection.execute(sql).fetchone()[0]


def load_with_duckdb(way, clone, target):
    """Only today's CSV files, as one table. They have their columns in several orders."""
    import duckdb

    types = dict.fromkeys(TEXT, "VARCHAR") | {"value": "DOUBLE"}
    paths = sorted(map(str, Path(clone).glob("model-output/*/*.csv")))
    with duckdb.connect(target) as duck:
        if way == "detected":
            read = "read_csv(?, union_by_name = true, filename = true, nullstr = ['NA', ''], types = ?)"
            duck.execute(f"CREATE TABLE forecasts AS FROM {read}", [paths, types])
            return
        by_header = defaultdict(list)
        for path in paths:
            with Path(path).open(encoding="utf-8-sig") as file:
                by_header[tuple(file.readline().strip().replace('"', "").split(","))].append(path)
        duck.execute(f"CREATE TABLE forecasts (filename VARCHAR, {', '.join(map(' '.join, types.items()))})")
        read = "read_csv(?, auto_detect = false, header = true, filename = true, nullstr = ['NA', ''], columns = ?)"
        for header, alike in by_header.items():
            duck.execute(f"INSERT INTO forecasts BY NAME FROM {read}", [alike, {name: types[name] for name in header}])


if __name__ == "__main__":
    load_with_duckdb(*sys.argv[1:])
