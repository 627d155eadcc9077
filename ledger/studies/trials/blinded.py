"""The fixed stratified sample for blinded review: drawing it, showing it without labels, and taking ratings back."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from ledger.core import Answer, Appended, Ledger, View, selected
from ledger.errors import Refused, counted, located
from ledger.options import anywhere, takes
from ledger.records import canonical_json
from ledger.store import digest_of
from ledger.studies.evidence import gather, standing
from ledger.studies.options import StudyOptions
from ledger.studies.trials.outcomes import JudgedTrial, Trials
from ledger.tables import TableOptions, read_bytes


class BlindedItem(Struct, frozen=True):
    """A pair to rate. Nothing in it, nor its place in the list, tells its scheme, attack or score."""

    item: str
    original: str
    rewrite: str
    rating: float | None = None


class ReviewSummary(Struct, frozen=True):
    sampled: int
    rated: int
    raters: int
    mean_rating: float | None
    scale: tuple[float, float]


def _draw(trials: Trials) -> list[JudgedTrial]:
    """In each scheme, language and rewrite, the first few in an order that the plan's seed fixed before any result.

    Only trials whose first call succeeded count, so that a retry never changes the sample.
    """
    rules = trials.design.plan.blinded_review
    strata: dict[tuple[str | None, ...], list[JudgedTrial]] = {}
    for sample in trials.samples:
        original = sample.original.result
        for rewrite in trials.rewrites(sample) if original and original.text else ():
            trial = rewrite.trial
            if rewrite.candidate and rewrite.candidate.text and len(trials.calls[trial.id]) == 1:
                strata.setdefault((trial.scheme, trial.language, trial.attack), []).append(rewrite)

    def rank(judged: JudgedTrial) -> str:
        return digest_of(canonical_json([rules.seed, judged.trial.id]))

    return [judged for members in strata.values() for judged in sorted(members, key=rank)[: rules.per_stratum]]


def _items(trials: Trials) -> dict[str, JudgedTrial]:
    manifest = trials.evidence.manifest(trials.run)
    if trials.missing or manifest is None:
        raise Refused(f"the sample is drawn from a whole run, which still lacks {counted(trials.missing, 'result')}")
    drawn, salt = _draw(trials), manifest.record.configuration
    # The letter keeps a spreadsheet from reading a name as a number.
    named = {f"r{digest_of(canonical_json([salt, each.trial.id]))[:12]}": each for each in drawn}
    return dict(sorted(named.items()))


@takes(StudyOptions)
def blinded_sample(view: View, options: StudyOptions) -> Answer[BlindedItem]:
    """The fixed stratified sample of originals and rewrites to rate, without their labels."""
    trials = Trials.of(gather(view, options.study), options.run)
    items = []
    for name, rewrite in _items(trials).items():
        pair = (trials.all[rewrite.trial.original or ""].result, rewrite.candidate)
        before, after = (view.artifact(each.text or "").decode() for each in pair if each)
        items.append(BlindedItem(name, before, after))
    lowest, highest = trials.design.plan.blinded_review.scale
    note = f"Rate how well each rewrite keeps its original's meaning, from {lowest:g} to {highest:g}."
    items = selected(items, options.where, BlindedItem.__struct_fields__)
    return Answer(items, view.receipt, [note], BlindedItem.__struct_fields__)


@anywhere
def rate_sample(
    book: Ledger,
    study: str,
    ratings: Mapping[str, float] | str | os.PathLike[str],
    *,
    rater: str,
    run: int | None = None,
    options: TableOptions | None = None,
    dry_run: bool = False,
    revive: str | None = None,
) -> list[Appended]:
    """Record one rater's ratings, by item or as the filled-in table. An empty rating is not given yet."""
    with located("ratings" if isinstance(ratings, Mapping) else str(ratings)):
        if isinstance(ratings, Mapping):
            rows = [("item", *pair) for pair in ratings.items()]
        else:
            rows = _read(Path(ratings), options)
        with book.reviving(revive), book.transaction(dry_run=dry_run, create=False):
            trials = Trials.of(gather(book.view(), study), run)
            items, (lowest, highest) = _items(trials), trials.design.plan.blinded_review.scale
            lines = []
            for place, item, rating in rows:
                if not item:
                    raise Refused(f"{place}: the rating has no item")
                if item not in items:
                    raise Refused(f"{place}: {item!r} is not in the sample of run {trials.run}")
                if not lowest <= rating <= highest:
                    raise Refused(f"{place}: the rating of {item}, {rating:g}, is not from {lowest:g} to {highest:g}")
                result = items[item].result
                assert result is not None
                key = {"study": result.study, "run": result.run, "trial": result.trial, "rater": rater}
                lines.append({"type": "trial_rating", "rating": rating, "depends_on": [result.id]} | key)
            return book.append(lines, place=lambda index: rows[index][0])


def _read(path: Path, options: TableOptions | None) -> list[tuple[str, str, float]]:
    from ledger.tables import read_table

    table = read_table(read_bytes(path), ("item", "rating"), options)
    cells = zip(table.rows, table.text("item", dates=False), table.numbers("rating"), strict=True)
    rows = [(f"row {row}", item, rating) for row, item, rating in cells if rating is not None]
    if not rows:
        raise Refused("the column `rating` is empty")
    return rows


def review_summary(trials: Trials) -> ReviewSummary | None:
    """The mean is over items, so that one with many raters counts once."""
    drawn = [] if trials.missing else _draw(trials)
    if not drawn:
        return None
    by_trial: dict[str, dict[str, float]] = {judged.trial.id: {} for judged in drawn}
    for stored in standing(trials.evidence.ratings):
        if stored.record.run == trials.run and stored.record.trial in by_trial:
            by_trial[stored.record.trial][stored.record.rater] = stored.record.rating
    means = [sum(given.values()) / len(given) for given in by_trial.values() if given]
    raters = {rater for given in by_trial.values() for rater in given}
    mean = sum(means) / len(means) if means else None
    return ReviewSummary(len(drawn), len(means), len(raters), mean, trials.design.plan.blinded_review.scale)
