"""Which outcome grades a prediction: oracle output or the time series, from which provider, and on which scale."""

import re
from collections.abc import Sequence

import msgspec
import polars as pl

from ledger.asof import ADMITTED, STANDS, Conditions, last_of_each_fact
from ledger.core import View
from ledger.errors import BadUsage, Conflict, listing, suggestion
from ledger.options import Names, comma_list, spelled
from ledger.records import Task
from ledger.scoring.cutoffs import CASE as CASE, QUESTION as QUESTION, as_claimed, by_then
from ledger.scoring.leakage import leakage_of
from ledger.scoring.options import Truth

OBSERVED, OBSERVED_LABEL = "_observed", "_observed_label"  # The number and the label that grade a question.
OUTCOME_ID = "_outcome_id"
OUTCOME_STATE = "_outcome_state"  # The outcome's `state`, or `withdrawn`. Null where there is no outcome.
BY_ORACLE = "_by_oracle"  # Whether oracle output grades the question.
IN_OTHER = "_in_other"  # Whether the series that does not grade it has a value.
IS_ORACLE = "_is_oracle"  # Whether a report is oracle output.
WHOLE = "_whole"  # For a task of shares, one text for all the parts of a whole.

# What a share is worked out from, to be summed over the parts of its WHOLE.
PART = {
    "_total": pl.col("value"),
    "_unknown": pl.col("value").is_null().cast(pl.Int64),
    "_above_one": (pl.col("value") > 1).cast(pl.Int64),
    "_fractions": (pl.col("value") % 1 != 0).cast(pl.Int64),
}
REPORT = ("provider", *CASE, "value", "label", "state", "_fact", "_withdraws", "_earliest")


def both_series(view: View, columns: Sequence[str], where: Conditions | None = None) -> pl.DataFrame:
    """Every admitted version of an outcome or of oracle output, in order of arrival."""
    types = ("outcome", "oracle") if "oracle" in view.types() else ("outcome",)
    return pl.concat(view.timeline(type).arrivals(columns, where) for type in types)


def preferred_providers(view: View, providers: Names | None) -> list[str]:
    """The providers of outcomes that the user named, in order. An unknown one is refused."""
    preferred = comma_list(providers)
    known = both_series(as_claimed(view), ["provider"])["provider"].unique().sort().to_list() if preferred else []
    for provider in preferred:
        if provider not in known:
            raise BadUsage(f"no outcome has the provider {provider!r}{by_then(view)}. {suggestion(provider, known)}")
    return preferred


class Graders:
    """The rules of which series and provider grade a question, for one decision and for many."""

    # Of a question's reports in the series that grades it, the first in this order counts.
    PRECEDENCE = ("_withdraws", "_preference", "_fact")

    def __init__(self, view: View, providers: Names | None) -> None:
        self._view, self.preferred = view, comma_list(providers)
        self.theirs = pl.col("provider").is_in(self.preferred) if self.preferred else pl.lit(True)
        # Oracle output displaces the time series within this scope, so it never overrules a preferred provider.
        self.scope = ["task", "output_type", *(["provider"] if self.preferred else ())]

    def with_preference(self, reports: pl.DataFrame) -> pl.DataFrame:
        """`reports` with all the columns of PRECEDENCE."""
        order = self.preferred or reports["provider"].unique().sort().to_list()
        rank = pl.col("provider").replace_strict(order, range(len(order)), return_dtype=pl.Int64)
        return reports.with_columns(_preference=rank)

    def may_conflict(self, reports: pl.DataFrame) -> bool:
        """Whether two providers' standing reports for one question would leave the choice open."""
        return not self.preferred and reports["provider"].n_unique() > 1

    @staticmethod
    def refuse(disputed: pl.DataFrame) -> None:
        """Raise `Conflict` if there are any such reports."""
        if disputed.height:
            task, case = disputed.select(CASE).sort(CASE).row(0)
            raise Conflict(
                f"several providers report the same outcomes, such as {task} {case}. "
                f"Choose with {spelled('outcome_provider')}, "
                f"one or several in order of preference: {listing(sorted(set(disputed['provider'])))}"
            )

    def observations(self, reports: pl.DataFrame) -> list[pl.Expr]:
        """OBSERVED, OBSERVED_LABEL and OUTCOME_STATE. A raw count is no category, even where those are numerals."""
        number = pl.col("value")
        if categorical := [task.task for task in self._view.declarations(Task, scale="category")]:
            is_answer = pl.col(IS_ORACLE) & (pl.col("output_type") != "pmf" if "output_type" in reports else False)
            is_raw = pl.col("task").is_in(categorical) & pl.col("label").is_null() & ~is_answer
            number = pl.when(~is_raw).then(number)
        state = pl.when(STANDS).then("state").otherwise(pl.lit("withdrawn"))
        return [number.alias(OBSERVED), pl.col("label").alias(OBSERVED_LABEL), state.alias(OUTCOME_STATE)]


