"""`join`: any record type onto a dataframe of decisions, each row with what could be known at its own time."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import polars as pl

from ledger.asof import (
    ADMITTED,
    STANDS,
    Conditions,
    Integers,
    Timeline,
    check_fields,
    conditions_of,
    last_admitted,
    meeting,
    packed,
    unpacked,
)
from ledger.behaviour.decisions import DECISION, Decisions
from ledger.behaviour.evidence import Evidence
from ledger.behaviour.frame_answer import FrameAnswer
from ledger.behaviour.options import HistoryOptions, TrainingOptions
from ledger.behaviour.spans import FROM, TO, integers, newest, numbered, ranked, taken
from ledger.core import Answer, View
from ledger.errors import BadUsage, Refused
from ledger.options import Names, about, spelled, takes
from ledger.projections import Row, content_fields
from ledger.scoring import disclaimer_notes, microseconds

_VECTORS = {"output_type_ids": "_ids", "output_values": "_values"}


class _Sides(TrainingOptions, frozen=True):
    type: Annotated[str, about("The record type of the facts.")]
    decisions: Annotated[Any, HistoryOptions]


class JoinOptions(_Sides, frozen=True, kw_only=True):
    on: Annotated[Names | None, about("The key fields to match. By default, those that the decisions have.")] = None
    columns: Annotated[Names | None, about("The facts' columns to give.")] = None
    latest: Annotated[
        str | None, about("Give a decision only the fact with the latest value of this field, such as `end`.")
    ] = None


@takes(JoinOptions)
def join(view: View, options: JoinOptions) -> Answer[Row]:
    """Join each decision to the facts that agree with it on key fields, in the versions current at its time.

    `status` is current, withdrawn or not_reported: no decision is dropped.
    """
    type, on, columns, latest = options.type, options.on, options.columns, options.latest
    layout, conditions = view.layout(type), conditions_of(options.where)
    asked = Decisions(options.decisions, view, options)
    key_columns = [*layout.key_columns, "provider"]
    keys = asked.keys(key_columns if on is None else list(on))
    if missing := [name for name in on or () if name not in keys.columns]:
        raise BadUsage(f"{spelled('on')}: the decisions have no column {missing[0]!r}")
    wanted = _wanted(view.timeline(type), keys.columns) if columns is None else list(columns)
    if layout.shapes:
        check_fields([*keys.columns, *filter(None, [latest])], key_columns, f"the key of {type}")
        check_fields(wanted, [*layout.columns, *_VECTORS], type)
    evidence = Evidence(view, options, training=True)
    stored = [_VECTORS.get(name, name) for name in wanted]
    needed = [*keys.columns, *stored]
    if latest:
        times, steps = np.unique(asked.times, return_inverse=True)
        versions = evidence.spans(type, times, [*needed, latest], conditions)
        decision, rows = np.arange(len(steps)), _latest_rows(versions, keys, steps, latest)
    else:
        versions = evidence.versions(type, [*needed, "_issued", "_available"], conditions, ordered=False)
        decision, rows = _current_rows(versions, keys, asked.times, conditions)
    found = _shown(taken(versions.select(*stored, "_withdraws"), rows), [*key_columns, "id"])
    # The decisions keep their own names.
    found = found.rename({name: f"{type}.{name}" for name in found.columns if name in asked.frame.columns})
    notes = [*evidence.notes, *disclaimer_notes(view)]
    return FrameAnswer(asked.frame[decision].hstack(found), view.receipt, notes, dict)


def _wanted(timeline: Timeline, on: Sequence[str]) -> list[str]:
    layout = timeline.layout
    content = [name for name in content_fields(layout.record_class) if name in timeline.columns]
    vectors = [name for name, stored in _VECTORS.items() if stored in timeline.columns]
    keys = [name for name in layout.key_columns if name not in on]
    return [*keys, *content, *vectors, "id", "available_at", "basis", "origin"]


def _current_rows(
    versions: pl.DataFrame, keys: pl.DataFrame, times: Integers, where: Conditions
) -> tuple[Integers, Integers]:
    """Pairs of a decision and a row of `versions`, in order. A decision that has none is paired with -1."""
    facts = integers(versions["_fact"])
    # One version stands for each fact's key. Filtering a long frame is quicker than gathering from it.
    any_row, stands_for = np.zeros(facts.max(initial=0) + 1, np.int32), np.zeros(len(facts) + 1, bool)
    any_row[facts] = np.arange(1, len(facts) + 1, dtype=np.int32)
    stands_for[any_row[any_row > 0]] = True
    known = versions.select(*keys.columns, "_fact").filter(stands_for[1:])
    asked = pl.DataFrame([pl.Series(DECISION, np.arange(len(times))), *keys])
    pairs = asked.join(known, keys.columns, nulls_equal=True) if keys.width else asked.join(known, how="cross")
    decision, asked_facts = unpacked(np.sort(packed(integers(pairs[DECISION]), integers(pairs["_fact"]))))
    rows = last_admitted(versions, ADMITTED, asked_facts, times[decision])
    decision, rows = decision[rows >= 0], rows[rows >= 0]
    if where:
        meets = versions.select(*where)[rows].select(pl.all_horizontal(meeting(where, versions.schema))).to_series()
        decision, rows = decision[meets.to_numpy()], rows[meets.to_numpy()]
    unmatched = np.flatnonzero(np.bincount(decision, minlength=len(times)) == 0)
    places = np.searchsorted(decision, unmatched)
    return np.insert(decision, places, unmatched), np.insert(rows, places, -1)


def _latest_rows(spans: pl.DataFrame, keys: pl.DataFrame, steps: Integers, latest: str) -> Integers:
    """For each decision, the row of `spans` that agrees with it and is latest by a field, or -1."""
    on = keys.columns or ["_all"]
    try:
        dated = spans.select(*keys.columns, "_fact", FROM, TO, _all=0, _latest=microseconds(spans[latest]))
    except Refused as error:
        raise BadUsage(f"latest: {latest} must hold times. {error}") from None
    dated, groups = numbered(dated.with_row_index("_row").drop_nulls("_latest"), on, "_group")
    dated = ranked(dated, ["_group", "_latest", "_fact"])
    asked = pl.DataFrame([pl.Series("_all", np.zeros(len(steps), np.int32)), *keys])
    group = asked.join(groups, on, "left", nulls_equal=True, maintain_order="left")["_group"].fill_null(groups.height)
    [found] = newest(dated, "_group", integers(group), steps, 1)
    return np.append(integers(dated["_row"]), -1)[found]


def _shown(found: pl.DataFrame, kept: Sequence[str]) -> pl.DataFrame:
    """A retraction still holds what it withdrew, which must not show."""
    content = (pl.when(STANDS).then(name) if name not in kept else name for name in found.drop("_withdraws").columns)
    status = pl.col("_withdraws").replace_strict({0: "current", 1: "withdrawn"}, default="not_reported")
    return Timeline.public(found.select(*content, status=status))
