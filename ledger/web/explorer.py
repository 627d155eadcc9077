"""The explorer's routes. The server writes each page, and a small script swaps pages and draws their charts."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from ledger.core import Ledger, View
from ledger.errors import BadUsage, LedgerError, Unavailable
from ledger.pages import (
    EVIDENCE,
    Build,
    Choice,
    Control,
    Page,
    Panel,
    Stop,
    changes,
    decision_stops,
    overview,
    receipt_stops,
    received,
    records,
    revisions,
    templates,
    when,
)
from ledger.progress import progress
from ledger.projections import WEAKNESSES
from ledger.reads import ViewOptions
from ledger.web.access import Access
from ledger.web.addresses import Address
from ledger.web.chart_library import VERSION, chart_library
from ledger.web.endpoint import Given, Query
from ledger.web.grant import as_granted
from ledger.web.open_ledgers import Books
from ledger.web.verifier import Verifier
from ledger.web.wire import failure_of

_template = templates(__package__).get_template


class Slider(NamedTuple):
    """It stands at one of its `stops`, or after them all, which is the latest."""

    name: str
    title: str
    stops: list[Stop]
    at: int
    value: str
    label: str


def error_page(message: str) -> str:
    return _template("error.html").render(message=message)


class Explorer:
    def __init__(self, books: Books, access: Access | None = None) -> None:
        self._books, self._access, self._verifier = books, access or Access(), Verifier(books)
        parts: dict[str, Build] = {
            "headline": overview.headline,
            "verification": lambda view, choice: self._verifier.panels(choice),
            "stale": overview.stale_results,
            "holdings": overview.holdings,
            "recent": overview.recent,
        }
        self.pages = {
            "": Page(title="Overview", parts=parts, slow={"verification": "half", "stale": "half"}),
            **EVIDENCE,
            "changes": changes.PAGE,
            "records": records.PAGE,
            "lineage": revisions.PAGE,
        }

    def routes(self) -> list[BaseRoute]:
        return [
            *(Route(f"/{address}", partial(self._page, address)) for address in self.pages),
            Route("/vega.js", _chart_library),
            Route("/panels.css", lambda _: Response(_template("panels.css").render(), media_type="text/css")),
            Mount("/static", StaticFiles(packages=[(__package__, "static")])),
        ]

    def warm_up(self) -> None:
        """Load what the first pages need, which for a large ledger is seconds of work."""
        with self._books.reading() as book, progress("Preparing the pages"):
            view = book.view()
            _sliders(view, book, {})
            for build in (overview.headline, *EVIDENCE["forecasts"].parts.values()):
                _built(build, view, Choice(), Address("", {}, {}))

    def _page(self, name: str, request: Request) -> Response:
        """With `part`, only that part's panels."""
        page, address = self.pages[name], Address.of(name, request.query_params.multi_items())
        page = as_granted(page, self._access, request)
        part, *more_parts = address.chosen.pop("part", [""])
        shown: dict[str, Any] = {"address": address, "parts": {}, "receipt": None}
        view, choice, status = None, Choice(), 200
        with self._books.reading() as book:
            try:
                view = Query((ViewOptions,), address.viewing)[ViewOptions].view(book)
                if more_parts:
                    raise BadUsage("`part`: give it once")
                choice = _choice(address)
                if part in page.parts:
                    panels = _built(page.parts[part], view, choice, address)
                    return HTMLResponse(_template("part.html").render(shown, panels=panels))
                shown |= {"receipt": view.receipt, "controls": page.controls(view, choice)}
                for each, build in page.parts.items():
                    shown["parts"][each] = None if each in page.slow else _built(build, view, choice, address)
            except LedgerError as error:
                status, failed = failure_of(error)[1], [_failed(error, address)]
                # Where no view can be made of a damaged file, verification still can.
                if isinstance(error, Unavailable) and not name:
                    failed += self._verifier.panels(Choice(verify="verify" in address.chosen))
                shown |= {"parts": {"failure": failed}, "controls": _page_menus(page, view or book, choice, address)}
            sliders = _sliders(view, book, address.viewing)
        trust = {each: bool(view and each in view.receipt.trust) for each in WEAKNESSES}
        shown.update(name=self._books.path.name, pages=self.pages, page=page, sliders=sliders, trust=trust)
        return HTMLResponse(_template("explorer.html").render(shown, library=VERSION), status)