def chosen_outcomes(
    view: View,
    questions: pl.DataFrame,
    providers: Names | None,
    *,
    first: bool = False,
    truth: Truth | None = None,
    without: Sequence[str] = (),
) -> pl.DataFrame:
    """`questions`, which have CASE and perhaps the rest of QUESTION, each with the one outcome that grades it.

    The versions whose ids are in `without` count as if they had never come.
    """
    key, graders = questions.columns, Graders(view, providers)
    asked = questions.with_columns(pl.lit(None, pl.String).alias(name) for name in QUESTION if name not in key)
    series, oracle = (
        _reports(view, type, asked, first, without).filter(graders.theirs) for type in ("outcome", "oracle")
    )
    oracle = oracle.filter(STANDS)
    named = answering(oracle.select("task", "provider", "output_type").unique(), asked, ["task"])
    reports = _marked(candidates(asked, series, oracle), named, graders.scope, truth)
    grades = pl.col(IS_ORACLE) == pl.col(BY_ORACLE)
    chosen = reports.filter(grades)
    if graders.may_conflict(chosen):
        graders.refuse(chosen.filter(STANDS).unique([*key, "provider"]).filter(pl.struct(key).is_duplicated()))
    chosen = graders.with_preference(chosen).sort(graders.PRECEDENCE).unique(key, keep="first")
    chosen = chosen.select(*key, *graders.observations(chosen), pl.col("id").alias(OUTCOME_ID), IS_ORACLE)
    others = reports.filter(~grades, STANDS, state="present").select(*key, pl.lit(True).alias(IN_OTHER)).unique()
    return (
        _marked(asked, named, graders.scope[:2], truth)
        .join(chosen, key, "left", nulls_equal=True, maintain_order="left")
        .join(others, key, "left", nulls_equal=True, maintain_order="left")
        .with_columns(pl.col(IN_OTHER).fill_null(False), pl.coalesce(IS_ORACLE, BY_ORACLE).alias(BY_ORACLE))
        .drop(IS_ORACLE, *(name for name in QUESTION if name not in key))
    )


def candidates(asked: pl.DataFrame, series: pl.DataFrame, oracle: pl.DataFrame) -> pl.DataFrame:
    """Each question beside each report of either series that could grade it, with IS_ORACLE."""
    reports = asked.join(series, CASE).with_columns(pl.lit(False).alias(IS_ORACLE))
    if oracle.is_empty():
        return reports
    answers = answering(oracle, asked, CASE).with_columns(pl.lit(True).alias(IS_ORACLE))
    return pl.concat([reports, answers], how="diagonal")


