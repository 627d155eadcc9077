"""`audit`: leakage and weak evidence, with the records named."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

import msgspec
import polars as pl
from msgspec import Struct

from ledger.asof import STANDS, Conditions, conditions_of, matches
from ledger.behaviour.all_versions import CURRENT, LAST, all_versions, check_columns, chosen, counted_predictions
from ledger.behaviour.options import HoldOutOptions
from ledger.behaviour.stale import stale_windows
from ledger.core import Answer, View
from ledger.errors import counted, listing
from ledger.options import Names, takes
from ledger.projections import WEAKNESSES
from ledger.records import DAY, shortest
from ledger.scoring import (
    BACKFILL,
    DANGLING,
    HINDSIGHT,
    MISSED_DEADLINE,
    REVEALED,
    Leak,
    as_claimed,
    check_models,
    disclaimer_notes,
    fitted_on_held,
    leakage_of,
    microseconds,
)

_MOST_EXAMPLES = 10
_OVER_A_PERIOD = ("window", "context")

_SEVERITIES = ("leakage", "weak", "hindsight")
_COLUMNS = ("model", "task", "available_at", "recorded_at", "depends_on", "membership_hash")


class Finding(Struct, frozen=True):
    """One fault in the version `id`. Where `n` records share a weakness, `id` is the first and `related` some more."""

    severity: Literal["leakage", "weak", "hindsight"]
    check: str
    type: str
    id: str
    detail: str
    related: tuple[str, ...] = ()
    n: int = 1


class Audit(Answer[Finding]):
    """The findings that were asked for. `leakage` has all that fail the audit, and `counts` every severity's number."""

    def __init__(self, findings: list[Finding], shown: Conditions, view: View) -> None:
        listed = [one for one in findings if matches({"severity": one.severity, "check": one.check}, shown)]
        super().__init__(listed, view.receipt, disclaimer_notes(view), Finding.__struct_fields__)
        self.leakage = [finding for finding in findings if finding.severity == "leakage"]
        self.counts = Counter(finding.severity for finding in findings)


@takes(HoldOutOptions)
def audit(view: View, options: HoldOutOptions) -> Audit:
    """Look for leakage and weak evidence among the versions that claim to be available at the view's time.

    `where` chooses the records to audit, or by `severity` and `check` the findings to list, which hides no `leakage`.
    """
    conditions = conditions_of(options.where)
    on_findings: Conditions = {name: conditions.pop(name) for name in ("severity", "check") if name in conditions}
    check_columns(view, list(conditions))
    versions = chosen(all_versions(view, [*_COLUMNS, "source", "row", *conditions]), conditions).filter(STANDS)
    findings = [
        *_leakage(view, versions, options.hold_out),
        *_weaknesses(view, versions.filter(CURRENT)),
        *_untimely(view, versions),
    ]
    return Audit(sorted(dict.fromkeys(findings), key=lambda one: _SEVERITIES.index(one.severity)), on_findings, view)


def _finding(type: str, id: str, leak: Leak, *, is_current: bool = True) -> Finding:
    detail = leak.detail if is_current else f"{leak.detail}. It has since been revised or withdrawn"
    return Finding("leakage" if is_current else "weak", leak.check, type, id, detail, tuple(leak.related))


def _leakage(view: View, versions: pl.DataFrame, hold_out: Names) -> Iterator[Finding]:
    """The faults of these versions, and the current ones that rest on a fault or on a withdrawn fact."""
    check_models(view, hold_out)
    leakage = leakage_of(view)
    faults = [*leakage.faults, *(fitted_on_held(view, hold_out) if hold_out else ())]
    suspects = pl.Series([*leakage.positions, *(position for position, _ in faults)], dtype=pl.Int64)
    versions = versions.filter(pl.col("position").is_in(suspects.implode())).sort("position")
    audited = {position: row for position, *row in versions["position", "type", "id", LAST, "depends_on"].rows()}
    for position, leak in faults:
        if position in audited:
            type, id, is_current, _ = audited[position]
            # Correcting a false claim of receipt does not help; voiding does.
            yield _finding(type, id, leak, is_current=is_current or leak.check == BACKFILL)
    named, withdrawn = {position for position, _ in faults}, leakage.withdrawn
    for position, (type, id, is_current, links) in audited.items():
        if is_current and (others := [other for other in msgspec.json.decode(links or "[]") if other in withdrawn]):
            detail = f"it depends on {listing(others)}, which has been withdrawn"
            yield _finding(type, id, Leak(DANGLING, detail, others))
        elif is_current and position not in named:
            yield _finding(type, id, Leak("rests_on_leak", "it depends on a version that is leakage"))


