"""Declaring a suite: the tasks, metrics and weights that make one number."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ledger.benchmarks.records import Suite
from ledger.benchmarks.result import Result
from ledger.benchmarks.suites.members import check_metrics
from ledger.core import Appended, Ledger, View
from ledger.errors import BadUsage, Refused, suggestion
from ledger.options import anywhere
from ledger.records import Fields


@anywhere
def declare_suite(
    book: Ledger,
    name: str,
    members: Sequence[str | Mapping[str, Any]],
    *,
    shots: int | None = None,
    reason: str | None = None,
    dry_run: bool = False,
) -> Appended:
    """Declare a suite, which then holds at every decision time. To declare it again revises it from now on.

    A member is `TASK[:METRIC][=WEIGHT]`, or a dict of `task`, `metric`, `weight`, `shots` and `setup`.
    `shots` is for the members that name none.
    """
    if isinstance(members, str | Mapping) or not members:
        raise BadUsage("members: give a list of them, such as ['arc:acc_norm', 'gsm8k=2']")
    with book.transaction(dry_run=dry_run):
        view = book.view()
        if any(held.is_for_documents for held in view.declarations(Suite, suite=name)):
            raise Refused(
                f"the suite {name} describes a results document. Choose another name, or use `ledger correct`"
            )
        known = view.spellings(Result, "task")
        given = [_parsed(one, known) if isinstance(one, str) else dict(one) for one in members]
        tasks = [{"weight": 1, "shots": shots} | one for one in given]
        declared = {"type": "suite", "suite": name, "tasks": tasks}
        (appended,) = book.put_all([declared], operation="correct", reason=reason or "declared again")
        # Now, since a revision would not mend the earlier moments.
        suite = suite_named(book.view(), name)
        check_metrics(suite, view.state(Result, {"task": [member.task for member in suite.tasks]}))
        return appended


def _parsed(text: str, known: Collection[str]) -> Fields:
    """A task's name can have `:` and `=` in it, so the longest one that the ledger knows comes first."""
    starts = [task for task in known if f"{text}:".startswith((f"{task}:", f"{task}="))]
    if starts:
        task = max(starts, key=len)
    else:
        unweighted = re.sub("=[^:=]*$", "", text)
        task = unweighted.rpartition(":")[0] or unweighted
    metric, has_weight, weight = text.removeprefix(task).partition("=")
    try:
        return {"task": task, "metric": metric[1:] or None, "weight": float(weight) if has_weight else 1}
    except ValueError:
        raise BadUsage(f"{text}: the weight {weight!r} is not a number. A member is TASK[:METRIC][=WEIGHT]") from None


def suite_named(view: View, name: str) -> Suite:
    """The suite as it is declared at the view's decision time."""
    suites = {suite.suite: suite for suite in view.declarations(Suite)}
    if name not in suites:
        hint = suggestion(name, list(suites)) if suites else "Declare it with `ledger suite DB NAME TASK…`"
        raise Refused(f"this view has no suite {name!r}. {hint}")
    if not suites[name].tasks:
        raise Refused(f"the suite {name} lists no tasks")
    return suites[name]
