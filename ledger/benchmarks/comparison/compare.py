"""Comparing models on the same items, and recording the contrasts."""

import math
from collections.abc import Sequence
from itertools import combinations, permutations, product
from numbers import Real
from operator import attrgetter
from typing import Annotated, Any

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from ledger.benchmarks.cells import Cell, grouped, held_cells, under_protocol
from ledger.benchmarks.comparison.compare_runs import compare_runs
from ledger.benchmarks.comparison.contrasts import Pair, contrasts_of, not_comparable, with_settings
from ledger.benchmarks.comparison.late_families import flagged_late
from ledger.benchmarks.comparison.matchups import Matchups
from ledger.benchmarks.comparison.paired_tests import PairedTest, paired_tests
from ledger.benchmarks.comparison.run_pairs import pair_runs
from ledger.benchmarks.comparison.verdicts import Judge, Judgement
from ledger.benchmarks.models import Models
from ledger.benchmarks.protocols import SuiteOptions
from ledger.benchmarks.records import Contrast, Family, Subset
from ledger.benchmarks.result import Result, is_metric, metric_label
from ledger.benchmarks.suites.aggregates import aggregates
from ledger.benchmarks.suites.declare import suite_named
from ledger.benchmarks.task_parts import shared_parts
from ledger.benchmarks.variants import Variant, plainest
from ledger.bulk import collector_paused
from ledger.core import Answer, Ledger, View
from ledger.errors import BadUsage, Refused, counted, listing, suggestion
from ledger.options import Names, about, spelled, takes
from ledger.records import key_of

# A contrast that agrees with the recorded one in these is not recorded again.
_FIGURES = ("results", "scans", "delta", "n", "p_raw", "suite")
_figures = attrgetter(*_FIGURES)
_UNJUDGED = Judgement(None, 0, "withheld", "pending", stale=False, finding="not comparable")


