"""What keeps the memory of a large `score` down changes no answer."""

import random

from ledger import Ledger
from ledger.asof import Timeline, ordered
from ledger.projections import catch_up, segments
from ledger.scoring import calibration, metrics, score
from tests.support import outcome


def forecast(random_, model, week, day):
    quantiles = dict(zip(("0.25", "0.5", "0.75"), sorted(random_.sample(range(100), 3)), strict=True))
    clock = {"available_at": f"2026-01-0{day}", "basis": "source_supported"}
    return {"type": "prediction", "model": model, "task": "flu", "case": {"week": week}, "quantiles": quantiles} | clock


def test_vectors_are_loaded_a_few_at_a_time_and_no_large_column_is_kept(book, db, monkeypatch):
    random_, weeks = random.Random(1), [f"w{n}" for n in range(8)]
    forecasts = [forecast(random_, model, week, day) for model in "abc" for week in weeks for day in (1, 2)]
    book.append(random_.sample(forecasts, len(forecasts)), vintages=True)
    book.append([outcome(random_.randrange(100), week, "2026-02-01") for week in weeks[:6]])
    expected = [read(book.view()).rows() for read in (score, calibration)]
    assert [(row["n"], row["pending"]) for row in expected[0]] == [(6, 2)] * 3

    for module, name in ((ordered, "_MANY"), (metrics, "_VECTORS_AT_ONCE"), (catch_up, "FEWEST_IN_SEGMENT")):
        monkeypatch.setattr(module, name, 5)
    monkeypatch.setattr(segments, "MOST_EVENTS", 9)
    loaded, load = [], Timeline.vectors
    monkeypatch.setattr(Timeline, "vectors", lambda *asked: (loaded.append(len(run)) or run for run in load(*asked)))
    with Ledger(db) as again:
        assert score(again.view()).rows() == expected[0]
        assert loaded == [5, 5, 5, 3]
        held = again._file.segments
        holders = [*held.parts("prediction", book.view().horizon.position), held.derived["prediction", "[]"]]
        assert not any({"_values", "_ids", "model"} & holder._kept.keys() for holder in holders)
        assert calibration(again.view()).rows() == expected[1]
