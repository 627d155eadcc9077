"""A task's items, with one model's answers beside another's. Their text is in artifacts, so it needs that grant."""

from collections.abc import Iterator, Sequence
from typing import cast

from msgspec.structs import replace

from ledger.asof import clauses_of
from ledger.benchmarks import Contrast, Item, ItemRows, PairedTest, Standing, Variant, leaderboard, metric_label
from ledger.core import View
from ledger.exchange import list_items
from ledger.options import comma_list
from ledger.pages.catalogue import Catalogue, catalogue_of, has_results, no_results, task_menu
from ledger.pages.model import Badge, Cell, Choice, Control, Page, Panel, Table, Tone
from ledger.pages.widgets import link, picked, text
from ledger.tables import printable

_PAGE_SIZE, _MOST_IN_A_REPORT, _LONGEST_TEXT = 50, 500, 400
_SIDES = ("Answer", "Reference")
_TONES: dict[str, Tone] = {"win": "good", "loss": "bad", "unscored": "warn"}
_CARRIED = ("suite", "model", "ref", "new_run", "ref_run", "metric", "protocol", "across", "changed", "where")


def sides_of(one: Contrast | PairedTest) -> tuple[Variant, Variant]:
    return Variant.of(one), Variant(one.model_ref, one.revision_ref, one.variant_ref)


def to_items(catalogue: Catalogue, choice: Choice, one: Standing | Contrast | PairedTest, **sides: str | None) -> str:
    """To the items that a result or a contrast was computed from."""
    across = [flag.removeprefix("across:") for flag in comma_list(one.flags) if flag.startswith("across:")]
    across = [name for names in across for name in names.split("+") if name != "rows"]
    shared = {"protocol": choice.protocol, "across": ",".join(across) or None, **sides}
    if choice.suite or getattr(one, "suite", None):
        return link("items", suite=one.task, **shared)
    # A contrast's two results may differ in these, and then a filter would lose one of them.
    alike = ("shots", "setup", "limit") if isinstance(one, Standing) else () if one.setup_ref else ("shots", "setup")
    where = {name: getattr(one, name) for name in catalogue.varying(one.task) if name in alike}
    return link("items", task=one.task, metric=metric_label(one.metric, one.filter), where=clauses_of(where), **shared)


def _catalogue(view: View, choice: Choice) -> Catalogue:
    """A run's own results may be reruns, which no filter on the cells finds."""
    return catalogue_of(view, replace(choice, where=()) if choice.new_run else choice)


def _members(catalogue: Catalogue, choice: Choice) -> dict[str, str | None]:
    """The chosen suite's tasks, each with its metric."""
    suite = catalogue.suites.get(choice.suite or "")
    return {member.task: member.metric for member in suite.tasks} if suite else {}


def _controls(view: View, choice: Choice) -> list[Control]:
    """The suite and the runs come with a link, and have a menu only so that the reader can drop them."""
    catalogue = _catalogue(view, choice)
    menu = task_menu(choice, list(_members(catalogue, choice) or catalogue.tasks))
    task = menu.value or ""
    metrics = {name: name for name in catalogue.metrics(task)}
    controls = [
        menu,
        picked("metric", "Metric", choice.metric, {"": "The usual one"} | metrics),
        picked("model", "Model", choice.model, {"": "Every model"} | catalogue.menu([task], choice.model)),
        picked("ref", "Beside", choice.ref, {"": "No other"} | catalogue.menu([task], choice.ref)),
    ]
    for name, label in (("suite", "Suite"), ("new_run", "Run"), ("ref_run", "Beside the run")):
        if value := getattr(choice, name):
            controls.append(picked(name, label, value, {"": "None", value: value}))
    if choice.ref or choice.ref_run:
        options = {"": "Every item", "true": "Those that changed"}
        controls.append(picked("changed", "Items", "true" if choice.changed else "", options))
    return controls


