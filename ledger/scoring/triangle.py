"""The reporting triangle: each case's value as it stood at each lag, and how large and how late revisions run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from ledger.asof import STANDS, Conditions
from ledger.core import View
from ledger.errors import Refused, counted
from ledger.projections import Row
from ledger.records import DAY, bounds
from ledger.stats import Floats

Integers = NDArray[np.int64]
# A vintage stands from its own date. A correction within one, or a vintage with no real date, stands from its arrival.
_IS_VINTAGE = (pl.col("_issued") >= DAY) & pl.col("_issued").ne_missing(pl.col("_issued").shift().over("_fact"))
_RELEASED = pl.when(_IS_VINTAGE).then(pl.min_horizontal("_issued", "_earliest")).otherwise("_earliest")
_NUMBER = pl.when(STANDS).then("value")


class Triangle(NamedTuple):
    """One provider's cases of one task. `cases` has a row for each, and `values` a column for each lag, NaN for none.

    `reached` is each case's lag at the last release, and `unit` is what lags count.
    """

    task: str
    provider: str
    unit: str
    labels: list[dict[str, str]]
    cases: pl.DataFrame
    reached: Integers
    values: Floats

    def rows(self, taken: Sequence[str]) -> Iterator[tuple[dict[str, str], Row]]:
        """Each case's fields, kept apart from the `taken` names, and its figures."""
        cells = np.where(np.isnan(self.values), None, self.values).tolist()  # type: ignore[call-overload]
        for labels, case, values in zip(self.labels, self.cases.to_dicts(), cells, strict=True):
            fields = {f"case.{name}" if name in taken else name: value for name, value in labels.items()}
            lags = {f"lag_{lag}": value for lag, value in enumerate(values)}
            yield fields, {"task": self.task, "provider": self.provider, "lag_unit": self.unit} | lags | case

    def remark(self) -> str:
        """How many cases were revised, by how much and how late."""
        revised = self.cases.filter(pl.col("revisions") > 0)
        said = f"{self.task} ({self.provider}): {revised.height:,} of {counted(self.cases.height, 'case')} revised"
        if revised.is_empty():
            return said
        sizes = _relative(revised["first"].to_numpy(), revised["latest"].to_numpy())
        if len(sizes):
            middle, high = np.quantile(sizes, [0.5, 0.9])
            said += f". Half of their first values were within {middle:.1%} of the latest, and 90% within {high:.1%}"
        waits = (revised["last_revised_lag"] - revised["first_lag"]).to_numpy()
        half, most, every = np.quantile(waits, [0.5, 0.9, 1], method="inverted_cdf").astype(int).tolist()
        said += f". Half last changed within {counted(half, self.unit)} of the first value"
        return f"{said}, 90% within {most}, and all within {every}"


class LagSummary(Struct, frozen=True, kw_only=True):
    """The values at one lag against the latest, over the `n` cases that have both and have had time to change."""

    task: str
    provider: str
    group: dict[str, Any]
    lag: int
    lag_unit: str
    n: int
    share_revised_later: float
    mean_revision: float
    mean_absolute_revision: float
    median_relative_revision: float | None
    p90_relative_revision: float | None
    # The sum of the values at this lag over the sum of the latest.
    completeness: float | None


def triangles(view: View, type: str, where: Conditions, providers: Sequence[str], most_lags: int) -> list[Triangle]:
    """A triangle for each task and provider that has numbers."""
    timeline = view.timeline(type)
    key = ["_case", "_dims", "output_type"] if type == "oracle" else ["_case"]
    columns = ["task", "provider", *key, "value", "state", "_fact", "_withdraws", "_issued", "_earliest"]
    history = timeline.history(columns).with_columns(released=_RELEASED, value=_NUMBER)
    # Lags are measured on the whole series, so that choosing cases changes no figure.
    chosen = timeline.history(["_fact"], where)["_fact"].unique().implode()
    found = []
    for (task, provider), series in sorted(history.partition_by("task", "provider", as_dict=True).items()):
        wanted = series.select(pl.col("_fact").is_in(chosen) & (pl.col("value").count().over("_fact") > 0)).to_series()
        if wanted.any() and (not providers or provider in providers):
            found.append(_triangle(str(task), str(provider), series, wanted, key, most_lags))
    return found


