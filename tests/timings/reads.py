"""Snapshots in any order, long output, and SQL for one record."""

import random
from datetime import date, timedelta
from functools import partial

import polars as pl

from ledger import Ledger, import_files, import_frame
from tests.timings import release
from tests.timings.harness import Measured, process, seconds, whole_process
from tests.timings.workload import outcomes

AS_SNAPSHOTS = {"type": "outcome", "task": "t", "case": "cell", "value": "value", "snapshot": True}
CLOCK = {"available_at": "day", "basis": "source_supported"}


def vintages(count):
    """Of 500 cells, one in fifty of which changes each time."""
    random_, values, frames = random.Random(1), [0] * 500, []
    for day in range(count):
        values = [random_.randint(0, 999) if not day or random_.random() < 0.02 else value for value in values]
        cells = {"cell": [f"c{n}" for n in range(500)], "value": values}
        frames.append(pl.DataFrame(cells | {"day": str(date(2020, 1, 1) + timedelta(day))}))
    return frames


def one_by_one(book, frames):
    for frame in frames:
        import_frame(book, frame, **AS_SNAPSHOTS, **CLOCK)


def as_files(book, frames):
    paths = [book.path.with_name(f"vintage-{at}.csv") for at in range(len(frames))]
    for frame, path in zip(frames, paths, strict=True):
        frame.write_csv(path)
    import_files(book, paths, **AS_SNAPSHOTS, **CLOCK)


def snapshots(folder, scale):
    frames = vintages(max(int(150 * scale), 2))
    for how, work in (("one import each", one_by_one), ("as the files of one import", as_files)):
        times, events = [], []
        for order in (-1, 1):
            with Ledger(folder / f"{work.__name__}{order}.db") as book:
                times.append(seconds(partial(work, book, frames[::order])))
                events.append(book.view().receipt.position)
        note = "{:,} events, against {:,}".format(*events)
        name = f"{len(frames)} snapshots, newest first, {how}"
        yield Measured(name, times[0], {"oldest first": times[1]}, note=note)


def commands(folder, scale):
    count = int(200_000 * scale)
    ours, theirs, lines = folder / "ours.db", folder / "release.db", folder / "records.jsonl"
    pl.DataFrame(outcomes(count)).write_ndjson(lines)
    process(release.command("append", theirs, lines))
    # A copy has the same ids.
    ours.write_bytes(theirs.read_bytes())
    with Ledger(ours) as book:
        id = book.view().events([count // 2])[0].id
    for name, command, *arguments in (
        ("`log` as a table", "log"),
        ("`log` as JSON", "log", "--format", "json"),
        ("`sql` for one id in `log`", "sql", f"select * from log where id = '{id}'"),
        ("`sql` for one id in `state`", "sql", f"select * from state where id = '{id}'"),
        ("`state` as CSV", "state", "outcome", "--format", "csv"),
    ):
        took, peak = process(release.command(command, theirs, *arguments))
        beside = {"peers": {"release 0.1.0": took}, "note": f"the release takes {peak:,.0f} MB"}
        yield whole_process(f"{name}, at {count:,} events", command, ours, *arguments, **beside)


def run(folder, scale):
    yield from snapshots(folder, scale)
    yield from commands(folder, scale)
