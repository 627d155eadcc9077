"""A ranked figure as it would be with each event, and without it."""

import numpy as np
import polars as pl

from ledger.scoring.scored import ENTRY
from ledger.scoring.undoing import ASKED, Undoing
from ledger.stats import Floats, scores as rules

_SIDES = ("with_it", "without_it")
_CELLS_AT_ONCE = 50_000


class Effects:
    """`causes` are the positions of the events that touched a score. Figures are means, or else `relative` skill."""

    def __init__(self, undoing: Undoing, *, relative: bool, baseline: str | None) -> None:
        self._relative, self._entries = relative, undoing.entries[ENTRY].to_numpy()
        models = undoing.entries["model"].to_list()
        self._baseline = models.index(baseline) if models.count(baseline) == 1 else None
        cells, steps = undoing.scores.drop_nulls("score"), undoing.steps()
        steps = steps.filter(pl.col("with_it").ne_missing(pl.col("without_it")).any().over("cause"))
        questions = pl.concat([cells.select(ASKED), steps.select(ASKED)]).unique(maintain_order=True)
        questions = questions.with_row_index("question")
        cells, steps = (rows.join(questions, ASKED, maintain_order="left") for rows in (cells, steps))
        self._scores = np.full((questions.height, len(models)), np.nan)
        self._scores[cells["question"].to_numpy(), self._column(cells)] = cells["score"].to_numpy()
        steps = steps.sort("cause", "question")
        self.causes: list[int] = steps["cause"].unique(maintain_order=True).to_list()
        steps = steps.with_columns(pl.col("cause").rle_id(), column=self._column(steps))
        standing = pl.Series(self._scores[steps["question"].to_numpy(), steps["column"].to_numpy()], nan_to_null=True)
        # For each side, only the scores that differ from those that stand.
        self._changes = [
            steps.filter(steps[side].ne_missing(standing)).select("cause", "question", "column", score=side)
            for side in _SIDES
        ]
        self._known: dict[int, Floats] = {}

    def figures(self, entry: int) -> Floats:
        """An entry's figure: a row with each cause as the last version of its fact, and a row with it undone."""
        own = self._measure(int(np.searchsorted(self._entries, entry)))
        if not self._relative:
            return own
        with np.errstate(invalid="ignore"):
            return np.exp(own - (0 if self._baseline is None else self._measure(self._baseline)))

    def _column(self, rows: pl.DataFrame) -> np.ndarray:
        return np.searchsorted(self._entries, rows[ENTRY].to_numpy())

    def _measure(self, model: int) -> Floats:
        """The mean, or the logarithm of the skill."""
        if model not in self._known:
            whole = self._sums(self._scores, model).sum(axis=1, keepdims=True)
            found = np.full((len(_SIDES), len(self.causes)), self._measured(whole))
            for side, changes in enumerate(self._changes):
                batch = pl.col("cause").rle_id() // max(_CELLS_AT_ONCE // len(self._entries), 1)
                for part in self._felt_by(model, changes).with_columns(batch=batch).partition_by("batch"):
                    causes = part["cause"].unique(maintain_order=True).to_numpy()
                    found[side, causes] = self._measured(whole + self._moves(part, model))
            self._known[model] = found
        return self._known[model]

    def _felt_by(self, model: int, changes: pl.DataFrame) -> pl.DataFrame:
        """A rival's score counts only in relative skill, and only on a question that the model may have answered."""
        is_own = changes["column"] == model
        if not self._relative:
            return changes.filter(is_own)
        answered = ~np.isnan(self._scores[:, model])
        answered[changes.filter(is_own)["question"].to_numpy()] = True
        return changes.filter(answered[changes["question"].to_numpy()])

    def _moves(self, changes: pl.DataFrame, model: int) -> Floats:
        """What each cause adds to the sums, with its scores in the place of those that stand."""
        row = changes.select(pl.struct("cause", "question").rle_id()).to_series().to_numpy()
        firsts = changes[np.flatnonzero(np.diff(row, prepend=-1))]
        standing = self._scores[firsts["question"].to_numpy()]
        tried = standing.copy()
        tried[row, changes["column"].to_numpy()] = changes["score"].to_numpy()
        by_question = self._sums(tried, model) - self._sums(standing, model)
        # Most causes touch one question, and for those `np.add.reduceat` is many times slower than this.
        _, starts, lengths = np.unique(firsts["cause"].to_numpy(), return_index=True, return_counts=True)
        moves = by_question[:, starts]
        for more in range(1, lengths.max()):
            moves[:, lengths > more] += by_question[:, starts[lengths > more] + more]
        return moves

    def _measured(self, sums: Floats) -> Floats:
        shared, own, own_infinite, *theirs = sums
        with np.errstate(divide="ignore", invalid="ignore"):
            own = np.where(own_infinite > 0, np.inf, own)
            if not self._relative:
                return np.where(shared > 0, own / shared, np.nan)[:, 0]
            return rules.log_skill_against(own, np.where(theirs[1] > 0, np.inf, theirs[0]), shared)

    def _sums(self, scores: Floats, model: int) -> Floats:
        """What each question adds to a model's count and totals, against each rival if the figure is relative.

        Infinite scores are counted apart, so that one can be taken out again.
        """
        own = scores[:, [model]]
        sides = (own, scores) if self._relative else (own,)
        is_shared = ~np.isnan(own) & ~np.isnan(sides[-1])
        parts: list[np.ndarray] = [is_shared]
        for side in sides:
            parts += [np.where(is_shared & np.isfinite(side), side, 0), is_shared & np.isinf(side)]
        return np.stack(parts, dtype=np.float64)
