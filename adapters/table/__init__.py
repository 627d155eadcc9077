"""Any table of outcomes or predictions, read as the user says."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from ledger.kit import Adapter, Basis, Origin, TableOptions, lazy

_EXTENSIONS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".arrow", ".jsonl", ".ndjson")


class Options(TableOptions, kw_only=True, frozen=True):
    type: Annotated[Literal["outcome", "prediction"] | None, Meta(description="What each row is.")] = None
    task: Annotated[str | None, Meta(description="The task's name.")] = None
    task_column: Annotated[str | None, Meta(description="The column that names each row's task, instead.")] = None
    case: Annotated[
        list[str] | str, Meta(description="What names the target: COLUMN, FIELD=COLUMN or FIELD:=VALUE.")
    ] = ""
    dims: Annotated[list[str] | str, Meta(description="What else tells predictions apart, written as for --case.")] = ""
    value: Annotated[str | None, Meta(description="The column of numbers. With --wide, several: A,B or GDP_*.")] = None
    label: Annotated[str | None, Meta(description="The column of labels, instead.")] = None
    wide: Annotated[
        str | None,
        Meta(description="For a column for each vintage or category: a name for the headers, to use as a column's."),
    ] = None
    model: Annotated[str | None, Meta(description="The column that names the model.")] = None
    model_name: Annotated[str | None, Meta(description="The model of every row, instead.")] = None
    output_type: Annotated[str | None, Meta(description="point, probability, quantile, pmf, …, or its column.")] = None
    output_id: Annotated[str | None, Meta(description="The column of levels, categories or sample ids.")] = None
    available_at: Annotated[
        str | None,
        Meta(description="When rows could be known: a column, a time, or `filename` or `folder` for its date."),
    ] = None
    issued_at: Annotated[str | None, Meta(description="The rows' vintage, given as for --available-at.")] = None
    basis: Annotated[Basis | None, Meta(description="What --available-at rests on.")] = None
    origin: Annotated[Origin | None, Meta(description="How the rows reached you.")] = None
    provider: Annotated[str | None, Meta(description="Who supplied the records.")] = None
    snapshot: Annotated[bool, Meta(description="Each vintage is whole: a row that it lacks is withdrawn.")] = False
    series: Annotated[str | None, Meta(description="Keeps apart snapshots that each cover part of one task.")] = None
    zone: str | None = None


def recognise(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in _EXTENSIONS


ADAPTER = Adapter(
    summary="Outcomes or predictions in CSV, TSV, Excel, Parquet or JSON Lines.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    arrange=lazy(__name__, ".order:oldest_first"),
    import_options=Options,
    fallback=True,
)
