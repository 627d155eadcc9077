"""The options that the reads of model behaviour share."""

from typing import Annotated, Any

from msgspec import field

from ledger.asof import WhereOptions
from ledger.errors import BadUsage
from ledger.options import Names, Zone, about, options_of, spelled
from ledger.records import Time
from ledger.scoring import Eligible, Grading
from ledger.tables import TableOptions

# Each option that means nothing without another.
_NEEDS = {
    "by": "window",
    "partial": "window",
    "outcome_provider": "window",
    "eligible": "window",
    "start": "every",
    "time_column": "decisions",
}


class HoldOutOptions(WhereOptions, frozen=True, kw_only=True):
    hold_out: Annotated[
        Names, about("Hold out these models, families or lineages, and all that depends on them.", "MODEL,…")
    ] = ()


class EvidenceOptions(HoldOutOptions, frozen=True, kw_only=True):
    experiment: Annotated[
        str | None, about("Use only the handoff snapshots that are approved for this experiment.", "NAME")
    ] = None


class TrainingOptions(EvidenceOptions, frozen=True, kw_only=True):
    include_unapproved: Annotated[bool, about("Keep unapproved snapshots in a training table, for a backtest.")] = False
    time_column: Annotated[
        str | None, about("The column of times in the table of decisions. By default, as_of.", "NAME", local=True)
    ] = None
    zone: Zone = None


class HistoryOptions(TrainingOptions, frozen=True, kw_only=True):
    """Which windows a track record is made of, and at which decisions."""

    window: Annotated[
        str | None, about("Compute windows of this length, such as 7d, from predictions.", "PERIOD", example="7d")
    ] = None
    by: Annotated[Names, about("Compute separate windows for each value of these fields.", "FIELD,…")] = ()
    metric: Annotated[Names, about("The metrics to show or compute.", "NAME,…")] = ()
    partial: Annotated[bool, about("Count a computed window while some of its outcomes are pending.")] = False
    outcome_provider: Annotated[Names | None, Grading] = None
    eligible: Annotated[Eligible, Grading] = "cutoff"
    every: Annotated[
        str | None,
        about("Make a decision every 6h, 1d, 1w or the like, up to the view's time.", "PERIOD", example="1w"),
    ] = None
    start: Annotated[
        Time | None,
        about("The first of those regular decisions. By default, they start with the records.", kind="time"),
    ] = field(default=None, name="from")
    # A file, a dataframe or a list of times.
    decisions: Annotated[
        Any, about("A table of decision times, and optionally of models, tasks and so on.", kind="file")
    ] = None
    table_options: Annotated[TableOptions | None, about("How to read the table of decisions.", kind="object")] = None

    def check_combination(self) -> None:
        if self.decisions is not None and self.every:
            raise BadUsage(f"give {spelled('decisions')} or {spelled('every')}, not both")
        given = {"window": self.window, "every": self.every, "decisions": self.decisions is not None}
        for name, other in _NEEDS.items():
            is_set = self.eligible != "cutoff" if name == "eligible" else getattr(self, name)
            if is_set and not given[other]:
                public = options_of(HistoryOptions)[name].public
                raise BadUsage(f"{spelled(name, public)} applies only with {spelled(other)}")
