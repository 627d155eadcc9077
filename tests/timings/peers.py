"""The tools that people would use instead, each set to the ledger's durability: a rollback journal, fully synced."""

import json
import logging
import sqlite3
import sys
import uuid
from contextlib import closing
from pathlib import Path

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from eventsourcing.persistence import StoredEvent
from eventsourcing.sqlite import SQLiteConnectionPool

DURABILITY = "PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON"


class Observation(Aggregate):
    def __init__(self, task, case, value, available_at, basis):
        self.task, self.case, self.value, self.available_at, self.basis = task, case, value, available_at, basis

    @event("Corrected")
    def correct(self, value, available_at):
        self.value, self.available_at = value, available_at


def _with_our_durability(create):
    def created(pool):
        pool.is_journal_mode_wal = True  # Which stops it from switching to WAL.
        connection = create(pool)
        connection._sqlite_conn.executescript(DURABILITY)
        return connection

    return created


SQLiteConnectionPool._create_connection = _with_our_durability(SQLiteConnectionPool._create_connection)


class EventSourcing:
    def __init__(self, path):
        self.application = Application(env={"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": str(path)})
        self.recorder, self.mapper = self.application.recorder, self.application.mapper
        self.ids = []

    def save(self, records):
        observations = [Observation(r["task"], r["case"], r["value"], r["available_at"], r["basis"]) for r in records]
        self.ids += [observation.id for observation in observations]
        self.application.save(*observations)

    def record(self, records):
        """The bare recorder, with only the encoding that it needs, and keys that ascend as the workload's do."""
        encode = self.mapper.transcoder.encode
        stored = [
            StoredEvent(uuid.UUID(int=number), 1, "outcome", encode(record))
            for number, record in enumerate(records, len(self.ids) + 1)
        ]
        self.ids += [item.originator_id for item in stored]
        self.recorder.insert_events(stored)

    def replay(self):
        start, decode = 1, self.mapper.transcoder.decode
        while batch := self.recorder.select_notifications(start, 10_000):
            for notification in batch:
                decode(notification.state)
            start = batch[-1].id + 1

    def get(self, number):
        [stored] = self.recorder.select_events(self.ids[number], lte=1, desc=True, limit=1)
        return self.mapper.transcoder.decode(stored.state)


class MLflow:
    """With its own defaults for SQLite, which sync less than the ledger does."""

    def __init__(self, path):
        from mlflow import MlflowClient

        logging.disable(logging.WARNING)
        self.client = MlflowClient(f"sqlite:///{path}")
        self.run = self.client.create_run(self.client.create_experiment("benchmark", str(path.parent))).info.run_id
        with closing(sqlite3.connect(path)) as connection:
            self.journal = connection.execute("PRAGMA journal_mode").fetchone()[0]

    def log_batch(self, records):
        from mlflow.entities import Metric

        metrics = [
            Metric(f"{r['task']}/{r['case']['location']}", r["value"], 0, int(r["case"]["item"])) for r in records
        ]
        for start in range(0, len(metrics), 1000):
            self.client.log_batch(self.run, metrics[start : start + 1000])

    def log_metric(self, record):
        self.client.log_metric(self.run, record["task"], record["value"])


if __name__ == "__main__":
    database, lines = sys.argv[1:]
    EventSourcing(database).save(list(map(json.loads, Path(lines).read_text().splitlines())))