def _triangle(task: str, provider: str, series: pl.DataFrame, wanted: pl.Series, key: list[str], most: int) -> Triangle:
    labels = [_labels(*parts) for parts in series.unique("_fact", maintain_order=True).select(key).iter_rows()]
    case = series["_fact"].rle_id().to_numpy()
    unit, lag, reached = _lags(labels, case, series["released"].to_numpy())
    series = series.with_columns(lag=lag, case=case).filter(wanted)
    kept, case = np.unique(series["case"].to_numpy(), return_inverse=True)
    lag, reached = series["lag"].to_numpy(), reached[kept]

    # Versions are in their order, so the one that stands at a lag is the last of those released by then.
    width = min(most, int(reached.max())) + 1
    standing = np.full((len(kept), width), -1)
    early = np.flatnonzero(lag < width)
    np.maximum.at(standing, (case[early], lag[early]), early)
    standing = np.maximum.accumulate(standing, axis=1)
    is_known = (standing >= 0) & (np.arange(width) <= reached[:, None])
    values = np.where(is_known, series["value"].to_numpy()[standing], np.nan)

    value = pl.col("value")
    is_revision = value.ne_missing(value.shift()) & (value.is_not_null().cum_sum().shift() > 0).fill_null(False)
    cases = series.group_by("case", maintain_order=True).agg(
        first=value.drop_nulls().first(),
        latest=value.last(),
        state=pl.when(STANDS).then("state").otherwise(pl.lit("withdrawn")).last(),
        revisions=is_revision.sum(),
        first_lag=pl.col("lag").filter(value.is_not_null()).first(),
        last_revised_lag=pl.col("lag").filter(is_revision).max(),
    )
    order = sorted(range(len(kept)), key=lambda at: sorted(labels[kept[at]].items()))
    in_order = [labels[at] for at in kept[order]]
    return Triangle(task, provider, unit, in_order, cases.drop("case")[order], reached[order], values[order])


def _labels(case: str, dims: str = "{}", output_type: str | None = None) -> dict[str, str]:
    fields: dict[str, str] = msgspec.json.decode(case) | msgspec.json.decode(dims)
    return fields | ({"output_type": output_type} if output_type else {})


def _lags(labels: list[dict[str, str]], case: NDArray[Any], released: Integers) -> tuple[str, Integers, Integers]:
    """The unit, each version's lag, and each case's lag at the last release."""
    dates = _dates(labels)
    if dates is None:
        number = np.unique(released, return_inverse=True)[1]
        first = np.full(len(labels), number.max())
        np.minimum.at(first, case, number)
        return "release", number - first[case], number.max() - first
    gaps = np.diff(np.unique(dates if np.ptp(dates) else released // DAY * DAY)) / DAY
    usual = np.median(gaps) if len(gaps) else 1
    unit = "month" if usual >= 28 else "week" if usual >= 5 else "day"

    def between(start: Integers, end: Integers) -> Integers:
        if unit == "month":
            start, end = (
                time.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64) for time in (start, end)
            )
        return np.maximum((end - start) // {"month": 1, "week": 7 * DAY, "day": DAY}[unit], 0)

    return unit, between(dates[case], released), between(dates, released.max(keepdims=True))


def _dates(labels: list[dict[str, str]]) -> Integers | None:
    """When each case is, by the field of dates that varies most."""
    found = []
    for name in sorted(set.intersection(*map(set, labels))):
        with suppress(Refused):
            found.append(np.array([bounds(each[name])[0] for each in labels], np.int64))
    return max(found, key=lambda dates: len(np.unique(dates)), default=None)


def summaries(triangle: Triangle, by: Sequence[str]) -> Iterator[LagSummary]:
    """For each value of the `by` fields of the cases, and each lag."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for at, labels in enumerate(triangle.labels):
        groups.setdefault(tuple(labels.get(name, "") for name in by), []).append(at)
    names = [f"by.{name}" if name in LagSummary.__struct_fields__ else name for name in by]
    all_latest = triangle.cases["latest"].to_numpy()
    for group, rows in sorted(groups.items()):
        for lag, values in enumerate(triangle.values[rows].T):
            counts = ~np.isnan(values + all_latest[rows]) & (triangle.reached[rows] > lag)
            if not counts.any():
                continue
            then, latest = values[counts], all_latest[rows][counts]
            sizes = _relative(then, latest)
            middle, high = np.quantile(sizes, [0.5, 0.9]).tolist() if len(sizes) else (None, None)
            yield LagSummary(
                task=triangle.task,
                provider=triangle.provider,
                group=dict(zip(names, group, strict=True)),
                lag=lag,
                lag_unit=triangle.unit,
                n=len(then),
                share_revised_later=float(np.mean(then != latest)),
                mean_revision=float(np.mean(latest - then)),
                mean_absolute_revision=float(np.mean(np.abs(latest - then))),
                median_relative_revision=middle,
                p90_relative_revision=high,
                completeness=float(then.sum() / latest.sum()) if latest.sum() else None,
            )


def _relative(then: Floats, latest: Floats) -> Floats:
    """The size of each revision over that of the latest value, where that is a number other than 0."""
    defined = np.abs(latest) > 0
    return np.abs(1 - then[defined] / latest[defined])
