"""What the explorer's address says, and what of it a link carries to the next page."""

from collections.abc import Iterable
from typing import NamedTuple, Self
from urllib.parse import parse_qs, urlencode

from ledger.pages import as_typed
from ledger.reads import ViewOptions
from ledger.web.endpoint import Given, gathered, parameters_of

_MOMENTS = ("as_of", "known_at", "from")
# These are about one page's own rows.
_NOT_CARRIED = ("id", "type", "offset", "search", "verify", "where")
# These pages choose no task or model, so they hand the reader's choices on.
_PASSED_THROUGH = ("", "records", "lineage")
# These rank the same predictions, so a filter means the same on each.
_SHARE_FILTERS = {"forecasts", "changes"}


class Address(NamedTuple):
    """`viewing` has the parameters that set the view, and `chosen` the others."""

    page: str
    viewing: Given
    chosen: Given

    @classmethod
    def of(cls, page: str, parameters: Iterable[tuple[str, str]]) -> Self:
        given = gathered(pair for pair in parameters if pair[1])
        for name in given.keys() & _MOMENTS:
            given[name] = [as_typed(text, in_utc="zone" not in given) for text in given[name]]
        given = {name: values for name, values in given.items() if any(values)}
        return cls(page, {name: given.pop(name) for name in parameters_of(ViewOptions) if name in given}, given)

    def href(self, link: str) -> str:
        """A link keeps the reader's view. It keeps the choices too, unless it makes its own."""
        page, _, query = link.partition("?")
        carried = dict(self.viewing)
        if not query or page in _PASSED_THROUGH:
            carried |= {name: values for name, values in self.chosen.items() if name not in _NOT_CARRIED}
        if not query and {page, self.page} <= _SHARE_FILTERS:
            carried["where"] = self.chosen.get("where", [])
        own = parse_qs(query, keep_blank_values=True)
        rest = urlencode({name: values for name, values in carried.items() if name not in own}, doseq=True)
        query = "&".join(filter(None, (query, rest)))
        return f"{page or './'}{'?' * bool(query)}{query}"

    def without(self, name: str, value: str) -> str:
        """A link to this page, less one choice. Its blank stops `href` from putting it back."""
        rest = [other for other in self.chosen[name] if other != value]
        return f"{self.page}?{urlencode(self.chosen | {name: rest or [''], 'offset': []}, doseq=True)}"

    def ways_out(self) -> dict[str, str]:
        """For an error: a link that drops each choice, since any of them may be its cause."""
        pairs = ((name, value) for name, values in self.chosen.items() for value in values)
        return {f"Without {name}={value}": self.without(name, value) for name, value in pairs}
