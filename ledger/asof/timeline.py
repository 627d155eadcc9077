"""The rules of `admission`, applied to whole columns."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl

from ledger.asof.admission import Horizon, weak_clock_note
from ledger.asof.lookup import with_held_spellings
from ledger.asof.ordered import Ordered, at_positions, meeting
from ledger.asof.where import Conditions, check_fields
from ledger.projections import GATES, Layout, Part, Segments, Version, fixed_schema, frame_of_versions
from ledger.records import END_OF_TIME, Event, Record

ADMITTED = "_admitted"  # When the view admits a version, in microseconds.
WEAK = "_weak"  # Whether it has a clock that the view does not trust.
UNTIL = "_until"  # When it stops being current, or null.
STANDS = pl.col("_withdraws") == 0
IS_LAST = pl.col("_fact").ne_missing(pl.col("_fact").shift(-1))  # Of its fact, where those are together and in order.

_MOST_KEPT = 8


def last_of_each_fact(eligible: pl.Expr, /) -> pl.Expr:
    """True for the last eligible version of each fact, in a frame where each fact's are together and in order."""
    next_eligible = pl.when(eligible).then("_fact").shift(-1).backward_fill()
    return eligible & pl.col("_fact").ne_missing(next_eligible)


def narrowed(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """The rows that a mask or indices choose. The frame is used up column by column, so it is never held twice."""
    take = pl.Series.filter if rows.dtype == pl.Boolean else pl.Series.gather
    return pl.DataFrame([take(frame.drop_in_place(name), rows) for name in frame.columns])


class Timeline:
    """One type's versions in one view, as dataframes.

    Beside a flat row's columns, they can have ADMITTED, WEAK, and those that the segments store: `_fact` (one integer
    for each key), `_withdraws`, `_available`, `_issued` and `_earliest` (as in a `Version`), `_case` and the like (a
    whole key field as JSON), and `_ids` and `_values` (the record's vector).
    """

    def __init__(self, segments: Segments, layout: Layout, horizon: Horizon) -> None:
        self._segments, self.layout, self._horizon = segments, layout, horizon
        self._schema = fixed_schema(layout.record_class)
        vector = layout.record_class.vector_fields
        self.columns = [name for name in layout.columns if name not in vector] + (["_ids", "_values"] if vector else [])

    @cached_property
    def _gates(self) -> dict[str, pl.Expr]:
        """The weaknesses that the view does not trust, and that some version has."""
        held = {name for part in self._segments.parts(self.layout.type, self._horizon.position) for name in part.names}
        untrusted = (weakness for weakness in GATES if weakness not in self._horizon.trust)
        return {weakness: pl.col(GATES[weakness]) for weakness in untrusted if GATES[weakness] in held}

    def may_have(self, weakness: str) -> bool:
        """False if no version has this weakness, which is known without reading a column."""
        parts = self._segments.parts(self.layout.type, self._horizon.position)
        return any(GATES[weakness] in part.names for part in parts)

    @property
    def _admission(self) -> pl.Expr:
        return pl.max_horizontal("_earliest", *self._gates.values())

    def _ordered(self, where: Conditions) -> Ordered:
        """Kept between queries. A condition on the key holds for all of a fact or none, so it applies first."""
        position, kept = self._horizon.position, self._segments.derived
        on_key = with_held_spellings(self._segments.index, self.layout.on_key(where))
        name = (self.layout.type, repr(sorted(on_key.items())))
        parts = self._segments.parts(self.layout.type, position)
        ordered: Ordered | None = kept.pop(name, None)
        if ordered is None or ordered.source != (position, parts):
            voids = self._segments.index.database.query("SELECT position FROM voids WHERE voided_by <= ?", (position,))
            ordered = Ordered(parts, self._schema, position, [voided for (voided,) in voids], on_key)
        kept[name] = ordered
        for oldest in list(kept)[:-_MOST_KEPT]:
            kept.pop(oldest, None)
        return ordered

    def vectors(self, positions: pl.Series, size: int) -> Iterator[pl.Series]:
        """The `_values` at these ascending positions, `size` at a time wherever the segments happen to end."""
        parts, dtype = self._segments.parts(self.layout.type, self._horizon.position), self._schema["_values"]
        held = pl.Series("_values", dtype=dtype)
        for more in at_positions(parts, positions, "_values", dtype):
            held = pl.concat([held, more])
            while len(held) >= size:
                yield held.head(size)
                held = held.slice(size)
        if len(held):
            yield held

    def current(self, columns: Sequence[str] | None = None, where: Conditions | None = None) -> pl.DataFrame:
        """The current version of each fact that is not withdrawn, facts in order of arrival."""
        admitted = self._admission <= self._horizon.as_of
        return self._select(last_of_each_fact(admitted) & STANDS, columns, where)

    def withdrawn(self, columns: Sequence[str], where: Conditions | None = None) -> pl.DataFrame:
        """The retraction of each fact that is withdrawn."""
        return self._select(last_of_each_fact(self._admission <= self._horizon.as_of) & ~STANDS, columns, where)

    def history(self, columns: Sequence[str] | None = None, where: Conditions | None = None) -> pl.DataFrame:
        """Every admitted version, retractions included, each fact's together and in order."""
        return self._select(self._admission <= self._horizon.as_of, columns, where)

    def arrivals(self, columns: Sequence[str], where: Conditions | None = None) -> pl.DataFrame:
        """`history` in order of arrival, which spares the sort."""
        return self._select(self._admission <= self._horizon.as_of, columns, where, in_order=False)

    def validity(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """`history`, with the decision times at which each version is current: ADMITTED <= time < UNTIL.

        A retraction, or a version that was never current, has an empty interval.
        """
        from ledger.asof.validity import valid_until

        frame = self.history([*(self.columns if columns is None else columns), "_fact", "_withdraws", ADMITTED])
        until = pl.Series(valid_until(frame["_fact"], frame[ADMITTED])).replace(END_OF_TIME, None)
        is_empty = ~STANDS | (until < frame[ADMITTED])
        return frame.with_columns(pl.when(is_empty).then(ADMITTED).otherwise(until).alias(UNTIL))

    def notes(self, where: Conditions | None = None) -> list[str]:
        """What an answer must say unasked: that weak clocks held versions back."""
        as_of = self._horizon.as_of
        if as_of == END_OF_TIME or not self._gates:
            return []
        held = self._select((pl.col("_earliest") <= as_of) & (self._admission > as_of), list(GATES.values()), where)
        needed = [weakness for weakness in self._gates if (held[GATES[weakness]] > as_of).any()]
        return [weak_clock_note(held.height, needed, self._horizon.trust)] if needed else []

    def _select(
        self, chosen: pl.Expr, columns: Sequence[str] | None, where: Conditions | None, *, in_order: bool = True
    ) -> pl.DataFrame:
        columns = list(dict.fromkeys(self.columns if columns is None else columns))
        where = where or {}
        if self.layout.shapes:
            check_fields(where, self.layout.columns, self.layout.type)
        gates = (gate.is_not_null() for gate in self._gates.values())
        computed = {ADMITTED: self._admission, WEAK: pl.any_horizontal(pl.col("_fact").is_null(), *gates)}
        clocks = ["_fact", *chosen.meta.root_names(), *self._admission.meta.root_names()]
        others = {name: wanted for name, wanted in where.items() if name not in self.layout.on_key(where)}
        load = self._ordered(where).in_order if in_order else self._ordered(where).as_arrived
        frame = load([*clocks, *others, *(name for name in columns if name not in computed)])
        keep = frame.select(pl.all_horizontal(chosen, *meeting(others, frame.schema))).to_series()
        frame = frame.select(computed[name].alias(name) if name in computed else name for name in columns)
        return frame if keep.all() else narrowed(frame, keep)

    def frame_of(self, found: Sequence[tuple[Event[Record], Version]]) -> pl.DataFrame:
        """The public frame of versions that were found row by row."""
        part = Part(frame_of_versions(self.layout.record_class, found))
        return self.public(Part.read([part], {name: self._schema.get(name, pl.String) for name in self.columns})[0])

    @staticmethod
    def public(frame: pl.DataFrame) -> pl.DataFrame:
        """`frame` with its vectors as users get them."""
        if "_ids" not in frame.columns:
            return frame
        decoded = frame.with_columns(pl.col("_ids").str.json_decode(pl.List(pl.String)))
        return decoded.rename({"_ids": "output_type_ids", "_values": "output_values"})
