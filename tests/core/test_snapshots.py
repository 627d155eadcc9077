import itertools
import random
from datetime import date, timedelta

import polars as pl
import pytest

from ledger import Ledger, Outcome, import_files, import_frame, verify
from ledger.core.write.snapshots import Claim, Series
from ledger.projections import Version, catch_up, index
from ledger.projections.segment_frames import Undecoded
from ledger.store.artifacts import digest_of
from tests.asof.oracle import moment
from tests.support import Clock


def add(book, values, available, basis="source_supported", issued=None, series=None, **settings):
    cells = [Outcome(task="flu", case={"week": week}, value=value) for week, value in values.items()]
    claim = Claim(available, basis if available else None, None, issued)
    return (series or Series(book, "counts")).add(lambda: cells, digest_of(repr(values).encode()), claim, **settings)


def values_in(view):
    return {outcome.case["week"]: outcome.value for outcome in view.state("outcome")}


@pytest.mark.parametrize("seed", range(40))
def test_views_equal_the_whole_snapshots_in_any_order(seed, db):
    random_ = random.Random(seed)
    days = [f"2026-01-{day:02}" for day in range(1, 9)]
    published = [
        {
            "values": {week: random_.randint(0, 1) for week in "abcd" if random_.random() < 0.7},
            "issued": issued,
            "available": random_.choice([issued, issued, random_.choice(days)]),
            "basis": random_.choice(["source_supported"] * 4 + ["assumed", "derived_rule"]),
        }
        for issued in random_.sample(days, 6)
    ]
    with Ledger(db, clock=Clock()) as book, book._file.locked(create=True):
        kept = Series(book, "counts") if seed % 2 else None
        ids = [add(book, **snapshot, series=kept)[0].id for snapshot in published]
        if seed % 3 == 0:
            book.retract(ids[2], reason="the wrong file", void=True)
            del published[2]
        assert [add(book, **snapshot, series=kept) for snapshot in published] == [[]] * len(published)

        for as_of, trust in itertools.product([*days, None], [[], ["assumed"], ["assumed", "derived_rule"]]):
            admitted = [
                snapshot
                for snapshot in published
                if as_of is None
                or (snapshot["basis"] in ("source_supported", *trust) and snapshot["available"] <= as_of)
            ]
            last = max(admitted, key=lambda snapshot: moment(snapshot["issued"]), default={"values": {}})
            assert values_in(book.view(as_of, trust=trust)) == last["values"], (as_of, trust)


def test_only_changed_and_vanished_cells_get_versions(book):
    add(book, {"a": 1, "b": 2, "c": 3}, "2026-01-01")
    receipts = add(book, {"a": 1, "b": 5}, "2026-01-02")
    assert [(r.type, r.operation) for r in receipts] == [
        ("snapshot", "record"),
        ("outcome", "correct"),
        ("outcome", "retract"),
    ]
    assert [r.type for r in add(book, {"a": 1, "b": 5}, "2026-01-03")] == ["snapshot"]


@pytest.mark.parametrize(
    "later",
    [
        [({"a": 6}, "2026-01-09")],
        [({"a": 6}, "2026-01-09", "assumed"), ({"a": 6}, "2026-01-10")],
        [({"a": 6}, "2026-01-09"), ({"a": 5}, "2026-01-05")],
        [({"a": 6}, None)],
        [({}, "2026-01-05"), ({"a": 6}, "2026-01-06")],
    ],
    ids=["repeat", "restated after a weak clock", "restated after a backfill", "no clock", "dropped and back"],
)
def test_repeating_the_old_value_never_undoes_a_manual_correction(book, later):
    first = add(book, {"a": 6}, "2026-01-01")[1]
    book.correct(first.id, value=7, reason="a typo at the source")
    for snapshot in later:
        add(book, *snapshot)
    assert values_in(book.view()) == {"a": 7}
    assert values_in(book.view("2026-02-01")) == {"a": 6}
    assert verify(book).ok


def test_a_new_value_from_the_source_wins_over_a_manual_correction_at_its_own_time(book):
    first = add(book, {"a": 6}, "2026-01-01")[1]
    book.correct(first.id, value=7, reason="a typo at the source")
    add(book, {"a": 8}, "2026-01-09")
    assert values_in(book.view()) == values_in(book.view("2026-01-09")) == {"a": 8}


def test_other_content_under_a_held_clock_does_not_rewrite_the_past(book):
    add(book, {"a": 6}, "2026-01-01")
    add(book, {"a": 9}, "2026-01-01")
    assert values_in(book.view("2026-01-01")) == {"a": 6}
    assert values_in(book.view()) == {"a": 9}
    assert add(book, {"a": 9}, "2026-01-01") == []


def test_snapshots_in_the_same_second_keep_their_order(book):
    add(book, {"a": 1, "b": 1}, "2026-01-01T00:00:00Z", label="c1")
    add(book, {"a": 2}, "2026-01-02T00:00:00Z", label="c2")
    add(book, {"a": 1, "b": 1}, "2026-01-02T00:00:00Z", label="c3")
    add(book, {"a": 3, "c": 3}, "2026-01-01T12:00:00Z", label="backfill")
    assert values_in(book.view("2026-01-01")) == {"a": 3, "c": 3}
    assert values_in(book.view()) == {"a": 1, "b": 1}


