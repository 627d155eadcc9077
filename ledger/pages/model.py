"""What a page is made of."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Literal, Protocol, Self

from msgspec import Struct
from msgspec.structs import replace

from ledger.asof import Conditions, parse_where
from ledger.behaviour import BehaviourOptions
from ledger.benchmarks import CompareOptions
from ledger.core import DiffOptions, LineageOptions, View
from ledger.options import about, comma_list
from ledger.pages.charts.style import Spec
from ledger.records import Count
from ledger.scoring import RankingOptions
from ledger.studies import StudyOptions

Tone = Literal["good", "warn", "bad", "plain"]


class Choice(RankingOptions, frozen=True, kw_only=True):
    """What the reader has picked on a page. Each is a parameter of its URL, and has a default that suits the view."""

    # The clauses as the reader wrote them, which links carry on.
    where: Annotated[tuple[str, ...], about("The page's filters.", kind="object")] = ()
    # These are handed to the reads that declare them.
    ref: Annotated[str | None, CompareOptions] = None
    protocol: Annotated[str | None, CompareOptions] = None
    suite: Annotated[str | None, CompareOptions] = None
    ref_run: Annotated[str | None, CompareOptions] = None
    margin: Annotated[float | None, CompareOptions] = None
    window: Annotated[str | None, BehaviourOptions] = None
    study: Annotated[str | None, StudyOptions] = None
    run: Annotated[int | None, StudyOptions] = None
    type: Annotated[str | None, DiffOptions] = None
    start: Annotated[str | None, DiffOptions] = None
    id: Annotated[str | None, LineageOptions] = None
    # These are one choice from a page's own menus.
    task: str | None = None
    output_type: str | None = None
    model: str | None = None
    series: str | None = None
    case: str | None = None
    horizon: str | None = None
    round: str | None = None
    split: str | None = None
    metric: str | None = None
    search: str | None = None
    # A benchmark run, where `run` is a study's.
    new_run: str | None = None
    across: str | None = None
    changed: bool = False
    offset: Count = 0
    verify: bool = False
    # Outcomes from after the view's time are later knowledge, which a report has only if it is asked to.
    later_outcomes: bool = True
    # A report has no menus and no next page, so it shows more at once.
    in_report: bool = False

    @property
    def conditions(self) -> Conditions:
        return parse_where(self.where)


class Badge(Struct, frozen=True):
    text: str
    tone: Tone = "plain"


class Cell(Struct, frozen=True):
    """`span` draws an estimate under the text: its lower end, value and upper end, each from 0 to 1."""

    text: str = ""
    link: str | None = None
    detail: str | None = None
    badges: Sequence[Badge] = ()
    numeric: bool = False
    span: tuple[float, float, float] | None = None


class Table(Struct, frozen=True):
    """On a narrow screen, a `listing` drops its header and wraps its rows. A `grid` keeps its headings in sight.

    The cells of `passages` are long texts, side by side.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    layout: Literal["plain", "listing", "grid", "passages"] = "plain"
    # The columns that name a row, when `stale` says which of a report's figures changed.
    named_by: Sequence[int] = (0,)


class Control(Struct, frozen=True):
    """A field of `Choice`, with a label for each value that it can take. With no `options`, it takes any text."""

    name: str
    label: str
    value: str | None
    options: Mapping[str, str] | None = None


class Noted(Protocol):
    """Any answer of the library. If it is a sequence, its rows may have `flags`."""

    @property
    def notes(self) -> Sequence[str]: ...


def flag_badges(flags: str | None) -> list[Badge]:
    """A row's flags, for the cell that they qualify."""
    words = (flag.replace("_", " ").replace(":", " ") for flag in comma_list(flags))
    # This one says how an interval was made, and warns of nothing.
    return [Badge(word, "plain" if word == "from stderr" else "warn") for word in words]


def _flags_in(answer: Noted) -> Iterator[str]:
    for row in answer if isinstance(answer, Sequence) else ():
        flags = row.get("flags") if isinstance(row, dict) else getattr(row, "flags", None)
        yield from (badge.text for badge in flag_badges(flags))


class Panel(Struct, frozen=True, kw_only=True):
    """A panel with a chart has its figures in `table` too, for those who do not use a mouse or a screen."""

    title: str
    about: str = ""
    controls: Sequence[Control] = ()
    # Headline figures, by their label.
    figures: Mapping[str, Cell] = {}
    chart: Spec | None = None
    table: Table | None = None
    notes: Sequence[str] = ()
    links: Mapping[str, str] = {}
    # Why there is nothing to show, and a command that would change that.
    empty: str | None = None
    command: str | None = None
    error: str | None = None
    half: bool = False
    # The least width at which its chart can be read.
    least_width: int = 0
    # Its table is not folded away under its chart, or its notes come before a long table.
    table_in_sight: bool = False
    notes_first: bool = False
    asks_for_token: bool = False

    def showing(self, *answers: Noted) -> Self:
        """The panel with all that the library says of the answers that it draws. Every panel ends with this.

        Their notes come before its own. A flag that is not in plain sight, as a cell's badge, gets a note.
        """
        rows = self.table.rows if self.table and (self.table_in_sight or not self.chart) else ()
        in_sight = {badge.text for row in (*rows, self.figures.values()) for cell in row for badge in cell.badges}
        unseen = Counter(flag for answer in answers for flag in _flags_in(answer) if flag not in in_sight)
        counts = ", ".join(f"{flag} ({count:,})" for flag, count in unseen.items())
        notes = [note for answer in answers for note in answer.notes]
        notes += [f"Flags, with the number of rows that have each: {counts}."] if unseen else []
        return replace(self, notes=list(dict.fromkeys((*notes, *self.notes))))


Build = Callable[[View, Choice], Iterable[Panel]]


class Page(Struct, frozen=True, kw_only=True):
    """The explorer keeps room for the `slow` parts, and shows the rest first. `controls` apply to all of it."""

    title: str
    parts: Mapping[str, Build]
    slow: Mapping[str, Literal["half", "whole"]] = {}
    controls: Callable[[View, Choice], Sequence[Control]] = lambda view, choice: ()
    # For a report: a heading and a choice for each thing that the page can be about.
    subjects: Callable[[View, Choice], Mapping[str, Choice]] = lambda view, choice: {}
    filters: bool = False
    # It shows the content of artifacts. The explorer needs the grant for that, and a report has to be asked.
    private: bool = False
