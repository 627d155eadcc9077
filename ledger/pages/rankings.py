"""Choosing the task and output type to rank, for every page that ranks models."""

from ledger.core import View
from ledger.pages.model import Choice, Control
from ledger.pages.widgets import link, on_offer, picked, remembered, text
from ledger.projections import Row
from ledger.scoring import (
    ON_A_SCALE,
    Questions,
    RankingScope,
    earlier_ranking,
    entrants,
    location_names,
    rankable_tasks,
    ranking,
)

earlier_board = remembered(1024)(earlier_ranking)
scopes, board, _entrants = remembered(64)(rankable_tasks), remembered(1024)(ranking), remembered(64)(entrants)
questions, _locations = remembered(16)(Questions), remembered(16)(location_names)
METRIC_NAMES = {
    "wis": "WIS",
    "crps": "CRPS",
    "rps": "RPS",
    "brier": "Brier score",
    "mae": "MAE",
    "accuracy": "Accuracy",
    "mse": "MSE",
    "ae_median": "Median's absolute error",
    "rmse": "RMSE",
    "log_score": "Log score",
}
METRIC_NAMES |= {
    f"relative_{metric}": f"Relative {name if name.isupper() else name.lower()}"
    for metric, name in METRIC_NAMES.items()
}


def interval_of(row: Row, name: str) -> str | None:
    lower, upper = row.get(f"{name}_lower"), row.get(f"{name}_upper")
    return None if lower is None else f"{text(lower)} to {text(upper)}"


def value_name(view: View, scope: RankingScope, field: str, value: str) -> str:
    """A location by its name too, where the hub has one."""
    name = _locations(view, scope.task).get(value) if field == "location" else None
    return f"{name} ({value})" if name else value


def scope_pickers(view: View, choice: Choice) -> tuple[Control, Control]:
    known = on_offer(scopes, view, choice.task, choice.output_type)
    task = picked("task", "Task", choice.task, dict.fromkeys(task for task, _ in known).keys())
    output_types = [kind for name, kind in known if name == task.value]
    return task, picked("output_type", "Output", choice.output_type, output_types)


def scope_of(view: View, choice: Choice) -> RankingScope | None:
    task, output_type = (control.value for control in scope_pickers(view, choice))
    if task is None or output_type is None:
        return None
    where = choice.conditions
    for name, value in (("task", task), ("output_type", output_type)):
        where[name] = [value] if value in where.get(name, [value]) else []
    return RankingScope(task, output_type, where, choice.baseline, choice.outcome_provider, choice.scoring)


def scope_link(page: str, choice: Choice, **more: object) -> str:
    """To a page that ranks the same models in the same way."""
    kept = {name: getattr(choice, name) for name in ("task", "output_type", "where")}
    return link(page, **kept | choice.scoring | more)


def scope_controls(view: View, choice: Choice) -> list[Control]:
    task, output_type = scope_pickers(view, choice)
    if task.value is None:
        return []
    controls = [task, output_type] if len(output_type.options or ()) > 1 else [task]
    models = [*_entrants(view, task.value, "prediction", "model"), *filter(None, [choice.baseline])]
    # The fan draws the outcomes as known now too, so a provider that came later may have to be chosen.
    providers = _entrants(view.at(None), task.value, "outcome", "provider")
    controls.append(picked("baseline", "Baseline", choice.baseline, {"": "None"} | {name: name for name in models}))
    if output_type.value in ON_A_SCALE:
        scales = {"": "Natural"} | {name: name for name in ("log1p", "sqrt", choice.transform) if name}
        controls.append(picked("transform", "Scale", choice.transform, scales))
    intervals = {"": "None", "true": "95%, by relative skill"}
    controls.append(picked("intervals", "Rank intervals", "true" if choice.intervals else "", intervals))
    if len(providers) > 1:
        options = {"": "Any, if they do not overlap"} | {name: name for name in providers}
        controls.append(picked("outcome_provider", "Outcomes from", choice.outcome_provider, options))
    return controls
