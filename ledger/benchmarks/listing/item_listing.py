"""Listing items: alone, beside a reference's, or those whose labels look wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from msgspec import Struct

from ledger.benchmarks.amendments.edits import Draft
from ledger.benchmarks.amendments.fixes import can_be_patched
from ledger.benchmarks.cells import Cell, grouped
from ledger.benchmarks.listing.item_choice import Chosen, ItemOptions, choose
from ledger.benchmarks.listing.item_sheets import Said, Sheet
from ledger.benchmarks.listing.item_texts import Readers, Texts
from ledger.benchmarks.listing.suspects import Suspect, model_of, suspects
from ledger.benchmarks.listing.transcripts import ItemKey
from ledger.benchmarks.models import Models
from ledger.benchmarks.pairing import matching_rows
from ledger.benchmarks.result import metric_label
from ledger.benchmarks.setups import setup_labels, setup_place
from ledger.benchmarks.task_parts import headings_of
from ledger.benchmarks.variants import Variant
from ledger.bulk import collector_paused
from ledger.core import Answer, View
from ledger.errors import counted, listing
from ledger.store import Gone

# `higher` and `lower` are for a metric whose direction is unknown.
Outcome = Literal["win", "loss", "same", "unscored", "higher", "lower"]
_UNSAID = Said()


class Item(Struct, frozen=True):
    """One item of one result. `answer` is what was scored, and `completion` all that the model wrote.

    With a reference, `change` says how it fared, and the fields that end in `_ref` are the reference's.
    """

    task: str
    subtask: str | None
    item: str
    model: str
    model_ref: str | None
    metric: str
    change: Outcome | None
    score: float | None
    score_ref: float | None
    gold: str | None
    answer: str | None
    answer_ref: str | None
    completion: str | None
    completion_ref: str | None
    question: str | None
    choices: list[str] | None
    prompt: str | None
    amended: str | None
    setup: str | None
    run: str | None
    run_ref: str | None


class ItemRows(Answer[Item]):
    """`total` also counts the items that `first` and `skip` left out."""

    total: int


class _Line(NamedTuple):
    """A row before its text is read, which is the slow part."""

    sheet: Sheet
    key: ItemKey
    ref: Sheet | None = None
    ref_key: ItemKey = ("", "")
    change: Outcome | None = None


@collector_paused()
def item_listing(view: View, options: ItemOptions, readers: Readers) -> Answer[Item] | Answer[Suspect]:
    """The rows of `ledger.list_items`. `readers` gives the reader of each format's kept files."""
    models, texts = Models(view), Texts(view, readers)
    chosen = choose(view, models, options)
    sheets, notes = _sheets(chosen, texts), chosen.notes
    if options.suspect:
        found = _suspects(view, models, [sheet for sheet, _ in sheets], options, notes)
        return Answer(found, view.receipt, [*notes, *texts.notes], Suspect.__struct_fields__)
    lines: list[_Line] = []
    names = _names([side for pair in sheets for side in pair if side], models)
    for sheet, ref in sheets:
        own = _paired(sheet, ref, notes) if ref else (_Line(sheet, key) for key in sheet.asked)
        lines += [line for line in own if _is_asked_for(line, options)] if options.ids or options.tasks else own
    if options.has_reference:
        notes += _tallies(lines, names)
        lines = [line for line in lines if not options.changed or line.change != "same"]
    elif lacking := [f"{one.result.label} ({one.result.n_unscored})" for one, _ in sheets if one.result.n_unscored]:
        notes.append(f"Unscored items: {listing(lacking, 5, '; ')}")
    rows = list(_rows(lines[options.skip :][: options.first], names))
    if len(rows) < len(lines):
        which = f"{len(rows):,}, after the first {options.skip:,}," if options.skip else f"the first {len(rows):,}"
        notes.append(f"These are {which} of {len(lines):,} items")
    columns = [name for name in Item.__struct_fields__ if options.has_reference or not _is_of_reference(name)]
    answer = ItemRows(rows, view.receipt, [*notes, *texts.notes], columns)
    answer.total = len(lines)
    return answer


def _is_of_reference(column: str) -> bool:
    return column == "change" or column.endswith("_ref")


def _sheets(chosen: Chosen, texts: Texts) -> list[tuple[Sheet, Sheet | None]]:
    runs = {run.name: run for run in chosen.runs}

    @cache
    def sheet(cell: Cell) -> Sheet:
        return Sheet(cell, runs.get(cell.result.run or ""), texts)

    found, erased = [], []
    for cell, ref in chosen.pairs:
        try:
            found.append((sheet(cell), sheet(ref) if ref else None))
        except Gone:
            erased.append(cell.result.label)
    if erased:
        chosen.notes.append(f"Not listed, since the items are erased: {listing(erased, 5, '; ')}")
    return found


def _names(sheets: list[Sheet], models: Models) -> dict[Sheet, str]:
    """As on the leaderboard, the settings that a task brings do not make one model into two."""
    results = [sheet.result for sheet in sheets]
    labels = models.labels(map(Variant.of, results))
    return dict(zip(sheets, headings_of(results, [labels[Variant.of(result)] for result in results]), strict=True))


def _is_asked_for(line: _Line, options: ItemOptions) -> bool:
    is_on_task = not options.tasks or line.sheet.result.task in options.tasks or line.key[0] in options.tasks
    return is_on_task and (not options.ids or line.sheet.name(line.key) in options.ids)


