"""Some facts' versions as columns, each fact's together and in order. A column is loaded when first asked for."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any

import polars as pl

from ledger.asof.codes import codes_of, columns_coded_by
from ledger.asof.comparisons import Comparisons, numbers_among
from ledger.asof.where import Conditions
from ledger.bulk import batched
from ledger.projections import Part

_ORDER = ("_fact", "_issued", "_available")
# Of more versions than this, a second copy would decide how much memory a command takes.
_MANY = 250_000
_PARTS_AT_ONCE = 2


class Ordered:
    """The versions that one position knows, of the facts whose keys meet some conditions."""

    def __init__(
        self, parts: list[Part], schema: dict[str, Any], position: int, voided: list[int], on_key: Conditions
    ) -> None:
        self.source, self._schema = (position, parts), schema
        # Which of each part's rows count, or None for all. A part with none, as from another season, is left out.
        self._rows: dict[Part, pl.Series | None] = dict.fromkeys(parts)
        for name, test in zip(on_key, meeting(on_key, pl.Schema(self._dtypes(on_key))), strict=True):
            self._narrow(list(self._rows), name, test)
        voided.sort()
        in_doubt = [
            part
            for part in self._rows
            if part.span[-1] > position or bisect_left(voided, part.span.start) < bisect_left(voided, part.span.stop)
        ]
        self._narrow(in_doubt, "position", (pl.col("position") <= position) & ~pl.col("position").is_in(voided))
        self._kept: dict[str, pl.Series] = {}
        self._asked: set[str] = set()

    def _narrow(self, parts: list[Part], name: str, test: pl.Expr) -> None:
        frames, start = Part.read(parts, self._dtypes([name])), 0
        passing = pl.concat(frames).select(test).to_series() if frames else pl.Series()
        for part, frame in zip(parts, frames, strict=True):
            passes, before = passing.slice(start, frame.height), self._rows[part]
            passes, start = passes if before is None else passes & before, start + frame.height
            if not passes.any():
                del self._rows[part]
            elif not passes.all():
                self._rows[part] = passes

    def _dtypes(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self._schema.get(name, pl.String) for name in names}

    def as_arrived(self, names: Iterable[str]) -> pl.DataFrame:
        schema = self._dtypes(names)
        frames = zip(Part.read(list(self._rows), schema), self._rows.values(), strict=True)
        counted = (frame if rows is None else frame.filter(rows) for frame, rows in frames)
        return pl.concat([pl.DataFrame(schema=schema), *counted])

    @cached_property
    def _order(self) -> pl.Series:
        """Only the facts that have several versions are sorted by their clocks, which takes far more memory."""
        rows = self.as_arrived(_ORDER).rechunk()
        order = rows["_fact"].arg_sort()
        facts = rows["_fact"].gather(order)
        places = (facts.eq_missing(facts.shift(1)) | facts.eq_missing(facts.shift(-1))).arg_true()
        revised = order.gather(places)
        return order.scatter(places, rows[revised].with_columns(index=revised).sort(*_ORDER, "index")["index"])

    def in_order(self, names: Iterable[str]) -> pl.DataFrame:
        """Of many versions, a column is loaded by itself, and kept only once it is asked for again."""
        names, are_many = list(dict.fromkeys(names)), len(self._order) > _MANY
        codes = {name: columns_coded_by(name) for name in names if name not in self._kept and columns_coded_by(name)}
        found = self._kept.copy()
        missing = [name for name in dict.fromkeys(chain(names, *codes.values())) if name not in {*found, *codes}]
        for together in [[name] for name in missing] if are_many else filter(None, [missing]):
            found |= self.as_arrived(together).rechunk()[self._order].to_dict()
        for name, sources in codes.items():
            found[name] = codes_of(pl.DataFrame([found[source] for source in sources])).alias(name)
        self._kept |= {name: column for name, column in found.items() if name in self._asked or not are_many}
        self._asked.update(found)
        return pl.DataFrame([found[name] for name in names])


def at_positions(parts: list[Part], positions: pl.Series, name: str, dtype: Any) -> Iterator[pl.Series]:
    """One column of the versions at these ascending positions, part by part, so that few are held decoded."""
    starts = positions.search_sorted(pl.Series([part.span.start for part in parts], dtype=pl.Int64))
    ends = pairwise([*starts, len(positions)])
    holders = {part: positions[start:stop] for part, (start, stop) in zip(parts, ends, strict=True) if start < stop}
    for some in batched(holders, _PARTS_AT_ONCE):
        for part, frame in zip(some, Part.read(some, {"position": pl.Int64, name: dtype}), strict=True):
            yield frame[name].gather(frame["position"].search_sorted(holders[part]))


def meeting(conditions: Conditions, schema: pl.Schema) -> list[pl.Expr]:
    """`where.matches`, for columns."""
    tests = []
    for name, wanted in conditions.items():
        column = pl.col(name)
        if isinstance(wanted, Comparisons):
            tests.append(column.map_batches(partial(_passing, wanted), pl.Boolean))
            continue
        if schema[name].is_numeric():
            test = column.cast(pl.Float64).is_in(pl.Series(numbers_among(wanted), dtype=pl.Float64).implode())
        elif len(wanted) == 1:
            test = column.cast(pl.String) == wanted[0]
        else:
            test = column.cast(pl.String).is_in(pl.Series(wanted, dtype=pl.String).implode())
        tests.append(test.fill_null("" in wanted))
    return tests


def _passing(wanted: Comparisons, column: pl.Series) -> pl.Series:
    """A column has few distinct values, so each is put to the same rule as a row's."""
    distinct = column.drop_nulls().unique()
    passes = pl.Series([value in wanted for value in distinct], dtype=pl.Boolean)
    return column.is_in(distinct.filter(passes).implode()).fill_null(None in wanted)
