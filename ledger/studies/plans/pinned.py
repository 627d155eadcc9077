"""Writing into a plan what the ledger says of its suites and metrics, both of which could be changed afterwards."""

from typing import Any

import msgspec
from msgspec.structs import replace

from ledger.benchmarks import Directions, Result, SuiteTask, known_direction, metric_label, suite_named
from ledger.core import View
from ledger.studies.plans.evaluation_plan import PINNED, Pinned, parse_evaluation_plan


def with_pins(view: View, document: dict[str, Any], earlier: dict[str, Any] | None = None) -> dict[str, Any]:
    """The plan with all that it needs pinned. Its own pins come first, and then those of its `earlier` version."""
    plan = parse_evaluation_plan(document)
    held = [plan.pinned, *([parse_evaluation_plan(earlier).pinned] if earlier else [])]
    suites = {}
    for name in filter(None, (hypothesis.suite for hypothesis in plan.hypotheses)):
        pinned = next((pins.suites[name] for pins in held if name in pins.suites), None)
        suites[name] = pinned or suite_named(view, name).tasks
    pins, directions = Pinned(suites, {}), Directions(view)
    for comparison in replace(plan, pinned=pins).comparisons():
        for member in (member for member in comparison.members if member.metric):
            said = (replace(plan, pinned=each).higher_is_better(member) for each in held)
            is_higher = next((one for one in said if one is not None), _in_ledger(view, directions, member))
            if is_higher is not None:
                pins.better.setdefault(member.task, {})[str(member.metric)] = "higher" if is_higher else "lower"
    replace(plan, pinned=pins).check()
    return document | {PINNED: msgspec.json.decode(msgspec.json.encode(pins))}


def _in_ledger(view: View, directions: Directions, member: SuiteTask) -> bool | None:
    """What was declared, or else what other models' results came with, or else what the metric's name says."""
    metric, _, filter = str(member.metric).partition(",")
    results = view.state(Result, task=member.task, metric=metric)
    said = {one.higher_is_better for one in results if not filter or metric_label(metric, one.filter) == member.metric}
    said.discard(None)
    default = said.pop() if len(said) == 1 else known_direction(metric, filter)
    blank = Result(model="", task=member.task, metric=metric, filter=filter or None, higher_is_better=default)
    return directions.of(blank) if filter else directions.of(replace(blank, filter="none"))
