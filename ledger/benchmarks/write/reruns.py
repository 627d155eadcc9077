"""Appending a run's results, and settling who holds each cell."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from ledger.benchmarks.amendments.fixes import apply_fixes
from ledger.benchmarks.cells import grouped, model_and_task
from ledger.benchmarks.models import Models
from ledger.benchmarks.records import Repeat
from ledger.benchmarks.result import Result
from ledger.benchmarks.rivals import displaced
from ledger.benchmarks.run_index import log_of
from ledger.benchmarks.write.editions import Editions
from ledger.core import Appended, Ledger, SetAside, StillVoid, View
from ledger.errors import BadUsage, counted, listing
from ledger.records import CLOCK_FIELDS, UNINHERITED_FIELDS, Event, RecordLike, canonical_json, fields_of, record_time
from ledger.store import digest_of

_OF_ITS_LOG = ("source", "log_id", "log_run", "started_at", "harness")


def supersede_reason(supersede: bool, reason: str | None) -> str | None:
    """The reason for which a new run takes its cells, or None if it does not."""
    if supersede != bool(reason and reason.strip()):
        raise BadUsage("--supersede and --reason go together: say why the new run takes the place of the old")
    return reason if supersede else None


def append_results(book: Ledger, results: list[Result], supersede: str | None) -> tuple[list[Appended], list[str]]:
    """Append results inside a transaction, and give notes. With `supersede`, a reason, each takes its cell."""
    # Most ledgers have never had a placeholder for these, and then no other result need be read.
    is_awaited = bool(book.view().marked(Result, {result.model_on_task for result in results}))
    editions = Editions(book, results)
    placed = [editions.place(result) for result in results]
    unplaced = [result for result, appended in zip(results, placed, strict=True) if appended is None]
    contended = iter(_contend(book, _after_placeholders(book, unplaced) if is_awaited else unplaced, supersede))
    own = [appended or next(contended) for appended in placed]
    others = editions.retract_outdated(own)
    others += take_cells(book, own, supersede) if supersede else []
    others += _record_repeats(book, results, own)
    if any(one.new for one in own + others):
        may_answer = [result for result in results if is_awaited or result.is_placeholder]
        others += _retract_answered(book, may_answer + _successors(book.view(), own + others))
    new = [(result, appended) for result, appended in zip(results, own, strict=True) if appended.new]
    amended, notes = apply_fixes(book, own + others)
    notes += _named_before(book.view(), results, own)
    others += amended
    waiting = [result for result, appended in new if isinstance(appended, SetAside)]
    reruns = [result.label for result in waiting if not supersede and not result.is_placeholder]
    unneeded = [result.label for result in waiting if result.is_placeholder]
    if reruns:
        notes.append(
            f"Stored {counted(len(reruns), 'rerun')} beside the cell's holder: {listing(reruns, 5, '; ')}. "
            "To put a rerun in its place, import it again with --supersede --reason TEXT"
        )
    if unneeded:
        notes.append(f"A placeholder never displaces a result, so it is only stored: {listing(unneeded, 5, '; ')}")
    return own + others, notes


def _successors(view: View, appended: list[Appended]) -> list[Result]:
    """The new holders of cells that have had another. Only such a cell has reruns."""
    new = [one.position for one in appended if one.new and one.type == "result" and not isinstance(one, SetAside)]
    later = [one.position for one in view.versions(new) if one.fact != one.position and not one.withdraws]
    return [event.record for event in view.events(later, Result)]


def _near(results: Collection[Result]) -> dict[str, set[str | None]]:
    """A filter for the results that may share a cell with these, as placeholders too. A model can have very many."""
    where = {name: {getattr(result, name) for result in results} for name in ("model", "task")}
    if any(result.is_placeholder for result in results):
        return where
    optional = ("metric", "filter", "revision")
    return where | {name: {None, *(getattr(result, name) for result in results)} for name in optional}


def _contend(book: Ledger, results: list[Result], supersede: str | None) -> list[Appended]:
    """Each result takes an empty cell, repeats another, or waits as a rerun."""
    # A run that finds its cell empty keeps the reason too, so that the same decision is known when it comes again.
    lines: Sequence[RecordLike] = [fields_of(one) | {"reason": supersede} for one in results] if supersede else results
    return book.append(lines, place=lambda at: results[at].label)


def _after_placeholders(book: Ledger, results: list[Result]) -> list[Result]:
    """A result takes over from its placeholder no earlier than that was known, so that no earlier answer changes."""
    dated = [result for result in results if result.available_at]
    found = book.view().state(Result, _near(dated)).found if dated else []
    waiting = [(event.record, version.available) for event, version in found if event.record.is_placeholder]
    return [
        replace(result, **dict.fromkeys(CLOCK_FIELDS))
        if result.available_at
        and any(held.stands_for(result) and record_time(result.available_at) <= known for held, known in waiting)
        else result
        for result in results
    ]


def _record_repeats(book: Ledger, arrived: list[Result], appended: list[Appended]) -> list[Appended]:
    """A result that is held under another run's name is not stored again, but this run must be able to report it."""
    view = book.view()
    # A document lists its own results.
    found = [
        (result, one.position)
        for result, one in zip(arrived, appended, strict=True)
        if not (one.new or isinstance(one, StillVoid)) and result.run and not result.claims
    ]
    stored = zip(found, view.events((position for _, position in found), Result), strict=True)
    repeats = ((result, event.record) for (result, _), event in stored if _says_more(result, event.record))
    lines = []
    for (run, log), own in grouped(repeats, lambda pair: (pair[0].run, log_of(pair[0]))).items():
        ids, result = sorted({held.id for _, held in own}), own[0][0]
        key = {"run": run, "version": digest_of(canonical_json(ids))[:12]}
        if view.state(Repeat, key).histories:
            continue
        holders = [*(held for _, held in own), *(view.state(Repeat) if result.log_run else ())]
        # To rename a log that is held is a decision, which counts from now.
        is_renaming = (result.log_run or own[0][1].run == log) and log in map(log_of, holders)
        said = (*_OF_ITS_LOG, *(() if is_renaming else CLOCK_FIELDS))
        lines.append({"type": "repeat", "depends_on": ids} | key | {name: getattr(result, name) for name in said})
    return book.append(lines)


