"""Contrasts of benchmark results, as a forest plot over a table: the recorded ones, or all against one model."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ledger.benchmarks import (
    DEFAULT_PROTOCOL,
    Contrast,
    PairedTest,
    compare,
    grouped,
    protocol_named,
    setup_label,
    telling_parts,
)
from ledger.core import View, state
from ledger.errors import counted
from ledger.pages.catalogue import Catalogue, catalogue_of, is_found
from ledger.pages.charts.estimates import forest_chart
from ledger.pages.items import sides_of, to_items
from ledger.pages.model import Cell, Choice, Panel, Table, flag_badges
from ledger.pages.widgets import applies, badged, cell, first_of, picked, remembered, text, to_lineage
from ledger.projections import Row

_MOST_CONTRASTS = 100
_ABOUT = (
    "Paired on the same items. Holm's p is adjusted over a family, whose size a filter can change. "
    "A verdict is withheld until its contrast is recorded and accepted."
)
# A contrast, and its row with the columns that the view derives.
_Judged = tuple[Contrast | PairedTest, Row]


@remembered(16)
def contrasts(view: View, choice: Choice, first_task: str | None) -> list[Panel]:
    """A search hides rows, and so changes no family."""
    catalogue = catalogue_of(view, choice)
    if "result" not in view.types() and "contrast" not in view.types():
        return []
    models = catalogue.menu(catalogue.tasks, choice.ref)
    if choice.ref:
        # If it selects no model, the library says so, and a report is refused.
        models.setdefault(choice.ref, text(choice.ref))
    options = {"": "The recorded ones"} | {name: f"All against {label}" for name, label in models.items()}
    blank = Panel(title="Contrasts", controls=[picked("ref", "Contrasts", choice.ref, options)])
    found, notes = _computed(view, choice) if choice.ref else _recorded(view, choice)
    shown = [(one, row) for one, row in found if is_found(choice, one.task, *map(catalogue.label, sides_of(one)))]
    if not shown:
        return [_why_none(replace(blank, notes=notes), view, choice, len(found))]
    shown.sort(key=lambda pair: pair[0].task != first_task)
    # Differences in accuracy and in perplexity cannot share an axis.
    by_metric = grouped(shown[:_MOST_CONTRASTS], lambda pair: pair[0].metric)
    first, *others = (_forest(metric, own, catalogue, choice) for metric, own in by_metric.items())
    notes = [*notes, *first_of(min(len(shown), _MOST_CONTRASTS), len(found), "contrasts")]
    return [replace(first, about=_ABOUT, controls=blank.controls, notes=notes), *others]


def _computed(view: View, choice: Choice) -> tuple[list[_Judged], Sequence[str]]:
    found = compare(view, ref=choice.ref, protocol=choice.protocol, suite=choice.suite, where=choice.conditions)
    return list(zip(found, found.rows(), strict=True)), found.notes


def _recorded(view: View, choice: Choice) -> tuple[list[_Judged], Sequence[str]]:
    is_filtered = applies(view, choice, "contrast")
    recorded = state(view, "contrast", where=choice.conditions if is_filtered else None)
    derived = grouped((one for one in recorded if "=" in (one.setup or "")), lambda one: one.task)
    setups = {task: telling_parts({one.setup for one in own}) for task, own in derived.items()}
    found: list[_Judged] = [
        (one, row | {"setup_label": setups.get(one.task, {}).get(one.setup, one.setup)})
        for one, row in zip(recorded, recorded.rows(), strict=True)
        if protocol_named(choice.protocol) in (None, one.protocol or DEFAULT_PROTOCOL)
        and (choice.suite is None or (one.suite and one.task == choice.suite))
    ]
    unfiltered = (
        ["Contrasts lack a field of the filters, so these are not filtered."] if found and not is_filtered else []
    )
    return found, [*recorded.notes, *unfiltered]


def _why_none(blank: Panel, view: View, choice: Choice, n_found: int) -> Panel:
    if n_found:
        return replace(blank, empty=f"The search hides {counted(n_found, 'contrast')}.")
    if choice.ref:
        return replace(blank, empty=f"Nothing here can be contrasted with {text(choice.ref)}.")
    if n_recorded := len(view.state(Contrast)):
        chosen = {"filter": choice.where, "protocol": choice.protocol, "suite": choice.suite}
        hiding = " or ".join(name for name, value in chosen.items() if value)
        return replace(blank, empty=f"The chosen {hiding} hides {counted(n_recorded, 'recorded contrast')}.")
    empty = "No contrast is recorded at this moment. Choose a reference model to work them out, or record some."
    return replace(blank, empty=empty, command="ledger compare DB --ref MODEL --record")


def _forest(metric: str, judged: Iterable[_Judged], catalogue: Catalogue, choice: Choice) -> Panel:
    marks, table = [], []
    for one, row in judged:
        models, asked = " − ".join(map(catalogue.label, sides_of(one))), question_of(row)
        review = "stale" if row.get("stale") else row["review"] if one.id else "not recorded"
        name = cell(f"{models} · {asked}", to_lineage(one.id))
        items = items_of(one, catalogue, choice)
        if items.link and (row.get("stale") or one.subset != "full"):
            items = replace(items, detail="the link lists all that pair now")
        verdict = badged(row["verdict"]), badged(review, detail=row["reviewer"] and text(row["reviewer"]))
        table.append([name, difference_of(row), holm_of(row), finding_of(row), *verdict, items])
        tip = f"{name.text}\n{text(one.delta)} ({difference_of(row).detail})\n{holm_of(row).text}, {review}"
        flags = (badge.text for badge in flag_badges(one.flags))
        marks.append(
            {end: row[end] for end in ("delta", "lower", "upper")}
            | {"label": " · ".join((name.text, row["verdict"], *flags)), "review": review, "tip": tip}
            | {"link": name.link or items.link}
        )
    columns = ["Contrast", "Difference", "Holm p", "Finding", "Verdict", "Review", "Items"]
    return Panel(
        title=f"Contrasts: {text(metric)}",
        chart=forest_chart(marks),
        table=Table(columns, table, "listing"),
        table_in_sight=True,
    )


def question_of(row: Row) -> str:
    """The task, and what else parts a contrast from others of the same models and metric."""
    setup = setup_label({name: row[name] for name in ("shots", "limit", "setup_label", "protocol")})
    against = f"against {row['setup_ref']}" if row["setup_ref"] and " vs " not in setup else None
    subset = None if row["subset"] == "full" else row["subset"].replace("_", " ")
    parts = (row["task"], row["filter"] != "none" and row["filter"], setup, against, subset)
    return ", ".join(filter(None, (*parts, "synthetic" * (row["kind"] == "synthetic"))))


def difference_of(row: Row) -> Cell:
    said = "no interval" if row["lower"] is None else f"{text(row['lower'])} to {text(row['upper'])}"
    if row["delta_low"] is not None:
        said += f"; {text(row['delta_low'])} to {text(row['delta_high'])} with the unscored items"
    return cell(row["delta"], None, None if row["delta"] is None else said)


def holm_of(row: Row) -> Cell:
    """A p-value after Holm means nothing without the size of its family."""
    return cell(row["p_holm"], None, None if row["p_holm"] is None else f"family of {row['family_size']:,}")


def finding_of(row: Row) -> Cell:
    """With no difference to qualify, `flags` is a sentence that says why there is none."""
    finding = badged(row["finding"])
    if row["delta"] is None:
        return replace(finding, detail=row["flags"] and text(row["flags"]))
    is_quiet = row["finding"] == "no clear difference" and row.get("detectable") is not None
    detail = f"could show ±{row['detectable']:.2g}" if is_quiet else None
    return Cell(detail=detail, badges=[*finding.badges, *flag_badges(row["flags"])])


def items_of(one: Contrast | PairedTest, catalogue: Catalogue, choice: Choice, **runs: str | None) -> Cell:
    if not one.n:
        return Cell()
    model, ref = map(catalogue.selector, sides_of(one))
    return Cell(counted(one.n, "item"), to_items(catalogue, choice, one, model=model, ref=ref, **runs))
