"""Which way is better for a metric: what the user declared, or else what the result came with."""

from collections.abc import Iterable
from typing import Literal

from msgspec.structs import replace

from ledger.benchmarks.records import Direction
from ledger.benchmarks.result import Result, is_metric, metric_label
from ledger.core import Appended, Ledger, View
from ledger.errors import BadUsage, listing, suggestion
from ledger.options import anywhere


@anywhere
def set_direction(
    book: Ledger, metric: str, better: Literal["higher", "lower"], *, task: str | None = None, dry_run: bool = False
) -> Appended:
    """Say which way is better for a metric, on one task or on all, for earlier and later results.

    `metric` is a metric, `metric,filter`, or the last part of a filter, such as one key of an Inspect scorer.
    """
    declared = Direction(metric=metric, task=task, better=better)
    with book.transaction(dry_run=dry_run, create=False):
        results = book.view().state(Result, {"task": task} if task else None)
        if not any(_names(declared, result) for result in results):
            known = sorted({metric_label(result.metric, result.filter) for result in results} - {""})
            on_task = f" on {task}" if task else ""
            raise BadUsage(f"no result{on_task} has the metric {metric!r}. {suggestion(metric, known)}")
        return book.put_all([declared], operation="correct", reason="declared again")[0]


def _names(declared: Direction, result: Result) -> bool:
    is_scorer = declared.metric == (result.filter or "").rpartition("/")[2]
    return declared.task in (None, result.task) and (
        is_scorer or is_metric(declared.metric, result.metric, result.filter)
    )


def agreed(directions: Iterable[bool | None]) -> bool | None:
    """The direction of those that have one, unless they differ."""
    known = set(directions) - {None}
    return known.pop() if len(known) == 1 else None


class Directions:
    """The directions that hold in a view."""

    def __init__(self, view: View) -> None:
        # The narrowest comes first.
        self._declared = sorted(view.declarations(Direction), key=lambda one: (one.task is None, -len(one.metric)))

    def of(self, result: Result) -> bool | None:
        """Whether higher is better, or None if nobody has said."""
        declared = next((one for one in self._declared if _names(one, result)), None)
        return declared.better == "higher" if declared else result.higher_is_better

    def applied(self, result: Result) -> Result:
        direction = self.of(result)
        return result if direction == result.higher_is_better else replace(result, higher_is_better=direction)


def unknown_direction_notes(results: list[Result]) -> list[str]:
    unknown = (result for result in results if result.higher_is_better is None and result.value is not None)
    if not (names := sorted({metric_label(result.metric, result.filter) for result in unknown})):
        return []
    return [
        f"Not ranked, since nothing says which way is better: {listing(names, 5, '; ')}. "
        "Say it with `ledger direction DB METRIC higher|lower`"
    ]
