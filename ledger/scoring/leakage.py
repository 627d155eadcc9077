"""Which versions are leakage. `audit` lists these, and every read that counts evidence leaves the same ones out."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import polars as pl
from msgspec.structs import replace

from ledger.asof import ADMITTED, STANDS
from ledger.core import View
from ledger.errors import counted, listing
from ledger.projections import Version
from ledger.records import END_OF_TIME, SKEW_ALLOWANCE, bounds, membership_hash, own_fields, record_time, shortest
from ledger.scoring.cutoffs import DESCRIPTIONS, REVEALED, as_claimed, fed_after_cutoff, microseconds
from ledger.scoring.hold_out import every_version, held_out, known_models
from ledger.scoring.leaks import Leak, fitted_on_held_out, leaks_in
from ledger.scoring.rounds import tasks_of
from ledger.scoring.timeliness import BOUND, timing_columns, with_cutoffs

BACKFILL, DANGLING = "backfill_claims_receipt", "dangling_reference"
AUDITED = ("source", "model", "task", "input", "transform", "context", "prediction", "outcome", "window", "oracle")

# A version's position, and a rule that it breaks.
_Faults = Iterator[tuple[int, Leak]]
_Gap = tuple[int, int]


class Leakage:
    """A view's leakage. Get it from `leakage_of`."""

    def __init__(self, view: View) -> None:
        self._view, self._claimed = view, as_claimed(view)
        self._types = [type for type in view.types() if type in AUDITED]

    @cached_property
    def _targets(self) -> pl.Series:
        return pl.Series(self._view.depended_on(), dtype=pl.Int64)

    @cached_property
    def faults(self) -> list[tuple[int, Leak]]:
        """The rules that versions themselves break, at every decision time."""
        found = (self._broken_rules(), fitted_on_held(self._view), self._replays(), self._too_soon(), self._unknown())
        return [fault for faults in found for fault in faults]

    @cached_property
    def tainted(self) -> set[int]:
        """The positions of the evidence that has a fault, and of all that rests on it."""
        faulty = {position for position, _ in self.faults}
        for type in self._types if faulty else ():
            if type in DESCRIPTIONS:
                faulty -= set(self._claimed.timeline(type).arrivals(["position"])["position"])
        return self._view.with_dependants(faulty) if faulty else set()

    @cached_property
    def _withdrawals(self) -> list[tuple[dict[int, str], list[_Gap]]]:
        """For each fact that is depended on and was ever withdrawn: its versions' ids, and from when to when."""
        found = []
        for type in self._types if len(self._targets) else ():
            timeline = self._view.timeline(type)
            if not timeline.arrivals(["_withdraws"])["_withdraws"].sum():
                continue
            versions = timeline.history(["position", "id", "_fact", "_withdraws", ADMITTED])
            if type == "prediction":
                versions = versions.join(self._late_withdrawals(), "position", "anti", maintain_order="left")
            is_target = pl.col("position").is_in(self._targets.implode())
            versions = versions.filter((is_target.any() & (~STANDS).any()).over("_fact"))
            versions = versions.with_columns(
                pl.col(ADMITTED).cum_min(reverse=True).shift(-1).over("_fact").alias("_until")
            )
            for fact in versions.fill_null(END_OF_TIME).partition_by("_fact"):
                gaps = fact.filter(~STANDS, pl.col(ADMITTED) < pl.col("_until")).select(ADMITTED, "_until").rows()
                found.append((dict(fact["position", "id"].rows()), gaps))
        return found

    def _late_withdrawals(self) -> pl.DataFrame:
        """The `position` of each retraction that scoring ignores. It must not erase a window of bad scores either."""
        view = self._view
        once_prospective = {task.task: task for task in every_version(view, "task") if task.prospective}
        tasks = once_prospective | {
            name: task for name, task in tasks_of(view).items() if task.prospective or name not in once_prospective
        }
        retractions = view.timeline("prediction").history(timing_columns(tasks)).filter(~STANDS)
        marked = with_cutoffs(view, tasks, retractions)
        return marked.filter(BOUND, pl.col("_earliest") > pl.col(REVEALED)).select("position")

    @cached_property
    def gaps(self) -> dict[int, list[_Gap]]:
        """For each version that rests on a withdrawn fact: the decision times from which and until which it does."""
        found: dict[int, list[_Gap]] = {}
        for own, gaps in self._withdrawals:
            for position in self._view.with_dependants(own) - own.keys():
                found.setdefault(position, []).extend(gaps)
        return {position: _merged(gaps) for position, gaps in found.items() if gaps}

    @property
    def withdrawn(self) -> set[str]:
        """The ids of the versions of those facts that are depended on, and withdrawn at the view's time."""
        return {id for own, gaps in self._withdrawals if _is_open(gaps) for id in own.values()}

    @cached_property
    def positions(self) -> pl.Series:
        """Every version that does not count at the view's time."""
        dangling = (position for position, gaps in self.gaps.items() if _is_open(gaps))
        return pl.Series(sorted({*self.tainted, *dangling}), dtype=pl.Int64)

    @property
    def notes(self) -> list[str]:
        """How many of the versions that the view admits are left out."""
        count = sum(map(self._view.horizon.admits, self._view.versions({*self.tainted, *self.gaps})))
        return [f"Left out, as leakage or resting on it: {counted(count, 'version')}. See `ledger audit`"] * (count > 0)

    def without(self, versions: pl.DataFrame) -> pl.DataFrame:
        """`versions`, as if the tainted ones had never come, and the others were withdrawn during their gaps."""
        if self.tainted:
            versions = versions.filter(~pl.col("position").is_in(pl.Series(list(self.tainted)).implode()))
        if not self.gaps:
            return versions
        edges = [
            (position, time, withdraws)
            for position, gaps in self.gaps.items()
            for gap in gaps
            for time, withdraws in zip(gap, (1, 0), strict=True)
            if time != END_OF_TIME
        ]
        changes = pl.DataFrame(edges, dict.fromkeys(("position", "_time", "_gone"), pl.Int64), orient="row")
        rows = versions.with_row_index("_place")
        copies = rows.filter(STANDS).join(changes, "position", maintain_order="right")
        copies = copies.with_columns(pl.max_horizontal(ADMITTED, "_time"), _withdraws="_gone").select(rows.columns)
        return pl.concat([rows, copies]).sort("_place", maintain_order=True).drop("_place")

    def _standing(self, type: str, columns: Sequence[str]) -> pl.DataFrame:
        return self._claimed.timeline(type).arrivals(["position", "_withdraws", *columns]).filter(STANDS)

    def _broken_rules(self) -> _Faults:
        """Whole columns find the few suspects, and only those are read."""
        suspects = set(self._standing("transform", [])["position"]) if "transform" in self._types else set()
        if len(self._targets):
            suspects.update(fed_after_cutoff(self._claimed))
            for type in self._types:
                if "membership_hash" in own_fields(self._view.layout(type).record_class):
                    hashed = self._standing(type, ["membership_hash", "depends_on"]).drop_nulls()
                    for position, _, claimed, ids in hashed.iter_rows():
                        if claimed != membership_hash(msgspec.json.decode(ids)):
                            suspects.add(position)
        versions = [version for version in self._view.versions(suspects) if not version.withdraws]
        records = [event.record for event in self._view.events(version.position for version in versions)]
        return self._checked(records, versions)

    def _checked(self, records: Sequence[Any], versions: Sequence[Version]) -> _Faults:
        linked = self._view.versions_by_id({other for record in records for other in record.depends_on})
        held = {event.id: event.record for event in self._view.events(one.position for one in linked.values())}
        for record, version in zip(records, versions, strict=True):
            for leak in leaks_in(record, version, [(held[other], linked[other]) for other in record.depends_on]):
                yield version.position, leak

    def _replays(self) -> _Faults:
        """Replays that claim to have been received before they were."""
        claims_receipt = (pl.col("basis") == "observed") | (pl.col("access") != "public")
        for type in self._types:
            if not self._view.timeline(type).may_have("historical_replay"):
                continue
            replays = self._standing(type, ["basis", "access", "origin", "_available", "available_at", "recorded_at"])
            replays = replays.filter(claims_receipt, origin="historical_replay")
            replays = replays.filter(microseconds(replays["recorded_at"]) > pl.col("_available") + SKEW_ALLOWANCE)
            for position, claim, taken in replays["position", "available_at", "recorded_at"].rows():
                detail = f"it is a historical replay, recorded at {taken}, but claims to have been received at {claim}"
                yield position, Leak(BACKFILL, detail)

    def _too_soon(self) -> _Faults:
        """Predictions that claim to have been available before they were issued, or before their inputs were."""
        if "prediction" not in self._types:
            return
        clocks = self._standing("prediction", ["_issued", "_available", "_earliest"])
        versions = self._view.versions(
            clocks.filter(pl.max_horizontal("_issued", "_earliest") > pl.col("_available"))["position"]
        )
        records, own = [], []
        for event, version in zip(
            self._view.events((one.position for one in versions), "prediction"), versions, strict=True
        ):
            record, claim = event.record, event.record.available_at
            if claim and record.issued_at and bounds(record.issued_at)[0] > record_time(claim):
                detail = f"it was issued at {record.issued_at}, but claims to have been available at {claim}"
                yield version.position, Leak(BACKFILL, detail)
            elif claim and record.cutoff_at is None:
                # One that states no cutoff cannot have had one later than itself.
                records.append(replace(record, cutoff_at=shortest(version.available), membership_hash=None))
                own.append(version)
        yield from self._checked(records, own)

    def _unknown(self) -> _Faults:
        """Models and transforms that name a model which no record is about."""
        naming = [
            (event, field)
            for type, field in (("model", "derived_from"), ("transform", "fitted_models"))
            if type in self._types
            for event, _ in self._claimed.state(type).found
            if getattr(event.record, field)
        ]
        known = known_models(self._view) if naming else set()
        for event, field in naming:
            if unknown := [name for name in getattr(event.record, field) if name not in known]:
                detail = f"`{field}` names {listing(unknown)}, and no record is about such a model"
                yield event.position, Leak(DANGLING, detail, unknown)


