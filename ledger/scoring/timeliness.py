"""What is hindsight, what is late, and which version of a prediction counts.

The rules come first. `versions_to_score` applies them at one decision, and `behaviour.pairs` at many.
"""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from ledger.asof import ADMITTED, IS_LAST, STANDS, WEAK, coded, distinct, joined, last_of_each_fact
from ledger.core import View
from ledger.records import DAY, Task
from ledger.scoring.cutoffs import CASE, QUESTION, REVEALED
from ledger.scoring.options import Eligible
from ledger.scoring.releases import CLAIM, CLAIMS_TRUSTED_CLOCK, SAME_CUTOFF, revelations
from ledger.scoring.rounds import CLOSES, DUE, PROSPECTIVE, with_terms

HINDSIGHT = "_hindsight"  # Whether a prediction is left out for coming after its cutoff.
OVERDUE = "_overdue"  # Whether it is left out for coming after its deadline.
UNVERIFIED = "_unverified"  # Whether the clocks are too weak or too close to show that it came first.
BOUND = "_bound"  # Whether the cutoff applies to a version.

CASE_CODE, QUESTION_CODE = coded(*CASE), coded(*QUESTION)
# What the rules read of each version of a prediction.
CLOCKS = ("position", "_fact", "_withdraws", "_available", "_earliest", WEAK)
# A failure or an abstention that names no output type is stored as a `point`.
IS_UNTYPED = (pl.col("state") != "ok") & (pl.col("output_type") == "point")

MISSED_DEADLINE = (pl.col("_earliest") > pl.col(DUE)).fill_null(False)
# A prediction that had to wait for a dependency until the very moment of the cutoff depends on the outcome.
_WAITED = (pl.col("_earliest") == pl.col(REVEALED)) & (pl.col("_available") < pl.col("_earliest"))
_MISSED_CUTOFF = pl.col(BOUND) & ((pl.col("_earliest") > pl.col(REVEALED)) | _WAITED).fill_null(False)
_IS_WEAK = pl.col(BOUND) & pl.col(WEAK)
# A prediction with no such version counts as it stands.
IN_DOUBT = _MISSED_CUTOFF | (_IS_WEAK & pl.col(REVEALED).is_not_null())


class _Choice(NamedTuple):
    """The last version `among` some counts, `provided` that it passes a test, `unless` another version passes one."""

    among: pl.Expr
    provided: pl.Expr
    unless: pl.Expr


# For a prediction that is in doubt, the first of these that finds a version. If none does, it is hindsight.
CHOICES = (
    _Choice(among=~_MISSED_CUTOFF & ~_IS_WEAK, provided=STANDS, unless=pl.lit(False)),
    # A weak clock does not displace a version that is known to be in time.
    _Choice(among=~_MISSED_CUTOFF & _IS_WEAK, provided=STANDS, unless=~_MISSED_CUTOFF & ~_IS_WEAK),
    # A weak clock does not prove lateness, but nor does it excuse a version that is known to be late.
    _Choice(among=_IS_WEAK, provided=_MISSED_CUTOFF & STANDS, unless=_MISSED_CUTOFF & ~_IS_WEAK & STANDS),
)


def with_bound(view: View, versions: pl.DataFrame) -> pl.DataFrame:
    """`versions`, which have PROSPECTIVE and REVEALED, with BOUND.

    In an undeclared task, a forecast is bound from the time that a version of it claims a trusted clock.
    A label is not, since a reference may well be older than the answers that it grades.
    """
    undeclared = versions.select("task", PROSPECTIVE, REVEALED).filter(pl.col(PROSPECTIVE).is_null())
    has_claimed = pl.lit(False)
    if tasks := undeclared.drop_nulls(REVEALED)["task"].unique().sort().to_list():
        columns = ["position", "_fact", "state", "output_type", ADMITTED, *CLAIM]
        claims = CLAIMS_TRUSTED_CLOCK & (pl.col("output_type") != "label") & ~IS_UNTYPED
        held = view.timeline("prediction").arrivals(columns, {"task": tasks})
        held = held.select("position", "_fact", ADMITTED, _claims=claims.fill_null(False))
        since = pl.when("_claims").then(ADMITTED).min().over("_fact")
        # A version that claims one is bound whatever the others do, and most do.
        free = held.filter(_any_version(~pl.col("_claims"))).filter((pl.col(ADMITTED) < since).fill_null(True))
        has_claimed = pl.col("task").is_in(tasks) & ~pl.col("position").is_in(free["position"].implode())
    return versions.with_columns(pl.col(PROSPECTIVE).fill_null(has_claimed).alias(BOUND))


