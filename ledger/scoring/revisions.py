"""`revisions`: how outcomes were revised, and what that did to the ranks."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from ledger.asof import check_fields, conditions_of
from ledger.core import Answer, View
from ledger.errors import BadUsage
from ledger.options import about, options_of, spelled, takes
from ledger.projections import Row
from ledger.scoring.options import StandingOptions
from ledger.scoring.scored import scored
from ledger.scoring.standings import ranks_of
from ledger.scoring.triangle import LagSummary, Triangle, summaries, triangles
from ledger.scoring.truth import preferred_providers

_OF_THE_TRIANGLE = ("where", "outcome_provider", "truth", "lags")
_AFTER_THE_LAGS = ("first", "latest", "state", "revisions", "first_lag", "last_revised_lag")


class RevisionOptions(StandingOptions, frozen=True, kw_only=True):
    lags: Annotated[int, Meta(ge=0), about("The last lag that has a column, or a row in the summary.")] = 8
    summary: Annotated[bool, about("Instead, for each lag, how far the values were from the latest.")] = False
    ranks: Annotated[bool, about("Instead, each model's rank under first-release and under latest outcomes.")] = False


class RankShift(Struct, frozen=True, kw_only=True):
    """One model under first-release and under latest outcomes. `places_gained` is by the revisions."""

    model: str
    group: dict[str, Any]
    task: str
    output_type: str
    metric: str
    rank_first: int | None
    rank_latest: int | None
    places_gained: int | None
    value_first: float | None
    value_latest: float
    relative_skill_first: float | None
    relative_skill_latest: float | None
    n_first: int
    n_latest: int
    levels: str | None


class _FirstByThen(StandingOptions, frozen=True, kw_only=True):
    looks_ahead: ClassVar[bool] = False


@takes(RevisionOptions)
def revisions(view: View, options: RevisionOptions) -> Answer[Row | LagSummary | RankShift]:
    """Give the reporting triangle: a row for each case, with its value as it stood at each lag.

    A lag counts the days, weeks or months from a case's date, or else the releases since its first.
    """
    _check(options)
    if options.ranks:
        return _rank_shifts(view, options)
    type = revised_type(view, options.truth)
    where, providers = conditions_of(options.where), preferred_providers(view, options.outcome_provider)
    found = triangles(view, type, where, providers, options.lags)
    notes = [*view.timeline(type).notes(where), *(triangle.remark() for triangle in found)]
    if not found:
        return Answer([], view.receipt, [*notes, "No outcome among these has a number"], ["task", "provider"])
    if not options.summary:
        return _cases(view, found, notes)
    by = [name for name in options.by if name not in ("task", "provider")]
    check_fields(by, sorted({name for triangle in found for labels in triangle.labels for name in labels}), "a case")
    rows = [row for triangle in found for row in summaries(triangle, by)]
    if not rows:
        notes.append("No case has a value at an earlier lag to set against its latest")
    return Answer(
        rows, view.receipt, notes, None if rows else [name for name in LagSummary.__struct_fields__ if name != "group"]
    )


def revised_type(view: View, truth: str | None = None) -> str:
    """The type of record that a triangle is made of: the time series, unless there is only oracle output."""
    only_oracle = truth is None and "oracle" in view.types() and "outcome" not in view.types()
    return "oracle" if truth == "oracle" or only_oracle else "outcome"


def _check(options: RevisionOptions) -> None:
    """Refuse an option that would be ignored."""
    if options.ranks:
        table, applying = spelled("ranks"), {"ranks", *StandingOptions.__struct_fields__} - {"outcomes_as_of"}
    elif options.summary:
        table, applying = spelled("summary"), {"summary", "by", *_OF_THE_TRIANGLE}
    else:
        table, applying = f"the triangle, without {spelled('ranks')} or {spelled('summary')}", {*_OF_THE_TRIANGLE}
    for name, option in options_of(RevisionOptions).items():
        if name not in applying and getattr(options, name) != option.default:
            raise BadUsage(f"{spelled(name, option.public)} does not apply to {table}")


def _cases(view: View, found: list[Triangle], notes: list[str]) -> Answer[Row | LagSummary | RankShift]:
    lags = [f"lag_{lag}" for lag in range(max(triangle.values.shape[1] for triangle in found))]
    figures = ["lag_unit", *lags, *_AFTER_THE_LAGS]
    cases = [case for triangle in found for case in triangle.rows(["task", "provider", *figures])]
    fields = dict.fromkeys(name for labels, _ in cases for name in labels)
    return Answer([labels | row for labels, row in cases], view.receipt, notes, ["task", "provider", *fields, *figures])


def _rank_shifts(view: View, options: RevisionOptions) -> Answer[Row | LagSummary | RankShift]:
    """Both gradings use the cases that have an outcome in the view, and nothing that came after it."""
    given = {name: getattr(options, name) for name in StandingOptions.__struct_fields__}
    given |= {"outcomes_as_of": "first", "same_cases": True}
    as_first = scored(
        view,
        _FirstByThen(**given),
        compared=True,
        baseline=options.baseline,
    )
    names = as_first.described(RankShift.__struct_fields__)
    ranked = ranks_of(view, as_first, options.baseline, intervals=False)[0]
    firsts = {repr(names[entry]): rank for entry, rank in ranked.items()}

    as_latest = scored(view, options, compared=True, baseline=options.baseline)
    names = as_latest.described(RankShift.__struct_fields__)
    ranked, notes = ranks_of(view, as_latest, options.baseline, intervals=False)
    rows = []
    for entry, latest in ranked.items():
        first = firsts.get(repr(names[entry]))
        rows.append(
            RankShift(
                **names[entry],
                metric=latest.metric,
                rank_first=first.rank if first else None,
                rank_latest=latest.rank,
                places_gained=first.rank - latest.rank if first and first.rank and latest.rank else None,
                value_first=first.value if first else None,
                value_latest=latest.value,
                relative_skill_first=first.relative_skill if first else None,
                relative_skill_latest=latest.relative_skill,
                n_first=first.n if first else 0,
                n_latest=latest.n,
            )
        )
    fields = RankShift.__struct_fields__
    columns = ["model", *as_latest.group_columns(fields), *fields[2:]]
    return Answer(rows, view.receipt, [*as_latest.notes, *notes], columns)