_KNOWN: "WeakKeyDictionary[View, Leakage]" = WeakKeyDictionary()


def leakage_of(view: View) -> Leakage:
    """A view's leakage, which is worked out once."""
    if view not in _KNOWN:
        # A copy, since an entry that held its own key would never be dropped.
        _KNOWN[view] = Leakage(copy(view))
    return _KNOWN[view]


def leaked(view: View) -> set[int]:
    """The positions of the versions that are leakage, and of all that rests on them."""
    return set(leakage_of(view).positions)


def fitted_on_held(view: View, names: Sequence[str] = ()) -> _Faults:
    """The transforms that rest on one of their own held-out models, or on one of these."""
    reached: dict[str, set[int]] = {}
    for record in every_version(view, "transform"):
        if wanted := list(dict.fromkeys((*record.held_out_models, *names))):
            reached |= {name: held_out(view, [name])[1] for name in wanted if name not in reached}
            position = view.find(record.id)[1].position
            if used := [name for name in wanted if position in reached[name]]:
                yield position, fitted_on_held_out(used)


def _is_open(gaps: Sequence[_Gap]) -> bool:
    return any(until == END_OF_TIME for _, until in gaps)


def _merged(gaps: Sequence[_Gap]) -> list[_Gap]:
    merged: list[_Gap] = []
    for start, until in sorted(gaps):
        if merged and start <= merged[-1][1]:
            start, earlier = merged.pop()
            until = max(until, earlier)
        merged.append((start, until))
    return merged
