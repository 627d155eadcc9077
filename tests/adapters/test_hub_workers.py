"""A hub's import records the same whether or not worker processes read its files."""

import shutil
import threading

import pytest

from ledger import Ledger, PartlyRefused, import_files, verify
from ledger.exchange import job
from ledger.projections import catch_up, segments
from ledger_adapters.hubverse import submissions
from tests.adapters.hubs import FORECAST, FRIDAY, MONDAY, TUESDAY, Hub, forecast, parquet
from tests.store.tampering import query
from tests.support import Clock, outcome


def file_of(team, suffix="csv"):
    return f"model-output/team-{team}/2026-01-10-team-{team}.{suffix}"


@pytest.mark.parametrize("has_history", [True, False])
def test_workers_change_no_event_and_no_message(tmp_path, monkeypatch, with_workers, has_history):
    hub = Hub(tmp_path / "hub")
    hub.commit(MONDAY, {FORECAST: forecast(1, 2.5), file_of("b"): forecast("many"), file_of("c"): forecast()})
    hub.commit(TUESDAY, {FORECAST: forecast(1), file_of("d", "parquet"): parquet(forecast(3, 4))})
    hub.commit(FRIDAY, {file_of("e"): forecast(5).replace(",01,", ",99,")})
    hub.write({file_of("f"): forecast(6)})
    if not has_history:
        shutil.rmtree(hub.path / ".git")
    with Ledger(tmp_path / "0.db", clock=Clock()) as book:
        book.append(outcome(1))
    shutil.copy(tmp_path / "0.db", tmp_path / "2.db")
    monkeypatch.setattr(catch_up, "FEWEST_IN_SEGMENT", 5)
    monkeypatch.setattr(segments, "MOST_EVENTS", 5)
    found, read_here, read = [], [], submissions.read_forecasts
    monkeypatch.setattr(submissions, "read_forecasts", lambda *given: read_here.append(given[0]) or read(*given))
    for workers in "02":
        monkeypatch.setenv("LEDGER_WORKERS", workers)
        read_here.clear()
        with Ledger(tmp_path / f"{workers}.db", clock=Clock()) as book:
            with pytest.raises(PartlyRefused, match=r"team-b.*'many' is not a number") as refusal:
                import_files(book, hub.path)
            assert book.view().state("prediction").to_polars().height == 5
            assert verify(book).problems == []
        stored = [query(book.path, f"SELECT * FROM {table}") for table in ("events", "artifacts", "segments")]
        found.append((refusal.value.report, stored))
    assert found[0] == found[1]
    assert set(read_here) == {forecast("many").encode()}


def test_a_long_import_lets_a_waiting_writer_in(book, db, monkeypatch):
    monkeypatch.setattr(job, "_SECONDS_BETWEEN_SYNCS", 0.2)
    book.append(outcome(0))
    waiting = threading.Thread(target=lambda: Ledger(db, clock=book._file.clock).append(outcome(1, "other")))
    with job.ImportJob(book, dry_run=False) as running:
        running.hold_lock()
        waiting.start()
        for number in range(20_000):
            with running.unit():
                if book.view().get("outcome", task="flu", case={"week": "other"}):
                    break
                book.append(outcome(number, f"week {number}"))
        else:
            pytest.fail("the other writer never got the lock")
    waiting.join()
