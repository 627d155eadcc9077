"""One model's forecasts as `score` counts them, laid out in series, with the outcomes to compare them to."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace

from ledger.core import View
from ledger.errors import Refused
from ledger.options import comma_list
from ledger.projections import label_column
from ledger.records import DAY, Prediction, bounds, is_time
from ledger.scoring.options import ScoreOptions
from ledger.scoring.pairs import STATUS, graded_view
from ledger.scoring.rankings import RankingScope
from ledger.scoring.rounds import ROUND, ROUND_COLUMNS, ROUND_ORDER, with_rounds
from ledger.scoring.scored import scored
from ledger.scoring.truth import CASE, chosen_outcomes
from ledger.tables import by_number

Fields = dict[str, str]
Question = tuple[str, str]  # Its case and its dims, each as JSON.
_HORIZON_FIELDS = ("horizon", "lead", "lead_time", "steps_ahead", "weeks_ahead", "days_ahead")


class Slot(NamedTuple):
    """Where the answer to a question belongs: in which `series`, and `at` which time or name along it."""

    series: tuple[tuple[str, str], ...]
    at: str
    horizon: str | None
    round: str | None


class Questions:
    """All that any model was asked in a scope, so that every model is laid out alike.

    `along` is the field that holds a case's time, if one does. `horizons` and `rounds` are in order, and are empty
    where there are none. A horizon is a field's value, or else the days from the round to the case.
    `splits` has the values of each column that scores can be broken down by, with the horizon first.
    """

    def __init__(self, view: View, scope: RankingScope) -> None:
        asked = _asked(view, scope)
        cases, dims = (msgspec.json.decode(f"[{','.join(asked[name])}]") for name in ("_case", "_dims"))
        labels: list[Fields] = [case | more for case, more in zip(cases, dims, strict=True)]
        values = {name: [each.get(name) for each in labels] for name in sorted(set().union(*labels))}
        self._in_case = set[str]().union(*cases)
        self.along = _time_field(cases) if cases else None

        # Cases with no time lie along the axis themselves, so none of their fields tells one series from another.
        free = [name for name in values if name not in ([self.along] if self.along else self._in_case)]
        round_field = next((name for name in free if values[name] == asked[ROUND].to_list()), "")
        horizon_field = next((name for name in free if name in _HORIZON_FIELDS), "")
        rest = [name for name in free if name not in (round_field, horizon_field)]
        varying = {name: held for name in values if len(held := set(filter(None, values[name]))) > 1}
        telling = [name for name in rest if name in varying] or [name for name in rest if name in self._in_case]

        self.slots: dict[Question, Slot] = {}
        places = [case[self.along] for case in cases] if self.along else _names(cases)
        for question, fields, at in zip(asked.select("_case", "_dims").iter_rows(), labels, places, strict=True):
            round_, series = fields.get(round_field), tuple((name, fields[name]) for name in telling if name in fields)
            horizon = fields.get(horizon_field) if horizon_field or not self.along else _days_between(round_, at)
            self.slots[question] = Slot(series, at, horizon, round_)
        self.rounds = list(dict.fromkeys(slot.round for slot in self.slots.values() if slot.round))
        self.horizons = sorted({slot.horizon for slot in self.slots.values() if slot.horizon}, key=_numbers_first)

        # A field that is a case's whole name would leave one case in each group.
        whole = self._in_case if len(self._in_case) == 1 else set()
        splits = [
            name for name, held in varying.items() if name not in {round_field, *whole} and not is_time(min(held))
        ]
        splits.sort(key=lambda name: (name not in _HORIZON_FIELDS, name != "location"))
        self.splits = {self.column(name): sorted(varying[name], key=_numbers_first) for name in splits}

    @property
    def usual_horizon(self) -> str | None:
        """The nearest that does not look back."""
        return next((name for name in self.horizons if not name.startswith("-")), next(iter(self.horizons), None))

    def column(self, field: str) -> str:
        """What `where` and `by` call a field of the predictions."""
        return label_column(Prediction, "case" if field in self._in_case else "dims", field)

    def of_case(self, slot: Slot) -> Fields:
        """The fields of a series that its outcomes have too."""
        return {name: value for name, value in slot.series if name in self._in_case}


def _asked(view: View, scope: RankingScope) -> pl.DataFrame:
    """Each question once, in the order of the rounds."""
    of_anyone = {name: wanted for name, wanted in scope.where.items() if name != "model"}
    asked = view.timeline("prediction").history(ROUND_COLUMNS, of_anyone).unique(ROUND_COLUMNS[-1])
    return with_rounds(view, asked).sort(ROUND_ORDER, "_case", "_dims")


class Forecast(NamedTuple):
    """The version of a prediction that counts. `status` is `scored`, or the column of `score` that counts it."""

    question: Question
    slot: Slot
    provider: str
    position: int
    status: str


class Forecasts(NamedTuple):
    """One model's predictions, in order along their series, with the notes of their scoring."""

    made: list[Forecast]
    notes: list[str]


