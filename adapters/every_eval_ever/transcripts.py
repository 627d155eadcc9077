"""Prompts and answers, from a kept file of instances."""

from collections.abc import Collection

from ledger.kit import Attempt, ItemKey, KeptFiles, Result, Transcript, grouped, strings_in

from ..result_runs import Part, id_text, json_object
from ..result_transcripts import json_rows, lettered, message_text
from .reader import rows_of_result


def transcripts(files: KeptFiles, result: Result, keys: Collection[ItemKey]) -> dict[ItemKey, Transcript]:
    log = files.parsed(files.source, json_object)
    stated = str((log.get("detailed_evaluation_results") or {}).get("file_path")).rpartition("/")[2]
    # The import may have found it under another name, by its checksum.
    instances = files.beside(lambda _: True) or files.beside(lambda name: name == stated)
    if instances is None:
        return {}
    rows = rows_of_result(log, files.parsed(instances, _rows), result)
    by_id = grouped(rows, lambda row: id_text(row["sample_id"]))
    return {key: _transcript(by_id[key[1]]) for key in keys if key[1] in by_id}


def _rows(content: bytes) -> list[Part]:
    return list(json_rows(content))


def _transcript(epochs: list[Part]) -> Transcript:
    given = epochs[0].get("input") or {}
    question, references = "\n".join(strings_in(given.get("raw"))) or None, list(strings_in(given.get("reference")))
    gold = references[0] if len(references) == 1 else references or None
    attempts = list(map(_attempt, epochs))
    return Transcript(given.get("formatted") or question, question, gold, lettered(given.get("choices")), attempts)


def _attempt(row: Part) -> Attempt:
    """A converter may put the extracted answer in `output`, so the model's own turn comes first."""
    turns = [turn for turn in row.get("messages") or row.get("interactions") or () if turn.get("role") == "assistant"]
    output = "\n".join(strings_in((row.get("output") or {}).get("raw"))) or None
    found = row.get("answer_attribution") or ()
    answer = next((one.get("extracted_value") for one in reversed(found) if one.get("is_terminal", True)), None)
    completion = (message_text(turns[-1].get("content")) if turns else None) or output
    return Attempt(completion, output if answer is None else str(answer))
