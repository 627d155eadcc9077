"""Prompts and answers, from a kept log."""

import io
import zipfile
from collections.abc import Collection, Iterator
from typing import Any, TypedDict

from ledger.kit import Allowance, Attempt, ItemKey, KeptFiles, Result, Transcript, grouped

from ..result_runs import Part, id_text
from ..result_transcripts import chat_text, lettered, message_text, quick_json
from .log import member_bytes


class _Sample(TypedDict, total=False):
    """The parts that are shown. Most of a sample is its events."""

    id: Any
    epoch: Any
    input: Any
    choices: Any
    target: Any
    output: Any
    scores: Any
    score: Any
    attachments: Any


class _Log(TypedDict, total=False):
    samples: list[_Sample] | None


def transcripts(files: KeptFiles, result: Result, keys: Collection[ItemKey]) -> dict[ItemKey, Transcript]:
    content, wanted = files.read(files.source), {id for _, id in keys}
    samples = (
        _archived(content, wanted) if content.startswith(b"PK") else quick_json(content, _Log).get("samples") or ()
    )
    by_id = grouped(samples, lambda sample: id_text(sample["id"]))
    return {key: _transcript(by_id[key[1]], result.filter or "") for key in keys if key[1] in by_id}


def _archived(content: bytes, wanted: set[str]) -> Iterator[Part]:
    allowance = Allowance(len(content))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {one.filename: one for one in archive.infolist() if one.filename.startswith("samples/")}
        by_id = grouped(members, lambda name: name.removeprefix("samples/").rpartition("_epoch_")[0])
        # If the names do not spell the ids, only the samples themselves say which they are.
        names = [name for id in wanted for name in by_id[id]] if wanted <= by_id.keys() else members
        for name in (name for name in names if name.endswith(".json")):
            yield quick_json(member_bytes(archive, members[name], content, allowance), _Sample)


def _transcript(epochs: list[Part], filter: str) -> Transcript:
    epochs = sorted(epochs, key=lambda sample: sample.get("epoch") or 1)
    first = epochs[0]
    prompt = question = given = first.get("input")
    if isinstance(given, list):
        texts = [(message.get("role"), _text(first, message.get("content"))) for message in given]
        prompt = chat_text(texts)
        question = next((text for role, text in reversed(texts) if role == "user"), prompt)
    attempts = [Attempt(_completion(sample), _answer(sample, filter)) for sample in epochs]
    return Transcript(prompt, question, first.get("target") or None, lettered(first.get("choices")), attempts)


def _text(sample: Part, content: object) -> str:
    """A log can hold a long text once, and refer to it."""
    attachments = sample.get("attachments") or {}
    lines = message_text(content).split("\n")
    return "\n".join(
        attachments.get(line.removeprefix("attachment://"), line) if line.startswith("attachment://") else line
        for line in lines
    )


def _completion(sample: Part) -> str | None:
    output = sample.get("output") or {}
    said = output.get("completion") or next((one["message"]["content"] for one in output.get("choices") or ()), None)
    return _text(sample, said) if said else None


def _answer(sample: Part, filter: str) -> str | None:
    """A result's filter begins with its scorer, whose name can have a slash of its own."""
    scores = sample.get("scores") or {}
    scorer = max((name for name in scores if f"{filter}/".startswith(f"{name}/")), key=len, default=None)
    answer = (scores.get(scorer) or sample.get("score") or {}).get("answer")
    return None if answer is None else str(answer)