def timing_columns(tasks: Mapping[str, Task]) -> list[str]:
    """What `with_cutoffs` reads of each version of a prediction. The first is a code for those with the same terms."""
    has_rounds = any(task.round_fields for task in tasks.values())
    return [QUESTION_CODE if has_rounds else CASE_CODE, *QUESTION, *CLOCKS]


def with_cutoffs(
    view: View, tasks: Mapping[str, Task], versions: pl.DataFrame, knowing: View | None = None
) -> pl.DataFrame:
    """`versions` with their rounds' terms, REVEALED, BOUND and UNVERIFIED.

    Any outcome that `knowing` admits can show a prediction to be hindsight. It must admit all those that will grade.
    """
    code = timing_columns(tasks)[0]
    questions = with_terms(tasks, distinct(versions, code, QUESTION))
    cutoffs = _soonest(revelations(knowing or view, questions))
    questions = questions.join(cutoffs, SAME_CUTOFF, "left", nulls_equal=True).drop(code, CLOSES)
    marked = with_bound(view, joined(versions, code, questions, QUESTION))
    is_close = pl.col(BOUND) & (pl.col("_earliest") >= pl.col("_perhaps_revealed")).fill_null(False)
    return marked.with_columns((_IS_WEAK | is_close).alias(UNVERIFIED)).drop("_perhaps_revealed")


def _soonest(releases: pl.DataFrame) -> pl.DataFrame:
    """When each case was REVEALED, and from when it may have been.

    A vintage can be older than its arrival, and a bare date can mean any moment of its day.
    """
    # A vintage at the very start of the epoch only says that it ranks lowest.
    time = pl.min_horizontal(REVEALED, pl.when(pl.col("_issued") >= DAY).then("_issued"))
    start = pl.when((time + 1) % DAY == 0).then(time + 1 - DAY).otherwise(time)
    # Whatever was out while the round was open is fair to use.
    releases = releases.with_columns(_perhaps_revealed=pl.max_horizontal(start, pl.col(CLOSES) + 1))
    return releases.group_by(SAME_CUTOFF).agg(pl.col(REVEALED, "_perhaps_revealed").min())


def versions_to_score(
    versions: pl.DataFrame, include_hindsight: bool = False, eligible: Eligible = "cutoff"
) -> pl.DataFrame:
    """One of each prediction's versions from `with_cutoffs`, with HINDSIGHT, OVERDUE and `_is_current`."""
    versions = versions.with_columns(_is_current=IS_LAST)
    chosen = _before_cutoff(versions, include_hindsight)
    if eligible == "deadline":
        in_time = _before_cutoff(versions.filter(~MISSED_DEADLINE), include_hindsight)
        chosen = pl.concat([in_time, chosen.join(in_time, "_fact", "anti")]).sort("_fact")
    return with_overdue(chosen, eligible)


def with_overdue(chosen: pl.DataFrame, eligible: Eligible) -> pl.DataFrame:
    """The versions that count, with OVERDUE."""
    return chosen.with_columns((MISSED_DEADLINE & (eligible == "deadline")).alias(OVERDUE))


def _before_cutoff(versions: pl.DataFrame, include_hindsight: bool) -> pl.DataFrame:
    is_last = versions.select(IS_LAST).to_series()
    # Where no prediction has a second version, a test of a row is a test of its fact.
    last, any_of = (_itself, _itself) if is_last.all() else (last_of_each_fact, _any_version)
    clocks = versions.select(*CLOCKS, REVEALED, BOUND).with_row_index()
    doubtful = clocks.filter(any_of(IN_DOUBT & (not include_hindsight)))
    tests = (last(among) & provided & ~any_of(unless) for among, provided, unless in CHOICES)
    found = [doubtful.select(test).to_series() for test in tests]
    choice = doubtful.select(pl.coalesce(pl.when(any_of(pl.lit(one))).then(one) for one in found)).to_series()
    rows = doubtful["index"]
    counts = is_last.clone().scatter(rows, choice.fill_null(is_last[rows]))
    hindsight = pl.repeat(False, versions.height, eager=True).scatter(rows, choice.is_null())
    return versions.with_columns(hindsight.alias(HINDSIGHT)).filter(counts, STANDS)


def _any_version(test: pl.Expr, /) -> pl.Expr:
    """True for all the versions of each fact that has one which passes the test."""
    return pl.col("_fact").is_in(pl.col("_fact").filter(test).implode())


def _itself(test: pl.Expr, /) -> pl.Expr:
    return test
