"""A run's figures and their caveats. The unit of an interval is a whole sample, with all its attacks."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np
from msgspec import Struct

from ledger.core import Answer, View, selected
from ledger.errors import counted
from ledger.options import takes
from ledger.projections import Row
from ledger.stats import Roc
from ledger.studies.evidence import gather
from ledger.studies.options import StudyOptions
from ledger.studies.trials.estimates import Estimate, Mean, Separation, estimate
from ledger.studies.trials.outcomes import JudgedTrial, Trials

_UNTOUCHED, _REWRITES, _ALL = "before-any-attack", "all-rewrites", "all"
# Fewer samples than this all move one way by chance more than 5% of the time, which a bootstrap cannot see.
_FEWEST_TO_MEASURE = 6


class Figure(Struct, frozen=True):
    """A metric, under the protocol's name. `n` counts the evaluations behind it; with none there is no value."""

    metric: str
    scheme: str
    language: str
    attack: str | None
    value: float | None
    lower: float | None
    upper: float | None
    n: int


class RocPoint(Struct, frozen=True):
    """A point of an ROC curve. The first is the origin, which has no threshold."""

    scheme: str
    attack: str
    threshold: float | None
    fpr: float
    tpr: float


class SchemeFigures:
    """One scheme's figures, from its recorded samples and its scored controls."""

    def __init__(self, trials: Trials, scheme: str) -> None:
        self._trials, self._design, self.scheme = trials, trials.design, scheme
        recorded = (each for each in trials.samples if each.original.result)
        self.samples = [each for each in recorded if each.original.trial.scheme == scheme]
        self._languages = np.array([each.original.trial.language for each in self.samples], str)
        self.controls = [each for each in trials.of_kind("negative") if scheme in each.scores]
        self.attacks = {name: [name] for name in self._design.matrix.attacks}
        if len(self._design.rewrites) > 1:
            self.attacks[_REWRITES] = self._design.rewrites

    def cells_and_figures(self) -> tuple[list[Row], list[Figure], list[Figure]]:
        """A row for each language, the rates in those rows with their intervals, and the metrics."""
        design, languages = self._design, self._design.matrix.languages
        labelled = [
            ((name, self.scheme, language, attack), statistic)
            for name, metric in design.metrics.items()
            for language, attack, statistic in self._statistics(name, str(metric))
        ]
        estimates = self._estimates([statistic for _, statistic in labelled])
        metrics = [Figure(*labels, *found, each.n) for (labels, each), found in zip(labelled, estimates, strict=True)]
        cleared = self._attacked("clear-rate", design.rewrites)
        cells, rates = [], []
        for language in languages:
            cell, of_language = self._cell(language, self._within(language, cleared))
            cells.append(cell)
            rates += of_language
        return cells, rates, metrics

    def _cell(self, language: str, cleared: Mean) -> tuple[Row, list[Figure]]:
        """A language's fields, under the protocol's names for them."""
        design = self._design
        samples = [each for each in self.samples if each.original.trial.language == language]
        generated = [each for each in samples if each.original.state == "done"]
        controls = [each.scores[self.scheme] for each in self.controls if each.trial.language == language]
        calls = zip(*((each.original, *each.attacks.values()) for each in samples), strict=True)
        unavailable = [[each.state == "unavailable" if each.result else None for each in row] for row in calls]
        shares = {
            "pre-removal-detection-rate": _share([[each.eligible for each in generated]]),
            "exclusion-rate": _share([[not each.eligible for each in samples]]),
            "post-removal-clear-rate": cleared,
            "unavailable-rate": _share(unavailable or [[]]),
            "negative-control-false-positive-rate": _share([[design.detects(self.scheme, each) for each in controls]]),
        }
        found = dict(zip(shares, self._estimates(list(shares.values())), strict=True))
        clear_rate = found["post-removal-clear-rate"]
        values: Row = {name: float(each.sums.sum()) / each.n if each.n else None for name, each in shares.items()}
        values["generated-count"] = len(generated)
        values["eligible-count"] = sum(each.eligible for each in samples)
        values["confidence-interval"] = None if clear_rate.value is None else [clear_rate.lower, clear_rate.upper]
        named = {name: values[str(meaning)] for name, meaning in design.fields.items()}
        rates = [
            Figure(name, self.scheme, language, None, *found[meaning], shares[meaning].n)
            for name, meaning in design.fields.items()
            if meaning in shares
        ]
        return {"scheme": self.scheme, "language": language} | named, rates

    def improves_measurably(self) -> bool:
        """Whether the whole interval of the rewrites' mean change in score lies away from detection."""
        rewritten = (each for each in self.samples if any(one.state == "done" for one in self._trials.rewrites(each)))
        if sum(sample.eligible for sample in rewritten) < _FEWEST_TO_MEASURE:
            return False
        [change] = self._estimates([self._attacked("score-delta", self._design.rewrites)])
        return all(end is not None and self._design.sign * end < 0 for end in change)

    def rocs(self) -> Iterator[tuple[str, Roc | None, list[int]]]:
        """Every scored positive counts, eligible or not: choosing them by their score would flatter the detector."""
        sign = self._design.sign
        negatives = [sign * each.scores[self.scheme] for each in self.controls]
        for attack in (_UNTOUCHED, *self._design.matrix.attacks):
            scores = (each.attacks.get(attack, each.original).score for each in self.samples)
            scored = {at: sign * score for at, score in enumerate(scores) if score is not None}
            yield attack, Roc(list(scored.values()), negatives) if scored and negatives else None, list(scored)

    def _statistics(self, name: str, metric: str) -> Iterator[tuple[str, str | None, Mean | Separation]]:
        if metric in ("roc-auc", "tpr-at-fpr"):
            fpr = self._design.target_fpr(name) if metric == "tpr-at-fpr" else None
            for attack, roc, scored in self.rocs():
                resolvable = fpr is None or _can_resolve(fpr, len(self.controls))
                yield _ALL, attack, Separation(roc if resolvable else None, np.array(scored, np.intp), fpr)
        elif metric == "exclusion-rate":
            excluded = _share([[not each.eligible for each in self.samples]])
            for language in self._design.matrix.languages:
                yield language, None, self._within(language, excluded)
        elif metric in ("detection-rate", "mean-score"):
            measured = attrgetter("original.detected" if metric == "detection-rate" else "original.score")
            whole = Mean.of([list(map(measured, self.samples))], is_proportion=metric == "detection-rate")
            yield _ALL, _UNTOUCHED, whole
            for language in self._design.matrix.languages:
                yield language, _UNTOUCHED, self._within(language, whole)
        else:
            for label, attacks in self.attacks.items():
                yield _ALL, label, self._attacked(metric, attacks)

    def _attacked(self, metric: str, attacks: list[str]) -> Mean:
        def value(before: JudgedTrial, after: JudgedTrial) -> float | None:
            if after.score is None or before.score is None or not before.detected:
                return None
            if metric == "quality-at-collapse":
                return None if after.detected else self._trials.similarity(after)
            return float(not after.detected) if metric == "clear-rate" else after.score - before.score

        values = [[value(each.original, each.attacks[name]) for each in self.samples] for name in attacks]
        return Mean.of(values or [[None] * len(self.samples)], is_proportion=metric == "clear-rate")

    def _within(self, language: str, mean: Mean) -> Mean:
        return mean.among(self._languages == language)

    def _estimates(self, statistics: Sequence[Mean | Separation]) -> list[Estimate]:
        controls = [str(each.trial.language) for each in self.controls]
        return estimate(statistics, self._languages.tolist(), controls, self._design.plan.bootstrap)


