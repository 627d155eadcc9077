"""The options that the reads of forecasts share. They stand apart so that a command can list them without polars."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, field

from ledger.asof import Where, WhereOptions
from ledger.options import Names, Options, about, options_of
from ledger.records import Time

Truth = Literal["oracle", "time-series"]
Eligible = Literal["cutoff", "deadline"]


class Grading(Options, frozen=True, kw_only=True):
    """How the outcomes that grade predictions are chosen."""

    # Whether `first` and `latest` reach past the view's time.
    looks_ahead: ClassVar[bool] = True

    outcomes_as_of: Annotated[
        Time | None,
        about(
            "Grade with the outcomes as they stood at this time, as `first` reported, or at their `latest`. "
            "By default, at the view's time.",
            "TIME|first|latest",
            kind="time",
            example="first",
        ),
    ] = None
    outcome_provider: Annotated[
        Names | None, about("Whose outcomes count, in order of preference, where several report one.", "NAME,…")
    ] = None
    truth: Annotated[
        Truth | None,
        about("Which of a hub's two series grades. By default, oracle output for the targets and output types it has."),
    ] = None
    same_cases: Annotated[bool, about("Score only the cases that could be scored at the view's time.")] = False
    include_hindsight: Annotated[bool, about("Also score predictions made after their outcome was available.")] = False
    eligible: Annotated[
        Eligible,
        about("Score the version that stood at the round's `deadline`, or by default at the `cutoff` for hindsight."),
    ] = "cutoff"


class GroupOptions(Grading, frozen=True, kw_only=True):
    by: Annotated[Names, about("Group by these fields, as well as by model, task and output type.", "FIELD,…")] = ()
    where: Annotated[Where | None, WhereOptions] = None


class ScoringOptions(GroupOptions, frozen=True, kw_only=True):
    """The options of every read that scores forecasts."""

    transform: Annotated[
        str | None,
        about("Score forecasts and outcomes on this scale.", "log1p|sqrt|log+OFFSET", example="log1p"),
    ] = None
    last_rounds: Annotated[
        Annotated[int, Meta(ge=1)] | None, about("Only each task's last N rounds, up to the latest with a forecast.")
    ] = None
    min_share: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        about("Leave out models that submitted less than this share of the cases.", "SHARE", example=0.75),
    ] = None
    rank_by: Annotated[
        Literal["wis", "ae_median", "crps", "rps", "brier", "log_score", "mae", "mse", "accuracy"] | None,
        about("The primary score, where an output type has it. Relative skill and ranks follow it."),
    ] = None


class ScoreOptions(ScoringOptions, frozen=True, kw_only=True):
    baseline: Annotated[
        str | None, about("Add relative skill, scaled so that this model has 1, and ranks.", "MODEL")
    ] = None
    coverage: Annotated[
        Names, about("Add the coverage of these central intervals, beside 50 and 95.", "PERCENT,…", example=["80"])
    ] = ()
    intervals: Annotated[bool, about("Add 95% intervals for relative skill and rank, from blocks of rounds.")] = False


class RankingOptions(Options, frozen=True, kw_only=True):
    """The options of `score` but `where`, for a page or an export, in types that a URL and a receipt can hold."""

    baseline: Annotated[str | None, ScoreOptions] = None
    outcome_provider: Annotated[str | None, about("Whose outcomes count, where several report one.")] = None
    outcomes_as_of: Annotated[str | None, ScoreOptions] = None
    truth: Annotated[Truth | None, ScoreOptions] = None
    same_cases: Annotated[bool, ScoreOptions] = False
    include_hindsight: Annotated[bool, ScoreOptions] = False
    eligible: Annotated[Eligible, ScoreOptions] = "cutoff"
    by: Annotated[Names | str, ScoreOptions] = ()
    transform: Annotated[str | None, ScoreOptions] = None
    last_rounds: Annotated[int | None, ScoreOptions] = None
    min_share: Annotated[float | None, ScoreOptions] = None
    rank_by: Annotated[str | None, ScoreOptions] = None
    coverage: Annotated[Names | str, ScoreOptions] = ()
    intervals: Annotated[bool, ScoreOptions] = False

    @property
    def scoring(self) -> dict[str, Any]:
        """Those that were given, as keywords of `score`."""
        options = options_of(RankingOptions).items()
        return {name: getattr(self, name) for name, option in options if getattr(self, name) != option.default}


class StandingOptions(ScoringOptions, frozen=True, kw_only=True):
    baseline: Annotated[str | None, about("Scale relative skill so that this model has 1.", "MODEL")] = None


class ForecastCompareOptions(ScoringOptions, frozen=True, kw_only=True):
    ref: Annotated[str | None, about("The reference model. Without one, all pairs are compared.", "MODEL")] = None
    models: Annotated[Names, about("Compare only these models.", "MODEL...")] = field(default=(), name="model")
