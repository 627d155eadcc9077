"""From rows of item scores to a report for each cell."""

from pathlib import Path
from typing import Any

import polars as pl

from ledger import Refused
from ledger.kit import (
    ITEM_COLUMNS,
    TRUTH,
    ImportJob,
    Items,
    ItemText,
    Reported,
    Table,
    content_hash,
    digest_of,
    first_column,
    label_text,
    listing,
    located,
    read_bytes,
    read_table,
    sums_the_rest,
    total_words,
    twin_notes,
)

from ..result_options import SHOT_NAMES
from ..result_runs import import_run
from ..result_tables import TableRunOptions
from . import COMPLETION_COLUMNS, METRIC_COLUMNS, PROMPT_COLUMNS, SCORE_COLUMNS

_CELL = ("model", "task", "metric", "filter", "revision", "shots", "setup", "protocol", "unit", "run")
TEXT_COLUMNS = {
    **{name: (name,) for name in (*_CELL, "subtask", "epoch", "gold", "answer") if name != "shots"},
    "model": ("model", "model_id", "model_name"),
    "task": ("task", "benchmark", "task_name"),
    "item": ITEM_COLUMNS,
    "cluster": ("cluster", "cluster_id"),
    "hash": ("hash", "content_hash", "doc_hash", "item_hash"),
    "text": ("text", "question"),
    "predicted": ("predicted", "prediction"),
}
_PLACES = ("item", "subtask", "cluster")
_COUNTS = {"shots": SHOT_NAMES, "options": ("options",)}


def read(job: ImportJob, path: Path, options: TableRunOptions) -> None:
    content = read_bytes(path)
    table = read_table(content, ("model", "task", *ITEM_COLUMNS, *SCORE_COLUMNS, *METRIC_COLUMNS), options.reading)
    notes: list[str] = []
    frame, used = _frame(table, options, notes)
    shared = {"run": f"table-{digest_of(content)[:12]}", "higher_is_better": False if options.lower_is_better else None}
    cell = [name for name in _CELL if name in frame.columns]
    reports = []
    for values, rows in frame.partition_by(cell, as_dict=True).items():
        fields = shared | {name: value for name, value in zip(cell, values, strict=True) if value is not None}
        with located(f"{fields['model']} on {fields['task']}"):
            reports.append(_report(fields, rows))
    import_run(job, "item-scores", {path: content}, reports, options)
    for name in ("metric", "item"):
        notes += twin_notes(name, frame[name].unique())
    for note in notes:
        job.note(f"{path.name}: {note}")
    used |= {first_column(table, names) for names in (PROMPT_COLUMNS, COMPLETION_COLUMNS)}
    if unused := [column for column in table.columns if column not in used]:
        job.note(f"{path.name}: these columns were not read: {listing(unused)}")


def _frame(table: Table, options: TableRunOptions, notes: list[str]) -> tuple[pl.DataFrame, set[str | None]]:
    """A row for each item and metric, and the table's columns that gave them."""
    found = {name: first_column(table, spellings) for name, spellings in (TEXT_COLUMNS | _COUNTS).items()}
    model_column = options.model and table.find(options.model)
    found["model"] = model_column or found["model"]
    model = options.model_name or (None if model_column else options.model)
    frame = pl.DataFrame([table.rows, *(_column(table, column, name) for name, column in found.items() if column)])
    frame = frame.with_columns(pl.lit(v).alias(name) for name, v in (("task", options.task), ("model", model)) if v)
    scores = _score_columns(table, options.metric, found["metric"])
    remedies = {"model": " or --model-name", "task": " or --task", "item": ""}
    missing = [f"`{name}`{other}" for name, other in remedies.items() if name not in frame] + ["`score`"] * (not scores)
    if missing:
        raise Refused(f"item scores need a column {', '.join(missing)}. The columns are {', '.join(table.columns)}")
    if frame.is_empty():
        raise Refused("the table has no rows")
    frame = pl.concat(
        frame.with_columns(score=_scores(table, column), metric=pl.lit(metric) if metric else pl.col("metric"))
        for metric, column in scores.items()
    )
    frame = _without_totals(frame, notes)
    if len(scores) > 1:
        # Tasks that share a table each fill only their own metrics' columns.
        filled = pl.col("score").is_not_null().any()
        frame = frame.filter(filled.over("task", "metric") | ~filled.over("task"))
    for name in (name for name in _COUNTS if name in frame):
        no_count = (pl.col(name) % 1 != 0) | (pl.col(name) < (name == "options"))
        _refuse(frame.filter(no_count), f"`{name}` is not a count")
        frame = frame.cast({name: pl.Int64})
    for name in (*remedies, "metric"):
        _refuse(frame.filter(pl.col(name).is_null()), f"the column `{name}` is empty")
    return frame, {*found.values(), *scores.values()}


