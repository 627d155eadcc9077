"""One model's forecasts along one series of cases, against the outcomes as known then and as known now."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ledger.core import View
from ledger.pages.charts.over_time import fan_chart
from ledger.pages.model import Cell, Choice, Control, Panel, Table
from ledger.pages.rankings import board, questions, scope_of, value_name
from ledger.pages.revisions import revisions_panel
from ledger.pages.widgets import (
    badged,
    cell,
    exact,
    first_of,
    latest_known,
    milliseconds,
    picked,
    remembered,
    text,
    to_lineage,
)
from ledger.records import END_OF_TIME, bounds
from ledger.scoring import Forecast, Observed, Questions, RankingScope, forecasts_of, most_revised, observed, spread_of

_Fields = tuple[tuple[str, str], ...]
_DRAWN = ("point", "mean", "median", "probability", "quantile", "interval", "sample", "members")
_TITLE = "Forecast against outcome"
_MOST_TIMED, _MOST_NAMED = 160, 30
_AWAITED = Observed(None, None, "not yet reported")
# A pending forecast is the version that will be scored, and is marked as waiting.
_MARKS = {"scored": "Forecast", "pending": "Forecast, not yet scored"}


class Series(NamedTuple):
    """The `forecasts` of one model and series, of every horizon and round, with the menus that chose them."""

    scope: RankingScope
    model: Control
    series: Control
    forecasts: list[Forecast]
    notes: list[str]

    @property
    def name(self) -> str:
        return (self.series.options or {}).get(self.series.value or "", "")


@remembered(32)
def _by_series(view: View, scope: RankingScope, model: str) -> tuple[dict[_Fields, list[Forecast]], list[str]]:
    found, series = forecasts_of(view, scope, questions(view, scope), model), dict[_Fields, list[Forecast]]()
    has_providers = len({each.provider for each in found.made}) > 1
    for each in found.made:
        fields = (*each.slot.series, *[("provider", each.provider)] * has_providers)
        series.setdefault(fields, []).append(each)
    return dict(sorted(series.items())), found.notes


def chosen_series(view: View, choice: Choice) -> Series | None:
    scope = scope_of(view, choice)
    if not scope or not (places := board(view, scope).places):
        return None
    model = picked("model", "Model", choice.model, dict.fromkeys(place.row["model"] for place in places).keys())
    found, notes = _by_series(view, scope, model.value or "")
    labels = {_key(fields): series_label(view, scope, dict(fields)) for fields in found}
    series = picked("series", "Series", choice.series, labels)
    made = next((own for fields, own in found.items() if _key(fields) == series.value), [])
    return Series(scope, model, series, made, notes)


def _key(fields: _Fields) -> str:
    return ", ".join(map(" ".join, fields))


def series_label(view: View, scope: RankingScope, fields: dict[str, str]) -> str:
    """A value that has a name needs no field before it."""
    named = {field: value_name(view, scope, field, value) for field, value in fields.items()}
    return ", ".join(f"{field} {name}" if name == fields[field] else name for field, name in named.items())


def _slice(asked: Questions, choice: Choice, made: list[Forecast]) -> tuple[list[Control], str, list[Forecast]]:
    """The menus, the name and the forecasts of one round, or else of one horizon. Its default suits every model."""
    rounds = ({"": "All, at one horizon"} if asked.horizons else {}) | {name: name for name in reversed(asked.rounds)}
    round_ = picked("round", "Round", choice.round, rounds)
    if round_.value:
        return [round_], f" in the round of {round_.value}", [each for each in made if each.slot.round == round_.value]
    wanted = choice.horizon if choice.horizon in asked.horizons else asked.usual_horizon
    horizon = picked("horizon", "Horizon", wanted, asked.horizons)
    if horizon.value is None:
        return [], "", made
    return [horizon, round_], f" at horizon {horizon.value}", [each for each in made if each.slot.horizon == wanted]


def fan_and_revisions(view: View, choice: Choice) -> Iterator[Panel]:
    if not (chosen := chosen_series(view, choice)) or chosen.scope.output_type not in _DRAWN:
        return
    asked = questions(view, chosen.scope)
    menus, which, made = _slice(asked, choice, chosen.forecasts)
    controls = [chosen.model, chosen.series, *menus]
    subject = text(f"{chosen.model.value}{which}{', for ' * bool(chosen.name)}{chosen.name}")
    counted = [each for each in made if each.status in _MARKS]
    left_out = Counter(each.status.replace("_", " ") for each in made if each.status not in _MARKS)
    reasons = ", ".join(f"{count:,} {why}" for why, count in left_out.items())
    notes = [f"Not scored, and so not drawn: {reasons}."] if left_out else []
    if not counted:
        empty = f"No forecast by {subject} counts."
        yield Panel(title=_TITLE, controls=controls, empty=empty, notes=notes)
        return
    shown = counted[-_MOST_TIMED:] if asked.along else counted[:_MOST_NAMED]
    panel = _fan(view, choice, chosen.scope, shown, subject, timed=asked.along is not None)
    yield replace(panel, controls=controls, notes=[*notes, *first_of(len(shown), len(counted), "cases")]).showing(
        chosen
    )

    names = {each.question[0]: each.slot.at for each in shown}
    if ids := {names[key]: id for key, id in most_revised(view, chosen.scope, list(names)).items()}:
        case = picked("case", "Case", choice.case if choice.case in ids else next(iter(ids)), sorted(ids))
        which = text(", ".join(filter(None, (chosen.name, case.value))))
        about = f"The outcome of {which}, as it was known at each moment."
        yield replace(revisions_panel(view, ids[case.value or ""]), about=about, controls=[case])


def _fan(view: View, choice: Choice, scope: RankingScope, shown: list[Forecast], subject: str, *, timed: bool) -> Panel:
    vintages = _vintages(view, choice, scope, [each.question for each in shown])
    forecasts, outcomes, table, levels = [], [], [], set()
    for each, event in zip(shown, view.events([each.position for each in shown], "prediction"), strict=True):
        name, link = each.slot.at, to_lineage(event.id)
        x = milliseconds(bounds(name)[0]) if timed else text(name)
        spread = spread_of(event.record)._asdict()
        levels.add(tails := spread.pop("tails"))
        interval = f"{text(spread['low'])} to {text(spread['high'])}" if tails else None
        said = filter(
            None, (f"{name}: forecast {text(spread['middle'])}", interval, *map("=".join, event.record.dims.items()))
        )
        forecasts.append(
            {"x": x, **spread, "vintage": _MARKS[each.status], "tip": "\n".join(map(text, said)), "link": link}
        )
        made = ", ".join(
            f"{field} {value}" for field, value in (("horizon", each.slot.horizon), ("round", each.slot.round)) if value
        )
        table.append([cell(name, None, text(made) or None), cell(spread["middle"], link, interval)])
        if each.status != "scored":
            table[-1][1] = replace(table[-1][1], badges=badged(each.status).badges)
        for vintage, found in vintages.items():
            id, value, state = found.get(each.question, _AWAITED)
            tip = f"{text(name)}: {exact(value)}\n{vintage}"
            outcomes.append({"x": x, "value": value, "vintage": vintage, "tip": tip, "link": to_lineage(id)})
            table[-1].append(Cell(state if value is None else exact(value), to_lineage(id), numeric=True))
    widths = " and ".join(f"{100 - 200 * tail:g}%" for tail in levels.pop()) if len(levels) == 1 else ""
    bands = f" The bands are central {widths} intervals." if widths else ""
    return Panel(
        title=_TITLE,
        about=f"{subject}, in the versions that the leaderboard counts.{bands}",
        chart=fan_chart(forecasts, outcomes, list(vintages), timed=timed),
        table=Table(["Case", "Forecast", *vintages], table),
    )


def _vintages(
    view: View, choice: Choice, scope: RankingScope, asked: Sequence[tuple[str, str]]
) -> dict[str, dict[tuple[str, str], Observed]]:
    """The first is what grades the forecasts."""
    is_past = view.horizon.as_of != END_OF_TIME
    known = {"As known then" if is_past else latest_known(view): observed(view, scope, asked)}
    if graded := choice.outcomes_as_of:
        return {"As graded": observed(view.at(None) if graded == "first" else view, scope, asked, graded)} | known
    if is_past and choice.later_outcomes:
        return known | {latest_known(view): observed(view.at(None), scope, asked)}
    return known | {"As first reported": observed(view, scope, asked, "first")}
