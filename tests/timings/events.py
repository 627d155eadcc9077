"""Writing and reading a million records, against an event store, an experiment tracker and two dataframe engines."""

import itertools
import json
import random
import sys
from collections import deque

import duckdb
import polars as pl

from ledger import Ledger, replay
from ledger.records.clocks import query_time
from tests.timings.harness import Measured, ledger_process, process, seconds, side_by_side, whole_process
from tests.timings.peers import EventSourcing, MLflow
from tests.timings.workload import case_of, corrections, outcomes, time_of

COMMIT = 10_000


def run(folder, scale):
    count = max(int(1_000_000 * scale) // COMMIT, 2) * COMMIT
    book, recorder = Ledger(folder / "events.db"), EventSourcing(folder / "recorder.db")
    yield from bulk_append(folder, book, recorder, count)
    yield from reads(book, recorder, count)
    yield from snapshots(book, count)
    yield from single_appends(folder, book, recorder, count)
    yield from processes(folder, book, count)


def bulk_append(folder, book, recorder, count):
    """The slow peers take every tenth commit, into files a tenth the size, which can only flatter them."""
    application, mlflow = EventSourcing(folder / "application.db"), MLflow(folder / "mlflow.db")
    writers = {
        "eventsourcing recorder": recorder.record,
        "eventsourcing Application": application.save,
        "MLflow log_batch": mlflow.log_batch,
    }
    times, receipts = {name: [] for name in ("ours", *writers)}, []
    for number, first in enumerate(range(0, count, COMMIT)):
        records = outcomes(COMMIT, seed=first, first=first)
        times["ours"].append(seconds(lambda: receipts.extend(book.append(records))))  # noqa: B023
        for name, write in itertools.islice(writers.items(), 1 if number % 10 else None):
            times[name].append(seconds(lambda: write(records)))  # noqa: B023
    each = {name: sum(taken) / len(taken) / COMMIT for name, taken in times.items()}
    ours, bare = each.pop("ours"), each.pop("eventsourcing recorder")
    yield Measured("Bulk append, a record", ours, each)
    yield Measured("Bulk append, a record", ours, {"eventsourcing recorder": bare})
    revisions = corrections(receipts)
    yield Measured("Bulk correction, a record", seconds(lambda: book.append(revisions)) / len(revisions))


def reads(book, recorder, count):
    view = book.view()
    yield side_by_side(
        "Replay to typed records, an event",
        lambda: deque(replay(view, after=count // 10), 0),
        {"eventsourcing recorder": recorder.replay},
        per=count,
    )

    raw = raw_versions(book)
    duck = duckdb.connect()
    duck.execute("CREATE TABLE versions AS FROM raw; CREATE INDEX by_case ON versions (item, location)")
    asked = [(number, case_of(number)) for number in random.Random(3).sample(range(count), 2000)]
    then = view.at(time_of(count + count // 20))
    point = "SELECT * FROM versions WHERE item = ? AND location = ? AND available <= ? ORDER BY available DESC LIMIT 1"
    peers = {
        "eventsourcing recorder": lambda: [recorder.get(number) for number, _ in asked],
        "DuckDB": lambda: [duck.execute(point, [*case.values(), then.horizon.as_of]).fetchone() for _, case in asked],
    }
    assert raw.height > count
    yield side_by_side(
        "Point as-of",
        lambda: [then.get("outcome", task="admissions", case=case) for _, case in asked],
        peers,
        per=len(asked),
    )


def raw_versions(book):
    """What a peer starts from: every version, in order of arrival."""
    history = book.view().timeline("outcome").history(["position", "item", "location", "value", "_available"])
    return history.sort("position").rename({"_available": "available"})


def snapshots(book, count):
    raw, columns = raw_versions(book), ["item", "location", "value"]
    duck = duckdb.connect()
    duck.execute("CREATE TABLE versions AS FROM raw")
    moments = [time_of(int(count * share)) for share in (0.5, 1.02, 1.08)]

    def ours():
        return [book.view(moment).timeline("outcome").current(columns) for moment in moments]

    def with_polars():
        admitted = (raw.filter(pl.col("available") <= query_time(moment)) for moment in moments)
        return [rows.sort("available").unique(["item", "location"], keep="last").select(columns) for rows in admitted]

    def with_duckdb():
        query = (
            "SELECT item, location, value FROM versions WHERE available <= ? "
            "QUALIFY row_number() OVER (PARTITION BY item, location ORDER BY available DESC) = 1"
        )
        return [duck.sql(query, params=[query_time(moment)]).to_arrow_table() for moment in moments]

    for one, other in zip(ours(), with_polars(), strict=True):
        assert one.sort(columns).equals(other.sort(columns))
    yield side_by_side("Whole as-of snapshot", ours, {"polars in memory": with_polars}, per=3)
    yield side_by_side("Whole as-of snapshot", ours, {"DuckDB window query": with_duckdb}, per=3)


def single_appends(folder, book, recorder, count):
    mlflow, fresh = MLflow(folder / "mlflow-single.db"), iter(outcomes(10_000, first=2 * count))

    def times(write):
        return lambda: [write(next(fresh)) for _ in range(100)]

    peers = {"eventsourcing recorder": times(lambda record: recorder.record([record]))}
    yield side_by_side("One durable append", times(book.append), peers, rounds=5, per=100)
    peers = {"MLflow log_metric": times(mlflow.log_metric)}
    yield side_by_side("One durable append", times(book.append), peers, rounds=5, per=100)


def processes(folder, book, count):
    yield whole_process("`ledger --help`", "--help", rounds=9)
    where = [f"--where={name}={value}" for name, value in case_of(count // 3).items()]
    yield whole_process(
        "`ledger state`, one fact",
        "state",
        book.path,
        "outcome",
        *where,
        "--as-of",
        time_of(count),
        rounds=9,
    )
    appends = []
    for record in outcomes(9, first=3 * count):
        (folder / "one.jsonl").write_text(json.dumps(record))
        appends.append(ledger_process("append", book.path, folder / "one.jsonl"))
    taken, peak = sorted(appends)[4]
    yield Measured("`ledger append`, one record", taken, peak_mb=peak)
    (folder / "many.jsonl").write_text("".join(json.dumps(record) + "\n" for record in outcomes(count // 5)))
    yield many_lines(folder, f"`ledger append`, {count // 5:,} records")
    yield whole_process(
        f"`ledger state` to CSV, {count // 5:,} facts",
        "state",
        folder / "lines.db",
        "outcome",
        "--format",
        "csv",
        rounds=1,
    )
    yield whole_process(f"`ledger verify`, {count // 5:,} events", "verify", folder / "lines.db", rounds=1)


def many_lines(folder, name):
    """Each is a whole process that reads the same file into a new database, in one transaction."""
    ours, theirs = [], []
    for _ in range(3):
        for path in (folder / "lines.db", folder / "lines-peer.db"):
            path.unlink(missing_ok=True)
        ours.append(ledger_process("append", folder / "lines.db", folder / "many.jsonl"))
        theirs.append(
            process([sys.executable, "-m", EventSourcing.__module__, folder / "lines-peer.db", folder / "many.jsonl"])
        )
    taken, peak = sorted(ours)[1]
    return Measured(name, taken, {"eventsourcing Application": sorted(theirs)[1][0]}, peak)
