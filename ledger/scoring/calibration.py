"""`calibration`: how often outcomes fell where forecasts said that they would."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from msgspec import Meta, Struct

from ledger.core import Answer, View
from ledger.errors import counted, listing
from ledger.options import about, takes
from ledger.scoring.disclaimers import disclaimer_notes
from ledger.scoring.metrics import QUANTILES, SAMPLES, Batch, batches
from ledger.scoring.options import ScoringOptions
from ledger.scoring.pairs import STATUS
from ledger.scoring.scored import ENTRY, SHOWN, Scored, scored
from ledger.scoring.truth import OBSERVED
from ledger.stats import Floats, scores as rules


class Calibration(Struct, frozen=True, kw_only=True):
    """The share of a model's `n` outcomes that were at or below a quantile, or whose PIT was in one bin."""

    model: str
    group: dict[str, Any]
    task: str
    output_type: str
    kind: Literal["quantile", "pit"]
    # A quantile's level, or the top of a bin that starts above `level_from`. The first bin includes 0.
    level_from: float | None
    level: float
    n: int
    expected: float
    observed: float
    deviation: float
    # For a level below the median: the percent of the central interval that starts there, and its coverage.
    interval: float | None
    interval_coverage: float | None
    # As in `Score`.
    levels: str | None


class CalibrationOptions(ScoringOptions, frozen=True, kw_only=True):
    bins: Annotated[int, Meta(ge=2, le=100), about("The number of equal bins of the PIT.")] = 10


@takes(CalibrationOptions)
def calibration(view: View, options: CalibrationOptions) -> Answer[Calibration]:
    """Each model's quantile coverage by level, or for samples its histogram of the probability integral transform.

    It covers the predictions that `score` scores. In a calibrated forecast, `observed` is near `expected`.
    """
    found = scored(view, options)
    described, rows = found.described(Calibration.__struct_fields__), []
    shown = found.entries.filter(SHOWN)
    asked_for, sums = set(shown[ENTRY]), _sums(view, found, np.arange(options.bins + 1) / options.bins)
    for entry, level in sorted(key for key in sums if key[0] in asked_for):
        n, hits, with_interval, covered = sums[entry, level].tolist()
        is_pit = described[entry]["output_type"] in SAMPLES
        expected = 1 / options.bins if is_pit else level
        has_interval = with_interval == n
        rows.append(
            Calibration(
                **described[entry],
                kind="pit" if is_pit else "quantile",
                level_from=(round(level * options.bins) - 1) / options.bins if is_pit else None,
                level=level,
                n=int(n),
                expected=expected,
                observed=hits / n,
                deviation=round(hits / n - expected, 12),
                interval=round(100 - 200 * level, 7) if has_interval else None,
                interval_coverage=covered / n if has_interval else None,
            )
        )
    notes = [*found.notes, *disclaimer_notes(view, (row.task for row in rows)), *_left_out(found, shown)]
    columns = ["model", *found.group_columns(Calibration.__struct_fields__), *Calibration.__struct_fields__[2:]]
    return Answer(rows, view.receipt, notes, columns)


def _sums(view: View, found: Scored, edges: Floats) -> dict[tuple[int, float], Floats]:
    """For each entry and level: how many forecasts give it and hit it, and the same for its interval."""
    sums: dict[tuple[int, float], Floats] = {}
    entry_of = found.frame[ENTRY].to_numpy()
    for batch in batches(found.frame, {}, view.timeline("prediction")):
        if batch.output_type in (*QUANTILES, *SAMPLES):
            entries, entry, n = np.unique(
                entry_of[batch.rows["_row"].to_numpy()], return_inverse=True, return_counts=True
            )
            for level, hits, covered in _hits(batch, edges):
                interval = (0 * n, 0 * n) if covered is None else (n, np.bincount(entry, covered))
                for key, counts in zip(
                    entries.tolist(), np.stack([n, np.bincount(entry, hits), *interval], axis=1), strict=True
                ):
                    sums[key, level] = sums.get((key, level), 0) + counts
    return sums


def _hits(batch: Batch, edges: Floats) -> Iterator[tuple[float, Floats, Floats | None]]:
    """Each level, with what each prediction adds to its share and to the coverage of its interval."""
    predicted, observed = batch.predicted(), batch.rows[OBSERVED].to_numpy()
    if batch.output_type in SAMPLES:
        so_far = rules.pit_at_or_below(*rules.sample_pit(predicted, observed), edges[1:])
        for level, share in zip(edges[1:].tolist(), np.diff(so_far, prepend=0).T, strict=True):
            yield level, share, None
        return
    quantiles = rules.at_levels(batch.levels, predicted)
    for level, quantile in quantiles.items():
        interval = rules.coverages(quantiles, observed, {"it": 100 - 200 * level} if level < 0.5 else {})
        yield level, (observed <= quantile).astype(np.float64), interval.get("it")


def _left_out(found: Scored, shown: pl.DataFrame) -> Iterator[str]:
    has_table = pl.col("output_type").is_in([*QUANTILES, *SAMPLES])
    if others := shown.filter(~has_table)["output_type"].unique().sort().to_list():
        yield f"Only quantiles, intervals and samples have a calibration table, and not {listing(others)}"
    statuses = found.frame[STATUS].filter(found.frame[ENTRY].is_in(shown.filter(has_table)[ENTRY].implode()))
    if unscored := int((statuses != "scored").sum()):
        yield f"Not scored, and so not in the table: {counted(unscored, 'prediction')}. `score` gives the reasons"
