"""What each event between two views did to the predictions' scores, found by undoing a fact's versions from its last.

Only one fact is undone at a time: every other prediction and outcome stays as the later view has it.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from ledger.asof import IS_LAST
from ledger.core import View
from ledger.scoring.metrics import with_metrics
from ledger.scoring.options import ScoreOptions
from ledger.scoring.pairs import GROUNDS, graded_view, loaded_for, pair, with_status
from ledger.scoring.scored import ENTRY, METRIC, PRIMARY, SCOPE, Scored
from ledger.scoring.truth import OUTCOME_ID, QUESTION, both_series, chosen_outcomes

ASKED = ["_case", "_dims"]  # What a prediction answers, within its scope.
_STEP = {"cause": pl.Int64, ENTRY: pl.Int64, **dict.fromkeys(ASKED, pl.String)}
_STEP |= {"with_it": pl.Float64, "without_it": pl.Float64}


class Undoing:
    """The scores of one scope of `found`, which the `after` view gave, and the steps that led to them.

    `scores` has each prediction's ENTRY, ASKED and `score`.
    """

    def __init__(self, before: View, after: View, options: ScoreOptions, found: Scored, scope: int) -> None:
        self._before, self._after, self._options, self._found = before, after, options, found
        self.entries = found.entries.filter(pl.col(SCOPE) == scope)
        self._score = PRIMARY[self.entries[METRIC][0]]
        self._frame = found.frame.filter(pl.col(ENTRY).is_in(self.entries[ENTRY].implode()))
        self._where = found.where
        self.scores = self._frame.select(ENTRY, *ASKED, score=self._score)

    def steps(self) -> pl.DataFrame:
        """A row for each event and score that it touched: the position of the `cause`, `with_it` and `without_it`."""
        found = (part.select(*_STEP).cast(pl.Schema(_STEP)) for part in (*self._of_outcomes(), *self._of_predictions()))
        steps = pl.concat([pl.DataFrame(schema=_STEP), *found]).drop_nulls("cause")
        return steps.unique(["cause", ENTRY, *ASKED], keep="first", maintain_order=True)

    def _of_outcomes(self) -> Iterator[pl.DataFrame]:
        before, after = (graded_view(view, self._options.outcomes_as_of) for view in (self._before, self._after))
        arrived = both_series(after, ["id", "position"]).join(both_series(before, ["id"]), "id", "anti")
        arrived = arrived.select(pl.col("id").alias(OUTCOME_ID), cause="position")
        rows, undone = self._frame.with_columns(with_it=self._score), list[str]()
        settled = []
        while rows.height:
            rows = rows.join(arrived, OUTCOME_ID, "left", maintain_order="left")
            settled.append(rows.filter(pl.col("cause").is_null()).select("_fact", OUTCOME_ID, "with_it"))
            if (rows := rows.drop_nulls("cause")).height:
                undone += rows[OUTCOME_ID].unique().to_list()
                rows = self._regraded(rows, self._outcomes(after, rows, undone), self._after)
                yield rows.with_columns(without_it=self._score)
                rows = rows.drop("cause").with_columns(with_it=self._score)

        # What graded a question at the start may have gone with no version in its place, as when it is voided.
        outcomes = self._outcomes(before, self._frame)
        rows = self._frame.drop(OUTCOME_ID).join(pl.concat(settled), "_fact", maintain_order="left")
        gone = outcomes.drop_nulls(OUTCOME_ID).join(rows, [*QUESTION, OUTCOME_ID], "anti")
        if gone.height:
            rows = self._regraded(rows.join(gone, QUESTION, "semi"), gone, self._after)
            causes = _ended_by(after, gone[OUTCOME_ID].unique().to_list())
            yield rows.with_columns(cause=pl.col(OUTCOME_ID).replace_strict(causes), without_it=self._score)

    def _of_predictions(self) -> Iterator[pl.DataFrame]:
        columns, loaded = ["_fact", "position"], loaded_for(self._where)
        held, versions = (
            view.timeline("prediction").history(columns, view.layout("prediction").on_key(loaded))
            for view in (self._before, self._after)
        )
        voided = held.filter(~pl.col("position").is_in(versions["position"].implode()))
        versions = versions.with_columns(is_new=~pl.col("position").is_in(held["position"].implode()))
        touched = pl.concat([versions.filter("is_new")["_fact"], voided["_fact"]])
        versions = versions.filter(pl.col("_fact").is_in(touched.implode()))
        standing = self._frame.select("_fact", ENTRY, *ASKED, score=self._score)
        while (last := versions.filter("is_new").filter(IS_LAST)).height:
            versions = versions.join(last, "position", "anti", maintain_order="left")
            earlier = self._scores_among(self._after, versions.join(last, "_fact", "semi")["position"])
            yield _between(last.select("_fact", cause="position"), standing, earlier)
            standing = pl.concat([standing.join(last, "_fact", "anti"), earlier])

        if voided.height:
            voided = voided.filter(IS_LAST).sort("position")
            causes = [version.voided_by for version in self._after.versions(voided["position"])]
            earlier = self._scores_among(self._before, held.join(voided, "_fact", "semi")["position"])
            yield _between(voided.select("_fact", cause=pl.Series(causes)), standing, earlier)

    def _scores_among(self, view: View, positions: pl.Series) -> pl.DataFrame:
        """The later outcomes' scores for the predictions that these versions of a view would leave."""
        rows, found = self._frame.clear(), self._found
        if len(positions):
            keys = ["model", "task", "output_type", *found.fields]
            rows = pair(view, self._options, self._where, [*found.fields, *GROUNDS], positions)[0]
            rows = rows.join(self.entries.select(*keys, ENTRY), keys, nulls_equal=True)
            if self._options.last_rounds:
                rows = rows.join(self._frame, ASKED, "semi")
        if rows.height:
            outcomes = self._outcomes(graded_view(self._after, self._options.outcomes_as_of), rows)
            rows = self._regraded(rows, outcomes, view)
        else:
            rows = self._frame.clear()
        return rows.select("_fact", ENTRY, *ASKED, score=self._score)

    def _outcomes(self, view: View, rows: pl.DataFrame, without: Sequence[str] = ()) -> pl.DataFrame:
        options, asked = self._options, rows.select(QUESTION).unique(maintain_order=True)
        choose = partial(chosen_outcomes, first=options.outcomes_as_of == "first", truth=options.truth)
        return choose(view, asked, options.outcome_provider, without=without)

    def _regraded(self, rows: pl.DataFrame, outcomes: pl.DataFrame, view: View) -> pl.DataFrame:
        stale = [name for name in outcomes.columns if name not in QUESTION]
        paired = rows.drop(stale).join(outcomes, QUESTION, "left", nulls_equal=True, maintain_order="left")
        return with_metrics(with_status(paired), view.timeline("prediction"), self._found.rules)


def _between(causes: pl.DataFrame, later: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """The steps of the facts that have `causes`. A withdrawn prediction has no later row, and a new one no earlier."""
    later, earlier = later.rename({"score": "with_it"}), earlier.rename({"score": "without_it"})
    both = later.join(causes, "_fact", "semi").join(earlier, ["_fact", ENTRY, *ASKED], "full", coalesce=True)
    return both.join(causes, "_fact").filter(pl.col("with_it").ne_missing(pl.col("without_it"))).sort("_fact")


def _ended_by(view: View, ids: Sequence[str]) -> dict[str, int | None]:
    """The position of the void or the retraction that took each of these versions out of the view, if one did."""
    ended = {}
    for id in ids:
        event, version = view.find(id)
        current = view.horizon.current(view.history(event.record))
        ended[id] = version.voided_by or (current.position if current and current.withdraws else None)
    return ended