class CompareOptions(SuiteOptions, frozen=True, kw_only=True):
    ref: Annotated[
        str | None,
        about("The reference model, by its name or label. Without one, all pairs are compared.", "MODEL"),
    ] = None
    models: Annotated[Names, about("Compare only these models.", "MODEL...")] = field(default=(), name="model")
    subset: Annotated[Subset, about("Use every item, or only those that no contamination scan found.")] = "full"
    family: Annotated[str | None, about("Instead, compute the contrasts of this declared family.", "NAME")] = None
    across: Annotated[
        Names,
        about("Pair results although these settings of the task differ, such as task_version or prompt.", "SETTING,…"),
    ] = ()
    ref_run: Annotated[
        str | None, about("Contrast --run, by default the latest, with this run: a name, or previous.", "RUN")
    ] = None
    fail_if_worse: Annotated[
        bool, about("With --ref-run, a gate: it fails if a task is worse, or is missing, failed or cannot be tested.")
    ] = False
    margin: Annotated[
        float | None, about("The gate fails only for a fall that is clearly more than this, in the metric's unit.", "X")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fail_if_worse and self.ref_run is None:
            raise BadUsage(f"{spelled('fail_if_worse')} compares two runs. Name one with {spelled('ref_run')}")
        if self.margin is not None and not self.fail_if_worse:
            raise BadUsage(f"{spelled('margin')} is the margin of {spelled('fail_if_worse')}, so give that too")
        if self.margin is not None and not (isinstance(self.margin, Real) and 0 <= self.margin < math.inf):
            raise BadUsage(f"{spelled('margin')}: {self.margin!r} is not a number of 0 or more")
        if self.ref_run is not None and self.family is not None:
            raise BadUsage(f"two runs are a family of their own, so {spelled('ref_run')} takes no {spelled('family')}")


class _Comparison(Struct):
    """The contrasts, the pairs that are not comparable, and the cells that they came from."""

    contrasts: list[Contrast]
    unlike: list[Contrast]
    cells: list[Cell]
    notes: list[str]


class _RecordOptions(CompareOptions, frozen=True, kw_only=True):
    dry_run: Annotated[bool, about("Show what would be recorded, and record nothing.")] = False


@takes(CompareOptions)
@collector_paused()
def compare(view: View, options: CompareOptions) -> Answer[PairedTest]:
    """Contrast `models` with `ref`, or all pairs, or the members of a declared `family`. Nothing is written.

    The adjustment is what it would be if these were recorded beside those that already are. With `ref_run`, two runs
    are contrasted instead, as a family of their own. With `fail_if_worse`, every row's `gate` is passed or failed.
    """
    judge = Judge(view)
    if options.ref_run is None:
        return _answer(judge, _computed(judge, options))
    paired = pair_runs(
        view,
        options,
        options.ref_run,
        judge.models,
        model_names=options.models,
        ref_model=options.ref,
        across=options.across,
        subset=options.subset,
        suite=options.suite,
    )
    return compare_runs(judge, paired, options.subset, (options.margin or 0) if options.fail_if_worse else None)


@takes(_RecordOptions)
def record_contrasts(book: Ledger, options: _RecordOptions) -> Answer[PairedTest]:
    """Record each contrast of `compare` that is new or has changed. One that has changed needs a new review."""
    if options.run is not None or options.ref_run is not None:
        raise BadUsage("only contrasts of the results that hold their cells are recorded, so name no run")
    found = _computed(Judge(book.view()), options)
    with book.transaction(dry_run=options.dry_run, create=False):
        stored = {cell.event.id: cell.stored for cell in found.cells}
        changed = [_as_stored(one, stored) for one in found.contrasts if one.id is None and one.results]
        appended = book.put_all(changed, operation="supersede", reason="computed again", same_if=_FIGURES)
        ids = iter(one.id for one in appended)
        contrasts = [replace(one, id=next(ids)) if one.id is None and one.results else one for one in found.contrasts]
        done = f"{'Dry run: would record' if options.dry_run else 'Recorded'} {counted(len(changed), 'contrast')}"
        answer = _answer(Judge(book.view()), replace(found, contrasts=contrasts, notes=[*found.notes, done]))
    # The last hash is final, and a dry run undone, only once the transaction has ended.
    answer.receipt = book.view().receipt
    return answer


def _as_stored(contrast: Contrast, stored: dict[str, Result]) -> Contrast:
    """Under the names that its results were recorded with, so that it follows them when an alias is withdrawn."""
    result, ref = (stored[id] for id in contrast.depends_on[:2])
    named = replace(contrast, model=result.model, revision=result.revision)
    return replace(named, model_ref=ref.model, revision_ref=ref.revision)


def _computed(judge: Judge, options: CompareOptions) -> _Comparison:
    ref, names, subset, family = options.ref, options.models, options.subset, options.family
    declared = None if family is None else judge.families.get(family)
    if family is not None and declared is None:
        raise Refused(f"no family {family!r} is declared. {suggestion(family, list(judge.families))}")
    choices = (ref, names, options.protocol, options.where, options.across, options.suite, subset != "full")
    if declared and any(choices):
        raise BadUsage(f"a family names its own contrasts, so {spelled('family')} takes no other choice")
    matchups = Matchups(declared.across if declared else options.across)
    cells, _, notes = held_cells(judge.view, options.where, judge.models, options.run)
    if options.run is not None and ref is not None and not any(_is_of(judge.models, ref, cell) for cell in cells):
        # A run is usually of one model, so the reference is another run's.
        holders = held_cells(judge.view, options.where, judge.models)[0]
        cells += [cell for cell in holders if _is_of(judge.models, ref, cell)]
    cells = under_protocol(cells, declared.protocol if declared else options.protocol)
    if options.suite is not None:
        cells, of_suite = aggregates(suite_named(judge.view, options.suite), cells, judge.models)
        notes += of_suite
    absent = _planned(matchups, judge.models, cells, declared) if declared else []
    if not declared:
        add_chosen(matchups, judge.models, cells, options)
    computed = zip(contrasts_of(matchups.pairs, judge.scans), matchups.pairs, strict=True)
    held = {key_of(contrast): contrast for contrast in judge.recorded}
    contrasts, failed = [], []
    for contrast in [with_settings(*each) for each in computed] + absent:
        contrast = replace(contrast, provider=judge.view.provider, family=judge.family_of(contrast))
        same = held.get(key_of(contrast)) if held else None
        if contrast.delta is None and not contrast.family and contrast.flags != "no item is hit-free":
            failed.append(f"{contrast.task} {metric_label(contrast.metric, contrast.filter)} ({contrast.flags})")
        else:
            if same and _figures(same) == _figures(contrast):
                contrast = replace(same, higher_is_better=contrast.higher_is_better)
            contrasts.append(flagged_late(contrast) if judge.is_late(contrast) else contrast)
    if late := sorted({one.task for one in contrasts if one.family and judge.is_late(one)}):
        notes.append(f"Declared in a family after their results, so adjusted as by default too: {listing(late, 5)}")
    if failed:
        notes.append(f"Could not compute {counted(len(failed), 'contrast')}: {listing(sorted(set(failed)), 5, '; ')}")
    if matchups.unlike:
        notes.append(_unlike_note(matchups.unlike, is_family=bool(declared)))
    elif not (contrasts or failed):
        notes.append("No two of these models have a result with the same task, metric, shots and protocol")
    # Suites are commonly run at several numbers of shots, so the note is enough for those.
    unlike = [not_comparable(pair, settings) for pair, settings in matchups.unlike if "shots" not in settings]
    return _Comparison(contrasts, unlike, cells, notes)


def _is_of(models: Models, name: str, cell: Cell) -> bool:
    return models.is_named(name, Variant.of(cell.result))


def _unlike_note(unlike: list[tuple[Pair, list[str]]], *, is_family: bool) -> str:
    tasks = sorted({f"{pair[0].result.task} ({', '.join(names)})" for pair, names in unlike})
    settings = ",".join(sorted({name for _, names in unlike for name in names}))
    remedy = "list them in the family's `across`" if is_family else f"add --across {settings}"
    return f"Not comparable, because these settings differ: {listing(tasks, 5, '; ')}. To pair them anyway, {remedy}"


def add_chosen(matchups: Matchups, models: Models, cells: Sequence[Cell], options: CompareOptions) -> None:
    """Tasks that bring different solvers each have their own variant of the reference."""
    present = {Variant.of(cell.result) for cell in cells}
    named = {one for name in options.models for one in models.require(name, present)} or present
    refs = set(models.require(options.ref, present)) if options.ref is not None else present
    shared = shared_parts(cell.result for cell in cells)
    for alike in grouped(cells, lambda cell: shared.get(cell.result.task, frozenset())).values():
        here = {Variant.of(cell.result) for cell in alike}
        if refs & here:
            matchups.add(alike, _chosen(models, named & here, here, options), options.subset)


def _chosen(
    models: Models, named: set[Variant], present: set[Variant], options: CompareOptions
) -> list[tuple[Variant, Variant]]:
    chosen = sorted(named, key=attrgetter("order"))
    if options.ref is None:
        # A hit-free subset is the first model's, so there each order is a contrast of its own.
        orders = (combinations if options.subset == "full" else permutations)(chosen, 2)
        wanted, own = [(second, first) for first, second in orders], chosen
    else:
        ref = _reference(models, options.ref, present)
        wanted, own = [(model, ref) for model in chosen if model != ref], [ref] * (ref in chosen)
    # A model's own setups are set against each other only when that is the question.
    return wanted + [(one, one) for one in own if options.across or not wanted]


def _reference(models: Models, name: str, present: set[Variant]) -> Variant:
    refs = models.require(name, present)
    # A name alone is the label of the model with no revision and the fewest settings, and no other name selects that.
    refs = [one for one in refs if one.revision is None] or refs
    is_one_revision = len({one[:2] for one in refs}) == 1
    if is_one_revision and (plain := plainest([one.variant for one in refs])):
        return refs[0]._replace(variant=plain[0])
    labels = listing(list(models.labels(refs).values()))
    raise Refused(f"{name} has several {'variants' if is_one_revision else 'revisions'}: name one of {labels}")


def _planned(matchups: Matchups, models: Models, cells: Sequence[Cell], family: Family) -> list[Contrast]:
    """Pair a family's members, and give a contrast with no numbers for each one that lacks a result."""
    absent = []
    for member in family.members:
        on_task = (cell for cell in cells if cell.result.task == member.task)
        fitting = [cell for cell in on_task if is_metric(member.metric, cell.result.metric, cell.result.filter)]
        present = sorted({Variant.of(cell.result) for cell in fitting}, key=attrgetter("order"))
        sides = ([one for one in present if models.is_named(name, one)] for name in (member.model, member.model_ref))
        wanted = [(model, ref) for model, ref in product(*sides) if model != ref or family.across]
        before = len(matchups.pairs) + len(matchups.unlike)
        matchups.add(fitting, wanted, member.subset)
        if len(matchups.pairs) + len(matchups.unlike) == before:
            metric, _, filter = member.metric.partition(",")
            fields: dict[str, Any] = asdict(member) | {"metric": metric, "filter": filter or None}
            absent.append(models.renamed(Contrast(protocol=family.protocol, flags="a result is missing", **fields)))
    return absent


def _answer(judge: Judge, found: _Comparison) -> Answer[PairedTest]:
    judgements = judge.judge(found.contrasts, current=True) + [_UNJUDGED] * len(found.unlike)
    rows = paired_tests(judge, found.contrasts + found.unlike, judgements, found.cells)
    return Answer(rows, judge.view.receipt, found.notes, PairedTest.__struct_fields__)
