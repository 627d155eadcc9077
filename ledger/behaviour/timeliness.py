"""Which version of each prediction counts at each of many decisions, by the rules of `scoring.timeliness`."""

import polars as pl

from ledger.asof import ADMITTED, STANDS, Integers
from ledger.behaviour.evidence import Evidence
from ledger.behaviour.spans import (
    FOREVER,
    FROM,
    TO,
    first_that_holds,
    numbered,
    overlap,
    while_current,
    within,
    without,
)
from ledger.core import View
from ledger.scoring import (
    CASE,
    CHOICES,
    CLOCKS,
    DUE,
    HINDSIGHT,
    IN_DOUBT,
    MISSED_DEADLINE,
    REVEALED,
    SAME_CUTOFF,
    TERMS,
    Eligible,
    check_deadlines,
    leakage_of,
    revelations,
    tasks_of,
    with_bound,
    with_overdue,
    with_terms,
)

_ASKED = "_asked"  # A number for each task, case and dims.


def counted_spans(
    evidence: Evidence, times: Integers, versions: pl.DataFrame, reported: pl.Series, eligible: Eligible
) -> pl.DataFrame:
    """The version of each prediction that counts, given the outcomes at the `reported` positions.

    Leakage does not, and a prediction that then has no version left is hindsight.
    """
    view, leakage = evidence.view, leakage_of(evidence.view)
    if eligible == "deadline":
        check_deadlines(tasks_of(view), versions["task"])
    versions, questions = numbered(versions.with_columns(_prediction="_fact"), [*CASE, "_dims"], _ASKED)
    terms = _term_spans(evidence, times, questions)
    eras = _eras(terms, revelations(view, terms, reported), times)
    spans = _prediction_spans(view, versions, terms, eras, times, eligible)
    if leakage.tainted or leakage.gaps:
        clean = _prediction_spans(view, leakage.without(versions), terms, eras, times, eligible)
        spans = pl.concat([clean, without(spans, clean, ["_prediction"]).with_columns(pl.lit(True).alias(HINDSIGHT))])
    return with_overdue(spans, eligible)


def _term_spans(evidence: Evidence, times: Integers, questions: pl.DataFrame) -> pl.DataFrame:
    """Each question's TERMS, as the declarations of each decision set them."""
    changes: list[pl.DataFrame] = []
    before = None
    for step in evidence.task_steps(times) or [0]:
        terms = with_terms(tasks_of(evidence.view_at(times[step])) if len(times) else {}, questions).sort(_ASKED)
        if before is None:
            changed = terms
        else:
            changed = terms.filter(pl.any_horizontal(pl.col(name).ne_missing(before[name]) for name in TERMS))
        changes.append(changed.with_columns(pl.lit(step, pl.Int64).alias(FROM)))
        before = terms
    return _until_next(pl.concat(changes), [_ASKED])


def _until_next(changes: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    return changes.with_columns(pl.col(FROM).shift(-1).over(key).fill_null(FOREVER).alias(TO))


def _eras(terms: pl.DataFrame, releases: pl.DataFrame, times: Integers) -> pl.DataFrame:
    """Each question's TERMS and when it is known to have been REVEALED, from step `_since` to `_before`.

    That time can move back, because a weak claim to an earlier one is admitted only when it is recorded.
    """
    steps = pl.Series(FROM, times.searchsorted(releases[ADMITTED].to_numpy()))
    claims = releases.select(*SAME_CUTOFF, REVEALED, steps).sort(FROM, REVEALED)
    claims = claims.with_columns(pl.col(REVEALED).cum_min().over(SAME_CUTOFF))
    claims = _until_next(claims.unique([*SAME_CUTOFF, REVEALED], keep="first", maintain_order=True), [*SAME_CUTOFF])
    eras = overlap(terms, claims, SAME_CUTOFF)
    return eras.select(_ASKED, *TERMS, REVEALED, _since=FROM, _before=TO)


def _prediction_spans(
    view: View, versions: pl.DataFrame, terms: pl.DataFrame, eras: pl.DataFrame, times: Integers, eligible: Eligible
) -> pl.DataFrame:
    """The version of each prediction that counts, with its DUE and HINDSIGHT."""
    doubts = with_bound(view, versions.select(_ASKED, "task", *CLOCKS).join(eras, _ASKED))
    doubts = doubts.filter(IN_DOUBT | (MISSED_DEADLINE & (eligible == "deadline")))
    in_doubt = pl.col("_fact").is_in(doubts["_fact"].implode())
    standing = while_current(versions.filter(~in_doubt), times).filter(STANDS)
    spans = overlap(standing, terms.select(_ASKED, DUE, FROM, TO), [_ASKED])
    spans = spans.with_columns(pl.lit(False).alias(HINDSIGHT))
    if doubts.is_empty():
        return spans
    # Each is decided again for every era.
    doubtful = versions.filter(in_doubt).join(eras, _ASKED, maintain_order="left")
    doubtful = with_bound(view, doubtful.sort("_fact", "_since", maintain_order=True))
    doubtful = doubtful.with_columns(_fact=pl.struct("_fact", "_since").rle_id().cast(pl.Int64))
    chosen = _before_cutoff(doubtful, times)
    if eligible == "deadline":
        chosen = first_that_holds([_before_cutoff(doubtful.filter(~MISSED_DEADLINE), times), chosen], ["_fact"])
    return pl.concat([spans, chosen.select(spans.columns)])


def _before_cutoff(versions: pl.DataFrame, times: Integers) -> pl.DataFrame:
    def last(among: pl.Expr | bool) -> pl.DataFrame:
        return within(while_current(versions.filter(among), times), "_since", "_before")

    found = [without(last(among).filter(provided), last(unless), ["_fact"]) for among, provided, unless in CHOICES]
    # Hindsight counts only once the decision knows of the release.
    is_known = pl.col(REVEALED).is_not_null()
    allowed = first_that_holds(found, ["_fact"]).filter(is_known).with_columns(pl.lit(False).alias(HINDSIGHT))
    return first_that_holds([allowed, last(True).filter(STANDS).with_columns(is_known.alias(HINDSIGHT))], ["_fact"])
