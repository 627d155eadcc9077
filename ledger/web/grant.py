"""Pages that show the content of artifacts, and so need the same token in the same header as the API does."""

from msgspec.structs import replace
from starlette.requests import Request

from ledger.pages import Page, Panel
from ledger.web.access import Access
from ledger.web.wire import Forbidden, Unauthorised

_ABOUT = (
    "Prompts and answers are artifacts, so they need a token that was made with `--artifacts`. "
    "This page keeps it in memory until it is closed or reloaded."
)


def as_granted(page: Page, access: Access, request: Request) -> Page:
    """The page itself, or without the grant, one whose parts say how to get it."""
    if not page.private:
        return page
    try:
        access.check_artifact_reader(request)
    except (Forbidden, Unauthorised) as refusal:
        has_tried = request.headers.get("authorization", "").lower().startswith("bearer")
        locked = _locked(access, str(refusal) if has_tried else None)
        return replace(page, parts=dict.fromkeys(page.parts, lambda view, choice: [locked]))
    return page


def _locked(access: Access, refusal: str | None) -> Panel:
    title = "This needs a token"
    if access.tokens is not None:
        return Panel(title=title, about=_ABOUT, error=refusal, asks_for_token=True)
    return Panel(
        title=title,
        about=_ABOUT,
        empty="This server takes no tokens. Its owner makes one, and starts it again:",
        command="ledger token tokens.jsonl NAME --read-only --artifacts && ledger serve DB --tokens tokens.jsonl",
    )
