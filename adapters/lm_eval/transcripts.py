"""Prompts and answers, from a run's kept samples."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ledger import Refused
from ledger.kit import Attempt, ItemKey, KeptFiles, Result, Transcript, grouped, parse_json, strings_in

from ..large_json import json_list, log_object
from ..result_runs import Part, id_text, number
from ..result_transcripts import chat_text, json_rows, message_text
from .files import _stamp, is_samples_of
from .rows import requests_of

_LEADING_ID = re.compile(rb'\{"doc_id": ?(\d+),')
_LETTERED = re.compile(r"^\(?([A-Z])[.):] *(\S.*)$", re.MULTILINE)


def transcripts(files: KeptFiles, result: Result, keys: Collection[ItemKey]) -> dict[ItemKey, Transcript]:
    found = {}
    for subtask, own in grouped(keys, lambda key: key[0]).items():
        wanted = {id for _, id in own}
        for row in _rows(files, subtask or result.task, wanted):
            key = subtask, id_text(row["doc_id"])
            # Older rows name no filter. They differ only in the extracted answer, which the items have.
            if key[1] in wanted and row.get("filter", result.filter) == result.filter:
                found[key] = _transcript(row)
    return found


def _rows(files: KeptFiles, task: str, wanted: set[str]) -> Iterable[Part]:
    samples = files.beside(partial(_is_own, task, Path(files.source.name)))
    # Without a time in their names, a file of samples could be another run's where this one holds its own.
    if samples is None or not _stamp(Path(files.source.name)):
        inline: dict[str, Sequence[Part]] = files.parsed(files.source, log_object).get("samples") or {}
        if samples is None or task in inline:
            return inline.get(task) or []
    content = files.read(samples)
    is_array = content[:64].lstrip().startswith(b"[")
    return json_list(content) if is_array else json_rows(content, partial(_may_be_among, wanted))


def _is_own(task: str, results: Path, name: str) -> bool:
    is_of_another_task = name.startswith("samples_") and not name.startswith(f"samples_{task}")
    return task in name and not is_of_another_task and is_samples_of(task, results, Path(name))


def _may_be_among(ids: set[str], line: bytes) -> bool:
    found = _LEADING_ID.match(line)
    return found is None or found[1].decode() in ids


def _transcript(row: Part) -> Transcript:
    requests = requests_of(row)
    filtered, target = row.get("filtered_resps") or [None], row.get("target")
    gold = list(map(str, target)) if isinstance(target, list) else None if target is None else str(target).strip()
    prompt = _prompt(requests[0][0]) if requests else ""
    choices: dict[str, str] = {}
    if not _is_likelihood(filtered[0]):
        # A perplexity's response is a number, which is no answer.
        is_written = bool(requests) and len(requests[0]) > 1
        attempts = _generations(row, filtered[0]) if is_written else []
    elif len(filtered) == 1:
        # The log says only whether the model would have written the target.
        attempts = [Attempt(answer=str(gold))] if str(filtered[0][1]) == "True" else []
    else:
        # Mutual information asks for each choice again, with no context.
        prompt, texts = _prompt_and_choices([request for request in requests if request[0]] or requests)
        likelihoods = [float(response[0]) for response in filtered[: len(texts)]]
        choices = {str(place): text for place, text in enumerate(texts)}
        attempts = [Attempt(answer=str(likelihoods.index(max(likelihoods))))]
    question = _question(prompt, row.get("doc"))
    if choices:
        gold = _place(gold, choices)
        choices = _spelled_out(choices, question)
    return Transcript(prompt or None, question or None, gold, choices, attempts)


def _prompt(context: object) -> str:
    """A model behind a chat API gets its messages as JSON."""
    text = context if isinstance(context, str) else "\n".join(strings_in(context))
    if text.startswith('[{"role"'):
        with suppress(Refused, KeyError, TypeError):
            return chat_text([(message["role"], message_text(message["content"])) for message in parse_json(text)])
    return text


def _is_likelihood(response: object) -> bool:
    is_pair = isinstance(response, list) and len(response) == 2
    return is_pair and str(response[1]) in ("True", "False") and number(response[0]) is not None  # type: ignore[index]


def _generations(row: Part, extracted: object) -> list[Attempt]:
    """A task can repeat its request, and its filter then makes one answer of them all."""
    answer = "\n".join(strings_in(extracted)).strip() or None
    return [Attempt(text, answer) for text in strings_in(row.get("resps"))] or [Attempt(None, answer)]


def _prompt_and_choices(requests: list[list[str]]) -> tuple[str, list[str]]:
    contexts, endings = ([str(request[side]) for request in requests] for side in (0, 1))
    if len(set(endings)) > 1 or len(set(contexts)) == 1:
        return contexts[0], [ending.strip() for ending in endings]
    # As in Winogrande, the contexts are the choices, and one ending follows each.
    shared = os.path.commonprefix(contexts)  # noqa: RUF071
    shared = shared[: shared.rfind(" ") + 1]
    return f"{shared}_{endings[0]}", [context[len(shared) :] for context in contexts]


def _place(gold: str | list[str] | None, choices: dict[str, str]) -> str | list[str] | None:
    """A target is a choice's place, or else its text."""
    if not isinstance(gold, str) or gold in choices:
        return gold
    return next((place for place, text in choices.items() if text == gold), gold)


def _spelled_out(choices: dict[str, str], question: str) -> dict[str, str]:
    """Where the model chose among letters, the prompt says what each stands for."""
    if len(choices["0"]) > len("(A)"):
        return choices
    lettered = dict(_LETTERED.findall(question))
    return {place: lettered.get(text.strip("()"), text) for place, text in choices.items()}


def _question(prompt: str, doc: object) -> str:
    """The prompt from the line on which the document's own longest text last begins."""
    fields = [part for part in doc.values() if isinstance(part, str)] if isinstance(doc, dict) else []
    for text in sorted(fields, key=len, reverse=True):
        if text.strip() and (start := prompt.rfind(text.strip())) >= 0:
            return prompt[prompt.rfind("\n", 0, start) + 1 :]
    return prompt
