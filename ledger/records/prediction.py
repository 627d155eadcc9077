import math
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import Any, Literal

from ledger.errors import Refused
from ledger.records.base import Digest, Fields, Labels, Name, Number, Record
from ledger.records.evidence import check_times

OutputType = Literal[
    "point", "mean", "median", "probability", "label", "quantile", "interval", "pmf", "cdf", "sample", "members"
]

PAYLOAD_FIELD: dict[str, str] = {
    **dict.fromkeys(("point", "mean", "median", "probability"), "value"),
    "label": "label",
    "quantile": "quantiles",
    "interval": "intervals",
    "pmf": "probabilities",
    "cdf": "cdf",
    "sample": "samples",
    "members": "members",
}
# Where several output types share a field, the first is the one implied.
_IMPLIED_TYPE = {field: output_type for output_type, field in reversed(PAYLOAD_FIELD.items())}
_OTHER_PAYLOADS = {own: attrgetter(*(_IMPLIED_TYPE.keys() - {own})) for own in (None, *_IMPLIED_TYPE)}
_EMPTY: tuple[object, ...] = (None, {}, [])
# Probabilities are often published to three decimals, so their sum is off by up to half a unit each.
_ROUNDING_PER_CATEGORY = 0.0005
_MOST_ROUNDING = 0.05


class Prediction(Record, tag="prediction", kw_only=True, frozen=True):
    """One model's whole answer for one case, or its abstention or failure.

    Its `producer` made it and its `provider` delivered it. Its inputs are the records that it `depends_on`.
    """

    key_fields = ("model", "task", "case", "dims", "output_type")
    vector_fields = ("quantiles", "intervals", "probabilities", "cdf", "samples", "members")

    model: Name
    task: Name
    case: Labels
    dims: Labels = {}  # noqa: RUF012 - msgspec copies empty defaults
    output_type: OutputType = "point"
    state: Literal["ok", "abstained", "failed"] = "ok"
    value: Number | None = None
    label: Name | None = None
    quantiles: dict[str, Number] | None = None
    intervals: dict[str, tuple[Number, Number]] | None = None
    probabilities: dict[Name, Number] | None = None
    cdf: dict[Name, Number] | None = None
    samples: dict[Name, Number] | list[Number] | None = None
    members: dict[Name, Number | None] | None = None
    cause: str | None = None
    producer: Name | None = None
    run_id: Name | None = None
    cutoff_at: str | None = None
    target_at: str | None = None
    membership_hash: Digest | None = None
    disclaimer: str | None = None

    @classmethod
    def complete(cls, fields: Fields) -> None:
        if "output_type" not in fields:
            given = (implied for field, implied in _IMPLIED_TYPE.items() if fields.get(field) is not None)
            fields["output_type"] = next(given, "label" if "label" in fields and "value" not in fields else "point")
        if fields["output_type"] == "label" and fields.get("label", "") is None:
            fields.setdefault("state", "abstained")

    @classmethod
    def revise(cls, old: Fields, changes: Fields) -> Fields:
        # To null the answer is to abstain, whichever of its two names is used.
        if old.get("output_type") == "label" and changes.get("label", changes.get("value", "")) is None:
            changes = {"state": "abstained"} | changes
        if changes.get("state", "ok") != "ok":
            return old | dict.fromkeys(_IMPLIED_TYPE) | changes
        if any(changes.get(field) is not None for field in _IMPLIED_TYPE):
            return old | {"state": "ok", "cause": None} | changes
        return old | changes

    def check(self) -> None:
        if self.cutoff_at is not None or self.target_at is not None:
            check_times(self, "cutoff_at", "target_at")
        if not self.case.keys().isdisjoint(self.dims):
            shared = self.case.keys() & self.dims.keys()
            raise Refused(f"dims: {min(shared)!r} is in `case` too, and can be in only one of them")
        expected = PAYLOAD_FIELD[self.output_type] if self.state == "ok" else None
        if expected and getattr(self, expected) in _EMPTY:
            raise Refused(f"{expected}: a {self.output_type} prediction needs it, or the state abstained or failed")
        if _OTHER_PAYLOADS[expected](self).count(None) < len(_IMPLIED_TYPE) - bool(expected):
            field = next(field for field in _IMPLIED_TYPE if field != expected and getattr(self, field) is not None)
            raise Refused(
                f"{field}: a prediction that is {self.output_type if expected else self.state!r} cannot have it"
            )
        if self.quantiles:
            _check_rising("quantiles", self.quantiles, _rising_levels("quantiles", tuple(self.quantiles)))
        elif self.intervals:
            _check_intervals(self.intervals)
        elif self.probabilities:
            _check_pmf(self.probabilities)
        elif self.cdf:
            _check_probabilities("cdf", self.cdf.values())
            _check_rising("cdf", self.cdf, thresholds_in_order(self.cdf))
        elif self.output_type == "probability" and self.value is not None:
            _check_probabilities("value", [self.value])

    def vector(self) -> tuple[list[str], list[Any]] | None:
        if self.intervals:
            # A central interval is a pair of quantiles.
            levels = [f"{(1 + side * float(level)) / 2:.12g}" for level in self.intervals for side in (-1, 1)]
            return levels, [end for ends in self.intervals.values() for end in ends]
        payload = getattr(self, PAYLOAD_FIELD[self.output_type])
        if isinstance(payload, list):
            return [str(index) for index in range(1, len(payload) + 1)], payload
        return (list(payload), list(payload.values())) if isinstance(payload, dict) else None


