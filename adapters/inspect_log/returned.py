"""An `EvalLog` in memory, as the JSON log that holds the same. Inspect itself is never imported."""

from typing import Any


def as_file(log: Any) -> tuple[str, bytes] | None:
    if not any(kind.__name__ == "EvalLog" for kind in type(log).__mro__):
        return None
    # As in Inspect's own files, what JSON cannot hold becomes null.
    text = log.model_dump_json(exclude_none=True, fallback=lambda _: None)
    return f"{log.eval.task_id or 'log'}.json", text.encode()
