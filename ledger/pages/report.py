"""The explorer's pages as one file. It has no script and fetches nothing, and the same receipt gives the same bytes."""

import re
from textwrap import wrap
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from ledger.asof import Where, check_fields, clauses_of, conditions_of
from ledger.core import View
from ledger.errors import BadUsage, Refused, counted
from ledger.exchange import keyed
from ledger.pages.charts.style import Spec, svg_of
from ledger.pages.html import EVIDENCE, templates
from ledger.pages.model import Cell, Choice, Page, Panel, Table
from ledger.pages.overview import holdings
from ledger.pages.widgets import latest_known, text
from ledger.progress import progress
from ledger.tables import printable

_WIDE, _HALF, _MOST_SUBJECTS = 1010, 480, 20
_LETTER_WIDTH = 7


class _Section(NamedTuple):
    title: str
    subject: str
    panels: list[Panel]
    is_private: bool = False


class Report:
    """A view's evidence, with a section for each task or study. `notes` say what it leaves out.

    It holds the text of items only with `items`. Beside that and `where`, its keywords are fields of `Choice`.
    """

    def __init__(
        self,
        view: View,
        *,
        where: Where | None = None,
        later_outcomes: bool = False,
        items: bool = False,
        **chosen: Any,
    ) -> None:
        choice = Choice(where=tuple(clauses_of(where)), later_outcomes=later_outcomes, in_report=True, **chosen)
        columns = [name for type in view.types() for name in view.layout(type).columns]
        check_fields(conditions_of(where), list(dict.fromkeys(columns)), "this ledger")
        if choice.baseline and "prediction" not in view.types():
            raise BadUsage("--baseline: this ledger has no predictions")
        if (items or choice.ref or choice.suite or choice.new_run or choice.ref_run) and "result" not in view.types():
            raise BadUsage("--items, --ref, --suite, --run and --ref-run: this ledger has no benchmark results")
        self._view, self._choice = view, choice
        pages = [page for page in EVIDENCE.values() if items or not page.private]
        self._sections, self.notes = _sections(view, choice, pages)

    def html(self, title: str) -> str:
        """The whole report, with its receipt."""
        view, choice = self._view, self._choice
        framing = [f"Only the records with {clause}." for clause in choice.where] + self.notes
        if choice.later_outcomes and view.receipt.as_of:
            framing.append(f"Outcomes that are marked “{latest_known(view)}” came later.")
        # These counts belong to the receipt: records that the report does not show must not make it stale.
        held = [] if choice.where else holdings(view.known(view.receipt.position), Choice())
        sections = [*self._sections, _Section("Receipt", "", [*held, _receipt(view)])]
        template = templates(__package__).get_template("report.html")
        return template.render(title=title, receipt=view.receipt, framing=framing, sections=sections, draw=_drawn)

    def charts(self) -> dict[str, str]:
        """Each chart as SVG, by a name for its file."""
        charts = [(section, panel) for section in self._sections for panel in section.panels if panel.chart]
        if not charts:
            raise Refused("this view has nothing to draw: no scored forecast, contrast, window or study")
        files = {}
        for number, (section, panel) in enumerate(charts, 1):
            name = "-".join(re.findall("[a-z0-9]+", f"{section.subject[:40]} {panel.title[:40]}".lower()))
            files[f"{number:02}-{name}.svg"] = _drawn(replace(panel, chart=self._captioned(section, panel)))
        return files

    def _captioned(self, section: _Section, panel: Panel) -> Spec:
        """Away from the report, a chart has to say what it is of, and at which moment."""
        picks = (f"{each.label}: {each.options[each.value]}" for each in panel.controls if each.options and each.value)
        subject = " · ".join(filter(None, (section.subject, *picks, *self._choice.where)))
        sentences = printable(subject), f"This is {self._view.receipt.meaning}."
        lines = [line for each in sentences for line in wrap(each, (_HALF if panel.half else _WIDE) // _LETTER_WIDTH)]
        caption = {"text": panel.title, "subtitle": lines, "anchor": "start", "frame": "bounds", "offset": 14}
        return (panel.chart or {}) | {"title": caption}

    def figures(self, *, charts_only: bool = False) -> dict[str, object]:
        """What each panel says, by its section and title. Anyone may ask what is stale, so no item's text is here."""
        return {
            " / ".join(filter(None, (f"{section.title} {section.subject}".strip(), panel.title))): _figures_in(panel)
            for section in self._sections
            for panel in section.panels
            if not section.is_private and (panel.chart or not charts_only)
        }


def _sections(view: View, choice: Choice, pages: list[Page]) -> tuple[list[_Section], list[str]]:
    planned, notes = [], []
    for page in pages:
        subjects = list(page.subjects(view, choice).items())
        planned += [(page, *subject) for subject in subjects[:_MOST_SUBJECTS]]
        if (left_out := len(subjects) - _MOST_SUBJECTS) > 0:
            notes.append(f"{page.title}: {counted(left_out, 'more section')} left out. --where chooses others.")
    sections = []
    with progress("Drawing", len(planned)) as advance:
        for page, subject, chosen in planned:
            panels = _panels(view, page, chosen, is_asked_for=chosen.suite == choice.suite)
            if not all(panel.empty for panel in panels):
                shown = [panel for panel in panels if not panel.empty or panel.notes]
                sections.append(_Section(page.title, text(subject), shown, page.private))
            else:
                # Why a section is absent is still worth saying.
                notes += (note for panel in panels for note in panel.notes if note not in notes)
            advance(1)
    return sections, notes


def _panels(view: View, page: Page, choice: Choice, *, is_asked_for: bool) -> list[Panel]:
    """A suite that has no aggregate does not stop a report that never named it."""
    try:
        return [panel for build in page.parts.values() for panel in build(view, choice)]
    except Refused as refusal:
        if is_asked_for:
            raise
        return [Panel(title="This cannot be shown", error=str(refusal))]


def _drawn(panel: Panel) -> str:
    return svg_of((panel.chart or {}) | {"width": _HALF if panel.half else _WIDE})


def _figures_in(panel: Panel) -> dict[str, object]:
    figures: dict[str, object] = {label: _reading(cell) for label, cell in panel.figures.items()}
    if table := panel.table:
        rows = [dict(zip(table.columns, map(_reading, row), strict=True)) for row in table.rows]
        key = {table.columns[at]: at for at in table.named_by}
        # A cell's detail is part of a row's name only where the text alone does not tell the rows apart.
        names = [{column: row[at].text for column, at in key.items()} for row in table.rows]
        if len({tuple(name.values()) for name in names}) == len(rows):
            rows = [row | name for row, name in zip(rows, names, strict=True)]
        figures |= keyed(rows, key)
    return figures | {"about": panel.about, "notes": " ".join(panel.notes) or None}


def _reading(cell: Cell) -> str:
    return " ".join(filter(None, (cell.text, cell.detail, *(badge.text for badge in cell.badges))))


def _receipt(view: View) -> Panel:
    fields = asdict(view.receipt) | {"trust": ",".join(view.receipt.trust) or None}
    rows = [[Cell(name), Cell("–" if value is None else str(value))] for name, value in fields.items()]
    about = "With the ledger, `ledger reproduce` confirms this file, byte for byte, from the receipt beside it."
    return Panel(title="What it was made from", about=about, table=Table(["Field", "Value"], rows), half=True)
