"""Records from long tables, in which a prediction has a row for each quantile, category or sample."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise, repeat
from typing import Any

import polars as pl

from ledger import Record, Refused
from ledger.kit import PAYLOAD_FIELD, Fields, digest_of, listing, parse_record, suggestion

TYPE, ID, VALUE, ROW = "\0type", "\0id", "\0value", "\0row"
_TABULAR_TYPES = [output_type for output_type in PAYLOAD_FIELD if output_type != "interval"]
_SINGLE = [output_type for output_type, field in PAYLOAD_FIELD.items() if field in ("value", "label")]


def refuse_rows(bad: pl.DataFrame, cause: str) -> None:
    if bad.height:
        raise Refused(f"row{'s' * (bad.height > 1)} {listing(bad[ROW].to_list())}: {cause}")


def without_repeats(frame: pl.DataFrame, keys: Sequence[str], values: Sequence[str] = (VALUE,)) -> pl.DataFrame:
    """Rows that only repeat another are dropped. Rows that contradict each other are refused, by number."""
    if not frame.select(keys).is_duplicated().any():
        return frame
    distinct = frame.unique([*keys, *values], keep="first", maintain_order=True)
    clashes = distinct.filter(pl.struct(keys).is_duplicated()).partition_by(keys)
    if clashes:
        raise _contradiction(
            [(clash[ROW].to_list(), clash.select(keys).row(0), clash.select(values).rows()) for clash in clashes]
        )
    return distinct


def _contradiction(clashes: Sequence[tuple[Sequence[int], Sequence[Any], Sequence[Sequence[Any]]]]) -> Refused:
    """Each clash has its rows' numbers, their shared key, and each row's values."""
    lines = [
        f"rows {' and '.join(map(str, rows))} ({', '.join(str(cell) for cell in key if cell is not None)}): "
        + " and ".join("/".join(map(_shown, cells)) for cells in values)
        for rows, key, values in clashes
    ]
    return Refused("these rows give different values for the same thing:\n  " + listing(lines, 25, "\n  "))


def _shown(cell: object) -> str:
    return "missing" if cell is None else str(plain(cell))


def plain(value: Any) -> Any:
    """A whole float as an integer, which is how the file had it, and shorter."""
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value


def number_in(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def predictions(frame: pl.DataFrame, keys: Sequence[str]) -> Iterator[tuple[tuple[Any, ...], Fields]]:
    """For each prediction in a frame of `keys`, TYPE, ID, VALUE and ROW: the keys' values, and its other fields."""
    grouped = _with_plain_types(frame).group_by(*keys, TYPE, maintain_order=True).agg(ID, VALUE, ROW)
    types, rows = grouped[TYPE].to_list(), grouped[ROW].list.first().to_list()
    key_values = zip(*(grouped[name].to_list() for name in keys), strict=True)
    groups = zip(key_values, types, rows, _id_lists(grouped), _value_lists(grouped[VALUE]), strict=True)
    may_lack_values = frame[VALUE].has_nulls()
    for at, (key, output_type, row, names, values) in enumerate(groups):
        fields: Fields = {"type": "prediction", "output_type": output_type, "row": row}
        complete = not (may_lack_values and None in values)
        payload = dict(zip(names, values, strict=True))
        if len(payload) < len(names) or not complete or (None in payload and output_type not in _SINGLE):
            _check_irregular(key, output_type, names, values, grouped[ROW][at].to_list())
        if complete or any(value is not None for value in values):
            fields[PAYLOAD_FIELD[output_type]] = payload[None] if output_type in _SINGLE else payload
        else:
            fields |= {"state": "failed", "cause": "no value was given"}
        yield key, fields


def _id_lists(grouped: pl.DataFrame) -> Iterator[tuple[str | None, ...]]:
    """Most predictions have the ids of the one before, which then need not become Python's strings again."""
    runs = grouped.select(TYPE, ID).to_struct().rle().struct.unnest().unnest("value")
    for length, output_type, ids in zip(runs["len"].to_list(), runs[TYPE].to_list(), _sliced(runs[ID]), strict=True):
        names = (None,) * len(ids) if output_type in _SINGLE else _spelled(tuple(ids), output_type == "quantile")
        yield from repeat(names, length)


def _value_lists(lists: pl.Series) -> Iterator[list[Any]]:
    """A list of whole numbers comes as integers, which is how the file had them, and shorter."""
    if lists.dtype != pl.List(pl.Float64):
        return _sliced(lists)
    is_whole = (pl.element() == pl.element().floor()) & (pl.element().abs() < 2**53)
    whole = lists.list.eval(is_whole.fill_null(False)).list.all()
    kinds = _sliced(lists.filter(~whole)), _sliced(lists.filter(whole).cast(pl.List(pl.Int64)))
    return (next(kinds[kind]) for kind in whole.to_list())


def _sliced(lists: pl.Series) -> Iterator[list[Any]]:
    """Several times faster than polars converts each list."""
    items, ends = lists.explode(empty_as_null=False).to_list(), accumulate(lists.list.len().to_list(), initial=0)
    return (items[start:end] for start, end in pairwise(ends))


def _with_plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    given = frame[TYPE].unique().sort().to_list()
    for output_type in given:
        if (output_type or "").lower() not in _TABULAR_TYPES:
            cause = f"{output_type!r} is not an output type. {suggestion(output_type or '', _TABULAR_TYPES)}"
            refuse_rows(frame.filter(pl.col(TYPE).eq_missing(output_type)), cause)
    return frame if all(map(str.islower, given)) else frame.with_columns(pl.col(TYPE).str.to_lowercase())


@lru_cache(maxsize=256)
def _spelled(ids: tuple[str | None, ...], are_levels: bool) -> tuple[str | None, ...]:
    """0.5, 0.50 and 0,5 are one level."""
    numbers = (number_in(text.replace(",", ".")) if text and are_levels else None for text in ids)
    return tuple(text if number is None else f"{number:.12g}" for text, number in zip(ids, numbers, strict=True))


def _check_irregular(
    key: Sequence[Any], output_type: str, ids: Sequence[str | None], values: list[Any], rows: list[int]
) -> None:
    """One prediction's rows, some of which repeat an id or lack something."""
    first: dict[str | None, tuple[Any, int]] = {}
    may_lack = output_type == "members" or values.count(None) == len(values)
    for name, value, row in zip(ids, values, rows, strict=True):
        if name is None and output_type not in _SINGLE:
            raise Refused(f"row {row}: this output type needs an id: a level, category or index")
        if first.setdefault(name, (value, row))[0] != value:
            raise _contradiction([([first[name][1], row], (*key, output_type, name), [(first[name][0],), (value,)])])
        if value is None and not may_lack:
            raise Refused(f"row {row}: the value is missing, though the rest of its prediction is there")


def parsed(records: Iterable[Fields]) -> Iterator[Record]:
    for fields in records:
        try:
            yield parse_record(fields)
        except Refused as error:
            raise error.at(f"row {fields['row']}") from None


def digest_of_rows(frame: pl.DataFrame) -> str:
    """A digest of what the rows say, whatever their order, their columns' order or their file's format."""
    columns = sorted(frame.columns)
    return digest_of(frame.select(columns).sort(columns).write_csv().encode())
