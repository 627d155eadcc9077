"""The output of BigScience's fork, which runs each task under several of promptsource's templates."""

from collections.abc import Iterator
from pathlib import Path

from ledger import Refused

from ..result_runs import Part, shaped
from .config_values import picked

_CONFIG = ("prompt_name", "prompt_jinja", "dataset_path", "dataset_name")
_NOT_METRICS = (
    *(*_CONFIG, "task_name", "fixed_answer_choice_list", "subset", "prompt_id", "prompt_original_task", "comment"),
)


def fullest_copy(path: Path) -> Path:
    """The fork writes each run twice, and leaves the prompts out of the `slim` file."""
    full = path.with_name("agg" + path.name.removeprefix("slim"))
    return full if path.name.startswith("slim") and full.is_file() else path


def by_prompt(log: Part) -> Iterator[Part]:
    """The file as logs of the usual form: one for each prompt name, since a log has one entry for each task."""
    if isinstance(log.get("results"), list):
        rows = shaped(log["results"], list[Part])
    elif "results" not in log and "table_results" in log:
        rows = shaped(log["table_results"], dict[str, Part]).values()
    else:
        yield log
        return
    if not rows:
        raise Refused("the file holds no result")
    # Some early files have a list in the place of their configuration.
    config = log["config"] if isinstance(log.get("config"), dict) else {"model_args": log.get("model_args")}
    logs: dict[str | None, Part] = {}
    for row in rows:
        task, prompt = row["task_name"], row.get("prompt_name")
        own = logs.setdefault(prompt, {"config": config, "results": {}, "configs": {}, "versions": {}})
        own["results"].setdefault(task, {}).update({name: row[name] for name in row if name not in _NOT_METRICS})
        own["configs"][task] = picked(row, _CONFIG) | {"test_split": row.get("subset")}
        own["versions"][task] = (log.get("versions") or {}).get(f"{task}+{prompt}")
    yield from logs.values()
