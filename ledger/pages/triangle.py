"""The reporting triangle of the series that the fan draws, and how far each lag runs from the latest value."""

from collections.abc import Iterator
from functools import partial

from ledger.core import View
from ledger.pages.fans import chosen_series, series_label
from ledger.pages.model import Cell, Choice, Panel, Table
from ledger.pages.rankings import questions
from ledger.pages.widgets import cell, exact, first_of, remembered, text, to_records
from ledger.projections import Row
from ledger.scoring import RankingScope, revised_type, revisions

_MOST_CASES = 16
_SHARES = {
    "share_revised_later": "Revised later",
    "median_relative_revision": "Median revision",
    "p90_relative_revision": "90th percentile",
    "completeness": "Completeness",
}


def triangles(view: View, choice: Choice) -> Iterator[Panel]:
    type = revised_type(view, choice.truth)
    if (chosen := chosen_series(view, choice)) and chosen.forecasts and type in view.types():
        fields = questions(view, chosen.scope).of_case(chosen.forecasts[0].slot)
        shared = {name: value for name, value in fields.items() if name in view.layout(type).columns}
        subject = series_label(view, chosen.scope, shared)
        yield from _panels(view, chosen.scope, type, shared, subject or chosen.scope.task)


@remembered(32)
def _panels(view: View, scope: RankingScope, type: str, fields: dict[str, str], subject: str) -> list[Panel]:
    where, truth = {"task": scope.task} | fields, scope.options.get("truth")
    read = partial(revisions, view, where=where, outcome_provider=scope.outcome_provider, truth=truth)
    found = read()
    columns, rows = found.table()
    if not rows:
        return [Panel(title="Reporting triangle", empty="Nothing to show at this moment.").showing(found)]
    lags = [
        name
        for name in columns
        if name.removeprefix("lag_").isdigit() and any(row.get(name) is not None for row in rows)
    ]
    key = columns[1 : columns.index("lag_unit")]
    telling = [name for name in key if len({row.get(name) for row in rows}) > 1] or key[-1:]
    shown, unit = rows[-_MOST_CASES:], rows[0]["lag_unit"]
    headings = ["Case", *(f"Lag {name.removeprefix('lag_')}" for name in lags), "Latest", "Revisions"]
    triangle = Panel(
        title="Reporting triangle",
        about=f"Each outcome of {text(subject)}, as it stood so many {unit}s on.",
        table=Table(headings, [_case(row, type, where, telling, lags) for row in shown]),
        notes=first_of(len(shown), len(rows), "cases, the last: `ledger revisions` lists them all"),
    ).showing(found)
    summary = read(summary=True)
    if not any(row["share_revised_later"] for row in summary.rows()):
        return [triangle]
    by_lag = [
        [cell(row["lag"], None, row["provider"] if "provider" in telling else None), cell(row["n"])]
        + [Cell(text(None) if row[name] is None else f"{row[name]:.1%}", numeric=True) for name in _SHARES]
        for row in summary.rows()
    ]
    about = "How far the values at each lag were from the latest. Completeness is their sum over the latest sum."
    table = Table([f"Lag in {unit}s", "Cases", *_SHARES.values()], by_lag)
    return [triangle, Panel(title="Revisions by lag", about=about, table=table).showing(summary)]


def _case(row: Row, type: str, where: dict[str, str], telling: list[str], lags: list[str]) -> list[Cell]:
    own = {name: row[name] for name in telling if row.get(name) is not None}
    values = (Cell("" if row.get(lag) is None else exact(row[lag]), numeric=True) for lag in lags)
    latest = Cell(row["state"] if row["latest"] is None else exact(row["latest"]), numeric=True)
    return [cell(", ".join(own.values()), to_records(type, where | own)), *values, latest, cell(row["revisions"])]
