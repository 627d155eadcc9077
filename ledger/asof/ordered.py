"""Some facts' versions as columns, each fact's together and in order. A column is loaded when first asked for."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import polars as pl

from ledger.asof.codes import codes_of, columns_coded_by
from ledger.asof.comparisons import Comparisons, numbers_among
from ledger.asof.where import Conditions
from ledger.projections import Part

if TYPE_CHECKING:
    from ledger.stats import Floats

_ORDER = ("_fact", "_issued", "_available", "position")


class Ordered:
    """The versions that one position knows, of the facts whose keys meet some conditions."""

    def __init__(
        self, parts: list[Part], schema: dict[str, Any], position: int, voided: list[int], on_key: Conditions
    ) -> None:
        self.source, self._schema = (position, parts), schema
        if not on_key:
            Part.decode(parts, ["position"])
        known = (pl.col("position") <= position) & ~pl.col("position").is_in(voided)
        tests = [*zip(on_key, meeting(on_key, pl.Schema(self._dtypes(on_key))), strict=True), ("position", known)]
        # A part with no such fact, such as one from another season, is never decoded further.
        kept = [(part, keep) for part in parts if (keep := self._passing(part, tests)) is not None]
        self._parts = [part for part, _ in kept]
        self._keep = pl.concat([pl.Series(dtype=pl.Boolean), *(keep for _, keep in kept)], rechunk=True)
        self._columns: dict[str, pl.Series] = {}

    def _passing(self, part: Part, tests: list[tuple[str, pl.Expr]]) -> pl.Series | None:
        """Which rows pass every test, or None. The test that rules a part out goes first for the next."""
        keep = None
        for at, (name, test) in enumerate(tests):
            passes = part.columns(self._dtypes([name])).select(test).to_series()
            keep = passes if keep is None else keep & passes
            if not keep.any():
                tests.insert(0, tests.pop(at))
                return None
        return keep

    @cached_property
    def _order(self) -> pl.Series | None:
        """None where no fact has a second version, and the order of arrival is already right."""
        rows = self.as_arrived(_ORDER).rechunk()
        return None if (rows["_fact"].diff() > 0).all() else rows.select(pl.arg_sort_by(_ORDER)).to_series()

    def _in_order(self, arrived: pl.DataFrame) -> pl.DataFrame:
        return arrived.rechunk() if self._order is None else arrived.rechunk()[self._order]

    def as_arrived(self, names: Iterable[str]) -> pl.DataFrame:
        return self._stacked(names).filter(self._keep)

    def _dtypes(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self._schema.get(name, pl.String) for name in names}

    def _stacked(self, names: Iterable[str]) -> pl.DataFrame:
        schema = self._dtypes(names)
        Part.decode(self._parts, schema)
        return pl.concat([pl.DataFrame(schema=schema), *(part.columns(schema) for part in self._parts)])

    @cached_property
    def vectors(self) -> tuple["Floats", pl.DataFrame]:
        numbers, places = flattened(self._stacked(["_values"]).to_series())
        return numbers, self._in_order(places.filter(self._keep))

    def columns(self, names: Iterable[str]) -> pl.DataFrame:
        names = list(dict.fromkeys(names))
        if "_start" in names:
            self._columns |= self.vectors[1].to_dict()
        for name in names:
            if (sources := columns_coded_by(name)) and name not in self._columns:
                self._columns[name] = codes_of(self.columns(sources)).alias(name)
        if missing := [name for name in names if name not in self._columns]:
            self._columns |= self._in_order(self.as_arrived(missing)).to_dict()
        return pl.DataFrame([self._columns[name] for name in names])


def flattened(lists: pl.Series) -> tuple["Floats", pl.DataFrame]:
    """Lists of numbers as one array, and each list's `_start` and `_length` in it, which are far cheaper to move."""
    lengths = lists.list.len().fill_null(0).cast(pl.Int64)
    numbers = lists.explode(empty_as_null=False, keep_nulls=False).to_numpy()
    return numbers, pl.DataFrame({"_start": lengths.cum_sum() - lengths, "_length": lengths})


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