def thresholds_in_order(thresholds: Collection[str]) -> list[str]:
    """Numeric thresholds rise by value. Others, such as dates or categories, keep the order given."""
    try:
        return sorted(thresholds, key=float)
    except ValueError:
        return list(thresholds)


@lru_cache(maxsize=256)
def _rising_levels(field: str, levels: tuple[str, ...]) -> list[str]:
    by_value: dict[float, str] = {}
    for level in levels:
        try:
            value = float(level)
        except ValueError:
            value = math.nan
        if not 0 <= value <= 1:
            raise Refused(f"{field}: the level {level!r} is not a number from 0 to 1")
        if value in by_value:
            raise Refused(f"{field}: {by_value[value]!r} and {level!r} are the same level")
        by_value[value] = level
    return [by_value[value] for value in sorted(by_value)]


def _check_rising(field: str, values: Mapping[str, float], order: list[str]) -> None:
    ordered = list(map(values.__getitem__, order))
    if ordered == sorted(ordered):
        return
    for lower, upper in pairwise(order):
        # Floating-point noise in a flat stretch is not a crossing.
        if values[lower] > values[upper] and not math.isclose(values[lower], values[upper], abs_tol=1e-12):
            raise Refused(f"{field}: the value falls from {values[lower]} at {lower} to {values[upper]} at {upper}")


def _check_intervals(intervals: Mapping[str, tuple[float, float]]) -> None:
    for level in _rising_levels("intervals", tuple(intervals)):
        lower, upper = intervals[level]
        if lower > upper:
            raise Refused(f"intervals: at level {level} the lower end, {lower}, is above the upper, {upper}")


def _check_pmf(probabilities: Mapping[str, float]) -> None:
    _check_probabilities("probabilities", probabilities.values())
    total = sum(probabilities.values())
    if abs(total - 1) > min(_ROUNDING_PER_CATEGORY * len(probabilities), _MOST_ROUNDING) + 1e-9:
        raise Refused(f"probabilities: they sum to {total:.6g}, not 1")


def _check_probabilities(field: str, values: Collection[float]) -> None:
    for value in (min(values), max(values)):
        if not 0 <= value <= 1 + 1e-9:
            raise Refused(f"{field}: {value} is not a probability from 0 to 1")