def _choice(address: Address) -> Choice:
    # The view's options are declared too, so that a misspelling of one is met with a suggestion.
    others = {name: values for name, values in address.chosen.items() if name != "where"}
    choice = Query((ViewOptions, Choice), address.viewing | others)[Choice]
    return replace(choice, where=tuple(address.chosen.get("where", ())))


def _built(build: Build, view: View, choice: Choice, address: Address) -> list[Panel]:
    """One part's error leaves the rest of the page standing, and the part's own menus."""
    try:
        return list(build(view, choice))
    except LedgerError as error:
        return [replace(_failed(error, address), controls=_part_menus(build, view, choice, address))]


def _failed(error: LedgerError, address: Address) -> Panel:
    links = address.ways_out()
    if address.viewing:
        links["Start again from the latest"] = f"{address.page}?{'&'.join(f'{name}=' for name in address.viewing)}"
    return Panel(title="This cannot be shown", error=str(error), links=links)


def _subject_of(choice: Choice) -> Choice:
    """Only what a page is about, which no page refuses."""
    return Choice(task=choice.task, output_type=choice.output_type, study=choice.study)


def _part_menus(build: Build, view: View, choice: Choice, address: Address) -> list[Control]:
    with suppress(LedgerError):
        return _as_asked([control for panel in build(view, _subject_of(choice)) for control in panel.controls], address)
    return []


def _page_menus(page: Page, source: View | Ledger, choice: Choice, address: Address) -> list[Control]:
    with suppress(LedgerError):
        view = source if isinstance(source, View) else source.view()
        return _as_asked(page.controls(view, _subject_of(choice)), address)
    return []


def _as_asked(menus: Sequence[Control], address: Address) -> list[Control]:
    """Each stands at what the reader asked for, so that picking anything else is a change."""

    def as_asked(menu: Control, value: str) -> Control:
        options = None if menu.options is None else {value: value, **menu.options}
        return replace(menu, value=value, options=options)

    return [as_asked(menu, address.chosen[menu.name][0]) if menu.name in address.chosen else menu for menu in menus]


def _sliders(view: View | None, book: Ledger, viewing: Given) -> list[Slider]:
    """Their stops come from the whole ledger, so that moving one does not redraw the other."""

    def slider(name: str, title: str, stops: list[Stop], at: int, label: str | None) -> Slider:
        index = max(sum(stop.at <= at for stop in stops) - 1, 0) if label else len(stops)
        return Slider(name, title, stops, index, viewing.get(name, [""])[0], label or "Latest")

    # An unreadable event costs the sliders their stops, and the page is still shown.
    time, position, as_of, known = 0, 0, None, None
    times, positions = list[Stop](), list[Stop]()
    with suppress(Unavailable):
        view = view or book.view()
        time, position = view.horizon.as_of, view.horizon.position
        as_of = view.receipt.as_of and when(time)
        if view.receipt.known_at is not None:
            known = received(position, view.recorded_at) if position else "no event"
        whole = book.view(trust=view.receipt.trust)
        times = decision_stops(whole)
        positions = receipt_stops(whole)[:-1]
    return [slider("as_of", "As of", times, time, as_of), slider("known_at", "Received by", positions, position, known)]


def _chart_library(_: Request) -> Response:
    # Its address names its version.
    headers = {"cache-control": "private, max-age=31536000, immutable"}
    return Response(chart_library(), headers=headers, media_type="text/javascript")