def _grouped(check: str, versions: pl.DataFrame, detail: str | pl.Expr) -> Iterator[Finding]:
    detail = pl.lit(detail) if isinstance(detail, str) else detail
    groups = versions.sort("position").group_by("type", detail.alias("_detail"), maintain_order=True)
    for type, text, ids, n in groups.agg(pl.col("id").head(_MOST_EXAMPLES), pl.len()).rows():
        yield Finding("weak", check, type, ids[0], f"{counted(n, type)}: {text}", tuple(ids[1:]), n)


def _weaknesses(view: View, current: pl.DataFrame) -> Iterator[Finding]:
    basis, is_replay = pl.col("basis"), pl.col("origin").eq_missing("historical_replay")
    weakness = pl.when(is_replay).then(pl.lit("a historical replay")).otherwise(basis)
    by_row = pl.format("the clock is {}, which supports development analysis only", weakness)
    yield from _grouped("weak_clock", current.filter(basis.is_in(WEAKNESSES) | is_replay), by_row)
    live = current.filter(origin="live_capture")
    late = live.filter(microseconds(live["recorded_at"]) > pl.col("_available") + DAY)
    detail = "said to be captured live, but this ledger took it over a day later and cannot vouch for that"
    yield from _grouped("unwitnessed_receipt", late, detail)
    early = current.filter(pl.col("_earliest") > pl.col("_available") + DAY, pl.col("type").is_in(_OVER_A_PERIOD))
    detail = "said to be available over a day before the period ended or a constituent came, so counted only then"
    yield from _grouped("early_claim", early, detail)
    yield from _grouped(
        "unaudited_window",
        current.filter(pl.col("depends_on").is_null(), type="window"),
        pl.when(pl.col("membership_hash").is_null())
        .then(pl.lit("there are no constituents and no membership hash"))
        .otherwise(pl.lit("the constituents are not held, so their timing cannot be checked")),
    )
    for field, unknown in (("model", "ancestry"), ("task", "definition")):
        declared = as_claimed(view).timeline(field).history([field])
        if field == "task":
            declared = declared.vstack(
                pl.DataFrame({field: [task.task for task in view.declarations(field)]}, declared.schema)
            )
        orphans = current.drop_nulls(field).join(declared, field, "anti")
        by_row = pl.format(f"the {field} {{}} has no record, so its {unknown} is unknown", field)
        yield from _grouped("undeclared", orphans, by_row)
    # A record that was appended from a file has that file's name as its source, with its row.
    cited = current.filter(pl.col("source").is_not_null(), pl.col("row").is_null())
    sources = [*as_claimed(view).timeline("source").history(["id", "name"]).rows()]
    sources += [(source.id, source.name) for source in view.declarations("source")] if cited.height else []
    orphans = cited.filter(~pl.col("source").is_in([name for names in sources for name in names]))
    yield from _grouped("undeclared", orphans, pl.format("the source {} has no record", "source"))
    audited = set(current.filter(type="window")["id"])
    for stale in stale_windows(view):
        if stale.id in audited:
            yield Finding("weak", "stale_window", "window", stale.id, "a constituent has changed: see `ledger stale`")


def _untimely(view: View, versions: pl.DataFrame) -> Iterator[Finding]:
    timing = counted_predictions(view).select("position", HINDSIGHT, REVEALED, _is_late=MISSED_DEADLINE)
    untimely = versions.join(timing.filter(pl.col(HINDSIGHT) | pl.col("_is_late")), "position").sort("position")
    by_row = pl.format("{} submitted or changed them after the deadline, but before the cutoff", "model")
    yield from _grouped("late", untimely.filter(~pl.col(HINDSIGHT)), by_row)
    for id, model, available, revealed in untimely.filter(HINDSIGHT)["id", "model", "available_at", REVEALED].rows():
        detail = f"{model} at {available}, after its outcome at {shortest(revealed)}. Scoring leaves it out"
        yield Finding("hindsight", "hindsight", "prediction", id, detail)
