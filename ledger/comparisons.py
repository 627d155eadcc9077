"""`compare` and `leaderboard` for both forecasts and benchmark results, and how a question chooses between them."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import structs

from ledger import benchmarks, scoring
from ledger.asof import Where, conditions_of
from ledger.core import Answer, View
from ledger.errors import BadUsage, Refused
from ledger.options import Options, about, anywhere, declared_by, options_of, spelled, takes

Evidence = Literal["benchmarks", "forecasts"]


class _Read(NamedTuple):
    """A read's options, and a way to load it, since benchmarks need none of the libraries that forecasts do."""

    options: type[Options]
    load: Callable[[], Callable[..., Answer[Any]]]


Reads = dict[Evidence, _Read]

_RECORD_TYPES: dict[Evidence, str] = {"benchmarks": "result", "forecasts": "prediction"}
_COMPARE: Reads = {
    "benchmarks": _Read(declared_by(benchmarks.compare), lambda: benchmarks.compare),
    "forecasts": _Read(scoring.ForecastCompareOptions, lambda: scoring.compare_forecasts),
}
_LEADERBOARD: Reads = {
    "benchmarks": _Read(declared_by(benchmarks.leaderboard), lambda: benchmarks.leaderboard),
    "forecasts": _Read(scoring.StandingOptions, lambda: scoring.forecast_leaderboard),
}


class _Choice(Options, frozen=True, kw_only=True):
    evidence: Annotated[
        Evidence | None, about("Which kind to use. By default, the one that the ledger holds, or the options name.")
    ] = None


def _options_of_both(name: str, reads: Reads) -> Callable[..., _Choice]:
    """Every option of either read. One that only one of them takes says so."""
    fields: dict[str, tuple[str, Any, Any]] = {}
    for evidence, read in reads.items():
        for field in structs.fields(read.options):
            is_shared = all(field.name in options_of(other.options) for other in reads.values())
            hint = field.type if is_shared else Annotated[field.type, msgspec.Meta(description=f"For {evidence}.")]
            default = msgspec.field(default=field.default, name=field.encode_name)
            fields.setdefault(field.name, (field.name, hint, default))
    return msgspec.defstruct(name, fields.values(), bases=(_Choice,), module=__name__, frozen=True, kw_only=True)  # type: ignore[return-value]


@takes(_options_of_both("CompareOptions", _COMPARE))
def compare(view: View, options: _Choice) -> Answer[Any]:
    """Contrast models on the benchmark items or the forecast cases that they share. Nothing is written."""
    return _answer(view, options, _COMPARE)


@takes(_options_of_both("LeaderboardOptions", _LEADERBOARD))
def leaderboard(view: View, options: _Choice) -> Answer[Any]:
    """List each task's models, best first and with intervals, by their benchmark results or their forecasts."""
    return _answer(view, options, _LEADERBOARD)


def is_of_forecasts(answer: Answer[Any]) -> bool:
    """Whether an answer of `compare` or `leaderboard` is about forecasts."""
    return "output_type" in answer.column_names()


@anywhere
def options_to_record(view: View, given: dict[str, Any]) -> dict[str, Any]:
    """The options of `compare` as `record_contrasts` takes them. Only contrasts of benchmarks are recorded."""
    kinds, options = _chosen(view, declared_by(compare)(**given), _COMPARE)
    if kinds[0] != "benchmarks":
        raise BadUsage(f"{spelled('record')} applies only to benchmarks, and these are forecasts")
    return options


def _answer(view: View, options: Options, reads: Reads) -> Answer[Any]:
    kinds, given = _chosen(view, options, reads)
    answer = reads[kinds[0]].load()(view, **given)
    if len(kinds) == 1:
        return answer
    note = "These are benchmark results. The ledger also holds forecasts, which --evidence forecasts chooses"
    return Answer(answer.items, answer.receipt, [*answer.notes, note], answer.column_names())


def _chosen(view: View, options: Options, reads: Reads) -> tuple[list[Evidence], dict[str, Any]]:
    """The kinds that fit the question, of which the first answers it, and the options to give its read."""
    declared = options_of(type(options))
    given = {name: value for name, value in structs.asdict(options).items() if value != declared[name].default}
    asked, types = given.pop("evidence", None), view.types()
    held = [evidence for evidence, type in _RECORD_TYPES.items() if type in types]
    kinds = [asked] if asked else held or list(reads)
    because = f"{spelled('evidence')} is {asked}" if asked else f"the ledger holds only {kinds[0]} at this moment"
    for name in given:
        taking = [evidence for evidence, read in reads.items() if name in options_of(read.options)]
        option = spelled(name, declared[name].public)
        if not set(taking) & set(kinds):
            raise BadUsage(f"{option} applies only to {taking[0]}, and {because}")
        if len(taking) < len(kinds):
            kinds, because = taking, f"{option} only to {taking[0]}"
    if len(kinds) > 1 and held:
        models = [*filter(None, [given.get("ref")]), *given.get("models", ())]
        # Where neither kind has them, the first read says what is wrong.
        kinds = [each for each in held if _holds(view, each, given.get("where"), models)] or kinds[:1]
    return kinds if held else kinds[:1], given


def _holds(view: View, evidence: Evidence, where: Where | None, models: Sequence[str]) -> bool:
    """Whether records of this kind meet the conditions, and have all of these models."""
    try:
        if evidence == "forecasts":
            held = set(view.timeline("prediction").arrivals(["model"], conditions_of(where))["model"].unique())
            return bool(held and held.issuperset(models))
        names = benchmarks.Models(view)
        cells = benchmarks.held_cells(view, where, names)[0]
        variants = [benchmarks.Variant.of(cell.result) for cell in cells]
        return bool(cells) and all(names.require(name, variants) for name in models)
    except (BadUsage, Refused):
        return False
