"""Standings as a grid of tasks against models, and a cell of it in words."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from msgspec import Struct

from ledger.benchmarks.protocols import DEFAULT_PROTOCOL
from ledger.benchmarks.result import metric_label
from ledger.benchmarks.standings.leaderboard import SETUP_PARTS, Standing
from ledger.benchmarks.task_parts import headings_of
from ledger.errors import counted
from ledger.projections import Row
from ledger.tables import Bold, readable

MARKS = {"best": "*", "tied": "†", "untested": "?"}
_HEADINGS = ("task", "metric", "setup")

_setup_of = attrgetter(*SETUP_PARTS)


class GridRow(Struct, frozen=True):
    """One task, metric and setup, with the standing of each model that has one."""

    task: str
    metric: str
    setup: str
    standings: dict[str, Standing] = {}


class Grid:
    """Standings laid out for people: a row for each task and metric, and a column for each model."""

    def __init__(self, standings: Sequence[Standing]) -> None:
        distinct = {(standing.value is not None, _setup_of(standing)) for standing in standings}
        setups = [(has_value, dict(zip(SETUP_PARTS, setup, strict=True))) for has_value, setup in distinct]
        self._varying = [part for part in SETUP_PARTS if _varies(part, setups)]
        parts = ("task", "metric", "filter", *self._varying)
        by_task: dict[str, dict[tuple[object, ...], GridRow]] = {}
        headed = zip(headings_of(standings, [one.label for one in standings]), standings, strict=True)
        for heading, standing in sorted(headed, key=lambda pair: pair[1].value is None):
            model = heading + " (synthetic)" * (standing.kind == "synthetic")
            rows, key = by_task.setdefault(standing.task, {}), attrgetter(*parts)(standing)
            # A cell with no value may leave parts unsaid, and then stands in each row that it fits.
            known = rows.items() if standing.value is None else ()
            fitting = [row for other, row in known if all(a in (None, b) for a, b in zip(key, other, strict=True))]
            for row in fitting or [rows.get(key) or rows.setdefault(key, self._row_for(standing))]:
                row.standings.setdefault(model, standing)
        self.rows = [row for task in sorted(by_task) for row in by_task[task].values()]
        shown = {model: standing for row in self.rows for model, standing in row.standings.items()}
        # Checkpoints go by their numbers.
        self.models = sorted(shown, key=lambda name: (shown[name].model, shown[name].step or 0, name))

    def _row_for(self, standing: Standing) -> GridRow:
        metric = metric_label(standing.metric, standing.filter) + _direction_remark(standing)
        return GridRow(standing.task, metric, setup_label({part: getattr(standing, part) for part in self._varying}))

    def table(self, *, marked: bool = False) -> tuple[list[str], list[Row]]:
        """The columns, and rows of text. A cell is None where nothing is known. `marked` shows the ties."""
        return table_of(self.rows, self.models, marked=marked)


def table_of(lines: Sequence[GridRow], models: Sequence[str], *, marked: bool) -> tuple[list[str], list[Row]]:
    """A row for each line, and a column for each of these models."""
    # The space keeps a model that is named like a heading in a column of its own.
    columns = {model: model + " " * (model in _HEADINGS) for model in models}
    headings = [name for name in _HEADINGS if name != "setup" or any(line.setup for line in lines)]
    rows = [
        {name: getattr(line, name) for name in headings}
        | dict.fromkeys(columns.values())
        | {columns[model]: cell_in_words(standing, marked=marked) for model, standing in line.standings.items()}
        for line in lines
    ]
    return [*headings, *columns.values()], rows


def _direction_remark(standing: Standing) -> str:
    if standing.higher_is_better is None:
        return "" if standing.value is None else " (direction unknown)"
    return "" if standing.higher_is_better else " (lower wins)"


def setup_label(fields: Mapping[str, object]) -> str:
    """The shots, limit, setup_label, protocol and provider among these fields, in words."""
    return ", ".join(form.format(fields[part]) for part, form in SETUP_PARTS.items() if fields.get(part) is not None)


def _varies(part: str, setups: Sequence[tuple[bool, Mapping[str, object]]]) -> bool:
    """Whether the rows must say this part of the setup. One that a cell with no value leaves unsaid does not count."""
    valued = {setup[part] for has_value, setup in setups if has_value}
    stated = {setup[part] for _, setup in setups} - {None, DEFAULT_PROTOCOL if None in valued else None}
    return len(valued | stated) > 1


def short_number(number: float | None) -> str:
    """Four significant digits, or all the whole ones."""
    return readable(float(number or 0)) if abs(number or 0) >= 1000 else f"{number:.4g}"


def cell_in_words(standing: Standing, *, marked: bool = False) -> str:
    """Its value, interval and flags. A `marked` one also says how it stands to the best, and is briefer."""
    if standing.value is None:
        return standing.state
    remarks = [*(standing.flags or "").split(","), counted(standing.reruns, "rerun") if standing.reruns else ""]
    words = short_number(standing.value) + (MARKS.get(standing.against_best or "", "") if marked else "")
    if standing.lower is not None:
        is_normal = marked and "from_stderr" in remarks
        remarks = [remark for remark in remarks if not (is_normal and remark == "from_stderr")]
        words += f" {'~' * is_normal}[{short_number(standing.lower)}, {short_number(standing.upper)}]"
    if standing.n_unscored:
        count = f"{standing.n_scored} of {(standing.n_scored or 0) + standing.n_unscored} scored"
        if standing.value_low is not None:
            count += f": {short_number(standing.value_low)} to {short_number(standing.value_high)}"
        remarks[remarks.index(f"unscored:{standing.n_unscored}")] = count
    said = ", ".join(remark.replace("_", " ") for remark in remarks if remark)
    words += f" ({said})" if said else ""
    return Bold(words) if marked and standing.against_best == "best" else words