def _named_before(view: View, arrived: list[Result], appended: list[Appended]) -> list[str]:
    """A note if a log that is given a name already has another."""
    result, stored = next(zip(arrived, appended, strict=True), (None, None))
    if not (result and stored and result.log_run) or stored.new or isinstance(stored, StillVoid):
        return []
    holders = (view.find(stored.id)[0].record, *view.state(Repeat))
    names = [one.run for one in holders if one.log_run and log_of(one) == log_of(result)]
    if not names or names[0] == result.run:
        return []
    return [f"It was named {names[0]}, and stays in that run unless just that run's logs are named {result.run}"]


def _says_more(result: Result, held: Result) -> bool:
    """A log that a person has named keeps that name when it comes again with none."""
    is_named_already = held.log_run and not result.log_run and log_of(held) == log_of(result)
    return held.run != result.run and not is_named_already


def take_cells(book: Ledger, appended: list[Appended], reason: str) -> list[Appended]:
    """Put the results that were just appended in their cells' places.

    Choosing a run is a decision, so it is available from now, whenever the run ended.
    """
    view = book.view()
    found = (view.find(one.id)[0].record for one in appended if one.type == "result" and not isinstance(one, StillVoid))
    arrived = {result.cell: result for result in found}.values()
    state = view.state(Result, _near(arrived))
    current = {(event.record.cell, event.record.rerun): event for event, _ in state.found}
    models = Models(view)
    outranked = displaced(view, models, models.results({"task": [result.task for result in arrived]}))
    lines = []
    for result in arrived:
        holder, waiting = current.get((result.cell, None)), result.rerun and current.get((result.cell, result.rerun))
        history = _cell_history(view, result)
        if result.is_placeholder:
            continue
        if waiting or (holder and _is_new_choice(history, result, reason)):
            chosen = waiting.record if waiting else result
        elif holder and holder.id in outranked and all(event.reason != reason for event in history):
            # It holds the cell of its own name, but an alias has given that cell to another name's result.
            chosen = holder.record
        else:
            continue
        fields = {name: value for name, value in fields_of(chosen).items() if name not in UNINHERITED_FIELDS}
        replaces = [event.id for event in (*history[-1:], waiting) if event]
        lines.append(fields | {"rerun": None, "source": result.source, "replaces": replaces, "reason": reason})
    return book.append(lines)


def _cell_history(view: View, result: Result) -> list[Event[Result]]:
    history = view.history(replace(result, rerun=None))
    return view.events([version.position for version in history if not version.voided_by])


def _is_new_choice(history: list[Event[Result]], result: Result, reason: str) -> bool:
    """Choosing the run that holds the cell, however it was edited since, says nothing. Nor does an earlier decision."""
    chosen = [event for event in history if event.operation in ("record", "supersede")] or history
    if any(_same_run(event.record, result) for event in (chosen[-1], history[-1])):
        return False
    decided = [event for event in chosen if event.reason == reason]
    return not any(event is chosen[-1] or _same_run(event.record, result) for event in decided)


def _same_run(holder: Result, result: Result) -> bool:
    return result.repeats(holder) or (result.items is not None and holder.base_items == result.items)


def _retract_answered(book: Ledger, arrived: list[Result]) -> list[Appended]:
    """Withdraw placeholders that named less than the whole cell, and reruns that now hold theirs."""
    if not arrived:
        return []
    state = book.view().state(Result, _near(arrived))
    real = grouped((result for result in state if not result.is_placeholder and not result.rerun), model_and_task)
    lines = []
    for waiting in state:
        if waiting.is_placeholder or waiting.rerun:
            answers = waiting.repeats if waiting.rerun else waiting.stands_for
            if holder := next(filter(answers, real.get(model_and_task(waiting), ())), None):
                links = {"revises": waiting.id, "depends_on": [holder.id], "reason": f"{holder.id} holds the cell"}
                lines.append({"operation": "retract"} | links)
    return book.append(lines)
