"""Every read, by name. A read is a function of a view that `takes` its options as a struct.

Reads are named and not imported, so that a command loads only its own. Each one here gets a route in the HTTP API.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Annotated, Any, Literal

from msgspec import Struct

from ledger.asof import parse_where
from ledger.core import Ledger, View
from ledger.options import Names, Options, Zone, about, comma_list, declared_by, options_of
from ledger.records import written


class Read(Struct, frozen=True):
    """One question that a view can answer. `target` names its function."""

    name: str
    target: str
    # A `private` route gives the content of artifacts, so it needs a token with that grant.
    route: Literal["public", "private"] | None = "public"
    # False for an answer that is one document, and not an `Answer` of rows.
    has_rows: bool = True

    @property
    def function(self) -> Callable[..., Any]:
        module, _, name = self.target.partition(":")
        function: Callable[..., Any] = getattr(import_module(module), name)
        return function

    @property
    def options(self) -> type[Options]:
        return declared_by(self.function)

    @property
    def summary(self) -> str:
        return (self.function.__doc__ or "").partition("\n")[0]


READS = (
    Read("state", "ledger.core:state"),
    Read("diff", "ledger.core:diff"),
    Read("lineage", "ledger.core:lineage"),
    Read("log", "ledger.core:log"),
    Read("sql", "ledger.core:sql", route=None),
    Read("stale", "ledger.exchange:stale"),
    Read("score", "ledger.scoring:score"),
    Read("calibration", "ledger.scoring:calibration"),
    Read("confusion", "ledger.scoring:confusion"),
    Read("revisions", "ledger.scoring:revisions"),
    Read("why", "ledger.scoring:why"),
    Read("leaderboard", "ledger.comparisons:leaderboard"),
    Read("compare", "ledger.comparisons:compare"),
    Read("items", "ledger.exchange:list_items", route="private"),
    Read("curve", "ledger.benchmarks:curve"),
    Read("runs", "ledger.benchmarks:runs"),
    Read("contamination", "ledger.benchmarks:contamination"),
    Read("behaviour", "ledger.behaviour:behaviour"),
    Read("walk-forward", "ledger.behaviour:walk_forward"),
    Read("join", "ledger.behaviour:join", route=None),
    Read("audit", "ledger.behaviour:audit"),
    Read("inventory", "ledger.behaviour:inventory"),
    Read("study/list", "ledger.studies:list_studies"),
    Read("study/status", "ledger.studies:study_status"),
    Read("study/trials", "ledger.studies:study_trials"),
    Read("study/show", "ledger.studies:trial_texts", route=None),
    Read("study/gates", "ledger.studies:study_gates"),
    Read("study/roc", "ledger.studies:roc_curves"),
    Read("study/sample", "ledger.studies:blinded_sample", route="private"),
    Read("study/report", "ledger.studies:study_report", has_rows=False),
)


class ViewOptions(Options, frozen=True, kw_only=True):
    """How a command or a URL chooses the view that a read is given."""

    as_of: Annotated[
        str | None,
        about("Use only what could be known then. A date means its end, in UTC.", kind="time", example="2026-02-20"),
    ] = None
    known_at: Annotated[
        str | None,
        about("Use only the events that the ledger had received by then.", "TIME|POSITION", kind="time", example="1"),
    ] = None
    trust: Annotated[
        Names,
        about(
            "Also believe times of availability of these kinds: derived_rule, assumed, unknown, historical_replay.",
            "KIND,…",
            example=["derived_rule"],
        ),
    ] = ()
    zone: Zone = None

    def view(self, book: Ledger) -> View:
        return book.view(self.as_of, self.known_at, self.trust)


def keywords(declared: type[Struct], given: Mapping[str, Any]) -> dict[str, Any]:
    """A struct's options as Python takes them, from what a command line or a URL gave under each field's name.

    An option that repeats has a list of texts, and any other has one. Those that were not given are left out.
    """
    found: dict[str, Any] = {}
    for name, option in options_of(declared).items():
        value = given.get(name)
        if value in (None, False, (), []):
            continue
        if option.kind == "where":
            found[name] = parse_where(value)
        elif option.kind == "names":
            found[name] = comma_list(",".join(value))
        elif option.kind == "time":
            found[name] = written(value, given.get("zone"))
        else:
            found[name] = value if option.kind == "file" else option.converted(value)
    return found
