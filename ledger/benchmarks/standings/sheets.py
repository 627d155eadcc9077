"""The leaderboard as tables for people: a column for each of a few models, and a ranked row for each of many."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from ledger.benchmarks.cells import grouped
from ledger.benchmarks.standings.grid import MARKS, Grid, GridRow, cell_in_words, table_of
from ledger.benchmarks.standings.leaderboard import Standing
from ledger.errors import counted
from ledger.projections import Row
from ledger.tables import natural_width

_FEW_MODELS, _A_PAIR, _FEW_TASKS = 4, 2, 4
_GAP, _NARROWEST_HEADING = 2, 14
_MEANINGS = {
    "best": "the best value of its task, metric and setup",
    "tied": "cannot be told from the best at the 5% level, by a paired test on the items or else by standard errors, "
    "with Holm's adjustment over all pairs",
    "untested": "could not be tested against the best",
}


class Sheet(NamedTuple):
    """One table of a leaderboard. Its `title` may be empty."""

    title: str
    columns: list[str]
    rows: list[Row]


def sheets_of(standings: Sequence[Standing], width: int, *, on_screen: bool = False) -> tuple[list[Sheet], str]:
    """Tables that hold every standing, and a line that explains their marks.

    Tasks are shared out among tables of about `width` characters. `on_screen`, headings can be folded.
    """
    grid = Grid(standings)
    if len(grid.models) <= _FEW_MODELS:
        columns, rows = grid.table(marked=not on_screen)
        if not on_screen:
            return [Sheet("", columns, rows)], _legend(standings)
        if len(grid.models) <= _A_PAIR or sum(natural_width(name, rows) + _GAP for name in columns) - _GAP <= width:
            return [Sheet("", columns, rows)], ""
    # Ranks can be averaged only over tasks that the same models have.
    fields = grouped(
        (contest for line in grid.rows for contest in _contests(line)), lambda one: frozenset(one.standings)
    )
    order = {model: at for at, model in enumerate(grid.models)}
    sheets: list[Sheet] = []
    alone: list[GridRow] = []
    for field in sorted(fields, key=len, reverse=True):
        lines, models = fields[field], sorted(field, key=order.__getitem__)
        if len(models) == 1:
            alone += lines
        elif len(models) <= _A_PAIR and len(lines) > _FEW_TASKS:
            sheets.append(Sheet("Tasks that only these two models have", *table_of(lines, models, marked=True)))
        else:
            sheets += _by_model(lines, models, width, on_screen)
    return sheets + ([_unrivalled(alone, order)] if alone else []), _legend(standings)


def _contests(line: GridRow) -> Iterator[GridRow]:
    """A line, or its parts where it has several units, or synthetic results beside measurements."""
    valued = (pair for pair in line.standings.items() if pair[1].value is not None)
    parts = grouped(valued, lambda pair: (pair[1].unit, pair[1].kind))
    if len(parts) < 2:
        yield line
        return
    unvalued = {model: one for model, one in line.standings.items() if one.value is None}
    for (unit, kind), members in parts.items():
        yield replace(line, metric=f"{line.metric} ({unit}, {kind})", standings=dict(members) | unvalued)


def _by_model(lines: list[GridRow], models: list[str], width: int, on_screen: bool) -> Iterator[Sheet]:
    ranked = [line for line in lines if any(one.rank for one in line.standings.values())]
    means = {model: _mean_rank(model, ranked) for model in models}
    rows: list[Row] = []
    places: dict[float, int] = {}
    headings = _headings(lines)
    for at, model in enumerate(sorted(models, key=lambda model: (means[model] is None, means[model] or 0)), 1):
        mean = means[model]
        row: Row = {"rank": mean and places.setdefault(mean, at), "model": model, "mean rank": mean and round(mean, 2)}
        cells = (cell_in_words(line.standings[model], marked=True) for line in lines)
        rows.append(row | dict(zip(headings, cells, strict=True)))
    naming = ["rank", "model"] if ranked else ["model"]
    title = f"{counted(len(models), 'model')} on {counted(len({line.task for line in lines}), 'task')}"
    title += f", by their mean rank in {len(ranked):,} columns" * (len(ranked) > 1)
    # A long name is folded before it crowds out the figures.
    taken = sum(min(natural_width(name, rows), width // 2) + _GAP for name in naming)
    parts = list(_fitting(["mean rank"] * (len(ranked) > 1) + headings, rows, width - taken, on_screen))
    # The mean only explains the order, and is not worth a table of its own.
    parts = [part for part in parts if part != ["mean rank"]]
    for at, part in enumerate(parts, 1):
        yield Sheet(title + f" (part {at} of {len(parts)})" * (len(parts) > 1), naming + part, rows)


def _mean_rank(model: str, lines: list[GridRow]) -> float | None:
    """None unless it is ranked in all, since a failure is no last place."""
    ranks = [rank for line in lines if (rank := line.standings[model].rank)]
    return fmean(ranks) if ranks and len(ranks) == len(lines) else None


def _headings(lines: list[GridRow]) -> list[str]:
    headings = dict.fromkeys(("rank", "model", "mean rank"))
    for line in lines:
        heading = " · ".join(filter(None, (line.task, line.metric, line.setup)))
        while heading in headings:
            heading += " "
        headings[heading] = None
    return list(headings)[-len(lines) :]


def _fitting(columns: list[str], rows: list[Row], room: int, on_screen: bool) -> Iterator[list[str]]:
    """The columns in order, as many at a time as fit."""
    part: list[str] = []
    used = 0
    for name in columns:
        folded = name[:_NARROWEST_HEADING] if on_screen else name
        needed = natural_width(folded, [{folded: row[name]} for row in rows])
        if used + needed > room and part:
            yield part
            part, used = [], 0
        part.append(name)
        used += needed + _GAP
    yield part


def _unrivalled(lines: list[GridRow], order: dict[str, int]) -> Sheet:
    rows: list[Row] = [
        {"model": model, "task": line.task, "metric": ", ".join(filter(None, (line.metric, line.setup)))}
        | {"value": cell_in_words(standing, marked=True)}
        for line in lines
        for model, standing in line.standings.items()
    ]
    rows.sort(key=lambda row: order[row["model"]])
    return Sheet("Not ranked, since no other model has the same task, metric and setup", list(rows[0]), rows)


def _legend(standings: Sequence[Standing]) -> str:
    """What the marks that occur mean."""
    used = {one.against_best for one in standings}
    said = [f"{MARKS[name]} {meaning}." for name, meaning in _MEANINGS.items() if name in used]
    if "behind" in used:
        said.append("An unmarked rival is worse than the best at the 5% level, after Holm's adjustment over all pairs.")
    if any("from_stderr" in (one.flags or "") for one in standings):
        said.append("~ the 95% interval is from the reported standard error.")
    sorts = grouped((one for one in standings if one.rank), lambda one: (one.task, one.metric, one.filter))
    if any(len({(one.unit, one.kind) for one in rivals}) > 1 for rivals in sorts.values()):
        said.append("Synthetic results, and those in another unit, are ranked apart.")
    return "Marks: " + " ".join(said) if said else ""
