"""Whether two results were asked the same, and in which settings they differ."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from ledger.benchmarks.items import content_hash
from ledger.benchmarks.result import Result
from ledger.benchmarks.settings import (
    MODEL_SETTINGS,
    TASK_SETTINGS,
    Setting,
    is_unrecorded_setup,
    settings_text,
    telling_parts,
)
from ledger.benchmarks.variants import DEFAULT

setup_place = attrgetter("task", "metric", "filter", "setup")
# What `--across` can name. `setup` stands for all of a task's settings, and for a name that was given to them.
ASKED = ("shots", "setup", *TASK_SETTINGS)
# Two models differ in these by being two models.
_WEIGHTS = ("weights", "checkpoint")


class Differences(NamedTuple):
    """The settings in which two results are known to differ, and whether one lacks settings that the other records."""

    known: list[str]
    unrecorded: bool


def setup_differences(one: Result, other: Result) -> Differences:
    """How what two results were asked differs."""
    found = _differences(one.task_settings, other.task_settings, TASK_SETTINGS, _tool(one) == _tool(other))
    named = _given_name(one, other) != _given_name(other, one)
    return Differences(["shots"] * (one.shots != other.shots) + ["setup"] * named + found.known, found.unrecorded)


def _given_name(result: Result, other: Result) -> str | None:
    if result.task_settings is None and other.task_settings and is_unrecorded_setup(result.setup, other.setup):
        return None
    return None if result.setup == settings_text(result.task_settings or {}) else result.setup


def merged_setup(results: Sequence[Result]) -> tuple[int | None, dict[str, str] | None]:
    """The shots and task settings of several tasks as those of one. A setting in which they differ is a digest."""
    is_uniform = len({result.shots for result in results}) == 1
    asked = []
    for result in results:
        own = {"shots": None if is_uniform else result.shots, "setup": _given_name(result, result)}
        asked.append((result.task_settings or {}) | {name: str(text) for name, text in own.items() if text is not None})
    merged = {}
    for name in sorted({name for own in asked for name in own}):
        texts = [own.get(name, "") for own in asked]
        merged[name] = texts[0] if len(set(texts)) == 1 else f"#{content_hash(texts)[:8]}"
    is_recorded = merged or all(result.task_settings is not None for result in results)
    return results[0].shots if is_uniform else None, merged if is_recorded else None


def _tool(result: Result) -> str:
    return (result.harness or "").partition(" ")[0]


def _differences(
    ours: Mapping[str, str] | None, theirs: Mapping[str, str] | None, known: Mapping[str, Setting], same_tool: bool
) -> Differences:
    if ours is None or theirs is None:
        return Differences([], bool(ours or theirs))
    unequal = sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name))
    # An absent setting was at its default only if that tool would have recorded it.
    differing = [
        name
        for name in unequal
        if (name in ours and name in theirs) or (same_tool and not known.get(name, Setting()).always)
    ]
    return Differences(differing, len(differing) < len(unequal))


def setting_flags(one: Result, other: Result) -> list[str]:
    """What a contrast of two results should say of their settings."""
    asked = setup_differences(one, other)
    flags = [f"across:{'+'.join(asked.known)}"] * bool(asked.known) + ["settings_unrecorded"] * asked.unrecorded
    run = _differences(one.model_settings, other.model_settings, MODEL_SETTINGS, _tool(one) == _tool(other))
    unlike = [name for name in run.known if name not in _WEIGHTS]
    # The labels of two variants of one model say it already.
    is_shown = (one.model, one.revision) == (other.model, other.revision)
    return flags + [f"run_differs:{'+'.join(unlike)}"] * bool(unlike and not is_shown)


def setup_labels(results: Iterable[Result]) -> dict[tuple[object, ...], str | None]:
    """By `setup_place`, the name that was given to a setup, or else the settings that tell it from the others."""
    labels: dict[tuple[object, ...], str | None] = {}
    derived: dict[tuple[object, ...], set[str | None]] = defaultdict(set)
    unrecorded = set()
    for result in results:
        place = setup_place(result)
        if result.setup is None and result.task_settings is None:
            unrecorded |= {place[:-1]} if result.state == "ok" else set()
        elif place not in labels:
            labels[place] = result.setup
            if result.setup == settings_text(result.task_settings or {}):
                derived[place[:-1]].add(result.setup)
    for question, setups in derived.items():
        plainest = DEFAULT if len(setups) > 1 else None
        labels |= {(*question, setup): parts or plainest for setup, parts in telling_parts(setups).items()}
        if question in unrecorded and None not in setups:
            labels[*question, None] = "settings unrecorded"
    return labels


def asked_text(shots: int | None, setup: str | None) -> str:
    """A result's shots and setup, in words."""
    return ", ".join(filter(None, (None if shots is None else f"{shots}-shot", setup))) or DEFAULT
