"""Scores and ranks within each horizon, each location, and each value of any other field of the questions."""

from collections.abc import Iterator
from functools import partial

from ledger.core import View
from ledger.options import comma_list
from ledger.pages.model import Badge, Cell, Choice, Panel, Table
from ledger.pages.rankings import METRIC_NAMES, board, interval_of, questions, scope_of, value_name
from ledger.pages.widgets import cell, first_of, picked, remembered, text, to_records
from ledger.scoring import Place, RankingScope, ranking_by

_rankings = remembered(64)(ranking_by)
_MOST_FIELDS, _MOST_COLUMNS = 3, 7


def breakdown(at: int, view: View, choice: Choice) -> Iterator[Panel]:
    """By one of the fields, of which the horizon is the first."""
    if not (scope := scope_of(view, choice)) or not board(view, scope).metric:
        return
    splits = questions(view, scope).splits
    fields = [name for name in splits if name not in comma_list(choice.by)]
    if at < len(fields):
        yield _breakdown(view, choice, scope, fields[at], splits[fields[at]])


# Each scores the predictions again, so each loads on its own.
PARTS = {f"breakdown_{at + 1}": partial(breakdown, at) for at in range(_MOST_FIELDS)}


def _breakdown(view: View, choice: Choice, scope: RankingScope, field: str, values: list[str]) -> Panel:
    """Many values come in blocks, each named by its first."""
    names = {value: text(value_name(view, scope, field, value)) for value in values}
    blocks = {f"{field} {values[at]}": values[at : at + _MOST_COLUMNS] for at in range(0, len(values), _MOST_COLUMNS)}
    labels = {key: f"{names[block[0]]} to {names[block[-1]]}" for key, block in blocks.items()}
    control = picked("split", "Showing", choice.split, labels)
    block = blocks[control.value or ""]
    found, title = _rankings(view, scope, field, block if len(blocks) > 1 else None), f"Scores by {text(field)}"
    if not found.metric:
        return Panel(title=title, controls=[control], empty="None of these has a score.").showing(found.answer)
    # In the leaderboard's order.
    places: dict[str, dict[str, Place]] = {name: {} for name in board(view, scope).ranked}
    for place in found.places:
        places.setdefault(place.name_without(field), {})[str(place.row[field])] = place
    shown = [value for value in block if any(value in own and own[value].row["n"] for own in places.values())]
    rows = [
        [cell(name), *(_standing(own.get(value), scope, field) for value in shown)]
        for name, own in places.items()
        if own
    ]
    scale = f", on the {text(choice.transform)} scale" if choice.transform else ""
    unit = text(scope.baseline or "the field")
    unscored = ", ".join(names[value] for value in block if value not in shown)
    return Panel(
        title=title,
        about=f"{METRIC_NAMES[found.metric]}{scale}, where {unit} has 1. "
        "Under it, the rank with its 95% interval, and the mean score.",
        controls=[control] if len(blocks) > 1 else [],
        table=Table(["Model", *(names[value] for value in shown)], rows, layout="grid"),
        notes=[f"Nothing is scored for: {unscored}."] * bool(unscored)
        + first_of(len(block), len(values), f"values: `ledger score --by {text(field)} --intervals` lists them all"),
    ).showing(found.answer)


def _standing(place: Place | None, scope: RankingScope, field: str) -> Cell:
    if place is None or not place.row["n"]:
        return Cell(text(None), numeric=True)
    row, interval = place.row, interval_of(place.row, "rank")
    rank = f"#{place.rank}" + (f" ({interval})" if interval else "") if place.rank else "not ranked"
    mean = f"{METRIC_NAMES[row['metric']]} {text(row[row['metric']])}" if row["metric"] else None
    records = to_records("prediction", scope.where | {"model": [row["model"]], field: [row[field]]})
    figure = text(None) if place.value is None else f"{place.value:,.3f}"
    return Cell(
        figure,
        records,
        " · ".join(filter(None, (rank, mean))),
        [Badge("best", "good")] * (place.rank == 1),
        numeric=True,
    )