def _paired(sheet: Sheet, ref: Sheet, notes: list[str]) -> Iterator[_Line]:
    rows, ref_rows, _ = matching_rows(sheet.cell, ref.cell)
    keys = {sheet.keys[row]: ref.keys[other] for row, other in zip(rows, ref_rows, strict=True)}
    ours, theirs = sheet.rows.keys() - keys, ref.rows.keys() - keys.values()
    for key, ref_key in keys.items():
        change = _change(sheet.scores[key], ref.scores[ref_key], sheet.result.higher_is_better)
        yield _Line(sheet, key, ref, ref_key, change)
    unscored = {key for key in ours if ref.left_unscored(key)} | {key for key in theirs if sheet.left_unscored(key)}
    yield from (_Line(sheet, key, ref, key, "unscored") for key in sorted(unscored))
    if ours - unscored or theirs - unscored:
        counts = f"{len(ours - unscored):,} of {sheet.result.label} and {len(theirs - unscored):,} of its reference"
        notes.append(f"Not listed, since the other side has no item with the same content and label: {counts}")


def _change(score: float, ref: float, higher_is_better: bool | None) -> Outcome:
    if score == ref:
        return "same"
    if higher_is_better is None:
        return "higher" if score > ref else "lower"
    return "win" if (score > ref) == higher_is_better else "loss"


def _tallies(lines: list[_Line], names: dict[Sheet, str]) -> Iterator[str]:
    """Wins and losses for each model, and for its tasks that lost most."""
    for model, own in grouped(lines, lambda line: names[line.sheet]).items():
        yield f"{model}: {_tally(Counter(line.change for line in own))}"
        by_task = grouped(own, lambda line: line.sheet.result.task)
        counts = {task: Counter(line.change for line in each) for task, each in by_task.items()}
        moved = [task for task in counts if counts[task].keys() - {"same"}]
        if len(counts) > 1 and moved:
            moved.sort(key=lambda task: counts[task]["win"] - counts[task]["loss"])
            yield f"By task: {listing([f'{task} {_tally(counts[task])}' for task in moved], 5, '; ')}"


def _tally(counts: Counter[Outcome | None]) -> str:
    losses = f"{counts['loss']:,} {'loss' if counts['loss'] == 1 else 'losses'}"
    others = (f"{counts[name]:,} {name}" for name in ("higher", "lower", "unscored", "same") if counts[name])
    return ", ".join((counted(counts["win"], "win"), losses, *others))


def _rows(lines: list[_Line], names: dict[Sheet, str]) -> Iterator[Item]:
    keys: dict[Sheet, set[ItemKey]] = defaultdict(set)
    for line in lines:
        keys[line.sheet].add(line.key)
        if line.ref:
            keys[line.ref].add(line.ref_key)
    said = {sheet: sheet.said(sorted(own)) for sheet, own in keys.items()}
    setups = setup_labels(sheet.result for sheet in keys)
    shared = {
        one: (metric_label(one.result.metric, one.result.filter), setups.get(setup_place(one.result))) for one in keys
    }
    for sheet, key, ref, ref_key, change in lines:
        ours, theirs = said[sheet][key], said[ref][ref_key] if ref else _UNSAID
        # A table has no text for an item that it left unscored.
        asked = ours if ours.prompt or not theirs.prompt else theirs
        yield Item(
            task=sheet.result.task,
            subtask=key[0] or None,
            item=sheet.name(key),
            model=names[sheet],
            model_ref=names[ref] if ref else None,
            metric=shared[sheet][0],
            change=change,
            score=sheet.scores.get(key),
            score_ref=ref.scores.get(ref_key) if ref else None,
            gold=ours.gold or theirs.gold,
            answer=ours.answer,
            answer_ref=theirs.answer,
            completion=ours.completion,
            completion_ref=theirs.completion,
            question=asked.question,
            choices=asked.choices,
            prompt=asked.prompt,
            amended=sheet.amended[key][0] if key in sheet.amended else None,
            setup=shared[sheet][1],
            run=sheet.result.run,
            run_ref=ref.result.run if ref else None,
        )


def _suspects(view: View, models: Models, sheets: list[Sheet], options: ItemOptions, notes: list[str]) -> list[Suspect]:
    patchable = defaultdict(list)
    for result in filter(can_be_patched, models.results({"task": sorted({sheet.result.task for sheet in sheets})})):
        patchable[result.task].append(Draft(view, result))
    found, too_few = [], []
    for task, own in grouped(sheets, lambda sheet: sheet.result.task).items():
        if len(set(map(model_of, own))) < options.min_models:
            too_few.append(task)
        else:
            found += suspects(own, patchable[task], options.agree, options.min_models)
    if options.tasks:
        found = [one for one in found if one.task in options.tasks or one.subtask in options.tasks]
    found = [one for one in found if not options.ids or one.name in options.ids]
    found.sort(key=lambda one: (one.task, -one.n_agree / one.n_models))
    rule = f"at least {options.agree:.0%} of the models, and {options.min_models} or more, give one wrong answer"
    notes.append(f"{counted(len(found), 'item')} on which {rule}. A model's checkpoints and reruns count once")
    if too_few:
        notes.append(f"Not judged, since fewer than {options.min_models} models have items: {listing(too_few, 5)}")
    if any(one.drop for one in found):
        notes.append("An item is marked `drop` where some run's answer cannot be scored against a new label")
    return found[options.skip :][: options.first]