def _items(view: View, choice: Choice) -> Iterator[Panel]:
    standing_at = {control.name: control.value or None for control in _controls(view, choice)}
    task, metric, model, ref = (standing_at[name] for name in ("task", "metric", "model", "ref"))
    if task is None:
        yield no_results(view, "Items")
        return
    is_paired = bool(ref or choice.ref_run)
    found = list_items(
        view,
        tasks=[task],
        models=[model] if model else (),
        metric=metric or _members(_catalogue(view, choice), choice).get(task),
        ids=[choice.id] if choice.id else (),
        ref=ref,
        run=choice.new_run,
        ref_run=choice.ref_run,
        changed=choice.changed and is_paired,
        across=comma_list(choice.across) if is_paired else (),
        protocol=choice.protocol,
        where=choice.conditions,
        first=_MOST_IN_A_REPORT if choice.in_report else _PAGE_SIZE,
        skip=choice.offset,
    )
    kept = {name: getattr(choice, name) or None for name in _CARRIED} | {"task": task}
    links = {"Every item": link("items", **kept)} if choice.id else {}
    if choice.offset:
        links["Previous"] = link("items", offset=max(choice.offset - _PAGE_SIZE, 0), **kept)
    if (end := choice.offset + len(found)) < cast(ItemRows, found).total:
        links["Next"] = link("items", offset=end, **kept)
    if not found:
        empty = "No item's score differs." if choice.changed and is_paired else "There are no items to list."
        yield Panel(title=text(task), empty=empty, links=links).showing(found)
        return
    about = f"Scored by {text(found[0].metric)}."
    table = _table(found, is_whole=bool(choice.id), kept=kept)
    yield Panel(title=text(task), about=about, table=table, links=links, notes_first=True).showing(found)


def _table(items: Sequence[Item], *, is_whole: bool, kept: dict[str, object]) -> Table:
    """A model's name heads its column of answers. Where there are several, each row names its own."""
    sides = [list(dict.fromkeys(names)) for names in zip(*map(_names, items), strict=True)]
    answers = [names[0] if len(names) == 1 else word for names, word in zip(sides, _SIDES, strict=False)]
    rows = []
    for one in items:
        unnamed = [name for name, names in zip(_names(one), sides, strict=True) if len(names) > 1]
        marks = [Badge(one.change, _TONES.get(one.change, "plain"))] if one.change else []
        marks += [Badge(f"amended: {text(one.amended)}", "warn")] if one.amended else []
        detail = ", ".join(filter(None, (one.subtask and text(one.subtask), " against ".join(unnamed))))
        item = Cell(text(one.item), link("items", id=one.item, **kept), detail, marks)
        rows.append([item, *_passages(one, None if is_whole else _LONGEST_TEXT)])
    return Table(["Item", "Prompt" if is_whole else "Question", "Gold", *answers], rows, "passages")


def _passages(one: Item, longest: int | None) -> list[Cell]:
    """What was asked, the gold label, and what each side said."""

    def passage(words: str | None) -> str:
        if words and longest and len(words) > longest:
            words = f"{words[: longest // 2]} … {words[-longest // 2 :]}"
        return "\n".join(map(printable, (words or "").strip().splitlines()))

    def said(answer: str | None, completion: str | None, score: float | None) -> Cell:
        mark = Badge("unscored", "warn") if score is None else Badge(f"score {text(score)}")
        return Cell(passage(answer), detail=None if completion == answer else passage(completion), badges=[mark])

    asked = one.question if longest and one.question else one.prompt
    cells = [Cell(passage(asked), detail=passage(" | ".join(one.choices or ()))), Cell(passage(one.gold))]
    cells.append(said(one.answer, one.completion, one.score))
    return cells + ([said(one.answer_ref, one.completion_ref, one.score_ref)] if one.model_ref else [])


def _names(one: Item) -> list[str]:
    """Of each side. Two runs of one model go by the runs' names too."""
    sides = [(one.model, one.run)] + ([(one.model_ref, one.run_ref)] if one.model_ref else [])
    is_same = one.model == one.model_ref
    return [text(", ".join(filter(None, (model, run if is_same else None, one.setup)))) for model, run in sides]


def _subjects(view: View, choice: Choice) -> dict[str, Choice]:
    if not has_results(view, choice):
        return {}
    catalogue = _catalogue(view, choice)
    with_items = set(catalogue.with_items.values())
    tasks = list(_members(catalogue, choice) or catalogue.tasks)
    if choice.new_run or choice.ref_run:
        of_run = leaderboard(view, run=choice.new_run or "latest", where=choice.conditions)
        with_items &= {one.task for one in of_run}
    if choice.ref:
        tasks = [task for task in tasks if choice.ref in catalogue.menu([task], choice.ref)]
    return {task: replace(choice, task=task, changed=True) for task in tasks if task in with_items}


PAGE = Page(
    title="Items",
    parts={"items": _items},
    slow={"items": "whole"},
    controls=_controls,
    subjects=_subjects,
    filters=True,
    private=True,
)
