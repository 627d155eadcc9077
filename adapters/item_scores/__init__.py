"""A plain table with a row for each item that a model was scored on."""

from pathlib import Path

from ledger.kit import ITEM_COLUMNS, Adapter, lazy

from ..result_tables import TableRunOptions, has_header

SCORE_COLUMNS = ("score", "correct", "is_correct", "value")
# A column with one of these names is a metric of its own.
METRIC_COLUMNS = ("acc", "acc_norm", "accuracy", "exact_match", "em", "f1")
# These are read from the kept file when items are listed.
PROMPT_COLUMNS = ("prompt", "input")
COMPLETION_COLUMNS = ("completion", "response", "output", "generation", "model_answer")


def _is_header(names: set[str]) -> bool:
    # Any table might have an `id` and a `value`, and logs have their own importers.
    scored = names.intersection((*SCORE_COLUMNS[:-1], *METRIC_COLUMNS)) or {"model", "task", "value"} <= names
    plain_id = {"model", "id"} <= names and names.intersection(SCORE_COLUMNS[:-1])
    itemised = names.intersection(ITEM_COLUMNS[:-1]) or plain_id
    return bool(scored and itemised) and names.isdisjoint(("type", "filtered_resps", "evaluation", "eval", "drop"))


def recognise(path: Path) -> bool:
    return has_header(path, (*ITEM_COLUMNS, *SCORE_COLUMNS, *METRIC_COLUMNS), _is_header)


ADAPTER = Adapter(
    summary="Per-item scores in any table, with the columns model, task, item and score.",
    recognise=recognise,
    read=lazy(__name__, ".reader:read"),
    reads_runs=True,
    transcripts=lazy(__name__, ".transcripts:transcripts"),
    import_options=TableRunOptions,
)
