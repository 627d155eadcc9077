"""The functions that a `Remote` may call on its server: every read in `READS`, and those that are listed here.

Each `takes` its options or is marked `anywhere`, which sends the call when its view or ledger is a server's.
"""

import inspect
from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import Any, Literal

from msgspec import Struct

from ledger.core import Ledger, View
from ledger.options import options_of
from ledger.reads import READS

Needs = Literal["read", "artifacts", "write"]


class Served(Struct, frozen=True):
    """`needs` is the token's grant. A write is given the ledger, and any other the view that the caller names."""

    target: str
    needs: Needs = "read"
    creates: bool = False

    @property
    def function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = resolve_name(self.target)
        return function


WRITES = (
    Served("ledger.web.served:actor_of", "write", creates=True),
    Served("ledger.core:record_reviews", "write"),
    Served("ledger.integrity:checkpoint_text", "write"),
    Served("ledger.exchange:try_correction", "write"),
    Served("ledger.benchmarks:alias", "write"),
    Served("ledger.benchmarks:amend_items", "write"),
    Served("ledger.benchmarks:declare_suite", "write", creates=True),
    Served("ledger.benchmarks:hits_and_findings", "write"),
    Served("ledger.benchmarks:import_hits", "write"),
    Served("ledger.benchmarks:record_contrasts", "write"),
    Served("ledger.benchmarks:set_direction", "write"),
    Served("ledger.studies:record_study", "write", creates=True),
    Served("ledger.studies:register_and_describe", "write", creates=True),
    Served("ledger.studies:record_amendment", "write"),
    Served("ledger.studies:rate_sample", "write"),
)
VIEW_METHODS = ("at", "known", "trusting", "latest", "state", "get", "declarations", "types", "find")
# What Python and the commands ask of a view, beside the reads that have a name.
_QUESTIONS = (
    *(f"ledger.core:View.{name}" for name in VIEW_METHODS),
    "ledger.web.served:attribute_of",
    "ledger.core:log_batches",
    "ledger.exchange:typed_changes",
    "ledger.comparisons:options_to_record",
    "ledger.benchmarks:compare",
    "ledger.benchmarks:leaderboard",
    "ledger.benchmarks:unamended_notes",
    "ledger.studies:results_digests",
    "ledger.scoring:compare_forecasts",
    "ledger.scoring:forecast_leaderboard",
    # It has no route only because a URL cannot hold its table.
    "ledger.behaviour:join",
)


def every_served() -> Iterator[Served]:
    """A read that has no public route may reach artifacts, as `sql` does, so it needs that grant."""
    yield from WRITES
    yield from map(Served, _QUESTIONS)
    for read in READS:
        if read.target not in _QUESTIONS:
            yield Served(read.target, "read" if read.route == "public" else "artifacts")


def served_as(function: Callable[..., Any]) -> Served | None:
    """It imports only the modules that have a function of this name."""
    named = (each for each in every_served() if each.target.endswith(f":{function.__qualname__}"))
    return next((each for each in named if each.function is function), None)


def file_parameters(function: Callable[..., Any]) -> set[str]:
    """Those that can name a file. It is the caller's, so its content is sent, and the server takes no path."""
    if declared := vars(function).get("options"):
        return {name for name, option in options_of(declared).items() if option.kind == "file"}
    return {name for name, each in inspect.signature(function).parameters.items() if "Path" in str(each.annotation)}


def actor_of(book: Ledger) -> str:
    return book.actor


def attribute_of(view: View, name: Literal["provider", "recorded_at"]) -> str:
    return view.provider if name == "provider" else view.recorded_at
