"""The items that nearly all models get wrong with one answer, as the rows of a patch that would put them right."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ledger.benchmarks.amendments.edits import Draft
from ledger.benchmarks.amendments.patches import Change
from ledger.benchmarks.amendments.targets import targets_of
from ledger.benchmarks.cells import grouped
from ledger.benchmarks.listing.item_sheets import Said, Sheet
from ledger.benchmarks.pairing import matching_rows
from ledger.benchmarks.result import without_step
from ledger.errors import LedgerError

# Where one item is in one result.
Place = tuple[Sheet, int]


class Suspect(Struct, frozen=True):
    """An item whose label may be wrong. `item`, `subtask`, `gold_text`, `gold` and `drop` are a row of a patch.

    `n_agree` of the `n_models` that were asked gave `answer`. It is to be dropped if some run cannot be scored again.
    """

    task: str
    subtask: str
    item: str
    name: str
    gold_text: str | None
    gold: str | None
    drop: bool | None
    old_gold: str | None
    answer: str
    n_agree: int
    n_models: int
    agreeing: str
    question: str | None
    choices: list[str] | None
    prompt: str | None


def model_of(sheet: Sheet) -> str:
    """Its checkpoints, variants and setups are one model, also where a path names the checkpoint."""
    return without_step(sheet.result.model)


def suspects(sheets: Sequence[Sheet], drafts: Sequence[Draft], share: float, fewest: int) -> list[Suspect]:
    """Among one task's results for one metric. `drafts` are all that a patch of the task would have to amend."""
    scores = [score for sheet in sheets for score in sheet.scores.values()]
    full_marks = 100 if sheets[0].result.unit == "percent" else max(1, *scores)
    is_reversed = sheets[0].result.higher_is_better is False

    def is_wrong(place: Place) -> bool:
        score = place[0].scores[place[0].keys[place[1]]]
        return (full_marks - score if is_reversed else score) < full_marks / 2

    def is_nearly_all(voters: Sequence[Place], asked: Sequence[Place]) -> bool:
        count = len(_majorities(voters, asked))
        return count >= fewest and count >= share * len({model_of(sheet) for sheet, _ in asked}) - 1e-9

    failed = [(list(filter(is_wrong, asked)), asked) for asked in _same_items(sheets)]
    failed = [(wrong, asked) for wrong, asked in failed if wrong and is_nearly_all(wrong, asked)]
    said = _said([place for wrong, _ in failed for place in wrong])
    found = []
    for wrong, asked in failed:
        by_answer = grouped(wrong, lambda place: _usual_answer(said[place]))
        for answer, voters in by_answer.items():
            if answer and is_nearly_all(voters, asked):
                found.append(_suspect(voters, asked, said[voters[0]], drafts))
    return found


def _same_items(sheets: Sequence[Sheet]) -> Iterator[list[Place]]:
    """Each item's places. A result is paired with the earlier ones that were the first to have some item."""
    firsts: dict[Sheet, dict[int, list[Place]]] = {}
    for sheet in sheets:
        left = set(range(len(sheet.keys)))
        for first, places in firsts.items():
            rows, first_rows, _ = matching_rows(sheet.cell, first.cell) if left else ((), (), 0)
            for row, other in zip(rows, first_rows, strict=True):
                if row in left and other in places:
                    places[other].append((sheet, row))
                    left.remove(row)
        if left:
            firsts[sheet] = {row: [(sheet, row)] for row in sorted(left)}
    return (asked for places in firsts.values() for asked in places.values())


def _majorities(voters: Sequence[Place], asked: Sequence[Place]) -> list[str]:
    """The models of which most results are among the voters."""
    votes, runs = (Counter(model_of(sheet) for sheet, _ in places) for places in (voters, asked))
    return sorted(model for model, count in votes.items() if 2 * count > runs[model])


def _said(places: Sequence[Place]) -> dict[Place, Said]:
    rows = defaultdict(list)
    for sheet, row in places:
        rows[sheet].append(row)
    by_sheet = {sheet: sheet.said([sheet.keys[row] for row in own]) for sheet, own in rows.items()}
    return {(sheet, row): by_sheet[sheet][sheet.keys[row]] for sheet, row in places}


def _usual_answer(said: Said) -> str | None:
    """What it answered in most epochs, in one spelling. To give no answer is not to agree."""
    for answer, count in Counter(map(_spelled, said.answers)).most_common(1):
        if 2 * count > len(said.answers) and answer not in (_spelled(said.gold), "[invalid]"):
            return answer
    return None


def _spelled(answer: str | None) -> str:
    return " ".join((answer or "").casefold().split()).rstrip(".")


def _suspect(voters: list[Place], asked: list[Place], said: Said, drafts: Sequence[Draft]) -> Suspect:
    sheet, row = voters[0]
    item, models = sheet.identities[row], _majorities(voters, asked)
    answer = next(answer for answer in said.answers if answer and _spelled(answer) == _usual_answer(said))
    # Items with the same words and no hash have one digest, so only their ids tell them apart.
    name = item.digest if item.digest and (item.hash or not item.vague) else item.name
    stored = sheet.items.predicted[row] if sheet.items.predicted else None
    label = item.text_of(stored) or (stored if isinstance(stored, str) else answer)
    # A result that does not know its choices' texts can only name one by its place.
    is_place = bool(sheet.items.options and stored) and item.text_of(stored) is None
    change = Change(name, gold=label) if is_place else Change(name, gold_text=label)
    if not _can_take(change, item.subtask, drafts):
        change = Change(name, drop=True)
    return Suspect(
        task=sheet.result.task,
        subtask=item.subtask,
        item=name,
        name=item.name,
        gold_text=change.gold_text,
        gold=None if change.gold is None else label,
        drop=change.drop or None,
        old_gold=said.gold,
        answer=answer,
        n_agree=len(models),
        n_models=len({model_of(sheet) for sheet, _ in asked}),
        agreeing=", ".join(models),
        question=said.question,
        choices=said.choices,
        prompt=said.prompt,
    )


def _can_take(change: Change, subtask: str, drafts: Sequence[Draft]) -> bool:
    try:
        targets = targets_of([change], subtask, drafts)
        for draft in drafts:
            draft.edits_for(targets)
    except LedgerError:
        return False
    return True