def daily(count, changing=20):
    """Snapshots of 20 cells, each with its day."""
    days = (str(date(2025, 1, 1) + timedelta(day)) for day in range(count))
    return [({f"w{n}": at * (n < changing) for n in range(20)}, day) for at, day in enumerate(days)]


@pytest.mark.parametrize(
    ("order", "basis"), [(-1, "source_supported"), (-1, "assumed"), (1, "source_supported"), (1, "assumed")]
)
def test_one_more_snapshot_reads_no_more_cells_in_a_long_series(tmp_path, monkeypatch, order, basis):
    def cells_read(count):
        *earlier, last = daily(count, changing=19)[::order]
        with Ledger(tmp_path / f"{count}.db", clock=Clock()) as book, book.locked(), monkeypatch.context() as patch:
            for values, day in earlier:
                add(book, values, day, basis)
            made = []
            patch.setattr(index, "Version", lambda *row: made.append(Version(*row)) or made[-1])
            add(book, *last, basis)
            return sum(bool(version.snapshot) for version in made)

    assert cells_read(30) == cells_read(12)


@pytest.mark.parametrize("seed", range(6))
def test_a_long_series_holds_through_dry_runs_voids_and_other_writers(seed, db):
    random_ = random.Random(seed)
    days = [day for _, day in daily(30)]
    held = {}
    with Ledger(db, clock=(clock := Clock())) as book, Ledger(db, clock=clock) as other:
        book.append({"type": "task", "task": "flu"})
        kept = Series(book, "counts") if seed % 2 else None
        for day in random_.sample(days, len(days)) if seed % 3 else days[::-1]:
            values = {week: random_.randint(0, 5) for week in "abc" if random_.random() < 0.9}
            if random_.random() < 0.3:
                with book.transaction(dry_run=True):
                    add(book, {"a": 9, "z": 9}, day, series=kept)
                    add(book, {"a": 8}, "2025-03-01", series=kept)
            is_ours = random_.random() < 0.8
            held[day] = add(book if is_ours else other, values, day, series=kept if is_ours else None)[0].id, values
            if random_.random() < 0.1:
                other.retract(held.pop(random_.choice(sorted(held)))[0], reason="the wrong file", void=True)
        for day in days:
            last = max((each for each in held if each <= day), default=None)
            assert values_in(book.view(day)) == (held[last][1] if last else {})
        assert verify(book).ok


def test_a_cell_of_a_backfill_stays_out_of_later_snapshots_whichever_are_trusted(book):
    add(book, {"a": 1}, "2026-01-03", "derived_rule")
    add(book, {"a": 1}, "2026-01-02", "assumed")
    add(book, {"a": 1, "b": 2}, "2026-01-01")
    assert values_in(book.view("2026-01-05")) == {"a": 1, "b": 2}
    assert values_in(book.view("2026-01-05", trust="derived_rule")) == {"a": 1}


@pytest.mark.parametrize("clocks", [{"available_at": "day"}, {"issued_at": "day", "available_at": "2025-06-01"}])
def test_one_import_adds_only_what_changed_in_whatever_order_it_is_given(tmp_path, clocks):
    frames = [pl.DataFrame({"week": list(cells), "n": list(cells.values()), "day": day}) for cells, day in daily(4, 1)]
    paths = [tmp_path / f"{name}.csv" for name in "dcba"]
    for frame, path in zip(frames, paths, strict=True):
        frame.write_csv(path)
    options = {"type": "outcome", "task": "flu", "case": "week", "value": "n", "snapshot": True, "basis": "observed"}
    for at, (run, given) in enumerate(((import_files, paths[::-1]), (import_frame, pl.concat(frames[::-1])))):
        with Ledger(tmp_path / f"{at}.db") as book:
            assert sum(each.type == "outcome" for each in run(book, given, **options, **clocks).appended) == 20 + 3


def test_an_import_of_many_files_converts_each_event_to_columns_a_few_times(tmp_path, monkeypatch):
    monkeypatch.setattr(catch_up, "FEWEST_IN_SEGMENT", 10)
    converted, convert = [], Undecoded.frames
    monkeypatch.setattr(Undecoded, "frames", lambda run: converted.append(len(run.bodies)) or convert(run))
    for cells, day in daily(8):
        pl.DataFrame({"week": list(cells), "n": list(cells.values())}).write_csv(tmp_path / f"{day}.csv")
    options = {"type": "outcome", "task": "flu", "case": "week", "value": "n", "basis": "observed"}
    with Ledger(tmp_path / "a.db") as book:
        report = import_files(book, tmp_path.glob("*.csv"), available_at="filename", snapshot=True, **options)
    assert 0 < sum(converted) < 2 * len(report.appended)