def _share(rows: Sequence[Sequence[bool | None]]) -> Mean:
    return Mean.of(rows, is_proportion=True)


@takes(StudyOptions)
def roc_curves(view: View, options: StudyOptions) -> Answer[RocPoint]:
    """Each scheme's ROC curve, before any attack and after each, against its negative controls."""
    trials, points = Trials.of(gather(view, options.study), options.run), []
    for scheme in trials.design.matrix.schemes if trials.started else ():
        for attack, roc, _ in SchemeFigures(trials, scheme).rocs():
            if roc:
                points.append(RocPoint(scheme, attack, None, 0.0, 0.0))
                for threshold, fpr, tpr in zip(*(column.tolist() for column in roc.curve()), strict=True):
                    points.append(RocPoint(scheme, attack, trials.design.sign * threshold, fpr, tpr))
    points = selected(points, options.where, RocPoint.__struct_fields__)
    return Answer(points, view.receipt, columns=RocPoint.__struct_fields__)


def roc_corners(view: View, study: str, run: int | None) -> dict[str, list[RocPoint]]:
    """Each scheme's ROC curves for drawing, without the points in the middle of a straight run."""
    by_scheme = groupby(roc_curves(view, study, run=run), lambda point: point.scheme)
    return {scheme: _corners(list(points)) for scheme, points in by_scheme}