def forecasts_of(view: View, scope: RankingScope, questions: Questions, model: str) -> Forecasts:
    """What `score` makes of each of a model's predictions."""
    options = ScoreOptions(**replace(scope, where=scope.where | {"model": [model]}).keywords)
    found = scored(view, options, ["_case", "_dims"], baseline=scope.baseline)
    rows = found.frame.filter(model=model).select("_case", "_dims", "provider", "position", STATUS).iter_rows()
    made = [
        Forecast((case, dims), slot, *rest) for case, dims, *rest in rows if (slot := questions.slots.get((case, dims)))
    ]
    made.sort(key=lambda each: (_start_of(each.slot.at) if questions.along else 0, each.slot.at))
    return Forecasts(made, found.notes)


@lru_cache(4096)
def _start_of(time: str) -> int:
    return bounds(time)[0]


def _days_between(round_: str | None, case: str) -> str | None:
    return f"{(_start_of(case) - _start_of(round_)) / DAY:g} days" if round_ and is_time(round_) else None


def _numbers_first(value: str) -> tuple[float, object]:
    with suppress(ValueError):
        return float(value.removesuffix(" days")), by_number(value)
    return np.inf, by_number(value)


class Spread(NamedTuple):
    """A forecast's middle and up to two central intervals. `tails` are the levels of their lower ends, inner first."""

    middle: float | None
    low: float | None = None
    high: float | None = None
    inner_low: float | None = None
    inner_high: float | None = None
    tails: tuple[float, ...] = ()


class Observed(NamedTuple):
    """A case's outcome. Its `state` says why it has no value."""

    id: str | None
    value: float | None
    state: str


def spread_of(prediction: Prediction) -> Spread:
    """The intervals nearest to 95% and 50% that it has. No quantile is made up."""
    ids, numbers = prediction.vector() or ([], [])
    if prediction.output_type in ("quantile", "interval"):
        at = {round(float(level), 9): value for level, value in zip(ids, numbers, strict=True)}
    elif known := [number for number in numbers if number is not None]:
        levels = (0.025, 0.25, 0.5, 0.75, 0.975)
        at = dict(zip(levels, np.quantile(known, levels).tolist(), strict=True))
    else:
        at = {0.5: prediction.value}
    tails = [level for level in at if level < 0.5 and round(1 - level, 9) in at]
    if not tails:
        return Spread(at.get(0.5))
    outer, inner = (min(tails, key=lambda level: abs(level - usual)) for usual in (0.025, 0.25))
    low, high, inner_low, inner_high = (at[round(level, 9)] for level in (outer, 1 - outer, inner, 1 - inner))
    return Spread(at.get(0.5), low, high, inner_low, inner_high, tuple(dict.fromkeys((inner, outer))))


def observed(
    view: View, scope: RankingScope, asked: Sequence[Question], vintage: str | None = None
) -> dict[Question, Observed]:
    """The outcome that would grade each question, where there is one. `vintage` is as `outcomes_as_of`.

    The `first` is the first that the view itself has.
    """
    questions = pl.DataFrame(asked, {"_case": pl.String, "_dims": pl.String}, orient="row").unique(maintain_order=True)
    questions = questions.with_columns(task=pl.lit(scope.task), output_type=pl.lit(scope.output_type))
    graded, truth = view if vintage == "first" else graded_view(view, vintage), scope.options.get("truth")
    found = chosen_outcomes(graded, questions, scope.outcome_provider, first=vintage == "first", truth=truth)
    rows = found.drop_nulls("_outcome_state").select("_case", "_dims", "_outcome_id", "_observed", "_outcome_state")
    return {(case, dims): Observed(*outcome) for case, dims, *outcome in rows.iter_rows()}


def most_revised(view: View, scope: RankingScope, keys: Sequence[str]) -> dict[str, str]:
    """The id of the last outcome of each of these cases that has one, from the case whose value has moved most."""
    history = view.timeline("outcome").history([*CASE, "id", "value", "provider"])
    history = history.filter(pl.col("_case").is_in(keys), task=scope.task)
    if scope.outcome_provider:
        history = history.filter(pl.col("provider").is_in(comma_list(scope.outcome_provider)))
    moved = history.group_by("_case").agg(pl.col("id").last(), moved=pl.col("value").max() - pl.col("value").min())
    return {key: id for key, id, _ in moved.sort("moved", "_case", descending=True, nulls_last=True).iter_rows()}


def _time_field(cases: list[Fields]) -> str | None:
    """Of the fields that hold a time in every case, the one that varies most."""
    counts = {}
    for name in sorted(set.intersection(*map(set, cases))):
        with suppress(Refused):
            counts[name] = len({bounds(value) for value in {case[name] for case in cases}})
    return max(counts, key=counts.__getitem__, default=None)


def _names(cases: list[Fields]) -> list[str]:
    """Each case by the fields that tell it from the others."""
    fields = sorted({name for case in cases for name in case})
    telling = [name for name in fields if len({case.get(name) for case in cases}) > 1] or fields
    return [", ".join(f"{name} {case[name]}" for name in telling if name in case) for case in cases]
