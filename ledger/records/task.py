from typing import Literal

from ledger.errors import BadUsage, Refused, listing, located
from ledger.records.base import Name, Number, Record
from ledger.records.clocks import bounds, written
from ledger.records.outcome import Outcome
from ledger.records.prediction import Prediction


class Task(Record, tag="task", kw_only=True, frozen=True):
    """What is predicted. A prospective task scores only what was available before its outcome.

    A classification task declares the `labels` that a model may answer with, and the `units` that it is scored by.
    A case names its unit in the field `unit`.
    On the `scale` of categories, an outcome that is only a number grades nothing. On that of shares, counts are
    divided by their total over the case's `part_field`.

    A forecast's round is its value of the first of the `round_fields` that it has. `deadlines` gives each round's last
    day or moment for submissions. Such a day, and one that names a round, ends in the time `zone`, by default UTC.
    `quantile_levels` are those that every forecast must give, `categories` are ordinal ones from the lowest, and
    `scenario_fields` name the scenario that a projection assumes.
    """

    key_fields = ("task",)

    task: Name
    name: str | None = None
    description: str | None = None
    unit: str | None = None
    prospective: bool = False
    case_fields: tuple[Name, ...] = ()
    round_fields: tuple[Name, ...] = ()
    deadlines: dict[Name, str] | None = None
    zone: Name | None = None
    scenario_fields: tuple[Name, ...] = ()
    quantile_levels: tuple[Number, ...] = ()
    categories: tuple[Name, ...] = ()
    scale: Literal["category", "share"] | None = None
    part_field: Name | None = None
    labels: tuple[Name, ...] = ()
    units: tuple[Name, ...] = ()
    # Those units that are a whole item, and not a span of one.
    whole_units: tuple[Name, ...] = ()
    metrics: dict[Name, str] | None = None
    disclaimer: str | None = None

    def check(self) -> None:
        for field in ("labels", "units", "round_fields", "scenario_fields", "quantile_levels", "categories"):
            names = getattr(self, field)
            if len(set(names)) < len(names):
                raise Refused(f"{field}: {max(names, key=names.count)!r} is there twice")
        if unknown := set(self.whole_units) - set(self.units):
            raise Refused(f"whole_units: {min(unknown)!r} is not one of the `units`")
        if outside := [level for level in self.quantile_levels if not 0 <= level <= 1]:
            raise Refused(f"quantile_levels: {outside[0]} is not a number from 0 to 1")
        if self.deadlines and not self.round_fields:
            raise Refused("deadlines: they need `round_fields`, to say which round a forecast belongs to")
        for name, deadline in (self.deadlines or {}).items():
            with located(f"deadlines: {name}"):
                bounds(deadline)
        try:
            written("2000-01-01T12:00", self.zone)
        except BadUsage as error:
            raise Refused(f"zone: {error}") from None

    def check_member(self, record: Prediction | Outcome) -> None:
        """Raise `Refused` for a prediction or a reference that breaks what this task declares."""
        unit = record.case.get("unit")
        if self.units and unit not in self.units:
            raise Refused(f"case: {self.task} needs a `unit` that is one of {listing(self.units)}, not {unit!r}")
        if isinstance(record, Outcome):
            if record.span and unit in self.whole_units:
                raise Refused(f"span: {unit} reference has no invented segment times, but this has {list(record.span)}")
        elif self.labels and record.label is not None and record.label not in self.labels:
            raise Refused(
                f"label: prediction outside declared allowed codes: {record.label!r} is not one of "
                f"{listing(self.labels)}. To give no answer, abstain"
            )
