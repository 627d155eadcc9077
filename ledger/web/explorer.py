"""The explorer's routes. The server writes each page, and a small script swaps pages and draws their charts."""

from collections.abc import Iterator
from functools import partial
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlencode

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from ledger.core import View
from ledger.errors import BadUsage, LedgerError
from ledger.integrity import Verification, verify
from ledger.pages import (
    EVIDENCE,
    Badge,
    Build,
    Cell,
    Choice,
    Page,
    Panel,
    Stop,
    cell,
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
from ledger.records import now
from ledger.web.chart_library import VERSION, chart_library
from ledger.web.endpoint import Given, Query, gathered, parameters_of
from ledger.web.open_ledgers import Books
from ledger.web.wire import failure_of

_template = templates(__package__).get_template
# Checking a larger file would slow every other page, so it waits to be asked for.
_MOST_BYTES_UNASKED = 64 * 2**20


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
    def __init__(self, books: Books) -> None:
        self._books = books
        parts: dict[str, Build] = {
            "headline": overview.headline,
            "verification": _Verifier(books).panels,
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
            _sliders(view, view, {})
            for build in (overview.headline, *EVIDENCE["forecasts"].parts.values()):
                _built(build, view, Choice())

    def _page(self, address: str, request: Request) -> Response:
        """With `part`, only that part's panels."""
        page, given = self.pages[address], gathered(pair for pair in request.query_params.multi_items() if pair[1])
        part, *more_parts = given.pop("part", [""])
        viewing = {name: given.pop(name) for name in parameters_of(ViewOptions) if name in given}
        where = given.pop("where", [])
        shown: dict[str, Any] = {"href": partial(_href, viewing), "parts": {}, "controls": (), "receipt": None}
        status, failure = 200, None
        with self._books.reading() as book:
            view = book.view()
            try:
                if more_parts:
                    raise BadUsage("`part`: give it once")
                query = Query((ViewOptions, Choice), viewing | given)
                view, choice = query[ViewOptions].view(book), replace(query[Choice], where=tuple(where))
                if part in page.parts:
                    panels = _built(page.parts[part], view, choice)
                    return HTMLResponse(_template("part.html").render(shown, panels=panels))
                shown |= {"receipt": view.receipt, "controls": page.controls(view, choice)}
                for name, build in page.parts.items():
                    shown["parts"][name] = None if name in page.slow else _built(build, view, choice)
            except LedgerError as error:
                failure, status = failure_of(error)
            sliders = _sliders(view, book.view(trust=view.receipt.trust), viewing)
        without = {each: given | {"where": [other for other in where if other != each]} for each in where}
        shown |= {
            "filters": {each: f"{address}?{urlencode(rest, doseq=True)}" for each, rest in without.items()},
            "trust": {name: name in view.receipt.trust for name in WEAKNESSES},
        }
        shown.update(name=self._books.path.name, pages=self.pages, address=address, page=page, sliders=sliders)
        return HTMLResponse(_template("explorer.html").render(shown, failure=failure, library=VERSION), status)


def _built(build: Build, view: View, choice: Choice) -> list[Panel]:
    """One part's error leaves the rest of the page standing."""
    try:
        return list(build(view, choice))
    except LedgerError as error:
        return [Panel(title="This cannot be shown", error=str(error))]


def _href(viewing: Given, link: str) -> str:
    """A link keeps the reader's view, unless it has a moment of its own."""
    page, _, query = link.partition("?")
    if "as_of=" in query:
        viewing = {name: viewing[name] for name in viewing if name not in parse_qs(query, keep_blank_values=True)}
    query = "&".join(filter(None, (query, urlencode(viewing, doseq=True))))
    return f"{page or './'}{'?' * bool(query)}{query}"


def _sliders(view: View, whole: View, viewing: Given) -> list[Slider]:
    """Their stops come from the whole ledger, so that moving one does not redraw the other."""

    def slider(name: str, title: str, stops: list[Stop], at: int, label: str | None) -> Slider:
        index = max(sum(stop.at <= at for stop in stops) - 1, 0) if label else len(stops)
        return Slider(name, title, stops, index, viewing.get(name, [""])[0], label or "Latest")

    time, position = view.horizon.as_of, view.horizon.position
    last = received(position, view.events([position])[0].recorded_at) if position else "no event"
    known = None if view.receipt.known_at is None else last
    return [
        slider("as_of", "As of", decision_stops(whole), time, view.receipt.as_of and when(time)),
        slider("known_at", "Received by", receipt_stops(whole)[:-1], position, known),
    ]


def _chart_library(_: Request) -> Response:
    # Its address names its version.
    headers = {"cache-control": "private, max-age=31536000, immutable"}
    return Response(chart_library(), headers=headers, media_type="text/javascript")


class _Verifier:
    """Remembers the last check, for as long as the file stays as it was."""

    def __init__(self, books: Books) -> None:
        self._books, self._lock = books, Lock()
        self._last: tuple[tuple[int, int], Verification, int] | None = None

    def panels(self, view: View, choice: Choice) -> Iterator[Panel]:
        with self._lock:
            stat = self._books.path.stat()
            stamp = stat.st_mtime_ns, stat.st_size
            is_fresh = self._last is not None and self._last[0] == stamp
            if choice.verify or (not is_fresh and stat.st_size <= _MOST_BYTES_UNASKED):
                with self._books.another() as book:
                    self._last, is_fresh = (stamp, verify(book), now()), True
            last = self._last
        about = "Of the whole file, whatever the sliders say."
        panel = partial(Panel, title="Verification", links={"Verify now": "./?verify=true"}, half=True)
        if last is None:
            yield panel(about=about, empty="Not checked yet. A ledger of this size takes a while.")
            return
        _, found, time = last
        status = Badge("failed", "bad") if not found.ok else Badge("verified", "good")
        if found.ok and not is_fresh:
            status = Badge("changed since", "warn")
        figures = {"Status": Cell(badges=[status]), "Events": cell(found.position), "Artifacts": cell(found.artifacts)}
        error, notes = "\n".join(found.problems[:10]) or None, [found.limit, *found.notes]
        yield panel(about=f"{about} Checked at {when(time)} UTC.", figures=figures, error=error, notes=notes)
