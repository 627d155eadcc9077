"""Checking a document with no ledger: the schema's rules, and those that a schema cannot state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any, Generic, TypeVar

from jsonschema_rs import Draft202012Validator, ValidationError, ValidationErrorKind

from ledger import Refused
from ledger.kit import PROTOCOLS, Problem, decode, parse_json, read_bytes

from .schema import Part, json_schema

T = TypeVar("T")
_SUBSETS = ("_hit_free", "_hit_free_answer_fields")
# A signed metric, such as MCC, can be below 0 percent.
_RANGES = {"percent": (-100, 100), "byte_ppl": (1, float("inf"))}
_SLACK = 1e-9
_NEEDED = ("protocol_id", "models", "tasks", "observations", "contrasts", "provenance")
OUTSIDE = "does not hold the estimate,"
_LONGEST_MESSAGE = 200
_schema = cache(json_schema)


def validate(path: Path) -> list[Problem]:
    try:
        document = parse_json(decode(read_bytes(path)))
    except Refused as error:
        return [Problem("$", str(error))]
    return problems_in(document)


def problems_in(document: Any) -> list[Problem]:
    """The further rules are applied to every entry that the schema accepts, so one run shows all that is wrong."""
    problems = schema_problems(document)
    broken = {problem.place.partition("]")[0] + "]" for problem in problems}
    if any(place.removesuffix("]") in ("$", *(f"$.{name}" for name in _NEEDED)) for place in broken):
        return problems
    return problems + list(_Consistency(document, broken).problems())


class Observed(Generic[T]):
    """Something for each observation, found by the contrasts that rest on it."""

    def __init__(self, observations: list[Part], things: list[T]) -> None:
        self._held: dict[tuple[str, str], dict[str, T]] = defaultdict(dict)
        for observation, thing in zip(observations, things, strict=True):
            self._held[observation["model_id"], observation["task_id"]][observation["metric"]] = thing

    def behind(self, contrast: Part) -> list[T]:
        """For each side that has one, that of the contrast's metric, or else the task's only one."""
        sides = (self._held[contrast[side], contrast["task_id"]] for side in ("model_id", "model_ref"))
        return [
            thing for side in sides for metric, thing in side.items() if metric == contrast["metric"] or len(side) == 1
        ]


class _Consistency:
    def __init__(self, document: Part, broken: set[str]) -> None:
        self._document, self._broken = document, broken
        self._ids = {
            field: [entry.get(field) for entry in document[section] if isinstance(entry, dict)]
            for field, section in (("model_id", "models"), ("task_id", "tasks"))
        }

    def _entries(self, section: str) -> list[tuple[str, Part]]:
        outer, _, inner = section.partition(".")
        entries = self._document[outer].get(inner) if inner else self._document[outer]
        listed = enumerate(entries if isinstance(entries, list) else ())
        return [(place, entry) for at, entry in listed if (place := f"$.{section}[{at}]") not in self._broken]

    def problems(self) -> Iterator[Problem]:
        yield from self._duplicates("models", "model_id")
        yield from self._duplicates("tasks", "task_id")
        yield from self._duplicates("observations", "model_id", "task_id", "metric")
        yield from self._duplicates("contrasts", "model_id", "model_ref", "task_id", "subset", "metric")
        for section in ("observations", "contrasts", "provenance.superseded", "provenance.amendments"):
            for place, entry in self._entries(section):
                yield from self._references(place, entry)
        for place, observation in self._entries("observations"):
            yield from _counts(place, observation)
            for subset in ("", *_SUBSETS):
                yield from _interval(place, observation, f"value{subset}", f"ci95{subset}")
        observations = [observation for _, observation in self._entries("observations")]
        scored = Observed(observations, [observation["n_scored"] for observation in observations])
        for place, contrast in self._entries("contrasts"):
            yield from _contrast(place, contrast, scored.behind(contrast))

    def _duplicates(self, section: str, *fields: str) -> Iterator[Problem]:
        first: dict[tuple[str, ...], str] = {}
        for place, entry in self._entries(section):
            key = tuple(entry[field] for field in fields)
            if first.setdefault(key, place) != place:
                yield Problem(place, f"is a duplicate of {first[key]}: {', '.join(key)}")

    def _references(self, place: str, entry: Part) -> Iterator[Problem]:
        for field, known in (("model_id", "model_id"), ("model_ref", "model_id"), ("task_id", "task_id")):
            if field in entry and entry[field] not in self._ids[known]:
                yield Problem(f"{place}.{field}", f"{entry[field]!r} is unknown: it is not in $.{known[:-3]}s")
        protocol = self._document["protocol_id"]
        if entry.get("protocol_id", protocol) != protocol:
            yield Problem(f"{place}.protocol_id", f"mixes protocols: the document's is {protocol}")


def _counts(place: str, observation: Part) -> Iterator[Problem]:
    nested = [("n_selected", "n_population"), ("n_scored", "n_selected"), ("n_scored", "n_population")]
    if observation["state"] == "ok":
        nested += [(f"n{subset}", "n_scored") for subset in _SUBSETS]
    for part, whole in nested:
        if observation[whole] is not None and (observation.get(part) or 0) > observation[whole]:
            yield Problem(f"{place}.{part}", f"{observation[part]} is more than {whole}, {observation[whole]}")
    panel_size = PROTOCOLS[observation["protocol_id"]].panel_size
    for count in ("n_selected", "n_scored"):
        if panel_size and (observation[count] or 0) > panel_size:
            yield Problem(f"{place}.{count}", f"{observation[count]} is more than the panel's {panel_size} items")
    if observation["contamination"] == "clean" and observation.get("hit_rate"):
        yield Problem(f"{place}.hit_rate", "is above 0, and the cell is said to be clean")


def _interval(place: str, entry: Part, value_field: str, field: str) -> Iterator[Problem]:
    value, interval = entry.get(value_field), entry.get(field)
    limits = None if value_field == "delta" else _RANGES.get(entry["unit"])
    ends = {f"{field}.{end}": interval[end] for end in ("lower", "upper")} if interval else {}
    for name, number in ({value_field: value} | ends).items():
        if limits and number is not None and not limits[0] - _SLACK <= number <= limits[1] + _SLACK:
            yield Problem(f"{place}.{name}", f"{number} is impossible in the unit {entry['unit']}")
    if not interval:
        return
    lower, upper = ends.values()
    if lower > upper:
        yield Problem(f"{place}.{field}", f"its lower end, {lower}, is above its upper, {upper}")
    elif value is None:
        yield Problem(f"{place}.{field}", f"is an interval around no {value_field}")
    elif not lower - _SLACK <= value <= upper + _SLACK:
        yield Problem(f"{place}.{field}", f"{lower} to {upper} {OUTSIDE} {value}")


def _contrast(place: str, contrast: Part, counts: list[int]) -> Iterator[Problem]:
    yield from _interval(place, contrast, "delta", "ci95")
    if contrast["model_id"] == contrast["model_ref"]:
        yield Problem(f"{place}.model_ref", "is the model itself")
    if None not in (contrast["p_raw"], contrast["p_holm"]) and contrast["p_holm"] < contrast["p_raw"] - _SLACK:
        yield Problem(f"{place}.p_holm", f"{contrast['p_holm']} is below p_raw, and an adjustment never lowers it")
    fewest = min(filter(None, counts), default=None)
    if fewest and (contrast["n"] or 0) > fewest:
        yield Problem(f"{place}.n", f"{contrast['n']} is more than the {fewest} items that both models were scored on")


def schema_problems(document: object) -> list[Problem]:
    """Every way in which a document breaks the schema."""
    return list(dict.fromkeys(_problems(Draft202012Validator(_schema()).iter_errors(document))))


def _problems(errors: Iterable[ValidationError]) -> Iterator[Problem]:
    for error in errors:
        place = "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
        match error.kind:
            case ValidationErrorKind.AnyOf(context=options):
                # Each of our unions is one type or null, and only that type is worth explaining.
                yield from _problems(inner for option in options for inner in option if not _asks_for_null(inner))
            case ValidationErrorKind.AdditionalProperties(unexpected=names):
                yield from (Problem(f"{place}.{name}", "is not a field here") for name in names)
            case ValidationErrorKind.Required(property=name):
                yield Problem(f"{place}.{name}", "is missing" + _condition(error))
            case _:
                # The library quotes the whole value first.
                cut = "…" * (len(error.message) > _LONGEST_MESSAGE)
                yield Problem(place, cut + error.message[-_LONGEST_MESSAGE:] + _condition(error))


def _asks_for_null(error: ValidationError) -> bool:
    return isinstance(error.kind, ValidationErrorKind.Type) and error.kind.types == ["null"]


def _condition(error: ValidationError) -> str:
    """Why a rule applies, if it does only under a condition."""
    path: list[Any] = error.schema_path
    branches = [at for at, step in enumerate(path) if step in ("then", "else")]
    if not branches:
        return ""
    fields = reduce(getitem, path[: branches[-1]], _schema())["if"]["properties"]
    wanted = " and ".join(f"{name} is {' or '.join(map(str, field['enum']))}" for name, field in fields.items())
    return f", {'when' if path[branches[-1]] == 'then' else 'unless'} {wanted}"