def _marked(frame: pl.DataFrame, named: pl.DataFrame, scope: Sequence[str], truth: Truth | None) -> pl.DataFrame:
    if truth or named.is_empty():
        return frame.with_columns(pl.lit(truth == "oracle").alias(BY_ORACLE))
    flagged = frame.join(named.select(*scope, pl.lit(True).alias(BY_ORACLE)).unique(), scope, "left", nulls_equal=True)
    return flagged.with_columns(pl.col(BY_ORACLE).fill_null(False))


def answering(oracle: pl.DataFrame, questions: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """Oracle output beside each question that it answers. What either leaves open fits whatever the other says."""
    narrowing = [name for name in ("output_type", "_dims") if name in oracle.columns]
    both = questions.select(*on, *narrowing).unique().join(oracle, on, suffix="_named")
    both = both.filter((pl.col("output_type") == pl.col("output_type_named")).fill_null(True))
    if "_dims" in narrowing:
        pairs = both.select("_dims", "_dims_named").unique()
        fitting = pairs.filter(pl.Series([_includes(*pair) for pair in pairs.iter_rows()], dtype=pl.Boolean))
        both = both.join(fitting, pairs.columns, "semi", nulls_equal=True)
    return both.drop(f"{name}_named" for name in narrowing)


def _includes(dims: str | None, named: str) -> bool:
    return dims is None or msgspec.json.decode(named).items() <= msgspec.json.decode(dims).items()


def _reports(view: View, type: str, asked: pl.DataFrame, first: bool, without: Sequence[str]) -> pl.DataFrame:
    """One version of each fact of the tasks that are asked about: the current one, or the first value."""
    columns = ["id", "position", ADMITTED, *REPORT, *(QUESTION if type == "oracle" else ())]
    history = leakage_of(view).without(view.timeline(type).history(columns)).drop("position", ADMITTED)
    history = history.filter(pl.col("task").is_in(asked["task"].unique().implode()), ~pl.col("id").is_in(without))
    eligible = pl.col("_fact").is_not_null()
    if first:
        reported = STANDS & (pl.col("state") == "present")
        # By its claimed time: weak vintages are all admitted at once, when they were recorded.
        released = pl.col("_earliest").filter(reported).min().over("_fact")
        eligible = released.is_null() | (reported & (pl.col("_earliest") == released))
    reports = with_wholes(view, history.filter(last_of_each_fact(eligible)))
    if not reports[WHOLE].count():
        return reports.drop(WHOLE)
    sums = {name: part.filter(STANDS).sum().over(WHOLE) for name, part in PART.items()}
    return as_shares(view, reports.with_columns(**sums))


def with_wholes(view: View, reports: pl.DataFrame) -> pl.DataFrame:
    """`reports` with WHOLE."""
    wholes = [pl.lit(None, pl.String)]
    for task in view.declarations(Task, scale="share"):
        part = rf'"{re.escape(task.part_field)}":"(?:[^"\\]|\\.)*"' if task.part_field else ".*"
        rest = (pl.col(name) for name in ("task", "provider", "_dims", "output_type") if name in reports.columns)
        whole = pl.concat_str(pl.col("_case").str.replace(part, ""), *rest, separator="\0", ignore_nulls=True)
        wholes.append(pl.when(pl.col("task") == task.task).then(whole))
    return reports.with_columns(pl.coalesce(wholes).alias(WHOLE))


def as_shares(view: View, reports: pl.DataFrame) -> pl.DataFrame:
    """Counts as shares of their whole, given the sums of PART. Where no share can be formed there is no number."""
    divisible = [task.task for task in view.declarations(Task, scale="share") if task.part_field]
    are_shares = (pl.col("_above_one") == 0) & (pl.col("_fractions") > 0)
    has_total = pl.col("task").is_in(divisible) & (pl.col("_unknown") == 0) & (pl.col("_total") > 0)
    share = pl.when(pl.col(WHOLE).is_null() | are_shares).then("value")
    value = share.when(has_total).then(pl.col("value") / pl.col("_total"))
    return reports.with_columns(value=value).drop(WHOLE, *PART)