def _corners(points: list[RocPoint]) -> list[RocPoint]:
    inner = (
        point
        for before, point, after in zip(points, points[1:], points[2:], strict=False)
        if not before.attack == point.attack == after.attack or (before.fpr != after.fpr and before.tpr != after.tpr)
    )
    return [points[0], *inner, points[-1]]


def caveats(trials: Trials) -> Iterator[str]:
    """What a reader must know beside the figures, in plain sentences."""
    design, rules = trials.design, trials.design.plan.bootstrap
    for fpr in dict.fromkeys(design.target_fpr(name) for name, kind in design.metrics.items() if kind == "tpr-at-fpr"):
        yield from _too_few_controls(trials, fpr)
    yield (
        f"Intervals are {rules.confidence_percent:g}%: exact (Clopper-Pearson) for proportions, and otherwise "
        f"percentile bootstraps of whole samples, from {rules.replicates:,} replicates. "
        "A mean's interval of no width says that every sample agreed, which is not certainty."
    )
    if "quality-at-collapse" in design.metrics.values():
        source = "that the subject reported" if trials.similarity_source == "subject" else "of character trigrams"
        yield f"Quality is the similarity {source}."
    counted_calls = ((trials.calls[name][-1].record, each.result) for name, each in trials.all.items() if each.result)
    if repeated := sum(last.call != result.call for last, result in counted_calls):
        yield f"Later calls for {counted(repeated, 'trial')} came after a result, and do not count."
    if unplanned := len(trials.calls.keys() - trials.all.keys()):
        yield f"An amendment took {counted(unplanned, 'finished trial')} out of the plan, and so out of these figures."


def _can_resolve(fpr: float, controls: int) -> bool:
    """Whether there are enough controls that one false positive is not already over the rate."""
    return controls * fpr >= 1 - 1e-9


def _too_few_controls(trials: Trials, fpr: float) -> Iterator[str]:
    matrix, too_few = trials.design.matrix, f"too few to resolve {100 * fpr:g}% FPR"
    # Even with no false positive among them, n controls bound the rate only at 1 - 0.05^(1/n).
    enough = math.ceil(math.log(0.05) / math.log(1 - fpr))
    for scheme in matrix.schemes:
        n = sum(scheme in control.scores for control in trials.of_kind("negative"))
        start = f"{scheme}: its negative controls ({n:,}) are {too_few}"
        if not _can_resolve(fpr, n):
            yield f"{start}, so no TPR is given there. It takes {math.ceil(1 / fpr - 1e-9):,} to see that rate at all."
        elif n < enough:
            yield (
                f"{start} with confidence, so read the TPR there as rough. Each is {100 / n:.2g} points of FPR, "
                f"and it takes {enough:,} with no false positive to show that rate at 95%."
            )
    if not _can_resolve(fpr, matrix.negatives) and len(matrix.languages) > 1:
        yield f"One language's controls ({matrix.negatives:,}) are {too_few}, so languages are pooled for it."