def _column(table: Table, column: str, name: str) -> pl.Series:
    if name in _COUNTS:
        return table.numbers(column).alias(name)
    return (table.names(column) if name in (*_CELL, *_PLACES) else table.text(column, dates=False)).alias(name)


def _without_totals(frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """A word such as `mean` can be an item among words, so there it must also come last or be what it says."""
    item, cell = pl.col("item"), [name for name in (*_CELL, "subtask") if name in frame]
    says = {name: pl.col(name).is_in(total_words(frame[name])) for name in ("model", "task", *_PLACES) if name in frame}
    is_word, says_any = says["item"].fill_null(False), pl.any_horizontal(says.values()).fill_null(False)
    last_item = pl.col("row").filter(~is_word).max().over(cell)
    among_ids = (item.str.contains(r"\d") | is_word).all().over(cell)
    is_total = is_word & (among_ids | (pl.col("row") > last_item) | sums_the_rest(is_word, "item", "score", cell))
    if "subtask" in frame:
        is_total |= is_word & says["subtask"]
    # A last line may say Total in its first column, and leave the others empty or add up their numbers.
    is_footer = (pl.col("row") == pl.col("row").max()) & ~item.is_in(item.filter(~says_any).implode())
    # A task can be called `sum`, but then it has other rows.
    is_footer &= pl.any_horizontal(word & pl.col(name).is_unique() for name, word in says.items())
    is_total |= says_any & (
        pl.any_horizontal(pl.col("model", "task", "item").is_null()) | (is_footer & ~says_any.all())
    )
    totals = frame.select(is_total.fill_null(False)).to_series()
    if totals.all():
        raise Refused("the table has only totals, and no items")
    if totals.any():
        rows = frame["row"].filter(totals).unique().sort().to_list()
        notes.append(f"left out, as a total and not an item: row{'s' * (len(rows) > 1)} {listing(rows)}")
    return frame.filter(~totals)


def _score_columns(table: Table, asked: str | None, metric_column: str | None) -> dict[str | None, str]:
    """By metric, which is None where each row names its own."""
    plain = first_column(table, SCORE_COLUMNS)
    named: dict[str | None, str] = {name: column for name in METRIC_COLUMNS if (column := table.find(name))}
    if not asked and not metric_column:
        return named | {"score": plain} if plain else named
    only = first_column(table, METRIC_COLUMNS) if len(named) == 1 else None
    chosen = (asked and table.find(asked)) or plain or only
    return {asked: chosen} if chosen else {}


def _scores(table: Table, column: str) -> pl.Series:
    """Numbers, or a column of true and false."""
    words = table.labels(column, dates=False).str.to_lowercase()
    if set(words.unique()) <= {*TRUTH, None}:
        return words.replace_strict({word: float(truth) for word, truth in TRUTH.items()}, return_dtype=pl.Float64)
    return table.numbers(column)


def _refuse(rows: pl.DataFrame, cause: str) -> None:
    if not rows.is_empty():
        raise Refused(f"row {rows['row'][0]}: {cause}")


def _report(fields: dict[str, Any], rows: pl.DataFrame) -> Reported:
    rows = rows.select(column for column in rows if column.name == "score" or column.null_count() < len(rows))
    for name in {"subtask", "cluster", "options"}.intersection(rows.columns):
        _refuse(rows.filter(pl.col(name).is_null()), f"the column `{name}` is empty here, and filled for other items")
    item = [name for name in ("subtask", "item") if name in rows]
    repeated = rows.filter(~pl.struct(*item, *(["epoch"] if "epoch" in rows else [])).is_first_distinct())
    _refuse(repeated, "this item is listed twice. To average repeats, number them in a column `epoch`")
    fields["n_selected"] = rows.n_unique(item)
    rows = rows.drop_nulls("score")
    if rows.is_empty():
        return Reported(fields | {"state": "failed", "cause": "no item has a score"})
    if "epoch" in rows:
        rows = rows.group_by(item).agg(pl.col("score").sort().mean(), pl.exclude("score", "predicted", *item).first())
    columns = rows.select(name for name in rows.columns if name not in _CELL).to_dict(as_series=False)
    gold, predicted = ([label_text(label) for label in columns.get(name, ())] or None for name in ("gold", "predicted"))
    hashes = columns.get("hash") or [text and content_hash(text) for text in columns.get("text", ())]
    items = Items(
        columns["item"],
        columns["score"],
        hashes=hashes or None,
        gold=gold,
        predicted=predicted,
        options=columns.get("options"),
        clusters=columns.get("cluster"),
        subtasks=columns.get("subtask"),
    )
    answers = columns.get("answer") or [None] * len(items)
    texts = {
        "/".join(filter(None, key)): ItemText.of([text], None, answer)
        for key, text, answer in zip(items.keys(), columns.get("text", ()), answers, strict=False)
        if text
    }
    return Reported(fields, items, texts=texts)
